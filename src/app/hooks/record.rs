//! The post-hook: the model has written, so what it wrote can be audited, and what it was served settled.

use anyhow::{Context, Result, bail};

use super::LeftByPreHook;
use crate::app::Session;
use crate::guard::Judgement;
use crate::project::lineage::Lineages;
use crate::project::{Node, ResourceType};
use crate::route::row_sums::Recheck;
use crate::run::audit::{self, Written};
use crate::run::counts::Summary;
use crate::run::recording;
use crate::run::row_sums::{self, Shared};
use crate::run::settle::{self, Ending};
use crate::run::take_back::StateBefore;
use crate::run::verdict::{self, Refusal};
use crate::run::{
    DbtRun, GuardedModel, apply, brake, counts, deletes, intake, notices, policies, replaced, undo, windows,
};
use crate::state::models::{Drift, ModelState};
use crate::state::open_run::{Clearance, OpenRun, Phase, RunPlan};
use crate::state::records::{Outdated, Premise};
use crate::state::{State, ledger, records};
use crate::warehouse::{sql, values};
use crate::{feed, text};

pub fn run(session: &mut Session, run: &DbtRun) -> Result<()> {
    let project = session.project;
    let node = run.model(project)?;
    if node.resource_type == ResourceType::Snapshot {
        return super::snapshot::record(session, run, node);
    }
    intake::note_fresh_table(session, run, node)?;
    if node.is_incremental() {
        super::expect_recalls(session, node, false)?;
    }
    let Some(left) = session.recall_large(&super::open_run_key(node))? else { return Ok(()) };
    let LeftByPreHook { revision, journals_for, record, unwritten, before } = left;
    let hooks =
        node.record_hooks() + usize::from(record.open.as_ref().is_some_and(OpenRun::has_added_record));
    if !is_last_call(session, node, hooks)? {
        return Ok(());
    }
    let state = &session.writable_state()?;
    let mut model = GuardedModel::new(&Lineages::new(project), project, state, node)?;
    model.record =
        ModelState { key: model.record.key, unique_id: model.record.unique_id, revision, ..record };
    model.record.storage.journals_for = journals_for;
    if let Some(unwritten) = &unwritten {
        unwritten.write(&mut session.warehouse, state, &model.record.key)?;
    }
    finish(session, state, run, model, before)
}

/// dbt runs no post-hook for a microbatch model whose last window fails, so the end of the invocation stands in.
pub fn after_failed_window(session: &mut Session, run: &DbtRun, node: &Node) -> Result<()> {
    let project = session.project;
    if session.dbt.recall(&super::open_run_key(node))?.is_none() || !node.has_record_hook() {
        return Ok(());
    }
    let state = &session.writable_state()?;
    let mut model =
        GuardedModel::new(&Lineages::new(project), project, state, project.node(&node.unique_id)?)?;
    model.record = records::read(&mut session.warehouse, state, &model.relation, &node.unique_id)?;
    match &model.record.open {
        Some(open) if open.invocation == run.invocation && open.phase == Phase::Prepared => {
            finish(session, state, run, model, None)
        }
        _ => Ok(()),
    }
}

fn finish<'p>(
    session: &mut Session<'p>,
    state: &State,
    run: &DbtRun,
    model: GuardedModel<'p>,
    before: Option<StateBefore>,
) -> Result<()> {
    let node = model.node;
    let mut open = model.record.open.clone().context("the pre-hook left no open run")?;
    windows::end(run, &model, &mut open)?;
    let warehouse = &session.warehouse;
    // A microbatch model has committed its earlier windows.
    let can_roll_back =
        warehouse.in_transaction && warehouse.capabilities().has_transactional_ddl && !node.is_microbatch();
    let mut hook = PostHook { session, state, model, open, can_roll_back, before };
    if hook.open.rebuild.is_some() {
        return hook.after_rebuild(run);
    }
    hook.after_ordinary_run(run)?;
    hook.before.map_or(Ok(()), |before| before.let_go(&mut hook.session.warehouse))
}

/// A model may have `record()` again after a hook of its own that writes its table.
fn is_last_call(session: &mut Session, node: &Node, hooks: usize) -> Result<bool> {
    if hooks < 2 {
        return Ok(true);
    }
    let key = format!("record calls {}", node.unique_id);
    let calls = session.dbt.recall(&key)?.and_then(|calls| calls.as_u64()).unwrap_or(0) + 1;
    session.dbt.remember(&key, calls.into())?;
    Ok(calls == hooks as u64)
}

struct PostHook<'a, 'p> {
    session: &'a mut Session<'p>,
    state: &'a State,
    model: GuardedModel<'p>,
    open: OpenRun,
    can_roll_back: bool,
    before: Option<StateBefore>,
}

impl PostHook<'_, '_> {
    fn after_rebuild(&mut self, run: &DbtRun) -> Result<()> {
        let Self { session, state, model, open, .. } = self;
        let warehouse = &mut session.warehouse;
        if open.commits_apart && !warehouse.in_transaction {
            open.phase = Phase::Written;
            model.record.open = Some(open.clone());
            records::save(warehouse, state, &mut model.record)?;
        }
        if open.rebuild.as_ref().is_some_and(|rebuild| rebuild.backs_up_by_renaming) {
            let set_aside = model.relation.sibling(format!("{}__dbt_backup", model.relation.name));
            if warehouse.table(&set_aside)?.is_none() {
                bail!(
                    "dbt did not set the old table of {} aside, so it has no backup. Run again, and it is copied first",
                    model.name()
                );
            }
            warehouse.rename(&set_aside, open.backup.as_deref().context("the rebuild has no backup")?)?;
        }
        let has_table = settle::has_table(warehouse, model, open)?;
        let (rows, is_in_doubt) = self.count_again(has_table)?;
        let Self { session, state, model, open, .. } = self;
        let written = Written { rows, is_in_doubt, sql: run.sql.as_deref() };
        let kept = match audit::run(session, state, model, open, &written)? {
            Ok(kept) => kept,
            Err(refusal) => return self.undo(refusal),
        };
        if let Some(rows) = rows {
            notices::after_rebuild(session, model, open, rows)?;
            policies::note_dropped(session, state, model, open)?;
        }
        if is_in_doubt && let Some(rebuild) = &mut open.rebuild {
            // The model may have read those rows before they went.
            rebuild.forgets_missing = false;
            rebuild.has_whole_inputs = false;
        }
        self.settle(run, Ending { rows: if kept.is_some() { None } else { rows }, kept, is_late: false })
    }

    /// Most runs remove no row, and Bronze stays as it was while they run. Returns whether this one could be closed by
    /// a single statement, which checks that and counts the table.
    fn close_routine_run(&mut self, run: &DbtRun) -> Result<bool> {
        let Self { session, state, model, open, .. } = self;
        let record = &model.record;
        let is_routine = open.plan == RunPlan::Incremental
            && open.clearance == Clearance::NotJudged
            && open.backup.is_none()
            && open.notices.is_empty()
            && open.columns_before.is_empty()
            && !open.watches_hooks()
            && record.feeds.is_empty()
            && record.size.as_ref().is_some_and(|size| Some(size.rows) == open.rows_before)
            && model.node.is_incremental()
            && !(model.node.writes_after_record() || open.is_trimmed_later)
            && super::is_one_database(session, state, model.node)?;
        if !is_routine {
            return Ok(false);
        }
        let recorded = counts::recorded(session, model)?;
        if !open.unfrozen_inputs.iter().all(|key| recorded.contains_key(key)) {
            return Ok(false);
        }
        let mut sources = Vec::new();
        for (bronze, key) in model.lineage.bronze.iter().zip(&model.bronze_keys) {
            let may_have_changed =
                |source: &&Summary| source.is_indirect || !run.left_alone.contains(&bronze.unique_id);
            sources.extend(
                recorded.get(key).filter(may_have_changed).map(|source| values![source.table, source.rows]),
            );
        }
        let (before, rows) = (record.clone(), open.rows_before);
        let condition = sql!(has_lost_nothing, rows, sources);
        model.record.storage.premise = Some(Premise { condition, counted: Some(model.relation.clone()) });
        match self.settle(run, Ending { rows, kept: None, is_late: false }) {
            Err(error) if error.is::<Outdated>() => {
                self.model.record = before;
                Ok(false)
            }
            outcome => outcome.map(|()| true),
        }
    }

    fn after_ordinary_run(&mut self, run: &DbtRun) -> Result<()> {
        if self.close_routine_run(run)? {
            return Ok(());
        }
        let Self { session, state, model, open, .. } = self;
        let mut deletes = None;
        if let Some(served) = &open.served {
            if open.replays_everything() {
                model.record.drift.remove(&Drift::UndeletedKeys);
                model.record.drift.remove(&Drift::UnjoinedKeys);
            }
            if served.unjoined_keys > 0 {
                let problem = format!(
                    "a run left {} out of date, because an outer join would have put NULL in place of values that {} has lost. \
                     Put those rows back, and replay it",
                    text::count(served.unjoined_keys, "key"),
                    text::some_of(&served.lossy_inputs)
                );
                session.warn(&format!("{}: {problem}", model.name()));
                model.record.drift.insert(Drift::UnjoinedKeys, problem);
            }
            if served.keys > 0 && model.record.feeds.values().all(|feed| feed.exact) {
                deletes = Some(deletes::find(
                    session,
                    state,
                    model,
                    served,
                    run.sql.as_deref().context("dbt gave the post-hook no SQL")?,
                )?);
            }
        }
        let is_untouched = open.served.is_none() && model.writes_only_what_it_is_served();
        let mut rows =
            if is_untouched { open.rows_before } else { deletes.as_ref().map(|deletes| deletes.table_rows) };
        let is_to_count = rows.is_none() && settle::has_table(&mut session.warehouse, model, open)?;
        rows = rows.or(self.count_again(is_to_count)?.0);
        let Self { session, state, model, open, .. } = self;
        if let Some(refusal) = audit::windows(session, state, model, open, run.sql.as_deref())? {
            return self.undo(refusal);
        }
        let is_braked = model.node.model_settings()?.guarded && open.waived.is_none();
        if is_braked && let Some(rows) = rows {
            let mut judgement = brake::after_write(session, state, model, open, rows, deletes.as_ref())?;
            if let Some(refusal) = verdict::weigh(session, state, model, open.plan, &mut judgement)? {
                return self.stop_ordinary_run(refusal, &judgement, rows);
            }
            apply::take_verdict(open, model, &judgement);
            let can_start_again = self.can_roll_back || Some(rows) >= open.rows_before;
            if open.clearance == Clearance::Permit
                && open.backup.is_none()
                && session.project.vars.backup_days > 0
                && can_start_again
            {
                bail!(
                    "{} has a permit to remove these rows, but no backup yet. Run it again, and it is backed up first",
                    self.model.name()
                );
            }
        }
        // The pre-hook deletes the rows of a NULL key, and those of versions, for dbt to write again.
        let has_replaced_rows =
            open.served.as_ref().is_some_and(|served| served.has_null_key) || !model.version_key().is_empty();
        if rows.is_some()
            && rows < open.rows_before
            && open.waived.is_none()
            && !has_replaced_rows
            && model.node.never_removes_rows(session.warehouse.capabilities())
        {
            // With the size that it should have on record, `status`, `purge` and the next run all see the loss.
            session
                .warn(&format!("{}: something else removed rows from its table while it ran", model.name()));
            rows = open.rows_before;
        }
        if let Some(deletes) = &deletes {
            let deleted = deletes.apply(session, &model.name())?;
            rows = rows.map(|rows| rows.saturating_sub(deleted));
        }
        notices::after_ordinary_run(session, model, open)?;
        replaced::refills::after_run(session, state, model, open)?;
        self.settle(run, Ending { rows, kept: None, is_late: false })
    }

    /// Where dbt's own statement has removed rows for good, failing would not bring them back: they are on record instead.
    fn stop_ordinary_run(&mut self, refusal: Refusal, judgement: &Judgement, rows: u64) -> Result<()> {
        let Self { session, state, model, open, .. } = self;
        if self.can_roll_back || open.backup.is_some() {
            return self.undo(refusal);
        }
        if Some(rows) < open.rows_before
            && let Some(finding) = judgement.objections().next()
        {
            let problem = format!(
                "a run could not be stopped in time: {}. Time Travel may still have those rows. A rebuild clears this",
                finding.message
            );
            model.record.drift.insert(Drift::LostByRun, problem);
            records::save(&mut session.warehouse, state, &mut model.record)?;
        }
        Err(refusal.raise(session, state, model))
    }

    fn undo(&mut self, refusal: Refusal) -> Result<()> {
        let Self { session, state, model, before, .. } = self;
        bail!("{}", undo::run(session, state, model, refusal, self.can_roll_back, before.as_ref())?)
    }

    /// Compares the inputs that have changed during the run. Returns the table's rows, if asked for, and whether
    /// Bronze has lost any in that time.
    fn count_again(&mut self, counts_table: bool) -> Result<(Option<u64>, bool)> {
        let Self { session, state, model, open, .. } = self;
        let mut counted = counts::of(session, state, model, |key| open.unfrozen_inputs.contains(key))?;
        let rows = counts::refresh(
            session,
            state,
            &mut counted,
            open.old_table().is_some(),
            counts_table.then_some(&model.relation),
        )?;
        counted.retain(|source| !source.is_recorded(&model.record));
        if counted.is_empty() {
            return Ok((rows, false));
        }
        model.ledger = ledger::read(&mut session.warehouse, state, &model.record.key)?;
        let mut has_lost_rows = false;
        for source in counted {
            let (found, before) =
                (source.compare(&mut session.warehouse, model)?, model.entries(&source.key));
            has_lost_rows |= found
                .entries
                .iter()
                .any(|(batch, now)| now.missing() > before.get(batch).map_or(0, |then| then.missing()));
            model.inputs.insert(source.key, Ok(found));
        }
        let shared = &mut Shared::Invocation(&mut *session.dbt);
        row_sums::update(&mut session.warehouse, shared, model, &Recheck::None);
        if let Some(error) = model.inputs.values().find_map(|found| found.as_ref().err()) {
            return Err(error.clone().into());
        }
        Ok((rows, has_lost_rows))
    }

    fn settle(&mut self, run: &DbtRun, ending: Ending) -> Result<()> {
        let Self { session, state, model, open, .. } = self;
        if model.node.writes_after_record() || open.is_trimmed_later {
            session.dbt.remember(super::HAS_UNCOUNTED_TABLES, true.into())?;
        }
        let has_frozen_inputs = open.served.is_some() || open.rebuild.is_some();
        super::where_writable(session, state, model.node, |session| {
            // First, since the run may not have read what has landed while it ran.
            intake::after_run(session, state, run, model, open)?;
            recording::record_batches(&mut session.warehouse, state, model)?;
            settle::run(session, state, model, open.clone(), ending)?;
            if has_frozen_inputs {
                feed::drop_temporary_tables(&mut session.warehouse, state, &model.record)?;
            }
            if open.old_table().is_some() {
                feed::stream::drop_dangling(&mut session.warehouse, state, &model.relation)?;
            }
            Ok(())
        })
    }
}
