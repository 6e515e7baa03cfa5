//! The losses that the ledgers of today's inputs do not show, since the model or its table has moved. No move undoes one.

use anyhow::Result;

use crate::guard::Facts;
use crate::project::{Project, SourceRole};
use crate::run::GuardedModel;
use crate::state::ledger::{self, BatchEntries};
use crate::state::models::OlderKeys;
use crate::state::{State, events};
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
        crate::run::sizes::unrecorded_inputs(project, model).into_iter().map(|(_, table)| state.key(&table)),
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
    losses.retain(|(name, rows)| *rows > 0 && facts.shrunk_inputs.iter().all(|(known, _)| known != name));
    facts.moved_losses = losses.iter().map(|(name, _)| name.clone()).collect();
    facts.shrunk_inputs.extend(losses);
    Ok(())
}

/// A purge since the ledger was last written counts too.
fn lost_rows(warehouse: &mut Warehouse, state: &State, source: &str, entries: &BatchEntries) -> Result<u64> {
    let purged = events::purge_times(warehouse, state, source)?;
    Ok(entries
        .iter()
        .map(|(batch, entry)| if purged.contains_key(batch) { entry.rows_read } else { entry.missing() })
        .sum())
}
