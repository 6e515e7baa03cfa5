//! What Bronze tables hold now, and what the load log says of them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use super::census::{self, BatchColumns};
use crate::project::batches::{BatchCounts, NO_BATCH};
use crate::project::{Bronze, BronzeTable};
use crate::route::changes::{self, Look, Updates};
use crate::state::State;
use crate::state::ledger::BatchEntries;
use crate::state::load_log::{self, Loads};
use crate::warehouse::{Relation, Table, Warehouse};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceCounts {
    pub batched: BatchColumns,
    /// What was counted: the table, or a snapshot of it.
    pub from: String,
    pub census: BatchCounts,
    pub loads: Loads,
    /// The batches that were counted, if not all.
    pub only: Option<BTreeSet<String>>,
}

/// What is cheap to ask of a Bronze table: its size, and its first and last batch.
#[derive(PartialEq)]
pub struct SourceSize {
    rows: u64,
    ends: Option<(String, String)>,
}

/// Counts each table once, overlapping the round trips. `catalogue` has those that exist.
pub fn of_each(
    warehouse: &mut Warehouse,
    state: &State,
    tables: &[&BronzeTable],
    catalogue: &BTreeMap<Relation, Table>,
) -> Result<Vec<Result<SourceCounts, String>>> {
    let relations: Vec<&Relation> = tables.iter().map(|bronze| &bronze.relation).collect();
    let loads = load_log::latest_of_each(warehouse, state, &relations)?;
    let batched = |bronze: &&BronzeTable| {
        BatchColumns::of_bronze(
            warehouse.dialect,
            bronze,
            existing(catalogue, &bronze.relation, &bronze.name)?,
        )
    };
    let columns: Vec<Result<BatchColumns>> = tables.iter().map(batched).collect();
    let queries: Vec<String> = (columns.iter().zip(&relations))
        .filter_map(|(batched, relation)| {
            Some(batched.as_ref().ok()?.query(&relation.to_string(), "true", None))
        })
        .collect();
    let mut answers = warehouse.read_all(&queries.iter().map(Into::into).collect::<Vec<_>>())?.into_iter();
    let sight = |(batched, bronze): (Result<BatchColumns>, &&BronzeTable)| {
        let batched = batched?;
        let rows = answers.next().context("no answer came")?;
        Ok(SourceCounts {
            batched,
            from: bronze.relation.to_string(),
            census: census::parse(&rows.with_context(|| format!("could not count {}", bronze.name))?)?,
            loads: loads.get(&state.key(&bronze.relation)).cloned().unwrap_or_default(),
            only: None,
        })
    };
    let sights = columns.into_iter().zip(tables).map(sight);
    Ok(sights.map(|sight| sight.map_err(|error: anyhow::Error| format!("{error:#}"))).collect())
}

/// The same for two declarations that one count would serve.
pub fn key(bronze: &BronzeTable) -> String {
    format!(
        "sight {} {} {:?}",
        bronze.relation, bronze.settings.batch_column, bronze.settings.timestamp_column
    )
}

/// An input's table, which users know as `label`.
pub fn existing<'a>(
    catalogue: &'a BTreeMap<Relation, Table>,
    relation: &Relation,
    label: &str,
) -> Result<&'a Table> {
    catalogue.get(relation).ok_or_else(|| {
        anyhow!("the table of {label}, {}, does not exist or is hidden from this role. Create it, or grant SELECT on it", relation.plain())
    })
}

/// The tables' outlines, in one statement. Without `ends`, Snowflake answers from metadata alone.
pub fn outlines(warehouse: &mut Warehouse, sights: &[&SourceCounts], ends: bool) -> Result<Vec<SourceSize>> {
    let query = |(number, sight): (usize, &&SourceCounts)| {
        let end = |function| match ends {
            true => sight.batched.id(&format!("{function}({})", sight.batched.batch.quoted())),
            false => "null".to_owned(),
        };
        format!(
            "select count(*) as size, {} as lowest, {} as highest, {number} as place from {}",
            end("min"),
            end("max"),
            sight.from
        )
    };
    let queries: Vec<String> = sights.iter().enumerate().map(query).collect();
    if queries.is_empty() {
        return Ok(Vec::new());
    }
    let rows = warehouse.run(&format!("{} order by place", queries.join(" union all ")))?;
    let outline = |row: crate::warehouse::Row| {
        let ends = row.optional(1).map(str::to_owned).zip(row.optional(2).map(str::to_owned));
        Ok(SourceSize { rows: row.number(0)?, ends })
    };
    rows.iter().map(outline).collect()
}

impl SourceCounts {
    pub fn outline(&self, ends: bool) -> SourceSize {
        let batches = || self.census.keys().filter(|batch| ends && *batch != NO_BATCH).cloned();
        let order = |a: &String, b: &String| self.batched.order(a, b);
        SourceSize {
            rows: self.census.values().map(|count| count.rows).sum(),
            ends: batches().min_by(order).zip(batches().max_by(order)),
        }
    }

    /// A condition that the batches counted here have lost no rows since.
    pub fn still_holds(&self) -> String {
        let counted = self.batched.among(&self.batched.batch.quoted(), self.census.keys());
        format!(
            "(select count(*) >= {rows} and count(distinct {batch}) >= {batches} from {from} where {counted})",
            rows = self.outline(false).rows,
            batch = self.batched.batch.quoted(),
            batches = self.census.keys().filter(|batch| *batch != NO_BATCH).count(),
            from = self.from,
        )
    }

    /// How the table differs from `notes`. `written` is what a stream adds to the counts.
    pub fn updates(
        &self,
        warehouse: &mut Warehouse,
        settings: &Bronze,
        notes: &BatchEntries,
        written: &BTreeSet<String>,
    ) -> Result<Updates> {
        let straddling = changes::straddling(settings, notes, &self.census);
        let filters: Vec<String> =
            straddling.iter().map(|(batch, noted)| self.batched.after(batch, Some(*noted))).collect();
        let newer = match filters.is_empty() {
            true => BatchCounts::new(),
            false => census::parse(&warehouse.run(&self.batched.query(
                &self.from,
                &filters.join(" or "),
                None,
            ))?)?,
        };
        let (census, loads, only) = (&self.census, &self.loads, self.only.as_ref());
        Ok(changes::compare(notes, &Look { settings, census, loads, only, written, newer: &newer }))
    }
}
