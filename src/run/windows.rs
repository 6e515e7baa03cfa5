//! A microbatch run, window by window.
//!
//! dbt runs the pre-hook with the first window and the post-hook with the last, even if those between have
//! failed. `dbt retry` runs only the failed ones, and under `--full-refresh` the first of those replaces the table.

use anyhow::{Context, Result};
use jiff::SignedDuration;
use serde::Deserialize;

use super::{DbtRun, GuardedModel};
use crate::bronze::intake;
use crate::evidence::batches::BatchColumns;
use crate::guard::Remedy;
use crate::project::Project;
use crate::report;
use crate::session::Session;
use crate::state::intake::{Doubt, Reason};
use crate::state::models::ModelState;
use crate::state::open_run::OpenRun;
use crate::state::windows::Windows;
use crate::state::{State, ledger};
use crate::warehouse::parse_time;

/// What dbt says of one model's windows in this invocation.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub planned: Windows,
    pub succeeded: Windows,
    /// In a retry, those that succeeded in the runs before it.
    pub earlier: Windows,
}

impl Progress {
    /// dbt has changed the table, and has not filled every window.
    pub fn is_partly_done(&self) -> bool {
        !self.succeeded.is_empty() && self.succeeded != self.planned
    }
}

/// `None` for a model that dbt does not run in windows.
pub fn progress<'r>(run: &'r DbtRun, model: &GuardedModel) -> Result<Option<&'r Progress>> {
    let found = run.windows.get(&model.node.unique_id);
    if run.event_time_start.is_none() {
        return Ok(found);
    }
    found.map(Some).with_context(|| {
        format!(
            "dbt did not say which windows of {} it runs, since bronzeguard's on-run-start hook has not run",
            model.name()
        )
    })
}

/// In the pre-hook: until it is known to have succeeded, each window counts as failed.
pub fn begin(run: &DbtRun, model: &GuardedModel, open: &mut OpenRun) -> Result<()> {
    if let Some(progress) = progress(run, model)?
        && !run.is_partial()
    {
        open.unfilled = progress.planned.clone();
        // A retry that builds the table afresh has thrown away the windows that succeeded before it.
        if open.rebuild.is_some() && (open.waived.is_some() || model.table.is_none()) {
            open.unfilled = open.unfilled.with(&progress.earlier);
        }
    }
    Ok(())
}

/// In the post-hook, or at the end of the invocation if the last window failed.
pub fn end(run: &DbtRun, model: &GuardedModel, open: &mut OpenRun) -> Result<()> {
    let Some(progress) = progress(run, model)? else { return Ok(()) };
    let mut succeeded = progress.succeeded.clone();
    // The post-hook is part of the last window, which has been written.
    if let (Some(start), Some((_, end))) = (&run.event_time_start, progress.planned.span()) {
        succeeded = succeeded.with(&vec![(parse_time(start)?, end)].into());
    }
    let unfilled = open.unfilled.without(&succeeded);
    open.filled = open.unfilled.without(&unfilled);
    open.unfilled = unfilled;
    Ok(())
}

/// The windows that are still to be filled once `open` has been settled.
pub fn outstanding_after(record: &ModelState, open: &OpenRun) -> Windows {
    if open.rebuild.is_some() {
        return open.unfilled.clone();
    }
    record.outstanding.without(&open.filled).with(&open.unfilled)
}

/// The same for a record as it stands. An unfinished rebuild may not have replaced the table.
pub fn outstanding(record: &ModelState) -> Windows {
    match &record.open {
        Some(open) if open.rebuild.is_none() => outstanding_after(record, open),
        _ => record.outstanding.clone(),
    }
}

/// A load that was allowed to shrink may be of windows that this run has not filled, and still asks for those.
pub fn asked_after(record: &ModelState, open: &OpenRun) -> u64 {
    match open.rows_in_windows {
        Some(_) if !open.unfilled.is_empty() => record.asked_deletes,
        Some(rows) => record.asked_deletes.saturating_sub(rows),
        None => 0,
    }
}

/// Tells `purge` that the table has yet to take in each batch with events in an outstanding window.
pub fn doubt_outstanding(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    open: &OpenRun,
) -> Result<()> {
    let outstanding = outstanding_after(&model.record, open);
    let (Some((begin, _)), true) = (outstanding.span(), model.node.is_microbatch()) else { return Ok(()) };
    let warehouse = &mut session.warehouse;
    let ledger = ledger::read(warehouse, state, &model.record.key)?;
    for bronze in model.lineage.bronze.iter().filter(|bronze| !bronze.settings.is_upserted()) {
        let key = state.key(&bronze.relation);
        let (Some(entries), Some(table)) = (ledger.get(&key), warehouse.table(&bronze.relation)?) else {
            continue;
        };
        let mut nodes = vec![session.project.node(&bronze.unique_id)?, model.node];
        nodes.extend(&model.lineage.between);
        let columns = BatchColumns::of_bronze(warehouse.dialect, bronze, &table)?;
        let present = entries.iter().filter(|(_, entry)| entry.rows_seen > 0);
        let mut doubts = Vec::from_iter(present.map(|(batch, _)| Doubt::new(&key, batch, Reason::Unreached)));
        // Where only its id dates a batch, its events may be of any hour of that day.
        let column = intake::event_column(&table, &nodes);
        let is_hourly = model.node.config.batch_size.as_deref() == Some("hour");
        let slack = SignedDuration::from_hours(if column.is_none() && is_hourly { 24 } else { 0 });
        let input = intake::Input { table: &table, columns, entries };
        // If nothing tells when its events were, any batch may have some.
        if let Some(events) = input.events(warehouse, column, begin - slack, &doubts)? {
            doubts.retain(|doubt| {
                events
                    .get(&doubt.batch)
                    .is_some_and(|events| outstanding.overlaps(events.span.0, events.span.1 + slack))
            });
        }
        let mut all = model.record.intake.take(&key);
        for doubt in doubts {
            all.entry(doubt.batch.clone()).or_insert(doubt);
        }
        model.record.intake.doubts.extend(all.into_values());
    }
    Ok(())
}

/// The failed windows of a rebuild that its audit may pass over. If an input has lost rows, they may never come.
pub fn still_to_come(model: &GuardedModel, project: &Project, state: &State, open: &OpenRun) -> Windows {
    let is_whole =
        model.inputs.values().all(|found| found.as_ref().is_ok_and(|found| ledger::is_whole(&found.entries)));
    if is_whole && model.shrunk_inputs(project, state).is_empty() && !open.filled.is_empty() {
        return open.unfilled.clone();
    }
    Windows::default()
}

/// For a rebuild that is undone, where failed windows may be the reason.
pub fn after_undo(model: &GuardedModel, target: &str, open: &OpenRun) -> Option<Remedy> {
    if open.unfilled.is_empty() {
        return None;
    }
    let how = format!(
        "it did not fill its windows {}. Mend the cause, and run: {}",
        report::windows::named(&open.unfilled),
        report::windows::rebuild(model.node, target, &open.filled.with(&open.unfilled))
    );
    Some(Remedy { goal: "rebuild it again", how })
}

/// The way to finish a rebuild whose retry would replace the table with the failed windows alone.
pub fn instead_of_retry(progress: &Progress, model: &GuardedModel, target: &str) -> Option<Remedy> {
    if progress.earlier.is_empty() {
        return None;
    }
    let goal = "finish the rebuild";
    let why = "dbt retry would start it again from the failed windows alone, so instead run";
    // There are none if the rebuild was undone.
    let command = if model.record.outstanding.is_empty() {
        report::windows::rebuild(model.node, target, &progress.planned.with(&progress.earlier))
    } else {
        report::windows::refill(model.node, target, &model.record.outstanding)
    };
    Some(Remedy { goal, how: format!("{why}: {command}") })
}
