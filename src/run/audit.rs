//! The audit: comparing what dbt wrote with the backup, by the same rules as a rehearsal.

use anyhow::{Context, Result};

use super::judge::{self, GuardRequest};
use super::observe::Preview;
use super::verdict::Refusal;
use super::{GuardedModel, apply, displaced, keep, upserts, verdict, windows};
use crate::feed;
use crate::guard::window::Window;
use crate::guard::{Judgement, Remedy, Rule, Waiver};
use crate::session::Session;
use crate::state::open_run::{Clearance, NewTable, OpenRun, RunPlan};
use crate::state::{State, backups};
use crate::warehouse::{Table, sql_text};

/// What is known of the new table without another statement.
pub struct Written<'a> {
    /// `None` for a view.
    pub rows: Option<u64>,
    /// An input has lost rows since the pre-hook, or may have.
    pub is_in_doubt: bool,
    /// The SQL that built it, where this is the run's own post-hook.
    pub sql: Option<&'a str>,
}

/// Returns how many rows `keep` has carried over, or else why the rebuild must be undone.
pub fn run(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    open: &mut OpenRun,
    written: &Written,
) -> Result<Result<Option<u64>, Refusal>> {
    let (Some(rebuild), Some(old)) = (&open.rebuild, open.old_table()) else { return Ok(Ok(None)) };
    if open.clearance == Clearance::NotJudged || matches!(rebuild.leaves, NewTable::Sample | NewTable::Empty)
    {
        return Ok(Ok(None));
    }
    if rebuild.carried_rows.is_some() {
        return Ok(Ok(rebuild.carried_rows));
    }
    let max_delete = model.node.model_settings()?.max_delete;
    // With windows still to come, the table's size says nothing.
    let sizes = if open.unfilled.is_empty() { old.rows.zip(written.rows) } else { None };
    let is_large_loss = sizes.is_some_and(|(old, new)| max_delete.is_exceeded(old.saturating_sub(new), old));
    // A key may have gone from an upserted source during the rebuild, and a new one have hidden that.
    let is_open_to_change = session.warehouse.capabilities().has_other_writers
        && model.record.feeds.is_empty()
        && model.lineage.bronze.iter().any(|bronze| bronze.settings.is_upserted());
    let is_whole = rebuild.has_whole_inputs && !rebuild.has_doubted_batches;
    if is_whole && !written.is_in_doubt && !is_large_loss && !is_open_to_change {
        return Ok(Ok(None));
    }
    let Some(old) = backup_of(session, state, model, open)? else {
        if open.backup.take().is_some() {
            // Nothing can mend this, so it is put on record, for the models below too.
            open.has_lost_its_backup = true;
            open.loses.entry(model.name()).or_default();
            return Ok(Ok(None));
        }
        let is_unjudged =
            written.is_in_doubt && written.sql.is_some() && open.clearance != Clearance::WarnOnly;
        let text = format!(
            "refused: an input lost rows while {} was being rebuilt. Run bronzeguard check to see what is missing",
            model.name()
        );
        return Ok(if is_unjudged { Err(Refusal::unmeasured(text)) } else { Ok(None) });
    };
    let has_other_sql_from_scratch = is_large_loss && has_other_sql(session, model, open.plan, written.sql);

    let project = session.project;
    let new = session.warehouse.table(&model.relation)?.context("the rebuilt table is not there")?;
    let before = &as_it_was(session, state, model, open, &old)?;
    let request = GuardRequest {
        audited: Some((&new, written.rows)),
        has_other_sql_from_scratch,
        left_out: windows::still_to_come(before, session.project, state, open),
        gives_up_keeping: open.waived.is_some() && rebuild.keep.is_none(),
        sql: written.sql.map(str::to_owned),
        logic: rebuild.logic.clone(),
        outdated: feed::settle::outdated(state, project.target.dialect, &model.record, &open.marked_inputs),
        ..GuardRequest::new(before, open.plan)
    };
    let result = judge::judge(session, state, &[request], None)?.pop().context("the guard gave no answer")?;
    let mut judgement = result.judgement;
    if result.met_error && session.warehouse.has_aborted() {
        // The rebuild has gone with the failed statement, so nothing can let it go ahead.
        let how = "run it once with --vars '{bronze_backup_days: 0}'".to_owned();
        judgement.remedies = vec![Remedy { goal: "rebuild with no backup and no audit", how }];
        if judgement.objections().any(|finding| finding.rule == Rule::CannotKeep) {
            judgement.remedies.clear();
        }
        return Ok(Err(Refusal::of(model, open.plan, &judgement)));
    }
    waive(session, state, model, open, &mut judgement)?;
    if judgement.is_refused() {
        if let Some(remedy) = windows::after_undo(model, &session.project.target.name, open) {
            judgement.remedies = vec![remedy];
        }
        return Ok(Err(Refusal::of(model, open.plan, &judgement)));
    }
    if rebuild.is_left_to_audit || (judgement.waiver.is_some() && open.waived.is_none()) {
        verdict::log(session, model, open.plan, &judgement);
    } else if judgement.waiver.is_none() {
        for finding in judgement.warnings().filter(|finding| !rebuild.warnings.contains(&finding.message)) {
            session.warn(&format!("{}: {}", model.name(), finding.message));
        }
    }
    apply::take_verdict(open, before, &judgement);
    if judgement.keep.is_none() {
        return Ok(Ok(None));
    }
    let (kept, keeping) = result.kept.context("the guard did not say which rows to keep")?;
    Ok(keep::carry_over(&mut session.warehouse, state, model, open, &old, &kept, &keeping).map(Some).map_err(
        |error| {
            Refusal::unmeasured(format!(
                "refused: {} cannot keep its missing history: {error:#} [cannot-keep]",
                model.name()
            ))
        },
    ))
}

/// For a microbatch run that its pre-hook could not foresee, and so backed up. Returns why it must be undone.
pub fn windows(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    open: &mut OpenRun,
    sql: Option<&str>,
) -> Result<Option<Refusal>> {
    let is_audited = open.plan == RunPlan::Windows && open.backup.is_some() && open.waived.is_none();
    let Some((from, until)) = open.filled.span().filter(|_| is_audited) else { return Ok(None) };
    let Some(old) = backup_of(session, state, model, open)? else { return Ok(None) };
    let new = session.warehouse.table(&model.relation)?.context("the model's table is not there")?;
    let before = &as_it_was(session, state, model, open, &old)?;
    let request = GuardRequest {
        audited: Some((&new, None)),
        window: Some(Window { from, until }),
        left_out: open.filled.gaps(),
        sql: sql.map(str::to_owned),
        ..GuardRequest::new(before, open.plan)
    };
    let result = judge::judge(session, state, &[request], None)?.pop().context("the guard gave no answer")?;
    let mut judgement = result.judgement;
    if !judgement.is_refused() {
        return Ok(None);
    }
    if !(result.met_error && session.warehouse.has_aborted()) {
        waive(session, state, model, open, &mut judgement)?;
    }
    if judgement.is_refused() {
        return Ok(Some(Refusal::of(model, open.plan, &judgement)));
    }
    verdict::log(session, model, open.plan, &judgement);
    apply::take_verdict(open, model, &judgement);
    Ok(None)
}

fn backup_of(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    open: &OpenRun,
) -> Result<Option<Table>> {
    let backup = backups::find(&mut session.warehouse, state, &model.record.key, open.backup.as_ref())?;
    Ok(backup.map(|backup| session.warehouse.table(&backup.relation(state))).transpose()?.flatten())
}

/// The model as `check` would see it, with the backup in its table's place.
fn as_it_was<'p>(
    session: &mut Session<'p>,
    state: &State,
    model: &GuardedModel,
    open: &OpenRun,
    old: &Table,
) -> Result<GuardedModel<'p>> {
    let (project, warehouse) = (session.project, &mut session.warehouse);
    let mut preview = Preview::of(warehouse, project, state, &[project.node(&model.node.unique_id)?])?;
    preview.models[0].record.size = None;
    preview.count(warehouse, project, state, &[], |_| open.plan != RunPlan::Clone)?;
    let mut before = preview.models.remove(0);
    before.table = Some(old.clone());
    upserts::follow_keys(warehouse, &mut before);
    displaced::find(warehouse, &mut before);
    Ok(before)
}

/// A permit or warn mode that covered the run when it started still does, however late its audit is.
fn waive(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    open: &OpenRun,
    judgement: &mut Judgement,
) -> Result<()> {
    judge::waive_at(session, state, [(model.record.key.as_str(), &mut *judgement)], open.started)?;
    if judgement.is_refused() && open.clearance == Clearance::WarnOnly {
        judgement.waiver = Some(Waiver::WarnOnly);
    }
    Ok(())
}

/// Whether an ordinary run would send other SQL than the rebuild has. What cannot be compiled may.
fn has_other_sql(session: &mut Session, model: &GuardedModel, plan: RunPlan, sql: Option<&str>) -> bool {
    let node = model.node;
    match sql {
        Some(sql) if plan == RunPlan::Rebuild && node.is_incremental() && !node.is_microbatch() => {
            let incremental = session.dbt.compile_incremental(&node.unique_id);
            incremental
                .map_or(true, |incremental| sql_text::differ(session.warehouse.dialect, sql, &incremental))
        }
        _ => node.calls_is_incremental(),
    }
}
