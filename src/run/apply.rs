//! Carrying out a plan that may go ahead, up to dbt's write. This only ever adds to the ledgers.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::judge::{GuardResult, LARGE_TABLE_ROWS};
use super::{DbtRun, GuardedModel, parent_deletes, recording, replaced};
use crate::feed::{Feed, Objects, TableFacts};
use crate::guard::{Judgement, Rule, Waiver, permit};
use crate::session::Session;
use crate::state::backups::{self, Occasion, Original};
use crate::state::models::{Coverage, ModelState};
use crate::state::open_run::{Clearance, NewTable, Notice, OldTable, OpenRun, Rebuild, RunPlan};
use crate::state::records::Outdated;
use crate::state::{State, ledger, records};
use crate::warehouse::{Column, Warehouse, sql_text};
use crate::{report, text};

/// What the run will have done if it succeeds. No I/O.
pub fn open_run(
    state: &State,
    run: &DbtRun,
    model: &GuardedModel,
    plan: RunPlan,
    result: Option<&GuardResult>,
) -> OpenRun {
    let mut open = OpenRun {
        plan,
        invocation: run.invocation.clone(),
        started: state.now(),
        summary: if plan.builds_from_scratch() { "built from scratch" } else { "ordinary run" }.to_owned(),
        unique_key: model.node.key(),
        rows_before: model.rows,
        rows_in_windows: result.and_then(|result| result.rows_in_windows),
        backup_is_precaution: result.is_some_and(|result| result.needs_backup),
        resting_inputs: model
            .feeds
            .iter()
            .filter(|feed| feed.is_resting)
            .map(|feed| feed.input.key.clone())
            .collect(),
        ..OpenRun::default()
    };
    if plan.builds_from_scratch() {
        let mut inputs = model.input_keys(state);
        inputs.retain(|input| !model.parents.iter().any(|(key, record)| key == input && record.is_none()));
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
            has_whole_inputs: result.is_some_and(|result| result.has_whole_inputs),
            has_doubted_batches: result.is_some_and(|result| result.has_doubted_batches),
            logic: result.and_then(|result| result.logic.clone()),
            has_added_record: result.is_some_and(|result| result.has_added_record),
            is_left_to_audit: result.is_some_and(|result| result.is_left_to_audit),
            warnings: result
                .iter()
                .flat_map(|result| result.judgement.warnings())
                .map(|finding| finding.message.clone())
                .collect(),
            ..Rebuild::default()
        });
    }
    match result {
        Some(result) => take_verdict(&mut open, model, &result.judgement),
        None => follow_parents(&mut open, model),
    }
    open
}

/// Adds what a pre-hook's or an audit's verdict means for a run that goes ahead. No I/O.
pub fn take_verdict(open: &mut OpenRun, model: &GuardedModel, judgement: &Judgement) {
    open.clearance = match judgement.waiver {
        Some(Waiver::Permit { .. }) => Clearance::Permit,
        Some(Waiver::WarnOnly) => Clearance::WarnOnly,
        None if open.plan.is_judged() && open.clearance == Clearance::NotJudged => Clearance::Safe,
        None => open.clearance,
    };
    if judgement.waiver.is_some() {
        open.waived = Some(report::text::one_line(&open.plan.doing(&model.name()), judgement));
    }
    for finding in judgement.warnings() {
        let rows = text::count(finding.rows_at_risk.unwrap_or(0), "row");
        let text = match finding.rule {
            Rule::TrimmedTable => {
                format!("its last rebuild dropped {rows} that another job may have added. If so, restore it")
            }
            Rule::DisplacedRows => format!(
                "its last run dropped or changed {rows}, and late rows may have hidden a loss in Bronze. If so, restore it"
            ),
            _ => continue,
        };
        open.notices.retain(|notice| notice.text != text);
        open.notices.push(Notice { text, until: None });
    }
    for (source, batches) in permit::given_up(judgement, &model.name()) {
        open.loses.entry(source).or_default().extend(batches);
    }
    if let Some(rebuild) = &mut open.rebuild
        && judgement.keep.is_some()
    {
        rebuild.keep.clone_from(&judgement.keep);
        open.followed.clear();
    }
    follow_parents(open, model);
}

fn spans_left(model: &GuardedModel) -> BTreeMap<String, BTreeMap<String, (Timestamp, Timestamp)>> {
    let mut spans: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for (input, found) in &model.inputs {
        let Ok(found) = found else { continue };
        for (batch, _) in found.entries.iter().filter(|(_, entry)| entry.missing() > 0) {
            if let Some(span) = found.counts.batches.get(batch).and_then(|count| count.span) {
                spans.entry(input.clone()).or_default().insert(batch.clone(), span);
            }
        }
    }
    spans
}

/// Says which of its inputs' losses the table will reflect.
fn follow_parents(open: &mut OpenRun, model: &GuardedModel) {
    // A table on the way may still hold what its inputs have lost, and pass it on.
    let is_direct =
        model.lineage.between.iter().all(|node| matches!(node.materialized(), "view" | "ephemeral"));
    let sheds_losses =
        open.keep().is_none() && (is_direct || open.waived.is_some() || !open.plan.is_judged());
    if let Some(rebuild) = &mut open.rebuild {
        rebuild.forgets_missing = open.plan.is_judged() && sheds_losses;
        if rebuild.forgets_missing {
            rebuild.spans_left = spans_left(model);
        }
    }
    for (key, parent) in &model.parents {
        let Some(parent) = parent else { continue };
        let is_fed =
            model.feeds.iter().any(|feed| feed.input.key == *key && feed.input.exact && !feed.is_new);
        if let Some(altered) = model.record.unfollowed_alteration(key, parent)
            && (is_fed || open.rebuild.is_some())
        {
            open.altered_parents.insert(key.clone(), altered.clone());
        }
        let follows = if open.rebuild.is_some() { sheds_losses } else { is_fed };
        if follows && let Some(last_loss) = parent.last_loss() {
            open.followed.insert(key.clone(), last_loss);
            if open.rebuild.is_none() {
                open.loses.extend(model.record.unfollowed(parent));
            }
        }
    }
}

fn may_lose_rows(model: &GuardedModel, open: &OpenRun) -> bool {
    let record = &model.record;
    if open.rebuild.is_some()
        || open.plan == RunPlan::Adopt
        || !open.loses.is_empty()
        || open.waived.is_some()
        || !open.notices.is_empty()
        || open.drops_columns
    {
        return true;
    }
    // This setting drops a column, with all its history, as soon as the model no longer gives it.
    if model.is_edited() && model.node.syncs_columns() {
        return true;
    }
    if matches!(open.plan, RunPlan::Replay | RunPlan::Repair | RunPlan::Refill)
        && model.has_unprotected_loss()
    {
        return true;
    }
    // What a parent gained outside dbt may hide what it lost there, and `read()` follows both.
    let last_run = record.last_success.as_ref().map(|success| success.at);
    let is_altered = |(key, parent): &(String, Option<ModelState>)| {
        record.feeds.contains_key(key)
            && parent.as_ref().is_some_and(|parent| !parent.has_every_loss_since(last_run))
    };
    open.plan != RunPlan::Idle && model.parents.iter().any(is_altered)
}

/// Backs the table up if the run may lose rows and has no backup yet.
pub fn back_up(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    open: &mut OpenRun,
) -> Result<()> {
    let (days, warehouse) = (session.project.vars.backup_days, &mut session.warehouse);
    let may_lose_rows = may_lose_rows(model, open);
    open.backup_is_precaution &= !may_lose_rows;
    // `keep` takes its rows from the backup, so it has one whatever the setting.
    if open.backup.is_some()
        || !(may_lose_rows || open.backup_is_precaution)
        || (days == 0 && open.keep().is_none())
    {
        return Ok(());
    }
    ensure!(model.record.storage.premise.is_none(), Outdated);
    if model.table.is_none() && model.rows.is_some() {
        model.table = warehouse.table(&model.relation)?;
    }
    let Some(table) = &model.table else { return Ok(()) };
    for backup in backups::read(warehouse, state, Some(&model.record.key))? {
        if backup.expires_at <= state.now() {
            backups::remove(warehouse, state, &backup)?;
        }
    }
    // Copying a large table costs more than half as much as building it. After a failure it is copied all the same.
    let is_plain_swap =
        open.plan == RunPlan::Rebuild && model.node.is_incremental() && !model.node.has_other_pre_hooks();
    let is_renamed = is_plain_swap
        && model.rows >= Some(LARGE_TABLE_ROWS)
        && warehouse.capabilities().has_transactional_ddl
        && !open.commits_apart
        && model.record.open.is_none()
        && warehouse.can_set_aside(&model.relation)?;
    let feed_tables = Objects::tables_of(state, warehouse.dialect, &model.record);
    let original = Original {
        table,
        record: &model.record,
        feed_tables,
        set_aside_rows: if is_renamed { model.rows } else { None },
    };
    let backup = backups::make(warehouse, state, &original, days, Occasion::Run)?;
    // A microbatch model commits window by window, so its post-hook may never confirm the change.
    if model.node.is_microbatch() && !open.backup_is_precaution {
        model.record.last_backup = Some(backup.name.clone());
    }
    open.backup = Some(backup.name);
    if let Some(rebuild) = &mut open.rebuild {
        rebuild.backs_up_by_renaming = is_renamed;
    }
    Ok(())
}

/// Makes the new feeds' tables, and returns the batch and key columns of the last one's key ledger.
fn create_feeds(warehouse: &mut Warehouse, state: &State, model: &mut GuardedModel) -> Result<Vec<Column>> {
    let mut columns = Vec::new();
    for feed in model.feeds.iter().filter(|feed| feed.is_new) {
        if model
            .record
            .feeds
            .get(&feed.input.key)
            .is_some_and(|old| old.object_suffix == feed.saved.object_suffix)
        {
            // Forgotten first, so that a crash cannot leave a new, empty ledger passing for the old one.
            model.record.feeds.remove(&feed.input.key);
            records::save(warehouse, state, &mut model.record)?;
        }
        columns = feed.objects.create(warehouse, state, &feed.input)?;
        if feed.saved.is_private {
            super::policies::make_private(warehouse, &feed.objects.tables(&feed.input))?;
        }
        if let Some(former) = &feed.former {
            feed.take_over(
                warehouse,
                &Objects::new(state, warehouse.dialect, &former.object_suffix),
                &columns,
            )?;
        }
    }
    Ok(columns)
}

/// Whether the run is given no rows, and has no other way to write. If it dies, the next has nothing to finish.
fn can_change_nothing(model: &GuardedModel, open: &OpenRun) -> bool {
    open.plan == RunPlan::Idle
        && open.unfrozen_inputs.is_empty()
        && model.inputs.is_empty()
        && model.writes_only_what_it_is_served()
}

/// Commits the ledgers and the open run together. Returns whether any feed has something new.
pub fn record(
    warehouse: &mut Warehouse,
    state: &State,
    model: &mut GuardedModel,
    open: &OpenRun,
    run: &DbtRun,
) -> Result<bool> {
    let mut table =
        TableFacts { exists: model.record.built, is_seeded: model.seed().is_some(), needs_every_row: false };
    if model.table.is_some() && !model.feeds.is_empty() && model.has_appended_to_lossy_batch() {
        let aggregates = sql_text::aggregates(warehouse.dialect, run.sql.as_deref().unwrap_or_default());
        table.needs_every_row = open.rebuild.is_none()
            && (aggregates
                || !model.version_key().is_empty()
                || replaced::has_repeated_keys(warehouse, model)?);
    }
    for feed in model.feeds.iter_mut().filter(|feed| feed.is_new) {
        let is_whole = model
            .inputs
            .get(&feed.input.key)
            .is_some_and(|found| found.as_ref().is_ok_and(|found| ledger::is_whole(&found.entries)));
        feed.saved.has_flags = feed.former.as_ref().is_some_and(|former| former.has_flags);
        feed.saved.coverage = if let Some(former) = &feed.former {
            former.coverage
        } else if !table.exists
            || (is_whole
                && model.record.covered_inputs.contains(&feed.input.key)
                && !feed.input.is_upserted())
        {
            Coverage::Complete
        } else if table.is_seeded {
            Coverage::Seeded
        } else {
            Coverage::Partial
        };
    }
    parent_deletes::notice(model);
    model.record.asked_deletes += model.asked_deletes();
    let key_columns = create_feeds(warehouse, state, model)?;
    let records_keys = !model.feeds.is_empty() && open.plan != RunPlan::Idle;
    // The record must say which kind of ids the ledger has.
    let is_rebatched = model.inputs.values().flatten().any(|found| found.rebatched.is_some());
    // Alone, the batch ledger needs no transaction: too large a ledger is safe.
    let must_be_whole = records_keys || is_rebatched;
    warehouse.transaction_if(must_be_whole, |warehouse| {
        let mut has_news = false;
        if records_keys {
            if let Some(seed) = model.seed()
                && model.feeds[0].input.has_keys()
            {
                model.feeds[0].seed(warehouse, &seed, &key_columns)?;
            }
            for feed in model.feeds.iter_mut().filter(|feed| !feed.is_resting) {
                let found = model.inputs.get_mut(&feed.input.key).and_then(|found| found.as_mut().ok());
                has_news |= feed.record_changes(
                    warehouse,
                    found,
                    TableFacts { is_seeded: table.is_seeded || feed.former.is_some(), ..table },
                )?;
            }
        }
        model.record.open = Some(open.clone());
        if run.is_partial() {
            // What a sample takes cannot be told, so nothing is recorded of it.
            records::save(warehouse, state, &mut model.record)?;
            return Ok(has_news);
        }
        model.record.feeds =
            model.feeds.iter().map(|feed| (feed.input.key.clone(), feed.saved.clone())).collect();
        if must_be_whole {
            recording::record_batches(warehouse, state, model)?;
            records::save(warehouse, state, &mut model.record)?;
        } else if !can_change_nothing(model, open) {
            recording::save_then_record_batches(warehouse, state, model)?;
        }
        Ok(has_news)
    })
}

/// The objects of the record's feeds whose place this run's take. They go once the run can no longer be taken back.
pub fn replaced_feeds(state: &State, model: &GuardedModel) -> Vec<Objects> {
    let replaced = |feed: &Feed| {
        let old = &model.record.feeds.get(&feed.input.key)?.object_suffix;
        (*old != feed.saved.object_suffix).then(|| Objects::new(state, feed.input.dialect, old))
    };
    model.feeds.iter().filter_map(replaced).collect()
}
