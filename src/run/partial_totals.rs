//! With `exact=false` a key comes with only its new rows, so a total of those must not replace the table's.

use anyhow::Result;

use super::verdict::Refusal;
use super::{GuardedModel, overwrites};
use crate::feed::{Feed, Reach};
use crate::route::changes::Change;
use crate::session::Session;
use crate::state::open_run::{OpenRun, RunPlan};
use crate::text;
use crate::warehouse::logic::totals::{self, Kind};
use crate::warehouse::{Sql, sql, sql_text, values};

/// Such an input whose rows the model's SQL takes together, in a run that only adds rows to it.
pub fn input_at_risk<'m>(model: &'m GuardedModel, open: &OpenRun, sql: &str) -> Option<(&'m Feed, Reach)> {
    let node = model.node;
    let mut updates = model.inputs.values().flatten().flat_map(|found| found.updates.values());
    let only_adds = open.plan == RunPlan::Incremental
        && updates.all(|update| !matches!(update.change, Change::Reloaded | Change::Amended));
    if !only_adds
        || node.reads.selects_from_itself
        || node.merges_in_part()
        || !overwrites::can_be_tried(node)
    {
        return None;
    }
    let inexact = model.feeds.iter().filter(|feed| !feed.input.has_keys());
    let mut reaches = inexact.filter_map(|feed| Some((feed, feed.reach(sql, &node.key()).ok()?)));
    reaches.find(|(_, reach)| reach.adds_up || reach.takes_extreme)
}

/// Once `read()` is defined.
pub fn refuse(
    session: &mut Session,
    model: &GuardedModel,
    open: &OpenRun,
    sql: &str,
) -> Result<Option<Refusal>> {
    let (Some((feed, reach)), Some(table), Some(_)) =
        (input_at_risk(model, open, sql), &model.table, &open.served)
    else {
        return Ok(None);
    };
    let key = model.node.key();
    // Any new sum lacks the old rows. A `min` or `max` does only where an old row would have beaten it.
    let mut extremes = Vec::new();
    for (column, kind) in totals::of_table(model.dialect, sql, &key, table) {
        match kind {
            Kind::Greatest => extremes.push(values![column, Sql("<")]),
            Kind::Least => extremes.push(values![column, Sql(">")]),
            Kind::Number | Kind::List => {}
        }
    }
    let (table, query, adds_up) = (&table.relation, Sql(sql_text::subquery(sql)), reach.adds_up);
    let keys = session.warehouse.count(sql!(count_partial_totals, table, key, query, adds_up, extremes))?;
    Ok((keys > 0).then(|| {
        Refusal::unmeasured(format!(
            "refused: exact=false gives {} only the new rows of {}, so it would replace the totals of {} with a part of \
             them. Remove exact=false",
            model.name(),
            feed.input.label,
            text::count(keys, "key")
        ))
    }))
}
