//! `no-evidence`: only a rehearsal could tell, and there is none that can.

use crate::guard::suspicion::Evidence;
use crate::guard::{Case, Finding, Rule, Unit};
use crate::project::Strategy;
use crate::state::open_run::RunPlan;
use crate::text;

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let (facts, suspicion) = (case.facts, case.suspicion);
    if facts.is_partial || !facts.errors.is_empty() || case.rehearsal_error.is_some() {
        return Vec::new();
    }
    let mut gaps = suspicion.unverified_inputs.clone();
    let why = match case.rehearsal {
        Some(rehearsal)
            if rehearsal.unit == Unit::Row && rehearsal.changed > 0 && rehearsal.vanished == 0 =>
        {
            "Some rows differ, and with no unique_key or event_time there is no telling whether they changed or were lost"
        }
        Some(_) => return Vec::new(),
        None => {
            let is_open = |evidence| evidence == Evidence::Hint || facts.plan == RunPlan::Windows;
            let open = suspicion.suspects.iter().filter(|suspect| is_open(suspect.evidence));
            gaps.extend(
                open.map(|suspect| format!("{} may have lost rows that the table has", suspect.source)),
            );
            if facts.must_rehearse
                && !facts.is_offline
                && facts.rows.is_some_and(|rows| rows > 0)
                && facts.plan != RunPlan::Windows
            {
                gaps.push("--rehearse or bronze_rehearse asks for a rehearsal".to_owned());
            }
            match facts.plan {
                _ if facts.is_offline => "Nothing is rehearsed offline",
                RunPlan::Recreate => "There is no table to rehearse against",
                _ => "A Python model or a custom materialization cannot be rehearsed",
            }
        }
    };
    if gaps.is_empty() {
        return Vec::new();
    }
    let finding = Finding::new(Rule::NoEvidence, format!("{}. {why}", text::some_of(&gaps)));
    if facts.undeclared.is_empty() {
        return vec![finding];
    }
    let how =
        format!("set bronze_load_strategy ({}) or bronze_lookup: true on each source", Strategy::CHOICES);
    vec![finding.with_remedy("declare the inputs", how)]
}
