//! Leaving the state as it was when the brake refuses a run that has recorded what it is about to read.
//!
//! Otherwise the ledgers would say that the table may have read the refused batch, and deleting that bad batch from
//! Bronze would count as a loss.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{GuardedModel, brake, model};
use crate::feed::{Objects, SetAside};
use crate::state::ledger::{self, Ledger, Superseded};
use crate::state::models::{FeedState, ModelState};
use crate::state::open_run::{OpenRun, RunPlan};
use crate::state::{State, backups, records};
use crate::warehouse::{Relation, Warehouse};

/// Whether a refusal could come once the run has recorded, and still find the table as it was.
pub fn may_be_needed(
    warehouse: &Warehouse,
    model: &GuardedModel,
    open: &OpenRun,
    has_partial_totals: bool,
) -> Result<bool> {
    let engine = warehouse.capabilities();
    // Inside dbt's transaction, the recording is rolled back with all else.
    if engine.has_transactional_ddl && warehouse.in_transaction {
        return Ok(false);
    }
    // With a preamble only the post-hook can count. If that cannot roll back, it has a backup, with the ledgers.
    Ok(has_partial_totals
        || brake::can_roll_back(model.node, open, engine)
        || (!model.node.has_preamble() && brake::could_trip(model, open.plan, engine)?))
}

#[derive(Serialize, Deserialize)]
pub struct StateBefore {
    record: ModelState,
    /// The batch ledger, and once the run has recorded, only the entries that it has changed.
    entries: Ledger,
    /// What the run has put in their place, or added.
    new_entries: Ledger,
    set_aside: Vec<SetAside>,
    /// The tables that one of the record's feeds had lost, and that the run makes anew.
    lost_tables: Vec<Relation>,
}

impl StateBefore {
    /// Call it before the changes are recorded. `record` is as the state has it.
    pub fn note(
        warehouse: &mut Warehouse,
        model: &mut GuardedModel,
        record: ModelState,
        plan: RunPlan,
    ) -> Result<Self> {
        let (mut set_aside, mut lost_tables) = (Vec::new(), Vec::new());
        let is_settled = plan == RunPlan::Incremental && record.open.is_none();
        for feed in &mut model.feeds {
            if plan == RunPlan::Idle || !has_feed(&record, &feed.saved.object_suffix) {
                continue;
            }
            let mut tables = feed.objects.tables(&feed.input);
            if feed.is_new {
                let catalogue = warehouse.tables_without_columns(&tables)?;
                lost_tables.extend(tables.extract_if(.., |table| !catalogue.contains_key(table)));
            }
            let found = model.inputs.get(&feed.input.key).and_then(|found| found.as_ref().ok());
            let entries = model::entries(&model.ledger, &feed.input.key);
            set_aside.extend(feed.set_aside(warehouse, tables, found, entries, is_settled)?);
        }
        Ok(Self { record, entries: model.ledger.clone(), new_entries: Ledger::new(), set_aside, lost_tables })
    }

    /// Call it once they are recorded.
    pub fn compare(&mut self, ledger: &Ledger) {
        self.new_entries = ledger::difference(ledger, &self.entries);
        self.entries = ledger::difference(&self.entries, ledger);
        for input in ledger.keys() {
            self.entries.entry(input.clone()).or_default();
        }
    }

    /// For a run that has left the table as it was. `backup` is the name of one that it has made.
    pub fn put_back(
        &self,
        warehouse: &mut Warehouse,
        state: &State,
        model: &mut GuardedModel,
        backup: Option<&String>,
    ) -> Result<()> {
        let ModelState { key, unique_id, revision, storage, .. } = model.record.clone();
        let mut record = ModelState { key, unique_id, revision, storage, ..self.record.clone() };
        // First, so that a crash cannot leave a new table passing for the lost one.
        self.lost_tables.iter().try_for_each(|table| warehouse.drop("table", table))?;
        warehouse.transaction(|warehouse| {
            self.set_aside.iter().try_for_each(|rows| rows.put_back(warehouse))?;
            let entries = [&self.new_entries, &self.entries];
            ledger::record_changes(warehouse, state, &record.key, entries, Superseded::Deleted)?;
            records::save(warehouse, state, &mut record)
        })?;
        let recorded = std::mem::replace(&mut model.record, record);
        drop_new_feeds(warehouse, state, &self.record, recorded.feeds.values())?;
        if let Some(backup) = backups::find(warehouse, state, &model.record.key, backup)? {
            backups::remove(warehouse, state, &backup)?;
        }
        self.let_go(warehouse)
    }

    /// dbt keeps its sessions open, so the copies would stay.
    pub fn let_go(&self, warehouse: &mut Warehouse) -> Result<()> {
        warehouse.drop_tables(&Vec::from_iter(self.set_aside.iter().filter_map(|rows| rows.copy.clone())))
    }
}

/// Drops the streams and tables that a refused run has made for those of `feeds` which the `stored` record lacks.
pub fn drop_new_feeds<'a>(
    warehouse: &mut Warehouse,
    state: &State,
    stored: &ModelState,
    feeds: impl Iterator<Item = &'a FeedState>,
) -> Result<()> {
    feeds
        .filter(|feed| !has_feed(stored, &feed.object_suffix))
        .try_for_each(|feed| Objects::new(state, warehouse.dialect, &feed.object_suffix).drop(warehouse))
}

fn has_feed(record: &ModelState, object_suffix: &str) -> bool {
    record.feeds.values().any(|feed| feed.object_suffix == object_suffix)
}
