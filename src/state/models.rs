//! What is known about each guarded table, apart from its ledgers.
//!
//! `records.rs` reads and writes it.
//! These types are stored as JSON. To rename a field, keep its stored name with `#[serde(rename)]`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::intake::{Intake, Reason};
use super::kept::KeptRows;
use super::load_log::LoadsSummary;
use super::open_run::{Notice, OpenRun};
use super::records::Storage;
use super::windows::Windows;
use super::{format1, migrations};
use crate::project::periods::Grain;
use crate::warehouse::{Column, Relation};

/// How many rows of each batch are missing, by batch id.
pub type LostRows = BTreeMap<String, u64>;

/// By the name of the source. A loss that cannot be traced to batches has none.
pub type Losses = BTreeMap<String, LostRows>;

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
    #[serde(skip)]
    pub storage: Storage,
    /// The table has been seen to exist, so its absence is a loss. The macros look for `"built":true`.
    pub built: bool,
    /// The database and schema of the target that runs it, since targets may share a state.
    pub target: String,
    /// When it was last built from scratch, with nothing kept.
    pub built_at: Option<Timestamp>,
    pub unique_key: Vec<String>,
    /// The inputs of which every run since that build has recorded what it read.
    pub covered_inputs: BTreeSet<String>,
    /// A run ended without its post-hook, so the ledger may lack a batch that landed during it.
    pub may_lack_batches: bool,
    /// A run wrote the table and died before counting it, so its size cannot show what has been deleted since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_lack_keys: bool,
    /// For each input, a digest of the counts last recorded. While it holds, the ledger is not read.
    pub recorded_counts: BTreeMap<String, String>,
    /// For each input, what the ids in the batch ledger stand for.
    pub batched_by: BTreeMap<String, BatchedBy>,
    pub feeds: BTreeMap<String, FeedState>,
    pub intake: Intake,
    /// The history that rebuilds of this table have lost.
    pub given_up: Vec<GivenUp>,
    /// Since when every run has been guarded, so that `given_up` lacks nothing.
    pub guarded_since: Option<Timestamp>,
    /// For each parent, the last of its losses that this table already reflects.
    pub followed: BTreeMap<String, Timestamp>,
    /// The table as the last guarded run left it. `None` where something may have written it since.
    pub size: Option<Size>,
    /// Where a post-hook writes the table after `record()`: its rows before that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows_before_hooks: Option<u64>,
    /// The last time that something other than dbt made the table larger or replaced it, which may hide a delete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub altered: Option<Alteration>,
    /// Since it was built, a job has removed some of its rows, and so may have added fewer. A refill does not clear this.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub was_trimmed: bool,
    /// For each parent, the last of those changes that this table has followed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub followed_alterations: BTreeMap<String, Alteration>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
    /// Each input as the last run saw it, apart from the parents that have records of their own.
    pub inputs: BTreeMap<String, SeenInput>,
    /// A digest of the model as it last ran, and of its SQL and the views above it as it was last built.
    pub definition: Option<String>,
    pub built_from: Option<String>,
    /// With `read()`: a digest of its own SQL as it last ran, which no comment or config changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub served_by: Option<String>,
    /// And of that SQL as dbt rendered it, which a macro or a var changes too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rendered_as: Option<String>,
    /// And of the code of the macros that it called, which `purge` can compare before it runs again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub macros: Option<String>,
    /// When a run or an erasure may last have taken a key from it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed_keys_at: Option<Timestamp>,
    /// For each appended source that no key ledger follows. `None` if the build did not note them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copied_columns: Option<BTreeMap<String, CopiedColumns>>,
    /// Whether a key had several rows when that was last counted, and how many rows the table had then.
    pub repeats_keys: Option<bool>,
    pub repeats_keys_of_rows: u64,
    /// How many rows the loads that were allowed to shrink have replaced, until a run has followed them.
    pub asked_deletes: u64,
    /// How the table is known to differ from its rebuild. A rebuild clears it.
    pub drift: BTreeMap<Drift, String>,
    /// The `bronze_fill` expressions that the table's rows already reflect, by column.
    pub filled: BTreeMap<String, String>,
    /// By column, the batches whose kept rows are older than a change of its logic.
    pub outdated_columns: BTreeMap<String, BTreeSet<String>>,
    #[serde(skip_serializing_if = "KeptRows::is_empty")]
    pub kept: KeptRows,
    /// The microbatch windows that have failed, and that no run has filled since.
    pub outstanding: Windows,
    pub last_success: Option<Success>,
    pub last_backup: Option<String>,
    pub claim: Option<Claim>,
    /// Set by the pre-hook and cleared by the post-hook.
    pub open: Option<OpenRun>,
}

/// What the SQL that built a table copied from a source, of its key and of what gives a row its batch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CopiedColumns {
    pub grain: Option<Grain>,
    /// The source's columns that the table's key is made of. Empty if anything else has a part in it.
    pub key: BTreeSet<String>,
    /// The source's name for each of the table's columns.
    pub columns: BTreeMap<String, String>,
}

/// With neither a column nor a grain, the source is upserted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BatchedBy {
    pub column: Option<String>,
    pub grain: Option<Grain>,
    pub timestamp: Option<String>,
    /// The missing rows that `purge` removed while their batches had other ids.
    pub purged_rows: LostRows,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GivenUp {
    pub at: Timestamp,
    pub source: String,
    pub batches: LostRows,
    /// The rows went between runs, and nobody permitted it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_outside_dbt: bool,
    /// The table has since been refilled or rebuilt from inputs that lacked rows, so no later run makes this good.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_final: bool,
}

/// The table's own run and a child's describe one change alike, whichever sees it first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alteration {
    /// The table's last run before it.
    pub after: Option<Timestamp>,
    pub rows: u64,
    pub is_replaced: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Size {
    pub rows: u64,
    /// Changes when the table is replaced, where the engine can tell.
    pub identity: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SeenInput {
    pub identity: Option<String>,
    /// Of a Bronze table: how many batches the ledger has, so that an emptied ledger is not believed.
    pub batches: usize,
    /// Of an input with no ledger: its rows, and by how many it has shrunk since this table was built.
    pub rows: Option<u64>,
    pub lost_rows: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Drift {
    LostOutsideDbt,
    LostByRun,
    UndeletedKeys,
    UnjoinedKeys,
    MismatchedKeys,
    LackingKeys,
    SplitKeys,
    HeldBackRows,
    WideWindow,
}

/// Whether a feed has a list of the keys that its table had before its key ledger began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OlderKeys {
    #[default]
    Unlisted,
    Listed,
    /// Their totals have rows in them that the input lacks.
    SomeAreShort,
}

impl OlderKeys {
    pub fn is_unlisted(&self) -> bool {
        *self == Self::Unlisted
    }
}

/// Which of the rows that a table reflects its key ledger knows of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coverage {
    /// The first release did not record it.
    #[default]
    Unknown,
    Complete,
    /// It was started from the table's own batch column, which does not show the older rows of a total.
    Seeded,
    /// It was started after the table, whose older rows it may never have seen.
    Partial,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Success {
    pub at: Timestamp,
    pub summary: String,
}

/// What feeds one input of a `read()` model.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FeedState {
    /// How the names of the feed's objects end. It changes with the key, since they are good for no other.
    pub object_suffix: String,
    pub by: Vec<String>,
    pub exact: bool,
    /// The model's columns that `by` gives: those of `per=`, or else its `unique_key`. Empty in older records.
    pub model_key: Vec<String>,
    /// It has `per=`, so a key has several rows that `unique_key` tells apart.
    pub has_versions: bool,
    /// The model was seen to give every version that its table had, so none is history that no ledger knows of.
    pub gave_every_version: bool,
    /// The `by` that made the table's keys, while a rebuild with another has not succeeded.
    pub former_by: Option<Vec<String>>,
    /// The suffix that `by` gives since it was respelled. The objects keep the names that they had.
    pub respelled_suffix: Option<String>,
    /// A digest of the views between the input and the model.
    pub views: Option<String>,
    /// Those have been edited, and no run has served every key since.
    pub replays_all: bool,
    /// Its stream broke while the input lacked rows, and no run has succeeded since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_have_missed_updates: bool,
    /// The names that they give to the batch column.
    pub batch_names: Vec<String>,
    /// Whether it has a key ledger and a table of pending keys.
    pub has_keys: bool,
    pub coverage: Coverage,
    #[serde(skip_serializing_if = "OlderKeys::is_unlisted")]
    pub older_keys: OlderKeys,
    /// The key ledger has at least this many rows, unless someone has deleted from it.
    pub ledger_rows: Option<u64>,
    /// The key ledger may have rows that flag a key as out of date, or that stand for a superseded row.
    pub has_flags: bool,
    /// Of an upserted source: the rows that had gone before the key ledger began, whose keys are not known.
    pub unplaced_rows: u64,
    /// `by` has been shown to give the model's key, on an input too large for that to be chance.
    pub is_key_proven: bool,
    /// Of a parent: the last of its runs that could have taken a key from it, as far as this table has seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_mark: Option<Timestamp>,
    /// It has had no such run since this table last succeeded.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub parent_removed_nothing: bool,
    /// Tells our stream from another of the same name.
    pub stream_identity: Option<String>,
    /// Why it has no stream, on an engine that has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counted_because: Option<String>,
    /// The temporary table that last held the input still.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frozen: Option<Relation>,
    /// A policy may cover the keys, so no role but dbt's may read the feed's tables.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_private: bool,
    /// A policy already hid some of the input's rows when the table was built.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub had_hidden_rows: bool,
    /// The columns that are hashed where no timestamp can reveal a reload.
    pub hashed: Vec<Column>,
    /// The stream may not tell the whole story, so the next run compares everything.
    pub recheck: bool,
    /// The load log as the last run saw it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loads: Option<LoadsSummary>,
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

impl Size {
    pub fn is_replaced_by(&self, now: &Self) -> bool {
        self.identity.is_some() && now.identity.is_some() && self.identity != now.identity
    }
}

impl ModelState {
    /// Reads a record of any format. Those of format 1 do not name theirs.
    pub fn from_stored(stored: Value) -> Result<Self> {
        Ok(match stored.get("format") {
            Some(_) => serde_json::from_value(stored)?,
            None => serde_json::from_value::<format1::Record>(stored)?.into(),
        })
    }

    pub fn to_stored(&self) -> Result<Value> {
        let mut stored = serde_json::to_value(self)?;
        stored["format"] = migrations::FORMAT.into();
        Ok(stored)
    }

    /// A table's own record among `records`, or a blank one.
    pub fn among(records: &BTreeMap<String, Self>, key: String, unique_id: &str) -> Self {
        let record = records.get(&key).cloned().unwrap_or_default();
        Self { key, unique_id: unique_id.to_owned(), ..record }
    }

    /// What `parent` has lost that this table still reflects.
    pub fn unfollowed(&self, parent: &Self) -> Losses {
        let mut losses = Losses::new();
        for loss in parent.given_up.iter().filter(|loss| Some(&loss.at) > self.followed.get(&parent.key)) {
            losses.entry(loss.source.clone()).or_default().extend(loss.batches.clone());
        }
        losses
    }

    /// Whether a `delete+insert` has left some key with only part of its rows.
    pub fn has_split_keys(&self) -> bool {
        self.drift.contains_key(&Drift::SplitKeys)
            || self.intake.doubts.iter().any(|doubt| doubt.reason == Reason::Replaced)
    }

    /// Whether it lacks rows that no ordinary run brings in, so that Bronze may have their only copy.
    pub fn lacks_rows_that_it_read(&self) -> bool {
        let has = |drift| self.drift.contains_key(&drift);
        has(Drift::HeldBackRows)
            || (self.feeds.is_empty() && (has(Drift::LostOutsideDbt) || has(Drift::LostByRun)))
    }

    pub fn is_being_rebuilt(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.rebuild.is_some())
    }

    pub fn has_every_loss_since(&self, moment: Option<Timestamp>) -> bool {
        !self.is_being_rebuilt() && self.guarded_since.is_some() && self.guarded_since <= moment
    }

    /// What an unfinished run may have lost already. `model` stands for rows yet to be kept, or windows yet to be filled.
    pub fn losses_in_progress(&self, model: &str) -> Losses {
        let open = self.open.as_ref();
        let mut losses = open.map(|open| open.loses.clone()).unwrap_or_default();
        if open.is_some_and(|open| open.keep().is_some()) || !self.outstanding.is_empty() {
            losses.insert(model.to_owned(), LostRows::new());
        }
        losses
    }

    pub fn has_unfollowed_outside_loss(&self, parent: &Self) -> bool {
        parent
            .given_up
            .iter()
            .any(|loss| loss.is_outside_dbt && Some(&loss.at) > self.followed.get(&parent.key))
    }

    /// What a job has done to the parent with this key, if no run of this model has followed it yet.
    pub fn unfollowed_alteration<'a>(&self, key: &str, parent: &'a Self) -> Option<&'a Alteration> {
        parent.altered.as_ref().filter(|altered| self.followed_alterations.get(key) != Some(altered))
    }

    pub fn last_loss(&self) -> Option<Timestamp> {
        self.given_up.iter().map(|loss| loss.at).max()
    }
}
