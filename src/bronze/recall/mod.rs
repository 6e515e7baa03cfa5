//! Bringing a batch back as it was.
//!
//! `from_archive` and `from_files` each put a copy of its rows in a temporary table, and prove it. `put_back` then
//! inserts the rows that Bronze lacks, in one transaction with the entry in the recall log.

mod from_archive;
pub mod from_files;
mod put_back;

use std::path::Path;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};

use super::{Refusal, archive};
use crate::evidence::batches::BatchColumns;
use crate::project::BronzeTable;
use crate::state::State;
use crate::state::archive_log::{self, Archived, AsRead};
use crate::state::load_log::{self, Loads};
use crate::warehouse::{Column, Relation, StoredColumn, Table, Warehouse};

pub const KEEP_DAYS: u16 = 7;

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub project_dir: &'a Path,
    pub keep_days: u16,
    pub dry_run: bool,
}

/// The recalls of one table.
pub struct Recaller<'a> {
    warehouse: &'a mut Warehouse,
    state: &'a State,
    bronze: &'a BronzeTable,
    options: Options<'a>,
    pub columns: BatchColumns,
    stored: Vec<StoredColumn>,
    archived: Vec<Archived>,
    loads: Loads,
    asked_at: Timestamp,
    /// The temporary tables of the batch in hand.
    temporary: Vec<Relation>,
    pub warnings: Vec<String>,
}

/// Some of a batch's rows, in a temporary table whose columns have Bronze's types.
struct Copy {
    table: Relation,
    /// Those of Bronze's that it has, and that can be inserted.
    columns: Vec<Column>,
    origin: Origin,
    /// Known only of the archive.
    as_read: Option<AsRead>,
    /// It has the rows of files that were loaded before the batch was emptied.
    has_gone_files: bool,
    /// A purge took these rows, and no recall has brought any back. So whatever Bronze has came later.
    is_untouched: bool,
    loaded_since: LoadedSince,
}

/// What the load log shows of the rows that have come since a copy's went.
#[derive(Clone, Copy, Debug, PartialEq)]
enum LoadedSince {
    Unknown,
    /// So a row of Bronze's that equals one of the copy's is another row.
    OtherFiles,
    SomeOfItsFiles,
    AllItsFiles,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Archive,
    Files,
}

#[derive(Clone, Debug, Default)]
pub struct Recalled {
    /// How many rows came back, and from where. None did if Bronze has them all.
    pub rows: u64,
    pub origins: Vec<Origin>,
    /// The size of the whole batch afterwards.
    pub batch_rows: u64,
    /// How many did not come back, because later rows that equal them may be the same rows.
    pub lookalikes: u64,
}

impl<'a> Recaller<'a> {
    pub fn new(
        warehouse: &'a mut Warehouse,
        state: &'a State,
        bronze: &'a BronzeTable,
        table: &Table,
        options: Options<'a>,
    ) -> Result<Self> {
        state.ensure_unmasked(warehouse)?;
        // Rows that are there would not be known again, and would come back twice.
        warehouse.ensure_writable(&bronze.relation, "recalled into")?;
        archive::refuse_masks(warehouse, &bronze.relation, "it cannot tell which rows are there already")?;
        ensure!(
            warehouse.hidden_rows(&bronze.relation, None)? == 0,
            "a row access policy hides rows of {} from this role, so it cannot tell which are there already. \
             Use a role that sees them all",
            bronze.full_name()
        );
        Ok(Self {
            columns: BatchColumns::of_bronze(warehouse.dialect, bronze, table)?,
            stored: warehouse.stored_columns(&bronze.relation)?,
            archived: archive_log::read(warehouse, state, &bronze.relation)?,
            loads: load_log::latest(warehouse, state, &bronze.relation)?,
            asked_at: state.now(),
            temporary: Vec::new(),
            warnings: Vec::new(),
            warehouse,
            state,
            bronze,
            options,
        })
    }

    pub fn held_until(&self) -> Timestamp {
        self.asked_at + SignedDuration::from_hours(24 * i64::from(self.options.keep_days))
    }

    /// An error that is a [`Refusal`] means that no copy of the batch can be trusted.
    pub fn recall(&mut self, batch: &str) -> Result<Recalled> {
        let outcome = match self.copies(batch) {
            Ok(copies) => self.put_back(batch, &copies),
            Err(error) if error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.rule == NOT_KEPT) => {
                self.put_back(batch, &[])
                    .and_then(|there| if there.batch_rows > 0 { Ok(there) } else { Err(error) })
            }
            Err(error) => Err(error),
        };
        for table in std::mem::take(&mut self.temporary) {
            // It goes with the session anyway.
            let _ = self.warehouse.drop("table", &table);
        }
        outcome
    }

    /// Newest first. The files serve where the archive is damaged, or lacks some of what `load` put there.
    fn copies(&mut self, batch: &str) -> Result<Vec<Copy>> {
        let load = self.loads.get(batch).cloned();
        let parts =
            from_archive::parts(&self.archived, &self.columns, &self.bronze.settings, batch, load.as_ref());
        let Some(newest) = parts.first() else { return self.copies_of_files(batch) };
        let archived_rows: u64 = parts.iter().map(|part| part.rows).sum();
        let may_lack_rows = load.is_some_and(|load| load.at > newest.at || load.rows > archived_rows);
        let appended = self.appended_files(batch)?;
        let copy_of = |part: &Archived| {
            Ok(Copy {
                loaded_since: from_files::loaded_since(&appended, part),
                ..self.copy_of_archive(part)?
            })
        };
        match parts.iter().map(copy_of).collect::<Result<Vec<_>>>() {
            Ok(mut copies) => {
                if may_lack_rows && !self.bronze.settings.applies_deletes {
                    match self.copies_of_files(batch) {
                        Ok(more) if self.columns.timestamp.is_some() => copies.extend(more),
                        // The archive may have the same rows, and only a load time would show that.
                        Ok(more) => copies.extend(
                            more.into_iter().map(|copy| Copy { loaded_since: LoadedSince::Unknown, ..copy }),
                        ),
                        Err(error) if error.is::<Refusal>() => {}
                        Err(error) => return Err(error),
                    }
                }
                Ok(copies)
            }
            Err(error) => {
                let Ok(copies) = self.copies_of_files(batch) else { return Err(error) };
                self.warnings.push(format!("batch {batch} comes from its files, because {error:#}"));
                Ok(copies)
            }
        }
    }

    fn new_temporary(&mut self) -> Relation {
        let (dialect, table) = (self.warehouse.dialect, &self.bronze.relation);
        let identity = format!("{table} {}", self.temporary.len());
        let name =
            dialect.temporary_relation(&self.state.object(dialect, "recalled", &table.name, &identity));
        self.temporary.push(name.clone());
        name
    }

    fn insertable(&self) -> impl Iterator<Item = &Column> {
        self.stored.iter().filter(|stored| !stored.is_computed).map(|stored| &stored.column)
    }
}

/// The rule for a batch of which there is no copy at all.
const NOT_KEPT: &str = "not-kept";

impl Origin {
    pub fn name(self) -> &'static str {
        match self {
            Self::Archive => "archive",
            Self::Files => "files",
        }
    }
}
