//! The rows that `keep` carries through a rebuild. One query both predicts and selects them.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use super::batches::BatchColumns;
use crate::state::open_run::Keep;
use crate::warehouse::{Bind, Column, Dialect, Sql, Statement, Table, Warehouse, sql, sql_text};

pub struct Kept<'a> {
    keep: &'a Keep,
    /// The table as it was before the rebuild.
    today: &'a Table,
    columns: BatchColumns,
}

/// An expression of `bronze_fill`.
pub struct Fill {
    pub column: String,
    pub expression: String,
    /// The batches whose kept rows need it, if not all.
    pub batches: Option<BTreeSet<String>>,
}

impl<'a> Kept<'a> {
    pub fn new(dialect: Dialect, keep: &'a Keep, today: &'a Table) -> Result<Self> {
        let batch = today.column(&keep.batch_column).context("its table has no batch column")?;
        Ok(Self { keep, today, columns: BatchColumns::without_time(dialect, batch) })
    }

    /// `outdated` is a query for the rows that are known to be out of date. Only a run can tell.
    pub fn rows(&self, rebuilt: impl Bind, outdated: Option<Statement>) -> Statement {
        let is_lost = Sql(self.columns.among_ids(&self.keep.batches));
        let today = &self.today.relation;
        sql!(
            kept_rows,
            today,
            rebuilt,
            outdated,
            key = self.keep.unique_key,
            batch = self.columns.batch,
            is_lost
        )
    }

    /// Each of the rebuild's `columns` that a kept row has a value for, with SQL for that value.
    pub fn values<'b>(
        &self,
        columns: &'b [Column],
        fills: &[Fill],
        type_of: impl Fn(&Column) -> String,
    ) -> Vec<(&'b Column, Sql)> {
        let mut values = Vec::new();
        for new in columns {
            let old = self.today.column(&new.name);
            let cast = |value: &str| format!("cast({value} as {})", type_of(new));
            let as_it_is = old
                .map(|old| if old.data_type == new.data_type { old.quoted() } else { cast(&old.quoted()) });
            let value = match fills.iter().find(|fill| fill.column.eq_ignore_ascii_case(&new.name)) {
                None => as_it_is,
                Some(Fill { expression, batches: None, .. }) => Some(cast(&format!("({expression}\n)"))),
                Some(Fill { expression, batches: Some(batches), .. }) => Some(format!(
                    "case when {} then {} else {} end",
                    self.columns.among_ids(batches),
                    cast(&format!("({expression}\n)")),
                    as_it_is.as_deref().unwrap_or("null")
                )),
            };
            values.extend(value.map(|value| (new, Sql(value))));
        }
        values
    }

    /// Fails if the kept rows could not go into a table with these columns.
    pub fn check(&self, columns: &[Column], fills: &[Fill]) -> Result<()> {
        let batch = &self.columns.batch;
        ensure!(
            Column::find(columns, &batch.name).is_some_and(|new| new.kind() == batch.kind()),
            "the rebuild drops the batch column {} or changes its type. Leave it as it is",
            batch.name
        );
        for part in self.keep.unique_key.iter().filter(|part| sql_text::is_name(part)) {
            ensure!(
                self.today.column(part).is_some(),
                "its unique_key has changed: today's table has no column {part}"
            );
        }
        for Fill { column, .. } in fills {
            ensure!(
                Column::find(columns, column).is_some(),
                "bronze_fill names {column}, which the rebuild does not give"
            );
            let mut fixed = self.keep.unique_key.iter().chain([&batch.name]);
            ensure!(
                !fixed.any(|name| name.trim_matches('"').eq_ignore_ascii_case(column)),
                "bronze_fill names {column}, but the key and the batch column decide which rows are kept. Take it out"
            );
        }
        Ok(())
    }

    /// How many rows would be kept, and how many rebuilt rows they would replace. Fails if they would not fit.
    pub fn predict(
        &self,
        warehouse: &mut Warehouse,
        sql: &str,
        columns: &[Column],
        fills: &[Fill],
    ) -> Result<(u64, u64)> {
        let rebuilt = Sql(sql_text::subquery(sql));
        let mut casts = Vec::new();
        for (new, Sql(value)) in self.values(columns, fills, |column| column.data_type.clone()) {
            if !sql_text::is_name(&value) {
                casts.push(Sql(warehouse.dialect.comparable(&value, new)));
            }
        }
        let (kept, key) = (self.rows(&rebuilt, None), &self.keep.unique_key);
        let rows = warehouse.count(sql!(count_kept_rows, kept, casts)).context(match fills {
            [] => "a kept value will not cast to its column's new type",
            _ => "an expression of bronze_fill fails, or a kept value will not cast to its column's new type",
        })?;
        Ok((rows, warehouse.count(sql!(count_rows_that_kept_ones_replace, rebuilt, kept, key))?))
    }
}
