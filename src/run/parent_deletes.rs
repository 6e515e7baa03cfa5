//! Whether a parent's own runs can be why it has lost keys. If not, a job has removed them, and added as many rows.

use anyhow::Result;

use super::GuardedModel;
use crate::feed::settle::Output;
use crate::feed::{self, Objects};
use crate::session::Session;
use crate::state::State;
use crate::state::open_run::{OpenRun, RunPlan};
use crate::warehouse::{Capabilities, sql_text};

/// Whether a run that has succeeded may have taken a key from its table, apart from those that `read()` deletes.
pub fn may_have_removed_keys(model: &GuardedModel, open: &OpenRun, engine: &Capabilities) -> bool {
    let node = model.node;
    // delete+insert writes every key that it deletes.
    let only_replaces = node.replaces_whole_keys(engine)
        && !(node.has_other_hooks() || node.has_preamble() || node.is_python());
    !matches!(open.plan, RunPlan::Idle | RunPlan::Incremental)
        || !(node.never_removes_rows(engine) || only_replaces)
        || !model.version_key().is_empty()
        || open.served.as_ref().is_some_and(|served| served.has_null_key)
}

/// In the pre-hook, which alone has the parents' records. No I/O.
pub fn notice(model: &mut GuardedModel) {
    let last_run = model.record.last_success.as_ref().map(|success| success.at);
    for (node, (key, parent)) in model.lineage.models.iter().zip(&model.parents) {
        let Some(feed) = model.feeds.iter_mut().find(|feed| feed.input.key == *key) else { continue };
        let dialect = feed.input.dialect;
        let parent_key = Vec::from_iter(node.key().iter().map(|part| part.trim_matches('"').to_lowercase()));
        // An update can move a row to another key, unless that is made of the parent's own.
        let mut names = feed.input.by.iter().flat_map(|part| sql_text::words(dialect, part));
        let can_move = !parent_key.is_empty()
            && names.any(|name| feed.input.table.column(&name).is_some() && !parent_key.contains(&name));
        let parent = parent.as_ref().filter(|parent| parent.open.is_none());
        let mark = parent.map(|parent| match can_move {
            true => parent.last_success.as_ref().map(|success| success.at).unwrap_or_default(),
            false => parent.removed_keys_at.unwrap_or_default(),
        });
        let is_watched = parent.is_some_and(|parent| parent.has_every_loss_since(last_run));
        let saved = &mut feed.saved;
        saved.parent_removed_nothing &= is_watched && saved.parent_mark == mark;
        saved.parent_mark = mark;
    }
}

/// By the name of each parent that has removed nothing itself: the table's rows that are to go because it lacks their keys.
pub fn count_unexplained(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    output: &Output,
) -> Result<Vec<(String, u64)>> {
    let (mut found, dialect) = (Vec::new(), session.warehouse.dialect);
    for (node, (key, _)) in model.lineage.models.iter().zip(&model.parents) {
        let Some(feed) = model.record.feeds.get(key).filter(|feed| feed.parent_removed_nothing) else {
            continue;
        };
        let pending = Objects::new(state, dialect, &feed.object_suffix).pending;
        let view = feed::view_name(state, dialect, &model.record.key, key);
        if let rows @ 1.. = output.count_gone_from(&mut session.warehouse, &view, &feed.by, &pending)? {
            found.push((node.label(), rows));
        }
    }
    Ok(found)
}
