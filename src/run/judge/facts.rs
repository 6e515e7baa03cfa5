//! Turning what was observed of a model into the guard's facts, with a count of its own table.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::{GuardRequest, former_losses};
use crate::by_batch::ByBatch;
use crate::evidence::{batches, comparison};
use crate::feed::Feed;
use crate::guard::{Facts, OwnBatches, Refill};
use crate::project::{Project, Rehearse};
use crate::run::{GuardedModel, keep, recover};
use crate::state::open_run::RunPlan;
use crate::state::row_sum::Content;
use crate::state::{State, archive_log, events, ledger};
use crate::warehouse::{Dialect, Rows, Statement, Warehouse, sql};

/// Overlaps the round trips.
pub fn of_each(
    warehouse: &mut Warehouse,
    project: &Project,
    state: &State,
    requests: &[GuardRequest],
) -> Result<Vec<Facts>> {
    let mut all = Vec::new();
    let mut purges = BTreeMap::new();
    for group in ledger::in_groups(requests, |request| {
        request.model.ledger.values().map(|entries| entries.len()).sum()
    }) {
        all.extend(of_group(warehouse, project, state, group, &mut purges)?);
    }
    Ok(all)
}

/// `purges` has, for each input that was asked about, when its batches were purged.
fn of_group(
    warehouse: &mut Warehouse,
    project: &Project,
    state: &State,
    requests: &[GuardRequest],
    purges: &mut BTreeMap<String, ByBatch<Timestamp>>,
) -> Result<Vec<Facts>> {
    let planned: Vec<_> = requests.iter().map(|request| counts(warehouse.dialect, request)).collect();
    let queries: Vec<Statement> = planned.iter().flatten().flatten().cloned().collect();
    let mut answers = warehouse.read_all(&queries)?.into_iter();
    let mut all = Vec::new();
    let mut copies = BTreeMap::new();
    for (request, queries) in requests.iter().zip(planned) {
        let mut facts = declared(project, state, request)?;
        let counted = queries.and_then(|queries| {
            let answers: Vec<_> = answers.by_ref().take(queries.len()).collect();
            let answers = answers.into_iter().collect::<Result<Vec<_>>>();
            add_counts(
                project.target.dialect,
                &mut facts,
                request,
                &answers.with_context(|| format!("could not count {}", request.model.name()))?,
            )
        });
        facts.errors.extend(counted.err().map(|error| format!("{error:#}")));
        add_inputs(&mut facts, project, state, request);
        for (source, bronze) in facts.sources.iter_mut().zip(&request.model.lineage.bronze) {
            if facts.errors.is_empty() && !ledger::is_whole(&source.entries) {
                let purges = match purges.entry(state.key(&bronze.relation)) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(unknown) => {
                        let times = events::purge_times(warehouse, state, unknown.key())?;
                        unknown.insert(ByBatch::from_iter(times))
                    }
                };
                source.purged_at.clone_from(purges);
            }
            let has_unknown_batch = |own: &OwnBatches| {
                own.batches.keys().any(|batch| source.is_traced && source.holds(batch) == 0)
            };
            let has_lost =
                !ledger::is_whole(&source.entries) || facts.own.as_ref().is_some_and(has_unknown_batch);
            if facts.errors.is_empty() && has_lost {
                source.recallable.clone_from(match copies.entry(&bronze.unique_id) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(unknown) => {
                        unknown.insert(Rc::new(archive_log::recallable(warehouse, state, bronze)?))
                    }
                });
            }
        }
        let added = super::hidden::add(warehouse, &mut facts, request)
            .and_then(|()| former_losses::add(warehouse, project, state, &mut facts, request.model))
            .and_then(|()| count_foreign_rows(warehouse, &mut facts, request.model));
        facts.errors.extend(added.err().map(|error| format!("{error:#}")));
        all.push(facts);
    }
    Ok(all)
}

/// Sends nothing for a table that only dbt has written.
fn count_foreign_rows(warehouse: &mut Warehouse, facts: &mut Facts, model: &GuardedModel) -> Result<()> {
    let is_wanted = (facts.is_trimmed || facts.is_added_to) && !facts.is_edited && facts.errors.is_empty();
    let known: Option<Vec<Statement>> = model.feeds.iter().map(Feed::known_keys).collect();
    if let (true, Some(table), Some(known)) = (is_wanted, &model.table, known)
        && !known.is_empty()
    {
        let query = sql!(count_foreign_rows, table = table.relation, key = model.served_key(), known);
        let failed = || format!("could not compare the keys of {} with its key ledger", model.name());
        facts.foreign_rows = Some(warehouse.count(query).with_context(failed)?);
    }
    Ok(())
}

fn declared(project: &Project, state: &State, request: &GuardRequest) -> Result<Facts> {
    let GuardRequest { model, plan, .. } = *request;
    let mut facts = Facts::declared(project, model.node, &model.lineage, plan, state.now())?;
    facts.is_offline = false;
    // Where the table is gone, a partial build has no rows to replace.
    facts.is_partial = request.is_partial && plan != RunPlan::Recreate;
    facts.must_rehearse |= request.must_rehearse;
    let is_dbts_own_sql =
        (model.node.is_incremental() || !model.node.keeps_rows()) && !model.node.is_python();
    let is_never = facts.settings.rehearse == Rehearse::Never && !request.must_rehearse;
    facts.can_rehearse = model.table.is_some() && (plan == RunPlan::Clone || is_dbts_own_sql) && !is_never;
    facts.is_audit = request.audited.is_some();
    // Where undoing is no rollback, readers may see the short table for a moment, so the model has to ask for it.
    let may_be_undone = is_never || project.target.dialect.capabilities().has_transactional_ddl;
    let has_backup = project.vars.backup_days > 0 && model.table.is_some() && plan.builds_from_scratch();
    facts.can_be_audited =
        has_backup && facts.has_hooks && !facts.is_partial && !facts.is_audit && !model.node.is_microbatch();
    facts.will_be_audited = may_be_undone && facts.can_be_audited;
    if plan == RunPlan::Rebuild && model.node.refills_in_a_hook() {
        facts.refill = Refill::Yes;
    } else if plan == RunPlan::Rebuild && model.node.calls_a_macro_in_a_post_hook() {
        facts.refill = Refill::Possibly;
    }
    facts.columns = model.table.iter().flat_map(|table| table.columns.clone()).collect();
    facts.has_other_sql_from_scratch = request.has_other_sql_from_scratch;
    facts.is_edited = model.record.built_from.as_ref().is_some_and(|logic| *logic != model.logic());
    if !request.is_in_hook && !facts.is_audit && plan.builds_from_scratch() {
        facts.measured = model.measured_loss(true);
        facts.measured_keys = model.last_measure(true).and_then(|loss| loss.vanished_keys.clone());
    }
    facts.settings.keeps_missing_history &= !request.gives_up_keeping;
    let record = &model.record;
    facts.is_trimmed = record.was_trimmed
        || record.given_up.iter().any(|loss| loss.is_outside_dbt && Some(loss.at) > record.built_at);
    facts.is_added_to = record.altered.as_ref().is_some_and(|change| change.after >= record.built_at);
    facts.shrunk_inputs = model.shrunk_inputs(project, state);
    facts.outdated_columns = model.record.outdated_columns.keys().cloned().collect();
    // An expression that has been applied says nothing about a later change of the same column.
    facts.settings.fill.retain(|column, expression| {
        keep::accepts(column, expression) || model.record.filled.get(column) != Some(expression)
    });
    facts.uses_read = model.uses_read();
    facts.can_replay = model.uses_read() && !model.has_unprotected_loss();
    facts.has_backup = model.record.last_backup.is_some();
    facts.former_key.clone_from(&model.record.unique_key);
    Ok(facts)
}

/// The table's rows, by batch if it can, and then those in a microbatch run's range.
fn counts(dialect: Dialect, request: &GuardRequest) -> Result<Vec<Statement>> {
    let model = request.model;
    let Some(found) = &model.table else { return Ok(Vec::new()) };
    let table = &found.relation;
    let mut queries = vec![match model.own_batches(dialect) {
        Some((batches, _)) => batches.query(table, "true", None),
        None => sql!(count_table, table, filter = false),
    }];
    if let Some(window) = request.window {
        let name = model.node.config.event_time.as_deref().unwrap_or_default();
        let time = found
            .column(name)
            .with_context(|| format!("{} has no event_time column {name}", table.plain()))?;
        let filter = comparison::in_windows(dialect, time, Some(window), &request.left_out);
        queries.push(sql!(count_table, table, filter));
    }
    Ok(queries)
}

fn add_counts(dialect: Dialect, facts: &mut Facts, request: &GuardRequest, answers: &[Rows]) -> Result<()> {
    let Some(first) = answers.first() else { return Ok(()) };
    facts.rows_in_window = answers.get(1).map(Rows::value).transpose()?;
    if let Some((columns, source)) = request.model.own_batches(dialect) {
        let batches = batches::parse(first)?;
        facts.rows = Some(batches.values().map(|count| count.rows).sum());
        facts.own =
            Some(OwnBatches { periods_of: source.map(str::to_owned), column: columns.batch.name, batches });
    } else {
        facts.rows = Some(first.value()?);
    }
    Ok(())
}

fn add_inputs(facts: &mut Facts, project: &Project, state: &State, request: &GuardRequest) {
    let (model, record) = (request.model, &request.model.record);
    let is_covered = |key: &str| facts.has_hooks && record.covered_inputs.contains(key);
    // In an audit the open run is the one that is being judged.
    let may_lack_batches = record.may_lack_batches
        || (!facts.is_audit && recover::may_lack_batches(record, project.target.dialect.capabilities()));
    let mut displaced = Vec::new();
    for (source, bronze) in facts.sources.iter_mut().zip(&model.lineage.bronze) {
        let key = state.key(&bronze.relation);
        match model.inputs.get(&key) {
            Some(Ok(found)) => source.entries.clone_from(&found.entries),
            Some(Err(error)) => {
                // The error says it all.
                source.is_covered = true;
                facts.errors.push(error.to_string());
                continue;
            }
            None => continue,
        }
        // A feed records what it serves. Without one, a load can land while a run reads the table.
        source.is_covered = is_covered(&key) && (!may_lack_batches || record.feeds.contains_key(&key));
        source.batches_read = model.entries(&key).values().filter(|entry| entry.rows_read > 0).count();
        if let (true, Some(Ok(found))) = (source.settings.is_upserted(), model.inputs.get(&key)) {
            source.is_covered = found.is_followed_by_key;
        }
        if let Some(Ok(found)) = model.inputs.get(&key) {
            source.is_covered &= found.displaced.untraced_rows == 0;
            source.has_every_key = found.displaced.has_every_key;
            // With `bronze_deletes: apply`, a row that has gone is withdrawn.
            for batch in found.doubted.iter().filter(|_| !source.settings.applies_deletes) {
                match found.entries[batch].content() {
                    Content::Rewritten => source.rewritten.push(batch.clone()),
                    _ => source.unproven.push(batch.clone()),
                }
            }
            // Only with a row sum that differs is it sure that a hook has not put them there.
            if found.displaced.untraced_rows > 0 && !source.rewritten.is_empty() {
                displaced.push((source.name.clone(), found.displaced.untraced_rows));
            }
        }
        let has_its_name = |own: &OwnBatches| {
            own.column.eq_ignore_ascii_case(source.settings.batch_column.trim_matches('"'))
        };
        source.is_traced = facts.own.as_ref().is_some_and(|own| match &own.periods_of {
            Some(name) => *name == source.name,
            None => {
                source.settings.has_batch_column()
                    && (facts.settings.batch_column.is_some() || has_its_name(own))
            }
        });
    }
    facts.shrunk_inputs.extend(displaced);
    for (parent, (key, parent_record)) in facts.parents.iter_mut().zip(&model.parents) {
        let Some(parent_record) = parent_record else { continue };
        parent.is_covered = is_covered(key) && parent_record.has_every_loss_since(record.built_at);
        parent.is_trimmed = record.has_unfollowed_outside_loss(parent_record);
        parent.losses = record.unfollowed(parent_record).into_iter().collect();
        parent.losses.extend(parent_record.losses_in_progress(&parent.name));
    }
    facts.has_key_ledger = matches!(facts.sources.as_slice(), [source] if source.is_covered)
        && facts.parents.is_empty()
        && !facts.unique_key.is_empty()
        && facts.former_key.len() == facts.unique_key.len()
        && model.inputs.values().flatten().any(|found| found.missing_keys.is_some());
    let read: BTreeSet<String> = model.ledger.keys().chain(&record.covered_inputs).cloned().collect();
    facts.former_inputs = read.difference(&model.input_keys(state)).cloned().collect();
}
