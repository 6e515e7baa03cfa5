//! The hooks on a snapshot. It is never rebuilt, but a run can close all its open rows, or start afresh after a drop.

use anyhow::{Result, bail};

use crate::app::Session;
use crate::app::snapshots::{PAST_THE_BRAKE, history};
use crate::project::Node;
use crate::run::settle::IN_WARN_MODE;
use crate::run::{DbtRun, judge};
use crate::state::events::{Cause, Event, EventKind};
use crate::state::models::{ModelState, Success};
use crate::state::open_run::Notice;
use crate::state::{State, records};
use crate::text;

pub fn guard(session: &mut Session, run: &DbtRun, node: &Node, has_table: bool) -> Result<()> {
    if !node.model_settings()?.guarded {
        return Ok(());
    }
    let state = &session.writable_state()?;
    if has_table && node.closes_absent_keys() {
        protect_open_rows(session, state, run, node)?;
        let purged = history::newly_purged(session, state, node)?;
        if !purged.is_empty() {
            let closed = history::count_closed_keys(session, state, node)?;
            session.remember_large(&purge_key(node), &(purged, closed))?;
        }
    }
    // A refusal would bring nothing back, and would miss the versions of today as well.
    if let Some(loss) = update(session, state, node, has_table, history::notice)? {
        session.warn(&format!("{}: {}", node.label(), history::warning(session.project, node, &loss)));
    }
    Ok(())
}

pub fn record(session: &mut Session, run: &DbtRun, node: &Node) -> Result<()> {
    if !history::is_guarded(node) || run.command == "clone" {
        return Ok(());
    }
    let state = &session.writable_state()?;
    let success = Success { at: state.now(), summary: "snapshot".to_owned() };
    let notice = closed_after_purge(session, state, node)?;
    let overridden =
        if node.closes_absent_keys() { session.recall_large(&override_key(node))? } else { None };
    update(session, state, node, true, |record, _| {
        record.last_success = Some(success);
        if let Some(notice) = notice {
            record.notices = vec![notice];
        }
        record.notices.retain(|notice| notice.until.is_some());
        record.notices.extend(overridden.map(|text| Notice { text, until: None }));
    })
}

/// Counts the table, lets `change` see that beside the record, and stores both.
fn update<T>(
    session: &mut Session,
    state: &State,
    node: &Node,
    has_table: bool,
    change: impl FnOnce(&mut ModelState, Option<u64>) -> T,
) -> Result<T> {
    super::where_writable(session, state, node, |session| {
        let (relation, warehouse) = (session.project.relation(node)?, &mut session.warehouse);
        let mut record = records::read(warehouse, state, &relation, &node.unique_id)?;
        let before = record.to_stored()?;
        let rows = has_table.then(|| warehouse.count_rows(&relation)).transpose()?;
        let outcome = change(&mut record, rows);
        history::take_size(&mut record, session.project, node, rows);
        if record.to_stored()? != before {
            records::save(warehouse, state, &mut record)?;
        }
        Ok(outcome)
    })
}

/// For the post-hook: the sources that have been purged, and how many keys were closed before this run.
fn purge_key(node: &Node) -> String {
    format!("closed after a purge {}", node.unique_id)
}

fn override_key(node: &Node) -> String {
    format!("overridden {}", node.unique_id)
}

/// Those keys may as well have been deleted, and no version is lost, so the run stands.
fn closed_after_purge(session: &mut Session, state: &State, node: &Node) -> Result<Option<Notice>> {
    if !node.closes_absent_keys() {
        return Ok(None);
    }
    let Some((purged, before)) = session.recall_large::<(Vec<String>, u64)>(&purge_key(node))? else {
        return Ok(None);
    };
    let keys @ 1.. = history::count_closed_keys(session, state, node)?.saturating_sub(before) else {
        return Ok(None);
    };
    let text = format!(
        "the run of {} closed {} after a purge of {}, so it may have taken them for deleted. Snapshot a model that \
         keeps purged keys instead",
        text::time(state.now()),
        text::count(keys, "key"),
        text::some_of(&purged)
    );
    session.warn(&format!("{}: {text}", node.label()));
    Ok(Some(Notice::while_backup_lasts(text, state.now(), session.project)))
}

fn protect_open_rows(session: &mut Session, state: &State, run: &DbtRun, node: &Node) -> Result<()> {
    let (name, relation) = (node.label(), session.project.relation(node)?);
    let (harm, remedy, cause) = if run.is_partial() {
        let harm = format!(
            "--empty or --sample gives the snapshot {name} only part of its input, and its hard_deletes setting would close \
             the row of every other key [partial-rebuild]"
        );
        let how = "add --exclude-resource-type snapshot, or use another target";
        (harm, format!("leave the snapshot alone    {how}"), None)
    } else if let Some(sql) = &run.sql
        && history::has_brake(node)?
        && let Some(table) = session.warehouse.table(&relation)?
        && let Some(harm) = history::large_delete(&mut session.warehouse, state, node, &table, sql)?
    {
        (harm, format!("if those keys are meant to go    {PAST_THE_BRAKE}"), Some(Cause::Unmeasured))
    } else {
        return Ok(());
    };
    let warns_only = judge::warns_only(session.project)?;
    let kind = if warns_only { EventKind::Overridden } else { EventKind::Refused };
    let event = Event { cause, ..Event::new(state, kind, &state.key(&relation), name, harm.clone()) };
    if warns_only {
        session.remember_large(&override_key(node), &format!("its last run {IN_WARN_MODE}: {harm}"))?;
        session.warn(&format!("{harm}. It is not stopped: refusals only warn here"));
        return super::where_writable(session, state, node, |session| {
            event.write(&mut session.warehouse, state)
        });
    }
    session.warehouse.after_rollback(|warehouse| event.write(warehouse, state))?;
    bail!("refused: {harm}\n\n  {remedy}")
}
