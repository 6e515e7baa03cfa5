//! What `purge` has archived, and what `recall` has brought back.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::State;
use super::events::{self, Event, EventKind};
use crate::project::BronzeTable;
use crate::text;
use crate::warehouse::{Column, Relation, Warehouse, sql, values};

/// The format that added these tables.
const SINCE_FORMAT: u64 = 3;

/// One batch as one purge wrote it.
#[derive(Clone, Debug, Default)]
pub struct Archived {
    pub batch: String,
    /// `bronze_archive` as it was then, and the batch's folder within it.
    pub archive: String,
    pub folder: String,
    pub rows: u64,
    pub hash: String,
    /// Hashes can be compared only if this is the same.
    pub hash_basis: String,
    pub span: Option<(Timestamp, Timestamp)>,
    pub as_read: AsRead,
    pub at: Timestamp,
    /// The first time after that at which rows of the batch were recalled.
    pub recalled_at: Option<Timestamp>,
}

/// The most reloads and rows of a batch that any model had counted when it was archived.
#[derive(Clone, Copy, Debug, Default)]
pub struct AsRead {
    pub reloads: u64,
    pub rows: u64,
}

pub struct Recall<'a> {
    pub batch: &'a str,
    /// How many rows came back. With none, it only sets how long the batch is held.
    pub rows: u64,
    /// The size of the whole batch afterwards.
    pub batch_rows: u64,
    /// The same for every batch of one command.
    pub asked_at: Timestamp,
    pub held_until: Timestamp,
}

impl State {
    pub fn has_archive_log(&self) -> bool {
        self.format >= SINCE_FORMAT
    }

    /// For SQL that runs later, by when the state will have been made.
    pub fn once_created(&self) -> Self {
        Self { exists: true, format: super::FORMAT, ..self.clone() }
    }
}

/// Newest first.
pub fn read(warehouse: &mut Warehouse, state: &State, table: &Relation) -> Result<Vec<Archived>> {
    if !state.has_archive_log() {
        return Ok(Vec::new());
    }
    warehouse.select(sql!(read_archive_log, state, input = state.key(table)), |row| {
        Ok(Archived {
            batch: row.get("batch")?,
            archive: row.get("archive")?,
            folder: row.get("folder")?,
            rows: row.get("batch_rows")?,
            hash: row.get("content_hash")?,
            hash_basis: row.get("hash_basis")?,
            span: Option::zip(row.get("oldest_text")?, row.get("newest_text")?),
            as_read: AsRead { reloads: row.get("reloads")?, rows: row.get("rows_read")? },
            at: row.get("archived_text")?,
            recalled_at: row.get("recalled_text")?,
        })
    })
}

/// The table's columns when the batch was archived.
pub fn columns(warehouse: &mut Warehouse, state: &State, archived: &Archived) -> Result<Vec<Column>> {
    let json = warehouse.run(sql!(read_archived_columns, state, folder = archived.folder))?.value()?;
    serde_json::from_value(json).context("the archive log is damaged")
}

/// The batches that the archive has, or whose files `load` would know again.
pub fn recallable(
    warehouse: &mut Warehouse,
    state: &State,
    bronze: &BronzeTable,
) -> Result<BTreeSet<String>> {
    if !state.has_archive_log() || !bronze.can_be_recalled() {
        return Ok(BTreeSet::new());
    }
    let (input, settings) = (state.key(&bronze.relation), &bronze.settings);
    let has_files = settings.location.is_some();
    let query = sql!(recallable_batches, state, input, reloads = settings.reloads(), has_files);
    warehouse.select(query, |row| row.get("batch"))
}

pub fn was_recalled(warehouse: &mut Warehouse, state: &State, table: &Relation, batch: &str) -> Result<bool> {
    Ok(warehouse.count(sql!(count_recalls, state, input = state.key(table), batch))? > 0)
}

pub fn log_recall(warehouse: &mut Warehouse, state: &State, table: &Relation, recall: &Recall) -> Result<()> {
    let Recall { batch, rows, batch_rows, asked_at, held_until } = recall;
    let row = values![state.key(table), batch, rows, batch_rows, events::user(), asked_at, held_until];
    warehouse.execute(sql!(log_recall, state, row))
}

/// An event for each command that brought rows of a table back. Oldest first.
pub fn recalls(warehouse: &mut Warehouse, state: &State) -> Result<Vec<Event>> {
    if !state.has_archive_log() {
        return Ok(Vec::new());
    }
    warehouse.select(sql!(summarize_recalls, state), |row| {
        let (first, last): (String, String) = (row.get("first_batch")?, row.get("last_batch")?);
        let range = if first == last { first } else { format!("{first} to {last}") };
        let batches = text::count(row.get::<u64>("batch_count")?, "batch");
        let rows = text::count(row.get::<u64>("returned_rows")?, "row");
        Ok(Event {
            at: row.get("recalled_text")?,
            kind: EventKind::Recalled,
            table_key: row.get("input_key")?,
            model: row.get("input_key")?,
            user: row.get("user_name")?,
            detail: format!("brought back {batches} with {rows}: {range}"),
            cause: None,
        })
    })
}
