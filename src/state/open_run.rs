//! A run between its pre-hook and its post-hook: what it planned, and how far it has come.
//!
//! These types are stored as JSON. To rename a field, keep its stored name with `#[serde(rename)]`.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::control::ReplayRequest;
use super::models::{Alteration, Losses};
use super::windows::Windows;
use crate::project::Project;
use crate::warehouse::logic::Logic;

/// What a run does to a model's table. `run/plan.rs` chooses it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunPlan {
    /// The streams show that no input of `read()` has changed.
    Idle,
    #[default]
    Incremental,
    /// `read()` also serves the keys that an unfinished run left pending.
    Resume,
    Replay,
    /// A table that exists starts to use `read()`, or reads by another key.
    Adopt,
    /// Something other than dbt has removed rows from the table, so `read()` serves every key again.
    Refill,
    /// A stream cannot be trusted, so all history is merged in.
    Repair,
    /// A microbatch run deletes and refills some of its time windows.
    Windows,
    FirstBuild,
    Rebuild,
    /// The state knows a table that is not there.
    Recreate,
    /// An incremental table becomes a table or a view.
    Rematerialize,
    /// `dbt clone` replaces the table with a view of another environment's.
    Clone,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// The pre-hook has finished. dbt may or may not have written the table.
    #[default]
    Prepared,
    /// dbt has written the table and committed it. It has not been audited.
    Written,
    /// The audit has refused what dbt wrote, and the backup is being put back.
    Undoing,
    /// `restore` is putting a backup back.
    Restoring,
}

/// Why the guard let a run go ahead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Clearance {
    #[default]
    NotJudged,
    Safe,
    Permit,
    WarnOnly,
}

/// What the post-hook needs to know, and the next run if the post-hook never comes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OpenRun {
    pub plan: RunPlan,
    pub phase: Phase,
    pub clearance: Clearance,
    pub invocation: String,
    pub started: Timestamp,
    pub summary: String,
    pub unique_key: Vec<String>,
    /// The Bronze tables that the model reads without `read()`. They may change while it does.
    pub unfrozen_inputs: BTreeSet<String>,
    pub followed: BTreeMap<String, Timestamp>,
    pub replay: Option<ReplayRequest>,
    pub served: Option<Served>,
    /// The inputs whose `missing` table lists rows that the key ledger forgets after success.
    pub marked_inputs: BTreeSet<String>,
    /// The inputs of `read()` that had not changed, and so have nothing pending.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub resting_inputs: BTreeSet<String>,
    pub rebuild: Option<Rebuild>,
    /// The history that the table gives up in this run.
    pub loses: Losses,
    pub backup: Option<String>,
    /// Someone dropped the backup before the audit.
    pub has_lost_its_backup: bool,
    /// The backup of an ordinary run, to be dropped unless the run removes rows.
    pub backup_is_precaution: bool,
    /// The table's rows when the pre-hook ran.
    pub rows_before: Option<u64>,
    /// How many of those had a key that `read()` did not serve, where another hook could remove them.
    pub unserved_rows: Option<u64>,
    /// The run cannot remove a row, so if it dies, a smaller table is not its doing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub removes_no_rows: bool,
    /// A macro in a later post-hook may remove rows, so the size that `record()` counts will not last.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_trimmed_later: bool,
    /// The write and the post-hook's own do not commit together, although the engine could.
    pub commits_apart: bool,
    /// What the guard said of a run that was not safe, for the log.
    pub waived: Option<String>,
    /// A microbatch run's windows: those that are known to have succeeded, and the rest.
    pub filled: Windows,
    pub unfilled: Windows,
    /// How many rows the table had in them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows_in_windows: Option<u64>,
    /// The parents that something other than dbt has written since this table last followed them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub altered_parents: BTreeMap<String, Alteration>,
    /// The columns that `sync_all_columns` may drop in this run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns_before: Vec<String>,
    /// It may drop them unnoticed, unless it also adds one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reports_only_renames: bool,
    #[serde(skip)]
    pub drops_columns: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watched_rows: Option<WatchedRows>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watched_values: Option<WatchedValues>,
    /// The column by which a pre-hook deletes periods for the query to give again. Their sizes have been listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refilled_by: Option<String>,
    /// The pre-hook has added a `record()` after the model's own post-hooks, to count those rows and values.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub records_after_hooks: bool,
}

/// The pre-hook has listed the rows that only the table still has, since a hook of the model's may delete them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WatchedRows {
    /// The inputs that have lost them.
    pub sources: String,
    /// The expressions that they are listed by.
    pub unit: Vec<String>,
    pub has_key: bool,
}

/// The same for the values that a hook sets from such an input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WatchedValues {
    pub sources: String,
    /// The columns that a row is known by, and all those that no hook sets.
    pub unit: Vec<String>,
    pub rest: Vec<String>,
    pub measures: Vec<Measure>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measure {
    /// Over the rows of one unit.
    pub aggregate: String,
    pub worse: Worse,
    /// It counts even where the rest of the row has changed.
    pub is_of_total: bool,
}

/// What a loss makes of a measure.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Worse {
    Lower,
    Higher,
    Other,
}

/// What a run may have lost, although the rules let it go ahead.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub text: String,
    /// `status` shows it until this time, or else until the model's next run.
    pub until: Option<Timestamp>,
}

/// What `read()` gave in an ordinary run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Served {
    pub keys: u64,
    pub protected_keys: u64,
    /// Some of those have changes that they could not take.
    pub has_stale_keys: bool,
    /// Of a refill: no input has lost anything, so the table ends whole.
    pub refills_from_whole_inputs: bool,
    /// Of a refill: the model adds up rows of an input that has lost some.
    pub lacks_history: bool,
    /// Those of the protected in which an outer join to lost rows would have put NULL.
    pub unjoined_keys: u64,
    pub has_null_key: bool,
    /// The Bronze tables that the model reads without `read()`, and that have lost rows.
    pub lossy_inputs: Vec<String>,
}

/// A build from scratch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Rebuild {
    pub replaces: Option<OldTable>,
    pub inputs: BTreeSet<String>,
    pub leaves: NewTable,
    /// The new table reflects nothing that Bronze has lost.
    pub forgets_missing: bool,
    /// By input and batch: the load times of what is left of a batch that has lost some of its rows.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub spans_left: BTreeMap<String, BTreeMap<String, (Timestamp, Timestamp)>>,
    pub keep: Option<Keep>,
    /// The pre-hook found every input whole, so the audit need only compare counts.
    pub has_whole_inputs: bool,
    /// Known only over whole inputs: its SQL is that of the last build, and a reload may have withdrawn rows.
    pub is_unedited: bool,
    pub follows_reloads: bool,
    /// Its audit compares rows even so, since a row sum does not vouch for some batches.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_doubted_batches: bool,
    /// The pre-hook has not judged it.
    pub is_left_to_audit: bool,
    /// What the pre-hook has warned of, which the audit need not say again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The backup is to be the old table itself, which dbt sets aside.
    pub backs_up_by_renaming: bool,
    /// What the pre-hook read in the SQL. A late audit has no SQL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub logic: Option<Logic>,
    /// What the model's record is to have as `rendered_as` and `macros`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rendered_as: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub macros: Option<String>,
    /// The pre-hook has added a `record()` after the model's own post-hooks, since they write its table.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_added_record: bool,
    /// The audit has passed, and `keep` has carried over this many rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carried_rows: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OldTable {
    pub identity: Option<String>,
    pub rows: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NewTable {
    #[default]
    Whole,
    /// Under `--sample`.
    Sample,
    /// Under `--empty`.
    Empty,
    /// Something that keeps no rows from one run to the next.
    NotIncremental,
}

/// The rows that `bronze_missing_history: keep` carries through a rebuild.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Keep {
    /// Empty if the table has none.
    pub batch_column: String,
    pub batches: BTreeSet<String>,
    pub unique_key: Vec<String>,
    /// Nothing shows which rows are lost, so it keeps whichever the rebuild lacks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_of_any_row: bool,
    /// A lost row may have beaten a newer one, so the key ledger must let go of none.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub remembers_lost_rows: bool,
}

impl Notice {
    pub fn is_news(&self, now: Timestamp) -> bool {
        self.until.is_none_or(|until| now < until)
    }

    pub fn while_backup_lasts(text: String, since: Timestamp, project: &Project) -> Self {
        let days = SignedDuration::from_hours(24 * i64::from(project.vars.backup_days.max(1)));
        Self { text, until: Some(since + days) }
    }
}

impl RunPlan {
    pub fn builds_from_scratch(self) -> bool {
        matches!(self, Self::FirstBuild | Self::Rebuild | Self::Recreate | Self::Rematerialize | Self::Clone)
    }

    /// Whether it replaces rows, so that the guard must judge it first.
    pub fn is_judged(self) -> bool {
        self == Self::Windows || (self.builds_from_scratch() && self != Self::FirstBuild)
    }

    /// What is being done, as the subject of a sentence.
    pub fn doing(self, model: &str) -> String {
        match self {
            Self::Recreate => format!("building {model} again, now that its table is gone,"),
            Self::Rematerialize => format!("changing {model} from incremental"),
            Self::Clone => format!("cloning over {model}"),
            Self::Windows => format!("refilling the windows of {model}"),
            Self::FirstBuild | Self::Rebuild => format!("rebuilding {model}"),
            Self::Replay => format!("replaying {model}"),
            _ => format!("running {model}"),
        }
    }
}

impl OpenRun {
    /// The pre-hook has added a `record()` after the model's own post-hooks.
    pub fn has_added_record(&self) -> bool {
        self.rebuild.as_ref().is_some_and(|rebuild| rebuild.has_added_record) || self.records_after_hooks
    }

    pub fn watches_hooks(&self) -> bool {
        self.watched_rows.is_some() || self.watched_values.is_some() || self.refilled_by.is_some()
    }

    pub fn replays_everything(&self) -> bool {
        self.replay
            .as_ref()
            .is_some_and(|replay| replay.from <= Timestamp::UNIX_EPOCH && replay.until.is_none())
    }

    pub fn keep(&self) -> Option<&Keep> {
        self.rebuild.as_ref()?.keep.as_ref()
    }

    pub fn old_table(&self) -> Option<&OldTable> {
        self.rebuild.as_ref()?.replaces.as_ref()
    }
}
