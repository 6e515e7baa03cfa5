//! What a key ledger and a stream add to the counts of a Bronze input. Nothing here writes.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::{Feed, Hashing};
use crate::evidence::batches::{self, BatchColumns};
use crate::evidence::sources::{InputState, SourceCounts};
use crate::evidence::{rebatch, upserts};
use crate::project::{Bronze, BronzeTable};
use crate::route::changes::{self, Change, Update, Updates};
use crate::state::ledger::{self, BatchEntries};
use crate::state::models::Coverage;
use crate::text;
use crate::warehouse::{Sql, Warehouse, sql};

impl Feed {
    /// Counts the frozen input. `None` for a model, which has no batches.
    ///
    /// `changes_only` says that only what the stream shows will be served, and `is_seeded` that a new key
    /// ledger starts from the table's own batch column.
    pub fn count(
        &mut self,
        warehouse: &mut Warehouse,
        entries: &BatchEntries,
        changes_only: bool,
        is_seeded: bool,
    ) -> Result<Option<InputState>> {
        let Some((mut columns, settings)) = self.input.bronze.clone() else { return Ok(None) };
        let touched = self.touched(entries);
        if touched.is_none() && can_hide_a_swap(&columns) && self.input.has_keys() {
            columns.summed_key.clone_from(&self.input.by);
        }
        let only = if changes_only && self.input.needs_no_history() { touched.clone() } else { None };
        let filter =
            only.as_ref().map_or_else(|| "true".to_owned(), |only| columns.knowing([entries]).is_in(only));
        let batches = columns.count(warehouse, &self.frozen, &filter);
        let batches = batches.with_context(|| columns.could_not_count(&self.input.label))?;
        upserts::check_key(warehouse, &self.input.label, &self.frozen, &columns)?;
        let counts = SourceCounts {
            columns,
            table: self.frozen.clone(),
            identity: self.input.table.identity.clone(),
            batches,
            loads: self.loads.clone(),
            only,
        };
        let found = self.compare_any(warehouse, &settings, counts, entries, touched, is_seeded)?;
        self.compare_upserts(warehouse, found, entries, false).map(Some)
    }

    /// What the next run would find, from counts that were already made.
    pub fn preview(
        &mut self,
        warehouse: &mut Warehouse,
        settings: &Bronze,
        mut counts: SourceCounts,
        entries: &BatchEntries,
    ) -> Result<InputState> {
        self.list_finished(warehouse)?;
        self.forget_unfinished(&mut counts, entries);
        // A reload of the same size hides no loss, so it is not worth hashing for.
        let touched = settings.reloads().then(BTreeSet::new);
        let found = self.compare_any(warehouse, settings, counts, entries, touched, false)?;
        self.compare_upserts(warehouse, found, entries, true)
    }

    /// Whatever kind of ids the ledgers have.
    fn compare_any(
        &mut self,
        warehouse: &mut Warehouse,
        settings: &Bronze,
        counts: SourceCounts,
        entries: &BatchEntries,
        touched: Option<BTreeSet<String>>,
        is_seeded: bool,
    ) -> Result<InputState> {
        let (name, relation) = (self.input.label.clone(), self.input.table.relation.clone());
        let bronze = BronzeTable { unique_id: String::new(), name, relation, settings: settings.clone() };
        let then = self.batched_by.clone();
        let is_rebatched = rebatch::is_needed(then.as_ref(), &counts, entries);
        if !is_rebatched && !settings.is_upserted() {
            return self.compare(warehouse, settings, counts, entries, touched, is_seeded);
        }
        if self.is_regrained()
            && let Some((settings, before)) =
                rebatch::count_as_before(warehouse, &bronze, then.as_ref(), &counts, entries)?
        {
            // What the stream has drained may have ids of either grain.
            self.drained = None;
            let columns = before.columns.clone();
            let mut former = self.with_columns(&columns, |feed| {
                feed.compare(warehouse, &settings, before, entries, None, false)
            })?;
            let missing_keys = former.missing_keys.take();
            return Ok(InputState {
                missing_keys,
                ..rebatch::carry(counts, former.entries.clone(), Some(former))
            });
        }
        let mut found = rebatch::compare(warehouse, &bronze, then.as_ref(), counts, entries)?;
        if is_rebatched {
            self.former = None;
            for update in found.updates.values_mut().filter(|update| update.entry.rows_seen > 0) {
                update.change = Change::Amended;
            }
        }
        Ok(found)
    }

    fn compare(
        &mut self,
        warehouse: &mut Warehouse,
        settings: &Bronze,
        mut counts: SourceCounts,
        entries: &BatchEntries,
        touched: Option<BTreeSet<String>>,
        is_seeded: bool,
    ) -> Result<InputState> {
        let entries = &counts.columns.respelled(entries, &counts.batches);
        self.hash(warehouse, entries, &mut counts, touched)?;
        let mut written = self.drained.as_ref().map(|drained| drained.written.clone()).unwrap_or_default();
        written.extend(self.rewritten.iter().cloned());
        let mut found = InputState::of(warehouse, settings, counts, entries, &written)?;
        // Changes may have been missed, so every batch is read again if that can lose nothing.
        if (self.is_new || self.fault.is_some()) && (is_seeded || ledger::is_whole(&found.entries)) {
            let all = found.counts.batches.keys().cloned().collect();
            found = InputState::of(warehouse, settings, found.counts, entries, &all)?;
            // The older rows of a batch that has grown are read again too.
            for update in
                found.updates.values_mut().filter(|update| matches!(update.change, Change::Appended(_)))
            {
                update.change = Change::Amended;
            }
        } else if self.fault.is_some() && self.misses_updates() {
            self.saved.may_have_missed_updates = true;
        }
        for batch in &self.rewritten {
            if let Some(update) =
                found.updates.get_mut(batch).filter(|update| update.change != Change::Reloaded)
            {
                update.change = Change::Amended;
            }
        }
        if self.input.has_keys() {
            // A key that was protected while its rows were away can now be brought up to date.
            let recalled = found.updates.values_mut().filter(|update| update.returned.is_some());
            for update in recalled.filter(|update| update.change != Change::Reloaded) {
                update.change = Change::Amended;
            }
        }
        if !self.is_new && !settings.reloads() {
            self.find_late_rows(warehouse, entries, &found.counts.columns, &mut found.updates)?;
        }
        if !self.is_new && self.input.has_keys() {
            self.find_reloads(warehouse, &found.counts.columns, &mut found.updates)?;
            if !settings.reloads() {
                self.find_displaced_rows(warehouse, entries, &found.counts, &mut found.updates)?;
                self.find_hidden_losses(warehouse, entries, &found.counts.columns, &mut found.updates)?;
            }
            found.entries = changes::applied(entries, &found.updates);
            if self.saved.coverage == Coverage::Complete && !self.input.has_versions {
                found.missing_keys = self.missing_rows(&found.entries, None);
            }
        }
        Ok(found)
    }

    /// Hashes the batches whose load times cannot reveal a reload.
    fn hash(
        &mut self,
        warehouse: &mut Warehouse,
        entries: &BatchEntries,
        counts: &mut SourceCounts,
        touched: Option<BTreeSet<String>>,
    ) -> Result<()> {
        let (hashed, columns) = (&mut self.saved.hashed, &self.input.table.columns);
        // New hashes make every batch look changed, which is harmless only while nothing is missing.
        if hashed.is_empty()
            || !hashed.iter().all(|column| columns.contains(column))
            || ledger::is_whole(entries)
        {
            hashed.clone_from(columns);
        }
        let mut unsure = Vec::new();
        for (batch, count) in &counts.batches {
            let is_same_size = entries.get(batch).is_some_and(|entry| entry.rows_seen == count.rows);
            let is_untouched =
                is_same_size && touched.as_ref().is_some_and(|touched| !touched.contains(batch));
            if (count.span.is_none() || self.input.needs_hashes()) && !is_untouched {
                unsure.push(batch);
            }
        }
        if unsure.is_empty() {
            if !self.input.needs_hashes() {
                hashed.clear();
            }
            return Ok(());
        }
        // An engine's hash may change with its version, which hashing a constant reveals.
        let constant = text::digest(&serde_json::to_string(hashed)?);
        let basis = text::digest(&warehouse.run(sql!(hash_constant, constant))?.value::<String>()?);
        let is_all = unsure.len() == counts.batches.len() && counts.only.is_none();
        let present = ledger::of_ids(counts.batches.keys());
        let filter = if is_all {
            "true".to_owned()
        } else {
            counts.columns.knowing([entries, &present]).is_in(unsure)
        };
        let rows = warehouse.run(counts.columns.query(&counts.table, &filter, Some(hashed)))?;
        for (batch, found) in batches::parse(&rows)? {
            let hash = found.hash.map(|hash| format!("{basis} {hash}"));
            counts.batches.entry(batch).and_modify(|count| count.hash = hash);
        }
        self.hashing = Some(Hashing { aggregate: warehouse.dialect.hash_of_rows(hashed), basis });
        Ok(())
    }

    /// A batch that counts cannot settle was reloaded if it has a row that the key ledger lacks.
    fn find_reloads(
        &self,
        warehouse: &mut Warehouse,
        columns: &BatchColumns,
        updates: &mut Updates,
    ) -> Result<()> {
        let doubtful = changes::batches_where(updates, |update| update.may_be_reload);
        for batch in self.with_unread_rows(warehouse, columns, &doubtful, updates)? {
            updates.entry(batch).and_modify(Update::prove_reload);
        }
        Ok(())
    }

    /// What looks like the rest of a batch that has lost rows may have landed since, with old load times.
    fn find_late_rows(
        &self,
        warehouse: &mut Warehouse,
        entries: &BatchEntries,
        columns: &BatchColumns,
        updates: &mut Updates,
    ) -> Result<()> {
        let mut late = Vec::new();
        for (batch, update) in updates.iter() {
            let has_shrunk =
                entries.get(batch).is_some_and(|before| update.entry.rows_seen < before.rows_seen);
            if has_shrunk && update.entry.rows_seen > 0 && update.change == Change::NothingNew {
                late.push(batch.clone());
            }
        }
        if self.input.has_keys() {
            late = self.with_unread_rows(warehouse, columns, &late, updates)?;
        }
        for batch in late {
            updates.entry(batch).and_modify(|update| update.change = Change::Amended);
        }
        Ok(())
    }

    /// A late row with the load time of a lost one leaves a batch's count and its load times as they were.
    /// The stream or the sum of keys says where that may have happened, and the key ledger whether it has.
    fn find_displaced_rows(
        &self,
        warehouse: &mut Warehouse,
        entries: &BatchEntries,
        counts: &SourceCounts,
        updates: &mut Updates,
    ) -> Result<()> {
        let stream = self.drained.as_ref().filter(|drained| drained.is_complete);
        for batch in stream.iter().flat_map(|stream| &stream.deleted_from) {
            // The older rows are as many as before, so others have taken the place of those that the stream saw go.
            if let Some((update, before)) = updates.get_mut(batch).zip(entries.get(batch))
                && matches!(update.change, Change::Appended(_))
                && update.entry.missing() == before.missing()
            {
                update.change = Change::Amended;
            }
        }
        if !can_hide_a_swap(&counts.columns) {
            return Ok(());
        }
        let mut doubtful = Vec::new();
        for (batch, count) in counts.batches.iter().filter(|(batch, _)| entries.contains_key(*batch)) {
            let is_cleared = match (updates.get(batch), stream) {
                (Some(update), _) if !matches!(update.change, Change::NothingNew | Change::Appended(_)) => {
                    true
                }
                (_, Some(stream)) => !(stream.deleted_from.contains(batch) && stream.written.contains(batch)),
                (Some(update), None) => update.has_same_keys,
                // The ledger has the same sum, or the same hash of whole rows.
                (None, None) => {
                    count.key_sum.is_some() || (self.input.needs_hashes() && count.hash.is_some())
                }
            };
            if !is_cleared {
                doubtful.push(batch.clone());
            }
        }
        for batch in self.with_unread_rows(warehouse, &counts.columns, &doubtful, updates)? {
            let Some(entry) = entries.get(&batch) else { continue };
            updates.entry(batch).or_insert(Update::new(Change::Amended, entry.clone())).change =
                Change::Amended;
        }
        Ok(())
    }

    /// Those of these batches that have a row which the key ledger lacks, and which was not just appended.
    fn with_unread_rows(
        &self,
        warehouse: &mut Warehouse,
        columns: &BatchColumns,
        batches: &[String],
        updates: &Updates,
    ) -> Result<Vec<String>> {
        if batches.is_empty() {
            return Ok(Vec::new());
        }
        let query = sql!(
            batches_with_unread_rows,
            ledger = self.objects.ledger,
            key = self.input.by,
            now = self.as_ledger_rows(&older_rows(columns, batches, updates), self.hashing.as_ref()),
            batch_id = Sql(columns.id("bg_now.bg_batch")),
            filter = Sql(columns.among("bg_batch", batches))
        );
        warehouse.select(query, |row| batches::id_in(&row))
    }

    /// Where no load time tells an `append` batch's new rows from its old, they can hide a loss from its count.
    fn find_hidden_losses(
        &self,
        warehouse: &mut Warehouse,
        entries: &BatchEntries,
        columns: &BatchColumns,
        updates: &mut Updates,
    ) -> Result<()> {
        let amended = changes::batches_where(updates, |update| update.change == Change::Amended);
        if amended.is_empty() {
            return Ok(());
        }
        let now = self.as_ledger_rows(&older_rows(columns, &amended, updates), None);
        let batch_id = Sql(columns.id("bg_then.bg_batch"));
        let filter = Sql(columns.among("bg_batch", &amended));
        let query = sql!(
            count_rows_lost_by_key,
            ledger = self.objects.ledger,
            key = self.input.by,
            now,
            batch_id,
            filter
        );
        for row in warehouse.run(query)?.iter() {
            let (batch, lost) = (batches::id_in(&row)?, row.get::<u64>("lost_rows")?);
            let Some(update) = updates.get_mut(&batch) else { continue };
            let was_whole = entries.get(&batch).is_some_and(|before| before.missing() == 0);
            if lost > 0 && was_whole && self.applies_deletes() && can_hide_a_swap(columns) {
                update.prove_reload();
            } else {
                update.entry.rows_read = update.entry.rows_read.max(update.entry.rows_seen + lost);
            }
        }
        Ok(())
    }
}

/// Whether a late row can take a lost one's place unseen. With no load time, whole rows are hashed in any case.
fn can_hide_a_swap(columns: &BatchColumns) -> bool {
    !columns.summed.is_empty() && columns.timestamp.is_some()
}

/// A condition that a row is in one of these batches, and is no newer than the newest that was read of it.
fn older_rows(columns: &BatchColumns, batches: &[String], updates: &Updates) -> String {
    let appended =
        batches.iter().filter_map(|batch| Some((batch.as_str(), Some(updates.get(batch)?.appended_after?))));
    match Vec::from_iter(appended) {
        appended if appended.is_empty() => columns.is_in(batches),
        appended => {
            format!("{} and not coalesce({}, false)", columns.is_in(batches), columns.after_each(appended))
        }
    }
}
