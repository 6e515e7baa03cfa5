//! Counting the rows that an ordinary run or a replay removes, for `guard::ordinary` to judge.

use anyhow::{Context, Result};

use super::{GuardedModel, deletes};
use crate::evidence::batches::BatchColumns;
use crate::feed::serve::KeyLists;
use crate::guard::Judgement;
use crate::guard::ordinary::{self, OrdinaryRun};
use crate::project::Project;
use crate::route::changes::{self, Change};
use crate::session::Session;
use crate::state::open_run::{OpenRun, RunPlan};
use crate::state::{State, ledger, permits};
use crate::text;
use crate::warehouse::{Sql, Warehouse, sql, sql_text};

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
        trimmed_parents,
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
) -> Result<Judgement> {
    let mut run = facts(session.project, model)?;
    let (node, warehouse) = (model.node, &mut session.warehouse);
    let mut lossy = Vec::new();
    let mut lost_batches = Vec::new();
    for bronze in &model.lineage.bronze {
        let key = state.key(&bronze.relation);
        let entries = model
            .inputs
            .get(&key)
            .and_then(|found| found.as_ref().ok())
            .map_or(model.entries(&key), |found| &found.entries);
        if !ledger::is_whole(entries) {
            lossy.push(bronze.name.clone());
            lost_batches.extend(
                entries.iter().filter(|(_, entry)| entry.missing() > 0).map(|(batch, _)| batch.clone()),
            );
        }
    }
    let is_at_risk = has_shrunk_input
        || (!lossy.is_empty() && !model.inputs.is_empty() && model.record.repeats_keys != Some(false));
    let can_count =
        model.feeds.is_empty() && !node.is_python() && !node.has_preamble() && !node.has_predicates();
    if let Some(sql) = sql
        && is_at_risk
        && can_count
        && node.replaces_whole_keys(warehouse.capabilities())
    {
        let (table, key) = (&model.relation, node.key());
        // A failure here is the model's own, and dbt is about to report it better.
        if let Ok(repeats_keys) = has_repeated_keys(warehouse, model) {
            model.record.repeats_keys = Some(repeats_keys);
        }
        if model.record.repeats_keys == Some(true) {
            model.table = warehouse.table(table)?;
            let batch = model.batch_column();
            let is_lost = batch.map(|batch| {
                Sql(BatchColumns::without_time(warehouse.dialect, batch).among_ids(&lost_batches))
            });
            if let Ok(rows) = warehouse.run(sql!(
                count_replaced_rows,
                table,
                key,
                batch,
                is_lost,
                query = Sql(sql_text::subquery(sql))
            )) {
                run.removed = rows.only()?.get("removed_rows")?;
                run.unsuppliable = Some((rows.only()?.get("lost_rows")?, text::some_of(&lossy)));
            }
        }
    }
    Ok(ordinary::judge(&run))
}

/// Whether a run could lose rows in a way that shows only once it has written, so that it needs a backup to be undone.
pub fn needs_backup(
    warehouse: &mut Warehouse,
    state: &State,
    model: &GuardedModel,
    has_shrunk_input: bool,
) -> Result<bool> {
    let (node, record) = (model.node, &model.record);
    // The last attempt may have been stopped after its write, and since been allowed.
    if record.open.is_some()
        && permits::read(warehouse, state, Some(&record.key))?
            .iter()
            .any(|permit| permit.is_open(state.now()))
    {
        return Ok(true);
    }
    let is_edited = record.definition.as_ref().is_some_and(|definition| *definition != node.definition());
    let replaces_unseen =
        node.replaces_whole_keys(warehouse.capabilities()) && (node.is_python() || node.has_preamble());
    let may_remove_rows = (is_edited && node.has_other_pre_hooks())
        || (has_shrunk_input && (node.deletes_in_a_hook() || replaces_unseen));
    Ok(may_remove_rows && !warehouse.capabilities().has_transactional_ddl)
}

pub fn has_repeated_keys(warehouse: &mut Warehouse, model: &GuardedModel) -> Result<bool> {
    Ok(warehouse.count(sql!(count_repeated_keys, table = model.relation, key = model.node.key()))? > 0)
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
    let (table, key, served) =
        (&model.relation, node.key(), KeyLists::new(state, warehouse.dialect, &model.record.key).served);
    let only_adds =
        open.plan == RunPlan::Incremental && model.feeds.len() == model.inputs.len() && !model.has_reloads();
    let may_have_more_rows = node.replaces_whole_keys(warehouse.capabilities()) && !only_adds;
    let mut served_rows = served_keys;
    if is_exact && served_keys > 0 && (may_have_more_rows || node.has_other_pre_hooks()) {
        served_rows = warehouse
            .count(sql!(count_served_rows, table, key, served))
            .with_context(|| deletes::cannot_compare_keys(model))?;
    }
    if node.has_other_pre_hooks() && (is_exact || open.served.is_none()) {
        open.unserved_rows = Some(run.rows.saturating_sub(served_rows));
    }
    if is_exact && !node.has_preamble() && run.max_delete.is_exceeded(served_rows, run.rows) {
        // The post-hook counts again, so a failure here hides nothing.
        let counted = warehouse.count(sql!(
            count_removed_rows,
            table,
            key,
            served,
            query = Sql(sql_text::subquery(sql))
        ));
        run.removed = counted.unwrap_or(0);
    }
    Ok(ordinary::judge(&run))
}

/// Once dbt has written. `rows` is what the table will have when the keys that vanish have been deleted.
pub fn after_write(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    open: &OpenRun,
    rows: u64,
) -> Result<Judgement> {
    let before = open.rows_before.unwrap_or(0);
    let mut run = OrdinaryRun {
        rows: before,
        removed: before.saturating_sub(rows),
        asked: model.record.asked_deletes,
        ..facts(session.project, model)?
    };
    if let Some(unserved @ 1..) = open.unserved_rows {
        let warehouse = &mut session.warehouse;
        let mut left = warehouse.count_rows(&model.relation)?;
        if open.served.as_ref().is_some_and(|served| served.keys > 0) {
            let served = KeyLists::new(state, warehouse.dialect, &model.record.key).served;
            left = left.saturating_sub(warehouse.count(sql!(
                count_served_rows,
                table = model.relation,
                key = model.node.key(),
                served
            ))?);
        }
        run.emptied = if left == 0 { unserved } else { 0 };
    }
    Ok(ordinary::judge(&run))
}

/// For `check`, `status` and `allow`, which cannot run the model: the rows whose keys have left the input altogether.
pub fn preview(warehouse: &mut Warehouse, project: &Project, model: &GuardedModel) -> Result<Judgement> {
    let mut run = OrdinaryRun { measured: model.measured_loss(false), ..facts(project, model)? };
    if let [feed] = model.feeds.as_slice()
        && feed.input.exact
        && !feed.is_new
        && let Some(Ok(found)) = model.inputs.get(&feed.input.key)
    {
        let reloaded = changes::batches_where(&found.updates, |update| update.change == Change::Reloaded);
        let was_read: u64 = reloaded
            .iter()
            .filter_map(|batch| model.entries(&feed.input.key).get(batch))
            .map(|entry| entry.rows_read)
            .sum();
        if run.max_delete.is_exceeded(was_read, run.rows) {
            let served = feed.withdrawn_keys(&found.counts.columns, &reloaded);
            run.removed = warehouse.count(sql!(
                count_served_rows,
                table = model.relation,
                key = model.node.key(),
                served
            ))?;
        }
    }
    Ok(ordinary::judge(&run))
}
