//! Defining what `read()` gives in this run.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{Feed, Objects};
use crate::evidence::batches;
use crate::state::State;
use crate::state::control::ReplayRequest;
use crate::state::ledger::Ledger;
use crate::state::open_run::{OpenRun, RunPlan, Served};
use crate::warehouse::{Bind, Dialect, Sql, Statement, Table, Warehouse, sql};

/// The temporary tables of one run of a model.
pub struct KeyLists {
    pub served: Sql,
    pub(super) protected: Sql,
}

impl KeyLists {
    pub fn new(state: &State, dialect: Dialect, table_key: &str) -> Self {
        let name = |kind| Sql(dialect.temporary(&state.object(dialect, kind, table_key, table_key)));
        Self { served: name("served"), protected: name("protected") }
    }

    /// Makes the keys that these queries give the list of the protected.
    pub(super) fn protect(&self, warehouse: &mut Warehouse, queries: Vec<Statement>) -> Result<()> {
        warehouse.execute(sql!(create_key_list, list = self.protected, queries))
    }
}

/// The model that is being served.
pub struct Model<'a> {
    pub table: &'a Table,
    /// The columns that it is served by.
    pub key: Vec<String>,
    pub sql: &'a str,
    pub aggregates: bool,
    /// By its own file, it may give no row for a key that it is served.
    pub filters: bool,
    /// By its own file. A filter in a view is followed exactly.
    pub filters_before_ranking: bool,
    /// Over a source with `bronze_batch_grain`: the period of a row of the table, if it has the load time.
    pub own_period: Option<Sql>,
    pub volatile_columns: Vec<String>,
    /// Rows were removed from the table outside dbt, so a key that it lacks has nothing to protect.
    pub is_refilled: bool,
    /// Its size cannot show whether rows were removed, so the keys that it lacks are served again.
    pub may_lack_keys: bool,
    /// A reload may have replaced rows that the table reflects.
    pub may_have_reloads: bool,
    /// A replay serves keys that have not changed, by the SQL that made their rows.
    pub is_replayed_unedited: bool,
    /// The inputs whose rows it also adds up without `read()`.
    pub totalled_elsewhere: BTreeSet<String>,
}

impl Model<'_> {
    /// A query for the table's keys, each with its number of rows.
    pub(super) fn own_keys(&self) -> Statement {
        sql!(own_keys, table = self.table.relation, key = self.key)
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
    model: &Model,
    feeds: &mut [Feed],
    ledger: &Ledger,
    open: &mut OpenRun,
) -> Result<()> {
    let (replay, is_refill) = (open.replay.as_ref(), open.plan == RunPlan::Refill);
    let outcome = open.served.insert(Served::default());
    for feed in feeds.iter().filter(|feed| !feed.input.has_keys()) {
        feed.define(
            warehouse,
            None,
            &if is_refill || feed.saved.replays_all {
                "true".to_owned()
            } else {
                feed.arrivals(replay, ledger)
            },
        )?;
    }
    let keyed = feeds.iter().filter(|feed| feed.input.has_keys());
    let queries: Vec<Statement> = keyed.flat_map(|feed| feed.wanted_keys(model, replay, is_refill)).collect();
    if queries.is_empty() {
        return Ok(());
    }
    let served = &lists.served;
    warehouse.execute(sql!(create_key_list, list = served, queries))?;
    open.marked_inputs = protect_served_keys(warehouse, lists, model, feeds, ledger, outcome)?;
    let keyed: Vec<&Feed> = feeds.iter().filter(|feed| feed.input.has_keys()).collect();
    let (first, key) = (keyed[0], &keyed[0].input.by);
    // Where the batch is part of the key, naming the batches lets the scan skip all the others.
    let by_batch = if keyed.len() == 1 { first.input.batch_in_key() } else { None };
    let batch_id =
        by_batch.map(|(columns, place)| Sql(columns.id(&columns.value_of(&format!("bg_k{place}")))));
    let mut batch_ids = Vec::new();
    for row in warehouse.run(sql!(count_served_keys, served, key, batch_id))?.iter() {
        outcome.keys += row.get::<u64>("key_count")?;
        outcome.has_null_key |= row.get::<u64>("null_keys")? > 0;
        batch_ids.push(batches::id_in(&row)?);
    }
    let filter = match by_batch {
        Some((columns, _)) => columns.knowing(ledger.get(&first.input.key)).is_in(batch_ids),
        None => (outcome.keys > 0).to_string(),
    };
    keyed.iter().try_for_each(|feed| feed.define(warehouse, Some((served, outcome.has_null_key)), &filter))
}

/// Takes the keys that need their lost rows off the served list, and flags those that have changes as out of date.
/// Returns the inputs that are left with marked rows.
fn protect_served_keys(
    warehouse: &mut Warehouse,
    lists: &KeyLists,
    model: &Model,
    feeds: &mut [Feed],
    ledger: &Ledger,
    outcome: &mut Served,
) -> Result<BTreeSet<String>> {
    let mut marks = mark_missing(warehouse, feeds, ledger, Some(&lists.served))?;
    let mut stale = BTreeSet::new();
    let mut protect =
        |warehouse: &mut Warehouse, feed: &Feed, marks: &mut Marks, changes: Vec<Statement>| -> Result<()> {
            let protected_keys = feed.unlist_protected(warehouse, lists, &lists.served)?;
            if protected_keys > 0 {
                outcome.protected_keys += protected_keys;
                unmark_protected(warehouse, lists, feeds, marks)?;
                let (ledger, protected) = (&feed.objects.ledger, &lists.protected);
                feed.set_aside_protected(warehouse, protected)?;
                if warehouse.count(sql!(flag_stale_keys, ledger, protected, changes, key = feed.input.by))?
                    > 0
                {
                    stale.insert(feed.input.key.clone());
                }
            }
            Ok(())
        };
    let all_changes = || {
        Vec::from_iter(
            feeds.iter().filter(|feed| feed.input.has_keys()).map(|feed| feed.pending_keys("true")),
        )
    };
    for feed in feeds.iter() {
        if let Some(keys) = feed.short_keys(lists, model) {
            lists.protect(warehouse, vec![keys])?;
            protect(warehouse, feed, &mut marks, all_changes())?;
        }
        let (Some((columns, _)), Some(entries)) = (&feed.input.bronze, ledger.get(&feed.input.key)) else {
            continue;
        };
        if marks.contains_key(&feed.input.key) {
            let mut keys = feed.keys_without_newest_row();
            // A key that a filter has left out for its lost row must not come back from an older one.
            if model.is_refilled && !model.filters {
                keys = sql!(keys_in_both, keys, own_keys = model.own_keys(), key = feed.input.by);
            }
            lists.protect(warehouse, vec![keys])?;
            // An older row changes nothing where the newest wins. The lost row itself may never have been written.
            let lost = entries.iter().filter(|(_, entry)| entry.missing() > 0).map(|(batch, _)| batch);
            let of_lost_batches =
                vec![feed.pending_keys(&columns.knowing([entries]).among("bg_batch", lost))];
            protect(
                warehouse,
                feed,
                &mut marks,
                if model.aggregates
                    || model.totalled_elsewhere.contains(&feed.input.key)
                    || feeds.len() > 1
                    || feed.input.has_versions
                {
                    all_changes()
                } else {
                    of_lost_batches
                },
            )?;
        }
        if let Some(passes) = &feed.input.through.filter
            && let Some(doubtful) = feed.doubtful_keys(
                lists,
                model,
                entries,
                marks.contains_key(&feed.input.key),
                feeds.len() == 1,
            )
        {
            // The view drops all that is left of such a key, so the table's row came from the lost rows.
            let keys = feed.keys_with_only_filtered_rows(model, &doubtful, passes);
            lists.protect(warehouse, vec![keys])?;
            protect(warehouse, feed, &mut marks, feed.changes_behind_filter(lists, model, feeds))?;
        }
        if let Some(keys) = feed.keys_of_unplaced_rows(model) {
            lists.protect(warehouse, vec![keys])?;
            protect(warehouse, feed, &mut marks, all_changes())?;
        }
        let has_marks = marks.contains_key(&feed.input.key);
        if let Some(doubtful) = feed.doubtful_keys(lists, model, entries, has_marks, feeds.len() == 1) {
            feed.list_keys_that_need_history(warehouse, lists, model, feeds, entries, &doubtful)?;
            protect(warehouse, feed, &mut marks, all_changes())?;
        }
    }
    outcome.has_stale_keys = !stale.is_empty();
    for feed in feeds.iter_mut() {
        if feed.saved.has_flags {
            warehouse.execute(sql!(
                clear_stale_flags,
                ledger = feed.objects.ledger,
                served = lists.served,
                key = feed.input.by
            ))?;
        }
        feed.saved.has_flags |= stale.contains(&feed.input.key);
    }
    Ok(marks.into_keys().collect())
}

/// Marks the missing rows that a rebuild lets go of: all, or all but those that `keep` carries over.
pub fn mark_for_rebuild(
    warehouse: &mut Warehouse,
    lists: &KeyLists,
    feeds: &[Feed],
    ledger: &Ledger,
    open: &mut OpenRun,
) -> Result<()> {
    if open.keep().is_some_and(|keep| keep.remembers_lost_rows) {
        return Ok(());
    }
    if open.keep().is_some() && feeds.iter().any(|feed| feed.input.has_versions) {
        // No newer row supersedes a version, so every missing one is kept.
        return Ok(());
    }
    let mut marks = mark_missing(warehouse, feeds, ledger, None)?;
    open.marked_inputs = marks.keys().cloned().collect();
    if open.keep().is_some() && !marks.is_empty() {
        let marked: Vec<&Feed> = feeds.iter().filter(|feed| marks.contains_key(&feed.input.key)).collect();
        let queries = Vec::from_iter(marked.iter().map(|feed| feed.keys_without_newest_row()));
        lists.protect(warehouse, queries)?;
        unmark_protected(warehouse, lists, feeds, &mut marks)?;
        // A protected key's row is not outdated by what is pending for it.
        for feed in marked {
            feed.unlist_protected(warehouse, lists, &feed.objects.pending)?;
        }
    }
    Ok(())
}

/// By input, how many rows its `missing` table has. An input with none is left out.
type Marks = BTreeMap<String, u64>;

fn mark_missing(
    warehouse: &mut Warehouse,
    feeds: &[Feed],
    ledger: &Ledger,
    served: Option<&Sql>,
) -> Result<Marks> {
    let mut marks = Marks::new();
    for feed in feeds {
        if let Some(rows) = ledger.get(&feed.input.key).and_then(|entries| feed.missing_rows(entries, served))
        {
            warehouse.empty(&feed.objects.missing)?;
            marks.insert(
                feed.input.key.clone(),
                warehouse.count(sql!(mark_missing_rows, missing = feed.objects.missing, rows))?,
            );
        }
    }
    marks.retain(|_, rows| *rows > 0);
    Ok(marks)
}

/// The key ledger must go on remembering the lost rows of a protected key.
fn unmark_protected(
    warehouse: &mut Warehouse,
    lists: &KeyLists,
    feeds: &[Feed],
    marks: &mut Marks,
) -> Result<()> {
    for feed in feeds {
        if let Some(rows) = marks.get_mut(&feed.input.key) {
            *rows = rows.saturating_sub(feed.unlist_protected(warehouse, lists, &feed.objects.missing)?);
        }
    }
    marks.retain(|_, rows| *rows > 0);
    Ok(())
}

impl Feed {
    /// What is left of such a key is older than the table's row, which therefore stays.
    fn keys_without_newest_row(&self) -> Statement {
        let Objects { ledger, pending, missing, .. } = &self.objects;
        // No row of an upserted source replaces another.
        if self.input.is_upserted() {
            return sql!(listed_keys, key = self.input.by, list = missing);
        }
        sql!(protected_keys, key = self.input.by, ledger, pending, missing)
    }

    /// The same from a query for the missing rows, where none are marked.
    pub fn keys_without_their_newest(&self, missing: &Statement) -> Statement {
        let Objects { ledger, pending, .. } = &self.objects;
        let missing = sql!(named_query, query = missing);
        if self.input.is_upserted() {
            return sql!(listed_keys, key = self.input.by, list = missing);
        }
        sql!(protected_keys, key = self.input.by, ledger, pending, missing)
    }

    pub fn pending_keys(&self, filter: &str) -> Statement {
        sql!(pending_keys, key = self.input.by, pending = self.objects.pending, filter = Sql(filter))
    }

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
    pub(super) fn is_replayed(&self, replay: &ReplayRequest) -> String {
        if let Some((columns, _)) = &self.input.bronze {
            return columns.is_replayed(replay.from, replay.until);
        }
        match &self.input.timestamp {
            Some(column) => self.input.dialect.between(column, replay.from, replay.until),
            None => "true".to_owned(),
        }
    }

    /// The same for all that a run replays, which after an edit of a view or a broken stream is every row.
    pub(super) fn replayed_rows(&self, replay: Option<&ReplayRequest>) -> Option<String> {
        match replay {
            _ if self.saved.replays_all => Some("true".to_owned()),
            // Only a key ledger can leave alone the keys that need the lost rows.
            _ if self.saved.may_have_missed_updates && self.input.has_keys() => Some("true".to_owned()),
            replay => replay.map(|replay| self.is_replayed(replay)),
        }
    }

    fn wanted_keys(&self, model: &Model, replay: Option<&ReplayRequest>, is_refill: bool) -> Vec<Statement> {
        let key = &self.input.by;
        let mut queries = vec![self.pending_keys("true")];
        if is_refill {
            queries.push(sql!(listed_keys, key, list = self.objects.ledger));
        } else if model.may_lack_keys {
            queries.push(sql!(
                keys_not_in_table,
                key,
                list = self.objects.ledger,
                own_keys = model.own_keys()
            ));
        }
        if let Some(filter) = self.replayed_rows(replay) {
            queries.push(sql!(input_keys, key, batch = false, table = self.frozen, filter = Sql(filter)));
        }
        queries
    }

    /// With `exact=false`, a condition that a row is new or replayed.
    fn arrivals(&self, replay: Option<&ReplayRequest>, ledger: &Ledger) -> String {
        let mut conditions: Vec<_> =
            replay.iter().map(|replay| format!("({})", self.is_replayed(replay))).collect();
        if let Some((columns, _)) = &self.input.bronze {
            let columns = columns.knowing(ledger.get(&self.input.key));
            conditions.push(
                columns.after_each(self.saved.arrivals.iter().map(|(batch, since)| (batch.as_str(), *since))),
            );
        }
        conditions.join(" or ")
    }
}
