//! Before an ordinary run writes: whether its filter passes over rows that a rebuild would take from some batches.
//!
//! It comes before the write, since the filter goes by what the table holds. The post-hook acts on its verdicts.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;

use super::reader::{self, Reader};
use crate::evidence::batches::BatchColumns;
use crate::evidence::skipped::Shortfall;
use crate::project::BronzeTable;
use crate::project::incremental_filter::IncrementalFilter;
use crate::route::changes::Change;
use crate::run::from_scratch::FromScratch;
use crate::run::{GuardedModel, intake, judge, overwrites};
use crate::session::Session;
use crate::state::intake::{Knowledge, Reason};
use crate::state::{State, ledger};
use crate::text;
use crate::warehouse::{Column, Sql, Table, Warehouse, sql_text};

/// By batch: why it stays in doubt, or `None` if the table will lack nothing of it.
pub type Verdicts = BTreeMap<String, Option<Reason>>;

/// A batch, and the load time after which its rows are to be tried, if not all are.
type Rows = (String, Option<Timestamp>);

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
    let Some(trial) = Trial::prepare(session, state, model, bronze, reader, sql)? else {
        return Ok(untried.iter().chain(doubted).map(|(batch, _)| (batch.clone(), None)).collect());
    };
    let warehouse = &mut session.warehouse;
    let mut taken_in = match untried.is_empty() || trial.passes_on_their_own(warehouse, untried)? {
        true => untried.clone(),
        false => largest_part(untried, |rows| trial.is_taken_in(warehouse, rows))?,
    };
    let with_doubted = [taken_in.as_slice(), doubted].concat();
    if !doubted.is_empty()
        && trial.reads_any(warehouse, doubted)?
        && trial.is_taken_in(warehouse, &with_doubted)?
    {
        taken_in = with_doubted;
    }

    // Otherwise the table may differ from its rebuild for what Bronze has lost, or for what a pre-hook is about to do.
    let key = state.key(&bronze.relation);
    let is_whole = matches!(model.inputs.get(&key), Some(Ok(found)) if ledger::is_whole(&found.entries));
    let is_exact = is_whole && trial.is_on_its_own && !model.node.has_preamble();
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

struct Trial {
    from_scratch: FromScratch,
    /// The run's own query, in brackets, unless it needs what a pre-hook or a header has yet to set.
    incremental: Option<String>,
    table: Table,
    compared: Vec<Column>,
    batches: BatchColumns,
    /// A row of the result is made from several of Bronze's.
    is_total: bool,
    /// Over some batches alone, the query gives a row for all that they would add to the rest.
    is_on_its_own: bool,
}

impl Trial {
    /// `None` if the run's query is the from-scratch one, and so has no filter.
    fn prepare(
        session: &mut Session,
        state: &State,
        model: &GuardedModel,
        bronze: &BronzeTable,
        reader: &Reader,
        sql: &str,
    ) -> Result<Option<Self>> {
        let (node, dialect) = (model.node, session.warehouse.dialect);
        let from_scratch = FromScratch::compile(session, model, bronze)?;
        let incremental = sql_text::subquery(sql);
        if !sql_text::differ(dialect, &from_scratch.query, &incremental) {
            return Ok(None);
        }
        let settings = node.model_settings()?;
        reader.obstacle.map_or(Ok(()), |obstacle| Err(anyhow!(obstacle)))?;
        ensure!(
            from_scratch.mentions_of_source(&from_scratch.query)? > 0,
            "its SQL does not name the source"
        );
        let sides = overwrites::both_sides(session, model, &from_scratch.query)?;
        let (table, rebuilt) = sides.context("its SQL lacks a column of its unique_key")?;
        let written = match overwrites::both_sides(session, model, sql) {
            _ if node.changes_session_in_a_pre_hook() => None,
            Err(_) if node.has_preamble() && !session.warehouse.has_aborted() => None,
            sides => sides?.map(|(_, columns)| columns),
        };

        let whole_logic = from_scratch.inlined(&from_scratch.query)?;
        let logic = judge::logic::of_table(session, state, model, &table, &whole_logic, None)?;
        // A key that is delivered again as it was has only another batch and load time.
        let (key, loads) = (node.key(), reader::load_columns(bronze));
        let of_loads = logic.copies.iter().filter(|(_, copy)| !key.is_empty() && loads.contains(&copy.from));
        let mut ignored = Vec::from_iter(of_loads.map(|(name, _)| name));
        ignored
            .extend(settings.timestamp_column.iter().chain(&settings.volatile_columns).chain(&logic.clocks));
        let is_compared = |column: &&Column| {
            let is_it = |name: &String| table.column(name) == Some(column);
            let is_given = |columns: &Vec<Column>| Column::find(columns, &column.name).is_some();
            is_given(&rebuilt)
                && written.as_ref().is_none_or(is_given)
                && (key.iter().any(is_it) || !ignored.iter().any(|name| is_it(name)))
        };
        let source = session.warehouse.table(&bronze.relation)?.context("the source is gone")?;
        Ok(Some(Self {
            compared: table.columns.iter().filter(is_compared).cloned().collect(),
            incremental: written.is_some().then_some(incremental),
            batches: BatchColumns::of_bronze(dialect, bronze, &source)?,
            is_total: sql_text::aggregates(dialect, &whole_logic) || logic.looks_back,
            is_on_its_own: reader.origins.reads_once(bronze)
                && !sql_text::filters_totals(dialect, &whole_logic),
            from_scratch,
            table,
        }))
    }

    /// The usual case, at little cost: whatever these rows give on their own, the run writes or the table has.
    fn passes_on_their_own(&self, warehouse: &mut Warehouse, rows: &[Rows]) -> Result<bool> {
        if !self.is_on_its_own {
            return Ok(false);
        }
        let (scratch, condition) = (&self.from_scratch, &self.condition(rows));
        let wanted = &scratch.over(&scratch.query, condition)?;
        let mut is_among = |held: &[Sql]| self.shortfall(wanted, None, held).is_empty(warehouse);
        match &self.incremental {
            // A total of these rows alone is in no table, so the run's query is put over them too.
            Some(query) if self.is_total => {
                Ok(scratch.mentions_of_source(query)? == 1 && is_among(&[scratch.over(query, condition)?])?)
            }
            None if self.is_total => Ok(false),
            Some(query) if is_among(&[Sql(query.clone())])? => Ok(true),
            _ => is_among(&self.held()),
        }
    }

    /// Whether a rebuild owes these rows nothing that the table will lack. It costs two from-scratch queries.
    fn is_taken_in(&self, warehouse: &mut Warehouse, rows: &[Rows]) -> Result<bool> {
        let scratch = &self.from_scratch;
        let without = scratch.without(&scratch.query, &self.condition(rows))?;
        self.shortfall(&scratch.over(&scratch.query, "true")?, Some(&without), &self.held())
            .is_empty(warehouse)
    }

    /// Whether the run's filter lets any of these rows through. If not, they are no more taken in than they were.
    fn reads_any(&self, warehouse: &mut Warehouse, rows: &[Rows]) -> Result<bool> {
        let Some(query) = &self.incremental else { return Ok(false) };
        let given = self.from_scratch.over(query, &self.condition(rows))?;
        Ok(!self.shortfall(&given, None, &[]).is_empty(warehouse)?)
    }

    /// What the table has, and what the run is about to write.
    fn held(&self) -> Vec<Sql> {
        self.incremental.iter().cloned().chain([self.table.relation.to_string()]).map(Sql).collect()
    }

    fn condition(&self, rows: &[Rows]) -> String {
        self.batches.after_each(rows.iter().map(|(batch, since)| (batch.as_str(), *since)))
    }

    fn shortfall<'a>(
        &'a self,
        wanted: &'a Sql,
        given_anyway: Option<&'a Sql>,
        held: &'a [Sql],
    ) -> Shortfall<'a> {
        Shortfall {
            table: &self.table,
            columns: &self.compared,
            is_total: self.is_total,
            wanted,
            given_anyway,
            held,
        }
    }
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
