//! Which batches may go. The rule is written as SQL, so that `purge` and Snowflake's scheduled task
//! run the very same one.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;

use super::archive::Archive;
use crate::evidence::batches::BatchColumns;
use crate::project::batches::{DATED_ID, NO_BATCH};
use crate::project::periods::Grain;
use crate::state::intake::{self, Knowledge};
use crate::state::{State, records};
use crate::warehouse::{Column, ColumnKind, Relation, Sql, Statement, Warehouse, sql, values};

pub struct Policy<'a> {
    pub state: &'a State,
    pub table: &'a Relation,
    pub columns: &'a BatchColumns,
    /// The first day that is kept.
    pub cutoff: Sql,
    pub readers: &'a Readers,
    /// A query for the keys of any other models that have to have read a batch.
    pub other_readers: Vec<Statement>,
    /// A query for the only batches that may go, where the source has `bronze_complete_batches`.
    pub finished: Option<Statement>,
}

/// The row sums that a purge compares in SQL.
#[derive(Default)]
pub struct SumsToCompare {
    /// Each number of columns that a ledger's sums may be of.
    pub widths: BTreeSet<usize>,
    /// A policy may show the rows otherwise to the role that summed them.
    pub needs_same_role: bool,
}

/// One batch, as the rule sees it.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    pub batch: String,
    /// Among all the table's batches, in the order of their ids.
    pub place: usize,
    pub rows: u64,
    /// `None` where nothing tells its age.
    pub day: Option<Date>,
    pub is_expired: bool,
    pub is_unfinished: bool,
    /// The models that have yet to read it.
    pub unread_by: Vec<String>,
    /// A microbatch model that reads it again in each run.
    pub in_lookback_of: Option<String>,
    /// Set while `recall` holds it.
    pub held_until: Option<Timestamp>,
}

/// The models that depend on a table.
#[derive(Default)]
pub struct Readers {
    /// The names of those that record what they take in, by the state's key for each.
    pub guarded: BTreeMap<String, String>,
    /// The names of the other models and snapshots that keep rows.
    pub unguarded: Vec<String>,
    /// The keys of those whose table is gone, empty, or smaller than their last run left it.
    pub shrunk: Vec<String>,
    /// For the task, which must find those out for itself: the databases and schemas in which it looks.
    pub schemas: BTreeSet<(String, String)>,
    /// A row that one of them has skipped can be recalled.
    pub has_archive: bool,
    pub lookbacks: Vec<Lookback>,
    /// Bronze's column for the microbatch models' event time, if it has one.
    pub event_time: Option<Column>,
}

/// How far back an ordinary run of a microbatch model deletes and refills.
pub struct Lookback {
    pub model: String,
    /// `hour`, `day`, `month` or `year`.
    pub unit: String,
    pub windows: i64,
}

impl Standing {
    /// Whether it stays, even if it has expired.
    pub fn is_needed(&self) -> bool {
        !self.unread_by.is_empty()
            || self.in_lookback_of.is_some()
            || self.is_unfinished
            || self.held_until.is_some()
    }
}

impl Policy<'_> {
    /// Every batch, oldest first.
    pub fn survey(&self, warehouse: &mut Warehouse) -> Result<Vec<Standing>> {
        let day = Sql(warehouse.dialect.text("batch_day", ColumnKind::Date));
        let query = sql!(survey_batches, day, cutoff = self.cutoff, standings = self.standings("true"));
        let mut batches: BTreeMap<String, Standing> = BTreeMap::new();
        for row in warehouse.run(query)?.iter() {
            let standing = batches.entry(row.get("batch")?).or_insert(Standing {
                batch: row.get("batch")?,
                place: 0,
                rows: row.get("batch_rows")?,
                day: row.get::<Option<String>>("day_text")?.map(|day| day.parse()).transpose()?,
                is_expired: row.get::<Option<bool>>("is_expired")? == Some(true),
                is_unfinished: row.get("is_unfinished")?,
                unread_by: Vec::new(),
                in_lookback_of: row.get("in_lookback_of")?,
                held_until: row.get("held_text")?,
            });
            if let Some(key) = row.get::<Option<String>>("unread_by")? {
                standing.unread_by.push(self.readers.guarded.get(&key).unwrap_or(&key).clone());
            }
        }
        let mut batches: Vec<Standing> = batches.into_values().collect();
        batches.sort_by_key(|standing| standing.batch.len());
        batches.iter_mut().enumerate().for_each(|(place, standing)| standing.place = place);
        batches.sort_by_key(|standing| (standing.day, standing.batch.len()));
        Ok(batches)
    }

    /// Removes those of `batches` that may still go, and returns their ids. With an `archive`, it has written them.
    pub fn remove(
        &self,
        warehouse: &mut Warehouse,
        batches: &[&String],
        archive: Option<&Archive>,
    ) -> Result<BTreeSet<String>> {
        let (steps, date) = self.removal(&self.columns.is_in(batches), archive, &SumsToCompare::default())?;
        warehouse.transaction(|warehouse| {
            for statement in steps {
                warehouse.run(statement)?;
            }
            let removed = warehouse.select(self.logged(), |row| row.get("batch"))?;
            warehouse.run(date)?;
            Ok(removed)
        })
    }

    /// One transaction that removes and records what may go, out of the rows that match `within`, and its last statement.
    pub fn removal(
        &self,
        within: &str,
        archive: Option<&Archive>,
        sums: &SumsToCompare,
    ) -> Result<(Vec<Statement>, Statement)> {
        let (state, table, id) = (self.state, self.table, self.id());
        let input = self.state.key(table);
        let (removable, archived) = (self.removable(within), archive.map(|archive| archive.proven(within)));
        let within = Sql(within);
        let mut steps = vec![sql!(log_purge, state, input, removable)];
        steps.extend(sums.widths.iter().map(|width| self.unlog_rewritten(*width, sums.needs_same_role)));
        steps.extend([
            sql!(delete_expired, table, within, id, logged = self.logged(), removable, archived),
            sql!(unlog_spared, state, input, table, within, id),
        ]);
        steps.extend(archive.map(|archive| archive.log(self.logged())).transpose()?);
        Ok((steps, sql!(date_purge, state, input)))
    }

    /// A query for the batches that may go.
    pub(super) fn removable(&self, within: &str) -> Statement {
        sql!(removable_batches, cutoff = self.cutoff, standings = self.standings(within))
    }

    fn unlog_rewritten(&self, width: usize, needs_same_role: bool) -> Statement {
        let Self { state, table, columns, .. } = self;
        sql!(
            unlog_rewritten,
            state = *state,
            input = state.key(table),
            table = *table,
            id = self.id(),
            logged = self.logged(),
            widest = columns.summed.len(),
            basis = columns.basis_of_sum(width),
            role = needs_same_role.then(|| columns.role_of_sum()),
            sum = columns.sum_of_rows(width),
            readers = Vec::from_iter(self.readers.guarded.keys()),
            other_readers = self.other_readers,
        )
    }

    fn logged(&self) -> Statement {
        sql!(logged_for_purge, state = self.state, input = self.state.key(self.table))
    }

    fn standings(&self, within: &str) -> Statement {
        let dialect = self.columns.dialect;
        let in_utc = |column: &Option<Column>| match column {
            Some(column) => dialect.utc(&column.quoted(), column.kind()),
            None => dialect.utc("null", ColumnKind::Other),
        };
        let newest = self.columns.load_time();
        let named_day = match self.columns.grain() {
            Some(Grain::Month) => sql!(last_day_of_month),
            _ => sql!(day_in_batch_id, id = Sql("counts.batch"), pattern = DATED_ID),
        };
        let input = self.state.key(self.table);
        let schemas = Vec::from_iter(self.readers.schemas.iter().map(|(database, schema)| {
            let unnamed = Relation {
                database: database.clone(),
                schema: schema.clone(),
                name: String::new(),
                files: None,
            };
            values![database, schema, self.state.key(&unnamed)]
        }));
        let standings = sql!(
            batch_standings,
            state = self.state,
            has_state = self.state.exists,
            models = records::current(self.state, self.columns.dialect),
            input,
            checked_text = intake::knowledge_text(&input, Knowledge::Checked),
            unsearchable_text =
                self.readers.has_archive.then(|| intake::knowledge_text(&input, Knowledge::Unsearchable)),
            doubt_text = intake::doubt_text(&input),
            batch_as_json = sql!(text_as_json, text = Sql("counts.batch")),
            shrunk = self.readers.shrunk,
            schemas,
            event_time = Sql(in_utc(&self.readers.event_time)),
            table = self.table,
            within = Sql(within),
            id = self.id(),
            newest = format!("max({})", newest.unwrap_or_else(|| in_utc(&None))),
            named_day,
            readers = Vec::from_iter(self.readers.guarded.keys()),
            other_readers = self.other_readers,
        );
        let lookbacks = self.readers.lookbacks.iter();
        let lookbacks: Vec<_> = lookbacks
            .map(|Lookback { model, unit, windows }| values![model, unit, format!("{windows} {unit}")])
            .collect();
        let holds = self.state.has_archive_log().then(|| sql!(recall_holds, state = self.state, input));
        sql!(with_lookbacks, standings, lookbacks, finished = self.finished, holds)
    }

    pub(super) fn id(&self) -> Sql {
        // It is compared with the state's ids, whose collation may be another.
        let id = self.columns.dialect.uncollated(&self.columns.row_id());
        Sql(format!("coalesce({id}, {})", self.columns.dialect.literal(NO_BATCH)))
    }
}
