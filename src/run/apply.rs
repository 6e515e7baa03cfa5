//! Carrying out a plan that may go ahead, up to dbt's write. This only ever adds to the ledgers.

use anyhow::Result;

use super::judge::GuardResult;
use super::{DbtRun, GuardedModel, counts};
use crate::feed::Objects;
use crate::feed::serve::{self, KeyLists};
use crate::guard::{Waiver, permit};
use crate::session::Session;
use crate::state::backups::{self, Occasion};
use crate::state::open_run::{Clearance, NewTable, OldTable, OpenRun, Rebuild, RunPlan};
use crate::state::{State, ledger, models};
use crate::warehouse::{Column, Warehouse};

/// What the run will have done if it succeeds. No I/O.
pub fn open_run(
    state: &State,
    run: &DbtRun,
    model: &GuardedModel,
    plan: RunPlan,
    result: Option<&GuardResult>,
) -> OpenRun {
    let judgement = result.map(|result| &result.judgement);
    let keep = judgement.and_then(|judgement| judgement.keep.clone());
    let mut open = OpenRun {
        plan,
        clearance: match judgement.map(|judgement| &judgement.waiver) {
            None => Clearance::NotJudged,
            Some(None) => Clearance::Safe,
            Some(Some(Waiver::Permit { .. })) => Clearance::Permit,
            Some(Some(Waiver::WarnOnly)) => Clearance::WarnOnly,
        },
        invocation: run.invocation.clone(),
        started: state.now(),
        summary: if plan.builds_from_scratch() { "built from scratch" } else { "ordinary run" }.to_owned(),
        unique_key: model.node.key(),
        loses: judgement.map(|judgement| permit::given_up(judgement, &model.name())).unwrap_or_default(),
        ..OpenRun::default()
    };
    // A table on the way may still hold what its inputs have lost, and pass it on.
    let is_direct =
        model.lineage.between.iter().all(|node| matches!(node.materialized(), "view" | "ephemeral"));
    let is_waived = matches!(open.clearance, Clearance::Permit | Clearance::WarnOnly);
    let sheds_losses = keep.is_none() && (is_direct || is_waived || !plan.is_judged());
    let mut inputs = model.input_keys(state);
    for (key, parent) in &model.parents {
        let Some(parent) = parent else {
            inputs.remove(key);
            continue;
        };
        let is_fed =
            model.feeds.iter().any(|feed| feed.input.key == *key && feed.input.exact && !feed.is_new);
        let follows = if plan.builds_from_scratch() { sheds_losses } else { is_fed };
        if follows && let Some(last_loss) = parent.last_loss() {
            open.followed.insert(key.clone(), last_loss);
            if !plan.builds_from_scratch() {
                open.loses.extend(model.record.unfollowed(parent));
            }
        }
    }
    if plan.builds_from_scratch() {
        let rows = result.and_then(|result| result.rows);
        open.rebuild = Some(Rebuild {
            replaces: model.table.as_ref().map(|table| OldTable { identity: table.identity.clone(), rows }),
            inputs,
            leaves: match run {
                _ if !model.node.keeps_rows() || plan == RunPlan::Clone => NewTable::NotIncremental,
                DbtRun { empty: true, .. } => NewTable::Empty,
                DbtRun { sample: true, .. } => NewTable::Sample,
                _ => NewTable::Whole,
            },
            forgets_missing: plan.is_judged() && sheds_losses,
            keep,
        });
    }
    open
}

pub fn back_up(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    open: &mut OpenRun,
) -> Result<()> {
    let (days, warehouse) = (session.project.vars.backup_days, &mut session.warehouse);
    let Some(table) = &model.table else { return Ok(()) };
    let may_lose_rows = open.rebuild.is_some() || open.plan == RunPlan::Adopt || !open.loses.is_empty();
    // `keep` takes its rows from the backup, so it has one whatever the setting.
    if !may_lose_rows || (days == 0 && open.keep().is_none()) {
        return Ok(());
    }
    for backup in backups::read(warehouse, state, Some(&model.record.key))? {
        if backup.expires_at <= state.now() {
            backups::remove(warehouse, state, &backup)?;
        }
    }
    let feed_tables = Objects::tables_of(state, warehouse.dialect, &model.record);
    let backup = backups::make(warehouse, state, table, &model.record, &feed_tables, days, Occasion::Run)?;
    // A microbatch model commits window by window, so its post-hook may never confirm the change.
    if model.node.is_microbatch() {
        model.record.last_backup = Some(backup.name.clone());
    }
    open.backup = Some(backup.name);
    Ok(())
}

/// Makes the new feeds' tables, and returns the batch and key columns of the last one's key ledger.
fn create_feeds(warehouse: &mut Warehouse, state: &State, model: &mut GuardedModel) -> Result<Vec<Column>> {
    let mut columns = Vec::new();
    for feed in model.feeds.iter().filter(|feed| feed.is_new) {
        if let Some(old) = model.record.feeds.remove(&feed.input.key) {
            // Forgotten first, so that a crash cannot leave a new, empty ledger passing for the old one.
            models::save(warehouse, state, &mut model.record)?;
            if old.object_suffix != feed.saved.object_suffix {
                Objects::new(state, warehouse.dialect, &old.object_suffix).drop(warehouse)?;
            }
        }
        columns = feed.objects.create(warehouse, state, &feed.input)?;
    }
    Ok(columns)
}

/// Commits the ledgers and the open run together. Returns whether any feed has something new.
pub fn record(
    warehouse: &mut Warehouse,
    state: &State,
    model: &mut GuardedModel,
    open: &OpenRun,
    is_partial: bool,
) -> Result<bool> {
    let key_columns = create_feeds(warehouse, state, model)?;
    let records_keys = !model.feeds.is_empty() && open.plan != RunPlan::Idle;
    // Alone, the batch ledger needs no transaction: too large a ledger is safe.
    warehouse.transaction_if(records_keys, |warehouse| {
        let mut has_news = false;
        if records_keys {
            let seed = model.seed();
            let is_seeded = seed.is_some();
            if let Some(seed) = seed
                && model.feeds[0].input.has_keys()
            {
                model.feeds[0].seed(warehouse, &seed, &key_columns)?;
            }
            for feed in &mut model.feeds {
                let found = model.inputs.get_mut(&feed.input.key).and_then(|found| found.as_mut().ok());
                has_news |= feed.record_changes(warehouse, found, model.record.built, is_seeded)?;
            }
        }
        // What a sample takes cannot be told, so nothing is recorded of it.
        if !is_partial {
            model.record.feeds =
                model.feeds.iter().map(|feed| (feed.input.key.clone(), feed.saved.clone())).collect();
            record_batches(warehouse, state, model)?;
        }
        model.record.open = Some(open.clone());
        models::save(warehouse, state, &mut model.record)?;
        Ok(has_news)
    })
}

/// Brings the batch ledger up to date with the inputs that were compared.
pub fn record_batches(warehouse: &mut Warehouse, state: &State, model: &mut GuardedModel) -> Result<()> {
    let GuardedModel { record, ledger, inputs, .. } = model;
    let before = ledger.clone();
    for (key, found) in inputs {
        if let Ok(found) = found {
            ledger.insert(key.clone(), found.entries.clone());
            record.recorded_counts.insert(key.clone(), counts::digest(&found.counts));
        }
    }
    record.recorded_counts.retain(|key, _| !record.feeds.contains_key(key));
    ledger::record_changes(warehouse, state, &record.key, &before, ledger)
}

/// Defines what `read()` gives, now that the ledgers are safe. A rebuild's was defined for its rehearsal.
pub fn serve(
    warehouse: &mut Warehouse,
    state: &State,
    model: &GuardedModel,
    open: &mut OpenRun,
    has_news: bool,
) -> Result<()> {
    let (feeds, lists) = (&model.feeds, KeyLists::new(state, warehouse.dialect, &model.record.key));
    match open.plan {
        plan if plan.builds_from_scratch() => {
            serve::mark_for_rebuild(warehouse, &lists, feeds, &model.ledger, open)?
        }
        RunPlan::Idle | RunPlan::Incremental if !has_news => serve::all(warehouse, feeds, "false")?,
        _ => serve::changes(warehouse, &lists, feeds, &model.ledger, open)?,
    }
    if let Some(served) = &mut open.served {
        for bronze in &model.lineage.bronze {
            let key = state.key(&bronze.relation);
            if open.unfrozen_inputs.contains(&key) && !ledger::is_whole(model.entries(&key)) {
                served.lossy_inputs.push(bronze.name.clone());
            }
        }
    }
    Ok(())
}
