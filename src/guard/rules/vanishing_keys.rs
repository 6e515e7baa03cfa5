//! `vanishing-keys`: the rebuild does not give back all that the table has, and an input is not known to be whole.
//!
//! It stays quiet where every input is whole and nobody asked: then a smaller table is what the model's author wrote.

use super::trimmed_table;
use crate::guard::{Case, Comparison, Finding, Rule, Trust, Unit};
use crate::state::open_run::RunPlan;
use crate::text;

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let Some(comparison) = case.comparison else { return Vec::new() };
    let mut rows = unexplained(case, comparison);
    if case.losses.iter().all(|loss| loss.batches.is_empty())
        && case.keep.is_none()
        && !case.suspicion.unverified_inputs.is_empty()
    {
        rows += comparison.thinned;
    }
    if rows == 0 || case.facts.plan == RunPlan::Windows || trimmed_table::has_another_explanation(case) {
        return Vec::new();
    }
    let (count, examples) = (text::count(rows, "row"), comparison.examples.join("; "));
    let key = case.facts.unique_key.join(", ");
    let message = match comparison.unit {
        Unit::Key if examples.is_empty() => {
            format!("{count} would vanish: the rebuild gives fewer rows with their {key}")
        }
        Unit::Day if examples.is_empty() => {
            format!("{count} would vanish: the rebuild gives fewer rows for their days")
        }
        Unit::Key => format!(
            "{count} would vanish: the rebuild gives no row with their {key}. For example: {examples}"
        ),
        Unit::Day => {
            format!("{count} would vanish: the rebuild gives no row for their days. For example: {examples}")
        }
        Unit::Row if rows > comparison.vanished => format!("the rebuild would not give {count} back"),
        Unit::Row => format!("the rebuild would leave the table {count} smaller"),
    };
    vec![Finding { rows_at_risk: Some(rows), ..Finding::new(Rule::VanishingKeys, message) }]
}

/// The vanished rows that no other rule reports, and that nothing shows to be meant.
pub(super) fn unexplained(case: &Case, comparison: &Comparison) -> u64 {
    let facts = case.facts;
    let mut rows = comparison.vanished;
    if (!case.losses.is_empty() || case.keep.is_some())
        && let Some((of_lost_batches, _)) = comparison.at_stake
    {
        rows = rows.saturating_sub(of_lost_batches);
    }
    if facts.must_rehearse || !case.suspicion.unverified_inputs.is_empty() {
        return rows;
    }
    let is_refused_anyway = !case.losses.is_empty() && case.keep.is_none();
    // `read()` knows which keys the lost rows had, and so does a table with an upserted source's own keys. Any other
    // key that goes is one whose rows are all there.
    let knows_lost_keys = comparison.stake_is_complete && (facts.uses_read || facts.mirrors_one_source());
    let is_followed = !facts.is_edited && (knows_lost_keys || facts.follows_one_source());
    if case.suspicion.trust() == Trust::Whole || is_refused_anyway {
        return 0;
    }
    if let Some(foreign_rows) = facts.foreign_rows
        && (is_followed || case.suspicion.suspects.is_empty())
    {
        return rows.min(foreign_rows);
    }
    if is_followed && !facts.is_added_to {
        return 0;
    }
    if may_replace_foreign_rows(case, comparison) {
        rows = comparison.changed;
    }
    rows.saturating_sub(comparison.withdrawn)
}

/// With no key, a row that a job has added does not vanish from the count if a row that it removed comes back.
pub(super) fn may_replace_foreign_rows(case: &Case, comparison: &Comparison) -> bool {
    let facts = case.facts;
    comparison.unit == Unit::Row
        && (facts.is_trimmed || facts.is_added_to)
        && !facts.is_edited
        && case.suspicion.suspects.is_empty()
        && case.suspicion.unverified_inputs.is_empty()
}
