//! `purge`: whole batches past their retention, once every model has read them.

use anyhow::{Context, Result, ensure};
use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::Session;
use crate::bronze::retention::{Policy, Readers};
use crate::evidence::batches::BatchColumns;
use crate::project::lineage::Lineages;
use crate::project::{BronzeTable, ResourceType};
use crate::report::purge::{Purge, Report};
use crate::state::State;
use crate::text;
use crate::warehouse::{Sql, Table};

pub struct Request<'a> {
    /// `source.table`, or every Bronze table.
    pub source: Option<&'a str>,
    /// By default the warehouse's date in UTC.
    pub as_of: Option<Date>,
    pub apply: bool,
}

pub fn run(session: &mut Session, request: &Request) -> Result<Report> {
    let tables = tables(session, request.source, |bronze| bronze.settings.retention_days.is_some())?;
    let writes = request.apply && !tables.is_empty();
    let state = if writes { session.writable_state()? } else { session.read_state()? };
    let today = TimeZone::UTC.to_datetime(state.now()).date();
    let as_of = request.as_of.unwrap_or(today);
    if as_of > today {
        session.warn(&format!("--as-of {as_of} is in the future, so batches that are still within their retention may be removed"));
    }
    let mut sources = Vec::new();
    for (bronze, table) in tables {
        let purge = purge_table(session, &state, &bronze, &table, as_of, request.apply);
        sources.push((bronze, purge));
    }
    Ok(Report { as_of, applied: request.apply, sources })
}

/// The named Bronze table or all of them, each once, if they exist and are wanted.
pub(super) fn tables(
    session: &mut Session,
    source: Option<&str>,
    is_wanted: fn(&BronzeTable) -> bool,
) -> Result<Vec<(BronzeTable, Table)>> {
    let all = session.project.bronze_tables()?;
    let mut chosen = match source {
        Some(name) => vec![session.project.bronze_named(name)?],
        None => all.clone(),
    };
    for bronze in &chosen {
        for other in all.iter().filter(|other| other.relation == bronze.relation) {
            ensure!(
                other.settings.retention_days == bronze.settings.retention_days,
                "{} and {} name the same table, {}, with different values of bronze_retention_days. \
                 Give both the same value",
                bronze.name,
                other.name,
                bronze.relation.plain()
            );
        }
    }
    chosen.sort_by(|a, b| (&a.relation, &a.name).cmp(&(&b.relation, &b.name)));
    chosen.dedup_by(|a, b| a.relation == b.relation);
    chosen.retain(is_wanted);
    let mut tables = session.warehouse.tables(chosen.iter().map(|bronze| &bronze.relation))?;
    let mut found = Vec::new();
    for bronze in chosen {
        if let Some(table) = tables.remove(&bronze.relation) {
            found.push((bronze, table));
            continue;
        }
        // It may just not have been loaded yet, so this is an error only if it was named.
        let absent =
            format!("{}: {} does not exist, or cannot be seen", bronze.name, bronze.relation.plain());
        ensure!(source.is_none(), "{absent}. Load it first, or check the target");
        session.warn(&absent);
    }
    Ok(found)
}

/// The models whose reading is on record, and the names of the rest, which get a warning.
pub(super) fn readers(
    session: &mut Session,
    state: &State,
    bronze: &BronzeTable,
) -> Result<(Readers, Vec<String>)> {
    let project = session.project;
    let guarded = project.readers(&bronze.unique_id)?;
    let lineages = Lineages::new(project);
    let mut readers = Readers::new();
    let mut unguarded = Vec::new();
    for node in project.nodes.values() {
        if guarded.iter().any(|model| model.unique_id == node.unique_id) {
            readers.insert(state.key(&project.relation(node)?), node.label());
        } else if (node.keeps_rows() || node.resource_type == ResourceType::Snapshot)
            && lineages.of(node)?.bronze.iter().any(|table| table.relation == bronze.relation)
        {
            unguarded.push(node.label());
        }
    }
    if !unguarded.is_empty() {
        session.warn(&format!(
            "{}: purge does not wait for {} to read a batch, because only guarded models record what they have read",
            bronze.name,
            text::some_of(&unguarded)
        ));
    }
    Ok((readers, unguarded))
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
    let retention_days = bronze.settings.retention_days.context("it has no bronze_retention_days")?;
    let cutoff = as_of.checked_sub(i64::from(retention_days).days())?;
    let (readers, unguarded) = readers(session, state, bronze)?;
    let policy = Policy {
        state,
        table: &bronze.relation,
        columns: &BatchColumns::of_bronze(session.warehouse.dialect, bronze, table)?,
        cutoff: Sql(format!("cast('{cutoff}' as date)")),
        readers: &readers,
        other_readers: Vec::new(),
    };
    let mut purge = Purge { retention_days, cutoff, ..Purge::default() };
    for batch in policy.survey(&mut session.warehouse)? {
        if batch.day.is_none() {
            purge.undated.push(batch);
        } else if !batch.is_expired {
            purge.kept += 1;
        } else if batch.unread_by.is_empty() {
            purge.removed.push(batch);
        } else {
            purge.spared.push(batch);
        }
    }
    if apply && !purge.removed.is_empty() {
        // A batch that was loaded again since the survey stays.
        let gone = policy.remove(&mut session.warehouse, &purge.removed)?;
        purge.spared.extend(purge.removed.extract_if(.., |standing| !gone.contains(&standing.batch)));
    }
    if !purge.removed.is_empty() {
        purge.no_longer_rebuildable = readers.into_values().chain(unguarded).collect();
        purge.no_longer_rebuildable.sort();
    }
    Ok(purge)
}
