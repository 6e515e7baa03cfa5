//! What feeds `read()`: a stream on Snowflake, counts and hashes on DuckDB, and the keys that follow.
//!
//! A run opens each feed, looks at its input, notes what changed, serves the pending keys and, once
//! the model has written, settles them. A crash at any point leaves too much pending, never too little.

mod input;
pub mod key_ledger;
mod look;
mod note;
mod objects;
pub mod serve;
pub mod settle;
pub mod stream;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

pub use input::Input;
pub use look::SourceDiff;
pub use note::Seed;
pub use objects::{Objects, view_name};

use crate::route::{changes, health};
use crate::state::State;
use crate::state::ledger::BatchEntries;
use crate::state::load_log::{self, Loads};
use crate::state::models::FeedRecord;
use crate::warehouse::{Column, Relation, Table, Warehouse};

pub struct Feed {
    pub input: Input,
    pub record: FeedRecord,
    objects: Objects,
    view: String,
    /// The key's columns as the feed's tables hold them, if those were made in this run.
    created: Option<Vec<Column>>,
    /// What was wrong with the stream, which has been replaced.
    pub fault: Option<String>,
    /// What a healthy stream held. `None` where only a look at the input can tell.
    drained: Option<stream::Drained>,
    loads: Loads,
    /// The input as it was at one moment, for the ledger, the guard and the model alike.
    from: String,
    pub survey: Option<SourceDiff>,
}

impl Feed {
    /// Whether `saved` describes this input's feed, and all its tables are there.
    pub fn is_intact(
        state: &State,
        table_key: &str,
        input: &Input,
        saved: &FeedRecord,
        catalogue: &BTreeMap<Relation, Table>,
    ) -> bool {
        saved.stem == input.stem(table_key)
            && Objects::new(state, input.dialect, &saved.stem)
                .tables(input)
                .iter()
                .all(|table| catalogue.contains_key(table))
    }

    /// Creates or repairs what is needed, and drains the stream. No row of the input is read before
    /// the stream exists, or a load could fall in the gap.
    pub fn open(
        warehouse: &mut Warehouse,
        state: &State,
        table_key: &str,
        input: Input,
        saved: Option<FeedRecord>,
    ) -> Result<Self> {
        let dialect = warehouse.dialect;
        let stem = input.stem(table_key);
        let objects = Objects::new(state, dialect, &stem);
        let created = saved.is_none().then(|| objects.create(warehouse, state, &input)).transpose()?;
        let mut record = saved.unwrap_or_else(|| FeedRecord {
            stem,
            by: input.by.clone(),
            has_keys: input.has_keys(),
            ..FeedRecord::default()
        });
        record.exact = input.exact;
        let (mut fault, mut drained) = (None, None);
        if dialect.capabilities().has_streams {
            let relation = &input.table.relation;
            if created.is_none() {
                let found = stream::find(warehouse, &objects.stream)?;
                fault = health::fault(
                    found.as_ref(),
                    record.stream_identity.as_deref(),
                    relation,
                    &input.label,
                    state.now(),
                );
            }
            if created.is_some() || fault.is_some() {
                record.stream_identity = Some(stream::replace(warehouse, state, &objects.stream, relation)?);
            } else {
                drained = Some(stream::drain(warehouse, &objects, &input)?);
            }
        }
        let loads = match input.bronze {
            Some(_) => load_log::latest(warehouse, state, &input.table.relation)?,
            None => Loads::new(),
        };
        let (view, from) =
            (view_name(state, dialect, table_key, &input.key), input.table.relation.to_string());
        Ok(Self { input, record, objects, view, created, fault, drained, loads, from, survey: None })
    }

    pub fn is_new(&self) -> bool {
        self.created.is_some()
    }

    /// A query for the key ledger's missing rows, if it has followed every key and any are missing.
    pub fn missing_keys(&self, notes: &BatchEntries) -> Option<String> {
        key_ledger::missing(&self.input, &self.objects, &self.from, notes, "").filter(|_| !self.is_new())
    }

    /// The batches that may have changed, where the stream tells the whole story.
    fn touched(&self, notes: &BatchEntries) -> Option<BTreeSet<String>> {
        let drained = self.drained.as_ref().filter(|_| !self.record.recheck)?;
        Some(drained.touched.iter().chain(changes::newly_loaded(notes, &self.loads)).cloned().collect())
    }

    /// Whether the stream alone shows that nothing has changed.
    pub fn is_quiet(&self, notes: &BatchEntries) -> bool {
        self.touched(notes).is_some_and(|touched| touched.is_empty())
    }

    /// Freezes the input and counts it. `narrow` says that only what the stream shows will be served.
    /// `is_traced` says that the model's table has a batch column to seed a new ledger from.
    pub fn look(
        &mut self,
        warehouse: &mut Warehouse,
        notes: &BatchEntries,
        narrow: bool,
        is_traced: bool,
    ) -> Result<()> {
        let touched = self.touched(notes);
        if warehouse.dialect.capabilities().has_streams {
            self.from = stream::snapshot(warehouse, &self.objects, &self.input.table.relation)?;
            // A change between the drain and the snapshot may be undone before the next drain.
            self.record.recheck = stream::has_data(warehouse, &self.objects.stream)?;
        }
        if touched.is_none() {
            self.drained.iter_mut().for_each(|drained| drained.is_complete = false);
        }
        let Some(survey) = look::Scope::of(&self.input, &self.from) else { return Ok(()) };
        let scope = look::Scope {
            only: touched.clone().filter(|_| narrow && self.input.needs_no_history()),
            touched,
            written: self.drained.as_ref().map(|drained| drained.written.clone()).unwrap_or_default(),
            ledger: (!self.is_new() && self.input.has_keys()).then_some(&self.objects),
            rereads: self.is_new() || self.fault.is_some(),
            is_traced: is_traced && self.is_new(),
            ..survey
        };
        self.survey = Some(scope.survey(warehouse, notes, self.loads.clone(), &mut self.record.hashed)?);
        Ok(())
    }
}
