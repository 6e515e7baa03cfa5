//! Trying a model's next ordinary run without making it, for `status`, `check --ordinary-run` and `allow`.
//!
//! Nothing here writes. Most models need no trial, and the SQL of the others comes from one `dbt compile`.

mod as_in_a_run;
mod hooks;
mod removals;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::acquire::Glance;
use super::between::Between;
use super::{GuardedModel, brake, observe, overwrites, partial_totals, policies, verdict};
use crate::feed::{self, Feed};
use crate::guard::ordinary::{self, OrdinaryRun};
use crate::guard::{self, Judgement};
use crate::project::lineage::Lineages;
use crate::project::{Node, Project};
use crate::route::changes::Update;
use crate::session::{CompiledModel, HooksToRender, Session};
use crate::state::State;
use crate::state::control::ReplayRequest;
use crate::state::open_run::RunPlan;
use crate::text;
use crate::warehouse::{Sql, sql, sql_text};
use hooks::Hooks;

pub enum Outcome {
    /// What the rules make of the rows that it would remove.
    Judged(Box<Judgement>),
    /// No permit would let it go ahead.
    Refused(String),
}

/// What a trial of one model needs.
pub struct Forecast {
    replay: Option<ReplayRequest>,
    hooks: Hooks,
    /// Its query may remove rows that the run would be stopped for.
    may_remove_many: bool,
    needs_sql: bool,
}

/// What dbt has compiled for all the trials.
#[derive(Default)]
pub struct Compiled {
    models: BTreeMap<String, CompiledModel>,
    /// By unique id.
    pub sql: BTreeMap<String, String>,
}

impl Compiled {
    pub fn of(session: &mut Session, wanted: &HooksToRender) -> Result<Self> {
        if wanted.is_empty() {
            return Ok(Self::default());
        }
        session.warehouse.release();
        let mut wanted = wanted.clone();
        // One model that does not compile fails the command, so the others are tried again without it.
        let models = loop {
            let error = match session.dbt.compile_next_run(&wanted) {
                Ok(models) => break models,
                Err(error) => format!("{error:#}"),
            };
            let (project, lineages) = (session.project, Lineages::new(session.project));
            let is_named =
                |node: &Node| !node.original_file_path.is_empty() && error.contains(&node.original_file_path);
            let is_broken = |id: &String| {
                let Ok(node) = project.node(id) else { return false };
                is_named(node)
                    || lineages.of(node).is_ok_and(|lineage| lineage.between.into_iter().any(is_named))
            };
            let broken = Vec::from_iter(wanted.extract_if(.., |id, _| is_broken(id)).map(|(id, _)| id));
            ensure!(!broken.is_empty() && !wanted.is_empty(), "{error}");
            let names = Vec::from_iter(broken.iter().filter_map(|id| Some(project.node(id).ok()?.label())));
            session.warn(&format!(
                "could not compile the next run of {}, so that may be refused unforeseen: {error}",
                text::some_of(&names)
            ));
        };
        let sql = models.iter().map(|(id, compiled)| (id.clone(), compiled.sql.clone())).collect();
        Ok(Self { models, sql })
    }
}

impl Forecast {
    /// For a model that has a table with rows, and whose inputs have been counted. Adds what dbt must compile to `wanted`.
    pub fn prepare(
        session: &mut Session,
        state: &State,
        model: &mut GuardedModel,
        replay: Option<ReplayRequest>,
        wanted: &mut HooksToRender,
    ) -> Result<Self> {
        let mut trial = Self { replay, hooks: Hooks::default(), may_remove_many: false, needs_sql: false };
        if model.node.is_python() {
            return Ok(trial);
        }
        if overwrites::may_run_twice(model.node) {
            trial.hooks = Hooks::at_risk(session, state, model)?;
            trial.may_remove_many =
                removals::may_be_many(&mut session.warehouse, model, trial.replay.is_some())?;
            trial.needs_sql = !trial.hooks.is_empty()
                || trial.may_remove_many
                || (has_news(model) && may_give_partial_totals(model));
        }
        trial.needs_sql |= !model.feeds.is_empty()
            && (may_have_new_key(session.project, model) || policies::may_cover_a_view(session, model)?);
        if trial.needs_sql {
            let above = model.lineage.between.iter().filter(|node| !node.is_python());
            wanted.extend(above.map(|node| (node.unique_id.clone(), Vec::new())));
            wanted.insert(model.node.unique_id.clone(), trial.hooks.texts());
        }
        Ok(trial)
    }

    /// Leaves the model with the record and the feeds of its last run.
    pub fn run(
        &self,
        session: &mut Session,
        state: &State,
        model: &mut GuardedModel,
        compiled: &Compiled,
    ) -> Result<Outcome> {
        let fed_table = model.table.as_ref().filter(|_| model.node.calls_read() && !model.feeds.is_empty());
        if let Some(problem) = fed_table.and_then(|table| feed::lacked_key(table, &model.node.key())) {
            return Ok(Outcome::Refused(verdict::new_key(session.project, model, &problem)));
        }
        let mut run = brake::before_recording(session, state, model, None, false)?;
        removals::count_gone_from_parent(&mut session.warehouse, model, &mut run)?;
        let own = compiled.models.get(&model.node.unique_id).filter(|_| self.needs_sql);
        let refusal = match own {
            None => policies::foresee(session, model, &[])?,
            Some(own) => {
                let (record, feeds) = (model.record.clone(), std::mem::take(&mut model.feeds));
                let refusal = self.try_sql(session, state, model, (own, &compiled.sql), &mut run);
                (model.record, model.feeds) = (record, feeds);
                refusal?
            }
        };
        Ok(refusal.map_or_else(|| Outcome::Judged(ordinary::judge(&run).into()), Outcome::Refused))
    }

    /// Takes the pre-hook's steps in its order, and counts the rows that would go in `run`.
    fn try_sql(
        &self,
        session: &mut Session,
        state: &State,
        model: &mut GuardedModel,
        (own, compiled): (&CompiledModel, &BTreeMap<String, String>),
        run: &mut OrdinaryRun,
    ) -> Result<Option<String>> {
        let (project, mut may_remove_many) = (session.project, self.may_remove_many);
        // Where dbt holds the only connection, `bronzeguard dbt` answers no hook, and goes by this forecast.
        let is_wrapped = own.has_no_plugin && session.warehouse.capabilities().has_other_writers;
        if is_wrapped && self.hooks.are_watched && model.node.has_post_hook_after_record() {
            return Ok(Some(verdict::needs_last_record(&model.name())));
        }
        let (sql, mut readings) = as_in_a_run::of(project, state, model.node, compiled)?;
        if !readings.is_empty() {
            let catalogue = observe::feeds(session, state, model, &readings, &Glance::default())?;
            let plan = RunPlan::Incremental;
            if let Some(problem) = observe::edits(&mut session.warehouse, state, model, plan, &catalogue)? {
                return Ok(Some(verdict::new_key(project, model, &problem)));
            }
            if model.feeds.iter().any(|feed| feed.saved.replays_all) {
                may_remove_many |= removals::may_be_many(&mut session.warehouse, model, true)?;
                // The next run builds the edited view first.
                readings.clear();
            }
            if let Some(problem) = policies::foresee(session, model, &readings)? {
                return Ok(Some(problem));
            }
        }
        // A run that starts to use `read()` deletes nothing.
        if model.feeds.iter().any(|feed| feed.is_new)
            || (model.feeds.is_empty() && model.node.calls_read())
            || !overwrites::may_run_twice(model.node)
        {
            return Ok(None);
        }
        for statement in &own.setup {
            session.warehouse.execute(sql!(as_written, statement = Sql(statement)))?;
        }
        let between = Between::new(project, &Between::nodes(project, model)?, compiled)?;
        let served = removals::served_keys(model, self.replay.as_ref());
        let mut query = between.inlined(&sql_text::subquery(&sql))?;
        for feed in &model.feeds {
            let found = model.counted(&feed.input.key);
            query = feed.with_next_rows(&query, found, served.as_ref(), self.replay.as_ref())?;
        }
        let plan = if self.replay.is_some() { RunPlan::Replay } else { RunPlan::Incremental };
        if let Some(at_risk) = partial_totals::input_at_risk(model, plan, &sql).filter(|_| has_news(model))
            && let Some(problem) = partial_totals::problem(&mut session.warehouse, model, at_risk, &query)?
        {
            return Ok(Some(problem));
        }
        if !may_remove_many && self.hooks.is_empty() {
            return Ok(None);
        }
        if model.feeds.is_empty() && overwrites::can_be_tried(model.node) {
            *run = brake::before_recording(session, state, model, Some(&query), true)?;
        }
        let writes = self.hooks.writes(model, &own.hooks)?;
        removals::count(session, state, model, (&query, served.as_ref()), (&writes, &between), run)?;
        Ok(None)
    }
}

/// Whether an input may have changed since the model's last run.
fn has_news(model: &GuardedModel) -> bool {
    let last_run = model.record.last_success.as_ref().map(|success| success.at);
    let mut parents = model.parents.iter().map(|(_, record)| record.as_ref());
    let mut found = model.inputs.values().flatten();
    found.any(|found| found.updates.values().any(Update::has_news))
        || model.record.open.is_some()
        || !(model.lineage.undeclared.is_empty() && model.lineage.snapshots.is_empty())
        || parents.any(|parent| {
            parent.is_none_or(|parent| parent.last_success.as_ref().map(|run| run.at) > last_run)
        })
}

fn may_give_partial_totals(model: &GuardedModel) -> bool {
    let is_inexact = |feed: &Feed| !feed.input.has_keys();
    model.feeds.iter().any(is_inexact)
        && (model.node.may_filter() || sql_text::aggregates(model.dialect, &model.node.outline_sql()))
}

/// An edit may have changed it, and so may any macro or variable that writes `by` or a view.
fn may_have_new_key(project: &Project, model: &GuardedModel) -> bool {
    let (node, lineages) = (model.node, Lineages::new(project));
    let is_worked_out = node.reads.calls.is_empty()
        || node.reads.calls.iter().any(|call| call.input.is_none() || call.options.is_none())
        || !guard::views_to_compile(project, node, &lineages).is_empty();
    is_worked_out
        || model.record.definition != Some(node.definition())
        || model.feeds.iter().any(|feed| feed.saved.former_by.is_some())
        || as_in_a_run::has_edited_view(project, model)
}
