//! When a rebuild that is not safe may go ahead.

use jiff::{SignedDuration, Timestamp};

use super::{Judgement, Rule, Waiver};
use crate::state::models::Losses;
use crate::state::permits::{Loss, Permit};

pub const LIFETIME: SignedDuration = SignedDuration::from_hours(24);

const BRAKES: [Rule; 2] = [Rule::LargeDelete, Rule::CappedRebuild];

/// The loss that a permit would cover. `None` where no loss was shown, so none can be accepted.
pub fn loss_shown(judgement: &Judgement, has_windows: bool) -> Option<Loss> {
    let mut loss = Loss {
        vanished: judgement.vanished,
        vanished_keys: judgement.vanished_keys.clone(),
        shrunk_inputs: judgement.shrunk_inputs.clone(),
        ..Loss::default()
    };
    for finding in judgement.objections() {
        match &finding.source {
            _ if matches!(finding.rule, Rule::EvidenceError | Rule::PartialRebuild) => return None,
            Some(source) if !finding.batches.is_empty() => {
                loss.batches.entry(source.clone()).or_default().extend(finding.batches.clone());
            }
            _ => {
                // Where one finding of a rule has no count, the rule as a whole has none.
                let rows = loss.rules.entry(finding.rule.name().to_owned()).or_insert(Some(0));
                *rows = rows.zip(finding.rows_at_risk).map(|(earlier, rows)| earlier.max(rows));
            }
        }
    }
    // Refilling some windows loses part of what the whole rebuild would.
    if has_windows && judgement.rows_at_risk.is_some() {
        loss.rules.insert(Rule::PurgedWindow.name().to_owned(), judgement.rows_at_risk);
    }
    Some(loss)
}

/// Whoever asks for a permit has asked for the rows to go, so it also releases the brake of `bronze_max_delete`.
pub fn release_brake(loss: &mut Loss) {
    for rule in BRAKES {
        loss.rules.entry(rule.name().to_owned()).or_default();
    }
}

/// What the table gives up if the rebuild goes ahead, by source. `model` stands for unnamed history.
pub fn given_up(judgement: &Judgement, model: &str) -> Losses {
    let mut losses = Losses::new();
    for finding in
        judgement.objections().filter(|finding| !matches!(finding.rule, Rule::CannotKeep | Rule::LargeDelete))
    {
        let source =
            if finding.batches.is_empty() { model } else { finding.source.as_deref().unwrap_or(model) };
        losses.entry(source.to_owned()).or_default().extend(finding.batches.clone());
    }
    losses
}

/// Lets a refused rebuild go ahead, if a permit covers it or refusals only warn.
pub fn waive(judgement: &mut Judgement, permits: &[&Permit], warns_only: bool, now: Timestamp) {
    if !judgement.is_refused() {
        return;
    }
    let loss = loss_shown(judgement, false);
    let large_enough = || {
        let open = permits.iter().filter(|permit| permit.is_open(now));
        open.filter(|permit| loss.as_ref().is_some_and(|loss| is_no_larger(&permit.loss, loss)))
    };
    let covering =
        large_enough().find(|permit| loss.as_ref().is_some_and(|loss| has_no_other_keys(&permit.loss, loss)));
    judgement.waiver = match covering {
        Some(permit) => {
            Some(Waiver::Permit { granted_by: permit.granted_by.clone(), reason: permit.reason.clone() })
        }
        None => warns_only.then_some(Waiver::WarnOnly),
    };
    if judgement.is_refused() && permits.iter().any(|permit| permit.is_open(now)) {
        let why = match large_enough().next() {
            Some(_) => "other rows would vanish than those",
            None => "the loss is larger than the one",
        };
        judgement.reason +=
            &format!(". Its permit does not cover this: {why} that bronzeguard allow printed");
    }
}

/// A count alone would let one lost key stand in for another.
fn has_no_other_keys(shown: &Loss, loss: &Loss) -> bool {
    let both = shown.vanished_keys.as_ref().zip(loss.vanished_keys.as_ref());
    both.is_none_or(|(shown, keys)| shown.may_include(keys))
}

fn is_no_larger(shown: &Loss, loss: &Loss) -> bool {
    let is_among = |rules: &[Rule], name: &str| rules.iter().any(|rule| rule.name() == name);
    // A loss that was accepted without being measured, as by the first release, covers what an audit then measures.
    let accepts_a_loss = !shown.batches.is_empty() || shown.rules.keys().any(|rule| !is_among(&BRAKES, rule));
    let is_unmeasured = shown.vanished.is_none() && accepts_a_loss;
    let of_audits = [Rule::ShrunkInput, Rule::CappedRebuild];
    let batches_shown = loss.batches.iter().all(|(source, batches)| {
        let shown = |batch| shown.batches.get(source).and_then(|shown| shown.get(batch));
        batches.iter().all(|(batch, rows)| shown(batch).is_some_and(|shown| rows <= shown))
    });
    let rules_shown = loss.rules.iter().all(|(rule, rows)| match (shown.rules.get(rule), rows) {
        // The last line bounds these, whichever rule has counted them.
        (None, Some(_)) if accepts_a_loss && rule == Rule::VanishingKeys.name() => true,
        (None, Some(_)) => is_unmeasured && is_among(&of_audits, rule),
        (None, None) | (Some(Some(_)), None) => false,
        (Some(shown), rows) => shown.is_none() || rows <= shown,
    });
    let inputs = shown.shrunk_inputs.as_ref().zip(loss.shrunk_inputs.as_ref());
    let inputs_shown = inputs.is_none_or(|(shown, inputs)| {
        inputs.iter().all(|(name, rows)| shown.get(name).is_some_and(|shown| rows <= shown))
    });
    batches_shown
        && rules_shown
        && inputs_shown
        && shown.vanished.is_none_or(|shown| loss.vanished <= Some(shown))
}
