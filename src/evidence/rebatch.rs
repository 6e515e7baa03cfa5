//! Carrying a batch ledger over when a source's declaration gives its rows other batch ids.
//!
//! The ledger is first brought up to date by the former ids. What is missing then is charged to the new batches.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::batches::{BatchColumns, Batching};
use super::displaced::Displaced;
use super::sources::{InputState, SourceCounts};
use crate::project::batches::{ALL_ROWS, NO_BATCH};
use crate::project::settings::DEFAULT_BATCH_COLUMN;
use crate::project::{Bronze, BronzeTable, Strategy};
use crate::route::changes::{self, Change, Update};
use crate::state::ledger::{self, BatchEntries, BatchEntry};
use crate::state::models::{BatchedBy, LostRows};
use crate::warehouse::Warehouse;

pub struct Rebatched {
    /// The input by its former ids. `None` where the table no longer has the columns for them.
    pub former: Option<Box<InputState>>,
    /// For each former batch, the new one that has its newest rows.
    pub moved: BTreeMap<String, String>,
    /// The new ledger knows all that the former did.
    pub is_exact: bool,
    charges: Vec<Charge>,
}

/// The rows that a former batch has lost, and the new batches that they are counted in.
struct Charge {
    batch: String,
    entry: BatchEntry,
    rows: LostRows,
}

pub fn batched_by(columns: &BatchColumns) -> BatchedBy {
    let is_column = columns.batching == Batching::Column;
    BatchedBy {
        column: is_column.then(|| columns.batch.name.clone()),
        grain: columns.grain(),
        timestamp: columns.timestamp.as_ref().map(|column| column.name.clone()),
        purged_rows: LostRows::new(),
    }
}

/// Whether `ledger`, which was made as `then` says, has ids of another kind than `counts`.
pub fn is_needed(then: Option<&BatchedBy>, counts: &SourceCounts, ledger: &BatchEntries) -> bool {
    let now = batched_by(&counts.columns);
    let is_other = match (then, &counts.columns.batching) {
        (None, batching) => *batching != Batching::Column,
        (Some(then), Batching::Column) if then.column.is_some() => {
            then.column != now.column && !ledger.keys().any(|batch| counts.batches.contains_key(batch))
        }
        (Some(then), Batching::Periods(_)) => (then.grain, &then.timestamp) != (now.grain, &now.timestamp),
        (Some(then), _) => (&then.column, then.grain) != (&now.column, now.grain),
    };
    is_other && !ledger.is_empty()
}

/// The same table counted by the former ids, with the settings that give them, if it still can be.
pub fn count_as_before(
    warehouse: &mut Warehouse,
    bronze: &BronzeTable,
    then: Option<&BatchedBy>,
    counts: &SourceCounts,
    ledger: &BatchEntries,
) -> Result<Option<(Bronze, SourceCounts)>> {
    let mut former = bronze.clone();
    let settings = &mut former.settings;
    if settings.is_upserted() {
        settings.strategy = Strategy::Append;
    }
    // The first release did not record its batch column.
    settings.batch_column =
        then.and_then(|then| then.column.clone()).unwrap_or(DEFAULT_BATCH_COLUMN.to_owned());
    settings.grain = then.and_then(|then| then.grain);
    if let Some(then) = then {
        settings.timestamp_column.clone_from(&then.timestamp);
    }
    let table = warehouse.table(&bronze.relation)?;
    let columns = table.and_then(|table| BatchColumns::of_bronze(warehouse.dialect, &former, &table).ok());
    let Some(columns) = columns.filter(|_| !ledger.contains_key(ALL_ROWS)) else { return Ok(None) };
    let batches = columns.count(warehouse, &counts.table, "true")?;
    if then.is_none() && !ledger.keys().any(|batch| batches.contains_key(batch)) {
        return Ok(None);
    }
    Ok(Some((former.settings, SourceCounts { columns, batches, only: None, ..counts.clone() })))
}

/// For a model without a key ledger to carry over.
pub fn compare(
    warehouse: &mut Warehouse,
    bronze: &BronzeTable,
    then: Option<&BatchedBy>,
    counts: SourceCounts,
    ledger: &BatchEntries,
) -> Result<InputState> {
    if !is_needed(then, &counts, ledger) {
        return InputState::of(warehouse, &bronze.settings, counts, ledger, &BTreeSet::new());
    }
    if let Some((settings, before)) = count_as_before(warehouse, bronze, then, &counts, ledger)? {
        let former = InputState::of(warehouse, &settings, before, ledger, &BTreeSet::new())?;
        return Ok(carry(counts, former.entries.clone(), Some(former)));
    }
    // Only the total can be compared: that of the rows which are old enough to have been read.
    let newest = ledger.values().filter_map(|entry| Some(entry.span?.1)).max();
    let has_times = newest.is_some() && counts.columns.timestamp.is_some() && !ledger.contains_key(ALL_ROWS);
    let filter = counts.columns.up_to(if has_times { newest } else { None });
    let left: u64 =
        counts.columns.count(warehouse, &counts.table, &filter)?.values().map(|count| count.rows).sum();
    let seen: u64 = ledger.values().map(|entry| entry.rows_seen).sum();
    let mut entries = ledger.clone();
    entries.entry(NO_BATCH.to_owned()).or_default().rows_read += seen.saturating_sub(left);
    let mut found = carry(counts, entries, None);
    if let Some(rebatched) = &mut found.rebatched {
        rebatched.is_exact &= has_times;
    }
    Ok(found)
}

/// `entries` is the former ledger, up to date.
pub fn carry(mut counts: SourceCounts, entries: BatchEntries, former: Option<InputState>) -> InputState {
    let mut carried = BatchEntries::new();
    for (batch, count) in &counts.batches {
        let load_id = counts.loads.get(batch).map(|load| load.id.clone());
        let entry = BatchEntry {
            rows_read: count.rows,
            rows_seen: count.rows,
            span: count.span,
            key_sum: count.key_sum.clone(),
            ..BatchEntry::default()
        };
        carried.insert(batch.clone(), BatchEntry { load_id, hash: count.hash.clone(), ..entry });
    }
    let former_grain = former.as_ref().and_then(|former| former.counts.columns.grain());
    let is_coarser = former_grain.is_some() && former_grain < counts.columns.grain();
    let mut rebatched = Rebatched {
        former: None,
        moved: BTreeMap::new(),
        is_exact: is_coarser || ledger::is_whole(&entries),
        charges: Vec::new(),
    };
    for (batch, entry) in entries {
        let is_still_null = batch == NO_BATCH && former_grain.is_some() && counts.columns.grain().is_some();
        let new = if is_still_null { batch.clone() } else { batch_of_newest_rows(&counts, &entry) };
        rebatched.moved.insert(batch.clone(), new.clone());
        if entry.missing() == 0 {
            continue;
        }
        // Nothing tells which of the batches that it has become the lost rows were in.
        let mut rows = LostRows::new();
        for (other, count) in &counts.batches {
            if entry.rows_seen > 0
                && entry.span.is_some()
                && count.span.is_some()
                && entry.overlaps(count.span)
            {
                rows.insert(other.clone(), 1);
            }
        }
        rows.remove(&new);
        rows.insert(new.clone(), entry.missing().saturating_sub(rows.len() as u64).max(1));
        for (batch, rows) in &rows {
            carried.entry(batch.clone()).or_default().rows_read += rows;
        }
        carried.entry(new).and_modify(|charged| charged.span = changes::widest(charged.span, entry.span));
        rebatched.charges.push(Charge { batch, entry, rows });
    }
    let mut updates = BTreeMap::new();
    for (batch, entry) in &carried {
        let is_news = |former: &InputState| {
            former.updates.values().any(|update| update.has_news() && update.entry.overlaps(entry.span))
        };
        let has_news = entry.rows_seen > 0 && former.as_ref().is_none_or(is_news);
        let change = if has_news { Change::Amended } else { Change::NothingNew };
        updates.insert(batch.clone(), Update::new(change, entry.clone()));
    }
    rebatched.former = former.map(Box::new);
    let rebatched = Some(rebatched);
    counts.columns = counts.columns.knowing([&carried]);
    InputState {
        counts,
        updates,
        entries: carried,
        missing_keys: None,
        is_followed_by_key: false,
        rebatched,
        rewritten: BTreeSet::new(),
        doubted: BTreeSet::new(),
        displaced: Displaced::default(),
    }
}

/// In doubt it is a later one, since a key is protected until a batch that is later still has it.
fn batch_of_newest_rows(counts: &SourceCounts, entry: &BatchEntry) -> String {
    let order = |a: &&String, b: &&String| counts.columns.order(a, b);
    let named = || counts.batches.keys().filter(|batch| *batch != NO_BATCH);
    let found = match (&counts.columns.batching, entry.span) {
        (Batching::Upserts(_), _) => return ALL_ROWS.to_owned(),
        (Batching::Periods(grain), Some((_, newest))) => return grain.id_at(newest),
        (Batching::Column, Some((_, newest))) => {
            let had_begun = |batch: &&String| counts.batches[*batch].span.is_none_or(|span| span.0 <= newest);
            named().filter(had_begun).max_by(order).or(named().min_by(order))
        }
        (_, None) => named().max_by(order),
    };
    found.map_or(NO_BATCH.to_owned(), String::clone)
}

impl Rebatched {
    /// By new batch, how many of its missing rows `purge` removed. It logged them under the former ids.
    pub fn purged_rows(&self, purged: &BTreeSet<String>, then: Option<&BatchedBy>) -> LostRows {
        let mut all = LostRows::new();
        for Charge { batch, entry, rows } in &self.charges {
            let earlier = then.and_then(|then| then.purged_rows.get(batch));
            if (entry.rows_seen == 0 && purged.contains(batch)) || earlier >= Some(&entry.missing()) {
                for (new, rows) in rows {
                    *all.entry(new.clone()).or_default() += rows;
                }
            }
        }
        all
    }
}
