//! What an ordinary run overwrites. It removes no row, so the brake cannot see it.
//!
//! Each check costs a run of the model's query, so it is made only where an input has lost rows.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use jiff::SignedDuration;

use super::GuardedModel;
use super::from_scratch::FromScratch;
use crate::evidence::sources::InputState;
use crate::feed::serve::KeyLists;
use crate::project::{BronzeTable, Node, Rehearse};
use crate::route::changes::Change;
use crate::session::Session;
use crate::state::open_run::{Notice, OpenRun};
use crate::state::{State, ledger};
use crate::text;
use crate::warehouse::{Column, ColumnKind, Sql, Table, sql, sql_text};

/// Of a model without `read()`: notes the totals that it is about to compute again from what Bronze has left.
///
/// A changed lookup can look the same, so the run goes ahead, with a backup.
pub fn note_recomputed_totals(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    open: &mut OpenRun,
    sql: &str,
) -> Result<()> {
    let (node, dialect) = (model.node, session.warehouse.dialect);
    let key = node.key();
    if key.is_empty() || model.has_reloads() || !can_be_tried(node) || !sql_text::adds_up(dialect, sql) {
        return Ok(());
    }
    for bronze in model.lineage.bronze.clone() {
        let Some(Ok(found)) = model.inputs.get(&state.key(&bronze.relation)) else { continue };
        if ledger::is_whole(&found.entries) {
            continue;
        }
        let failed = || format!("could not tell whether this run keeps the totals of {}", model.name());
        let Some((table, given)) = both_sides(session, model, sql).with_context(failed)? else { continue };
        let is_total = |column: &&Column| {
            column.kind() == ColumnKind::Number
                && !key.iter().any(|part| table.column(part) == Some(column))
                && Column::find(&given, &column.name).is_some()
        };
        let totals = Vec::from_iter(table.columns.iter().filter(is_total));
        if totals.is_empty() {
            continue;
        }
        let (query, is_old) = (Sql(sql_text::subquery(sql)), Sql(may_have_lost_rows(&table, &key, found)));
        let rewritten = sql!(rewritten_totals, table = table.relation, key, totals, query, is_old);
        if session.warehouse.count(sql!(count_keys, keys = rewritten)).with_context(failed)? == 0 {
            continue;
        }
        let [now, before] = from_scratch(session, model, &bronze, found).with_context(failed)?;
        let trial = sql!(count_totals_that_need_lost_rows, rewritten, key, totals, now, before);
        let keys = session.warehouse.count(trial).with_context(failed)?;
        if keys > 0 {
            let days = SignedDuration::from_hours(24 * i64::from(session.project.vars.backup_days.max(1)));
            let text = format!(
                "the run of {} computed the totals of {} again without the rows that {} has lost, so they are probably too small. \
                 Restore it, and use bronzeguard.read(), which leaves such keys as they are",
                text::time(open.started),
                text::count(keys, "key"),
                bronze.name
            );
            open.notices.push(Notice { text, until: Some(open.started + days) });
        }
    }
    Ok(())
}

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
    let unlist = sql!(
        unlist_keys_that_lose_values,
        served = KeyLists::new(state, dialect, &model.record.key).served,
        table = table.relation,
        key = model.node.key(),
        columns,
        query = Sql(sql_text::subquery(sql))
    );
    served.unjoined_keys = session.warehouse.count(unlist).with_context(failed)?;
    served.keys = served.keys.saturating_sub(served.unjoined_keys);
    served.protected_keys += served.unjoined_keys;
    Ok(())
}

fn can_be_tried(node: &Node) -> bool {
    let may_run_twice = node.model_settings().is_ok_and(|settings| settings.rehearse != Rehearse::Never);
    node.is_incremental() && !node.is_python() && !node.has_preamble() && may_run_twice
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

/// A condition on the table's rows. A key that names a day after the last lost load has none of its rows.
fn may_have_lost_rows(table: &Table, key: &[String], found: &InputState) -> String {
    let lost = found.entries.values().filter(|entry| entry.missing() > 0);
    let last_load = lost.map(|entry| entry.span.map(|(_, newest)| newest)).collect::<Option<Vec<_>>>();
    let is_time = |column: &&Column| {
        matches!(column.kind(), ColumnKind::Date | ColumnKind::Time | ColumnKind::ZonedTime)
    };
    let time = key.iter().filter_map(|part| table.column(part)).find(is_time);
    let (Some(time), Some(last_load)) = (time, last_load.into_iter().flatten().max()) else {
        return "true".to_owned();
    };
    // A day more, for a key in another time zone.
    let is_later =
        found.counts.columns.dialect.between(time, last_load + SignedDuration::from_hours(24), None);
    format!("not coalesce({is_later}, false)")
}

/// The model's from-scratch query over Bronze as it is, and over only the rows that earlier runs have read.
fn from_scratch(
    session: &mut Session,
    model: &GuardedModel,
    bronze: &BronzeTable,
    found: &InputState,
) -> Result<[Sql; 2]> {
    let scratch = FromScratch::compile(session, model, bronze)?;
    let mut new_rows = Vec::new();
    for (batch, update) in &found.updates {
        match update.change {
            Change::NothingNew => {}
            Change::Appended(since) => new_rows.push((batch.as_str(), Some(since))),
            _ => new_rows.push((batch.as_str(), None)),
        }
    }
    let before = scratch.without(&scratch.query, &found.counts.columns.after_each(new_rows))?;
    Ok([Sql(scratch.query), before])
}
