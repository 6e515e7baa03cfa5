//! The steps of a pre-hook: recover, observe, plan, judge, and then prepare for dbt's write.

mod observing;
mod recording;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};

use super::LeftByPreHook;
use crate::app::Session;
use crate::feed::serve::KeyLists;
use crate::feed::{Feed, settle};
use crate::guard::{Judgement, ordinary};
use crate::route::reading::Reading;
use crate::run::acquire::Glance;
use crate::run::counts::CountedSource;
use crate::run::judge::GuardResult;
use crate::run::plan::{self, Observed};
use crate::run::recording::Unwritten;
use crate::run::skipped::trial::Trial;
use crate::run::take_back::StateBefore;
use crate::run::verdict::Refusal;
use crate::run::{
    self, DbtRun, GuardedModel, acquire, apply, brake, hook_deletes, hook_updates, notices, own_hooks,
    partners, recover, replaced, totals, verdict,
};
use crate::state::ledger::{self, Ledger};
use crate::state::models::{ModelState, Size};
use crate::state::open_run::{OpenRun, Phase, RunPlan};
use crate::state::records::Outdated;
use crate::state::{State, records};
use crate::text;
use crate::warehouse::{Relation, Table};

pub(super) struct PreHook<'a, 'p> {
    session: &'a mut Session<'p>,
    state: &'a State,
    run: &'a DbtRun,
    model: GuardedModel<'p>,
    /// Its record as the state has it, without what this run has noticed.
    stored: ModelState,
    observed: Observed,
    is_guarded: bool,
    glance: Glance,
    counted: Vec<CountedSource>,
    /// The keys of the other Bronze tables that it reads without `read()`. Its ledger has them as they are.
    unchanged: BTreeSet<String>,
    catalogue: BTreeMap<Relation, Table>,
    /// It found a run unfinished, and may have written to finish it.
    has_recovered: bool,
    pub prefetched_ledger: Option<Ledger>,
    /// The table's rows at the invocation's start, if nothing has written to it since.
    pub prefetched_rows: Option<u64>,
}

impl<'a, 'p> PreHook<'a, 'p> {
    pub fn new(
        session: &'a mut Session<'p>,
        state: &'a State,
        run: &'a DbtRun,
        model: GuardedModel<'p>,
        observed: Observed,
        is_guarded: bool,
    ) -> Self {
        Self {
            session,
            state,
            run,
            model,
            stored: ModelState::default(),
            observed,
            is_guarded,
            glance: Glance::default(),
            counted: Vec::new(),
            unchanged: BTreeSet::new(),
            catalogue: BTreeMap::new(),
            has_recovered: false,
            prefetched_ledger: None,
            prefetched_rows: None,
        }
    }

    /// Takes the model and finishes what an earlier run left. Returns the plan as far as dbt's flags decide it.
    pub fn begin(&mut self, uses_read: bool) -> Result<Option<RunPlan>> {
        let Self { session, state, run, model, stored, observed, glance, .. } = self;
        let is_being_put_back = model
            .record
            .open
            .as_ref()
            .is_some_and(|open| matches!(open.phase, Phase::Undoing | Phase::Restoring));
        if plan::of(model.node, observed).is_none() && !model.record.is_being_rebuilt() && !is_being_put_back
        {
            return Ok(None);
        }
        let is_ordinary = plan::of(model.node, observed) == Some(RunPlan::Incremental) && observed.was_built;
        if uses_read {
            *glance = acquire::claim(session, state, run, model, is_ordinary)?;
        } else if is_being_put_back {
            acquire::free_claim(session, state, run, model)?;
        }
        stored.clone_from(&model.record);
        self.has_recovered = model.record.open.is_some();
        if recover::run(session, state, model)? || model.rows.is_none() {
            model.rows =
                if observed.has_table { Some(session.warehouse.count_rows(&model.relation)?) } else { None };
        }
        if model.record.revision != stored.revision {
            stored.clone_from(&model.record);
        }
        if is_being_put_back && !observed.has_table {
            bail!(
                "the table of {} was not there when dbt started, and has now been put back. Run again",
                model.name()
            );
        }
        if let Some(parent) = recover::unaudited_parent(&mut session.warehouse, session.project, model)? {
            let text = format!(
                "refused: a rebuild of {parent} has not been audited, and may yet be undone, so {} cannot read it. Run {parent} first",
                model.name()
            );
            return Err(Refusal::unmeasured(text).raise(session, state, model));
        }
        if let Some(rows) = model.rows {
            model.notice_own_size(Size { rows, identity: None }, session.warehouse.capabilities());
        }
        let record = &mut model.record;
        observed.was_built = record.built;
        record.built |= observed.has_table;
        record.target = session.project.target.place();
        record.guarded_since =
            if self.is_guarded { record.guarded_since.or(Some(state.now())) } else { None };
        if is_ordinary && records::has_journal(state, session.warehouse.dialect) {
            record.storage.journals_for = Some(run.invocation.clone());
            session.dbt.remember(acquire::HAS_CLAIMS, true.into())?;
        }
        let plan = plan::of(model.node, observed);
        if plan == Some(RunPlan::FirstBuild)
            && !(record.feeds.is_empty() && record.batched_by.is_empty() && record.recorded_counts.is_empty())
        {
            // A first build that failed has read nothing.
            record.feeds.clear();
            record.batched_by.clear();
            record.recorded_counts.clear();
            record.inputs.clear();
            session.warehouse.transaction(|warehouse| {
                ledger::remove(warehouse, state, &record.key)?;
                records::save(warehouse, state, record)
            })?;
        }
        Ok(plan)
    }

    pub fn prepare(&mut self, plan: RunPlan, readings: &[Reading]) -> Result<String> {
        let state = self.state;
        let has_control_row = self.observe(plan, readings)?;
        run::policies::check_role_switch(self.session, state, &self.model)?;
        if self.model.feeds.iter().any(Feed::needs_new_stream) {
            // A refused run must leave the streams as they are, and the input is counted again once they exist.
            if plan.is_judged() && self.is_guarded {
                self.plan_and_judge()?;
            }
            for feed in self.model.feeds.iter_mut().filter(|feed| feed.needs_new_stream()) {
                if let Some(warning) = feed.create_stream(&mut self.session.warehouse, state)? {
                    self.session.warn(&warning);
                }
            }
        }
        let (plan, result) = self.plan_and_judge()?;
        if let Err(error) = run::policies::enforce(self.session, state, &mut self.model, plan, readings) {
            return Err(self.after_dropping_new_streams(error));
        }
        let mut open = self.open_run(plan, result.as_ref())?;
        let sql = self.run.sql.as_deref().unwrap_or_default();
        let is_braked = self.is_guarded && !plan.is_judged() && plan != RunPlan::FirstBuild;
        let has_lost_rows = self.model.has_just_lost_rows();
        if is_braked {
            let Self { session, run, model, .. } = self;
            let judgement = ordinary::judge(&brake::before_recording(
                session,
                state,
                model,
                run.sql.as_deref(),
                has_lost_rows,
            )?);
            if let Some(refusal) = weigh(session, state, model, &mut open, judgement)? {
                let error = refusal.raise(session, state, model);
                return Err(self.after_dropping_new_streams(error));
            }
            hook_deletes::watch(session, state, model, &mut open, sql)?;
            hook_updates::watch(session, state, model, &mut open, sql)?;
            open.records_after_hooks = open.watches_hooks() && model.node.has_post_hook_after_record();
            if model.feeds.is_empty() && model.node.has_other_pre_hooks() {
                replaced::refills::watch(session, state, model, &mut open)?;
            }
            open.backup_is_precaution =
                brake::needs_backup(session, state, model, &open, sql, has_lost_rows)?;
            if model.feeds.is_empty() {
                if !run.is_partial() {
                    let can_roll_back = model.node.runs_guard_first() && !self.has_recovered;
                    Trial::run(session, state, model, sql, can_roll_back)?;
                    replaced::parts::note(session, state, model, &mut open, sql)?;
                }
                totals::note_recomputed(session, state, model, &mut open, sql)?;
                partners::note_unjoined(session, state, model, &mut open, sql)?;
                open.drops_columns = notices::watch_columns(session, state, model, &mut open, sql)?;
            }
        }
        let Self { session, run, model, .. } = self;
        if self.is_guarded {
            run::policies::note_masked_history(session, model, &mut open)?;
            run::policies::note_uncounted_rows(&mut session.warehouse, model, &mut open)?;
            notices::note_refilled_purges(session, state, model, &mut open)?;
            notices::note_restamped_batches(session.project, model, &mut open);
            notices::note_missed_updates(session.project, model, &mut open);
            notices::expect_same_rows(model, &mut open);
            apply::back_up(session, state, model, &mut open)?;
        }
        if let Some(feeds) = &self.observed.feeds {
            let (route, reason) = plan::route(plan, feeds);
            open.summary = format!("{route}: {reason}");
            open.replay.clone_from(&feeds.replay);
        }
        if model.has_changed_batches() {
            session.dbt.remember(super::HAS_SUPERSEDED_ENTRIES, true.into())?;
        }
        if !run.is_partial()
            && !has_lost_rows
            && Unwritten::suits(model, &open, session.warehouse.capabilities())
        {
            let unwritten = Unwritten::note(&mut session.warehouse, state, model, self.prefetched_rows)?;
            return self.hand_over(open, Some(unwritten), None);
        }
        let is_braked = is_braked && open.waived.is_none();
        let before = self.record_and_serve(&mut open, is_braked)?;
        let Self { session, model, .. } = self;
        if let Some(observed) = &self.observed.feeds {
            if !has_control_row {
                run::control_table(session, state)?
                    .add_row(&mut session.warehouse, &model.relation.plain())?;
            }
            super::route_log::write(session, model, observed, &open);
        }
        self.hand_over(open, None, before)
    }

    fn open_run(&mut self, plan: RunPlan, result: Option<&GuardResult>) -> Result<OpenRun> {
        let Self { session, state, run, model, .. } = self;
        if let Some(result) = result {
            verdict::log(session, model, plan, &result.judgement);
        }
        if model.rows_lost_outside > 0 && model.feeds.is_empty() && !plan.builds_from_scratch() {
            session.warn(&format!(
                "{} has {} fewer than its last run left",
                model.name(),
                text::count(model.rows_lost_outside, "row")
            ));
        }
        let mut open = apply::open_run(state, run, model, plan, result);
        run::windows::begin(run, model, &mut open)?;
        if !run.is_partial() {
            open.unfrozen_inputs
                .extend(self.counted.iter().filter(|each| each.counts.is_ok()).map(|each| each.key.clone()));
            open.unfrozen_inputs.extend(self.unchanged.iter().cloned());
        }
        let is_apart = !super::is_one_database(session, state, model.node)?
            || run.commits_each_statement
            || model.node.is_microbatch()
            || model.node.records_after_commit()
            || own_hooks::may_commit_before_record(session, model)?
            || (model.node.keeps_rows() && !model.node.is_incremental());
        open.removes_no_rows = plan == RunPlan::Incremental
            && model.feeds.is_empty()
            && model.node.never_removes_rows(session.warehouse.capabilities());
        open.is_trimmed_later = own_hooks::trims_after_record(session, model)?;
        open.commits_apart = is_apart && session.warehouse.capabilities().has_transactional_ddl;
        Ok(open)
    }

    /// Leaves the record for the post-hook, which saves reading it again.
    fn hand_over(
        &mut self,
        open: OpenRun,
        unwritten: Option<Unwritten>,
        before: Option<StateBefore>,
    ) -> Result<String> {
        let Self { session, state, model, .. } = self;
        let version_key = model.version_key();
        let may_have_null_key = open
            .served
            .as_ref()
            .is_some_and(|served| served.has_null_key || (served.keys > 0 && !version_key.is_empty()));
        // With them, dbt would not find a served key's row outside their range, and would add another.
        if model.node.has_predicates() && model.feeds.iter().any(|feed| feed.input.exact) {
            session.dbt.ignore_predicates()?;
        }
        // A run that must finish this one needs a rebuild's marks, and `restore` needs the backup.
        let saved_backup = model.record.open.as_ref().and_then(|saved| saved.backup.as_ref());
        let must_save = (open.rebuild.is_some() && !open.marked_inputs.is_empty())
            || open.backup.as_ref() != saved_backup;
        if open.has_added_record() {
            session.dbt.add_post_hook("{{ bronzeguard.record() }}")?;
        }
        model.record.open = Some(open);
        if must_save {
            records::save(&mut session.warehouse, state, &mut model.record)?;
        }
        let record = model.record.clone();
        let (revision, journals_for) = (record.revision, record.storage.journals_for.clone());
        let left = LeftByPreHook { revision, journals_for, record, unwritten, before };
        session.remember_large(&super::open_run_key(model.node), &left)?;
        if !may_have_null_key {
            return Ok(String::new());
        }
        let lists = KeyLists::new(state, session.warehouse.dialect, &model.record.key);
        settle::delete_null_keys(&lists, &model.relation, &model.served_key(), &version_key)
            .render(session.warehouse.dialect)
    }
}

/// `None` if the ordinary run may go ahead.
fn weigh(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    open: &mut OpenRun,
    mut judgement: Judgement,
) -> Result<Option<Refusal>> {
    // Nothing is refused, or said, on a premise.
    ensure!(model.record.storage.premise.is_none() || judgement.findings.is_empty(), Outdated);
    let refusal = verdict::weigh(session, state, model, open.plan, &mut judgement)?;
    if refusal.is_none() {
        apply::take_verdict(open, model, &judgement);
    }
    Ok(refusal)
}
