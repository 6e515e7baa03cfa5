//! `trimmed-table`: the inputs are whole, but a job has been at the table, and a rebuild drops some of its keys.
//!
//! The job may have added those rows. Where a reload or a filter would explain them just as well, this only warns.

use super::vanishing_keys;
use crate::guard::{Case, Finding, Rule, Trust};
use crate::text;

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let Some(comparison) = case.comparison.filter(|_| has_another_explanation(case)) else {
        return Vec::new();
    };
    let rows = vanishing_keys::unexplained(case, comparison);
    if rows == 0 {
        return Vec::new();
    }
    let message = format!(
        "the rebuild drops {}, and another job has removed rows from this table. If that job also added these, no \
         input has them",
        text::count(rows, "row")
    );
    vec![Finding { rows_at_risk: Some(rows), ..Finding::new(Rule::TrimmedTable, message) }]
}

pub(super) fn has_another_explanation(case: &Case) -> bool {
    let facts = case.facts;
    let is_only_trimmed = case.suspicion.has_whole_inputs() && case.suspicion.trust() != Trust::Whole;
    is_only_trimmed && facts.may_drop_keys() && !facts.must_rehearse && facts.foreign_rows.is_none()
}
