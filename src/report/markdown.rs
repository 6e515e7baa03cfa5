//! `check` as GitHub's Markdown, for a pull request or a job summary.

use std::collections::BTreeSet;

use super::gate::{Flagged, Gate};
use crate::guard::Waiver;
use crate::outcome::Outcome;
use crate::text;

/// These keep a large project's report inside the 65,536 characters of a GitHub comment.
const LISTED_MODELS: usize = 50;
const EXPLAINED: usize = 10;
const BLOCK_CHARACTERS: usize = 2_000;

pub fn check(gate: &Gate) -> String {
    let verdict = match gate.outcome() {
        Outcome::Done => "passed",
        Outcome::CouldNotTell => "could not tell",
        Outcome::Refused => "refused",
    };
    let mut parts = vec![format!("## bronzeguard: {verdict}")];
    let flagged = gate.flagged();
    if !flagged.is_empty() {
        let rows: Vec<String> = flagged.iter().take(LISTED_MODELS).map(row).collect();
        let header = "| Model | Target | Verdict | Rows at risk | Findings |\n|---|---|---|--:|---|";
        parts.push(format!("{header}\n{}", rows.join("\n")));
    }
    if flagged.len() > LISTED_MODELS {
        parts
            .push(format!("And {} with findings.", text::count(flagged.len() - LISTED_MODELS, "more model")));
    }
    for each in flagged.iter().take(EXPLAINED) {
        let heading = format!("### {} on {}", code(&each.model.name), code(each.target));
        parts.extend([heading, block(&each.explanation())]);
    }
    parts.extend(gate.failures.iter().take(EXPLAINED).map(|(_, error)| block(error)));
    let unchecked =
        gate.failures.iter().map(|(target, _)| format!("- Target {} was not checked", code(target)));
    let summaries =
        gate.checks.iter().map(|check| format!("- {}", check.summary_naming(&code(&check.target))));
    parts.push(unchecked.chain(summaries).collect::<Vec<_>>().join("\n"));
    parts.join("\n\n")
}

fn row(flagged: &Flagged) -> String {
    let judgement = &flagged.model.judgement;
    let verdict = match (judgement.verdict.name(), &judgement.waiver) {
        (name, _) if flagged.fails => format!("**{name}**"),
        (name, Some(Waiver::Permit { .. })) => format!("{name}, permitted"),
        (name, Some(Waiver::WarnOnly)) => format!("{name}, warn only"),
        (name, None) => name.to_owned(),
    };
    let rules: BTreeSet<_> = judgement.findings.iter().map(|finding| finding.rule).collect();
    let rules: Vec<&str> = rules.into_iter().map(|rule| rule.name()).collect();
    let rows = judgement.rows_at_risk.map(text::number).unwrap_or_default();
    let cells = [code(&flagged.model.name), code(flagged.target), verdict, rows, rules.join(", ")];
    format!("| {} |", cells.map(|cell| cell.replace('|', r"\|")).join(" | "))
}

/// Users' text is always code, where it cannot become markup, a link or a mention.
fn code(words: &str) -> String {
    let fence = fence(words, 1);
    let gap = if words.contains('`') { " " } else { "" };
    format!("{fence}{gap}{}{gap}{fence}", words.replace(char::is_control, " "))
}

fn block(words: &str) -> String {
    let mut shown: String = words.chars().take(BLOCK_CHARACTERS).collect();
    if shown.len() < words.len() {
        shown.push('…');
    }
    format!("{0}text\n{shown}\n{0}", fence(&shown, 3))
}

/// More backticks than `words` has in a row.
fn fence(words: &str, at_least: usize) -> String {
    let longest = words.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_fence() {
        assert_eq!(code("a`b\n# c"), "`` a`b # c ``");
        assert_eq!(block("```\n<b>"), "````text\n```\n<b>\n````");
    }
}
