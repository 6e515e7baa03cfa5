//! With `exact=false` a key comes with only its new rows, so a total of those must not replace the table's.

use anyhow::Result;

use super::{GuardedModel, overwrites};
use crate::feed::{Feed, Reach};
use crate::route::changes::Change;
use crate::state::open_run::RunPlan;
use crate::text;
use crate::warehouse::logic::totals::{self, Kind};
use crate::warehouse::{Sql, Warehouse, sql, sql_text, values};

/// The inputs that are read so, in a run that only adds rows to them and that can be tried.
pub fn inexact_feeds<'m>(model: &'m GuardedModel, plan: RunPlan) -> impl Iterator<Item = &'m Feed> {
    let node = model.node;
    let mut updates = model.inputs.values().flatten().flat_map(|found| found.updates.values());
    let only_adds = plan == RunPlan::Incremental
        && updates.all(|update| !matches!(update.change, Change::Reloaded | Change::Amended));
    let replaces_rows = !node.reads.selects_from_itself && !node.merges_in_part();
    let is_at_risk = only_adds && replaces_rows && overwrites::can_be_tried(node);
    model.feeds.iter().filter(move |feed| is_at_risk && !feed.input.has_keys())
}

/// The name of such an input whose rows the model's SQL takes together.
pub fn input_at_risk(model: &GuardedModel, plan: RunPlan, sql: &str) -> Option<(String, Reach)> {
    let reach = |feed: &Feed| Some((feed.input.label.clone(), feed.reach(sql, &model.node.key()).ok()?));
    inexact_feeds(model, plan).filter_map(reach).find(|(_, reach)| reach.adds_up || reach.takes_extreme)
}

/// Why a run of `sql` must be refused, once `read()` gives it the new rows.
pub fn problem(
    warehouse: &mut Warehouse,
    model: &GuardedModel,
    (input, reach): (String, Reach),
    sql: &str,
) -> Result<Option<String>> {
    let Some(table) = &model.table else { return Ok(None) };
    let key = model.node.key();
    // Any new sum lacks the old rows. A `min` or `max` does only where an old row would have beaten it.
    let totals = totals::of_table(model.dialect, sql, &key, table);
    let extremes = totals.iter().filter(|(_, kind)| matches!(kind, Kind::Least | Kind::Greatest));
    let extremes = Vec::from_iter(extremes.map(|(column, kind)| values![column, kind.when_short()]));
    let (table, query, adds_up) = (&table.relation, Sql(sql_text::subquery(sql)), reach.adds_up);
    let keys = warehouse.count(sql!(count_partial_totals, table, key, query, adds_up, extremes))?;
    Ok((keys > 0).then(|| {
        format!(
            "exact=false gives {} only the new rows of {input}, so it would replace the totals of {} with a part of \
             them. Remove exact=false",
            model.name(),
            text::count(keys, "key")
        )
    }))
}
