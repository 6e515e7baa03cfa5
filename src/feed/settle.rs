//! Finishing with the served keys, once the model has written.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Objects;
use super::serve::KeyLists;
use crate::state::State;
use crate::state::models::ModelState;
use crate::warehouse::{Dialect, Relation, Sql, Statement, Warehouse, sql, sql_text};

/// dbt's strategies never match a NULL key, and would add its row beside the old one.
pub fn delete_null_keys(lists: &KeyLists, table: &Relation, key: &[String]) -> Statement {
    sql!(delete_null_keys, table, served = lists.served, key)
}

/// What a model's SQL gives for the served keys.
pub struct Output<'a> {
    pub lists: KeyLists,
    pub table: &'a Relation,
    pub key: Vec<String>,
    pub sql: &'a str,
}

impl Output<'_> {
    /// How many rows it has, and how many of them have a served key.
    pub fn count(&self, warehouse: &mut Warehouse) -> Result<(u64, u64)> {
        let query = Sql(sql_text::subquery(self.sql));
        let rows =
            warehouse.run(sql!(count_served_output, served = self.lists.served, key = self.key, query))?;
        Ok((rows.only()?.get("output_rows")?, rows.only()?.get("served_rows")?))
    }

    /// The table's rows for the served keys that it lacks. The input would not show a key that the model filters out.
    pub fn count_vanished(&self, warehouse: &mut Warehouse) -> Result<u64> {
        warehouse.count(sql!(
            count_vanished_rows,
            table = self.table,
            key = self.key,
            keys = self.vanished_keys()
        ))
    }

    pub fn delete_vanished(&self, warehouse: &mut Warehouse) -> Result<u64> {
        warehouse.count(sql!(
            delete_vanished_rows,
            table = self.table,
            key = self.key,
            keys = self.vanished_keys()
        ))
    }

    /// Takes the keys that `rows` has off the served list, so that they are not deleted.
    pub fn spare(&self, warehouse: &mut Warehouse, key: &[String], rows: &str) -> Result<()> {
        let list = sql!(keys_of_rows, key, rows = Sql(rows));
        warehouse.execute(sql!(delete_listed_keys, table = self.lists.served, list, key))
    }

    fn vanished_keys(&self) -> Statement {
        let query = Sql(sql_text::subquery(self.sql));
        sql!(served_keys_without_output, served = self.lists.served, key = self.key, query)
    }
}

/// A query for the batches, as text, and keys whose rows an ordinary run would have replaced or deleted.
/// A rebuild with `keep` must not carry those over, even if it has no row for the key itself.
pub fn outdated(
    state: &State,
    dialect: Dialect,
    record: &ModelState,
    marked: &BTreeSet<String>,
) -> Option<Statement> {
    let feeds: Vec<_> = marked.iter().filter_map(|input| record.feeds.get(input)).collect();
    let objects = feeds.iter().map(|feed| Objects::new(state, dialect, &feed.object_suffix));
    let tables: Vec<Relation> = objects.flat_map(|objects| [objects.missing, objects.pending]).collect();
    Some(sql!(outdated_rows, tables, key = feeds.first()?.by))
}

/// Empties what is pending and forgets the marked rows, in the caller's transaction.
pub fn pending(
    warehouse: &mut Warehouse,
    state: &State,
    record: &mut ModelState,
    marked: &BTreeSet<String>,
) -> Result<()> {
    for (input, feed) in &mut record.feeds {
        feed.arrivals.clear();
        let Objects { ledger, pending, missing, .. } =
            Objects::new(state, warehouse.dialect, &feed.object_suffix);
        if marked.contains(input) {
            warehouse.execute(sql!(forget_marked_rows, ledger, missing, key = feed.by))?;
            warehouse.execute(sql!(record_rows_left, ledger, missing, key = feed.by))?;
            warehouse.empty(&missing)?;
        }
        if feed.has_keys {
            warehouse.empty(&pending)?;
        }
    }
    Ok(())
}

/// dbt keeps its sessions open, and a clone keeps rows in storage that its table has let go of.
pub fn drop_frozen_inputs(warehouse: &mut Warehouse, state: &State, record: &ModelState) -> Result<()> {
    if warehouse.capabilities().has_other_writers {
        for feed in record.feeds.values() {
            warehouse.drop("table", &Objects::new(state, warehouse.dialect, &feed.object_suffix).snapshot)?;
        }
    }
    Ok(())
}
