//! Taking the keys of erased rows out of a model's key ledgers and working tables.
//!
//! Somebody has to name them. A key that neither the table nor its input has may be one that a lost row removed,
//! and the ledger must remember that.

use anyhow::{Result, ensure};

use super::Objects;
use crate::state::State;
use crate::state::models::{FeedState, ModelState};
use crate::text;
use crate::warehouse::{Column, Relation, Sql, Statement, Table, Warehouse, sql};

/// The rows of a model's table that have one value in one column.
pub struct Rows<'a> {
    pub table: &'a Table,
    pub column: &'a Column,
    pub value: Sql,
}

/// One of a feed's tables, and its rows that are to go.
pub struct Trace {
    pub input: String,
    pub is_ledger: bool,
    pub rows: u64,
    /// It must be sent while the model's table still has its rows.
    pub delete: Statement,
}

/// Fails if an input still has such a key, since the next run or rebuild would bring it back.
pub fn traces(
    warehouse: &mut Warehouse,
    state: &State,
    record: &ModelState,
    rows: &Rows,
) -> Result<Vec<Trace>> {
    let Rows { table, column, value } = rows;
    let mut traces = Vec::new();
    for (input, feed) in &record.feeds {
        let key = if feed.model_key.is_empty() { &record.unique_key } else { &feed.model_key };
        let source = state.table_of(input)?;
        ensure_gone(&source, count_in_input(warehouse, &source, feed, key, rows)?)?;
        if !feed.has_keys {
            continue;
        }
        let part = key.iter().position(|name| table.column(name) == Some(column));
        let keys_in = |list: &Relation| {
            sql!(
                erased_keys,
                table = table.relation,
                key,
                column,
                value,
                is_part = part.is_some(),
                part,
                list
            )
        };
        let objects = Objects::new(state, warehouse.dialect, &feed.object_suffix);
        let ledger = objects.ledger.clone();
        for list in objects.all_tables() {
            if warehouse.table(&list)?.is_none_or(|found| found.column("bg_k0").is_none()) {
                // Another role may be unable to see a private ledger.
                ensure!(
                    list != ledger,
                    "this role cannot find the key ledger {}. Use dbt's role",
                    list.plain()
                );
                continue;
            }
            let keys = keys_in(&list);
            if list == ledger {
                let left = warehouse.count(sql!(count_rows_of_keys, table = source, key = feed.by, keys))?;
                ensure_gone(&source, left)?;
            }
            let names = Vec::from_iter((0..key.len()).map(|n| format!("bg_k{n}")));
            traces.push(Trace {
                input: input.clone(),
                is_ledger: list == ledger,
                rows: warehouse.count(sql!(count_rows_of_keys, table = list, key = names, keys))?,
                delete: sql!(delete_listed_keys, table = list, list = keys, key),
            });
        }
    }
    Ok(traces)
}

/// The input's rows that would bring back an erased row although its key stays, or has no key ledger. A column of
/// the same name tells them from the key's other rows.
fn count_in_input(
    warehouse: &mut Warehouse,
    source: &Relation,
    feed: &FeedState,
    key: &[String],
    Rows { table, column, value }: &Rows,
) -> Result<u64> {
    let Some(input) = warehouse.table(source)? else { return Ok(0) };
    let same = input.column(&column.name).filter(|same| same.kind() == column.kind());
    let has_key =
        feed.has_keys || (!feed.by.is_empty() && feed.by.iter().all(|part| input.column(part).is_some()));
    if same.is_none() && !has_key {
        return Ok(0);
    }
    let rows = sql!(rows_with_value, table = source, column = same, value);
    if !has_key {
        return warehouse.count(sql!(count_first_row, table = rows, filter = true));
    }
    let erased = sql!(rows_with_value, table = table.relation, column, value);
    let keys = sql!(keys_of_rows, key, rows = erased);
    warehouse.count(sql!(count_rows_of_keys, table = rows, key = feed.by, keys))
}

fn ensure_gone(source: &Relation, left: u64) -> Result<()> {
    ensure!(
        left == 0,
        "{} still has {} of theirs, which a run would read again. Delete there first",
        source.plain(),
        text::count(left, "row")
    );
    Ok(())
}
