//! An ordinary `delete+insert` whose key stands for several rows, as a day does. It removes those that its query does not
//! give again: because Bronze has [`lost`] them, or because its filter takes only [`parts`] of keys.
//! A pre-hook that [`refills`] some periods does the same by hand.

pub mod lost;
pub mod parts;
pub mod refills;

use std::sync::LazyLock;

use anyhow::Result;
use regex_lite::Regex;

use super::{GuardedModel, overwrites, row_identity};
use crate::project::model_code::regex;
use crate::project::{DeletingHook, Node, incremental_filter};
use crate::warehouse::logic::items;
use crate::warehouse::{Table, Warehouse};

const FORMATS: [&str; 3] = ["strftime", "to_char", "extract"];

static PERIOD: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?i)(\b|_)(year|quarter|month|week|day|date|hour|period|dt|ds|ym|yyyymm(dd)?)(\b|_)")
});

/// Whether its table has several rows for a key, or is meant to. That is counted again once it has grown by a tenth.
pub fn may_repeat_keys(warehouse: &mut Warehouse, model: &mut GuardedModel) -> Result<bool> {
    let (rows, counted_at) = (model.rows.unwrap_or(0), model.record.repeats_keys_of_rows);
    if let Some(repeats) = model.record.repeats_keys.filter(|_| rows <= counted_at + counted_at / 10) {
        return Ok(repeats);
    }
    if model.table.is_none() {
        model.table = warehouse.table(&model.relation)?;
    }
    let has_key = |table: &Table| crate::feed::lacked_key(table, &model.node.key()).is_none();
    if !model.table.as_ref().is_some_and(has_key) {
        return Ok(false);
    }
    let repeats = holds_rows_by_period(model) || has_repeated_keys(warehouse, model)?;
    (model.record.repeats_keys, model.record.repeats_keys_of_rows) = (Some(repeats), rows);
    Ok(repeats)
}

pub fn has_repeated_keys(warehouse: &mut Warehouse, model: &GuardedModel) -> Result<bool> {
    row_identity::has_repeats(warehouse, &model.relation, &model.node.key())
}

/// Of a model with no `unique_key`: the column by which a pre-hook deletes what the new rows are to replace, as an order's
/// lines. The query does not give the old rows again, so it is a `delete+insert` made by hand.
pub fn key_of_hook(node: &Node, hooks: &[DeletingHook]) -> Option<String> {
    let [DeletingHook { column: Some(column), is_of_periods: false, .. }] = hooks else { return None };
    let takes_new_rows = node.may_filter()
        && !incremental_filter::takes_whole_keys(&node.reads.code, std::slice::from_ref(column));
    (node.key().is_empty() && takes_new_rows && overwrites::may_run_twice(node)).then(|| column.clone())
}

/// Under a watermark on another column, a second row for a day may be a correction of the first.
fn holds_rows_by_period(model: &GuardedModel) -> bool {
    let (node, key) = (model.node, model.node.key());
    model.table.as_ref().is_some_and(|table| key.iter().all(|part| is_time(table, part)))
        && !node.has_watermark_within_keys()
        && !row_identity::takes_rows_together(model)
}

/// One that is text or a number, as `2026-01` is, is known by its name or by the function that makes it.
fn has_period_in_key(model: &GuardedModel, table: &Table) -> bool {
    let calls = items::calls(model.dialect, &model.node.outline_sql());
    let is_made_so = |part: &str| {
        calls.iter().any(|(function, name)| {
            name.eq_ignore_ascii_case(part) && (PERIOD.is_match(function) || FORMATS.contains(&&**function))
        })
    };
    model.node.key().iter().any(|part| is_time(table, part) || PERIOD.is_match(part) || is_made_so(part))
}

fn is_time(table: &Table, name: &str) -> bool {
    table.column(name).is_some_and(|column| column.kind().is_time())
}
