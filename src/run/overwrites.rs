//! What an ordinary run overwrites. It removes no row, so the brake cannot see it.
//!
//! Each check costs a run of the model's query, so it is made only where an input has lost rows.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::GuardedModel;
use crate::feed::serve::KeyLists;
use crate::project::{BronzeTable, Node, Rehearse};
use crate::session::Session;
use crate::state::State;
use crate::state::open_run::OpenRun;
use crate::text;
use crate::warehouse::logic::Logic;
use crate::warehouse::{Column, Sql, Table, sql, sql_text};

/// Of a `read()` model: stops serving the keys in which an outer join to lost rows would put NULL in place of a value.
pub fn protect_joined_values(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    open: &mut OpenRun,
    sql: &str,
) -> Result<()> {
    let dialect = session.warehouse.dialect;
    let Some(served) = &mut open.served else { return Ok(()) };
    let is_exact = model.feeds.iter().all(|feed| feed.input.exact);
    if served.keys == 0 || served.lossy_inputs.is_empty() || !is_exact {
        return Ok(());
    }
    if !can_be_tried(model.node) || !sql_text::joins_outer(dialect, sql) {
        return Ok(());
    }
    let failed = || format!("could not tell whether this run keeps the joined values of {}", model.name());
    let Some((table, given)) = both_sides(session, model, sql).with_context(failed)? else { return Ok(()) };
    // A NULL in a column of the input of `read()` is data.
    let mut own = BTreeSet::new();
    for column in model.feeds.iter().flat_map(|feed| &feed.input.table.columns) {
        own.insert(column.name.to_lowercase());
        own.extend(sql_text::aliases(dialect, sql, &column.name).iter().map(|alias| alias.to_lowercase()));
    }
    let is_joined = |column: &&Column| {
        !own.contains(&column.name.to_lowercase()) && Column::find(&given, &column.name).is_some()
    };
    let columns = Vec::from_iter(table.columns.iter().filter(is_joined));
    if columns.is_empty() {
        return Ok(());
    }
    // A row that now joins on NULL has lost no partner.
    let names = sql_text::names_in_join_conditions(dialect, sql);
    let is_joined_on = |column: &&Column| {
        let name = column.name.to_lowercase();
        own.contains(&name) && names.contains(&name) && Column::find(&given, &name).is_some()
    };
    let join_columns = Vec::from_iter(table.columns.iter().filter(is_joined_on));
    let unlist = sql!(
        unlist_keys_that_lose_values,
        served = KeyLists::new(state, dialect, &model.record.key).served,
        table = table.relation,
        key = model.node.key(),
        columns,
        join_columns,
        query = Sql(sql_text::subquery(sql))
    );
    served.unjoined_keys = session.warehouse.count(unlist).with_context(failed)?;
    served.keys = served.keys.saturating_sub(served.unjoined_keys);
    served.protected_keys += served.unjoined_keys;
    Ok(())
}

pub(super) fn can_be_tried(node: &Node) -> bool {
    may_run_twice(node) && !node.has_preamble()
}

pub(super) fn may_run_twice(node: &Node) -> bool {
    let is_allowed = node.model_settings().is_ok_and(|settings| settings.rehearse != Rehearse::Never);
    node.is_incremental() && !node.is_python() && is_allowed
}

/// As [`both_sides`], but `None` too where `sql` needs what a pre-hook or a header has yet to set.
pub(super) fn both_sides_before_hooks(
    session: &mut Session,
    model: &GuardedModel,
    sql: &str,
) -> Result<Option<(Table, Vec<Column>)>> {
    if model.node.changes_session_in_a_pre_hook() {
        return Ok(None);
    }
    match both_sides(session, model, sql) {
        Err(_) if model.node.has_preamble() && !session.warehouse.is_out_of_use() => Ok(None),
        sides => sides,
    }
}

/// The table, and the columns that `sql` gives. `None` where one of them lacks a column of the key.
pub(super) fn both_sides(
    session: &mut Session,
    model: &GuardedModel,
    sql: &str,
) -> Result<Option<(Table, Vec<Column>)>> {
    let Some(table) = session.warehouse.table(&model.relation)? else { return Ok(None) };
    let view = model.relation.sibling(format!("BRONZEGUARD_TRIAL_{}", text::digest(&model.relation.name)));
    let given = session.warehouse.describe(&sql_text::subquery(sql), &view)?;
    let is_in_both = |part: &String| {
        !sql_text::is_name(part) || (table.column(part).is_some() && Column::find(&given, part).is_some())
    };
    if model.node.key().iter().all(is_in_both) { Ok(Some((table, given))) } else { Ok(None) }
}

/// The table's columns, less those that say when or how a row came, and not what it holds.
pub(super) fn lasting_columns(
    node: &Node,
    bronze: &BronzeTable,
    table: &Table,
    logic: &Logic,
) -> Result<Vec<Column>> {
    let (settings, key, loads) = (node.model_settings()?, node.key(), bronze.settings.load_columns());
    // A key that is delivered again as it was has only another batch and load time.
    let has_one_row_a_key = !key.is_empty() || node.takes_only_new_keys();
    let of_loads = logic.copies.iter().filter(|(_, copy)| has_one_row_a_key && loads.contains(&copy.from));
    let mut ignored = Vec::from_iter(of_loads.map(|(name, _)| name));
    ignored.extend(settings.timestamp_column.iter().chain(&settings.volatile_columns).chain(&logic.clocks));
    let is_lasting = |column: &&Column| {
        let is_it = |name: &String| table.column(name) == Some(column);
        key.iter().any(is_it) || !ignored.iter().any(|name| is_it(name))
    };
    Ok(table.columns.iter().filter(is_lasting).cloned().collect())
}
