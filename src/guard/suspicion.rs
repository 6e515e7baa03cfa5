//! What the cheap evidence shows: the ledger, the table's own batch column and the models above.

use std::collections::BTreeSet;

use super::trigger::Trigger;
use super::{Facts, OwnBatches, Rehearsal, Source};
use crate::project::Strategy;
use crate::project::batches::NO_BATCH;
use crate::state::models::LostRows;

#[derive(Default)]
pub struct Suspicion {
    pub suspects: Vec<Suspect>,
    /// A sentence for each input whose history only a rehearsal can vouch for.
    pub blind: Vec<String>,
}

/// History that the table may reflect and that its inputs no longer hold.
pub struct Suspect {
    pub source: String,
    pub batches: LostRows,
    pub(super) kind: Kind,
    pub(super) evidence: Evidence,
    /// The model that gave it up.
    pub(super) parent: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Missing,
    Shrunk,
    GivenUp,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Evidence {
    Ledger,
    OwnColumn,
    /// The own column points to a loss, but a join or an unrelated column would look the same.
    Hint,
}

impl Suspicion {
    pub fn of(facts: &Facts) -> Self {
        let mut suspicion = Self::default();
        let has_nothing_to_lose =
            facts.rows == Some(0) || (facts.trigger == Trigger::Windows && facts.rows_in_window == Some(0));
        if has_nothing_to_lose {
            return suspicion;
        }
        if facts.trigger == Trigger::Clone {
            suspicion.blind.push("nothing records what the other environment's table holds".to_owned());
            return suspicion;
        }
        for source in facts.sources.iter().filter(|_| !facts.is_offline) {
            suspicion.read_ledger(source);
            if source.settings.strategy == Strategy::TruncateInsert
                && source.settings.timestamp_column.is_none()
            {
                suspicion.blind.push(format!(
                    "with no bronze_timestamp_column, counts cannot show whether a truncate has replaced the rows of {}",
                    source.name
                ));
            }
            match facts.own.as_ref().filter(|_| source.is_traced) {
                Some(own) => suspicion.read_own_column(facts, own, source),
                None if source.is_watched => {}
                None => suspicion.blind.push(format!(
                    "the ledger does not cover all that the table has read of {}, and the table has no batch column",
                    source.name
                )),
            }
        }
        for parent in &facts.parents {
            for (source, batches) in &parent.losses {
                suspicion.suspects.push(Suspect {
                    source: source.clone(),
                    batches: batches.clone(),
                    kind: Kind::GivenUp,
                    evidence: Evidence::Ledger,
                    parent: Some(parent.name.clone()),
                });
            }
        }
        let unwatched = facts.parents.iter().filter(|parent| !parent.is_watched).map(|parent| &parent.name);
        suspicion.blind.extend(unwatched.chain(&facts.snapshots).filter(|_| !facts.is_offline).map(|name| {
            format!("nothing records whether {name} has lost history since this table was built")
        }));
        suspicion.blind.extend(facts.undeclared.iter().cloned());
        suspicion.blind.extend(
            facts
                .former_inputs
                .iter()
                .map(|name| format!("the table has read {name}, and the model no longer does")),
        );
        suspicion
    }

    pub fn wants_rehearsal(&self, facts: &Facts) -> bool {
        let is_asked = facts.must_rehearse && facts.rows != Some(0) && facts.trigger != Trigger::Windows;
        let is_possible = facts.can_rehearse && !facts.is_partial && facts.errors.is_empty();
        is_possible && (is_asked || !self.suspects.is_empty() || !self.blind.is_empty())
    }

    pub fn batches(&self) -> BTreeSet<String> {
        self.suspects.iter().flat_map(|suspect| suspect.batches.keys()).cloned().collect()
    }

    /// Whether the ledgers of these sources account for every suspect.
    pub fn is_only_ledgers_of(&self, sources: &[&str]) -> bool {
        let is_theirs = |suspect: &Suspect| {
            suspect.evidence == Evidence::Ledger
                && suspect.kind != Kind::GivenUp
                && sources.contains(&suspect.source.as_str())
        };
        !self.suspects.is_empty() && self.suspects.iter().all(is_theirs)
    }

    fn read_ledger(&mut self, source: &Source) {
        let missing = source
            .notes
            .iter()
            .map(|(batch, note)| (batch.clone(), note.missing()))
            .filter(|(_, rows)| *rows > 0);
        self.add(source, missing, Evidence::Ledger);
    }

    /// Covers the batches that the ledger never saw, or saw only after the table had read them.
    fn read_own_column(&mut self, facts: &Facts, own: &OwnBatches, source: &Source) {
        let traced = || facts.sources.iter().filter(|other| other.is_traced);
        let is_known = |batch: &str| traced().any(|other| other.notes.contains_key(batch));
        let has_other_holders = !facts.parents.is_empty()
            || !facts.snapshots.is_empty()
            || !facts.undeclared.is_empty()
            || traced().count() < facts.sources.len();
        // With no id in common, the column may be about something else altogether.
        let is_unrelated =
            !own.census.keys().any(|batch| is_known(batch)) && traced().any(|other| !other.notes.is_empty());
        let (mut certain, mut hinted) = (LostRows::new(), LostRows::new());
        for (batch, count) in &own.census {
            let missing = count.rows.saturating_sub(source.holds(batch));
            if missing == 0 || source.notes.get(batch).is_some_and(|note| note.missing() > 0) {
                continue;
            }
            if !is_known(batch) && !has_other_holders && !is_unrelated && batch != NO_BATCH {
                certain.insert(batch.clone(), missing);
            } else if !source.is_watched {
                hinted.insert(batch.clone(), missing);
            }
        }
        self.add(source, certain, Evidence::OwnColumn);
        self.add(source, hinted, Evidence::Hint);
    }

    fn add(&mut self, source: &Source, missing: impl IntoIterator<Item = (String, u64)>, evidence: Evidence) {
        let (missing, shrunk): (LostRows, LostRows) =
            missing.into_iter().partition(|(batch, _)| source.holds(batch) == 0);
        for (kind, batches) in [(Kind::Missing, missing), (Kind::Shrunk, shrunk)] {
            if !batches.is_empty() {
                self.suspects.push(Suspect {
                    source: source.name.clone(),
                    batches,
                    kind,
                    evidence,
                    parent: None,
                });
            }
        }
    }
}

impl Suspect {
    /// Keys alone cannot clear a loss: a key may come back with an older value.
    pub(super) fn stands(&self, rehearsal: Option<&Rehearsal>) -> bool {
        match (rehearsal, self.evidence) {
            (None, evidence) => evidence != Evidence::Hint,
            (Some(rehearsal), Evidence::Hint) => {
                rehearsal.at_stake.map_or(rehearsal.vanished, |(vanished, _)| vanished) > 0
            }
            (Some(Rehearsal { stake_is_complete: true, at_stake: Some((_, changed)), .. }), _) => {
                *changed > 0
            }
            (Some(rehearsal), _) => rehearsal.changed > 0,
        }
    }
}
