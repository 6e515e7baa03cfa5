//! Keeping count of the rows that only the table still has, while a hook runs that may delete them for that reason.

use anyhow::Result;

use super::row_identity::{self, RowIdentity};
use super::{GuardedModel, own_hooks, replaced};
use crate::evidence::batches::BatchColumns;
use crate::project::{DeletingHook, Project};
use crate::session::Session;
use crate::state::State;
use crate::state::open_run::{Notice, OpenRun, WatchedRows};
use crate::text;
use crate::warehouse::{ColumnKind, Sql, Warehouse, sql, sql_text};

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
        open.notices.push(sources.unseen("deleted rows", open, session.project));
    }
    let Some(Watch { rows, is_lost }) = rows_to_watch(session, state, model, (&hooks, sources), sql)? else {
        return Ok(());
    };
    let list = list_name(state, model, "watched");
    let counted = sql!(watched_rows, table = model.relation, unit = rows.unit, is_lost);
    session.warehouse.execute(sql!(list_watched_rows, list, counted))?;
    open.watched_rows = Some(rows);
    Ok(())
}

/// The inputs that have lost rows.
pub struct LossySources {
    /// One with no ledger and no record is not among them.
    pub labels: Vec<String>,
    batches: Vec<String>,
}

impl LossySources {
    /// `None` too where the model's settings leave its hooks alone.
    pub fn of(session: &mut Session, state: &State, model: &GuardedModel) -> Result<Option<Self>> {
        let settings = model.node.model_settings()?;
        if settings.allows_hook_deletes || settings.max_delete.is_off() {
            return Ok(None);
        }
        let losses = model.bronze_losses(&mut session.warehouse, state)?;
        let mut labels = Vec::from_iter(losses.iter().map(|loss| loss.bronze.name.clone()));
        let batches = Vec::from_iter(losses.into_iter().flat_map(|loss| loss.batches));
        labels.extend(model.parents_that_lost_history(None));
        Ok((!labels.is_empty() || model.has_shrunk_input).then_some(Self { labels, batches }))
    }

    pub fn names(&self) -> String {
        if self.labels.is_empty() { "an input".to_owned() } else { text::some_of(&self.labels) }
    }

    /// A condition on the model's table, if that shows which batch each row came from.
    pub fn is_of_lost_batch(&self, model: &GuardedModel) -> Option<String> {
        Some(self.own_batches(model)?.among_ids(&self.batches))
    }

    fn own_batches(&self, model: &GuardedModel) -> Option<BatchColumns> {
        let is_traced = model.lineage.holders() == 1 && !self.batches.is_empty();
        model.own_batches(model.dialect).map(|(batches, _)| batches).filter(|_| is_traced)
    }

    /// For a hook that runs when no `record()` is left to judge it.
    pub fn unseen(&self, done: &str, open: &OpenRun, project: &Project) -> Notice {
        let text = format!(
            "a hook with transaction: false may have {done} that {} can no longer supply. If it has, restore \
             the model. Add after_commit(\"{{{{ bronzeguard.record() }}}}\") as its last post-hook, and such a run is undone",
            self.names()
        );
        Notice::while_backup_lasts(text, open.started, project)
    }
}

/// `None` unless the model has such a hook, and such an input.
pub fn at_risk(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
) -> Result<Option<(Vec<DeletingHook>, LossySources)>> {
    let hooks = model.node.deleting_hooks(|hook| own_hooks::unless_of_latest_load(session, model, hook))?;
    if hooks.is_empty() {
        return Ok(None);
    }
    Ok(LossySources::of(session, state, model)?.map(|sources| (hooks, sources)))
}

/// `None` if there is no table.
pub fn rows_to_watch(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    (hooks, sources): (&[DeletingHook], LossySources),
    sql: &str,
) -> Result<Option<Watch>> {
    model.table = session.warehouse.table(&model.relation)?;
    let Some(table) = &model.table else { return Ok(None) };
    let (batches, mut key) = (sources.own_batches(model), model.node.key());
    // A hook that replaces rows by a column that is unique, or with new ones alone, has made that the key.
    if let [DeletingHook { column: Some(name), is_of_periods: false, .. }] = hooks
        && let Some(column) =
            table.column(name).filter(|_| key.is_empty()).map(|column| vec![column.quoted()])
        && (replaced::key_of_hook(model.node, hooks).is_some()
            || !row_identity::has_repeats(&mut session.warehouse, &model.relation, &column)?)
    {
        key = column;
    }
    let mut has_key =
        !key.is_empty() && key.iter().all(|part| !sql_text::is_name(part) || table.column(part).is_some());
    let mut is_lost = Sql(sources.is_of_lost_batch(model).unwrap_or("true".into()));
    let columns = hooks.iter().filter_map(|hook| Some(table.column(hook.column.as_ref()?)?.quoted()));
    let (columns, is_refilled) = (Vec::from_iter(columns), hooks.iter().all(|hook| hook.is_of_periods));
    let mut identity = RowIdentity::default();
    if batches.is_none() && !has_key {
        if hooks.iter().all(|hook| hook.reads_another_table)
            && own_hooks::only_delete_afterwards(session, model)?
        {
            // dbt only adds to such a table, so each row should stay as it is.
            identity.columns =
                table.columns.iter().filter(|column| column.kind() != ColumnKind::Other).cloned().collect();
        } else if is_refilled && !(sources.batches.is_empty() || model.has_reloads() || model.is_edited()) {
            let sides = (table, table.columns.as_slice());
            identity = RowIdentity::of(session, state, model, sides, sql, &columns)?.unwrap_or_default();
        }
    }
    if batches.is_none() && is_refilled && model.lineage.holders() == model.lineage.bronze.len() {
        is_lost = identity.may_be_lost(session, model, table, &columns)?;
    }
    let unit = match &batches {
        _ if has_key => key,
        Some(batches) => vec![batches.value()],
        None if identity.is_unique => vec![identity.hash()],
        // What the hook deletes by should come back with as many rows.
        None => [columns, vec![identity.hash()]].concat(),
    };
    has_key |= identity.is_unique;
    Ok(Some(Watch { rows: WatchedRows { sources: sources.names(), unit, has_key }, is_lost }))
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
    let list = list_name(state, model, "watched");
    let gone = warehouse.count(sql!(count_watched_rows_gone, list, table = model.relation, unit, has_key))?;
    Ok(Some((gone, sources.clone())))
}

/// The temporary table in which the pre-hook leaves a list for the post-hook.
pub(super) fn list_name(state: &State, model: &GuardedModel, kind: &str) -> Sql {
    Sql(model.dialect.temporary(&state.object(model.dialect, kind, &model.record.key, &model.record.key)))
}
