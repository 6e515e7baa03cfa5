//! `allow` and `check --permit`: recording that one rebuild may go ahead.

use anyhow::{Result, ensure};

use super::Session;
use super::check::{self, Judged, Options};
use super::judge::{GuardedModel, GuardedModels};
use crate::guard::{Verdict, permit};
use crate::outcome::Outcome;
use crate::project::selection::Selection;
use crate::report;
use crate::state::State;
use crate::state::permits::{self, Loss, Permit};
use crate::text;

/// Shows the loss of each selected model, and permits exactly that.
pub fn run(
    session: &mut Session,
    selection: &Selection,
    reason: &str,
    rehearse: bool,
) -> Result<(String, Outcome)> {
    ensure!(
        !reason.trim_matches(['…', ' ', '.']).is_empty(),
        "the reason is empty. Say why the loss is acceptable: it is kept with the permit"
    );
    let models = check::selected(session, selection)?;
    let state = session.writable_state()?;
    let options = Options { rehearse, backfill: true, ..Options::default() };
    let judged = check::judge_online(session, &state, &models, options)?;
    let (mut parts, mut outcome) = (Vec::new(), Outcome::Done);
    for subject in &judged.subjects.all {
        let (name, (trigger, judgement)) =
            (subject.model.label(), &judged.judgements[subject.model.unique_id.as_str()]);
        let Some(trigger) = trigger.filter(|trigger| trigger.is_judged()) else {
            parts.push(format!("{name} needs no permit: {}", judgement.reason));
            continue;
        };
        let evidence = report::text::evidence(judgement);
        let Some(loss) = permit::loss_shown(judgement, subject.model.is_microbatch()) else {
            outcome = Outcome::CouldNotTell;
            parts.push(format!("no permit for {name}: its loss could not be shown\n\n{evidence}"));
            continue;
        };
        if judgement.keep.is_some() && judgement.verdict == Verdict::Safe {
            parts.push(format!("{name} needs no permit: it keeps its missing history"));
            continue;
        }
        let expires = text::time(grant(session, &state, &judged.subjects, subject, loss, reason)?.expires_at);
        let harm = report::text::harm(&trigger.doing(&name), judgement);
        parts.push(format!("allowed once, until {expires}: {harm}\n\n{evidence}").trim_end().to_owned());
    }
    ensure!(!parts.is_empty(), "none of the selected models is incremental, so there is nothing to allow");
    Ok((parts.join("\n\n"), outcome))
}

/// A model that is safe only by `keep` gets none: without the plugin nothing would keep its rows.
pub(super) fn permit_the_safe(session: &mut Session, state: &State, judged: &Judged) -> Result<()> {
    let mut granted = 0;
    for subject in &judged.subjects.all {
        let (trigger, judgement) = &judged.judgements[subject.model.unique_id.as_str()];
        if judgement.keep.is_some() {
            session.warn(&format!(
                "no permit for {}: keeping its missing history needs the plugin",
                subject.model.label()
            ));
        } else if judgement.verdict == Verdict::Safe && trigger.is_some_and(|trigger| trigger.is_judged()) {
            grant(
                session,
                state,
                &judged.subjects,
                subject,
                Loss::default(),
                "check --permit found it safe",
            )?;
            granted += 1;
        }
    }
    session.info(&format!("recorded {}", text::count(granted, "permit")));
    Ok(())
}

fn grant(
    session: &mut Session,
    state: &State,
    subjects: &GuardedModels,
    subject: &GuardedModel,
    loss: Loss,
    reason: &str,
) -> Result<Permit> {
    let holds_as_much =
        subject.lineage.bronze.iter().filter_map(|bronze| Some(subjects.sight(bronze).ok()?.still_holds()));
    let conditions: Vec<String> = holds_as_much.chain(["true".to_owned()]).collect();
    let now = state.now();
    let permit = Permit {
        id: text::digest(&format!("{} {now}", subject.record.key)),
        table_key: subject.record.key.clone(),
        unique_id: subject.model.unique_id.clone(),
        loss,
        still_valid: format!(
            "select case when {} then 'valid' else 'outdated' end",
            conditions.join(" and ")
        ),
        granted_by: user(),
        reason: reason.trim().to_owned(),
        granted_at: now,
        expires_at: now + permit::LIFETIME,
        spent_at: None,
    };
    permits::grant(&mut session.warehouse, state, &permit)?;
    Ok(permit)
}

fn user() -> String {
    let names = ["GITHUB_ACTOR", "GITLAB_USER_LOGIN", "USER", "USERNAME", "LOGNAME"];
    names
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|user| !user.is_empty()))
        .unwrap_or_else(|| "an unnamed user".to_owned())
}
