//! A hook that deletes rows on the belief that the inputs still have them. After a purge they do not.
//!
//! | Hook | What it takes for granted |
//! |---|---|
//! | Before: `delete from {{ this }} where day >= '2026-01-01'` | The query gives those days again |
//! | After: `delete from {{ this }} where id not in (select id from …)` | A key that the input lacks was withdrawn |

use std::collections::BTreeMap;

use anyhow::Result;

use super::GuardedModel;
use crate::session::Session;
use crate::state::open_run::{OpenRun, WatchedRows};
use crate::state::{State, ledger};
use crate::text;
use crate::warehouse::{Dialect, Sql, Warehouse, sql, sql_text};

/// Before the hooks run: lists the table's rows that only it still has.
pub fn watch(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    open: &mut OpenRun,
    has_shrunk_input: bool,
) -> Result<()> {
    let node = model.node;
    let (called, warehouse) = (node.macros_in_hooks(), &mut session.warehouse);
    let macros = if called.is_empty() { BTreeMap::new() } else { session.dbt.macro_code(&called)? };
    if !node.deletes_what_inputs_lack(&macros) || node.model_settings()?.max_delete.is_off() {
        return Ok(());
    }
    let recorded = ledger::read(warehouse, state, &model.record.key)?;
    let (mut sources, mut lost) = (Vec::new(), Vec::new());
    for (bronze, key) in model.lineage.bronze.iter().zip(&model.bronze_keys) {
        let found = model.inputs.get(key).and_then(|found| found.as_ref().ok()).map(|found| &found.entries);
        if let Some(entries) = found.or(recorded.get(key)).filter(|entries| !ledger::is_whole(entries)) {
            sources.push(bronze.name.clone());
            lost.extend(
                entries.iter().filter(|(_, entry)| entry.missing() > 0).map(|(batch, _)| batch.clone()),
            );
        }
    }
    sources.extend(model.parents_that_lost_history(None));
    let is_traced = model.lineage.holders() == 1 && !lost.is_empty();
    if sources.is_empty() && !has_shrunk_input {
        return Ok(());
    }
    model.table = warehouse.table(&model.relation)?;
    let Some(table) = &model.table else { return Ok(()) };
    let batches = model.own_batches(warehouse.dialect).map(|(batches, _)| batches).filter(|_| is_traced);
    let key = node.key();
    let has_key =
        !key.is_empty() && key.iter().all(|part| !sql_text::is_name(part) || table.column(part).is_some());
    let unit = match &batches {
        _ if has_key => key,
        Some(batches) => vec![batches.value()],
        // What the hook deletes by should come back with as many rows.
        None => {
            let columns =
                node.columns_deleted_by().into_iter().filter_map(|name| Some(table.column(&name)?.quoted()));
            columns.chain(["0".to_owned()]).collect()
        }
    };
    let is_lost = Sql(batches.map_or("true".into(), |batches| batches.among_ids(&lost)));
    let list = list_name(state, warehouse.dialect, model);
    warehouse.execute(sql!(list_watched_rows, list, table = model.relation, unit, is_lost))?;
    let sources = if sources.is_empty() { "an input".to_owned() } else { text::some_of(&sources) };
    let has_added_record = node.has_post_hook_after_record();
    open.watched_rows = Some(WatchedRows { sources, unit, has_key, has_added_record });
    Ok(())
}

/// After the hooks: how many of those rows are gone, and the inputs that lack them.
pub fn count(
    warehouse: &mut Warehouse,
    state: &State,
    model: &GuardedModel,
    open: &OpenRun,
) -> Result<Option<(u64, String)>> {
    let Some(WatchedRows { sources, unit, has_key, .. }) = &open.watched_rows else { return Ok(None) };
    let list = list_name(state, warehouse.dialect, model);
    let gone = warehouse.count(sql!(count_watched_rows_gone, list, table = model.relation, unit, has_key))?;
    Ok(Some((gone, sources.clone())))
}

fn list_name(state: &State, dialect: Dialect, model: &GuardedModel) -> Sql {
    Sql(dialect.temporary(&state.object(dialect, "watched", &model.record.key, &model.record.key)))
}
