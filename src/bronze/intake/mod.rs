//! What a table's own rows show of the batches that it has taken in.
//!
//! These queries run inside the model's transaction, so they use only columns that the catalogue lists,
//! and no cast that could fail.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::evidence::batches::{self, BatchColumns};
use crate::project::Node;
use crate::project::batches::{BatchCount, BatchCounts, batch_time, load_id_time};
use crate::route::intake::{self, Evidence};
use crate::state::intake::{Doubt, Reason};
use crate::state::ledger::BatchEntries;
use crate::warehouse::{Column, Relation, Sql, Table, Warehouse, sql};

/// A Bronze table, as one model's batch ledger has it.
pub struct Input<'a> {
    pub table: &'a Table,
    pub columns: BatchColumns,
    pub entries: &'a BatchEntries,
}

/// What is left of an input's batch ids and load times in a table below it.
#[derive(Default)]
pub struct Traces {
    /// `None` where the table has no such column, or fills it with something else.
    batches: Option<BatchCounts>,
    highest_batch: Option<String>,
    newest_load: Option<Timestamp>,
}

/// A batch's first and last event, and the days that have any.
pub struct Events {
    pub span: (Timestamp, Timestamp),
    pub days: BTreeSet<Date>,
}

/// The column of this name, if it holds times.
pub fn time_column<'a>(table: &'a Table, name: &str) -> Option<&'a Column> {
    let column = table.column(name)?;
    column.kind().is_time().then_some(column)
}

/// Bronze's column for the event time that one of `nodes` names.
pub fn event_column<'a>(bronze: &'a Table, nodes: &[&Node]) -> Option<&'a Column> {
    nodes.iter().find_map(|node| time_column(bronze, node.config.event_time.as_deref()?))
}

impl Input<'_> {
    pub fn traces(
        &self,
        warehouse: &mut Warehouse,
        table: &Table,
        batch: Option<&Column>,
        doubts: &[Doubt],
    ) -> Result<Traces> {
        let dialect = warehouse.dialect;
        let timestamp = self.columns.timestamp.as_ref().and_then(|column| time_column(table, &column.name));
        let mut traces = Traces::default();
        if let Some(batch) = batch {
            let timestamp = if self.columns.grain().is_some() { Some(batch) } else { timestamp };
            let columns = BatchColumns { timestamp: timestamp.cloned(), ..self.columns.by_column(batch) };
            // Most often the table has all of a few new batches, and the rest of it need not be read.
            let mut own = BatchCounts::new();
            if doubts.len() < self.entries.len().min(1_000) {
                own = columns.count(
                    warehouse,
                    &table.relation,
                    &columns.among_ids(doubts.iter().map(|doubt| &doubt.batch)),
                )?;
            }
            if own.len() < doubts.len() {
                own = columns.count(warehouse, &table.relation, "true")?;
            }
            let is_empty = own.is_empty();
            own.retain(|batch, _| self.entries.contains_key(batch));
            // A column of the same name may hold the time of the model's own run, which is always later.
            let is_load_time = |(batch, count): (&String, &BatchCount)| {
                Option::zip(count.span, self.entries[batch].span)
                    .is_some_and(|(own, bronze)| own.1 <= bronze.1)
            };
            if !own.iter().any(is_load_time) {
                own.values_mut().for_each(|count| count.span = None);
            }
            if is_empty || !own.is_empty() {
                traces.highest_batch = own
                    .keys()
                    .filter(|batch| intake::has_rank(batch))
                    .max_by(|a, b| self.columns.order(a, b))
                    .cloned();
                traces.batches = Some(own);
                return Ok(traces);
            }
        }
        if let Some(column) = timestamp {
            let newest = dialect.utc(&format!("max({})", column.quoted()), column.kind());
            traces.newest_load =
                match warehouse.run(sql!(newest_load_time, table = table.relation, newest))?.value()? {
                    None => Some(Timestamp::MIN),
                    Some(newest) if self.has_load_at(newest) => Some(newest),
                    Some(_) => None,
                };
        }
        Ok(traces)
    }

    /// Whether `table` has a row of the highest of the doubted batches. It need not be read in full for that.
    pub fn has_reached_all(
        &self,
        warehouse: &mut Warehouse,
        table: &Table,
        batch: &Column,
        doubts: &[Doubt],
    ) -> Result<bool> {
        let ranked = doubts.iter().map(|doubt| &doubt.batch).filter(|batch| intake::has_rank(batch));
        let Some(highest) = ranked.max_by(|a, b| self.columns.order(a, b)) else { return Ok(true) };
        let columns = BatchColumns { batch: batch.clone(), ..self.columns.clone() };
        let is_same_type = batch.data_type == self.columns.batch.data_type;
        let filter = Sql(if is_same_type { columns.is_in([highest]) } else { columns.among_ids([highest]) });
        Ok(warehouse.count(sql!(has_batch, table = table.relation, filter))? > 0)
    }

    fn has_load_at(&self, moment: Timestamp) -> bool {
        self.entries
            .values()
            .flat_map(|entry| entry.span)
            .any(|(oldest, newest)| oldest <= moment && moment <= newest)
    }

    /// `is_shared` says that the table's batch ids may be those of another input.
    pub fn evidence(&self, traces: &Traces, doubt: &Doubt, is_shared: bool) -> Evidence {
        let entry = &self.entries[&doubt.batch];
        let mut evidence = Evidence { has_grown: doubt.before.is_some(), ..Evidence::default() };
        if let Some(batches) = &traces.batches {
            let own = batches.get(&doubt.batch);
            if !is_shared {
                evidence.holds = intake::holds(doubt, entry, own);
                if intake::has_rank(&doubt.batch) {
                    let highest = traces.highest_batch.as_ref();
                    evidence.has_reached = Some(
                        highest.is_some_and(|highest| self.columns.order(highest, &doubt.batch).is_ge()),
                    );
                }
            } else if entry.span.is_some() && own.is_some_and(|own| own.span == entry.span) {
                evidence.holds = intake::holds(doubt, entry, own);
            }
        } else if let (Some(newest), Some((oldest, _)), false) = (traces.newest_load, entry.span, is_shared) {
            evidence.has_reached = Some(newest >= oldest);
            // With no batch column in the table, a filter cannot have skipped the batch for its id.
            if doubt.reason == (Reason::Late { has_newest_load: true })
                && entry.span.is_some_and(|span| newest >= span.1)
            {
                evidence.holds = Some(true);
            }
            // Only the first of several loads may have been read.
            if matches!(doubt.reason, Reason::Unrecorded { .. }) {
                evidence.has_reached = entry.span.map(|span| newest >= span.1);
            }
        }
        evidence
    }

    /// Those of `batches` for each of whose keys `table` has a row. None, unless Bronze has the key's columns.
    pub fn with_every_key(
        &self,
        warehouse: &mut Warehouse,
        table: &Table,
        [key, bronze_key]: [&[String]; 2],
        mut batches: BTreeSet<String>,
    ) -> Result<BTreeSet<String>> {
        let dialect = warehouse.dialect;
        let as_text = |table: &Table, key: &[String]| -> Option<Vec<String>> {
            key.iter()
                .map(|name| table.column(name).map(|column| dialect.text(&column.quoted(), column.kind())))
                .collect()
        };
        let (Some(bronze_key), Some(key)) = (as_text(self.table, bronze_key), as_text(table, key)) else {
            return Ok(BTreeSet::new());
        };
        if key.is_empty() || batches.is_empty() {
            return Ok(BTreeSet::new());
        }
        let filter = Sql(self.columns.is_in(&batches));
        let query = sql!(
            batches_with_unknown_keys,
            bronze = self.table.relation,
            table = table.relation,
            batch_id = self.batch_id(),
            bronze_key,
            key,
            filter
        );
        for row in warehouse.run(query)?.iter() {
            batches.remove(&batches::id_in(&row)?);
        }
        Ok(batches)
    }

    /// The events from `begin` on of each doubted batch that has any: by `column`, or else by the time in the
    /// batch's id. `None` where neither tells.
    pub fn events(
        &self,
        warehouse: &mut Warehouse,
        column: Option<&Column>,
        begin: Timestamp,
        doubts: &[Doubt],
    ) -> Result<Option<BTreeMap<String, Events>>> {
        let mut found: Vec<(String, Timestamp, Timestamp)> = Vec::new();
        if let Some(column) = column {
            let event = warehouse.dialect.utc(&column.quoted(), column.kind());
            let filter = Sql(self.columns.is_in(doubts.iter().map(|doubt| &doubt.batch)));
            let query = sql!(
                events_by_batch_and_day,
                table = self.table.relation,
                batch_id = self.batch_id(),
                event,
                begin,
                filter
            );
            found = warehouse.select(query, |row| {
                Ok((batches::id_in(&row)?, row.get("first_text")?, row.get("last_text")?))
            })?;
        } else {
            for doubt in doubts {
                let Some(time) = batch_time(&doubt.batch).or(load_id_time(&doubt.batch)) else {
                    return Ok(None);
                };
                if time >= begin {
                    found.push((doubt.batch.clone(), time, time));
                }
            }
        }
        let mut by_batch = BTreeMap::new();
        for (batch, first, last) in found {
            let events =
                by_batch.entry(batch).or_insert(Events { span: (first, last), days: BTreeSet::new() });
            events.span = (events.span.0.min(first), events.span.1.max(last));
            events.days.insert(day(first));
        }
        Ok(Some(by_batch))
    }

    fn batch_id(&self) -> Sql {
        Sql(self.columns.row_id())
    }
}

/// The days from `begin` on for which `table` has rows.
pub fn filled_days(
    warehouse: &mut Warehouse,
    table: &Relation,
    column: &Column,
    begin: Timestamp,
) -> Result<BTreeSet<Date>> {
    let event = warehouse.dialect.utc(&column.quoted(), column.kind());
    warehouse.select(sql!(days_with_events, table, event, begin), |row| Ok(day(row.get("first_text")?)))
}

/// The batches that have a `pending` key which was not `served`.
pub fn with_unserved_keys(
    warehouse: &mut Warehouse,
    columns: &BatchColumns,
    pending: &Relation,
    served: &Sql,
    key: &[String],
) -> Result<BTreeSet<String>> {
    let batch_id = Sql(columns.id("bg_pending.bg_batch"));
    warehouse
        .select(sql!(batches_with_unserved_keys, batch_id, pending, served, key), |row| batches::id_in(&row))
}

fn day(moment: Timestamp) -> Date {
    TimeZone::UTC.to_datetime(moment).date()
}
