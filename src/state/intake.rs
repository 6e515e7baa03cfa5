//! Which batches of its batch ledger a table is not known to have taken in.
//!
//! The ledger says what a table may have read, which is what the guard needs. `purge` needs what it has
//! read for certain: the ledger of a checked input, less the doubts here.
//!
//! These types are stored as JSON in the model's record, where the purge task looks for them as text.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Intake {
    /// Nothing is certain of an input that is not here.
    pub inputs: BTreeMap<String, Knowledge>,
    pub doubts: Vec<Doubt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Knowledge {
    /// The table has taken in each batch of the ledger that has no doubt.
    Checked,
    /// The same, but nothing has looked yet for the rows that its filter skips.
    Unsearched,
    /// The same, and nothing can look. That is enough for a purge only while it writes an archive.
    Unsearchable,
    /// The table was built under `--sample`, and has no ledger yet.
    Sampled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    pub input: String,
    pub batch: String,
    pub reason: Reason,
    /// For a batch that has changed: its rows and its newest load time before that.
    pub before: Option<(u64, Option<Timestamp>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// It arrived after all the others, by id and by load time. No run has finished since.
    Due,
    /// It arrived out of order, or it changed. No run has finished since.
    Late { has_newest_load: bool },
    /// It was there before anything recorded what the table takes in.
    Unrecorded { is_in_order: bool },
    /// A run has finished, and the table has not got as far as this batch.
    Unreached,
    /// It was late, a run has finished, and nothing shows that the run took it in.
    Missed,
    /// The table lacks some of its rows, which came too late for the filter. If not `is_certain`, the model may not want them.
    Skipped {
        is_certain: bool,
        #[serde(default)]
        tried: Tried,
    },
    /// Nothing speaks for it or against it.
    Unproven,
    /// It was there when the table was built under `--sample`.
    Sampled,
    /// `read()` left out its rows for a protected key.
    Protected,
    /// `read()` served its rows before the model's SQL was edited.
    Edited,
    /// It had been read when a `delete+insert` put some of a key's rows in the place of all.
    Replaced,
    /// No microbatch run has covered its events from `first` to `last`.
    OutsideWindows { first: Timestamp, last: Timestamp },
}

/// Whether the model's own SQL has been tried on a batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tried {
    #[default]
    NotYet,
    Yes,
    /// What Bronze has left gives the table's own total by chance, so the table cannot show that it has these rows.
    WithEqualTotal,
    /// An inner join has dropped some of its rows, and another input has lost rows that they may have matched.
    WithLostPartners,
}

impl Intake {
    pub fn is_checked(&self, input: &str) -> bool {
        matches!(
            self.inputs.get(input),
            Some(Knowledge::Checked | Knowledge::Unsearched | Knowledge::Unsearchable)
        )
    }

    pub fn is_searched(&self, input: &str) -> bool {
        self.inputs.get(input) == Some(&Knowledge::Checked)
    }

    /// For a table that has been changed in a way that nothing recorded. Its next run looks at it again.
    pub fn uncheck(&mut self) {
        self.inputs.retain(|_, knowledge| *knowledge == Knowledge::Sampled);
    }

    /// Removes an input's doubts, and returns them by batch id.
    pub fn take(&mut self, input: &str) -> BTreeMap<String, Doubt> {
        let doubts = self.doubts.extract_if(.., |doubt| doubt.input == input);
        doubts.map(|doubt| (doubt.batch.clone(), doubt)).collect()
    }

    /// For a table that has been built with no rows, or with a sample.
    pub fn afresh<'a>(inputs: impl IntoIterator<Item = &'a String>, knowledge: Knowledge) -> Self {
        Self {
            inputs: inputs.into_iter().map(|input| (input.clone(), knowledge)).collect(),
            doubts: Vec::new(),
        }
    }
}

impl Doubt {
    pub fn new(input: &str, batch: &str, reason: Reason) -> Self {
        Self { input: input.to_owned(), batch: batch.to_owned(), reason, before: None }
    }
}

/// What a stored record contains if it has this knowledge of `input`.
pub fn knowledge_text(input: &str, knowledge: Knowledge) -> String {
    format!("{}:{}", json!(input), json!(knowledge))
}

/// What comes just before the id of each doubted batch of `input`, in a stored record.
pub fn doubt_text(input: &str) -> String {
    format!(r#"{{"input":{},"batch":"#, json!(input))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::models::ModelState;

    #[test]
    fn the_purge_task_can_find_them_in_a_stored_record() {
        let input = r#"bronze."a.b""#;
        let mut record = ModelState::default();
        assert!(
            !record.to_stored().unwrap().to_string().contains(&knowledge_text(input, Knowledge::Checked))
        );
        record.intake = Intake::afresh([&input.to_owned()], Knowledge::Checked);
        record.intake.doubts.push(Doubt::new(input, "7", Reason::Missed));
        let stored = record.to_stored().unwrap().to_string();
        assert!(stored.contains(&knowledge_text(input, Knowledge::Checked)));
        assert!(stored.contains(&(doubt_text(input) + "\"7\"")));
    }
}
