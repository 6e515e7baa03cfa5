//! `changed-values`: every key comes back, but not every row as it was. Often that is the point of a rebuild.

use crate::guard::{Case, Finding, Rule, Unit};
use crate::state::open_run::RunPlan;
use crate::text;

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let Some(rehearsal) = case.rehearsal else { return Vec::new() };
    let is_refused_anyway = (!case.losses.is_empty() && case.keep.is_none())
        || (rehearsal.unit == Unit::Row && !case.suspicion.unverified_inputs.is_empty());
    let kept = rehearsal.keeping.clone().and_then(Result::ok).map_or(0, |(kept, _)| kept);
    let kept_in_place = kept.saturating_sub(rehearsal.at_stake.map_or(kept, |(vanished, _)| vanished));
    let rows = rehearsal.changed.saturating_sub(rehearsal.vanished + kept_in_place);
    if rows == 0 || is_refused_anyway || case.facts.plan == RunPlan::Windows {
        return Vec::new();
    }
    let message = format!("the rebuild gives {} other values", text::count(rows, "row"));
    vec![Finding::new(Rule::ChangedValues, message)]
}
