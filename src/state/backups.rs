//! The copy of a table, with its ledgers, that is made before each rebuild.

use anyhow::{Context, Result, anyhow, ensure};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::models::ModelState;
use super::{State, ledger};
use crate::project::batches::batch_time;
use crate::warehouse::governance::{Grant, TableKind};
use crate::warehouse::parts::long_text;
use crate::warehouse::{Relation, Table, Warehouse, sql, values};

#[derive(Clone, Debug)]
pub struct Backup {
    /// The copy's name.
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
    /// Where the copy is, if it is a clone that has to stay under the tags of the table's schema.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cloned_in: Option<Place>,
    /// Those that the table had. They are taken off the copy, which a later policy or REVOKE would miss.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grants: Option<Vec<Grant>>,
    /// The table had Automatic Clustering on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_reclustered: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    /// `None` for the state's own, so that a cloned database uses its own backups.
    database: Option<String>,
    schema: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Occasion {
    Run,
    Restore,
}

impl Backup {
    /// The copies of the feeds' tables.
    pub fn companions<'a>(&'a self, state: &'a State) -> impl Iterator<Item = Relation> + 'a {
        self.contents.companions.iter().map(|(_, copy)| state.named(copy))
    }

    /// The names of its tables.
    pub fn tables(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(self.contents.companions.iter().map(|(_, copy)| copy))
    }

    pub fn relation(&self, state: &State) -> Relation {
        let copy = state.named(&self.name);
        if let Some(Place { database, schema }) = self.contents.cloned_in.clone() {
            return Relation { database: database.unwrap_or(copy.database), schema, ..copy };
        }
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
    let mut copy = state.object(warehouse.dialect, "backup", &about, &format!("{} {made_at}", record.key));
    let (mut cloned_in, mut grants) = (None, None);
    if warehouse.capabilities().has_policies {
        let Relation { database, schema, .. } = table.relation.clone();
        cloned_in = Some(Place { database: (database != copy.database).then_some(database), schema });
        copy = table.relation.sibling(copy.name);
    }
    let storage = warehouse.storage(&table.relation)?;
    ensure!(
        matches!(storage.kind, TableKind::Ordinary | TableKind::Iceberg),
        "{} is {}, of which there can be no backup. To go ahead with none, and so with no audit, undo or keep, \
         run it with --vars '{{bronze_backup_days: 0}}'",
        table.relation.plain(),
        storage.kind.name()
    );
    let rows = match set_aside_rows {
        Some(rows) => *rows,
        None => {
            let grant =
                format!("GRANT CREATE TABLE ON SCHEMA {} TO ROLE <dbt's role>;", copy.quoted_schema());
            warehouse.run_granted(table.copy_as(storage.kind, &copy), &grant)?;
            storage.rows.map_or_else(|| warehouse.count_rows(&copy), Ok)?
        }
    };
    if cloned_in.is_some() {
        let copied = grants.insert(warehouse.grants(&copy)?);
        // Those that this role may not revoke show no more than the table does today.
        warehouse.change_grants(&copy, copied, &[])?;
    }
    let mut companions = Vec::new();
    for (number, original) in warehouse.tables(feed_tables)?.values().enumerate() {
        let companion = state.named(&format!("{}_{number}", copy.name));
        warehouse.run(original.copy_to(&companion))?;
        companions.push((original.relation.name.clone(), companion.name));
    }
    ledger::copy(warehouse, state, &record.key, &copy.name)?;
    let stored = ModelState { claim: None, ..(*record).clone() }.to_stored()?;
    let set_aside_in = set_aside_rows.map(|_| table.relation.schema.clone());
    let is_reclustered = storage.is_reclustered;
    let contents = Contents {
        rows,
        record: stored,
        before,
        companions,
        set_aside_in,
        cloned_in,
        grants,
        is_reclustered,
    };
    let expires_at = made_at + SignedDuration::from_hours(24 * i64::from(days));
    let row =
        values![copy.name, record.key, long_text(&serde_json::to_string(&contents)?), made_at, expires_at];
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
    backup.companions(state).try_for_each(|table| warehouse.drop("table", &table))
}

/// Whether this is the name of a backup of the table `original`.
pub fn is_named_after(name: &str, original: &str) -> bool {
    let Some((start, _)) = name.rsplit_once("__") else { return false };
    let (Some(time), Some(_)) = (start.get("backup__".len().."backup__20260131_090000".len()), day_of(name))
    else {
        return false;
    };
    let expected = format!("backup__{}", super::object_suffix(&format!("{time}_{original}"), ""));
    expected.rsplit_once("__").is_some_and(|(expected, _)| expected.eq_ignore_ascii_case(start))
}

/// The day on which a table was made, if its name is a backup's.
pub fn day_of(name: &str) -> Option<Timestamp> {
    let (kind, suffix) = name.split_once("__")?;
    let without_number = suffix.rsplit_once('_').map_or(suffix, |(suffix, _)| suffix);
    let is_ours = super::is_object_suffix(suffix) || super::is_object_suffix(without_number);
    if kind.eq_ignore_ascii_case("backup") && is_ours { batch_time(suffix.get(..8)?) } else { None }
}
