//! `kept-history` and `cannot-keep`: `bronze_missing_history: keep`, where it can and cannot work.

use crate::state::open_run::RunPlan;
use std::collections::BTreeSet;

use crate::guard::{Case, ChangedColumn, Facts, Finding, Rule, Suspicion};
use crate::state::open_run::Keep;
use crate::text;
use crate::warehouse::Fallible;

/// Why today's rows could not be carried through a rebuild, as far as can be told without one.
pub fn obstacle(facts: &Facts) -> Option<String> {
    let folded = |key: &[String]| key.iter().map(|part| part.to_lowercase()).collect::<BTreeSet<_>>();
    let obstacle = if facts.plan == RunPlan::Recreate {
        "its table is gone"
    } else if facts.plan != RunPlan::Rebuild {
        "this run would replace it with something other than an incremental table"
    } else if facts.unique_key.is_empty() {
        "it has no unique_key. Add one"
    } else if facts.own.is_none() {
        "its table has no batch column. Name it with bronze_batch_column, if it has another name"
    } else if !facts.can_rehearse && !facts.will_be_audited && !facts.is_audit {
        "it can be neither rehearsed nor audited. Set bronze_rehearse: never, so that the audit alone judges it"
    } else if !facts.former_key.is_empty() && folded(&facts.former_key) != folded(&facts.unique_key) {
        let (former, key) = (facts.former_key.join(", "), facts.unique_key.join(", "));
        &format!("its unique_key has changed from {former} to {key}. Change it back")
    } else {
        return None;
    };
    Some(obstacle.to_owned())
}

/// A total whose own batch is whole is not kept, although it was partly made from the lost ones.
fn changed_totals(case: &Case) -> Option<String> {
    let comparison =
        case.comparison.filter(|comparison| comparison.aggregates && case.facts.is_same_logic)?;
    let is_unexplained = |column: &&ChangedColumn| {
        column.in_same_batch && !column.may_be_data && !case.facts.settings.fill.contains_key(&column.name)
    };
    let name = &comparison.changed_columns.iter().find(is_unexplained)?.name;
    Some(format!(
        "{name} changes in rows that would not be kept, and its SQL has not, so it probably adds up rows that are lost. \
         If the cause is another, name {name} in bronze_fill"
    ))
}

/// `None` where keeping is not called for. Otherwise the rows kept and replaced, or the obstacle.
fn outcome(case: &Case) -> Option<Fallible<(u64, u64)>> {
    let facts = case.facts;
    let applies = facts.plan != RunPlan::Windows && !facts.is_partial && !facts.is_offline;
    if !applies
        || !facts.settings.keeps_missing_history
        || case.losses.iter().all(|loss| loss.batches.is_empty())
    {
        return None;
    }
    Some(
        match (
            obstacle(facts).or_else(|| changed_totals(case)),
            case.comparison.and_then(|comparison| comparison.keeping.clone()),
        ) {
            (Some(obstacle), _) => Err(obstacle.as_str().into()),
            (None, Some(outcome)) => outcome,
            (None, None) if facts.will_be_audited && !facts.can_rehearse => return None,
            (None, None) => Err(case.comparison_error.unwrap_or("the rebuild could not be rehearsed").into()),
        },
    )
}

/// What `keep` would carry over if the suspected losses are real.
pub fn candidate(facts: &Facts, suspicion: &Suspicion) -> Option<Keep> {
    let batches = suspicion.batches();
    if !facts.settings.keeps_missing_history || batches.is_empty() || obstacle(facts).is_some() {
        return None;
    }
    Some(Keep {
        batch_column: facts.own.as_ref()?.column.clone(),
        batches,
        unique_key: facts.unique_key.clone(),
    })
}

pub(in crate::guard) fn plan(case: &Case) -> Option<Keep> {
    outcome(case)?.ok()?;
    candidate(case.facts, case.suspicion)
}

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let (kept, replaced) = match outcome(case) {
        None => return Vec::new(),
        Some(Ok(rows)) => rows,
        Some(Err(obstacle)) => {
            return vec![Finding::new(
                Rule::CannotKeep,
                format!("the model cannot keep its missing history: {obstacle}"),
            )];
        }
    };
    let rebuilt = text::count(
        case.comparison.map_or(0, |comparison| comparison.rebuilt).saturating_sub(replaced),
        "row",
    );
    let message =
        format!("{rebuilt} rebuilt and {} kept from batches that Bronze has lost", text::number(kept));
    vec![Finding {
        batches: case.losses.iter().flat_map(|loss| loss.batches.clone()).collect(),
        source: case.losses.first().map(|loss| loss.source.clone()),
        ..Finding::new(Rule::KeptHistory, message)
    }]
}
