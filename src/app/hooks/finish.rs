//! Closing a run whose write has landed: in its post-hook, or in the next pre-hook if that never came.

use anyhow::{Context, Result};

use crate::app::Session;
use crate::app::judge::GuardedModel;
use crate::evidence::kept::Kept;
use crate::feed::{Objects, settle};
use crate::state::backups;
use crate::state::models::{self, GivenUp, Keep, ModelState, OpenRun, Rebuild, Success};
use crate::state::{State, ledger, permits};
use crate::text;
use crate::warehouse::{Table, Warehouse};

/// Whether a build from scratch replaced the table. On DuckDB one that did not finish was rolled back.
pub fn has_landed(scratch: &Rebuild, table: Option<&Table>) -> bool {
    table.is_some_and(|table| !scratch.had_table || table.identity != scratch.replaces)
}

/// An ordinary run needs no finishing: what it was served is still pending.
pub fn recover(session: &mut Session, state: &State, subject: &mut GuardedModel) -> Result<()> {
    let Some(open) = subject.record.open.clone() else { return Ok(()) };
    subject.record.doubted = subject.record.is_doubted(session.warehouse.dialect);
    if let Some(scratch) = &open.scratch
        && has_landed(scratch, session.warehouse.table(&subject.relation)?.as_ref())
    {
        session.info(&format!("{}: finishing a rebuild that was cut short", subject.model.label()));
        finish(session, state, subject, open, true)?;
    }
    Ok(())
}

/// `is_late` says that this is not the run's own post-hook.
pub fn finish(
    session: &mut Session,
    state: &State,
    subject: &mut GuardedModel,
    mut open: OpenRun,
    is_late: bool,
) -> Result<()> {
    if let Some(scratch) = &mut open.scratch {
        // Only what it leaves behind shows whether a custom materialization keeps rows.
        if !scratch.retires && !subject.model.is_incremental() {
            scratch.retires = session.warehouse.table(&subject.relation)?.is_none_or(|table| table.is_view);
        }
    }
    if let Some(scratch) = &open.scratch {
        let keep = scratch.keep.as_ref();
        let kept =
            keep.map(|keep| carry_over(&mut session.warehouse, state, subject, keep, &open)).transpose()?;
        report(session, subject, &open, scratch, kept)?;
    }
    if let Some(request) = &open.request {
        super::control_table(session, state)?.clear(&mut session.warehouse, request)?;
    }
    let (warehouse, record) = (&mut session.warehouse, &mut subject.record);
    if open.scratch.as_ref().is_some_and(|scratch| scratch.retires) {
        return retire(warehouse, state, record, &open);
    }
    let settles = !record.feeds.is_empty() && (open.served.is_some() || open.scratch.is_some());
    let must_be_whole = settles
        || open.spends_permit
        || open.scratch.as_ref().is_some_and(|scratch| scratch.forgets_missing || scratch.partial);
    warehouse.transaction_if(must_be_whole, |warehouse| {
        if settles {
            settle::pending(warehouse, state, record, &open.marked)?;
        }
        if let Some(scratch) = &open.scratch {
            start_afresh(warehouse, state, record, scratch, is_late)?;
            record.built_at = scratch.keep.as_ref().map_or(Some(open.started), |_| record.built_at);
        }
        if open.spends_permit {
            permits::spend(warehouse, state, &record.key)?;
        }
        let now = state.now();
        record.given_up.extend(open.loses.into_iter().map(|(source, batches)| GivenUp {
            at: now,
            source,
            batches,
        }));
        record.followed.extend(open.followed);
        record.last_backup = open.backup.or(record.last_backup.take());
        record.last_success = Some(Success { at: now, summary: open.summary });
        if open.scratch.is_some() || record.unique_key.is_empty() {
            record.unique_key = open.unique_key;
        }
        (record.built, record.open) = (true, None);
        record.claim = record.claim.take().filter(|_| is_late);
        // Models without `read()` take no claim. Where two of their runs overlap, the later one records.
        if must_be_whole || !record.feeds.is_empty() {
            models::save(warehouse, state, record)
        } else {
            models::try_save(warehouse, state, record).map(drop)
        }
    })
}

fn start_afresh(
    warehouse: &mut Warehouse,
    state: &State,
    record: &mut ModelState,
    scratch: &Rebuild,
    is_late: bool,
) -> Result<()> {
    if scratch.partial {
        // The next run must read everything, and the ledger cannot say what a sample took.
        record.feeds.clear();
        record.noted.clear();
        record.watched_from_the_start =
            if scratch.is_empty { scratch.inputs.clone() } else { Default::default() };
        return ledger::remove(warehouse, state, &record.key);
    }
    if scratch.forgets_missing {
        ledger::forget_missing(
            warehouse,
            state,
            &record.key,
            &scratch.inputs.iter().map(String::as_str).collect::<Vec<_>>(),
        )?;
        record.noted.retain(|input, _| scratch.inputs.contains(input));
    }
    record.feeds.values_mut().for_each(|feed| feed.has_matched = false);
    // Kept rows may be older than the ledger.
    if scratch.keep.is_none() {
        record.watched_from_the_start.clone_from(&scratch.inputs);
        record.doubted &= is_late;
    }
    Ok(())
}

/// The table keeps no rows any more, so there is nothing to guard.
fn retire(warehouse: &mut Warehouse, state: &State, record: &mut ModelState, open: &OpenRun) -> Result<()> {
    warehouse.transaction(|warehouse| {
        if open.spends_permit {
            permits::spend(warehouse, state, &record.key)?;
        }
        ledger::remove(warehouse, state, &record.key)?;
        models::remove(warehouse, state, &record.key)
    })?;
    let retired = std::mem::take(record);
    (record.key, record.unique_id) = (retired.key, retired.unique_id);
    retired
        .feeds
        .values()
        .try_for_each(|feed| Objects::new(state, warehouse.dialect, &feed.stem).drop(warehouse))
}

/// Safe to repeat: a row that has been carried over is as new as itself.
fn carry_over(
    warehouse: &mut Warehouse,
    state: &State,
    subject: &GuardedModel,
    keep: &Keep,
    open: &OpenRun,
) -> Result<u64> {
    let backup = open.backup.as_deref();
    let today =
        backups::table(warehouse, state, backup.context("the rebuild has no backup to keep rows from")?)?;
    let table = warehouse.table(&subject.relation)?.context("the rebuilt table is not there")?;
    let (mut kept, rebuilt) = (Kept::new(warehouse.dialect, keep, &today)?, table.relation.to_string());
    kept.outdated = settle::outdated(state, warehouse.dialect, &subject.record, &open.marked);
    let (old, new): (Vec<String>, Vec<String>) =
        kept.shared(&table.columns).map(|(old, new)| (old.quoted(), new.quoted())).unzip();
    let carried = warehouse.transaction(|warehouse| {
        let (keys, matching) = kept.keys(&rebuilt);
        warehouse.run(&format!("delete from {rebuilt} using {keys} where {matching}"))?;
        warehouse.count(&format!(
            "insert into {rebuilt} ({}) select {} from ({}) as bg_rows",
            new.join(", "),
            old.join(", "),
            kept.rows(&rebuilt)
        ))
    });
    carried.with_context(|| {
        format!(
            "could not carry over the kept rows. They are safe in {}, and the next run tries again",
            today.relation.plain()
        )
    })
}

fn report(
    session: &mut Session,
    subject: &GuardedModel,
    open: &OpenRun,
    scratch: &Rebuild,
    kept: Option<u64>,
) -> Result<()> {
    // Counting a view would run it.
    let Some(before) =
        scratch.rows_before.filter(|_| !scratch.retires || subject.model.materialized() == "table")
    else {
        return Ok(());
    };
    let after = session.warehouse.count(&format!("select count(*) from {}", subject.relation))?;
    let name = subject.model.label();
    let kept = kept
        .map_or_else(String::new, |rows| format!(", {} of them kept from lost batches", text::number(rows)));
    let undo = match &open.backup {
        Some(_) if session.project.vars.backup_days > 0 => {
            format!(
                ". To undo: bronzeguard restore {} --target {}",
                text::shell_word(&name),
                text::shell_word(&session.project.target.name)
            )
        }
        _ => String::new(),
    };
    session.info(&format!(
        "{name} was rebuilt: {} before, {} after{kept}{undo}",
        text::count(before, "row"),
        text::number(after)
    ));
    Ok(())
}
