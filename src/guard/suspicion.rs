//! What the cheap evidence shows: the ledger, the table's own batch column and the models above.

use std::collections::BTreeSet;

use super::{Comparison, Facts, OwnBatches, Source};
use crate::project::Strategy;
use crate::project::batches::NO_BATCH;
use crate::state::models::LostRows;
use crate::state::open_run::RunPlan;
use crate::text;

#[derive(Default)]
pub struct Suspicion {
    pub suspects: Vec<Suspect>,
    /// A sentence for each input whose history only a rehearsal can vouch for.
    pub unverified_inputs: Vec<String>,
    /// One of those can lose rows at any time, and no ledger would show it.
    pub has_unwatched_input: bool,
    /// Only the table's own batch column vouches for some input, or a parent overwrites rows that the table keeps.
    has_uncovered_input: bool,
    /// The table may have rows that came from no input, and no edit of the model explains why rows would go.
    is_table_altered: bool,
}

/// What is known of the holders of a table's history. The worst of them counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// A ledger accounts for all that the table has read, and all of that is still there.
    Whole,
    /// Some rows that the table read are known to be gone.
    Lossy,
    /// Neither: an input is undeclared, was replaced, or was read before the hooks.
    Unproven,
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
    /// An input that has no ledger has fewer rows than it had.
    Smaller,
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
        let has_nothing_to_lose =
            facts.is_empty() || (facts.plan == RunPlan::Windows && facts.rows_in_window == Some(0));
        if has_nothing_to_lose { Self::default() } else { Self::of_inputs(facts) }
    }

    /// Whether or not the table still has any rows that they could cost it.
    pub fn of_inputs(facts: &Facts) -> Self {
        let mut suspicion = Self::default();
        if facts.plan == RunPlan::Clone {
            suspicion
                .doubt("there is no record of which rows the other environment's table holds".to_owned());
            return suspicion;
        }
        suspicion.is_table_altered = facts.is_trimmed && !facts.is_edited && facts.plan != RunPlan::Windows;
        if !facts.is_offline {
            facts.sources.iter().for_each(|source| suspicion.read_source(facts, source));
            let uncovered =
                facts.parents.iter().filter(|parent| !parent.is_covered).map(|parent| &parent.name);
            for name in uncovered.chain(&facts.snapshots) {
                suspicion.doubt(format!(
                    "{name} may have lost rows since this table was built, and there is no record to check"
                ));
            }
        }
        for source in facts.sources.iter().filter(|source| source.settings.is_upserted()) {
            suspicion.read_upserts(facts, source);
        }
        for parent in &facts.parents {
            suspicion.has_uncovered_input |= parent.overwrites_history && !facts.is_offline;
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
        for (name, _) in &facts.shrunk_inputs {
            let (source, batches) = (name.clone(), LostRows::new());
            suspicion.suspects.push(Suspect {
                source,
                batches,
                kind: Kind::Smaller,
                evidence: Evidence::Ledger,
                parent: None,
            });
        }
        suspicion.has_unwatched_input |= !facts.undeclared.is_empty();
        suspicion.unverified_inputs.extend(facts.undeclared.iter().cloned());
        for name in &facts.former_inputs {
            suspicion.doubt(format!("the table may have rows from {name}, which the model no longer reads"));
        }
        suspicion
    }

    pub fn has_whole_inputs(&self) -> bool {
        self.suspects.is_empty() && self.unverified_inputs.is_empty() && !self.has_uncovered_input
    }

    pub fn trust(&self) -> Trust {
        if self.suspects.iter().any(|suspect| suspect.evidence != Evidence::Hint) {
            Trust::Lossy
        } else if self.has_whole_inputs() && !self.is_table_altered {
            Trust::Whole
        } else {
            Trust::Unproven
        }
    }

    /// Whether the rows must be compared, and can be.
    pub fn wants_comparison(&self, facts: &Facts) -> bool {
        let is_asked = facts.must_rehearse && facts.rows != Some(0) && facts.plan != RunPlan::Windows;
        let is_possible =
            (facts.can_rehearse || facts.is_audit) && !facts.is_partial && facts.errors.is_empty();
        let is_doubted = facts.is_audit && facts.has_doubted_batches();
        is_possible && (is_asked || is_doubted || self.trust() != Trust::Whole)
    }

    pub fn batches(&self) -> BTreeSet<String> {
        self.suspects.iter().flat_map(|suspect| suspect.batches.keys()).cloned().collect()
    }

    /// Whether the ledgers of these sources account for every suspect.
    pub fn is_only_ledgers_of(&self, sources: &[&str]) -> bool {
        let is_theirs = |suspect: &Suspect| {
            suspect.evidence == Evidence::Ledger
                && matches!(suspect.kind, Kind::Missing | Kind::Shrunk)
                && sources.contains(&suspect.source.as_str())
        };
        !self.suspects.is_empty() && self.suspects.iter().all(is_theirs)
    }

    fn doubt(&mut self, sentence: String) {
        self.unverified_inputs.push(sentence);
    }

    fn read_source(&mut self, facts: &Facts, source: &Source) {
        let name = &source.name;
        let lost = source.entries.iter().map(|(batch, entry)| (batch.clone(), entry.missing()));
        self.add(source, lost.filter(|(_, rows)| *rows > 0), Evidence::Ledger);
        if source.settings.strategy == Strategy::TruncateInsert && source.settings.timestamp_column.is_none()
        {
            self.has_unwatched_input = true;
            self.doubt(format!(
                "each load truncates {name}, and without a bronze_timestamp_column its new rows cannot be told from the old"
            ));
        }
        if !source.rewritten.is_empty() && !source.has_every_key {
            self.doubt(format!(
                "{name} has other rows in {} than the table read",
                text::batches(&source.rewritten)
            ));
        }
        match &facts.own {
            Some(own) if source.is_traced => {
                self.has_uncovered_input |= !source.is_covered && facts.plan != RunPlan::Windows;
                self.read_own_column(facts, own, source);
            }
            _ if source.is_covered || source.settings.is_upserted() => {}
            _ => self.doubt(format!(
                "the table may have rows from {name} that its batch ledger never recorded, and it has no batch column \
                 to show where they came from"
            )),
        }
    }

    /// An update overwrites the source's only copy of a row, which is a loss unless the table has only the latest too.
    fn read_upserts(&mut self, facts: &Facts, source: &Source) {
        let name = &source.name;
        match (source.gives_the_key, source.is_covered) {
            (true, true) => {}
            (true, false) if facts.is_offline => {}
            // `read()` has followed each update, so the table has no earlier version.
            (false, true) => self.has_uncovered_input = true,
            (true, false) => self.doubt(format!(
                "keys may have gone from {name}, and the table does not have its bronze_key once in each row to show which"
            )),
            (false, false) => self.doubt(format!(
                "{name} is updated in place, and the model's SQL does not show its unique_key to be that source's \
                 bronze_key, so the table may have versions of rows that are overwritten"
            )),
        }
    }

    /// Covers the batches that the ledger never saw, or saw only after the table had read them.
    fn read_own_column(&mut self, facts: &Facts, own: &OwnBatches, source: &Source) {
        let traced = || facts.sources.iter().filter(|other| other.is_traced);
        let is_known = |batch: &str| traced().any(|other| other.entries.contains_key(batch));
        let has_other_holders = !facts.parents.is_empty()
            || !facts.snapshots.is_empty()
            || !facts.undeclared.is_empty()
            || traced().count() < facts.sources.len();
        // With no id in common, the column may be about something else altogether.
        let is_unrelated = !own.batches.keys().any(|batch| is_known(batch))
            && traced().any(|other| !other.entries.is_empty());
        // With no load time, the rows that are appended to a batch make up for those that it has lost.
        let can_hide_a_loss = !source.settings.reloads() && source.settings.timestamp_column.is_none();
        let (mut certain, mut hinted) = (LostRows::new(), LostRows::new());
        for (batch, count) in &own.batches {
            let missing = count.rows.saturating_sub(source.holds(batch));
            // The ledger has seen what became of such a batch.
            if missing == 0
                || source.entries.get(batch).is_some_and(|entry| entry.missing() > 0 || entry.reloads > 0)
            {
                continue;
            }
            if !is_known(batch) && !has_other_holders && !is_unrelated && batch != NO_BATCH {
                certain.insert(batch.clone(), missing);
            } else if !source.is_covered || can_hide_a_loss {
                hinted.insert(batch.clone(), missing);
            }
        }
        self.add(source, certain, Evidence::OwnColumn);
        self.add(source, hinted, Evidence::Hint);
    }

    fn add(&mut self, source: &Source, lost: impl IntoIterator<Item = (String, u64)>, evidence: Evidence) {
        let (missing, shrunk): (LostRows, LostRows) =
            lost.into_iter().partition(|(batch, _)| source.holds(batch) == 0);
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
    /// Whether its numbers are those of the rows that Bronze lacks now.
    pub fn is_counted_by_ledger(&self) -> bool {
        self.evidence == Evidence::Ledger && self.parent.is_none()
    }

    /// The name of the model's own input that lacks it.
    pub fn holder(&self) -> &str {
        self.parent.as_deref().unwrap_or(&self.source)
    }

    /// False where a join or an unrelated column would look the same.
    pub fn is_certain(&self) -> bool {
        self.evidence != Evidence::Hint
    }

    /// Keys alone cannot clear a loss: a key may come back with an older value.
    pub(super) fn stands(&self, comparison: Option<&Comparison>) -> bool {
        match (comparison, self.evidence) {
            (None, evidence) => evidence != Evidence::Hint,
            (Some(comparison), Evidence::Hint) => {
                comparison.at_stake.map_or(comparison.vanished, |(vanished, _)| vanished) > 0
            }
            (Some(Comparison { stake_is_complete: true, at_stake: Some((_, changed)), .. }), _) => {
                *changed > 0
            }
            (Some(comparison), _) => comparison.changed > 0,
        }
    }
}
