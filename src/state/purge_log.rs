//! What `purge` and its scheduled task have removed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;

use super::State;
use crate::warehouse::{Relation, Sql, Warehouse, sql};

/// The batch ids that were purged and that neither `load` nor `recall` has brought back, by the state's key for each table.
pub type Purged = BTreeMap<String, BTreeSet<String>>;

pub fn purged(warehouse: &mut Warehouse, state: &State) -> Result<Purged> {
    let mut batches = Purged::new();
    if !state.exists {
        return Ok(batches);
    }
    for row in warehouse
        .run(sql!(purged_batches, state = Sql(state.schema()), has_recalls = state.has_archive_log()))?
        .iter()
    {
        batches.entry(row.get("input_key")?).or_default().insert(row.get("batch")?);
    }
    Ok(batches)
}

/// Over all the purges of one batch.
pub fn rows_of(warehouse: &mut Warehouse, state: &State, table: &Relation, batch: &str) -> Result<u64> {
    warehouse.count(sql!(count_purged_rows, state, input = state.key(table), batch))
}

/// Whether a batch of the table has been purged after `since`.
pub fn has_purge_since(
    warehouse: &mut Warehouse,
    state: &State,
    table: &Relation,
    since: Timestamp,
) -> Result<bool> {
    Ok(warehouse.count(sql!(count_purges_since, state, input = state.key(table), since))? > 0)
}
