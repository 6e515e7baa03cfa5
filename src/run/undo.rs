//! Putting a backup back, with the ledgers that describe it.

use anyhow::{Context, Result};

use crate::state::backups::{self, Backup};
use crate::state::models::{self, ModelState};
use crate::state::open_run::OpenRun;
use crate::state::{State, ledger};
use crate::warehouse::{Relation, Warehouse};

/// The ledgers go first: if this stops halfway they say too little was read, and a run reads it again.
pub fn put_back(
    warehouse: &mut Warehouse,
    state: &State,
    table: &Relation,
    backup: &Backup,
    current: &ModelState,
) -> Result<()> {
    let mut record = ModelState {
        key: current.key.clone(),
        unique_id: current.unique_id.clone(),
        revision: current.revision,
        built: true,
        // The backup may lack rows that the models below have read since.
        guarded_since: None,
        last_backup: Some(backup.name.clone()),
        ..ModelState::from_stored(backup.contents.record.clone()).context("the backup's record is damaged")?
    };
    record.open = record.open.map(|open| OpenRun {
        started: open.started,
        invocation: open.invocation,
        ..OpenRun::default()
    });
    for feed in record.feeds.values_mut() {
        feed.stream_identity = None;
    }
    warehouse.transaction_if(warehouse.capabilities().has_transactional_ddl, |warehouse| {
        warehouse.transaction(|warehouse| {
            ledger::remove(warehouse, state, &record.key)?;
            ledger::copy(warehouse, state, &backup.name, &record.key)?;
            models::save(warehouse, state, &mut record)
        })?;
        for (original, copy) in &backup.contents.companions {
            let copy = backups::table(warehouse, state, copy)?;
            warehouse.execute(copy.copy_to(&state.named(original)))?;
        }
        let copy = backups::table(warehouse, state, &backup.name)?;
        if warehouse.table(table)?.is_some_and(|table| table.is_view) {
            warehouse.drop("view", table)?;
        }
        warehouse.ensure_schema_of(table)?;
        warehouse.execute(copy.copy_to(table))
    })
}
