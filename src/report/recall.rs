//! What `recall` brought back or would, as text and as JSON.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::bronze::Refusal;
use crate::bronze::recall::{Origin, Recalled};
use crate::outcome::Outcome;
use crate::project::BronzeTable;
use crate::text;

pub struct Report {
    pub dry_run: bool,
    /// Empty where a source table was named.
    pub models: Vec<String>,
    pub tables: Vec<OfTable>,
}

pub struct OfTable {
    pub bronze: BronzeTable,
    /// Oldest first. One that fails does not stop the rest.
    pub batches: Vec<Asked>,
    pub held_until: Option<Timestamp>,
}

pub struct Asked {
    pub batch: String,
    /// How many of its rows a model was known to lack.
    pub lacked_rows: u64,
    pub outcome: Result<Recalled>,
}

impl Report {
    pub fn outcome(&self) -> Outcome {
        let outcomes =
            self.tables.iter().flat_map(|table| &table.batches).map(|asked| match &asked.outcome {
                Ok(_) if !asked.is_incomplete() => Outcome::Done,
                Err(error) if !error.is::<Refusal>() => Outcome::CouldNotTell,
                _ => Outcome::Refused,
            });
        outcomes.max().unwrap_or(Outcome::Done)
    }

    pub fn text(&self) -> String {
        if self.tables.is_empty() {
            return format!("nothing to recall for {}", text::some_of(&self.models));
        }
        self.tables.iter().map(|table| table.text(self.dry_run)).collect::<Vec<_>>().join("\n\n")
    }

    pub fn json(&self) -> Value {
        let sources = self.tables.iter().map(|table| {
            let batches = Value::from_iter(table.batches.iter().map(Asked::json));
            json!({"source": table.bronze.name, "held_until": table.held_until, "batches": batches})
        });
        json!({"version": 1, "dry_run": self.dry_run, "sources": Value::from_iter(sources)})
    }
}

impl OfTable {
    fn text(&self, dry_run: bool) -> String {
        let (mut back, mut rows, mut origins) = (Vec::new(), 0, BTreeSet::<Origin>::new());
        let mut others: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for asked in &self.batches {
            if let Ok(recalled @ Recalled { rows: 1.., .. }) = &asked.outcome {
                back.push(asked.batch.as_str());
                rows += recalled.rows;
                origins.extend(&recalled.origins);
            }
            let remark = match &asked.outcome {
                Ok(Recalled { lookalikes: rows @ 1.., .. }) => format!(
                    "incomplete: {} stayed out, since later rows equal them in all but their load time, and may be the \
                     same rows loaded again. If they are, permit the rebuild with bronzeguard allow. If not, move the \
                     later rows out of Bronze, recall again, and put them back",
                    text::count(*rows, "row")
                ),
                Ok(_) if asked.is_incomplete() => "incomplete: no copy gives the rest of its rows".to_owned(),
                Ok(Recalled { rows: 0, .. }) => "already in Bronze".to_owned(),
                Ok(_) => continue,
                Err(error) if error.is::<Refusal>() => format!("refused: {error:#}"),
                Err(error) => format!("failed: {error:#}"),
            };
            others.entry(remark).or_default().push(&asked.batch);
        }
        let verb = if dry_run { "would recall" } else { "recalled" };
        let mut lines =
            vec![format!("{}: {verb} {}", self.bronze.full_name(), text::count(back.len(), "batch"))];
        if !back.is_empty() {
            let origins = Vec::from_iter(origins.iter().map(|origin| format!("the {}", origin.name())));
            lines[0] += &format!(
                " ({}) from {}: {}",
                text::count(rows, "row"),
                origins.join(" and "),
                text::some_of(&back)
            );
        }
        for (remark, batches) in others {
            let noun = if batches.len() == 1 { "batch" } else { "batches" };
            lines.push(format!("{noun} {}: {remark}", text::some_of(&batches)));
        }
        if let Some(until) = self.held_until.filter(|_| !dry_run && !back.is_empty()) {
            lines.push(format!("held from purge until {}", text::time(until)));
        }
        lines.join("\n  ")
    }
}

impl Asked {
    fn is_incomplete(&self) -> bool {
        self.outcome
            .as_ref()
            .is_ok_and(|recalled| recalled.rows < self.lacked_rows || recalled.lookalikes > 0)
    }

    fn json(&self) -> Value {
        let batch = &self.batch;
        match &self.outcome {
            Ok(Recalled { rows, origins, batch_rows, lookalikes }) => {
                let outcome = match (self.is_incomplete(), rows) {
                    (true, _) => "incomplete",
                    (_, 0) => "already-there",
                    _ => "recalled",
                };
                let from = BTreeSet::from_iter(origins.iter().map(|origin| origin.name()));
                json!({"batch": batch, "outcome": outcome, "rows": rows, "batch_rows": batch_rows, "from": from, "lookalikes": lookalikes})
            }
            Err(error) => match error.downcast_ref() {
                Some(Refusal { rule, message }) => {
                    json!({"batch": batch, "outcome": "refused", "rule": rule, "message": message})
                }
                None => json!({"batch": batch, "outcome": "failed", "message": format!("{error:#}")}),
            },
        }
    }
}
