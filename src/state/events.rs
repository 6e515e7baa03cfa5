//! The record of what happened: each refusal, undo, override, rebuild, restore, replay, purge and recall.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::State;
use super::models::LostRows;
use super::permits::KeySums;
use crate::warehouse::parts::long_text;
use crate::warehouse::{Warehouse, sql, values};

/// The format that added the table.
const SINCE_FORMAT: u64 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    Refused,
    Undone,
    Permitted,
    Overridden,
    Rebuilt,
    Restored,
    Replayed,
    Purged,
    Recalled,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub at: Timestamp,
    pub kind: EventKind,
    pub table_key: String,
    /// For a purge or a recall, the Bronze table.
    pub model: String,
    /// `None` for a scheduled purge.
    pub user: Option<String>,
    pub detail: String,
    pub cause: Option<Cause>,
}

/// Why a run was stopped, where `check` could not work it out again.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "MeasuredLoss", into = "MeasuredLoss")]
pub enum Cause {
    Measured(MeasuredLoss),
    /// The event's detail says all that is known. It is stored as a measure of an ordinary run, with no findings.
    Unmeasured,
}

impl From<MeasuredLoss> for Cause {
    fn from(loss: MeasuredLoss) -> Self {
        if !loss.is_of_rebuild && loss.findings.is_empty() { Self::Unmeasured } else { Self::Measured(loss) }
    }
}

impl From<Cause> for MeasuredLoss {
    fn from(cause: Cause) -> Self {
        match cause {
            Cause::Measured(loss) => loss,
            Cause::Unmeasured => Self::default(),
        }
    }
}

impl Cause {
    pub fn is_of_rebuild(&self) -> bool {
        matches!(self, Self::Measured(loss) if loss.is_of_rebuild)
    }
}

/// What only a run could measure.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MeasuredLoss {
    pub is_of_rebuild: bool,
    /// A digest of the model as it was then. An edit makes the measure worthless.
    pub definition: String,
    pub findings: Vec<MeasuredFinding>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vanished_keys: Option<KeySums>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MeasuredFinding {
    pub rule: String,
    pub source: Option<String>,
    pub batches: LostRows,
    pub rows: Option<u64>,
    pub message: String,
}

impl EventKind {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Event {
    /// One that happens now, by whoever runs this process.
    pub fn new(state: &State, kind: EventKind, table_key: &str, model: String, detail: String) -> Self {
        Self {
            at: state.now(),
            kind,
            table_key: table_key.to_owned(),
            model,
            user: Some(user()),
            detail,
            cause: None,
        }
    }

    pub fn write(&self, warehouse: &mut Warehouse, state: &State) -> Result<()> {
        let Self { at, table_key, model, user, detail, .. } = self;
        let loss = self.cause.as_ref().map(serde_json::to_string).transpose()?.as_deref().map(long_text);
        warehouse.execute(sql!(
            insert_event,
            state,
            row = values![at, self.kind.name(), table_key, model, user, detail, loss]
        ))
    }
}

/// Oldest first.
pub fn read(warehouse: &mut Warehouse, state: &State, since: Option<Timestamp>) -> Result<Vec<Event>> {
    select(warehouse, state, None, since)
}

/// Each table's last event of each kind, oldest first.
pub fn latest(warehouse: &mut Warehouse, state: &State, keys: &[&str]) -> Result<Vec<Event>> {
    select(warehouse, state, Some(keys), None)
}

fn select(
    warehouse: &mut Warehouse,
    state: &State,
    keys: Option<&[&str]>,
    since: Option<Timestamp>,
) -> Result<Vec<Event>> {
    if state.format < SINCE_FORMAT || keys.is_some_and(<[_]>::is_empty) {
        return Ok(Vec::new());
    }
    warehouse.select(sql!(read_events, state, keys, has_start = since.is_some(), since), |row| {
        let loss = row.get::<Option<_>>("loss")?.map(serde_json::from_value).transpose();
        Ok(Event {
            at: row.get("happened_text")?,
            kind: serde_json::from_value(row.get::<String>("kind")?.into()).context("an event is damaged")?,
            table_key: row.get("table_key")?,
            model: row.get("model")?,
            user: row.get("user_name")?,
            detail: row.get("detail")?,
            cause: loss.context("an event is damaged")?,
        })
    })
}

/// From the purge log, which a scheduled task and the first release also write. Oldest first.
pub fn purges(warehouse: &mut Warehouse, state: &State) -> Result<Vec<Event>> {
    if !state.exists {
        return Ok(Vec::new());
    }
    warehouse.select(sql!(summarize_purges, state), |row| {
        let (first, last): (String, String) = (row.get("first_batch")?, row.get("last_batch")?);
        let range = if first == last { first } else { format!("{first} to {last}") };
        let batches = crate::text::count(row.get::<u64>("batch_count")?, "batch");
        let rows = crate::text::count(row.get::<u64>("purged_rows")?, "row");
        Ok(Event {
            at: row.get("purged_text")?,
            kind: EventKind::Purged,
            table_key: row.get("input_key")?,
            model: row.get("input_key")?,
            user: None,
            detail: format!("removed {batches} with {rows}: {range}"),
            cause: None,
        })
    })
}

/// Adds who ran the purge of a Bronze table that has just ended, as an event at the same moment.
pub fn sign_purge(warehouse: &mut Warehouse, state: &State, key: &str) -> Result<()> {
    let purge = purges(warehouse, state)?.into_iter().rfind(|purge| purge.table_key == key);
    Event { user: Some(user()), ..purge.context("the purge log does not have it")? }.write(warehouse, state)
}

/// When each batch of a Bronze table was last purged.
pub fn purge_times(
    warehouse: &mut Warehouse,
    state: &State,
    key: &str,
) -> Result<BTreeMap<String, Timestamp>> {
    if !state.exists {
        return Ok(BTreeMap::new());
    }
    warehouse.select(sql!(purge_times, state, key), |row| Ok((row.get("batch")?, row.get("purged_text")?)))
}

pub fn user() -> String {
    let names = ["GITHUB_ACTOR", "GITLAB_USER_LOGIN", "USER", "USERNAME", "LOGNAME"];
    let user = names.iter().flat_map(std::env::var).find(|user| !user.is_empty());
    user.unwrap_or_else(|| "an unnamed user".to_owned())
}
