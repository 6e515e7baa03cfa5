//! What a run may have lost although the rules let it go ahead. The run warns, and `status` repeats it.

use anyhow::Result;

use super::{GuardedModel, intake, overwrites};
use crate::feed::Feed;
use crate::project::Project;
use crate::route::changes::Change;
use crate::session::Session;
use crate::state::ledger::BatchEntry;
use crate::state::open_run::{Notice, OpenRun, RunPlan};
use crate::state::{State, events};
use crate::text;
use crate::warehouse::Column;

/// Before a rebuild over whole inputs: says whether the model, as it is, should give all its rows back.
pub fn expect_same_rows(model: &GuardedModel, open: &mut OpenRun) {
    let entries = model.inputs.values().flatten().flat_map(|found| found.entries.values());
    let has_reloads = entries.into_iter().any(|entry| entry.reloads > 0);
    if let Some(rebuild) = &mut open.rebuild
        && open.plan == RunPlan::Rebuild
        && rebuild.has_whole_inputs
        && model.feeds.is_empty()
    {
        rebuild.is_unedited = model.record.built_from == Some(model.logic());
        rebuild.follows_reloads = has_reloads;
    }
}

/// Before the ledger is updated. A few rows in a purged batch count as a reload, although they may only have come late.
pub fn note_refilled_purges(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    open: &mut OpenRun,
) -> Result<()> {
    for (bronze, key) in model.lineage.bronze.iter().zip(&model.bronze_keys) {
        let mut smaller = outside_reloads(model, key);
        smaller.retain(|(_, read, rows)| *rows < read.rows_read);
        if smaller.is_empty() || bronze.settings.retention_days.is_none() {
            continue;
        }
        let purged_at = events::purge_times(&mut session.warehouse, state, key)?;
        smaller.retain(|(batch, read, _)| {
            let was_there = |at| read.missing() > 0 || read.span.is_none_or(|(_, newest)| newest < at);
            purged_at.get(*batch).is_some_and(|at| was_there(*at))
        });
        if !smaller.is_empty() {
            let text = format!(
                "purge had removed {} of {}, and another tool has put fewer rows back. That counts as a reload, which withdraws \
                 the others. If they are late rows, set bronze_load_strategy: append and restore the model, before any rebuild",
                text::batches(&Vec::from_iter(smaller.iter().map(|(batch, ..)| *batch))),
                bronze.name
            );
            open.notices.push(Notice::while_backup_lasts(text, open.started, session.project));
        }
    }
    Ok(())
}

/// Likewise. New load times on just the rows that a batch had left may be an UPDATE, which has withdrawn nothing.
pub fn note_restamped_batches(project: &Project, model: &GuardedModel, open: &mut OpenRun) {
    for (bronze, key) in model.lineage.bronze.iter().zip(&model.bronze_keys) {
        let mut restamped = outside_reloads(model, key);
        restamped.retain(|(_, read, rows)| read.missing() > 0 && read.rows_seen == *rows);
        let batches = Vec::from_iter(restamped.iter().map(|(batch, ..)| *batch));
        if !batches.is_empty() {
            let text = format!(
                "{} had lost rows of {}, and the rest now have new load times. That counts as a reload, which withdraws the lost \
                 rows. If it was an UPDATE, undo that and restore the model, before any rebuild",
                bronze.name,
                text::batches(&batches)
            );
            open.notices.push(Notice::while_backup_lasts(text, open.started, project));
        }
    }
}

/// With no key ledger, history that lacks rows cannot be served again in place of a broken stream.
pub fn note_missed_updates(project: &Project, model: &GuardedModel, open: &mut OpenRun) {
    if open.rebuild.is_some() {
        return;
    }
    let is_doubted = |feed: &&Feed| feed.saved.may_have_missed_updates && !feed.input.has_keys();
    for feed in model.feeds.iter().filter(is_doubted) {
        let text = format!(
            "the stream on {} broke, and with exact=false nothing else shows an UPDATE. If there was one, replay its batches",
            feed.input.label
        );
        open.notices.push(Notice::while_backup_lasts(text, open.started, project));
    }
}

/// The batches of an input that another tool has reloaded, each with what was read of it and its rows now.
fn outside_reloads<'m>(model: &'m GuardedModel, input: &str) -> Vec<(&'m String, &'m BatchEntry, u64)> {
    let mut reloads = Vec::new();
    for (batch, update) in model.counted(input).into_iter().flat_map(|found| &found.updates) {
        if update.change == Change::Reloaded
            && let Some(read) = model.entries(input).get(batch)
            && read.load_id == update.entry.load_id
        {
            reloads.push((batch, read, update.entry.rows_seen));
        }
    }
    reloads
}

/// Once a rebuild has passed its audit, with `rows` in the new table.
pub fn after_rebuild(
    session: &mut Session,
    model: &GuardedModel,
    open: &mut OpenRun,
    rows: u64,
) -> Result<()> {
    let Some(rebuild) = open.rebuild.as_ref().filter(|rebuild| rebuild.is_unedited) else { return Ok(()) };
    let before = open.old_table().and_then(|old| old.rows).unwrap_or(0);
    let removed = before.saturating_sub(rows);
    if removed == 0 || open.waived.is_some() || !open.unfilled.is_empty() {
        return Ok(());
    }
    let mut stale = Vec::new();
    for node in &model.lineage.between {
        if intake::is_stale(session, node)? {
            stale.push(node.label());
        }
    }
    let is_large = model.node.model_settings()?.max_delete.is_exceeded(removed, before);
    let advice = if !stale.is_empty() {
        format!("If {} was out of date, run it, and rebuild this model again", text::some_of(&stale))
    } else if is_large && !rebuild.follows_reloads {
        "If the table had collected them over time, as a daily copy does, restore it and set bronze_rehearse: true"
            .to_owned()
    } else {
        return Ok(());
    };
    let text = format!(
        "its last rebuild removed {} of its {}, though its SQL had not been edited. {advice}",
        text::number(removed),
        text::count(before, "row")
    );
    open.notices.push(Notice { text, until: None });
    Ok(())
}

/// Before an ordinary run of a model with `sync_all_columns`, which drops each column that its query stops giving.
/// Returns whether it is about to drop one.
pub fn watch_columns(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    open: &mut OpenRun,
    sql: &str,
) -> Result<bool> {
    let node = model.node;
    if !node.syncs_columns() {
        return Ok(false);
    }
    // An edit is backed up in any case, and a column that it drops is meant to go. But one that it renames is left
    // empty, and no rebuild can fill it from rows that Bronze has lost.
    open.reports_only_renames = model.is_edited();
    if model.is_edited() && model.bronze_losses(&mut session.warehouse, state)?.is_empty() {
        return Ok(false);
    }
    if model.is_edited() || node.is_python() || node.has_preamble() {
        let table = session.warehouse.table(&model.relation)?;
        open.columns_before =
            table.into_iter().flat_map(|table| table.columns).map(|column| column.name).collect();
        return Ok(false);
    }
    let Some((table, given)) = overwrites::both_sides(session, model, sql)? else { return Ok(true) };
    let dropped = table.columns.into_iter().filter(|column| Column::find(&given, &column.name).is_none());
    open.columns_before = dropped.map(|column| column.name).collect();
    Ok(!open.columns_before.is_empty())
}

pub fn after_ordinary_run(session: &mut Session, model: &GuardedModel, open: &mut OpenRun) -> Result<()> {
    if open.columns_before.is_empty() {
        return Ok(());
    }
    let Some(table) = session.warehouse.table(&model.relation)? else { return Ok(()) };
    let dropped = Vec::from_iter(open.columns_before.iter().filter(|name| table.column(name).is_none()));
    let has_new_column = table.columns.iter().any(|column| !open.columns_before.contains(&column.name));
    if !dropped.is_empty() && (has_new_column || !open.reports_only_renames) {
        let advice = if open.backup.is_some() { ". If it was needed, restore the model" } else { "" };
        let text = format!(
            "its last run dropped {} with all its history, because of on_schema_change: sync_all_columns{advice}",
            text::some_of(&dropped)
        );
        open.notices.push(Notice { text, until: None });
    }
    Ok(())
}
