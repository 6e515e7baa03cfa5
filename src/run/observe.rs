//! Reading the warehouse for a run, or for `check` and `status`. Nothing here writes.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::{Result, anyhow};

use super::acquire::Glance;
use super::counts::CountedSource;
use super::model::{self, GuardedModel};
use super::row_sums::{self, Shared};
use super::{DbtRun, displaced, prefetch, sizes, upserts, windows};
use crate::evidence::rebatch;
use crate::evidence::sources::{self, InputState, SourceCounts};
use crate::feed::{Feed, Input, KeyEdit, Keyed, Objects};
use crate::project::{BronzeTable, Node, Project};
use crate::route::reading::Reading;
use crate::route::row_sums::Recheck;
use crate::session::Session;
use crate::state::models::{ModelState, Size};
use crate::state::open_run::RunPlan;
use crate::state::{State, events, ledger, load_log};
use crate::warehouse::{Fallible, Relation, Table, Warehouse};

/// A run's table, its feeds and the health of their streams. Returns what the catalogue has of those and of its parents.
pub fn feeds(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    readings: &[Reading],
    glance: &Glance,
) -> Result<BTreeMap<Relation, Table>> {
    let project = session.project;
    let mut relations = sizes::recorded_tables(project, model);
    relations.push(model.relation.clone());
    for reading in readings {
        relations.push(project.relation(project.node(&reading.input)?)?);
    }
    let feed_tables = Objects::tables_of(state, session.warehouse.dialect, &model.record);
    let mut catalogue = BTreeMap::new();
    if !glance.feeds.is_empty() {
        catalogue = prefetch::tables(session, relations.iter().chain(&feed_tables))?;
        if relations.iter().all(|relation| catalogue.contains_key(relation)) {
            model.feeds = unchanged_feeds(session, state, model, readings, &catalogue)?;
        }
    }
    if model.feeds.is_empty() {
        let warehouse = &mut session.warehouse;
        catalogue = warehouse.tables(relations.iter().chain(&feed_tables))?;
        for input in inputs_of(project, state, model.node, readings, &catalogue)? {
            model.feeds.push(feed_of(warehouse, state, &model.record, input, &catalogue)?);
        }
    }
    model.table = catalogue.get(&model.relation).filter(|table| !table.is_view).cloned();
    if let Some((table, rows)) = model.table.as_ref().zip(model.rows) {
        let size = Size { rows, identity: table.identity.clone() };
        model.notice_own_size(size, session.warehouse.capabilities());
    }
    for feed in &mut model.feeds {
        let probe = glance.feeds.get(&feed.input.key);
        probe.inspect(|probe| feed.rest_if_unchanged(probe));
        if feed.is_resting {
            continue;
        }
        feed.list_finished(&mut session.warehouse)?;
        if let Some(probe) = probe.filter(|_| feed.input.bronze.is_some()) {
            let (key, table) =
                (format!("loads {} {:?}", feed.input.key, probe.loads), &feed.input.table.relation);
            feed.take_loads(
                session.once(&key, |session| load_log::latest(&mut session.warehouse, state, table))?,
            );
        }
    }
    Ok(catalogue)
}

/// The feeds as the start of the invocation saw them. Empty unless all is as the model's last run left it.
fn unchanged_feeds(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    readings: &[Reading],
    catalogue: &BTreeMap<Relation, Table>,
) -> Result<Vec<Feed>> {
    let is_same_table = |record: &ModelState, table: &Relation| {
        let identity = record.size.as_ref().and_then(|size| size.identity.as_ref());
        identity.is_none() || identity == catalogue.get(table).and_then(|table| table.identity.as_ref())
    };
    let mut are_same_tables = is_same_table(&model.record, &model.relation);
    for (node, (_, record)) in model.lineage.models.iter().zip(&model.parents) {
        if let Some(record) = record {
            are_same_tables &= is_same_table(record, &session.project.relation(node)?);
        }
    }
    let inputs = inputs_of(session.project, state, model.node, readings, catalogue);
    let mut feeds = Vec::new();
    for input in inputs.ok().filter(|_| are_same_tables).unwrap_or_default() {
        let mut feed = Feed::new(state, &model.record, input, catalogue);
        if feed.had_stream() {
            feed.check_stream(prefetch::stream(session, &feed.objects.stream)?.as_ref(), state.now());
        }
        if feed.is_new || feed.fault.is_some() || feed.saved.former_by.is_some() {
            return Ok(Vec::new());
        }
        feeds.push(feed);
    }
    Ok(feeds)
}

fn inputs_of(
    project: &Project,
    state: &State,
    node: &Node,
    readings: &[Reading],
    catalogue: &BTreeMap<Relation, Table>,
) -> Result<Vec<Input>> {
    let mut inputs: Vec<Input> = Vec::new();
    for reading in readings {
        let input = Input::new(project, state, node, reading, catalogue)?;
        match inputs.iter_mut().find(|earlier| earlier.key == input.key) {
            Some(earlier) => earlier.share_with(input)?,
            None => inputs.push(input),
        }
    }
    Ok(inputs)
}

fn feed_of(
    warehouse: &mut Warehouse,
    state: &State,
    record: &ModelState,
    input: Input,
    catalogue: &BTreeMap<Relation, Table>,
) -> Result<Feed> {
    let mut feed = Feed::new(state, record, input, catalogue);
    if feed.had_stream() {
        let stream = feed.find_stream(warehouse, state)?;
        feed.check_stream(stream.as_ref(), state.now());
    }
    Ok(feed)
}

/// Notices edits of the views and keys that a run's feeds go by. Returns why the run must not go ahead, if it must not.
pub fn edits(
    warehouse: &mut Warehouse,
    state: &State,
    model: &mut GuardedModel,
    plan: RunPlan,
    catalogue: &BTreeMap<Relation, Table>,
) -> Result<Option<String>> {
    let is_rebuild = plan.builds_from_scratch();
    let keeps_rows = !is_rebuild || model.node.model_settings()?.keeps_missing_history;
    for mut feed in std::mem::take(&mut model.feeds) {
        if is_rebuild {
            feed.remember_formula(&model.record);
        }
        if let Some(table) = &model.table
            && keeps_rows
            && model.rows != Some(0)
        {
            match feed.check_formula(warehouse, state, &Keyed { table, record: &model.record, catalogue })? {
                KeyEdit::Harmless => {}
                KeyEdit::Respelled(saved) => {
                    model.record.feeds.insert(feed.input.key.clone(), *saved);
                    feed = feed_of(warehouse, state, &model.record, feed.input, catalogue)?;
                    feed.list_finished(warehouse)?;
                }
                KeyEdit::Refused(_) if is_rebuild => feed.remember_formula(&model.record),
                KeyEdit::Refused(problem) => return Ok(Some(problem)),
            }
        }
        feed.notice_views();
        model.feeds.push(feed);
    }
    Ok(None)
}

/// Sizes the inputs that have no ledger, once in an invocation unless `afresh`.
pub fn unrecorded_inputs(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    afresh: bool,
) -> Result<()> {
    let mut tables: Vec<Relation> =
        sizes::unrecorded_inputs(session.project, model).into_iter().map(|(_, table)| table).collect();
    tables.sort();
    tables.dedup();
    let count = |session: &mut Session, wanted: &[usize]| {
        let wanted: Vec<&Relation> = wanted.iter().map(|at| &tables[*at]).collect();
        let catalogue = session.warehouse.tables_without_columns(wanted.iter().copied())?;
        sizes::count_unrecorded(&mut session.warehouse, &wanted, &catalogue)
    };
    let counts = match afresh {
        true => count(session, &Vec::from_iter(0..tables.len()))?,
        false => {
            session.once_each(&Vec::from_iter(tables.iter().map(|table| format!("rows {table}"))), count)?
        }
    };
    for (table, rows) in tables.iter().zip(counts) {
        if let Some(rows) = rows {
            model.notice_unrecorded_input(state.key(table), rows);
        }
    }
    Ok(())
}

/// Compares each input of a run with the model's ledgers. The feeds' inputs must be frozen first.
pub fn inputs(
    session: &mut Session,
    run: &DbtRun,
    model: &mut GuardedModel,
    plan: RunPlan,
    counted: &[CountedSource],
) -> Result<()> {
    let warehouse = &mut session.warehouse;
    for source in counted {
        if plan.is_judged() || !source.is_recorded(&model.record) {
            let found = source.compare(warehouse, model);
            model.inputs.insert(source.key.clone(), found);
        }
    }
    let first_window = windows::progress(run, model)?.and_then(|progress| progress.planned.span());
    let recheck = match (plan, first_window) {
        (RunPlan::Idle | RunPlan::Incremental | RunPlan::FirstBuild, _) => Recheck::None,
        (RunPlan::Windows, Some((from, _))) => Recheck::LoadedSince(from),
        _ => Recheck::All,
    };
    // What is rechecked must be as it is now.
    let shared = match recheck {
        Recheck::None => &mut Shared::Invocation(&mut *session.dbt),
        _ => &mut Shared::Command(&mut BTreeMap::new()),
    };
    if plan == RunPlan::Idle {
        row_sums::update(warehouse, shared, model, &recheck);
        return Ok(());
    }
    count_feeds(warehouse, model, plan, |_| true)?;
    row_sums::update(warehouse, shared, model, &recheck);
    for feed in model.feeds.iter_mut().filter(|feed| feed.input.has_keys() && !feed.is_new) {
        if let Some(Ok(found)) = model.inputs.get(&feed.input.key) {
            feed.rewritten.clone_from(&found.rewritten);
        }
    }
    if model.feeds.iter().any(|feed| !feed.rewritten.is_empty()) {
        count_feeds(warehouse, model, plan, |feed| !feed.rewritten.is_empty())?;
        row_sums::update(warehouse, shared, model, &recheck);
    }
    model.notice_replaced_sources();
    model.notice_newly_declared(warehouse)?;
    if plan.is_judged() {
        upserts::follow_keys(warehouse, model);
    }
    displaced::find(warehouse, model);
    if plan == RunPlan::Adopt {
        // The new key ledger will lack those rows, so it must not vouch for the table.
        for (key, found) in &model.inputs {
            if found.as_ref().is_ok_and(|found| found.displaced.untraced_rows > 0) {
                model.record.covered_inputs.remove(key);
            }
        }
    }
    Ok(())
}

fn count_feeds(
    warehouse: &mut Warehouse,
    model: &mut GuardedModel,
    plan: RunPlan,
    is_wanted: impl Fn(&Feed) -> bool,
) -> Result<()> {
    let changes_only = plan == RunPlan::Incremental && model.feeds.len() == 1;
    let is_seeded = model.seed().is_some();
    for feed in model.feeds.iter_mut().filter(|feed| !feed.is_resting && is_wanted(feed)) {
        let entries = model::entries(&model.ledger, &feed.input.key);
        if let Some(mut found) =
            feed.count(warehouse, entries, changes_only, is_seeded || feed.former.is_some())?
        {
            // A rebuild reads such a batch as it is, so the guard must see it as it is.
            if !plan.builds_from_scratch() {
                feed.postpone_unfinished(&mut found, entries);
            }
            model.inputs.insert(feed.input.key.clone(), Ok(found));
        }
    }
    Ok(())
}

/// Many models as their next runs would find them, with each Bronze table counted once.
pub struct Preview<'p> {
    pub models: Vec<GuardedModel<'p>>,
    /// Which row sums [`Self::count`] works out again.
    pub recheck: Recheck,
    catalogue: BTreeMap<Relation, Table>,
    counts: BTreeMap<String, Fallible<SourceCounts>>,
}

impl<'p> Preview<'p> {
    /// With their tables and ledgers. Bronze is not counted yet.
    pub fn of(
        warehouse: &mut Warehouse,
        project: &'p Project,
        state: &State,
        nodes: &[&'p Node],
    ) -> Result<Self> {
        let mut models = GuardedModel::read_each(warehouse, project, state, nodes, None)?;
        let mut relations = BTreeSet::new();
        for model in &models {
            relations.insert(model.relation.clone());
            relations.extend(model.lineage.bronze.iter().map(|bronze| bronze.relation.clone()));
            relations.extend(model.lineage.models.iter().flat_map(|node| project.relation(node)));
            relations.extend(sizes::unrecorded_inputs(project, model).into_iter().map(|(_, table)| table));
            relations.extend(Objects::tables_of(state, warehouse.dialect, &model.record));
        }
        let catalogue = warehouse.tables(&relations)?;
        let keys: Vec<&str> = models.iter().map(|model| model.record.key.as_str()).collect();
        let mut ledgers =
            ledger::read_many(warehouse, state, &Vec::from_iter(models.iter().map(|model| &model.record)))?;
        let events = events::latest(warehouse, state, &keys)?;
        for model in &mut models {
            model.events =
                events.iter().filter(|event| event.table_key == model.record.key).cloned().collect();
            model.table = catalogue.get(&model.relation).filter(|table| !table.is_view).cloned();
            model.ledger = ledgers.remove(&model.record.key).unwrap_or_default();
        }
        Ok(Self { models, recheck: Recheck::WithoutKeyLedger, catalogue, counts: BTreeMap::new() })
    }

    /// Counts the wanted models' Bronze tables, and `others`, and compares them with each model's ledgers.
    pub fn count(
        &mut self,
        warehouse: &mut Warehouse,
        project: &Project,
        state: &State,
        others: &[Rc<BronzeTable>],
        is_wanted: impl Fn(&GuardedModel) -> bool,
    ) -> Result<()> {
        let unseen =
            others.iter().map(|bronze| &bronze.relation).filter(|table| !self.catalogue.contains_key(table));
        self.catalogue.extend(warehouse.tables(unseen.collect::<Vec<_>>())?);
        let read =
            self.models.iter().filter(|model| is_wanted(model)).flat_map(|model| &model.lineage.bronze);
        let tables: BTreeMap<String, &BronzeTable> =
            read.chain(others).map(|bronze| (sources::counts_key(bronze), &**bronze)).collect();
        let counts = sources::count_each(
            warehouse,
            state,
            &Vec::from_iter(tables.values().copied()),
            &self.catalogue,
        )?;
        self.counts = tables.into_keys().zip(counts).collect();
        let mut models = std::mem::take(&mut self.models);
        let mut wanted: Vec<&mut GuardedModel> = models.iter_mut().filter(|model| is_wanted(model)).collect();
        for model in &mut wanted {
            self.add_feeds(project, state, model)?;
        }
        self.notice_sizes(warehouse, project, state, &mut wanted)?;
        let sums = &mut Shared::Command(&mut BTreeMap::new());
        for model in wanted {
            for bronze in model.lineage.bronze.clone() {
                let found = self.compare(warehouse, state, model, &bronze);
                model.inputs.insert(state.key(&bronze.relation), found);
            }
            model.notice_replaced_sources();
            model.notice_newly_declared(warehouse)?;
            upserts::follow_keys(warehouse, model);
            row_sums::update(warehouse, sums, model, &self.recheck);
            displaced::find(warehouse, model);
        }
        self.models = models;
        Ok(())
    }

    pub fn has_table(&self, relation: &Relation) -> bool {
        self.catalogue.contains_key(relation)
    }

    pub fn counts(&self, bronze: &BronzeTable) -> Fallible<&SourceCounts> {
        let counts = self.counts.get(&sources::counts_key(bronze));
        counts.ok_or_else(|| anyhow!("{} was not counted", bronze.name))?.as_ref().map_err(Clone::clone)
    }

    fn notice_sizes(
        &self,
        warehouse: &mut Warehouse,
        project: &Project,
        state: &State,
        models: &mut [&mut GuardedModel],
    ) -> Result<()> {
        let mut recorded = Vec::new();
        let mut unrecorded = BTreeSet::new();
        for model in models.iter() {
            recorded.extend(model.table.iter().map(|table| table.relation.clone()));
            recorded.extend(sizes::recorded_tables(project, model));
            unrecorded.extend(sizes::unrecorded_inputs(project, model).into_iter().map(|(_, table)| table));
        }
        let sizes = sizes::measure(warehouse, &recorded, &self.catalogue)?;
        let counts = sizes::count_unrecorded(warehouse, &Vec::from_iter(&unrecorded), &self.catalogue)?;
        let counts: BTreeMap<&Relation, Option<u64>> = unrecorded.iter().zip(counts).collect();
        for model in models {
            if model.table.is_some()
                && let Some(now) = sizes.get(&model.relation)
            {
                model.notice_own_size(now.clone(), warehouse.capabilities());
            }
            model.notice_recorded_tables(project, &sizes);
            for (_, table) in sizes::unrecorded_inputs(project, model) {
                if let Some(rows) = counts[&table] {
                    model.notice_unrecorded_input(state.key(&table), rows);
                }
            }
        }
        Ok(())
    }

    /// The feeds that the model's last run left.
    fn add_feeds(&self, project: &Project, state: &State, model: &mut GuardedModel) -> Result<()> {
        let mut holders = model.lineage.models.clone();
        for bronze in &model.lineage.bronze {
            holders.push(project.node(&bronze.unique_id)?);
        }
        for node in holders {
            let key = project.relation(node).map(|table| state.key(&table)).unwrap_or_default();
            let Some(saved) = model.record.feeds.get(&key) else { continue };
            let reading = Reading {
                input: node.unique_id.clone(),
                views: Vec::new(),
                by: saved.by.clone(),
                exact: saved.exact,
                per: if saved.has_versions { saved.model_key.clone() } else { Vec::new() },
            };
            match Input::new(project, state, model.node, &reading, &self.catalogue) {
                Ok(input) => model.feeds.push(Feed::new(state, &model.record, input, &self.catalogue)),
                Err(error) => model.feed_error = Some(error.into()),
            }
        }
        Ok(())
    }

    fn compare(
        &self,
        warehouse: &mut Warehouse,
        state: &State,
        model: &mut GuardedModel,
        bronze: &BronzeTable,
    ) -> Fallible<InputState> {
        let (key, counts) = (state.key(&bronze.relation), self.counts(bronze)?.clone());
        let entries = model::entries(&model.ledger, &key);
        Ok(match model.feeds.iter_mut().find(|feed| feed.input.key == key && !feed.is_new) {
            Some(feed) => feed.preview(warehouse, &bronze.settings, counts, entries)?,
            None => rebatch::compare(warehouse, bronze, model.record.batched_by.get(&key), counts, entries)?,
        })
    }
}
