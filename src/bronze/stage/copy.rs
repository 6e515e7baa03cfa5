//! Running COPY, and checking every row of its result.

use anyhow::{Result, bail, ensure};

use crate::bronze::load::Load;
use crate::text;
use crate::warehouse::{Rows, Statement};

/// The statements that fill the temporary table.
pub struct Staging {
    pub(super) create: Statement,
    /// Each with the number of files that it names.
    pub(super) copies: Vec<(Statement, usize)>,
    /// Finds a row whose own batch column disagrees.
    pub(super) stray_batch: Option<Statement>,
    /// No column name was found in the files, so any row in them would arrive as NULLs.
    pub(super) is_nameless: bool,
    pub drop: Statement,
}

impl Staging {
    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        [&self.create].into_iter().chain(self.copies.iter().map(|(copy, _)| copy)).chain(&self.stray_batch)
    }

    /// Fills the temporary table, and returns the rows that each file gave.
    pub fn run(&self, load: &mut Load) -> Result<Vec<(String, u64)>> {
        load.warehouse.run(self.create.clone())?;
        let mut files = Vec::new();
        let total: usize = self.copies.iter().map(|(_, files)| files).sum();
        for (copy, expected) in &self.copies {
            (load.progress)(format!("copying {}, {} done", text::count(total, "file"), files.len()));
            files.extend(loaded_files(&load.warehouse.run(copy.clone())?, *expected)?);
        }
        if let Some((file, _)) = files.iter().find(|(_, rows)| self.is_nameless && *rows > 0) {
            bail!("{file} has rows, but Snowflake found no column names in it. Check bronze_file_format");
        }
        if let Some(query) = &self.stray_batch
            && let Some(row) = load.warehouse.run(query.clone())?.iter().next()
        {
            let names: Vec<&String> = files.iter().map(|(name, _)| name).collect();
            let place = format!("a row of {}", text::some_of(&names));
            return Err(load.batch.contradicted(&place, &row.get::<String>("batch")?));
        }
        Ok(files)
    }
}

/// COPY can succeed having loaded none of a file, or part of one.
fn loaded_files(result: &Rows, expected: usize) -> Result<Vec<(String, u64)>> {
    let mut files = Vec::new();
    for row in result.iter() {
        let cell = |name: &str| row.get::<String>(name).ok();
        // With no file processed, the result is a lone status column.
        let Some(file) = cell("file") else { continue };
        let status = cell("status").unwrap_or("no status".to_owned());
        if status != "LOADED" || cell("rows_parsed") != cell("rows_loaded") {
            let line = cell("first_error_line").map(|line| format!(", line {line}")).unwrap_or_default();
            let column = cell("first_error_column_name").map(|name| format!(", column {name}"));
            let cause = cell("first_error").unwrap_or("not every row was loaded".to_owned());
            bail!("{file}{line}{}: {cause} ({status})", column.unwrap_or_default());
        }
        files.push((file, row.get("rows_loaded")?));
    }
    let given = text::count(expected, "file");
    ensure!(files.len() == expected, "COPY was given {given} and loaded {}", files.len());
    Ok(files)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn check(columns: &str, rows: Value, expected: usize) -> Result<Vec<(String, u64)>> {
        let columns: Vec<&str> = columns.split(' ').collect();
        loaded_files(&serde_json::from_value(json!({"columns": columns, "rows": rows})).unwrap(), expected)
    }

    #[test]
    fn a_copy_that_succeeds_may_still_have_failed() {
        let columns = "FILE STATUS ROWS_PARSED ROWS_LOADED FIRST_ERROR FIRST_ERROR_LINE";
        let good = json!(["a.csv", "LOADED", "2", "2", null, null]);
        assert_eq!(check(columns, json!([good]), 1).unwrap(), [("a.csv".to_owned(), 2)]);
        assert!(check(columns, json!([good]), 2).is_err());
        assert!(check("status", json!([["Copy executed with 0 files processed."]]), 1).is_err());
        for status in ["PARTIALLY_LOADED", "LOAD_FAILED", "LOAD_SKIPPED"] {
            let error = check(columns, json!([good, ["b.csv", status, "2", "1", "Bad value", "3"]]), 2);
            assert_eq!(error.unwrap_err().to_string(), format!("b.csv, line 3: Bad value ({status})"));
        }
    }
}
