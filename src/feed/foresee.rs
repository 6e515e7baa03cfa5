//! What a run or a replay would serve, for `status` and `replay --dry-run`. Nothing here writes.

use anyhow::Result;

use super::{Feed, Objects};
use crate::evidence::sources::InputState;
use crate::route::changes::{self, Change};
use crate::state::control::ReplayRequest;
use crate::state::ledger::{self, BatchEntries};
use crate::state::models::Coverage;
use crate::warehouse::{Relation, Sql, Statement, Warehouse, sql, sql_text};

/// The model that would be replayed.
pub struct Replayed<'a> {
    pub table: &'a Relation,
    /// The columns that it is served by.
    pub key: Vec<String>,
    /// A key's result depends on all of its rows, and not only on the newest.
    pub needs_every_row: bool,
}

#[derive(Default)]
pub struct Foreseen {
    pub served_keys: u64,
    /// The table's keys that are not served.
    pub left_keys: u64,
    /// Those of them that have a row in the range, and need rows that Bronze has lost.
    pub protected_keys: u64,
    /// The key ledger does not know whose rows were lost, so the run may protect more.
    pub may_protect_more: bool,
    /// With `exact=false`, which goes by no key: the rows in the range.
    pub rows: Option<u64>,
}

/// Each feed comes with its batch ledger, brought up to date.
pub fn replay(
    warehouse: &mut Warehouse,
    model: &Replayed,
    feeds: &[(&Feed, &BatchEntries)],
    request: &ReplayRequest,
) -> Result<Foreseen> {
    let mut foreseen = Foreseen::default();
    let (mut wanted, mut protected) = (Vec::new(), Vec::new());
    for (feed, entries) in feeds {
        let (table, filter) = (&feed.frozen, Sql(feed.is_replayed(request)));
        if !feed.input.has_keys() {
            *foreseen.rows.get_or_insert(0) += warehouse.count(sql!(count_replayed_rows, table, filter))?;
            continue;
        }
        wanted.push(sql!(input_keys, key = feed.input.by, batch = false, table, filter));
        protected.extend(feed.protected_now(entries, model.needs_every_row));
        foreseen.may_protect_more |= feed.saved.coverage != Coverage::Complete && !ledger::is_whole(entries);
    }
    if wanted.is_empty() {
        return Ok(foreseen);
    }
    let own_keys = sql!(own_keys, table = model.table, key = model.key);
    let counts = warehouse.run(sql!(count_replayed_keys, key = model.key, wanted, protected, own_keys))?;
    let counts = counts.only()?;
    Ok(Foreseen {
        served_keys: counts.get("served_keys")?,
        left_keys: counts.get("left_keys")?,
        protected_keys: counts.get("protected_keys")?,
        ..foreseen
    })
}

/// A query for the keys that the next run would serve, less any that has lost rows and so may be protected.
/// Each feed comes with its input as that run would find it. `None` where none goes by key.
pub fn served_keys(
    feeds: &[(&Feed, Option<&InputState>)],
    replay: Option<&ReplayRequest>,
    is_edited: bool,
) -> Option<Statement> {
    let (mut wanted, mut protected) = (Vec::new(), Vec::new());
    for (feed, found) in feeds.iter().filter(|(feed, _)| feed.input.has_keys()) {
        let Objects { ledger, .. } = &feed.objects;
        let (key, table) = (&feed.input.by, &feed.frozen);
        let of_input = |filter: String| sql!(input_keys, key, batch = false, table, filter = Sql(filter));
        wanted.push(feed.pending_keys("true"));
        wanted.extend(feed.replayed_rows(replay).map(of_input));
        match found.filter(|found| !feed.input.is_upserted() && found.rebatched.is_none()) {
            Some(found) => {
                let columns = &found.counts.columns;
                let reloaded =
                    changes::batches_where(&found.updates, |update| update.change == Change::Reloaded);
                wanted.push(of_input(columns.after_each(changes::new_rows(&found.updates))));
                wanted.push(sql!(
                    pending_keys,
                    key,
                    pending = ledger,
                    filter = Sql(columns.among("bg_batch", &reloaded))
                ));
            }
            // Only a run can tell which keys have changed. The others come out the same, unless the SQL is new.
            None if is_edited => wanted.push(feed.withdrawn_keys("true")),
            None => wanted.extend([sql!(listed_keys, key, list = ledger), of_input("true".to_owned())]),
        }
        protected.extend(found.and_then(|found| feed.protected_now(&found.entries, true)));
    }
    let key = &feeds.first()?.0.input.by;
    (!wanted.is_empty()).then(|| sql!(keys_to_serve, key, wanted, protected))
}

impl Feed {
    /// A run's `sql`, with the rows that the next run would be given in place of the view that it would define.
    pub fn with_next_rows(
        &self,
        sql: &str,
        found: Option<&InputState>,
        served: Option<&Statement>,
        replay: Option<&ReplayRequest>,
    ) -> Result<String> {
        let mut filters = Vec::from_iter(self.replayed_rows(replay));
        match found.filter(|_| !self.input.has_keys()) {
            Some(found) => {
                let earlier = self.saved.arrivals.iter().map(|(batch, since)| (batch.as_str(), *since));
                filters
                    .push(found.counts.columns.after_each(earlier.chain(changes::new_rows(&found.updates))));
            }
            None => filters.push("true".to_owned()),
        }
        let filter = Sql(format!("({})", filters.join(") or (")));
        let (table, key, served) = (&self.frozen, &self.input.by, served.filter(|_| self.input.has_keys()));
        let rows =
            sql!(served_rows, table, key, served, has_null_key = true, filter).render(self.input.dialect)?;
        sql_text::redirect(self.input.dialect, sql, &self.view, &sql_text::subquery(&rows), "bg_served_rows")
    }

    fn protected_now(&self, entries: &BatchEntries, needs_every_row: bool) -> Option<Statement> {
        let (key, missing) = (&self.input.by, sql!(named_query, query = self.missing_rows(entries, None)?));
        if needs_every_row || self.input.is_upserted() {
            return Some(sql!(listed_keys, key, list = missing));
        }
        // The run would first note the rows that have arrived since the last.
        let pending = sql!(
            pending_and_present,
            pending = self.objects.pending,
            present = self.input.keys(&self.frozen, "true")
        );
        Some(sql!(protected_keys, key, ledger = self.objects.ledger, pending, missing))
    }
}
