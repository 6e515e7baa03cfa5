//! Starting the ledger of tables that were built before the hooks.

use std::rc::Rc;

use anyhow::Result;

use super::Session;
use super::judge::{GuardedModel, GuardedModels};
use crate::project::{BronzeTable, Node};
use crate::state::{State, ledger, models};

/// Notes what Bronze holds for each such table, so that a later loss is noticed. Returns how many.
pub fn record_existing(session: &mut Session) -> Result<usize> {
    let (project, state) = (session.project, session.writable_state()?);
    let is_guarded =
        |model: &&Node| model.keeps_rows() && model.model_settings().is_ok_and(|settings| settings.guarded);
    let guarded: Vec<&Node> = project.models().filter(is_guarded).collect();
    let mut subjects = GuardedModels::gather(&mut session.warehouse, project, &state, &guarded)?;
    subjects.all.retain(|subject| subject.table.is_some() && is_unrecorded(&state, subject));
    let bronze: Vec<_> = subjects.all.iter().flat_map(|subject| subject.lineage.bronze.clone()).collect();
    subjects.count(&mut session.warehouse, &state, bronze)?;
    for subject in &subjects.all {
        let mut notes = subject.ledger.clone();
        let holdings = subjects.holdings(&mut session.warehouse, project, &state, subject);
        for (bronze, holding) in subject.lineage.bronze.iter().zip(holdings) {
            match holding {
                Ok(holding) => drop(notes.entry(state.key(&bronze.relation)).or_insert(holding.notes)),
                Err(error) => session.warn(&format!("{}: {error}", subject.model.label())),
            }
        }
        let mut record = models::ModelState {
            built: true,
            target: project.target.place(),
            unique_key: subject.model.key(),
            ..subject.record.clone()
        };
        ledger::note(&mut session.warehouse, &state, &record.key, &subject.ledger, &notes)?;
        models::save(&mut session.warehouse, &state, &mut record)?;
    }
    Ok(subjects.all.len())
}

/// Until a model runs under the hooks, a source may have been declared since it was recorded.
fn is_unrecorded(state: &State, subject: &GuardedModel) -> bool {
    let record = &subject.record;
    let has_run = record.last_success.is_some() || record.open.is_some();
    let is_noted = |bronze: &Rc<BronzeTable>| subject.ledger.contains_key(&state.key(&bronze.relation));
    record.revision == 0 || !(has_run || subject.lineage.bronze.iter().all(is_noted))
}
