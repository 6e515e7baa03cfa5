//! Whether the periods of a source still have the rows that a table has read, where no key ledger can tell.
//!
//! Late rows can make up a period's count, and its sum of load times. The table's own keys and load times still show
//! what has gone. That takes a join, so ordinary runs leave it out.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::GuardedModel;
use crate::evidence::displaced::{Copies, Displaced};
use crate::evidence::sources::InputState;
use crate::project::origins::Origins;
use crate::project::{BronzeTable, Strategy};
use crate::state::models::CopiedColumns;
use crate::warehouse::{Column, ColumnKind, Dialect, Table, Warehouse};

/// Charges each such row to its period. The inputs must have been compared.
pub fn find(warehouse: &mut Warehouse, model: &mut GuardedModel) {
    for (bronze, key) in model.lineage.bronze.clone().iter().zip(model.bronze_keys.clone()) {
        if !is_unfollowed(model, bronze, &key) || !model.record.covered_inputs.contains(&key) {
            continue;
        }
        let Some(Ok(found)) = model.inputs.get(&key) else { continue };
        match compare(warehouse, model, bronze, &key, found) {
            Ok((lost, displaced)) => {
                let Some(Ok(found)) = model.inputs.get_mut(&key) else { continue };
                for (period, rows) in lost {
                    found.entries.entry(period).and_modify(|entry| entry.rows_read += rows);
                }
                found.displaced = displaced;
            }
            Err(error) => {
                let error = error.context(format!("could not compare keys with {}", bronze.name));
                model.inputs.insert(key, Err(error.into()));
            }
        }
    }
}

/// For the record of a table that has just been built. An edit may change how its columns are made before the next build.
pub fn copied_columns(
    warehouse: &mut Warehouse,
    model: &GuardedModel,
) -> Result<BTreeMap<String, CopiedColumns>> {
    let inputs = model.lineage.bronze.iter().zip(&model.bronze_keys);
    let inputs = Vec::from_iter(inputs.filter(|(bronze, key)| is_unfollowed(model, bronze, key)));
    if inputs.is_empty() {
        return Ok(BTreeMap::new());
    }
    let Some(table) = warehouse.table(&model.relation)? else { return Ok(BTreeMap::new()) };
    let copied = |bronze| trace(warehouse.dialect, model, &table, bronze);
    Ok(inputs.into_iter().map(|(bronze, key)| (key.clone(), copied(bronze))).collect())
}

/// With `bronze_deletes: apply`, a row that has gone is withdrawn.
fn is_unfollowed(model: &GuardedModel, bronze: &BronzeTable, key: &str) -> bool {
    let has_key_ledger = model.record.feeds.get(key).is_some_and(|feed| feed.has_keys);
    bronze.settings.grain.is_some() && !bronze.settings.applies_deletes && !has_key_ledger
}

/// By today's SQL: the table's copies of the load time, and of what its key is made of.
fn trace(dialect: Dialect, model: &GuardedModel, table: &Table, bronze: &BronzeTable) -> CopiedColumns {
    let origins = Origins::new(dialect, model.node, &model.lineage);
    let mut wanted = origins.key_columns(bronze);
    wanted.extend(bronze.settings.timestamp_column.iter().map(|name| name.trim_matches('"').to_lowercase()));
    let copy = |own: &Column| {
        let theirs = wanted.iter().find(|theirs| origins.is_plain_copy(&own.name, bronze, theirs))?;
        Some((own.name.clone(), theirs.clone()))
    };
    CopiedColumns { grain: bronze.settings.grain, columns: table.columns.iter().filter_map(copy).collect() }
}

/// The columns that have been copies ever since the table was built.
fn still_copied(
    dialect: Dialect,
    model: &GuardedModel,
    table: &Table,
    bronze: &BronzeTable,
    key: &str,
) -> BTreeMap<String, String> {
    let record = &model.record;
    let built = match &record.copied_columns {
        Some(recorded) => recorded.get(key).cloned(),
        None => (record.built_from == Some(model.logic())).then(|| trace(dialect, model, table, bronze)),
    };
    // A ledger of another grain no longer says which periods were reloaded.
    let knows_reloads = |built: &CopiedColumns| {
        built.grain == bronze.settings.grain || bronze.settings.strategy != Strategy::BatchReplace
    };
    let origins = Origins::new(dialect, model.node, &model.lineage);
    // In a join of the source with itself, two columns may be from different rows.
    let built = built.filter(|built| knows_reloads(built) && origins.reads_once(bronze));
    let mut columns = built.map(|built| built.columns).unwrap_or_default();
    columns.retain(|own, theirs| !origins.has_column(own) || origins.is_plain_copy(own, bronze, theirs));
    columns
}

fn compare(
    warehouse: &mut Warehouse,
    model: &GuardedModel,
    bronze: &BronzeTable,
    key: &str,
    found: &InputState,
) -> Result<(BTreeMap<String, u64>, Displaced)> {
    let Some(table) = model.table.as_ref().filter(|_| found.rebatched.is_none()) else {
        return Ok(Default::default());
    };
    let copied = still_copied(warehouse.dialect, model, table, bronze, key);
    if copied.is_empty() {
        return Ok(Default::default());
    }
    let source = warehouse.table(&bronze.relation)?.context("its table is gone")?;
    let mut copies = Copies { table, source: &found.counts, key: Vec::new(), load_time: None };
    for (own, theirs) in &copied {
        let Some((own, theirs)) = table.column(own).zip(source.column(theirs)) else { continue };
        let is_time = *theirs == found.counts.columns.batch;
        // Any other cast may have changed the value.
        let is_plain = !is_time && is_text_or_whole(table, own) && is_text_or_whole(&source, theirs);
        if table.type_of(own) != source.type_of(theirs) && !is_plain {
            continue;
        }
        let pair = [own.clone(), theirs.clone()];
        if is_time { copies.load_time = Some(pair) } else { copies.key.push(pair) }
    }
    // Elsewhere the ledger has the loss already, or a reload explains it.
    let whole = found.entries.iter().filter(|(_, entry)| entry.missing() == 0 && entry.reloads == 0);
    let periods = Vec::from_iter(whole.map(|(period, _)| period));
    let is_traced = copies.load_time.is_some();
    if periods.is_empty() || (!is_traced && (copies.key.is_empty() || periods.len() < found.entries.len())) {
        return Ok(Default::default());
    }
    let lost = copies.lost(warehouse, &periods)?;
    if lost.is_empty() {
        return Ok(Default::default());
    }
    let unread = copies.unread(warehouse, &if is_traced { Vec::from_iter(lost.keys()) } else { periods })?;
    Ok((if is_traced { lost } else { BTreeMap::new() }, Displaced { is_untraced: !is_traced, unread }))
}

fn is_text_or_whole(table: &Table, column: &Column) -> bool {
    let spelt = table.type_of(column).to_uppercase().replace(' ', "");
    let is_whole = spelt.contains("INT") || spelt.ends_with(",0)");
    column.kind() == ColumnKind::Text || (column.kind() == ColumnKind::Number && is_whole)
}
