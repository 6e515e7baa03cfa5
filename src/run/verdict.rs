//! The guard inside a hook: a refusal fails the model.

use anyhow::{Context, Result, bail, ensure};

use super::judge::{self, GuardRequest, GuardResult};
use super::{DbtRun, GuardedModel};
use crate::guard::Waiver;
use crate::guard::window::Window;
use crate::report;
use crate::session::Session;
use crate::state::State;
use crate::state::open_run::RunPlan;
use crate::warehouse::parse_time;

/// Returns only if the run may go ahead.
pub fn enforce<'p>(
    session: &mut Session<'p>,
    state: &State,
    run: &DbtRun,
    model: &GuardedModel<'p>,
    plan: RunPlan,
) -> Result<GuardResult> {
    let mut request = GuardRequest { is_partial: run.is_partial(), ..GuardRequest::new(model, plan) };
    if plan == RunPlan::Clone {
        request.sql = Some(format!(
            "select * from {}",
            run.clone_of.as_deref().context("dbt did not say what it clones")?
        ));
    } else if !model.node.is_microbatch() {
        request.sql.clone_from(&run.sql);
    } else if let Some(start) = &run.event_time_start {
        // The SQL that dbt has compiled covers the first window alone.
        let end = run.event_time_end.as_deref().map_or(Ok(state.now()), parse_time)?;
        let window = Window::covering(model.node, parse_time(start)?, end);
        request.window = Some(window.context("could not tell the microbatch run's range")?);
    }
    let mut result =
        judge::judge(session, state, &[request], None)?.pop().context("the guard gave no answer")?;
    let warehouse = &session.warehouse;
    let was_rolled_back =
        result.met_error && warehouse.in_transaction && warehouse.capabilities().errors_abort_transactions;
    if !was_rolled_back {
        judge::waive(session, state, [(model.record.key.as_str(), &mut result.judgement)])?;
    }
    let name = model.name();
    if result.judgement.is_refused() {
        bail!("{}", report::text::explain(&plan.doing(&name), &result.judgement));
    }
    ensure!(
        !was_rolled_back,
        "one of the guard's queries failed, and that rolled back the pre-hooks of {name} that ran before it. \
         Make guard() the first pre-hook"
    );
    Ok(result)
}

/// Logs the warnings of a run that goes ahead, or why it does although it is not safe.
pub fn log(session: &mut Session, model: &GuardedModel, plan: RunPlan, result: &GuardResult) {
    let (name, judgement) = (model.name(), &result.judgement);
    let explained = report::text::explain(&plan.doing(&name), judgement);
    match judgement.waiver {
        Some(Waiver::WarnOnly) => session.warn(&explained),
        Some(Waiver::Permit { .. }) => session.info(&explained),
        None => {
            judgement.warnings().for_each(|finding| session.warn(&format!("{name}: {}", finding.message)))
        }
    }
}
