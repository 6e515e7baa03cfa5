//! The rows that `keep` carries through a rebuild. One query both predicts and selects them.

use anyhow::{Context, Result, ensure};

use super::census::BatchColumns;
use crate::state::models::Keep;
use crate::warehouse::old_keys as keys;
use crate::warehouse::sql_text;
use crate::warehouse::{Column, Dialect, Table, Warehouse};

pub struct Kept<'a> {
    keep: &'a Keep,
    /// The table as it was before the rebuild.
    today: &'a Table,
    batched: BatchColumns,
    /// A query for the rows that are known to be out of date. Only a run can tell.
    pub outdated: Option<String>,
}

impl<'a> Kept<'a> {
    pub fn new(dialect: Dialect, keep: &'a Keep, today: &'a Table) -> Result<Self> {
        let batch = today.column(&keep.batch_column).context("its table has no batch column")?.clone();
        Ok(Self { keep, today, batched: BatchColumns { dialect, batch, timestamp: None }, outdated: None })
    }

    /// Today's rows from the lost batches, unless `rebuilt` has their key from a newer batch, or has
    /// as many rows for it from the same one.
    pub fn rows(&self, rebuilt: &str) -> String {
        let (key, batch) = (&self.keep.unique_key, self.batched.batch.quoted());
        let (join, is_current) = self.outdated.as_ref().map_or_else(Default::default, |outdated| {
            let same_key = keys::matches("bg_outdated", key, true);
            let join = format!(
                "left join ({outdated}) as bg_outdated on bg_outdated.bg_batch = cast({batch} as varchar) and {same_key}"
            );
            (join, "and bg_outdated.bg_batch is null")
        });
        format!(
            "select bg_today.* from {today} as bg_today {join}
             join (select {named}, count(*) as bg_size from {today} as bg_old where {is_lost} group by {groups})
                 as bg_lost on {of_lost}
             left join (select {named}, max({batch}) as bg_newest, count(*) as bg_size from {rebuilt} as bg_new group by {groups})
                 as bg_rebuilt on {matching}
             where {is_lost} {is_current} and (bg_rebuilt.bg_size is null or bg_rebuilt.bg_newest < {batch}
                 or (bg_rebuilt.bg_newest = {batch} and bg_rebuilt.bg_size < bg_lost.bg_size))",
            of_lost = keys::matches("bg_lost", key, true),
            today = self.today.relation,
            named = keys::named(key),
            groups = sql_text::each(key.len(), ", ", |n| (n + 1).to_string()),
            matching = keys::matches("bg_rebuilt", key, true),
            is_lost = self.batched.among_ids(&self.keep.batches),
        )
    }

    /// The keys of [`Self::rows`], as `bg_kept`, and the condition that a rebuilt row has one of them.
    pub fn keys(&self, rebuilt: &str) -> (String, String) {
        let key = &self.keep.unique_key;
        let kept = format!(
            "(select distinct {} from ({}) as bg_rows) as bg_kept",
            keys::named(key),
            self.rows(rebuilt)
        );
        (kept, keys::matches("bg_kept", key, true))
    }

    /// The columns that both tables have, as today's and as the rebuild's.
    pub fn shared<'b>(&'b self, columns: &'b [Column]) -> impl Iterator<Item = (&'b Column, &'b Column)> {
        columns.iter().filter_map(|new| Some((self.today.column(&new.name)?, new)))
    }

    /// How many rows would be kept, and how many rebuilt rows they would replace. Fails if they would not fit.
    pub fn predict(&self, warehouse: &mut Warehouse, sql: &str, columns: &[Column]) -> Result<(u64, u64)> {
        let batch = &self.batched.batch;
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
        let rebuilt = sql_text::subquery(sql);
        let retyped = self.shared(columns).filter(|(old, new)| old.data_type != new.data_type);
        let casts: String = retyped
            .map(|(old, new)| {
                let cast = format!("cast({} as {})", old.quoted(), new.data_type);
                format!(", max(hash({}))", warehouse.dialect.comparable(&cast, new))
            })
            .collect();
        let counted =
            warehouse.run(&format!("select count(*){casts} from ({}) as bg_rows", self.rows(&rebuilt)));
        let kept =
            counted.context("a kept value will not cast to its column's new type")?.only()?.number(0)?;
        let (keys, matching) = self.keys(&rebuilt);
        Ok((
            kept,
            warehouse
                .count(&format!("select count(*) from {rebuilt} as bg_model join {keys} on {matching}"))?,
        ))
    }
}
