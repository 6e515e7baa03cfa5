//! Keeping sight of the values that a hook sets from an input, once that input has lost rows.
//!
//! A total is compared in every row. Any other value only where the rest of its row stays the same, since new data may
//! have led to another partner.

use anyhow::Result;

use super::hook_deletes::{self, LossySources};
use super::{GuardedModel, judge, own_hooks, row_identity};
use crate::project::lineage::Lineages;
use crate::project::{Harm, Node, SetColumn};
use crate::session::Session;
use crate::state::State;
use crate::state::open_run::{Measure, OpenRun, WatchedValues, Worse};
use crate::warehouse::{Column, ColumnKind, Sql, Statement, Warehouse, sql, values};

/// Before the hooks run: lists those values.
pub fn watch(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    open: &mut OpenRun,
    sql: &str,
) -> Result<()> {
    let Some(risk) = at_risk(session, state, model)? else { return Ok(()) };
    if risk.is_out_of_sight {
        open.notices.push(risk.sources.unseen("overwritten values", open, session.project));
    }
    let Some(watched) = values_to_watch(session, state, model, risk, sql)? else { return Ok(()) };
    let list = hook_deletes::list_name(state, model, "watched_values");
    let counted = listed(&watched, &model.relation.to_string());
    session.warehouse.execute(sql!(list_watched_rows, list, counted))?;
    open.watched_values = Some(watched);
    Ok(())
}

pub struct Risk {
    /// All that its hooks set, and only those with a harm are at risk.
    columns: Vec<SetColumn>,
    sources: LossySources,
    is_out_of_sight: bool,
}

/// `None` unless a hook sets a column from an input that has lost rows.
pub fn at_risk(session: &mut Session, state: &State, model: &GuardedModel) -> Result<Option<Risk>> {
    let hooks =
        model.node.own_hooks().map(|(hook, _)| own_hooks::unless_of_latest_load(session, model, hook));
    let set = model.node.columns_set_by(model.dialect, &hooks.collect::<Result<Vec<_>>>()?);
    let has_harm = |columns: &[SetColumn]| columns.iter().any(|column| !column.harms.is_empty());
    let is_out_of_sight =
        model.node.own_hooks().zip(&set).any(|((_, is_unseen), own)| is_unseen && has_harm(own));
    let mut columns = Vec::from_iter(set.into_iter().flatten());
    if !has_harm(&columns) {
        return Ok(None);
    }
    let Some(sources) = LossySources::of(session, state, model)? else { return Ok(None) };
    let lineages = Lineages::new(session.project);
    let is_lossy = |node: &Node| {
        let is_undeclared = model.lineage.undeclared.iter().any(|each| each.unique_id == node.unique_id);
        sources.labels.contains(&node.label()) || (is_undeclared && model.has_shrunk_input)
    };
    let leads_to_loss = |label: &String| {
        let Some(input) = lineages.parent_named(model.node, label) else { return true };
        let is_between = model.lineage.between.iter().any(|each| each.unique_id == input.unique_id);
        let above = lineages.of(input).ok().filter(|_| is_between).unwrap_or_default();
        is_lossy(input)
            || above.bronze.iter().any(|bronze| sources.labels.contains(&bronze.name))
            || above.models.iter().chain(&above.undeclared).any(|node| is_lossy(node))
    };
    for column in columns.iter_mut().filter(|column| !column.inputs.is_empty()) {
        if !column.inputs.iter().any(leads_to_loss) {
            column.harms.clear();
        }
    }
    Ok(has_harm(&columns).then_some(Risk { columns, sources, is_out_of_sight }))
}

/// `None` if there is no table, or it has none of those columns.
pub fn values_to_watch(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    Risk { columns, sources, .. }: Risk,
    sql: &str,
) -> Result<Option<WatchedValues>> {
    model.table = session.warehouse.table(&model.relation)?;
    let Some(table) = &model.table else { return Ok(None) };
    // A reload takes rows away on purpose, and those are rightly marked.
    let is_lost = sources.is_of_lost_batch(model).unwrap_or((!model.has_reloads()).to_string());
    let mut measures = Vec::new();
    for set in &columns {
        let Some(column) = table.column(&set.name) else { continue };
        measures.extend(set.harms.iter().filter_map(|harm| measure(column, harm, &is_lost)));
    }
    let mut changing = model.node.model_settings()?.volatile_columns;
    changing.extend(judge::logic::of_table(session, state, model, table, sql, None)?.clocks);
    changing.extend(columns.into_iter().map(|set| set.name));
    let is_steady = |column: &&Column| {
        column.kind() != ColumnKind::Other && changing.iter().all(|name| table.column(name) != Some(column))
    };
    let rest = Vec::from_iter(table.columns.iter().filter(is_steady).map(Column::quoted));
    let key = Vec::from_iter(model.node.key().iter().map(|part| table.column(part).map(Column::quoted)));
    let mut unit = key.into_iter().collect::<Option<Vec<_>>>().unwrap_or_default();
    if measures.is_empty() {
        return Ok(None);
    } else if unit.is_empty() || row_identity::has_repeats(&mut session.warehouse, &table.relation, &unit)? {
        unit.clone_from(&rest);
    }
    Ok(Some(WatchedValues { sources: sources.names(), unit, rest, measures }))
}

fn measure(column: &Column, harm: &Harm, is_lost: &str) -> Option<Measure> {
    let name = column.quoted();
    let has_order = column.kind() != ColumnKind::Other || column.data_type.eq_ignore_ascii_case("boolean");
    let (aggregate, worse) = match harm {
        Harm::Blanks(None) => (format!("count({name})"), Worse::Lower),
        Harm::Blanks(Some(fallback)) => (format!("count(nullif({name}, {fallback}))"), Worse::Lower),
        Harm::Lowers | Harm::Raises if !has_order => return None,
        Harm::Lowers => (format!("max({name})"), Worse::Lower),
        Harm::Raises => (format!("min({name})"), Worse::Higher),
        Harm::Changes => (format!("max(case when {name} is not null then hash({name}) end)"), Worse::Other),
        Harm::Marks(None) => (format!("count(case when {is_lost} then {name} end)"), Worse::Higher),
        Harm::Marks(Some(mark)) => {
            (format!("count(case when {is_lost} and {name} = {mark} then 1 end)"), Worse::Higher)
        }
    };
    // A `min` or `max` of text usually just takes a partner's value.
    let is_of_total =
        matches!(harm, Harm::Lowers | Harm::Raises | Harm::Changes) && column.kind() != ColumnKind::Text;
    Some(Measure { aggregate, worse, is_of_total })
}

/// After the hooks: how many rows have been harmed, and the inputs that lack their values.
pub fn count(
    warehouse: &mut Warehouse,
    state: &State,
    model: &GuardedModel,
    open: &OpenRun,
) -> Result<Option<(u64, String)>> {
    let Some(watched) = &open.watched_values else { return Ok(None) };
    let list = hook_deletes::list_name(state, model, "watched_values");
    let (before, after) = (list, listed(watched, &model.relation.to_string()));
    let harmed = warehouse.count(sql!(count_harmed_rows, before, after, tests = tests(watched)))?;
    Ok(Some((harmed, watched.sources.clone())))
}

/// The same if the model's table had the rows of the query `after`.
pub fn count_in(
    warehouse: &mut Warehouse,
    model: &GuardedModel,
    watched: &WatchedValues,
    after: &str,
) -> Result<u64> {
    let (before, after) = (listed(watched, &model.relation.to_string()), listed(watched, after));
    warehouse.count(sql!(count_harmed_rows, before, after, tests = tests(watched)))
}

fn listed(watched: &WatchedValues, rows: &str) -> Statement {
    let [unit, rest] = [&watched.unit, &watched.rest].map(|columns| Vec::from_iter(columns.iter().map(Sql)));
    let measures = Vec::from_iter(watched.measures.iter().map(|measure| Sql(&measure.aggregate)));
    sql!(watched_values, rows = Sql(rows), unit, rest, measures)
}

/// For each measure: how a harmed value compares with the old, and whether that counts in any row.
fn tests(watched: &WatchedValues) -> Vec<Vec<minijinja::Value>> {
    let operator = |worse| match worse {
        Worse::Lower => "<",
        Worse::Higher => ">",
        Worse::Other => "<>",
    };
    watched
        .measures
        .iter()
        .map(|measure| values![Sql(operator(measure.worse)), measure.is_of_total])
        .collect()
}
