//! What the guard needs to know of a microbatch run, beyond one comparison of all its windows.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::{GuardRequest, compare};
use crate::guard::ordinary::{self, OrdinaryRun};
use crate::guard::window::Window;
use crate::guard::{Comparison, Facts, Judgement, Reach, Suspect, Suspicion};
use crate::project::Project;
use crate::project::batches::{batch_time, load_id_time};
use crate::project::lineage::Lineages;
use crate::project::periods::Period;
use crate::run::{GuardedModel, brake};
use crate::session::Session;
use crate::state::open_run::RunPlan;
use crate::state::{State, records};
use crate::warehouse::{Dialect, sql_text};

/// Whether the windows hold enough of the table to trip the brake. Those of a routine lookback do not.
fn could_trip(facts: &Facts) -> bool {
    let is_large = |(held, rows)| facts.settings.max_delete.is_exceeded(held, rows);
    facts.plan == RunPlan::Windows
        && !facts.is_partial
        && facts.errors.is_empty()
        && facts.rows_in_window.zip(facts.rows).is_some_and(is_large)
}

/// Whether the rows are to be compared for the brake, even over whole inputs.
pub fn is_compared_for_brake(model: &GuardedModel, facts: &Facts) -> bool {
    could_trip(facts) && (facts.is_audit || (facts.can_rehearse && !model.node.has_preamble()))
}

/// A rehearsal reads all the windows as one. Whether that may give other rows than dbt gets, a window at a time.
pub fn are_blurred(dialect: Dialect, request: &GuardRequest, facts: &Facts, sql: &str) -> bool {
    let node = request.model.node;
    let Some(window) = request.window.filter(|window| !window.is_single(node)) else { return false };
    let time = node.config.event_time.as_deref().unwrap_or_default().trim_matches('"').to_lowercase();
    let is_limit = |word: &String| matches!(word.as_str(), "limit" | "top" | "fetch");
    request.plan == RunPlan::Windows
        && !facts.is_audit
        && (sql_text::ranks(dialect, sql)
            || sql_text::words(dialect, sql).iter().any(is_limit)
            || facts.logic.totals.contains(&time)
            // dbt's own filter names both ends alike.
            || mentions(sql, window.from) != mentions(sql, window.until))
}

fn mentions(sql: &str, moment: Timestamp) -> usize {
    sql.matches(&moment.strftime("%F").to_string()).count()
}

/// Adds the brake's objection to `judgement`. Returns whether the run needs a backup, for its audit to decide.
pub fn brake(
    project: &Project,
    model: &GuardedModel,
    facts: &Facts,
    comparison: Option<&Comparison>,
    is_blurred: bool,
    judgement: &mut Judgement,
) -> Result<bool> {
    let is_in_doubt = is_blurred && comparison.is_some_and(|found| found.reach.fewer_unproven > 0);
    if !could_trip(facts) {
        return Ok(is_in_doubt);
    }
    let Some(comparison) = comparison.filter(|_| !is_blurred) else { return Ok(true) };
    // New rows for one day do not make up for those that another loses.
    let (rows, removed) = (facts.rows.unwrap_or(0), comparison.fewer);
    let braked = ordinary::judge(&OrdinaryRun { rows, removed, ..brake::facts(project, model)? });
    if braked.is_refused() {
        *judgement = braked;
    }
    // A rehearsal leaves them out.
    Ok(model.node.has_other_hooks())
}

/// Counts the differences again, in only those windows where a loss could be their cause.
pub fn reach(
    session: &mut Session,
    state: &State,
    request: &GuardRequest,
    (facts, suspicion): (&Facts, &Suspicion),
    sql: &str,
    all: &Comparison,
) -> Result<Reach> {
    let model = request.model;
    let Some(window) = request.window.filter(|_| request.plan == RunPlan::Windows && all.changed > 0) else {
        return Ok(Reach::default());
    };
    // New rows change the windows of the lookback in every run.
    let lookback = Window::of_lookback(model.node, facts.now).map_or(Timestamp::MAX, |window| window.from);
    let mut lost_until = Timestamp::MIN;
    if facts.may_hide_a_loss(suspicion) || facts.logic.aggregates_rows {
        let unfiltered = unfiltered_holders(session.project, model)?;
        let is_filtered = !request.is_in_hook || mentions(sql, window.from) > 0;
        for loss in suspicion.suspects.iter().filter(|suspect| suspect.is_certain()) {
            let is_dated = is_filtered && !unfiltered.contains(loss.holder());
            lost_until = lost_until.max(last_event(facts, loss).filter(|_| is_dated).unwrap_or(lookback));
        }
        lost_until = lost_until.max(closed_before_shrinking(session, state, model, facts)?);
    }
    let mut before = |end: Timestamp| match end {
        _ if end <= window.from => Ok(Comparison::of_counts(0, 0)),
        _ if end >= window.until => Ok(all.clone()),
        until => {
            let part = GuardRequest {
                window: Some(Window { until, ..window }),
                left_out: request.left_out.clone(),
                audited: request.audited,
                ..GuardRequest::new(model, request.plan)
            };
            compare::run(&mut session.warehouse, state, &part, facts, suspicion, sql).map(|found| found.0)
        }
    };
    let mut reach = Reach { changed_by_loss: before(lost_until)?.changed, ..Reach::default() };
    if !suspicion.unverified_inputs.is_empty() {
        let older = before(lookback)?;
        reach.fewer_unproven = if suspicion.has_unwatched_input { all.fewer } else { older.fewer };
        reach.changed_unproven = older.changed;
    }
    Ok(reach)
}

/// By name, the holders of history that dbt does not narrow to the window, so that any of their rows may count in it.
fn unfiltered_holders(project: &Project, model: &GuardedModel) -> Result<BTreeSet<String>> {
    let (lineages, mut names) = (Lineages::new(project), BTreeSet::new());
    let parents = lineages.parents(project.node(&model.node.unique_id)?);
    for parent in parents.filter(|parent| parent.config.event_time.is_none()) {
        names.insert(parent.label());
        if !parent.keeps_rows() {
            let above = lineages.of(parent)?;
            names.extend(above.bronze.iter().map(|bronze| bronze.name.clone()));
            names.extend(above.models.iter().map(|node| node.label()));
        }
    }
    Ok(names)
}

/// A batch's events are taken to be no later than the time that its id names, or else than its load.
fn last_event(facts: &Facts, loss: &Suspect) -> Option<Timestamp> {
    let source = facts.sources.iter().find(|source| source.name == loss.source);
    let end = |batch: &String| {
        let named = batch_time(batch).map(|time| {
            let is_day = time.as_second() % (24 * 3600) == 0;
            time + SignedDuration::from_hours(if is_day { 24 } else { 1 })
        });
        let loaded = || Some(source?.entries.get(batch)?.span?.1 + SignedDuration::from_secs(1));
        Period::of(batch).map(|period| period.until).or(named).or(load_id_time(batch)).or_else(loaded)
    };
    loss.batches.keys().map(end).collect::<Option<Vec<_>>>()?.into_iter().max()
}

/// If an input with no ledger has shrunk since the last run: the end of the windows that had closed by then.
fn closed_before_shrinking(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    facts: &Facts,
) -> Result<Timestamp> {
    let Some(last) = model.record.last_success.as_ref().filter(|_| !facts.shrunk_inputs.is_empty()) else {
        return Ok(Timestamp::MIN);
    };
    let stored = records::read(&mut session.warehouse, state, &model.relation, &model.node.unique_id)?;
    let lost_then = |key| stored.inputs.get(key).map_or(0, |seen| seen.lost_rows);
    let has_shrunk = model.record.inputs.iter().any(|(key, seen)| seen.lost_rows > lost_then(key));
    let open_then = Window::of_backfill(model.node, last.at, last.at).filter(|_| has_shrunk);
    Ok(open_then.map_or(Timestamp::MIN, |window| window.from))
}
