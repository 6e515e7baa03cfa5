//! The batches with a row that a model's filter has passed over, and that its table lacks.

use anyhow::Result;

use super::batches::{self, BatchColumns};
use super::displaced::is_text_or_whole;
use super::upserts;
use crate::state::intake::Doubt;
use crate::warehouse::{Column, ColumnKind, Sql, Table, Warehouse, sql, values};

/// Each pair of columns is the table's, and the source's that it is a copy of.
pub struct Search<'a> {
    pub table: &'a Table,
    pub source: &'a Table,
    pub columns: &'a BatchColumns,
    pub mark: [Column; 2],
    pub identity: Vec<[Column; 2]>,
    /// The table has the key of a row that it has not added in, so any row from before the watermark counts.
    pub is_total: bool,
    pub among: Among<'a>,
    /// The batches that were found before. What set the watermark then may have been purged since.
    pub skipped: &'a [&'a Doubt],
}

pub enum Among<'a> {
    /// Each batch is taken to have had a run of its own.
    All,
    Arrived(&'a [&'a Doubt]),
}

impl Search<'_> {
    /// `None` if the two sides of the watermark cannot be compared.
    pub fn run(&self, warehouse: &mut Warehouse) -> Result<Option<Vec<String>>> {
        let Some([own_mark, mark]) = self.expressions(&self.mark) else { return Ok(None) };
        let (own_key, key): (Vec<_>, Vec<_>) = self
            .identity
            .iter()
            .filter_map(|pair| self.expressions(pair))
            .map(|[own, theirs]| (own, theirs))
            .unzip();
        let columns = self.columns;
        let (is_new, step) = match &self.among {
            Among::All => ("true".to_owned(), columns.value()),
            Among::Arrived(doubts) => {
                let newest_before = |doubt: &Doubt| doubt.before.and_then(|(_, newest)| newest);
                let since = doubts.iter().map(|doubt| {
                    (doubt.batch.as_str(), newest_before(doubt).filter(|_| !columns.summed.is_empty()))
                });
                (columns.after_each(since), "1".to_owned())
            }
        };
        let query = sql!(
            batches_with_skipped_rows,
            table = self.table.relation,
            source = self.source.relation,
            batch_id = Sql(columns.row_id()),
            step = Sql(step),
            is_new = Sql(is_new),
            was_skipped = Sql(columns.is_in(self.skipped.iter().map(|doubt| &doubt.batch))),
            is_total = self.is_total,
            own_mark = Sql(own_mark),
            mark = Sql(mark),
            own_key,
            key
        );
        warehouse.select(query, |row| batches::id_in(&row)).map(Some)
    }

    /// Whether rows are matched by all of `identity`.
    pub fn can_match_rows(&self) -> bool {
        !self.identity.is_empty() && self.identity.iter().all(|pair| self.expressions(pair).is_some())
    }

    /// Both columns as the table's type, where that takes no cast that could fail or give another value.
    fn expressions(&self, [own, theirs]: &[Column; 2]) -> Option<[String; 2]> {
        let is_time = |column: &Column| {
            matches!(column.kind(), ColumnKind::Date | ColumnKind::Time | ColumnKind::ZonedTime)
        };
        let own_type = self.table.type_of(own);
        let is_plain = is_text_or_whole(self.table, own) && is_text_or_whole(self.source, theirs);
        let in_source = if own.kind() == ColumnKind::Other {
            return None;
        } else if own_type == self.source.type_of(theirs) {
            theirs.quoted()
        } else if is_time(own) && is_time(theirs) {
            format!("cast({} as {own_type})", theirs.quoted())
        } else if is_plain || (is_time(own) && theirs.kind() == ColumnKind::Text) {
            upserts::as_own(self.columns.dialect, self.table, own, theirs)
        } else {
            return None;
        };
        Some([own.quoted(), in_source])
    }
}

/// The rows of `wanted` that are in neither `given_anyway` nor `held`. Each is a table, or a query in brackets.
pub struct Shortfall<'a> {
    /// Values are compared as this table would store them.
    pub table: &'a Table,
    pub columns: &'a [Column],
    pub is_total: bool,
    pub wanted: &'a Sql,
    pub given_anyway: Option<&'a Sql>,
    pub held: &'a [Sql],
}

impl Shortfall<'_> {
    pub fn is_empty(&self, warehouse: &mut Warehouse) -> Result<bool> {
        let dialect = warehouse.dialect;
        let value = |column: &Column| {
            let stored = format!("cast({} as {})", column.quoted(), self.table.type_of(column));
            Sql(match column.kind() {
                ColumnKind::Other => dialect.comparable(&column.quoted(), column),
                // A sum of floats differs from one run to the next in its last digits.
                _ if self.is_total && matches!(&*column.data_type, "FLOAT" | "DOUBLE") => {
                    format!("round({stored}, 4)")
                }
                _ => stored,
            })
        };
        let mut sides = vec![values![self.wanted, "wanted"]];
        sides.extend(self.given_anyway.map(|rows| values![rows, "given anyway"]));
        sides.extend(self.held.iter().map(|rows| values![rows, "held"]));
        let values = Vec::from_iter(self.columns.iter().map(value));
        Ok(warehouse.count(sql!(count_shortfall, sides, values))? == 0)
    }
}
