//! What a trial asks the warehouse: the model's two queries, over some of Bronze's rows or all.

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;

use super::reader::{self, Reader};
use crate::evidence::batches::BatchColumns;
use crate::evidence::shortfall::Shortfall;
use crate::evidence::sources::InputState;
use crate::project::Node;
use crate::project::incremental_filter::{self, Watermark};
use crate::project::origins::Origins;
use crate::run::from_scratch::FromScratch;
use crate::run::{GuardedModel, intake, judge, macros, overwrites};
use crate::session::Session;
use crate::state::State;
use crate::warehouse::{Column, Sql, Table, Warehouse, loosening, sql, sql_text};

/// A batch, and the load time after which its rows are to be tried, if not all are.
pub type Rows = (String, Option<Timestamp>);

pub struct Queries {
    from_scratch: FromScratch,
    /// The run's own query, in brackets, unless it needs what a pre-hook or a header has yet to set.
    incremental: Option<String>,
    /// The same without its watermark, if that is all of its filter.
    unfiltered: Option<String>,
    /// The same over just the rows that its filter drops, if such a row can count only where it gives one on its own.
    inverted: Option<String>,
    table: Table,
    /// Empty unless each part of the `unique_key` is a column.
    key: Vec<Column>,
    compared: Vec<Column>,
    batches: BatchColumns,
    /// Where a pre-hook may change what the run's filter takes: the new rows, whose fate nothing shows yet.
    is_undecided: Option<String>,
    /// The two queries differ.
    has_filter: bool,
    /// A row of the result is made from several of Bronze's.
    is_total: bool,
    /// The run may write a total of a key's new rows over that of its old ones.
    pub may_replace_totals: bool,
    /// Each row adds to a total or to the table, even one that is like another. Only a run that writes can take it in.
    pub adds_up: bool,
    /// Over some batches alone, the query gives a row for all that they would add to the rest.
    is_on_its_own: bool,
    /// The model's keys come from another input, which this one is joined to.
    pub is_of_partners: bool,
    /// Only a key that the table lacks counts, since the model does not go back to the rows that it has.
    pub goes_by_key: bool,
    /// Over whole inputs, only the filter can make the two queries differ.
    pub is_exact: bool,
    /// Some of what it wants may not be due yet.
    pub may_want_more_later: bool,
    /// Each row of the result is one of Bronze's, so no lost row can have changed it.
    pub is_row_by_row: bool,
}

impl Queries {
    /// `None` if the model turns out to take every row in every run, or only a hook of its own reads them.
    pub fn prepare(
        session: &mut Session,
        state: &State,
        model: &GuardedModel,
        reader: &Reader,
        sql: &str,
        by_key: bool,
    ) -> Result<Option<Self>> {
        let (node, bronze, dialect) = (model.node, reader.bronze, session.warehouse.dialect);
        let from_scratch = FromScratch::compile(session, model, bronze)?;
        let (rebuild, incremental) = (&from_scratch.query, sql_text::subquery(sql));
        let has_filter = sql_text::differ(dialect, rebuild, &incremental);
        let reads_itself = !intake::mentions(dialect, rebuild, node).is_empty()
            || (!has_filter && queries_itself(session, node)?);
        ensure!(!reads_itself, "it reads its own table outside is_incremental()");
        if !has_filter && !reader.picks_loads {
            return Ok(None);
        }
        reader.obstacle.map_or(Ok(()), |obstacle| Err(anyhow!(obstacle)))?;
        if from_scratch.mentions_of_source(rebuild)? == 0 {
            let table = bronze.name.rsplit('.').next().unwrap_or_default();
            ensure!(
                node.own_hooks().any(|(hook, _)| hook.contains(table)),
                "its SQL does not name the source"
            );
            return Ok(None);
        }
        let sides = overwrites::both_sides(session, model, rebuild)?;
        let (table, rebuilt) = sides.context("its SQL lacks a column of its unique_key")?;
        let written = overwrites::both_sides_before_hooks(session, model, sql)?.map(|(_, columns)| columns);

        let whole_sql = from_scratch.inlined(rebuild)?;
        let logic = judge::logic::of_table(session, state, model, &table, &whole_sql, None)?;
        let origins = Origins::new(dialect, node, &model.lineage);
        let is_total = sql_text::aggregates(dialect, &whole_sql) || logic.looks_back;
        let is_built_in_parts = origins.reads_once(bronze) && !sql_text::filters_totals(dialect, &whole_sql);
        let is_on_its_own =
            is_built_in_parts && !sql_text::filters_totals(dialect, &from_scratch.inlined(&incremental)?);
        let is_of_partners = !is_total && origins.has_key_from_elsewhere(bronze);
        let keeps_first_row = node.takes_only_new_keys()
            && (reader.picks_loads || !sql_text::aggregates_later_rows(dialect, &whole_sql))
            && logic.ranking.iter().all(|rank| rank.column.is_some() && !rank.is_descending);
        let key: Option<Vec<Column>> = node.key().iter().map(|part| table.column(part).cloned()).collect();
        let key = key.unwrap_or_default();
        let goes_by_key = !key.is_empty() && (by_key || is_of_partners || keeps_first_row);
        let words = sql_text::words(dialect, &whole_sql);
        let drops_repeats = logic.may_pick
            || keeps_first_row
            || words.iter().any(|word| word == "distinct" || word == "group");
        let own_name = node.relation_name.as_deref().unwrap_or_default();
        let unfiltered = Watermark::of(&node.reads.code).and_then(|watermark| {
            loosening::without_watermark(dialect, &incremental, &watermark.column, own_name)
        });
        let windows = words.iter().filter(|word| *word == "over").count();
        let is_cut =
            words.iter().any(|word| matches!(&**word, "limit" | "top" | "fetch" | "sample" | "tablesample"));
        let inverted = loosening::with_filter_inverted(dialect, rebuild, &incremental)
            .filter(|_| !is_cut && windows <= usize::from(!logic.ranking.is_empty()));
        let is_joined = model.lineage.bronze.len() > 1 && words.contains(&"join".into());

        let mut compared = if goes_by_key {
            key.clone()
        } else {
            overwrites::lasting_columns(node, bronze, &table, &logic)?
        };
        let mut unlike = sql_text::random_columns(dialect, &whole_sql);
        // A total has nothing else to show a skipped row by.
        unlike
            .extend(incremental_filter::branched_columns(&node.reads.code).into_iter().filter(|_| !is_total));
        // A row that it leaves out because its table has one like it differs from that one in its load.
        if incremental_filter::leaves_out_known_rows(&node.reads.code) {
            let loads = bronze.settings.load_columns();
            unlike.extend(
                logic
                    .copies
                    .iter()
                    .filter(|(_, copy)| loads.contains(&copy.from))
                    .map(|(name, _)| name.clone()),
            );
        }
        let is_in = |columns: &Vec<Column>, column: &Column| Column::find(columns, &column.name).is_some();
        compared.retain(|column| {
            let is_given =
                is_in(&rebuilt, column) && written.as_ref().is_none_or(|written| is_in(written, column));
            is_given && !unlike.contains(&column.name.to_lowercase())
        });
        let source = session.warehouse.table(&bronze.relation)?.context("the source is gone")?;
        // Rows that a clock holds back for now are wanted too.
        let later = loosening::with_later_clock(dialect, &whole_sql, state.now());
        let found = model.counted(&state.key(&bronze.relation));
        Ok(Some(Self {
            incremental: written.is_some().then_some(incremental),
            batches: BatchColumns::of_bronze(dialect, bronze, &source)?,
            adds_up: sql_text::adds_up(dialect, &whole_sql) || (node.key().is_empty() && !drops_repeats),
            is_undecided: found.filter(|_| node.has_preamble()).map(InputState::is_unread),
            unfiltered: unfiltered.filter(|_| later.is_none()),
            inverted: inverted.filter(|_| later.is_none()),
            may_want_more_later: later.is_some(),
            key,
            is_row_by_row: !is_total && !drops_repeats,
            is_exact: is_built_in_parts && !is_joined,
            from_scratch: from_scratch.with_query(later),
            table,
            compared,
            has_filter,
            is_total,
            may_replace_totals: reader::may_replace_totals(dialect, node),
            is_on_its_own,
            is_of_partners,
            goes_by_key,
        }))
    }

    /// The usual case, at little cost: whatever these rows give on their own, the run writes or the table has.
    pub fn passes_on_their_own(&self, warehouse: &mut Warehouse, rows: &[Rows]) -> Result<bool> {
        if !self.has_filter || !self.is_on_its_own {
            return Ok(!self.has_filter);
        }
        let (scratch, condition) = (&self.from_scratch, &self.condition(rows));
        let wanted = &scratch.over(&scratch.query, condition)?;
        if self.may_replace_totals
            && !self.key.is_empty()
            && warehouse.count(sql!(count_known_keys, table = self.table.relation, key = self.key, wanted))?
                > 0
        {
            return Ok(false);
        }
        // Most filters drop no new row, and that takes no comparison to see.
        if let Some(query) = self.inverted.as_ref().filter(|_| self.incremental.is_some())
            && scratch.mentions_of_source(query)? == 1
            && warehouse.count(sql!(count_dropped_rows, query = scratch.over(query, condition)?))? == 0
        {
            return Ok(true);
        }
        let mut is_among = |wanted: &Sql, held: &Sql| {
            self.shortfall(wanted, None, std::slice::from_ref(held)).is_empty(warehouse)
        };
        if let Some(query) = &self.incremental {
            // Otherwise its filter could go by other rows of Bronze.
            let reads_once = scratch.mentions_of_source(query)? == 1;
            let of_these = &scratch.over(query, condition)?;
            // A total of these rows alone is in no table, so the run's query is put over them too.
            let is_written = match self.is_total {
                true => reads_once && is_among(wanted, of_these)?,
                false => is_among(wanted, &Sql(query.clone()))?,
            };
            // A query that adds to what its table has gives other values than a rebuild, but the same with no watermark.
            let unfiltered = self.unfiltered.as_ref().filter(|_| reads_once && !is_written);
            if is_written
                || unfiltered
                    .map_or(Ok(false), |query| is_among(&scratch.over(query, condition)?, of_these))?
            {
                return Ok(true);
            }
        }
        Ok(!self.is_total && !self.adds_up && self.is_held(warehouse, rows)?)
    }

    /// Whether each key that these rows would give if no join dropped any is in the table, or is about to be.
    pub fn survive_joins(&self, warehouse: &mut Warehouse, rows: &[Rows]) -> Result<bool> {
        let Sql(query) = self.from_scratch.over(&self.from_scratch.query, &self.condition(rows))?;
        let loosened = loosening::with_full_joins(warehouse.dialect, &query);
        let Some(query) = loosened.filter(|_| !(self.key.is_empty() || self.is_total || self.is_of_partners))
        else {
            return Ok(true);
        };
        let wanted = &Sql(sql!(whole_keys, query = Sql(query), key = self.key).render(warehouse.dialect)?);
        Shortfall { columns: &self.key, ..self.shortfall(wanted, None, &self.held(true)) }.is_empty(warehouse)
    }

    /// Whether the table has, or the run writes, all that these rows give on their own.
    pub fn is_held(&self, warehouse: &mut Warehouse, rows: &[Rows]) -> Result<bool> {
        let wanted = self.from_scratch.over(&self.from_scratch.query, &self.condition(rows))?;
        self.shortfall(&wanted, None, &self.held(true)).is_empty(warehouse)
    }

    /// Whether a rebuild owes these rows nothing that the table will lack. It costs two from-scratch queries.
    pub fn is_taken_in(&self, warehouse: &mut Warehouse, rows: &[Rows], trusts_table: bool) -> Result<bool> {
        let (scratch, these) = (&self.from_scratch, self.condition(rows));
        let undecided = self.is_undecided.as_deref().unwrap_or("false");
        let with =
            scratch.without(&scratch.query, &format!("({undecided}) and not coalesce({these}, false)"))?;
        let without = scratch.without(&scratch.query, &format!("({undecided}) or ({these})"))?;
        self.shortfall(&with, Some(&without), &self.held(trusts_table)).is_empty(warehouse)
    }

    /// Whether the run would write something else without these rows.
    pub fn draws_on(&self, warehouse: &mut Warehouse, rows: &[Rows]) -> Result<bool> {
        let query = self.incremental.as_ref().context("its SQL needs what a pre-hook or a header sets")?;
        let without = self.from_scratch.without(query, &self.condition(rows))?;
        Ok(!self
            .shortfall(&self.from_scratch.over(query, "true")?, Some(&without), &[])
            .is_empty(warehouse)?)
    }

    /// Whether the run's filter lets any of these rows through. If not, they are no more taken in than they were.
    pub fn reads_any(&self, warehouse: &mut Warehouse, rows: &[Rows]) -> Result<bool> {
        let Some(query) = &self.incremental else { return Ok(false) };
        let given = self.from_scratch.over(query, &self.condition(rows))?;
        Ok(!self.shortfall(&given, None, &[]).is_empty(warehouse)?)
    }

    /// What the run is about to write, and what the table has.
    fn held(&self, with_table: bool) -> Vec<Sql> {
        let table = with_table.then(|| self.table.relation.to_string());
        self.incremental.iter().cloned().chain(table).map(Sql).collect()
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

/// Whether it asks its own table for something while it compiles, which no SQL that dbt gives would show.
fn queries_itself(session: &mut Session, node: &Node) -> Result<bool> {
    let code = &node.reads.code;
    let called = macros::called_by_model(&mut *session.dbt, node)?;
    Ok(incremental_filter::queries_own_table(&format!("{called}{code}")))
}
