//! What is known about each guarded table, apart from its ledgers.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::State;
use super::control::ReplayRequest;
use crate::warehouse::{Column, Dialect, Relation, Warehouse};

/// How many rows of each batch are lacking, by batch id.
pub type LostRows = BTreeMap<String, u64>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelState {
    #[serde(skip)]
    pub key: String,
    #[serde(skip)]
    pub unique_id: String,
    /// Zero until the record is first saved.
    #[serde(skip)]
    pub revision: u64,
    /// The table has been seen to exist, so its absence is a loss and not a first build.
    pub built: bool,
    /// The database and schema of the target that runs it, since targets may share a state.
    pub target: String,
    /// When it was last built from scratch, with nothing kept.
    pub built_at: Option<Timestamp>,
    pub unique_key: Vec<String>,
    /// The inputs that have been watched ever since the table was built from scratch.
    pub watched_from_the_start: BTreeSet<String>,
    /// A run ended without its post-hook, so the ledger may lack a batch that landed during it.
    pub doubted: bool,
    /// For each input, a digest of the counts last noted. While it holds, the ledger is not read.
    pub noted: BTreeMap<String, String>,
    pub feeds: BTreeMap<String, FeedRecord>,
    /// The history that rebuilds of this table have lost.
    pub given_up: Vec<GivenUp>,
    /// Since when every run has been guarded, so that `given_up` lacks nothing.
    pub guarded_since: Option<Timestamp>,
    /// For each model above, the last of its losses that this table already reflects.
    pub followed: BTreeMap<String, Timestamp>,
    pub last_success: Option<Success>,
    pub last_backup: Option<String>,
    pub claim: Option<Claim>,
    /// Set by the pre-hook and cleared by the post-hook.
    pub open: Option<OpenRun>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GivenUp {
    pub at: Timestamp,
    pub source: String,
    pub batches: LostRows,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Success {
    pub at: Timestamp,
    pub summary: String,
}

/// What feeds one input of a `read()` model.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FeedRecord {
    /// The names of the feed's objects in the state schema, apart from their kind. It changes with
    /// the key and the kind of reading, since the objects are good for no other.
    pub stem: String,
    pub by: Vec<String>,
    pub exact: bool,
    /// Whether it has a key ledger and a table of pending keys.
    pub has_keys: bool,
    /// Since its table was last built, the model has given a key that `by` served it.
    pub has_matched: bool,
    /// Tells our stream from another of the same name.
    pub stream_identity: Option<String>,
    /// The columns that are hashed where no timestamp can reveal a reload.
    pub hashed: Vec<Column>,
    /// The stream may not tell the whole story, so the next run compares everything.
    pub recheck: bool,
    /// With `exact=false`: the batches still to serve, and the time after which their rows are new.
    pub arrivals: BTreeMap<String, Option<Timestamp>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub invocation: String,
    pub at: Timestamp,
    /// The machine and the process, where they can be told apart from all others.
    pub machine: Option<String>,
    pub process: u32,
}

/// What the post-hook needs to know, and the next run if the post-hook never comes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OpenRun {
    pub invocation: String,
    pub started: Timestamp,
    pub summary: String,
    pub unique_key: Vec<String>,
    /// The Bronze inputs that were counted rather than fed. They may change while the model reads them.
    pub counted: BTreeSet<String>,
    pub followed: BTreeMap<String, Timestamp>,
    pub request: Option<ReplayRequest>,
    pub served: Option<Served>,
    /// The inputs whose missing rows were marked, to be forgotten after success.
    pub marked: BTreeSet<String>,
    pub scratch: Option<Rebuild>,
    /// The history that the table gives up in this run, by source.
    pub loses: BTreeMap<String, LostRows>,
    pub spends_permit: bool,
    pub backup: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Served {
    pub keys: u64,
    pub held: u64,
    pub has_null: bool,
    /// The Bronze tables that the model reads without `read()`, and that have lost rows.
    pub lossy_inputs: Vec<String>,
}

/// A build from scratch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Rebuild {
    /// The identity of the table that is being replaced.
    pub replaces: Option<String>,
    pub had_table: bool,
    pub rows_before: Option<u64>,
    pub inputs: BTreeSet<String>,
    /// Under `--empty` or `--sample`.
    pub partial: bool,
    pub is_empty: bool,
    /// The table becomes something that keeps no rows.
    pub retires: bool,
    /// The new table reflects nothing that Bronze has lost.
    pub forgets_missing: bool,
    /// Rows that Bronze loses during the build were never judged, so losing any undoes it.
    pub is_enforced: bool,
    pub keep: Option<Keep>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Keep {
    pub batch_column: String,
    pub batches: BTreeSet<String>,
    pub unique_key: Vec<String>,
}

impl ModelState {
    /// A table's own record among `records`, or a blank one.
    pub fn among(records: &BTreeMap<String, Self>, key: String, unique_id: &str) -> Self {
        let record = records.get(&key).cloned().unwrap_or_default();
        Self { key, unique_id: unique_id.to_owned(), ..record }
    }

    /// What `parent` has lost that this table still reflects, by source.
    pub fn unfollowed(&self, parent: &Self) -> BTreeMap<String, LostRows> {
        let mut losses: BTreeMap<String, LostRows> = BTreeMap::new();
        for loss in parent.given_up.iter().filter(|loss| Some(&loss.at) > self.followed.get(&parent.key)) {
            losses.entry(loss.source.clone()).or_default().extend(loss.batches.clone());
        }
        losses
    }

    pub fn has_every_loss_since(&self, moment: Option<Timestamp>) -> bool {
        let is_being_rebuilt = self.open.as_ref().is_some_and(|open| open.scratch.is_some());
        !is_being_rebuilt && self.guarded_since.zip(moment).is_some_and(|(since, moment)| since <= moment)
    }

    /// What an unfinished run may have lost already, by source. `model` stands for rows yet to be kept.
    pub fn losses_in_progress(&self, model: &str) -> BTreeMap<String, LostRows> {
        let Some(open) = &self.open else { return BTreeMap::new() };
        let keeps = open.scratch.as_ref().is_some_and(|scratch| scratch.keep.is_some());
        open.loses.clone().into_iter().chain(keeps.then(|| (model.to_owned(), LostRows::new()))).collect()
    }

    /// DuckDB commits a model's write and its post-hook together, so there an unfinished run wrote nothing.
    pub fn is_doubted(&self, dialect: Dialect) -> bool {
        self.doubted || (self.open.is_some() && dialect.capabilities().has_other_writers)
    }

    pub fn last_loss(&self) -> Option<Timestamp> {
        self.given_up.iter().map(|loss| loss.at).max()
    }
}

/// A table's record, or a blank one if it has none.
pub fn read(
    warehouse: &mut Warehouse,
    state: &State,
    table: &Relation,
    unique_id: &str,
) -> Result<ModelState> {
    let key = state.key(table);
    Ok(ModelState::among(&read_some(warehouse, state, Some(&[&key]))?, key, unique_id))
}

/// By table key: those named, or all.
pub fn read_some(
    warehouse: &mut Warehouse,
    state: &State,
    keys: Option<&[&str]>,
) -> Result<BTreeMap<String, ModelState>> {
    let mut records = BTreeMap::new();
    if !state.exists || keys.is_some_and(<[_]>::is_empty) {
        return Ok(records);
    }
    let table = state.table("models");
    let filter = keys.map_or_else(String::new, |keys| {
        format!(" where table_key in ({})", warehouse.dialect.literals(keys))
    });
    let rows = warehouse
        .run(&format!("select table_key, unique_id, revision, claimed_by, record, case when unwatched then 1 end as is_unwatched
         from {table}{filter}"))?;
    for row in rows.iter() {
        let key = row.text(0)?.to_owned();
        let mut record: ModelState = serde_json::from_str(row.text(4)?)
            .with_context(|| format!("the row for {key} in {table} is damaged"))?;
        record.claim = record.claim.filter(|_| row.optional(3).is_some());
        if row.optional(5).is_some() {
            record.watched_from_the_start.clear();
            record.noted.clear();
            record.guarded_since = None;
        }
        (record.key, record.unique_id, record.revision) =
            (key.clone(), row.text(1)?.to_owned(), row.number(2)?);
        if records.insert(key.clone(), record).is_some() {
            bail!("{table} has two rows for {key}. Delete the one with the lower revision");
        }
    }
    Ok(records)
}

/// By unique id, the key of the table that each of a target's models was last built in.
pub fn last_tables(
    warehouse: &mut Warehouse,
    state: &State,
    target: &str,
) -> Result<BTreeMap<String, String>> {
    let mut records: Vec<ModelState> = read_some(warehouse, state, None)?.into_values().collect();
    records.retain(|record| record.built && record.target == target);
    records.sort_by_key(|record| record.last_success.as_ref().map(|success| success.at));
    Ok(records.into_iter().map(|record| (record.unique_id, record.key)).collect())
}

pub fn keys(warehouse: &mut Warehouse, state: &State) -> Result<BTreeSet<String>> {
    let rows = warehouse.run(&format!("select table_key from {}", state.table("models")))?;
    rows.iter().map(|row| Ok(row.text(0)?.to_owned())).collect()
}

pub fn save(warehouse: &mut Warehouse, state: &State, record: &mut ModelState) -> Result<()> {
    if !try_save(warehouse, state, record)? {
        bail!("another run is working on {} at this moment. Run again when it has finished", record.key);
    }
    Ok(())
}

/// Writes the record, unless someone else has since it was read.
pub fn try_save(warehouse: &mut Warehouse, state: &State, record: &mut ModelState) -> Result<bool> {
    let (dialect, table) = (warehouse.dialect, state.table("models"));
    let (key, unique_id) = (dialect.literal(&record.key), dialect.literal(&record.unique_id));
    let json = dialect.literal(&serde_json::to_string(record)?);
    let claimed_by = dialect.optional_literal(record.claim.as_ref().map(|claim| claim.invocation.as_str()));
    let (unfinished, revision) = (record.open.is_some(), record.revision);
    let first_row = format!(
        "(table_key, unique_id, revision, unfinished, unwatched, claimed_by, record)
         values ({key}, {unique_id}, 1, {unfinished}, false, {claimed_by}, {json})"
    );
    let sql = match (revision, dialect.capabilities().has_other_writers) {
        (0, false) => format!("insert into {table} {first_row}"),
        // Snowflake enforces no keys, but a MERGE holds the table's lock while it looks.
        (0, true) => format!(
            "merge into {table} as known using (select {key} as table_key) as wanted
             on known.table_key = wanted.table_key when not matched then insert {first_row}"
        ),
        _ => format!(
            "update {table}
             set unique_id = {unique_id}, revision = revision + 1, unfinished = {unfinished},
                 unwatched = false, claimed_by = {claimed_by}, record = {json}
             where table_key = {key} and revision = {revision}"
        ),
    };
    let is_saved = warehouse.count(&sql)? == 1;
    record.revision += u64::from(is_saved);
    Ok(is_saved)
}

/// Says that a run is about to change the table without keeping its ledger.
pub fn mark_unwatched(warehouse: &mut Warehouse, state: &State, key: &str) -> Result<()> {
    let (table, key) = (state.table("models"), warehouse.dialect.literal(key));
    warehouse.run(&format!(
        "update {table} set unwatched = true, revision = revision + 1 where table_key = {key} and not unwatched"
    ))?;
    Ok(())
}

pub fn release_claims(warehouse: &mut Warehouse, state: &State, invocation: &str) -> Result<()> {
    let invocation = warehouse.dialect.literal(invocation);
    warehouse.run(&format!(
        "update {} set claimed_by = null where claimed_by = {invocation}",
        state.table("models")
    ))?;
    Ok(())
}

pub fn remove(warehouse: &mut Warehouse, state: &State, key: &str) -> Result<()> {
    state.delete_rows_of(warehouse, "models", key)
}
