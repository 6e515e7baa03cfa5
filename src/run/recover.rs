//! What is left to do of a run that never reached the end of its post-hook.

use anyhow::{Context, Result};

use super::audit::{self, Written};
use super::{GuardedModel, settle, undo};
use crate::feed::Objects;
use crate::project::Project;
use crate::session::Session;
use crate::state::State;
use crate::state::backups::{self, Occasion, Original};
use crate::state::events::EventKind;
use crate::state::models::ModelState;
use crate::state::open_run::{OpenRun, Phase};
use crate::warehouse::{Capabilities, Sql, Table, Warehouse, sql};

#[derive(Debug, PartialEq)]
pub enum Remainder {
    /// What an ordinary run was served is still pending.
    Nothing,
    /// A rebuild never replaced the table, so the ledgers that it replaced must come back.
    Abandon,
    AuditAndSettle,
    FinishPuttingBack,
}

/// `rows` is the table's size now, if it is known.
pub fn remainder(open: &OpenRun, table: Option<&Table>, rows: Option<u64>) -> Remainder {
    if matches!(open.phase, Phase::Undoing | Phase::Restoring) {
        return Remainder::FinishPuttingBack;
    }
    if open.rebuild.is_none() {
        return Remainder::Nothing;
    }
    let has_landed = match (table, open.old_table()) {
        (None, _) => false,
        (Some(_), None) => true,
        // Without an identity, only its size can show that a table is a new one.
        (Some(table), Some(old)) => {
            open.phase == Phase::Written
                || table.identity != old.identity
                || (open.commits_apart && rows.is_some() && rows != old.rows)
        }
    };
    if has_landed { Remainder::AuditAndSettle } else { Remainder::Abandon }
}

/// Where dbt commits a write and its post-hook together, an unfinished run wrote nothing.
pub fn was_rolled_back(open: &OpenRun, engine: &Capabilities) -> bool {
    open.phase == Phase::Prepared && !engine.has_other_writers && !open.commits_apart
}

pub fn may_lack_batches(record: &ModelState, engine: &Capabilities) -> bool {
    record.may_lack_batches
        || record.open.as_ref().is_some_and(|open| engine.has_other_writers || open.commits_apart)
}

/// A parent whose table may yet be put back as it was.
pub fn unaudited_parent(
    warehouse: &mut Warehouse,
    project: &Project,
    model: &GuardedModel,
) -> Result<Option<String>> {
    for (node, (_, record)) in model.lineage.models.iter().zip(&model.parents) {
        let Some(open) = record.as_ref().and_then(|record| record.open.as_ref()) else { continue };
        if open.backup.is_some() && (open.rebuild.is_some() || open.phase != Phase::Prepared) {
            let table = warehouse.table(&project.relation(node)?)?;
            if matches!(
                remainder(open, table.as_ref(), None),
                Remainder::AuditAndSettle | Remainder::FinishPuttingBack
            ) {
                return Ok(Some(node.label()));
            }
        }
    }
    Ok(None)
}

/// Returns whether the table may have changed.
pub fn run(session: &mut Session, state: &State, model: &mut GuardedModel) -> Result<bool> {
    let Some(open) = model.record.open.clone() else { return Ok(false) };
    let warehouse = &mut session.warehouse;
    if open.rebuild.is_none() {
        model.record.outstanding = super::windows::outstanding(&model.record);
        model.record.may_lack_batches = may_lack_batches(&model.record, warehouse.capabilities());
        if open.phase == Phase::Prepared {
            return undo_unjudged_hooks(session, state, model, &open);
        }
    }
    let table = warehouse.table(&model.relation)?;
    match remainder(&open, table.as_ref(), model.rows) {
        Remainder::Nothing => Ok(false),
        Remainder::Abandon
            if open.commits_apart && differs_from_backup(warehouse, state, model, table.as_ref())? =>
        {
            audit_late(session, state, model, open, table.as_ref()).map(|()| true)
        }
        Remainder::Abandon => abandon(session, state, model, &open).map(|()| false),
        Remainder::AuditAndSettle => audit_late(session, state, model, open, table.as_ref()).map(|()| true),
        Remainder::FinishPuttingBack => {
            let backup = backups::find(warehouse, state, &model.record.key, open.backup.as_ref())?;
            let backup = backup.context("the backup that was being put back is gone. Choose another with bronzeguard restore --backup")?;
            if let Some(warning) = undo::put_back(warehouse, state, model, &backup, open.phase)? {
                session.warn(&format!("{}: {warning}", model.name()));
            }
            session.info(&format!("{}: finished putting back a backup, which was cut short", model.name()));
            Ok(true)
        }
    }
}

/// A run may have failed after a hook had deleted rows, and the next need not give the same ones again.
fn undo_unjudged_hooks(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    open: &OpenRun,
) -> Result<bool> {
    let (warehouse, name) = (&mut session.warehouse, open.backup.as_ref().filter(|_| open.watches_hooks()));
    let is_smaller = model.rows.is_some() && model.rows < open.rows_before;
    let Some(backup) = backups::find(warehouse, state, &model.record.key, name.filter(|_| is_smaller))?
    else {
        return Ok(false);
    };
    let detail =
        "a run failed after a hook had deleted rows, so its table was put back as it was before that run";
    model.event(state, EventKind::Undone, detail.to_owned()).write(warehouse, state)?;
    if let Some(warning) = undo::put_back(warehouse, state, model, &backup, Phase::Undoing)? {
        session.warn(&format!("{}: {warning}", model.name()));
    }
    session.info(&format!("{}: {detail}", model.name()));
    Ok(true)
}

/// With no identity to go by, only its rows can show that a table of the same size is a new one.
fn differs_from_backup(
    warehouse: &mut Warehouse,
    state: &State,
    model: &GuardedModel,
    table: Option<&Table>,
) -> Result<bool> {
    let name = model.record.open.as_ref().and_then(|open| open.backup.as_ref());
    let Some((table, backup)) = table.zip(backups::find(warehouse, state, &model.record.key, name)?) else {
        return Ok(false);
    };
    let Some(old) = warehouse.table(&backup.relation(state))? else { return Ok(false) };
    if old.columns != table.columns {
        return Ok(true);
    }
    let hash = Sql(warehouse.dialect.hash_of_rows(&table.columns));
    Ok(warehouse.count(sql!(count_distinct_contents, hash, view = old.relation, query = table.relation))? > 1)
}

fn abandon(session: &mut Session, state: &State, model: &mut GuardedModel, open: &OpenRun) -> Result<()> {
    let warehouse = &mut session.warehouse;
    let Some(backup) = backups::find(warehouse, state, &model.record.key, open.backup.as_ref())? else {
        return Ok(());
    };
    let suffixes =
        |record: &ModelState| Vec::from_iter(record.feeds.values().map(|feed| feed.object_suffix.clone()));
    if suffixes(&ModelState::from_stored(backup.contents.record.clone())?) != suffixes(&model.record) {
        undo::ledgers_only(warehouse, state, model, &backup)
    } else if backup.contents.set_aside_in.is_some() {
        backups::remove(warehouse, state, &backup)
    } else {
        Ok(())
    }
}

fn audit_late(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    mut open: OpenRun,
    table: Option<&Table>,
) -> Result<()> {
    session.info(&format!("{}: finishing a rebuild that was cut short", model.name()));
    let written = Written { rows: model.rows, is_in_doubt: true, sql: None };
    let refusal = match audit::run(session, state, model, &mut open, &written)? {
        Ok(kept) => {
            model.record.may_lack_batches = may_lack_batches(&model.record, session.warehouse.capabilities());
            // Nobody counted what it wrote, so rows may have been deleted since without a trace.
            model.record.may_lack_keys = true;
            model.record.guarded_since = None;
            return settle::run(
                session,
                state,
                model,
                open,
                settle::Ending { rows: None, kept, is_late: true },
            );
        }
        Err(refusal) => refusal,
    };
    // The new table may have rows that its inputs have lost since it was written.
    if let Some(table) = table.filter(|table| !table.is_view) {
        let warehouse = &mut session.warehouse;
        let feed_tables = Objects::tables_of(state, warehouse.dialect, &model.record);
        let original = Original { table, record: &model.record, feed_tables, set_aside_rows: None };
        backups::make(
            warehouse,
            state,
            &original,
            session.project.vars.backup_days.max(1),
            Occasion::Restore,
        )?;
    }
    let message = undo::run(session, state, model, refusal, false, None)?;
    session.warn(&message);
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_stored_phase_and_the_table_say_what_is_left_to_do() {
        let replaces = |identity: Option<&str>| json!({"replaces": {"identity": identity, "rows": 6}});
        for (open, identity, rows, expected) in [
            (json!({}), None, 6, Remainder::Nothing),
            (json!({"rebuild": {}}), None, 6, Remainder::AuditAndSettle),
            (json!({"rebuild": replaces(Some("old"))}), Some("old"), 6, Remainder::Abandon),
            (json!({"rebuild": replaces(Some("old"))}), Some("new"), 6, Remainder::AuditAndSettle),
            (json!({"rebuild": replaces(None)}), None, 4, Remainder::Abandon),
            (json!({"rebuild": replaces(None), "commits_apart": true}), None, 6, Remainder::Abandon),
            (json!({"rebuild": replaces(None), "commits_apart": true}), None, 4, Remainder::AuditAndSettle),
            (json!({"rebuild": replaces(None), "phase": "written"}), None, 6, Remainder::AuditAndSettle),
            (
                json!({"rebuild": replaces(Some("old")), "phase": "undoing"}),
                Some("new"),
                6,
                Remainder::FinishPuttingBack,
            ),
            (json!({"phase": "restoring"}), None, 6, Remainder::FinishPuttingBack),
        ] {
            let relation = json!({"database": "d", "schema": "s", "name": "t"});
            let table = json!({
                "relation": relation, "is_view": false, "is_transient": false, "identity": identity, "columns": [], "digits": {}
            });
            let (stored, table) =
                (serde_json::from_value(open.clone()).unwrap(), serde_json::from_value(table).unwrap());
            assert_eq!(remainder(&stored, Some(&table), Some(rows)), expected, "{open}");
        }
    }
}
