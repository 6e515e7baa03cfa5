//! `outdated-rows`: `keep` carries rows through a rebuild that changes how a column is computed.

use std::collections::BTreeSet;

use crate::guard::{Case, Finding, Rule};
use crate::text;

/// The columns that this rebuild adds, or computes in another way, while it keeps rows.
pub(in crate::guard) fn columns(case: &Case) -> BTreeSet<String> {
    let Some((comparison, _)) = case.comparison.zip(case.keep.as_ref()) else { return BTreeSet::new() };
    let changed = comparison
        .changed_columns
        .iter()
        .filter(|column| column.in_same_batch && (case.facts.is_edited || !column.may_be_data));
    changed.map(|column| &column.name).chain(&comparison.added_columns).cloned().collect()
}

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let mut outdated = columns(case);
    if case.keep.is_some() {
        outdated.extend(case.facts.outdated_columns.iter().cloned());
    }
    outdated.retain(|column| !case.facts.settings.fill.contains_key(column));
    match Vec::from_iter(outdated).as_slice() {
        [] => Vec::new(),
        columns => vec![Finding::new(Rule::OutdatedRows, message(columns))],
    }
}

pub fn message(columns: &[String]) -> String {
    let example = columns.first().map_or("", String::as_str);
    format!(
        "the kept rows are older than the present logic of {}. Give bronze_fill an expression that brings each up to \
         date, and rebuild. To accept them as they are, name the column itself: {{{example}: {example}}}",
        text::some_of(columns)
    )
}
