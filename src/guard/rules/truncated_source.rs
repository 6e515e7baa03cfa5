//! `truncated-source`: by its declaration alone, an input holds nothing but its last load.

use crate::guard::{Case, Finding, Rule, Source};
use crate::project::Strategy;

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let facts = case.facts;
    if !facts.is_offline || (facts.settings.keeps_missing_history && !facts.unique_key.is_empty()) {
        return Vec::new();
    }
    let is_truncated = |source: &&Source| source.settings.strategy == Strategy::TruncateInsert;
    let finding = |source: &Source| {
        let message = format!(
            "{} is loaded by truncate_insert, so a rebuild would see only its last load",
            source.name
        );
        Finding::about(&source.name, Rule::TruncatedSource, message)
    };
    facts.sources.iter().filter(is_truncated).map(finding).collect()
}
