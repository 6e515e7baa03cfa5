//! A filter that takes some of a key's rows, so that `delete+insert` puts them in the place of all.
//!
//! | Load | Rows for 1 January | That day in the table, under `loaded_at > (select max(loaded_at) …)` |
//! |---|---|---|
//! | First | a, b | a, b |
//! | Second | c, which came late | c. Now only Bronze has a and b |
//!
//! A rebuild brings them back, so the run goes ahead. Until then `status` reports it, and `purge` spares their batches.
//! If Bronze may have lost them, the run makes a backup. It is not refused, since the key may have been sent again whole.

use anyhow::{Context, Result};

use crate::project::incremental_filter::{self, Watermark};
use crate::run::row_identity::RowIdentity;
use crate::run::{GuardedModel, between, intake, overwrites};
use crate::session::Session;
use crate::state::intake::{Doubt, Reason};
use crate::state::models::Drift;
use crate::state::open_run::{Notice, OpenRun};
use crate::state::{State, ledger};
use crate::text;
use crate::warehouse::logic::ranking;
use crate::warehouse::{Column, Sql, Statement, sql, sql_text};

/// Before an ordinary run records anything. It costs a run of the model's query, unless the filter goes by the key.
pub fn note(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    open: &mut OpenRun,
    sql: &str,
) -> Result<()> {
    let (node, key) = (model.node, model.node.key());
    if !node.replaces_whole_keys(session.warehouse.capabilities())
        || !node.may_filter()
        || !overwrites::may_run_twice(node)
        || incremental_filter::takes_whole_keys(&node.reads.code, &key)
        || !ranking::of_key(model.dialect, sql, &key).is_empty()
        || !super::may_repeat_keys(&mut session.warehouse, model)?
    {
        return Ok(());
    }
    let failed =
        || format!("could not tell whether this run gives {} all the rows of each key", node.label());
    let Some(Suspects { keys, keys_of_lost_rows }) =
        suspects(session, state, model, sql).with_context(failed)?
    else {
        return Ok(());
    };
    if let Some(keys) = keys_of_lost_rows
        && let keys @ 1.. = session.warehouse.count(sql!(count_listed_keys, keys)).with_context(failed)?
    {
        let text = format!(
            "the run of {} put a few new rows in the place of those of {}, which Bronze may have lost. If they were only \
             late rows, restore the model, and make its unique_key identify one row",
            text::time(open.started),
            text::count(keys, "key")
        );
        open.notices.push(Notice::while_backup_lasts(text, open.started, session.project));
    }
    if count_split_keys(session, model, &keys, sql).with_context(failed)? == 0 {
        return Ok(());
    }
    let read = ledger::read(&mut session.warehouse, state, &model.record.key)?;
    for (input, entries) in &read {
        let mut doubts = model.record.intake.take(input);
        for (batch, _) in entries.iter().filter(|(_, entry)| entry.rows_seen > 0) {
            doubts.insert(batch.clone(), Doubt::new(input, batch, Reason::Replaced));
        }
        model.record.intake.doubts.extend(doubts.into_values());
    }
    // With no batches to doubt, the table's record says it.
    if model.lineage.bronze.is_empty() {
        let problem =
            intake::advice(&session.project.target.name, state, model).split_keys("rows that it had");
        session.warn(&format!("{}: {problem}", model.name()));
        model.record.drift.insert(Drift::SplitKeys, problem);
    }
    Ok(())
}

/// Those that lose rows in this run which a rebuild would give.
fn count_split_keys(session: &mut Session, model: &GuardedModel, keys: &Statement, sql: &str) -> Result<u64> {
    let suspected = session.warehouse.count(sql!(count_listed_keys, keys))?;
    if suspected == 0 {
        return Ok(0);
    }
    // Where dbt cannot give the from-scratch SQL, nothing clears them.
    let Ok(compiled) = session.dbt.compile_to_read(std::slice::from_ref(&model.node.unique_id)) else {
        return Ok(suspected);
    };
    let rebuild = between::sql_of(&compiled, model.node)?;
    if overwrites::both_sides_before_hooks(session, model, rebuild)?.is_none() {
        return Ok(suspected);
    }
    let [rebuild, query] = [rebuild, sql].map(|sql| Sql(sql_text::subquery(sql)));
    session.warehouse.count(sql!(
        count_keys_with_more_in_a_rebuild,
        keys,
        key = model.node.key(),
        rebuild,
        query
    ))
}

/// Queries for the keys that lose rows, less those that seem to have been delivered again.
struct Suspects {
    keys: Statement,
    /// Of those, the ones whose rows Bronze may have lost. `None` if it has lost none.
    keys_of_lost_rows: Option<Statement>,
}

fn suspects(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    sql: &str,
) -> Result<Option<Suspects>> {
    let Some((table, given)) = overwrites::both_sides_before_hooks(session, model, sql)? else {
        return Ok(None);
    };
    let key = model.node.key();
    let identity = RowIdentity::of(session, state, model, (&table, &given), sql, &key)?.unwrap_or_default();
    let loads = model.lineage.bronze.iter().flat_map(|bronze| bronze.settings.load_columns());
    let mut loads = loads.chain(Watermark::of(&model.node.reads.code).map(|watermark| watermark.own));
    let load = loads.find_map(|name| table.column(&name).filter(|_| Column::find(&given, &name).is_some()));
    let keys_among = |rows: Sql| {
        sql!(
            keys_that_lose_rows,
            table = table.relation,
            rows,
            query = Sql(sql_text::subquery(sql)),
            key,
            load,
            values = Sql(identity.hash()),
            is_unique = identity.is_unique,
            has_period = super::has_period_in_key(model, &table)
        )
    };
    let is_lossy = !model.seen_bronze_losses().is_empty() && !model.has_reloads();
    let lost = is_lossy.then(|| identity.may_be_lost(session, model, &table, &key)).transpose()?;
    Ok(Some(Suspects { keys: keys_among(Sql("true".to_owned())), keys_of_lost_rows: lost.map(keys_among) }))
}
