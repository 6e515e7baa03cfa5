//! `retention`: by its declaration alone, an input will lose history some day, and may have already.

use crate::guard::{Case, Finding, Rule, Source};
use crate::text;

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let facts = case.facts;
    if !facts.is_offline || facts.settings.keeps_missing_history {
        return Vec::new();
    }
    let finding = |source: &Source| {
        let days = text::count(source.settings.retention_days?, "day");
        let message = format!("{} keeps {days}, so a rebuild may lose older rows", source.name);
        Some(Finding::about(&source.name, Rule::Retention, message))
    };
    facts.sources.iter().filter_map(finding).collect()
}
