//! `changed-values`: every key comes back, but not every row as it was. Often that is the point of a rebuild.

use super::vanishing_keys;
use crate::guard::{Case, Comparison, Finding, Rule, Trust, Unit};
use crate::state::open_run::RunPlan;
use crate::text;

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let Some(comparison) = case.comparison else { return Vec::new() };
    if case.facts.plan == RunPlan::Windows {
        return in_windows(comparison);
    }
    let is_refused_anyway = (!case.losses.is_empty() && case.keep.is_none())
        || (comparison.unit == Unit::Row && !case.suspicion.unverified_inputs.is_empty())
        || vanishing_keys::may_replace_foreign_rows(case, comparison);
    let kept = case.keeping().map_or(0, |keeping| keeping.kept);
    let kept_in_place = kept.saturating_sub(comparison.at_stake.map_or(kept, |(vanished, _)| vanished));
    let rows = comparison.changed.saturating_sub(comparison.vanished + comparison.thinned + kept_in_place);
    // An audit compares whole inputs only to look for displaced rows, and late rows alone show nothing but in a total.
    let facts = case.facts;
    let is_whole = case.suspicion.trust() == Trust::Whole && !facts.must_rehearse;
    let is_rewritten = facts.sources.iter().any(|source| !source.rewritten.is_empty());
    if is_whole && !is_rewritten && (facts.is_edited || !facts.logic.aggregates_rows) {
        return Vec::new();
    }
    if rows == 0 || is_refused_anyway {
        return Vec::new();
    }
    let message =
        format!("the rebuild gives {} other values{}", text::count(rows, "row"), comparison.in_columns());
    vec![Finding::new(Rule::ChangedValues, message)]
}

/// Where rows go, or a known loss could be the cause, `purged-window` says so instead.
fn in_windows(comparison: &Comparison) -> Vec<Finding> {
    let reach = &comparison.reach;
    if reach.changed_unproven == 0 || reach.changed_by_loss + reach.fewer_unproven > 0 {
        return Vec::new();
    }
    let rows = text::count(reach.changed_unproven, "row");
    let message = format!("the backfill gives {rows} other values, and an input is not known to be whole");
    vec![Finding::new(Rule::ChangedValues, message)]
}
