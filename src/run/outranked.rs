//! With `exact=false` a model ranks only a key's new rows, so one of them may replace a row that ranks higher.
//!
//! The same event may simply have come twice, so only other values count, and the run goes ahead with a backup.

use anyhow::{Context, Result};

use super::{GuardedModel, judge, overwrites, partial_totals};
use crate::session::Session;
use crate::state::State;
use crate::state::open_run::{Notice, OpenRun};
use crate::text;
use crate::warehouse::{Column, Sql, sql, sql_text, values};

/// Once `read()` is defined. It costs a run of the model's query, unless the newest load wins and the new rows are that.
pub fn note(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    open: &mut OpenRun,
    sql: &str,
) -> Result<()> {
    let Some(feed) = partial_totals::inexact_feeds(model, open.plan).next().filter(|_| open.served.is_some())
    else {
        return Ok(());
    };
    let (key, failed) =
        (model.node.key(), || format!("could not tell which rows of {} rank first", model.name()));
    let bronze = model.lineage.bronze.iter().find(|bronze| bronze.relation == feed.input.table.relation);
    let Some((bronze, table)) = bronze.zip(model.table.as_ref()) else { return Ok(()) };
    // With no ranking to go by, any other row may rank lower.
    let mut rankings = Vec::new();
    if let Some(picks) = feed.picks(sql, &key, table)? {
        rankings = picks.rankings;
        if rankings.is_empty() {
            let Some(load) = picks.newest_by.first().filter(|_| has_late_rows(model, &feed.input.key)) else {
                return Ok(());
            };
            rankings.extend(table.column(&load.name).map(|own| vec![(own, true)]));
        }
    }
    let Some((_, given)) = overwrites::both_sides(session, model, sql).with_context(failed)? else {
        return Ok(());
    };
    let is_given = |column: &Column| Column::find(&given, &column.name).is_some();
    let rank = |(column, is_descending): &(&Column, bool)| values![column, is_descending];
    let rankings =
        rankings.iter().map(|ranking| ranking.iter().filter(|(column, _)| is_given(column)).map(rank));
    let rankings = Vec::from_iter(rankings.map(Vec::from_iter).filter(|ranking| !ranking.is_empty()));
    let logic = judge::logic::of_table(session, state, model, table, sql, None)?;
    let mut columns = overwrites::lasting_columns(model.node, bronze, table, &logic)?;
    columns.retain(is_given);
    let value = |column: &Column| Sql(model.dialect.comparable(&column.quoted(), column));
    let count = sql!(
        count_outranked_rows,
        table = table.relation,
        query = Sql(sql_text::subquery(sql)),
        key,
        rankings,
        values = Vec::from_iter(columns.iter().map(value))
    );
    if let keys @ 1.. = session.warehouse.count(count).with_context(failed)? {
        let text = format!(
            "the run of {} replaced the rows of {} with ones that may rank lower, since exact=false gives it only the new rows \
             of {}. Restore it, and remove exact=false",
            text::time(open.started),
            text::count(keys, "key"),
            feed.input.label
        );
        open.notices.push(Notice::while_backup_lasts(text, open.started, session.project));
    }
    Ok(())
}

/// Whether a batch that it has read comes after one of those that have new rows, by its id or by its load time.
fn has_late_rows(model: &GuardedModel, input: &str) -> bool {
    let Some(found) = model.counted(input) else { return false };
    let is_new = |batch: &String| found.updates.get(batch).is_some_and(|update| update.has_news());
    let (new, read): (Vec<_>, Vec<_>) = found.entries.iter().partition(|(batch, _)| is_new(batch));
    new.iter().any(|(batch, entry)| {
        read.iter().any(|(other, before)| {
            found.counts.columns.order(batch, other).is_lt()
                || entry.span.map(|span| span.0) < before.span.map(|span| span.1)
        })
    })
}
