//! Reading a model's SQL, with the views above it, for its clocks, its totals and its ranking.

use anyhow::Result;

use crate::project::lineage::Lineages;
use crate::run::GuardedModel;
use crate::session::Session;
use crate::state::State;
use crate::warehouse::Table;
use crate::warehouse::logic::{Invocation, Logic};

/// `invocation` is the id of the dbt that compiled `sql`, if that is not the one that is running.
pub fn read(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    sql: &str,
    invocation: Option<String>,
) -> Result<Logic> {
    match model.table.as_ref().filter(|_| !model.node.is_python()) {
        Some(table) => of_table(session, state, model, table, sql, invocation),
        None => Ok(Logic::default()),
    }
}

/// The same in an ordinary run, which has not looked the model's table up.
pub fn of_table(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    table: &Table,
    sql: &str,
    invocation: Option<String>,
) -> Result<Logic> {
    let id = invocation.or(session.dbt.invocation()).unwrap_or_default();
    let (invocation, key, project) = (Invocation { id, now: state.now() }, model.node.key(), session.project);
    let of = |is_input_column: &dyn Fn(&str) -> bool| {
        Logic::of(project.target.dialect, sql, &key, &table.columns, &invocation, is_input_column)
    };
    let logic = of(&|_| false);
    if logic.clocks.is_empty() || logic == of(&|_| true) {
        return Ok(logic);
    }
    // A `*` comes before a clock, and may have a column of the same name.
    let lineages = Lineages::new(project);
    let mut inputs = Vec::new();
    for node in model.lineage.between.iter().chain([&model.node]) {
        let is_input = |id: &String| model.lineage.between.iter().all(|between| between.unique_id != *id);
        let parents =
            lineages.parents(project.node(&node.unique_id)?).filter(|parent| is_input(&parent.unique_id));
        inputs.extend(parents.flat_map(|parent| project.relation(parent)));
    }
    let inputs = session.warehouse.tables(&inputs)?;
    Ok(of(&|name| inputs.values().any(|input| input.column(name).is_some())))
}
