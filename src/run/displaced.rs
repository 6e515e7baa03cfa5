//! Which rows have gone from a batch whose row sum does not vouch for it.
//!
//! The table's own keys show that, where they are copies of the source's. It takes a join, so ordinary runs leave it out.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};

use super::GuardedModel;
use crate::evidence::displaced::{Copies, Displaced, is_text_or_whole};
use crate::evidence::sources::InputState;
use crate::project::origins::Origins;
use crate::project::{BronzeTable, Strategy};
use crate::state::models::CopiedColumns;
use crate::warehouse::{Column, Dialect, Table, Warehouse};

/// Charges each such row to its batch. The row sums must have been checked.
pub fn find(warehouse: &mut Warehouse, model: &mut GuardedModel) {
    for (bronze, key) in model.lineage.bronze.clone().iter().zip(model.bronze_keys.clone()) {
        if !is_unfollowed(model, bronze, &key) || !model.record.covered_inputs.contains(&key) {
            continue;
        }
        let Some(Ok(found)) = model.inputs.get(&key) else { continue };
        match compare(warehouse, model, bronze, &key, found) {
            Ok((lost, displaced)) => {
                let Some(Ok(found)) = model.inputs.get_mut(&key) else { continue };
                for (batch, rows) in lost {
                    found.entries.entry(batch).and_modify(|entry| entry.rows_read += rows);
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
    bronze.settings.is_appended_to() && !bronze.settings.applies_deletes && !has_key_ledger
}

/// By today's SQL: the table's copies of what gives a row its batch, and of what its key is made of.
fn trace(dialect: Dialect, model: &GuardedModel, table: &Table, bronze: &BronzeTable) -> CopiedColumns {
    let origins = Origins::new(dialect, model.node, &model.lineage);
    let mut wanted = origins.key_columns(bronze);
    let key = if origins.has_key_of(bronze) { wanted.clone() } else { BTreeSet::new() };
    let settings = &bronze.settings;
    let batch = settings.grain.and(settings.timestamp_column.as_ref()).unwrap_or(&settings.batch_column);
    wanted.insert(batch.trim_matches('"').to_lowercase());
    // The load time tells a key's rows apart, unless a merge may have left it from another of them.
    let load_time = settings.timestamp_column.as_ref().filter(|_| !model.node.merges_in_part());
    wanted.extend(load_time.map(|name| name.trim_matches('"').to_lowercase()));
    let copy = |own: &Column| {
        let theirs = wanted.iter().find(|theirs| origins.is_plain_copy(&own.name, bronze, theirs))?;
        Some((own.name.clone(), theirs.clone()))
    };
    CopiedColumns { grain: settings.grain, key, columns: table.columns.iter().filter_map(copy).collect() }
}

/// The columns that have been copies ever since the table was built.
fn still_copied(
    dialect: Dialect,
    model: &GuardedModel,
    table: &Table,
    bronze: &BronzeTable,
    key: &str,
) -> CopiedColumns {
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
    let mut copied = built.unwrap_or_default();
    copied
        .columns
        .retain(|own, theirs| !origins.has_column(own) || origins.is_plain_copy(own, bronze, theirs));
    copied
}

fn compare(
    warehouse: &mut Warehouse,
    model: &GuardedModel,
    bronze: &BronzeTable,
    key: &str,
    found: &InputState,
) -> Result<(BTreeMap<String, u64>, Displaced)> {
    let Some(table) = &model.table else { return Ok(Default::default()) };
    if found.doubted.is_empty() || found.rebatched.is_some() {
        return Ok(Default::default());
    }
    let copied = still_copied(warehouse.dialect, model, table, bronze, key);
    if copied.columns.is_empty() {
        return Ok(Default::default());
    }
    let source = warehouse.table(&bronze.relation)?.context("its table is gone")?;
    let mut copies = Copies { table, source: &found.counts, key: Vec::new(), batch: None };
    let mut unmatched = copied.key.clone();
    for (own, name) in &copied.columns {
        let Some((own, theirs)) = table.column(own).zip(source.column(name)) else { continue };
        let is_batch = *theirs == found.counts.columns.batch;
        // Any other cast may have changed the value.
        let is_plain = !is_batch && is_text_or_whole(table, own) && is_text_or_whole(&source, theirs);
        if table.type_of(own) != source.type_of(theirs) && !is_plain {
            continue;
        }
        unmatched.remove(name);
        let pair = [own.clone(), theirs.clone()];
        if is_batch { copies.batch = Some(pair) } else { copies.key.push(pair) }
    }
    // Elsewhere the ledger has the loss already, or a reload explains it.
    let is_whole =
        |batch: &&String| found.entries[*batch].missing() == 0 && found.entries[*batch].reloads == 0;
    let is_traced = copies.batch.is_some();
    let wanted =
        if is_traced { Vec::from_iter(&found.doubted) } else { Vec::from_iter(found.entries.keys()) };
    let batches = Vec::from_iter(wanted.iter().copied().filter(is_whole));
    let has_every_batch = batches.len() == wanted.len();
    if batches.is_empty() || (!is_traced && (copies.key.is_empty() || !has_every_batch)) {
        return Ok(Default::default());
    }
    let has_every_key = has_every_batch && !copied.key.is_empty() && unmatched.is_empty();
    let lost = copies.lost(warehouse, &batches)?;
    if lost.is_empty() {
        return Ok((lost, Displaced { has_every_key, ..Displaced::default() }));
    }
    let doubted = if is_traced { Vec::from_iter(lost.keys()) } else { Vec::from_iter(&found.doubted) };
    let displaced = Displaced {
        untraced_rows: if is_traced { 0 } else { lost.values().sum() },
        has_every_key,
        unread: copies.unread(warehouse, &doubted)?,
    };
    Ok((if is_traced { lost } else { BTreeMap::new() }, displaced))
}
