//! Rows of a batch that are lost although it is no smaller, because late rows have taken their place.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::batches::{self, BatchColumns};
use super::sources::SourceCounts;
use super::upserts;
use crate::warehouse::{Column, ColumnKind, Relation, Sql, Table, Warehouse, sql};

#[derive(Default)]
pub struct Displaced {
    /// How many such rows the table has, where it has no column to show their batches.
    pub untraced_rows: u64,
    /// Each of the table's keys was looked for, so no other has gone.
    pub has_every_key: bool,
    /// The batches that may have the late rows, and have a key that the table lacks.
    pub unread: BTreeSet<String>,
}

/// A model's table with columns that are copies of a source's, each as the table has it and as the source does.
pub struct Copies<'a> {
    pub table: &'a Table,
    pub source: &'a SourceCounts,
    pub key: Vec<[Column; 2]>,
    /// The batch column, or the load time of a source of periods.
    pub batch: Option<[Column; 2]>,
}

/// A table, the expressions to match it by, and the condition on its rows.
struct Side<'a>(&'a Relation, Vec<String>, String);

impl Copies<'_> {
    /// By batch, how many of the table's rows from these `batches` the source lacks. With no batch column, one total.
    pub fn lost(&self, warehouse: &mut Warehouse, batches: &[&String]) -> Result<BTreeMap<String, u64>> {
        let columns = &self.source.columns;
        let own_batches = self.batch.as_ref().map(|[own, _]| columns.by_column(own));
        let filter = own_batches.as_ref().map_or("true".to_owned(), |own| own.is_in(batches));
        let [own, theirs] = self.expressions(self.key.iter().chain(&self.batch));
        let source = Side(&self.source.table, theirs, columns.is_in(batches));
        without_a_match(warehouse, Side(&self.table.relation, own, filter), own_batches.as_ref(), source)
    }

    /// Those of these `batches` that have a key which the table lacks.
    pub fn unread(&self, warehouse: &mut Warehouse, batches: &[&String]) -> Result<BTreeSet<String>> {
        let columns = &self.source.columns;
        let [own, theirs] =
            self.expressions(self.key.iter().chain(self.batch.iter().filter(|_| self.key.is_empty())));
        let source = Side(&self.source.table, theirs, columns.is_in(batches));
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
    batches: Option<&BatchColumns>,
    Side(other, other_key, other_filter): Side,
) -> Result<BTreeMap<String, u64>> {
    let (batch, batch_id) = batches.map(|each| (Sql(each.value()), Sql(each.id("bg_side.bg_batch")))).unzip();
    let (filter, other_filter) = (Sql(filter), Sql(other_filter));
    let query =
        sql!(rows_without_a_match, table, key, filter, batch, batch_id, other, other_key, other_filter);
    warehouse.select(query, |row| Ok((batches::id_in(&row)?, row.get("lone_rows")?)))
}

/// A cast between two such columns changes no value.
pub fn is_text_or_whole(table: &Table, column: &Column) -> bool {
    let spelt = table.type_of(column).to_uppercase().replace(' ', "");
    let is_whole = spelt.contains("INT") || spelt.ends_with(",0)");
    column.kind() == ColumnKind::Text || (column.kind() == ColumnKind::Number && is_whole)
}
