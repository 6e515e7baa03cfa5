//! The rows that a filter has passed over, in a batch that came in order.
//!
//! | Batch | id | updated_at | `updated_at > (select max(updated_at) from {{ this }})` |
//! |---|---|---|---|
//! | 1 | a | 5 January | Takes it |
//! | 2 | b | 6 January | Takes it |
//! | 2 | c | 4 January | Skips it, so `purge` must spare batch 2 |
//!
//! The pre-hook has a [`trial`] of the filter. Once the run has succeeded, its verdicts become doubts here.

mod candidates;
mod queries;
mod reader;
pub mod trial;

use anyhow::Result;

use super::GuardedModel;
use crate::project::BronzeTable;
use crate::session::Session;
use crate::state::intake::{Doubt, Intake, Knowledge, Reason, Tried};
use crate::warehouse::Dialect;
use reader::Reader;

const UNTRIED: Reason = Reason::Skipped { is_certain: false, tried: Tried::NotYet };

/// For a table that was built before the hooks. Its next run tries every batch.
pub fn at_init(dialect: Dialect, model: &mut GuardedModel, bronze: &BronzeTable, key: &str) {
    if Reader::of(dialect, model, bronze).is_some_and(|reader| reader.may_skip_rows) {
        model.record.intake.inputs.insert(key.to_owned(), Knowledge::Unsearched);
    }
}

/// `before` is the model's intake until this run was reviewed batch by batch.
pub fn after_run(
    session: &mut Session,
    model: &mut GuardedModel,
    bronze: &BronzeTable,
    key: &str,
    before: &Intake,
) -> Result<()> {
    let Some(reader) = Reader::of(session.warehouse.dialect, model, bronze) else { return Ok(()) };
    let tried = trial::verdicts(session, model, &reader, key)?;
    let knowledge = match reader.knowledge() {
        Knowledge::Checked if reader.may_skip_rows && tried.is_none() && !before.is_searched(key) => {
            Knowledge::Unsearched
        }
        knowledge => knowledge,
    };
    let (intake, mut verdicts) = (&mut model.record.intake, tried.unwrap_or_default());
    intake.inputs.insert(key.to_owned(), knowledge);
    let mut doubts = intake.take(key);
    if reader.is_left_to_archive() {
        doubts.retain(|_, doubt| !matches!(doubt.reason, Reason::Skipped { is_certain: false, .. }));
    } else if reader.may_skip_rows && knowledge == Knowledge::Checked {
        // Evidence by batch does not clear one that no trial has seen.
        for doubt in
            before.doubts.iter().filter(|doubt| doubt.input == key && !doubts.contains_key(&doubt.batch))
        {
            verdicts.entry(doubt.batch.clone()).or_insert(Some(UNTRIED));
        }
    }
    for (batch, verdict) in verdicts {
        let standing = doubts.remove(&batch);
        if let Some(reason) = remaining_doubt(standing.as_ref().map(|doubt| doubt.reason), verdict) {
            let doubt = standing.unwrap_or_else(|| Doubt::new(key, &batch, reason));
            doubts.insert(batch, Doubt { reason, ..doubt });
        }
    }
    intake.doubts.extend(doubts.into_values());
    Ok(())
}

/// `standing` is what the evidence by batch has left.
fn remaining_doubt(standing: Option<Reason>, verdict: Option<Reason>) -> Option<Reason> {
    match (standing, verdict) {
        (Some(Reason::Skipped { tried: Tried::WithEqualTotal, .. }), Some(_)) => standing,
        (None | Some(Reason::Skipped { is_certain: false, .. }), _) => verdict,
        (Some(Reason::Skipped { .. } | Reason::Missed | Reason::Unproven), None) => None,
        // A trial knows nothing of a table on the way that lacks the batch, or of a run that stopped short of it.
        (Some(_), _) => standing,
    }
}
