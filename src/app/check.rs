//! `check`: would rebuilding these models lose anything?

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::judge::{self, GuardRequest, GuardedModel, GuardedModels};
use super::{Session, allow};
use crate::guard::trigger::{Situation, Trigger, Window};
use crate::guard::{self, Facts, Judgement, Suspicion, Verdict};
use crate::project::lineage::Lineages;
use crate::project::selection::Selection;
use crate::project::{Node, Project};
use crate::report::check::{Check, Checked};
use crate::state::{State, models};

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub offline: bool,
    pub rehearse: bool,
    pub ordinary_run: bool,
    /// Record a permit for each safe model.
    pub permit: bool,
    /// Judge a backfill of every window, which `full_refresh: false` does not prevent.
    pub backfill: bool,
}

/// The models that a rebuild is judged for, with what was gathered on the way.
pub(super) struct Judged<'p> {
    pub subjects: GuardedModels<'p>,
    pub judgements: BTreeMap<&'p str, (Option<Trigger>, Judgement)>,
}

pub fn run(session: &mut Session, selection: &Selection, options: Options) -> Result<Check> {
    let project = session.project;
    let models = selected(session, selection)?;
    let (mut judgements, mut finds_no_table) = (BTreeMap::new(), false);
    if options.offline {
        judgements = judge_offline(project, &models, options)?;
    } else if models.iter().any(|model| has_relation(model)) {
        let state = if options.permit { session.writable_state()? } else { session.read_state()? };
        let mut judged = judge_online(session, &state, &models, options)?;
        let keys: BTreeMap<&str, &str> = judged
            .subjects
            .all
            .iter()
            .map(|each| (each.model.unique_id.as_str(), each.record.key.as_str()))
            .collect();
        judge::waive(
            session,
            &state,
            judged.judgements.iter_mut().map(|(id, (_, judgement))| (keys[id], judgement)),
        )?;
        if options.permit {
            allow::permit_the_safe(session, &state, &judged)?;
        }
        let mut incremental =
            judged.subjects.all.iter().filter(|subject| subject.model.keeps_rows()).peekable();
        finds_no_table = incremental.peek().is_some() && incremental.all(|subject| subject.table.is_none());
        judgements = judged.judgements;
    }
    let checked = |model: &&Node| {
        let (trigger, judgement) = judgements
            .remove(model.unique_id.as_str())
            .unwrap_or_else(|| (None, unjudged(model, None, options)));
        Checked::new(model, trigger, judgement)
    };
    Ok(Check::new(project, models.iter().map(checked).collect(), finds_no_table))
}

/// Never empty: a selection that matches nothing must not look like a pass.
pub(super) fn selected<'p>(session: &mut Session<'p>, selection: &Selection) -> Result<Vec<&'p Node>> {
    let project = session.project;
    let models = session.select(selection)?.iter().map(|id| project.node(id)).collect::<Result<Vec<_>>>()?;
    ensure!(!models.is_empty(), "the selection matches no model, so nothing was done. Try it with dbt ls");
    Ok(models)
}

pub(super) fn has_relation(model: &Node) -> bool {
    model.relation_name.is_some() && model.materialized() != "ephemeral"
}

pub(super) fn judge_online<'p>(
    session: &mut Session<'p>,
    state: &State,
    models: &[&'p Node],
    options: Options,
) -> Result<Judged<'p>> {
    let project = session.project;
    let mut candidates = parents_first(project, models)?;
    if candidates.iter().any(|model| !model.keeps_rows()) {
        let tracked =
            if state.exists { models::keys(&mut session.warehouse, state)? } else { BTreeSet::new() };
        candidates.retain(|model| {
            model.keeps_rows()
                || project.relation(model).is_ok_and(|table| tracked.contains(&state.key(&table)))
        });
    }
    let mut subjects = GuardedModels::gather(&mut session.warehouse, project, state, &candidates)?;
    let trigger = |subject: &GuardedModel| {
        trigger(subject.model, subject.table.is_some(), subject.record.built, options)
    };
    let triggers = subjects.all.iter().map(trigger).collect::<Result<Vec<_>>>()?;
    let is_judged = |trigger: &Option<Trigger>| trigger.is_some_and(Trigger::is_judged);
    let read = subjects.all.iter().zip(&triggers).filter(|(_, trigger)| is_judged(trigger));
    let bronze: Vec<_> = read.flat_map(|(subject, _)| subject.lineage.bronze.clone()).collect();
    subjects.count(&mut session.warehouse, state, bronze)?;
    let last_tables = match triggers.contains(&Some(Trigger::FirstBuild)) {
        true => models::last_tables(&mut session.warehouse, state, &project.target.place())?,
        false => BTreeMap::new(),
    };

    let mut rebuilt: BTreeSet<&str> =
        models.iter().filter(|model| !model.keeps_rows()).map(|model| model.unique_id.as_str()).collect();
    let (mut judgements, mut questions) = (BTreeMap::new(), Vec::new());
    for (subject, &trigger) in subjects.all.iter().zip(&triggers) {
        let id = subject.model.unique_id.as_str();
        rebuilt.extend(trigger.is_some_and(Trigger::builds_from_scratch).then_some(id));
        let Some(trigger) = trigger.filter(|trigger| trigger.is_judged()) else {
            let mut judgement = unjudged(subject.model, trigger, options);
            let former = last_tables.get(id).filter(|_| trigger == Some(Trigger::FirstBuild));
            judgement.findings.extend(former.map(|former| guard::moved_table(former)));
            judgements.insert(id, (trigger, judgement));
            continue;
        };
        questions.push(GuardRequest {
            subject,
            trigger,
            holdings: subjects.holdings(&mut session.warehouse, project, state, subject),
            is_partial: false,
            must_rehearse: options.rehearse,
            window: match trigger {
                Trigger::Windows => Window::of_lookback(subject.model, state.now()),
                _ => Window::of_rebuild(subject.model, state.now()),
            },
            sql: None,
        });
    }
    for (question, answer) in questions.iter().zip(judge::judge(session, state, &questions, Some(&rebuilt))?)
    {
        judgements.insert(&question.subject.model.unique_id, (Some(question.trigger), answer.judgement));
    }
    drop(questions);
    Ok(Judged { subjects, judgements })
}

fn judge_offline<'p>(
    project: &'p Project,
    models: &[&'p Node],
    options: Options,
) -> Result<BTreeMap<&'p str, (Option<Trigger>, Judgement)>> {
    let (lineages, now) = (Lineages::new(project), Timestamp::now());
    let mut judgements: BTreeMap<&str, (Option<Trigger>, Judgement)> = BTreeMap::new();
    for model in parents_first(project, models)?.into_iter().filter(|model| model.keeps_rows()) {
        let trigger = trigger(model, true, true, options)?;
        let judgement = match trigger {
            Some(Trigger::Rebuild) => {
                let lineage = lineages.of(model)?;
                let mut facts = Facts::declared(project, model, &lineage, Trigger::Rebuild, now)?;
                facts.inherit(&lineage, |id| Some(&judgements.get(id)?.1));
                guard::judge(&facts, &Suspicion::of(&facts), None)
            }
            _ => unjudged(model, trigger, options),
        };
        judgements.insert(&model.unique_id, (trigger, judgement));
    }
    Ok(judgements)
}

/// What the run that is being checked would do to a model. `None` too for one that is not guarded.
fn trigger(model: &Node, has_table: bool, was_built: bool, options: Options) -> Result<Option<Trigger>> {
    let full_refresh_flag = !options.ordinary_run;
    let full_refresh =
        model.config.full_refresh.unwrap_or(full_refresh_flag) || (options.backfill && model.is_microbatch());
    let situation = Situation { has_table, was_built, full_refresh, full_refresh_flag, is_clone: false };
    let is_guarded = model.model_settings()?.guarded;
    Ok(Trigger::of(model, &situation)
        .filter(|trigger| is_guarded && (*trigger != Trigger::Windows || options.ordinary_run))
        .or_else(|| (is_guarded && model.keeps_rows()).then_some(Trigger::Ordinary)))
}

fn unjudged(model: &Node, trigger: Option<Trigger>, options: Options) -> Judgement {
    match trigger {
        None if model.keeps_rows() => Judgement::plain(Verdict::Skipped, "bronze_guard is false"),
        None if model.overwrites() => Judgement::plain(Verdict::Skipped, "insert_overwrite keeps no rows"),
        None => Judgement::plain(
            Verdict::Skipped,
            format!("a {} keeps no rows from one run to the next", model.materialized()),
        ),
        Some(Trigger::FirstBuild) => Judgement::plain(Verdict::Skipped, "it has no table yet"),
        Some(Trigger::Windows) => Judgement::plain(Verdict::Skipped, "its windows cannot be judged offline"),
        Some(_) if options.ordinary_run => {
            Judgement::plain(Verdict::Safe, "an ordinary run does not rebuild it")
        }
        Some(_) => Judgement::plain(Verdict::Skipped, "full_refresh is false, so dbt does not rebuild it"),
    }
}

/// Those of `models` that have a table or view, each after the ones that hold its history.
fn parents_first<'p>(project: &'p Project, models: &[&'p Node]) -> Result<Vec<&'p Node>> {
    let lineages = Lineages::new(project);
    let wanted: BTreeSet<&str> = models.iter().map(|model| model.unique_id.as_str()).collect();
    let (mut ordered, mut seen) = (Vec::new(), BTreeSet::new());
    let mut waiting: Vec<(&Node, bool)> = models.iter().rev().map(|model| (*model, false)).collect();
    while let Some((node, has_its_parents)) = waiting.pop() {
        if has_its_parents {
            ordered.extend((wanted.contains(node.unique_id.as_str()) && has_relation(node)).then_some(node));
        } else if seen.insert(&node.unique_id) {
            waiting.push((node, true));
            for parent in lineages.parents(node) {
                waiting.push((lineages.resolve(parent)?, false));
            }
        }
    }
    Ok(ordered)
}
