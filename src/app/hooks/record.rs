//! The post-hook: the model has written, so what it was served can be settled.

use anyhow::{Context, Result, bail};

use super::{Run, counted, finish};
use crate::app::judge::GuardedModel;
use crate::app::{Session, restore};
use crate::feed::serve::Lists;
use crate::feed::settle::{self, Vanished};
use crate::state::ledger::{self, Ledger};
use crate::state::models::{self, ModelState, OpenRun};
use crate::state::{State, backups};
use crate::warehouse::sql_text;
use crate::{feed, text};

pub fn run(session: &mut Session, run: &Run) -> Result<()> {
    let project = session.project;
    let model = run.model(project)?;
    let Some(left) = session.dbt.recall(&super::open_run_key(model))? else { return Ok(()) };
    let (revision, record): (u64, ModelState) = serde_json::from_value(left)?;
    let state = session.writable_state()?;
    let mut subject = GuardedModel::with_record(project, &state, model, ModelState { revision, ..record })?;
    let mut open = subject.record.open.clone().context("the pre-hook left no open run")?;
    super::where_writable(session, &state, model, |session| {
        if let Some(served) = open.served.as_ref().filter(|served| served.keys > 0)
            && subject.record.feeds.values().all(|feed| feed.exact)
        {
            let sql = run.sql.as_deref().context("dbt gave the post-hook no SQL")?;
            let lists = Lists::new(&state, session.warehouse.dialect, &subject.record.key);
            check_keys(session, &mut subject, &lists, sql)?;
            delete_vanished(session, &state, &subject, &lists, sql, &served.lossy_inputs)?;
        }
        if count_again(session, &state, &mut subject, &mut open)? {
            undo_if_enforced(session, &state, &subject, &open)?;
        }
        let looked = open.served.is_some() || open.scratch.is_some();
        finish::finish(session, &state, &mut subject, open, false)?;
        if looked { settle::drop_snapshots(&mut session.warehouse, &state, &subject.record) } else { Ok(()) }
    })
}

/// A `by` that gives other values than the key, as an id does for its hash, would never delete the right row.
/// It is only a warning, since a model may add a row of its own and lose every served key in one run.
fn check_keys(session: &mut Session, subject: &mut GuardedModel, lists: &Lists, sql: &str) -> Result<()> {
    if subject.record.feeds.values().all(|feed| feed.has_matched) {
        return Ok(());
    }
    let (name, key) = (subject.model.label(), subject.model.key());
    let advice = format!(
        "read() must be given the same values as the unique_key ({}). Set by= to the expression that makes them",
        key.join(", ")
    );
    let (given, matched) = settle::count_matches(&mut session.warehouse, lists, &key, sql)
        .with_context(|| format!("could not compare the keys of {name} with those of its input. {advice}"))?;
    if given > 0 && matched == 0 {
        session.warn(&format!("{name} gave no key that it was served, so withdrawn rows may stay. {advice}"));
    } else if matched < given {
        session.warn(&format!(
            "{name} gave {} whose key it was not served. Unless it adds those itself, withdrawn rows may stay. {advice}",
            text::count(given - matched, "row")
        ));
    }
    subject.record.feeds.values_mut().for_each(|feed| feed.has_matched = matched > 0);
    Ok(())
}

/// A key that the model no longer gives is deleted, unless the cause may be one that a rebuild over
/// whole inputs would not have.
fn delete_vanished(
    session: &mut Session,
    state: &State,
    subject: &GuardedModel,
    lists: &Lists,
    sql: &str,
    lossy_inputs: &[String],
) -> Result<()> {
    let (model, key) = (subject.model, subject.model.key());
    let vanished = Vanished::new(lists, &subject.relation, &key, sql);
    let is_in_doubt = !lossy_inputs.is_empty() || model.calls_is_incremental();
    let without_a_row = if is_in_doubt { vanished.count(&mut session.warehouse)? } else { 0 };
    if is_in_doubt && without_a_row == 0 {
        return Ok(());
    }
    let mut cause = String::new();
    if !lossy_inputs.is_empty() {
        for (input, feed) in &subject.record.feeds {
            let view = feed::view_name(state, session.warehouse.dialect, &subject.record.key, input);
            settle::spare(&mut session.warehouse, lists, &feed.by, &view)?;
        }
        cause = format!("the cause may be the rows that {} has lost", text::some_of(lossy_inputs));
    } else if is_in_doubt {
        let mut compiled = session.dbt.compile(std::slice::from_ref(&model.unique_id))?;
        let from_scratch = compiled.remove(&model.unique_id).context("dbt did not compile the model")?;
        settle::spare(&mut session.warehouse, lists, &key, &sql_text::subquery(&from_scratch))?;
        cause = "a rebuild would. Remove its is_incremental() filter, which hides changes, and replay it"
            .to_owned();
    }
    let deleted = vanished.delete(&mut session.warehouse)?;
    if without_a_row > deleted {
        let rows = text::count(without_a_row - deleted, "row");
        session.warn(&format!(
            "{}: left {rows} whose key the model no longer gives, since {cause}",
            model.label()
        ));
    }
    if deleted > 0 {
        let rows = text::count(deleted, "row");
        session.info(&format!("{}: deleted {rows} whose key the model no longer gives", model.label()));
    }
    Ok(())
}

/// Notes what has landed during the run. Returns whether Bronze has lost rows in that time.
fn count_again(
    session: &mut Session,
    state: &State,
    subject: &mut GuardedModel,
    open: &mut OpenRun,
) -> Result<bool> {
    let mut counted = counted::sights(session, state, subject, |key| open.counted.contains(key))?;
    counted::refresh(
        session,
        state,
        &mut counted,
        open.scratch.as_ref().is_some_and(|scratch| scratch.had_table),
    )?;
    counted.retain(|each| !each.is_noted(&subject.record));
    if counted.is_empty() {
        return Ok(false);
    }
    subject.ledger = ledger::read(&mut session.warehouse, state, &subject.record.key)?;
    let mut after = subject.ledger.clone();
    for each in &counted {
        after.insert(each.key.clone(), each.holding(session, subject)?.notes);
        subject.record.noted.insert(each.key.clone(), each.digest()?);
    }
    ledger::note(&mut session.warehouse, state, &subject.record.key, &subject.ledger, &after)?;
    let has_lost = lacks_more(&subject.ledger, &after);
    // The model may have read those rows before they went.
    open.scratch.iter_mut().for_each(|scratch| scratch.forgets_missing &= !has_lost);
    Ok(has_lost)
}

fn lacks_more(before: &Ledger, after: &Ledger) -> bool {
    let lacked = |input: &String, batch: &String| {
        before.get(input).and_then(|notes| notes.get(batch)).map_or(0, |note| note.missing())
    };
    after.iter().any(|(input, notes)| notes.iter().any(|(batch, note)| note.missing() > lacked(input, batch)))
}

fn undo_if_enforced(
    session: &mut Session,
    state: &State,
    subject: &GuardedModel,
    open: &OpenRun,
) -> Result<()> {
    if !open.scratch.as_ref().is_some_and(|scratch| scratch.is_enforced && scratch.had_table) {
        return Ok(());
    }
    let warehouse = &mut session.warehouse;
    let backups = backups::read(warehouse, state, Some(&subject.record.key))?;
    let outcome = match backups.iter().find(|backup| Some(&backup.name) == open.backup.as_ref()) {
        // Failing the hook rolls the rebuild back.
        _ if warehouse.dialect.capabilities().has_transactional_ddl
            && warehouse.in_transaction
            && !subject.model.is_microbatch() =>
        {
            "The table is as it was"
        }
        Some(backup) => {
            let current = models::read(warehouse, state, &subject.relation, &subject.model.unique_id)?;
            restore::put_back(warehouse, state, &subject.relation, backup, &current)?;
            "The table has been restored from its backup"
        }
        None => "There is no backup to restore, as bronze_backup_days is 0",
    };
    bail!(
        "refused: Bronze lost rows while {} was being rebuilt. {outcome}. Run bronzeguard check to see what is missing",
        subject.model.label()
    )
}
