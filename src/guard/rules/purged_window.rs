//! `purged-window`: a microbatch run deletes each window first, and refills it from what is left.

use std::collections::BTreeSet;

use crate::guard::{Case, Finding, Rule, Trust};
use crate::state::open_run::RunPlan;
use crate::text;

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let found = if case.facts.plan == RunPlan::Windows { refilled_short(case) } else { left_outside(case) };
    match found {
        Some((rows, message)) if rows > 0 && !case.facts.is_partial => {
            let how = "narrow --event-time-start and --event-time-end, or the lookback, and leave out --full-refresh";
            let finding = Finding { rows_at_risk: Some(rows), ..Finding::new(Rule::PurgedWindow, message) };
            let finding = finding.with_remedy("stay within what Bronze holds", how);
            if case.facts.plan != RunPlan::Windows || case.facts.undeclared.is_empty() {
                return vec![finding];
            }
            let how = "set bronze_load_strategy or bronze_lookup: true on each source";
            vec![finding.with_remedy("if an input removes rows on purpose", how)]
        }
        _ => Vec::new(),
    }
}

fn left_outside(case: &Case) -> Option<(u64, String)> {
    let outside = case.facts.rows?.saturating_sub(case.facts.rows_in_window?);
    let rows = text::count(outside, "row");
    Some((outside, format!("the rebuild covers a range of event times, and the table has {rows} outside it")))
}

/// Rows of a lost batch count if they change at all. Other rows count only where a loss could be the cause.
fn refilled_short(case: &Case) -> Option<(u64, String)> {
    let comparison = case.comparison.filter(|_| case.suspicion.trust() != Trust::Whole)?;
    let traced = comparison.at_stake.map_or(comparison.fewer, |(_, changed)| changed);
    let rows = if case.losses.is_empty() {
        comparison.vanished
    } else if case.facts.may_hide_a_loss(case.suspicion) {
        traced.max(comparison.fewer)
    } else if case.suspicion.unverified_inputs.is_empty() {
        traced
    } else {
        traced.max(comparison.vanished)
    };
    let reach = &comparison.reach;
    let rows = rows.max(if reach.is_left_to_audit { 0 } else { reach.fewer_unproven });
    if rows == 0 {
        let count = text::count(reach.changed_by_loss, "row");
        let lost = BTreeSet::from_iter(case.losses.iter().map(|loss| loss.holder()));
        let lost = text::some_of(&Vec::from_iter(lost));
        let message =
            format!("the run would change {count}, which may have been made from rows that {lost} has lost");
        return Some((reach.changed_by_loss, message));
    }
    let days = match comparison.examples.as_slice() {
        [] => String::new(),
        days => format!(". Days that would be left empty: {}", days.join(", ")),
    };
    Some((
        rows,
        format!(
            "the run would delete {} that its inputs can no longer refill{days}",
            text::count(rows, "row")
        ),
    ))
}
