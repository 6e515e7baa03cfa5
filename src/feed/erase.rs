//! Taking the keys of erased rows out of a model's key ledgers and working tables.
//!
//! Somebody has to name them. A key that neither the table nor its input has may be one that a lost row removed,
//! and the ledger must remember that.

use anyhow::{Result, ensure};

use super::Objects;
use crate::state::State;
use crate::state::models::ModelState;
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
    for (input, feed) in record.feeds.iter().filter(|(_, feed)| feed.has_keys) {
        let key = if feed.model_key.is_empty() { &record.unique_key } else { &feed.model_key };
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
        let (ledger, source) = (objects.ledger.clone(), state.table_of(input)?);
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
                ensure!(
                    left == 0,
                    "{} still has {} of theirs, which a run would read again. Delete there first",
                    source.plain(),
                    text::count(left, "row")
                );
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
