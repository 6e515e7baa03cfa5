//! Defining what `read()` gives in this run.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Feed, Objects, key_ledger};
use crate::project::batches::NO_BATCH;
use crate::state::State;
use crate::state::control::ReplayRequest;
use crate::state::ledger::Ledger;
use crate::state::models::Served;
use crate::warehouse::old_keys as keys;
use crate::warehouse::sql_text::each;
use crate::warehouse::{Dialect, Relation, Warehouse};

/// The temporary tables of one run of a model.
pub struct Lists {
    pub served: String,
    held: String,
}

impl Lists {
    pub fn new(state: &State, dialect: Dialect, table_key: &str) -> Self {
        let name = |kind| dialect.temporary(&state.object(dialect, kind, table_key, table_key));
        Self { served: name("served"), held: name("held") }
    }
}

pub fn nothing(warehouse: &mut Warehouse, feeds: &[Feed]) -> Result<()> {
    feeds.iter().try_for_each(|feed| feed.define(warehouse, "where false"))
}

pub fn everything(warehouse: &mut Warehouse, feeds: &[Feed]) -> Result<()> {
    feeds.iter().try_for_each(|feed| feed.define(warehouse, ""))
}

/// Serves what is pending or replayed. Also returns the inputs that have marks.
pub fn changes(
    warehouse: &mut Warehouse,
    lists: &Lists,
    feeds: &[Feed],
    ledger: &Ledger,
    request: Option<&ReplayRequest>,
) -> Result<(Served, BTreeSet<String>)> {
    let (keyed, unkeyed): (Vec<&Feed>, Vec<&Feed>) = feeds.iter().partition(|feed| feed.input.has_keys());
    for feed in unkeyed {
        feed.define(warehouse, &format!("where {}", feed.arrivals(request)))?;
    }
    let Some(first) = keyed.first() else { return Ok(Default::default()) };
    let (parts, served) = (first.input.by.len(), &lists.served);
    let wanted: Vec<String> = keyed.iter().flat_map(|feed| feed.wanted(request)).collect();
    warehouse.run(&format!(
        "create or replace temporary table {served} as select distinct * from ({}) as bg_wanted",
        wanted.join(" union all ")
    ))?;
    let only_served =
        format!("join {served} as bg_served on {}", keys::same(parts, "bg_ledger", "bg_served"));
    let marked = mark_missing(warehouse, feeds, ledger, &only_served)?;
    let mut outcome = Served::default();
    if hold(warehouse, lists, feeds, &marked)? {
        let same = keys::same(parts, "bg_served", "bg_held");
        outcome.held = warehouse.count(&format!(
            "delete from {served} as bg_served using {} as bg_held where {same}",
            lists.held
        ))?;
    }
    // Where the batch is part of the key, naming the batches lets the scan skip all the others.
    let by_batch = first
        .input
        .bronze
        .as_ref()
        .map(|(batched, _)| batched)
        .zip(first.input.batch_in_key())
        .filter(|_| keyed.len() == 1);
    let rows = warehouse.run(&format!(
        "select {batch} as batch_text, count(*), max(case when {is_null} then 1 else 0 end) from {served} group by 1",
        batch = by_batch.map_or_else(|| "'all'".to_owned(), |(batched, place)| batched.id(&format!("bg_k{place}"))),
        is_null = each(parts, " or ", |n| format!("bg_k{n} is null")),
    ))?;
    for row in rows.iter() {
        outcome.keys += row.number(1)?;
        outcome.has_null |= row.optional(2) == Some("1");
    }
    let batches = rows.iter().map(|row| row.optional(0).unwrap_or(NO_BATCH));
    let filter = match by_batch {
        _ if outcome.keys == 0 => "false".to_owned(),
        Some((batched, _)) => batched.among(&batched.batch.quoted(), batches),
        None => "true".to_owned(),
    };
    for feed in keyed {
        let matching = keys::matches("bg_served", &feed.input.by, outcome.has_null);
        feed.define(warehouse, &format!("join {served} as bg_served on {matching} where {filter}"))?;
    }
    Ok((outcome, marked))
}

/// Marks the missing rows that a rebuild lets go of: all, or all but those that `keep` carries over.
pub fn mark_for_rebuild(
    warehouse: &mut Warehouse,
    lists: &Lists,
    feeds: &[Feed],
    ledger: &Ledger,
    keeps: bool,
) -> Result<BTreeSet<String>> {
    let marked = mark_missing(warehouse, feeds, ledger, "")?;
    if keeps && hold(warehouse, lists, feeds, &marked)? {
        // A held key's row is not outdated by what is pending for it.
        for feed in feeds.iter().filter(|feed| marked.contains(&feed.input.key)) {
            feed.remove_held(warehouse, lists, &feed.objects.pending)?;
        }
    }
    Ok(marked)
}

fn mark_missing(
    warehouse: &mut Warehouse,
    feeds: &[Feed],
    ledger: &Ledger,
    join: &str,
) -> Result<BTreeSet<String>> {
    let mut marked = BTreeSet::new();
    for feed in feeds {
        let notes = ledger.get(&feed.input.key);
        let Some(query) =
            notes.and_then(|notes| key_ledger::missing(&feed.input, &feed.objects, &feed.from, notes, join))
        else {
            continue;
        };
        warehouse.run(&format!("delete from {}", feed.objects.missing))?;
        if warehouse.count(&format!("insert into {} {query}", feed.objects.missing))? > 0 {
            marked.insert(feed.input.key.clone());
        }
    }
    Ok(marked)
}

/// Lists the keys whose newest row is missing, and unmarks them. What is left of such a key is older
/// than the table's row, which therefore stays. Returns whether the list was made.
fn hold(warehouse: &mut Warehouse, lists: &Lists, feeds: &[Feed], marked: &BTreeSet<String>) -> Result<bool> {
    let feeds: Vec<&Feed> = feeds.iter().filter(|feed| marked.contains(&feed.input.key)).collect();
    if feeds.is_empty() {
        return Ok(false);
    }
    let queries: Vec<String> = feeds.iter().map(|feed| feed.held()).collect();
    warehouse.run(&format!(
        "create or replace temporary table {} as {}",
        lists.held,
        queries.join(" union ")
    ))?;
    for feed in feeds {
        feed.remove_held(warehouse, lists, &feed.objects.missing)?;
    }
    Ok(true)
}

impl Feed {
    fn remove_held(&self, warehouse: &mut Warehouse, lists: &Lists, table: &Relation) -> Result<()> {
        let (held, same) = (&lists.held, keys::same(self.input.by.len(), "bg_listed", "bg_held"));
        warehouse
            .run(&format!("delete from {table} as bg_listed using {held} as bg_held where {same}"))
            .map(drop)
    }

    fn define(&self, warehouse: &mut Warehouse, clauses: &str) -> Result<()> {
        let sql = format!(
            "create or replace temporary view {} as select bg_input.* from {} as bg_input {clauses}",
            self.view, self.from
        );
        warehouse.run(&sql).map(drop)
    }

    /// A condition that a row is in a replay's range. With no timestamp column every row is.
    fn replayed(&self, request: &ReplayRequest) -> String {
        match &self.input.timestamp {
            Some(column) => self.input.dialect.between(column, request.from, request.until),
            None => "true".to_owned(),
        }
    }

    fn wanted(&self, request: Option<&ReplayRequest>) -> impl Iterator<Item = String> {
        let pending =
            format!("select {} from {}", keys::names(self.input.by.len(), ""), self.objects.pending);
        let replayed = request.map(|request| {
            format!(
                "select {} from {} where {}",
                keys::named(&self.input.by),
                self.from,
                self.replayed(request)
            )
        });
        std::iter::once(pending).chain(replayed)
    }

    fn arrivals(&self, request: Option<&ReplayRequest>) -> String {
        let mut conditions: Vec<String> =
            request.iter().map(|request| format!("({})", self.replayed(request))).collect();
        if let Some((batched, _)) = &self.input.bronze {
            let (appended, whole): (Vec<_>, Vec<_>) =
                self.record.arrivals.iter().partition(|(_, since)| since.is_some());
            conditions.push(batched.among(&batched.batch.quoted(), whole.iter().map(|(batch, _)| batch)));
            conditions.extend(appended.iter().map(|(batch, since)| batched.after(batch, **since)));
        }
        conditions.join(" or ")
    }

    /// A pending row counts too: it may be one that a reload withdrew, and then the key must fall back.
    fn held(&self) -> String {
        let (Objects { ledger, pending, missing, .. }, parts) = (&self.objects, self.input.by.len());
        let key = keys::names(parts, "");
        format!(
            "select {found} from (select {key}, max(bg_batch) as bg_newest from {missing} group by {key}) as bg_lost
             join (select bg_batch, {key} from {ledger} union all select bg_batch, {key} from {pending}) as bg_known
               on {same}
             group by {found}, bg_lost.bg_newest
             having max(bg_known.bg_batch) is not distinct from bg_lost.bg_newest",
            found = keys::names(parts, "bg_lost."),
            same = keys::same(parts, "bg_lost", "bg_known"),
        )
    }
}
