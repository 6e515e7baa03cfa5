//! The columns of a model's table that show which batch of Bronze each row came from.

use anyhow::Result;

use super::GuardedModel;
use crate::evidence::batches::BatchColumns;
use crate::feed::Seed;
use crate::project::BronzeTable;
use crate::project::origins::Origins;
use crate::project::settings::DEFAULT_BATCH_COLUMN;
use crate::warehouse::logic::totals;
use crate::warehouse::{Column, ColumnKind, Dialect, Sql, sql, sql_text};

impl GuardedModel<'_> {
    /// The column that its settings name, or else the one that has its name in Bronze.
    pub fn batch_column(&self) -> Option<&Column> {
        let (table, bronze) = (self.table.as_ref()?, &self.lineage.bronze);
        let settings = bronze.iter().map(|bronze| &bronze.settings).filter(|each| each.has_batch_column());
        let in_bronze = Vec::from_iter(settings.map(|each| each.batch_column.as_str()));
        if in_bronze.is_empty() && !bronze.is_empty() && self.lineage.models.is_empty() {
            return None;
        }
        if let Some(name) = self.node.model_settings().ok()?.batch_column {
            return table.column(&name);
        }
        if let Some(renamed) =
            self.saved_feeds().flat_map(|feed| &feed.batch_names).find_map(|name| table.column(name))
        {
            return Some(renamed);
        }
        in_bronze.into_iter().chain([DEFAULT_BATCH_COLUMN]).find_map(|name| table.column(name))
    }

    /// What takes the place of `columns.batch`, which are those of `bronze`: a batch column, or a load time.
    pub fn column_for(&self, bronze: &BronzeTable, columns: &BatchColumns) -> Option<&Column> {
        if bronze.settings.has_batch_column() {
            return self.batch_column();
        }
        columns.grain()?;
        let (table, theirs) = (self.table.as_ref()?, &columns.batch);
        // A cast to another kind of time may have gone by the session's zone.
        let is_alike = |own: &&Column| own.kind() == theirs.kind();
        if let (Some(name), None) = (self.node.model_settings().ok()?.batch_column, self.batch_column()) {
            return table.column(&name).filter(is_alike);
        }
        let origins = Origins::new(columns.dialect, self.node, &self.lineage);
        let is_copy = |own: &&Column| {
            origins
                .is_copy(&own.name, bronze, &theirs.name)
                .unwrap_or(own.name.eq_ignore_ascii_case(&theirs.name))
        };
        table.columns.iter().filter(is_alike).find(is_copy)
    }

    /// How to count the table by batch, with the source's name if that is by the periods of its load time.
    pub fn own_batches(&self, dialect: Dialect) -> Option<(BatchColumns, Option<&str>)> {
        if let Some(batch) = self.batch_column() {
            let now = self.inputs.values().flatten().map(|found| &found.entries);
            return Some((
                BatchColumns::without_time(dialect, batch).knowing(self.ledger.values().chain(now)),
                None,
            ));
        }
        for (bronze, key) in self.lineage.bronze.iter().zip(&self.bronze_keys) {
            if let Some(Ok(found)) = self.inputs.get(key)
                && let Some(own) = self.column_for(bronze, &found.counts.columns)
            {
                return Some((found.counts.columns.by_column(own), Some(&bronze.name)));
            }
        }
        None
    }

    /// Of a `read()` model whose query gives the columns `given`: the values that show which rows a key was made from.
    /// Those are its totals, and its batch or load time, or else what it copies from its input.
    pub fn telling_values(&self, sql: &str, given: &[Column]) -> Result<Vec<String>> {
        let Some(table) = &self.table else { return Ok(Vec::new()) };
        let mut moving = self.node.model_settings()?.volatile_columns;
        moving.extend(sql_text::timed_columns(self.dialect, sql));
        let is_steady = |column: &&Column| {
            column.kind() != ColumnKind::Other
                && Column::find(given, &column.name).is_some_and(|new| new.kind() == column.kind())
                && moving.iter().all(|name| table.column(name) != Some(column))
        };
        let totals = totals::of_table(self.dialect, sql, &self.node.key(), table);
        let totals = totals.iter().filter(|(_, kind)| *kind != totals::Kind::List).map(|(column, _)| column);
        let loads = self.lineage.bronze.iter().flat_map(|bronze| bronze.settings.load_columns());
        let mut origins = Vec::from_iter(loads.filter_map(|name| table.column(&name)).filter(is_steady));
        if origins.is_empty() {
            let inputs = self.feeds.iter().flat_map(|feed| &feed.input.table.columns);
            origins.extend(inputs.filter_map(|theirs| table.column(&theirs.name)).filter(is_steady));
        }
        // A sum of floats differs in its last digits from one query to the next.
        let value = |column: &Column| match column.kind() {
            ColumnKind::Number => sql!(rounded, column = Sql(column.quoted())).render(self.dialect),
            _ => Ok(column.quoted()),
        };
        totals.filter(is_steady).chain(origins).map(value).collect()
    }

    /// What a new key ledger can start from. With two inputs, the batch column would not say which a row came from.
    pub fn seed(&self) -> Option<Seed<'_>> {
        let [feed] = self.feeds.as_slice() else { return None };
        // Keys that an older formula made would pass for rows that Bronze has lost.
        if !feed.is_new || feed.former.is_some() || feed.saved.former_by.is_some() {
            return None;
        }
        let (table, key, (columns, _)) =
            (self.table.as_ref()?, self.served_key(), feed.input.bronze.as_ref()?);
        let place = self.bronze_keys.iter().position(|key| *key == feed.input.key)?;
        let batch = self.column_for(&self.lineage.bronze[place], columns)?;
        let has_key = key.iter().all(|part| !sql_text::is_name(part) || table.column(part).is_some());
        if !has_key || columns.batch.kind() != batch.kind() {
            return None;
        }
        Some(Seed { table: &table.relation, batches: columns.by_column(batch), key })
    }
}
