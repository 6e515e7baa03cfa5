//! The losses that the ledgers of today's inputs do not show, since the model or its table has moved. No move undoes one.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::guard::{self, Facts};
use crate::project::{Project, SourceRole};
use crate::run::{GuardedModel, sizes};
use crate::state::ledger::{self, BatchEntries};
use crate::state::models::{ModelState, OlderKeys};
use crate::state::{State, events, records};
use crate::warehouse::Warehouse;

/// Sends nothing for a table that was built under the hooks, from the inputs that it has now.
pub fn add(
    warehouse: &mut Warehouse,
    project: &Project,
    state: &State,
    facts: &mut Facts,
    model: &GuardedModel,
) -> Result<()> {
    let record = &model.record;
    let is_lookup = |key: &String| {
        let lookups = project.nodes.values().filter(|node| node.source_name.is_some());
        let mut lookups = lookups.filter(|node| matches!(node.source_role(), Ok(SourceRole::Lookup)));
        lookups.any(|node| project.relation(node).is_ok_and(|table| state.key(&table) == *key))
    };
    let mut losses = Vec::new();
    for input in facts.former_inputs.iter().filter(|input| !is_lookup(input)) {
        // A parent has passed on the rows that its own inputs have lost.
        let mut read = ledger::read(warehouse, state, input)?;
        read.extend(model.ledger.get(input).map(|entries| (input.clone(), entries.clone())));
        for (source, entries) in &read {
            losses.push((source.clone(), lost_rows(warehouse, state, source, entries)?));
        }
    }
    let undeclared = Vec::from_iter(
        sizes::unrecorded_inputs(project, model).into_iter().map(|(_, table)| state.key(&table)),
    );
    for (input, seen) in &record.inputs {
        if seen.lost_rows > 0
            && !(undeclared.contains(input) || model.bronze_keys.contains(input) || is_lookup(input))
        {
            losses.push((input.clone(), seen.lost_rows));
        }
    }
    for feed in model.feeds.iter().filter(|feed| feed.saved.older_keys == OlderKeys::SomeAreShort) {
        losses.push((feed.input.label.clone(), 1));
    }
    // Such a table may be a copy of one that had read the purged batches.
    let is_of_unknown_origin = record.built_at.is_none() && model.table.is_some() && facts.own.is_none();
    if is_of_unknown_origin {
        losses.extend(of_former_table(warehouse, project, state, model)?);
    }
    for (bronze, key) in model.lineage.bronze.iter().zip(&model.bronze_keys) {
        if is_of_unknown_origin
            && bronze.settings.retention_days.is_some()
            && !record.covered_inputs.contains(key)
        {
            let known = model.counted(key).map(|found| &found.entries);
            let purged = events::purge_times(warehouse, state, key)?;
            let unknown =
                purged.keys().filter(|batch| known.is_some_and(|known| !known.contains_key(*batch)));
            losses.push((bronze.name.clone(), unknown.count() as u64));
        }
    }
    let mut named = BTreeSet::from_iter(facts.shrunk_inputs.iter().map(|(name, _)| name.clone()));
    losses.retain(|(name, rows)| *rows > 0 && named.insert(name.clone()));
    facts.moved_losses = losses.iter().map(|(name, _)| name.clone()).collect();
    facts.shrunk_inputs.extend(losses);
    Ok(())
}

/// What the inputs have lost of the rows that this model read while it had a table of another name.
fn of_former_table(
    warehouse: &mut Warehouse,
    project: &Project,
    state: &State,
    model: &GuardedModel,
) -> Result<Vec<(String, u64)>> {
    let is_former = |other: &ModelState| {
        let is_same_model = guard::is_same_model(&other.unique_id, &model.node.unique_id);
        is_same_model && other.target == project.target.place() && other.key != model.record.key
    };
    let mut losses = Vec::new();
    for former in records::read_some(warehouse, state, None)?.into_values().filter(is_former) {
        let read = ledger::read(warehouse, state, &former.key)?;
        for (bronze, key) in model.lineage.bronze.iter().zip(&model.bronze_keys) {
            // The source may have been undeclared then.
            if let Some(then) = former.inputs.get(key) {
                let since = match then.rows {
                    Some(rows) if !read.contains_key(key) => {
                        rows.saturating_sub(warehouse.count_rows(&bronze.relation)?)
                    }
                    _ => 0,
                };
                losses.push((bronze.name.clone(), then.lost_rows + since));
            }
            let Some((then, now)) = read.get(key).zip(model.counted(key)) else { continue };
            let held = |batch| now.entries.get(batch).map_or(0, |entry| entry.rows_seen);
            let lost = then
                .iter()
                .map(|(batch, entry)| if held(batch) == 0 { entry.rows_read } else { entry.missing() });
            losses.push((bronze.name.clone(), lost.sum()));
        }
        for (name, table) in sizes::unrecorded_inputs(project, model) {
            let key = state.key(&table);
            let Some((then, now)) = former.inputs.get(&key).zip(model.record.inputs.get(&key)) else {
                continue;
            };
            let since = then.rows.zip(now.rows).map_or(0, |(then, now)| then.saturating_sub(now));
            losses.push((name, then.lost_rows + since));
        }
    }
    Ok(losses)
}

/// A purge since the ledger was last written counts too.
fn lost_rows(warehouse: &mut Warehouse, state: &State, source: &str, entries: &BatchEntries) -> Result<u64> {
    let purged = events::purge_times(warehouse, state, source)?;
    Ok(entries
        .iter()
        .map(|(batch, entry)| if purged.contains_key(batch) { entry.rows_read } else { entry.missing() })
        .sum())
}
