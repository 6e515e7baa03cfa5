//! Summing the hashes of a batch's rows. `route/row_sums.rs` says when, and what a sum shows.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;

use super::batches::{self, BatchColumns};
use crate::route::row_sums::Summed;
use crate::state::row_sum::{MODULUS, RowSum};
use crate::text;
use crate::warehouse::{Column, Relation, Row, Sql, Statement, Warehouse, sql};

/// By batch.
pub type Sums = BTreeMap<String, Summed>;

impl BatchColumns {
    /// A query for the sums of these batches by the table's first `columns`. Where a batch comes with a time, only the
    /// rows that were loaded after that count. None that was loaded after `newest` does.
    pub fn sum_rows(
        &self,
        table: &Relation,
        columns: usize,
        batches: &[(&str, Option<Timestamp>)],
        newest: Option<Timestamp>,
    ) -> Statement {
        let (batch_id, group) = (Sql(self.row_id()), Sql(self.value()));
        let filter = Sql(format!("{} and {}", self.after_each(batches.iter().copied()), self.up_to(newest)));
        let (basis, sum) = (self.basis_of_sum(columns), self.sum_of_rows(columns));
        sql!(sum_rows, table, batch_id, group, filter, basis, sum, role = self.role_of_sum())
    }

    /// An expression for [`RowSum::basis`].
    pub fn basis_of_sum(&self, columns: usize) -> Statement {
        sql!(basis_of_sum, columns = self.digest_of_columns(columns), modulus = MODULUS)
    }

    /// Stands for the names and types of the table's first `columns`.
    pub fn digest_of_columns(&self, columns: usize) -> String {
        let described = |column: &Column| format!("{} {}", column.quoted(), hashed_type(column));
        text::digest(&Vec::from_iter(self.summed.iter().take(columns).map(described)).join(", "))
    }

    /// An expression for [`RowSum::role`].
    pub fn role_of_sum(&self) -> Statement {
        sql!(role_of_sum, has_roles = self.dialect.capabilities().has_roles, modulus = MODULUS)
    }

    /// An aggregate for [`RowSum::sum`].
    pub fn sum_of_rows(&self, columns: usize) -> Statement {
        let value = |column: &Column| match hashed_type(column) {
            "BIGINT" => Sql(format!("cast({} as bigint)", column.quoted())),
            _ => Sql(self.dialect.comparable(&column.quoted(), column)),
        };
        let values = Vec::from_iter(self.summed.iter().take(columns).map(value));
        sql!(sum_of_rows, values, modulus = MODULUS)
    }
}

/// Runs a query from [`BatchColumns::sum_rows`].
pub fn read(warehouse: &mut Warehouse, query: Statement, columns: usize) -> Result<Sums> {
    let summed = |row: Row| {
        let (basis, role, sum) = (row.get("sum_basis")?, row.get("sum_role")?, row.get("row_sum")?);
        let sum = RowSum { columns, basis, role, sum, ..RowSum::default() };
        Ok((batches::id_in(&row)?, Summed { rows: row.get("batch_rows")?, sum }))
    };
    warehouse.select(query, summed)
}

/// Loaders widen a column as its values grow, which must not change a sum.
fn hashed_type(column: &Column) -> &str {
    match column.data_type.as_str() {
        "TINYINT" | "SMALLINT" | "INTEGER" => "BIGINT",
        other => other,
    }
}
