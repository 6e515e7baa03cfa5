//! What `load` has loaded.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::State;
use crate::by_batch::ByBatch;
use crate::warehouse::{Relation, Sql, Statement, Warehouse, sql};

/// The latest load of each batch, by batch id.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Loads {
    pub latest: ByBatch<Load>,
    /// The latest recall of each batch that has not been purged since.
    pub recalls: BTreeMap<String, Recall>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Recall {
    /// How many rows came back.
    pub rows: u64,
    /// The size of the whole batch afterwards.
    pub batch_rows: u64,
}

impl Deref for Loads {
    type Target = BTreeMap<String, Load>;

    fn deref(&self) -> &Self::Target {
        &self.latest
    }
}

impl DerefMut for Loads {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.latest
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Load {
    pub id: String,
    pub at: Timestamp,
    /// The size of the whole batch after this load.
    pub rows: u64,
}

/// Changes with every load of a table, and is cheap to ask for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoadsSummary {
    pub batches: u64,
    pub newest: Option<Timestamp>,
}

impl LoadsSummary {
    pub fn of(loads: &Loads) -> Self {
        Self { batches: loads.len() as u64, newest: loads.values().map(|load| load.at).max() }
    }
}

/// How a load's id ends if it was given `--allow-shrink` or `--allow-empty`.
pub const MAY_SHRINK: &str = "-may-shrink";

/// What a load's id has in it if it appended every file of a batch that had lost all its rows.
pub const REPEATED: &str = "-repeated";

pub fn latest(warehouse: &mut Warehouse, state: &State, table: &Relation) -> Result<Loads> {
    Ok(latest_of_each(warehouse, state, &[table])?.remove(&state.key(table)).unwrap_or_default())
}

/// Without the recalls, which a loader's role need not be able to read.
pub fn latest_without_recalls(warehouse: &mut Warehouse, state: &State, table: &Relation) -> Result<Loads> {
    Ok(read(warehouse, state, &[table], false)?.remove(&state.key(table)).unwrap_or_default())
}

/// By the state's key for each table.
pub fn latest_of_each(
    warehouse: &mut Warehouse,
    state: &State,
    tables: &[&Relation],
) -> Result<BTreeMap<String, Loads>> {
    read(warehouse, state, tables, state.has_archive_log())
}

fn read(
    warehouse: &mut Warehouse,
    state: &State,
    tables: &[&Relation],
    has_recalls: bool,
) -> Result<BTreeMap<String, Loads>> {
    let mut loads: BTreeMap<String, Loads> = BTreeMap::new();
    if !state.exists || tables.is_empty() {
        return Ok(loads);
    }
    let inputs: Vec<_> = tables.iter().map(|table| state.key(table)).collect();
    for row in warehouse.run(sql!(latest_loads, state, inputs, has_recalls))?.iter() {
        let (of_table, batch) = (loads.entry(row.get("input_key")?).or_default(), row.get("batch")?);
        let batch_rows = row.get("batch_rows")?;
        if let Some(rows) = row.get("recalled_rows")? {
            of_table.recalls.insert(batch, Recall { rows, batch_rows });
        } else {
            of_table
                .insert(batch, Load { id: row.get("load_id")?, at: row.get("loaded")?, rows: batch_rows });
        }
    }
    Ok(loads)
}

/// Logs a load. `count` is a query for the size of its batch.
///
/// The UPDATE is apart from the INSERT because on Snowflake it takes the log's lock. Loads that
/// overlap therefore finish one at a time, and the later one can see the earlier one's rows.
pub fn record(
    state: &State,
    table: &Relation,
    batch: &str,
    id: &str,
    at: Timestamp,
    count: Statement,
) -> [Statement; 2] {
    let input = state.key(table);
    let state = Sql(state.schema());
    [sql!(log_load, state, input, batch, id, at), sql!(log_batch_size, state, id, count)]
}

pub fn has(warehouse: &mut Warehouse, state: &State, id: &str) -> Result<bool> {
    Ok(warehouse.count(sql!(count_logged_load, state = Sql(state.schema()), id))? > 0)
}

/// The keys of the tables whose ledgers have the batch.
pub fn readers_of(
    warehouse: &mut Warehouse,
    state: &State,
    table: &Relation,
    batch: &str,
) -> Result<BTreeSet<String>> {
    if !state.exists {
        return Ok(BTreeSet::new());
    }
    warehouse
        .select(sql!(readers_of_batch, state, input = state.key(table), batch), |row| row.get("table_key"))
}
