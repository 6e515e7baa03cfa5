//! What the text of a model's SQL shows of how its columns are made. What it does not show counts as data.

pub mod items;
mod origin;
pub mod ranking;
#[cfg(test)]
mod tests;
pub mod totals;

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use sqlparser::ast::Statement;
use sqlparser::parser::Parser;

use super::{Column, Dialect, sql_text};
use origin::{Origin, Tracer};
pub use ranking::Rank;

/// Columns are named in lower case. An open run stores this for its audit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Logic {
    /// They hold the run's clock or invocation id, and nothing from any row.
    pub clocks: BTreeSet<String>,
    /// They are, or may be, made from several rows.
    pub totals: BTreeSet<String>,
    /// Those that are an input's column.
    pub copies: BTreeMap<String, Copied>,
    /// How it picks one of a key's rows.
    pub ranking: Vec<Rank>,
    /// It may pick among a key's rows in some other way.
    pub may_pick: bool,
    /// Some value is made from several rows. A row's rank does not count.
    pub aggregates_rows: bool,
    /// Whether it gives a row may depend on the key's row before, as in a history of changes.
    pub looks_back: bool,
    /// It may give no row for a key that its input has.
    pub filters: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Copied {
    pub from: String,
    pub is_cast: bool,
}

/// The dbt invocation that compiled the SQL. Jinja leaves its id and its start in the text, as literals.
pub struct Invocation {
    pub id: String,
    pub now: Timestamp,
}

impl Logic {
    /// `columns` are those of the model's table. `is_input_column` says whether any input has a column of a name.
    pub fn of(
        dialect: Dialect,
        sql: &str,
        key: &[String],
        columns: &[Column],
        invocation: &Invocation,
        is_input_column: &dyn Fn(&str) -> bool,
    ) -> Self {
        let words = sql_text::words(dialect, sql);
        let mut logic = Self {
            ranking: ranking::of_key(dialect, sql, key),
            looks_back: words.iter().any(|word| word == "lag" || word == "conditional_change_event"),
            filters: sql_text::filters(dialect, sql),
            ..Self::default()
        };
        let parsed = Parser::parse_sql(dialect.capabilities().grammar, sql).unwrap_or_default();
        let tracer = Tracer { dialect, invocation, is_input_column, steps: 0.into(), depth: 0.into() };
        let aggregates = sql_text::aggregates(dialect, sql);
        let own: BTreeSet<String> = columns.iter().map(|column| column.name.to_lowercase()).collect();
        // The table may lack a column that the SQL adds.
        let aliases = words.windows(2).filter(|pair| pair[0] == "as").map(|pair| &pair[1]);
        for name in BTreeSet::from_iter(own.iter().chain(aliases)).into_iter().cloned() {
            let origin = match parsed.as_slice() {
                [Statement::Query(query)] => tracer.origin(query, &name),
                _ => Some(Origin::Unknown),
            };
            match origin {
                Some(Origin::Clock) => drop(logic.clocks.insert(name)),
                Some(Origin::Total) => drop(logic.totals.insert(name)),
                Some(Origin::Unknown) if aggregates => drop(logic.totals.insert(name)),
                Some(Origin::Input { name: from, is_cast }) if own.contains(&name) => {
                    logic.copies.insert(name, Copied { from, is_cast });
                }
                _ => {}
            }
        }
        logic.may_pick =
            aggregates || sql_text::ranks(dialect, sql) || words.iter().any(|word| word == "join");
        logic.aggregates_rows = aggregates && !logic.totals.is_empty();
        logic
    }
}

impl Invocation {
    /// Whether a literal has this invocation's id or time, in any time zone.
    fn is_in(&self, literal: &str) -> bool {
        // Its first eight digits are how a short form of it starts.
        if self.id.get(..8).is_some_and(|start| literal.to_lowercase().contains(start)) {
            return true;
        }
        let day = SignedDuration::from_hours(24);
        let digits: String = literal.chars().filter(char::is_ascii_digit).collect();
        let is_today = [self.now - day, self.now, self.now + day].iter().any(|moment| {
            let month = moment.strftime("%Y%m").to_string();
            digits.starts_with(&moment.strftime("%Y%m%d").to_string()) || digits == month
        });
        let is_epoch = |seconds: f64| (seconds - self.now.as_second() as f64).abs() < day.as_secs_f64();
        is_today || literal.parse().is_ok_and(|number: f64| is_epoch(number) || is_epoch(number / 1000.0))
    }
}
