//! What `load` did, as text and as JSON.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::bronze::Refusal;
use crate::bronze::transaction::Landed;
use crate::project::BronzeTable;
use crate::state::loaded_files::LoadedFile;
use crate::text;

pub struct Report {
    pub bronze: BronzeTable,
    pub batch: String,
    /// The files that `append` had loaded before.
    pub skipped: Vec<LoadedFile>,
    pub warnings: Vec<String>,
    pub ending: Ending,
}

pub enum Ending {
    DryRun { statements: Vec<String> },
    AlreadyLoaded,
    Loaded { id: String, at: Timestamp, landed: Landed },
}

impl Report {
    pub fn text(&self) -> String {
        let source = self.bronze.full_name();
        let skipped = text::count(self.skipped.len(), "file");
        match &self.ending {
            Ending::DryRun { statements } => statements.iter().map(|sql| format!("{sql};\n\n")).collect(),
            Ending::AlreadyLoaded => {
                let batches: BTreeSet<&String> = self.skipped.iter().map(|file| &file.batch).collect();
                let batches = text::some_of(&Vec::from_iter(batches));
                format!("already loaded: {skipped} went into {source} earlier, in batch {batches}")
            }
            Ending::Loaded { landed, .. } => {
                let rows = text::count(landed.rows, "row");
                let files = text::count(landed.files.len(), "file");
                let mut line = format!("loaded {rows} from {files} into {source}, batch {}", self.batch);
                if landed.replaced > 0 {
                    line += &format!(", replacing {}", text::count(landed.replaced, "row"));
                }
                if !self.skipped.is_empty() {
                    line += &format!("; {skipped} already loaded");
                }
                line
            }
        }
    }

    pub fn json(&self) -> Value {
        let mut fields = json!({
            "version": 1, "source": self.bronze.name, "batch": self.batch,
            "strategy": self.bronze.settings.strategy.name(), "outcome": "already-loaded",
            "rows": 0, "files": [], "skipped": self.skipped, "warnings": self.warnings,
        });
        match &self.ending {
            Ending::AlreadyLoaded => {}
            Ending::DryRun { statements } => {
                fields["outcome"] = json!("dry-run");
                fields["statements"] = json!(statements);
            }
            Ending::Loaded { id, at, landed } => {
                fields["outcome"] = json!("loaded");
                fields["rows"] = json!(landed.rows);
                fields["files"] =
                    landed.files.iter().map(|(path, rows)| json!({"path": path, "rows": rows})).collect();
                fields["replaced_rows"] = json!(landed.replaced);
                fields["batch_rows"] = json!(landed.batch_rows);
                fields["load_id"] = json!(id);
                fields["loaded_at"] = json!(at);
            }
        }
        fields
    }
}

pub fn refusal_text(source: &str, refusal: &Refusal) -> String {
    format!("refused: {refusal}\n\n  {source} has not changed")
}

pub fn refusal_json(source: &str, batch: &str, Refusal { rule, message }: &Refusal) -> Value {
    json!({"version": 1, "source": source, "batch": batch, "outcome": "refused", "rule": rule, "message": message})
}
