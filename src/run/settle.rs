//! Closing a run whose write has landed: in its post-hook, or in the next pre-hook if that never came.

use anyhow::Result;

use super::{GuardedModel, edits, parent_deletes};
use crate::feed::{self, Objects};
use crate::session::Session;
use crate::state::events::EventKind;
use crate::state::intake::{Intake, Knowledge};
use crate::state::models::{Coverage, Drift, GivenUp, ModelState, Size, Success};
use crate::state::open_run::{Clearance, NewTable, Notice, OpenRun, Rebuild, RunPlan};
use crate::state::{State, backups, ledger, permits, records};
use crate::warehouse::Warehouse;
use crate::{route, text};

pub const IN_WARN_MODE: &str = "went ahead in warn mode";

pub struct Ending {
    /// The table's rows now, if they have been counted.
    pub rows: Option<u64>,
    /// How many of those `keep` has carried over.
    pub kept: Option<u64>,
    /// This is not the run's own post-hook.
    pub is_late: bool,
}

/// Only what it leaves behind shows whether a custom materialization keeps rows. Returns whether there is a table.
pub fn has_table(warehouse: &mut Warehouse, model: &GuardedModel, open: &mut OpenRun) -> Result<bool> {
    if model.node.is_incremental() && open.plan != RunPlan::Clone {
        return Ok(true);
    }
    let has_table = warehouse.table(&model.relation)?.is_some_and(|table| !table.is_view);
    if !has_table && let Some(rebuild) = &mut open.rebuild {
        rebuild.leaves = NewTable::NotIncremental;
    }
    Ok(has_table)
}

pub fn run(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    mut open: OpenRun,
    mut ending: Ending,
) -> Result<()> {
    if ending.rows.is_none() && has_table(&mut session.warehouse, model, &mut open)? {
        ending.rows = Some(session.warehouse.count_rows(&model.relation)?);
    }
    if let Some(replay) = &open.replay {
        super::control_table(session, state)?.set(&mut session.warehouse, &replay.row, None, Some(replay))?;
    }
    super::windows::doubt_outstanding(session, state, model, &open)?;
    let events = report(session, model, &mut open, &ending);
    let warehouse = &mut session.warehouse;
    let is_retired = open.rebuild.as_ref().is_some_and(|rebuild| rebuild.leaves == NewTable::NotIncremental);
    record_size(warehouse, state, model, &open, ending.rows)?;
    let settles_keys = !model.record.feeds.is_empty() && (open.served.is_some() || open.rebuild.is_some());
    let must_be_whole = (settles_keys && !only_clears_pending(&model.record, &open))
        || open.clearance == Clearance::Permit
        || open
            .rebuild
            .as_ref()
            .is_some_and(|rebuild| rebuild.forgets_missing || rebuild.leaves != NewTable::Whole);
    // An ordinary run that was backed up just in case has removed nothing that needs it.
    let spare_backup = open.backup.take_if(|_| open.backup_is_precaution && open.waived.is_none());
    warehouse.transaction_if(must_be_whole, |warehouse| {
        for (kind, detail) in events {
            model.event(state, kind, detail).write(warehouse, state)?;
        }
        // A retry of the failed windows is the same run, and needs the same permit.
        if open.clearance == Clearance::Permit && (open.unfilled.is_empty() || open.rebuild.is_some()) {
            permits::spend(warehouse, state, &model.record.key)?;
        }
        if is_retired {
            return records::remove(warehouse, state, &model.record.key);
        }
        edits::settle(warehouse.dialect, model, &open, ending.is_late);
        if parent_deletes::may_have_removed_keys(model, &open, warehouse.capabilities()) {
            model.record.removed_keys_at = Some(state.now());
        }
        let old_keys = feed::kept_under_old_keys(&model.record, ending.kept);
        if settles_keys {
            feed::settle::pending(warehouse, state, &mut model.record, &open)?;
        }
        if let Some(rebuild) = &open.rebuild {
            start_afresh(warehouse, state, model, rebuild, ending.is_late)?;
        }
        model.record.drift.extend(old_keys.map(|problem| (Drift::MismatchedKeys, problem)));
        if open.rebuild.is_none() && open.plan != RunPlan::Idle {
            super::keep::note_ordinary_run(&mut model.record, model.node);
        }
        if open.has_lost_its_backup {
            let problem = "the backup of its last rebuild was dropped before the audit, so that rebuild may have lost rows. Rebuild it to accept that";
            model.record.drift.insert(Drift::LostByRun, problem.to_owned());
        }
        model.record.definition = Some(model.node.definition());
        close(&mut model.record, open, state.now(), ending.is_late);
        // Models without `read()` take no claim. Where two of their runs overlap, the later one records.
        match must_be_whole || !model.record.feeds.is_empty() || !warehouse.capabilities().has_other_writers {
            true => records::save(warehouse, state, &mut model.record),
            false => records::try_save(warehouse, state, &mut model.record).map(drop),
        }
    })?;
    let record = &mut model.record;
    if let Some(backup) = backups::find(warehouse, state, &record.key, spare_backup.as_ref())? {
        backups::remove(warehouse, state, &backup)?;
    }
    if is_retired {
        let blank = ModelState::among(&Default::default(), record.key.clone(), &record.unique_id);
        for feed in std::mem::replace(record, blank).feeds.values() {
            Objects::new(state, warehouse.dialect, &feed.object_suffix).drop(warehouse)?;
        }
    }
    Ok(())
}

/// Whether the run has found nothing that its record must keep. Then it may die between its two writes, and lose nothing.
fn only_clears_pending(record: &ModelState, open: &OpenRun) -> bool {
    let served_all =
        open.served.as_ref().is_some_and(|served| served.protected_keys + served.unjoined_keys == 0);
    open.plan == RunPlan::Incremental
        && served_all
        && record.drift.is_empty()
        && open.marked_inputs.is_empty()
        && open.clearance == Clearance::NotJudged
        && open.loses.is_empty()
        && open.notices.is_empty()
}

/// Also settles a loss outside dbt that this run has found: it is made good, or else it is drift.
fn record_size(
    warehouse: &mut Warehouse,
    state: &State,
    model: &mut GuardedModel,
    open: &OpenRun,
    rows: Option<u64>,
) -> Result<()> {
    let last_run = model.record.last_success.as_ref().map(|success| success.at);
    let found_a_loss =
        model.record.given_up.iter().any(|loss| loss.is_outside_dbt && Some(loss.at) > last_run);
    let has_lossy_input = found_a_loss
        && (model.record.inputs.values().any(|seen| seen.lost_rows > 0)
            || !model.bronze_losses(warehouse, state)?.is_empty());
    let record = &mut model.record;
    let had = record.size.as_ref().map_or(0, |size| size.rows);
    let is_made_good = open.served.as_ref().is_some_and(|served| served.refills_from_whole_inputs)
        || open.rebuild.as_ref().is_some_and(|rebuild| rebuild.has_whole_inputs);
    // New rows can make up the count. Without `read()`, only a table that was empty is sure to have been read afresh.
    let may_hide_the_loss = match &open.served {
        Some(served) => served.lacks_history,
        None => open.rows_before > Some(0) || has_lossy_input,
    };
    if !is_made_good && (open.rebuild.is_some() || open.plan == RunPlan::Refill) {
        // The ledgers now forget what the table no longer reflects, so its inputs will next look whole.
        record.given_up.iter_mut().for_each(|loss| loss.is_final = loss.is_outside_dbt);
    }
    if is_made_good {
        record.given_up.retain(|loss| !loss.is_outside_dbt || loss.is_final);
        record.drift.remove(&Drift::LostOutsideDbt);
    } else if found_a_loss && (rows < Some(had) || may_hide_the_loss) {
        let lost = text::count(had.saturating_sub(open.rows_before.unwrap_or(0)), "row");
        let problem = match open.plan {
            RunPlan::Refill => format!(
                "it lost {lost} outside dbt, and its inputs lack some of what it needs to refill them. Rebuild it to accept that"
            ),
            _ => format!(
                "it lost {lost} outside dbt, and an ordinary run does not bring them back. Rebuild it"
            ),
        };
        record.drift.insert(Drift::LostOutsideDbt, problem);
    }
    if open.rebuild.is_none() && record.lacks_rows_that_it_read() {
        record.intake.uncheck();
    }
    let mut identity = record.size.take().and_then(|size| size.identity);
    if open.rebuild.is_some() && warehouse.capabilities().has_table_identity {
        identity = warehouse.table(&model.relation)?.and_then(|table| table.identity);
    }
    if model.node.writes_after_record() || open.is_trimmed_later {
        record.rows_before_hooks = rows;
    } else {
        record.rows_before_hooks = None;
        record.size = rows.map(|rows| Size { rows, identity });
    }
    Ok(())
}

fn close(record: &mut ModelState, open: OpenRun, now: jiff::Timestamp, is_late: bool) {
    record.outstanding = super::windows::outstanding_after(record, &open);
    record.asked_deletes = super::windows::asked_after(record, &open);
    if open.rebuild.is_some() && open.keep().is_none() {
        record.notices.clear();
        record.built_at = Some(open.started);
    }
    if open.rebuild.is_some() || record.unique_key.is_empty() {
        record.unique_key = open.unique_key;
    }
    if !is_late {
        record.claim = None;
        record.may_lack_keys = false;
    }
    let given_up =
        |(source, batches)| GivenUp { at: now, source, batches, is_outside_dbt: false, is_final: false };
    record.given_up.extend(open.loses.into_iter().map(given_up));
    record.followed.extend(open.followed);
    record.followed_alterations.extend(open.altered_parents);
    let is_repeated = |old: &Notice| open.notices.iter().any(|notice| notice.text == old.text);
    record.notices.retain(|old| old.until > Some(now) && !is_repeated(old));
    record.notices.extend(open.notices);
    record.last_backup = open.backup.or(record.last_backup.take());
    if open.unfilled.is_empty() {
        record.last_success = Some(Success { at: now, summary: open.summary });
    }
    record.feeds.values_mut().for_each(|feed| feed.parent_removed_nothing = feed.parent_mark.is_some());
    record.built = true;
    record.open = None;
}

fn start_afresh(
    warehouse: &mut Warehouse,
    state: &State,
    model: &mut GuardedModel,
    rebuild: &Rebuild,
    is_late: bool,
) -> Result<()> {
    model.record.built_from = Some(model.logic());
    model.record.copied_columns = Some(super::displaced::copied_columns(warehouse, model)?);
    let record = &mut model.record;
    record.drift.clear();
    record.repeats_keys = None;
    record.was_trimmed &= rebuild.keep.is_some();
    if rebuild.has_whole_inputs {
        record.altered = None;
    }
    record.filled = model.node.model_settings()?.fill;
    record.kept.read_since_fill.clear();
    record.kept.changed_since_fill.clear();
    if rebuild.leaves != NewTable::Whole {
        // The next run must read everything, and the ledger cannot say what a sample took.
        record.feeds.clear();
        record.inputs.clear();
        record.recorded_counts.clear();
        record.covered_inputs.clear();
        record.intake = Intake::afresh(&rebuild.inputs, Knowledge::Sampled);
        if rebuild.leaves == NewTable::Empty {
            record.covered_inputs.clone_from(&rebuild.inputs);
            record.intake = Intake::afresh(&rebuild.inputs, Knowledge::Checked);
        }
        return ledger::remove(warehouse, state, &record.key);
    }
    if rebuild.forgets_missing {
        let ledger = ledger::forget_missing(warehouse, state, &record.key, rebuild)?;
        record.recorded_counts.retain(|input, _| rebuild.inputs.contains(input));
        record.batched_by.values_mut().for_each(|batched_by| batched_by.purged_rows.clear());
        for (key, seen) in &mut record.inputs {
            seen.batches = ledger.get(key).map_or(0, |entries| entries.len());
            seen.lost_rows = 0;
        }
    }
    // Kept rows may be older than the ledger.
    if rebuild.keep.is_none() {
        record.covered_inputs.clone_from(&rebuild.inputs);
        record.may_lack_batches &= is_late;
        record.outdated_columns.clear();
        record.kept = Default::default();
        for feed in record.feeds.values_mut() {
            feed.coverage = Coverage::Complete;
            if !std::mem::take(&mut feed.older_keys).is_unlisted() {
                warehouse.empty(&Objects::new(state, warehouse.dialect, &feed.object_suffix).older)?;
            }
        }
    }
    record.feeds.values_mut().for_each(|feed| feed.is_key_proven = false);
    Ok(())
}

/// Tells the user what the run has done to the table, and returns the same for the log.
fn report(
    session: &mut Session,
    model: &GuardedModel,
    open: &mut OpenRun,
    ending: &Ending,
) -> Vec<(EventKind, String)> {
    let name = model.name();
    let mut sizes = String::new();
    if let Some((before, after)) = open.old_table().map_or(open.rows_before, |old| old.rows).zip(ending.rows)
    {
        sizes = format!(": {} before, {} after", text::count(before, "row"), text::number(after));
    }
    if let Some(kept) = ending.kept {
        sizes += &format!(", {} of them kept from lost batches", text::number(kept));
    }
    let outstanding = super::windows::outstanding_after(&model.record, open);
    if !outstanding.is_empty() {
        let warning =
            crate::report::windows::outstanding(model.node, &session.project.target.name, &outstanding);
        session.warn(&format!("{name}: {warning}"));
    }
    if !open.unfilled.is_empty() {
        sizes =
            format!(" in part, without its windows {}{sizes}", crate::report::windows::named(&open.unfilled));
    }
    if let Some(problem) =
        model.record.drift.get(&Drift::LackingKeys).filter(|_| model.is_edited() && open.rebuild.is_none())
    {
        session.warn(&format!("{name}: {problem}"));
    }
    for notice in &open.notices {
        session.warn(&format!("{name}: {}", notice.text));
    }
    let mut events = Vec::new();
    if let Some(waived) = &open.waived {
        let is_permit = open.clearance == Clearance::Permit;
        let (kind, how) = if is_permit {
            (EventKind::Permitted, "used its permit")
        } else {
            (EventKind::Overridden, IN_WARN_MODE)
        };
        events.push((kind, format!("{how}{sizes}. {waived}")));
        open.summary += &format!(", {how}{sizes}");
    }
    if let Some(replay) = &open.replay {
        events.push((EventKind::Replayed, format!("replayed {}", route::range(replay))));
    }
    let is_rebuilt = open.rebuild.is_some() && open.plan.is_judged();
    if is_rebuilt {
        events.push((EventKind::Rebuilt, format!("was rebuilt{sizes}")));
    }
    if !sizes.is_empty() && (is_rebuilt || open.waived.is_some() || !open.notices.is_empty()) {
        let undo = if open.backup.is_some() && session.project.vars.backup_days > 0 {
            format!(
                ". To undo: bronzeguard restore {} --target {}",
                text::shell_word(&name),
                text::shell_word(&session.project.target.name)
            )
        } else if is_rebuilt && open.backup.is_none() && open.clearance != Clearance::NotJudged {
            ". It has no backup, so it was not audited".to_owned()
        } else {
            String::new()
        };
        session.info(&format!("{name} {}{sizes}{undo}", if is_rebuilt { "was rebuilt" } else { "has run" }));
    }
    events
}
