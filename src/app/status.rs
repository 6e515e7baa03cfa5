//! `status`: what each model will do next, and what Bronze holds. It writes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::Result;

use super::{Session, check, hidden, next_run, snapshots, unseen};
use crate::feed::stream;
use crate::guard::timeline::{BatchState, Timeline};
use crate::guard::{self, Rule};
use crate::project::BronzeTable;
use crate::project::lineage::Lineages;
use crate::project::selection::Selection;
use crate::report;
use crate::report::status::{InputStatus, ModelStatus, Status, TableStatus};
use crate::route::changes::{self, Update};
use crate::route::control;
use crate::route::health::{self, Stream};
use crate::route::row_sums::Recheck;
use crate::run::observe::Preview;
use crate::run::plan::{self, Observed};
use crate::run::{GuardedModel, intake, judge, keep, recover, settle};
use crate::state::control::ControlRow;
use crate::state::events::{Cause, EventKind};
use crate::state::models::OlderKeys;
use crate::state::{State, backups, permits, purge_log, records};
use crate::text;
use crate::warehouse::{Relation, Warehouse};

/// What is read once for all the models.
struct Shared<'a> {
    state: &'a State,
    target: &'a str,
    control_rows: Vec<ControlRow>,
    streams: BTreeMap<String, Stream>,
}

pub fn run(session: &mut Session, selection: &Selection) -> Result<Status> {
    let project = session.project;
    let is_whole_project = selection.is_everything();
    let (snapshots, rest) = snapshots::split(project, selection);
    let mut nodes = match rest {
        _ if is_whole_project => project.models().collect(),
        Some(rest) => session.select_some(&rest)?,
        None => Vec::new(),
    };
    if project.is_scratch() {
        return Ok(Status::of_scratch_target(project));
    }
    let state = &session.read_state()?;
    let warehouse = &mut session.warehouse;
    // A model that has stopped being incremental has a table to lose until it has run.
    let recorded = records::keys(warehouse, state)?;
    nodes.retain(|node| {
        node.keeps_rows() || project.relation(node).is_ok_and(|table| recorded.contains(&state.key(&table)))
    });
    let lineages = Lineages::new(project);
    let nodes = check::parents_first(&lineages, &nodes)?;
    let mut preview = Preview::of(warehouse, project, state, &nodes)?;
    preview.recheck = Recheck::All;
    let mut tables: Vec<_> = preview.models.iter().flat_map(|model| model.lineage.bronze.clone()).collect();
    if is_whole_project {
        tables.extend(project.bronze_tables()?.into_iter().map(Rc::new));
    }
    let mut seen = BTreeSet::new();
    tables.retain(|bronze| seen.insert(bronze.relation.clone()));
    tables.sort_by(|a, b| a.name.cmp(&b.name));
    preview.count(warehouse, project, state, &tables, |_| true)?;
    let options = check::Options { ordinary_run: true, ..check::Options::default() };
    let mut next_runs = check::judge_counted(session, state, &preview, &nodes, options)?;
    let control_rows = next_run::control_rows(session, state)?;
    let compiled = check::try_next_runs(session, state, &mut preview, &control_rows, &mut next_runs);
    let keys: BTreeMap<_, _> =
        preview.models.iter().map(|model| (&*model.node.unique_id, &*model.record.key)).collect();
    judge::waive(session, state, next_runs.iter_mut().map(|(id, (_, judgement))| (keys[id], judgement)))?;
    for (_, judgement) in next_runs.values_mut() {
        *judgement = judgement.clone().without_masked_counts();
    }
    let views = super::read_views::compile(session, &nodes, &lineages, compiled);
    let mut hidden = hidden::evidence(session, state, &preview.models)?;
    hidden::note_private_ledgers(&mut session.warehouse, state, &mut preview.models)?;
    preview.models.sort_by_key(|model| &model.node.unique_id);
    let warehouse = &mut session.warehouse;

    let shared = Shared {
        state,
        target: &project.target.name,
        control_rows,
        streams: stream::list(warehouse, state, None)?,
    };
    let permits = permits::read(warehouse, state, None)?;
    let backups = backups::read(warehouse, state, None)?;
    let purged = purge_log::purged(warehouse, state)?;
    let mut status = Status { target: project.target.name.clone(), now: state.now(), ..Status::default() };
    for model in &mut preview.models {
        let mut described = shared.model(warehouse, model);
        described.warnings.extend(hidden.remove(&*model.node.unique_id).filter(|_| state.exists));
        let broken =
            guard::broken_read(project, model.node, &lineages, &views).filter(|_| !described.is_broken);
        described
            .warnings
            .extend(broken.map(|finding| format!("its next run would fail: {}", finding.message)));
        described.warnings.extend(unseen::in_table(model)?);
        described.warnings.extend(unseen::in_inputs(state, model, &purged));
        let outstanding = crate::run::windows::outstanding(&model.record);
        if !outstanding.is_empty() && model.node.is_microbatch() {
            described.warnings.push(report::windows::outstanding(
                model.node,
                &project.target.name,
                &outstanding,
            ));
        }
        if let (Some(plan), judgement) = &next_runs[&*model.node.unique_id] {
            if judgement.is_refused() && !described.is_broken {
                let refusal = report::text::one_line(&plan.doing(&model.name()), judgement);
                // Only a run can measure that again, and Bronze may have been mended since.
                let when = match model.measured_loss(false).is_empty() {
                    true => "its next run would be refused",
                    false => "its last run was refused, and the next will be unless its inputs are mended",
                };
                described.warnings.push(format!("{when}: {refusal}"));
            } else if !described.is_broken {
                let foreseen =
                    match judgement.findings.iter().find(|finding| finding.rule == Rule::BrokenRead) {
                        Some(finding) => Some(finding.message.clone()),
                        None => recover::unaudited_parent(warehouse, project, model)?.map(|parent| {
                            format!("a rebuild of {parent} has not been audited. Run {parent} first")
                        }),
                    };
                let foreseen = foreseen.map(|problem| format!("its next run would be refused: {problem}"));
                described.warnings.extend(foreseen.or_else(|| unforeseen_refusal(model)));
            }
            let moved = judgement.findings.iter().filter(|finding| finding.rule == Rule::MovedTable);
            described.warnings.extend(moved.map(|finding| finding.message.clone()));
        }
        described.permits =
            permits.iter().filter(|permit| permit.table_key == model.record.key).cloned().collect();
        described.backups =
            backups.iter().filter(|backup| backup.table_key == model.record.key).cloned().collect();
        described.warnings.extend(super::exposure::warnings(
            warehouse,
            project,
            state,
            model,
            &described.backups,
        ));
        status.models.push(described);
    }
    for bronze in &tables {
        let key = state.key(&bronze.relation);
        status.tables.push(table(&preview, bronze, &key, purged.get(&key).unwrap_or(&BTreeSet::new())));
        let columns = preview.counts(bronze).ok().map(|counts| &counts.columns);
        status.warnings.extend(crate::bronze::task::outdated(warehouse, project, state, bronze, columns)?);
    }
    let mut feeds = preview.models.iter().flat_map(|model| &model.feeds);
    if feeds.any(|feed| feed.had_stream() && !shared.streams.contains_key(&feed.objects.stream.name)) {
        status.warnings.extend(hidden::streams(warehouse, state)?);
    }
    if !state.exists {
        let target = text::shell_word(&status.target);
        let warning = format!(
            "there is no state in {}, so nothing records what these models have read. \
             Run bronzeguard init --target {target}",
            state.schema()
        );
        status.warnings.push(state.unless_hidden(warehouse, warning, "SELECT"));
    }
    if is_whole_project {
        status.warnings.extend(unseen::left_behind(warehouse, project, state, &preview.models)?);
        let readers: Vec<Relation> = preview
            .models
            .iter()
            .filter(|model| model.uses_read())
            .map(|model| model.relation.clone())
            .collect();
        for row in control::strays(&readers, &project.target.database, &shared.control_rows) {
            // A row that asks for nothing may be another job's.
            if row.from.is_some() || row.unreadable.is_some() {
                status.warnings.push(control::stray_warning(row, &state.control_table.plain()));
            }
        }
    }
    status.warnings.extend(snapshots::warnings(session, state, &snapshots)?);
    Ok(status)
}

impl Shared<'_> {
    fn model(&self, warehouse: &mut Warehouse, model: &mut GuardedModel) -> ModelStatus {
        let record = &model.record;
        let mut status = ModelStatus {
            name: model.name(),
            unique_id: model.node.unique_id.clone(),
            last_success: record.last_success.clone(),
            unfinished_since: record.open.as_ref().map(|open| open.started),
            ..ModelStatus::default()
        };
        if let Some(started) = status.unfinished_since.map(text::time) {
            let state = if record.claim.is_some() { "is running, or has died" } else { "has not finished" };
            status
                .warnings
                .push(format!("the run that started at {started} {state}. The next run completes its work"));
        }
        if record.built && model.table.is_none() {
            status.warnings.push("its table is gone. The next run is guarded as a rebuild".to_owned());
        }
        status.warnings.extend(differences(model));
        let notices = record.notices.iter().filter(|notice| notice.is_news(self.state.now()));
        status.warnings.extend(notices.map(|notice| notice.text.clone()));
        status.warnings.extend(intake::missed(self.target, self.state, model));
        for bronze in &model.lineage.bronze {
            status.warnings.extend(intake::rewritten(self.target, self.state, model, bronze));
        }
        if let Err(error) = self.next_run(warehouse, model, &mut status) {
            status.is_broken = true;
            status.reason = format!("{error:#}");
        }
        status
    }

    fn next_run(
        &self,
        warehouse: &mut Warehouse,
        model: &mut GuardedModel,
        status: &mut ModelStatus,
    ) -> Result<()> {
        for bronze in &model.lineage.bronze {
            let found = model.inputs[&self.state.key(&bronze.relation)].as_ref().map_err(Clone::clone)?;
            let pending = changes::batches_where(&found.updates, Update::has_news);
            let has_changes = Some(!pending.is_empty());
            status.inputs.push(InputStatus {
                name: bronze.name.clone(),
                has_changes,
                pending,
                stale_after: None,
            });
        }
        let node = model.node;
        if !model.uses_read() {
            if !node.model_settings()?.guarded {
                status.reason = "bronze_guard is false".to_owned();
            } else if node.has_guard_hook() && node.has_record_hook() {
                status.reason = "guarded, and does not use read()".to_owned();
            } else {
                status.reason = "not guarded".to_owned();
                status.warnings.push("it lacks bronzeguard's hooks. Run bronzeguard init".to_owned());
            }
            return Ok(());
        }
        let row = control::row_of(&model.relation, &self.control_rows, &self.state.control_table.plain())?;
        status.request = row.and_then(ControlRow::request);
        model.feed_error.take().map_or(Ok(()), Err)?;
        self.streams(warehouse, model, status)?;
        let feeds = model.observed_feeds(status.request.clone());
        let observed = Observed {
            has_table: model.table.is_some(),
            was_built: model.record.built,
            full_refresh: node.config.full_refresh == Some(true),
            feeds: Some(feeds.clone()),
            ..Observed::default()
        };
        let (route, reason) = plan::route(plan::of(node, &observed).unwrap_or_default(), &feeds);
        status.route = Some(route);
        status.reason = reason;
        for feed in &model.feeds {
            if let Some(why) = &feed.saved.counted_because {
                status.reason += &format!(". {} has no stream, and is counted: {why}", feed.input.label);
            }
        }
        Ok(())
    }

    fn streams(
        &self,
        warehouse: &mut Warehouse,
        model: &mut GuardedModel,
        status: &mut ModelStatus,
    ) -> Result<()> {
        for feed in model.feeds.iter_mut().filter(|feed| !feed.is_new || feed.is_withheld) {
            let name = feed.input.label.clone();
            if feed.is_withheld {
                let warning =
                    "some keys may be out of date, which only dbt's role can tell: a policy covers its keys";
                status.warnings.extend(feed.saved.has_flags.then(|| warning.to_owned()));
            } else if let stale @ 1.. = feed.count_stale_keys(warehouse)? {
                let way = match model
                    .lineage
                    .bronze
                    .iter()
                    .any(|bronze| bronze.name == name && bronze.can_be_recalled())
                {
                    _ if feed.saved.older_keys == OlderKeys::SomeAreShort => {
                        "Its totals show that it was built from more. Put those rows there and rebuild it"
                            .to_owned()
                    }
                    true => format!(
                        "Bring them back with bronzeguard recall {}",
                        text::shell_word(&model.node.label())
                    ),
                    false => "Load those batches again, with their old load times if any model goes by those"
                        .to_owned(),
                };
                status.warnings.push(format!(
                    "{} cannot be brought up to date without rows that {name} has lost. {way}, \
                     or rebuild the model to accept that",
                    text::count(stale, "key")
                ));
            }
            let place =
                status.inputs.iter().position(|input| input.name == name).unwrap_or(status.inputs.len());
            if place == status.inputs.len() {
                status.inputs.push(InputStatus { name, ..InputStatus::default() });
            }
            let found = self.streams.get(&feed.objects.stream.name);
            if feed.had_stream() {
                feed.check_stream(found, self.state.now());
                status.warnings.extend(feed.fault.clone());
            }
            if let (Some(stream), None) = (found, &feed.fault) {
                status.warnings.extend(health::expiry_warning(stream, &feed.input.label, self.state.now()));
                let input = &mut status.inputs[place];
                input.stale_after = stream.stale_after;
                if input.has_changes.is_none() {
                    input.has_changes = Some(feed.stream_has_changes(warehouse)?);
                }
            }
        }
        Ok(())
    }
}

/// A trial may have failed, or had another role than the run.
fn unforeseen_refusal(model: &GuardedModel) -> Option<String> {
    let mut refusals = model.events.iter().filter(|event| event.kind == EventKind::Refused);
    let refusal = refusals.rfind(|event| matches!(event.cause, Some(Cause::Unmeasured)))?;
    let has_run_since = model.record.last_success.as_ref().is_some_and(|success| success.at > refusal.at);
    (!has_run_since).then(|| format!("its last run was refused: {}", refusal.detail))
}

/// How the table is known to differ from its rebuild, or to have lost rows unasked.
fn differences(model: &GuardedModel) -> Vec<String> {
    let record = &model.record;
    let mut warnings: Vec<String> = record.drift.values().cloned().collect();
    if model.rows_lost_outside > 0 && !record.is_being_rebuilt() {
        let next = if model.uses_read() {
            "The next run refills it from what its inputs hold"
        } else {
            "Rebuild it to bring back what its inputs hold"
        };
        let hint = if model.node.has_other_hooks() {
            ". If a post-hook of its own removes them, add bronzeguard.record() after that hook"
        } else {
            ""
        };
        warnings.push(format!(
            "its table has {} fewer than its last run left. {next}{hint}",
            text::count(model.rows_lost_outside, "row")
        ));
    }
    let fill = model.node.model_settings().map(|settings| settings.fill).unwrap_or_default();
    let is_accepted =
        |column: &String| fill.get(column).is_some_and(|expression| keep::accepts(column, expression));
    let outdated: Vec<String> =
        record.outdated_columns.keys().filter(|column| !is_accepted(column)).cloned().collect();
    if !outdated.is_empty() {
        warnings.push(guard::outdated_rows(&outdated));
    }
    for (bronze, key) in model.lineage.bronze.iter().zip(&model.bronze_keys) {
        if let Some(Ok(found)) = model.inputs.get(key)
            && found.displaced.untraced_rows > 0
        {
            warnings.push(format!(
                "it has keys that {} no longer has, although no batch is smaller. Late rows may have taken their place",
                bronze.name
            ));
        }
    }
    if record.kept.revived > 0 {
        warnings.push(guard::revived_rows(record.kept.revived));
    }
    // An override is news until a later run has succeeded. After that it is in the log.
    let last_run =
        record.last_success.as_ref().filter(|success| success.summary.contains(settle::IN_WARN_MODE));
    if last_run.is_some()
        && let Some(event) = model.events.iter().rfind(|event| event.kind == EventKind::Overridden)
    {
        warnings.push(format!("its last run {}", event.detail));
    }
    warnings
}

fn table(preview: &Preview, bronze: &BronzeTable, key: &str, purged: &BTreeSet<String>) -> TableStatus {
    let mut status = TableStatus { name: bronze.name.clone(), ..TableStatus::default() };
    let mut states: BTreeMap<&String, BatchState> = BTreeMap::new();
    for model in preview.models.iter().filter(|model| model.inputs.contains_key(key)) {
        status.readers.push(model.name());
        let (Ok(found), true) = (&model.inputs[key], model.record.built) else { continue };
        let then = model.record.batched_by.get(key);
        let purged_rows = match &found.rebatched {
            Some(rebatched) => rebatched.purged_rows(purged, then),
            None => then.map(|then| then.purged_rows.clone()).unwrap_or_default(),
        };
        for (batch, entry) in &found.entries {
            let unexplained = entry.missing().saturating_sub(purged_rows.get(batch).copied().unwrap_or(0));
            let state = match (entry.rows_seen, unexplained) {
                (0, 0) if entry.missing() > 0 => BatchState::Purged,
                (0, _) if purged.contains(batch) => BatchState::Purged,
                (0, 1..) => BatchState::Missing,
                (_, 1..) => BatchState::Shrunk,
                _ if found.updates.get(batch).is_some_and(Update::has_news) => BatchState::Unread,
                _ if entry.reloads > 0 => BatchState::Reloaded,
                _ => BatchState::Held,
            };
            states.entry(batch).and_modify(|worst| *worst = state.max(*worst)).or_insert(state);
        }
    }
    match preview.counts(bronze) {
        Err(error) => status.error = Some(error.message),
        Ok(counts) => {
            status.rows = counts.size(false).rows;
            let unread = counts.batches.keys().map(|batch| (batch, BatchState::Unread));
            for (batch, state) in unread.chain(purged.iter().map(|batch| (batch, BatchState::Purged))) {
                states.entry(batch).or_insert(state);
            }
        }
    }
    status.timeline = Timeline::new(states.keys().copied(), |batch| states[&batch.to_owned()]);
    status
}
