//! Before an ordinary run writes: whether its filter passes over rows that a rebuild would take from some batches.
//!
//! It comes before the write, since the filter goes by what the table holds. The post-hook acts on its verdicts.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::UNTRIED;
use super::candidates::Candidates;
use super::queries::{Queries, Rows};
use super::reader::Reader;
use crate::run::GuardedModel;
use crate::session::Session;
use crate::state::intake::{Reason, Tried};
use crate::state::{State, ledger};
use crate::text;
use crate::warehouse::Warehouse;

/// By batch: why it stays in doubt, or `None` if the table will lack nothing of it.
pub type Verdicts = BTreeMap<String, Option<Reason>>;

pub struct Trial<'a, 'p> {
    session: &'a mut Session<'p>,
    state: &'a State,
    model: &'a GuardedModel<'p>,
    /// What the run is about to send.
    sql: &'a str,
    /// dbt's transaction has written nothing yet.
    can_roll_back: bool,
    /// A joined input has brought the partners of rows that earlier runs read, and so dropped.
    has_late_partners: bool,
    /// The run writes a total of a key's new rows over that of the rows which earlier runs read.
    replaces_totals: bool,
}

impl<'a, 'p> Trial<'a, 'p> {
    pub fn run(
        session: &'a mut Session<'p>,
        state: &'a State,
        model: &'a GuardedModel<'p>,
        sql: &'a str,
        can_roll_back: bool,
    ) -> Result<()> {
        let dialect = session.warehouse.dialect;
        let readers = model.lineage.bronze.iter().filter_map(|bronze| Reader::of(dialect, model, bronze));
        let readers = Vec::from_iter(readers.filter(|reader| may_be_tried(model, reader)));
        let mut trial = Self {
            session,
            state,
            model,
            sql,
            can_roll_back,
            has_late_partners: false,
            replaces_totals: false,
        };
        let mut all = Vec::new();
        for reader in &readers {
            let candidates = Candidates::of(&mut trial.session.warehouse, state, model, reader)?;
            all.push(trial.judge_or_doubt(reader, &candidates, false)?);
        }
        for (reader, mut verdicts) in readers.iter().zip(all) {
            let key = state.key(&reader.bronze.relation);
            if trial.has_late_partners || trial.replaces_totals {
                let by_key = trial.has_late_partners;
                let untried = Candidates::held(&mut trial.session.warehouse, state, model, &key)?;
                let older =
                    trial.judge_or_doubt(reader, &Candidates { untried, ..Candidates::default() }, by_key)?;
                verdicts.extend(older.into_iter().filter(|(_, verdict)| verdict.is_some()));
            }
            trial.session.remember_large(&memo_key(model, &key), &verdicts)?;
        }
        Ok(())
    }

    /// A trial that fails is no reason for the run to fail.
    fn judge_or_doubt(&mut self, reader: &Reader, candidates: &Candidates, by_key: bool) -> Result<Verdicts> {
        if candidates.all().next().is_none() {
            return Ok(Verdicts::new());
        }
        let error = match self.judge(reader, candidates, by_key) {
            Ok(verdicts) => return Ok(verdicts),
            Err(error) => error,
        };
        let (name, source) = (self.model.name(), &reader.bronze.name);
        let failed = format!("{name}: could not tell whether it skips rows of {source}");
        let remedy = match reader.obstacle {
            Some(_) => "Set bronze_archive on the source, so that they can go and be recalled",
            None => "Mend that, or set bronze_rehearse: never on the model and bronze_archive on the source",
        };
        if self.session.warehouse.is_out_of_use() {
            ensure!(self.can_roll_back, "{failed}: {error:#}. {remedy}");
            self.session.warehouse.after_rollback(|_| Ok(()))?;
        }
        self.session.warn(&format!("{failed}, so purge spares them: {error:#}. {remedy}"));
        Ok(candidates.all().map(|(batch, _)| (batch.clone(), Some(UNTRIED))).collect())
    }

    fn judge(&mut self, reader: &Reader, candidates: &Candidates, by_key: bool) -> Result<Verdicts> {
        let Self { session, state, model, sql, .. } = self;
        let mut verdicts = Verdicts::from_iter(candidates.all().map(|(batch, _)| (batch.clone(), None)));
        let Some(queries) = Queries::prepare(session, state, model, reader, sql, by_key)? else {
            return Ok(verdicts);
        };
        let Candidates { new, untried, doubted, has_equal_total, .. } = candidates;
        let (warehouse, key) = (&mut session.warehouse, state.key(&reader.bronze.relation));
        let lacking_new = lacking(warehouse, &queries, new, !queries.adds_up)?;
        let lacking_untried = lacking(warehouse, &queries, untried, !has_equal_total)?;
        if !have_had_their_turn(warehouse, &queries, doubted, !has_equal_total)? {
            verdicts.retain(|batch, _| doubted.iter().all(|(doubted, _)| doubted != batch));
        }

        // A table can also differ from its rebuild for what Bronze has lost, or for what a pre-hook is about to do.
        let is_whole = matches!(model.inputs.get(&key), Some(Ok(found)) if ledger::is_whole(&found.entries));
        let is_certain = !(model.node.has_preamble() || queries.may_want_more_later)
            && (queries.goes_by_key || ((is_whole || queries.is_row_by_row) && queries.is_exact));
        let tried = if model.node.has_preamble() {
            Tried::NotYet
        } else if queries.adds_up && !lacking_new.is_empty() && queries.is_taken_in(warehouse, new, true)? {
            Tried::WithEqualTotal
        } else {
            Tried::Yes
        };
        let skipped = |is_certain, tried| Some(Reason::Skipped { is_certain, tried });
        verdicts.extend(lacking_new.iter().map(|batch| (batch.clone(), skipped(is_certain, tried))));
        verdicts.extend(lacking_untried.iter().map(|batch| (batch.clone(), skipped(false, Tried::Yes))));
        self.has_late_partners |= queries.is_of_partners && !lacking_new.is_empty();
        self.replaces_totals |= queries.may_replace_totals && !lacking_new.is_empty();
        if reader.picks_loads {
            let unread = unread(warehouse, &queries, &since_hooks(model, reader, &key, candidates))?;
            verdicts.extend(unread.into_iter().map(|batch| (batch, Some(Reason::Unreached))));
        }
        let partners = reader.lossy_partners(model);
        if !partners.is_empty() || candidates.has_lost_partners {
            let older = [untried.as_slice(), doubted].concat();
            let unjoined = failing(new, |rows| queries.survive_joins(warehouse, rows))?;
            let still_unjoined = failing(&older, |rows| queries.survive_joins(warehouse, rows))?;
            for batch in unjoined.iter().chain(&still_unjoined) {
                verdicts.insert(batch.clone(), skipped(false, Tried::WithLostPartners));
            }
            if !unjoined.is_empty() {
                let (name, batches) = (model.name(), text::batches(&Vec::from_iter(&unjoined)));
                session.warn(&format!(
                    "{name}: a join drops rows of {batches} of {}, and {} has lost rows that they may have matched",
                    reader.bronze.name,
                    text::some_of(&partners)
                ));
            }
        }
        let found = Vec::from_iter(lacking_new.iter().chain(&lacking_untried));
        if !found.is_empty() {
            let (name, batches, source) = (model.name(), text::batches(&found), &reader.bronze.name);
            session.info(&format!(
                "{name}: a rebuild would take more from {batches} of {source} than its runs have"
            ));
        }
        Ok(verdicts)
    }
}

/// Those of this run's trial, if it had one.
pub(super) fn verdicts(
    session: &mut Session,
    model: &GuardedModel,
    reader: &Reader,
    key: &str,
) -> Result<Option<Verdicts>> {
    if may_be_tried(model, reader) { session.recall_large(&memo_key(model, key)) } else { Ok(None) }
}

/// Most models have no retention and no doubt that a trial could answer, and their hooks do nothing for it.
fn may_be_tried(model: &GuardedModel, reader: &Reader) -> bool {
    let has_skipped =
        model.record.intake.doubts.iter().any(|doubt| matches!(doubt.reason, Reason::Skipped { .. }));
    let settings = &reader.bronze.settings;
    let is_needed = settings.retention_days.is_some() || (reader.may_skip_rows && settings.is_appended_to());
    (is_needed || has_skipped) && !reader.is_left_to_archive()
}

fn memo_key(model: &GuardedModel, key: &str) -> String {
    format!("filter trial {} {key}", model.node.unique_id)
}

/// The batches among `rows` from which a rebuild would take something that the table will lack.
fn lacking(
    warehouse: &mut Warehouse,
    queries: &Queries,
    rows: &[Rows],
    trusts_table: bool,
) -> Result<Vec<String>> {
    if rows.is_empty() || queries.passes_on_their_own(warehouse, rows)? {
        return Ok(Vec::new());
    }
    failing(rows, |part| queries.is_taken_in(warehouse, part, trusts_table))
}

fn failing(rows: &[Rows], test: impl FnMut(&[Rows]) -> Result<bool>) -> Result<Vec<String>> {
    let passed =
        if rows.is_empty() { BTreeMap::new() } else { BTreeMap::from_iter(largest_part(rows, test)?) };
    Ok(rows.iter().map(|(batch, _)| batch.clone()).filter(|batch| !passed.contains_key(batch)).collect())
}

/// The costly test is made again only in a run whose filter lets some of them through.
fn have_had_their_turn(
    warehouse: &mut Warehouse,
    queries: &Queries,
    rows: &[Rows],
    trusts_table: bool,
) -> Result<bool> {
    Ok(rows.is_empty()
        || queries.passes_on_their_own(warehouse, rows)?
        || (queries.reads_any(warehouse, rows)? && queries.is_taken_in(warehouse, rows, trusts_table)?))
}

/// A model that picks loads no longer selects the batches that it read before the hooks.
fn since_hooks(model: &GuardedModel, reader: &Reader, key: &str, candidates: &Candidates) -> Vec<Rows> {
    let intake = &model.record.intake;
    if !intake.is_checked(key) || (reader.may_skip_rows && !intake.is_searched(key)) {
        return Vec::new();
    }
    let older = intake.doubts.iter().filter(|doubt| matches!(doubt.reason, Reason::Unrecorded { .. }));
    let older = BTreeSet::from_iter(older.map(|doubt| &doubt.batch));
    candidates.all().filter(|(batch, _)| !older.contains(batch)).cloned().collect()
}

/// Of a model that picks loads: the batches that make no difference to what this run writes, and that it may want.
fn unread(warehouse: &mut Warehouse, queries: &Queries, rows: &[Rows]) -> Result<Vec<String>> {
    let is_drawn_on = !rows.is_empty() && queries.draws_on(warehouse, rows)?;
    match rows {
        [_] if is_drawn_on
            || (queries.reads_any(warehouse, rows)? && queries.is_held(warehouse, rows)?) =>
        {
            Ok(Vec::new())
        }
        [_, _, ..] if is_drawn_on => {
            let (older, newer) = rows.split_at(rows.len() / 2);
            Ok([unread(warehouse, queries, older)?, unread(warehouse, queries, newer)?].concat())
        }
        _ => Ok(rows.iter().map(|(batch, _)| batch.clone()).collect()),
    }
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
