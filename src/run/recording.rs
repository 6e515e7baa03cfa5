//! Writing down in the batch ledger, and in the model's record, what a run has found in Bronze.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{GuardedModel, counts};
use crate::evidence::rebatch;
use crate::evidence::sources::InputState;
use crate::route::changes::{self, Change, Update};
use crate::route::intake;
use crate::state::intake::Intake;
use crate::state::ledger::{self, BatchEntries, Ledger, Superseded};
use crate::state::models::{BatchedBy, ModelState};
use crate::state::open_run::{Clearance, OpenRun, RunPlan};
use crate::state::records::Outdated;
use crate::state::{State, purge_log, records};
use crate::warehouse::{Capabilities, Warehouse};

/// Brings the batch ledger up to date with the inputs that were compared.
pub fn record_batches(warehouse: &mut Warehouse, state: &State, model: &mut GuardedModel) -> Result<()> {
    let before = note_batches(warehouse, state, model)?;
    write_ledger(warehouse, state, model, &before)
}

/// As [`record_batches`], and saves the record, where no transaction holds the two together.
pub fn save_then_record_batches(
    warehouse: &mut Warehouse,
    state: &State,
    model: &mut GuardedModel,
) -> Result<()> {
    let inputs = model.record.inputs.clone();
    let before = note_batches(warehouse, state, model)?;
    // The record goes first, since `purge` must doubt a batch before the ledger has it. So it cannot vouch for the ledger yet.
    let mut stored = ModelState { inputs, ..model.record.clone() };
    stored.recorded_counts.retain(|key, _| !model.inputs.contains_key(key));
    records::save(warehouse, state, &mut stored)?;
    model.record.revision = stored.revision;
    model.record.storage = stored.storage;
    write_ledger(warehouse, state, model, &before)
}

/// What a pre-hook has found, and left for the post-hook to write in dbt's own transaction.
#[derive(Serialize, Deserialize)]
pub struct Unwritten {
    before: Ledger,
    after: Ledger,
}

impl Unwritten {
    /// Whether the run only reads new rows, and its write is sure to commit with its post-hook or not at all.
    /// Then nothing needs to be on record if it fails.
    pub fn suits(model: &GuardedModel, open: &OpenRun, engine: &Capabilities) -> bool {
        let (node, record) = (model.node, &model.record);
        let commits_with_record = engine.has_transactional_ddl
            && !(engine.has_other_writers || open.commits_apart)
            && node.is_incremental()
            && node.has_record_hook()
            && !(node.has_other_hooks() || node.has_preamble() || node.is_python());
        let is_routine = open.plan == RunPlan::Incremental
            && open.clearance == Clearance::NotJudged
            && open.backup.is_none()
            && model.feeds.is_empty()
            && record.feeds.is_empty()
            && record.open.is_none()
            && record.size.as_ref().map(|size| size.rows) == model.rows;
        let only_grows = |found: &InputState| {
            let is_new = |update: &Update| matches!(update.change, Change::Arrived | Change::Appended(_));
            found.rebatched.is_none() && found.updates.values().all(is_new)
        };
        commits_with_record && is_routine && model.inputs.values().flatten().all(only_grows)
    }

    /// Changes the model in memory alone. `rows` are its table's, if they are known.
    pub fn note(
        warehouse: &mut Warehouse,
        state: &State,
        model: &mut GuardedModel,
        rows: Option<u64>,
    ) -> Result<Self> {
        // With one writer, only a hook of this invocation can have outdated what its start read: by changing the table.
        if model.record.storage.premise.take().is_some() {
            let rows = rows.map_or_else(|| warehouse.count_rows(&model.relation), Ok)?;
            ensure!(Some(rows) == model.rows, Outdated);
        }
        let before = note_batches(warehouse, state, model)?;
        let after = ledger::difference(&model.ledger, &before);
        Ok(Self { before: ledger::difference(&before, &model.ledger), after })
    }

    pub fn write(&self, warehouse: &mut Warehouse, state: &State, key: &str) -> Result<()> {
        ledger::record_changes(warehouse, state, key, [&self.before, &self.after], Superseded::Deleted)
    }
}

fn write_ledger(
    warehouse: &mut Warehouse,
    state: &State,
    model: &GuardedModel,
    before: &Ledger,
) -> Result<()> {
    let is_journaled = model.record.storage.journals_for.is_some();
    let superseded = if is_journaled { Superseded::Left } else { Superseded::Deleted };
    ledger::record_changes(warehouse, state, &model.record.key, [before, &model.ledger], superseded)
}

/// Changes the model in memory alone. Returns its ledger as it was.
fn note_batches(warehouse: &mut Warehouse, state: &State, model: &mut GuardedModel) -> Result<Ledger> {
    let GuardedModel { node, record, ledger, inputs, .. } = model;
    let before = ledger.clone();
    for (key, found) in inputs {
        if let Ok(found) = found {
            let known = changes::with_returned(super::model::entries(&before, key), &found.updates);
            doubt(&mut record.intake, key, &known, found);
            let former = found.rebatched.as_ref().and_then(|rebatched| rebatched.former.as_deref());
            super::keep::note_arrivals(
                record,
                node,
                super::model::entries(&before, key),
                &former.unwrap_or(found).entries,
            );
            let then = record.batched_by.remove(key);
            let purged_rows = match &found.rebatched {
                Some(rebatched) => {
                    let purged = purge_log::purged(warehouse, state)?.remove(key).unwrap_or_default();
                    rebatched.purged_rows(&purged, then.as_ref())
                }
                None => then.map(|then| then.purged_rows).unwrap_or_default(),
            };
            let batched_by = BatchedBy { purged_rows, ..rebatch::batched_by(&found.counts.columns) };
            record.batched_by.insert(key.clone(), batched_by);
            ledger.insert(key.clone(), found.entries.clone());
            record.inputs.entry(key.clone()).or_default().batches = found.entries.len();
            if !record.feeds.contains_key(key) {
                record.recorded_counts.insert(key.clone(), counts::digest(&found.counts));
            }
        }
    }
    record.recorded_counts.retain(|key, _| !record.feeds.contains_key(key));
    Ok(before)
}

/// Doubts what is new to the ledger, for `purge`.
fn doubt(doubts: &mut Intake, input: &str, before: &BatchEntries, found: &InputState) {
    let columns = &found.counts.columns;
    let order = |a: &str, b: &str| columns.order(a, b);
    match found.rebatched.as_ref().map(|rebatched| &rebatched.former) {
        _ if columns.is_upserted() => {
            doubts.take(input);
            doubts.inputs.remove(input);
        }
        Some(Some(former)) => {
            doubt(doubts, input, before, former);
            intake::carry_doubts(doubts, input, &former.entries, &found.entries);
        }
        Some(None) => {
            intake::carry_doubts(doubts, input, before, &found.entries);
            doubts.inputs.remove(input);
        }
        None if columns.grain().is_some() => {
            intake::doubt_periods(doubts, input, [before, &found.entries], &found.updates, &order);
        }
        None => intake::doubt_changes(doubts, input, before, &found.entries, &order),
    }
    for batch in &found.rewritten {
        intake::doubt_rewritten(doubts, input, batch, &found.entries[batch]);
    }
}
