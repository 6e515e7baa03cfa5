//! Counting the rows that the next run would remove. The table that it would leave is written as a query.

use anyhow::Result;

use super::hooks::{Rewriter, Writes};
use crate::feed::foresee;
use crate::guard::ordinary::OrdinaryRun;
use crate::run::between::{Between, Named};
use crate::run::{
    GuardedModel, brake, edits, hook_deletes, hook_updates, overwrites, parent_deletes, replaced,
};
use crate::session::Session;
use crate::state::State;
use crate::state::control::ReplayRequest;
use crate::state::open_run::RunPlan;
use crate::warehouse::table_write::TableWrite;
use crate::warehouse::{Column, Sql, Statement, Warehouse, sql, sql_text};

/// Whether the model's own SQL, with no hook, could remove rows that the run would be stopped for.
pub fn may_be_many(warehouse: &mut Warehouse, model: &mut GuardedModel, is_replayed: bool) -> Result<bool> {
    let (node, engine) = (model.node, warehouse.capabilities());
    if model.feeds.is_empty() {
        return Ok(node.replaces_whole_keys(engine)
            && (super::has_news(model) || !model.seen_bronze_losses().is_empty())
            && replaced::may_repeat_keys(warehouse, model)?);
    }
    let mut nodes = model.lineage.between.iter().chain([&node]);
    let may_drop_rows = model.has_reloads()
        || !model.version_key().is_empty()
        || nodes.any(|node| node.may_filter() || sql_text::filters(model.dialect, &node.outline_sql()));
    let plan = if is_replayed { RunPlan::Replay } else { RunPlan::Incremental };
    Ok((is_replayed || (may_drop_rows && super::has_news(model))) && brake::could_trip(model, plan, engine)?)
}

/// Of a model that follows one parent: the rows whose keys have left that. It takes no SQL of the model's.
pub fn count_gone_from_parent(
    warehouse: &mut Warehouse,
    model: &mut GuardedModel,
    run: &mut OrdinaryRun,
) -> Result<()> {
    parent_deletes::notice(model);
    let [feed] = model.feeds.as_slice() else { return Ok(()) };
    let mut parents = model.lineage.models.iter().zip(&model.parents);
    let Some((node, (key, parent))) = parents.find(|(_, (key, _))| *key == feed.input.key) else {
        return Ok(());
    };
    if feed.is_new || !feed.input.exact || !run.trimmed_parents.is_empty() {
        return Ok(());
    }
    run.removed = brake::count_listed_rows(warehouse, model, feed.withdrawn_keys("true"))?;
    let is_altered =
        parent.as_ref().is_some_and(|parent| model.record.unfollowed_alteration(key, parent).is_some());
    if run.removed > 0 && (is_altered || feed.saved.parent_removed_nothing) {
        run.altered_parents.push((node.label(), run.removed));
    }
    Ok(())
}

/// A query for the keys that `read()` would serve. `None` where it goes by no key.
pub fn served_keys(model: &GuardedModel, replay: Option<&ReplayRequest>) -> Option<Statement> {
    let feeds = Vec::from_iter(model.feeds.iter().map(|feed| (feed, model.counted(&feed.input.key))));
    let is_edited = edits::is_unnoticed(model.dialect, model) || edits::is_outstanding(model);
    foresee::served_keys(&feeds, replay, is_edited)
}

/// `query` is what dbt would write, and `served` the keys that it would be given.
pub fn count(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    (query, served): (&str, Option<&Statement>),
    (writes, between): (&Writes, &Between),
    run: &mut OrdinaryRun,
) -> Result<()> {
    let Some((table, given)) = overwrites::both_sides(session, model, query)? else { return Ok(()) };
    let rewriter = Rewriter { table: &table, own: Named::of(session.project, model.node)?, between };
    let before_write = rewriter.rows_after(table.relation.to_string(), &writes.before, "before")?;
    let written = |column: &Column| {
        rewriter.stored(Column::find(&given, &column.name).map(Column::quoted).as_deref(), column)
    };
    let is_exact = model.feeds.iter().all(|feed| feed.input.exact);
    let after_write = sql!(
        rows_after_write,
        rows = Sql(&before_write),
        query = Sql(rewriter.own.replaced(query, &before_write)?),
        columns = table.columns,
        written = Vec::from_iter(table.columns.iter().map(written)),
        key = if model.node.appends() { Vec::new() } else { model.served_key() },
        served = served.filter(|_| is_exact)
    );
    let after = Sql(rewriter.rows_after(after_write.render(model.dialect)?, &writes.after, "after")?);
    run.removed = run.rows.saturating_sub(session.warehouse.count(sql!(count_rows_left, after))?);

    if !model.feeds.is_empty() && writes.before.iter().any(TableWrite::takes_every_row) {
        let served = served.map(|served| brake::count_listed_rows(&mut session.warehouse, model, served));
        run.emptied = run.rows.saturating_sub(served.transpose()?.unwrap_or(0));
    }
    if writes.before.is_empty() && writes.after.is_empty() {
        return Ok(());
    }
    if let Some(risk) = hook_updates::at_risk(session, state, model)?
        && let Some(watched) = hook_updates::values_to_watch(session, state, model, risk, query)?
    {
        let harmed = hook_updates::count_in(&mut session.warehouse, model, &watched, &after.0)?;
        run.overwritten_by_hook = Some((harmed, watched.sources));
    }
    if let Some((hooks, sources)) = hook_deletes::at_risk(session, state, model)?
        && let Some(watch) = hook_deletes::rows_to_watch(session, state, model, (&hooks, sources), query)?
    {
        let gone = watch.count_in(&mut session.warehouse, model, &after)?;
        run.deleted_by_hook = Some((gone, watch.rows.sources));
    }
    Ok(())
}
