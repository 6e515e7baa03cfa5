//! Reading and writing the models' records.
//!
//! Each write is conditional on the revision that was read. On Snowflake an ordinary run inserts its writes
//! into `model_journal`, since UPDATEs of `models` would make all models queue for one lock.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};

use super::State;
use super::models::{ModelState, Size};
use crate::warehouse::parts::long_text;
use crate::warehouse::{Dialect, Relation, Row, Rows, Sql, Statement, Warehouse, sql};

/// A revision grows by this much, so that the macros, which add one to that in `models`, cannot overtake the journal.
const STEP: u64 = 1_000;

/// The format that brought the journal.
const SINCE_FORMAT: u64 = 3;

/// How a record in memory relates to the stored one. None of this is part of its JSON.
#[derive(Clone, Debug, Default)]
pub struct Storage {
    /// The table has run unguarded since the record was written. Only an UPDATE clears that.
    pub is_unwatched: bool,
    /// Two runs have put this revision in the journal at the same moment.
    pub is_contested: bool,
    /// The invocation whose writes may go to the journal.
    pub journals_for: Option<String>,
    /// What a hook has taken for granted. The next write checks it, which saves a round trip.
    pub premise: Option<Premise>,
}

#[derive(Clone, Debug)]
pub struct Premise {
    pub condition: Statement,
    /// The write also counts this table, and stores that as its size. The condition has it as `bg_counted_rows`.
    pub counted: Option<Relation>,
}

/// A premise did not hold, and nothing was written. The hook must look, and start again.
#[derive(Debug, thiserror::Error)]
#[error("the table, its inputs or its record changed while it ran")]
pub struct Outdated;

/// Whether a journal may have newer records than `models`.
pub fn has_journal(state: &State, dialect: Dialect) -> bool {
    dialect.capabilities().has_other_writers && (!state.exists || state.format >= SINCE_FORMAT)
}

/// SQL for `models` as it would be with the journal moved into it.
pub fn current(state: &State, dialect: Dialect) -> Statement {
    sql!(current_models, state, has_journal = has_journal(state, dialect))
}

/// A condition that none of these tables is in the middle of a run, or has lost its record.
pub fn are_finished(state: &State, dialect: Dialect, keys: &BTreeSet<&String>) -> Statement {
    sql!(are_finished, models = current(state, dialect), keys, count = keys.len())
}

/// A condition that nobody has written this record since it was read or saved.
pub fn is_current(state: &State, dialect: Dialect, record: &ModelState) -> Statement {
    sql!(is_current, models = current(state, dialect), key = record.key, revision = record.revision)
}

/// A table's record, or a blank one if it has none.
pub fn read(
    warehouse: &mut Warehouse,
    state: &State,
    table: &Relation,
    unique_id: &str,
) -> Result<ModelState> {
    let key = state.key(table);
    Ok(ModelState::among(&read_some(warehouse, state, Some(&[&key]))?, key, unique_id))
}

/// By table key: those named, or all.
pub fn read_some(
    warehouse: &mut Warehouse,
    state: &State,
    keys: Option<&[&str]>,
) -> Result<BTreeMap<String, ModelState>> {
    Ok(read_with(warehouse, state, keys, &[])?.0)
}

/// Also answers other questions, which saves their round trips. Each is a column, with its name, in every row of the
/// answer. So there is no answer if there is no record.
pub fn read_with(
    warehouse: &mut Warehouse,
    state: &State,
    keys: Option<&[&str]>,
    questions: &[Statement],
) -> Result<(BTreeMap<String, ModelState>, Rows)> {
    let mut records = BTreeMap::new();
    if !state.exists || keys.is_some_and(<[_]>::is_empty) {
        return Ok((records, Rows::default()));
    }
    let table = state.table("models");
    let rows =
        warehouse.run(sql!(read_models, models = current(state, warehouse.dialect), keys, questions))?;
    for row in rows.iter() {
        let key: String = row.get("table_key")?;
        let record = decode(&row).with_context(|| format!("the row for {key} in {table} is damaged"))?;
        if records.insert(key.clone(), record).is_some() {
            bail!("{table} has two rows for {key}. Delete the one with the lower revision");
        }
    }
    Ok((records, rows))
}

/// The question for [`read_with`] whose answer is `counted_rows`.
pub fn count_of(table: &Relation) -> Statement {
    sql!(counted_rows, table)
}

fn decode(row: &Row) -> Result<ModelState> {
    let mut record = ModelState::from_stored(row.get("record")?)?;
    record.key = row.get("table_key")?;
    record.unique_id = row.get("unique_id")?;
    record.revision = row.get("revision")?;
    record.storage.is_contested = row.get::<u64>("writers")? > 1;
    record.storage.is_unwatched = row.get("unwatched")?;
    if !row.get::<bool>("is_claimed")? {
        record.claim = None;
    }
    if record.storage.is_unwatched {
        record.covered_inputs.clear();
        record.recorded_counts.clear();
        record.intake.uncheck();
        record.guarded_since = None;
        record.size = None;
        record.inputs.retain(|_, input| input.lost_rows > 0);
    }
    Ok(record)
}

/// By unique id, the key of the table that each of a target's models was last built in.
pub fn last_tables(
    warehouse: &mut Warehouse,
    state: &State,
    target: &str,
) -> Result<BTreeMap<String, String>> {
    let mut records: Vec<ModelState> = read_some(warehouse, state, None)?.into_values().collect();
    records.retain(|record| record.built && record.target == target);
    records.sort_by_key(|record| record.last_success.as_ref().map(|success| success.at));
    Ok(records.into_iter().map(|record| (record.unique_id, record.key)).collect())
}

pub fn keys(warehouse: &mut Warehouse, state: &State) -> Result<BTreeSet<String>> {
    if !state.exists {
        return Ok(BTreeSet::new());
    }
    warehouse.select(sql!(list_models, state), |row| row.get("table_key"))
}

pub fn save(warehouse: &mut Warehouse, state: &State, record: &mut ModelState) -> Result<()> {
    if !try_save(warehouse, state, record)? {
        return Err(is_taken(record));
    }
    Ok(())
}

pub fn is_taken(record: &ModelState) -> anyhow::Error {
    anyhow::anyhow!("another run is working on {} at this moment. Run again when it has finished", record.key)
}

/// Whether a write of this record could go to the journal.
pub fn can_journal(state: &State, dialect: Dialect, record: &ModelState) -> bool {
    has_journal(state, dialect) && record.revision > 0 && !record.storage.is_unwatched
}

/// Writes the record, unless someone else has since it was read. Fails with [`Outdated`] if it has a premise.
pub fn try_save(warehouse: &mut Warehouse, state: &State, record: &mut ModelState) -> Result<bool> {
    let premise = record.storage.premise.take();
    let counted = premise.as_ref().and_then(|premise| premise.counted.clone());
    let json = json_of(record, counted.is_some())?;
    let premise = premise.map(|premise| premise.condition);
    let ModelState { key, unique_id, revision, storage, .. } = &*record;
    let (has_journal, unfinished) = (has_journal(state, warehouse.dialect), record.open.is_some());
    let claimed_by = record.claim.as_ref().map(|claim| &claim.invocation);
    let written_by = storage.journals_for.as_ref().filter(|_| can_journal(state, warehouse.dialect, record));
    // An UPDATE outranks a journal entry that is inserted at the same moment.
    let next = revision + if written_by.is_some() { STEP } else { 2 * STEP };
    let statement = if *revision == 0 {
        sql!(insert_model, state, key, unique_id, next, unfinished, claimed_by, json)
    } else if written_by.is_some() {
        sql!(
            journal_model,
            state,
            key,
            unique_id,
            revision,
            next,
            unfinished,
            claimed_by,
            written_by,
            json,
            counted,
            premise
        )
    } else {
        let was_unwatched = storage.is_unwatched;
        sql!(
            update_model,
            state,
            key,
            unique_id,
            revision,
            next,
            unfinished,
            claimed_by,
            json,
            counted,
            premise,
            has_journal,
            was_unwatched
        )
    };
    let is_saved = warehouse.count(statement)? == 1;
    if is_saved {
        record.revision = next;
        record.storage.is_unwatched = false;
    } else if premise.is_some() {
        return Err(Outdated.into());
    }
    Ok(is_saved)
}

/// SQL for the record's text, with what the write counts as its size if `is_counted`.
fn json_of(record: &ModelState, is_counted: bool) -> Result<Statement> {
    let Some(size) = record.size.as_ref().filter(|_| is_counted) else {
        return Ok(sql!(record_text, start = long_text(&record.to_stored()?.to_string()), end = false));
    };
    let marked = ModelState { size: Some(Size { rows: u64::MAX, ..size.clone() }), ..record.clone() };
    let (text, field) = (marked.to_stored()?.to_string(), r#""size":{"rows":"#);
    let (start, end) = text.split_once(&format!("{field}{}", u64::MAX)).context("the record has no size")?;
    Ok(sql!(record_text, start = long_text(&format!("{start}{field}")), end = long_text(end)))
}

/// Takes an entry that has not held out of the journal again.
pub fn withdraw(warehouse: &mut Warehouse, state: &State, record: &ModelState) -> Result<()> {
    let ModelState { key, revision, storage, .. } = record;
    warehouse.execute(sql!(withdraw_entry, state, key, revision, written_by = storage.journals_for))
}

/// Says that a run is about to change the table without keeping its ledger.
pub fn mark_unwatched(warehouse: &mut Warehouse, state: &State, key: &str) -> Result<()> {
    warehouse.execute(sql!(mark_unwatched, state, key))
}

/// Ends an invocation: frees its claims, and moves what it wrote in the journal to `models`.
pub fn release_claims(warehouse: &mut Warehouse, state: &State, invocation: &str) -> Result<()> {
    let models = current(state, warehouse.dialect);
    warehouse.execute(sql!(release_claims, state, models, invocation))?;
    if has_journal(state, warehouse.dialect) {
        warehouse.execute(sql!(trim_journal, state))?;
    }
    Ok(())
}

/// With its batch ledger.
pub fn remove(warehouse: &mut Warehouse, state: &State, key: &str) -> Result<()> {
    warehouse.transaction(|warehouse| {
        super::ledger::remove(warehouse, state, key)?;
        if has_journal(state, warehouse.dialect) {
            warehouse.execute(sql!(delete_model, table = Sql(state.table("model_journal")), key))?;
        }
        warehouse.execute(sql!(delete_model, table = Sql(state.table("models")), key))
    })
}
