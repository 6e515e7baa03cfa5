//! Writing down which keys have changed, before the model writes anything.

use anyhow::{Context, Result};

use super::{Feed, Hashing, Objects};
use crate::evidence::batches::{self, BatchColumns};
use crate::evidence::sources::InputState;
use crate::route::changes::{self, Change, Update};
use crate::warehouse::{Column, Relation, Sql, Warehouse, sql, values};

/// A table that adopts `read()`, with the columns that say which key came from which batch.
pub struct Seed<'a> {
    pub table: &'a Relation,
    pub batches: BatchColumns,
    pub key: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct TableFacts {
    /// With no table there is nothing to bring up to date later, so no key becomes pending.
    pub exists: bool,
    pub is_seeded: bool,
    /// It adds a key's rows up, or keeps them all, so a newer row does not replace a lost one.
    pub needs_every_row: bool,
}

impl Feed {
    /// Starts a new key ledger with the table's own rows, so that keys which Bronze has lost are protected.
    /// `columns` are the ledger's batch and key.
    pub fn seed(&self, warehouse: &mut Warehouse, seed: &Seed, columns: &[Column]) -> Result<()> {
        let own = std::iter::once(seed.batches.value()).chain(seed.key.iter().cloned());
        let columns: Vec<_> =
            own.zip(columns).map(|(own, ours)| values![Sql(own), Sql(&ours.data_type)]).collect();
        warehouse.execute(sql!(
            seed_key_ledger,
            ledger = self.objects.ledger,
            key = seed.key,
            columns,
            table = seed.table
        ))?;
        // A period may have several rows of a key, and an older one must not pass for the table's.
        if let Some((source, _)) = &self.input.bronze
            && let Some(time) = source.grain().and(source.load_time())
        {
            let own_time =
                BatchColumns { timestamp: Some(seed.batches.batch.clone()), ..seed.batches.clone() }
                    .load_time();
            let newest = |table: &Relation, key: &[String], batches: &BatchColumns, time: Option<String>| {
                sql!(newest_load_of_keys, table, key, batch = Sql(batches.value()), time = time.map(Sql))
            };
            warehouse.execute(sql!(
                seed_lost_newest_rows,
                ledger = self.objects.ledger,
                key = seed.key,
                own = newest(seed.table, &seed.key, &seed.batches, own_time),
                now = newest(&self.frozen, &self.input.by, source, Some(time))
            ))?;
        }
        Ok(())
    }

    /// Starts a new key ledger with the rows of the one that it replaces, and takes over what is pending.
    pub fn take_over(&self, warehouse: &mut Warehouse, former: &Objects, columns: &[Column]) -> Result<()> {
        let columns: Vec<_> =
            columns.iter().map(|column| values![Sql(&column.name), Sql(&column.data_type)]).collect();
        warehouse.execute(sql!(
            copy_with_casts,
            table = self.objects.ledger,
            former = former.ledger,
            columns,
            is_ledger = true
        ))?;
        warehouse.execute(sql!(
            copy_with_casts,
            table = self.objects.pending,
            former = former.pending,
            columns,
            is_ledger = false
        ))
    }

    /// Brings the key ledger up to date, in the caller's transaction, and returns whether anything is new.
    pub fn record_changes(
        &mut self,
        warehouse: &mut Warehouse,
        found: Option<&mut InputState>,
        table: TableFacts,
    ) -> Result<bool> {
        if self.is_new {
            self.saved.ledger_rows = Some(0);
        }
        let has_news = match found {
            None => self.record_model(warehouse, table.exists)?,
            Some(found) if self.input.is_upserted() && !self.is_new => {
                self.record_upserts(warehouse, found)?
            }
            Some(InputState { rebatched: Some(rebatched), counts, .. }) if self.is_regrained() => {
                let mut former = rebatched.former.take().context("the former grain was not counted")?;
                let columns = former.counts.columns.clone();
                let has_news =
                    self.with_columns(&columns, |feed| feed.record_batches(warehouse, &mut former, table))?;
                if self.input.has_keys() {
                    self.regrain(warehouse, &former, rebatched, &counts.columns, table)?;
                }
                rebatched.former = Some(former);
                has_news || self.saved.has_flags
            }
            Some(found) => self.record_batches(warehouse, found, table)?,
        };
        if self.had_stream() {
            warehouse.empty(&self.objects.dirty)?;
        }
        Ok(has_news)
    }

    fn record_batches(
        &mut self,
        warehouse: &mut Warehouse,
        found: &mut InputState,
        table: TableFacts,
    ) -> Result<bool> {
        if self.input.has_keys() {
            self.record_pending(warehouse, found, table)?;
            let added = self.record_keys(warehouse, found, table.is_seeded)?;
            self.resize_ledger(added, 0);
        } else {
            self.record_arrivals(found);
        }
        Ok(found.updates.values().any(Update::has_news))
    }

    fn record_arrivals(&mut self, found: &InputState) {
        for (batch, since) in changes::new_rows(&found.updates) {
            let earliest = self.saved.arrivals.entry(batch.to_owned()).or_insert(since);
            *earliest = since.min(*earliest);
        }
    }

    /// Lists the keys of new and withdrawn rows as pending, and takes the withdrawn out of the key ledger.
    fn record_pending(
        &mut self,
        warehouse: &mut Warehouse,
        found: &InputState,
        table: TableFacts,
    ) -> Result<()> {
        let mut removed = 0;
        let Objects { ledger, pending, .. } = &self.objects;
        let (key, columns) = (&self.input.by, &found.counts.columns);
        let reloaded = changes::batches_where(&found.updates, |update| update.change == Change::Reloaded);
        if !reloaded.is_empty() {
            let is_reloaded = Sql(columns.among("bg_batch", &reloaded));
            warehouse.execute(sql!(add_reloaded_keys_to_pending, pending, ledger, key, is_reloaded))?;
            removed += warehouse.count(sql!(forget_reloaded_keys, ledger, is_reloaded))?;
        }
        let new_rows = Vec::from_iter(changes::new_rows(&found.updates));
        for (batch, update) in &found.updates {
            // A new ledger may have the appended rows already.
            let is_counted = self.is_new && update.change == Change::Amended;
            if update.appended_after.is_none()
                || update.entry.missing() == 0
                || !update.has_news()
                || is_counted
            {
                continue;
            }
            let appended = columns.after(batch, update.appended_after);
            if table.needs_every_row {
                // The new rows must not make up the count of those that the key has lost.
                let rows = self.as_ledger_rows(&appended, None);
                warehouse.execute(sql!(add_appended_rows, ledger, key, rows))?;
            } else {
                // A key's new row is newer than any that its batch has lost, so the key is counted afresh.
                let keys = self.input.keys(&self.frozen, &appended);
                removed += warehouse.count(sql!(forget_keys_of_batch, ledger, key, keys))?;
            }
        }
        if table.exists && !new_rows.is_empty() {
            let keys = self.input.keys(&self.frozen, &columns.after_each(new_rows));
            warehouse.execute(sql!(add_pending_keys, pending, keys))?;
        }
        self.resize_ledger(0, removed);
        Ok(())
    }

    /// A MERGE does not say how many rows it added, so the size that is kept is a lower bound.
    pub(super) fn resize_ledger(&mut self, added: u64, removed: u64) {
        self.saved.ledger_rows = self.saved.ledger_rows.map(|rows| (rows + added).saturating_sub(removed));
    }

    /// Returns how many rows the key ledger has gained, at least.
    fn record_keys(&self, warehouse: &mut Warehouse, found: &mut InputState, is_seeded: bool) -> Result<u64> {
        let (ledger, key, columns) = (&self.objects.ledger, &self.input.by, &found.counts.columns);
        let rows = |filter: &str| self.as_ledger_rows(filter, self.hashing.as_ref());
        let lacks_newest = self.lacks_newest_row();
        if self.is_new && !is_seeded {
            return warehouse.count(sql!(add_to_key_ledger, ledger, rows = rows("true")));
        }
        if self.is_new {
            warehouse.execute(sql!(merge_into_key_ledger, ledger, key, lacks_newest, rows = rows("true")))?;
            // The table's own rows may show batches, or rows of them, that Bronze no longer has.
            for row in
                warehouse.run(sql!(count_key_ledger, ledger, batch_id = Sql(columns.id("bg_batch"))))?.iter()
            {
                let entry = found.entries.entry(batches::id_in(&row)?).or_default();
                entry.rows_read = entry.rows_read.max(row.get("batch_rows")?);
            }
            return Ok(found.entries.values().any(|entry| entry.rows_read > 0).into());
        }
        let mut added = 0;
        let with = |wanted: fn(Change) -> bool| {
            changes::batches_where(&found.updates, |update| wanted(update.change))
        };
        let unknown = with(|change| matches!(change, Change::Arrived | Change::Reloaded));
        if !unknown.is_empty() {
            added = warehouse.count(sql!(add_to_key_ledger, ledger, rows = rows(&columns.is_in(unknown))))?;
        }
        let known = with(|change| matches!(change, Change::Amended | Change::Appended(_)));
        if !known.is_empty() {
            warehouse.execute(sql!(
                merge_into_key_ledger,
                ledger,
                key,
                lacks_newest,
                rows = rows(&columns.is_in(known))
            ))?;
        }
        Ok(added)
    }

    /// Every difference in an incremental model counts, deletes included.
    fn record_model(&mut self, warehouse: &mut Warehouse, has_table: bool) -> Result<bool> {
        let Objects { ledger, pending, dirty, .. } = &self.objects;
        let key = &self.input.by;
        // Hashes by another basis differ, so every key is served once more, which loses nothing.
        let aggregate = warehouse.dialect.exact_hash_of_rows(&self.input.table.columns);
        let hashing = Some(&Hashing { aggregate, basis: String::new() });
        let mut rows = self.as_ledger_rows("true", hashing);
        let mut removed = 0;
        if has_table || !self.is_new {
            let keys = match &self.drained {
                Some(drained) if drained.is_complete => sql!(listed_keys, key, list = dirty),
                _ => sql!(keys_that_differ_from_ledger, key, ledger, now = rows),
            };
            if warehouse.count(sql!(add_pending_keys, pending, keys))? == 0 {
                return Ok(false);
            }
            removed = warehouse.count(sql!(delete_listed_keys, table = ledger, list = pending, key))?;
            let changed = sql!(rows_of_pending_keys, table = self.frozen, pending, key);
            rows = self.input.as_ledger_rows(changed, "true", hashing);
        }
        let added = warehouse.count(sql!(add_to_key_ledger, ledger, rows))?;
        self.resize_ledger(added, removed);
        Ok(true)
    }
}
