//! A filter that takes some of a key's rows, so that the run puts them, or their total, in the place of all.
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
use crate::run::{GuardedModel, between, intake, overwrites, own_hooks};
use crate::session::Session;
use crate::state::intake::{Doubt, Reason};
use crate::state::models::Drift;
use crate::state::open_run::{Notice, OpenRun};
use crate::state::{State, ledger};
use crate::text;
use crate::warehouse::logic::{items, ranking};
use crate::warehouse::{Column, Sql, Statement, sql, sql_text};

/// Before an ordinary run records anything. It costs a run of the model's query, unless the filter goes by the key.
pub fn note(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    open: &mut OpenRun,
    sql: &str,
) -> Result<()> {
    let node = model.node;
    let hooks = node.deleting_hooks(|hook| own_hooks::with_macros(session, model, hook))?;
    let of_hook = super::key_of_hook(node, &hooks);
    let key = of_hook.clone().map_or(node.key(), |column| vec![column]);
    if key.is_empty()
        || (node.appends() && of_hook.is_none())
        || !node.may_filter()
        || !overwrites::may_run_twice(node)
        || incremental_filter::takes_whole_keys(&node.reads.code, &key)
        || !ranking::of_key(model.dialect, sql, &key).is_empty()
    {
        return Ok(());
    }
    let failed =
        || format!("could not tell whether this run gives {} all the rows of each key", node.label());
    let replaces_several = of_hook.is_some()
        || (node.replaces_whole_keys(session.warehouse.capabilities())
            && super::may_repeat_keys(&mut session.warehouse, model).with_context(failed)?);
    if (replaces_several && loses_rows(session, state, model, open, &key, sql).with_context(failed)?)
        || lowers_totals(session, model, sql).with_context(failed)?
    {
        doubt_all(session, state, model)?;
    }
    Ok(())
}

/// Has `status` report it, and `purge` spare all that the model has read.
pub(super) fn doubt_all(session: &mut Session, state: &State, model: &mut GuardedModel) -> Result<()> {
    for (input, entries) in &ledger::read(&mut session.warehouse, state, &model.record.key)? {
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

/// Whether a `delete+insert` removes rows that a rebuild would give.
fn loses_rows(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    open: &mut OpenRun,
    key: &[String],
    sql: &str,
) -> Result<bool> {
    let Some(Suspects { keys, keys_of_lost_rows }) = suspects(session, state, model, key, sql)? else {
        return Ok(false);
    };
    if let Some(keys) = keys_of_lost_rows
        && let keys @ 1.. = session.warehouse.count(sql!(count_listed_keys, keys))?
    {
        let text = format!(
            "the run of {} put a few new rows in the place of those of {}, which Bronze may have lost. If they were only \
             late rows, restore the model, and make its unique_key identify one row",
            text::time(open.started),
            text::count(keys, "key")
        );
        open.notices.push(Notice::while_backup_lasts(text, open.started, session.project));
    }
    let (sizes, written) = ([Sql("count(*)".to_owned())], Sql(sql_text::subquery(sql)));
    has_more_in_a_rebuild(session, model, (&keys, key), &sizes, &written)
}

/// Whether a sum or a count falls, and is higher in a rebuild. It is asked only where a purge would make that last.
fn lowers_totals(session: &mut Session, model: &GuardedModel, sql: &str) -> Result<bool> {
    let has_retention = model.lineage.bronze.iter().any(|bronze| bronze.settings.retention_days.is_some());
    if !has_retention
        || model.node.key().is_empty()
        || model.node.merges_in_part()
        || !sql_text::adds_up(model.dialect, sql)
    {
        return Ok(false);
    }
    let Some((table, given)) = overwrites::both_sides_before_hooks(session, model, sql)? else {
        return Ok(false);
    };
    let calls = items::calls(model.dialect, sql)
        .into_iter()
        .filter(|(function, _)| matches!(&**function, "sum" | "count" | "count_if"));
    let totals =
        calls.filter_map(|(_, name)| table.column(&name).filter(|_| Column::find(&given, &name).is_some()));
    // A sum of floats differs from one run to the next in its last digits.
    let sizes = Vec::from_iter(totals.map(|total| Sql(format!("round(sum({}), 4)", total.quoted()))));
    let (key, query) = (model.node.key(), Sql(sql_text::subquery(sql)));
    let keys = sql!(keys_with_a_lower_total, table = table.relation, query, key, sizes);
    Ok(!sizes.is_empty() && has_more_in_a_rebuild(session, model, (&keys, &key), &sizes, &query)?)
}

/// Whether one of `sizes`, which are aggregates, is higher in a rebuild than in `written`, for one of the listed `keys`.
pub(super) fn has_more_in_a_rebuild(
    session: &mut Session,
    model: &GuardedModel,
    (keys, key): (&Statement, &[String]),
    sizes: &[Sql],
    written: &Sql,
) -> Result<bool> {
    if session.warehouse.count(sql!(count_listed_keys, keys))? == 0 {
        return Ok(false);
    }
    // Where dbt cannot give the from-scratch SQL, nothing clears them.
    let Ok(compiled) = session.dbt.compile_to_read(std::slice::from_ref(&model.node.unique_id)) else {
        return Ok(true);
    };
    let rebuild = between::sql_of(&compiled, model.node)?;
    if overwrites::both_sides_before_hooks(session, model, rebuild)?.is_none() {
        return Ok(true);
    }
    let rebuild = Sql(sql_text::subquery(rebuild));
    Ok(session.warehouse.count(sql!(
        count_keys_with_more_in_a_rebuild,
        keys,
        key,
        sizes,
        rebuild,
        written
    ))? > 0)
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
    key: &[String],
    sql: &str,
) -> Result<Option<Suspects>> {
    let Some((table, given)) = overwrites::both_sides_before_hooks(session, model, sql)? else {
        return Ok(None);
    };
    let lacks = |part: &String| {
        sql_text::is_name(part) && table.column(part).and(Column::find(&given, part)).is_none()
    };
    if key.iter().any(lacks) {
        return Ok(None);
    }
    let identity = RowIdentity::of(session, state, model, (&table, &given), sql, key)?.unwrap_or_default();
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
    let lost = is_lossy.then(|| identity.may_be_lost(session, model, &table, key)).transpose()?;
    Ok(Some(Suspects { keys: keys_among(Sql("true".to_owned())), keys_of_lost_rows: lost.map(keys_among) }))
}
