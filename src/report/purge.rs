//! What `purge` removed or would remove, as text and as JSON.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;
use serde_json::{Value, json};

use crate::bronze::retention::Standing;
use crate::outcome::Outcome;
use crate::project::BronzeTable;
use crate::text;

const MOST_NAMED: usize = 5;

pub struct Report {
    pub as_of: Date,
    pub applied: bool,
    /// The sources that have a retention. One that fails does not stop the rest.
    pub sources: Vec<(BronzeTable, Result<Purge>)>,
}

#[derive(Default)]
pub struct Purge {
    /// The same for each target that reads this very table. Its name alone may be that of another account's.
    pub table: String,
    pub retention_days: u32,
    /// The first day that is kept.
    pub cutoff: Date,
    /// Removed, or in a preview to be removed. These three are oldest first.
    pub removed: Vec<Standing>,
    /// Past their retention, and still needed by a model.
    pub spared: Vec<Standing>,
    /// Why models have not taken in the spared batches, and how they can.
    pub advice: Vec<String>,
    /// Nothing tells their age.
    pub undated: Vec<Standing>,
    /// How many are within their retention.
    pub kept: usize,
    /// `bronze_archive`, and the folder in it that this purge wrote.
    pub archive: Option<String>,
    pub archived_in: Option<String>,
    /// The models that hold rows from what is removed.
    pub no_longer_rebuildable: Vec<String>,
}

impl Report {
    pub fn outcome(&self) -> Outcome {
        let outcomes = self.sources.iter().map(|(_, purge)| match purge {
            Ok(purge) if purge.undated.is_empty() => Outcome::Done,
            Ok(_) => Outcome::Refused,
            Err(_) => Outcome::CouldNotTell,
        });
        outcomes.max().unwrap_or(Outcome::Done)
    }

    pub fn text(&self) -> String {
        if self.sources.is_empty() {
            return "nothing to purge: no table here both exists and has a bronze_retention_days".to_owned();
        }
        let mut parts = Vec::new();
        for (source, purge) in &self.sources {
            parts.push(match purge {
                Ok(purge) => purge.text(&source.full_name(), self.applied),
                Err(error) => format!("{}: could not purge: {error:#}", source.full_name()),
            });
        }
        if !self.applied
            && self.sources.iter().flat_map(|(_, purge)| purge).any(|purge| !purge.removed.is_empty())
        {
            parts.push("This was a preview. Add --apply to remove them.".to_owned());
        }
        parts.join("\n\n")
    }

    pub fn json(&self) -> Value {
        let plain = |batch: &Standing| json!({"batch": batch.batch, "rows": batch.rows});
        let spared = |batch: &Standing| json!({"batch": batch.batch, "rows": batch.rows, "unread_by": batch.unread_by, "in_lookback_of": batch.in_lookback_of, "unfinished": batch.is_unfinished, "held_until": batch.held_until});
        let sources = self.sources.iter().map(|(source, purge)| match purge {
            Err(error) => json!({"source": source.name, "error": format!("{error:#}")}),
            Ok(purge) => json!({
                "source": source.name,
                "retention_days": purge.retention_days,
                "keeps_from": purge.cutoff,
                "kept_batches": purge.kept,
                "removed": purge.removed.iter().map(plain).collect::<Value>(),
                "archive": purge.archive,
                "archived_in": purge.archived_in,
                "spared": purge.spared.iter().map(spared).collect::<Value>(),
                "advice": purge.advice,
                "undated": purge.undated.iter().map(plain).collect::<Value>(),
                "no_longer_rebuildable": purge.no_longer_rebuildable,
            }),
        });
        json!({"version": 1, "applied": self.applied, "as_of": self.as_of, "sources": Value::from_iter(sources)})
    }
}

impl Purge {
    fn text(&self, source: &str, applied: bool) -> String {
        let verb = if applied { "removed" } else { "would remove" };
        let mut lines = vec![format!(
            "{source}: {verb} {} and {} {}. Its retention is {}, so batches before {} have expired",
            text::count(self.removed.len(), "batch"),
            if applied { "kept" } else { "keep" },
            text::number((self.kept + self.spared.len() + self.undated.len()) as u64),
            text::count(self.retention_days, "day"),
            self.cutoff,
        )];
        if !self.removed.is_empty() {
            lines.push(format!("{verb} {}", summary(&self.removed)));
            let verb = if applied { "archived" } else { "would archive" };
            lines.extend(self.archive.iter().map(|archive| format!("{verb} them first, to {archive}")));
        }
        let mut by_reason: BTreeMap<String, Vec<Standing>> = BTreeMap::new();
        for batch in &self.spared {
            let reason = match &batch.in_lookback_of {
                _ if let Some(until) = batch.held_until => {
                    format!("recalled, and held until {}", text::time(until))
                }
                _ if batch.is_unfinished => "not listed by bronze_complete_batches".to_owned(),
                _ if !batch.unread_by.is_empty() => {
                    format!("not yet read by {}", text::some_of(&batch.unread_by))
                }
                Some(model) => format!("within the lookback of {model}"),
                None => "changed during the purge".to_owned(),
            };
            by_reason.entry(reason).or_default().push(batch.clone());
        }
        lines.extend(
            by_reason.iter().map(|(reason, batches)| format!("spared {}; {reason}", summary(batches))),
        );
        lines.extend(self.advice.iter().map(|line| format!("  {line}")));
        if !self.undated.is_empty() {
            lines.push(format!(
                "refused to judge {}\n    no date in the id, no timestamp and no entry in the load log. \
                 Set bronze_timestamp_column, or fill it",
                summary(&self.undated)
            ));
        }
        if !self.no_longer_rebuildable.is_empty() {
            let consequence = match (self.archive.is_some(), applied) {
                (true, true) => "can be rebuilt in full only after a recall",
                (true, false) => "could then be rebuilt in full only after a recall",
                (false, true) => "can no longer be rebuilt in full",
                (false, false) => "could then no longer be rebuilt in full",
            };
            lines.push(format!("{consequence}: {}", self.no_longer_rebuildable.join(", ")));
        }
        lines.join("\n  ")
    }
}

fn summary(batches: &[Standing]) -> String {
    let mut ordered = Vec::from_iter(batches);
    ordered.sort_by_key(|batch| batch.place);
    // Each is a range or one id, with how many batches it stands for.
    let mut pieces = Vec::new();
    for run in ordered.chunk_by(|batch, next| batch.place + 1 == next.place) {
        match run {
            [first, _, _, _, _, .., last] => {
                pieces.push((format!("{} to {}", first.batch, last.batch), run.len()))
            }
            few => pieces.extend(few.iter().map(|batch| (batch.batch.clone(), 1))),
        }
    }
    let more: usize = pieces.drain(MOST_NAMED.min(pieces.len())..).map(|(_, batches)| batches).sum();
    let mut named = Vec::from_iter(pieces.into_iter().map(|(piece, _)| piece)).join(", ");
    if more > 0 {
        named += &format!(" and {} more", text::number(more as u64));
    }
    let rows: u64 = batches.iter().map(|batch| batch.rows).sum();
    format!("{} ({}): {named}", text::count(batches.len(), "batch"), text::count(rows, "row"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_has_no_other_batch_in_it() {
        let standing =
            |place: usize| Standing { batch: place.to_string(), place, rows: 1, ..Standing::default() };
        for (places, expected) in [
            (vec![1, 2, 3, 4, 5, 6], "6 batches (6 rows): 1 to 6"),
            (vec![9, 1, 2, 3, 4, 5, 6, 8], "8 batches (8 rows): 1 to 6, 8, 9"),
            (vec![1, 3, 5, 7, 9, 11, 12, 13, 14, 15, 16], "11 batches (11 rows): 1, 3, 5, 7, 9 and 6 more"),
        ] {
            assert_eq!(summary(&Vec::from_iter(places.into_iter().map(standing))), expected);
        }
    }
}
