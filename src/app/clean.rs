//! `clean`: dropping what the state no longer needs. One list is both shown and carried out.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use jiff::SignedDuration;

use super::Session;
use crate::feed::{Objects, stream};
use crate::project::Project;
use crate::state::backups::{self, Backup};
use crate::state::models::{self, ModelState};
use crate::state::{State, ledger};
use crate::text;
use crate::warehouse::{Relation, Warehouse};

enum Item {
    Backup(Box<Backup>),
    Record(Box<ModelState>),
    Stream(Relation),
    Table(Relation),
}

/// With `all`, everything that bronzeguard keeps, apart from a control table of the user's own.
pub fn run(session: &mut Session, all: bool, apply: bool) -> Result<String> {
    let state = session.read_state()?;
    let items =
        if state.exists { plan(&mut session.warehouse, session.project, &state, all)? } else { Vec::new() };
    if items.is_empty() {
        return Ok("nothing to clean".to_owned());
    }
    let mut lines = Vec::new();
    for item in &items {
        if apply {
            item.remove(&mut session.warehouse, &state)?;
        }
        lines.push(format!("{} {}", if apply { "dropped" } else { "would drop" }, item.describe()));
    }
    lines.extend((!apply).then(|| "\nThis was a preview. Add --apply to drop them.".to_owned()));
    Ok(lines.join("\n"))
}

fn plan(warehouse: &mut Warehouse, project: &Project, state: &State, all: bool) -> Result<Vec<Item>> {
    let records = models::read_some(warehouse, state, None)?;
    let (gone, live): (Vec<&ModelState>, Vec<&ModelState>) =
        records.values().partition(gone_from(project, state, all));
    let keeping = |record: &&ModelState| {
        record
            .open
            .as_ref()
            .is_some_and(|open| open.scratch.as_ref().is_some_and(|scratch| scratch.keep.is_some()))
    };
    if let Some(record) = records.values().find(keeping) {
        ensure!(
            !all,
            "a rebuild of {} has yet to take its kept rows from a backup. Run that model first",
            record.key
        );
    }
    let in_use: BTreeSet<&String> =
        records.values().filter_map(|record| record.open.as_ref()?.backup.as_ref()).collect();
    let listed = backups::read(warehouse, state, None)?;
    let is_over =
        |backup: &&Backup| all || (backup.expires_at <= state.now() && !in_use.contains(&backup.name));
    let mut items: Vec<Item> =
        listed.iter().filter(is_over).map(|backup| Item::Backup(backup.clone().into())).collect();
    items.extend(gone.iter().map(|record| Item::Record((*record).clone().into())));

    // A run in progress may have made objects that its record does not name yet.
    let is_running = |record: &&ModelState| {
        record.claim.as_ref().is_some_and(|claim| {
            state.now() < claim.at + SignedDuration::from_mins(project.vars.claim_minutes.into())
        })
    };
    let may_be_unnamed = live.iter().any(is_running);
    let stems = |records: &[&ModelState]| -> BTreeSet<String> {
        records.iter().flat_map(|record| record.feeds.values()).map(|feed| feed.stem.to_lowercase()).collect()
    };
    let (live_stems, gone_stems) = (stems(&live), stems(&gone));
    let is_unused_feed = |name: &str| {
        let lower = name.to_lowercase();
        let stem = lower.split_once("__").filter(|(kind, stem)| {
            (Objects::KINDS.contains(kind) || *kind == "stream") && crate::state::is_stem(stem)
        });
        stem.is_some_and(|(_, stem)| {
            gone_stems.contains(stem) || (!live_stems.contains(stem) && !may_be_unnamed)
        })
    };
    let streams = if warehouse.dialect.capabilities().has_streams {
        stream::all(warehouse, state)?
    } else {
        BTreeMap::new()
    };
    items.extend(
        streams.keys().filter(|name| is_unused_feed(name)).map(|name| Item::Stream(state.named(name))),
    );
    let of_backups: BTreeSet<&String> = listed.iter().flat_map(Backup::tables).collect();
    let is_abandoned_backup = |name: &String| {
        !of_backups.contains(name)
            && backups::day_of(name)
                .is_some_and(|day| all || day + SignedDuration::from_hours(48) < state.now())
    };
    let tables = warehouse.tables_beside(&state.named(""))?;
    items.extend(
        tables
            .iter()
            .filter(|table| is_unused_feed(&table.name) || is_abandoned_backup(&table.name))
            .cloned()
            .map(Item::Table),
    );
    if all {
        let control = project.vars.control_table.is_none().then_some("control_table");
        // The format's table goes first, so that what a crash leaves is created anew and not trusted.
        let own: Vec<&str> = control.into_iter().chain(State::own_tables()).collect();
        let own = own.into_iter().rev().map(|name| state.named(&warehouse.dialect.fold(name)));
        items.extend(own.filter(|table| tables.contains(table)).map(Item::Table));
    }
    Ok(items)
}

/// Another project or target that shares the state schema has models of its own, which are not gone.
fn gone_from(project: &Project, state: &State, all: bool) -> impl Fn(&&ModelState) -> bool {
    let keys: BTreeSet<String> =
        project.models().filter_map(|model| Some(state.key(&project.relation(model).ok()?))).collect();
    let packages: BTreeSet<String> =
        project.nodes.values().map(|node| node.package_name.clone()).chain([project.name.clone()]).collect();
    let sharing_target = project.vars.state_schema.as_ref().map(|_| project.target.place());
    move |record| {
        all || (!keys.contains(&record.key)
            && sharing_target.as_ref().is_none_or(|target| *target == record.target)
            && record.unique_id.split('.').nth(1).is_some_and(|package| packages.contains(package)))
    }
}

impl Item {
    fn describe(&self) -> String {
        match self {
            Self::Backup(backup) => {
                let rows = text::count(backup.contents.rows, "row");
                format!("the backup of {} from {} ({rows})", backup.table_key, text::time(backup.made_at))
            }
            Self::Record(record) => format!("the ledger of {}", record.key),
            Self::Stream(stream) => format!("the stream {}", stream.plain()),
            Self::Table(table) => format!("the table {}", table.plain()),
        }
    }

    fn remove(&self, warehouse: &mut Warehouse, state: &State) -> Result<()> {
        match self {
            Self::Backup(backup) => backups::remove(warehouse, state, backup),
            Self::Record(record) => warehouse.transaction(|warehouse| {
                ledger::remove(warehouse, state, &record.key)?;
                models::remove(warehouse, state, &record.key)
            }),
            Self::Stream(stream) => warehouse.run(&format!("drop stream if exists {stream}")).map(drop),
            Self::Table(table) => warehouse.run(&format!("drop table if exists {table}")).map(drop),
        }
    }
}
