//! Counting the rows that the next run would remove. The table that it would leave is written as a query.

use anyhow::Result;

use super::hooks::Deletes;
use crate::feed::foresee;
use crate::guard::ordinary::OrdinaryRun;
use crate::run::between::Named;
use crate::run::{GuardedModel, brake, edits, hook_deletes, overwrites, parent_deletes, replaced};
use crate::session::Session;
use crate::state::State;
use crate::state::control::ReplayRequest;
use crate::state::open_run::RunPlan;
use crate::warehouse::delete::Delete;
use crate::warehouse::{Column, ColumnKind, Sql, Statement, Warehouse, sql, sql_text};

/// Whether the model's own SQL, with no hook, could remove rows that the run would be stopped for.
pub fn may_be_many(warehouse: &mut Warehouse, model: &GuardedModel, is_replayed: bool) -> Result<bool> {
    let (node, engine) = (model.node, warehouse.capabilities());
    if model.feeds.is_empty() {
        return Ok(node.replaces_whole_keys(engine)
            && (super::has_news(model) || !model.seen_bronze_losses().is_empty())
            && model
                .table
                .as_ref()
                .is_some_and(|table| crate::feed::lacked_key(table, &node.key()).is_none())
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
    deletes: &Deletes,
    run: &mut OrdinaryRun,
) -> Result<()> {
    let Some((table, given)) = overwrites::both_sides(session, model, query)? else { return Ok(()) };
    let (own, dialect) = (Named::of(session.project, model.node)?, model.dialect);
    let without = |rows: String, delete: &Delete| {
        let Delete { alias, using, condition } = delete;
        let condition = Sql(own.replaced(condition, &rows)?);
        let (rows, alias, using) = (Sql(rows), Sql(alias), using.as_ref().map(Sql));
        sql!(undeleted_rows, rows, alias, using, condition).render(dialect)
    };
    let before_write = deletes.before.iter().try_fold(table.relation.to_string(), without)?;
    let written = |column: &Column| match Column::find(&given, &column.name) {
        None => Sql("null".to_owned()),
        Some(given) if column.kind() == ColumnKind::Other => Sql(given.quoted()),
        Some(given) => Sql(format!("cast({} as {})", given.quoted(), table.type_of(column))),
    };
    let is_exact = model.feeds.iter().all(|feed| feed.input.exact);
    let after_write = sql!(
        rows_after_write,
        rows = Sql(&before_write),
        query = Sql(own.replaced(query, &before_write)?),
        columns = table.columns,
        written = Vec::from_iter(table.columns.iter().map(written)),
        key = if model.node.appends() { Vec::new() } else { model.served_key() },
        served = served.filter(|_| is_exact)
    );
    let after = Sql(deletes.after.iter().try_fold(after_write.render(dialect)?, without)?);
    run.removed = run.rows.saturating_sub(session.warehouse.count(sql!(count_rows_left, after))?);

    if !model.feeds.is_empty() && deletes.before.iter().any(Delete::takes_every_row) {
        let served = served.map(|served| brake::count_listed_rows(&mut session.warehouse, model, served));
        run.emptied = run.rows.saturating_sub(served.transpose()?.unwrap_or(0));
    }
    if !(deletes.before.is_empty() && deletes.after.is_empty())
        && let Some((hooks, sources)) = hook_deletes::at_risk(session, state, model)?
        && let Some(watch) = hook_deletes::rows_to_watch(session, state, model, (&hooks, sources), query)?
    {
        let gone = watch.count_in(&mut session.warehouse, model, &after)?;
        run.deleted_by_hook = Some((gone, watch.rows.sources));
    }
    Ok(())
}
