//! Permits: who allowed which loss, and why. Spent and expired ones stay, as the audit trail.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::State;
use super::models::Losses;
use crate::warehouse::parts::long_text;
use crate::warehouse::{Warehouse, sql, values};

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
    pub batches: Losses,
    /// The findings that name no batches, by rule, with their rows where those were counted.
    pub rules: BTreeMap<String, Option<u64>>,
    /// How many rows would vanish in all. The first release did not record it, and only a comparison can tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vanished: Option<u64>,
    /// Which keys or days those are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vanished_keys: Option<KeySums>,
    /// How many rows each input with no ledger had lost. A total that changes does not show by how much.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shrunk_inputs: Option<BTreeMap<String, u64>>,
}

/// Stands for the keys of some rows, and holds none of them. Each row adds [`Self::WEIGHT`] and a small hash of its key
/// to one of the sums.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeySums(pub Vec<u64>);

impl KeySums {
    pub const COUNT: usize = 8;
    pub const WEIGHT: u64 = 1_000_000_000;

    /// True of every part of the set. Another key goes unseen only if more have left the sum that it falls in.
    pub fn may_include(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(all, part)| part == all || part + Self::WEIGHT <= *all)
    }
}

impl Permit {
    pub fn is_open(&self, now: Timestamp) -> bool {
        self.spent_at.is_none() && now < self.expires_at
    }
}

/// Newest first: one table's, or all.
pub fn read(warehouse: &mut Warehouse, state: &State, key: Option<&str>) -> Result<Vec<Permit>> {
    if !state.exists {
        return Ok(Vec::new());
    }
    warehouse.select(sql!(read_permits, state, key), |row| {
        Ok(Permit {
            id: row.get("permit_id")?,
            table_key: row.get("table_key")?,
            unique_id: row.get("unique_id")?,
            loss: serde_json::from_str(&row.get::<String>("loss")?).context("a permit is damaged")?,
            still_valid: row.get("still_valid")?,
            granted_by: row.get("granted_by")?,
            reason: row.get("reason")?,
            granted_at: row.get("granted_text")?,
            expires_at: row.get("expires_text")?,
            spent_at: row.get("spent_text")?,
        })
    })
}

pub fn grant(warehouse: &mut Warehouse, state: &State, permit: &Permit) -> Result<()> {
    let Permit { id, table_key, unique_id, still_valid, granted_by, reason, granted_at, expires_at, .. } =
        permit;
    let loss = long_text(&serde_json::to_string(&permit.loss)?);
    let row =
        values![id, table_key, unique_id, loss, still_valid, granted_by, reason, granted_at, expires_at];
    warehouse.execute(sql!(insert_permit, state, row))
}

/// Spends every open permit for a table, so that allowing a rebuild twice still allows one.
pub fn spend(warehouse: &mut Warehouse, state: &State, key: &str) -> Result<()> {
    warehouse.execute(sql!(spend_permits, state, key, now = state.now()))
}
