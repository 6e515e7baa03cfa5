//! `parent-gave-up-history`: the table is the last holder of history that a model above has lost.

use crate::guard::facts::Parent;
use crate::guard::suspicion::Kind;
use crate::guard::timeline::in_order;
use crate::guard::{Case, Finding, Rule, Suspect};
use crate::text;

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let finding = |suspect: &Suspect| {
        let parent = suspect.parent.as_deref().unwrap_or_default();
        let facts = case.facts.parents.iter().find(|each| each.name == parent);
        let loses = match facts {
            Some(Parent { is_rebuilt_too: true, .. }) => "is rebuilt in the same run and would lose",
            Some(Parent { is_trimmed: true, .. }) if suspect.batches.is_empty() => {
                "was changed outside dbt, and has lost"
            }
            _ => "has lost",
        };
        let history = match in_order(suspect.batches.keys()).as_slice() {
            [] => "rows".to_owned(),
            ids => {
                format!("{} of {} ({})", text::count(ids.len(), "batch"), suspect.source, text::some_of(ids))
            }
        };
        let message = format!("{parent} {loses} {history} that this table still has data from");
        Finding {
            batches: suspect.batches.clone(),
            rows_at_risk: case.rows_lost_to(suspect),
            ..Finding::about(&suspect.source, Rule::ParentGaveUpHistory, message)
        }
    };
    case.refused(Kind::GivenUp).map(finding).collect()
}
