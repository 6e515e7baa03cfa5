//! A file for each rule. A rule is a function from a case to its findings.

pub(super) mod broken_read;
mod cadence_gap;
mod capped_rebuild;
mod changed_values;
mod displaced_rows;
pub(super) mod evidence_error;
pub(super) mod hidden_evidence;
mod hidden_rows;
pub mod keep;
mod lost_batches;
mod missing_hooks;
pub(super) mod moved_table;
mod no_evidence;
pub(super) mod outdated_rows;
mod parent_gave_up_history;
mod partial_rebuild;
mod purged_window;
mod retention;
pub(super) mod revived_rows;
mod shrunk_input;
mod trimmed_table;
mod truncated_source;
mod vanishing_keys;

use super::{Case, Finding};

pub(super) fn apply(case: &Case) -> Vec<Finding> {
    let rules = [
        lost_batches::check,
        parent_gave_up_history::check,
        shrunk_input::check,
        vanishing_keys::check,
        capped_rebuild::check,
        purged_window::check,
        partial_rebuild::check,
        keep::check,
        truncated_source::check,
        no_evidence::check,
        evidence_error::check,
        hidden_rows::check,
        changed_values::check,
        trimmed_table::check,
        displaced_rows::check,
        outdated_rows::check,
        revived_rows::check,
        cadence_gap::check,
        retention::check,
        missing_hooks::check,
    ];
    rules.iter().flat_map(|rule| rule(case)).collect()
}
