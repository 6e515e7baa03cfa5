//! Starting the ledger of tables that were built before the hooks.

use std::rc::Rc;

use anyhow::Result;

use super::Session;
use crate::evidence::rebatch;
use crate::project::{BronzeTable, Node};
use crate::run::observe::Preview;
use crate::run::{GuardedModel, intake};
use crate::state::{State, ledger, records};

/// Makes anew any of the state's tables that has been dropped.
pub fn repair_state(session: &mut Session) -> Result<()> {
    let repaired = State::repair(&mut session.warehouse, session.project)?;
    if !repaired.is_empty() {
        session.warn(&format!(
            "the state had lost its table {}, which is made anew. What it held is not known",
            repaired.join(", ")
        ));
    }
    Ok(())
}

/// Records what Bronze holds for each such table, so that a later loss is noticed. Returns how many.
pub fn record_existing(session: &mut Session) -> Result<usize> {
    record(session, false)
}

/// The same, and afresh for each table that has run without the plugin since it was last recorded. Such a ledger never
/// counts as complete, but it tells a later reload from a loss.
pub fn record_unwatched(session: &mut Session) -> Result<()> {
    record(session, true).map(drop)
}

fn record(session: &mut Session, renews_unwatched: bool) -> Result<usize> {
    let is_renewed = |model: &GuardedModel| {
        let record = &model.record;
        renews_unwatched && record.storage.is_unwatched && record.open.is_none() && record.feeds.is_empty()
    };
    let project = session.project;
    let state = &session.writable_state()?;
    let is_guarded =
        |node: &&Node| node.keeps_rows() && node.model_settings().is_ok_and(|settings| settings.guarded);
    let guarded: Vec<&Node> = project.models().filter(is_guarded).collect();
    let mut preview = Preview::of(&mut session.warehouse, project, state, &guarded)?;
    preview
        .models
        .retain(|model| model.table.is_some() && (is_renewed(model) || is_unrecorded(state, model)));
    preview.count(&mut session.warehouse, project, state, &[], |_| true)?;
    let mut recorded = 0;
    for model in &mut preview.models {
        let has_run = model.record.last_success.is_some();
        let new =
            if is_renewed(model) { model.lineage.bronze.clone() } else { lacking_ledgers(state, model) };
        let mut after = model.ledger.clone();
        for bronze in &new {
            let key = state.key(&bronze.relation);
            match &model.inputs[&key] {
                Ok(found) if found.entries.is_empty() => {}
                Ok(found) => {
                    after.insert(key.clone(), found.entries.clone());
                    model.record.batched_by.insert(key, rebatch::batched_by(&found.counts.columns));
                }
                Err(error) => session.warn(&format!("{}: {error}", model.name())),
            }
        }
        let mut seen = new.iter().filter_map(|bronze| model.record.inputs.get(&state.key(&bronze.relation)));
        let has_lost_rows = seen.any(|seen| seen.lost_rows > 0);
        if model.record.revision > 0
            && after.len() == model.ledger.len()
            && !has_lost_rows
            && !is_renewed(model)
        {
            continue;
        }
        for key in new.iter().map(|bronze| state.key(&bronze.relation)) {
            let batches = after.get(&key).map_or(0, |entries| entries.len());
            model.record.inputs.entry(key).or_default().batches = batches;
        }
        if !has_run {
            model.record.built = true;
            model.record.target = project.target.place();
            model.record.unique_key = model.node.key();
        }
        ledger::record_changes(
            &mut session.warehouse,
            state,
            &model.record.key,
            [&model.ledger, &after],
            ledger::Superseded::Deleted,
        )?;
        model.ledger = after;
        intake::at_init(session, state, model, &new)?;
        records::save(&mut session.warehouse, state, &mut model.record)?;
        recorded += 1;
    }
    Ok(recorded)
}

/// A source may have been declared since the table was recorded. An unfinished run is left to its next.
fn is_unrecorded(state: &State, model: &GuardedModel) -> bool {
    model.record.revision == 0 || (model.record.open.is_none() && !lacking_ledgers(state, model).is_empty())
}

/// `read()` keeps the ledgers of its own inputs.
fn lacking_ledgers(state: &State, model: &GuardedModel) -> Vec<Rc<BronzeTable>> {
    let mut lacking = model.lineage.bronze.clone();
    lacking.retain(|bronze| {
        let key = state.key(&bronze.relation);
        !model.ledger.contains_key(&key) && !model.record.feeds.contains_key(&key)
    });
    lacking
}
