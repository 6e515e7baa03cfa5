//! Adding what a trial of each model's next ordinary run shows to the verdicts that were reached without one.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Session;
use crate::guard::{self, Judgement};
use crate::project::lineage::Lineages;
use crate::route::control;
use crate::run::GuardedModel;
use crate::run::next_run::{Compiled, Forecast, Outcome};
use crate::session::HooksToRender;
use crate::state::State;
use crate::state::control::{ControlRow, ControlTable};

#[derive(Default)]
pub struct NextRuns {
    /// By unique id, for the models that would be stopped.
    stopped: BTreeMap<String, Outcome>,
    /// The SQL that dbt has compiled on the way, by unique id.
    pub compiled: BTreeMap<String, String>,
}

pub fn control_rows(session: &mut Session, state: &State) -> Result<Vec<ControlRow>> {
    let warehouse = &mut session.warehouse;
    ControlTable::find(warehouse, state)?.map_or(Ok(Vec::new()), |table| table.rows(warehouse))
}

impl NextRuns {
    /// Where a trial cannot be made, that is said, and the model's last run speaks for its next.
    pub fn of<'p>(
        session: &mut Session<'p>,
        state: &State,
        models: &mut [GuardedModel<'p>],
        control_rows: &[ControlRow],
    ) -> Self {
        let (mut wanted, mut trials) = (HooksToRender::new(), Vec::new());
        let (project, lineages) = (session.project, Lineages::new(session.project));
        // dbt would fail to compile such a model, and then give the SQL of none.
        let is_broken = |node| guard::broken_read(project, node, &lineages, &BTreeMap::new()).is_some();
        for model in models.iter_mut().filter(|model| is_worth_trying(model) && !is_broken(model.node)) {
            let row = control::row_of(&model.relation, control_rows, &state.control_table.plain());
            let replay = row.ok().flatten().and_then(ControlRow::request);
            trials.push((Forecast::prepare(session, state, model, replay, &mut wanted), model));
        }
        let compiled = Compiled::of(session, &wanted).unwrap_or_else(|error| {
            session
                .warn(&format!("could not compile the next run, so it may be refused unforeseen: {error:#}"));
            Compiled::default()
        });
        let mut stopped = BTreeMap::new();
        for (trial, model) in trials {
            match trial.and_then(|trial| trial.run(session, state, model, &compiled)) {
                Ok(Outcome::Judged(judgement)) if !judgement.is_refused() => {}
                Ok(outcome) => drop(stopped.insert(model.node.unique_id.clone(), outcome)),
                Err(error) => session.warn(&format!(
                    "{}: could not try its next run, so that may be refused unforeseen: {error:#}",
                    model.name()
                )),
            }
        }
        Self { stopped, compiled: compiled.sql }
    }

    /// `judgement` is that of the same run, without a trial.
    pub fn amend(&mut self, model: &GuardedModel, judgement: &mut Judgement) {
        match self.stopped.remove(&model.node.unique_id) {
            Some(Outcome::Judged(tried)) => *judgement = *tried,
            Some(Outcome::Refused(problem)) => judgement.findings.push(guard::refused_read(problem)),
            None => {}
        }
    }
}

/// What a stopped run has measured is exact, so a permit goes by that.
fn is_worth_trying(model: &GuardedModel) -> bool {
    let node = model.node;
    let is_ordinary = node.is_incremental()
        && node.keeps_rows()
        && !node.is_microbatch()
        && node.config.full_refresh != Some(true);
    is_ordinary
        && node.has_guard_hook()
        && node.model_settings().is_ok_and(|settings| settings.guarded)
        && model.table.is_some()
        && model.rows > Some(0)
        && model.inputs.values().all(Result::is_ok)
        && model.measured_loss(false).is_empty()
}
