//! The batches with a row that a model's filter has passed over, and that its table lacks.

use anyhow::Result;

use super::batches::{self, BatchColumns};
use super::displaced::is_text_or_whole;
use super::upserts;
use crate::state::intake::Doubt;
use crate::warehouse::{Column, ColumnKind, Sql, Table, Warehouse, sql};

/// Each pair of columns is the table's, and the source's that it is a copy of.
pub struct Search<'a> {
    pub table: &'a Table,
    pub source: &'a Table,
    pub columns: &'a BatchColumns,
    /// The watermark. With none, any row that the table lacks counts.
    pub mark: Option<[Column; 2]>,
    pub identity: Vec<[Column; 2]>,
    /// The table has the key of a row that it has not added in, so any row from before the watermark counts.
    pub is_total: bool,
    pub among: Among<'a>,
    /// The batches that were found before. What set the watermark then may have been purged since.
    pub skipped: Vec<&'a Doubt>,
}

pub enum Among<'a> {
    /// Each batch is taken to have had a run of its own.
    All,
    Arrived(Vec<&'a Doubt>),
}

impl Search<'_> {
    pub fn run(&self, warehouse: &mut Warehouse) -> Result<Vec<String>> {
        let [own_mark, mark] = self.marks().unwrap_or(["0", "0"].map(str::to_owned));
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
            has_watermark = self.has_watermark(),
            own_mark = Sql(own_mark),
            mark = Sql(mark),
            own_key,
            key
        );
        warehouse.select(query, |row| batches::id_in(&row))
    }

    pub fn has_watermark(&self) -> bool {
        self.marks().is_some()
    }

    fn marks(&self) -> Option<[String; 2]> {
        self.expressions(self.mark.as_ref()?)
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
