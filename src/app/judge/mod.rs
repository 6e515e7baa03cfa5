//! Gathering the evidence for the guard, and asking it. The hooks, `check` and `allow` all come this way.

mod inline;
mod own;
mod rehearse;
mod subject;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

pub use subject::{GuardedModel, GuardedModels, InputState};

use super::Session;
use crate::guard::trigger::{Trigger, Window};
use crate::guard::{self, Judgement, Suspicion, permit};
use crate::project::Project;
use crate::state::{State, permits};

/// One model's run, with what its Bronze inputs hold now, in the order of its lineage.
pub struct GuardRequest<'a, 'p> {
    pub subject: &'a GuardedModel<'p>,
    pub trigger: Trigger,
    pub holdings: Vec<Result<InputState, String>>,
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

/// Before a run, `rebuilt` has the unique ids of the models that it would build from scratch.
/// Parents must come before their children.
pub fn judge(
    session: &mut Session,
    state: &State,
    questions: &[GuardRequest],
    rebuilt: Option<&BTreeSet<&str>>,
) -> Result<Vec<GuardResult>> {
    let owns = own::count(&mut session.warehouse, questions);
    let mut all_facts = Vec::new();
    for (question, own) in questions.iter().zip(owns) {
        all_facts.push(question.subject.facts(session.project, state, question, own)?);
    }
    let compiled = inline::compile(session, questions, &all_facts, rebuilt);
    let mut answers: Vec<GuardResult> = Vec::new();
    let mut places: BTreeMap<&str, usize> = BTreeMap::new();
    for (question, mut facts) in questions.iter().zip(all_facts) {
        let subject = question.subject;
        facts.inherit(&subject.lineage, |id| Some(&answers[*places.get(id)?].judgement));
        let suspicion = Suspicion::of(&facts);
        let rehearsed = suspicion.wants_rehearsal(&facts).then(|| {
            let sql = question.sql.clone().map_or_else(|| compiled.inlined(subject.model), Ok)?;
            rehearse::run(&mut session.warehouse, question, &facts, &suspicion, &sql)
        });
        let rehearsed = rehearsed.map(|outcome| outcome.map_err(|error| format!("{error:#}")));
        let failed = |outcome: &Result<guard::Rehearsal, _>| {
            outcome.as_ref().map_or(true, |done| matches!(done.keeping, Some(Err(_))))
        };
        places.insert(&subject.model.unique_id, answers.len());
        answers.push(GuardResult {
            met_error: !facts.errors.is_empty() || rehearsed.as_ref().is_some_and(failed),
            rows: facts.rows,
            judgement: guard::judge(&facts, &suspicion, rehearsed.as_ref()),
        });
    }
    Ok(answers)
}

/// Applies permits and warn-only settings to the refusals among `judgements`, each with its table's key.
pub fn waive<'a>(
    session: &mut Session,
    state: &State,
    judgements: impl Iterator<Item = (&'a str, &'a mut Judgement)>,
) -> Result<()> {
    let warns_only = warns_only(session.project)?;
    let refused: Vec<_> = judgements.filter(|(_, judgement)| judgement.is_refused()).collect();
    let permits = match refused.as_slice() {
        [] => return Ok(()),
        [(key, _)] => permits::read(&mut session.warehouse, state, Some(key))?,
        _ => permits::read(&mut session.warehouse, state, None)?,
    };
    for (key, judgement) in refused {
        let own: Vec<_> = permits.iter().filter(|permit| permit.table_key == key).collect();
        permit::waive(judgement, &own, warns_only, state.now());
    }
    Ok(())
}

fn warns_only(project: &Project) -> Result<bool> {
    match &*std::env::var("BRONZEGUARD_MODE").unwrap_or_default().trim().to_lowercase() {
        "" => Ok(project.vars.warn_targets.contains(&project.target.name)),
        "warn" => Ok(true),
        other => bail!("BRONZEGUARD_MODE is {other}. Set it to warn, or unset it"),
    }
}
