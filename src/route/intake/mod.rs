//! Whether a table has taken a batch in. A batch is in doubt from the moment that it enters the batch
//! ledger, and only positive evidence clears it.

mod periods;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;

use jiff::{SignedDuration, Timestamp};

pub use periods::{carry_doubts, doubt_periods};

use crate::project::batches::{BatchCount, NO_BATCH};
use crate::state::intake::{Doubt, Intake, Knowledge, Reason};
use crate::state::ledger::{BatchEntries, BatchEntry};

/// Compares two batch ids as their column's type does.
pub type Order<'a> = &'a dyn Fn(&str, &str) -> Ordering;

/// How the run that has just succeeded read an input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    /// There was no run: `init` is looking at a table as it stands.
    NoRun,
    /// Through `read()`. By key, it has served every batch of the ledger. Otherwise only those that arrived.
    Served {
        by_key: bool,
    },
    /// From scratch, or with no filter.
    Everything,
    Filtered(Filter),
    /// `until` is exclusive.
    Windows {
        from: Timestamp,
        until: Timestamp,
    },
}

/// What an incremental run's SQL goes by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Filter {
    /// It takes the rows that were loaded after the table's own.
    LoadTime,
    /// It carries on from something else in its own table, such as the highest batch id.
    OwnTable,
    /// It does not look at its own table. It may take the last three days, or the batch that a var names.
    Elsewhere,
}

/// What the warehouse shows of one batch. `None` is "cannot tell".
#[derive(Clone, Copy, Debug, Default)]
pub struct Evidence {
    /// The table has rows of the batch as it is now.
    pub holds: Option<bool>,
    /// The table has rows of this batch or of a later one.
    pub has_reached: Option<bool>,
    /// The table has a row for each of the batch's keys, so later batches may have replaced its rows.
    pub has_every_key: bool,
    /// A `table` model between Bronze and this one is not known to have the batch.
    pub is_held_up: bool,
    pub has_protected_key: bool,
    /// The batch was in the ledger before, with other rows.
    pub has_grown: bool,
    /// For a microbatch model, the batch's first and last event from `begin` on.
    pub events: Option<(Timestamp, Timestamp)>,
    /// The table has rows for each day of those events.
    pub has_every_day: bool,
}

/// The decision. `None` where the table has taken the batch in, and otherwise why it is still in doubt.
pub fn remaining_doubt(reason: Reason, reading: Reading, evidence: &Evidence) -> Option<Reason> {
    let is_in_order =
        matches!(reason, Reason::Due | Reason::Unreached | Reason::Unrecorded { is_in_order: true });
    let may_be_replaced = evidence.holds != Some(false) || evidence.has_every_key;
    match (reading, reason) {
        (Reading::Served { .. }, _) if evidence.has_protected_key => Some(Reason::Protected),
        (_, Reason::Edited) => Some(reason),
        (
            Reading::Served { by_key: false },
            Reason::Missed | Reason::Unproven | Reason::Sampled | Reason::Replaced | Reason::Skipped { .. },
        ) => Some(reason),
        (Reading::Served { .. }, _) => None,
        (Reading::Windows { from, until }, _) => outside_windows(reason, from, until, evidence),
        // Some of a batch's rows are no proof where a sample may have brought them.
        (
            Reading::NoRun | Reading::Filtered(_),
            Reason::Sampled | Reason::Protected | Reason::Replaced | Reason::Skipped { .. },
        ) => Some(reason),
        (_, _) if evidence.holds == Some(true) && reason != Reason::Sampled => None,

        (Reading::NoRun, _) if is_in_order && evidence.has_reached == Some(true) && may_be_replaced => None,
        (Reading::NoRun, _) => Some(reason),
        (_, _) if evidence.is_held_up => Some(reason),
        (Reading::Everything, _) if evidence.has_reached == Some(false) => Some(Reason::Unreached),
        (Reading::Everything, _) => None,

        (_, Reason::Unrecorded { .. }) if is_in_order && evidence.has_reached == Some(false) => {
            Some(Reason::Unreached)
        }
        (_, Reason::Unrecorded { .. }) if !may_be_replaced => Some(Reason::Unproven),
        (Reading::Filtered(Filter::LoadTime), Reason::Unrecorded { .. }) => None,
        (Reading::Filtered(Filter::LoadTime), Reason::Late { has_newest_load: true }) => None,
        (_, _) if is_in_order && evidence.has_reached == Some(false) => Some(Reason::Unreached),
        (Reading::Filtered(Filter::Elsewhere), _) if is_in_order && !may_be_replaced => {
            Some(Reason::Unproven)
        }
        // A filter on the period itself would pass over the rest of one that it has begun.
        (Reading::Filtered(Filter::OwnTable), Reason::Due)
            if evidence.has_grown && evidence.holds == Some(false) =>
        {
            Some(Reason::Unproven)
        }
        (_, _) if is_in_order => None,

        (Reading::Filtered(Filter::Elsewhere), Reason::Late { .. }) if evidence.holds.is_none() => {
            Some(Reason::Unproven)
        }
        (_, Reason::Late { .. } | Reason::Missed) => Some(Reason::Missed),
        (_, _) => Some(Reason::Unproven),
    }
}

/// Several runs may cover a batch between them, so the doubt keeps the part that is left.
fn outside_windows(reason: Reason, from: Timestamp, until: Timestamp, evidence: &Evidence) -> Option<Reason> {
    // The model wants no event from before its `begin`.
    let (mut first, mut last) = evidence.events?;
    let is_shown = match reason {
        Reason::Unreached => true,
        Reason::Unrecorded { is_in_order } => evidence.holds.unwrap_or(is_in_order),
        _ => false,
    };
    if is_shown && evidence.has_every_day {
        return None;
    }
    if evidence.is_held_up && evidence.holds != Some(true) {
        return Some(reason);
    }
    if let Reason::OutsideWindows { first: left_first, last: left_last } = reason {
        first = left_first.max(first);
        last = left_last;
    }
    let covers = |moment: Timestamp| from <= moment && moment < until;
    match (covers(first), covers(last)) {
        // dbt runs the post-hook even if a window has failed. A late batch's day has other rows anyway.
        (true, true) if matches!(reason, Reason::OutsideWindows { .. }) && evidence.holds == Some(false) => {
            Some(Reason::OutsideWindows { first, last })
        }
        (true, true) if evidence.has_every_day => None,
        (true, true) => Some(Reason::Unreached),
        _ if reason == Reason::Unreached => Some(reason),
        (true, false) => Some(Reason::OutsideWindows { first: until, last }),
        (false, true) => Some(Reason::OutsideWindows { first, last: from - SignedDuration::from_nanos(1) }),
        (false, false) => Some(Reason::OutsideWindows { first, last }),
    }
}

/// Whether `own`, the table's rows of a batch, show that it has taken in the batch as `entry` describes it.
pub fn holds(doubt: &Doubt, entry: &BatchEntry, own: Option<&BatchCount>) -> Option<bool> {
    let Some(own) = own else { return Some(false) };
    let times = Option::zip(own.span, entry.span);
    let has_all_rows = own.rows >= entry.rows_seen;
    let Some((rows_before, newest_before)) = doubt.before else {
        let is_unrecorded = matches!(doubt.reason, Reason::Unrecorded { .. } | Reason::Unproven);
        return match times {
            Some((own, bronze)) if is_unrecorded => Some(own.1 == bronze.1),
            // It may have grown since the table read it, unless all of it came in one load.
            None if is_unrecorded => Some(has_all_rows || entry.span.is_some_and(|span| span.0 == span.1)),
            // A filter on the load time may have cut off the oldest rows.
            Some((own, bronze)) if doubt.reason != (Reason::Late { has_newest_load: true }) => {
                Some(own.0 == bronze.0)
            }
            _ => Some(true),
        };
    };
    match times {
        Some((own, bronze)) if Some(bronze.1) > newest_before => {
            Some(Some(own.1) > newest_before && (has_all_rows || doubt.reason != Reason::Missed))
        }
        Some((own, bronze)) if own.1 != bronze.1 => Some(false),
        _ if rows_before == entry.rows_seen => None,
        _ => Some(own.rows == entry.rows_seen),
    }
}

/// Doubts each batch of `input` that is new or changed, now that its ledger goes from `before` to `after`.
pub fn doubt_changes(
    intake: &mut Intake,
    input: &str,
    before: &BatchEntries,
    after: &BatchEntries,
    order: Order,
) {
    if intake.inputs.get(input) == Some(&Knowledge::Sampled) {
        intake.inputs.insert(input.to_owned(), Knowledge::Checked);
        intake.doubts.extend(after.keys().map(|batch| Doubt::new(input, batch, Reason::Sampled)));
        return;
    }
    if before.is_empty() && !intake.is_checked(input) {
        return;
    }
    let highest = before.keys().filter(|batch| has_rank(batch)).max_by(|a, b| order(a, b));
    let last_load = before.values().filter_map(|entry| Some(entry.span?.1)).max();
    let mut doubts = intake.take(input);
    for (batch, entry) in after {
        let earlier = before.get(batch);
        if entry.rows_seen == 0 {
            doubts.remove(batch);
            continue;
        }
        if earlier.is_some_and(|earlier| !has_changed(earlier, entry)) {
            continue;
        }
        let is_all_newer = entry.span.is_some_and(|(oldest, _)| Some(oldest) > last_load);
        let mut doubt = Doubt::new(input, batch, Reason::Late { has_newest_load: is_all_newer });
        if let Some(earlier) = earlier {
            doubt.before = Some((earlier.rows_seen, earlier.span.map(|span| span.1)));
            if entry.reloads == earlier.reloads {
                let has_newest_load = entry.span.is_some_and(|(_, newest)| Some(newest) > last_load);
                doubt.reason = Reason::Late { has_newest_load };
                // The rows that it had are still there, and taking in the new ones says nothing of them.
                if let Some(old) = doubts.get(batch)
                    && matches!(
                        old.reason,
                        Reason::Missed
                            | Reason::Edited
                            | Reason::Replaced
                            | Reason::Unproven
                            | Reason::Sampled
                            | Reason::Skipped { .. }
                            | Reason::Late { has_newest_load: false }
                    )
                {
                    let is_lasting = matches!(
                        old.reason,
                        Reason::Edited | Reason::Replaced | Reason::Sampled | Reason::Skipped { .. }
                    );
                    doubt.reason = if is_lasting { old.reason } else { Reason::Missed };
                }
            }
        } else if is_all_newer || entry.span.is_none() {
            let is_highest = !has_rank(batch) || highest.is_none_or(|highest| order(batch, highest).is_gt());
            if is_highest {
                doubt.reason = Reason::Due;
            }
        }
        doubts.insert(batch.clone(), doubt);
    }
    intake.doubts.extend(doubts.into_values());
}

/// For a batch that has other rows in the place of some that were read. No row of the table shows that it has those.
pub fn doubt_rewritten(intake: &mut Intake, input: &str, batch: &str, entry: &BatchEntry) {
    intake.doubts.retain(|doubt| doubt.input != input || doubt.batch != batch);
    let before = Some((entry.rows_seen, entry.span.map(|(_, newest)| newest)));
    intake.doubts.push(Doubt { before, ..Doubt::new(input, batch, Reason::Missed) });
}

/// A doubt for each batch that Bronze holds. One is out of order if a batch with a higher id was loaded first.
pub fn doubt_all(input: &str, entries: &BatchEntries, order: Order) -> Vec<Doubt> {
    let mut batches: Vec<(&String, &BatchEntry)> = entries.iter().collect();
    batches.sort_by(|a, b| order(b.0, a.0));
    let mut first_higher_load = Timestamp::MAX;
    let mut doubts = Vec::new();
    for (batch, entry) in batches {
        let mut is_in_order = true;
        if let Some((oldest, newest)) = entry.span
            && has_rank(batch)
        {
            is_in_order = newest <= first_higher_load;
            first_higher_load = first_higher_load.min(oldest);
        }
        if entry.rows_seen > 0 {
            doubts.push(Doubt::new(input, batch, Reason::Unrecorded { is_in_order }));
        }
    }
    doubts
}

fn has_changed(before: &BatchEntry, after: &BatchEntry) -> bool {
    let is_rewritten = after.rows_seen == before.rows_seen
        && before.hash.is_some()
        && after.hash.is_some()
        && after.hash != before.hash;
    is_rewritten
        || after.rows_seen > before.rows_seen
        || (after.span, &after.load_id, after.reloads) != (before.span, &before.load_id, before.reloads)
}

/// A UUID or a digest says nothing about which batch came first.
pub fn has_rank(batch: &str) -> bool {
    let is_random = batch.len() >= 16
        && batch.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
        && batch.contains(|c: char| c.is_ascii_alphabetic());
    !is_random && batch != NO_BATCH
}

impl Filter {
    /// `mentions` is the SQL that comes before each mention of the model's own table.
    pub fn of(mentions: &[&str], timestamp_column: Option<&str>) -> Self {
        let column = timestamp_column.map(|column| column.trim_matches('"'));
        Self::by(mentions, &|name| column.is_some_and(|column| name.eq_ignore_ascii_case(column)))
    }

    pub fn by(mentions: &[&str], is_load_time: &dyn Fn(&str) -> bool) -> Self {
        let compares_load_time = |sql: &&str| {
            let Some((left, _)) = sql.rsplit_once('>') else { return false };
            let name = left
                .trim_end()
                .trim_end_matches('"')
                .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
                .next();
            name.is_some_and(is_load_time)
        };
        if mentions.is_empty() {
            Self::Elsewhere
        } else if mentions.iter().all(compares_load_time) {
            Self::LoadTime
        } else {
            Self::OwnTable
        }
    }
}
