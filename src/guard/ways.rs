//! The ways forward from a refusal. Only those that would work are offered.

use super::trigger::Trigger;
use super::{Facts, Finding, Rule, rules};
use crate::project::Strategy;
use crate::text::shell_word;

#[derive(Clone, Debug)]
pub struct Remedy {
    pub goal: &'static str,
    pub how: String,
}

pub(super) fn forward(facts: &Facts, findings: &[Finding]) -> Vec<Remedy> {
    let has = |rule| findings.iter().any(|finding| finding.rule == rule);
    if !findings.iter().any(|finding| finding.rule.severity().refuses()) {
        return Vec::new();
    }
    let lost_batches =
        findings.iter().any(|finding| finding.rule.severity().refuses() && !finding.batches.is_empty());
    let command = |verb: &str, rest: &str| {
        format!(
            "bronzeguard {verb} {}{rest} --target {}",
            shell_word(&facts.model),
            shell_word(&facts.target)
        )
    };
    let can_keep = match facts.is_offline {
        true => has(Rule::TruncatedSource) && !facts.unique_key.is_empty(),
        false => lost_batches && rules::keep::obstacle(facts).is_none(),
    };
    let has_table = facts.trigger != Trigger::Vanished;
    let is_understood = !facts.is_offline && !has(Rule::EvidenceError) && !has(Rule::PartialRebuild);
    // `allow` shows, and so covers, what the inputs have lost. A clone or a narrowed rebuild loses more.
    let can_allow_here =
        facts.trigger == Trigger::Windows || (facts.trigger != Trigger::Clone && !has(Rule::PurgedWindow));
    let ways = [
        (
            has(Rule::PartialRebuild),
            "leave the table alone",
            "run it without --empty or --sample, or on another target".to_owned(),
        ),
        (has(Rule::EvidenceError), "find out", "mend the error above, and run again".to_owned()),
        (has(Rule::EvidenceError), "go ahead unjudged", "run it once with BRONZEGUARD_MODE=warn".to_owned()),
        (facts.is_offline, "see what Bronze holds", command("check -s", "")),
        (!has_table && facts.has_backup, "put the last backup back", command("restore", "")),
        (
            can_keep && !facts.settings.keeps_missing_history,
            "rebuild and keep those rows",
            "set bronze_missing_history: keep in the model's meta".to_owned(),
        ),
        (
            lost_batches && facts.uses_read && facts.trigger == Trigger::Rebuild,
            "reprocess what Bronze holds",
            command("replay", &format!(" --from {}", oldest_load(facts))),
        ),
        (
            has(Rule::MissingBatches) || has(Rule::ShrunkBatches),
            "put the batches back",
            "load them again, if you still have their files".to_owned(),
        ),
        (
            has(Rule::PurgedWindow),
            "stay within what Bronze holds",
            "narrow --event-time-start and --event-time-end, or the lookback, and leave out --full-refresh"
                .to_owned(),
        ),
        (
            has(Rule::NoEvidence) && !facts.undeclared.is_empty(),
            "declare the inputs",
            format!("set bronze_load_strategy ({}) or bronze_lookup: true on each source", Strategy::CHOICES),
        ),
        (can_allow_here && is_understood, "accept the loss", command("allow", " --reason \"…\"")),
        (
            !can_allow_here && is_understood,
            "accept the loss",
            "run it once with BRONZEGUARD_MODE=warn".to_owned(),
        ),
    ];
    ways.into_iter().filter(|(applies, ..)| *applies).map(|(_, goal, how)| Remedy { goal, how }).collect()
}

/// The day from which a replay covers all that Bronze holds.
fn oldest_load(facts: &Facts) -> String {
    let held =
        facts.sources.iter().flat_map(|source| source.notes.values()).filter(|note| note.rows_seen > 0);
    let oldest = held.filter_map(|note| Some(note.span?.0)).min().unwrap_or_default();
    oldest.strftime("%Y-%m-%d").to_string()
}
