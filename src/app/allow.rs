//! `allow`: recording that one rebuild may go ahead.

use anyhow::{Result, ensure};

use super::check::{self, Options};
use super::next_run::{self, NextRuns};
use super::{Session, snapshots};
use crate::guard::{Verdict, permit};
use crate::project::selection::Selection;
use crate::report::allow::{Allowance, Allowed};
use crate::report::check::{Check, Checked};
use crate::run::{brake, judge};
use crate::state::open_run::RunPlan;

/// Shows the loss of each selected model, and permits exactly that.
pub fn run(session: &mut Session, selection: &Selection, reason: &str, rehearse: bool) -> Result<Allowed> {
    ensure!(
        !reason.trim_matches(['…', ' ', '.']).is_empty(),
        "the reason is empty. Say why the loss is acceptable: it is kept with the permit"
    );
    let (snapshots, rest) = snapshots::split(session.project, selection);
    let mut allowed = Allowed::default();
    if let Some(rest) = rest {
        allowed.models = models(session, &rest, reason, rehearse)?;
    }
    if !snapshots.is_empty() && !selection.select.is_empty() {
        let state = session.writable_state()?;
        allowed.snapshots = snapshots::accept(session, &state, &snapshots, reason)?;
    }
    Ok(allowed)
}

fn models(
    session: &mut Session,
    selection: &Selection,
    reason: &str,
    rehearse: bool,
) -> Result<Vec<(Checked, Allowance)>> {
    let nodes = session.select_some(selection)?;
    if session.project.is_scratch() {
        let unjudged = Check::of_scratch_target(session.project, &nodes).models;
        return Ok(unjudged.into_iter().map(|model| (model, Allowance::NotRebuilt)).collect());
    }
    let state = session.writable_state()?;
    let options = Options { rehearse, backfill: true, ..Options::default() };
    let (mut preview, judgements) = check::judge_online(session, &state, &nodes, options)?;
    ensure!(
        !preview.models.is_empty(),
        "none of the selected models is incremental, so there is nothing to allow"
    );
    let control_rows = next_run::control_rows(session, &state)?;
    let mut tried = NextRuns::of(session, &state, &mut preview.models, &control_rows);
    let mut allowed = Vec::new();
    for model in &preview.models {
        let (mut plan, mut judgement) = judgements[&*model.node.unique_id].clone();
        let mut braked = brake::preview(&mut session.warehouse, session.project, model)?;
        tried.amend(model, &mut braked);
        let is_braked = plan.is_some() && braked.is_refused();
        if is_braked && !judgement.is_refused() {
            plan = Some(RunPlan::Incremental);
            judgement = braked;
        } else if is_braked {
            judgement.merge(braked);
        }
        let allowance = match permit::loss_shown(&judgement, model.node.is_microbatch()) {
            _ if !is_braked && !plan.is_some_and(RunPlan::is_judged) => Allowance::NotRebuilt,
            None => Allowance::NotMeasured,
            Some(_) if judgement.keep.is_some() && judgement.verdict == Verdict::Safe => {
                Allowance::KeepsHistory
            }
            Some(mut loss) => {
                permit::release_brake(&mut loss);
                let expiry = judge::grant_permit(&mut session.warehouse, &state, model, loss, reason)?;
                Allowance::Until(expiry, model.relation.clone())
            }
        };
        allowed.push((Checked::new(model.node, plan, judgement), allowance));
    }
    Ok(allowed)
}
