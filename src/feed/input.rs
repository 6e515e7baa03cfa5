//! An input of `read()`, with its declarations checked against its table.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};

use super::Hashing;
use super::through::Through;
use crate::evidence::batches::{self, BatchColumns, Batching};
use crate::evidence::sources;
use crate::project::{Bronze, Node, Project};
use crate::route::reading::Reading;
use crate::state::{self, State};
use crate::text;
use crate::warehouse::{Bind, Column, ColumnKind, Dialect, Relation, Sql, Statement, Table, sql, sql_text};

pub struct Input {
    pub dialect: Dialect,
    pub label: String,
    /// The state's key for it.
    pub key: String,
    pub table: Table,
    /// Over the table's own columns, whatever views the model reads it through.
    pub by: Vec<String>,
    pub exact: bool,
    /// The model's columns that `by` gives.
    pub model_key: Vec<String>,
    pub has_versions: bool,
    pub through: Through,
    /// `None` for an incremental model.
    pub bronze: Option<(BatchColumns, Bronze)>,
    /// What a replay filters on.
    pub timestamp: Option<Column>,
}

impl Input {
    pub fn new(
        project: &Project,
        state: &State,
        model: &Node,
        reading: &Reading,
        catalogue: &BTreeMap<Relation, Table>,
    ) -> Result<Self> {
        let (node, dialect) = (project.node(&reading.input)?, project.target.dialect);
        let (relation, label) = (project.relation(node)?, node.label());
        let table = sources::existing(dialect, catalogue, &relation, &label)?.clone();
        // `dbt clone` makes a view of an incremental model where it cannot clone its table.
        ensure!(
            !table.is_view || node.is_incremental(),
            "read() cannot follow {label}: {} is a view. Read the table behind it",
            relation.plain()
        );
        let mut bronze = None;
        let timestamp = if node.source_name.is_some()
            && let Some(declared) = project.bronze(node)?
        {
            let columns = BatchColumns::of_bronze(dialect, &declared, &table)?;
            bronze.insert((columns, declared.settings)).0.timestamp.clone()
        } else {
            batches::timestamp_column(&label, &table, node.model_settings()?.timestamp_column.as_deref())?
        };
        let has_versions = !reading.per.is_empty();
        let mut input = Self {
            dialect,
            label,
            key: state.key(&relation),
            table,
            by: reading.by.clone(),
            exact: reading.exact,
            model_key: if has_versions { reading.per.clone() } else { model.key() },
            has_versions,
            through: Through::default(),
            bronze,
            timestamp,
        };
        input.trace_views(reading)?;
        if input.has_keys() {
            input.check_key()?;
            input.check_session(model)?;
        }
        input.check_upserts()?;
        Ok(input)
    }

    fn check_key(&self) -> Result<()> {
        let is_absent = |part: &&String| sql_text::is_name(part) && self.table.column(part).is_none();
        let Some(absent) = self.by.iter().find(is_absent) else { return Ok(()) };
        let columns: Vec<&str> = self.table.columns.iter().map(|column| column.name.as_str()).collect();
        bail!(
            "{} has no column {absent}. Tell read() which of its columns ({}) give the model's unique_key: \
             read(…, by=[…]).{}",
            self.label,
            text::some_of(&columns),
            text::suggestion(absent, columns.iter().copied())
        )
    }

    /// The pre-hook finds the changed keys before the model's own settings take effect, and `status` never has them.
    fn check_session(&self, model: &Node) -> Result<()> {
        for part in self.by.iter().filter(|part| self.table.column(part).is_none()) {
            let words = sql_text::words(self.dialect, part);
            let has_column = |kinds: &[ColumnKind]| {
                let mut columns = self.table.columns.iter().filter(|column| kinds.contains(&column.kind()));
                columns.any(|column| words.contains(&column.name.to_lowercase()))
            };
            let has_word =
                |ends: &[&str]| words.iter().any(|word| ends.iter().any(|end| word.ends_with(end)));
            let goes_by_zone =
                has_column(&[ColumnKind::ZonedTime]) || has_word(&["tz", "zone", "to_timestamp"]);
            let goes_by_calendar = has_column(&[ColumnKind::Date, ColumnKind::Time, ColumnKind::ZonedTime])
                || has_word(&["date", "time", "timestamp", "tz"]);
            let setting = if goes_by_zone && model.sets_time_zone_after_guard() {
                "the time zone"
            } else if goes_by_calendar && model.sets_calendar_after_guard() {
                "a format or a calendar"
            } else {
                continue;
            };
            bail!(
                "read() cannot follow {} by {part}: {} sets {setting} in its sql_header or a pre-hook, and the changed \
                 keys are found before that. Remove the setting, and name the zone or the format in the key itself",
                self.label,
                model.place()
            );
        }
        Ok(())
    }

    /// Whether changes are followed key by key. A model has no batches, so its changes always are.
    pub fn has_keys(&self) -> bool {
        self.exact || self.bronze.is_none()
    }

    /// Without one, the input is compared with the ledgers in every run.
    pub fn has_stream(&self) -> bool {
        self.dialect.capabilities().has_streams && !self.table.is_view
    }

    /// False with `bronze_stream: false`.
    pub(super) fn wants_stream(&self) -> bool {
        self.bronze.as_ref().is_none_or(|(_, settings)| settings.allows_stream)
    }

    /// The columns whose values the feed's own tables hold.
    pub fn stored_columns(&self) -> Vec<&str> {
        let upsert_key = self.upserted().map_or(&[][..], |(_, key)| key);
        let is_stored = |column: &&Column| self.is_behind_key(column) || upsert_key.contains(column);
        self.table.columns.iter().filter(is_stored).map(|column| column.name.as_str()).collect()
    }

    /// The batch column and its place in the key, if it is part of it.
    pub fn batch_in_key(&self) -> Option<(&BatchColumns, usize)> {
        let (columns, _) = self.bronze.as_ref().filter(|(columns, _)| !columns.is_upserted())?;
        Some((columns, self.by.iter().position(|part| self.table.column(part) == Some(&columns.batch))?))
    }

    pub(super) fn batch_column(&self) -> Option<&Column> {
        self.bronze.as_ref().map(|(columns, _)| &columns.batch)
    }

    fn batch_value(&self) -> Option<Sql> {
        self.bronze.as_ref().map(|(columns, _)| Sql(columns.value()))
    }

    /// A query for the batch and the key of each row of `table` that matches `filter`.
    pub(super) fn keys(&self, table: &Relation, filter: &str) -> Statement {
        sql!(input_keys, table, batch = self.batch_value(), key = self.by, filter = Sql(filter))
    }

    /// As [`Self::keys`], grouped into rows of the key ledger.
    pub(super) fn as_ledger_rows(
        &self,
        table: impl Bind,
        filter: &str,
        hashing: Option<&Hashing>,
    ) -> Statement {
        let (hash, basis) = hashing.map(|hashing| (Sql(&hashing.aggregate), &hashing.basis)).unzip();
        let (newest_load_time, batch, key) = (self.newest_load_time().map(Sql), self.batch_value(), &self.by);
        sql!(
            input_as_ledger_rows,
            table,
            batch,
            key,
            key_parts = key.len(),
            filter = Sql(filter),
            hash,
            basis,
            newest_load_time
        )
    }

    /// An aggregate that the key ledger keeps in `bg_hash`, where rows are appended and none is hashed. A recalled row may
    /// make up the count of a newer one that is lost, and this shows it.
    pub(super) fn newest_load_time(&self) -> Option<String> {
        let (columns, settings) = self.bronze.as_ref()?;
        if settings.reloads() || settings.is_upserted() || self.needs_hashes() {
            return None;
        }
        Some(self.dialect.microseconds(&format!("max({})", columns.load_time()?)))
    }

    /// Whether a changed batch can be served without looking at any other.
    pub fn needs_no_history(&self) -> bool {
        !self.has_keys() || self.batch_in_key().is_some()
    }

    /// Whether a reload can leave every load time as it was.
    pub fn needs_hashes(&self) -> bool {
        self.timestamp.as_ref().is_none_or(|column| column.kind() == ColumnKind::Date)
    }

    /// Whether every row of a key ledger that was made for other column types can be cast to today's.
    pub(super) fn can_take_over(&self, ledger: &Table) -> bool {
        let fits = |ours: &str, now: Option<&Column>| match ledger
            .column(ours)
            .map(Column::kind)
            .zip(now.map(Column::kind))
        {
            Some((then, now)) => then == now || (then.is_time() && now.is_time()),
            None => false,
        };
        let key_fits =
            self.by.iter().enumerate().all(|(n, part)| {
                !sql_text::is_name(part) || fits(&format!("bg_k{n}"), self.table.column(part))
            });
        let batch_fits = match self.bronze.as_ref().map(|(columns, _)| &columns.batching) {
            Some(Batching::Periods(_)) => ledger.column("bg_batch").is_some_and(|ours| ours.kind().is_time()),
            // A key's text changes with its type.
            Some(Batching::Upserts(_)) => false,
            Some(Batching::Column) => fits("bg_batch", self.batch_column()),
            None => ledger.column("bg_batch").is_none(),
        };
        self.has_keys() && batch_fits && key_fits
    }

    pub(super) fn is_behind_key(&self, column: &Column) -> bool {
        self.by.iter().any(|part| match sql_text::is_name(part) {
            true => self.table.column(part) == Some(column),
            false => sql_text::names(
                self.dialect,
                &part.replace('"', "").to_lowercase(),
                &column.name.to_lowercase(),
            ),
        })
    }

    /// It changes with the type of any column behind the key, which the feed's tables could not hold.
    pub fn object_suffix(&self, table_key: &str) -> String {
        let batch = self.batch_column();
        let is_behind = |column: &&Column| batch == Some(column) || self.is_behind_key(column);
        let typed = |column: &'_ Column| {
            (column.name.clone(), (column.data_type.clone(), self.table.digits.get(&column.name)))
        };
        let types: BTreeMap<_, _> = self.table.columns.iter().filter(is_behind).map(typed).collect();
        let batch = batch.map(|column| &column.name);
        let mut identity = serde_json::json!([table_key, self.key, self.by, types, batch, self.has_keys()]);
        match self.bronze.as_ref().map(|(columns, _)| &columns.batching) {
            // A ledger is carried from one grain to another in place.
            Some(Batching::Periods(_)) => identity = serde_json::json!([identity, "periods"]),
            Some(Batching::Upserts(key)) => {
                identity = serde_json::json!([identity, Vec::from_iter(key.iter().map(typed))]);
            }
            _ => {}
        }
        // A view that becomes a table needs a stream, and so a new feed.
        let kind = if self.table.is_view { " view" } else { "" };
        state::object_suffix(&about(table_key, &self.key), &format!("{identity}{kind}"))
    }
}

/// `model__input`, for people who browse the state schema.
pub fn about(table_key: &str, input_key: &str) -> String {
    [table_key, input_key].map(|key| key.rsplit('.').next().unwrap_or(key)).join("__")
}
