//! `purge`: whole batches past their retention, once every model has read them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::Session;
use crate::bronze::retention::{self, Policy, Standing};
use crate::evidence::census::BatchColumns;
use crate::outcome::Outcome;
use crate::project::lineage::Lineages;
use crate::project::{BronzeTable, Node, Project, ResourceType};
use crate::state::{State, purge_log};
use crate::text;
use crate::warehouse::{Table, Warehouse};

pub struct Request<'a> {
    /// `source.table`, or every Bronze table.
    pub source: Option<&'a str>,
    /// By default the warehouse's date in UTC.
    pub as_of: Option<Date>,
    pub apply: bool,
}

pub struct Report {
    pub as_of: Date,
    /// The tables that have a retention. One that fails does not stop the rest.
    pub tables: Vec<(BronzeTable, Result<Purge>)>,
}

#[derive(Default)]
pub struct Purge {
    /// The first day that is kept.
    pub cutoff: Date,
    /// Removed, or in a preview to be removed. These three are oldest first.
    pub removed: Vec<Entry>,
    /// Past their retention, and not yet read by every model.
    pub spared: Vec<Entry>,
    /// Nothing tells their age.
    pub undated: Vec<Entry>,
    /// How many are within their retention.
    pub kept: usize,
    /// The models that hold rows from what is removed.
    pub no_longer_rebuildable: Vec<String>,
}

pub struct Entry {
    pub batch: String,
    pub rows: u64,
    pub unread_by: Vec<String>,
}

impl Report {
    pub fn outcome(&self) -> Outcome {
        let of_table = |(_, purge): &(_, Result<Purge>)| match purge {
            Ok(purge) if purge.undated.is_empty() => Outcome::Done,
            Ok(_) => Outcome::Refused,
            Err(_) => Outcome::CouldNotTell,
        };
        self.tables.iter().map(of_table).max().unwrap_or(Outcome::Done)
    }
}

pub fn run(session: &mut Session, request: &Request) -> Result<Report> {
    let mut chosen = chosen_tables(session.project, request.source)?;
    chosen.retain(|bronze| bronze.settings.retention_days.is_some());
    let state = match request.apply && !chosen.is_empty() {
        true => session.writable_state()?,
        false => session.read_state()?,
    };
    let today = TimeZone::UTC.to_datetime(state.now()).date();
    let as_of = request.as_of.unwrap_or(today);
    if as_of > today {
        session.warn(&format!("--as-of {as_of} is in the future, so batches go before their time"));
    }
    let mut tables = Vec::new();
    for (bronze, table) in existing(session, chosen, request.source.is_some())? {
        let purge = purge_table(session, &state, &bronze, &table, as_of, request.apply);
        tables.push((bronze, purge));
    }
    Ok(Report { as_of, tables })
}

/// The named Bronze table or all of them, each once.
pub(super) fn chosen_tables(project: &Project, source: Option<&str>) -> Result<Vec<BronzeTable>> {
    let all = project.bronze_tables()?;
    let mut chosen =
        source.map_or_else(|| Ok(all.clone()), |name| project.bronze_named(name).map(|one| vec![one]))?;
    for bronze in &chosen {
        let disagrees = |other: &&BronzeTable| {
            other.relation == bronze.relation
                && other.settings.retention_days != bronze.settings.retention_days
        };
        if let Some(other) = all.iter().find(disagrees) {
            bail!(
                "{} and {} are both {}, and differ in bronze_retention_days. Give them the same",
                bronze.name,
                other.name,
                bronze.relation.plain()
            );
        }
    }
    chosen.sort_by(|a, b| (&a.relation, &a.name).cmp(&(&b.relation, &b.name)));
    chosen.dedup_by(|a, b| a.relation == b.relation);
    Ok(chosen)
}

/// A table that is absent may just not have been loaded yet, so it is an error only if it was `named`.
pub(super) fn existing(
    session: &mut Session,
    chosen: Vec<BronzeTable>,
    named: bool,
) -> Result<Vec<(BronzeTable, Table)>> {
    let mut tables = session.warehouse.tables(chosen.iter().map(|bronze| &bronze.relation))?;
    let mut found = Vec::new();
    for bronze in chosen {
        let Some(table) = tables.remove(&bronze.relation) else {
            let absent =
                format!("{}: {} does not exist, or cannot be seen", bronze.name, bronze.relation.plain());
            ensure!(!named, "{absent}. Load it first, or check the target");
            session.warn(&absent);
            continue;
        };
        found.push((bronze, table));
    }
    Ok(found)
}

/// The models whose reading is on record, by the state's key. The rest get a warning.
pub(super) struct Readers {
    pub tracked: BTreeMap<String, String>,
    untracked: Vec<String>,
}

impl Readers {
    pub fn of(session: &mut Session, state: &State, bronze: &BronzeTable) -> Result<Self> {
        let project = session.project;
        let readers = project.readers(&bronze.unique_id)?;
        let lineages = Lineages::new(project);
        let mut untracked = Vec::new();
        let keeps_rows = |node: &&Node| node.keeps_rows() || node.resource_type == ResourceType::Snapshot;
        for node in project.nodes.values().filter(keeps_rows) {
            if !readers.iter().any(|reader| reader.unique_id == node.unique_id)
                && lineages.of(node)?.bronze.iter().any(|table| table.relation == bronze.relation)
            {
                untracked.push(node.label());
            }
        }
        if !untracked.is_empty() {
            session.warn(&format!(
                "{}: nothing is spared for {}, since only guarded models record what they have read",
                bronze.name,
                text::some_of(&untracked)
            ));
        }
        let keyed = |model: &&Node| Ok((state.key(&project.relation(model)?), model.label()));
        Ok(Self { tracked: readers.iter().map(keyed).collect::<Result<_>>()?, untracked })
    }
}

fn purge_table(
    session: &mut Session,
    state: &State,
    bronze: &BronzeTable,
    table: &Table,
    as_of: Date,
    apply: bool,
) -> Result<Purge> {
    ensure!(!table.is_view, "{} is a view, and only a table can be purged", table.relation.plain());
    let dialect = session.warehouse.dialect;
    let days = i64::from(bronze.settings.retention_days.context("it has no bronze_retention_days")?);
    let cutoff = as_of.checked_sub(days.days())?;
    let readers = Readers::of(session, state, bronze)?;
    let policy = Policy {
        state,
        table: &bronze.relation,
        columns: BatchColumns::of_bronze(dialect, bronze, table)?,
        cutoff: format!("cast('{cutoff}' as date)"),
        readers: retention::these_readers(dialect, readers.tracked.keys()),
    };
    let mut batches: Vec<(String, Standing)> = policy.survey(&mut session.warehouse)?.into_iter().collect();
    batches.sort_by_key(|(id, standing)| (standing.day, id.len()));
    let mut purge = Purge { cutoff, ..Purge::default() };
    for (batch, standing) in batches {
        let unread_by =
            standing.unread_by.iter().filter_map(|key| readers.tracked.get(key).cloned()).collect();
        let entry = Entry { batch, rows: standing.rows, unread_by };
        match standing {
            Standing { day: None, .. } => purge.undated.push(entry),
            Standing { expired: false, .. } => purge.kept += 1,
            _ if standing.unread_by.is_empty() => purge.removed.push(entry),
            _ => purge.spared.push(entry),
        }
    }
    if apply && !purge.removed.is_empty() {
        remove(&mut session.warehouse, &policy, &mut purge)?;
    }
    if !purge.removed.is_empty() {
        purge.no_longer_rebuildable = readers.tracked.into_values().chain(readers.untracked).collect();
        purge.no_longer_rebuildable.sort();
    }
    Ok(purge)
}

/// A batch that was loaded again since the survey moves to the spared ones.
fn remove(warehouse: &mut Warehouse, policy: &Policy, purge: &mut Purge) -> Result<()> {
    let ids = purge.removed.iter().map(|entry| &entry.batch);
    let removal = policy.removal(&policy.columns.among(&policy.columns.batch.quoted(), ids));
    let gone = warehouse.transaction(|warehouse| {
        for statement in &removal.remove {
            warehouse.run(statement)?;
        }
        let gone = purge_log::pending_batches(warehouse, policy.state, policy.table)?;
        warehouse.run(&removal.settle)?;
        Ok(gone)
    })?;
    purge.spared.extend(purge.removed.extract_if(.., |entry| !gone.contains(&entry.batch)));
    Ok(())
}
