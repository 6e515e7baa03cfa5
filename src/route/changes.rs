//! What has happened to each batch since a table last read it.
//!
//! Only a reload withdraws rows. Rows that are gone for any other reason are missing: they stay in
//! the ledger, change nothing downstream, and stand in the way of a rebuild.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::project::batches::{BatchCount, BatchCounts};
use crate::project::{Bronze, Strategy};
use crate::state::ledger::{BatchEntries, BatchEntry};
use crate::state::load_log::{self, Load, Loads};
use crate::state::row_sum::RowSum;

pub type Updates = BTreeMap<String, Update>;

#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    pub change: Change,
    pub entry: BatchEntry,
    /// Counts cannot tell, but a row that was never read would show this to be a reload.
    pub may_be_reload: bool,
    /// Set where `recall` has put back rows that the table had read, with how many of them the ledger had as missing.
    /// They are no part of `change`.
    pub returned: Option<u64>,
    /// Where rows have been appended: the newest load time that was read. An `Amended` batch may have such rows too.
    pub appended_after: Option<Timestamp>,
    /// The sums of keys show that the other rows have the keys that were read.
    pub has_same_keys: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Arrived,
    /// What the batch holds now replaces all that it held.
    Reloaded,
    /// Any row may be new, and none is withdrawn.
    Amended,
    /// The rows loaded after this time are new.
    Appended(Timestamp),
    /// Nothing is new. Rows may have gone missing.
    NothingNew,
}

/// What a Bronze table holds now.
pub struct Present<'a> {
    pub settings: &'a Bronze,
    pub batches: &'a BatchCounts,
    pub loads: &'a Loads,
    /// The batches that were counted, if not all.
    pub only: Option<&'a BTreeSet<String>>,
    /// The batches that a stream shows to have been written to.
    pub written: &'a BTreeSet<String>,
    /// For the batches of [`straddling`], how many rows are newer than any that were read.
    pub newer: &'a BatchCounts,
}

pub fn compare(entries: &BatchEntries, present: &Present) -> Updates {
    let batches: BTreeSet<&String> = entries.keys().chain(present.batches.keys()).collect();
    let counted = batches.into_iter().filter(|batch| present.only.is_none_or(|only| only.contains(*batch)));
    counted.filter_map(|batch| Some((batch.clone(), present.update(batch, entries.get(batch))?))).collect()
}

pub fn applied(entries: &BatchEntries, updates: &Updates) -> BatchEntries {
    let mut entries = entries.clone();
    for (batch, update) in updates {
        entries.insert(batch.clone(), update.entry.clone());
    }
    entries
}

/// `entries` as if the rows that have been recalled had never been away.
pub fn with_returned(entries: &BatchEntries, updates: &Updates) -> BatchEntries {
    let mut entries = entries.clone();
    for (batch, update) in updates.iter().filter(|(_, update)| update.returned.is_some()) {
        entries.entry(batch.clone()).and_modify(|entry| *entry = with_rows_back(entry, update.returned));
    }
    entries
}

fn with_rows_back(entry: &BatchEntry, returned: Option<u64>) -> BatchEntry {
    match returned {
        Some(rows @ 1..) => BatchEntry { rows_seen: entry.rows_seen + rows, hash: None, ..entry.clone() },
        _ => entry.clone(),
    }
}

pub fn batches_where(updates: &Updates, is_wanted: impl Fn(&Update) -> bool) -> Vec<String> {
    updates.iter().filter(|(_, update)| is_wanted(update)).map(|(batch, _)| batch.clone()).collect()
}

/// Each batch that has rows to read, with the load time after which they come, if not all do.
pub fn new_rows(updates: &Updates) -> impl Iterator<Item = (&str, Option<Timestamp>)> {
    updates.iter().filter_map(|(batch, update)| match update.change {
        Change::NothingNew => None,
        Change::Arrived | Change::Reloaded | Change::Amended => Some((batch.as_str(), None)),
        Change::Appended(since) => Some((batch.as_str(), Some(since))),
    })
}

/// Of a source that is never reloaded, the batches that hold rows from before and after the newest that was read.
pub fn straddling<'a>(
    settings: &Bronze,
    entries: &'a BatchEntries,
    batches: &BatchCounts,
) -> Vec<(&'a str, Timestamp)> {
    let straddles = |(batch, entry): (&'a String, &BatchEntry)| {
        let ((_, newest_read), (oldest, newest)) = entry.span.zip(batches.get(batch)?.span)?;
        (oldest <= newest_read && newest_read < newest).then_some((batch.as_str(), newest_read))
    };
    if settings.reloads() || settings.is_upserted() {
        return Vec::new();
    }
    entries.iter().filter_map(straddles).collect()
}

/// The batches that our loader has loaded again since they were recorded.
pub fn newly_loaded<'a>(entries: &'a BatchEntries, loads: &'a Loads) -> impl Iterator<Item = &'a String> {
    let is_new = |batch: &&String| loads.get(*batch).is_some_and(|load| is_new_load(&entries[*batch], load));
    entries.keys().filter(is_new)
}

fn is_new_load(entry: &BatchEntry, load: &Load) -> bool {
    entry.load_id.as_ref() != Some(&load.id)
}

/// Whether the files that a batch was made of have been appended again, in the place of all its rows.
fn is_repeat(load: &Load, before: &BatchEntry, count: &BatchCount) -> bool {
    load.id.contains(load_log::REPEATED) && count.rows >= load.rows && load.rows >= before.rows_read
}

impl Update {
    pub fn new(change: Change, entry: BatchEntry) -> Self {
        Self {
            change,
            entry,
            may_be_reload: false,
            returned: None,
            appended_after: None,
            has_same_keys: false,
        }
    }

    pub fn has_news(&self) -> bool {
        self.change != Change::NothingNew
    }

    pub fn prove_reload(&mut self) {
        self.change = Change::Reloaded;
        self.entry.rows_read = self.entry.rows_seen;
        self.entry.reloads += 1;
    }
}

impl Present<'_> {
    fn update(&self, batch: &str, before: Option<&BatchEntry>) -> Option<Update> {
        let count = self.batches.get(batch).cloned().unwrap_or_default();
        let load = self.loads.get(batch);
        let seen = BatchEntry {
            rows_read: count.rows,
            rows_seen: count.rows,
            span: count.span,
            hash: count.hash.clone(),
            key_sum: count.key_sum.clone(),
            row_sum: None,
            load_id: load.map(|load| load.id.clone()),
            reloads: 0,
        };
        let Some(before) = before else {
            return Some(Update::new(Change::Arrived, seen));
        };
        let returned = self.returned(batch, before, &count);
        let before = &with_rows_back(before, returned);
        let new_load = load.filter(|load| is_new_load(before, load));
        let rewritten = (self.written.contains(batch) && returned.is_none())
            || (count.rows == before.rows_seen
                && before.hash.as_ref().zip(count.hash.as_ref()).is_some_and(|(a, b)| a != b));
        let (change, rows_read) = match self.settings.reloads() {
            false if self.settings.is_upserted() => self.upserted(before, &count),
            false if new_load.is_some_and(|load| is_repeat(load, before, &count)) => {
                (Change::Reloaded, count.rows)
            }
            false => self.appended(batch, before, &count, rewritten || new_load.is_some()),
            true => self.replaced(before, &count, new_load, rewritten),
        };
        let is_still = change == Change::NothingNew && count.rows == before.rows_seen;
        let entry = match change {
            Change::Reloaded => BatchEntry { reloads: before.reloads + 1, ..seen },
            _ => BatchEntry {
                rows_read,
                span: widest(before.span, count.span),
                hash: if is_still { seen.hash.or(before.hash.clone()) } else { seen.hash },
                key_sum: if is_still { seen.key_sum.or(before.key_sum.clone()) } else { seen.key_sum },
                row_sum: if is_still { before.row_sum } else { before.row_sum.map(RowSum::outdated) },
                reloads: before.reloads,
                ..seen
            },
        };
        let may_be_reload = self.settings.reloads()
            && change != Change::Reloaded
            && new_load.is_none()
            && count.rows > 0
            && (!is_still || returned.is_some());
        let is_news = !is_still || entry != *before || returned.is_some();
        let is_appended_to =
            !self.settings.reloads() && !self.settings.is_upserted() && change != Change::Reloaded;
        let appended_after = before
            .span
            .zip(count.span)
            .filter(|(read, now)| is_appended_to && now.1 > read.1)
            .map(|(read, _)| read.1);
        let has_same_keys = self
            .older_sum(batch, &count, |count| &count.key_sum)
            .is_some_and(|now| Some(now) == sum(&before.key_sum));
        is_news.then_some(Update { change, entry, may_be_reload, returned, appended_after, has_same_keys })
    }

    /// As [`Update::returned`].
    fn returned(&self, batch: &str, before: &BatchEntry, count: &BatchCount) -> Option<u64> {
        let recall = self.loads.recalls.get(batch).filter(|recall| count.rows >= recall.batch_rows)?;
        if recall.rows <= before.missing() && before.rows_seen + recall.rows <= count.rows {
            return Some(recall.rows);
        }
        // The batch went and came back between two runs, which only a stream shows.
        (count.rows == before.rows_seen && self.written.contains(batch)).then_some(0)
    }

    /// The change, and how many of the batch's rows will then have been read.
    fn replaced(
        &self,
        before: &BatchEntry,
        count: &BatchCount,
        new_load: Option<&Load>,
        rewritten: bool,
    ) -> (Change, u64) {
        let reloaded = (Change::Reloaded, count.rows);
        if new_load.is_some_and(|load| load.rows == count.rows) {
            return reloaded;
        }
        if count.rows == 0 {
            return (Change::NothingNew, before.rows_read);
        }
        let has_new_times = widest(before.span, count.span) != before.span && before.span.is_some();
        if let Some(load) = new_load {
            // Unless another tool has loaded it since, our own load has lost rows.
            let is_ours = count.rows < load.rows && count.span.is_none_or(|(_, newest)| newest <= load.at);
            let damaged = is_ours && !self.settings.applies_deletes;
            return if damaged { (Change::Amended, before.rows_read.max(load.rows)) } else { reloaded };
        }
        let erased = self.settings.applies_deletes && count.rows < before.rows_seen;
        if has_new_times || erased || count.rows > before.rows_read {
            return reloaded;
        }
        let change =
            if rewritten || count.rows > before.rows_seen { Change::Amended } else { Change::NothingNew };
        (change, before.rows_read)
    }

    /// Counts show only that keys have gone. New keys can hide that, so they never make up for it.
    fn upserted(&self, before: &BatchEntry, count: &BatchCount) -> (Change, u64) {
        let has_new_times = widest(before.span, count.span) != before.span;
        let change =
            if has_new_times || count.rows > before.rows_seen { Change::Amended } else { Change::NothingNew };
        if self.settings.applies_deletes && count.rows > 0 {
            return (change, count.rows);
        }
        (change, before.rows_read + count.rows.saturating_sub(before.rows_seen))
    }

    /// Whether a period's rows, less those newer than any that were read, have another sum of load times than they had.
    fn has_other_load_times(&self, batch: &str, before: &BatchEntry, count: &BatchCount) -> bool {
        let sums = sum(&before.hash).zip(self.older_sum(batch, count, |count| &count.hash));
        self.settings.grain.is_some() && sums.is_some_and(|(then, now)| then != now)
    }

    /// One of a batch's sums, without the rows that are newer than any that were read.
    fn older_sum(
        &self,
        batch: &str,
        count: &BatchCount,
        of: fn(&BatchCount) -> &Option<String>,
    ) -> Option<i128> {
        Some(sum(of(count))? - self.newer.get(batch).and_then(|newer| sum(of(newer))).unwrap_or(0))
    }

    fn appended(
        &self,
        batch: &str,
        before: &BatchEntry,
        count: &BatchCount,
        rewritten: bool,
    ) -> (Change, u64) {
        let times = before.span.zip(count.span);
        let newer = match times {
            Some(((_, newest_read), (oldest, _))) if oldest > newest_read => count.rows,
            _ => self.newer.get(batch).map_or(0, |newer| newer.rows),
        };
        let older = count.rows.saturating_sub(newer);
        // In a batch that was purged and then got late rows, a delete must not withdraw the purged ones too.
        let applies_deletes = self.settings.applies_deletes && before.missing() == 0;
        if older == before.rows_seen && self.has_other_load_times(batch, before, count) {
            // A late row has taken the place of at least one that was read.
            return match applies_deletes {
                true => (Change::Reloaded, count.rows),
                false => (Change::Amended, before.rows_read + newer + 1),
            };
        }
        // A period that is loaded by replacing it is left with none of its earlier rows.
        let is_replaced = self.settings.strategy == Strategy::BatchReplace && older == 0;
        if count.rows > 0 && older < before.rows_seen && (applies_deletes || is_replaced) {
            return (Change::Reloaded, count.rows);
        }
        match times {
            _ if count.rows == 0 => (Change::NothingNew, before.rows_read),
            // A row that is older than any that was read is new too.
            Some(((oldest_read, _), (oldest, _))) if oldest < oldest_read && older <= before.rows_seen => {
                (Change::Amended, before.rows_read + newer + 1)
            }
            Some(((_, newest_read), _)) if newer > 0 && older <= before.rows_seen => {
                (Change::Appended(newest_read), before.rows_read + newer)
            }
            Some(_) if older > before.rows_seen => (Change::Amended, before.rows_read.max(older) + newer),
            // Without load times, a batch that shrank may also have gained rows.
            None if older != before.rows_seen => {
                (Change::Amended, before.rows_read + older.saturating_sub(before.rows_seen))
            }
            _ if rewritten => (Change::Amended, before.rows_read),
            _ => (Change::NothingNew, before.rows_read),
        }
    }
}

fn sum(text: &Option<String>) -> Option<i128> {
    text.as_ref()?.parse().ok()
}

type Span = Option<(Timestamp, Timestamp)>;

pub fn widest(left: Span, right: Span) -> Span {
    match (left, right) {
        (Some(left), Some(right)) => Some((left.0.min(right.0), left.1.max(right.1))),
        _ => left.or(right),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::periods::Grain;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    /// A batch that was read with 10 rows loaded at second 1, and now has `rows` loaded in `span`.
    fn after(
        settings: &Bronze,
        rows: u64,
        span: (i64, i64),
        load: Option<(i64, u64)>,
    ) -> Option<(Change, u64)> {
        let entry =
            BatchEntry { rows_read: 10, rows_seen: 10, span: Some((at(1), at(1))), ..BatchEntry::default() };
        fn of_b<T, C: FromIterator<(String, T)>>(value: Option<T>) -> C {
            value.map(|value| ("b".to_owned(), value)).into_iter().collect()
        }
        let count = BatchCount { rows, span: Some((at(span.0), at(span.1))), ..BatchCount::default() };
        let present = Present {
            settings,
            batches: &of_b((rows > 0).then_some(count)),
            loads: &Loads {
                latest: of_b(load.map(|(second, rows)| Load { id: "new".to_owned(), at: at(second), rows })),
                ..Loads::default()
            },
            only: None,
            written: &BTreeSet::new(),
            newer: &of_b(Some(BatchCount { rows: if span.1 > 1 { 3 } else { 0 }, ..BatchCount::default() })),
        };
        compare(&of_b(Some(entry)), &present)
            .remove("b")
            .map(|update| (update.change, update.entry.missing()))
    }

    #[test]
    fn only_a_reload_lets_rows_go() {
        let settings = Bronze::with_strategy(Strategy::BatchReplace);
        assert_eq!(after(&settings, 10, (1, 1), None), None);
        assert_eq!(after(&settings, 4, (1, 1), None), Some((Change::NothingNew, 6)));
        assert_eq!(after(&settings, 0, (1, 1), None), Some((Change::NothingNew, 10)));
        assert_eq!(after(&settings, 4, (2, 2), None), Some((Change::Reloaded, 0)));
        assert_eq!(after(&settings, 10, (2, 2), None), Some((Change::Reloaded, 0)));
    }

    #[test]
    fn the_load_log_counts_only_while_the_load_is_whole() {
        let settings = Bronze::with_strategy(Strategy::BatchReplace);
        assert_eq!(after(&settings, 0, (2, 2), Some((2, 0))), Some((Change::Reloaded, 0)));
        assert_eq!(after(&settings, 0, (2, 2), Some((2, 8))), Some((Change::NothingNew, 10)));
        assert_eq!(after(&settings, 4, (2, 2), Some((2, 8))), Some((Change::Amended, 6)));
        assert_eq!(after(&settings, 4, (3, 3), Some((2, 8))), Some((Change::Reloaded, 0)));
    }

    #[test]
    fn recalled_rows_are_not_new() {
        // The batch was read with 10 rows. The ledger has `seen` of them, and 10 were recalled.
        for (strategy, is_timed, seen, is_written, rows, expected) in [
            (Strategy::BatchReplace, true, 0, true, 10, Some((Change::NothingNew, 0, Some(10)))),
            (Strategy::Append, false, 0, false, 10, Some((Change::NothingNew, 0, Some(10)))),
            (Strategy::Append, false, 0, false, 12, Some((Change::Amended, 0, Some(10)))),
            (Strategy::Append, true, 10, true, 10, Some((Change::NothingNew, 0, Some(0)))),
            (Strategy::Append, true, 10, false, 10, None),
            (Strategy::Append, false, 0, false, 3, Some((Change::Amended, 10, None))),
        ] {
            let span = is_timed.then_some((at(1), at(1)));
            let entry = BatchEntry { rows_read: 10, rows_seen: seen, span, ..BatchEntry::default() };
            let recalls = BTreeMap::from([("b".to_owned(), load_log::Recall { rows: 10, batch_rows: 10 })]);
            let present = Present {
                settings: &Bronze::with_strategy(strategy),
                batches: &BatchCounts::from([(
                    "b".to_owned(),
                    BatchCount { rows, span, ..BatchCount::default() },
                )]),
                loads: &Loads { recalls, ..Loads::default() },
                only: None,
                written: &BTreeSet::from_iter(is_written.then(|| "b".to_owned())),
                newer: &BatchCounts::new(),
            };
            let update = present.update("b", Some(&entry));
            assert_eq!(
                update.map(|update| (update.change, update.entry.missing(), update.returned)),
                expected
            );
        }
    }

    #[test]
    fn an_append_hides_no_loss() {
        let settings = Bronze::with_strategy(Strategy::Append);
        assert_eq!(after(&settings, 13, (1, 2), None), Some((Change::Appended(at(1)), 0)));
        assert_eq!(after(&settings, 11, (1, 2), None), Some((Change::Appended(at(1)), 2)));
        assert_eq!(after(&settings, 20, (2, 2), None), Some((Change::Appended(at(1)), 10)));
    }

    #[test]
    fn a_growing_period_is_no_reload() {
        let settings = Bronze { grain: Some(Grain::Day), ..Bronze::with_strategy(Strategy::BatchReplace) };
        assert_eq!(after(&settings, 11, (1, 2), None), Some((Change::Appended(at(1)), 2)));
        assert_eq!(after(&settings, 4, (2, 2), None), Some((Change::Reloaded, 0)));
    }

    #[test]
    fn an_update_is_no_loss_and_a_smaller_table_is() {
        let settings = Bronze::with_strategy(Strategy::Upsert);
        assert_eq!(after(&settings, 10, (2, 2), None), Some((Change::Amended, 0)));
        assert_eq!(after(&settings, 8, (1, 2), None), Some((Change::Amended, 2)));
        let settings = Bronze { applies_deletes: true, ..settings };
        assert_eq!(after(&settings, 8, (1, 1), None), Some((Change::NothingNew, 0)));
        assert_eq!(after(&settings, 0, (1, 1), None), Some((Change::NothingNew, 10)));
    }

    #[test]
    fn applied_deletes_spare_a_purged_batch() {
        let settings = Bronze { applies_deletes: true, ..Bronze::with_strategy(Strategy::BatchReplace) };
        assert_eq!(after(&settings, 4, (1, 1), None), Some((Change::Reloaded, 0)));
        assert_eq!(after(&settings, 0, (1, 1), None), Some((Change::NothingNew, 10)));
    }
}
