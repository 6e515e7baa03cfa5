//! The rows that `keep` carries through a rebuild. The same queries both predict and select them.

mod fates;
mod load_times;
mod values;

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use crate::guard::keeping::Method;
use crate::warehouse::{Column, Dialect, Relation, Sql, Statement, Warehouse, sql};
pub use load_times::is_within;
pub use values::{Fill, Values};

/// A part of the key that every row has alike.
pub const NO_KEY: &str = "0";

pub struct Kept {
    pub dialect: Dialect,
    pub method: Method,
    /// The table as it was before the rebuild.
    pub today: Relation,
    /// A table's name, or a query in brackets.
    pub rebuilt: String,
    pub key: Vec<String>,
    /// A key has no row that replaces another, so each of the old rows is looked for among the new.
    pub is_by_row: bool,
    /// A condition that a row may be the only copy.
    pub is_lost: String,
    /// Or else a query for the keys of such rows.
    pub lost_keys: Option<Statement>,
    /// A query for the keys whose newest row is lost. The table has the last word on those, even if it has no row.
    pub protected_keys: Option<Statement>,
    /// A query for the batches and keys that an ordinary run would have replaced or deleted. Only a run can tell.
    pub outdated: Option<Statement>,
    /// A condition that a row is from a batch that has been reloaded.
    pub is_reloaded: String,
    /// The columns that `bronze_fill` accepts as they are.
    pub accepted: BTreeSet<String>,
    /// The old table's columns that hold the time of the run that wrote each row.
    pub clocks: Vec<Column>,
    pub values: Values,
}

pub struct Survey {
    pub kept: u64,
    pub replaced: u64,
    /// Nothing shows whether these rows or the rebuilt ones are right.
    pub unsure: u64,
    pub example: Option<String>,
}

impl Kept {
    /// Fails if a value that may be kept will not fit.
    pub fn survey(&self, warehouse: &mut Warehouse) -> Result<Survey> {
        let rows = warehouse.run(sql!(sum_fates, fates = self.fates(true), key = self.key));
        let rows = rows.context(match self.values.fills.as_slice() {
            [] => "a kept value will not cast to its column's new type",
            _ => "an expression of bronze_fill fails, or a kept value will not cast to its column's new type",
        })?;
        let row = rows.only()?;
        Ok(Survey {
            kept: row.get("kept_rows")?,
            replaced: row.get("replaced_rows")?,
            unsure: row.get("unsure_rows")?,
            example: row.get("example")?,
        })
    }

    /// The old table's rows that are carried over.
    pub fn rows(&self) -> Statement {
        let Self { today, key, .. } = self;
        if !self.is_by_row {
            return sql!(rows_of_kept_keys, today, key, fates = self.fates(false));
        }
        let [_, old_hash, new_hash] = self.values.row_hashes(|_| true);
        let (rebuilt, is_lost) = (Sql(&self.rebuilt), Sql(&self.is_lost));
        sql!(
            rows_that_the_rebuild_lacks,
            today,
            rebuilt,
            key,
            key_parts = key.len(),
            is_lost,
            old_hash,
            new_hash,
            clocks = self.clocks
        )
    }

    /// How many of the kept rows meet a condition, and a hash of their keys.
    pub fn fingerprint(&self, warehouse: &mut Warehouse, filter: &str) -> Result<(u64, String)> {
        let hash = Sql(self.dialect.hash_aggregate(&self.key.join(", ")));
        let rows = warehouse.run(sql!(hash_kept_rows, kept = self.rows(), hash, filter = Sql(filter)))?;
        let hash: Option<String> = rows.only()?.get("keys_hash")?;
        Ok((rows.only()?.get("kept_rows")?, hash.unwrap_or_default()))
    }

    /// A query for the keys of which the rebuild has more rows than the table, among the rows that meet `filter`.
    pub fn added(&self, filter: &str, only_keys: Option<&Statement>) -> Statement {
        let Self { today, key, .. } = self;
        sql!(keys_with_added_rows, today, rebuilt = Sql(&self.rebuilt), key, filter = Sql(filter), only_keys)
    }

    pub fn count_added(
        &self,
        warehouse: &mut Warehouse,
        filter: &str,
        keys: Option<&Statement>,
    ) -> Result<u64> {
        warehouse.count(sql!(count_added_rows, keys = self.added(filter, keys)))
    }

    /// Puts the kept rows into the rebuilt table, in the caller's transaction, and returns how many there were.
    pub fn carry_into(&self, warehouse: &mut Warehouse, table: &Relation, leaves_out: bool) -> Result<u64> {
        let key = &self.key;
        if leaves_out && let Some(protected) = &self.protected_keys {
            warehouse.execute(sql!(
                delete_rebuilt_keys,
                table,
                key,
                keys = self.added("true", Some(protected))
            ))?;
        }
        if !self.is_by_row {
            let keys = sql!(kept_keys, key, fates = self.fates(false));
            warehouse.execute(sql!(delete_rebuilt_keys, table, key, keys))?;
        }
        let (columns, values): (Vec<&Column>, Vec<Sql>) = self.values.to_insert().into_iter().unzip();
        warehouse.count(sql!(insert_kept_rows, table, columns, values, kept = self.rows()))
    }
}

/// Whether a key has rows of several batches or load times, as in a history of versions.
pub fn has_versions(
    warehouse: &mut Warehouse,
    table: &Relation,
    key: &[String],
    trace: &Column,
) -> Result<bool> {
    Ok(warehouse.count(sql!(count_keys_with_versions, table, key, trace))? > 0)
}
