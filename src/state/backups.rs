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
    /// Where the copy is, if it is the old table itself and so is in that table's schema.
    #[serde(default)]
    pub set_aside_in: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Occasion {
    Run,
    Restore,
}

impl Backup {
    /// The names of its tables.
    pub fn tables(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(self.contents.companions.iter().map(|(_, copy)| copy))
    }

    pub fn relation(&self, state: &State) -> Relation {
        let copy = state.named(&self.name);
        Relation { schema: self.contents.set_aside_in.clone().unwrap_or(copy.schema), ..copy }
    }
}

/// What to back up.
pub struct Original<'a> {
    pub table: &'a Table,
    pub record: &'a ModelState,
    pub feed_tables: Vec<Relation>,
    /// The table's rows, if it is not to be copied: the post-hook renames the old table that dbt sets aside.
    pub set_aside_rows: Option<u64>,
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

/// Copies a table, its batch ledger and its feeds' tables. The backup is listed only once they are all there.
pub fn make(
    warehouse: &mut Warehouse,
    state: &State,
    original: &Original,
    days: u32,
    before: Occasion,
) -> Result<Backup> {
    let Original { table, record, feed_tables, set_aside_rows } = original;
    let made_at = state.now();
    let about = format!("{}_{}", made_at.strftime("%Y%m%d_%H%M%S"), table.relation.name);
    let copy = state.object(warehouse.dialect, "backup", &about, &format!("{} {made_at}", record.key));
    let rows = match set_aside_rows {
        Some(rows) => *rows,
        None => {
            warehouse.run_granted(table.copy_to(&copy), &state.grant("CREATE TABLE"))?;
            warehouse.count_rows(&copy)?
        }
    };
    let mut companions = Vec::new();
    for (number, original) in warehouse.tables(feed_tables)?.values().enumerate() {
        let companion = copy.sibling(format!("{}_{number}", copy.name));
        warehouse.run(original.copy_to(&companion))?;
        companions.push((original.relation.name.clone(), companion.name));
    }
    ledger::copy(warehouse, state, &record.key, &copy.name)?;
    let stored = ModelState { claim: None, ..(*record).clone() }.to_stored()?;
    let set_aside_in = set_aside_rows.map(|_| table.relation.schema.clone());
    let contents = Contents { rows, record: stored, before, companions, set_aside_in };
    let expires_at = made_at + SignedDuration::from_hours(24 * i64::from(days));
    let row = values![copy.name, record.key, serde_json::to_string(&contents)?, made_at, expires_at];
    warehouse.execute(sql!(insert_backup, state, row))?;
    Ok(Backup { name: copy.name, table_key: record.key.clone(), made_at, expires_at, contents })
}

/// One of a backup's tables.
pub fn table(warehouse: &mut Warehouse, copy: &Relation) -> Result<Table> {
    warehouse.table(copy)?.ok_or_else(|| anyhow!("the backup {} has been dropped", copy.plain()))
}

pub fn find(
    warehouse: &mut Warehouse,
    state: &State,
    key: &str,
    name: Option<&String>,
) -> Result<Option<Backup>> {
    let Some(name) = name else { return Ok(None) };
    Ok(read(warehouse, state, Some(key))?.into_iter().find(|backup| backup.name == *name))
}

pub fn remove(warehouse: &mut Warehouse, state: &State, backup: &Backup) -> Result<()> {
    warehouse.execute(sql!(delete_backup, state, name = backup.name))?;
    ledger::remove(warehouse, state, &backup.name)?;
    warehouse.drop("table", &backup.relation(state))?;
    backup.tables().skip(1).try_for_each(|table| warehouse.drop("table", &state.named(table)))
}

/// The day on which a table was made, if its name is a backup's.
pub fn day_of(name: &str) -> Option<Timestamp> {
    let (kind, suffix) = name.split_once("__")?;
    let without_number = suffix.rsplit_once('_').map_or(suffix, |(suffix, _)| suffix);
    let is_ours = super::is_object_suffix(suffix) || super::is_object_suffix(without_number);
    if kind.eq_ignore_ascii_case("backup") && is_ours { batch_time(suffix.get(..8)?) } else { None }
}
