//! What a model's own hooks may do to its table, by their text and that of the macros that they call.

use anyhow::Result;

use super::{GuardedModel, macros};
use crate::project::own_table::Change;
use crate::project::{Node, incremental_filter, session_changes};
use crate::session::Session;

/// The text of the hooks that write the model's table, before dbt does and after.
pub struct Writing {
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub removes_rows: bool,
}

/// Only those count that the run is judged by, which are more if they `are_watched`.
pub fn writing(session: &mut Session, model: &GuardedModel, are_watched: bool) -> Result<Writing> {
    let (node, mut found, mut removes_rows) = (model.node, [Vec::new(), Vec::new()], false);
    for (hooks, writing) in node.judged_hooks(are_watched).into_iter().zip(&mut found) {
        for hook in hooks {
            let text = with_macros(session, model, hook)?;
            removes_rows |= node.may_remove_rows(&text);
            writing.extend((!node.changes_by(&text).is_empty()).then(|| hook.to_owned()));
        }
    }
    let [before, after] = found;
    Ok(Writing { before, after, removes_rows })
}

/// Whether a pre-hook may change rows with `run_query`. That comes before dbt's transaction, so no rollback undoes it.
pub fn may_commit_at_once(session: &mut Session, model: &GuardedModel) -> Result<bool> {
    let [before, _] = model.node.judged_hooks(false);
    for hook in before {
        let text = with_macros(session, model, hook)?;
        let is_changed =
            model.node.changes_by(&text).contains(&Change::Updates) || model.node.may_remove_rows(&text);
        if session_changes::sends_sql(&text) && is_changed {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether a post-hook may commit dbt's write before `record()` has judged it.
pub fn may_commit_before_record(session: &mut Session, model: &GuardedModel) -> Result<bool> {
    let [_, after] = model.node.judged_hooks(true);
    for hook in after {
        let text = with_macros(session, model, hook)?.to_lowercase();
        if text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| word == "commit")
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether a macro in a post-hook removes rows of the model's table once `record()` has counted it.
pub fn trims_after_record(session: &mut Session, model: &GuardedModel) -> Result<bool> {
    for hook in model.node.hooks_after_record() {
        if model.node.trims_itself_by(&with_macros(session, model, hook)?) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The hook comes last, since it may hand a macro its condition.
pub fn with_macros(session: &mut Session, model: &GuardedModel, hook: &str) -> Result<String> {
    if let Some(text) = model.hooks_with_macros.borrow().get(hook) {
        return Ok(text.clone());
    }
    let text = format!("{}\n{hook}", macros::called_by(&mut *session.dbt, hook)?);
    model.hooks_with_macros.borrow_mut().insert(hook.to_owned(), text.clone());
    Ok(text)
}

/// As [`with_macros`], but empty for a hook that looks for the keys which the latest load lacks. No purge takes that load.
pub fn unless_of_latest_load(session: &mut Session, model: &GuardedModel, hook: &str) -> Result<String> {
    let text = with_macros(session, model, hook)?;
    let loads = Vec::from_iter(model.lineage.bronze.iter().flat_map(|bronze| bronze.settings.load_columns()));
    let takes_latest = |code: &str| incremental_filter::takes_latest_load(code, &loads);
    let is_such_a_view =
        |node: &&Node| text.contains(&format!("'{}'", node.name)) && takes_latest(&node.reads.code);
    let is_of_latest = model.node.looks_for_absent_rows(&text)
        && (takes_latest(&text) || model.lineage.between.iter().any(is_such_a_view));
    Ok(if is_of_latest { String::new() } else { text })
}

/// Whether all that its hooks do to its table is to remove rows once dbt has written.
pub fn only_delete_afterwards(session: &mut Session, model: &GuardedModel) -> Result<bool> {
    let Writing { before, after, .. } = writing(session, model, true)?;
    for hook in after {
        if model.node.changes_by(&with_macros(session, model, &hook)?).contains(&Change::Updates) {
            return Ok(false);
        }
    }
    Ok(before.is_empty())
}

/// Whether the model has a hook that the run is judged by and that may remove rows, and enough rows.
pub fn could_trip_brake(session: &mut Session, model: &GuardedModel) -> Result<bool> {
    let rows = model.rows.unwrap_or(0);
    Ok(model.node.model_settings()?.max_delete.is_exceeded(rows, rows)
        && writing(session, model, false)?.removes_rows)
}
