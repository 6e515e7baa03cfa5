//! `restore`: putting a backup back, with the ledgers that describe it.

use anyhow::{Context, Result, bail};

use super::hooks::{self, Run};
use super::judge::GuardedModels;
use super::{Session, check};
use crate::feed::Objects;
use crate::project::selection::Selection;
use crate::project::{Node, Project};
use crate::state::backups::{self, Backup, Occasion};
use crate::state::models::{self, ModelState, OpenRun};
use crate::state::{State, ledger};
use crate::text;
use crate::warehouse::{Relation, Table, Warehouse};

pub fn run(session: &mut Session, selection: &Selection, named: Option<&str>) -> Result<String> {
    let project = session.project;
    let model = match check::selected(session, selection)?.as_slice() {
        [model] => *model,
        many => bail!("restore takes one model, and this selects {}", many.len()),
    };
    let (name, relation, state) = (model.label(), project.relation(model)?, session.read_state()?);
    let warehouse = &mut session.warehouse;
    let record = models::read(warehouse, &state, &relation, &model.unique_id)?;
    hooks::check_free(
        project,
        &state,
        &Run { process: std::process::id(), ..Run::default() },
        &name,
        &record,
    )?;
    let (all, table) = (backups::read(warehouse, &state, Some(&record.key))?, warehouse.table(&relation)?);
    let backup =
        choose(&all, &record, table.as_ref(), named).with_context(|| format!("{name} was not restored"))?;
    // Before anything is touched, in case someone has dropped it.
    backups::table(warehouse, &state, &backup.name)?;
    let out_of_reach = out_of_reach(warehouse, project, &state, model, backup)?;
    let mut undo = String::new();
    if let Some(table) = table.filter(|table| !table.is_view) {
        let feed_tables = Objects::tables_of(&state, warehouse.dialect, &record);
        let days = project.vars.backup_days.max(1);
        let replaced =
            backups::make(warehouse, &state, &table, &record, &feed_tables, days, Occasion::Restore)?;
        undo = format!(
            "\nIt replaced {}. To have those back: bronzeguard restore {} --backup {} --target {}",
            text::count(replaced.contents.rows, "row"),
            text::shell_word(&name),
            replaced.name,
            text::shell_word(&project.target.name)
        );
    }
    put_back(warehouse, &state, &relation, backup, &record)?;
    if !out_of_reach.is_empty() {
        session.warn(&format!(
            "no run can catch up on {}, which the table read after this backup and Bronze has since lost. \
             Those rows are now only in the backup of what was replaced",
            text::some_of(&out_of_reach)
        ));
    }
    if !model.keeps_rows() {
        session.warn(&format!(
            "{name} is materialized as {}. Make it incremental again before its next run",
            model.materialized()
        ));
    }
    let (rows, made) = (text::count(backup.contents.rows, "row"), text::time(backup.made_at));
    Ok(format!(
        "restored {name} to the {rows} that it had at {made}. Its next ordinary run catches up.{undo}"
    ))
}

/// The batches that the table has read since the backup, and that Bronze no longer has whole.
fn out_of_reach(
    warehouse: &mut Warehouse,
    project: &Project,
    state: &State,
    model: &Node,
    backup: &Backup,
) -> Result<Vec<String>> {
    let mut subjects = GuardedModels::gather(warehouse, project, state, &[model])?;
    let tables = subjects.all[0].lineage.bronze.clone();
    subjects.count(warehouse, state, tables.clone())?;
    let backed_up = ledger::read(warehouse, state, &backup.name)?;
    let mut batches = Vec::new();
    for (bronze, holding) in tables.iter().zip(subjects.holdings(warehouse, project, state, &subjects.all[0]))
    {
        let Ok(holding) = holding else {
            batches.push(format!("whatever {} cannot give", bronze.name));
            continue;
        };
        for (batch, note) in holding.notes.iter().filter(|(_, note)| note.missing() > 0) {
            let then = backed_up.get(&state.key(&bronze.relation)).and_then(|notes| notes.get(batch));
            if then.is_none_or(|then| then.rows_read < note.rows_read || then.reloads < note.reloads) {
                batches.push(format!("batch {batch} of {}", bronze.name));
            }
        }
    }
    Ok(batches)
}

/// By default the backup of the last rebuild that replaced the table: a failed one changed nothing.
fn choose<'a>(
    all: &'a [Backup],
    record: &ModelState,
    table: Option<&Table>,
    named: Option<&str>,
) -> Result<&'a Backup> {
    let find = |name: &str| all.iter().find(|backup| backup.name.eq_ignore_ascii_case(name));
    if let Some(name) = named {
        let names: Vec<&str> = all.iter().map(|backup| backup.name.as_str()).collect();
        return find(name).with_context(|| {
            format!(
                "it has no backup {name}. It has {}: {}",
                text::count(names.len(), "backup"),
                text::some_of(&names)
            )
        });
    }
    let landed = record
        .open
        .as_ref()
        .filter(|open| open.scratch.as_ref().is_some_and(|scratch| hooks::has_landed(scratch, table)));
    let last =
        landed.and_then(|open| open.backup.as_deref()).or(record.last_backup.as_deref()).and_then(find);
    let newest = || all.iter().find(|backup| backup.contents.before == Occasion::Run);
    last.or_else(newest)
        .context("it has no backup. One is made before each rebuild, and kept for bronze_backup_days")
}

/// The ledgers go first: if this stops halfway they say too little was read, and a run reads it again.
pub(super) fn put_back(
    warehouse: &mut Warehouse,
    state: &State,
    relation: &Relation,
    backup: &Backup,
    current: &ModelState,
) -> Result<()> {
    let mut record = ModelState {
        key: current.key.clone(),
        unique_id: current.unique_id.clone(),
        revision: current.revision,
        built: true,
        // The backup may lack rows that the models below have read since.
        guarded_since: None,
        last_backup: Some(backup.name.clone()),
        ..backup.contents.record.clone()
    };
    record.open = record.open.map(|open| OpenRun {
        started: open.started,
        invocation: open.invocation,
        ..OpenRun::default()
    });
    for feed in record.feeds.values_mut() {
        feed.stream_identity = None;
    }
    let dialect = warehouse.dialect;
    warehouse.transaction_if(dialect.capabilities().has_transactional_ddl, |warehouse| {
        warehouse.transaction(|warehouse| {
            ledger::remove(warehouse, state, &record.key)?;
            ledger::copy(warehouse, state, &backup.name, &record.key)?;
            models::save(warehouse, state, &mut record)
        })?;
        for (original, copy) in &backup.contents.companions {
            let copy = backups::table(warehouse, state, copy)?;
            warehouse.run(copy.copy_to(&state.named(original)))?;
        }
        let copy = backups::table(warehouse, state, &backup.name)?;
        if warehouse.table(relation)?.is_some_and(|table| table.is_view) {
            warehouse.run(&format!("drop view {relation}"))?;
        }
        warehouse.ensure_schema_of(relation)?;
        warehouse.run(copy.copy_to(relation)).map(drop)
    })
}
