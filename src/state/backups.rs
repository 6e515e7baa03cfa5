//! The copy of a table, with its ledgers, that is made before each rebuild.

use anyhow::{Context, Result, anyhow};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::models::ModelState;
use super::{State, ledger};
use crate::project::batches::batch_time;
use crate::warehouse::{ColumnKind, Relation, Table, Warehouse};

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
    pub record: ModelState,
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
pub fn read(warehouse: &mut Warehouse, state: &State, table_key: Option<&str>) -> Result<Vec<Backup>> {
    if !state.exists {
        return Ok(Vec::new());
    }
    let dialect = warehouse.dialect;
    let rows = warehouse.run(&format!(
        "select name, table_key, {} as made_text, {} as expires_text, contents
         from {} where {} order by made_at desc",
        dialect.text("made_at", ColumnKind::Time),
        dialect.text("expires_at", ColumnKind::Time),
        state.table("backups"),
        super::of_table(dialect, table_key),
    ))?;
    rows.iter()
        .map(|row| {
            Ok(Backup {
                name: row.text(0)?.to_owned(),
                table_key: row.text(1)?.to_owned(),
                made_at: row.time(2)?,
                expires_at: row.time(3)?,
                contents: serde_json::from_str(row.text(4)?).context("a backup's record is damaged")?,
            })
        })
        .collect()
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
    let (dialect, made_at) = (warehouse.dialect, state.now());
    let about = format!("{}_{}", made_at.strftime("%Y%m%d_%H%M%S"), table.relation.name);
    let copy = state.object(dialect, "backup", &about, &format!("{} {made_at}", record.key));
    warehouse.run_granted(table.copy_to(&copy), &state.grant("CREATE TABLE"))?;
    let rows = warehouse.count(&format!("select count(*) from {copy}"))?;
    let mut companions = Vec::new();
    for (number, original) in warehouse.tables(feed_tables)?.values().enumerate() {
        let companion = copy.sibling(format!("{}_{number}", copy.name));
        warehouse.run(original.copy_to(&companion))?;
        companions.push((original.relation.name.clone(), companion.name));
    }
    ledger::copy(warehouse, state, &record.key, &copy.name)?;
    let backup = Backup {
        name: copy.name,
        table_key: record.key.clone(),
        made_at,
        expires_at: made_at + SignedDuration::from_hours(24 * i64::from(days)),
        contents: Contents { rows, record: ModelState { claim: None, ..record.clone() }, before, companions },
    };
    warehouse.run(&format!(
        "insert into {} (name, table_key, contents, made_at, expires_at) select {}, {}, {}",
        state.table("backups"),
        dialect.literals([&backup.name, &backup.table_key, &serde_json::to_string(&backup.contents)?]),
        dialect.time_literal(backup.made_at),
        dialect.time_literal(backup.expires_at),
    ))?;
    Ok(backup)
}

/// One of a backup's tables.
pub fn table(warehouse: &mut Warehouse, state: &State, name: &str) -> Result<Table> {
    let relation = state.named(name);
    warehouse.table(&relation)?.ok_or_else(|| anyhow!("the backup {} has been dropped", relation.plain()))
}

pub fn remove(warehouse: &mut Warehouse, state: &State, backup: &Backup) -> Result<()> {
    let name = warehouse.dialect.literal(&backup.name);
    warehouse.run(&format!("delete from {} where name = {name}", state.table("backups")))?;
    ledger::remove(warehouse, state, &backup.name)?;
    for table in backup.tables() {
        warehouse.run(&format!("drop table if exists {}", state.named(table)))?;
    }
    Ok(())
}

/// The day on which a table was made, if its name is a backup's.
pub fn day_of(name: &str) -> Option<Timestamp> {
    let (_, stem) = name.split_once("__").filter(|(kind, _)| kind.eq_ignore_ascii_case("backup"))?;
    let without_number = stem.rsplit_once('_').map_or(stem, |(stem, _)| stem);
    batch_time(stem.get(..8)?).filter(|_| super::is_stem(stem) || super::is_stem(without_number))
}
