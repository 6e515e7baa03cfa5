//! `capped-rebuild`: the inputs are whole, but the from-scratch SQL reads less than ordinary runs have.
//!
//! A model may read a first slice when it is built, and catch up over later runs. Only an audit sees that.

use crate::guard::{Case, Finding, Rule};
use crate::text;

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let facts = case.facts;
    let Some((comparison, rows)) = case.comparison.zip(facts.rows) else { return Vec::new() };
    let limit = facts.settings.max_delete;
    let is_large = limit.is_exceeded(comparison.vanished, rows);
    if !is_large || !facts.has_other_sql_from_scratch || !case.suspicion.has_whole_inputs() {
        return Vec::new();
    }
    let message = format!(
        "the rebuild leaves {} of {}, and its SQL differs from that of an ordinary run, so it may read only part of \
         its inputs. bronze_max_delete is {limit}",
        text::number(comparison.rebuilt),
        text::count(rows, "row")
    );
    let finding =
        Finding { rows_at_risk: Some(comparison.vanished), ..Finding::new(Rule::CappedRebuild, message) };
    vec![finding.with_remedy(
        "read everything",
        "take the limit out of the SQL that runs when is_incremental() is false",
    )]
}
