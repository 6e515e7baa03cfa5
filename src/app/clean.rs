//! `clean`: dropping what the state no longer needs. One list is both shown and carried out.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use jiff::SignedDuration;

use super::Session;
use crate::feed::{Objects, stream};
use crate::project::Project;
use crate::project::selection::Selection;
use crate::report::upkeep::Leftover;
use crate::run::erase::{self, Erased};
use crate::state::backups::{self, Backup};
use crate::state::models::ModelState;
use crate::state::{State, migrations, records};
use crate::warehouse::{Relation, Warehouse};

/// With `all`, everything that bronzeguard keeps, apart from a control table of the user's own.
pub fn run(session: &mut Session, all: bool, apply: bool) -> Result<Vec<Leftover>> {
    let state = super::hidden::read_state(session)?;
    if !state.exists {
        return Ok(Vec::new());
    }
    let warehouse = &mut session.warehouse;
    let leftovers = plan(warehouse, session.project, &state, all)?;
    if apply {
        leftovers.iter().try_for_each(|leftover| remove(warehouse, &state, leftover))?;
    }
    Ok(leftovers)
}

/// Deletes the rows of one model that have a value in a column, and every trace of their keys.
pub fn erase(
    session: &mut Session,
    selection: &Selection,
    rows: (&str, &str),
    apply: bool,
) -> Result<Erased> {
    let nodes = session.select_some(selection)?;
    let [node] = nodes.as_slice() else { bail!("--erase takes one model, and this selects {}", nodes.len()) };
    let mut state = super::hidden::read_state(session)?;
    let (key, warehouse) = (state.key(&session.project.relation(node)?), &mut session.warehouse);
    if apply && state.exists {
        state = state.create(warehouse)?;
    }
    let record = records::read_some(warehouse, &state, None)?.remove(&key);
    let mut record =
        record.with_context(|| format!("{} has had no guarded run. Nothing was erased", node.name))?;
    erase::run(warehouse, &state, &mut record, rows, apply).context("nothing was erased")
}

/// Every backup of some models, however new, as after an erasure. `names` are what the user typed for `selection`.
pub fn backups_of(
    session: &mut Session,
    names: &[String],
    selection: &Selection,
    apply: bool,
) -> Result<Vec<Leftover>> {
    let (project, nodes) = (session.project, session.select_nodes(selection)?);
    let state = &super::hidden::read_state(session)?;
    let warehouse = &mut session.warehouse;
    let (records, listed) =
        (records::read_some(warehouse, state, None)?, backups::read(warehouse, state, None)?);
    let mut keys = BTreeSet::new();
    for node in &nodes {
        keys.extend(project.relation(node).map(|table| state.key(&table)));
        // It may have had another alias or schema.
        let is_its_own = |record: &&ModelState| {
            record.unique_id == node.unique_id && record.target == project.target.place()
        };
        keys.extend(records.values().filter(is_its_own).map(|record| record.key.clone()));
    }
    // A model that has left the project is known by its table's name.
    for name in names.iter().filter(|name| !project.models().any(|model| model.name == **name)) {
        let is_named =
            |key: &&String| key.rsplit('.').next().is_some_and(|table| table.eq_ignore_ascii_case(name));
        keys.extend(listed.iter().map(|backup| &backup.table_key).filter(is_named).cloned());
    }
    ensure!(
        !keys.is_empty(),
        "--backups matches no model, and no table that has a backup. Nothing was dropped"
    );
    for record in keys.iter().filter_map(|key| records.get(key)) {
        ensure!(
            record.open.as_ref().is_none_or(|open| open.backup.is_none()),
            "a run of {} has not finished, and may need its backup to be undone. Nothing was dropped. Run that model first",
            state.full_name(&record.key)
        );
    }
    let own = listed.iter().filter(|backup| keys.contains(&backup.table_key));
    let mut leftovers = Vec::from_iter(own.cloned().map(Leftover::Backup));
    leftovers.extend(unlisted_backups(warehouse, state, &keys, &listed)?.into_iter().map(Leftover::Table));
    for leftover in leftovers.iter().filter(|_| apply) {
        let tables = match leftover {
            Leftover::Backup(backup) => backup.companions(state).chain([backup.relation(state)]).collect(),
            Leftover::Table(table) => vec![table.clone()],
            _ => Vec::new(),
        };
        for table in warehouse.tables(&tables)?.keys() {
            warehouse.end_time_travel(table)?;
        }
        remove(warehouse, state, leftover)?;
    }
    Ok(leftovers)
}

fn remove(warehouse: &mut Warehouse, state: &State, leftover: &Leftover) -> Result<()> {
    match leftover {
        Leftover::Backup(backup) => backups::remove(warehouse, state, backup),
        Leftover::Record(record) => records::remove(warehouse, state, &record.key),
        Leftover::Stream(stream) => warehouse.drop("stream", stream),
        Leftover::Table(table) => warehouse.drop("table", table),
    }
}

/// The copies of these tables that a run made, beside them or in the state schema, and died before listing.
fn unlisted_backups(
    warehouse: &mut Warehouse,
    state: &State,
    keys: &BTreeSet<String>,
    listed: &[Backup],
) -> Result<Vec<Relation>> {
    let mut originals: BTreeMap<Relation, Vec<String>> = BTreeMap::new();
    for key in keys {
        let table = state.table_of(key)?;
        for schema in [table.sibling(""), state.named("")] {
            originals.entry(schema).or_default().push(table.name.clone());
        }
    }
    let listed: BTreeSet<&String> = listed.iter().flat_map(Backup::tables).collect();
    let mut unlisted = Vec::new();
    for (schema, names) in originals {
        let is_unlisted = |table: &Relation| {
            !listed.contains(&table.name)
                && names.iter().any(|name| backups::is_named_after(&table.name, name))
        };
        unlisted.extend(warehouse.tables_beside(&schema)?.into_iter().filter(is_unlisted));
    }
    Ok(unlisted)
}

fn plan(warehouse: &mut Warehouse, project: &Project, state: &State, all: bool) -> Result<Vec<Leftover>> {
    let records = records::read_some(warehouse, state, None)?;
    let (gone, live): (Vec<&ModelState>, Vec<&ModelState>) =
        records.values().partition(gone_from(project, state, all));
    let is_keeping = |record: &&ModelState| record.open.as_ref().is_some_and(|open| open.keep().is_some());
    if all && let Some(record) = records.values().find(is_keeping) {
        bail!(
            "a rebuild of {} stopped before it copied its kept rows from the backup. Run that model first",
            record.key
        );
    }
    let in_use: BTreeSet<&String> =
        records.values().filter_map(|record| record.open.as_ref()?.backup.as_ref()).collect();
    let listed = backups::read(warehouse, state, None)?;
    let is_over =
        |backup: &&Backup| all || (backup.expires_at <= state.now() && !in_use.contains(&backup.name));
    let mut leftovers: Vec<Leftover> =
        listed.iter().filter(is_over).map(|backup| Leftover::Backup(backup.clone())).collect();
    leftovers.extend(gone.iter().map(|record| Leftover::Record((*record).clone().into())));

    // A run in progress may have made objects that its record does not name yet.
    let is_running = |record: &&ModelState| {
        record.claim.as_ref().is_some_and(|claim| {
            state.now() < claim.at + SignedDuration::from_mins(project.vars.claim_minutes.into())
        })
    };
    let may_be_unnamed = live.iter().any(is_running);
    let suffixes = |records: &[&ModelState]| -> BTreeSet<String> {
        records
            .iter()
            .flat_map(|record| record.feeds.values())
            .map(|feed| feed.object_suffix.to_lowercase())
            .collect()
    };
    let (live_suffixes, gone_suffixes) = (suffixes(&live), suffixes(&gone));
    let is_unused_feed = |name: &str| {
        let lower = name.to_lowercase();
        let suffix = lower.split_once("__").filter(|(kind, suffix)| {
            (Objects::KINDS.contains(kind) || *kind == "stream") && crate::state::is_object_suffix(suffix)
        });
        suffix.is_some_and(|(_, suffix)| {
            gone_suffixes.contains(suffix) || (!live_suffixes.contains(suffix) && !may_be_unnamed)
        })
    };
    let streams = stream::list(warehouse, state, None)?;
    leftovers.extend(
        streams.keys().filter(|name| is_unused_feed(name)).map(|name| Leftover::Stream(state.named(name))),
    );
    let of_backups: BTreeSet<&String> = listed.iter().flat_map(Backup::tables).collect();
    let is_abandoned_backup = |name: &String| {
        !of_backups.contains(name)
            && backups::day_of(name)
                .is_some_and(|day| all || day + SignedDuration::from_hours(48) < state.now())
    };
    let tables = warehouse.tables_beside(&state.named(""))?;
    leftovers.extend(
        tables
            .iter()
            .filter(|table| is_unused_feed(&table.name) || is_abandoned_backup(&table.name))
            .cloned()
            .map(Leftover::Table),
    );
    leftovers.extend(crate::wrapper::strays::find(warehouse, state)?.into_iter().map(Leftover::Table));
    let beside_models = unlisted_backups(warehouse, state, &records.keys().cloned().collect(), &listed)?;
    let is_also_abandoned = |table: &Relation| !tables.contains(table) && is_abandoned_backup(&table.name);
    leftovers.extend(beside_models.into_iter().filter(is_also_abandoned).map(Leftover::Table));
    if all {
        let control = project.vars.control_table.is_none().then_some("control_table");
        let mut own: Vec<&str> = migrations::tables(migrations::FORMAT).chain(control).collect();
        // The format's table goes first, so that what a crash leaves is created anew and not trusted.
        own.sort_by_key(|name| *name != "state_format");
        let own = own.into_iter().map(|name| state.named(&warehouse.dialect.fold(name)));
        leftovers.extend(own.filter(|table| tables.contains(table)).map(Leftover::Table));
    }
    Ok(leftovers)
}

/// Another project or target that shares the state schema has models of its own, which are not gone.
pub(super) fn gone_from(project: &Project, state: &State, all: bool) -> impl Fn(&&ModelState) -> bool {
    let snapshots = project.nodes.values().filter(|node| super::snapshots::history::is_guarded(node));
    let keys: BTreeSet<String> = project
        .models()
        .chain(snapshots)
        .filter_map(|model| Some(state.key(&project.relation(model).ok()?)))
        .collect();
    let packages: BTreeSet<String> =
        project.nodes.values().map(|node| node.package_name.clone()).chain([project.name.clone()]).collect();
    let sharing_target = project.vars.state_schema.as_ref().map(|_| project.target.place());
    move |record| {
        all || (!keys.contains(&record.key)
            && sharing_target.as_ref().is_none_or(|target| *target == record.target)
            && record.unique_id.split('.').nth(1).is_some_and(|package| packages.contains(package)))
    }
}
