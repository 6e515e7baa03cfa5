//! A pre-hook that deletes the latest periods, and a query that gives back less than it took.
//!
//! | The pre-hook deletes | The filter takes | In each run |
//! |---|---|---|
//! | `day >= current_date - 3` | `day > current_date - 3` | One day leaves the table, and only Bronze still has it |
//!
//! As with [`parts`](super::parts) of keys, the run goes ahead, `status` reports it and `purge` spares the batches.

use anyhow::{Context, Result};

use super::parts;
use crate::run::{GuardedModel, hook_deletes, intake, overwrites, own_hooks};
use crate::session::Session;
use crate::state::State;
use crate::state::open_run::OpenRun;
use crate::warehouse::{Sql, sql};

/// Before the hooks run: counts the table's rows by the column that the hook deletes by.
pub fn watch(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    open: &mut OpenRun,
) -> Result<()> {
    let node = model.node;
    let hooks = node.deleting_hooks(|hook| own_hooks::with_macros(session, model, hook))?;
    let Some(name) = hooks.iter().find(|hook| hook.is_of_periods).and_then(|hook| hook.column.as_ref())
    else {
        return Ok(());
    };
    if !overwrites::may_run_twice(node) || node.model_settings()?.allows_hook_deletes {
        return Ok(());
    }
    // What a later hook trims on purpose would look the same.
    for hook in own_hooks::writing(session, model, open.watches_hooks())?.after {
        if node.may_remove_rows(&own_hooks::with_macros(session, model, &hook)?) {
            return Ok(());
        }
    }
    if model.table.is_none() {
        model.table = session.warehouse.table(&model.relation)?;
    }
    let Some(column) = model.table.as_ref().and_then(|table| table.column(name)) else { return Ok(()) };
    let (list, key) = (hook_deletes::list_name(state, model, "refilled"), vec![column.quoted()]);
    session.warehouse.execute(sql!(list_rows_by_period, list, key, table = model.relation))?;
    open.refilled_by = Some(column.quoted());
    Ok(())
}

/// Once dbt has written.
pub fn after_run(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    open: &OpenRun,
) -> Result<()> {
    let Some(column) = &open.refilled_by else { return Ok(()) };
    let (list, key) = (hook_deletes::list_name(state, model, "refilled"), vec![column.clone()]);
    let keys = sql!(periods_with_fewer_rows, list, key, table = model.relation);
    let (written, name) = (Sql(model.relation.to_string()), model.name());
    let sizes = [Sql("count(*)".to_owned())];
    let lacks_rows = parts::has_more_in_a_rebuild(session, model, (&keys, &key), &sizes, &written);
    if lacks_rows
        .with_context(|| format!("could not tell whether {name} has got back what its pre-hook deleted"))?
    {
        parts::doubt_all(session, state, model)?;
        for warning in intake::missed(&session.project.target.name, state, model) {
            session.warn(&format!("{name}: {warning}"));
        }
    }
    Ok(())
}
