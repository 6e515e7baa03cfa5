//! A rehearsal compares values as its role sees them. A masked one differs from its true form, and is like any other
//! masked one, so a count of them may be too high or too low.

use super::{Comparison, Facts, Finding, Judgement, Rule, Verdict};
use crate::text;

/// What masks leave of a rehearsal's counts.
#[derive(Clone, Debug)]
pub struct Masks {
    columns: Vec<String>,
    /// Nothing that a row is followed by is masked, and nothing that the model's SQL reads.
    can_follow_rows: bool,
    /// Each row of a lost batch that differs at all has vanished, whatever its values.
    can_count_batches: bool,
}

impl Masks {
    /// From the columns that the role sees masked. `None` if there are none.
    pub fn of(
        facts: &Facts,
        comparison: &Comparison,
        event_time: Option<&str>,
        [own, read]: [Vec<String>; 2],
    ) -> Option<Self> {
        let key = facts.unique_key.iter().chain(&facts.former_key).map(String::as_str);
        let mut followed = key.chain(event_time).chain(facts.own.as_ref().map(|own| own.column.as_str()));
        // A part of a key may be an expression.
        let is_masked = |part: &str| {
            let mut words =
                part.split(|c: char| !c.is_alphanumeric() && c != '_').chain([part.trim_matches('"')]);
            words.any(|word| own.iter().any(|column| column.eq_ignore_ascii_case(word)))
        };
        let can_follow_rows = read.is_empty() && !followed.any(is_masked);
        let all_vanish =
            comparison.at_stake.is_some_and(|(vanished, changed)| vanished > 0 && vanished == changed);
        let mut columns = [own, read].concat();
        columns.sort();
        columns.dedup();
        let can_count_batches = can_follow_rows && all_vanish && facts.own.is_some();
        (!columns.is_empty()).then_some(Self { columns, can_follow_rows, can_count_batches })
    }
}

impl Judgement {
    /// For a report. A permit goes by the counts as they were measured, since the run may measure the same.
    pub fn without_masked_counts(mut self) -> Self {
        let Some(masks) = self.masks.take() else { return self };
        let seen = format!("this role sees {} masked", text::some_of(&masks.columns));
        let mut is_uncounted = false;
        for finding in &mut self.findings {
            match finding.rule {
                Rule::MissingBatches | Rule::ShrunkBatches if masks.can_count_batches => continue,
                Rule::VanishingKeys if masks.can_follow_rows => continue,
                Rule::MissingBatches | Rule::ShrunkBatches | Rule::ParentGaveUpHistory => {
                    finding.rows_at_risk = None
                }
                Rule::ChangedValues => {
                    finding.message = format!("{seen}, so it cannot tell which values would change")
                }
                // These rest on the rehearsal alone.
                Rule::VanishingKeys | Rule::ShrunkInput | Rule::PurgedWindow => {
                    let message =
                        format!("the rehearsal differs from the table, but {seen}, which may be the cause");
                    *finding = Finding::new(Rule::HiddenRows, message)
                        .with_remedy("get a verdict", "run it as a role that the table's policies exempt");
                }
                _ => continue,
            }
            is_uncounted |= finding.rule.severity().refuses();
        }
        self.changes = None;
        self.findings.sort_by_key(|finding| finding.rule.severity());
        self.findings.dedup_by(|one, other| one.message == other.message);
        if is_uncounted {
            self.verdict = Verdict::of(&self.findings);
            self.rows_at_risk = None;
            self.reason += &format!(". The rows cannot be counted, since {seen}");
        } else if self.rows_at_risk.is_some() && !masks.can_count_batches {
            self.rows_at_risk = self.findings.iter().filter_map(|finding| finding.rows_at_risk).max();
        }
        self
    }
}
