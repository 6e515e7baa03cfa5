//! `displaced-rows`: no batch is smaller, but a row sum does not vouch for some, and the run drops or changes rows.
//!
//! Late rows may have made up for lost ones. Where nothing else would explain why keys go, the rebuild is undone.

use crate::guard::{Case, Comparison, Finding, Rule, Source, Unit};
use crate::state::open_run::RunPlan;
use crate::text;

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let facts = case.facts;
    let Some(comparison) = case.comparison.filter(|_| case.losses.is_empty()) else { return Vec::new() };
    // `keep` carries the rows that vanish.
    let vanished =
        if case.keep.is_some() { 0 } else { comparison.vanished.saturating_sub(comparison.withdrawn) };
    let mut findings = Vec::new();
    for source in &facts.sources {
        let batches = Vec::from_iter(source.rewritten.iter().chain(&source.unproven));
        if batches.is_empty() {
            continue;
        }
        // Over an input that is unproven, `vanishing-keys` refuses them.
        let is_judged_elsewhere = !case.suspicion.has_whole_inputs() && facts.plan != RunPlan::Windows;
        let vanished = if source.has_every_key || is_judged_elsewhere { 0 } else { vanished };
        let rows = vanished + changed(case, source, comparison);
        let cause = format!(
            "late rows may have taken the place of others in {} of {}",
            text::batches(&batches),
            source.name
        );
        let is_loss =
            vanished > 0 && facts.plan != RunPlan::Windows && !facts.is_edited && !facts.may_drop_keys();
        let finding = match is_loss {
            true => Finding::new(
                Rule::VanishingKeys,
                format!("{} would vanish, and {cause}", text::count(vanished, "row")),
            ),
            false => Finding::new(
                Rule::DisplacedRows,
                format!("the run drops or changes {}, and {cause}", text::count(rows, "row")),
            ),
        };
        if rows > 0 {
            findings.push(Finding { rows_at_risk: Some(if is_loss { vanished } else { rows }), ..finding });
        }
    }
    findings
}

/// The rows that come back different, where a loss is as likely a cause as any.
fn changed(case: &Case, source: &Source, comparison: &Comparison) -> u64 {
    let facts = case.facts;
    // A late row alone replaces its key's row, and changes a total. Only in a table with no key does it alter none.
    let is_suspect =
        !source.rewritten.is_empty() || (comparison.unit == Unit::Row && !facts.logic.aggregates_rows);
    if is_suspect && !facts.is_edited { comparison.changed.saturating_sub(comparison.vanished) } else { 0 }
}
