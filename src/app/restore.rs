//! `restore`: choosing a backup, and putting it back.

use anyhow::{Context, Result, bail, ensure};

use super::Session;
use crate::feed::Objects;
use crate::project::selection::Selection;
use crate::report::upkeep::Restored;
use crate::run::observe::Preview;
use crate::run::recover::Remainder;
use crate::run::{DbtRun, GuardedModel, acquire, recover, undo};
use crate::state::backups::{self, Backup, Occasion, Original};
use crate::state::events::EventKind;
use crate::state::ledger::{self, Ledger};
use crate::state::open_run::{Notice, OpenRun, Phase};
use crate::state::{State, records};
use crate::text;
use crate::warehouse::{Table, Warehouse};

pub fn run(session: &mut Session, selection: &Selection, named: Option<&str>) -> Result<Restored> {
    let project = session.project;
    let nodes = session.select_some(selection)?;
    if project.is_scratch() {
        bail!(
            "{}, so it has no backup to restore. Rebuild the model, or choose another --target",
            project.scratch_notice()
        );
    }
    if nodes.len() > 1 {
        bail!("restore takes one model, and this selects {}", nodes.len());
    }
    let state = super::hidden::read_state(session)?;
    let mut preview = Preview::of(&mut session.warehouse, project, &state, &nodes)?;
    preview.count(&mut session.warehouse, project, &state, &[], |_| true)?;
    let model = &mut preview.models[0];
    let name = model.name();
    let process = std::process::id();
    let run = DbtRun { invocation: format!("restore by process {process}"), process, ..DbtRun::default() };
    let claim = acquire::free_claim(session, &state, &run, model)?;
    let warehouse = &mut session.warehouse;
    let all = backups::read(warehouse, &state, Some(&model.record.key))?;
    let backup = choose(&all, model, named).with_context(|| format!("{name} was not restored"))?;
    // Before anything is touched, in case someone has dropped it.
    let copy = backups::table(warehouse, &backup.relation(&state))?;
    if let Some(table) = &model.table {
        check_policies(warehouse, table, &copy).with_context(|| format!("{name} was not restored"))?;
    }
    let state = &state.create(warehouse)?;
    let out_of_reach = out_of_reach(state, model, &ledger::read(warehouse, state, &backup.name)?);
    if warehouse.capabilities().has_other_writers {
        acquire::take(warehouse, state, model, claim, &[])?;
    }
    let mut replaced = None;
    if let Some(table) = &model.table {
        let feed_tables = Objects::tables_of(state, warehouse.dialect, &model.record);
        let days = project.vars.backup_days.max(1);
        let original = Original { table, record: &model.record, feed_tables, set_aside_rows: None };
        replaced = Some(backups::make(warehouse, state, &original, days, Occasion::Restore)?);
    }
    let warning = undo::put_back(warehouse, state, model, backup, Phase::Restoring)?;
    records::release_claims(warehouse, state, &run.invocation)?;
    let (rows, made) = (text::count(backup.contents.rows, "row"), text::time(backup.made_at));
    model
        .event(state, EventKind::Restored, format!("was restored to the {rows} that it had at {made}"))
        .write(warehouse, state)?;
    warning.iter().for_each(|warning| session.warn(warning));
    if !out_of_reach.is_empty() {
        let text = format!(
            "no run can catch up on {}: the table read that after this backup was made, and Bronze no longer \
             holds it. Those rows are in the backup that this restore has made",
            text::some_of(&out_of_reach)
        );
        session.warn(&text);
        model.record = records::read(&mut session.warehouse, state, &model.relation, &model.node.unique_id)?;
        model.record.notices.push(Notice::while_backup_lasts(
            format!("it was restored, and {text}"),
            state.now(),
            project,
        ));
        records::save(&mut session.warehouse, state, &mut model.record)?;
    }
    if !model.node.keeps_rows() {
        let materialized = model.node.materialized();
        session.warn(&format!(
            "{name} is materialized as {materialized}. Make it incremental again before its next run"
        ));
    }
    Ok(Restored {
        model: name,
        table: model.relation.clone(),
        target: project.target.name.clone(),
        backup: backup.clone(),
        replaced,
    })
}

/// The restored table has the backup's policies, and not those that were set since.
fn check_policies(warehouse: &mut Warehouse, table: &Table, copy: &Table) -> Result<()> {
    let (today, then) =
        (warehouse.policies(&table.relation, false)?, warehouse.policies(&copy.relation, false)?);
    let lacking = today.lacking_in(&then, |column| copy.column(column).is_some());
    ensure!(
        lacking.is_empty(),
        "its backup lacks {}, which the table has now, so roles would see more than they can today. Set that on {} \
         with ALTER TABLE, and restore again",
        text::some_of(&lacking),
        copy.relation
    );
    Ok(())
}

/// The batches that the table has read since the backup, and that Bronze no longer has whole.
fn out_of_reach(state: &State, model: &GuardedModel, backed_up: &Ledger) -> Vec<String> {
    let mut batches = Vec::new();
    for bronze in &model.lineage.bronze {
        let key = state.key(&bronze.relation);
        let Ok(found) = &model.inputs[&key] else {
            batches.push(format!("whatever {} cannot give", bronze.name));
            continue;
        };
        for (batch, now) in found.entries.iter().filter(|(_, entry)| entry.missing() > 0) {
            let then = backed_up.get(&key).and_then(|entries| entries.get(batch));
            if then.is_none_or(|then| then.rows_read < now.rows_read || then.reloads < now.reloads) {
                batches.push(format!("batch {batch} of {}", bronze.name));
            }
        }
    }
    batches
}

/// By default the backup of the last rebuild that replaced the table: a failed one changed nothing.
fn choose<'a>(all: &'a [Backup], model: &GuardedModel, named: Option<&str>) -> Result<&'a Backup> {
    let find = |name: &str| all.iter().find(|backup| backup.name.eq_ignore_ascii_case(name));
    if let Some(name) = named {
        let names: Vec<&str> = all.iter().map(|backup| backup.name.as_str()).collect();
        let count = text::count(names.len(), "backup");
        return find(name)
            .with_context(|| format!("it has no backup {name}. It has {count}: {}", text::some_of(&names)));
    }
    let has_landed =
        |open: &&OpenRun| recover::remainder(open, model.table.as_ref(), model.rows) != Remainder::Abandon;
    let landed = model.record.open.as_ref().filter(has_landed);
    let last =
        landed.and_then(|open| open.backup.as_deref()).or(model.record.last_backup.as_deref()).and_then(find);
    last.or_else(|| all.iter().find(|backup| backup.contents.before == Occasion::Run))
        .context("it has no backup. One is made before each rebuild, and kept for bronze_backup_days")
}
