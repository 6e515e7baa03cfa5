//! `purge`: whole batches past their retention, once every model has read them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::Session;
use crate::bronze::archive::{Archive, Place};
use crate::bronze::intake;
use crate::bronze::retention::{Lookback, Policy, Readers, Standing};
use crate::evidence::batches::BatchColumns;
use crate::evidence::finished;
use crate::project::lineage::Lineages;
use crate::project::{BronzeTable, ResourceType};
use crate::report::intake::Advice;
use crate::report::purge::{Purge, Report};
use crate::route::changes::Update;
use crate::route::row_sums::Recheck;
use crate::run::observe::Preview;
use crate::run::{GuardedModel, edits, sizes};
use crate::state::events;
use crate::state::intake::{Doubt, Reason};
use crate::state::{State, ledger, purge_log, records};
use crate::text;
use crate::warehouse::{Sql, Table, with_fix};

pub struct Request<'a> {
    /// `source.table`, or every Bronze table.
    pub source: Option<&'a str>,
    /// By default the warehouse's date in UTC.
    pub as_of: Option<Date>,
    pub apply: bool,
    /// Where a relative `bronze_archive` starts from.
    pub project_dir: &'a Path,
    /// By source and batch, the models of other targets that read the same table and still need it.
    pub needed_elsewhere: BTreeMap<(String, String), Vec<String>>,
}

/// For each of the targets that were previewed, what the others need of the tables that it shares with them.
pub fn needed_elsewhere(
    previews: &[(String, Report)],
) -> BTreeMap<String, BTreeMap<(String, String), Vec<String>>> {
    let tables = Vec::from_iter(previews.iter().flat_map(|(target, report)| {
        report.sources.iter().filter_map(move |(bronze, purge)| Some((target, bronze, purge.as_ref().ok()?)))
    }));
    let mut needed = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for (target, bronze, purge) in &tables {
        let shared =
            tables.iter().filter(|(other, _, theirs)| other != target && theirs.table == purge.table);
        for (other, _, theirs) in shared {
            for standing in &theirs.spared {
                let models = standing.unread_by.iter().chain(&standing.in_lookback_of);
                let own = needed.entry((*target).clone()).or_default();
                let readers = own.entry((bronze.name.clone(), standing.batch.clone())).or_default();
                readers.extend(models.map(|model| format!("{model} on target {other}")));
            }
        }
    }
    needed
}

pub fn run(session: &mut Session, request: &Request) -> Result<Report> {
    if let Some(name) = request.source {
        let bronze = session.project.bronze_named(name)?;
        if let Some(why) = bronze.why_not_purged() {
            bail!("{} cannot be purged: {why}", bronze.full_name());
        }
    }
    let tables = tables(session, request.source, |bronze| bronze.settings.retention_days.is_some())?;
    let writes = request.apply && !tables.is_empty();
    let state = if writes { session.writable_state()? } else { super::hidden::read_state(session)? };
    let today = TimeZone::UTC.to_datetime(state.now()).date();
    let as_of = request.as_of.unwrap_or(today);
    if as_of > today {
        session.warn(&format!("--as-of {as_of} is in the future, so batches that are still within their retention may be removed"));
    }
    let mut sources = Vec::new();
    for (bronze, table) in tables {
        let purge = purge_table(session, &state, &bronze, &table, as_of, request);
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
            ensure!(
                (other.settings.grain, other.settings.is_upserted())
                    == (bronze.settings.grain, bronze.settings.is_upserted()),
                "{} and {} name the same table, {}, and differ in bronze_batch_grain or in upsert. Declare both alike",
                bronze.name,
                other.name,
                bronze.relation.plain()
            );
            ensure!(
                other.settings.archive == bronze.settings.archive,
                "{} and {} name the same table, {}, with different values of bronze_archive. Give both the same value",
                bronze.name,
                other.name,
                bronze.relation.plain()
            );
            ensure!(
                other.settings.complete_batches == bronze.settings.complete_batches,
                "{} and {} name the same table, {}, with different values of bronze_complete_batches. \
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
        let grants = match session.warehouse.capabilities().has_roles {
            true => with_fix(
                ". If it is hidden, grant it.",
                &session.warehouse.grants_to_reach("SELECT, DELETE", &bronze.relation),
            ),
            false => String::new(),
        };
        ensure!(source.is_none(), "{absent}. Load it first, or check the target{grants}");
        session.warn(&format!("{absent}{grants}"));
    }
    Ok(found)
}

/// The models that keep rows from `bronze`. Those that record nothing get a warning.
pub(super) fn readers(
    session: &mut Session,
    state: &State,
    bronze: &BronzeTable,
    table: &Table,
) -> Result<Readers> {
    let project = session.project;
    let guarded = project.readers(&bronze.unique_id)?;
    let lineages = Lineages::new(project);
    let mut readers = Readers { has_archive: bronze.settings.archive.is_some(), ..Readers::default() };
    for node in project
        .nodes
        .values()
        .filter(|node| node.keeps_rows() || node.resource_type == ResourceType::Snapshot)
    {
        let lineage = lineages.of(node)?;
        if !lineage.bronze.iter().any(|table| table.relation == bronze.relation) {
            continue;
        }
        if guarded.iter().any(|model| model.unique_id == node.unique_id) {
            readers.guarded.insert(state.key(&project.relation(node)?), node.label());
        } else {
            readers.unguarded.push(node.label());
        }
        if node.closes_absent_keys() {
            session.warn(&format!(
                "{}: the snapshot {} closes each key that its query no longer gives, so a purge can close keys that were never deleted",
                bronze.name,
                node.label()
            ));
        }
        if node.is_microbatch()
            && let Some(unit) = node.config.batch_size.clone()
        {
            readers.lookbacks.push(Lookback { model: node.label(), unit, windows: node.lookback() });
            let mut nodes = vec![project.node(&bronze.unique_id)?, node];
            nodes.extend(&lineage.between);
            readers.event_time = readers.event_time.or(intake::event_column(table, &nodes).cloned());
        }
    }
    if !project.disabled.is_empty() {
        let records = records::read_some(&mut session.warehouse, state, None)?;
        for record in records.values().filter(super::clean::gone_from(project, state, false)) {
            if project.disabled.contains(&record.unique_id)
                && record.inputs.contains_key(&state.key(&bronze.relation))
            {
                let name = record.unique_id.splitn(3, '.').last().unwrap_or_default();
                session.warn(&format!(
                    "{}: purge waits for {name}, which is disabled. If it is gone for good, run bronzeguard clean --apply",
                    bronze.name
                ));
                readers.guarded.insert(record.key.clone(), name.to_owned());
            }
        }
    }
    if !readers.unguarded.is_empty() {
        session.warn(&format!(
            "{}: purge does not wait for {} to read a batch, because only guarded models record what they have read",
            bronze.name,
            text::some_of(&readers.unguarded)
        ));
    }
    Ok(readers)
}

/// The models whose table is gone, empty, or smaller than their last run left it. Bronze may have the only copy.
fn shrunk(session: &mut Session, models: &[GuardedModel]) -> Result<Vec<String>> {
    let warehouse = &mut session.warehouse;
    let built: Vec<&GuardedModel> = models.iter().filter(|model| model.record.built).collect();
    let tables = warehouse.tables(built.iter().map(|model| &model.relation))?;
    let sizes = sizes::measure(warehouse, &Vec::from_iter(tables.keys().cloned()), &tables)?;
    let mut keys = Vec::new();
    for model in built {
        if !tables.contains_key(&model.relation) && session.warehouse.capabilities().has_roles {
            let cause = super::hidden::table(&mut session.warehouse, &model.relation);
            session.warn(&format!("purge spares all that {} has read: {cause}", model.name()));
        }
        let rows = sizes.get(&model.relation).map_or(0, |size| size.rows);
        // `read()` refills a table, so one that its last run left empty has no row to give.
        let (record, is_empty) = (&model.record, rows == 0);
        let should_be_empty = record.size.is_some()
            && record.drift.is_empty()
            && record.feeds.values().any(|feed| feed.has_keys);
        let identities = record.size.as_ref().zip(sizes.get(&model.relation));
        let is_replaced = identities.is_some_and(|(then, now)| then.is_replaced_by(now))
            && !model.node.may_replace_itself();
        if edits::is_unnoticed(model.dialect, model) || edits::has_other_macros(&mut *session.dbt, model)? {
            session.warn(&format!(
                "purge spares all that {} has read until it runs: its SQL has been edited",
                model.name()
            ));
            keys.push(model.record.key.clone());
        } else if record.lacks_rows_that_it_read() || is_replaced {
            session.warn(&format!(
                "purge spares all that {} has read, since its table may lack some of those rows. bronzeguard status says why",
                model.name()
            ));
            keys.push(model.record.key.clone());
        } else if (is_empty && !(should_be_empty && tables.contains_key(&model.relation)))
            || record.size.as_ref().is_some_and(|recorded| rows < recorded.rows)
        {
            keys.push(model.record.key.clone());
        }
    }
    Ok(keys)
}

/// Spares the batches that have late rows unread. If those took the place of others, the batch's size hides them.
fn spare_late_rows(
    session: &mut Session,
    state: &State,
    bronze: &BronzeTable,
    purge: &mut Purge,
) -> Result<()> {
    let (project, warehouse) = (session.project, &mut session.warehouse);
    let mut preview = Preview::of(warehouse, project, state, &project.readers(&bronze.unique_id)?)?;
    preview.recheck = Recheck::Only(purge.removed.iter().map(|standing| standing.batch.clone()).collect());
    preview.count(warehouse, project, state, &[], |_| true)?;
    for model in &preview.models {
        let Some(found) = model.inputs.get(&state.key(&bronze.relation)) else { continue };
        let found = found.as_ref().map_err(Clone::clone)?;
        for Standing { batch, unread_by, .. } in &mut purge.removed {
            let has_news =
                found.rebatched.is_none() && found.updates.get(batch).is_some_and(Update::has_news);
            if has_news || found.rewritten.contains(batch) || found.displaced.unread.contains(batch) {
                unread_by.push(model.name());
            }
        }
        let warning = crate::run::intake::rewritten(&project.target.name, state, model, bronze);
        purge.advice.extend(warning.map(|warning| format!("{}: {warning}", model.name())));
    }
    purge.spared.extend(purge.removed.extract_if(.., |standing| standing.is_needed()));
    Ok(())
}

/// Why the models that have run since still lack the `spared` batches, and what to do.
fn advice(
    session: &mut Session,
    state: &State,
    bronze: &BronzeTable,
    models: &[GuardedModel],
    spared: &[Standing],
) -> Result<Vec<String>> {
    let input = state.key(&bronze.relation);
    let spared: BTreeSet<&String> = spared.iter().map(|standing| &standing.batch).collect();
    let mut lines = Vec::new();
    for model in models {
        let mut doubts: Vec<&Doubt> = model.record.intake.doubts.iter().collect();
        doubts.retain(|doubt| doubt.input == input && spared.contains(&doubt.batch));
        let outstanding = crate::run::windows::outstanding(&model.record);
        if !outstanding.is_empty() && !spared.is_empty() {
            let warning =
                crate::report::windows::outstanding(model.node, &session.project.target.name, &outstanding);
            lines.push(format!("{}: {warning}", model.name()));
            doubts.retain(|doubt| doubt.reason != Reason::Unreached);
        }
        if doubts.is_empty() {
            continue;
        }
        // What this purge or an earlier one removed is not in the ledger until the model's next run.
        let is_whole =
            ledger::read(&mut session.warehouse, state, &model.record.key)?.values().all(ledger::is_whole)
                && !purge_log::purged(&mut session.warehouse, state)?.contains_key(&input);
        let advice =
            Advice { is_whole, ..crate::run::intake::advice(&session.project.target.name, state, model) };
        lines.extend(
            advice.spared(&bronze.name, &doubts).iter().map(|line| format!("{}: {line}", model.name())),
        );
    }
    Ok(lines)
}

fn purge_table(
    session: &mut Session,
    state: &State,
    bronze: &BronzeTable,
    table: &Table,
    as_of: Date,
    request: &Request,
) -> Result<Purge> {
    if let Some(why) = bronze.why_not_purged() {
        bail!("it cannot be purged: {why}. Remove its bronze_retention_days");
    }
    ensure!(!table.is_view, "{} is a view, and only a table can be purged", table.relation.plain());
    session.warehouse.ensure_writable(&table.relation, "purged")?;
    if let hidden @ 1.. = session.warehouse.hidden_rows(&table.relation, None)? {
        session.warn(&format!(
            "{}: a row access policy hides {} from this role, and purge cannot remove those",
            bronze.name,
            text::count(hidden, "row")
        ));
    }
    let retention_days = bronze.settings.retention_days.context("it has no bronze_retention_days")?;
    let cutoff = as_of.checked_sub(i64::from(retention_days).days())?;
    let project = session.project;
    let models = GuardedModel::read_each(
        &mut session.warehouse,
        project,
        state,
        &project.readers(&bronze.unique_id)?,
        None,
    )?;
    let readers = Readers { shrunk: shrunk(session, &models)?, ..readers(session, state, bronze, table)? };
    let columns = &BatchColumns::of_bronze(session.warehouse.dialect, bronze, table)?;
    let finished = finished::list(&mut session.warehouse, &bronze.relation, columns, &bronze.settings)?;
    let policy = Policy {
        state,
        table: &bronze.relation,
        columns,
        finished: finished.map(|found| found.query),
        cutoff: Sql(columns.dialect.parse_time(&format!("'{cutoff}'"), "date")),
        readers: &readers,
        other_readers: Vec::new(),
    };
    let place = Place::of(session.warehouse.dialect, state, bronze, request.project_dir)?;
    let mut purge =
        Purge { retention_days, cutoff, archive: bronze.settings.archive.clone(), ..Purge::default() };
    let surveyed = policy.survey(&mut session.warehouse)?;
    let columns = &columns.knowing([&ledger::of_ids(surveyed.iter().map(|standing| &standing.batch))]);
    let policy = Policy { columns, ..policy };
    let sizes = Vec::from_iter(surveyed.iter().map(|standing| (&standing.batch, standing.rows)));
    purge.table = text::digest(&format!("{} {:?} {sizes:?}", table.relation, table.identity));
    for mut batch in surveyed {
        let elsewhere = request.needed_elsewhere.get(&(bronze.name.clone(), batch.batch.clone()));
        batch.unread_by.extend(elsewhere.into_iter().flatten().cloned());
        if batch.day.is_none() {
            purge.undated.push(batch);
        } else if !batch.is_expired {
            purge.kept += 1;
        } else if !batch.is_needed() {
            purge.removed.push(batch);
        } else {
            purge.spared.push(batch);
        }
    }
    let is_counted =
        |model: &GuardedModel| model.record.feeds.values().any(|feed| feed.counted_because.is_some());
    let has_counted_reader = models.iter().any(|model| model.uses_read())
        && (!session.warehouse.capabilities().has_streams || models.iter().any(is_counted));
    if (bronze.settings.is_appended_to() || has_counted_reader) && !purge.removed.is_empty() {
        spare_late_rows(session, state, bronze, &mut purge)
            .context("could not look for late rows that have taken the place of others")?;
    }
    if request.apply && !purge.removed.is_empty() {
        let warehouse = &mut session.warehouse;
        let batches = Vec::from_iter(purge.removed.iter().map(|standing| &standing.batch));
        let archive = place.map(|place| Archive::new(warehouse, &policy, bronze, place)).transpose()?;
        purge.archived_in = archive.as_ref().map(|archive| archive.write(warehouse, &batches)).transpose()?;
        // A batch that was loaded again since the survey stays.
        let gone = policy.remove(warehouse, &batches, archive.as_ref())?;
        purge.spared.extend(purge.removed.extract_if(.., |standing| !gone.contains(&standing.batch)));
        // The batches are gone by now, so this must not pass for a purge that failed.
        if !gone.is_empty()
            && let Err(error) =
                events::sign_purge(&mut session.warehouse, state, &state.key(&bronze.relation))
        {
            session.warn(&format!("{}: the log will not say who purged it: {error:#}", bronze.name));
        }
    }
    purge.advice.extend(advice(session, state, bronze, &models, &purge.spared)?);
    if !purge.removed.is_empty() {
        purge.no_longer_rebuildable = readers.guarded.into_values().chain(readers.unguarded).collect();
        purge.no_longer_rebuildable.sort();
    }
    Ok(purge)
}
