//! `status`: what each model will do next, and what Bronze holds. It writes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::{Result, anyhow};

use super::judge::{GuardedModel, GuardedModels, InputState};
use super::{Session, check};
use crate::feed::{Objects, stream};
use crate::guard::timeline::{BatchState, Timeline};
use crate::outcome::Outcome;
use crate::project::lineage::Lineages;
use crate::project::selection::Selection;
use crate::project::{BronzeTable, Node, Project};
use crate::report::status::{InputStatus, ModelStatus, Status, TableStatus};
use crate::route::health::{self, Stream};
use crate::route::{self, Route, control};
use crate::state::control::{ControlRow, ControlTable};
use crate::state::{State, backups, permits, purge_log};
use crate::text;
use crate::warehouse::{Relation, Warehouse};

struct Gathered<'a> {
    project: &'a Project,
    state: &'a State,
    subjects: &'a GuardedModels<'a>,
    control_rows: Vec<ControlRow>,
    streams: BTreeMap<String, Stream>,
}

pub fn run(session: &mut Session, selection: &Selection) -> Result<Status> {
    let project = session.project;
    let is_whole_project =
        selection.select.is_empty() && selection.exclude.is_empty() && selection.selector.is_none();
    let mut models =
        if is_whole_project { project.models().collect() } else { check::selected(session, selection)? };
    models.retain(|model| model.keeps_rows());
    let (state, warehouse) = (session.read_state()?, &mut session.warehouse);
    let mut subjects = GuardedModels::gather(warehouse, project, &state, &models)?;
    let mut tables: BTreeMap<Relation, Rc<BronzeTable>> = BTreeMap::new();
    let declared = if is_whole_project { project.bronze_tables()? } else { Vec::new() };
    for bronze in subjects
        .all
        .iter()
        .flat_map(|subject| subject.lineage.bronze.clone())
        .chain(declared.into_iter().map(Rc::new))
    {
        tables.entry(bronze.relation.clone()).or_insert(bronze);
    }
    let unread: Vec<&Relation> =
        tables.keys().filter(|relation| !subjects.catalogue.contains_key(relation)).collect();
    subjects.catalogue.extend(warehouse.tables(unread)?);
    let read = subjects.all.iter().flat_map(|subject| subject.lineage.bronze.clone());
    subjects.count(warehouse, &state, read.chain(tables.values().cloned()).collect::<Vec<_>>())?;

    let control_rows = ControlTable::find(warehouse, &state)?
        .map(|table| table.rows(warehouse))
        .transpose()?
        .unwrap_or_default();
    let streams = if state.exists && warehouse.dialect.capabilities().has_streams {
        stream::all(warehouse, &state)?
    } else {
        BTreeMap::new()
    };
    let gathered = Gathered { project, state: &state, subjects: &subjects, control_rows, streams };
    let (permits, backups) =
        (permits::read(warehouse, &state, None)?, backups::read(warehouse, &state, None)?);
    let holdings: Vec<_> =
        subjects.all.iter().map(|subject| subjects.holdings(warehouse, project, &state, subject)).collect();
    let mut status = Status { target: project.target.name.clone(), now: state.now(), ..Status::default() };
    for (subject, holdings) in subjects.all.iter().zip(&holdings) {
        let mut model = gathered.model(warehouse, subject, holdings);
        model.permits =
            permits.iter().filter(|permit| permit.table_key == subject.record.key).cloned().collect();
        model.backups =
            backups.iter().filter(|backup| backup.table_key == subject.record.key).cloned().collect();
        status.models.push(model);
    }
    let purged = purge_log::purged(warehouse, &state)?;
    for bronze in tables.values() {
        status.tables.push(gathered.table(bronze, &holdings, purged.get(&state.key(&bronze.relation)))?);
    }
    status.tables.sort_by(|a, b| a.name.cmp(&b.name));
    if is_whole_project {
        let readers: Vec<Relation> = subjects
            .all
            .iter()
            .filter(|subject| subject.uses_read())
            .map(|subject| subject.relation.clone())
            .collect();
        let strays = control::strays(&readers, &project.target.database, &gathered.control_rows);
        status.warnings =
            strays.into_iter().map(|row| control::stray_warning(row, &state.control_table.plain())).collect();
    }
    Ok(status)
}

pub fn outcome(status: &Status, strict: bool) -> Outcome {
    let is_broken = status.models.iter().any(|model| model.is_broken)
        || status.tables.iter().any(|table| table.error.is_some());
    match () {
        () if strict && status.all_warnings().next().is_some() => Outcome::Refused,
        () if is_broken => Outcome::CouldNotTell,
        () => Outcome::Done,
    }
}

impl Gathered<'_> {
    fn model(
        &self,
        warehouse: &mut Warehouse,
        subject: &GuardedModel,
        holdings: &[Result<InputState, String>],
    ) -> ModelStatus {
        let record = &subject.record;
        let mut status = ModelStatus {
            name: subject.model.label(),
            unique_id: subject.model.unique_id.clone(),
            last_success: record.last_success.clone(),
            unfinished_since: record.open.as_ref().map(|open| open.started),
            ..ModelStatus::default()
        };
        if let Some(started) = status.unfinished_since {
            let state = if record.claim.is_some() { "is running, or has died" } else { "has not finished" };
            status.warnings.push(format!(
                "the run that started at {} {state}. The next run completes its work",
                text::time(started)
            ));
        }
        if record.built && subject.table.is_none() {
            status.warnings.push("its table is gone. The next run is guarded as a rebuild".to_owned());
        }
        if let Err(error) = self.route(warehouse, subject, holdings, &mut status) {
            (status.is_broken, status.route, status.reason) = (true, None, format!("{error:#}"));
        }
        status
    }

    fn route(
        &self,
        warehouse: &mut Warehouse,
        subject: &GuardedModel,
        holdings: &[Result<InputState, String>],
        status: &mut ModelStatus,
    ) -> Result<()> {
        let (model, record) = (subject.model, &subject.record);
        for (bronze, holding) in subject.lineage.bronze.iter().zip(holdings) {
            let updates = holding.as_ref().map_err(|error| anyhow!("{error}"))?.updates.iter();
            let pending: Vec<String> =
                updates.filter(|(_, update)| update.has_news()).map(|(batch, _)| batch.clone()).collect();
            status.inputs.push(InputStatus {
                name: bronze.name.clone(),
                has_changes: Some(!pending.is_empty()),
                pending,
                stale_after: None,
            });
        }
        if !subject.uses_read() {
            status.reason = match model.model_settings()?.guarded {
                false => "bronze_guard is false",
                true if model.has_guard_hook() && model.has_record_hook() => {
                    "guarded, and does not use read()"
                }
                true => {
                    status.warnings.push("it lacks bronzeguard's hooks. Run bronzeguard init".to_owned());
                    "not guarded"
                }
            }
            .to_owned();
            return Ok(());
        }
        let row = control::row_of(&subject.relation, &self.control_rows, &self.state.control_table.plain())?;
        status.request = row.and_then(ControlRow::request);
        let (mut intact, mut stream_fault) = (0, None);
        for node in self.fed_inputs(subject)? {
            if self.subjects.fed_input(self.project, self.state, subject, node)?.is_some() {
                intact += 1;
                stream_fault = self.stream(warehouse, subject, node, status)?.or(stream_fault);
            }
        }
        status.warnings.extend(stream_fault.clone());
        let route = Route::of(route::Facts {
            has_table: subject.table.is_some(),
            rebuilds: model.config.full_refresh == Some(true),
            has_new_feed: intact == 0 || intact < record.feeds.len(),
            request: status.request.as_ref(),
            stream_fault,
        });
        (status.route, status.reason) = (Some(route.name()), route.reason());
        Ok(())
    }

    fn fed_inputs<'a>(&'a self, subject: &GuardedModel<'a>) -> Result<Vec<&'a Node>> {
        let lineages = Lineages::new(self.project);
        let parents = lineages
            .parents(subject.model)
            .map(|parent| lineages.resolve(parent))
            .collect::<Result<Vec<_>>>()?;
        let is_fed = |node: &&Node| {
            self.project
                .relation(node)
                .is_ok_and(|table| subject.record.feeds.contains_key(&self.state.key(&table)))
        };
        Ok(parents.into_iter().filter(is_fed).collect())
    }

    /// Adds what the stream on `input` shows, and returns its fault if it has one.
    fn stream(
        &self,
        warehouse: &mut Warehouse,
        subject: &GuardedModel,
        input: &Node,
        status: &mut ModelStatus,
    ) -> Result<Option<String>> {
        let (relation, label, now) = (self.project.relation(input)?, input.label(), self.state.now());
        let place = status.inputs.iter().position(|each| each.name == label).unwrap_or_else(|| {
            status.inputs.push(InputStatus { name: label.clone(), ..InputStatus::default() });
            status.inputs.len() - 1
        });
        let feed = subject.record.feeds.get(&self.state.key(&relation));
        let Some(feed) = feed.filter(|_| warehouse.dialect.capabilities().has_streams) else {
            return Ok(None);
        };
        let name = Objects::new(self.state, warehouse.dialect, &feed.stem).stream;
        let found = self.streams.get(&name.name);
        let fault = health::fault(found, feed.stream_identity.as_deref(), &relation, &label, now);
        if let Some(found) = found.filter(|_| fault.is_none()) {
            status.warnings.extend(health::expiry_warning(found, &label, now));
            status.inputs[place].stale_after = found.stale_after;
            if status.inputs[place].has_changes.is_none() {
                // SYSTEM$STREAM_HAS_DATA would renew an empty stream, and status changes nothing.
                status.inputs[place].has_changes = Some(
                    warehouse
                        .count(&format!("select count(*) from (select 1 from {name} limit 1) as bg_any"))?
                        > 0,
                );
            }
        }
        Ok(fault)
    }

    fn table(
        &self,
        bronze: &BronzeTable,
        holdings: &[Vec<Result<InputState, String>>],
        purged: Option<&BTreeSet<String>>,
    ) -> Result<TableStatus> {
        let mut status = TableStatus { name: bronze.name.clone(), ..TableStatus::default() };
        let mut states: BTreeMap<String, BatchState> = BTreeMap::new();
        let is_purged = |batch: &String| purged.is_some_and(|purged| purged.contains(batch));
        let mut mark = |batch: &String, state: BatchState| {
            states.entry(batch.clone()).and_modify(|worst| *worst = state.max(*worst)).or_insert(state);
        };
        for (subject, holdings) in self.subjects.all.iter().zip(holdings) {
            let Some(place) = subject.lineage.bronze.iter().position(|each| each.relation == bronze.relation)
            else {
                continue;
            };
            status.readers.push(subject.model.label());
            let Some(holding) = holdings[place].as_ref().ok().filter(|_| subject.record.built) else {
                continue;
            };
            for (batch, note) in &holding.notes {
                let state = match () {
                    () if note.rows_seen == 0 && is_purged(batch) => BatchState::Purged,
                    () if note.missing() > 0 && note.rows_seen == 0 => BatchState::Missing,
                    () if note.missing() > 0 => BatchState::Shrunk,
                    () if holding.updates.get(batch).is_some_and(|update| update.has_news()) => {
                        BatchState::Unread
                    }
                    () if note.reloads > 0 => BatchState::Reloaded,
                    () => BatchState::Held,
                };
                mark(batch, state);
            }
        }
        match self.subjects.sight(bronze) {
            Err(error) => status.error = Some(error),
            Ok(sight) => {
                status.rows = sight.census.values().map(|count| count.rows).sum();
                for batch in sight.census.keys() {
                    states.entry(batch.clone()).or_insert(BatchState::Unread);
                }
                for batch in purged.into_iter().flatten() {
                    states.entry(batch.clone()).or_insert(BatchState::Purged);
                }
            }
        }
        status.timeline = Timeline::new(states.keys(), |batch| states[batch]);
        Ok(status)
    }
}
