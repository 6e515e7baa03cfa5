//! `kept-history` and `cannot-keep`: `bronze_missing_history: keep`, where it can and cannot work.

use std::collections::BTreeSet;

use crate::guard::keeping::{Keeping, Lost, Method};
use crate::guard::{Case, Comparison, Facts, Finding, Rule, Suspicion, Unit};
use crate::state::open_run::{Keep, RunPlan};
use crate::text;
use crate::warehouse::{ErrorKind, Fallible};

/// Why today's rows could not be carried through a rebuild, as far as can be told without one.
pub fn obstacle(facts: &Facts) -> Option<String> {
    let folded = |key: &[String]| key.iter().map(|part| part.to_lowercase()).collect::<BTreeSet<_>>();
    let obstacle = if facts.plan == RunPlan::Recreate {
        "its table is gone"
    } else if facts.plan != RunPlan::Rebuild {
        "this run would replace it with something other than an incremental table"
    } else if facts.hidden_rows > 0 {
        "a row access policy hides some of its rows from this role, and they would be left behind. Run it as a role \
         that sees every row"
    } else if let Some(doubt) = &facts.mask_doubt {
        &format!(
            "its table has a masking policy or a tag, and nothing shows that the kept rows would have their true \
             values: {doubt}"
        )
    } else if !facts.masked_columns.is_empty() {
        &format!(
            "this role sees {} masked, and the kept rows would be written that way for good. Run it as a role that \
             the masking policy exempts",
            text::some_of(&facts.masked_columns)
        )
    } else if facts.uses_read && !facts.parents.is_empty() && facts.own.is_none() {
        "read() follows another model, and its table has no batch column. Name it with bronze_batch_column, if it has \
         another name"
    } else if !facts.can_rehearse && !facts.will_be_audited && !facts.is_audit {
        "it can be neither rehearsed nor audited. Set bronze_rehearse: never, so that the audit alone judges it"
    } else if !facts.former_key.is_empty() && folded(&facts.former_key) != folded(&facts.unique_key) {
        let (former, key) = (facts.former_key.join(", "), facts.unique_key.join(", "));
        let key = if key.is_empty() { "none" } else { &key };
        &format!("its unique_key has changed from {former} to {key}. Change it back")
    } else {
        return None;
    };
    Some(obstacle.to_owned())
}

/// Whether the rebuild would otherwise lose something, or bring back what a lost row had removed.
fn is_called_for(case: &Case) -> bool {
    let (facts, suspicion) = (case.facts, case.suspicion);
    if facts.plan == RunPlan::Windows
        || facts.is_partial
        || facts.is_offline
        || !wants_to_keep(facts, suspicion)
    {
        return false;
    }
    if facts.hidden_rows > 0 || case.losses.iter().any(|loss| !loss.batches.is_empty()) {
        return true;
    }
    let Some(comparison) = case.comparison else { return false };
    let lacks_rows = comparison.vanished + comparison.thinned > 0
        || (comparison.unit == Unit::Row && comparison.changed > 0);
    let is_of_any_row = Method::of(facts, suspicion).lost == Lost::AnyRow;
    let has_extra_rows =
        matches!(&comparison.keeping, Some(Ok(keeping)) if keeping.left_out + keeping.revived > 0);
    has_extra_rows || (is_of_any_row && (lacks_rows || !case.losses.is_empty()))
}

fn wants_to_keep(facts: &Facts, suspicion: &Suspicion) -> bool {
    // What leaves a parent leaves a model that follows it, unless it is of a batch that the parent gave up.
    let is_in_doubt = match facts.uses_read && !facts.parents.is_empty() {
        true => !suspicion.batches().is_empty(),
        false => !suspicion.suspects.is_empty() || !suspicion.unverified_inputs.is_empty(),
    };
    facts.settings.keeps_missing_history && is_in_doubt
}

/// `None` where keeping is not called for. Otherwise what it does, or the obstacle.
fn outcome<'a>(case: &Case<'a>) -> Option<Result<&'a Keeping, String>> {
    let facts = case.facts;
    if !is_called_for(case) || case.untried_keep.is_some() {
        return None;
    }
    Some(match (obstacle(facts), case.comparison.and_then(|comparison| comparison.keeping.as_ref())) {
        (Some(obstacle), _) => Err(obstacle),
        (None, Some(Ok(keeping))) => keeping.obstacle.clone().map_or(Ok(keeping), Err),
        (None, Some(Err(failure))) => Err(failure.message.clone()),
        (None, None) if facts.will_be_audited && !facts.can_rehearse => return None,
        (None, None) => Err(case.comparison_error.unwrap_or("the rebuild could not be rehearsed").to_owned()),
    })
}

/// What `keep` would carry over if the suspected losses are real.
pub fn candidate(facts: &Facts, suspicion: &Suspicion) -> Option<Keep> {
    if !wants_to_keep(facts, suspicion) || obstacle(facts).is_some() {
        return None;
    }
    let method = Method::of(facts, suspicion);
    Some(Keep {
        batch_column: facts.own.as_ref().map(|own| own.column.clone()).unwrap_or_default(),
        batches: suspicion.batches(),
        unique_key: facts.unique_key.clone(),
        is_of_any_row: method.lost == Lost::AnyRow,
        remembers_lost_rows: !method.newest_wins,
    })
}

pub(in crate::guard) fn plan(case: &Case) -> Option<Keep> {
    outcome(case)?.ok()?;
    candidate(case.facts, case.suspicion)
}

/// A rehearsal that failed with no statement turned down, as at a locked file, says nothing against `keep`.
pub(in crate::guard) fn untried(case: &Case, compared: Option<&Fallible<Comparison>>) -> Option<Keep> {
    let failure = compared?.as_ref().err()?;
    let is_untried = failure.kind != ErrorKind::Rejected && !case.facts.is_audit && is_called_for(case);
    candidate(case.facts, case.suspicion).filter(|_| is_untried)
}

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let keeping = match outcome(case) {
        None => return Vec::new(),
        Some(Ok(keeping)) => keeping,
        Some(Err(obstacle)) => {
            return vec![Finding::new(
                Rule::CannotKeep,
                format!("the model cannot keep its missing history: {obstacle}"),
            )];
        }
    };
    let rebuilt = case.comparison.map_or(0, |comparison| comparison.rebuilt);
    let mut message = format!(
        "{} rebuilt and {} kept {}",
        text::count(rebuilt.saturating_sub(keeping.replaced + keeping.left_out), "row"),
        text::number(keeping.kept),
        match &case.keep {
            Some(keep) if keep.is_of_any_row => "that the rebuild does not give, whatever the cause",
            _ => "from batches that Bronze has lost",
        }
    );
    if keeping.left_out > 0 {
        message += &format!(", and {} left out that a lost row had removed", text::number(keeping.left_out));
    }
    vec![Finding {
        batches: case.losses.iter().flat_map(|loss| loss.batches.clone()).collect(),
        source: case.losses.first().map(|loss| loss.source.clone()),
        ..Finding::new(Rule::KeptHistory, message)
    }]
}
