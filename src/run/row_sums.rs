//! Keeping the row sums of a model's inputs up to date, and checking them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;

use super::{GuardedModel, model};
use crate::evidence::row_sums::{self, Sums};
use crate::evidence::sources::InputState;
use crate::feed::Feed;
use crate::project::BronzeTable;
use crate::route::row_sums::{self as route, Recheck, Step};
use crate::session::Dbt;
use crate::state::ledger::BatchEntries;
use crate::state::row_sum::{Content, RowSum};
use crate::text;
use crate::warehouse::{Statement, Warehouse};

/// Where models that have read the same rows find each other's sums.
pub enum Shared<'a> {
    Invocation(&'a mut dyn Dbt),
    Command(&'a mut BTreeMap<String, Sums>),
}

/// The inputs must have been compared. One that cannot be summed becomes an error.
pub fn update(warehouse: &mut Warehouse, shared: &mut Shared, model: &mut GuardedModel, recheck: &Recheck) {
    let GuardedModel { lineage, bronze_keys, inputs, ledger, feeds, .. } = model;
    for (bronze, key) in lineage.bronze.iter().zip(bronze_keys) {
        let Some(Ok(found)) = inputs.get_mut(key) else { continue };
        // A new key ledger lacks what has gone already, so it does not count.
        let feed = feeds.iter().find(|feed| feed.input.key == *key && feed.input.has_keys());
        let has_key_ledger = feed.is_some_and(|feed| !feed.is_new);
        let misses_updates = feed.is_some_and(Feed::misses_updates);
        if let Some(feed) = feed.filter(|_| misses_updates) {
            found.counts.columns.summed.clone_from(&feed.input.table.columns);
        }
        if found.counts.columns.summed.is_empty() || (has_key_ledger && *recheck == Recheck::WithoutKeyLedger)
        {
            continue;
        }
        // With a stream, only the purge task needs the sums.
        let recheck = if has_key_ledger && !misses_updates { &Recheck::None } else { recheck };
        let mut input = Input { warehouse, shared, bronze, has_key_ledger };
        if let Err(error) = input.update_any(found, model::entries(ledger, key), recheck) {
            let error = error.context(format!("could not sum the rows of {}", bronze.name));
            inputs.insert(key.clone(), Err(error.into()));
        }
    }
}

struct Input<'a, 's> {
    warehouse: &'a mut Warehouse,
    shared: &'a mut Shared<'s>,
    bronze: &'a BronzeTable,
    /// That shows what has been lost, so the sums only show where to look.
    has_key_ledger: bool,
}

/// By how many columns are hashed: batches, each with the time after which its rows count.
type Wanted<'a> = BTreeMap<usize, Vec<(&'a str, Option<Timestamp>)>>;

impl Input<'_, '_> {
    /// Whatever kind of ids the ledger has.
    fn update_any(&mut self, found: &mut InputState, ledger: &BatchEntries, recheck: &Recheck) -> Result<()> {
        let Some(rebatched) = &mut found.rebatched else { return self.update(found, ledger, recheck) };
        // The former sums are of no use from now on, so this is the last chance to check them.
        let mut doubted = Vec::new();
        if let Some(former) =
            rebatched.former.as_mut().filter(|former| !former.counts.columns.summed.is_empty())
        {
            self.update(former, ledger, &Recheck::All)?;
            doubted
                .extend(former.entries.values().filter(|entry| entry.content() != Content::Intact).cloned());
        }
        self.update(found, &BatchEntries::new(), recheck)?;
        for (batch, entry) in found.entries.iter_mut() {
            let worst =
                doubted.iter().filter(|former| former.overlaps(entry.span)).map(|former| former.content());
            if let Some((sum, worst)) = entry.row_sum.as_mut().zip(worst.max()) {
                sum.content = worst;
                found.doubted.insert(batch.clone());
            }
        }
        Ok(())
    }

    fn update(&mut self, found: &mut InputState, ledger: &BatchEntries, recheck: &Recheck) -> Result<()> {
        let ledger = found.counts.columns.respelled(ledger, &found.counts.batches);
        let entries = found.entries.clone();
        let mut steps = Vec::new();
        let (mut whole, mut appended) = (Wanted::new(), Wanted::new());
        for (batch, entry) in entries.iter().filter(|(_, entry)| entry.rows_seen > 0) {
            let Some(step) =
                route::step(ledger.get(batch), found.updates.get(batch), recheck.covers(batch, entry))
            else {
                continue;
            };
            let (columns, is_whole, after) = match step {
                Step::Start(_) => (found.counts.columns.summed.len(), true, None),
                Step::Add(sum, moment) => (sum.columns, false, Some(moment)),
                Step::Compare(sum, moment) => (sum.columns, true, moment),
            };
            if is_whole {
                whole.entry(columns).or_default().push((batch, None));
            }
            if after.is_some() {
                appended.entry(columns).or_default().push((batch, after));
            }
            steps.push((batch, entry, step));
        }
        let sums = [self.sum(found, whole)?, self.sum(found, appended)?];
        let mut is_covered = None;
        for (batch, entry, step) in steps {
            let rows = [ledger.get(batch).map_or(0, |before| before.rows_seen), entry.rows_seen];
            let summed = sums.each_ref().map(|sums| sums.get(batch).copied().unwrap_or_default());
            let outcome = route::outcome(step, rows, summed, |is_other_role| {
                // A view may have a clock in it. A policy that cannot be looked for may be there.
                found.counts.columns.is_view
                    || (is_other_role
                        && *is_covered.get_or_insert_with(|| {
                            self.warehouse.is_covered(&self.bronze.relation).unwrap_or(true)
                        }))
            });
            if outcome.is_rewritten {
                found.rewritten.insert(batch.clone());
            }
            let mut sum = outcome.sum;
            if self.has_key_ledger {
                sum.content = entry.content();
            }
            set_sum(&mut found.entries, batch, sum);
        }
        let is_doubted = |batch: &&String| {
            let entry = &found.entries[*batch];
            entry.content() != Content::Intact && entry.rows_seen > 0 && recheck.covers(batch, entry)
        };
        found.doubted = BTreeSet::from_iter(found.entries.keys().filter(is_doubted).cloned());
        Ok(())
    }

    fn sum(&mut self, found: &InputState, wanted: Wanted) -> Result<Sums> {
        let newest = found.entries.values().filter_map(|entry| Some(entry.span?.1)).max();
        let mut sums = Sums::new();
        for (columns, batches) in wanted {
            // Each model has its own frozen copy, and a stream shows what has changed since that was made.
            let table = if self.bronze.relation.files.is_some() {
                &found.counts.table
            } else {
                &self.bronze.relation
            };
            let query = found.counts.columns.sum_rows(table, columns, &batches, newest);
            // The same question has another answer once the table has changed.
            let rows = found.counts.size(false).rows;
            let key = format!("row sums {rows} {}", text::digest(&query.render(self.warehouse.dialect)?));
            sums.extend(self.once(&key, query, columns)?);
        }
        Ok(sums)
    }

    fn once(&mut self, key: &str, query: Statement, columns: usize) -> Result<Sums> {
        let known = match self.shared {
            Shared::Invocation(dbt) => dbt.recall(key)?.map(serde_json::from_value).transpose()?,
            Shared::Command(known) => known.get(key).cloned(),
        };
        if let Some(sums) = known {
            return Ok(sums);
        }
        let sums = row_sums::read(self.warehouse, query, columns)?;
        match self.shared {
            Shared::Invocation(dbt) => dbt.remember(key, serde_json::to_value(&sums)?)?,
            Shared::Command(known) => drop(known.insert(key.to_owned(), sums.clone())),
        }
        Ok(sums)
    }
}

/// Models share a ledger's memory until one of them changes it.
fn set_sum(entries: &mut BatchEntries, batch: &str, sum: RowSum) {
    if entries[batch].row_sum != Some(sum) {
        entries.entry(batch.to_owned()).or_default().row_sum = Some(sum);
    }
}
