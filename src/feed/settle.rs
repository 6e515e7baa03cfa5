//! Finishing with the served keys, once the model has written.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Objects;
use super::serve::Lists;
use crate::state::State;
use crate::state::models::ModelState;
use crate::warehouse::old_keys as keys;
use crate::warehouse::sql_text::{self, each};
use crate::warehouse::{Dialect, Relation, Warehouse};

/// dbt's strategies never match a NULL key, and would add its row beside the old one.
pub fn delete_null_keys(lists: &Lists, table: &Relation, key: &[String]) -> String {
    format!(
        "delete from {table} using (select * from {served} where {is_null}) as bg_null where {matching}",
        served = lists.served,
        is_null = each(key.len(), " or ", |n| format!("bg_k{n} is null")),
        matching = keys::matches("bg_null", key, true),
    )
}

/// How many rows the model's SQL gives, and how many of them have a served key.
pub fn count_matches(
    warehouse: &mut Warehouse,
    lists: &Lists,
    key: &[String],
    sql: &str,
) -> Result<(u64, u64)> {
    let rows = warehouse.run(&format!(
        "select count(*), count(bg_served.bg_found) from (select {output_key} from {model} as bg_model) as bg_output
         left join (select *, 1 as bg_found from {served}) as bg_served on {same}",
        output_key = keys::named(key),
        model = sql_text::subquery(sql),
        served = lists.served,
        same = keys::same(key.len(), "bg_served", "bg_output"),
    ))?;
    let row = rows.only()?;
    Ok((row.number(0)?, row.number(1)?))
}

/// A table's rows for the served keys that the model's SQL no longer gives. The input would not show
/// a key that the model filters out.
pub struct Vanished<'a> {
    table: &'a Relation,
    keys: String,
    matching: String,
}

impl<'a> Vanished<'a> {
    pub fn new(lists: &Lists, table: &'a Relation, key: &[String], sql: &str) -> Self {
        let keys = format!(
            "(
             select bg_served.* from {served} as bg_served
             left join (select {output_key}, 1 as bg_found from {model} as bg_model) as bg_output on {found}
             where bg_output.bg_found is null
         ) as bg_vanished",
            served = lists.served,
            output_key = keys::named(key),
            model = sql_text::subquery(sql),
            found = each(key.len(), " and ", |n| format!("bg_served.bg_k{n} = bg_output.bg_k{n}")),
        );
        Self { table, keys, matching: keys::matches("bg_vanished", key, false) }
    }

    pub fn count(&self, warehouse: &mut Warehouse) -> Result<u64> {
        let Self { table, keys, matching } = self;
        warehouse.count(&format!("select count(*) from {table} join {keys} on {matching}"))
    }

    pub fn delete(&self, warehouse: &mut Warehouse) -> Result<u64> {
        let Self { table, keys, matching } = self;
        warehouse.count(&format!("delete from {table} using {keys} where {matching}"))
    }
}

/// Takes the keys that `rows` has off the served list, so that they are not deleted.
pub fn spare(warehouse: &mut Warehouse, lists: &Lists, key: &[String], rows: &str) -> Result<()> {
    warehouse.run(&format!(
        "delete from {served} as bg_served
         using (select distinct {named} from {rows} as bg_rows) as bg_present where {same}",
        served = lists.served,
        named = keys::named(key),
        same = keys::same(key.len(), "bg_served", "bg_present"),
    ))?;
    Ok(())
}

/// A query for the batches, as text, and keys whose rows an ordinary run would have replaced or deleted.
/// A rebuild with `keep` must not carry those over, even if it has no row for the key itself.
pub fn outdated(
    state: &State,
    dialect: Dialect,
    record: &ModelState,
    marked: &BTreeSet<String>,
) -> Option<String> {
    let feeds = record.feeds.iter().filter(|(input, _)| marked.contains(*input));
    let queries = feeds.flat_map(|(_, feed)| {
        let (objects, key) = (Objects::new(state, dialect, &feed.stem), keys::names(feed.by.len(), ""));
        [objects.missing, objects.pending]
            .map(|table| format!("select cast(bg_batch as varchar) as bg_batch, {key} from {table}"))
    });
    queries.reduce(|all, query| format!("{all} union {query}"))
}

/// Empties what is pending and forgets the marked rows, in the caller's transaction.
pub fn pending(
    warehouse: &mut Warehouse,
    state: &State,
    record: &mut ModelState,
    marked: &BTreeSet<String>,
) -> Result<()> {
    for (input, feed) in &mut record.feeds {
        feed.arrivals.clear();
        let Objects { ledger, pending, missing, .. } = Objects::new(state, warehouse.dialect, &feed.stem);
        if marked.contains(input) {
            let (key, same) =
                (keys::names(feed.by.len(), ""), keys::same(feed.by.len(), "bg_ledger", "bg_missing"));
            warehouse.run(&format!(
                "delete from {ledger} as bg_ledger using {missing} as bg_missing
                 where bg_ledger.bg_batch is not distinct from bg_missing.bg_batch and {same}"
            ))?;
            warehouse.run(&format!(
                "insert into {ledger} (bg_batch, {key}, bg_rows) select * from {missing} where bg_rows > 0"
            ))?;
            warehouse.run(&format!("delete from {missing}"))?;
        }
        if feed.has_keys {
            warehouse.run(&format!("delete from {pending}"))?;
        }
    }
    Ok(())
}

/// dbt keeps its sessions open, and a clone keeps rows in storage that its table has let go of.
pub fn drop_snapshots(warehouse: &mut Warehouse, state: &State, record: &ModelState) -> Result<()> {
    for feed in
        record.feeds.values().filter(|_| warehouse.dialect.capabilities().has_streams).collect::<Vec<_>>()
    {
        warehouse.run(&format!(
            "drop table if exists {}",
            Objects::new(state, warehouse.dialect, &feed.stem).snapshot
        ))?;
    }
    Ok(())
}
