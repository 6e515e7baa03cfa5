//! Gathering the evidence for the guard, and asking it. The hooks, `check` and `allow` all come this way.

mod facts;
mod inline;
mod permits;
mod rehearse;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

pub use permits::{grant_permit, waive};

use super::GuardedModel;
use crate::guard::window::Window;
use crate::guard::{self, Judgement, Rehearsal, Suspicion};
use crate::session::Session;
use crate::state::State;
use crate::state::open_run::RunPlan;
use crate::warehouse::Failure;

pub struct GuardRequest<'a, 'p> {
    /// With its inputs observed.
    pub model: &'a GuardedModel<'p>,
    pub plan: RunPlan,
    pub is_partial: bool,
    pub must_rehearse: bool,
    pub window: Option<Window>,
    /// The from-scratch SQL, where dbt has already compiled it against inputs that are up to date.
    pub sql: Option<String>,
}

pub struct GuardResult {
    pub judgement: Judgement,
    pub rows: Option<u64>,
    /// A statement failed on the way.
    pub met_error: bool,
}

impl<'a, 'p> GuardRequest<'a, 'p> {
    pub fn new(model: &'a GuardedModel<'p>, plan: RunPlan) -> Self {
        Self { model, plan, is_partial: false, must_rehearse: false, window: None, sql: None }
    }
}

/// Before a run, `rebuilt` has the unique ids of the models that it would build from scratch.
/// Parents must come before their children.
pub fn judge<'p>(
    session: &mut Session<'p>,
    state: &State,
    requests: &[GuardRequest<'_, 'p>],
    rebuilt: Option<&BTreeSet<&str>>,
) -> Result<Vec<GuardResult>> {
    let all_facts = facts::of_each(&mut session.warehouse, session.project, state, requests)?;
    let compiled = inline::compile(session, requests, &all_facts, rebuilt);
    let mut results: Vec<GuardResult> = Vec::new();
    let mut places: BTreeMap<&str, usize> = BTreeMap::new();
    for (request, mut facts) in requests.iter().zip(all_facts) {
        let model = request.model;
        facts.inherit(&model.lineage, |id| Some(&results[*places.get(id)?].judgement));
        let suspicion = Suspicion::of(&facts);
        let mut rehearsed = None;
        if suspicion.wants_rehearsal(&facts) {
            let sql = request.sql.clone().map_or_else(|| compiled.inlined(model.node), Ok);
            let outcome = sql.and_then(|sql| {
                rehearse::run(&mut session.warehouse, state, request, &facts, &suspicion, &sql)
            });
            rehearsed = Some(outcome.map_err(Failure::from));
        }
        let has_failed = matches!(rehearsed, Some(Err(_) | Ok(Rehearsal { keeping: Some(Err(_)), .. })));
        places.insert(&model.node.unique_id, results.len());
        results.push(GuardResult {
            met_error: has_failed || !facts.errors.is_empty(),
            rows: facts.rows,
            judgement: guard::judge(&facts, &suspicion, rehearsed.as_ref()),
        });
    }
    Ok(results)
}
