//! Choosing what a rehearsal compares, and which rows it holds to be at stake.

use anyhow::{Context, Result};

use super::GuardRequest;
use crate::evidence::batches::BatchColumns;
use crate::evidence::kept::Kept;
use crate::evidence::rehearsal::{self, Plan, Stake};
use crate::guard::{self, Facts, Rehearsal, Suspicion};
use crate::run::GuardedModel;
use crate::state::State;
use crate::state::open_run::{Keep, RunPlan};
use crate::text;
use crate::warehouse::{Column, Failure, Statement, Warehouse, sql, sql_text};

pub fn run(
    warehouse: &mut Warehouse,
    state: &State,
    request: &GuardRequest,
    facts: &Facts,
    suspicion: &Suspicion,
    sql: &str,
) -> Result<Rehearsal> {
    let (model, dialect) = (request.model, warehouse.dialect);
    let table = model.table.as_ref().context("there is no table to rehearse against")?;
    let view =
        table.relation.sibling(format!("BRONZEGUARD_REHEARSAL_{}", text::digest(&table.relation.name)));
    let columns = warehouse.describe(&sql_text::subquery(sql), &view).context(match model.node.has_preamble() {
        true => "the rebuild's SQL does not run without its sql_header and pre-hooks, which a rehearsal leaves out",
        false => "the rebuild's SQL does not run",
    })?;
    let is_in_both = |part: &String| {
        !sql_text::is_name(part) || (table.column(part).is_some() && Column::find(&columns, part).is_some())
    };
    let key = [&facts.unique_key, &facts.former_key]
        .into_iter()
        .find(|key| !key.is_empty() && key.iter().all(is_in_both));
    let batches = suspicion.batches();
    let may_keep =
        facts.settings.keeps_missing_history && !batches.is_empty() && guard::keep_obstacle(facts).is_none();
    let mut plan = Plan {
        table,
        sql,
        columns: &columns,
        key: key.map_or(&[], Vec::as_slice),
        event_time: model.node.config.event_time.as_deref(),
        ignored: facts.settings.timestamp_column.as_deref(),
        window: None,
        stake: None,
    };
    if request.plan == RunPlan::Windows {
        (plan.key, plan.window) = (&[], request.window);
    }
    // What `keep` leaves behind shows only against the rows that it takes.
    if key == Some(&facts.unique_key) && !(may_keep && facts.may_hide_a_loss(suspicion)) {
        plan.stake = missing_keys(state, model, facts, suspicion).map(Stake::Keys);
    }
    if plan.stake.is_none()
        && !batches.is_empty()
        && let Some(batch) = model.batch_column()
    {
        plan.stake = Some(Stake::Rows(BatchColumns::without_time(dialect, batch).among_ids(&batches)));
    }
    let mut rehearsal = rehearsal::rehearse(warehouse, &plan)?;
    if may_keep && let Some(own) = &facts.own {
        let keep = Keep { batch_column: own.column.clone(), batches, unique_key: facts.unique_key.clone() };
        rehearsal.keeping =
            Some(Kept::new(dialect, &keep, table)?.predict(warehouse, sql, &columns).map_err(Failure::from));
    }
    Ok(rehearsal)
}

/// The keys of all the suspected rows, where key ledgers have followed them from the start.
fn missing_keys(
    state: &State,
    model: &GuardedModel,
    facts: &Facts,
    suspicion: &Suspicion,
) -> Option<Statement> {
    let (mut sources, mut queries) = (Vec::new(), Vec::new());
    for (source, bronze) in facts.sources.iter().zip(&model.lineage.bronze) {
        if source.is_watched
            && let Some(Ok(found)) = model.inputs.get(&state.key(&bronze.relation))
            && let Some(query) = &found.missing_keys
        {
            sources.push(source.name.as_str());
            queries.push(query);
        }
    }
    let is_complete =
        facts.former_key.len() == facts.unique_key.len() && suspicion.is_only_ledgers_of(&sources);
    is_complete.then(|| sql!(any_of_the_keys, queries, key = facts.unique_key))
}
