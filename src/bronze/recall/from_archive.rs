//! A batch's rows from the archive.

use anyhow::{Context, Result};

use super::{Copy, LoadedSince, Origin, Recaller};
use crate::bronze::Refusal;
use crate::bronze::archive::{self, Place};
use crate::by_batch::ByBatch;
use crate::evidence::batches::BatchColumns;
use crate::project::Bronze;
use crate::project::periods::Period;
use crate::state::archive_log::{self, Archived};
use crate::state::load_log::Load;
use crate::text;
use crate::warehouse::{Column, ErrorKind, Relation, Sql, sql, values};

/// The entries of the archive log that have rows of `batch` and still count, newest first.
///
/// A batch that gains rows after a purge is archived in several parts. One that is reloaded, or recalled and
/// purged again, is archived anew.
pub(super) fn parts(
    archived: &[Archived],
    columns: &BatchColumns,
    settings: &Bronze,
    batch: &str,
    load: Option<&Load>,
) -> Vec<Archived> {
    let wanted = ByBatch::from([(batch.to_owned(), ())]);
    // The ids are those of the declaration, and of the batch column's type, as they were then.
    let has_rows = |part: &&Archived| match (columns.grain().and(Period::of(batch)), part.span) {
        (Some(period), Some((oldest, newest))) => oldest < period.until && period.from <= newest,
        _ => columns.respelled(&ByBatch::from([(part.batch.clone(), ())]), &wanted) == wanted,
    };
    let all: Vec<&Archived> = archived.iter().filter(has_rows).collect();
    let replaces = |later: &Archived, part: &Archived| {
        let was_recalled = part.recalled_at.is_some_and(|at| at <= later.at);
        let has_its_rows = was_recalled && (later.rows >= part.rows || settings.applies_deletes);
        later.at > part.at && later.batch == part.batch && (settings.reloads() || has_its_rows)
    };
    let is_current = |part: &&&Archived| {
        let is_reloaded = settings.reloads() && load.is_some_and(|load| load.at > part.at);
        !is_reloaded && !all.iter().any(|later| replaces(later, part))
    };
    all.iter().filter(is_current).map(|part| (*part).clone()).collect()
}

impl Recaller<'_> {
    pub(super) fn copy_of_archive(&mut self, part: &Archived) -> Result<Copy> {
        let columns = archive_log::columns(self.warehouse, self.state, part)?;
        let table = self.new_temporary();
        // An archive may have been moved whole, or the setting changed and the old archive left.
        let now = self.bronze.settings.archive.as_deref().filter(|now| *now != part.archive);
        if now.is_none_or(|now| self.read(now, part, &columns, &table).is_err()) {
            self.read(&part.archive, part, &columns, &table)?;
        }
        self.in_todays_columns(table, &columns, part)
    }

    /// Fills `table`, and fails unless that gives what was archived.
    fn read(&mut self, archive: &str, part: &Archived, columns: &[Column], table: &Relation) -> Result<()> {
        let dialect = self.warehouse.dialect;
        let place = Place::new(dialect, self.state, archive, self.options.project_dir)?;
        let damaged = |cause: String| {
            let message = format!(
                "the archive at {} {cause}. Put its files back as they were. If the archive has moved, change bronze_archive",
                place.path(&part.folder)
            );
            Refusal::error("damaged-archive", message)
        };
        place.preparation().map_or(Ok(()), |statement| self.warehouse.execute(statement))?;
        let rows = archive::rows_in(dialect, &place, &part.folder, columns);
        self.warehouse.execute(sql!(create_copy, table, rows)).map_err(|error| {
            match ErrorKind::of(&error) {
                ErrorKind::Rejected => damaged(format!(
                    "cannot be read ({})",
                    error.to_string().lines().next().unwrap_or_default()
                )),
                _ => error,
            }
        })?;
        let (hash, basis) = (archive::hash_of(dialect, columns), archive::hash_basis());
        let found = self.warehouse.run(sql!(hash_copy, table, hash, basis))?;
        let found = found.only()?;
        let rows: u64 = found.get("copied_rows")?;
        if rows != part.rows {
            return Err(damaged(format!(
                "has {}, and had {}",
                text::count(rows, "row"),
                text::number(part.rows)
            )));
        }
        if found.get::<String>("hash_basis")? != part.hash_basis {
            self.warnings.push(format!(
                "the engine's hash has changed since batch {} was archived, so only its number of rows was checked",
                part.batch
            ));
        } else if found.get::<String>("content_hash")? != part.hash {
            return Err(damaged("has other values than it had".to_owned()));
        }
        Ok(())
    }

    /// `table` has the columns that Bronze had `then`.
    fn in_todays_columns(&mut self, mut table: Relation, then: &[Column], part: &Archived) -> Result<Copy> {
        let batch = &part.batch;
        let now = Vec::from_iter(self.stored.iter().map(|stored| stored.column.clone()));
        let lacking = |some: &[Column], others: &[Column]| -> Vec<String> {
            let absent = some.iter().filter(|column| Column::find(others, &column.name).is_none());
            absent.map(|column| column.name.clone()).collect()
        };
        let (dropped, added) = (lacking(then, &now), lacking(&now, then));
        let refusal = |cause: String| Refusal::error("changed-columns", cause);
        let stamps = [Some(&self.columns.batch), self.columns.timestamp.as_ref()];
        if let Some(Column { name, .. }) =
            stamps.into_iter().flatten().find(|column| added.contains(&column.name))
        {
            return Err(refusal(format!(
                "the archive has no column {name}. Declare the source as it was then"
            )));
        }
        let names = text::some_of(&dropped);
        if !dropped.is_empty() && !added.is_empty() {
            return Err(refusal(format!(
                "the archive has {names}, and the table has {} instead. If that was a rename, undo it for the recall. \
                 If not, add {names} again",
                text::some_of(&added)
            )));
        } else if !dropped.is_empty() {
            self.warnings
                .push(format!("the table no longer has {names}, so batch {batch} comes back without that"));
        }
        let pairs = Vec::from_iter(then.iter().filter_map(|old| Some((old, Column::find(&now, &old.name)?))));
        for (old, new) in pairs.iter().filter(|(old, new)| old.data_type != new.data_type) {
            if !self.survives_cast(&table, old, new)? {
                return Err(refusal(format!(
                    "{} was {} and is now {}, which would alter a value. Give it a type that holds the old values",
                    new.name, old.data_type, new.data_type
                )));
            }
        }
        if pairs.iter().any(|(old, new)| old != new) {
            let casts = Vec::from_iter(pairs.iter().map(|(old, new)| values![old, Sql(&new.data_type), new]));
            let rows = sql!(cast_copy, table, casts);
            table = self.new_temporary();
            self.warehouse.execute(sql!(create_copy, table, rows))?;
        }
        let columns = self.insertable().filter(|column| !added.contains(&column.name)).cloned().collect();
        let (origin, as_read) = (Origin::Archive, Some(part.as_read));
        let (is_untouched, loaded_since) = (part.recalled_at.is_none(), LoadedSince::Unknown);
        Ok(Copy { table, columns, origin, as_read, has_gone_files: true, is_untouched, loaded_since })
    }

    fn survives_cast(&mut self, table: &Relation, old: &Column, new: &Column) -> Result<bool> {
        let parquet = self.warehouse.dialect.parquet();
        let and_back = format!("cast(cast({} as {}) as {})", old.quoted(), new.data_type, old.data_type);
        let [before, after] = [old.quoted(), and_back].map(|value| Sql(parquet.hashed(&value, old)));
        match self.warehouse.count(sql!(count_altered_by_cast, table, before, after)) {
            Err(error) if ErrorKind::of(&error) == ErrorKind::Rejected => Ok(false),
            altered => Ok(altered.context("could not convert the archived values")? == 0),
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::project::Strategy;
    use crate::warehouse::Dialect;

    #[test]
    fn only_the_parts_that_still_count_are_recalled() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let column = Column { name: "batch_id".into(), data_type: "VARCHAR".into() };
        let columns = BatchColumns::without_time(Dialect::ALL[1], &column);
        // The batch was archived at second 1 with 10 rows, and again at second 5.
        for (case, strategy, recalled_at, later_rows, loaded_at, expected) in [
            ("reloaded in between", Strategy::BatchReplace, None, 3, Some(3), &[5][..]),
            ("reloaded since", Strategy::BatchReplace, None, 3, Some(6), &[]),
            ("late rows", Strategy::Append, None, 3, Some(3), &[5, 1]),
            ("recalled in between", Strategy::Append, Some(2), 10, None, &[5]),
            ("recalled, and then partly deleted", Strategy::Append, Some(2), 3, None, &[5, 1]),
            ("recalled since", Strategy::Append, Some(6), 12, None, &[5, 1]),
        ] {
            let part =
                |second, rows| Archived { batch: "b".into(), at: at(second), rows, ..Archived::default() };
            let other = Archived { batch: "c".into(), ..part(9, 1) };
            let log =
                [other, part(5, later_rows), Archived { recalled_at: recalled_at.map(at), ..part(1, 10) }];
            let load = loaded_at.map(|second| Load { id: String::new(), at: at(second), rows: 3 });
            let found = parts(&log, &columns, &Bronze::with_strategy(strategy), "b", load.as_ref());
            assert_eq!(Vec::from_iter(found.iter().map(|part| part.at.as_second())), expected, "{case}");
        }
    }
}
