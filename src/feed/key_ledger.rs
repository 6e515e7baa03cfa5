//! The queries that compare an input with its key ledger.

use super::{Input, Objects};
use crate::state::ledger::BatchEntries;
use crate::warehouse::old_keys::{named, names, same};
use crate::warehouse::sql_text::each;

pub(super) fn same_batch_and_key(input: &Input, left: &str, right: &str) -> String {
    format!("{left}.bg_batch is not distinct from {right}.bg_batch and {}", same(input.by.len(), left, right))
}

/// A select list for the batch, if the input has batches, and the key.
pub(super) fn identity_of(input: &Input) -> String {
    match &input.bronze {
        Some((batched, _)) => format!("{} as bg_batch, {}", batched.batch.quoted(), named(&input.by)),
        None => named(&input.by),
    }
}

/// What the rows of a key are hashed by.
#[derive(Clone)]
pub struct Hashing {
    pub aggregate: String,
    /// Hashes can be compared only if this is the same.
    pub basis: String,
}

/// The input's rows that match `filter`, as ledger rows.
pub(super) fn grouped(input: &Input, from: &str, filter: &str, hashing: Option<&Hashing>) -> String {
    let groups = input.by.len() + usize::from(input.bronze.is_some());
    format!(
        "select {identity}, count(*) as bg_rows, {hash} as bg_hash, {basis} as bg_basis
         from {from} where {filter} group by {groups}",
        identity = identity_of(input),
        hash = hashing.map_or("cast(null as bigint)", |hashing| &hashing.aggregate),
        basis = hashing.map_or_else(
            || "cast(null as varchar)".to_owned(),
            |hashing| input.dialect.literal(&hashing.basis)
        ),
        groups = each(groups, ", ", |n| (n + 1).to_string()),
    )
}

/// The ledger rows that Bronze has lost, each with how many of its rows are left. `None` if the
/// notes lack nothing. `join` narrows the ledger, known as `bg_ledger`.
pub fn missing(
    input: &Input,
    objects: &Objects,
    from: &str,
    notes: &BatchEntries,
    join: &str,
) -> Option<String> {
    let (batched, _) = input.bronze.as_ref().filter(|_| input.has_keys())?;
    let missing = || notes.iter().filter(|(_, note)| note.missing() > 0);
    missing().next()?;
    let shrunk = missing().filter(|(_, note)| note.rows_seen > 0).map(|(batch, _)| batch);
    Some(format!(
        "select bg_ledger.bg_batch, {key}, coalesce(bg_left.bg_rows, 0) as bg_rows
         from {ledger} as bg_ledger {join}
         left join ({left}) as bg_left on {same}
         where {is_lacking} and bg_ledger.bg_rows > coalesce(bg_left.bg_rows, 0)",
        key = names(input.by.len(), "bg_ledger."),
        ledger = objects.ledger,
        left = grouped(input, from, &batched.among(&batched.batch.quoted(), shrunk), None),
        same = same_batch_and_key(input, "bg_ledger", "bg_left"),
        is_lacking = batched.among("bg_ledger.bg_batch", missing().map(|(batch, _)| batch)),
    ))
}
