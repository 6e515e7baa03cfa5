//! Years of hourly batches are too many to list in a statement, but they come in long runs.
//!
//! With the batches 1, 2, 3, 5, 8 and 9 known, the list 1, 2, 3, 5, 9 is the run from 1 to 5, and 9.
//! Those that are too scattered for that go ahead of their statement, as `warehouse::parts`.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use crate::project::batches::NO_BATCH;
use crate::state::ledger::BatchEntries;

/// A list of no more ids than this is written out.
pub const MOST_LISTED: usize = 200;

/// The ledgers that, between them, have every batch.
#[derive(Clone, Debug, Default)]
pub struct Known(pub(super) Vec<BatchEntries>);

impl Known {
    /// The first and last id of each run of `wanted` that no other batch interrupts. `None` if that is no short list.
    pub fn runs<'a>(
        &'a self,
        wanted: &[&'a str],
        order: impl Fn(&str, &str) -> Ordering,
    ) -> Option<Vec<(&'a str, &'a str)>> {
        if self.0.is_empty() || wanted.len() <= MOST_LISTED {
            return None;
        }
        let known = self.0.iter().flat_map(|entries| entries.keys()).map(String::as_str);
        let found = runs(wanted, known.filter(|id| *id != NO_BATCH), order);
        (2 * found.len() <= MOST_LISTED).then_some(found)
    }
}

fn runs<'a>(
    wanted: &[&'a str],
    known: impl Iterator<Item = &'a str>,
    order: impl Fn(&str, &str) -> Ordering,
) -> Vec<(&'a str, &'a str)> {
    let wanted = BTreeSet::from_iter(wanted.iter().copied());
    let others = known.filter(|id| !wanted.contains(id)).map(|id| (id, false));
    let mut all = Vec::from_iter(wanted.iter().map(|id| (*id, true)).chain(others));
    all.sort_by(|(one, _), (other, _)| order(one, other));
    let groups = all.chunk_by(|(_, one), (_, next)| one == next).filter(|group| group[0].1);
    groups.map(|group| (group[0].0, group[group.len() - 1].0)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_ends_at_the_first_known_batch_that_is_not_wanted() {
        let known = || ["1", "2", "3", "5", "8", "9", "10"].into_iter();
        let by_number = |one: &str, other: &str| one.parse::<u8>().unwrap().cmp(&other.parse().unwrap());
        assert_eq!(runs(&["9", "1", "2", "3", "5"], known(), by_number), [("1", "5"), ("9", "9")]);
        assert_eq!(runs(&["1", "2", "3"], known(), |one, other| one.cmp(other)), [("1", "1"), ("2", "3")]);
    }
}
