//! What feeds `read()`: a stream on Snowflake, counts and hashes on DuckDB, and the keys that follow.
//!
//! A run compares each input with its ledgers, records what changed, serves the pending keys and, once
//! the model has written, settles them. A crash at any point leaves too much pending, never too little.

mod compare;
pub mod edits;
pub mod erase;
pub mod foresee;
mod formula;
mod freeze;
mod history;
mod input;
mod objects;
pub mod probe;
mod record;
mod regrain;
pub mod serve;
pub mod settle;
pub mod stream;
mod take_back;
mod through;
mod unfinished;
mod upserts;
mod versions;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;

pub use formula::{KeyEdit, Keyed, kept_under_old_keys, lacked_key};
pub use freeze::drop_temporary_tables;
pub use history::{Comparison, Reach};
pub use input::Input;
pub use objects::{Objects, view_name};
pub use record::{Seed, TableFacts};
pub use take_back::SetAside;

use crate::route::changes;
use crate::route::health::{self, Stream};
use crate::state::State;
use crate::state::ledger::{self, BatchEntries};
use crate::state::load_log::Loads;
use crate::state::models::{BatchedBy, FeedState, ModelState};
use crate::warehouse::{Relation, Sql, Statement, Table, Warehouse, sql};

pub struct Feed {
    pub input: Input,
    pub saved: FeedState,
    pub objects: Objects,
    /// The model had no such feed, or some of its tables are gone.
    pub is_new: bool,
    /// It only seems new, to a role that its private tables are kept from.
    pub is_withheld: bool,
    /// Why its stream cannot be trusted.
    pub fault: Option<String>,
    /// The feed that a new one replaces, if they differ only in the types of the batch and key columns.
    pub former: Option<FeedState>,
    /// A probe has shown it unchanged, so this run neither drains nor counts it.
    pub is_resting: bool,
    /// What the ids in the model's ledgers stand for.
    batched_by: Option<BatchedBy>,
    /// This run has made its stream, or found that it cannot.
    has_new_stream: bool,
    /// No stream has followed the input since the last run, although the engine has streams.
    was_counted: bool,
    pub view: String,
    /// What a healthy stream held. `None` where only counting the input can tell.
    drained: Option<stream::Drained>,
    loads: Loads,
    has_fresh_loads: bool,
    /// What `bronze_complete_batches` lists, if it is set.
    finished: Option<BTreeSet<String>>,
    /// The input as it was at one moment, for the ledger, the guard and the model alike.
    frozen: Relation,
    hashing: Option<Hashing>,
    /// The batches whose row sums show what a stream would have: that they were written to.
    pub rewritten: BTreeSet<String>,
    /// Set if this run has copied only a part of a key ledger that has hashes.
    ledger_part: Option<SetAside>,
}

/// What the rows of a key are hashed by.
struct Hashing {
    aggregate: String,
    /// Hashes can be compared only if this is the same.
    basis: String,
}

impl Feed {
    /// `catalogue` has those of the record's feed tables that exist.
    pub fn new(
        state: &State,
        record: &ModelState,
        input: Input,
        catalogue: &BTreeMap<Relation, Table>,
    ) -> Self {
        let mut object_suffix = input.object_suffix(&record.key);
        let mut respelled_suffix = None;
        if let Some(saved) = record.feeds.get(&input.key)
            && saved.respelled_suffix.as_ref() == Some(&object_suffix)
        {
            respelled_suffix = Some(std::mem::replace(&mut object_suffix, saved.object_suffix.clone()));
        }
        let objects = Objects::new(state, input.dialect, &object_suffix);
        let has_its_tables = objects.tables(&input).iter().all(|table| catalogue.contains_key(table));
        let intact = record
            .feeds
            .get(&input.key)
            .filter(|saved| saved.object_suffix == object_suffix && has_its_tables);
        let former = record.feeds.get(&input.key).filter(|saved| {
            let ledger = catalogue.get(&Objects::new(state, input.dialect, &saved.object_suffix).ledger);
            saved.object_suffix != object_suffix
                && saved.by == input.by
                && ledger.is_some_and(|ledger| input.can_take_over(ledger))
        });
        let blank = FeedState { object_suffix, has_keys: input.has_keys(), ..FeedState::default() };
        Self {
            saved: FeedState {
                by: input.by.clone(),
                respelled_suffix,
                exact: input.exact,
                model_key: input.model_key.clone(),
                has_versions: input.has_versions,
                older_keys: intact
                    .filter(|_| catalogue.contains_key(&objects.older))
                    .map(|saved| saved.older_keys)
                    .unwrap_or_default(),
                ..intact.cloned().unwrap_or(blank)
            },
            is_new: intact.is_none(),
            view: view_name(state, input.dialect, &record.key, &input.key),
            frozen: input.table.relation.clone(),
            former: former.cloned(),
            batched_by: record.batched_by.get(&input.key).cloned(),
            is_withheld: false,
            fault: None,
            has_new_stream: false,
            was_counted: intact.is_some_and(|saved| saved.counted_because.is_some()) || !input.wants_stream(),
            drained: None,
            loads: Loads::default(),
            has_fresh_loads: false,
            is_resting: false,
            finished: None,
            rewritten: BTreeSet::new(),
            hashing: None,
            ledger_part: None,
            objects,
            input,
        }
    }

    /// For a feed whose ledgers have lost rows. Its stream, which is healthy or new, is good for the new one.
    pub fn start_anew(&mut self) {
        self.saved = FeedState {
            coverage: Default::default(),
            older_keys: Default::default(),
            gave_every_version: false,
            ledger_rows: None,
            has_flags: false,
            is_key_proven: false,
            hashed: Vec::new(),
            recheck: false,
            arrivals: BTreeMap::new(),
            ..self.saved.clone()
        };
        self.has_new_stream |= self.fault.is_none();
        self.is_new = true;
        self.drained = None;
    }

    /// Takes the record's word that the tables which this role cannot find are there.
    pub fn withhold(&mut self, saved: &FeedState) {
        self.is_withheld = true;
        self.was_counted |= saved.counted_because.is_some();
        self.saved = saved.clone();
    }

    /// How many keys differ from a rebuild over every batch that was read, because Bronze has lost rows of them.
    pub fn count_stale_keys(&self, warehouse: &mut Warehouse) -> Result<u64> {
        if !self.saved.has_flags {
            return Ok(0);
        }
        let (ledger, has_batches) = (&self.objects.ledger, self.input.bronze.is_some());
        warehouse.count(sql!(count_stale_keys, ledger, has_batches, key = self.input.by))
    }

    /// All that hold keys or batches of its input.
    pub fn tables(&self) -> Vec<Relation> {
        let mut tables = self.objects.tables(&self.input);
        tables.extend((!self.saved.older_keys.is_unlisted()).then(|| self.objects.older.clone()));
        tables
    }

    /// A query for the keys that the input no longer has at all, of those rows of the key ledger that match `filter`.
    pub fn withdrawn_keys(&self, filter: &str) -> Statement {
        let (ledger, table) = (&self.objects.ledger, &self.frozen);
        sql!(withdrawn_keys, ledger, table, key = self.input.by, filter = Sql(filter))
    }

    /// A query for every key that the table may have from this input, if there is a key ledger to ask.
    pub fn known_keys(&self) -> Option<Statement> {
        let Objects { ledger, pending, .. } = &self.objects;
        (self.input.has_keys() && !self.is_new)
            .then(|| sql!(known_keys, ledger, pending, key = self.input.by))
    }

    /// Whether an earlier run made it a stream.
    pub fn had_stream(&self) -> bool {
        self.input.has_stream() && (!self.is_new || self.is_withheld) && !self.was_counted
    }

    pub fn check_stream(&mut self, found: Option<&Stream>, now: Timestamp) {
        let ours = self.saved.stream_identity.as_deref();
        self.fault = health::fault(found, ours, &self.input.table.relation, &self.input.label, now);
    }

    pub fn needs_new_stream(&self) -> bool {
        let lacks_one = self.is_new || self.was_counted || self.fault.is_some();
        self.input.has_stream() && lacks_one && !self.has_new_stream
    }

    /// Drains a healthy stream, and reads the load log.
    pub fn drain(&mut self, warehouse: &mut Warehouse, state: &State) -> Result<()> {
        if self.had_stream() && self.fault.is_none() {
            let is_complete =
                !self.saved.recheck && self.drained.as_ref().is_none_or(|earlier| earlier.is_complete);
            match stream::drain(warehouse, &self.objects, &self.input, is_complete) {
                Ok(drained) => self.drained = Some(drained),
                Err(error) => self.survive_lost_tracking(warehouse, error)?,
            }
        }
        self.read_loads(warehouse, state)
    }

    /// The batches that may have changed, where the stream tells the whole story.
    fn touched(&self, entries: &BatchEntries) -> Option<BTreeSet<String>> {
        let drained = self.drained.as_ref().filter(|drained| drained.is_complete && !self.is_regrained())?;
        Some(drained.touched.iter().chain(changes::newly_loaded(entries, &self.loads)).cloned().collect())
    }

    /// Whether its counts are all that this run has, so that it would pass over an update of Bronze that changes no count, key or load time.
    pub fn misses_updates(&self) -> bool {
        let has_stream =
            self.input.has_stream() && self.input.wants_stream() && self.saved.counted_because.is_none();
        (!has_stream || self.fault.is_some()) && !self.input.is_upserted() && !self.input.needs_hashes()
    }

    /// Whether the stream alone shows that nothing has changed.
    pub fn is_quiet(&self, entries: &BatchEntries) -> bool {
        let has_deletes_to_apply =
            self.input.is_upserted() && self.applies_deletes() && !ledger::is_whole(entries);
        self.touched(entries).is_some_and(|touched| touched.is_empty()) && !has_deletes_to_apply
    }

    /// Whether its ledgers have periods of another grain than the input now has.
    fn is_regrained(&self) -> bool {
        let grain = self.input.bronze.as_ref().and_then(|(columns, _)| columns.grain());
        !self.is_new && self.batched_by.as_ref().is_some_and(|then| then.grain != grain)
    }

    /// The input's rows that match `filter`, as rows of the key ledger.
    fn as_ledger_rows(&self, filter: &str, hashing: Option<&Hashing>) -> Statement {
        self.input.as_ledger_rows(&self.frozen, filter, hashing)
    }

    /// The key ledger's rows that Bronze has lost: all, or those of the `served` keys. `None` if none can be.
    fn missing_rows(&self, entries: &BatchEntries, served: Option<&Sql>) -> Option<Statement> {
        let (columns, _) = self.input.bronze.as_ref()?;
        let lossy: Vec<_> = entries.iter().filter(|(_, entry)| entry.missing() > 0).collect();
        if lossy.is_empty() || !self.input.has_keys() {
            return None;
        }
        if columns.is_upserted() {
            return Some(self.gone_rows(columns, served));
        }
        let columns = columns.knowing([entries]);
        let shrunk = lossy.iter().filter(|(_, entry)| entry.rows_seen > 0).map(|(batch, _)| batch);
        let now = self.as_ledger_rows(&columns.is_in(shrunk), None);
        let has_lost_rows = Sql(columns.among("bg_then.bg_batch", lossy.iter().map(|(batch, _)| batch)));
        Some(sql!(
            missing_ledger_rows,
            ledger = self.objects.ledger,
            key = self.input.by,
            served,
            now,
            has_lost_rows,
            lacks_newest = self.lacks_newest_row()
        ))
    }

    /// A condition on a row of the key ledger, `bg_then`, and the input's present rows for it, `bg_now`.
    fn lacks_newest_row(&self) -> Statement {
        sql!(lacks_newest_row, marks_load_times = self.input.newest_load_time().is_some())
    }
}
