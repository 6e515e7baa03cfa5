//! The rows that `keep` carries through a rebuild. One query both predicts and selects them.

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

    /// The columns that both tables have, as today's and as the rebuild's.
    pub fn shared<'b>(&'b self, columns: &'b [Column]) -> impl Iterator<Item = (&'b Column, &'b Column)> {
        columns.iter().filter_map(|new| Some((self.today.column(&new.name)?, new)))
    }

    /// How many rows would be kept, and how many rebuilt rows they would replace. Fails if they would not fit.
    pub fn predict(&self, warehouse: &mut Warehouse, sql: &str, columns: &[Column]) -> Result<(u64, u64)> {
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
        let rebuilt = Sql(sql_text::subquery(sql));
        let mut casts = Vec::new();
        for (old, new) in self.shared(columns).filter(|(old, new)| old.data_type != new.data_type) {
            casts.push(Sql(warehouse
                .dialect
                .comparable(&format!("cast({} as {})", old.quoted(), new.data_type), new)));
        }
        let (kept, key) = (self.rows(&rebuilt, None), &self.keep.unique_key);
        let counted = warehouse.count(sql!(count_kept_rows, kept, casts));
        let rows = counted.context("a kept value will not cast to its column's new type")?;
        Ok((rows, warehouse.count(sql!(count_rows_that_kept_ones_replace, rebuilt, kept, key))?))
    }
}
