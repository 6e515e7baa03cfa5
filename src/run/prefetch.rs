//! What the start of an invocation reads for all its models at once, since on Snowflake each statement is a round trip.
//!
//! It may be hours old when a model's turn comes. So only an ordinary run uses it, and that run's first write checks
//! that the record is still current. Whatever looks wrong in it is asked for again.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{DbtRun, GuardedModel, sizes};
use crate::feed::{Objects, stream};
use crate::project::lineage::Lineages;
use crate::project::{Node, Project};
use crate::route::health::Stream;
use crate::session::Session;
use crate::state::ledger::{self, Ledger};
use crate::state::models::ModelState;
use crate::state::records::Premise;
use crate::state::{State, records};
use crate::warehouse::{Relation, Table, Warehouse, sql};

#[derive(Serialize, Deserialize)]
struct Record {
    revision: u64,
    record: ModelState,
    ledger: Option<Ledger>,
    rows: Option<u64>,
}

pub struct Prefetched<'p> {
    pub model: GuardedModel<'p>,
    pub ledger: Option<Ledger>,
    /// The rows that its table had when the invocation started, where nothing but that can write to it.
    pub rows: Option<u64>,
}

/// A failure is left to the hook of the model that it concerns.
pub fn all(session: &mut Session, state: &State, run: &DbtRun) -> Result<()> {
    if run.full_refresh_flag || run.is_partial() {
        return Ok(());
    }
    match read_all(session, state, run) {
        Err(error) if session.warehouse.has_aborted() => Err(error),
        _ => Ok(()),
    }
}

fn read_all(session: &mut Session, state: &State, run: &DbtRun) -> Result<()> {
    let project = session.project;
    let lineages = Lineages::new(project);
    let nodes = project
        .models()
        .filter(|node| node.is_incremental() && node.has_guard_hook() && run.is_selected(node));
    let models = Vec::from_iter(nodes.flat_map(|node| GuardedModel::new(&lineages, project, state, node)));
    let keys = BTreeSet::from_iter(models.iter().flat_map(GuardedModel::record_keys));
    let mut found = records::read_some(&mut session.warehouse, state, Some(&Vec::from_iter(keys)))?;
    found.retain(|_, record| record.built && !record.storage.is_unwatched);
    let mut ledgers = short_ledgers(&mut session.warehouse, state, &models, &found)?;
    let sizes = sizes_of_tables(session, &models, &found)?;
    for (key, record) in &found {
        let (ledger, rows) = (ledgers.remove(key), sizes.get(key).copied());
        let stored = Record { revision: record.revision, record: record.clone(), ledger, rows };
        session.remember_large(&record_key(key), &stored)?;
    }
    if session.warehouse.capabilities().has_other_writers {
        read_catalogue(session, state, &models, &found)?;
    }
    Ok(())
}

/// As many batch ledgers as fit in one answer. With other writers, a current record would not show its ledger to be so.
fn short_ledgers(
    warehouse: &mut Warehouse,
    state: &State,
    models: &[GuardedModel],
    records: &BTreeMap<String, ModelState>,
) -> Result<BTreeMap<String, Ledger>> {
    if warehouse.capabilities().has_other_writers {
        return Ok(BTreeMap::new());
    }
    let (mut keys, mut rows) = (Vec::new(), 0);
    for record in models.iter().filter_map(|model| records.get(&model.record.key)) {
        let batches: usize = record.inputs.values().map(|input| input.batches).sum();
        if record.feeds.is_empty() && batches > 0 && rows + batches <= ledger::ROWS_PER_ANSWER {
            keys.push(record.key.as_str());
            rows += batches;
        }
    }
    ledger::read_each(warehouse, state, &keys)
}

/// By table key, where there are no other writers. The same look at the catalogue serves for Bronze.
fn sizes_of_tables(
    session: &mut Session,
    models: &[GuardedModel],
    records: &BTreeMap<String, ModelState>,
) -> Result<BTreeMap<String, u64>> {
    let is_plain =
        |model: &&GuardedModel| records.get(&model.record.key).is_some_and(|record| record.feeds.is_empty());
    let models = Vec::from_iter(models.iter().filter(is_plain));
    if session.warehouse.capabilities().has_other_writers || models.is_empty() {
        return Ok(BTreeMap::new());
    }
    let tables = Vec::from_iter(models.iter().map(|model| model.relation.clone()));
    let bronze = models.iter().flat_map(|model| &model.lineage.bronze).map(|bronze| &bronze.relation);
    let bronze = BTreeSet::from_iter(bronze.filter(|table| table.files.is_none()));
    let mut catalogue = session.warehouse.tables(tables.iter().chain(bronze.iter().copied()))?;
    catalogue.retain(|_, table| !table.is_view);
    for table in bronze.into_iter().filter_map(|relation| catalogue.get(relation)) {
        session.dbt.remember(&table_key(&table.relation), serde_json::to_value(table)?)?;
    }
    let sizes = sizes::measure(&mut session.warehouse, &tables, &catalogue)?;
    Ok(models
        .iter()
        .filter_map(|model| Some((model.record.key.clone(), sizes.get(&model.relation)?.rows)))
        .collect())
}

fn read_catalogue(
    session: &mut Session,
    state: &State,
    models: &[GuardedModel],
    records: &BTreeMap<String, ModelState>,
) -> Result<()> {
    let (project, warehouse) = (session.project, &mut session.warehouse);
    let (mut tables, mut feed_tables, mut streams) = (BTreeSet::new(), Vec::new(), BTreeSet::new());
    for model in models {
        let Some(record) = records.get(&model.record.key) else { continue };
        tables.extend(model.lineage.bronze.iter().map(|bronze| bronze.relation.clone()));
        if !record.feeds.is_empty() {
            tables.insert(model.relation.clone());
            tables.extend(model.lineage.models.iter().flat_map(|parent| project.relation(parent)));
            feed_tables.extend(Objects::tables_of(state, warehouse.dialect, record));
            let objects = |suffix| Objects::new(state, warehouse.dialect, suffix);
            streams.extend(record.feeds.values().map(|feed| objects(&feed.object_suffix).stream.name));
        }
    }
    for unannounced in project.models().filter(|node| !says_when_it_changes(node)) {
        tables.retain(|table| project.relation(unannounced).ok().as_ref() != Some(table));
    }
    let mut catalogue = warehouse.tables(&tables)?;
    catalogue.extend(warehouse.tables_without_columns(&feed_tables)?);
    let mut found = if streams.is_empty() { BTreeMap::new() } else { stream::list(warehouse, state, None)? };
    found.retain(|name, _| streams.contains(name));
    for (relation, table) in catalogue {
        session.dbt.remember(&table_key(&relation), serde_json::to_value(table)?)?;
    }
    for (name, stream) in found {
        session.dbt.remember(&stream_key(&name), serde_json::to_value(stream)?)?;
    }
    Ok(())
}

/// Whether its pre-hook calls [`forget_table`] before the table is replaced.
fn says_when_it_changes(node: &Node) -> bool {
    node.is_incremental()
        && node.has_guard_hook()
        && node.model_settings().is_ok_and(|settings| settings.guarded)
}

/// For a table that this invocation is about to replace, or may give other columns.
pub fn forget_table(session: &mut Session, relation: &Relation) -> Result<()> {
    session.dbt.remember(&table_key(relation), serde_json::Value::Null)
}

/// The model as the start of the invocation read it, on a premise that its first write checks.
pub fn model<'p>(
    session: &mut Session<'p>,
    state: &State,
    node: &'p Node,
    uses_read: bool,
) -> Result<Option<Prefetched<'p>>> {
    let Some(Prefetched { mut model, ledger, rows }) = with_records(session, state, node)? else {
        return Ok(None);
    };
    let dialect = session.warehouse.dialect;
    // A claim comes before anything else, and reading it back brings the rest up to date.
    let is_claimed = uses_read && dialect.capabilities().has_other_writers;
    let has_open_parent =
        model.parents.iter().flat_map(|(_, record)| record).any(|record| record.open.is_some());
    if !is_claimed && (uses_read || has_open_parent || !model.record.feeds.is_empty()) {
        return Ok(None);
    }
    model.rows = model.record.size.as_ref().map(|size| size.rows);
    let parents = model.parents.iter().filter(|(_, record)| record.is_some()).map(|(key, _)| key).collect();
    let condition = match is_claimed {
        true => sql!(always),
        false => sql!(
            is_as_last_left,
            table = model.relation,
            rows = model.rows,
            parents_are_finished = records::are_finished(state, dialect, &parents)
        ),
    };
    model.record.storage.premise = Some(Premise { condition, counted: None });
    Ok(Some(Prefetched { model, ledger, rows }))
}

/// The model with its own record and its parents', if all of them were read and its own last run finished.
fn with_records<'p>(
    session: &mut Session<'p>,
    state: &State,
    node: &'p Node,
) -> Result<Option<Prefetched<'p>>> {
    let project: &'p Project = session.project;
    let mut model = GuardedModel::new(&Lineages::new(project), project, state, node)?;
    let (mut found, mut own) = (BTreeMap::new(), (None, None));
    for key in model.record_keys() {
        let stored: Option<String> = recall(session, &record_key(key))?;
        let Some(stored) = stored else { return Ok(None) };
        let Record { revision, record, ledger, rows } = serde_json::from_str(&stored)?;
        if key == model.record.key {
            own = (ledger, rows);
        }
        found.insert(key.to_owned(), ModelState { key: key.to_owned(), revision, ..record });
    }
    model.take_records(&found, session.warehouse.capabilities());
    let record = &model.record;
    let has_finished = record.open.is_none() && record.claim.is_none() && record.size.is_some();
    let (ledger, rows) = own;
    Ok(has_finished.then_some(Prefetched { model, ledger, rows }))
}

/// Those of `relations` that were read. A feed's tables have no columns.
pub fn tables<'a>(
    session: &mut Session,
    relations: impl IntoIterator<Item = &'a Relation>,
) -> Result<BTreeMap<Relation, Table>> {
    let mut tables = BTreeMap::new();
    for relation in relations {
        tables.extend(recall(session, &table_key(relation))?.map(|table| (relation.clone(), table)));
    }
    Ok(tables)
}

pub fn stream(session: &mut Session, stream: &Relation) -> Result<Option<Stream>> {
    recall(session, &stream_key(&stream.name))
}

fn recall<T: Serialize + DeserializeOwned>(session: &mut Session, key: &str) -> Result<Option<T>> {
    session.once(key, |_| Ok(None))
}

pub fn record_key(key: &str) -> String {
    format!("prefetched record {key}")
}

fn table_key(relation: &Relation) -> String {
    format!("prefetched table {relation}")
}

fn stream_key(name: &str) -> String {
    format!("prefetched stream {name}")
}
