//! `guard()`: whether a model's pre-hook has work to do, and which reading of its record it starts from.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Deserialize;

use super::pre_hook::PreHook;
use crate::app::Session;
use crate::project::{Node, ResourceType};
use crate::route::reading::Reading;
use crate::run::plan::{self, Observed};
use crate::run::{self, DbtRun, GuardedModel, prefetch};
use crate::state::open_run::RunPlan;
use crate::state::records::Outdated;
use crate::state::{State, records};

/// What dbt is about to act on.
#[derive(Deserialize)]
pub struct Call {
    has_table: bool,
    full_refresh: bool,
}

/// Returns SQL for dbt to run in the model's own transaction, which is usually none.
pub fn run<'p>(session: &mut Session<'p>, run: &DbtRun, call: &Call) -> Result<String> {
    let (project, is_clone) = (session.project, run.command == "clone");
    let node = run.model(project)?;
    if node.resource_type == ResourceType::Snapshot {
        return super::snapshot::guard(session, run, node, call.has_table).map(|()| String::new());
    }
    if node.is_incremental() {
        super::expect_recalls(session, node, true)?;
    }
    // The project and the model may each have the hook, and the first call does the work.
    if node.guard_hooks() > 1 && session.dbt.recall(&super::open_run_key(node))?.is_some() {
        return Ok(String::new());
    }
    let mut readings = Vec::new();
    if node.is_incremental() && !is_clone {
        readings = Reading::all_in(run.sql.as_deref().unwrap_or_default(), project, node)?;
    }
    let is_guarded = node.model_settings()?.guarded;
    let is_left_alone = !is_guarded && readings.is_empty();
    if !is_left_alone && call.has_table && session.warehouse.capabilities().has_roles {
        // Hidden state would pass for none, and a table that was incremental for one that never was. Only creating it tells.
        session.writable_state()?;
    }
    if (is_left_alone || !node.keeps_rows()) && !has_record(session, node)? {
        return Ok(String::new());
    }
    let state = &session.writable_state()?;
    super::where_writable(session, state, node, |session| {
        if is_left_alone {
            records::mark_unwatched(&mut session.warehouse, state, &state.key(&project.relation(node)?))?;
            return Ok(String::new());
        }
        let observed = Observed {
            has_table: call.has_table,
            was_built: true,
            full_refresh: call.full_refresh,
            full_refresh_flag: run.full_refresh_flag,
            is_clone,
            is_partial: run.is_partial(),
            feeds: None,
        };
        let attempt =
            |session: &mut Session<'p>, model: GuardedModel<'p>, prefetched_ledger, prefetched_rows| {
                if model.record.revision == 0 {
                    run::policies::check_state(session, state)?;
                }
                let observed = Observed { was_built: model.record.built, ..observed.clone() };
                let mut hook = PreHook::new(session, state, run, model, observed, is_guarded);
                hook.prefetched_ledger = prefetched_ledger;
                hook.prefetched_rows = prefetched_rows;
                match hook.begin(!readings.is_empty())? {
                    Some(plan) => hook.prepare(plan, if run.is_partial() { &[] } else { &readings }),
                    None => Ok(String::new()),
                }
            };
        let table = project.relation(node)?;
        let is_ordinary = plan::of(node, &observed) == Some(RunPlan::Incremental);
        if !is_ordinary || node.may_change_columns() || node.has_other_hooks() {
            // Its own pre-hooks may have altered it already.
            prefetch::forget_table(session, &table)?;
        }
        if is_ordinary && let Some(found) = prefetch::model(session, state, node, !readings.is_empty())? {
            match attempt(
                session,
                found.model,
                found.ledger,
                found.rows.filter(|_| run.left_alone.contains(&node.unique_id)),
            ) {
                Err(error) if error.is::<Outdated>() => {}
                outcome => return outcome,
            }
        }
        let counted = call.has_table.then_some(&table);
        let model =
            GuardedModel::read_each(&mut session.warehouse, project, state, &[node], counted)?.remove(0);
        attempt(session, model, None, None)
    })
}

/// Asked once for all the views and tables of a run.
pub(super) fn has_record(session: &mut Session, node: &Node) -> Result<bool> {
    let state = State::locate(session.project)?;
    let keys: BTreeSet<String> = session.once(&format!("records {}", state.schema()), |session| {
        let state = session.read_state()?;
        records::keys(&mut session.warehouse, &state)
    })?;
    Ok(session.project.relation(node).is_ok_and(|relation| keys.contains(&state.key(&relation))))
}
