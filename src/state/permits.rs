//! Permits: who allowed which loss, and why. Spent and expired ones stay, as the audit trail.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::State;
use super::models::LostRows;
use crate::warehouse::{ColumnKind, Warehouse};

#[derive(Clone, Debug)]
pub struct Permit {
    pub id: String,
    pub table_key: String,
    pub unique_id: String,
    pub loss: Loss,
    /// A query that gives `valid` while Bronze has lost nothing more, for dbt without the plugin.
    pub still_valid: String,
    pub granted_by: String,
    pub reason: String,
    pub granted_at: Timestamp,
    pub expires_at: Timestamp,
    pub spent_at: Option<Timestamp>,
}

/// The loss that was shown when the permit was given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    /// By source.
    pub batches: BTreeMap<String, LostRows>,
    /// The findings that name no batches, by rule, with their rows where those were counted.
    pub rules: BTreeMap<String, Option<u64>>,
}

impl Permit {
    pub fn is_open(&self, now: Timestamp) -> bool {
        self.spent_at.is_none() && now < self.expires_at
    }
}

/// Newest first: one table's, or all.
pub fn read(warehouse: &mut Warehouse, state: &State, table_key: Option<&str>) -> Result<Vec<Permit>> {
    if !state.exists {
        return Ok(Vec::new());
    }
    let dialect = warehouse.dialect;
    let time = |column| dialect.text(column, ColumnKind::Time);
    let rows = warehouse.run(&format!(
        "select permit_id, table_key, unique_id, loss, granted_by, reason,
                {} as granted_text, {} as expires_text, {} as spent_text, still_valid
         from {} where {} order by granted_at desc",
        time("granted_at"),
        time("expires_at"),
        time("spent_at"),
        state.table("permits"),
        super::of_table(dialect, table_key),
    ))?;
    rows.iter()
        .map(|row| {
            Ok(Permit {
                id: row.text(0)?.to_owned(),
                table_key: row.text(1)?.to_owned(),
                unique_id: row.text(2)?.to_owned(),
                loss: serde_json::from_str(row.text(3)?).context("a permit is damaged")?,
                granted_by: row.text(4)?.to_owned(),
                reason: row.text(5)?.to_owned(),
                granted_at: row.time(6)?,
                expires_at: row.time(7)?,
                spent_at: row.optional_time(8)?,
                still_valid: row.text(9)?.to_owned(),
            })
        })
        .collect()
}

pub fn grant(warehouse: &mut Warehouse, state: &State, permit: &Permit) -> Result<()> {
    let dialect = warehouse.dialect;
    let loss = serde_json::to_string(&permit.loss)?;
    warehouse.run(&format!(
        "insert into {} (permit_id, table_key, unique_id, loss, still_valid, granted_by, reason, granted_at, expires_at)
         select {}, {}, {}",
        state.table("permits"),
        dialect.literals([
            &permit.id,
            &permit.table_key,
            &permit.unique_id,
            &loss,
            &permit.still_valid,
            &permit.granted_by,
            &permit.reason
        ]),
        dialect.time_literal(permit.granted_at),
        dialect.time_literal(permit.expires_at),
    ))?;
    Ok(())
}

/// Spends every open permit for a table, so that allowing a rebuild twice still allows one.
pub fn spend(warehouse: &mut Warehouse, state: &State, table_key: &str) -> Result<()> {
    let dialect = warehouse.dialect;
    warehouse.run(&format!(
        "update {} set spent_at = {now} where table_key = {} and spent_at is null and expires_at > {now}",
        state.table("permits"),
        dialect.literal(table_key),
        now = dialect.time_literal(state.now()),
    ))?;
    Ok(())
}
