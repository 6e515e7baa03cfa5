//! Taking a model for one run. DuckDB needs none of this: its file has one writer at a time.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::Run;
use crate::app::Session;
use crate::project::Project;
use crate::route::claim;
use crate::state::State;
use crate::state::models::{self, Claim, ModelState};

/// Remembered once the invocation has claimed anything.
pub const TAKEN: &str = "claimed";

pub fn take(
    session: &mut Session,
    state: &State,
    run: &Run,
    model: &str,
    record: &mut ModelState,
) -> Result<()> {
    if !session.warehouse.dialect.capabilities().has_other_writers {
        return Ok(());
    }
    record.claim = Some(check_free(session.project, state, run, model, record)?);
    session.dbt.remember(TAKEN, true.into())?;
    models::save(&mut session.warehouse, state, record)
}

/// Returns the claim that `run` may take.
pub fn check_free(
    project: &Project,
    state: &State,
    run: &Run,
    model: &str,
    record: &ModelState,
) -> Result<Claim> {
    let ours = Claim {
        invocation: run.invocation.clone(),
        at: state.now(),
        machine: machine(),
        process: run.process,
    };
    if let Some(held) = &record.claim {
        claim::check(model, held, &ours, project.vars.claim_minutes, |process| {
            Path::new(&format!("/proc/{process}")).exists()
        })?;
    }
    Ok(ours)
}

/// What a process id is unique within. Only Linux says: containers may share everything else.
fn machine() -> Option<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!("{} {}", boot.trim(), fs::read_link("/proc/self/ns/pid").ok()?.display()))
}
