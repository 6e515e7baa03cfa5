//! `shrunk-input`: an input that has no ledger is smaller than it was, and the rebuild changes values.
//!
//! A total can lose rows without losing a key. Where keys vanish, `vanishing-keys` says so instead.

use crate::guard::suspicion::Kind;
use crate::guard::{Case, Finding, Rule};
use crate::text;

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let Some(comparison) = case.comparison.filter(|comparison| comparison.vanished + comparison.thinned == 0)
    else {
        return Vec::new();
    };
    let mut findings = Vec::new();
    for (name, lost) in &case.facts.shrunk_inputs {
        if case.refused(Kind::Smaller).any(|suspect| suspect.source == *name) {
            let message = format!(
                "{name} has lost at least {} since this table read it, and the rebuild changes {}{}",
                text::count(*lost, "row"),
                text::count(comparison.changed, "row"),
                comparison.in_columns()
            );
            let finding = Finding {
                rows_at_risk: Some(comparison.changed),
                ..Finding::about(name, Rule::ShrunkInput, message)
            };
            findings.push(
                match case.facts.moved_losses.contains(name)
                    || case.facts.sources.iter().any(|source| source.name == *name)
                {
                    true => finding,
                    false => finding.with_remedy(
                        "if it holds no history",
                        "set bronze_lookup: true in the source's meta",
                    ),
                },
            );
        }
    }
    findings
}
