//! Following a source that its loader updates in place.
//!
//! The key ledger has a row for each of the source's: its `bronze_key` in `bg_batch`, the model's key, and a hash
//! of all its columns. So a change shows whether or not the load time has moved, and a row that moves from one
//! of the model's keys to another has both served.

use anyhow::{Result, bail};

use super::serve::Model;
use super::{Feed, Hashing, Input, Objects};
use crate::evidence::batches::{BatchColumns, Batching};
use crate::evidence::sources::InputState;
use crate::evidence::upserts;
use crate::project::batches::ALL_ROWS;
use crate::route::changes::{Change, Update};
use crate::state::ledger::BatchEntries;
use crate::state::models::Coverage;
use crate::warehouse::{Column, Sql, Statement, Warehouse, sql};

impl Input {
    /// `None` unless it is an upserted source.
    pub(super) fn upserted(&self) -> Option<(&BatchColumns, &[Column])> {
        let (columns, _) = self.bronze.as_ref()?;
        let Batching::Upserts(key) = &columns.batching else { return None };
        Some((columns, key))
    }

    pub fn is_upserted(&self) -> bool {
        self.upserted().is_some()
    }

    /// The columns behind the model's key that are not in `bronze_key`, so that an update can change them.
    fn movable_columns(&self, key: &[Column]) -> Vec<&Column> {
        self.table
            .columns
            .iter()
            .filter(|column| self.is_behind_key(column) && !key.contains(column))
            .collect()
    }

    /// Refuses a key under which `read()` would delete the only copy of a row's earlier version.
    pub(super) fn check_upserts(&self) -> Result<()> {
        let Some((_, key)) = self.upserted() else { return Ok(()) };
        if key.iter().all(|column| self.is_behind_key(column))
            && let Some(extra) = self.movable_columns(key).first()
        {
            bail!("{}", crate::route::reading::versions_of_upserts(&self.label, &extra.name.to_lowercase()));
        }
        Ok(())
    }
}

impl Feed {
    /// Makes `found`, which has only counts so far, exact. A run leaves the hashing until it records the changes.
    pub(super) fn compare_upserts(
        &mut self,
        warehouse: &mut Warehouse,
        mut found: InputState,
        entries: &BatchEntries,
        is_preview: bool,
    ) -> Result<InputState> {
        let Some((columns, key)) = self.input.upserted() else { return Ok(found) };
        let Some(mut entry) = found.entries.get(ALL_ROWS).cloned() else { return Ok(found) };
        let aggregate = warehouse.dialect.exact_hash_of_rows(&self.input.table.columns);
        self.hashing = Some(Hashing { aggregate, basis: String::new() });
        let mut change = Change::Amended;
        if self.is_new {
            let is_the_key = self.input.by.iter().all(|part| self.input.table.column(part).is_some())
                && key.iter().all(|column| self.input.is_behind_key(column));
            self.saved.unplaced_rows = if is_the_key { 0 } else { entry.missing() };
        } else {
            let gone = self.gone_rows(columns, None);
            let gone_rows = upserts::count(warehouse, &gone)?;
            let are_withdrawn = self.applies_deletes() && entry.rows_seen > 0;
            if are_withdrawn || self.saved.coverage == Coverage::Complete {
                self.saved.unplaced_rows = 0;
            }
            entry.rows_read =
                entry.rows_seen + self.saved.unplaced_rows + if are_withdrawn { 0 } else { gone_rows };
            if are_withdrawn && gone_rows > 0 {
                change = Change::Reloaded;
            } else if is_preview && upserts::count(warehouse, &self.changed_rows("true", false))? == 0 {
                change = Change::NothingNew;
            }
            found.is_followed_by_key = self.saved.coverage == Coverage::Complete;
            if found.is_followed_by_key && !are_withdrawn {
                found.missing_keys = Some(gone);
            }
        }
        found.updates.clear();
        if change != Change::NothingNew || entries.get(ALL_ROWS) != Some(&entry) {
            found.updates.insert(ALL_ROWS.to_owned(), Update::new(change, entry.clone()));
        }
        found.entries.insert(ALL_ROWS.to_owned(), entry);
        Ok(found)
    }

    /// Lists as pending the keys that each changed row has and had. Returns whether there are any.
    pub(super) fn record_upserts(&mut self, warehouse: &mut Warehouse, found: &InputState) -> Result<bool> {
        let Objects { ledger, pending, dirty, .. } = &self.objects;
        let (columns, key) = (&found.counts.columns, &self.input.by);
        let is_listed =
            |list| sql!(is_listed_row, value = Sql(columns.value()), list).render(columns.dialect);
        let has_every_change = self.drained.as_ref().is_some_and(|drained| drained.is_complete);
        let is_streamed = has_every_change && !self.saved.recheck && !self.saved.has_flags;
        let filter = if is_streamed { is_listed(dirty)? } else { "true".to_owned() };
        let changed =
            warehouse.count(sql!(add_pending_keys, pending, keys = self.changed_rows(&filter, true)))?;
        let (mut removed, mut added) = (0, 0);
        let mut forget = |warehouse: &mut Warehouse, rows: Statement| -> Result<()> {
            let is_reloaded = sql!(is_among_rows, rows);
            warehouse.execute(sql!(add_reloaded_keys_to_pending, pending, ledger, key, is_reloaded))?;
            removed += warehouse.count(sql!(forget_reloaded_keys, ledger, is_reloaded))?;
            Ok(())
        };
        if changed > 0 {
            let is_pending = is_listed(pending)?;
            forget(warehouse, self.input.keys(&self.frozen, &is_pending))?;
            let rows = self.as_ledger_rows(&is_pending, self.hashing.as_ref());
            added = warehouse.count(sql!(add_to_key_ledger, ledger, rows))?;
        }
        let has_withdrawn_rows = found.updates.values().any(|update| update.change == Change::Reloaded);
        if has_withdrawn_rows {
            forget(warehouse, self.gone_rows(columns, None))?;
        }
        if found.entries.get(ALL_ROWS).is_some_and(|entry| entry.missing() > 0) {
            // Such a row misses any replay, so it must count as changed when it comes back.
            let is_gone = sql!(is_among_rows, rows = self.gone_rows(columns, None));
            warehouse.execute(sql!(forget_hashes, ledger, is_gone))?;
        }
        self.resize_ledger(added, removed);
        Ok(changed > 0 || has_withdrawn_rows)
    }

    /// The key ledger's rows that the source no longer has: all, or those of the `served` keys.
    pub(super) fn gone_rows(&self, columns: &BatchColumns, served: Option<&Sql>) -> Statement {
        let (ledger, key, value) = (&self.objects.ledger, &self.input.by, Sql(columns.value()));
        sql!(gone_upserted_rows, ledger, key, served, value, table = self.frozen)
    }

    /// Where rows went before the key ledger began, the table's keys that any of them may have been part of.
    pub(super) fn keys_of_unplaced_rows(&self, model: &Model) -> Option<Statement> {
        let (_, key) = self.input.upserted()?;
        let has_a_row_for_each = !model.aggregates && self.input.movable_columns(key).is_empty();
        if self.saved.unplaced_rows == 0 || self.saved.coverage == Coverage::Complete || has_a_row_for_each {
            return None;
        }
        Some(sql!(listed_keys, key = self.input.by, list = sql!(named_query, query = model.own_keys())))
    }

    pub fn applies_deletes(&self) -> bool {
        self.input.bronze.as_ref().is_some_and(|(_, settings)| settings.applies_deletes)
    }

    /// `with_stale` adds the rows of the keys that are out of date, since their missing rows may be back.
    fn changed_rows(&self, filter: &str, with_stale: bool) -> Statement {
        let now = self.as_ledger_rows(filter, self.hashing.as_ref());
        sql!(changed_upserted_rows, now, with_stale, ledger = self.objects.ledger, key = self.input.by)
    }
}
