//! Keeping sight of the values that a hook sets from an input, once that input has lost rows.
//!
//! A row is known by its other columns, so one that new data has changed is not compared.

use anyhow::Result;

use super::hook_deletes::{self, LossySources};
use super::{GuardedModel, judge, own_hooks};
use crate::project::lineage::Lineages;
use crate::project::{Harm, Node, SetColumn};
use crate::session::Session;
use crate::state::State;
use crate::state::open_run::{OpenRun, WatchedValues};
use crate::warehouse::{Column, ColumnKind, Sql, Statement, Warehouse, sql};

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
    let (mut columns, mut is_out_of_sight) = (Vec::new(), false);
    for (hook, is_unseen) in model.node.own_hooks() {
        let text = own_hooks::with_macros(session, model, hook)?;
        let set = model.node.columns_set_by(model.dialect, &text);
        is_out_of_sight |= is_unseen && set.iter().any(|column| !column.harms.is_empty());
        columns.extend(set);
    }
    let has_harm = |columns: &[SetColumn]| columns.iter().any(|column| !column.harms.is_empty());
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
    Ok((!measures.is_empty()).then(|| WatchedValues {
        sources: sources.names(),
        unit: table.columns.iter().filter(is_steady).map(Column::quoted).collect(),
        measures,
    }))
}

/// An aggregate over a row's column, and whether the harm raises it. Otherwise it lowers it.
fn measure(column: &Column, harm: &Harm, is_lost: &str) -> Option<(String, bool)> {
    let name = column.quoted();
    let has_order = column.kind() != ColumnKind::Other || column.data_type.eq_ignore_ascii_case("boolean");
    Some(match harm {
        Harm::Blanks(None) => (format!("count({name})"), false),
        Harm::Blanks(Some(fallback)) => (format!("count(nullif({name}, {fallback}))"), false),
        Harm::Lowers | Harm::Raises if !has_order => return None,
        Harm::Lowers => (format!("max({name})"), false),
        Harm::Raises => (format!("min({name})"), true),
        Harm::Marks(None) => (format!("count(case when {is_lost} then {name} end)"), true),
        Harm::Marks(Some(mark)) => {
            (format!("count(case when {is_lost} and {name} = {mark} then 1 end)"), true)
        }
    })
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
    let harmed = warehouse.count(sql!(count_harmed_rows, before, after, raises = raises(watched)))?;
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
    warehouse.count(sql!(count_harmed_rows, before, after, raises = raises(watched)))
}

fn listed(watched: &WatchedValues, rows: &str) -> Statement {
    let unit = Vec::from_iter(watched.unit.iter().map(Sql));
    let measures = Vec::from_iter(watched.measures.iter().map(|(measure, _)| Sql(measure)));
    sql!(watched_values, rows = Sql(rows), unit, measures)
}

fn raises(watched: &WatchedValues) -> Vec<bool> {
    watched.measures.iter().map(|(_, is_raised)| *is_raised).collect()
}
