//! The copy of a table, with its ledgers, that is made before each rebuild.

use anyhow::{Context, Result, anyhow};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::models::ModelState;
use super::{State, ledger};
use crate::project::batches::batch_time;
use crate::warehouse::{Relation, Table, Warehouse, sql, values};

#[derive(Clone, Debug)]
pub struct Backup {
    /// The copy's name in the state schema.
    pub name: String,
    pub table_key: String,
    pub made_at: Timestamp,
    pub expires_at: Timestamp,
    pub contents: Contents,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contents {
    pub rows: u64,
    /// The model's record, in the format of its day.
    pub record: serde_json::Value,
    /// What was about to replace the table.
    pub before: Occasion,
    /// The feeds' tables in the state schema, each with the name of its copy.
    pub companions: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Occasion {
    Run,
    Restore,
}

impl Backup {
    /// The names of all its tables in the state schema.
    pub fn tables(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(self.contents.companions.iter().map(|(_, copy)| copy))
    }
}

/// Newest first: one table's, or all.
pub fn read(warehouse: &mut Warehouse, state: &State, key: Option<&str>) -> Result<Vec<Backup>> {
    if !state.exists {
        return Ok(Vec::new());
    }
    warehouse.select(sql!(read_backups, state, key), |row| {
        Ok(Backup {
            name: row.get("name")?,
            table_key: row.get("table_key")?,
            made_at: row.get("made_text")?,
            expires_at: row.get("expires_text")?,
            contents: serde_json::from_value(row.get("contents")?).context("a backup's record is damaged")?,
        })
    })
}

/// Copies `table`, its batch ledger and `feed_tables`. The backup is listed only once it is whole.
pub fn make(
    warehouse: &mut Warehouse,
    state: &State,
    table: &Table,
    record: &ModelState,
    feed_tables: &[Relation],
    days: u32,
    before: Occasion,
) -> Result<Backup> {
    let made_at = state.now();
    let about = format!("{}_{}", made_at.strftime("%Y%m%d_%H%M%S"), table.relation.name);
    let copy = state.object(warehouse.dialect, "backup", &about, &format!("{} {made_at}", record.key));
    warehouse.run_granted(table.copy_to(&copy), &state.grant("CREATE TABLE"))?;
    let rows = warehouse.count_rows(&copy)?;
    let mut companions = Vec::new();
    for (number, original) in warehouse.tables(feed_tables)?.values().enumerate() {
        let companion = copy.sibling(format!("{}_{number}", copy.name));
        warehouse.run(original.copy_to(&companion))?;
        companions.push((original.relation.name.clone(), companion.name));
    }
    ledger::copy(warehouse, state, &record.key, &copy.name)?;
    let stored = ModelState { claim: None, ..record.clone() }.to_stored()?;
    let contents = Contents { rows, record: stored, before, companions };
    let expires_at = made_at + SignedDuration::from_hours(24 * i64::from(days));
    let row = values![copy.name, record.key, serde_json::to_string(&contents)?, made_at, expires_at];
    warehouse.execute(sql!(insert_backup, state, row))?;
    Ok(Backup { name: copy.name, table_key: record.key.clone(), made_at, expires_at, contents })
}

/// One of a backup's tables.
pub fn table(warehouse: &mut Warehouse, state: &State, name: &str) -> Result<Table> {
    let relation = state.named(name);
    warehouse.table(&relation)?.ok_or_else(|| anyhow!("the backup {} has been dropped", relation.plain()))
}

pub fn remove(warehouse: &mut Warehouse, state: &State, backup: &Backup) -> Result<()> {
    warehouse.execute(sql!(delete_backup, state, name = backup.name))?;
    ledger::remove(warehouse, state, &backup.name)?;
    backup.tables().try_for_each(|table| warehouse.drop("table", &state.named(table)))
}

/// The day on which a table was made, if its name is a backup's.
pub fn day_of(name: &str) -> Option<Timestamp> {
    let (kind, suffix) = name.split_once("__")?;
    let without_number = suffix.rsplit_once('_').map_or(suffix, |(suffix, _)| suffix);
    let is_ours = super::is_object_suffix(suffix) || super::is_object_suffix(without_number);
    if kind.eq_ignore_ascii_case("backup") && is_ours { batch_time(suffix.get(..8)?) } else { None }
}
