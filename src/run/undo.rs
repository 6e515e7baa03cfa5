//! Putting a backup back, with the ledgers that describe it. The phase is stored first, so the next run can finish.

use anyhow::{Context, Result};

use super::GuardedModel;
use super::take_back::StateBefore;
use super::verdict::Refusal;
use crate::feed::{Objects, stream};
use crate::session::Session;
use crate::state::backups::{self, Backup};
use crate::state::events::EventKind;
use crate::state::models::Drift;
use crate::state::models::ModelState;
use crate::state::open_run::{OpenRun, Phase};
use crate::state::{State, ledger, records};
use crate::warehouse::governance::Grant;
use crate::warehouse::{Sql, Warehouse};

/// Undoes what dbt has written in the run that is open, and returns the message for the user.
pub fn run(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    refusal: Refusal,
    can_roll_back: bool,
    before: Option<&StateBefore>,
) -> Result<String> {
    let rows_before = model.record.open.as_ref().and_then(|open| open.rows_before);
    let warehouse = &mut session.warehouse;
    warehouse.after_rollback(|warehouse| {
        // What the post-hook has changed in its copy of the record goes too.
        model.record = records::read(warehouse, state, &model.relation, &model.node.unique_id)?;
        let name = model.record.open.as_ref().and_then(|open| open.backup.clone());
        let backup = backups::find(warehouse, state, &model.record.key, name.as_ref())?;
        // A hook, or a materialization that is not dbt's own, may have committed the write already.
        let is_custom = model.node.keeps_rows() && !model.node.is_incremental();
        let rows = warehouse
            .table(&model.relation)?
            .map(|table| warehouse.count_rows(&table.relation))
            .transpose()?;
        let can_roll_back = can_roll_back && rows == rows_before && !(is_custom && backup.is_some());
        let outcome = match &backup {
            _ if can_roll_back => "The table is as it was.",
            Some(_) => "The table has been put back as it was, from its backup.",
            None => "It could not be undone, since there is no backup.",
        };
        let kind = if can_roll_back || backup.is_some() { EventKind::Undone } else { EventKind::Refused };
        refusal.event(state, model, kind).write(warehouse, state)?;
        let mut message = format!("{}\n\n{outcome}", refusal.text);
        match backup {
            _ if can_roll_back && let Some(before) = before => {
                before.put_back(warehouse, state, model, name.as_ref())?
            }
            Some(backup) if can_roll_back => ledgers_only(warehouse, state, model, &backup)?,
            Some(backup) => {
                let warning = put_back(warehouse, state, model, &backup, Phase::Undoing)?;
                message.extend(warning.map(|warning| format!(" But {warning}")));
            }
            None if !can_roll_back && rows < rows_before => {
                let problem = "a run removed rows that could not be put back. A rebuild clears this";
                model.record.drift.insert(Drift::LostByRun, problem.to_owned());
                records::save(warehouse, state, &mut model.record)?;
            }
            None => {}
        }
        Ok(message)
    })
}

/// `phase` is `Undoing` for an audit, and `Restoring` for `restore`. Returns a warning, if its grants are not right.
pub fn put_back(
    warehouse: &mut Warehouse,
    state: &State,
    model: &mut GuardedModel,
    backup: &Backup,
    phase: Phase,
) -> Result<Option<String>> {
    let copy = backups::table(warehouse, &backup.relation(state))?;
    let kind = warehouse.storage(&copy.relation)?.kind;
    let open = model.record.open.get_or_insert(OpenRun { started: state.now(), ..OpenRun::default() });
    open.phase = phase;
    open.backup = Some(backup.name.clone());
    records::save(warehouse, state, &mut model.record)?;
    if warehouse.table(&model.relation)?.is_some_and(|table| table.is_view) {
        warehouse.drop("view", &model.relation)?;
    }
    warehouse.ensure_schema_of(&model.relation)?;
    // DuckDB ignores letter case, but keeps it, and dbt does not ignore it.
    let name = Sql(model.node.relation_name.as_deref().context("the model has no table")?);
    warehouse.execute(copy.copy_as(kind, name))?;
    if backup.contents.is_reclustered {
        warehouse.resume_clustering(&model.relation, kind)?;
    }
    let left = match grants_to_give(warehouse, state, backup, phase)? {
        Some(grants) => warehouse.set_grants(&model.relation, &grants)?,
        None => Vec::new(),
    };
    stream::drop_dangling(warehouse, state, &model.relation)?;
    put_ledgers_back(warehouse, state, model, backup, phase)?;
    Ok((!left.is_empty()).then(|| {
        format!("this role may not set the table's grants. As the schema's owner, run: {}", left.join(" "))
    }))
}

/// An undo brings back the table's grants. `restore` leaves them as they were today, which its own backup records.
fn grants_to_give(
    warehouse: &mut Warehouse,
    state: &State,
    backup: &Backup,
    phase: Phase,
) -> Result<Option<Vec<Grant>>> {
    if phase == Phase::Undoing || !warehouse.capabilities().has_policies {
        return Ok(backup.contents.grants.clone());
    }
    let newest = backups::read(warehouse, state, Some(&backup.table_key))?.into_iter().next();
    Ok(newest.and_then(|newest| newest.contents.grants))
}

/// For a run that has left the table as it was.
pub fn ledgers_only(
    warehouse: &mut Warehouse,
    state: &State,
    model: &mut GuardedModel,
    backup: &Backup,
) -> Result<()> {
    let is_transactional = warehouse.capabilities().has_transactional_ddl;
    if let Some(open) = &mut model.record.open
        && !is_transactional
    {
        open.phase = Phase::Undoing;
        records::save(warehouse, state, &mut model.record)?;
    }
    warehouse.transaction_if(is_transactional, |warehouse| {
        put_ledgers_back(warehouse, state, model, backup, Phase::Undoing)
    })
}

fn put_ledgers_back(
    warehouse: &mut Warehouse,
    state: &State,
    model: &mut GuardedModel,
    backup: &Backup,
    phase: Phase,
) -> Result<()> {
    let ModelState { key, unique_id, revision, claim, feeds, .. } = model.record.clone();
    let backed_up =
        ModelState::from_stored(backup.contents.record.clone()).context("the backup's record is damaged")?;
    let mut record = ModelState { key, unique_id, revision, claim, built: true, ..backed_up };
    // Of a run that was unfinished at the time, only the fact matters: its keys are still pending.
    record.open = record.open.map(|open| OpenRun {
        started: open.started,
        invocation: open.invocation,
        ..OpenRun::default()
    });
    // A copy of the backup is a new table, and a later swap of it must still show.
    if let Some(size) = record.size.as_mut().filter(|_| warehouse.capabilities().has_table_identity) {
        size.identity = warehouse.table(&model.relation)?.and_then(|table| table.identity);
    }
    if phase == Phase::Restoring {
        // The backup may lack rows that the models below have read since, and the streams have moved on.
        record.guarded_since = None;
        record.last_backup = Some(backup.name.clone());
        record.feeds.values_mut().for_each(|feed| feed.stream_identity = None);
    }
    for (original, copy) in &backup.contents.companions {
        let copy = backups::table(warehouse, &state.named(copy))?;
        warehouse.execute(copy.copy_to(state.named(original)))?;
    }
    warehouse.transaction(|warehouse| {
        ledger::remove(warehouse, state, &record.key)?;
        ledger::copy(warehouse, state, &backup.name, &record.key)?;
        records::save(warehouse, state, &mut record)
    })?;
    model.record = record;
    if phase == Phase::Undoing {
        // An undone run leaves nothing behind but its line in the log.
        for feed in feeds.values() {
            if model.record.feeds.values().all(|kept| kept.object_suffix != feed.object_suffix) {
                Objects::new(state, warehouse.dialect, &feed.object_suffix).drop(warehouse)?;
            }
        }
        backups::remove(warehouse, state, backup)?;
    }
    Ok(())
}
