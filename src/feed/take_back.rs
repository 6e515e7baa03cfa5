//! Taking back what a run has recorded in a feed's tables, because the brake then refused it.

use anyhow::Result;

use super::{Feed, Objects};
use crate::evidence::sources::InputState;
use crate::route::changes::{self, Update};
use crate::state::ledger::BatchEntries;
use crate::warehouse::{Sql, Warehouse, sql, values};

const BATCHES_PER_STATEMENT: usize = 1_000;

impl Feed {
    /// Only a key ledger of batches shows which of its rows a run will change. Other inputs' changes stay pending.
    pub fn can_take_back(&self, found: &InputState) -> bool {
        self.input.has_keys() && !self.input.is_upserted() && !self.is_new && found.rebatched.is_none()
    }

    /// Whether the run may change rows of the key ledger, and not only add those of new batches.
    pub fn rewrites_key_ledger(&self, found: &InputState, before: &BatchEntries) -> bool {
        self.saved.has_flags
            || found.updates.iter().any(|(batch, update)| update.has_news() && before.contains_key(batch))
    }

    /// Copies the rows that the run may change to a temporary table.
    pub fn set_aside(&self, warehouse: &mut Warehouse, found: &InputState) -> Result<()> {
        let (copy, is_changed) = (self.set_aside_name(), is_changed(found));
        warehouse.execute(sql!(set_ledger_rows_aside, copy, ledger = self.objects.ledger, is_changed))
    }

    pub fn drop_set_aside(&self, warehouse: &mut Warehouse) -> Result<()> {
        warehouse.execute(sql!(drop_set_aside_rows, copy = self.set_aside_name()))
    }

    /// In the caller's transaction. Nothing may have been pending before the run.
    pub fn take_back(&self, warehouse: &mut Warehouse, found: &InputState, has_copy: bool) -> Result<()> {
        let Objects { ledger, pending, dirty, .. } = &self.objects;
        warehouse.empty(pending)?;
        warehouse.execute(sql!(forget_reloaded_keys, ledger, is_reloaded = is_changed(found)))?;
        warehouse.execute(sql!(clear_stale_flags, ledger, served = false))?;
        if has_copy {
            let copy = self.set_aside_name();
            warehouse.execute(sql!(forget_marked_rows, ledger, missing = copy, key = self.input.by))?;
            warehouse.execute(sql!(put_ledger_rows_back, ledger, copy))?;
        }
        // The stream has moved on, so the next run learns from here where to look.
        let Some(drained) = &self.drained else { return Ok(()) };
        let mut rows = Vec::new();
        for (batches, action) in [(&drained.written, "INSERT"), (&drained.deleted_from, "DELETE")] {
            rows.extend(batches.iter().map(|batch| values![batch, action]));
        }
        for rows in rows.chunks(BATCHES_PER_STATEMENT) {
            warehouse.execute(sql!(put_drained_back, dirty, rows))?;
        }
        Ok(())
    }

    fn set_aside_name(&self) -> Sql {
        let ledger = &self.objects.ledger;
        let name = self.input.dialect.fold(&format!("before__{}", self.saved.object_suffix));
        Sql(self.input.dialect.temporary(&ledger.sibling(name)))
    }
}

fn is_changed(found: &InputState) -> Sql {
    let changed = changes::batches_where(&found.updates, Update::has_news);
    Sql(found.counts.columns.among("bg_batch", &changed))
}
