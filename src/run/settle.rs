//! Closing a run whose write has landed: in its post-hook, or in the next pre-hook if that never came.

use anyhow::{Context, Result};

use super::GuardedModel;
use crate::evidence::kept::Kept;
use crate::feed::{self, Objects};
use crate::session::Session;
use crate::state::models::{self, GivenUp, ModelState, Success};
use crate::state::open_run::{Clearance, Keep, NewTable, OpenRun, Phase, Rebuild};
use crate::state::{State, backups, ledger, permits};
use crate::text;
use crate::warehouse::{Warehouse, sql};

/// `is_late` says that this is not the run's own post-hook.
pub fn run(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    mut open: OpenRun,
    is_late: bool,
) -> Result<()> {
    let warehouse = &mut session.warehouse;
    // Only what it leaves behind shows whether a custom materialization keeps rows.
    if let Some(rebuild) = &mut open.rebuild
        && !model.node.is_incremental()
        && rebuild.leaves != NewTable::NotIncremental
        && warehouse.table(&model.relation)?.is_none_or(|table| table.is_view)
    {
        rebuild.leaves = NewTable::NotIncremental;
    }
    let mut kept = None;
    if let Some(keep) = open.keep() {
        // The carry-over may fail, and the next run must know that the table is short.
        model.record.open = Some(OpenRun { phase: Phase::Written, ..open.clone() });
        models::save(warehouse, state, &mut model.record)?;
        kept = Some(carry_over(warehouse, state, model, keep, &open)?);
    }
    log_rebuild(session, model, &open, kept)?;
    if let Some(replay) = &open.replay {
        super::control_table(session, state)?.set(&mut session.warehouse, &replay.row, None, Some(replay))?;
    }
    let (warehouse, record) = (&mut session.warehouse, &mut model.record);
    let leaves = open.rebuild.as_ref().map(|rebuild| rebuild.leaves);
    let settles_keys = !record.feeds.is_empty() && (open.served.is_some() || open.rebuild.is_some());
    let must_be_whole = settles_keys
        || open.clearance == Clearance::Permit
        || open
            .rebuild
            .as_ref()
            .is_some_and(|rebuild| rebuild.forgets_missing || rebuild.leaves != NewTable::Whole);
    warehouse.transaction_if(must_be_whole, |warehouse| {
        if open.clearance == Clearance::Permit {
            permits::spend(warehouse, state, &record.key)?;
        }
        if leaves == Some(NewTable::NotIncremental) {
            return models::remove(warehouse, state, &record.key);
        }
        if settles_keys {
            feed::settle::pending(warehouse, state, record, &open.marked_inputs)?;
        }
        if let Some(rebuild) = &open.rebuild {
            start_afresh(warehouse, state, record, rebuild, is_late)?;
        }
        close(record, open, state.now(), is_late);
        // Models without `read()` take no claim. Where two of their runs overlap, the later one records.
        match must_be_whole || !record.feeds.is_empty() {
            true => models::save(warehouse, state, record),
            false => models::try_save(warehouse, state, record).map(drop),
        }
    })?;
    if leaves == Some(NewTable::NotIncremental) {
        let blank = ModelState::among(&Default::default(), record.key.clone(), &record.unique_id);
        for feed in std::mem::replace(record, blank).feeds.values() {
            Objects::new(state, warehouse.dialect, &feed.object_suffix).drop(warehouse)?;
        }
    }
    Ok(())
}

fn close(record: &mut ModelState, open: OpenRun, now: jiff::Timestamp, is_late: bool) {
    if open.rebuild.is_some() && open.keep().is_none() {
        record.built_at = Some(open.started);
    }
    if open.rebuild.is_some() || record.unique_key.is_empty() {
        record.unique_key = open.unique_key;
    }
    if !is_late {
        record.claim = None;
    }
    record.given_up.extend(open.loses.into_iter().map(|(source, batches)| GivenUp {
        at: now,
        source,
        batches,
    }));
    record.followed.extend(open.followed);
    record.last_backup = open.backup.or(record.last_backup.take());
    record.last_success = Some(Success { at: now, summary: open.summary });
    record.built = true;
    record.open = None;
}

fn start_afresh(
    warehouse: &mut Warehouse,
    state: &State,
    record: &mut ModelState,
    rebuild: &Rebuild,
    is_late: bool,
) -> Result<()> {
    if rebuild.leaves != NewTable::Whole {
        // The next run must read everything, and the ledger cannot say what a sample took.
        record.feeds.clear();
        record.recorded_counts.clear();
        record.covered_inputs.clear();
        if rebuild.leaves == NewTable::Empty {
            record.covered_inputs.clone_from(&rebuild.inputs);
        }
        return ledger::remove(warehouse, state, &record.key);
    }
    if rebuild.forgets_missing {
        ledger::forget_missing(warehouse, state, &record.key, &rebuild.inputs)?;
        record.recorded_counts.retain(|input, _| rebuild.inputs.contains(input));
    }
    record.feeds.values_mut().for_each(|feed| feed.has_matched = false);
    // Kept rows may be older than the ledger.
    if rebuild.keep.is_none() {
        record.covered_inputs.clone_from(&rebuild.inputs);
        record.may_lack_batches &= is_late;
    }
    Ok(())
}

/// Safe to repeat: the rebuilt table then has each kept row's key from the same batch, so it is not kept twice.
fn carry_over(
    warehouse: &mut Warehouse,
    state: &State,
    model: &GuardedModel,
    keep: &Keep,
    open: &OpenRun,
) -> Result<u64> {
    let today = backups::table(
        warehouse,
        state,
        open.backup.as_deref().context("the rebuild has no backup to keep rows from")?,
    )?;
    let rebuilt = warehouse.table(&model.relation)?.context("the rebuilt table is not there")?;
    let rows = Kept::new(warehouse.dialect, keep, &today)?;
    let (values, columns): (Vec<_>, Vec<_>) = rows.shared(&rebuilt.columns).unzip();
    let table = &model.relation;
    let kept = rows
        .rows(table, feed::settle::outdated(state, warehouse.dialect, &model.record, &open.marked_inputs));
    let carried = warehouse.transaction(|warehouse| {
        warehouse.execute(sql!(delete_rows_that_kept_ones_replace, table, kept, key = keep.unique_key))?;
        warehouse.count(sql!(insert_kept_rows, table, columns, values, kept))
    });
    let backup = today.relation.plain();
    carried.with_context(|| {
        format!("could not carry over the kept rows. They are safe in {backup}, and the next run tries again")
    })
}

fn log_rebuild(session: &mut Session, model: &GuardedModel, open: &OpenRun, kept: Option<u64>) -> Result<()> {
    let (Some(rebuild), Some(before)) = (&open.rebuild, open.old_table().and_then(|old| old.rows)) else {
        return Ok(());
    };
    // Counting a view would run it.
    if rebuild.leaves == NewTable::NotIncremental && model.node.materialized() != "table" {
        return Ok(());
    }
    let (name, after) = (model.name(), session.warehouse.count_rows(&model.relation)?);
    let mut message =
        format!("{name} was rebuilt: {} before, {} after", text::count(before, "row"), text::number(after));
    if let Some(kept) = kept {
        message += &format!(", {} of them kept from lost batches", text::number(kept));
    }
    if open.backup.is_some() && session.project.vars.backup_days > 0 {
        let target = text::shell_word(&session.project.target.name);
        message += &format!(". To undo: bronzeguard restore {} --target {target}", text::shell_word(&name));
    }
    session.info(&message);
    Ok(())
}
