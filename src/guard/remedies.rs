//! The remedies that a refusal offers: its rules' own, and those that depend on the whole case.
//! Only those that would work are offered.

use super::finding::Remedy;
use super::keeping::Trace;
use super::{Facts, Finding, Rule, rules};
use crate::project::batches::load_id_time;
use crate::state::open_run::RunPlan;
use crate::text::shell_word;

pub(super) fn of(facts: &Facts, findings: &[Finding]) -> Vec<Remedy> {
    let objections: Vec<&Finding> =
        findings.iter().filter(|finding| finding.rule.severity().refuses()).collect();
    let mut remedies = Vec::new();
    if objections.is_empty() {
        return remedies;
    }
    let has = |rule| objections.iter().any(|finding| finding.rule == rule);
    let has_lost_batches = objections.iter().any(|finding| !finding.batches.is_empty());
    let (model, target) = (shell_word(&facts.model), shell_word(&facts.target));
    let mut offer = |goal, how: String| {
        let remedy = Remedy { goal, how };
        if !remedies.contains(&remedy) {
            remedies.push(remedy);
        }
    };
    if let Some(goal) = what_recall_does(facts, &objections) {
        offer(goal, format!("bronzeguard recall {model} --target {target}"));
    }
    if facts.is_offline {
        offer("see what Bronze holds", format!("bronzeguard check -s {model} --target {target}"));
    }
    if facts.plan == RunPlan::Recreate && facts.has_backup {
        offer("put the last backup back", format!("bronzeguard restore {model} --target {target}"));
    }
    let is_rewritten = facts.sources.iter().any(|source| !source.rewritten.is_empty());
    let can_keep = match facts.is_offline {
        true => has(Rule::TruncatedSource) && !facts.unique_key.is_empty(),
        false => {
            (has_lost_batches || (is_rewritten && has(Rule::VanishingKeys)))
                && rules::keep::obstacle(facts).is_none()
                && !facts.logic.aggregates_rows
        }
    };
    if can_keep && !facts.settings.keeps_missing_history {
        offer(
            "rebuild and keep those rows",
            "set bronze_missing_history: keep in the model's meta".to_owned(),
        );
    }
    let has_its_key = !facts.unique_key.is_empty() && facts.plan == RunPlan::Rebuild && facts.can_rehearse;
    if has_lost_batches
        && has_its_key
        && Trace::of(facts) == Trace::Nothing
        && facts.sources.iter().any(|source| source.settings.has_batch_column())
        && !facts.is_offline
    {
        let how = "if a column has the batch id, name it with bronze_batch_column";
        offer("show keep which rows those are", how.to_owned());
    }
    if has_lost_batches && facts.can_replay && facts.plan == RunPlan::Rebuild {
        let from = oldest_load(facts);
        offer(
            "reprocess what Bronze holds",
            format!("bronzeguard replay {model} --from {from} --target {target}"),
        );
    }
    for remedy in objections.iter().flat_map(|finding| &finding.remedies) {
        offer(remedy.goal, remedy.how.clone());
    }
    if !facts.is_offline && !has(Rule::EvidenceError) && !has(Rule::PartialRebuild) {
        // `allow` shows, and so covers, what the inputs have lost. A clone or a narrowed rebuild loses more.
        if facts.plan == RunPlan::Clone || (facts.plan != RunPlan::Windows && has(Rule::PurgedWindow)) {
            offer("accept the loss", facts.warn_mode.to_owned());
        } else {
            offer("accept the loss", allow(&facts.model, &facts.target).how);
        }
    }
    remedies
}

/// `None` where it has none of the batches that stand in the way.
fn what_recall_does(facts: &Facts, objections: &[&Finding]) -> Option<&'static str> {
    let mut has_copy = Vec::new();
    for (finding, source) in
        objections.iter().flat_map(|finding| facts.sources.iter().map(move |source| (finding, source)))
    {
        let lost: Vec<&String> = match finding.rule {
            Rule::MissingBatches | Rule::ShrunkBatches if finding.source.as_ref() == Some(&source.name) => {
                finding.batches.keys().collect()
            }
            Rule::PurgedWindow if facts.plan == RunPlan::Windows => source
                .entries
                .iter()
                .filter(|(_, entry)| entry.missing() > 0)
                .map(|(batch, _)| batch)
                .collect(),
            _ => continue,
        };
        has_copy.extend(lost.into_iter().map(|batch| source.recallable.contains(batch)));
    }
    let goal = if has_copy.contains(&false) { "bring some batches back" } else { "bring the batches back" };
    has_copy.contains(&true).then_some(goal)
}

pub(super) fn allow(model: &str, target: &str) -> Remedy {
    let how =
        format!("bronzeguard allow {} --reason \"…\" --target {}", shell_word(model), shell_word(target));
    Remedy { goal: "accept the loss", how }
}

/// The day from which a replay covers all that Bronze holds.
fn oldest_load(facts: &Facts) -> String {
    let present =
        facts.sources.iter().flat_map(|source| &source.entries).filter(|(_, entry)| entry.rows_seen > 0);
    let times = present.filter_map(|(batch, entry)| entry.span.map(|span| span.0).or(load_id_time(batch)));
    let oldest = times.min().unwrap_or_default();
    oldest.strftime("%Y-%m-%d").to_string()
}
