//! Facts in, verdict out. No I/O.
//!
//! Judging takes two steps, because a rehearsal costs as much as the rebuild: [`Suspicion`] says what
//! the cheap evidence shows and whether to compare, and [`judge`] applies the rules to both. A rehearsal
//! and an audit are the same [`Comparison`], of a query or of the new table with the old one.

mod comparison;
mod facts;
mod finding;
pub mod keeping;
mod masks;
pub mod ordinary;
pub mod permit;
mod refill;
mod remedies;
mod rules;
mod suspicion;
pub mod timeline;
pub mod window;

#[cfg(test)]
mod keeping_tests;
#[cfg(test)]
mod tests;

pub use comparison::{ChangedColumn, Comparison, Reach, Unit};
pub use facts::{Facts, OwnBatches, Source};
pub use finding::{Changes, Finding, Judgement, Remedy, Rule, Severity, Verdict, Waiver};
pub use masks::Masks;
pub use refill::Refill;
pub use rules::broken_read::{check as broken_read, finding as refused_read, views_to_compile};
pub use rules::evidence_error::unusable_input;
pub use rules::hidden_evidence::add as hidden_evidence;
pub use rules::keep::candidate as keep_candidate;
pub use rules::moved_table::{check as moved_table, is_same_model};
pub use rules::outdated_rows::message as outdated_rows;
pub use rules::revived_rows::message as revived_rows;
pub use suspicion::{Suspect, Suspicion, Trust};

use crate::state::open_run::Keep;
use crate::state::open_run::RunPlan;
use crate::warehouse::Fallible;
use suspicion::{Evidence, Kind};

/// What the rules see.
struct Case<'a> {
    facts: &'a Facts,
    suspicion: &'a Suspicion,
    comparison: Option<&'a Comparison>,
    comparison_error: Option<&'a str>,
    /// The suspected losses that the rehearsal has not disproved.
    losses: Vec<&'a Suspect>,
    /// Set where `keep` carries those losses through the rebuild.
    keep: Option<Keep>,
    /// What `keep` would have been tried with, had the rehearsal been able to start.
    untried_keep: Option<Keep>,
}

pub fn judge(facts: &Facts, suspicion: &Suspicion, compared: Option<&Fallible<Comparison>>) -> Judgement {
    let comparison = compared.and_then(|outcome| outcome.as_ref().ok());
    let comparison_error =
        compared.and_then(|outcome| outcome.as_ref().err()).map(|failure| failure.message.as_str());
    let losses = suspicion.suspects.iter().filter(|suspect| suspect.stands(comparison)).collect();
    let mut case =
        Case { facts, suspicion, comparison, comparison_error, losses, keep: None, untried_keep: None };
    case.keep = rules::keep::plan(&case);
    case.untried_keep = rules::keep::untried(&case, compared);
    let mut findings = rules::apply(&case);
    let awaits_hooks = refill::awaits_hooks(&case, &findings);
    if awaits_hooks {
        findings.retain(|finding| !finding.rule.severity().refuses());
        findings.push(refill::unknown());
    }
    let mut vanished_keys = comparison.and_then(|comparison| comparison.vanished_keys.clone());
    if (comparison.is_none() || awaits_hooks) && !facts.measured.is_empty() {
        vanished_keys.clone_from(&facts.measured_keys);
        // An audit has already measured what nothing here could.
        findings.retain(|finding| !finding.rule.severity().refuses() || finding.rule == Rule::EvidenceError);
        findings.extend(facts.measured.iter().cloned());
    }
    findings.sort_by_key(|finding| {
        (finding.rule.severity(), std::cmp::Reverse(finding.rows_at_risk), finding.rule)
    });
    Judgement {
        verdict: Verdict::of(&findings),
        reason: case.evidence_used(),
        rows_at_risk: case.total_at_risk(&findings),
        remedies: remedies::of(facts, &findings),
        findings,
        vanished: comparison.map(|comparison| comparison.vanished + comparison.thinned),
        vanished_keys,
        shrunk_inputs: Some(facts.shrunk_inputs.iter().cloned().collect()),
        changes: case.changes(),
        awaits_hooks,
        keep: case.keep,
        waiver: None,
        masks: None,
    }
}

impl Case<'_> {
    /// The losses of one kind that stand in the way of a rebuild.
    fn refused(&self, kind: Kind) -> impl Iterator<Item = &Suspect> {
        let applies = self.facts.plan != RunPlan::Windows && !self.facts.is_partial;
        let is_kept = |suspect: &Suspect| {
            let keep = self.keep.as_ref().or(self.untried_keep.as_ref());
            keep.is_some_and(|keep| keep.is_of_any_row || !suspect.batches.is_empty())
        };
        self.losses
            .iter()
            .copied()
            .filter(move |suspect| applies && suspect.kind == kind && !is_kept(suspect))
    }

    /// What `keep` does, where it goes ahead.
    fn keeping(&self) -> Option<&keeping::Keeping> {
        self.keep.as_ref()?;
        self.comparison?.keeping.as_ref()?.as_ref().ok()
    }

    /// Without a key, a row with other values may as well be another row.
    fn changes(&self) -> Option<Changes> {
        let comparison = self.comparison.filter(|comparison| comparison.unit != Unit::Row)?;
        if comparison.changed_columns.is_empty() || self.facts.plan == RunPlan::Windows {
            return None;
        }
        Some(Changes { lost_rows: comparison.fewer, in_columns: comparison.in_columns() })
    }

    /// Today's rows that the losses would take or change, where that was counted.
    fn rows_lost(&self) -> Option<u64> {
        let comparison = self.comparison?;
        match comparison.at_stake {
            Some((_, changed)) if changed > 0 => Some(changed),
            _ => Some(comparison.changed),
        }
    }

    /// One loss's share of [`Self::rows_lost`].
    fn rows_lost_to(&self, suspect: &Suspect) -> Option<u64> {
        let counted = |suspect: &Suspect| {
            let rows = self.facts.own.as_ref()?.rows_in(suspect.batches.keys());
            (suspect.kind == Kind::Missing && rows > 0).then_some(rows)
        };
        if let Some(rows) = counted(suspect) {
            return Some(self.rows_lost().map_or(rows, |all| rows.min(all)));
        }
        let others = self.losses.iter().filter(|other| !std::ptr::eq(**other, suspect));
        let of_others: Option<u64> = others.map(|other| counted(other)).sum();
        Some(self.rows_lost()?.saturating_sub(of_others?))
    }

    fn total_at_risk(&self, findings: &[Finding]) -> Option<u64> {
        let losses = || findings.iter().filter(|finding| finding.rule.severity() == Severity::Unsafe);
        let largest = losses().filter_map(|finding| finding.rows_at_risk).max();
        if losses().any(|finding| !finding.batches.is_empty()) {
            largest.max(self.rows_lost())
        } else {
            largest
        }
    }

    fn evidence_used(&self) -> String {
        let facts = self.facts;
        let from = |evidence| self.suspicion.suspects.iter().any(|suspect| suspect.evidence == evidence);
        let has_ledger = facts.sources.iter().any(|source| source.is_covered) || from(Evidence::Ledger);
        let used = [
            (facts.is_offline, "the declarations alone"),
            (facts.is_empty(), "the table has no rows"),
            (!facts.is_offline && has_ledger, "the ledger"),
            (facts.parents.iter().any(|parent| parent.is_covered), "the records of its incremental parents"),
            (facts.own.is_some() && !facts.sources.is_empty(), "the table's own batch column"),
            (self.comparison.is_some() && !facts.is_audit, "a rehearsal"),
            (facts.is_audit, "an audit of what dbt wrote"),
            (
                self.comparison.is_none() && !facts.measured.is_empty(),
                "the audit of its last rebuild, which was undone",
            ),
        ];
        let used: Vec<&str> =
            used.into_iter().filter(|(is_used, _)| *is_used).map(|(_, name)| name).collect();
        match used.is_empty() {
            true if self.suspicion.unverified_inputs.is_empty() && facts.errors.is_empty() => {
                "evidence: no input can lose history".to_owned()
            }
            true => "evidence: none".to_owned(),
            false => format!("evidence: {}", used.join(", ")),
        }
    }
}
