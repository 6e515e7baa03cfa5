//! Counting the rows that an ordinary run or a replay removes, for `guard::ordinary` to judge.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::{GuardedModel, deletes, hook_deletes, hook_updates, own_hooks, replaced};
use crate::feed::serve::KeyLists;
use crate::guard::Judgement;
use crate::guard::ordinary::{self, OrdinaryRun};
use crate::project::{Node, Project};
use crate::route::changes::{self, Change};
use crate::session::Session;
use crate::state::open_run::{OpenRun, RunPlan};
use crate::state::{State, permits};
use crate::text;
use crate::warehouse::{Bind, Capabilities, Sql, Warehouse, sql, sql_text};

/// A run that removes nothing, apart from what its parents have lost.
pub fn facts(project: &Project, model: &GuardedModel) -> Result<OrdinaryRun> {
    let mut trimmed_parents = Vec::new();
    for (node, (key, parent)) in model.lineage.models.iter().zip(&model.parents) {
        let is_fed =
            model.feeds.iter().any(|feed| feed.input.key == *key && feed.input.exact && !feed.is_new);
        if is_fed && parent.as_ref().is_some_and(|parent| model.record.has_unfollowed_outside_loss(parent)) {
            trimmed_parents.push(node.label());
        }
    }
    Ok(OrdinaryRun {
        model: model.name(),
        target: project.target.name.clone(),
        max_delete: model.node.model_settings()?.max_delete,
        rows: model.rows.unwrap_or(0),
        removed: 0,
        asked: model.record.asked_deletes + model.asked_deletes(),
        unsuppliable: None,
        emptied: 0,
        deleted_by_hook: None,
        overwritten_by_hook: None,
        trimmed_parents,
        altered_parents: Vec::new(),
        measured: Vec::new(),
    })
}

/// Before the state changes. Without `read()`, only delete+insert can remove rows, and only from a key that has several.
pub fn before_recording(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    sql: Option<&str>,
    has_shrunk_input: bool,
) -> Result<OrdinaryRun> {
    let mut run = facts(session.project, model)?;
    let node = model.node;
    let losses = model.seen_bronze_losses();
    let mut lossy = Vec::from_iter(losses.iter().map(|loss| loss.bronze.name.clone()));
    let lost_batches = Vec::from_iter(losses.into_iter().flat_map(|loss| loss.batches));
    lossy.extend(model.inputs_just_shrunk());
    let is_at_risk =
        has_shrunk_input || (!lossy.is_empty() && (!model.inputs.is_empty() || !model.parents.is_empty()));
    let can_count =
        model.feeds.is_empty() && !node.is_python() && !node.has_preamble() && !node.has_predicates();
    if let Some(sql) = sql
        && is_at_risk
        && can_count
        && node.replaces_whole_keys(session.warehouse.capabilities())
    {
        model.record.repeats_keys.take_if(|_| has_shrunk_input);
        let failed = || format!("could not count the rows that this run would remove from {}", node.label());
        if replaced::may_repeat_keys(&mut session.warehouse, model).with_context(failed)? {
            let found =
                replaced::lost::count(session, state, model, sql, &lost_batches).with_context(failed)?;
            run.removed = found.removed;
            run.unsuppliable = Some((found.lost, text::some_of(&lossy)));
        }
    }
    if lost_batches.is_empty() {
        run.removed = run.removed.max(count_withdrawn(&mut session.warehouse, model, &run)?);
    }
    Ok(run)
}

/// The table's rows that have one of the listed keys.
pub fn count_listed_rows(warehouse: &mut Warehouse, model: &GuardedModel, served: impl Bind) -> Result<u64> {
    let count = sql!(count_served_rows, table = model.relation, key = model.served_key(), served);
    warehouse.count(count).with_context(|| deletes::cannot_compare_keys(model))
}

/// Whether a run could lose rows in a way that shows only once it has written, so that it needs a backup to be undone.
pub fn needs_backup(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    open: &OpenRun,
    sql: &str,
    has_shrunk_input: bool,
) -> Result<bool> {
    let (node, record) = (model.node, &model.record);
    let (dialect, engine) = (session.warehouse.dialect, session.warehouse.capabilities());
    let can_roll_back = can_roll_back(node, open, engine) && !own_hooks::may_commit_at_once(session, model)?;
    // Its query cannot be tried before its hooks have run. The backup also has the ledgers as they were.
    let follows_a_model = model.feeds.iter().any(|feed| feed.input.bronze.is_none() && !feed.is_resting);
    if node.has_preamble()
        && !can_roll_back
        && (model.has_reloads() || follows_a_model || sql_text::filters(dialect, sql))
        && could_trip(model, open.plan, engine)?
    {
        return Ok(true);
    }
    // The last attempt may have been stopped after its write, and since been allowed. One that was rolled back has
    // left no sign of that.
    if record.open.is_some() || engine.has_transactional_ddl {
        let permitted: BTreeSet<String> = session.once(&permitted_key(state), |session| {
            let permits = permits::read(&mut session.warehouse, state, None)?.into_iter();
            Ok(permits.filter(|permit| permit.is_open(state.now())).map(|permit| permit.table_key).collect())
        })?;
        if permitted.contains(&record.key) {
            return Ok(true);
        }
    }
    let replaces_unseen = node.replaces_whole_keys(engine) && (node.is_python() || node.has_preamble());
    let may_remove_rows = open.watches_hooks()
        || (model.is_edited() && node.has_other_pre_hooks())
        || (has_shrunk_input && (node.deletes_in_a_hook() || replaces_unseen));
    Ok(!can_roll_back
        && (may_remove_rows
            || own_hooks::could_trip_brake(session, model)?
            || could_replace_many(&mut session.warehouse, model)?))
}

/// Whether a `delete+insert` without `read()` could trip the brake, by putting a few rows in the place of many.
fn could_replace_many(warehouse: &mut Warehouse, model: &mut GuardedModel) -> Result<bool> {
    let rows = model.rows.unwrap_or(0);
    Ok(model.feeds.is_empty()
        && model.node.replaces_whole_keys(warehouse.capabilities())
        && model.node.model_settings()?.max_delete.is_exceeded(rows, rows)
        && replaced::may_repeat_keys(warehouse, model)?)
}

/// Whether the post-hook will be able to roll back all that dbt has written.
pub fn can_roll_back(node: &Node, open: &OpenRun, engine: &Capabilities) -> bool {
    engine.has_transactional_ddl && node.is_incremental() && !open.commits_apart
}

/// Where the keys of the tables that have an open permit are remembered.
pub fn permitted_key(state: &State) -> String {
    format!("permitted {}", state.schema())
}

/// Before the changes are recorded. If this is false, the keys that are served have too few rows to trip the brake.
pub fn could_trip(model: &GuardedModel, plan: RunPlan, engine: &Capabilities) -> Result<bool> {
    if plan == RunPlan::Idle || !model.feeds.iter().any(|feed| feed.input.has_keys()) {
        return Ok(false);
    }
    let changed_keys = model.feeds.iter().filter(|feed| !feed.is_resting).map(|feed| {
        let found = model.inputs.get(&feed.input.key).and_then(|found| found.as_ref().ok());
        feed.most_changed_keys(found, model.entries(&feed.input.key))
    });
    let rows = model.rows.unwrap_or(0);
    let most_served = match changed_keys.sum() {
        Some(keys)
            if plan == RunPlan::Incremental && (keys == 0 || !keys_may_shrink(model, plan, engine)) =>
        {
            keys
        }
        _ => rows,
    };
    Ok(model.node.model_settings()?.max_delete.is_exceeded(most_served.min(rows), rows))
}

/// Whether one served key may lose several rows.
fn keys_may_shrink(model: &GuardedModel, plan: RunPlan, engine: &Capabilities) -> bool {
    let counted_feeds = model.feeds.iter().filter(|feed| !feed.is_resting).count();
    let only_adds =
        plan == RunPlan::Incremental && counted_feeds == model.inputs.len() && !model.has_reloads();
    (model.node.replaces_whole_keys(engine) && !only_adds) || !model.version_key().is_empty()
}

/// Once `read()` is defined. The model's SQL runs once more only if the served keys have enough rows to trip the brake.
pub fn after_serving(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    open: &mut OpenRun,
    sql: &str,
) -> Result<Judgement> {
    let mut run = OrdinaryRun {
        trimmed_parents: Vec::new(),
        asked: model.record.asked_deletes,
        ..facts(session.project, model)?
    };
    let (node, warehouse) = (model.node, &mut session.warehouse);
    let served_keys = open.served.as_ref().map_or(0, |served| served.keys);
    let is_exact = model.feeds.iter().all(|feed| feed.input.exact);
    let (table, key, served) = (
        &model.relation,
        model.served_key(),
        KeyLists::new(state, warehouse.dialect, &model.record.key).served,
    );
    let may_have_more_rows = keys_may_shrink(model, open.plan, warehouse.capabilities());
    let mut served_rows = served_keys;
    if is_exact && served_keys > 0 && (may_have_more_rows || node.has_other_pre_hooks()) {
        served_rows = count_listed_rows(warehouse, model, &served)?;
    }
    if node.has_other_pre_hooks() && (is_exact || open.served.is_none()) {
        open.unserved_rows = Some(run.rows.saturating_sub(served_rows));
    }
    if is_exact && !node.has_preamble() && run.max_delete.is_exceeded(served_rows, run.rows) {
        let count = sql!(count_removed_rows, table, key, served, query = Sql(sql_text::subquery(sql)));
        // The post-hook counts again before it deletes, so a failure here hides nothing.
        run.removed = warehouse.count(count).unwrap_or(0);
    }
    Ok(ordinary::judge(&run))
}

/// Once dbt has written. The table has `rows`, of which `read()` is about to delete `deletes`.
pub fn after_write(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    open: &OpenRun,
    rows: u64,
    deletes: Option<&deletes::Deletes>,
) -> Result<Judgement> {
    let vanishing = deletes.map_or(0, |deletes| deletes.rows);
    let before = open.rows_before.unwrap_or(0);
    let mut run = OrdinaryRun {
        rows: before,
        removed: before.saturating_sub(rows.saturating_sub(vanishing)),
        deleted_by_hook: hook_deletes::count(&mut session.warehouse, state, model, open)?,
        overwritten_by_hook: hook_updates::count(&mut session.warehouse, state, model, open)?,
        asked: model.record.asked_deletes,
        ..facts(session.project, model)?
    };
    for (node, (key, _)) in model.lineage.models.iter().zip(&model.parents) {
        if vanishing > 0 && open.altered_parents.contains_key(key) {
            run.altered_parents.push((node.label(), vanishing));
        }
    }
    if run.altered_parents.is_empty() {
        run.altered_parents.extend(deletes.into_iter().flat_map(|deletes| deletes.unexplained.clone()));
    }
    if let Some(unserved @ 1..) = open.unserved_rows {
        let warehouse = &mut session.warehouse;
        let mut left = warehouse.count_rows(&model.relation)?;
        if open.served.as_ref().is_some_and(|served| served.keys > 0) {
            let served = KeyLists::new(state, warehouse.dialect, &model.record.key).served;
            left = left.saturating_sub(count_listed_rows(warehouse, model, served)?);
        }
        run.emptied = if left == 0 { unserved } else { 0 };
    }
    Ok(ordinary::judge(&run))
}

/// For `check`, `status` and `allow`, which cannot run the model.
pub fn preview(warehouse: &mut Warehouse, project: &Project, model: &GuardedModel) -> Result<Judgement> {
    let mut run = OrdinaryRun { measured: model.measured_loss(false), ..facts(project, model)? };
    run.removed = count_withdrawn(warehouse, model, &run)?;
    Ok(ordinary::judge(&run))
}

/// The rows whose keys reloads have taken out of the input of `read()`, if they could be enough to trip the brake.
fn count_withdrawn(warehouse: &mut Warehouse, model: &GuardedModel, run: &OrdinaryRun) -> Result<u64> {
    let [feed] = model.feeds.as_slice() else { return Ok(0) };
    let Some(Ok(found)) = model.inputs.get(&feed.input.key) else { return Ok(0) };
    let reloaded = changes::batches_where(&found.updates, |update| update.change == Change::Reloaded);
    let entries = model.entries(&feed.input.key);
    let was_read: u64 =
        reloaded.iter().filter_map(|batch| entries.get(batch)).map(|entry| entry.rows_read).sum();
    if run.rows == 0 || !feed.input.exact || feed.is_new || !run.max_delete.is_exceeded(was_read, run.rows) {
        return Ok(0);
    }
    count_listed_rows(
        warehouse,
        model,
        feed.withdrawn_keys(&found.counts.columns.among("bg_batch", &reloaded)),
    )
}
