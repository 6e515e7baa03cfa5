//! The post-hook: the model has written, so what it was served can be settled.

use anyhow::{Context, Result, bail};

use crate::app::Session;
use crate::feed;
use crate::project::lineage::Lineages;
use crate::run::{DbtRun, GuardedModel, apply, counts, deletes, settle, undo};
use crate::state::models::{self, ModelState};
use crate::state::open_run::{Clearance, OpenRun};
use crate::state::{State, backups, ledger};

pub fn run(session: &mut Session, run: &DbtRun) -> Result<()> {
    let project = session.project;
    let node = run.model(project)?;
    let Some(left) = session.dbt.recall(&super::open_run_key(node))? else { return Ok(()) };
    let (revision, record): (u64, ModelState) = serde_json::from_value(left)?;
    let state = &session.writable_state()?;
    let mut model = GuardedModel::new(&Lineages::new(project), project, state, node)?;
    model.record =
        ModelState { key: model.record.key, unique_id: model.record.unique_id, revision, ..record };
    let mut open = model.record.open.clone().context("the pre-hook left no open run")?;
    super::where_writable(session, state, node, |session| {
        if let Some(served) = &open.served
            && served.keys > 0
            && model.record.feeds.values().all(|feed| feed.exact)
        {
            deletes::run(
                session,
                state,
                &mut model,
                served,
                run.sql.as_deref().context("dbt gave the post-hook no SQL")?,
            )?;
        }
        if count_again(session, state, &mut model, &open)?
            && let Some(rebuild) = &mut open.rebuild
        {
            // The model may have read those rows before they went.
            rebuild.forgets_missing = false;
            undo_if_enforced(session, state, &model, &open)?;
        }
        let has_frozen_inputs = open.served.is_some() || open.rebuild.is_some();
        settle::run(session, state, &mut model, open, false)?;
        if has_frozen_inputs {
            feed::settle::drop_frozen_inputs(&mut session.warehouse, state, &model.record)?;
        }
        Ok(())
    })
}

/// Records what has landed during the run. Returns whether Bronze has lost rows in that time.
fn count_again(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    open: &OpenRun,
) -> Result<bool> {
    let mut counted = counts::of(session, state, model, |key| open.unfrozen_inputs.contains(key))?;
    counts::refresh(session, state, &mut counted, open.old_table().is_some())?;
    counted.retain(|source| !source.is_recorded(&model.record));
    if counted.is_empty() {
        return Ok(false);
    }
    model.ledger = ledger::read(&mut session.warehouse, state, &model.record.key)?;
    let mut has_lost_rows = false;
    for source in counted {
        let (found, before) = (source.compare(&mut session.warehouse, model)?, model.entries(&source.key));
        has_lost_rows |= found
            .entries
            .iter()
            .any(|(batch, now)| now.missing() > before.get(batch).map_or(0, |then| then.missing()));
        model.inputs.insert(source.key, Ok(found));
    }
    apply::record_batches(&mut session.warehouse, state, model)?;
    Ok(has_lost_rows)
}

/// Rows that Bronze loses during the build were never judged.
fn undo_if_enforced(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    open: &OpenRun,
) -> Result<()> {
    if !matches!(open.clearance, Clearance::Safe | Clearance::Permit) || open.old_table().is_none() {
        return Ok(());
    }
    let warehouse = &mut session.warehouse;
    let backups = backups::read(warehouse, state, Some(&model.record.key))?;
    let outcome = match backups.iter().find(|backup| Some(&backup.name) == open.backup.as_ref()) {
        // Failing the hook rolls the rebuild back.
        _ if warehouse.capabilities().has_transactional_ddl
            && warehouse.in_transaction
            && !model.node.is_microbatch() =>
        {
            "The table is as it was"
        }
        Some(backup) => {
            let current = models::read(warehouse, state, &model.relation, &model.node.unique_id)?;
            undo::put_back(warehouse, state, &model.relation, backup, &current)?;
            "The table has been restored from its backup"
        }
        None => "There is no backup to restore, as bronze_backup_days is 0",
    };
    bail!(
        "refused: Bronze lost rows while {} was being rebuilt. {outcome}. Run bronzeguard check to see what is missing",
        model.name()
    )
}
