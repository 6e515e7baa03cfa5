//! Rows of a period that are lost although it is no smaller, because late rows have taken their place.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::batches::{self, BatchColumns};
use super::sources::SourceCounts;
use super::upserts;
use crate::warehouse::{Column, Relation, Sql, Table, Warehouse, sql};

#[derive(Default)]
pub struct Displaced {
    /// The table has such rows, and no load time to show their periods.
    pub is_untraced: bool,
    /// The periods that may have the late rows, and have a key that the table lacks.
    pub unread: BTreeSet<String>,
}

/// A model's table with columns that are copies of a source's, each as the table has it and as the source does.
pub struct Copies<'a> {
    pub table: &'a Table,
    pub source: &'a SourceCounts,
    pub key: Vec<[Column; 2]>,
    pub load_time: Option<[Column; 2]>,
}

/// A table, the expressions to match it by, and the condition on its rows.
struct Side<'a>(&'a Relation, Vec<String>, String);

impl Copies<'_> {
    /// By period, how many of the table's rows from these `periods` the source lacks. With no load time, one total.
    pub fn lost(&self, warehouse: &mut Warehouse, periods: &[&String]) -> Result<BTreeMap<String, u64>> {
        let columns = &self.source.columns;
        let own_periods = self.load_time.as_ref().map(|[own, _]| columns.by_column(own));
        let filter = own_periods.as_ref().map_or("true".to_owned(), |own| own.is_in(periods));
        let [own, theirs] = self.expressions(self.key.iter().chain(&self.load_time));
        let source = Side(&self.source.table, theirs, columns.is_in(periods));
        without_a_match(warehouse, Side(&self.table.relation, own, filter), own_periods.as_ref(), source)
    }

    /// Those of these `periods` that have a key which the table lacks.
    pub fn unread(&self, warehouse: &mut Warehouse, periods: &[&String]) -> Result<BTreeSet<String>> {
        let columns = &self.source.columns;
        let [own, theirs] =
            self.expressions(self.key.iter().chain(self.load_time.iter().filter(|_| self.key.is_empty())));
        let source = Side(&self.source.table, theirs, columns.is_in(periods));
        let table = Side(&self.table.relation, own, "true".to_owned());
        Ok(without_a_match(warehouse, source, Some(columns), table)?.into_keys().collect())
    }

    fn expressions<'c>(&self, pairs: impl Iterator<Item = &'c [Column; 2]>) -> [Vec<String>; 2] {
        let dialect = self.source.columns.dialect;
        let both =
            pairs.map(|[own, theirs]| (own.quoted(), upserts::as_own(dialect, self.table, own, theirs)));
        both.unzip().into()
    }
}

fn without_a_match(
    warehouse: &mut Warehouse,
    Side(table, key, filter): Side,
    periods: Option<&BatchColumns>,
    Side(other, other_key, other_filter): Side,
) -> Result<BTreeMap<String, u64>> {
    let (batch, batch_id) = periods.map(|each| (Sql(each.value()), Sql(each.id("bg_side.bg_batch")))).unzip();
    let (filter, other_filter) = (Sql(filter), Sql(other_filter));
    let query =
        sql!(rows_without_a_match, table, key, filter, batch, batch_id, other, other_key, other_filter);
    warehouse.select(query, |row| Ok((batches::id_in(&row)?, row.get("lone_rows")?)))
}
