//! Which of a model's own hooks may remove rows of its table, by their text and that of the macros that they call.

use anyhow::Result;

use super::{GuardedModel, macros};
use crate::project::own_table::Change;
use crate::project::{Node, session_changes};
use crate::session::Session;

/// The text of the hooks that write the model's table, before dbt does and after, if one of them may remove rows. Only
/// those count that the run is judged by, which are more if it `is_watched`.
pub fn that_remove_rows(
    session: &mut Session,
    node: &Node,
    is_watched: bool,
) -> Result<Option<[Vec<String>; 2]>> {
    let (mut found, mut removes_rows) = ([Vec::new(), Vec::new()], false);
    for (hooks, writing) in node.judged_hooks(is_watched).into_iter().zip(&mut found) {
        for hook in hooks {
            let changes = node.changes_by(&with_macros(session, hook)?);
            removes_rows |= changes.iter().any(Change::removes_rows);
            writing.extend((!changes.is_empty()).then(|| hook.to_owned()));
        }
    }
    Ok(removes_rows.then_some(found))
}

/// Whether a pre-hook may remove rows with `run_query`. That comes before dbt's transaction, so no rollback undoes it.
pub fn may_commit_at_once(session: &mut Session, node: &Node) -> Result<bool> {
    let [before, _] = node.judged_hooks(false);
    for hook in before {
        let text = with_macros(session, hook)?;
        if session_changes::sends_sql(&text) && node.changes_by(&text).iter().any(Change::removes_rows) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether a macro in a post-hook removes rows of the model's table once `record()` has counted it.
pub fn trims_after_record(session: &mut Session, node: &Node) -> Result<bool> {
    for hook in node.hooks_after_record() {
        if node.trims_itself_by(&with_macros(session, hook)?) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn with_macros(session: &mut Session, hook: &str) -> Result<String> {
    Ok(format!("{}\n{hook}", macros::called_by(session, hook)?))
}

/// Whether the model has a hook that the run is judged by and that may remove rows, and enough rows.
pub fn could_trip_brake(session: &mut Session, model: &GuardedModel) -> Result<bool> {
    let rows = model.rows.unwrap_or(0);
    Ok(model.node.model_settings()?.max_delete.is_exceeded(rows, rows)
        && that_remove_rows(session, model.node, false)?.is_some())
}
