//! An edit of a `read()` model's SQL reaches only the keys that change after it. The others need their batches still.

use anyhow::Result;

use super::{GuardedModel, macros, overwrites};
use crate::feed::serve;
use crate::project::{Node, Project, model_code};
use crate::session::{Dbt, Session};
use crate::state::intake::{Doubt, Reason};
use crate::state::ledger::Ledger;
use crate::state::models::{Drift, ModelState};
use crate::state::open_run::{Notice, OpenRun, RunPlan};
use crate::state::{State, ledger};
use crate::warehouse::{Dialect, sql_text};
use crate::{feed, text};

/// Of the model's file, without its config, its comments and its layout.
pub fn digest(dialect: Dialect, node: &Node) -> String {
    text::digest(&sql_text::normalised(dialect, &model_code::without_config(&node.reads.code).join("\n")))
}

/// Whether the SQL of a `read()` model has been edited, and has not run since.
pub fn is_unnoticed(dialect: Dialect, model: &GuardedModel) -> bool {
    let served_by = model.record.served_by.as_ref();
    !model.record.feeds.is_empty() && served_by.is_some_and(|then| *then != digest(dialect, model.node))
}

/// Whether some keys may still be as an earlier SQL made them, the model's own or a view's.
pub fn is_outstanding(model: &GuardedModel) -> bool {
    model.record.intake.doubts.iter().any(|doubt| doubt.reason == Reason::Edited)
        || model.feeds.iter().any(|feed| feed.saved.replays_all)
}

/// A macro or a var changes this too, and a run's own stamp does not.
fn rendered_digest(dialect: Dialect, sql: &str) -> String {
    text::digest(&sql_text::without_stamps(dialect, sql))
}

/// Whether its SQL can be run over its whole inputs, to look for the keys that its table lacks.
fn can_try(model: &GuardedModel) -> bool {
    model.feeds.iter().all(|feed| feed.input.has_keys())
        && !(model.node.changes_session_in_a_pre_hook() || model.node.deletes_in_a_hook())
}

/// Of the macros that its SQL calls. `None` where there are none.
fn macros_digest(dbt: &mut dyn Dbt, node: &Node) -> Result<Option<String>> {
    let code = macros::called_by_model(dbt, node)?;
    Ok((!code.is_empty()).then(|| text::digest(&code)))
}

/// Whether a macro of a `read()` model has changed since it ran. Only its next run shows whether that matters.
pub fn has_other_macros(dbt: &mut dyn Dbt, model: &GuardedModel) -> Result<bool> {
    let record = &model.record;
    Ok(!record.feeds.is_empty()
        && record.macros.is_some()
        && record.macros != macros_digest(dbt, model.node)?)
}

/// Before a rebuild. `is_incremental()` may render the next run otherwise, which only a trial can tell from an edit.
pub fn note_rendering(dbt: &mut dyn Dbt, model: &GuardedModel, open: &mut OpenRun, sql: &str) -> Result<()> {
    if let Some(rebuild) = &mut open.rebuild {
        let is_comparable = can_try(model) || !model.node.may_filter();
        rebuild.rendered_as = is_comparable.then(|| rendered_digest(model.dialect, sql));
        rebuild.macros = macros_digest(dbt, model.node)?;
    }
    Ok(())
}

/// In an ordinary run, once its changes are pending. It sends a statement only if the SQL has changed, or for a replay
/// that may bring in lacking keys.
pub fn notice(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    open: &OpenRun,
    sql: &str,
) -> Result<()> {
    let (project, dialect) = (session.project, model.dialect);
    let has_run = !model.feeds.iter().all(|feed| feed.is_new);
    let is_edited = has_run && is_unnoticed(dialect, model);
    model.record.served_by = Some(digest(dialect, model.node));
    let macros = macros_digest(&mut *session.dbt, model.node)?;
    let has_other_macros = model.record.macros.is_some() && model.record.macros != macros;
    model.record.macros = macros;
    let rendered = rendered_digest(dialect, sql);
    let rendered_before = model.record.rendered_as.replace(rendered.clone());
    let renders_otherwise = has_run && rendered_before.map_or(has_other_macros, |before| before != rendered);
    let may_be_mended = open.replay.is_some() && model.record.drift.contains_key(&Drift::LackingKeys);
    if !is_edited && !renders_otherwise && !may_be_mended {
        return Ok(());
    }
    let ledger = ledger::read(&mut session.warehouse, state, &model.record.key)?;
    let mut differences = None;
    if can_try(model)
        && !(session.warehouse.has_aborted()
            || model.record.may_lack_keys
            || serves_every_key(&model.record, open))
    {
        // SQL that fails on older rows must not fail a run that is not given them. `purge` spares them all the same.
        differences = try_on_whole_inputs(session, model, open, &ledger, sql).ok().flatten();
    }
    // A var may differ in every run, so it counts as an edit only if the table may lack rows for it.
    if is_edited || (renders_otherwise && differences.as_ref().is_none_or(|found| found.differing_keys > 0)) {
        doubt_batches(&mut model.record, &ledger);
    }
    match differences.map(|found| found.lacking_keys) {
        Some(0) => drop(model.record.drift.remove(&Drift::LackingKeys)),
        Some(keys) => {
            let problem = format!(
                "it lacks {} that its SQL gives since it was edited. To take them in, run this and then the model: \
                 bronzeguard replay {} --target {}",
                text::count(keys, "key"),
                text::shell_word(&model.name()),
                text::shell_word(&project.target.name)
            );
            model.record.drift.insert(Drift::LackingKeys, problem);
        }
        None => {}
    }
    Ok(())
}

/// The keys that the SQL gives over its whole inputs, and that the table does not have so.
struct Differences {
    lacking_keys: u64,
    /// Those, and the keys with another total, another newest row or more versions.
    differing_keys: u64,
}

/// `None` where the SQL needs what a pre-hook or a header has yet to set.
fn try_on_whole_inputs(
    session: &mut Session,
    model: &GuardedModel,
    open: &OpenRun,
    ledger: &Ledger,
    sql: &str,
) -> Result<Option<Differences>> {
    // What `read()` gives is not defined yet.
    serve::all(&mut session.warehouse, &model.feeds, "false")?;
    let Some((_, given)) = overwrites::both_sides_before_hooks(session, model, sql)? else { return Ok(None) };
    let (table, replay) = ((&model.relation, &model.served_key()[..]), open.replay.as_ref());
    let mut count = |values: &[String]| {
        feed::edits::count_lacking_keys(
            &mut session.warehouse,
            &model.feeds,
            ledger,
            replay,
            table,
            values,
            sql,
        )
    };
    let mut values = model.version_key();
    let is_changed_by_a_hook =
        model.node.own_hooks().any(|(hook, _)| !model.node.changes_by(hook).is_empty());
    if !model.node.merges_in_part() && !is_changed_by_a_hook {
        values.extend(model.telling_values(sql, &given)?);
    }
    let differing_keys = count(&values)?;
    let lacking_keys = if differing_keys == 0 || values.is_empty() { differing_keys } else { count(&[])? };
    Ok(Some(Differences { lacking_keys, differing_keys }))
}

/// Once the keys are served: a replay that is to bring an edit to every key cannot bring it to the protected.
pub fn note_unreached_keys(project: &Project, model: &GuardedModel, open: &mut OpenRun) {
    let keys = open.served.as_ref().map_or(0, |served| served.protected_keys);
    if keys > 0 && open.replay.is_some() && model.record.drift.contains_key(&Drift::LackingKeys) {
        let text = format!(
            "the replay after its edit left {} as the earlier SQL made them, since Bronze has lost some of their rows. \
             Bring those back, and rebuild it",
            text::count(keys, "key")
        );
        open.notices.push(Notice::while_backup_lasts(text, open.started, project));
    }
}

fn doubt_batches(record: &mut ModelState, ledger: &Ledger) {
    for (input, entries) in ledger.iter().filter(|(input, _)| record.feeds.contains_key(*input)) {
        let mut doubts = record.intake.take(input);
        for (batch, _) in entries.iter().filter(|(_, entry)| entry.rows_seen > 0) {
            // This run serves all the keys of a batch that is new, and no replay would serve one that is protected.
            let stands = |doubt: &Doubt| match doubt.reason {
                Reason::Due | Reason::Late { .. } => doubt.before.is_none(),
                reason => reason == Reason::Protected,
            };
            if !doubts.get(batch).is_some_and(stands) {
                doubts.insert(batch.clone(), Doubt::new(input, batch, Reason::Edited));
            }
        }
        record.intake.doubts.extend(doubts.into_values());
    }
}

/// Once a run has succeeded, and before its feeds are settled.
pub fn settle(dialect: Dialect, model: &mut GuardedModel, open: &OpenRun, is_late: bool) {
    let record = &mut model.record;
    if open.rebuild.is_some() || serves_every_key(record, open) {
        record.intake.doubts.retain(|doubt| doubt.reason != Reason::Edited);
        record.drift.remove(&Drift::LackingKeys);
    }
    if let Some(rebuild) = &open.rebuild {
        record.rendered_as.clone_from(&rebuild.rendered_as);
        record.macros.clone_from(&rebuild.macros);
    }
    // A run that finishes another's rebuild may have other SQL.
    if open.rebuild.is_some() && !is_late {
        record.served_by = (!record.feeds.is_empty()).then(|| digest(dialect, model.node));
    }
}

fn serves_every_key(record: &ModelState, open: &OpenRun) -> bool {
    open.plan == RunPlan::Refill
        || open.replays_everything()
        || (!record.feeds.is_empty() && record.feeds.values().all(|feed| feed.replays_all))
}
