//! The writes that are safe before a verdict: claiming the model, and freezing its inputs.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;

use super::{DbtRun, GuardedModel};
use crate::route::claim;
use crate::session::Session;
use crate::state::State;
use crate::state::models::{self, Claim};
use crate::warehouse::Warehouse;

/// Remembered once the invocation has claimed anything.
pub const HAS_CLAIMS: &str = "claimed";

/// An engine with one writer at a time needs no claim.
pub fn claim(session: &mut Session, state: &State, run: &DbtRun, model: &mut GuardedModel) -> Result<()> {
    if !session.warehouse.capabilities().has_other_writers {
        return Ok(());
    }
    model.record.claim = Some(free_claim(session, state, run, model)?);
    session.dbt.remember(HAS_CLAIMS, true.into())?;
    models::save(&mut session.warehouse, state, &mut model.record)
}

/// The claim that `run` may take. Fails if another run has the model.
pub fn free_claim(session: &Session, state: &State, run: &DbtRun, model: &GuardedModel) -> Result<Claim> {
    let ours = Claim {
        invocation: run.invocation.clone(),
        at: state.now(),
        machine: machine(),
        process: run.process,
    };
    if let Some(theirs) = &model.record.claim {
        let is_running = |process| Path::new(&format!("/proc/{process}")).exists();
        claim::check(&model.name(), theirs, &ours, session.project.vars.claim_minutes, is_running)?;
    }
    Ok(ours)
}

/// What a process id is unique within. Only Linux says: containers may share everything else.
fn machine() -> Option<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!("{} {}", boot.trim(), fs::read_link("/proc/self/ns/pid").ok()?.display()))
}

/// The drained changes wait in a table until a run records them.
pub fn drain(warehouse: &mut Warehouse, state: &State, model: &mut GuardedModel) -> Result<()> {
    model.feeds.iter_mut().try_for_each(|feed| feed.drain(warehouse, state))
}

pub fn freeze(warehouse: &mut Warehouse, model: &mut GuardedModel) -> Result<()> {
    let mut in_table = BTreeSet::new();
    if let Some(seed) = model.seed() {
        in_table = model.feeds[0].batches_in(warehouse, &seed)?;
    }
    for feed in &mut model.feeds {
        feed.freeze(warehouse)?;
        feed.hide_unfinished(warehouse, super::model::entries(&model.ledger, &feed.input.key), &in_table)?;
    }
    Ok(())
}
