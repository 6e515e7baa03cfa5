//! What the pre-hook finds in the model's inputs, and the plan and verdict that follow from it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::PreHook;
use crate::feed::serve;
use crate::guard;
use crate::route::control;
use crate::route::reading::Reading;
use crate::run::judge::GuardResult;
use crate::run::verdict::{self, Refusal};
use crate::run::{self, GuardedModel, acquire, counts, observe, plan, sizes};
use crate::state::open_run::RunPlan;
use crate::state::{ledger, records};

impl PreHook<'_, '_> {
    /// Returns whether the control table has a row for a `read()` model.
    pub(super) fn observe(&mut self, plan: RunPlan, readings: &[Reading]) -> Result<bool> {
        let Self { session, state, run, model, .. } = self;
        if plan == RunPlan::FirstBuild && self.is_guarded {
            let tables = session.once(&format!("last tables {}", state.schema()), |session| {
                records::last_tables(&mut session.warehouse, state, &session.project.target.place())
            })?;
            if let Some(moved) = guard::moved_table(&model.node.unique_id, &model.record.key, &tables) {
                session.warn(&format!("{}: {}", model.name(), moved.message));
            }
        }
        if plan.is_judged() || !readings.is_empty() {
            self.catalogue = observe::feeds(session, state, model, readings, &self.glance)?;
        }
        if let Some(problem) = observe::edits(&mut session.warehouse, state, model, plan, &self.catalogue)? {
            let text = format!("refused: {}", verdict::new_key(session.project, model, &problem));
            return Err(Refusal::unmeasured(text).raise(session, state, model));
        }
        let reads_nothing = plan == RunPlan::Clone || (run.is_partial() && !plan.is_judged());
        if !reads_nothing && self.is_guarded {
            observe::unrecorded_inputs(session, state, model, plan.is_judged())?;
        }
        let is_fed = |key: &String| model.feeds.iter().any(|feed| feed.input.key == *key);
        if plan == RunPlan::Incremental && !reads_nothing {
            self.unchanged =
                counts::recorded(session, model)?.into_keys().filter(|key| !is_fed(key)).collect();
        }
        let is_to_count = |key: &String| !reads_nothing && !is_fed(key) && !self.unchanged.contains(key);
        self.counted = counts::of(session, state, model, is_to_count)?;
        if plan.is_judged() {
            counts::refresh(session, state, &mut self.counted, true, None)?;
        } else if let Some(error) = self.counted.iter().find_map(|source| source.counts.as_ref().err()) {
            return Err(error.clone().into());
        }
        let mut has_control_row = false;
        if !readings.is_empty() {
            let table = run::control_table(session, state)?;
            let rows = run::control_rows(session, &table, self.glance.control_digest.as_deref())?;
            let row = control::row_of(&model.relation, &rows, &table.name())?;
            self.observed.feeds = Some(model.observed_feeds(row.and_then(|row| row.request())));
            has_control_row = row.is_some();
        }
        let is_idle = plan::of(model.node, &self.observed) == Some(RunPlan::Idle);
        let is_recorded = (readings.is_empty() || is_idle)
            && self.counted.iter().all(|source| source.is_recorded(&model.record));
        if plan.is_judged() || (!is_recorded && plan != RunPlan::FirstBuild) {
            model.ledger = match self.prefetched_ledger.take() {
                Some(ledger) => ledger,
                None => ledger::read(&mut session.warehouse, state, &model.record.key)?,
            };
            model.notice_recorded_tables(session.project, &BTreeMap::new());
        }
        Ok(has_control_row)
    }

    /// Returns only if the run may go ahead.
    pub(super) fn plan_and_judge(&mut self) -> Result<(RunPlan, Option<GuardResult>)> {
        let Self { session, state, run, model, observed, .. } = self;
        let warehouse = &mut session.warehouse;
        acquire::drain(warehouse, state, model)?;
        let mut plan_now = |model: &GuardedModel| {
            observed.feeds = observed.feeds.take().map(|feeds| model.observed_feeds(feeds.replay));
            plan::of(model.node, observed).context("the run has no plan")
        };
        let mut plan = plan_now(model)?;
        if plan != RunPlan::Idle {
            acquire::wake_for(warehouse, state, model, plan)?;
            // A key ledger that has lost rows is started anew, and that is another plan.
            let sizes =
                sizes::of_recorded_tables(warehouse, session.project, model, &self.catalogue, &self.glance)?;
            if !sizes.is_empty() {
                model.notice_recorded_tables(session.project, &sizes);
                plan = plan_now(model)?;
                acquire::wake_for(warehouse, state, model, plan)?;
            }
            acquire::freeze(warehouse, state, model)?;
        }
        observe::inputs(session, run, model, plan, &self.counted)?;
        if plan.builds_from_scratch() {
            serve::all(&mut session.warehouse, &model.feeds, "true")?;
        }
        if plan.is_judged() && self.is_guarded {
            return Ok((plan, Some(verdict::enforce(session, state, run, model, plan)?)));
        }
        match model.inputs.values().find_map(|found| found.as_ref().err()) {
            Some(error) if !plan.is_judged() => Err(error.clone().into()),
            _ => Ok((plan, None)),
        }
    }
}
