//! A batch's rows from the files that it was loaded from, with the times of those loads.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;

use super::{Copy, LoadedSince, NOT_KEPT, Origin, Recaller};
use crate::bronze::Refusal;
use crate::bronze::files::Files;
use crate::bronze::load::{Load, Options};
use crate::project::{BronzeTable, Strategy};
use crate::state::archive_log::Archived;
use crate::state::loaded_files::{self, LoadedFile};
use crate::state::{load_log, purge_log};
use crate::text;
use crate::warehouse::{Relation, Sql, sql};

/// Files, each with the time of its load.
type Loaded = Vec<(LoadedFile, Timestamp)>;

impl Recaller<'_> {
    /// The files that made the batch as it last was, and then those that a purge took before late ones came.
    pub(super) fn copies_of_files(&mut self, batch: &str) -> Result<Vec<Copy>> {
        let is_replaced = self.archived.iter().any(|part| part.batch == batch);
        let not_kept = |cause: &str| {
            let archive =
                if is_replaced { "has it only as it was before a later load" } else { "does not have it" };
            Refusal::error(NOT_KEPT, format!("the archive {archive}, and {cause}"))
        };
        let Some(location) = self.bronze.settings.location.as_deref() else {
            return Err(not_kept("the source has no bronze_location"));
        };
        let Some(last) = self.loads.get(batch).cloned().filter(|_| self.bronze.why_not_loaded().is_none())
        else {
            return Err(not_kept("`load` has never loaded it. Check the id"));
        };
        if last.rows == 0 {
            return Err(not_kept("its last load left it empty"));
        }
        let loaded = loaded_files::of_batch(self.warehouse, self.state, &self.bronze.relation, batch)?;
        if !loaded.iter().any(|(_, at)| *at == last.at) {
            return Err(not_kept(
                "its last load kept no checksums to check the files by. Load it again, and rebuild before any ordinary run",
            ));
        }
        let found =
            Files::find(self.warehouse, self.options.project_dir, &[location], batch, &mut Vec::new())?;
        let identities = found.identify(self.bronze, batch)?;
        let (gone, held): (Loaded, Loaded) =
            last_versions(loaded).into_iter().partition(|(file, _)| file.is_gone);
        let (copy, rows) = self.copy_of(batch, &found, by_load(&held, &identities)?)?;
        // The loads before an earlier recall were not in the batch when the last one counted it.
        if !(0..rows.len()).any(|first| rows[first..].iter().sum::<u64>() == last.rows) {
            let message = format!(
                "its files give {}, and its last load left it with {}. Another tool may have added rows to it",
                text::count(rows.iter().sum::<u64>(), "row"),
                text::number(last.rows)
            );
            return Err(Refusal::error("changed-file", message));
        }
        let mut copies = vec![copy];
        // Rows that were deleted by hand may have been replaced by the later files.
        let purged_rows = if gone.is_empty() {
            0
        } else {
            purge_log::rows_of(self.warehouse, self.state, &self.bronze.relation, batch)?
        };
        if purged_rows > 0 {
            match by_load(&gone, &identities) {
                Ok(loads) => {
                    let (copy, rows) = self.copy_of(batch, &found, loads)?;
                    if rows.iter().sum::<u64>() <= purged_rows {
                        copies.push(Copy {
                            has_gone_files: true,
                            loaded_since: LoadedSince::OtherFiles,
                            ..copy
                        });
                    }
                }
                Err(error) if !is_replaced => self.warnings.push(format!("batch {batch}: {error:#}")),
                Err(_) => {}
            }
        }
        Ok(copies)
    }

    /// Every file that `load` has appended to a batch.
    pub(super) fn appended_files(&mut self, batch: &str) -> Result<Loaded> {
        if self.bronze.settings.strategy != Strategy::Append || !self.loads.contains_key(batch) {
            return Ok(Vec::new());
        }
        loaded_files::of_batch(self.warehouse, self.state, &self.bronze.relation, batch)
    }

    /// With the rows that each of `loads` gives, in their order.
    fn copy_of(
        &mut self,
        batch: &str,
        found: &Files,
        loads: BTreeMap<Timestamp, Vec<usize>>,
    ) -> Result<(Copy, Vec<u64>)> {
        let (table, scratch) = (self.table_like_bronze()?, self.table_like_bronze()?);
        let columns = Vec::from_iter(self.insertable().cloned());
        let mut rows = Vec::new();
        for (at, places) in loads {
            self.load_into(&scratch, batch, found.only(&places), at)?;
            rows.push(self.warehouse.count(sql!(add_to_copy, table, scratch, columns))?);
            self.warehouse.empty(&scratch)?;
        }
        let copy = Copy {
            table,
            columns,
            origin: Origin::Files,
            as_read: None,
            has_gone_files: false,
            is_untouched: false,
            loaded_since: LoadedSince::Unknown,
        };
        Ok((copy, rows))
    }

    fn table_like_bronze(&mut self) -> Result<Relation> {
        let table = self.new_temporary();
        let columns = Vec::from_iter(self.stored.iter().map(|stored| {
            let default = stored.default.as_ref().map(|sql| format!(" default {sql}")).unwrap_or_default();
            Sql(format!("{} {}{default}", stored.column.quoted(), stored.column.data_type))
        }));
        self.warehouse.execute(sql!(
            create_temporary_like,
            table,
            original = self.bronze.relation,
            columns
        ))?;
        Ok(table)
    }

    /// Runs an ordinary load that has another table, an earlier time and no log.
    fn load_into(&mut self, table: &Relation, batch: &str, files: Files, at: Timestamp) -> Result<()> {
        let mut elsewhere = BronzeTable { relation: table.clone(), ..self.bronze.clone() };
        elsewhere.settings.strategy = Strategy::BatchReplace;
        let options = Options { allow_empty: true, ..Options::default() };
        let mut load = Load::new(self.warehouse, self.state.clone(), self.bronze, batch, options, &drop)?;
        load.state.is_scratch = true;
        load.bronze = &elsewhere;
        load.destination.relation = table.clone();
        (load.rows_before, load.at) = (0, at);
        files.load(&mut load).map(drop)
    }
}

/// What `load` has appended since `part` was archived.
pub(super) fn loaded_since(loaded: &Loaded, part: &Archived) -> LoadedSince {
    let (before, since): (Vec<_>, Vec<_>) = loaded.iter().partition(|(_, at)| *at <= part.at);
    let paths = BTreeSet::from_iter(since.iter().map(|(file, _)| &file.path));
    let contents = BTreeSet::from_iter(since.iter().map(|(file, _)| &file.fingerprint));
    let is_repeat =
        |file: &LoadedFile| file.load_id.as_ref().is_some_and(|id| id.contains(load_log::REPEATED));
    let is_again = |file: &LoadedFile| paths.contains(&file.path) || contents.contains(&file.fingerprint);
    if since.iter().any(|(file, _)| is_repeat(file)) {
        LoadedSince::AllItsFiles
    } else if before.iter().any(|(file, _)| is_again(file)) {
        LoadedSince::SomeOfItsFiles
    } else if part.recalled_at.is_none() && !since.is_empty() && before.iter().any(|(file, _)| file.is_gone) {
        LoadedSince::OtherFiles
    } else {
        LoadedSince::Unknown
    }
}

/// Leaves out each file that was loaded again, or corrected, after its rows had gone.
fn last_versions(loaded: Loaded) -> Loaded {
    let is_replaced = |(file, at): &(LoadedFile, Timestamp)| {
        loaded.iter().any(|(later, later_at)| later_at > at && later.is_version_of(file))
    };
    loaded.iter().filter(|entry| !is_replaced(entry)).cloned().collect()
}

/// By the time of each load, the places of its files among those `found`.
fn by_load(loaded: &Loaded, found: &[LoadedFile]) -> Result<BTreeMap<Timestamp, Vec<usize>>> {
    let files = Vec::from_iter(loaded.iter().map(|(file, _)| file));
    let mut loads: BTreeMap<Timestamp, Vec<usize>> = BTreeMap::new();
    for ((_, at), place) in loaded.iter().zip(matched(&files, found)?) {
        loads.entry(*at).or_default().push(place);
    }
    Ok(loads)
}

/// For each file that was `loaded`, its place among those `found`. The project's folder may have moved.
pub fn matched(loaded: &[&LoadedFile], found: &[LoadedFile]) -> Result<Vec<usize>> {
    let mut unused = BTreeMap::<&str, Vec<usize>>::new();
    for (place, file) in found.iter().enumerate() {
        unused.entry(&file.fingerprint).or_default().push(place);
    }
    let mut places = Vec::new();
    for file in loaded {
        let shared_names = |place: &usize| {
            let (ours, theirs) = (file.path.rsplit(['/', '\\']), found[*place].path.rsplit(['/', '\\']));
            ours.zip(theirs).take_while(|(ours, theirs)| ours == theirs).count()
        };
        // A folder such as `region=north` gives its files' rows a value.
        let values = |path: &'_ str| {
            Vec::from_iter(path.split(['/', '\\']).filter(|name| name.contains('=')).map(str::to_owned))
        };
        let candidates = unused.entry(&file.fingerprint).or_default();
        let alike =
            candidates.iter().copied().filter(|place| values(&found[*place].path) == values(&file.path));
        let Some(place) = alike.max_by_key(shared_names) else {
            let message = format!(
                "{} has changed since it was loaded, or is not at bronze_location. Put it there as it was",
                file.path
            );
            return Err(Refusal::error("changed-file", message));
        };
        candidates.retain(|other| *other != place);
        places.push(place);
    }
    Ok(places)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_known_by_its_content_and_its_folders_values() {
        let file = |path: &str, content: &str| LoadedFile::new(path.into(), content.into(), "1");
        let (north, south) = (file("/old/r=north/a.csv", "x"), file("/old/r=south/a.csv", "x"));
        let find = |found: &[LoadedFile]| matched(&[&north, &south], found).ok();
        let moved =
            [file("/new/extra.csv", "y"), file("/new/r=south/a.csv", "x"), file("/new/r=north/a.csv", "x")];
        assert_eq!(find(&moved), Some(vec![2, 1]));
        assert_eq!(find(&moved[..2]), None, "one is gone");
        assert_eq!(find(&[north.clone(), file("/old/r=south/a.csv", "y")]), None, "one has changed");
        assert_eq!(find(&[north.clone(), file("/old/r=east/a.csv", "x")]), None, "one has another value");
    }
}
