//! Rows that a `read()` model's own filter keeps out of an ordinary run, and that a rebuild would have, now or later.
//!
//! `read()` serves a key only when it changes. The run cannot mend that, so it says so.

use anyhow::{Context, Result};

use super::{GuardedModel, macros, overwrites};
use crate::project::incremental_filter;
use crate::session::Session;
use crate::state::models::Drift;
use crate::state::open_run::OpenRun;
use crate::text;
use crate::warehouse::{Sql, loosening, sql, sql_text};

/// Once `read()` is defined. For a model with such a filter, it costs two runs of its query.
pub fn note(session: &mut Session, model: &mut GuardedModel, open: &OpenRun, sql: &str) -> Result<()> {
    if open.replays_everything() {
        model.record.drift.remove(&Drift::HeldBackRows);
    }
    // With `exact=false`, nothing counts what is served.
    let is_uncounted = model.feeds.iter().any(|feed| !feed.input.has_keys());
    if !open.served.as_ref().is_some_and(|served| served.keys > 0 || is_uncounted) {
        return Ok(());
    }
    let failed = || format!("could not tell whether a filter of {} holds rows back", model.name());
    let mut problem = by_a_clock(session, model, open, sql).with_context(failed)?;
    if problem.is_none() {
        problem = by_a_leftover_filter(session, model, sql).with_context(failed)?;
    }
    if let Some(problem) = problem
        && model.record.drift.insert(Drift::HeldBackRows, problem.clone()).is_none()
    {
        session.warn(&format!("{}: {problem}", model.name()));
    }
    Ok(())
}

/// As with `where day < current_date`.
fn by_a_clock(
    session: &mut Session,
    model: &GuardedModel,
    open: &OpenRun,
    sql: &str,
) -> Result<Option<String>> {
    let Some(later) = loosening::with_later_clock(model.dialect, sql, open.started) else { return Ok(None) };
    // Only a pre-hook or a header can keep the query from running now.
    if !overwrites::may_run_twice(model.node)
        || (model.node.has_preamble() && overwrites::both_sides_before_hooks(session, model, sql)?.is_none())
    {
        return Ok(None);
    }
    let [now, later] = [sql, &later].map(|sql| Sql(sql_text::subquery(sql)));
    let rows = session.warehouse.count(sql!(count_rows_to_come, now, later))?;
    Ok((rows > 0).then(|| {
        format!(
            "a clock in its WHERE has held back {}, and read() serves a key only when it changes, so they will not come \
             in. Move that condition to a view below this model, and replay it",
            text::count(rows, "row")
        )
    }))
}

/// One in an `is_incremental()` block, from before the model used `read()`.
fn by_a_leftover_filter(session: &mut Session, model: &GuardedModel, sql: &str) -> Result<Option<String>> {
    if !model.node.may_filter() {
        return Ok(None);
    }
    let code = macros::called_by_model(&mut *session.dbt, model.node)? + &model.node.reads.code;
    if !incremental_filter::has_filter(&code) {
        return Ok(None);
    }
    let harm = match count_hidden_rows(session, model, sql)? {
        Some(0) => return Ok(None),
        Some(rows) => format!("has hidden {} that a rebuild would have", text::count(rows, "row")),
        None => "may hide rows that a rebuild would have".to_owned(),
    };
    Ok(Some(format!(
        "its is_incremental() filter {harm}, and read() serves a key only when it changes. Remove the filter, and replay it"
    )))
}

/// `None` where its from-scratch query cannot be run over what is served.
fn count_hidden_rows(session: &mut Session, model: &GuardedModel, sql: &str) -> Result<Option<u64>> {
    if !overwrites::may_run_twice(model.node) {
        return Ok(None);
    }
    let Some((_, given)) = overwrites::both_sides_before_hooks(session, model, sql)? else { return Ok(None) };
    let id = &model.node.unique_id;
    let compiled = session.dbt.compile_to_read(std::slice::from_ref(id));
    // A second dbt compiles `read()` as the whole input.
    let is_served = |sql: &String| model.feeds.iter().all(|feed| sql.contains(&feed.view));
    let Some(from_scratch) = compiled.ok().and_then(|mut all| all.remove(id)).filter(is_served) else {
        return Ok(None);
    };
    let compared = [model.node.key(), model.telling_values(sql, &given)?].concat();
    let [query, from_scratch] = [sql, &from_scratch].map(|sql| Sql(sql_text::subquery(sql)));
    session.warehouse.count(sql!(count_hidden_rows, compared, query, from_scratch)).map(Some)
}
