//! How a table differs from what replaces it. A rehearsal and an audit both give one.

use super::keeping::Keeping;
use crate::state::permits::KeySums;
use crate::warehouse::Fallible;

/// What rows are followed by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Key,
    Day,
    Row,
}

/// Counts of the old table's rows, apart from `rebuilt`.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub unit: Unit,
    pub rebuilt: u64,
    /// Their key or day is gone. Without either, the table is this much smaller.
    pub vanished: u64,
    /// The keys or days of those and of the `thinned`, so that a permit covers no others.
    pub vanished_keys: Option<KeySums>,
    /// Those of the vanished that came from a batch which has since been reloaded.
    pub withdrawn: u64,
    /// They do not come back identical. Includes the vanished.
    pub changed: u64,
    /// Their key or day has this many fewer.
    pub fewer: u64,
    /// Those of `fewer` whose key or day is still there, in a table that is meant to have several rows for each.
    pub thinned: u64,
    /// The vanished and the changed among the rows that can be traced to the suspected batches.
    pub at_stake: Option<(u64, u64)>,
    /// No other row can depend on those batches.
    pub stake_is_complete: bool,
    pub examples: Vec<String>,
    pub changed_columns: Vec<ChangedColumn>,
    /// With `keep`: what it would do, or why that could not be counted.
    pub keeping: Option<Fallible<Keeping>>,
    pub reach: Reach,
}

/// Of a microbatch run: the differences in only those windows where an input's loss could be the cause.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    /// The `changed` where lost rows may have counted.
    pub changed_by_loss: u64,
    /// The `fewer` and the `changed` where an unproven input may have lost rows unseen.
    pub fewer_unproven: u64,
    pub changed_unproven: u64,
    /// The rehearsal may give fewer rows than dbt will, so a day that only gets smaller is left to the audit.
    pub is_left_to_audit: bool,
}

#[derive(Clone, Debug)]
pub struct ChangedColumn {
    pub name: String,
    /// It changes in rows that come from the same batch as before.
    pub in_same_batch: bool,
    /// A reload or a clock could explain that, without any change of logic.
    pub may_be_data: bool,
}

impl Comparison {
    /// Over whole inputs, the sizes are all that needs comparing.
    pub fn of_counts(before: u64, after: u64) -> Self {
        let fewer = before.saturating_sub(after);
        Self {
            unit: Unit::Row,
            rebuilt: after,
            vanished: fewer,
            vanished_keys: None,
            withdrawn: 0,
            thinned: 0,
            changed: fewer,
            fewer,
            at_stake: None,
            stake_is_complete: false,
            examples: Vec::new(),
            changed_columns: Vec::new(),
            keeping: None,
            reach: Reach::default(),
        }
    }

    /// `, in a, b`, or nothing.
    pub fn in_columns(&self) -> String {
        let names: Vec<&str> = self.changed_columns.iter().map(|column| column.name.as_str()).collect();
        if names.is_empty() { String::new() } else { format!(", in {}", crate::text::some_of(&names)) }
    }
}
