//! Finishing with the served keys, once the model has written.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Objects;
use super::serve::KeyLists;
use crate::state::models::ModelState;
use crate::state::open_run::OpenRun;
use crate::state::{State, records};
use crate::warehouse::{Dialect, Relation, Sql, Statement, Warehouse, sql, sql_text, values};

/// dbt's strategies never match a NULL key, and would add its row beside the old one.
pub fn delete_null_keys(
    lists: &KeyLists,
    table: &Relation,
    key: &[String],
    version_key: &[String],
) -> Statement {
    if version_key.is_empty() {
        sql!(delete_null_keys, table, served = lists.served, key)
    } else {
        sql!(delete_null_versions, table, served = lists.served, key, version_key)
    }
}

/// What a model's SQL gives for the served keys.
pub struct Output<'a> {
    pub lists: KeyLists,
    pub table: Relation,
    /// The columns that it is served by.
    pub key: Vec<String>,
    /// With `per=`, its `unique_key`. Otherwise empty.
    pub version_key: Vec<String>,
    pub sql: &'a str,
}

pub struct OutputCounts {
    pub table_rows: u64,
    /// The table's rows for the served keys that the output lacks. The input would not show a key that is filtered out.
    pub vanished_rows: u64,
    /// The output's keys that were not served.
    pub unserved_keys: u64,
}

/// An input of `read()`, and the view through which the model's SQL reads it.
pub struct KeyedInput {
    pub view: String,
    pub table: Relation,
    pub by: Vec<String>,
}

impl Output<'_> {
    pub fn count(&self, warehouse: &mut Warehouse) -> Result<OutputCounts> {
        let query = Sql(sql_text::subquery(self.sql));
        let rows = warehouse.run(sql!(
            count_output,
            table = self.table,
            served = self.lists.served,
            key = self.key,
            query
        ))?;
        let row = rows.only()?;
        Ok(OutputCounts {
            table_rows: row.get("table_rows")?,
            vanished_rows: row.get("vanished_rows")?,
            unserved_keys: row.get("unserved_keys")?,
        })
    }

    /// Tests that `by` gives the model's key: on the served rows, and `with_the_rest` on all the others too.
    /// Returns how many keys were tested, and how many of them came from rows with another `by`.
    pub fn test_key(
        &self,
        warehouse: &mut Warehouse,
        inputs: &[KeyedInput],
        with_the_rest: bool,
    ) -> Result<(u64, u64)> {
        let (dialect, served) = (warehouse.dialect, &self.lists.served);
        let over = |filter: &str| -> Result<(Sql, Statement)> {
            let mut query = self.sql.to_owned();
            let mut queries = Vec::new();
            for KeyedInput { view, table, by } in inputs {
                let rows = sql!(rows_by_served_keys, table, key = by, served, filter = Sql(filter));
                query = sql_text::redirect(dialect, &query, view, &rows.render(dialect)?, "bg_tested")?;
                queries.push(sql!(keys_of_rows, key = by, rows));
            }
            Ok((Sql(sql_text::subquery(&query)), sql!(keys_of_all, queries)))
        };
        let mut trials = vec![values![Sql(sql_text::subquery(self.sql)), served]];
        if with_the_rest {
            let (query, keys) = over("bg_served.bg_found is null")?;
            trials.push(values![query, keys]);
        }
        let rows = warehouse.run(sql!(test_key, key = self.key, trials, of_no_rows = over("false")?.0))?;
        Ok((rows.only()?.get("tested_keys")?, rows.only()?.get("mismatched_keys")?))
    }

    pub fn delete_vanished(&self, warehouse: &mut Warehouse) -> Result<u64> {
        if !self.version_key.is_empty() {
            return warehouse.count(self.delete_vanished_versions());
        }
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

    /// The table's rows whose key has vanished, has changed in one input, and has no row left in that input's `view`.
    pub fn count_gone_from(
        &self,
        warehouse: &mut Warehouse,
        view: &str,
        by: &[String],
        pending: &Relation,
    ) -> Result<u64> {
        let (table, key, vanished) = (&self.table, &self.key, self.vanished_keys());
        warehouse.count(sql!(count_rows_gone_from_input, table, key, vanished, pending, by, view = Sql(view)))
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
    let tables: Vec<Vec<Relation>> =
        objects.map(|objects| vec![objects.ledger, objects.missing, objects.pending]).collect();
    Some(sql!(outdated_rows, tables, key = feeds.first()?.by))
}

/// Empties what is pending and lets go of the marked rows.
pub fn pending(
    warehouse: &mut Warehouse,
    state: &State,
    record: &mut ModelState,
    open: &OpenRun,
) -> Result<()> {
    // With no transaction to roll back, a run whose claim has expired must not clear its successor's keys.
    let condition =
        (!warehouse.in_transaction).then(|| records::is_current(state, warehouse.dialect, record));
    let is_rebuilt = open.rebuild.is_some();
    for (input, feed) in &mut record.feeds {
        feed.arrivals.clear();
        feed.replays_all = false;
        feed.may_have_missed_updates = false;
        feed.former_by = None;
        let Objects { ledger, pending, missing, .. } =
            Objects::new(state, warehouse.dialect, &feed.object_suffix);
        let (mut removed, mut added) = (0, 0);
        if open.marked_inputs.contains(input) {
            removed += warehouse.count(sql!(forget_marked_rows, ledger, missing, key = feed.by))?;
            added += warehouse.count(sql!(record_rows_left, ledger, missing, key = feed.by, is_rebuilt))?;
            warehouse.empty(&missing)?;
            feed.has_flags |= !is_rebuilt;
        }
        if is_rebuilt && feed.has_flags {
            removed += warehouse.count(sql!(forget_superseded_rows, ledger))?;
            if open.keep().is_none() {
                warehouse.execute(sql!(clear_stale_flags, ledger, served = false))?;
                feed.has_flags = false;
            }
        }
        feed.ledger_rows = feed.ledger_rows.map(|rows| (rows + added).saturating_sub(removed));
        if feed.has_keys && !open.resting_inputs.contains(input) {
            warehouse.execute(sql!(empty_pending, pending, condition))?;
        }
    }
    Ok(())
}
