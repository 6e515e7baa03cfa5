//! The statements of one load. `--dry-run` prints the value that a real run executes.

use anyhow::Result;
use jiff::Timestamp;

use super::Refusal;
use super::batch::Batch;
use super::columns::Destination;
use super::stage::Staging;
use crate::project::Strategy;
use crate::text;
use crate::warehouse::{Column, Dialect};

/// Rows on their way in: SQL for each column that they fill, and what to select it from.
pub struct Arrival {
    /// The file, where the rows are those of one file.
    pub file: Option<String>,
    pub values: Vec<(Column, String)>,
    pub from: String,
}

pub struct Insert {
    pub file: Option<String>,
    pub sql: String,
}

pub struct Plan {
    /// Snowflake only: the files go to a temporary table first, where they can be checked.
    pub staging: Option<Staging>,
    /// DDL that has to come before the transaction, because it would commit it.
    pub before: Vec<String>,
    /// The transaction starts here. DuckDB can roll DDL back.
    pub define: Vec<String>,
    pub delete: Option<String>,
    pub inserts: Vec<Insert>,
    pub record: Vec<String>,
    /// Counts the rows that are in the batch's place, to notice another load that ran alongside.
    pub recount: String,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Allowances {
    pub empty: bool,
    pub shrink: bool,
}

impl Plan {
    /// A plan that still has to be given its staging, its DDL and what it records.
    pub fn new(
        strategy: Strategy,
        destination: &Destination,
        batch: &Batch,
        arrivals: Vec<Arrival>,
        loaded_at: Timestamp,
    ) -> Self {
        let replaced = match strategy {
            Strategy::TruncateInsert => destination.relation.to_string(),
            _ => rows_of(destination, batch),
        };
        let insert = |arrival| Insert::new(destination, batch, arrival, loaded_at);
        Self {
            staging: None,
            before: Vec::new(),
            define: Vec::new(),
            delete: (strategy != Strategy::Append).then(|| format!("delete from {replaced}")),
            inserts: arrivals.into_iter().map(insert).collect(),
            record: Vec::new(),
            recount: format!("select count(*) from {replaced}"),
        }
    }

    pub fn set_definition(&mut self, dialect: Dialect, statements: Vec<String>) {
        match dialect.capabilities().has_transactional_ddl {
            true => self.define = statements,
            false => self.before = statements,
        }
    }

    pub fn statements(&self) -> Vec<&str> {
        let staging = self.staging.iter().flat_map(Staging::statements);
        let work =
            self.define.iter().chain(&self.delete).chain(self.inserts.iter().map(|insert| &insert.sql));
        staging
            .chain(self.before.iter().map(String::as_str))
            .chain(["begin"])
            .chain(work.chain(&self.record).map(String::as_str))
            .chain([self.recount.as_str(), "commit"])
            .chain(self.staging.iter().map(|staging| staging.drop.as_str()))
            .collect()
    }
}

impl Insert {
    fn new(destination: &Destination, batch: &Batch, arrival: Arrival, loaded_at: Timestamp) -> Self {
        let mut values = arrival.values;
        for column in destination.stamped() {
            let value = match *column == destination.stamps.batch {
                true => batch.value.clone(),
                false => destination.stamps.dialect.time_for(loaded_at, column.kind()),
            };
            values.push((column.clone(), value));
        }
        let (columns, values): (Vec<String>, Vec<String>) =
            values.into_iter().map(|(column, value)| (column.quoted(), value)).unzip();
        let sql = format!(
            "insert into {} ({})\nselect {}\nfrom {}",
            destination.relation,
            columns.join(", "),
            values.join(", "),
            arrival.from
        );
        Self { file: arrival.file, sql }
    }
}

/// What follows `from` to reach the batch's rows.
pub fn rows_of(destination: &Destination, batch: &Batch) -> String {
    format!("{} where {} = {}", destination.relation, destination.stamps.batch.quoted(), batch.value)
}

impl Allowances {
    /// Refuses `arriving` rows in the place of `replaced` if that looks like a broken export.
    pub fn check(self, batch: &str, replaced: u64, arriving: u64) -> Result<()> {
        if arriving == 0 && !self.empty {
            let message =
                format!("the files hold no rows. If batch {batch} really is empty, pass --allow-empty");
            return Err(Refusal::error("no-rows", message));
        }
        if arriving > 0 && arriving * 2 < replaced && !self.shrink {
            let message = format!(
                "batch {batch} would shrink from {} to {}. If the files are complete, pass --allow-shrink",
                text::count(replaced, "row"),
                text::number(arriving)
            );
            return Err(Refusal::error("shrinking-batch", message));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_batch_may_go_but_no_more() {
        let passes = |empty, shrink, arriving| Allowances { empty, shrink }.check("1", 10, arriving).is_ok();
        assert!(passes(false, false, 5));
        assert!(!passes(false, false, 4));
        assert!(passes(false, true, 4) && passes(true, false, 0));
        assert!(!passes(true, false, 4) && !passes(false, true, 0));
    }
}
