//! The rows that a filter has passed over, in a batch that came in order.
//!
//! | Batch | id | updated_at | `updated_at > (select max(updated_at) from {{ this }})` |
//! |---|---|---|---|
//! | 1 | a | 5 January | Takes it |
//! | 2 | b | 6 January | Takes it |
//! | 2 | c | 4 January | Skips it, so `purge` must spare batch 2 |
//!
//! A plain watermark is searched after the write. Any other filter has a trial before it. A batch that neither has
//! cleared stays in doubt.

mod queries;
mod reader;
pub mod trial;
mod watermark;

use std::collections::BTreeSet;

use anyhow::Result;

use super::GuardedModel;
use crate::evidence::skipped::Among;
use crate::project::BronzeTable;
use crate::project::incremental_filter::IncrementalFilter;
use crate::session::Session;
use crate::state::State;
use crate::state::intake::{Doubt, Intake, Knowledge, Reason};
use crate::state::ledger::{self, BatchEntry};
use crate::state::row_sum::Content;
use reader::Reader;

/// One input of a model whose run, or `init`, has just been reviewed batch by batch.
pub struct Review<'a> {
    pub state: &'a State,
    pub bronze: &'a BronzeTable,
    pub filter: &'a IncrementalFilter,
    /// The model's intake until that review.
    pub before: &'a Intake,
    pub has_run: bool,
}

impl Review<'_> {
    /// Doubts the batches that may have such rows.
    pub fn run(&self, session: &mut Session, model: &mut GuardedModel) -> Result<()> {
        let Self { state, bronze, filter, before, has_run } = *self;
        let (dialect, key) = (session.warehouse.dialect, &state.key(&bronze.relation));
        let Some(reader) = Reader::of(dialect, model.node, &model.lineage, bronze, filter) else {
            return Ok(());
        };
        // The work is needed only for a purge, or for a batch that would pass for missed.
        let knowledge = knowledge_after(bronze, &reader, has_run);
        model.record.intake.inputs.insert(key.clone(), knowledge);
        let is_for_purge = knowledge == Knowledge::Checked;
        let is_first = is_for_purge && !before.is_searched(key);
        let doubts = before.doubts.iter().filter(|doubt| doubt.input == *key);
        let (skipped, arrived): (Vec<&Doubt>, Vec<&Doubt>) =
            doubts.partition(|doubt| matches!(doubt.reason, Reason::Skipped { .. }));
        let grown = arrived.iter().filter(|doubt| has_only_grown(model, bronze, doubt));
        let grown = BTreeSet::from_iter(grown.map(|doubt| &doubt.batch));
        if !is_first && grown.is_empty() && skipped.is_empty() && (!is_for_purge || arrived.is_empty()) {
            return Ok(());
        }

        let among = if is_first { Among::All } else { Among::Arrived(&arrived) };
        let late = watermark::search(&mut session.warehouse, model, bronze, &reader, among, &skipped)?;
        let mut suspects = BTreeSet::from_iter(late.iter().flat_map(|late| late.batches.clone()));
        if is_for_purge && (reader.needs_trial || late.is_none()) {
            suspects.extend(arrived.iter().chain(&skipped).map(|doubt| doubt.batch.clone()));
            if is_first {
                suspects.extend(held_batches(session, state, model, key)?);
            }
        }
        let verdicts = trial::verdicts(session, model, key)?;
        let is_taken_in = |batch: &String| verdicts.get(batch) == Some(&None);
        let is_answered = |doubt: &Doubt| {
            let is_seen_whole = grown.contains(&doubt.batch) && (late.is_some() || is_taken_in(&doubt.batch));
            is_seen_whole || matches!(doubt.reason, Reason::Skipped { .. })
        };
        let doubts = &mut model.record.intake.doubts;
        doubts.retain(|doubt| doubt.input != *key || !is_answered(doubt));
        // A batch that has another doubt is looked at again by the run that clears it.
        for doubt in doubts.iter().filter(|doubt| doubt.input == *key) {
            suspects.remove(&doubt.batch);
        }
        for batch in suspects {
            let is_certain =
                late.as_ref().is_some_and(|late| late.is_certain && late.batches.contains(&batch));
            let earlier = skipped.iter().find(|doubt| doubt.batch == batch).map(|doubt| doubt.reason);
            let reason = match verdicts.get(&batch) {
                _ if is_certain => Some(Reason::Skipped { is_certain, is_tried: true }),
                Some(Some(_)) if matches!(earlier, Some(Reason::Skipped { is_certain: true, .. })) => earlier,
                Some(verdict) => *verdict,
                None => earlier.or(Some(Reason::Skipped { is_certain, is_tried: false })),
            };
            doubts.extend(reason.map(|reason| Doubt::new(key, &batch, reason)));
        }
        Ok(())
    }
}

/// What a review will have found out. Only a run has a trial.
fn knowledge_after(bronze: &BronzeTable, reader: &Reader, has_run: bool) -> Knowledge {
    let settings = &bronze.settings;
    if reader.needs_trial && reader.obstacle.is_some() && settings.archive.is_some() {
        Knowledge::Unsearchable
    } else if settings.retention_days.is_none() || (reader.needs_trial && !has_run) {
        Knowledge::Unsearched
    } else {
        Knowledge::Checked
    }
}

/// The batches of the ledger that Bronze still has.
fn held_batches(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    key: &str,
) -> Result<Vec<String>> {
    let entries =
        ledger::read(&mut session.warehouse, state, &model.record.key)?.remove(key).unwrap_or_default();
    Ok(entries.into_iter().filter(|(_, entry)| entry.rows_seen > 0).map(|(batch, _)| batch).collect())
}

/// Whether all that is new to the batch was loaded after the rest, so that a search or a trial sees all of it.
fn has_only_grown(model: &GuardedModel, bronze: &BronzeTable, doubt: &Doubt) -> bool {
    let is_intact = |entry: &BatchEntry| entry.content() == Content::Intact;
    bronze.settings.is_appended_to()
        && doubt.before.is_some()
        && doubt.reason == (Reason::Late { has_newest_load: true })
        && model.entries(&doubt.input).get(&doubt.batch).is_some_and(is_intact)
}
