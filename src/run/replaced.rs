//! The rows that an ordinary `delete+insert` would remove, where its key stands for several, as a day does.

use anyhow::Result;

use super::{GuardedModel, judge, overwrites, totals};
use crate::project::Node;
use crate::project::incremental_filter;
use crate::project::origins::Origins;
use crate::project::outline_sql::UNKNOWN;
use crate::session::Session;
use crate::state::State;
use crate::warehouse::{Column, ColumnKind, Sql, Table, Warehouse, sql, sql_text};

/// How many rows it would remove, and how many of those came from lost batches.
pub fn count(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    sql: &str,
    lost_batches: &[String],
) -> Result<Option<(u64, u64)>> {
    // With a new key, no old row is matched, so none is removed.
    let Some((table, given)) = overwrites::both_sides(session, model, sql)? else { return Ok(None) };
    model.table = Some(table.clone());
    model.record.repeats_keys = Some(may_repeat_keys(&mut session.warehouse, model)?);
    if model.record.repeats_keys == Some(false) {
        return Ok(None);
    }
    let (key, query) = (model.node.key(), Sql(sql_text::subquery(sql)));
    let batches = model.own_batches(model.dialect).map(|(batches, _)| batches);
    let batches = batches.filter(|batches| Column::find(&given, &batches.batch.name).is_some());
    let batch = batches.as_ref().map(|batches| Sql(batches.value()));
    let is_lost = batches.map(|batches| Sql(batches.among_ids(lost_batches)));
    let is_by_period = is_keyed_by_period(model);
    let count = sql!(count_replaced_rows, table = model.relation, key, batch, is_lost, query, is_by_period);
    let rows = session.warehouse.run(count)?;
    let (removed, mut lost) = (rows.only()?.get("removed_rows")?, rows.only()?.get("lost_rows")?);

    // No column says which batch a row came from, so each is looked for by its values.
    if let ([input], None, false) = (model.bronze_keys.as_slice(), &batch, lost_batches.is_empty())
        && let Some(found) = model.counted(input).filter(|_| model.lineage.holders() == 1)
        && gives_whole_keys(model.node, &table)
        && let Some(values) = lasting_values(session, state, model, &table, sql)?
    {
        let (values, is_old) = (Sql(values), Sql(totals::may_have_lost_rows(&table, &key, found)));
        let count = sql!(count_unreturned_rows, table = model.relation, key, values, is_old, query);
        lost = session.warehouse.count(count)?;
    }
    Ok(Some((removed, lost)))
}

/// Whether its table has several rows for a key, or is meant to.
pub fn may_repeat_keys(warehouse: &mut Warehouse, model: &GuardedModel) -> Result<bool> {
    Ok(is_keyed_by_period(model) || has_repeated_keys(warehouse, model)?)
}

pub fn has_repeated_keys(warehouse: &mut Warehouse, model: &GuardedModel) -> Result<bool> {
    Ok(warehouse.count(sql!(count_repeated_keys, table = model.relation, key = model.node.key()))? > 0)
}

/// Under a watermark on another column, a second row for a day may be a correction of the first.
fn is_keyed_by_period(model: &GuardedModel) -> bool {
    let (node, key) = (model.node, model.node.key());
    model.table.as_ref().is_some_and(|table| key.iter().all(|part| is_time(table, part)))
        && !node.has_watermark_within_keys()
        && !takes_rows_together(model)
}

/// Whether a run reads a key's old rows again with its new ones, so that they should all come back.
fn gives_whole_keys(node: &Node, table: &Table) -> bool {
    !node.may_filter()
        || node.key().iter().any(|part| is_time(table, part))
        || incremental_filter::lists_changed_keys(&node.reads.code)
}

fn is_time(table: &Table, name: &str) -> bool {
    let kind = table.column(name).map(Column::kind);
    matches!(kind, Some(ColumnKind::Date | ColumnKind::Time | ColumnKind::ZonedTime))
}

fn takes_rows_together(model: &GuardedModel) -> bool {
    model.lineage.between.iter().chain([&model.node]).any(|node| {
        let outline = node.outline_sql();
        node.is_python()
            || sql_text::spans_rows(model.dialect, &outline)
            || sql_text::ranks(model.dialect, &outline)
    })
}

/// A hash of what the model copies from Bronze, if each row should come back with the same.
pub fn lasting_values(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    table: &Table,
    sql: &str,
) -> Result<Option<String>> {
    let (node, sources) = (model.node, &model.lineage.bronze);
    let may_change = model.has_reloads() || model.is_edited() || node.may_change_columns();
    if takes_rows_together(model) || may_change || sources.iter().any(|bronze| bronze.settings.is_upserted())
    {
        return Ok(None);
    }
    let logic = judge::logic::of_table(session, state, model, table, sql, None)?;
    // A joined lookup may have changed.
    let origins = Origins::new(model.dialect, node, &model.lineage);
    let is_of_bronze =
        |name: &&String| sources.iter().any(|bronze| origins.is_made_of(name, bronze) != Some(false));
    let copies = logic.copies.keys().filter(is_of_bronze).filter_map(|name| table.column(name));
    let copies = Vec::from_iter(
        copies.filter(|column| column.kind() != ColumnKind::Other).map(|column| column.quoted()),
    );
    // The run's own SQL says nothing of that, since its filter may take a `max` of the table.
    let may_pick = model.lineage.between.iter().chain([&node]).any(|node| {
        let outline = node.outline_sql();
        logic.may_pick
            && (sql_text::joins(model.dialect, &outline)
                || sql_text::aggregates(model.dialect, &outline)
                || outline.contains(UNKNOWN))
    });
    Ok((!copies.is_empty() && !may_pick).then(|| format!("hash({})", copies.join(", "))))
}
