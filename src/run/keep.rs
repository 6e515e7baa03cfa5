//! `bronze_missing_history: keep`: carrying rows from the backup into the rebuilt table.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::GuardedModel;
use crate::evidence::kept::{Fill, Kept};
use crate::feed;
use crate::state::State;
use crate::state::open_run::{Keep, OpenRun};
use crate::warehouse::{Table, Warehouse, sql};

/// Safe to repeat: the rebuilt table then has each kept row's key from the same batch, so it is not kept twice.
///
/// `changed` has the columns whose logic this rebuild changes.
pub fn carry_over(
    warehouse: &mut Warehouse,
    state: &State,
    model: &mut GuardedModel,
    open: &OpenRun,
    keep: &Keep,
    changed: &BTreeSet<String>,
    [old, new]: [&Table; 2],
) -> Result<u64> {
    let fills = pending_fills(model, changed)?;
    let rows = Kept::new(warehouse.dialect, keep, old)?;
    let (columns, values): (Vec<_>, Vec<_>) =
        rows.values(&new.columns, &fills, |column| new.type_of(column)).into_iter().unzip();
    let table = &model.relation;
    let kept = rows
        .rows(table, feed::settle::outdated(state, warehouse.dialect, &model.record, &open.marked_inputs));
    let carried = warehouse.transaction(|warehouse| {
        warehouse.execute(sql!(delete_rows_that_kept_ones_replace, table, kept, key = keep.unique_key))?;
        warehouse.count(sql!(insert_kept_rows, table, columns, values, kept))
    });
    let carried = carried.context("could not carry over the kept rows")?;
    let outdated = &mut model.record.outdated_columns;
    if carried > 0 {
        for column in changed {
            outdated.entry(column.clone()).or_default().extend(keep.batches.iter().cloned());
        }
    }
    // A column that is accepted as it is can still be brought up to date later.
    outdated.retain(|column, _| !fills.iter().any(|fill| fill.column == *column));
    Ok(carried)
}

/// The `bronze_fill` expressions that the table's rows do not reflect yet, each with the batches that need it.
pub fn pending_fills(model: &GuardedModel, changed: &BTreeSet<String>) -> Result<Vec<Fill>> {
    let record = &model.record;
    let mut fills = Vec::new();
    for (column, expression) in model.node.model_settings()?.fill {
        if record.filled.get(&column) != Some(&expression) && !accepts(&column, &expression) {
            // Batches that were lost after the logic changed already have the new values.
            let batches =
                if changed.contains(&column) { None } else { record.outdated_columns.get(&column).cloned() };
            fills.push(Fill { column, expression, batches });
        }
    }
    Ok(fills)
}

/// `{amount: amount}` accepts the kept rows as they are.
pub fn accepts(column: &str, expression: &str) -> bool {
    expression.trim().trim_matches('"').eq_ignore_ascii_case(column)
}
