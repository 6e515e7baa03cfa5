//! A snapshot's history. No input can give it back, and no run makes it smaller, so its size shows a loss.

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};

use crate::project::lineage::Lineages;
use crate::project::{Node, Project, ResourceType};
use crate::session::Session;
use crate::state::models::{Drift, ModelState, Size};
use crate::state::{State, purge_log, records};
use crate::text;
use crate::warehouse::{Dialect, Sql, Statement, Table, Warehouse, sql, sql_text};

/// A `table` model above a snapshot has the purged rows until it is next built.
const TABLE_MAY_LAG: SignedDuration = SignedDuration::from_hours(7 * 24);

pub fn is_guarded(node: &Node) -> bool {
    node.resource_type == ResourceType::Snapshot
        && node.has_guard_hook()
        && node.model_settings().is_ok_and(|settings| settings.guarded)
}

/// Puts on record what the table has lost since its last run, and returns that. `rows` is `None` if it is gone.
pub fn notice(record: &mut ModelState, rows: Option<u64>) -> Option<String> {
    let had = record.size.as_ref().map(|size| size.rows);
    let loss = match (rows, had) {
        (None, None) if record.built => "its table was dropped".to_owned(),
        (None, Some(had @ 1..)) => format!("its table was dropped, with {}", text::count(had, "row")),
        (Some(rows), Some(had)) if rows < had => {
            format!("it lost {} of its {} outside dbt", text::number(had - rows), text::count(had, "row"))
        }
        _ => return None,
    };
    record.drift.insert(Drift::LostOutsideDbt, loss.clone());
    Some(loss)
}

/// Makes the table as it is now the one that later sizes are held against.
pub fn take_size(record: &mut ModelState, project: &Project, node: &Node, rows: Option<u64>) {
    let is_trimmed_unseen =
        node.writes_after_record() || (node.deletes_in_a_hook() && !node.has_record_hook());
    record.size = rows.filter(|_| !is_trimmed_unseen).map(|rows| Size { rows, identity: None });
    record.built = rows.is_some();
    record.target = project.target.place();
    // A model that takes the table over does not read this, so the guard doubts that it gives these rows back.
    record.covered_inputs = [format!("the snapshot {}", node.label())].into();
}

/// `loss`, with the ways to deal with it.
pub fn warning(project: &Project, node: &Node, loss: &str) -> String {
    format!(
        "{loss}, and no run of a snapshot brings history back. Put it back from a copy or Time Travel. If the \
         snapshot has run since, or to accept the loss, run: bronzeguard allow {} --reason \"…\" --target {}",
        text::shell_word(&node.label()),
        text::shell_word(&project.target.name)
    )
}

pub fn has_brake(node: &Node) -> Result<bool> {
    Ok(!node.model_settings()?.max_delete.is_off() && node.closes_absent_keys() && !node.has_preamble())
}

/// The brake, for an input that has been emptied or is half loaded. Returns why it refuses a run of `sql`.
pub fn large_delete(
    warehouse: &mut Warehouse,
    state: &State,
    node: &Node,
    table: &Table,
    sql: &str,
) -> Result<Option<String>> {
    let Some(open) = open_rows(warehouse.dialect, state, node, table) else { return Ok(None) };
    let count = sql!(count_open_and_given_keys, open, query = Sql(sql_text::subquery(sql)));
    let counts =
        warehouse.run(count).with_context(|| format!("could not count the keys of {}", node.label()))?;
    let open_rows: u64 = counts.only()?.get("open_rows")?;
    let closed = open_rows.saturating_sub(counts.only()?.get("given_rows")?);
    let max_delete = node.model_settings()?.max_delete;
    Ok(max_delete.is_exceeded(closed, open_rows).then(|| {
        format!(
            "the snapshot {} would close at least {} of its {}, since its query no longer gives their keys, and \
             bronze_max_delete is {max_delete} [large-delete]",
            node.label(),
            text::number(closed),
            text::count(open_rows, "open row")
        )
    }))
}

/// The names of the Bronze tables above it that a purge may have taken keys from since its last run.
pub fn newly_purged(session: &mut Session, state: &State, node: &Node) -> Result<Vec<String>> {
    let (project, warehouse, mut purged) = (session.project, &mut session.warehouse, Vec::new());
    let lineage = Lineages::new(project).of(node)?;
    if lineage.bronze.is_empty() {
        return Ok(purged);
    }
    let record = records::read(warehouse, state, &project.relation(node)?, &node.unique_id)?;
    let mut since = record.last_success.map_or(Timestamp::UNIX_EPOCH, |success| success.at);
    if lineage.between.iter().any(|node| !node.is_view()) {
        since = since.min(state.now() - TABLE_MAY_LAG);
    }
    for bronze in &lineage.bronze {
        purged.extend(
            purge_log::has_purge_since(warehouse, state, &bronze.relation, since)?
                .then(|| bronze.name.clone()),
        );
    }
    Ok(purged)
}

/// How many keys have no open row.
pub fn count_closed_keys(session: &mut Session, state: &State, node: &Node) -> Result<u64> {
    let table = session.warehouse.table(&session.project.relation(node)?)?;
    let open = table.as_ref().and_then(|table| open_rows(session.warehouse.dialect, state, node, table));
    let Some((table, open)) = table.zip(open) else { return Ok(0) };
    let count = sql!(count_closed_keys, table = table.relation, open, key = node.key());
    session.warehouse.count(count).with_context(|| format!("could not count the keys of {}", node.label()))
}

/// A query. `None` for a table that dbt itself refuses, since it lacks the column.
fn open_rows(dialect: Dialect, state: &State, node: &Node, table: &Table) -> Option<Statement> {
    let valid_to = table.column(node.snapshot_column("dbt_valid_to"))?;
    let tomorrow = state.now() + SignedDuration::from_hours(24);
    Some(sql!(
        open_rows,
        table = table.relation,
        ends_later = Sql(dialect.between(valid_to, tomorrow, None)),
        is_deleted = table.column(node.snapshot_column("dbt_is_deleted"))
    ))
}
