//! Whether one query gives rows that some others lack.

use anyhow::Result;

use crate::warehouse::{Column, ColumnKind, Sql, Table, Warehouse, sql, values};

/// The rows of `wanted` that are in neither `given_anyway` nor `held`. Each is a table, or a query in brackets.
pub struct Shortfall<'a> {
    /// Values are compared as this table would store them.
    pub table: &'a Table,
    pub columns: &'a [Column],
    pub is_total: bool,
    pub wanted: &'a Sql,
    pub given_anyway: Option<&'a Sql>,
    pub held: &'a [Sql],
}

impl Shortfall<'_> {
    pub fn is_empty(&self, warehouse: &mut Warehouse) -> Result<bool> {
        let dialect = warehouse.dialect;
        let value = |column: &Column| {
            let stored = format!("cast({} as {})", column.quoted(), self.table.type_of(column));
            Sql(match column.kind() {
                ColumnKind::Other => dialect.comparable(&column.quoted(), column),
                // A sum of floats differs from one run to the next in its last digits.
                _ if self.is_total && matches!(&*column.data_type, "FLOAT" | "DOUBLE") => {
                    format!("round({stored}, 4)")
                }
                _ => stored,
            })
        };
        let mut sides = vec![values![self.wanted, "wanted"]];
        sides.extend(self.given_anyway.map(|rows| values![rows, "given anyway"]));
        sides.extend(self.held.iter().map(|rows| values![rows, "held"]));
        let values = Vec::from_iter(self.columns.iter().map(value));
        Ok(warehouse.count(sql!(count_shortfall, sides, values))? == 0)
    }
}
