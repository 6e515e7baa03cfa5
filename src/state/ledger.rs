//! The batch ledger: what each table has read since it was last built from scratch.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::State;
use super::models::ModelState;
use super::open_run::Rebuild;
use super::row_sum::{Content, RowSum};
use crate::by_batch::ByBatch;
use crate::warehouse::{Warehouse, sql, values};

/// Well under Snowflake's limits on a statement's length and on a VALUES list.
const ROWS_PER_STATEMENT: usize = 1_000;

pub const ROWS_PER_ANSWER: usize = 20_000;

/// The column `content_hash` has an entry's hash, its sum of keys and its row sum, with this between them.
const BETWEEN_HASHES: &str = "|";

/// One input's batches, by batch id.
pub type BatchEntries = ByBatch<BatchEntry>;

/// One table's ledger, by the state's key for each input.
pub type Ledger = BTreeMap<String, BatchEntries>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BatchEntry {
    /// How many of the batch's rows the table may reflect.
    pub rows_read: u64,
    /// How many Bronze held at the last count. Fewer than were read means that some are missing.
    pub rows_seen: u64,
    /// The range of the timestamp column over the rows read.
    pub span: Option<(Timestamp, Timestamp)>,
    pub hash: Option<String>,
    /// As [`BatchCount::key_sum`](crate::project::batches::BatchCount::key_sum), for the key that `read()` serves by.
    pub key_sum: Option<String>,
    /// Of an appended batch, and of one that `read()` follows with no stream.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub row_sum: Option<RowSum>,
    pub load_id: Option<String>,
    pub reloads: u64,
}

impl BatchEntry {
    pub fn missing(&self) -> u64 {
        self.rows_read.saturating_sub(self.rows_seen)
    }

    pub fn content(&self) -> Content {
        self.row_sum.map_or(Content::Intact, |sum| sum.content)
    }

    /// Whether it may have rows that were loaded within `span`.
    pub fn overlaps(&self, span: Option<(Timestamp, Timestamp)>) -> bool {
        self.span.zip(span).is_none_or(|(own, other)| own.0 <= other.1 && other.0 <= own.1)
    }
}

/// Blank entries, where only the ids matter.
pub fn of_ids<'a>(ids: impl IntoIterator<Item = &'a String>) -> BatchEntries {
    ids.into_iter().map(|id| (id.clone(), BatchEntry::default())).collect()
}

pub fn is_whole(entries: &BatchEntries) -> bool {
    entries.values().all(|entry| entry.missing() == 0)
}

pub fn read(warehouse: &mut Warehouse, state: &State, table_key: &str) -> Result<Ledger> {
    Ok(read_each(warehouse, state, &[table_key])?.remove(table_key).unwrap_or_default())
}

/// By table key.
pub fn read_each(
    warehouse: &mut Warehouse,
    state: &State,
    keys: &[&str],
) -> Result<BTreeMap<String, Ledger>> {
    let mut ledgers: BTreeMap<String, Ledger> = BTreeMap::new();
    if !state.exists || keys.is_empty() {
        return Ok(ledgers);
    }
    let mut inputs: BTreeMap<(String, String), Vec<_>> = BTreeMap::new();
    for row in warehouse.run(sql!(read_ledgers, state, keys))?.iter() {
        let hashes = row.get::<Option<String>>("content_hash")?.unwrap_or_default();
        let hash = |place| hashes.split(BETWEEN_HASHES).nth(place).filter(|hash| !hash.is_empty());
        let entry = BatchEntry {
            rows_read: row.get("rows_read")?,
            rows_seen: row.get("rows_seen")?,
            span: Option::zip(row.get("oldest_text")?, row.get("newest_text")?),
            hash: hash(0).map(str::to_owned),
            key_sum: hash(1).map(str::to_owned),
            row_sum: hash(2).map(str::parse).transpose()?,
            load_id: row.get("load_id")?,
            reloads: row.get("reloads")?,
        };
        let place = (row.get("table_key")?, row.get("input_key")?);
        inputs.entry(place).or_default().push((row.get("batch")?, entry));
    }
    // Of two entries for one batch, the later stays.
    for ((table, input), entries) in inputs {
        ledgers.entry(table).or_default().insert(input, BatchEntries::from_iter(entries));
    }
    Ok(ledgers)
}

fn joined_hashes(entry: &BatchEntry) -> Option<String> {
    let hashes = [entry.hash.clone(), entry.key_sum.clone(), entry.row_sum.map(|sum| sum.to_string())];
    let last = hashes.iter().rposition(Option::is_some)?;
    Some(hashes.map(Option::unwrap_or_default)[..=last].join(BETWEEN_HASHES))
}

/// As [`read_each`], a few long ledgers at a time. Tables that have read the same batches share their memory.
pub fn read_many(
    warehouse: &mut Warehouse,
    state: &State,
    records: &[&ModelState],
) -> Result<BTreeMap<String, Ledger>> {
    let mut ledgers: BTreeMap<String, Ledger> = BTreeMap::new();
    let mut last_of_input = Ledger::new();
    for group in in_groups(records, |record| record.inputs.values().map(|input| input.batches).sum()) {
        let keys = Vec::from_iter(group.iter().map(|record| record.key.as_str()));
        for (key, mut ledger) in read_each(warehouse, state, &keys)? {
            for (input, entries) in &mut ledger {
                match last_of_input.get(input) {
                    Some(same) if same == entries => entries.clone_from(same),
                    _ => drop(last_of_input.insert(input.clone(), entries.clone())),
                }
            }
            ledgers.insert(key, ledger);
        }
    }
    Ok(ledgers)
}

/// Splits `items` so that an answer with a row for each of a group's `batches` stays small.
pub fn in_groups<T>(items: &[T], batches: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let (mut groups, mut start, mut rows) = (Vec::new(), 0, 0);
    for (at, item) in items.iter().enumerate() {
        rows += batches(item);
        if rows >= ROWS_PER_ANSWER || at + 1 == items.len() {
            groups.push(&items[start..=at]);
            (start, rows) = (at + 1, 0);
        }
    }
    groups
}

/// The entries of `ledger` that `other` lacks, or has otherwise.
pub fn difference(ledger: &Ledger, other: &Ledger) -> Ledger {
    let mut found = ledger.clone();
    for (input, entries) in &mut found {
        entries.retain(|batch, entry| other.get(input).and_then(|other| other.get(batch)) != Some(entry));
    }
    found
}

/// What becomes of an entry that a newer one replaces.
#[derive(Clone, Copy, PartialEq)]
pub enum Superseded {
    Deleted,
    /// A DELETE would take the table's lock. [`remove_superseded`] tidies up for many models at once.
    Left,
}

/// Of one table, or of all: removes the entries that newer ones have replaced.
pub fn remove_superseded(warehouse: &mut Warehouse, state: &State, key: Option<&str>) -> Result<()> {
    warehouse.execute(sql!(delete_superseded_entries, state, key))
}

/// Writes the entries of `after` that differ from `before`. A batch leaves it only to come back under another id.
pub fn record_changes(
    warehouse: &mut Warehouse,
    state: &State,
    key: &str,
    [before, after]: [&Ledger; 2],
    superseded: Superseded,
) -> Result<()> {
    let number = state.now().as_microsecond();
    let mut rows = Vec::new();
    let mut outdated: BTreeMap<&String, Vec<&String>> = BTreeMap::new();
    for (input, entries) in after {
        let respelled = before
            .get(input)
            .into_iter()
            .flat_map(|earlier| earlier.keys())
            .filter(|batch| !entries.contains_key(*batch));
        outdated.entry(input).or_default().extend(respelled);
        for (batch, entry) in entries {
            match before.get(input).and_then(|entries| entries.get(batch)) {
                Some(earlier) if earlier == entry => continue,
                Some(_) if superseded == Superseded::Deleted => {
                    outdated.entry(input).or_default().push(batch)
                }
                _ => {}
            }
            let BatchEntry { rows_read, rows_seen, span, load_id, reloads, .. } = entry;
            let hash = joined_hashes(entry);
            let (oldest, newest) = span.map(|(oldest, newest)| (as_text(oldest), as_text(newest))).unzip();
            rows.push(values![
                input, batch, number, rows_read, rows_seen, oldest, newest, hash, load_id, reloads
            ]);
        }
    }
    for rows in rows.chunks(ROWS_PER_STATEMENT) {
        warehouse.execute(sql!(insert_entries, state, key, rows))?;
    }
    // Inserting first means that a crash leaves two entries for a batch, never none.
    for (input, batches) in outdated {
        for batches in batches.chunks(ROWS_PER_STATEMENT) {
            warehouse.execute(sql!(delete_older_entries, state, key, input, batches, number))?;
        }
    }
    Ok(())
}

/// A long VALUES list is quicker to plan without casts.
fn as_text(moment: Timestamp) -> String {
    moment.strftime("%F %T%.f").to_string()
}

/// After a rebuild the table reflects only what its inputs held at the last count. Returns the ledger that is left.
pub fn forget_missing(
    warehouse: &mut Warehouse,
    state: &State,
    key: &str,
    rebuild: &Rebuild,
) -> Result<Ledger> {
    let inputs = &rebuild.inputs;
    let before = read(warehouse, state, key)?;
    let mut after = before.clone();
    let mut has_unread = after.keys().any(|input| !inputs.contains(input));
    for (input, entries) in &mut after {
        let spans_left = rebuild.spans_left.get(input);
        for (batch, entry) in entries.iter_mut() {
            entry.rows_read = entry.rows_seen;
            entry.row_sum = entry.row_sum.map(|sum| RowSum { content: Content::Intact, ..sum });
            // Otherwise a lost row that came back could pass for one that was read.
            entry.span = spans_left.and_then(|spans| spans.get(batch).copied()).or(entry.span);
            has_unread |= entry.rows_read == 0;
        }
    }
    record_changes(warehouse, state, key, [&before, &after], Superseded::Deleted)?;
    if has_unread {
        remove_superseded(warehouse, state, Some(key))?;
        warehouse.execute(sql!(delete_unread_entries, state, key, inputs))?;
    }
    after.retain(|input, _| inputs.contains(input));
    after.values_mut().for_each(|entries| entries.retain(|_, entry| entry.rows_read > 0));
    Ok(after)
}

pub fn remove(warehouse: &mut Warehouse, state: &State, key: &str) -> Result<()> {
    warehouse.execute(sql!(delete_ledger, state, key))
}

/// Gives `to`, which must have no ledger, a copy of `from`'s.
pub fn copy(warehouse: &mut Warehouse, state: &State, from: &str, to: &str) -> Result<()> {
    warehouse.execute(sql!(copy_ledger, state, original = from, copy = to))
}
