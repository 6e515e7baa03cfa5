//! Which batches a run has to try.

use std::collections::BTreeMap;

use anyhow::Result;

use super::queries::Rows;
use super::reader::Reader;
use crate::route::changes::{Change, Update};
use crate::run::GuardedModel;
use crate::state::intake::{Reason, Tried};
use crate::state::row_sum::Content;
use crate::state::{State, ledger};
use crate::warehouse::Warehouse;

#[derive(Default)]
pub struct Candidates {
    /// No earlier run has seen these rows.
    pub new: Vec<Rows>,
    /// An earlier run may have taken these in, and had no trial.
    pub untried: Vec<Rows>,
    /// Earlier runs have left these in doubt, and this one may be their turn.
    pub doubted: Vec<Rows>,
    /// The table's totals prove nothing of those.
    pub has_equal_total: bool,
    /// A join has dropped rows of those.
    pub has_lost_partners: bool,
}

impl Candidates {
    pub fn of(
        warehouse: &mut Warehouse,
        state: &State,
        model: &GuardedModel,
        reader: &Reader,
    ) -> Result<Self> {
        let (intake, settings) = (&model.record.intake, &reader.bronze.settings);
        let key = state.key(&reader.bronze.relation);
        let doubts = intake.doubts.iter().filter(|doubt| doubt.input == key);
        let doubts: BTreeMap<&String, Reason> = doubts.map(|doubt| (&doubt.batch, doubt.reason)).collect();
        let has_retention = settings.retention_days.is_some();
        // What a filter on the load has once missed may have left its watermark too high.
        let has_missed = doubts.values().any(|reason| *reason == Reason::Missed);
        let tries_all = has_retention
            && (reader.may_skip_rows
                || reader.picks_loads
                || has_missed
                || !reader.lossy_partners(model).is_empty());

        let (mut untried, mut doubted) = (BTreeMap::new(), BTreeMap::new());
        for (batch, reason) in &doubts {
            match reason {
                Reason::Skipped { tried: Tried::NotYet, .. } => untried.insert((*batch).clone(), None),
                Reason::Due | Reason::Late { .. } if tries_all => untried.insert((*batch).clone(), None),
                Reason::Skipped { .. } => doubted.insert((*batch).clone(), None),
                _ if tries_all => doubted.insert((*batch).clone(), None),
                _ => None,
            };
        }
        let is_first = has_retention && reader.may_skip_rows && !intake.is_searched(&key);
        if is_first {
            untried.extend(Self::held(warehouse, state, model, &key)?);
        }

        let mut new = Vec::new();
        let found = model.inputs.get(&key).and_then(|found| found.as_ref().ok());
        let is_wanted = |update: &Update| match update.change {
            Change::NothingNew => false,
            // Some of its new rows may be older than the table's newest.
            Change::Amended => has_retention,
            // With no retention, only so that the batch does not pass for missed.
            Change::Appended(_)
                if reader.may_skip_rows && reader.obstacle.is_none() && settings.has_batch_column() =>
            {
                true
            }
            _ => tries_all,
        };
        for (batch, update) in
            found.iter().flat_map(|found| &found.updates).filter(|(_, each)| is_wanted(each))
        {
            let is_first_seen = !is_first && !doubts.contains_key(batch);
            match update.change {
                Change::Arrived if is_first_seen => new.push((batch.clone(), None)),
                Change::Appended(since) if is_first_seen && update.entry.content() == Content::Intact => {
                    new.push((batch.clone(), Some(since)));
                }
                _ => drop(untried.insert(batch.clone(), None)),
            }
        }
        doubted.retain(|batch, _| !untried.contains_key(batch));
        let has = |how| {
            doubts.values().any(|reason| matches!(reason, Reason::Skipped { tried, .. } if *tried == how))
        };
        let (has_equal_total, has_lost_partners) = (has(Tried::WithEqualTotal), has(Tried::WithLostPartners));
        Ok(Self {
            has_equal_total,
            has_lost_partners,
            new,
            untried: Vec::from_iter(untried),
            doubted: Vec::from_iter(doubted),
        })
    }

    /// The batches of the ledger that Bronze still has.
    pub fn held(
        warehouse: &mut Warehouse,
        state: &State,
        model: &GuardedModel,
        key: &str,
    ) -> Result<Vec<Rows>> {
        let entries = ledger::read(warehouse, state, &model.record.key)?.remove(key).unwrap_or_default();
        Ok(entries
            .into_iter()
            .filter(|(_, entry)| entry.rows_seen > 0)
            .map(|(batch, _)| (batch, None))
            .collect())
    }

    pub fn all(&self) -> impl Iterator<Item = &Rows> {
        self.new.iter().chain(&self.untried).chain(&self.doubted)
    }
}
