//! `check`: would rebuilding these models lose anything?

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::next_run::{self, NextRuns};
use super::{Session, hidden};
use crate::guard::window::Window;
use crate::guard::{self, Facts, Judgement, Suspicion, Verdict};
use crate::project::lineage::{Lineage, Lineages};
use crate::project::selection::Selection;
use crate::project::{BronzeTable, Node, Project};
use crate::report::check::{Check, Checked};
use crate::run::judge::{self, GuardRequest};
use crate::run::observe::Preview;
use crate::run::plan::{self, Observed};
use crate::run::{GuardedModel, brake};
use crate::state::control::ControlRow;
use crate::state::open_run::RunPlan;
use crate::state::permits::Loss;
use crate::state::{State, records};
use crate::text;

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub offline: bool,
    pub rehearse: bool,
    pub ordinary_run: bool,
    /// Record a permit for each safe model.
    pub permit: bool,
    /// Judge a backfill of every window, which `full_refresh: false` does not prevent.
    pub backfill: bool,
    /// A selection that matches no model, or no existing table, passes.
    pub allow_empty: bool,
    /// The start and end of the microbatch windows that an ordinary run is told to refill.
    pub event_times: Option<(Timestamp, Timestamp)>,
    /// It is part of `bronzeguard dbt`, which says nothing when there is nothing to permit.
    pub is_before_dbt: bool,
}

/// By unique id.
pub(super) type Judgements<'p> = HashMap<&'p str, (Option<RunPlan>, Judgement)>;

pub fn run<'p>(session: &mut Session<'p>, selection: &Selection, options: Options) -> Result<Check> {
    let project = session.project;
    let nodes = session.select_nodes(selection)?;
    ensure!(
        options.allow_empty || !nodes.is_empty(),
        "the selection matches no model, so nothing was done. Try it with dbt ls, or pass --allow-empty if that is expected"
    );
    if project.is_scratch() {
        return Ok(Check::of_scratch_target(project, &nodes));
    }
    let lineages = Lineages::new(project);
    let mut judgements = Judgements::new();
    let mut finds_no_table = false;
    let mut views = BTreeMap::new();
    if options.offline {
        judgements = judge_offline(project, &lineages, &nodes, options)?;
    } else if nodes.iter().any(|node| has_relation(node)) {
        let state = if options.permit { session.writable_state()? } else { hidden::read_state(session)? };
        let mut preview;
        (preview, judgements) = judge_online(session, &state, &nodes, options)?;
        if options.ordinary_run {
            let control_rows = next_run::control_rows(session, &state)?;
            views = try_next_runs(session, &state, &mut preview, &control_rows, &mut judgements);
        }
        let keys: BTreeMap<_, _> =
            preview.models.iter().map(|model| (&*model.node.unique_id, &*model.record.key)).collect();
        judge::waive(
            session,
            &state,
            judgements.iter_mut().map(|(id, (_, judgement))| (keys[id], judgement)),
        )?;
        if options.permit {
            let granted = permit_the_safe(session, &state, &preview, &judgements)?;
            if granted > 0 || !options.is_before_dbt {
                session.info(&format!("recorded {}", text::count(granted, "permit")));
            }
        }
        let incremental: Vec<_> = preview.models.iter().filter(|model| model.node.keeps_rows()).collect();
        finds_no_table = !incremental.is_empty() && incremental.iter().all(|model| model.table.is_none());
    }
    if !options.offline {
        views = super::read_views::compile(session, &nodes, &lineages, views);
    }
    let checked = |&node: &&'p Node| {
        let judged = judgements.remove(node.unique_id.as_str());
        let (plan, mut judgement) = judged.unwrap_or_else(|| (None, unjudged(node, None, options)));
        judgement.findings.extend(guard::broken_read(project, node, &lineages, &views));
        Checked::new(node, plan, judgement)
    };
    Ok(Check::new(project, nodes.iter().map(checked).collect(), finds_no_table && !options.allow_empty))
}

/// Amends the judgements of ordinary runs. Returns the SQL that dbt has compiled for that, by unique id.
pub(super) fn try_next_runs<'p>(
    session: &mut Session<'p>,
    state: &State,
    preview: &mut Preview<'p>,
    control_rows: &[ControlRow],
    judgements: &mut Judgements,
) -> BTreeMap<String, String> {
    let mut tried = NextRuns::of(session, state, &mut preview.models, control_rows);
    for model in &preview.models {
        if let Some((_, judgement)) = judgements.get_mut(&*model.node.unique_id) {
            tried.amend(model, judgement);
        }
    }
    tried.compiled
}

fn has_relation(node: &Node) -> bool {
    node.relation_name.is_some() && node.materialized() != "ephemeral"
}

pub(super) fn judge_online<'p>(
    session: &mut Session<'p>,
    state: &State,
    nodes: &[&'p Node],
    options: Options,
) -> Result<(Preview<'p>, Judgements<'p>)> {
    let (project, warehouse) = (session.project, &mut session.warehouse);
    let mut candidates = parents_first(&Lineages::new(project), nodes)?;
    if candidates.iter().any(|node| !node.keeps_rows()) {
        let recorded = records::keys(warehouse, state)?;
        candidates.retain(|node| {
            node.keeps_rows()
                || project.relation(node).is_ok_and(|table| recorded.contains(&state.key(&table)))
        });
    }
    let mut preview = Preview::of(warehouse, project, state, &candidates)?;
    let mut needs_counts = BTreeSet::new();
    for model in &preview.models {
        let plan = plan_of_model(model, options)?;
        if options.ordinary_run
            || options.backfill
            || plan.is_some_and(RunPlan::is_judged)
            || (plan == Some(RunPlan::FirstBuild)
                && model.lineage.bronze.iter().any(|bronze| is_tried_first(bronze)))
        {
            needs_counts.insert(model.record.key.clone());
        }
    }
    preview.count(warehouse, project, state, &[], |model| needs_counts.contains(&model.record.key))?;
    let mut judgements = judge_counted(session, state, &preview, nodes, options)?;
    for (id, cause) in hidden::evidence(session, state, &preview.models)? {
        if let Some((Some(plan), judgement)) = judgements.get_mut(id)
            && (plan.is_judged() || *plan == RunPlan::FirstBuild || options.ordinary_run)
        {
            guard::hidden_evidence(judgement, cause);
        }
    }
    Ok((preview, judgements))
}

/// Whether its declaration says something of the rows themselves, which may be wrong before any model has a table.
fn is_tried_first(bronze: &BronzeTable) -> bool {
    bronze.settings.is_upserted() || bronze.settings.grain.is_some()
}

/// Parents must come before their children.
pub(super) fn judge_counted<'p>(
    session: &mut Session<'p>,
    state: &State,
    preview: &Preview<'p>,
    nodes: &[&'p Node],
    options: Options,
) -> Result<Judgements<'p>> {
    let (project, warehouse) = (session.project, &mut session.warehouse);
    let mut plans = BTreeMap::new();
    for model in &preview.models {
        plans.insert(&*model.node.unique_id, plan_of_model(model, options)?);
    }
    let mut last_tables = BTreeMap::new();
    if plans.values().any(|plan| *plan == Some(RunPlan::FirstBuild)) {
        last_tables = records::last_tables(warehouse, state, &project.target.place())?;
    }

    let mut rebuilt: BTreeSet<&str> =
        nodes.iter().filter(|node| !node.keeps_rows()).map(|node| &*node.unique_id).collect();
    let mut judgements = Judgements::new();
    let mut requests = Vec::new();
    for model in &preview.models {
        let (node, id) = (model.node, &*model.node.unique_id);
        if plans[id].is_some_and(RunPlan::builds_from_scratch) {
            rebuilt.insert(id);
        }
        match plans[id] {
            Some(plan) if plan.is_judged() => {
                let window_of =
                    if plan == RunPlan::Windows { Window::of_lookback } else { Window::of_rebuild };
                let window = match options.event_times.filter(|_| plan == RunPlan::Windows) {
                    Some((from, until)) => Window::of_backfill(node, from, until),
                    None => window_of(node, state.now()),
                };
                requests.push(GuardRequest {
                    must_rehearse: options.rehearse,
                    window,
                    ..GuardRequest::new(model, plan)
                });
            }
            plan => {
                let mut judgement = unjudged(node, plan, options);
                if plan == Some(RunPlan::FirstBuild) {
                    judgement.findings.extend(guard::moved_table(id, &model.record.key, &last_tables));
                    let declared = model.lineage.bronze.iter().filter(|bronze| is_tried_first(bronze));
                    for bronze in declared.filter(|bronze| preview.has_table(&bronze.relation)) {
                        if let Err(error) = preview.counts(bronze) {
                            guard::unusable_input(
                                &mut judgement,
                                format!("its first run would fail: {error:#}"),
                            );
                        }
                    }
                } else if plan.is_some() && options.ordinary_run {
                    let braked = brake::preview(warehouse, project, model)?;
                    if braked.is_refused() {
                        judgement = braked;
                    }
                }
                judgements.insert(id, (plan, judgement));
            }
        }
    }
    for (request, result) in requests.iter().zip(judge::judge(session, state, &requests, Some(&rebuilt))?) {
        let mut judgement = result.judgement;
        if result.needs_backup && !judgement.is_refused() {
            // Only the audit of an earlier run can have measured this.
            let braked = brake::preview(&mut session.warehouse, project, request.model)?;
            if braked.is_refused() {
                judgement = braked;
            }
        }
        judgements.insert(&request.model.node.unique_id, (Some(request.plan), judgement));
    }
    Ok(judgements)
}

fn judge_offline<'p>(
    project: &'p Project,
    lineages: &Lineages<'p>,
    nodes: &[&'p Node],
    options: Options,
) -> Result<Judgements<'p>> {
    let mut judgements = Judgements::with_capacity(nodes.len());
    for node in parents_first(lineages, nodes)?.into_iter().filter(|node| node.keeps_rows()) {
        let plan = plan_of(node, true, true, options)?;
        let mut judgement = unjudged(node, plan, options);
        if plan == Some(RunPlan::Rebuild) {
            let lineage = lineages.of(node)?;
            let mut facts = Facts::declared(project, node, &lineage, RunPlan::Rebuild, Timestamp::now())?;
            facts.inherit(&lineage, |id| Some(&judgements.get(id)?.1));
            if facts.undeclared.is_empty() && !has_bronze_above(lineages, &lineage, &mut BTreeSet::new())? {
                facts.undeclared.push("no source above it declares a load strategy".to_owned());
            }
            judgement = guard::judge(&facts, &Suspicion::of(&facts), None);
        }
        judgements.insert(&node.unique_id, (plan, judgement));
    }
    Ok(judgements)
}

/// Whether a declared Bronze table is anywhere above a model.
fn has_bronze_above<'p>(
    lineages: &Lineages<'p>,
    lineage: &Lineage<'p>,
    seen: &mut BTreeSet<&'p str>,
) -> Result<bool> {
    let mut has_bronze = !lineage.bronze.is_empty();
    for &parent in &lineage.models {
        has_bronze = has_bronze
            || (seen.insert(&parent.unique_id) && has_bronze_above(lineages, &lineages.of(parent)?, seen)?);
    }
    Ok(has_bronze)
}

fn plan_of_model(model: &GuardedModel, options: Options) -> Result<Option<RunPlan>> {
    plan_of(model.node, model.table.is_some(), model.record.built, options)
}

/// What the run that is being checked would do to a model. `None` too for one that is not guarded.
fn plan_of(node: &Node, has_table: bool, was_built: bool, options: Options) -> Result<Option<RunPlan>> {
    let full_refresh_flag = !options.ordinary_run;
    let full_refresh =
        node.config.full_refresh.unwrap_or(full_refresh_flag) || (options.backfill && node.is_microbatch());
    let observed = Observed { has_table, was_built, full_refresh, full_refresh_flag, ..Observed::default() };
    Ok(match plan::of(node, &observed) {
        _ if !node.model_settings()?.guarded => None,
        // A check of a rebuild says nothing about the windows that an ordinary run refills.
        Some(RunPlan::Windows) if !options.ordinary_run => Some(RunPlan::Incremental),
        plan => plan,
    })
}

fn unjudged(node: &Node, plan: Option<RunPlan>, options: Options) -> Judgement {
    let reason = match plan {
        None if node.keeps_rows() => "bronze_guard is false",
        None if node.overwrites() => "insert_overwrite keeps no rows",
        None => &format!("{} models keep no rows from one run to the next", node.materialized()),
        Some(RunPlan::FirstBuild) => "it has no table yet",
        Some(RunPlan::Windows) => {
            "the time windows that it refills can be checked only against the warehouse"
        }
        Some(_) if options.ordinary_run => {
            return Judgement::plain(Verdict::Safe, "an ordinary run does not rebuild it");
        }
        Some(_) => "full_refresh is false, so dbt does not rebuild it",
    };
    Judgement::plain(Verdict::Skipped, reason)
}

/// A model that is safe only by `keep` gets none: without the plugin nothing would keep its rows.
fn permit_the_safe(
    session: &mut Session,
    state: &State,
    preview: &Preview,
    judgements: &Judgements,
) -> Result<u64> {
    let mut granted = 0;
    for model in &preview.models {
        let (plan, judgement) = &judgements[&*model.node.unique_id];
        if judgement.keep.is_some() {
            session.warn(&format!(
                "no permit for {}: keeping its missing history needs the plugin",
                model.name()
            ));
        } else if judgement.verdict == Verdict::Safe && plan.is_some_and(RunPlan::is_judged) {
            judge::grant_permit(
                &mut session.warehouse,
                state,
                model,
                Loss::default(),
                "check --permit found it safe",
            )?;
            granted += 1;
        }
    }
    Ok(granted)
}

/// Those of `nodes` that have a table or view, each after the ones that hold its history.
pub(super) fn parents_first<'p>(lineages: &Lineages<'p>, nodes: &[&'p Node]) -> Result<Vec<&'p Node>> {
    let wanted: HashSet<&str> = nodes.iter().map(|node| node.unique_id.as_str()).collect();
    let mut ordered = Vec::new();
    let mut seen = HashSet::new();
    let mut waiting: Vec<(&Node, bool)> = nodes.iter().rev().map(|node| (*node, false)).collect();
    while let Some((node, has_its_parents)) = waiting.pop() {
        if has_its_parents && wanted.contains(node.unique_id.as_str()) && has_relation(node) {
            ordered.push(node);
        } else if seen.insert(&node.unique_id) {
            waiting.push((node, true));
            for parent in lineages.parents(node) {
                waiting.push((lineages.resolve(parent)?, false));
            }
        }
    }
    Ok(ordered)
}
