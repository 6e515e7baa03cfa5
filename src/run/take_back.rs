//! Leaving the state as it was when the brake refuses a `read()` model, which it can do only once the keys are served.
//!
//! Otherwise the ledgers would say that the table may have read the refused batch, and deleting that bad batch from
//! Bronze would count as a loss.

use std::collections::BTreeSet;

use anyhow::Result;

use super::GuardedModel;
use crate::evidence::sources::InputState;
use crate::feed::Feed;
use crate::route::changes::Change;
use crate::state::ledger::{self, Ledger, Superseded};
use crate::state::models::ModelState;
use crate::state::open_run::{OpenRun, RunPlan};
use crate::state::{State, backups, records};
use crate::warehouse::Warehouse;

pub struct StateBefore {
    record: ModelState,
    ledger: Ledger,
    /// The keys of the inputs whose key ledger has rows set aside.
    copied: BTreeSet<String>,
}

impl StateBefore {
    /// Call it before the changes are recorded. `None` where they must stay pending, as those of an unfinished run do.
    pub fn note(
        warehouse: &mut Warehouse,
        model: &GuardedModel,
        record: ModelState,
        plan: RunPlan,
    ) -> Result<Option<Self>> {
        let feeds = counted_feeds(model);
        let is_possible = record.open.is_none()
            && feeds.len() == model.feeds.iter().filter(|feed| !feed.is_resting).count()
            && feeds.iter().all(|(feed, found)| feed.can_take_back(found));
        if !is_possible || feeds.is_empty() {
            return Ok(None);
        }
        let mut copied = BTreeSet::new();
        for (feed, found) in feeds {
            if feed.rewrites_key_ledger(found, model.entries(&feed.input.key)) {
                // Most runs change far too little to be refused, and must not pay for a copy.
                if plan == RunPlan::Incremental && !could_trip_brake(model)? {
                    return Ok(None);
                }
                feed.set_aside(warehouse, found)?;
                copied.insert(feed.input.key.clone());
            }
        }
        Ok(Some(Self { record, ledger: model.ledger.clone(), copied }))
    }

    pub fn put_back(
        &self,
        warehouse: &mut Warehouse,
        state: &State,
        model: &mut GuardedModel,
        open: &OpenRun,
    ) -> Result<()> {
        let ModelState { revision, storage, .. } = model.record.clone();
        let mut record = ModelState { revision, storage, ..self.record.clone() };
        let mut ledger = self.ledger.clone();
        for input in model.ledger.keys() {
            ledger.entry(input.clone()).or_default();
        }
        warehouse.transaction(|warehouse| {
            for (feed, found) in counted_feeds(model) {
                feed.take_back(warehouse, found, self.copied.contains(&feed.input.key))?;
            }
            let key = &model.record.key;
            ledger::record_changes(warehouse, state, key, [&model.ledger, &ledger], Superseded::Deleted)?;
            records::save(warehouse, state, &mut record)
        })?;
        (model.record, model.ledger) = (record, ledger);
        match backups::find(warehouse, state, &model.record.key, open.backup.as_ref())? {
            Some(backup) => backups::remove(warehouse, state, &backup),
            None => Ok(()),
        }
    }

    pub fn let_go(&self, warehouse: &mut Warehouse, model: &GuardedModel) -> Result<()> {
        for feed in model.feeds.iter().filter(|feed| self.copied.contains(&feed.input.key)) {
            feed.drop_set_aside(warehouse)?;
        }
        Ok(())
    }
}

fn counted_feeds<'m>(model: &'m GuardedModel) -> Vec<(&'m Feed, &'m InputState)> {
    let mut feeds = Vec::new();
    for feed in model.feeds.iter().filter(|feed| !feed.is_resting) {
        if let Some(Ok(found)) = model.inputs.get(&feed.input.key) {
            feeds.push((feed, found));
        }
    }
    feeds
}

/// Whether Bronze's changed rows would be too many, if each removed one of the table's.
pub fn could_trip_brake(model: &GuardedModel) -> Result<bool> {
    let mut changed_rows = 0;
    // Only recording them shows how many rows of an upserted source have changed.
    for (feed, found) in counted_feeds(model).into_iter().filter(|(feed, _)| !feed.input.is_upserted()) {
        for (batch, update) in &found.updates {
            let before = model.entries(&feed.input.key).get(batch).map_or(0, |entry| entry.rows_read);
            changed_rows += match update.change {
                Change::NothingNew => 0,
                Change::Appended(_) => update.entry.rows_read.saturating_sub(before),
                Change::Arrived | Change::Amended => update.entry.rows_seen,
                Change::Reloaded => before + update.entry.rows_seen,
            };
        }
    }
    // With `per`, one row of Bronze can remove any number of its key's versions.
    let is_unbounded = changed_rows > 0 && !model.version_key().is_empty();
    let rows = model.rows.unwrap_or(0);
    let most_removed = if is_unbounded { rows } else { changed_rows };
    Ok(model.node.model_settings()?.max_delete.is_exceeded(most_removed, rows))
}
