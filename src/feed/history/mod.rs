//! Whether a model needs the rows that Bronze has lost of a key, although the key has newer ones.
//!
//! A latest-wins model does not, and a total does. Unless its text settles that, the model is run over the key's
//! rows with and without stand-ins for the lost ones. If the results differ, the key is protected.

mod older_keys;
mod picks;

use anyhow::Result;

pub use older_keys::Comparison;
pub use picks::Reach;

use super::Feed;
use super::serve::{KeyLists, Model};
use crate::state::ledger::BatchEntries;
use crate::state::models::Coverage;
use crate::warehouse::{Column, ColumnKind, Sql, Statement, Table, Warehouse, sql, sql_text, values};
use picks::{Conditions, Reader};

/// What the input is called while the text is read.
const INPUT: &str = "bg_input";

/// How a stand-in differs from the key's oldest row, apart from being in the lost batch and older.
#[derive(Clone, Copy, PartialEq)]
enum StandIn {
    /// It has the table's own values, which are the lost row's if that row won.
    FromTable,
    /// It loses to every row, by whichever number the model ranks them.
    Lower,
    /// One for each of the key's rows, since the model may filter out the oldest.
    Same,
    Higher,
}

impl Feed {
    /// A query for the served keys that have, or may have, lost rows, each with the batch that they were in.
    pub(super) fn doubtful_keys(
        &self,
        lists: &KeyLists,
        model: &Model,
        entries: &BatchEntries,
        has_marks: bool,
        is_only_input: bool,
    ) -> Option<Statement> {
        let (columns, _) = self.input.bronze.as_ref()?;
        if self.input.batch_in_key().is_some() || !self.input.has_keys() || columns.is_upserted() {
            return None;
        }
        let lost = entries.iter().filter(|(_, entry)| entry.missing() > 0).map(|(batch, _)| batch);
        let any_key_lost = match self.saved.coverage {
            // The key ledger cannot say which keys the lost rows had, so any key of the table may have the newest.
            Coverage::Partial => lost.max_by(|a, b| columns.order(a, b)),
            Coverage::Seeded if model.aggregates => lost.min_by(|a, b| columns.order(a, b)),
            _ => None,
        };
        if !has_marks && any_key_lost.is_none() {
            return None;
        }
        let lost_batch = any_key_lost
            .map(|batch| Sql(columns.value_named(batch, &self.input.table.type_of(&columns.batch))));
        // Protecting such a key would keep a row that a reload took back, and no lost one.
        let mut withdrawn = None;
        let own_batch = self.own_column(model, &columns.batch).map(|column| Sql(column.quoted()));
        if is_only_input
            && !model.aggregates
            && any_key_lost.is_none()
            && let Some(own_batch) = own_batch.or(model.own_period.clone())
        {
            let (table, ledger) = (&model.table.relation, &self.objects.ledger);
            let (key, model_key) = (&self.input.by, &model.key);
            withdrawn = Some(sql!(keys_whose_row_was_withdrawn, key, model_key, own_batch, table, ledger));
        }
        let (missing, served) = (has_marks.then_some(&self.objects.missing), &lists.served);
        Some(sql!(
            doubtful_keys,
            key = self.input.by,
            missing,
            served,
            lost_batch,
            older = (!self.saved.older_keys.is_unlisted()).then_some(&self.objects.older),
            withdrawn,
            own_keys = model.own_keys(),
            only_own = model.is_refilled
        ))
    }

    /// Lists, as `lists.protected`, the `doubtful` keys whose result depends on their lost rows.
    pub(super) fn list_keys_that_need_history(
        &self,
        warehouse: &mut Warehouse,
        lists: &KeyLists,
        model: &Model,
        feeds: &[Feed],
        entries: &BatchEntries,
        doubtful: &Statement,
    ) -> Result<()> {
        let dialect = warehouse.dialect;
        let can_try = !self.input.has_versions
            && !self.input.through.has_several_filters
            && !model.totalled_elsewhere.contains(&self.input.key);
        let Some(conditions) = self.conditions(model)?.filter(|_| can_try) else {
            // No trial could show that the lost rows added nothing, made no version, or passed none of the filters.
            let every_key =
                sql!(keys_that_may_need_history, key = self.input.by, doubtful, only_repeated = false);
            return lists.protect(warehouse, vec![every_key]);
        };
        let run_over = |has_stand_ins: bool| -> Result<Sql> {
            let mut query = model.sql.to_owned();
            for feed in feeds {
                let stand_ins =
                    if feed.input.key == self.input.key { self.stand_ins(model) } else { Vec::new() };
                let own = Vec::from_iter(
                    self.input.table.columns.iter().map(|column| self.own_column(model, column)),
                );
                let (table, key, batch) = (&feed.frozen, &feed.input.by, self.input.batch_column());
                let rows = sql!(
                    rows_with_stand_ins,
                    table,
                    key,
                    batch,
                    doubtful,
                    stand_ins,
                    has_stand_ins,
                    passes = feed.input.through.filter.as_ref().map(Sql),
                    own,
                    model_table = model.table.relation,
                    model_key = model.key
                );
                query = sql_text::redirect(dialect, &query, &feed.view, &rows.render(dialect)?, "bg_probed")?;
            }
            Ok(Sql(sql_text::subquery(&query)))
        };
        let (key, own_keys) = (&self.input.by, model.own_keys());
        let only_repeated = !model.aggregates;
        let emptied =
            sql!(keys_with_no_rows_left, table = self.frozen, key, doubtful, own_keys, only_repeated);
        if !sql_text::aggregates_selectively(dialect, model.sql) {
            let volatile =
                Vec::from_iter(model.volatile_columns.iter().filter_map(|name| model.table.column(name)));
            let rank = |(column, is_descending): &(&Column, bool)| {
                let (lower, higher) = if *is_descending { ("<", ">") } else { (">", "<") };
                values![*column, Sql(lower), Sql(higher)]
            };
            let rankings = conditions.rankings.iter().map(|ranking| Vec::from_iter(ranking.iter().map(rank)));
            let differing = sql!(
                keys_that_differ,
                key = model.key,
                with_stand_ins = run_over(true)?,
                doubtful,
                own_keys,
                every_row_counts =
                    model.aggregates || model.filters_before_ranking || !sql_text::ranks(dialect, model.sql),
                without_them = run_over(false)?,
                volatile,
                model_table = model.table.relation,
                rankings = Vec::from_iter(rankings),
                filled = conditions.filled,
                joined = conditions.joined
            );
            let mut queries = vec![differing, emptied];
            let (table, batch) = (&self.frozen, self.input.batch_column());
            for column in conditions.unheld {
                queries.push(sql!(keys_from_purged_times, key, doubtful, own_keys, table, column, batch));
            }
            if conditions.is_unprovable && model.is_replayed_unedited {
                queries.push(sql!(keys_without_changes, key, doubtful, pending = self.objects.pending));
            }
            let lost = entries.values().filter(|entry| entry.missing() > 0);
            if let Some(last_lost_load) = lost.filter_map(|entry| Some(entry.span?.1)).max()
                && let Some(time) =
                    self.input.timestamp.as_ref().filter(|time| conditions.newest_by.contains(time))
            {
                let is_later = Sql(dialect.between(time, last_lost_load, None));
                queries.push(sql!(keys_loaded_before_lost_rows, key, doubtful, table, is_later));
            }
            let listed = lists.protect(warehouse, queries);
            if listed.is_ok() || warehouse.has_aborted() {
                return listed;
            }
        }
        // The model cannot be tried, or rejects a stand-in. Only one that gives a key one row, and adds nothing up, is followed.
        let queries = vec![sql!(keys_that_may_need_history, key, doubtful, own_keys, only_repeated)];
        lists.protect(warehouse, queries)
    }

    /// Which rows the model takes together, as far as `sql` shows.
    pub fn reach(&self, sql: &str, key: &[String]) -> Result<Reach> {
        Ok(self.reader(key, Vec::new()).reach(&self.reading_by_name(sql)?, INPUT))
    }

    /// How the model picks one of a key's rows, by the columns of its `table`. `None` where any older row may count.
    pub fn picks<'a>(
        &'a self,
        sql: &str,
        key: &[String],
        table: &'a Table,
    ) -> Result<Option<Conditions<'a>>> {
        Ok(self.reader(key, table.columns.iter().collect()).conditions(&self.reading_by_name(sql)?, INPUT))
    }

    /// What the model's text asks of a key that has lost rows. `None` where any of those may count.
    fn conditions<'a>(&'a self, model: &Model<'a>) -> Result<Option<Conditions<'a>>> {
        let is_volatile =
            |own: &Column| model.volatile_columns.iter().any(|name| name.eq_ignore_ascii_case(&own.name));
        let own = model.table.columns.iter().filter(|own| !is_volatile(own)).collect();
        Ok(self.reader(&model.key, own).conditions(&self.reading_by_name(model.sql)?, INPUT))
    }

    fn reading_by_name(&self, sql: &str) -> Result<String> {
        sql_text::redirect(self.input.dialect, sql, &self.view, INPUT, "bg_probed")
    }

    fn reader<'a>(&'a self, model_key: &[String], own: Vec<&'a Column>) -> Reader<'a> {
        let dialect = self.input.dialect;
        let key = model_key.iter().chain(&self.input.by).filter(|part| sql_text::is_name(part));
        let batch = self.input.batch_column();
        let batch_names =
            batch.into_iter().flat_map(|batch| [vec![&*batch.name], self.input.names_of(batch)].concat());
        Reader {
            dialect,
            input_columns: &self.input.table.columns,
            key: key.flat_map(|part| sql_text::words(dialect, part)).collect(),
            batch: batch_names.map(str::to_lowercase).collect(),
            newest: batch.into_iter().chain(&self.input.timestamp).collect(),
            own,
        }
    }

    /// The table's column that has the same values, by its name and kind, unless the model may well have written another value there.
    fn own_column<'a>(&self, model: &Model<'a>, column: &Column) -> Option<&'a Column> {
        let own = self.input.names_of(column).into_iter().find_map(|name| {
            let aliases = sql_text::aliases(self.input.dialect, model.sql, name);
            model.table.column(name).or_else(|| aliases.iter().find_map(|alias| model.table.column(alias)))
        })?;
        let is_alike = match (own.kind(), column.kind()) {
            (ColumnKind::Date, ColumnKind::Time | ColumnKind::ZonedTime) => true,
            (ColumnKind::Other, _) => own.data_type == column.data_type,
            (own, input) => own == input,
        };
        let is_volatile = model.volatile_columns.iter().any(|name| name.eq_ignore_ascii_case(&own.name));
        (is_alike && !is_volatile && self.input.timestamp.as_ref() != Some(column)).then_some(own)
    }

    /// A select list for each stand-in, in the order that `rows_with_stand_ins` expects.
    fn stand_ins(&self, model: &Model) -> Vec<Vec<Sql>> {
        let mut kinds = vec![StandIn::FromTable, StandIn::Lower];
        if model.aggregates {
            kinds.extend([StandIn::Same, StandIn::Higher]);
        }
        let columns = self.input.table.columns.iter().enumerate();
        kinds
            .iter()
            .map(|kind| {
                columns
                    .clone()
                    .map(|(place, column)| Sql(self.stand_in(model, *kind, place, column)))
                    .collect()
            })
            .collect()
    }

    fn stand_in(&self, model: &Model, kind: StandIn, place: usize, column: &Column) -> String {
        let name = format!("bg_input.{}", column.quoted());
        let key = sql_text::each(self.input.by.len(), ", ", |n| format!("bg_doubt.bg_k{n}"));
        let (least, most) = (
            format!("min({name}) over (partition by {key})"),
            format!("max({name}) over (partition by {key})"),
        );
        let periods = self
            .input
            .bronze
            .as_ref()
            .map(|(columns, _)| columns)
            .filter(|columns| columns.grain().is_some());
        let is_batch = self.input.batch_column() == Some(column);
        if is_batch && periods.is_none() {
            return "bg_doubt.bg_batch".to_owned();
        }
        if self.input.is_behind_key(column) {
            return name;
        }
        if kind == StandIn::FromTable && self.own_column(model, column).is_some() {
            return format!("case when bg_own.bg_found = 1 then bg_own.bg_own{place} else {name} end");
        }
        let is_time = column.kind().is_time();
        if kind == StandIn::FromTable && !is_time && self.input.is_behind_filter(column) {
            // It must get through the view to show anything.
            return name;
        }
        let is_load_time = self.input.timestamp.as_ref() == Some(column);
        let mut batch =
            self.input.batch_column().map(|batch| format!("bg_input.{}", batch.quoted())).unwrap_or_default();
        if let Some(periods) = periods {
            batch = periods.value_of(&batch);
        }
        let step = if column.kind() == ColumnKind::Date { "1" } else { "interval '1 second'" };
        match (column.kind(), kind) {
            // Any text that sorts before the key's own would do, but the model may have to read it as a time.
            (ColumnKind::Text, _) if is_batch => format!("min({name}) over ()"),
            (_, _) if is_batch => format!(
                "case when bg_doubt.bg_batch > max({batch}) over (partition by {key}) then {most} + {step} \
                 when bg_doubt.bg_batch is not null then {least} - {step} end"
            ),
            // A lost batch that is newer than all of the key's rows was also loaded after them.
            (ColumnKind::Date | ColumnKind::Time | ColumnKind::ZonedTime, _) if is_load_time => format!(
                "case when bg_doubt.bg_batch > max({batch}) over (partition by {key}) then {most} + {step} else {least} - {step} end"
            ),
            (ColumnKind::Date | ColumnKind::Time | ColumnKind::ZonedTime, _) => format!("{least} - {step}"),
            (ColumnKind::Number, StandIn::Higher) => format!("coalesce({most}, 0) + 1"),
            // An unsigned number has nothing below zero.
            (ColumnKind::Number, StandIn::Lower | StandIn::FromTable)
                if column.data_type.starts_with('U') =>
            {
                format!("greatest({least}, 1) - 1")
            }
            (ColumnKind::Number, StandIn::Lower | StandIn::FromTable) => format!("{least} - 1"),
            // Another key's text is sure to be a value that the model accepts.
            (ColumnKind::Text, StandIn::Lower) => format!("min({name}) over ()"),
            (ColumnKind::Text, StandIn::Higher) if !is_load_time => format!("max({name}) over ()"),
            _ => name,
        }
    }
}
