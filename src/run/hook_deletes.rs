//! Keeping count of the rows that only the table still has, while a hook runs that may delete them for that reason.

use anyhow::Result;

use super::{GuardedModel, macros, replaced};
use crate::project::DeletingHook;
use crate::session::Session;
use crate::state::State;
use crate::state::open_run::{Notice, OpenRun, WatchedRows};
use crate::text;
use crate::warehouse::{Dialect, Sql, Warehouse, sql, sql_text};

/// The rows to keep count of.
pub struct Watch {
    pub rows: WatchedRows,
    /// A condition on the model's table.
    pub is_lost: Sql,
}

/// Before the hooks run: lists those rows.
pub fn watch(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    open: &mut OpenRun,
    sql: &str,
) -> Result<()> {
    let Some((hooks, sources)) = at_risk(session, state, model)? else { return Ok(()) };
    if hooks.iter().any(|hook| hook.is_out_of_sight) {
        let text = format!(
            "a hook with transaction: false may have deleted rows that {} can no longer supply. If it has, restore \
             the model. Add after_commit(\"{{{{ bronzeguard.record() }}}}\") as its last post-hook, and such a run is undone",
            sources.names
        );
        open.notices.push(Notice::while_backup_lasts(text, open.started, session.project));
    }
    let Some(Watch { rows, is_lost }) = rows_to_watch(session, state, model, (&hooks, sources), sql)? else {
        return Ok(());
    };
    let list = list_name(state, model.dialect, model);
    let counted = sql!(watched_rows, table = model.relation, unit = rows.unit, is_lost);
    session.warehouse.execute(sql!(list_watched_rows, list, counted))?;
    open.watched_rows = Some(rows);
    Ok(())
}

/// The inputs that have lost rows.
pub struct LossySources {
    names: String,
    batches: Vec<String>,
}

/// `None` unless the model has such a hook, and such an input.
pub fn at_risk(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
) -> Result<Option<(Vec<DeletingHook>, LossySources)>> {
    let settings = model.node.model_settings()?;
    if settings.allows_hook_deletes || settings.max_delete.is_off() {
        return Ok(None);
    }
    let hooks = model.node.deleting_hooks(|hook| macros::called_by(session, hook))?;
    if hooks.is_empty() {
        return Ok(None);
    }
    let losses = model.bronze_losses(&mut session.warehouse, state)?;
    let mut sources = Vec::from_iter(losses.iter().map(|loss| loss.bronze.name.clone()));
    let batches = Vec::from_iter(losses.into_iter().flat_map(|loss| loss.batches));
    sources.extend(model.parents_that_lost_history(None));
    if sources.is_empty() && !model.has_just_lost_rows() {
        return Ok(None);
    }
    let names = if sources.is_empty() { "an input".to_owned() } else { text::some_of(&sources) };
    Ok(Some((hooks, LossySources { names, batches })))
}

/// `None` if there is no table.
pub fn rows_to_watch(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    (hooks, LossySources { names: sources, batches: lost }): (&[DeletingHook], LossySources),
    sql: &str,
) -> Result<Option<Watch>> {
    model.table = session.warehouse.table(&model.relation)?;
    let Some(table) = &model.table else { return Ok(None) };
    let (node, dialect) = (model.node, model.dialect);
    let is_traced = model.lineage.holders() == 1 && !lost.is_empty();
    let batches = model.own_batches(dialect).map(|(batches, _)| batches).filter(|_| is_traced);
    let mut key = node.key();
    // A hook that replaces rows by a column that is unique has made that the key.
    if let [DeletingHook { column: Some(name), is_of_periods: false, .. }] = hooks
        && let Some(column) =
            table.column(name).filter(|_| key.is_empty()).map(|column| vec![column.quoted()])
        && session.warehouse.count(sql!(count_repeated_keys, table = model.relation, key = column))? == 0
    {
        key = column;
    }
    let has_key =
        !key.is_empty() && key.iter().all(|part| !sql_text::is_name(part) || table.column(part).is_some());
    let unit = match &batches {
        _ if has_key => key,
        Some(batches) => vec![batches.value()],
        // What the hook deletes by should come back with as many rows.
        None => {
            let columns = hooks.iter().filter_map(|hook| Some(table.column(hook.column.as_ref()?)?.quoted()));
            let mut unit = Vec::from_iter(columns.chain(["0".to_owned()]));
            if is_traced && hooks.iter().all(|hook| hook.is_of_periods) {
                unit.extend(replaced::lasting_values(session, state, model, table, sql)?);
            }
            unit
        }
    };
    let is_lost = Sql(batches.map_or("true".into(), |batches| batches.among_ids(&lost)));
    let has_added_record = node.has_post_hook_after_record();
    Ok(Some(Watch { rows: WatchedRows { sources, unit, has_key, has_added_record }, is_lost }))
}

impl Watch {
    /// How many of the rows would be gone if the model's table had those of the query `after`.
    pub fn count_in(&self, warehouse: &mut Warehouse, model: &GuardedModel, after: &Sql) -> Result<u64> {
        let WatchedRows { unit, has_key, .. } = &self.rows;
        let list = sql!(watched_rows, table = model.relation, unit, is_lost = self.is_lost);
        warehouse.count(sql!(count_watched_rows_gone, list, table = after, unit, has_key))
    }
}

/// After the hooks: how many of those rows are gone, and the inputs that lack them.
pub fn count(
    warehouse: &mut Warehouse,
    state: &State,
    model: &GuardedModel,
    open: &OpenRun,
) -> Result<Option<(u64, String)>> {
    let Some(WatchedRows { sources, unit, has_key, .. }) = &open.watched_rows else { return Ok(None) };
    let list = list_name(state, warehouse.dialect, model);
    let gone = warehouse.count(sql!(count_watched_rows_gone, list, table = model.relation, unit, has_key))?;
    Ok(Some((gone, sources.clone())))
}

fn list_name(state: &State, dialect: Dialect, model: &GuardedModel) -> Sql {
    Sql(dialect.temporary(&state.object(dialect, "watched", &model.record.key, &model.record.key)))
}
