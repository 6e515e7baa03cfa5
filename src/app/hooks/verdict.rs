//! The guard inside a pre-hook: a refusal fails the model.

use anyhow::{Context, Result, bail, ensure};

use super::Run;
use crate::app::Session;
use crate::app::judge::{self, GuardRequest, GuardResult, GuardedModel, InputState};
use crate::guard::Waiver;
use crate::guard::trigger::{Trigger, Window};
use crate::report;
use crate::state::State;
use crate::warehouse::parse_time;

/// Returns only if the run may go ahead.
pub fn enforce(
    session: &mut Session,
    state: &State,
    run: &Run,
    subject: &GuardedModel,
    trigger: Trigger,
    holdings: Vec<Result<InputState, String>>,
) -> Result<GuardResult> {
    let (model, name) = (subject.model, subject.model.label());
    let sql = match trigger {
        Trigger::Clone => Some(format!(
            "select * from {}",
            run.clone_of.as_deref().context("dbt did not say what it clones")?
        )),
        // A microbatch model's SQL covers its first window alone.
        _ => run.sql.clone().filter(|_| !model.is_microbatch()),
    };
    let window = window(state, run, subject)?;
    let question = GuardRequest {
        subject,
        trigger,
        holdings,
        is_partial: run.is_partial(),
        must_rehearse: false,
        window,
        sql,
    };
    let mut answer =
        judge::judge(session, state, &[question], None)?.pop().context("the guard gave no answer")?;
    // DuckDB has then rolled back what earlier hooks did, so the model cannot go on as if they had run.
    let must_stop = answer.met_error
        && session.warehouse.in_transaction
        && session.warehouse.dialect.capabilities().errors_abort_transactions;
    let judgement = &mut answer.judgement;
    if !must_stop {
        judge::waive(session, state, [(subject.record.key.as_str(), &mut *judgement)].into_iter())?;
    }
    let explained = report::text::explain(&trigger.doing(&name), judgement);
    if judgement.is_refused() {
        bail!("{explained}");
    }
    ensure!(
        !must_stop,
        "a query failed while {name} was judged, which rolled back its earlier hooks. Put guard() first among them"
    );
    match judgement.waiver {
        Some(Waiver::WarnOnly) => session.warn(&explained),
        Some(Waiver::Permit { .. }) => session.info(&explained),
        None => {
            judgement.warnings().for_each(|finding| session.warn(&format!("{name}: {}", finding.message)))
        }
    }
    Ok(answer)
}

fn window(state: &State, run: &Run, subject: &GuardedModel) -> Result<Option<Window>> {
    let Some(start) = run.event_time_start.as_deref().filter(|_| subject.model.is_microbatch()) else {
        return Ok(None);
    };
    let end = run.event_time_end.as_deref().map_or(Ok(state.now()), parse_time)?;
    Window::covering(subject.model, parse_time(start)?, end)
        .context("could not tell the microbatch run's range")
        .map(Some)
}
