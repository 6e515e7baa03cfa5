//! Before an ordinary run writes: whether its filter passes over rows that a rebuild would take from some batches.
//!
//! It comes before the write, since the filter goes by what the table holds. The post-hook acts on its verdicts.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::queries::{Queries, Rows};
use super::reader::Reader;
use crate::project::BronzeTable;
use crate::project::incremental_filter::IncrementalFilter;
use crate::route::changes::Change;
use crate::run::{GuardedModel, intake};
use crate::session::Session;
use crate::state::intake::{Knowledge, Reason};
use crate::state::{State, ledger};
use crate::text;

/// By batch: why it stays in doubt, or `None` if the table will lack nothing of it.
pub type Verdicts = BTreeMap<String, Option<Reason>>;

/// `sql` is what the run is about to send. With `can_roll_back`, dbt's transaction has written nothing yet.
pub fn run(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    sql: &str,
    can_roll_back: bool,
) -> Result<()> {
    let dialect = session.warehouse.dialect;
    for (bronze, key) in model.lineage.bronze.iter().zip(&model.bronze_keys) {
        if bronze.settings.retention_days.is_none() || bronze.settings.is_upserted() {
            continue;
        }
        let mentions = intake::mentions(dialect, sql, model.node);
        let filter = IncrementalFilter::of(&model.node.reads.code).or_compiled(&mentions);
        let reader = Reader::of(dialect, model.node, &model.lineage, bronze, &filter);
        let Some(reader) =
            reader.filter(|reader| super::knowledge_after(bronze, reader, true) == Knowledge::Checked)
        else {
            continue;
        };
        let candidates = Candidates::of(session, state, model, key, reader.needs_trial)?;
        if candidates.untried.is_empty() && candidates.doubted.is_empty() {
            continue;
        }
        match judge(session, state, model, bronze, &reader, sql, &candidates) {
            Ok(verdicts) => session.remember_large(&memo_key(model, key), &verdicts)?,
            Err(error) => {
                let failed = format!("could not tell whether its filter skips rows of {}", bronze.name);
                let remedy = match reader.obstacle {
                    Some(_) => "Set bronze_archive on the source, so that they can go and be recalled",
                    None => {
                        "Mend that, or set bronze_rehearse: never on the model and bronze_archive on the source"
                    }
                };
                if session.warehouse.has_aborted() {
                    ensure!(can_roll_back, "{}: {failed}: {error:#}. {remedy}", model.name());
                    session.warehouse.after_rollback(|_| Ok(()))?;
                }
                session
                    .warn(&format!("{}: {failed}, so purge spares them: {error:#}. {remedy}", model.name()));
            }
        }
    }
    Ok(())
}

/// Those of this run's trial, if it had one.
pub fn verdicts(session: &mut Session, model: &GuardedModel, key: &str) -> Result<Verdicts> {
    Ok(session.recall_large(&memo_key(model, key))?.unwrap_or_default())
}

fn memo_key(model: &GuardedModel, key: &str) -> String {
    format!("filter trial {} {key}", model.node.unique_id)
}

#[derive(Default)]
struct Candidates {
    untried: Vec<Rows>,
    /// Those of them that no earlier run has read.
    new: Vec<String>,
    /// The batches that earlier runs have left in doubt, and that may now have their turn.
    doubted: Vec<Rows>,
}

impl Candidates {
    /// Without `needs_trial`, the search for late rows comes first, and only what it is unsure of is tried.
    fn of(
        session: &mut Session,
        state: &State,
        model: &GuardedModel,
        key: &str,
        needs_trial: bool,
    ) -> Result<Self> {
        let intake = &model.record.intake;
        let (mut untried, mut candidates) = (BTreeMap::new(), Self::default());
        for doubt in intake.doubts.iter().filter(|doubt| doubt.input == key) {
            match doubt.reason {
                Reason::Skipped { is_tried: false, .. } => drop(untried.insert(doubt.batch.clone(), None)),
                Reason::Skipped { is_certain: false, .. } => {
                    candidates.doubted.push((doubt.batch.clone(), None))
                }
                _ if !needs_trial => {}
                Reason::Due | Reason::Late { .. } => drop(untried.insert(doubt.batch.clone(), None)),
                _ => candidates.doubted.push((doubt.batch.clone(), None)),
            }
        }
        if needs_trial && !intake.is_searched(key) {
            untried.extend(
                super::held_batches(session, state, model, key)?.into_iter().map(|batch| (batch, None)),
            );
        }
        let found = model.inputs.get(key).and_then(|found| found.as_ref().ok()).filter(|_| needs_trial);
        for (batch, update) in
            found.iter().flat_map(|found| &found.updates).filter(|(_, each)| each.has_news())
        {
            let is_doubted = candidates.doubted.iter().any(|(doubted, _)| doubted == batch);
            let since = match update.change {
                Change::Appended(since) if !is_doubted => Some(since),
                _ => None,
            };
            untried.entry(batch.clone()).or_insert(since);
            candidates.new.extend((intake.is_searched(key) && !is_doubted).then(|| batch.clone()));
        }
        candidates.doubted.retain(|(batch, _)| !untried.contains_key(batch));
        candidates.untried = Vec::from_iter(untried);
        Ok(candidates)
    }
}

fn judge(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    bronze: &BronzeTable,
    reader: &Reader,
    sql: &str,
    candidates: &Candidates,
) -> Result<Verdicts> {
    let Candidates { untried, new, doubted } = candidates;
    let Some(queries) = Queries::prepare(session, state, model, bronze, reader, sql)? else {
        return Ok(untried.iter().chain(doubted).map(|(batch, _)| (batch.clone(), None)).collect());
    };
    let warehouse = &mut session.warehouse;
    let mut taken_in = match untried.is_empty() || queries.passes_on_their_own(warehouse, untried)? {
        true => untried.clone(),
        false => largest_part(untried, |rows| queries.is_taken_in(warehouse, rows))?,
    };
    let with_doubted = [taken_in.as_slice(), doubted].concat();
    if !doubted.is_empty()
        && queries.reads_any(warehouse, doubted)?
        && queries.is_taken_in(warehouse, &with_doubted)?
    {
        taken_in = with_doubted;
    }

    // Otherwise the table may differ from its rebuild for what Bronze has lost, or for what a pre-hook is about to do.
    let key = state.key(&bronze.relation);
    let is_whole = matches!(model.inputs.get(&key), Some(Ok(found)) if ledger::is_whole(&found.entries));
    let is_exact = is_whole && queries.is_on_its_own && !model.node.has_preamble();
    let mut verdicts = Verdicts::from_iter(taken_in.into_iter().map(|(batch, _)| (batch, None)));
    let lacking =
        Vec::from_iter(untried.iter().map(|(batch, _)| batch).filter(|batch| !verdicts.contains_key(*batch)));
    for batch in &lacking {
        let is_new = new.contains(batch);
        let is_tried = !(is_new && model.node.has_preamble());
        verdicts.insert((*batch).clone(), Some(Reason::Skipped { is_certain: is_new && is_exact, is_tried }));
    }
    if !lacking.is_empty() {
        let (name, batches) = (model.name(), text::batches(&lacking));
        session.info(&format!(
            "{name}: a rebuild would take more from {batches} of {} than its runs have",
            bronze.name
        ));
    }
    Ok(verdicts)
}

/// As many of `all` as are found to pass `test` together. They are tested together since two batches may have the
/// same row. Enough tests are made to single out one batch that fails, and the rest then count as failing.
fn largest_part<T: Clone>(all: &[T], mut test: impl FnMut(&[T]) -> Result<bool>) -> Result<Vec<T>> {
    let (mut passed, mut parts) = (Vec::new(), vec![all]);
    for _ in 0..=2 * all.len().next_power_of_two().ilog2() {
        let Some(part) = parts.pop() else { break };
        let together = [passed.as_slice(), part].concat();
        if test(&together)? {
            passed = together;
        } else if part.len() > 1 {
            let (older, newer) = part.split_at(part.len() / 2);
            parts.extend([newer, older]);
        }
    }
    Ok(passed)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passing(count: u32, fails: impl Fn(&[u32]) -> bool) -> (Vec<u32>, u32) {
        let mut tests = 0;
        let test = |batches: &[u32]| {
            tests += 1;
            Ok(!fails(batches))
        };
        (largest_part(&Vec::from_iter(0..count), test).unwrap(), tests)
    }

    #[test]
    fn one_bad_batch_is_singled_out_wherever_it_is() {
        for count in [1, 2, 7, 180] {
            for bad in 0..count {
                let (passed, _) = passing(count, |batches| batches.contains(&bad));
                assert_eq!(passed, Vec::from_iter((0..count).filter(|batch| *batch != bad)));
            }
        }
    }

    #[test]
    fn of_two_batches_with_the_same_row_the_newer_stays() {
        assert_eq!(passing(4, |batches| batches.contains(&1) && batches.contains(&2)).0, [0, 1, 3]);
    }

    #[test]
    fn many_bad_batches_cost_no_more_than_one() {
        assert_eq!(passing(180, |_| true), (Vec::new(), 17));
    }
}
