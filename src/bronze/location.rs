//! Where a batch's files are, and which of the files there are its own.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::Refusal;
use crate::project::{BronzeTable, Strategy};
use crate::text;

pub const PLACEHOLDER: &str = "{batch}";

/// The source's own `bronze_location`, for a load that names none.
pub fn declared(bronze: &BronzeTable) -> Result<&str> {
    let name = &bronze.name;
    let Some(location) = bronze.settings.location.as_deref() else {
        bail!(
            "{name} has no bronze_location. Set one, with {PLACEHOLDER} in it, or name the files after --batch"
        );
    };
    if bronze.settings.strategy == Strategy::BatchReplace && !location.contains(PLACEHOLDER) {
        bail!(
            "{name}: bronze_location is {location}, so every batch would load the same files. \
             Put {PLACEHOLDER} in it, or name the files after --batch"
        );
    }
    Ok(location)
}

/// Whether a path that adds `rest` to `prefix` is another batch's, as `batch=10.csv` and
/// `batch=1-fix/a.csv` are under `batch=1`.
pub fn runs_on(prefix: &str, rest: &str, batch: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let ends_in_id = prefix.ends_with(batch) && prefix.ends_with(char::is_alphanumeric);
    let in_sibling_folder = rest.find('/').is_some_and(|slash| slash > 0);
    (prefix.ends_with(is_digit) && rest.starts_with(is_digit))
        || (ends_in_id && (rest.starts_with(char::is_alphanumeric) || in_sibling_folder))
}

/// Hidden files, and the markers that writers leave beside their data, such as `_SUCCESS`.
pub fn is_marker(name: &str) -> bool {
    name.is_empty()
        || name.starts_with('.')
        || ["_SUCCESS", "_temporary", "_tmp", "_metadata", "_common_metadata"].contains(&name)
        || ["_committed_", "_started_", "~$"].iter().any(|start| name.starts_with(start))
}

/// What a location holds.
pub struct Found<File> {
    pub files: Vec<File>,
    /// Matches that belong to a batch with a longer id.
    pub left_out: Vec<String>,
}

/// The files of every location, each once. A location with none may be a file that is late.
pub fn gather<File: Ord>(
    locations: &[&str],
    batch: &str,
    mut search: impl FnMut(&str) -> Result<Found<File>>,
    warnings: &mut Vec<String>,
) -> Result<Vec<File>> {
    let mut files = BTreeSet::new();
    for location in locations {
        let found = search(location)?;
        let mut searched = location.replace(PLACEHOLDER, batch);
        if !found.left_out.is_empty() {
            let warning =
                format!("left out {}, whose names belong to another batch", text::some_of(&found.left_out));
            searched += &format!(" ({warning})");
            warnings.push(warning);
        }
        if found.files.is_empty() {
            let message = format!("no file matches {searched}. Check --batch and the location");
            return Err(Refusal::error("no-files", message));
        }
        files.extend(found.files);
    }
    Ok(files.into_iter().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_keeps_to_its_batch() {
        for rest in ["0/a.csv", "0.csv", "b.csv", "-fix/a.csv"] {
            assert!(runs_on("batch=1", rest, "1"), "{rest}");
        }
        for rest in ["/a.csv", "/hour=2/a.csv", ".csv", "_part0.csv"] {
            assert!(!runs_on("batch=1", rest, "1"), "{rest}");
        }
        assert!(!runs_on("batch=1/part", "0.csv", "1"));
    }
}
