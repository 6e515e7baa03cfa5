//! What a trial asks the warehouse: the model's two queries, over some of Bronze's rows or all.

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;

use super::reader::{self, Reader};
use crate::evidence::batches::BatchColumns;
use crate::evidence::skipped::Shortfall;
use crate::project::BronzeTable;
use crate::run::from_scratch::FromScratch;
use crate::run::{GuardedModel, judge, overwrites};
use crate::session::Session;
use crate::state::State;
use crate::warehouse::{Column, Sql, Table, Warehouse, sql_text};

/// A batch, and the load time after which its rows are to be tried, if not all are.
pub type Rows = (String, Option<Timestamp>);

pub struct Queries {
    from_scratch: FromScratch,
    /// The run's own query, in brackets, unless it needs what a pre-hook or a header has yet to set.
    incremental: Option<String>,
    table: Table,
    compared: Vec<Column>,
    batches: BatchColumns,
    /// A row of the result is made from several of Bronze's.
    is_total: bool,
    /// Over some batches alone, the query gives a row for all that they would add to the rest.
    pub is_on_its_own: bool,
}

impl Queries {
    /// `None` if the run's query is the from-scratch one, and so has no filter.
    pub fn prepare(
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
    pub fn passes_on_their_own(&self, warehouse: &mut Warehouse, rows: &[Rows]) -> Result<bool> {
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
    pub fn is_taken_in(&self, warehouse: &mut Warehouse, rows: &[Rows]) -> Result<bool> {
        let scratch = &self.from_scratch;
        let without = scratch.without(&scratch.query, &self.condition(rows))?;
        self.shortfall(&scratch.over(&scratch.query, "true")?, Some(&without), &self.held())
            .is_empty(warehouse)
    }

    /// Whether the run's filter lets any of these rows through. If not, they are no more taken in than they were.
    pub fn reads_any(&self, warehouse: &mut Warehouse, rows: &[Rows]) -> Result<bool> {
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
