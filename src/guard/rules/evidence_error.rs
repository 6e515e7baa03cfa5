//! `evidence-error`: an error never means that nothing is missing.

use crate::guard::suspicion::Evidence;
use crate::guard::{Case, Finding, Judgement, Rule, Verdict};
use crate::state::open_run::RunPlan;

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let (facts, suspicion) = (case.facts, case.suspicion);
    // A rehearsal that could only have cleared a known loss leaves that loss standing when it fails.
    let depends_on_rehearsal = facts.must_rehearse
        || facts.is_audit
        || case.untried_keep.is_some()
        || facts.plan == RunPlan::Windows
        || !suspicion.unverified_inputs.is_empty()
        || suspicion.suspects.iter().any(|suspect| suspect.evidence == Evidence::Hint);
    let mut errors: Vec<&str> = facts.errors.iter().map(String::as_str).collect();
    if depends_on_rehearsal {
        errors.extend(case.comparison_error);
    }
    let finding = |error: &str| {
        Finding::new(Rule::EvidenceError, error.to_owned())
            .with_remedy("get a verdict", "mend the error above, and run again")
            .with_remedy("go ahead without one", facts.warn_mode)
    };
    errors.into_iter().map(finding).collect()
}

/// For a model that has nothing to lose yet, and an input that cannot be counted as it is declared.
pub fn unusable_input(judgement: &mut Judgement, error: String) {
    let finding = Finding::new(Rule::EvidenceError, error);
    judgement.findings.insert(0, finding.with_remedy("get a verdict", "mend the error above, and run again"));
    judgement.verdict = Verdict::Unknown;
}
