//! Counting the tables that are about to be replaced.

use anyhow::{Context, Result};

use super::{GuardRequest, GuardedModel};
use crate::evidence::census::{self, BatchColumns};
use crate::guard::OwnBatches;
use crate::project::settings::DEFAULT_BATCH_COLUMN;
use crate::warehouse::{Column, Dialect, Rows, Warehouse};

#[derive(Default)]
pub struct Own {
    pub rows: Option<u64>,
    pub rows_in_window: Option<u64>,
    pub batches: Option<OwnBatches>,
}

/// Overlaps the round trips.
pub fn count(warehouse: &mut Warehouse, questions: &[GuardRequest]) -> Vec<Result<Own>> {
    let planned: Vec<Result<Vec<String>>> =
        questions.iter().map(|question| queries(warehouse.dialect, question)).collect();
    let all: Vec<crate::warehouse::Statement> = planned.iter().flatten().flatten().map(Into::into).collect();
    let mut answers = warehouse.read_all(&all).unwrap_or_default().into_iter();
    let own = |(question, queries): (&GuardRequest, Result<Vec<String>>)| {
        let rows: Vec<Result<Rows>> = answers.by_ref().take(queries?.len()).collect();
        let rows = rows.into_iter().collect::<Result<Vec<_>>>();
        read(
            question.subject,
            &rows.with_context(|| format!("could not count {}", question.subject.model.label()))?,
        )
    };
    questions.iter().zip(planned).map(own).collect()
}

impl GuardedModel<'_> {
    /// The column that its settings name, or else the one that has its name in Bronze.
    pub fn batch_column(&self) -> Option<&Column> {
        let table = self.table.as_ref()?;
        if let Some(name) = self.model.model_settings().ok()?.batch_column {
            return table.column(&name);
        }
        let in_bronze = self.lineage.bronze.iter().map(|bronze| bronze.settings.batch_column.as_str());
        in_bronze.chain([DEFAULT_BATCH_COLUMN]).find_map(|name| table.column(name))
    }
}

fn queries(dialect: Dialect, question: &GuardRequest) -> Result<Vec<String>> {
    let subject = question.subject;
    let Some(table) = &subject.table else { return Ok(Vec::new()) };
    let from = table.relation.to_string();
    let mut queries = vec![match subject.batch_column() {
        Some(batch) => {
            BatchColumns { dialect, batch: batch.clone(), timestamp: None }.query(&from, "true", None)
        }
        None => format!("select count(*) from {from}"),
    }];
    if let Some(window) = question.window {
        let name = subject.model.config.event_time.as_deref().unwrap_or_default();
        let column = table
            .column(name)
            .with_context(|| format!("{} has no event_time column {name}", table.relation.plain()))?;
        let within = dialect.between(column, window.from, Some(window.until));
        queries.push(format!("select count(*) from {from} where {within}"));
    }
    Ok(queries)
}

fn read(subject: &GuardedModel, answers: &[Rows]) -> Result<Own> {
    let Some(first) = answers.first() else { return Ok(Own::default()) };
    let rows_in_window = answers.get(1).map(|rows| rows.only()?.number(0)).transpose()?;
    let Some(column) = subject.batch_column() else {
        return Ok(Own { rows: Some(first.only()?.number(0)?), rows_in_window, batches: None });
    };
    let census = census::parse(first)?;
    let rows = Some(census.values().map(|count| count.rows).sum());
    Ok(Own { rows, rows_in_window, batches: Some(OwnBatches { column: column.name.clone(), census }) })
}
