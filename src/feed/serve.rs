//! Defining what `read()` gives in this run.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Feed, Objects};
use crate::evidence::batches;
use crate::state::State;
use crate::state::control::ReplayRequest;
use crate::state::ledger::Ledger;
use crate::state::open_run::{OpenRun, Served};
use crate::warehouse::{Bind, Dialect, Sql, Statement, Warehouse, sql};

/// The temporary tables of one run of a model.
pub struct KeyLists {
    pub served: Sql,
    protected: Sql,
}

impl KeyLists {
    pub fn new(state: &State, dialect: Dialect, table_key: &str) -> Self {
        let name = |kind| Sql(dialect.temporary(&state.object(dialect, kind, table_key, table_key)));
        Self { served: name("served"), protected: name("protected") }
    }
}

/// Serves every row that matches `filter`, whatever its key.
pub fn all(warehouse: &mut Warehouse, feeds: &[Feed], filter: &str) -> Result<()> {
    feeds.iter().try_for_each(|feed| feed.define(warehouse, None, filter))
}

/// Serves what is pending or replayed, and says in `open` what that was.
pub fn changes(
    warehouse: &mut Warehouse,
    lists: &KeyLists,
    feeds: &[Feed],
    ledger: &Ledger,
    open: &mut OpenRun,
) -> Result<()> {
    let replay = open.replay.as_ref();
    let outcome = open.served.insert(Served::default());
    let (keyed, unkeyed): (Vec<&Feed>, Vec<&Feed>) = feeds.iter().partition(|feed| feed.input.has_keys());
    for feed in unkeyed {
        feed.define(warehouse, None, &feed.arrivals(replay))?;
    }
    let Some(first) = keyed.first() else { return Ok(()) };
    let (key, served) = (&first.input.by, &lists.served);
    let queries: Vec<Statement> = keyed.iter().flat_map(|feed| feed.wanted_keys(replay)).collect();
    warehouse.execute(sql!(create_key_list, list = served, queries))?;
    open.marked_inputs = mark_missing(warehouse, feeds, ledger, Some(served))?;
    if !open.marked_inputs.is_empty() {
        protect(warehouse, lists, feeds, &open.marked_inputs)?;
        outcome.protected_keys = first.unlist_protected(warehouse, lists, served)?;
    }
    // Where the batch is part of the key, naming the batches lets the scan skip all the others.
    let by_batch = if keyed.len() == 1 { first.input.batch_in_key() } else { None };
    let batch_id = by_batch.map(|(columns, place)| Sql(columns.id(&format!("bg_k{place}"))));
    let mut batch_ids = Vec::new();
    for row in warehouse.run(sql!(count_served_keys, served, key, batch_id))?.iter() {
        outcome.keys += row.get::<u64>("key_count")?;
        outcome.has_null_key |= row.get::<u64>("null_keys")? > 0;
        batch_ids.push(batches::id_in(&row)?);
    }
    let filter = match by_batch {
        Some((columns, _)) => columns.is_in(batch_ids),
        None => (outcome.keys > 0).to_string(),
    };
    keyed.iter().try_for_each(|feed| feed.define(warehouse, Some((served, outcome.has_null_key)), &filter))
}

/// Marks the missing rows that a rebuild lets go of: all, or all but those that `keep` carries over.
pub fn mark_for_rebuild(
    warehouse: &mut Warehouse,
    lists: &KeyLists,
    feeds: &[Feed],
    ledger: &Ledger,
    open: &mut OpenRun,
) -> Result<()> {
    open.marked_inputs = mark_missing(warehouse, feeds, ledger, None)?;
    if open.keep().is_some() && !open.marked_inputs.is_empty() {
        protect(warehouse, lists, feeds, &open.marked_inputs)?;
        // A protected key's row is not outdated by what is pending for it.
        for feed in feeds.iter().filter(|feed| open.marked_inputs.contains(&feed.input.key)) {
            feed.unlist_protected(warehouse, lists, &feed.objects.pending)?;
        }
    }
    Ok(())
}

/// Fills each feed's `missing` table, and returns the inputs that have any such rows.
fn mark_missing(
    warehouse: &mut Warehouse,
    feeds: &[Feed],
    ledger: &Ledger,
    served: Option<&Sql>,
) -> Result<BTreeSet<String>> {
    let mut marked = BTreeSet::new();
    for feed in feeds {
        if let Some(rows) = ledger.get(&feed.input.key).and_then(|entries| feed.missing_rows(entries, served))
        {
            warehouse.empty(&feed.objects.missing)?;
            if warehouse.count(sql!(mark_missing_rows, missing = feed.objects.missing, rows))? > 0 {
                marked.insert(feed.input.key.clone());
            }
        }
    }
    Ok(marked)
}

/// Lists the keys whose newest row is missing, and unmarks them. What is left of such a key is older
/// than the table's row, which therefore stays.
fn protect(
    warehouse: &mut Warehouse,
    lists: &KeyLists,
    feeds: &[Feed],
    marked: &BTreeSet<String>,
) -> Result<()> {
    let feeds: Vec<&Feed> = feeds.iter().filter(|feed| marked.contains(&feed.input.key)).collect();
    let mut queries = Vec::new();
    for Feed { input, objects: Objects { ledger, pending, missing, .. }, .. } in &feeds {
        queries.push(sql!(protected_keys, key = input.by, ledger, pending, missing));
    }
    warehouse.execute(sql!(create_key_list, list = lists.protected, queries))?;
    feeds.iter().try_for_each(|feed| feed.unlist_protected(warehouse, lists, &feed.objects.missing).map(drop))
}

impl Feed {
    fn unlist_protected(&self, warehouse: &mut Warehouse, lists: &KeyLists, table: impl Bind) -> Result<u64> {
        warehouse.count(sql!(delete_listed_keys, table, list = lists.protected, key = self.input.by))
    }

    /// `keys` is the list of the keys to serve, with whether any part of one is NULL.
    fn define(&self, warehouse: &mut Warehouse, keys: Option<(&Sql, bool)>, filter: &str) -> Result<()> {
        let (served, has_null_key) = keys.unzip();
        let rows = sql!(
            served_rows,
            table = self.frozen,
            key = self.input.by,
            served,
            has_null_key,
            filter = Sql(filter)
        );
        warehouse.define_view(&self.view, rows)
    }

    /// A condition that a row is in a replay's range. With no timestamp column every row is.
    fn is_replayed(&self, replay: &ReplayRequest) -> String {
        match &self.input.timestamp {
            Some(column) => self.input.dialect.between(column, replay.from, replay.until),
            None => "true".to_owned(),
        }
    }

    fn wanted_keys(&self, replay: Option<&ReplayRequest>) -> Vec<Statement> {
        let key = &self.input.by;
        let mut queries = vec![sql!(listed_keys, key, list = self.objects.pending)];
        if let Some(replay) = replay {
            let filter = Sql(self.is_replayed(replay));
            queries.push(sql!(input_keys, key, batch = false, table = self.frozen, filter));
        }
        queries
    }

    /// With `exact=false`, a condition that a row is new or replayed.
    fn arrivals(&self, replay: Option<&ReplayRequest>) -> String {
        let mut conditions: Vec<_> =
            replay.iter().map(|replay| format!("({})", self.is_replayed(replay))).collect();
        if let Some((columns, _)) = &self.input.bronze {
            let (appended, whole): (Vec<_>, Vec<_>) =
                self.saved.arrivals.iter().partition(|(_, since)| since.is_some());
            conditions.push(columns.is_in(whole.iter().map(|(batch, _)| batch)));
            conditions.extend(appended.iter().map(|(batch, since)| columns.after(batch, **since)));
        }
        conditions.join(" or ")
    }
}
