//! What can be asked of a table that its loader updates in place.

use anyhow::{Result, bail};

use super::batches::{BatchColumns, Batching};
use crate::text;
use crate::warehouse::{
    Column, ColumnKind, Dialect, Relation, Sql, Statement, Table, Warehouse, sql, values,
};

/// Fails unless `bronze_key` tells every row of `table` from the others. Users know the table as `name`.
pub fn check_key(
    warehouse: &mut Warehouse,
    name: &str,
    table: &Relation,
    columns: &BatchColumns,
) -> Result<()> {
    let Batching::Upserts(key) = &columns.batching else { return Ok(()) };
    let parts = Vec::from_iter(key.iter().map(Column::quoted));
    let rows = warehouse.run(sql!(count_bad_keys, table, key = parts))?;
    let (null_rows, repeated): (u64, u64) =
        (rows.only()?.get("null_rows")?, rows.only()?.get("repeated_keys")?);
    let problem = match (null_rows, repeated) {
        (0, 0) => return Ok(()),
        (0, _) => format!("is not unique: it has {} with several rows", text::count(repeated, "value")),
        _ => format!("is NULL in {}", text::count(null_rows, "row")),
    };
    let names = Vec::from_iter(key.iter().map(|column| column.name.to_lowercase()));
    bail!(
        "{name}: its bronze_key ({}) {problem}. Name the columns that identify a row. If the loader keeps every \
         version of a row, use bronze_load_strategy: append with a bronze_batch_grain",
        names.join(", ")
    )
}

/// A model's table that has one row for each key of an upserted source.
pub struct KeyedTable<'a> {
    pub table: &'a Table,
    /// Each column of `bronze_key` as the table has it, and as the source does.
    pub columns: Vec<[Column; 2]>,
}

impl KeyedTable<'_> {
    /// A query for the table's rows whose key `source` no longer has, each as its `unique_key`.
    pub fn gone_keys(&self, dialect: Dialect, source: &Relation, unique_key: &[String]) -> Statement {
        let mut pairs = Vec::new();
        for [own, theirs] in &self.columns {
            let in_source = as_own(dialect, self.table, own, theirs);
            pairs.push(values![own, Sql(in_source)]);
        }
        sql!(keys_gone_from_source, table = self.table.relation, source, pairs, key = unique_key)
    }

    /// Whether it does have one row for each key. An earlier version of the model may have kept several.
    pub fn has_unique_keys(&self, warehouse: &mut Warehouse) -> Result<bool> {
        let key = Vec::from_iter(self.columns.iter().map(|[own, _]| own.quoted()));
        let rows = warehouse.run(sql!(count_bad_keys, table = self.table.relation, key))?;
        Ok(rows.only()?.get::<u64>("null_rows")? + rows.only()?.get::<u64>("repeated_keys")? == 0)
    }
}

/// A source's column `theirs`, to compare with `own`, its copy in `table`.
pub(super) fn as_own(dialect: Dialect, table: &Table, own: &Column, theirs: &Column) -> String {
    match (own.kind(), theirs.kind()) {
        (own, source) if own == source => theirs.quoted(),
        (ColumnKind::Text, kind) => dialect.text(&theirs.quoted(), kind),
        _ => format!("try_cast({} as {})", theirs.quoted(), table.type_of(own)),
    }
}

pub fn count(warehouse: &mut Warehouse, query: &Statement) -> Result<u64> {
    warehouse.count(sql!(count_query, query))
}

/// A condition that `query` gives no more rows than it does now.
pub fn has_not_grown(warehouse: &mut Warehouse, query: &Statement) -> Result<Statement> {
    let rows = count(warehouse, query)?;
    Ok(sql!(has_at_most, count = sql!(count_query, query), rows))
}

/// A condition that no row which matches `filter` has changed or gone since now.
pub fn is_unchanged(warehouse: &mut Warehouse, table: &Relation, filter: &str) -> Result<Statement> {
    let columns = warehouse.table(table)?.map(|table| table.columns).unwrap_or_default();
    is_unchanged_in(warehouse, table, &columns, filter)
}

/// The same, by these columns alone.
pub fn is_unchanged_in(
    warehouse: &mut Warehouse,
    table: &Relation,
    columns: &[Column],
    filter: &str,
) -> Result<Statement> {
    let hash = Sql(warehouse.dialect.hash_of_rows(columns));
    let query = sql!(hash_rows, table, hash, filter = Sql(filter));
    let now: String = warehouse.run(query.clone())?.value()?;
    Ok(sql!(still_gives, query, now))
}
