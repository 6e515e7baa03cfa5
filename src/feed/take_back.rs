//! Setting aside the rows that a run may change in a feed's tables, and putting them back if it is refused.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Feed;
use crate::evidence::sources::InputState;
use crate::route::changes::{self, Change, Update};
use crate::state::ledger::{self, BatchEntries};
use crate::warehouse::{Relation, Sql, Warehouse, sql};

/// What one of a feed's tables had before the run.
#[derive(Clone, Serialize, Deserialize)]
pub struct SetAside {
    table: Relation,
    /// A temporary table. `None` where the run only adds rows.
    pub copy: Option<String>,
    /// `None` where the run may change any row.
    part: Option<LedgerPart>,
}

/// Of a key ledger, a run changes only the rows of the batches with news, and the flags of stale keys.
#[derive(Clone, Serialize, Deserialize)]
struct LedgerPart {
    has_news: String,
    key: Vec<String>,
}

impl Feed {
    /// Before the run records anything in `tables`. `is_settled` says that no earlier run has left keys pending.
    pub fn set_aside(
        &mut self,
        warehouse: &mut Warehouse,
        tables: Vec<Relation>,
        found: Option<&InputState>,
        entries: &BatchEntries,
        is_settled: bool,
    ) -> Result<Vec<SetAside>> {
        let by_batch =
            found.filter(|found| !(self.is_new || self.input.is_upserted() || found.rebatched.is_some()));
        let mut all = Vec::new();
        for table in tables {
            let (mut part, mut needs_copy) = (None, !is_settled || table == self.objects.dirty);
            if table == self.objects.ledger {
                needs_copy = by_batch.is_none_or(|found| self.rewrites_key_ledger(found, entries));
                part = by_batch.map(|found| {
                    let batches = changes::batches_where(&found.updates, Update::has_news);
                    let has_news = found.counts.columns.among("bg_batch", &batches);
                    LedgerPart { has_news, key: self.input.by.clone() }
                });
            }
            // In the table's own schema, so that the same tags cover it.
            let name = table.sibling(warehouse.dialect.fold(&format!("before_{}", table.name)));
            let copy = needs_copy.then(|| warehouse.dialect.temporary(&name));
            let set_aside = SetAside { table, copy, part };
            set_aside.fill(warehouse)?;
            if set_aside.part.is_some() && self.has_hashes() {
                self.ledger_part = Some(set_aside.clone());
            }
            all.push(set_aside);
        }
        Ok(all)
    }

    /// Whether the run may change rows of the key ledger, and not only add those of new batches.
    fn rewrites_key_ledger(&self, found: &InputState, before: &BatchEntries) -> bool {
        self.saved.has_flags
            || (self.has_hashes() && !ledger::is_whole(&found.entries))
            || found.updates.iter().any(|(batch, update)| update.has_news() && before.contains_key(batch))
    }

    fn has_hashes(&self) -> bool {
        !self.saved.hashed.is_empty()
    }

    /// A flag takes the place of a hash's basis, in any batch. So the rows that may get one join the copy first.
    pub(super) fn set_aside_protected(&self, warehouse: &mut Warehouse, protected: &Sql) -> Result<()> {
        let Some(SetAside { table, copy: Some(copy), part: Some(LedgerPart { has_news, key }) }) =
            &self.ledger_part
        else {
            return Ok(());
        };
        let (copy, has_news) = (Sql(copy), Sql(has_news));
        warehouse.execute(sql!(set_protected_rows_aside, copy, ledger = table, protected, has_news, key))
    }

    /// The most keys that the run can find changed. `None` where only recording them can tell.
    pub fn most_changed_keys(&self, found: Option<&InputState>, entries: &BatchEntries) -> Option<u64> {
        let drained = self.drained.as_ref().filter(|drained| drained.is_complete).map(|drained| drained.rows);
        let Some(found) = found else { return drained };
        if found.rebatched.is_some() {
            return None;
        }
        if self.input.is_upserted() {
            // A row may leave one key for another, and deletes that were drained earlier may be applied now.
            let missing: u64 = entries.values().map(|entry| entry.missing()).sum();
            return drained
                .filter(|_| !self.saved.recheck && !self.saved.has_flags)
                .map(|rows| 2 * rows + missing);
        }
        let changed_rows = |(batch, update): (&String, &Update)| {
            let before = entries.get(batch).map_or(0, |entry| entry.rows_read);
            match update.change {
                Change::NothingNew => 0,
                Change::Appended(_) => update.entry.rows_read.saturating_sub(before),
                Change::Arrived | Change::Amended => update.entry.rows_seen,
                Change::Reloaded => before + update.entry.rows_seen,
            }
        };
        Some(found.updates.iter().map(changed_rows).sum())
    }
}

impl SetAside {
    fn fill(&self, warehouse: &mut Warehouse) -> Result<()> {
        let (Some(copy), table) = (self.copy.as_ref().map(Sql), &self.table) else { return Ok(()) };
        warehouse.execute(match &self.part {
            Some(part) => sql!(set_ledger_rows_aside, copy, ledger = table, has_news = Sql(&part.has_news)),
            None if warehouse.capabilities().has_other_writers => sql!(freeze_input, snapshot = copy, table),
            None => sql!(copy_input, snapshot = copy, table),
        })
    }

    /// In the caller's transaction.
    pub fn put_back(&self, warehouse: &mut Warehouse) -> Result<()> {
        let (table, copy) = (&self.table, self.copy.as_ref().map(Sql));
        if let Some(LedgerPart { has_news, key }) = &self.part {
            warehouse.execute(sql!(forget_reloaded_keys, ledger = table, is_reloaded = Sql(has_news)))?;
            warehouse.execute(sql!(clear_stale_flags, ledger = table, served = false))?;
            if let Some(copy) = &copy {
                warehouse.execute(sql!(forget_marked_rows, ledger = table, missing = copy, key))?;
            }
        } else {
            warehouse.empty(table)?;
        }
        copy.map_or(Ok(()), |copy| warehouse.execute(sql!(put_rows_back, table, copy)))
    }
}
