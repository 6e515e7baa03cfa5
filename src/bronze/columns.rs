//! The table that a load writes to, and how a file's columns match it.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail, ensure};

use super::{Refusal, batch};
use crate::evidence::census::BatchColumns;
use crate::project::BronzeTable;
use crate::text;
use crate::warehouse::{Column, Dialect, Relation, Table};

pub const MAX_COLUMNS: usize = 5_000;

#[derive(Clone, Debug)]
pub struct Destination {
    pub relation: Relation,
    pub exists: bool,
    /// The two columns that a load stamps.
    pub stamps: BatchColumns,
    /// The rest: the table's own, and after them those that this load adds.
    data: Vec<Column>,
    own: usize,
    may_add: bool,
    filled: HashSet<usize>,
    timestamp_supplied: bool,
}

/// What becomes of one column of a file.
#[derive(Clone, Debug, PartialEq)]
pub enum Use {
    Fills(Column),
    /// The file's own batch column, which must agree with the load.
    NamesBatch,
    /// The timestamp column, which takes the time of the load instead.
    Overwritten,
}

/// What names are matched by: letter case and the spaces around them do not count.
pub fn key(name: &str) -> String {
    name.trim().to_lowercase()
}

impl Destination {
    pub fn new(
        dialect: Dialect,
        bronze: &BronzeTable,
        table: Option<&Table>,
        batch_id: &str,
        add_columns: bool,
    ) -> Result<Self> {
        let declared = |name: &str, data_type: &str| Column {
            name: dialect.fold(name.trim_matches('"')),
            data_type: data_type.to_owned(),
        };
        let stamps = match table {
            Some(table) if table.is_view => {
                bail!("{} is a view, and only a table can be loaded", table.relation.plain())
            }
            Some(table) => BatchColumns::of_bronze(dialect, bronze, table)?,
            None => BatchColumns {
                dialect,
                batch: declared(&bronze.settings.batch_column, batch::type_for(batch_id)),
                timestamp: bronze
                    .settings
                    .timestamp_column
                    .as_deref()
                    .map(|name| declared(name, dialect.capabilities().time_type)),
            },
        };
        let is_data =
            |column: &&Column| **column != stamps.batch && Some(*column) != stamps.timestamp.as_ref();
        let data: Vec<Column> =
            table.iter().flat_map(|table| &table.columns).filter(is_data).cloned().collect();
        Ok(Self {
            relation: bronze.relation.clone(),
            exists: table.is_some(),
            stamps,
            own: data.len(),
            may_add: add_columns || data.is_empty(),
            data,
            filled: HashSet::new(),
            timestamp_supplied: false,
        })
    }

    /// The table's columns before this load, without the stamped ones.
    pub fn own_columns(&self) -> &[Column] {
        &self.data[..self.own]
    }

    pub fn added(&self) -> &[Column] {
        &self.data[self.own..]
    }

    /// The batch column and the timestamp column, where that is another one.
    pub fn stamped(&self) -> impl Iterator<Item = &Column> {
        let batch = &self.stamps.batch;
        [batch]
            .into_iter()
            .chain(self.stamps.timestamp.iter().filter(move |column| column.name != batch.name))
    }

    /// Matches the columns found in `place` by name, adding those that are new if it may.
    pub fn admit(&mut self, place: &str, found: &[Column]) -> Result<Vec<Use>> {
        ensure!(
            found.len() <= MAX_COLUMNS,
            "{place} has {}, and the limit is {}",
            text::count(found.len(), "column"),
            text::number(MAX_COLUMNS as u64)
        );
        let positions: HashMap<String, usize> =
            self.data.iter().enumerate().map(|(position, column)| (key(&column.name), position)).collect();
        let (width, mut seen) = (self.data.len(), HashSet::new());
        let mut uses = Vec::new();
        for column in found {
            let name = key(&column.name);
            ensure!(seen.insert(name.clone()), "{place} has two columns named {name}. Rename one of them");
            uses.push(if name == key(&self.stamps.batch.name) {
                Use::NamesBatch
            } else if self.stamps.timestamp.as_ref().is_some_and(|stamp| name == key(&stamp.name)) {
                self.timestamp_supplied = true;
                Use::Overwritten
            } else {
                let position = positions.get(&name).copied().unwrap_or_else(|| {
                    self.data.push(Column { name: column.name.trim().to_owned(), ..column.clone() });
                    self.data.len() - 1
                });
                self.filled.insert(position);
                Use::Fills(self.data[position].clone())
            });
        }
        if self.data.len() > width && !self.may_add {
            return Err(self.new_columns(place));
        }
        Ok(uses)
    }

    fn new_columns(&self, place: &str) -> anyhow::Error {
        let names: Vec<&str> = self.added().iter().map(|column| column.name.as_str()).collect();
        let message = format!(
            "{place} has {} that {} lacks: {}.{} Pass --add-columns to add {}",
            text::count(names.len(), "column"),
            self.relation.plain(),
            text::some_of(&names),
            text::suggestion(names[0], self.unfilled()),
            if names.len() == 1 { "it" } else { "them" },
        );
        Refusal::error("new-columns", message)
    }

    fn unfilled(&self) -> Vec<&str> {
        let columns = self.own_columns().iter().enumerate();
        columns
            .filter(|(position, _)| !self.filled.contains(position))
            .map(|(_, column)| &*column.name)
            .collect()
    }

    pub fn warnings(&self) -> Vec<String> {
        let unfilled = self.unfilled();
        let absent = (!self.filled.is_empty() && !unfilled.is_empty())
            .then(|| format!("no file has {}, which will be NULL or the default", text::some_of(&unfilled)));
        let overwritten = self.stamps.timestamp.as_ref().filter(|_| self.timestamp_supplied).map(|column| {
            format!(
                "{} takes the time of this load, not the files' values, since it is the bronze_timestamp_column",
                column.name
            )
        });
        absent.into_iter().chain(overwritten).collect()
    }

    /// The statements that create the table, or add its new columns.
    pub fn definition(&self) -> Vec<String> {
        let table = &self.relation;
        let define = |column: &Column| format!("{} {}", column.quoted(), column.data_type);
        if self.exists {
            let add = |column| format!("alter table {table} add column {}", define(column));
            return self.added().iter().map(add).collect();
        }
        let columns: Vec<String> = self.data.iter().chain(self.stamped()).map(define).collect();
        vec![format!("create table if not exists {table} ({})", columns.join(", "))]
    }
}
