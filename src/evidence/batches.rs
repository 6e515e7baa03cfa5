//! Counting a table batch by batch.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::project::BronzeTable;
use crate::project::batches::{BatchCount, BatchCounts, NO_BATCH};
use crate::text;
use crate::warehouse::{
    Column, ColumnKind, Dialect, Relation, Row, Rows, Sql, Statement, Table, Warehouse, parse_time, sql,
};

/// The columns that a table is counted by.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BatchColumns {
    pub dialect: Dialect,
    pub batch: Column,
    pub timestamp: Option<Column>,
}

impl BatchColumns {
    /// Checks a declaration against the table that it describes.
    pub fn of_bronze(dialect: Dialect, bronze: &BronzeTable, table: &Table) -> Result<Self> {
        let settings = &bronze.settings;
        let batch = declared_column(&bronze.name, table, "bronze_batch_column", &settings.batch_column)
            .map_err(|error| {
                anyhow!("{error} If it has no batches, remove its bronze_load_strategy, or set bronze_lookup: true")
            })?;
        let timestamp = timestamp_column(&bronze.name, table, settings.timestamp_column.as_deref())?;
        Ok(Self { dialect, batch, timestamp })
    }

    /// The columns of a table that has a batch column and no load time.
    pub fn without_time(dialect: Dialect, batch: &Column) -> Self {
        Self { dialect, batch: batch.clone(), timestamp: None }
    }

    pub fn count(&self, warehouse: &mut Warehouse, table: &Relation, filter: &str) -> Result<BatchCounts> {
        parse(&warehouse.run(self.query(table, filter, None))?)
    }

    /// Counts the rows of `table` that match `filter`, hashing `hashed` if given.
    pub fn query(&self, table: &Relation, filter: &str, hashed: Option<&[Column]>) -> Statement {
        let Self { dialect, batch, timestamp } = self;
        let extreme = |function: &str| {
            let column = timestamp.as_ref()?;
            // Converting the extreme is far cheaper than converting every row, but text sorts as text.
            let time = match column.kind() {
                ColumnKind::Text => {
                    format!("{function}({})", dialect.utc(&column.quoted(), ColumnKind::Text))
                }
                kind => dialect.utc(&format!("{function}({})", column.quoted()), kind),
            };
            Some(Sql(dialect.text(&time, ColumnKind::Time)))
        };
        let (oldest, newest) = (extreme("min"), extreme("max"));
        let hash = hashed.map(|columns| Sql(dialect.hash_of_rows(columns)));
        let batch_id = Sql(self.id(&batch.quoted()));
        sql!(count_batches, table, batch, batch_id, oldest, newest, hash, filter = Sql(filter))
    }

    /// The batch id of `expression`, a value of the batch column's type.
    pub fn id(&self, expression: &str) -> String {
        self.dialect.text(expression, self.batch.kind())
    }

    /// `entries` under the ids that `present` has for the same batches. An id's text changes with its column's
    /// type: the DATE `2026-01-31` becomes the TIMESTAMP `2026-01-31 00:00:00`.
    pub fn respelled<T: Clone, U>(
        &self,
        entries: &BTreeMap<String, T>,
        present: &BTreeMap<String, U>,
    ) -> BTreeMap<String, T> {
        let value = |id: &str| match self.batch.kind() {
            ColumnKind::Date | ColumnKind::Time | ColumnKind::ZonedTime => {
                parse_time(id).ok().map(|time| time.to_string())
            }
            ColumnKind::Number if id.contains('.') => {
                Some(id.trim_end_matches('0').trim_end_matches('.').to_owned())
            }
            ColumnKind::Number => id.parse::<i128>().ok().map(|number| number.to_string()),
            ColumnKind::Text | ColumnKind::Other => None,
        };
        let unknown = present.keys().filter(|id| !entries.contains_key(*id));
        let mut by_value: BTreeMap<String, &String> =
            unknown.filter_map(|id| Some((value(id)?, id))).collect();
        let mut respelled = BTreeMap::new();
        for (id, entry) in entries {
            let is_gone = !by_value.is_empty() && !present.contains_key(id);
            let new_id = if is_gone { value(id).and_then(|value| by_value.remove(&value)) } else { None };
            respelled.insert(new_id.unwrap_or(id).clone(), entry.clone());
        }
        respelled
    }

    /// Orders batch ids as the column's type does.
    pub fn order(&self, left: &str, right: &str) -> Ordering {
        match (self.batch.kind(), left.parse::<f64>(), right.parse::<f64>()) {
            (ColumnKind::Number, Ok(a), Ok(b)) => a.total_cmp(&b).then_with(|| left.cmp(right)),
            _ => left.cmp(right),
        }
    }

    /// A condition that a row is in one of these batches.
    pub fn is_in<T: AsRef<str>>(&self, batches: impl IntoIterator<Item = T>) -> String {
        self.among(&self.batch.quoted(), batches)
    }

    /// As [`Self::is_in`], for ids that may come from a column of another type.
    pub fn among_ids<T: AsRef<str>>(&self, batches: impl IntoIterator<Item = T>) -> String {
        let batch = Column { data_type: "varchar".to_owned(), ..self.batch.clone() };
        Self { batch, ..self.clone() }.among(&self.id(&self.batch.quoted()), batches)
    }

    /// A condition that a row is in `batch` and was loaded after `moment`.
    pub fn after(&self, batch: &str, moment: Option<Timestamp>) -> String {
        let in_batch = self.is_in([batch]);
        let Some((column, moment)) = self.timestamp.as_ref().zip(moment) else { return in_batch };
        let time = self.dialect.utc(&column.quoted(), column.kind());
        format!("({in_batch} and {time} > {})", self.dialect.time_literal(moment))
    }

    /// A condition that `expression` is one of these batches, in a form that lets a scan skip the rest.
    pub fn among<T: AsRef<str>>(&self, expression: &str, batches: impl IntoIterator<Item = T>) -> String {
        let (null, named): (Vec<T>, Vec<T>) = batches.into_iter().partition(|id| id.as_ref() == NO_BATCH);
        let value = match self.batch.kind() {
            ColumnKind::ZonedTime => self.dialect.utc(expression, ColumnKind::ZonedTime),
            _ => expression.to_owned(),
        };
        match (named.is_empty(), null.is_empty()) {
            (true, true) => "false".to_owned(),
            (true, false) => format!("{expression} is null"),
            (false, true) => format!("{value} in ({})", self.dialect.literals(named)),
            (false, false) => {
                format!("({value} in ({}) or {expression} is null)", self.dialect.literals(named))
            }
        }
    }
}

pub fn parse(rows: &Rows) -> Result<BatchCounts> {
    let count = |row: Row| -> Result<_> {
        let span = Option::zip(row.get("oldest_text")?, row.get("newest_text")?);
        Ok((id_in(&row)?, BatchCount { rows: row.get("batch_rows")?, span, hash: row.get("batch_hash")? }))
    };
    rows.iter().map(count).collect::<Result<_>>().context("could not read the batch counts")
}

/// The batch id in a row's `batch_text` column.
pub fn id_in(row: &Row) -> Result<String> {
    Ok(row.get::<Option<String>>("batch_text")?.unwrap_or_else(|| NO_BATCH.to_owned()))
}

/// The column that `bronze_timestamp_column` names on `owner`, if it names one.
pub fn timestamp_column(owner: &str, table: &Table, name: Option<&str>) -> Result<Option<Column>> {
    let Some(name) = name else { return Ok(None) };
    let column = declared_column(owner, table, "bronze_timestamp_column", name)?;
    if matches!(column.kind(), ColumnKind::Number | ColumnKind::Other) {
        bail!(
            "{owner}: bronze_timestamp_column names {name}, which is a {}. Name a timestamp or date column",
            column.data_type
        );
    }
    Ok(Some(column))
}

fn declared_column(owner: &str, table: &Table, setting: &str, name: &str) -> Result<Column> {
    table.column(name).cloned().ok_or_else(|| {
        let columns: Vec<&str> = table.columns.iter().map(|column| column.name.as_str()).collect();
        anyhow!(
            "{owner}: {} has no column {name}. Set {setting} to the right one of {}.{}",
            table.relation.plain(),
            text::some_of(&columns),
            text::suggestion(name, columns.iter().copied())
        )
    })
}
