//! Defining what `read()` gives, now that the ledgers are safe, and looking for SQL that it cannot serve rightly.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::{GuardedModel, edits, judge, policies};
use crate::feed::serve::{self, KeyLists};
use crate::feed::{Comparison, Feed, Reach};
use crate::project::lineage::Lineages;
use crate::project::{Node, Project};
use crate::route::changes::{self, Update};
use crate::session::Session;
use crate::state::models::Drift;
use crate::state::open_run::{OpenRun, RunPlan};
use crate::state::{State, ledger};
use crate::warehouse::logic::totals;
use crate::warehouse::{Sql, sql_text};

/// A rebuild's was defined for its rehearsal. `has_left_an_input` says that its last run had one that this run lacks.
pub fn serve(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    open: &mut OpenRun,
    sql: &str,
    has_news: bool,
    has_left_an_input: bool,
) -> Result<()> {
    let (project, dialect) = (session.project, model.dialect);
    let lists = KeyLists::new(state, dialect, &model.record.key);
    if open.plan.builds_from_scratch() {
        edits::note_rendering(&mut *session.dbt, model, open, sql)?;
        return serve::mark_for_rebuild(&mut session.warehouse, &lists, &model.feeds, &model.ledger, open);
    }
    edits::notice(session, state, model, open, sql)?;
    if !has_news && matches!(open.plan, RunPlan::Idle | RunPlan::Incremental) {
        return serve::all(&mut session.warehouse, &model.feeds, "false");
    }
    let table = model.table.clone().context("the model's table is not there")?;
    let (outline, last_run) =
        (model.node.outline_sql(), model.record.last_success.as_ref().map(|run| run.at));
    let served_model = serve::Model {
        table: &table,
        key: model.served_key(),
        sql,
        aggregates: sql_text::aggregates(dialect, sql),
        filters: sql_text::filters(dialect, &outline),
        filters_before_ranking: sql_text::filters_before_ranking(dialect, &outline),
        own_period: match model.own_batches(dialect) {
            Some((periods, Some(_))) => Some(Sql(periods.value())),
            _ => None,
        },
        volatile_columns: model.volatile_columns(dialect, sql, open)?,
        may_lack_keys: model.record.may_lack_keys,
        may_have_reloads: model.has_reloads() || open.plan == RunPlan::Resume,
        is_refilled: model.record.given_up.iter().any(|loss| loss.is_outside_dbt && Some(loss.at) > last_run),
        is_replayed_unedited: matches!(open.plan, RunPlan::Replay | RunPlan::Repair)
            && !edits::is_outstanding(model),
        totalled_elsewhere: totalled_elsewhere(project, model, sql)?,
    };
    list_older_keys(session, state, model, &served_model, has_left_an_input)?;
    note_wide_window(session, model, &served_model)?;
    serve::changes(&mut session.warehouse, &lists, &served_model, &mut model.feeds, &model.ledger, open)?;
    for feed in &model.feeds {
        model.record.feeds.insert(feed.input.key.clone(), feed.saved.clone());
    }
    edits::note_unreached_keys(project, model, open);
    note_lossy_inputs(project, state, model, open, served_model.aggregates);
    Ok(())
}

/// The inputs of `read()` that the model also reads without it, by itself or through other models, for a total.
fn totalled_elsewhere(project: &Project, model: &GuardedModel, sql: &str) -> Result<BTreeSet<String>> {
    let (dialect, mut inputs) = (model.dialect, BTreeSet::new());
    let is_named =
        |node: &Node| node.relation_name.as_deref().is_some_and(|name| sql_text::names(dialect, sql, name));
    let has_total =
        |sql: &str| sql_text::adds_up(dialect, sql) || sql_text::looks_at_older_rows(dialect, sql);
    for loss in model.seen_bronze_losses() {
        let mut is_totalled = is_named(project.node(&loss.bronze.unique_id)?) && has_total(sql);
        for node in model.lineage.between.iter().filter(|node| is_named(node)) {
            let above = Lineages::new(project).of(project.node(&node.unique_id)?)?;
            let mut on_the_way = above.between.iter().chain([node]);
            is_totalled |= above.bronze.iter().any(|bronze| bronze.relation == loss.bronze.relation)
                && (has_total(sql) || on_the_way.any(|node| has_total(&node.outline_sql())));
        }
        inputs.extend(is_totalled.then(|| loss.key.to_owned()));
    }
    Ok(inputs)
}

fn list_older_keys(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    served: &serve::Model,
    has_left_an_input: bool,
) -> Result<()> {
    if !model.feeds.iter().any(Feed::has_unlisted_older_keys) {
        return Ok(());
    }
    let mut totals = totals::of_table(model.dialect, served.sql, &served.key, served.table);
    if totals.is_empty() {
        return Ok(());
    }
    let logic = judge::logic::of_table(session, state, model, served.table, served.sql, None)?;
    totals.retain(|(column, kind)| {
        *kind != totals::Kind::Number || logic.totals.contains(&column.name.to_lowercase())
    });
    // One that goes by the date, as a rolling sum or an age does, falls with no row lost.
    let timed = sql_text::timed_columns(model.dialect, served.sql);
    totals.retain(|(column, _)| !timed.contains(&column.name.to_lowercase()));
    if totals.is_empty() {
        return Ok(());
    }
    // An input that joins the others changes the totals, and has taken nothing from them.
    let is_extra = !has_left_an_input && model.feeds.iter().any(|feed| !feed.is_new);
    for place in 0..model.feeds.len() {
        let feed = &model.feeds[place];
        if !feed.has_unlisted_older_keys() {
            continue;
        }
        let is_accounted_for =
            model.record.covered_inputs.contains(&feed.input.key) || (is_extra && feed.is_new);
        let comparison =
            (!is_accounted_for).then(|| Comparison { totals: &totals, unread: unread(model, feed) });
        let older_keys = feed.list_older_keys(&mut session.warehouse, served, &model.feeds, comparison)?;
        if feed.saved.is_private {
            policies::make_private(&mut session.warehouse, std::slice::from_ref(&feed.objects.older))?;
        }
        model.feeds[place].saved.older_keys = older_keys;
    }
    Ok(())
}

/// Where no run has recorded any, the newest is the likeliest.
fn unread(model: &GuardedModel, feed: &Feed) -> BTreeSet<String> {
    let Some(found) = model.counted(&feed.input.key) else { return BTreeSet::new() };
    let new = changes::batches_where(&found.updates, Update::has_news);
    if new.len() < found.counts.batches.len() {
        return BTreeSet::from_iter(new);
    }
    new.into_iter().max_by(|a, b| found.counts.columns.order(a, b)).into_iter().collect()
}

/// Such a window sees only the keys that are served. The run cannot mend that, so it says so.
fn note_wide_window(session: &mut Session, model: &mut GuardedModel, served: &serve::Model) -> Result<()> {
    let mut function = None;
    for feed in &model.feeds {
        let Reach { wide_window, .. } = feed.reach(served.sql, &served.key)?;
        function = function.or(wide_window);
    }
    let Some(function) = function else {
        model.record.drift.remove(&Drift::WideWindow);
        return Ok(());
    };
    let problem = format!(
        "its {function}() looks at the rows of other keys, and read() gives only the keys that have changed, so its table \
         differs from a rebuild. Name its partition in per=, or work it out in a model below this one"
    );
    if model.record.drift.insert(Drift::WideWindow, problem.clone()).is_none() {
        session.warn(&format!("{}: {problem}", model.name()));
    }
    Ok(())
}

fn note_lossy_inputs(
    project: &Project,
    state: &State,
    model: &GuardedModel,
    open: &mut OpenRun,
    aggregates: bool,
) {
    // A parent that `read()` follows passes its deletes on. One that is only joined may be why a key has no row.
    let mut shrunk_inputs: Vec<String> =
        model.shrunk_inputs(project, state).into_iter().map(|(name, _)| name).collect();
    for (node, (key, parent)) in model.lineage.models.iter().zip(&model.parents) {
        if model.record.feeds.contains_key(key) {
            shrunk_inputs.retain(|name| *name != node.label());
        } else if parent.as_ref().is_some_and(|parent| !model.record.unfollowed(parent).is_empty()) {
            shrunk_inputs.push(node.label());
        }
    }
    let Some(served) = &mut open.served else { return };
    let mut is_whole = model
        .parents
        .iter()
        .all(|(_, parent)| parent.as_ref().is_some_and(|parent| model.record.unfollowed(parent).is_empty()));
    for bronze in &model.lineage.bronze {
        let key = state.key(&bronze.relation);
        is_whole &= model.record.covered_inputs.contains(&key) && ledger::is_whole(model.entries(&key));
        if open.unfrozen_inputs.contains(&key) && !ledger::is_whole(model.entries(&key)) {
            served.lossy_inputs.push(bronze.name.clone());
        }
    }
    served.lossy_inputs.extend(shrunk_inputs);
    if open.plan == RunPlan::Refill {
        served.refills_from_whole_inputs = is_whole && model.lineage.undeclared.is_empty();
        served.lacks_history = aggregates && !is_whole;
    }
}
