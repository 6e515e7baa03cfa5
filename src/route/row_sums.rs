//! Whether a batch still has the very rows that a table read.
//!
//! An update, or a late row in a lost row's place, leaves the count and the load times as they were. So the ledger has a
//! sum of the hashes of each batch's rows. An ordinary run only adds the new rows to it. Whatever is about to remove rows
//! works the sum out again.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::changes::{Change, Update};
use crate::state::ledger::BatchEntry;
use crate::state::row_sum::{Content, MODULUS, RowSum};

/// The batches whose sums are worked out again.
#[derive(Clone, Debug, PartialEq)]
pub enum Recheck {
    None,
    /// Those that may have events from this time on.
    LoadedSince(Timestamp),
    Only(BTreeSet<String>),
    /// All, apart from those of an input that has a key ledger. That is all that a verdict needs.
    WithoutKeyLedger,
    All,
}

impl Recheck {
    pub fn covers(&self, batch: &str, entry: &BatchEntry) -> bool {
        match self {
            Self::None => false,
            Self::LoadedSince(moment) => entry.span.is_none_or(|(_, newest)| newest >= *moment),
            Self::Only(batches) => batches.contains(batch),
            Self::WithoutKeyLedger | Self::All => true,
        }
    }
}

/// What has to be summed of one batch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// All of it, with nothing to compare that with.
    Start(Content),
    /// The rows that were loaded after this time.
    Add(RowSum, Timestamp),
    /// All of it, and apart from that the rows that were loaded after this time, if it has any.
    Compare(RowSum, Option<Timestamp>),
}

/// Some rows of one batch, as they are now.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Summed {
    pub rows: u64,
    pub sum: RowSum,
}

/// `before` is the ledger's entry. `None` where its sum stands as it is.
pub fn step(before: Option<&BatchEntry>, update: Option<&Update>, is_rechecked: bool) -> Option<Step> {
    let change = update.map_or(Change::NothingNew, |update| update.change);
    let Some(before) = before.filter(|_| change != Change::Reloaded) else {
        return Some(Step::Start(Content::Intact));
    };
    let now = update.map_or(before, |update| &update.entry);
    let has_late_rows = change == Change::Amended && update.is_some_and(|update| update.returned.is_none());
    let content = if has_late_rows { Content::Unproven } else { Content::Intact };
    let Some(sum) = before.row_sum else { return Some(Step::Start(content)) };
    if change == Change::Amended || now.missing() != before.missing() {
        return Some(Step::Start(content.max(sum.content)));
    }
    let appended_after = if let Change::Appended(moment) = change { Some(moment) } else { None };
    match appended_after {
        _ if sum.basis == 0 => Some(Step::Start(sum.content.max(Content::Unproven))),
        _ if is_rechecked => Some(Step::Compare(sum, appended_after)),
        Some(moment) => Some(Step::Add(sum, moment)),
        None => None,
    }
}

/// The batch's sum after a step.
pub struct Outcome {
    pub sum: RowSum,
    /// This step has found it so.
    pub is_rewritten: bool,
}

/// `rows` are those that the ledger had of the batch, and those that it has now.
/// `may_look_different` says whether rows can read otherwise than an earlier role read them, without having changed.
pub fn outcome(
    step: Step,
    [rows_before, rows]: [u64; 2],
    [all, newer]: [Summed; 2],
    may_look_different: impl FnOnce(bool) -> bool,
) -> Outcome {
    let with =
        |sum: RowSum, content: Content| Outcome { sum: RowSum { content, ..sum }, is_rewritten: false };
    let added = |earlier: RowSum| (earlier.sum + newer.sum.sum) % MODULUS;
    // Rows that land between the count and the sum are left to the next count.
    let current = if all.rows == rows { all.sum } else { all.sum.outdated() };
    match step {
        Step::Start(content) => with(current, content),
        Step::Add(earlier, _) => {
            let is_alike = (earlier.basis, earlier.role) == (newer.sum.basis, newer.sum.role);
            match is_alike && rows_before + newer.rows == rows {
                true => with(RowSum { sum: added(earlier), ..earlier }, earlier.content),
                false => with(earlier.outdated(), earlier.content),
            }
        }
        Step::Compare(earlier, _) => {
            let is_comparable = current.basis == earlier.basis && rows_before + newer.rows == rows;
            if is_comparable && current.sum == added(earlier) {
                with(current, earlier.content)
            } else if !is_comparable || may_look_different(current.role != earlier.role) {
                with(current, earlier.content.max(Content::Unproven))
            } else {
                Outcome { is_rewritten: true, ..with(current, Content::Rewritten) }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const READ: RowSum = RowSum { columns: 3, basis: 7, role: 1, sum: 100, content: Content::Intact };
    const THEN: Timestamp = Timestamp::UNIX_EPOCH;

    fn entry(rows_read: u64, rows_seen: u64, row_sum: Option<RowSum>) -> BatchEntry {
        BatchEntry { rows_read, rows_seen, row_sum, ..BatchEntry::default() }
    }

    #[test]
    fn an_ordinary_run_sums_only_what_is_new() {
        let (intact, unproven) = (Some(Step::Start(Content::Intact)), Some(Step::Start(Content::Unproven)));
        for (stored, change, now, is_rechecked, expected) in [
            (Some(READ), Change::NothingNew, [10, 10], false, None),
            (Some(READ), Change::NothingNew, [10, 10], true, Some(Step::Compare(READ, None))),
            (Some(READ), Change::Appended(THEN), [12, 12], false, Some(Step::Add(READ, THEN))),
            (Some(READ), Change::Appended(THEN), [12, 12], true, Some(Step::Compare(READ, Some(THEN)))),
            (Some(READ), Change::Amended, [11, 11], false, unproven),
            (Some(READ), Change::Reloaded, [4, 4], true, intact),
            (Some(READ), Change::NothingNew, [10, 4], true, intact),
            (Some(READ.outdated()), Change::NothingNew, [10, 10], false, unproven),
            (None, Change::NothingNew, [10, 10], false, intact),
        ] {
            let update = Update::new(change, entry(now[0], now[1], None));
            assert_eq!(
                step(Some(&entry(10, 10, stored)), Some(&update), is_rechecked),
                expected,
                "{change:?}"
            );
        }
    }

    #[test]
    fn only_a_sum_of_the_same_kind_accuses() {
        let newer = Summed { rows: 2, sum: RowSum { sum: 5, ..READ } };
        for (now, rows, is_masked, expected) in [
            (RowSum { sum: 105, ..READ }, 12, false, Content::Intact),
            (RowSum { sum: 106, ..READ }, 12, true, Content::Rewritten),
            (RowSum { sum: 106, role: 2, ..READ }, 12, false, Content::Rewritten),
            (RowSum { sum: 106, role: 2, ..READ }, 12, true, Content::Unproven),
            (RowSum { sum: 106, basis: 8, ..READ }, 12, false, Content::Unproven),
            (RowSum { sum: 106, ..READ }, 13, false, Content::Unproven),
        ] {
            let all = Summed { rows, sum: now };
            let found = outcome(Step::Compare(READ, Some(THEN)), [10, 12], [all, newer], |is_other_role| {
                is_other_role && is_masked
            });
            assert_eq!(found.sum.content, expected);
            assert_eq!(found.sum.to_string().parse::<RowSum>().unwrap(), found.sum);
        }
    }
}
