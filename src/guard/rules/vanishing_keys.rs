//! `vanishing-keys`: the rebuild's own SQL does not give back all that the table has.
//!
//! It stays quiet where the ledger shows the inputs to be whole and nobody asked: then a smaller
//! table is what the model's author wrote.

use crate::guard::{Case, Finding, Rule, Unit};
use crate::state::open_run::RunPlan;
use crate::text;

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let may_outrun_keep =
        case.keep.is_some() && case.facts.may_hide_a_loss(case.suspicion) && !case.facts.follows_one_source();
    let applies =
        (case.facts.must_rehearse || !case.suspicion.unverified_inputs.is_empty() || may_outrun_keep)
            && case.facts.plan != RunPlan::Windows;
    let Some(rehearsal) = case.rehearsal else { return Vec::new() };
    let rows = match rehearsal.at_stake {
        // The rule that found the loss reports those.
        Some((of_lost_batches, _)) if !case.losses.is_empty() => {
            rehearsal.vanished.saturating_sub(of_lost_batches)
        }
        _ => rehearsal.vanished,
    };
    if !applies || rows == 0 {
        return Vec::new();
    }
    let (count, examples) = (text::count(rows, "row"), rehearsal.examples.join("; "));
    let key = case.facts.unique_key.join(", ");
    let message = match rehearsal.unit {
        Unit::Key => format!(
            "{count} would vanish: the rebuild gives no row with their {key}. For example: {examples}"
        ),
        Unit::Day => {
            format!("{count} would vanish: the rebuild gives no row for their days. For example: {examples}")
        }
        Unit::Row => format!("the rebuild would leave the table {count} smaller"),
    };
    vec![Finding { rows_at_risk: Some(rows), ..Finding::new(Rule::VanishingKeys, message) }]
}
