//! The rows that a `delete+insert` would remove, and how many of those its inputs can no longer supply.

use anyhow::Result;

use crate::project::incremental_filter;
use crate::run::row_identity::RowIdentity;
use crate::run::{GuardedModel, overwrites};
use crate::session::Session;
use crate::state::State;
use crate::warehouse::{Column, Sql, sql, sql_text};

#[derive(Default)]
pub struct Replaced {
    pub removed: u64,
    pub lost: u64,
}

/// Costs a run of the model's query, and another where no column says which batch a row came from.
pub fn count(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    sql: &str,
    lost_batches: &[String],
) -> Result<Replaced> {
    // With a new key, no old row is matched, so none is removed.
    let Some((table, given)) = overwrites::both_sides(session, model, sql)? else {
        return Ok(Replaced::default());
    };
    model.table = Some(table.clone());
    let (node, key, query) = (model.node, model.node.key(), Sql(sql_text::subquery(sql)));
    let batches = model.own_batches(model.dialect).map(|(batches, _)| batches);
    let batches = batches.filter(|batches| Column::find(&given, &batches.batch.name).is_some());
    let batch = batches.as_ref().map(|batches| Sql(batches.value()));
    let is_lost = batches.map(|batches| Sql(batches.among_ids(lost_batches)));
    let is_by_period = super::holds_rows_by_period(model);
    let count = sql!(count_replaced_rows, table = model.relation, key, batch, is_lost, query, is_by_period);
    let rows = session.warehouse.run(count)?;
    let (removed, mut lost) = (rows.only()?.get("removed_rows")?, rows.only()?.get("lost_rows")?);

    let has_period = super::has_period_in_key(model, &table);
    // Otherwise a key's new rows are meant to replace its old ones.
    let gives_whole_keys = has_period
        || !node.may_filter()
        || incremental_filter::lists_changed_keys(&node.reads.code)
        || incremental_filter::takes_whole_keys(&node.reads.code, &key);
    let is_traced = batch.is_some() && model.lineage.holders() == 1;
    if is_traced || !gives_whole_keys || model.has_reloads() || model.is_edited() {
        return Ok(Replaced { removed, lost });
    }
    if has_period && !model.inputs_just_shrunk().is_empty() {
        lost = lost.max(removed);
    }
    if !lost_batches.is_empty()
        && let Some(identity) = RowIdentity::of(session, state, model, (&table, &given), sql, &key)?
    {
        let may_be_lost = identity.may_be_lost(session, model, &table, &key)?;
        let (values, is_unique) = (Sql(identity.hash()), identity.is_unique);
        let count =
            sql!(count_unreturned_rows, table = model.relation, key, values, is_unique, may_be_lost, query);
        lost = lost.max(session.warehouse.count(count)?);
    }
    Ok(Replaced { removed, lost })
}
