//! What Bronze tables hold now, and how that differs from what a model has read.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::batches::BatchColumns;
use super::displaced::Displaced;
use super::rebatch::Rebatched;
use super::upserts;
use crate::project::batches::{BatchCounts, NO_BATCH};
use crate::project::{Bronze, BronzeTable};
use crate::route::changes::{self, Change, Present, Updates};
use crate::state::State;
use crate::state::ledger::{self, BatchEntries};
use crate::state::load_log::{self, Loads};
use crate::warehouse::{
    Column, Dialect, Fallible, Relation, Sql, Statement, Table, Warehouse, parts, sql, values, with_fix,
};

const MOST_LISTED_IN_A_PERMIT: usize = 1_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceCounts {
    pub columns: BatchColumns,
    /// What was counted: the table, or a frozen copy of it.
    pub table: Relation,
    /// Changes when the table is replaced, where the engine can tell.
    pub identity: Option<String>,
    pub batches: BatchCounts,
    pub loads: Loads,
    /// The batches that were counted, if not all.
    pub only: Option<BTreeSet<String>>,
}

/// What a Bronze table holds, in the terms of one model's batch ledger. It is the same with and without `read()`.
pub struct InputState {
    pub counts: SourceCounts,
    pub updates: Updates,
    /// The ledger with those updates.
    pub entries: BatchEntries,
    /// A query for the missing rows, where a key ledger has followed every key.
    pub missing_keys: Option<Statement>,
    /// Of an upserted source: each key that the table has read was looked for, so no loss is hidden.
    pub is_followed_by_key: bool,
    /// Set where the ledger had ids of another kind, which `entries` replace.
    pub rebatched: Option<Rebatched>,
    /// The batches whose row sum has just shown them to have other rows than the table read.
    pub rewritten: BTreeSet<String>,
    /// Of those that were rechecked, the batches whose row sum does not vouch for them.
    pub doubted: BTreeSet<String>,
    /// What the table's own keys show of those.
    pub displaced: Displaced,
}

/// What is cheap to ask of a Bronze table: its rows, and its first and last batch.
#[derive(PartialEq)]
pub struct SourceSize {
    pub rows: u64,
    ends: Option<(String, String)>,
}

/// Counts each table once, overlapping the round trips. `catalogue` has those that exist.
pub fn count_each(
    warehouse: &mut Warehouse,
    state: &State,
    tables: &[&BronzeTable],
    catalogue: &BTreeMap<Relation, Table>,
) -> Result<Vec<Fallible<SourceCounts>>> {
    let relations: Vec<&Relation> = tables.iter().map(|bronze| &bronze.relation).collect();
    let loads = load_log::latest_of_each(warehouse, state, &relations)?;
    let mut all_columns = Vec::new();
    let mut queries = Vec::new();
    for bronze in tables {
        let table = existing(warehouse.dialect, catalogue, &bronze.relation, &bronze.name);
        let table = table.map_err(|error| anyhow::anyhow!(warehouse.name_role(error.to_string())));
        let columns = table.and_then(|table| BatchColumns::of_bronze(warehouse.dialect, bronze, table));
        queries.extend(columns.iter().map(|columns| columns.query(&bronze.relation, "true", None)));
        all_columns.push(columns);
    }
    let mut answers = warehouse.read_all(&queries)?.into_iter();
    let mut counts = |bronze: &BronzeTable, columns: Result<BatchColumns>| -> Result<SourceCounts> {
        let columns = columns?;
        let rows = answers.next().context("no answer came")?;
        let rows = rows.with_context(|| columns.could_not_count(&bronze.name))?;
        upserts::check_key(warehouse, &bronze.name, &bronze.relation, &columns)?;
        Ok(SourceCounts {
            columns,
            table: bronze.relation.clone(),
            identity: catalogue.get(&bronze.relation).and_then(|table| table.identity.clone()),
            batches: super::batches::parse(&rows)?,
            loads: loads.get(&state.key(&bronze.relation)).cloned().unwrap_or_default(),
            only: None,
        })
    };
    Ok(tables.iter().zip(all_columns).map(|(bronze, columns)| Ok(counts(bronze, columns)?)).collect())
}

/// The same for two declarations that one count would serve.
pub fn counts_key(bronze: &BronzeTable) -> String {
    let Bronze { batch_column, timestamp_column, grain, key, .. } = &bronze.settings;
    let is_summed = bronze.settings.is_appended_to();
    format!("counts {} {batch_column} {timestamp_column:?} {grain:?} {key:?} {is_summed}", bronze.relation)
}

/// An input's table, which users know as `label`.
pub fn existing<'a>(
    dialect: Dialect,
    catalogue: &'a BTreeMap<Relation, Table>,
    table: &Relation,
    label: &str,
) -> Result<&'a Table> {
    catalogue.get(table).with_context(|| {
        if table.files.is_some() {
            return format!(
                "the external_location of {label} matches no file that can be read. A relative path starts from the current folder"
            );
        }
        let cause = format!("the table of {label}, {}, does not exist", table.plain());
        match dialect.capabilities().has_roles {
            true => with_fix(&format!("{cause} or is hidden from this role. Create it, or grant it."), &table.grants_to_reach("SELECT")),
            false => format!("{cause}. Create it, or correct the source's name"),
        }
    })
}

/// The present sizes of tables that were counted earlier, and then of `others`, in one statement.
pub fn sizes(
    warehouse: &mut Warehouse,
    counted: &[&SourceCounts],
    with_ends: bool,
    others: &[&Relation],
) -> Result<Vec<SourceSize>> {
    let mut tables = Vec::new();
    for SourceCounts { table, columns, .. } in counted {
        let extreme = |function| columns.value_of(&format!("{function}({})", columns.batch.quoted()));
        let end = |function| with_ends.then(|| Sql(columns.id(&extreme(function))));
        tables.push(values![table, end("min"), end("max")]);
    }
    tables.extend(others.iter().map(|table| values![table, None::<Sql>, None::<Sql>]));
    let mut sizes = Vec::new();
    // Both engines limit how deeply a union may nest.
    for tables in tables.chunks(200) {
        for row in warehouse.run(sql!(size_tables, tables))?.iter() {
            sizes.push(SourceSize {
                rows: row.get("size")?,
                ends: Option::zip(row.get("lowest")?, row.get("highest")?),
            });
        }
    }
    Ok(sizes)
}

impl SourceCounts {
    pub fn size(&self, with_ends: bool) -> SourceSize {
        let batches = || self.batches.keys().filter(|batch| with_ends && *batch != NO_BATCH).cloned();
        let order = |a: &String, b: &String| self.columns.order(a, b);
        SourceSize {
            rows: self.batches.values().map(|count| count.rows).sum(),
            ends: batches().min_by(order).zip(batches().max_by(order)),
        }
    }

    /// Conditions that the batches counted here have lost no rows since. The macros send them, so they must be short.
    pub fn still_holds(&self, warehouse: &mut Warehouse) -> Result<Vec<Statement>> {
        let batches = self.batches.keys().filter(|batch| *batch != NO_BATCH).count();
        let Self { table, columns, .. } = self;
        let mut conditions = Vec::new();
        // A range also takes in a batch that lands later, so then only the load time tells the counted rows.
        let has_ranges = batches > MOST_LISTED_IN_A_PERMIT;
        let columns = if has_ranges { columns } else { &columns.knowing([]) };
        let was_there =
            if has_ranges || columns.grain().is_some() { self.was_there() } else { "true".to_owned() };
        let mut counted = columns.is_in(self.batches.keys());
        if has_ranges && parts::are_in(&counted) {
            counted = columns.knowing([&ledger::of_ids(self.batches.keys())]).is_in(self.batches.keys());
            // That range has the gaps too. A batch that is recalled into one must not make up for another that goes.
            let batch = [columns.batch.clone()];
            conditions.push(upserts::is_unchanged_in(
                warehouse,
                table,
                &batch,
                &format!("{counted} and {was_there}"),
            )?);
        }
        // Another role may see them masked, and would then never have a valid permit.
        if !columns.summed.is_empty() && !columns.is_view && !warehouse.is_covered(table)? {
            let filter = format!("{counted} and {}", self.was_there());
            conditions.push(upserts::is_unchanged_in(warehouse, table, &columns.summed, &filter)?);
        }
        let unbatched_rows = self.batches.get(NO_BATCH).map_or(0, |count| count.rows);
        conditions.push(sql!(
            source_still_holds,
            table,
            batch = Sql(columns.value()),
            rows = self.size(false).rows - unbatched_rows,
            unbatched_rows,
            batches,
            counted = Sql(counted),
            was_there = Sql(was_there)
        ));
        Ok(conditions)
    }

    /// A condition that leaves out the rows that have been loaded since this count.
    pub fn was_there(&self) -> String {
        self.columns.up_to(self.batches.values().filter_map(|count| Some(count.span?.1)).max())
    }
}

impl InputState {
    /// A condition on Bronze's rows: no earlier run of the model has seen them as they are.
    pub fn is_unread(&self) -> String {
        let unread = self.updates.iter().filter_map(|(batch, update)| match update.change {
            Change::NothingNew => None,
            Change::Appended(since) => Some((batch.as_str(), Some(since))),
            _ => Some((batch.as_str(), None)),
        });
        self.counts.columns.after_each(unread)
    }

    /// A condition that `time` comes before the last load which has lost rows, or within `margin` of it.
    pub fn is_no_later_than_loss(&self, time: &Column, margin: SignedDuration) -> String {
        let lost = self.entries.values().filter(|entry| entry.missing() > 0);
        let last_loads = lost.map(|entry| entry.span.map(|(_, newest)| newest)).collect::<Option<Vec<_>>>();
        match last_loads.into_iter().flatten().max() {
            Some(last) => format!(
                "not coalesce({}, false)",
                self.counts.columns.dialect.between(time, last + margin, None)
            ),
            None => "true".to_owned(),
        }
    }

    /// `written` has the batches that a stream shows to have gained rows.
    pub fn of(
        warehouse: &mut Warehouse,
        settings: &Bronze,
        mut counts: SourceCounts,
        ledger: &BatchEntries,
        written: &BTreeSet<String>,
    ) -> Result<Self> {
        let SourceCounts { columns, table, batches, loads, only, .. } = &counts;
        let ledger = &columns.respelled(ledger, batches);
        let straddling = changes::straddling(settings, ledger, batches);
        let mut newer = BatchCounts::new();
        if !straddling.is_empty() {
            let filter = columns.after_each(straddling.iter().map(|(batch, read)| (*batch, Some(*read))));
            newer = columns.count(warehouse, table, &filter)?;
        }
        let present = Present { settings, batches, loads, only: only.as_ref(), written, newer: &newer };
        let updates = changes::compare(ledger, &present);
        let entries = changes::applied(ledger, &updates);
        counts.columns = counts.columns.knowing([&entries]);
        Ok(Self {
            entries,
            counts,
            updates,
            missing_keys: None,
            is_followed_by_key: false,
            rebatched: None,
            rewritten: BTreeSet::new(),
            doubted: BTreeSet::new(),
            displaced: Displaced::default(),
        })
    }
}
