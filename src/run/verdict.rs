//! The guard inside a hook: a refusal is logged, and fails the model.

use anyhow::{Context, Error, Result, anyhow, ensure};

use super::judge::{self, GuardRequest, GuardResult};
use super::windows::{self, Progress};
use super::{DbtRun, GuardedModel};
use crate::guard::window::Window;
use crate::guard::{Finding, Judgement, Rule, Waiver};
use crate::project::Project;
use crate::session::Session;
use crate::state::State;
use crate::state::events::{Cause, Event, EventKind, MeasuredLoss};
use crate::state::open_run::RunPlan;
use crate::{report, text};

pub struct Refusal {
    /// For the user.
    pub text: String,
    /// For the log.
    summary: String,
    cause: Option<Cause>,
}

impl Refusal {
    pub fn of(model: &GuardedModel, plan: RunPlan, judgement: &Judgement) -> Self {
        let doing = doing(model, plan);
        let measured = judgement.objections().filter(|finding| finding.rule != Rule::EvidenceError);
        let findings = measured.map(Finding::to_measured).collect();
        Self {
            text: report::text::explain(&doing, judgement),
            summary: report::text::one_line(&doing, judgement),
            cause: Some(Cause::from(MeasuredLoss {
                is_of_rebuild: plan.is_judged() && plan != RunPlan::Windows,
                definition: model.definition(),
                findings,
                vanished_keys: judgement.vanished_keys.clone(),
            })),
        }
    }

    /// For a cause that only a run can find. `status` reports it until a run succeeds.
    pub fn unmeasured(text: String) -> Self {
        Self {
            summary: text.trim_start_matches("refused: ").to_owned(),
            text,
            cause: Some(Cause::Unmeasured),
        }
    }

    pub fn event(&self, state: &State, model: &GuardedModel, kind: EventKind) -> Event {
        Event { cause: self.cause.clone(), ..model.event(state, kind, self.summary.clone()) }
    }

    /// Logs it, and gives the error that fails the model.
    pub fn raise(self, session: &mut Session, state: &State, model: &GuardedModel) -> Error {
        let event = self.event(state, model, EventKind::Refused);
        match session.warehouse.after_rollback(|warehouse| event.write(warehouse, state)) {
            Ok(()) => anyhow!("{}", self.text),
            Err(error) => anyhow!("{}\n\nThis refusal could not be logged: {error:#}", self.text),
        }
    }
}

/// Why a run is refused whose key has changed.
pub fn new_key(project: &Project, model: &GuardedModel, problem: &str) -> String {
    let name = model.name();
    format!(
        "the key of {name} has changed: {problem}. Undo the edit, or rebuild it: \
         dbt run --full-refresh --select {} --target {}",
        text::shell_word(&name),
        text::shell_word(&project.target.name)
    )
}

/// Why a run is refused under `bronzeguard dbt` that must be judged after the model's own post-hooks.
pub fn needs_last_record(model: &str) -> String {
    format!(
        "a post-hook of {model} writes its table after bronzeguard's has run, and bronzeguard dbt cannot add a hook as the \
         plugin does. Add \"{{{{ bronzeguard.record() }}}}\" as the model's last post-hook"
    )
}

/// Returns only if a run that replaces rows may go ahead.
pub fn enforce<'p>(
    session: &mut Session<'p>,
    state: &State,
    run: &DbtRun,
    model: &GuardedModel<'p>,
    plan: RunPlan,
) -> Result<GuardResult> {
    let mut request =
        GuardRequest { is_partial: run.is_partial(), is_in_hook: true, ..GuardRequest::new(model, plan) };
    let progress = windows::progress(run, model)?;
    if plan == RunPlan::Clone {
        request.sql = Some(format!(
            "select * from {}",
            run.clone_of.as_deref().context("dbt did not say what it clones")?
        ));
    } else if !model.node.is_microbatch() {
        request.sql.clone_from(&run.sql);
    } else if let Some(Progress { planned, .. }) = progress {
        // The SQL that dbt has compiled covers the first window alone.
        request.window = planned.span().map(|(from, until)| Window { from, until });
        request.left_out = planned.gaps();
    }
    let mut result =
        judge::judge(session, state, &[request], None)?.pop().context("the guard gave no answer")?;
    let was_rolled_back = result.met_error && session.warehouse.has_aborted();
    if !was_rolled_back {
        judge::waive(session, state, [(model.record.key.as_str(), &mut result.judgement)])?;
    }
    if result.judgement.is_refused() {
        if plan == RunPlan::Rebuild
            && let Some(progress) = progress
            && let Some(remedy) = windows::instead_of_retry(progress, model, &session.project.target.name)
        {
            result.judgement.remedies = vec![remedy];
        }
        let mut refusal = Refusal::of(model, plan, &result.judgement);
        // `check` and `allow` can measure any other loss again, but do not know which windows the run had.
        let is_of_windows =
            |finding: &Finding| matches!(finding.rule, Rule::LargeDelete | Rule::PurgedWindow);
        if plan != RunPlan::Windows || !result.judgement.objections().all(is_of_windows) {
            refusal.cause = None;
        }
        if is_unseen(model, plan) {
            refusal.text += &format!(
                "\n\n  {} exists. dbt misses a table if the profile or a config puts quotes inside one of its \
                 names, and then builds it afresh in every run. Take the quotes out, and turn on quoting for that \
                 part of the name in dbt_project.yml, as in quoting: {{schema: true}}. To keep today's state, also \
                 set the var bronze_state_schema to '{}'",
                model.relation,
                state.schema()
            );
        }
        return Err(refusal.raise(session, state, model));
    }
    ensure!(
        !was_rolled_back,
        "one of the guard's queries failed, and that rolled back the pre-hooks of {} that ran before it. \
         Make guard() the first pre-hook",
        model.name()
    );
    Ok(result)
}

/// Lets an ordinary run go ahead if it is safe, permitted or only warned of.
pub fn weigh(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    plan: RunPlan,
    judgement: &mut Judgement,
) -> Result<Option<Refusal>> {
    if judgement.is_refused() {
        judge::waive(session, state, [(model.record.key.as_str(), &mut *judgement)])?;
    }
    if judgement.is_refused() {
        return Ok(Some(Refusal::of(model, plan, judgement)));
    }
    log(session, model, plan, judgement);
    Ok(None)
}

/// Logs the warnings of a run that goes ahead, or why it does although it is not safe.
pub fn log(session: &mut Session, model: &GuardedModel, plan: RunPlan, judgement: &Judgement) {
    let name = model.name();
    let explained = report::text::explain(&doing(model, plan), judgement);
    match judgement.waiver {
        Some(Waiver::WarnOnly) => session.warn(&explained),
        Some(Waiver::Permit { .. }) => session.info(&explained),
        None => {
            judgement.warnings().for_each(|finding| session.warn(&format!("{name}: {}", finding.message)))
        }
    }
}

fn doing(model: &GuardedModel, plan: RunPlan) -> String {
    if is_unseen(model, plan) {
        return format!("building {} again, because dbt cannot see its table,", model.name());
    }
    plan.doing(&model.name())
}

fn is_unseen(model: &GuardedModel, plan: RunPlan) -> bool {
    plan == RunPlan::Recreate && model.table.is_some()
}
