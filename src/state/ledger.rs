//! The batch ledger: what each table has read since it was last built from scratch.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;

use super::State;
use crate::warehouse::{ColumnKind, Warehouse};

/// Well under Snowflake's limits on a statement's length and on a VALUES list.
const ROWS_PER_INSERT: usize = 2_000;
const COLUMNS: &str =
    "input_key, batch, entry, rows_read, rows_seen, oldest, newest, content_hash, load_id, reloads";

/// One input's batches, by batch id.
pub type BatchEntries = BTreeMap<String, BatchEntry>;

/// One table's ledger, by the state's key for each input.
pub type Ledger = BTreeMap<String, BatchEntries>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BatchEntry {
    /// How many of the batch's rows the table may reflect.
    pub rows_read: u64,
    /// How many Bronze held at the last look. Fewer than were read means that some are missing.
    pub rows_seen: u64,
    /// The range of the timestamp column over the rows read.
    pub span: Option<(Timestamp, Timestamp)>,
    pub hash: Option<String>,
    pub load_id: Option<String>,
    pub reloads: u64,
}

impl BatchEntry {
    pub fn missing(&self) -> u64 {
        self.rows_read.saturating_sub(self.rows_seen)
    }
}

pub fn read(warehouse: &mut Warehouse, state: &State, table_key: &str) -> Result<Ledger> {
    Ok(read_each(warehouse, state, &[table_key])?.remove(table_key).unwrap_or_default())
}

/// By table key.
pub fn read_each(
    warehouse: &mut Warehouse,
    state: &State,
    table_keys: &[&str],
) -> Result<BTreeMap<String, Ledger>> {
    let mut ledgers: BTreeMap<String, Ledger> = BTreeMap::new();
    if !state.exists || table_keys.is_empty() {
        return Ok(ledgers);
    }
    let dialect = warehouse.dialect;
    let rows = warehouse.run(&format!(
        "select table_key, input_key, batch, rows_read, rows_seen, {oldest} as oldest_text,
                {newest} as newest_text, content_hash, load_id, reloads
         from {ledger} where table_key in ({keys}) order by entry",
        oldest = dialect.text("oldest", ColumnKind::Time),
        newest = dialect.text("newest", ColumnKind::Time),
        ledger = state.table("batch_ledger"),
        keys = dialect.literals(table_keys),
    ))?;
    for row in rows.iter() {
        let note = BatchEntry {
            rows_read: row.number(3)?,
            rows_seen: row.number(4)?,
            span: row.optional_time(5)?.zip(row.optional_time(6)?),
            hash: row.optional(7).map(str::to_owned),
            load_id: row.optional(8).map(str::to_owned),
            reloads: row.number(9)?,
        };
        let ledger = ledgers.entry(row.text(0)?.to_owned()).or_default();
        ledger.entry(row.text(1)?.to_owned()).or_default().insert(row.text(2)?.to_owned(), note);
    }
    Ok(ledgers)
}

/// Writes the notes of `after` that differ from `before`. It removes no batch.
pub fn note(
    warehouse: &mut Warehouse,
    state: &State,
    table_key: &str,
    before: &Ledger,
    after: &Ledger,
) -> Result<()> {
    let dialect = warehouse.dialect;
    let (table, key) = (state.table("batch_ledger"), dialect.literal(table_key));
    let entry = state.now().as_microsecond();
    let mut values = Vec::new();
    let mut outdated = Vec::new();
    for (input, notes) in after {
        let mut rewritten = Vec::new();
        for (batch, note) in notes {
            let earlier = before.get(input).and_then(|notes| notes.get(batch));
            if earlier == Some(note) {
                continue;
            }
            rewritten.extend(earlier.map(|_| batch));
            let time = |moment: Option<Timestamp>| {
                dialect.optional_literal(moment.map(|at| at.strftime("%F %T%.f").to_string()).as_deref())
            };
            values.push(format!(
                "({key}, {}, {entry}, {}, {}, {}, {}, {}, {}, {})",
                dialect.literals([input, batch]),
                note.rows_read,
                note.rows_seen,
                time(note.span.map(|span| span.0)),
                time(note.span.map(|span| span.1)),
                dialect.optional_literal(note.hash.as_deref()),
                dialect.optional_literal(note.load_id.as_deref()),
                note.reloads,
            ));
        }
        for batches in rewritten.chunks(ROWS_PER_INSERT) {
            outdated.push(format!(
                "input_key = {} and batch in ({})",
                dialect.literal(input),
                dialect.literals(batches)
            ));
        }
    }
    for rows in values.chunks(ROWS_PER_INSERT) {
        warehouse.run(&format!("insert into {table} (table_key, {COLUMNS}) values {}", rows.join(", ")))?;
    }
    // Inserting first means that a crash leaves two entries for a batch, never none.
    for batches in outdated {
        warehouse.run(&format!(
            "delete from {table} where table_key = {key} and entry <> {entry} and {batches}"
        ))?;
    }
    Ok(())
}

/// After a rebuild the table reflects only what Bronze held at the last look.
pub fn forget_missing(
    warehouse: &mut Warehouse,
    state: &State,
    table_key: &str,
    inputs: &[&str],
) -> Result<()> {
    let before = read(warehouse, state, table_key)?;
    let mut after = before.clone();
    for note in after.values_mut().flat_map(BTreeMap::values_mut) {
        note.rows_read = note.rows_seen;
    }
    note(warehouse, state, table_key, &before, &after)?;
    let unread = |(input, notes): (&String, &BatchEntries)| {
        !inputs.contains(&input.as_str()) || notes.values().any(|note| note.rows_read == 0)
    };
    if after.iter().any(unread) {
        let dialect = warehouse.dialect;
        warehouse.run(&format!(
            "delete from {} where table_key = {} and (rows_read = 0 or input_key not in ({}))",
            state.table("batch_ledger"),
            dialect.literal(table_key),
            dialect.literals(inputs.iter().chain(&[""])),
        ))?;
    }
    Ok(())
}

pub fn remove(warehouse: &mut Warehouse, state: &State, table_key: &str) -> Result<()> {
    state.delete_rows_of(warehouse, "batch_ledger", table_key)
}

/// Gives `to`, which must have no ledger, a copy of `from`'s.
pub fn copy(warehouse: &mut Warehouse, state: &State, from: &str, to: &str) -> Result<()> {
    let (table, dialect) = (state.table("batch_ledger"), warehouse.dialect);
    warehouse.run(&format!(
        "insert into {table} (table_key, {COLUMNS}) select {}, {COLUMNS} from {table} where table_key = {}",
        dialect.literal(to),
        dialect.literal(from)
    ))?;
    Ok(())
}
