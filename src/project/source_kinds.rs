//! The settings that say how a Bronze table is divided into batches, and which of them go together.

use super::settings::{Bronze, Meta, Strategy};

/// dlt's id of each row. A nested table has it, and no load id.
const DLT_ROW_ID: &str = "_dlt_id";

impl Bronze {
    pub fn is_upserted(&self) -> bool {
        self.strategy == Strategy::Upsert
    }

    /// Whether a column has each row's batch id.
    pub fn has_batch_column(&self) -> bool {
        self.grain.is_none() && !self.is_upserted()
    }

    /// Whether a new load time shows that a batch was reloaded. A period gets new ones for as long as it lasts.
    pub fn reloads(&self) -> bool {
        self.strategy == Strategy::BatchReplace && self.grain.is_none()
    }

    /// Whether a batch may gain rows, and is meant to keep those that it has.
    pub fn is_appended_to(&self) -> bool {
        self.strategy == Strategy::Append || self.grain.is_some()
    }

    /// The settings that the others rule out or call for, each with the rest of a sentence about it.
    pub(super) fn conflicts(&self, meta: &Meta) -> Vec<(&'static str, &'static str)> {
        let is_set = |key: &str| meta.get(key).is_some_and(|value| !value.is_null());
        let mut conflicts = Vec::new();
        let mut conflict = |is_wrong: bool, key, message| {
            if is_wrong {
                conflicts.push((key, message));
            }
        };
        conflict(
            self.archive.as_ref().is_some_and(|path| path.contains("{batch}") || path.contains('*')),
            "bronze_archive",
            "takes no {batch} and no *, since purge makes a folder for each batch. End it at the archive's own folder.",
        );
        if self.is_upserted() {
            let is_nested = matches!(self.key.as_slice(), [key] if key.eq_ignore_ascii_case(DLT_ROW_ID));
            conflict(
                self.key.is_empty(),
                "bronze_key",
                "is missing, and upsert needs it. Name the column, or list the columns, that identify a row.",
            );
            conflict(
                !is_set("bronze_timestamp_column") && !is_nested,
                "bronze_timestamp_column",
                "is missing, and upsert needs it. Name the column with each row's load time.",
            );
            for key in ["bronze_batch_column", "bronze_batch_grain", "bronze_complete_batches"] {
                conflict(is_set(key), key, "does not go with upsert, whose rows are in no batch. Remove it.");
            }
            return conflicts;
        }
        conflict(
            is_set("bronze_key"),
            "bronze_key",
            "is only for bronze_load_strategy: upsert. Remove it, unless the loader updates rows in place.",
        );
        if self.grain.is_some() {
            conflict(
                !is_set("bronze_timestamp_column"),
                "bronze_batch_grain",
                "needs bronze_timestamp_column, whose periods are the batches. Name the column with each row's load time.",
            );
            conflict(
                is_set("bronze_batch_column"),
                "bronze_batch_grain",
                "is for a table with no batch column, and bronze_batch_column names one. Remove one of the two.",
            );
        }
        conflicts
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::project::SourceRole;
    use crate::project::periods::Grain;

    /// `settings` are without their prefix.
    fn role(strategy: &str, settings: &Value) -> Result<SourceRole, String> {
        let named =
            settings.as_object().unwrap().iter().map(|(key, value)| (format!("bronze_{key}"), value.clone()));
        let meta = named.chain([("bronze_load_strategy".to_owned(), strategy.into())]).collect();
        SourceRole::from_meta(&meta)
            .map_err(|problems| problems.into_iter().map(|each| each.message).collect())
    }

    #[test]
    fn each_kind_of_source_is_read() {
        for (strategy, settings, grain, key) in [
            ("append", json!({"batch_grain": "Hour", "timestamp_column": "at"}), Some(Grain::Hour), ""),
            ("upsert", json!({"key": "id", "timestamp_column": "at"}), None, "id"),
            ("upsert", json!({"key": ["shop", "id"], "timestamp_column": "at"}), None, "shop id"),
            (
                "upsert",
                json!({"key": "shop, id", "timestamp_column": "at", "batch_column": null}),
                None,
                "shop id",
            ),
            ("upsert", json!({"key": "_dlt_id"}), None, "_dlt_id"),
        ] {
            let Ok(SourceRole::Bronze(bronze)) = role(strategy, &settings) else { panic!("{settings}") };
            assert_eq!((bronze.grain, bronze.key.join(" ").as_str()), (grain, key));
        }
    }

    #[test]
    fn settings_that_do_not_go_together_are_named() {
        for (strategy, settings, words) in [
            ("append", json!({"batch_grain": "day"}), "bronze_batch_grain needs bronze_timestamp_column"),
            ("append", json!({"batch_grain": "daily", "timestamp_column": "at"}), "one of hour, day, month"),
            (
                "append",
                json!({"batch_grain": "day", "timestamp_column": "at", "batch_column": "b"}),
                "one of the two",
            ),
            ("append", json!({"key": "id"}), "bronze_key is only for"),
            ("upsert", json!({"timestamp_column": "at"}), "bronze_key is missing"),
            ("upsert", json!({"key": [], "timestamp_column": "at"}), "bronze_key is missing"),
            ("upsert", json!({"key": 7, "timestamp_column": "at"}), "a list of column names"),
            ("upsert", json!({"key": "id"}), "bronze_timestamp_column is missing"),
            (
                "upsert",
                json!({"key": "id", "timestamp_column": "at", "batch_grain": "day"}),
                "grain does not go",
            ),
        ] {
            let message = role(strategy, &settings).unwrap_err();
            assert!(message.contains(words), "{message}");
        }
    }
}
