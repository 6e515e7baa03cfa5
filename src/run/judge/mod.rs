//! Gathering the evidence for the guard, and asking it. The hooks, `check` and `allow` all come this way.

mod compare;
mod facts;
mod fills;
mod former_losses;
mod hidden;
mod hooked;
mod inline;
mod keeping;
pub mod logic;
mod permits;
mod windows;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};

pub use permits::{grant_permit, waive, waive_at, warns_only};

use super::GuardedModel;
use crate::evidence::kept::Kept;
use crate::guard::keeping::Keeping;
use crate::guard::window::Window;
use crate::guard::{self, Comparison, Facts, Judgement, Refill, Suspicion, Trust, Verdict};
use crate::project::Project;
use crate::session::Session;
use crate::state::State;
use crate::state::open_run::RunPlan;
use crate::state::windows::Windows;
use crate::warehouse::logic::Logic;
use crate::warehouse::{Failure, Statement, Table};

/// From this size, what saves a pass over the table is worth its extra statements.
pub const LARGE_TABLE_ROWS: u64 = 100_000;

pub struct GuardRequest<'a, 'p> {
    /// With its inputs observed.
    pub model: &'a GuardedModel<'p>,
    pub plan: RunPlan,
    pub is_partial: bool,
    pub must_rehearse: bool,
    pub window: Option<Window>,
    /// The windows whose rows are not judged: those that a retry skips, or that an audit knows to be still to come.
    pub left_out: Windows,
    /// The from-scratch SQL, where dbt has already compiled it against inputs that are up to date.
    pub sql: Option<String>,
    /// The run is about to happen, so its audit can be relied on.
    pub is_in_hook: bool,
    /// For an audit: the new table, and its rows if they were counted. The model's own table is then the backup.
    pub audited: Option<(&'a Table, Option<u64>)>,
    pub has_other_sql_from_scratch: bool,
    /// The pre-hook found that `keep` cannot work, and a permit or warn mode let the run go ahead without it.
    pub gives_up_keeping: bool,
    /// For an audit: what the pre-hook read in the SQL, and a query for the rows that `keep` must not carry over.
    pub logic: Option<Logic>,
    pub outdated: Option<Statement>,
}

pub struct GuardResult {
    pub judgement: Judgement,
    pub rows: Option<u64>,
    /// Of a microbatch run that is no rebuild.
    pub rows_in_windows: Option<u64>,
    /// Only an audit can tell whether such a run removes too much.
    pub needs_backup: bool,
    pub has_whole_inputs: bool,
    pub has_doubted_batches: bool,
    pub is_left_to_audit: bool,
    /// A statement failed on the way.
    pub met_error: bool,
    pub logic: Option<Logic>,
    /// `record()` must run once more, after the model's own post-hooks.
    pub has_added_record: bool,
    /// The rows that `keep` is to carry over, and their count.
    pub kept: Option<(Kept, Keeping)>,
}

impl<'a, 'p> GuardRequest<'a, 'p> {
    pub fn new(model: &'a GuardedModel<'p>, plan: RunPlan) -> Self {
        Self {
            model,
            plan,
            is_partial: false,
            must_rehearse: false,
            window: None,
            left_out: Windows::default(),
            sql: None,
            is_in_hook: false,
            audited: None,
            has_other_sql_from_scratch: false,
            gives_up_keeping: false,
            logic: None,
            outdated: None,
        }
    }
}

/// For each request, what its inputs have lost by the cheap evidence. A mere hint counts only where `recall` has a copy.
pub fn suspected_losses(
    session: &mut Session,
    state: &State,
    requests: &[GuardRequest],
) -> Result<Vec<Vec<guard::Suspect>>> {
    let of_model = |facts: &Facts| {
        anyhow::ensure!(facts.errors.is_empty(), "{}", facts.errors.join(". "));
        let mut suspects = Suspicion::of_inputs(facts).suspects;
        for suspect in suspects.iter_mut().filter(|suspect| !suspect.is_certain()) {
            let source = facts.sources.iter().find(|source| source.name == suspect.source);
            suspect.batches.retain(|batch, _| source.is_some_and(|source| source.recallable.contains(batch)));
        }
        Ok(suspects)
    };
    facts::of_each(&mut session.warehouse, session.project, state, requests)?.iter().map(of_model).collect()
}

/// Before a run, `rebuilt` has the unique ids of the models that it would build from scratch.
/// Parents must come before their children.
pub fn judge<'p>(
    session: &mut Session<'p>,
    state: &State,
    requests: &[GuardRequest<'_, 'p>],
    rebuilt: Option<&BTreeSet<&str>>,
) -> Result<Vec<GuardResult>> {
    let all_facts = facts::of_each(&mut session.warehouse, session.project, state, requests)?;
    let compiled = inline::compile(session, requests, &all_facts, rebuilt);
    let mut results: Vec<GuardResult> = Vec::new();
    let mut places: BTreeMap<&str, usize> = BTreeMap::new();
    for (request, mut facts) in requests.iter().zip(all_facts) {
        let model = request.model;
        facts.inherit(&model.lineage, |id| Some(&results[*places.get(id)?].judgement));
        let suspicion = Suspicion::of(&facts);
        // A table that was emptied has nothing to lose, but the models below must not take it for mended.
        let is_whole = if facts.rows == Some(0) {
            Suspicion::of_inputs(&facts).has_whole_inputs()
        } else {
            suspicion.has_whole_inputs()
        };
        let has_whole_inputs = is_whole && !facts.must_rehearse;
        let mut is_left_to_audit =
            request.is_in_hook && !has_whole_inputs && is_better_audited(session.project, &facts, &suspicion);
        let (mut compared, mut kept, mut logic) = (None, None, None);
        let mut rehearsed = String::new();
        let is_for_brake =
            !suspicion.wants_comparison(&facts) && windows::is_compared_for_brake(model, &facts);
        if suspicion.wants_comparison(&facts) || is_left_to_audit || is_for_brake {
            let outcome = prepare(session, state, request, &compiled).and_then(|(sql, found)| {
                rehearsed.clone_from(&sql);
                facts.logic = logic.insert(found).clone();
                if is_left_to_audit {
                    return Ok(None);
                }
                let mut comparison;
                (comparison, kept) =
                    compare::run(&mut session.warehouse, state, request, &facts, &suspicion, &sql)?;
                comparison.reach =
                    windows::reach(session, state, request, (&facts, &suspicion), &sql, &comparison)?;
                comparison.reach.is_left_to_audit = session.project.vars.backup_days > 0
                    && windows::are_blurred(session.warehouse.dialect, request, &facts, &sql);
                hidden::withhold_examples(&mut session.warehouse, model, &mut comparison)?;
                Ok(Some(comparison))
            });
            compared = outcome.map_err(Failure::from).transpose();
            is_left_to_audit &= compared.is_none();
        } else if let (Some(before), Some((_, Some(after)))) = (facts.rows, request.audited) {
            compared = Some(Ok(Comparison::of_counts(before, after)));
        }
        // Over whole inputs a rehearsal is the brake's alone. If it fails, the audit decides.
        let evidence =
            compared.as_ref().filter(|outcome| !is_for_brake || (facts.is_audit && outcome.is_err()));
        let mut judgement = guard::judge(&facts, &suspicion, evidence);
        if judgement.awaits_hooks && !request.is_in_hook {
            let warehouse = &mut session.warehouse;
            let outcome = hooked::with_inserted_rows(warehouse, model, &rehearsed)
                .and_then(|sql| compare::run(warehouse, state, request, &facts, &suspicion, &sql));
            // Hooks that cannot be rehearsed leave the verdict unknown.
            if let Ok((mut comparison, _)) = outcome {
                hidden::withhold_examples(warehouse, model, &mut comparison)?;
                facts.refill = Refill::No;
                judgement = guard::judge(&facts, &suspicion, Some(&Ok(comparison)));
            }
        }
        if !request.is_in_hook
            && let Some(Ok(comparison)) = &compared
        {
            judgement.masks =
                hidden::masks(&mut session.warehouse, session.project, model, &facts, comparison)?;
        }
        let mut needs_backup = false;
        if request.plan == RunPlan::Windows && !judgement.is_refused() {
            let comparison = compared.as_ref().and_then(|outcome| outcome.as_ref().ok());
            let is_blurred = windows::are_blurred(session.warehouse.dialect, request, &facts, &rehearsed);
            needs_backup =
                windows::brake(session.project, model, &facts, comparison, is_blurred, &mut judgement)?;
        }
        is_left_to_audit |= request.is_in_hook && judgement.awaits_hooks;
        if is_left_to_audit {
            // Over an input that is only unproven, there may be nothing to keep.
            let keep =
                if suspicion.suspects.is_empty() { None } else { guard::keep_candidate(&facts, &suspicion) };
            judgement = Judgement { keep, ..Judgement::plain(Verdict::Safe, "its audit decides") };
        }
        let is_refilled =
            facts.refill == Refill::Yes || (facts.refill == Refill::Possibly && is_left_to_audit);
        let has_failed = matches!(compared, Some(Err(_) | Ok(Comparison { keeping: Some(Err(_)), .. })));
        places.insert(&model.node.unique_id, results.len());
        results.push(GuardResult {
            judgement,
            rows: facts.rows,
            rows_in_windows: facts.rows_in_window.filter(|_| request.plan == RunPlan::Windows),
            needs_backup,
            has_whole_inputs,
            has_doubted_batches: facts.has_doubted_batches(),
            is_left_to_audit,
            met_error: has_failed || !facts.errors.is_empty(),
            logic,
            has_added_record: is_refilled
                && !has_whole_inputs
                && !model.node.is_microbatch()
                && model.node.has_post_hook_after_record(),
            kept: kept.zip(compared.and_then(|outcome| outcome.ok()?.keeping?.ok())),
        });
    }
    Ok(results)
}

/// The SQL to rehearse, once it can run on this connection, and what its text shows.
fn prepare<'p>(
    session: &mut Session<'p>,
    state: &State,
    request: &GuardRequest<'_, 'p>,
    compiled: &inline::Compiled,
) -> Result<(String, Logic)> {
    let model = request.model;
    if let Some(logic) = &request.logic {
        return Ok((String::new(), logic.clone()));
    }
    if request.audited.is_some() {
        let logic = request.sql.as_ref().map(|sql| logic::read(session, state, model, sql, None));
        return Ok((String::new(), logic.transpose()?.unwrap_or_default()));
    }
    let (mut sql, mut invocation) = (request.sql.clone().unwrap_or_default(), None);
    if request.sql.is_none() {
        let inlined = compiled.inlined(model.node)?;
        for statement in &inlined.setup {
            let outcome = session.warehouse.execute(Statement::of_text("model_setup", statement));
            outcome.context("could not repeat what the model does while it compiles")?;
        }
        (sql, invocation) = (inlined.sql, inlined.invocation);
    }
    let mut whole = sql.clone();
    if request.is_in_hook && request.plan != RunPlan::Clone && !model.node.is_python() {
        match inline::whole_logic(session, model, &sql) {
            Ok(with_views) => whole = with_views,
            Err(error) if session.warehouse.has_aborted() => return Err(error),
            // A view's clock then counts as data.
            Err(_) => {}
        }
    }
    Ok((sql, logic::read(session, state, model, &whole, invocation)?))
}

/// Whether to leave the verdict to the audit: the model cannot be rehearsed, or it is large and no loss is foreseen.
fn is_better_audited(project: &Project, facts: &Facts, suspicion: &Suspicion) -> bool {
    let is_refusal_likely =
        suspicion.trust() == Trust::Lossy && guard::keep_candidate(facts, suspicion).is_none();
    let is_undo_free = project.target.dialect.capabilities().has_transactional_ddl;
    let is_large = facts.rows >= Some(LARGE_TABLE_ROWS);
    facts.will_be_audited
        && facts.errors.is_empty()
        && (!facts.can_rehearse || (is_large && is_undo_free && !is_refusal_likely))
}
