//! Giving permits, and letting the refusals go ahead that a permit or warn mode covers.

use anyhow::{Result, bail};
use jiff::Timestamp;

use crate::guard::{Judgement, permit};
use crate::project::Project;
use crate::run::{GuardedModel, upserts};
use crate::session::Session;
use crate::state::permits::{self, Loss, Permit};
use crate::state::{State, events};
use crate::text;
use crate::warehouse::{Warehouse, sql};

/// Returns when it expires.
pub fn grant_permit(
    warehouse: &mut Warehouse,
    state: &State,
    model: &GuardedModel,
    loss: Loss,
    reason: &str,
) -> Result<Timestamp> {
    let mut conditions = upserts::conditions(warehouse, model)?;
    for found in model.inputs.values().flatten() {
        conditions.extend(found.counts.still_holds(warehouse)?);
    }
    let now = state.now();
    let permit = Permit {
        id: text::digest(&format!("{} {now}", model.record.key)),
        table_key: model.record.key.clone(),
        unique_id: model.node.unique_id.clone(),
        loss,
        still_valid: sql!(permit_is_still_valid, conditions).render(warehouse.dialect)?,
        granted_by: events::user(),
        reason: reason.trim().to_owned(),
        granted_at: now,
        expires_at: now + permit::LIFETIME,
        spent_at: None,
    };
    permits::grant(warehouse, state, &permit)?;
    Ok(permit.expires_at)
}

/// Applies permits and warn-only settings to the refusals among `judgements`, each with its table's key.
pub fn waive<'a>(
    session: &mut Session,
    state: &State,
    judgements: impl IntoIterator<Item = (&'a str, &'a mut Judgement)>,
) -> Result<()> {
    waive_at(session, state, judgements, state.now())
}

/// With the permits that were open at `moment`.
pub fn waive_at<'a>(
    session: &mut Session,
    state: &State,
    judgements: impl IntoIterator<Item = (&'a str, &'a mut Judgement)>,
    moment: Timestamp,
) -> Result<()> {
    let warns_only = warns_only(session.project)?;
    let refused: Vec<_> = judgements.into_iter().filter(|(_, judgement)| judgement.is_refused()).collect();
    let permits = match refused.as_slice() {
        [] => return Ok(()),
        [(key, _)] => permits::read(&mut session.warehouse, state, Some(key))?,
        _ => permits::read(&mut session.warehouse, state, None)?,
    };
    for (key, judgement) in refused {
        let own: Vec<_> = permits.iter().filter(|permit| permit.table_key == key).collect();
        permit::waive(judgement, &own, warns_only, moment);
    }
    Ok(())
}

pub fn warns_only(project: &Project) -> Result<bool> {
    let (vars, target) = (&project.vars, &project.target.name);
    let is_asked = match &*std::env::var("BRONZEGUARD_MODE").unwrap_or_default().trim().to_lowercase() {
        "" => false,
        "warn" => true,
        other => bail!("BRONZEGUARD_MODE is {other}. Set it to warn, or unset it"),
    };
    Ok(vars.warn_targets.contains(target) || (is_asked && !vars.is_enforced(target)))
}
