//! The result of `allow`.

use jiff::Timestamp;

use super::check::Checked;
use super::text::{evidence, harm};
use crate::outcome::Outcome;
use crate::text;
use crate::warehouse::Relation;

#[derive(Default)]
pub struct Allowed {
    pub models: Vec<(Checked, Allowance)>,
    /// A sentence for each.
    pub snapshots: Vec<String>,
}

#[derive(PartialEq)]
pub enum Allowance {
    Until(Timestamp, Relation),
    NotRebuilt,
    KeepsHistory,
    /// A permit covers a known loss, so there is none.
    NotMeasured,
}

impl Allowed {
    pub fn outcome(&self) -> Outcome {
        let has_failed = self.models.iter().any(|(_, allowance)| *allowance == Allowance::NotMeasured);
        if has_failed { Outcome::CouldNotTell } else { Outcome::Done }
    }

    pub fn text(&self) -> String {
        let part =
            |(Checked { name, doing, judgement, .. }, allowance): &(Checked, Allowance)| match allowance {
                Allowance::NotRebuilt => format!("{name} needs no permit: {}", judgement.reason),
                Allowance::KeepsHistory => format!("{name} needs no permit: it keeps its missing history"),
                Allowance::NotMeasured => {
                    format!("no permit for {name}: its loss could not be measured\n\n{}", evidence(judgement))
                }
                Allowance::Until(expiry, table) => {
                    format!(
                        "allowed once, until {}: {}\n\n{}",
                        text::time(*expiry),
                        table.after(&harm(doing, judgement)),
                        evidence(judgement)
                    )
                }
            };
        self.models.iter().map(part).chain(self.snapshots.clone()).collect::<Vec<_>>().join("\n\n")
    }
}
