//! What is left to do of a run that never reached the end of its post-hook.

use anyhow::Result;

use super::{GuardedModel, settle};
use crate::session::Session;
use crate::state::State;
use crate::state::models::ModelState;
use crate::state::open_run::{OpenRun, Phase};
use crate::warehouse::{Capabilities, Table};

/// Whether a build from scratch has replaced the table.
pub fn has_landed(open: &OpenRun, table: Option<&Table>) -> bool {
    let Some(table) = table else { return false };
    open.rebuild.is_some()
        && (open.phase != Phase::Prepared
            || open.old_table().is_none_or(|old| old.identity != table.identity))
}

/// Where dbt commits a write and its post-hook together, an unfinished run wrote nothing.
pub fn may_lack_batches(record: &ModelState, engine: &Capabilities) -> bool {
    record.may_lack_batches || (record.open.is_some() && engine.has_other_writers)
}

/// An ordinary run needs no finishing: what it was served is still pending.
pub fn run(session: &mut Session, state: &State, model: &mut GuardedModel) -> Result<()> {
    let Some(open) = model.record.open.clone() else { return Ok(()) };
    model.record.may_lack_batches = may_lack_batches(&model.record, session.warehouse.capabilities());
    if open.rebuild.is_some() && has_landed(&open, session.warehouse.table(&model.relation)?.as_ref()) {
        session.info(&format!("{}: finishing a rebuild that was cut short", model.name()));
        settle::run(session, state, model, open, true)?;
    }
    Ok(())
}
