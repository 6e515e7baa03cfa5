//! Counting a table batch by batch.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::long_lists::Known;
use crate::by_batch::ByBatch;
use crate::project::BronzeTable;
use crate::project::batches::{BatchCount, BatchCounts, NO_BATCH};
use crate::project::periods::Grain;
use crate::state::ledger::BatchEntries;
use crate::text;
use crate::warehouse::{
    Column, ColumnKind, Dialect, Relation, Row, Rows, Sql, Statement, Table, Warehouse, parse_time, sql,
};

/// dlt's only trace of when a row was loaded.
const DLT_LOAD_ID: &str = "_dlt_load_id";

/// The columns that a table is counted by. `batch_filters.rs` turns them into SQL.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BatchColumns {
    pub dialect: Dialect,
    pub batching: Batching,
    /// The batch column. With periods it is the load time, and with upserts the first column of the key.
    pub batch: Column,
    pub timestamp: Option<Column>,
    /// The load time is a dlt load id: in `timestamp`, or with none in `batch`.
    pub has_load_ids: bool,
    /// Every batch that there is, where that is known. A long list of them can then be written as ranges.
    #[serde(skip)]
    pub known: Known,
    /// A key whose hashes each count adds up, if it is not empty.
    #[serde(skip)]
    pub summed_key: Vec<String>,
    /// All the columns of a table that is appended to, for the sums of its rows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub summed: Vec<Column>,
    pub is_view: bool,
}

/// What puts a row in its batch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Batching {
    Column,
    Periods(Grain),
    /// All rows are one batch, and these columns tell them apart.
    Upserts(Vec<Column>),
}

impl BatchColumns {
    /// Checks a declaration against the table that it describes.
    pub fn of_bronze(dialect: Dialect, bronze: &BronzeTable, table: &Table) -> Result<Self> {
        let (name, settings) = (&bronze.name, &bronze.settings);
        let mut timestamp = timestamp_column(name, table, settings.timestamp_column.as_deref())?;
        let (batching, batch) = if let Some(grain) = settings.grain {
            (Batching::Periods(grain), timestamp.clone().context("a grain needs a timestamp column")?)
        } else if settings.is_upserted() {
            let key = settings.key.iter().map(|part| declared_column(name, table, "bronze_key", part));
            let key = key.collect::<Result<Vec<_>>>()?;
            let first = key.first().context("upsert needs a key")?.clone();
            (Batching::Upserts(key), first)
        } else {
            let batch = declared_column(name, table, "bronze_batch_column", &settings.batch_column);
            let advice = "If it has only a load time, set bronze_batch_grain. If it has no history, set bronze_lookup: true";
            (Batching::Column, batch.map_err(|error| anyhow!("{error} {advice}"))?)
        };
        let time = timestamp.as_ref().unwrap_or(&batch);
        let has_load_ids = time.kind() == ColumnKind::Text && time.name.eq_ignore_ascii_case(DLT_LOAD_ID);
        // A batch's own id cannot tell its new rows from its old.
        if has_load_ids && batching == Batching::Column && *time == batch {
            timestamp = None;
        }
        Ok(Self {
            dialect,
            batching,
            batch,
            timestamp,
            has_load_ids,
            known: Known::default(),
            summed_key: Vec::new(),
            summed: if settings.is_appended_to() { table.columns.clone() } else { Vec::new() },
            is_view: table.is_view,
        })
    }

    /// The columns of a table that has a batch column and no load time.
    pub fn without_time(dialect: Dialect, batch: &Column) -> Self {
        Self {
            dialect,
            batching: Batching::Column,
            batch: batch.clone(),
            timestamp: None,
            has_load_ids: false,
            known: Known::default(),
            summed_key: Vec::new(),
            summed: Vec::new(),
            is_view: false,
        }
    }

    /// The same batches in another table, which has `column` in place of [`Self::batch`].
    pub fn by_column(&self, column: &Column) -> Self {
        Self { batch: column.clone(), timestamp: None, summed_key: Vec::new(), ..self.clone() }
    }

    /// For a table, or a key ledger, that has no batches but those of these ledgers.
    pub fn knowing<'a>(&self, ledgers: impl IntoIterator<Item = &'a BatchEntries>) -> Self {
        Self { known: Known(ledgers.into_iter().cloned().collect()), ..self.clone() }
    }

    pub fn is_upserted(&self) -> bool {
        matches!(self.batching, Batching::Upserts(_))
    }

    pub fn grain(&self) -> Option<Grain> {
        match self.batching {
            Batching::Periods(grain) => Some(grain),
            _ => None,
        }
    }

    /// What to add to a failed count, which is where text that is not a time shows.
    pub fn could_not_count(&self, name: &str) -> String {
        match &self.timestamp {
            Some(column) if column.kind() == ColumnKind::Text && !self.has_load_ids => format!(
                "could not count {name}, whose bronze_timestamp_column, {}, is text that must spell a time",
                column.name
            ),
            _ => format!("could not count {name}"),
        }
    }

    pub fn count(&self, warehouse: &mut Warehouse, table: &Relation, filter: &str) -> Result<BatchCounts> {
        parse(&warehouse.run(self.query(table, filter, None))?)
    }

    /// Counts the rows of `table` that match `filter`, hashing `hashed` if given.
    pub fn query(&self, table: &Relation, filter: &str, hashed: Option<&[Column]>) -> Statement {
        let dialect = self.dialect;
        let extreme = |function: &str| {
            let column = self.timestamp.as_ref()?;
            // Converting the extreme is far cheaper than converting every row, but text sorts as text.
            let time = match column.kind() {
                ColumnKind::Text => format!("{function}({})", self.time_in(&column.quoted(), column)),
                _ => self.time_in(&format!("{function}({})", column.quoted()), column),
            };
            Some(Sql(dialect.text(&time, ColumnKind::Time)))
        };
        let (oldest, newest) = (extreme("min"), extreme("max"));
        let hash =
            hashed.map(|columns| dialect.hash_of_rows(columns)).or_else(|| self.sum_of_load_times()).map(Sql);
        let batch_id = Sql(self.row_id());
        let group = Sql(if self.is_upserted() { "1".to_owned() } else { self.value() });
        sql!(
            count_batches,
            table,
            group,
            batch_id,
            oldest,
            newest,
            hash,
            key = self.summed_key,
            filter = Sql(filter)
        )
    }

    /// Rows may land late in any period. This shows one that has taken the place of a lost row, where the count cannot.
    fn sum_of_load_times(&self) -> Option<String> {
        let column =
            self.grain().and(self.timestamp.as_ref()).filter(|column| column.kind() != ColumnKind::Date)?;
        // A plain sum would take 02:00 and 04:00 for twice 03:00. The engine's hash may change with its version.
        let count = self.dialect.microseconds(&self.time_in(&column.quoted(), column));
        Some(format!("cast(sum((mod({count}, 2147483647) + 1) * (mod({count}, 1000003) + 1)) as varchar)"))
    }

    /// `entries` under the ids that `present` has for the same batches. An id's text changes with its column's
    /// type: the DATE `2026-01-31` becomes the TIMESTAMP `2026-01-31 00:00:00`.
    pub fn respelled<T: Clone, U>(&self, entries: &ByBatch<T>, present: &ByBatch<U>) -> ByBatch<T> {
        let value = |id: &str| match self.batch.kind() {
            _ if self.batching != Batching::Column => None,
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
        if by_value.is_empty() {
            return entries.clone();
        }
        let mut respelled = ByBatch::new();
        for (id, entry) in entries {
            let is_gone = !present.contains_key(id);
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
}

pub fn parse(rows: &Rows) -> Result<BatchCounts> {
    let count = |row: Row| -> Result<_> {
        let span = Option::zip(row.get("oldest_text")?, row.get("newest_text")?);
        let (hash, key_sum) = (row.get("batch_hash")?, row.get("key_sum")?);
        Ok((id_in(&row)?, BatchCount { rows: row.get("batch_rows")?, span, hash, key_sum }))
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
