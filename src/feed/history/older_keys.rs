//! The keys that a table of totals had before its key ledger began, as when it starts to use `read()` or moves to
//! another input. No ledger says which rows those were made from, so the totals themselves are compared.
//!
//! | Key | In the table | From the input | It is short of rows |
//! |---|---|---|---|
//! | ann | 30 | 30 | No |
//! | bob | 100 | No row | Yes |
//! | cat | 110 | 20 | Yes: its total would fall |
//! | dan | 50 | 70 | Yes, if any total would fall, and the input does not give 50 without its newest rows either |

use std::collections::BTreeSet;

use anyhow::Result;

use crate::feed::Feed;
use crate::feed::serve::{KeyLists, Model};
use crate::state::models::{Coverage, OlderKeys};
use crate::warehouse::logic::totals::Kind;
use crate::warehouse::{Column, Sql, Statement, Warehouse, sql, sql_text, values};

/// A table that may reflect rows which its input never had.
pub struct Comparison<'a> {
    pub totals: &'a [(Column, Kind)],
    /// The batches of the input that the table may not reflect yet.
    pub unread: BTreeSet<String>,
}

impl Feed {
    pub fn has_unlisted_older_keys(&self) -> bool {
        self.saved.older_keys == OlderKeys::Unlisted
            && matches!(self.saved.coverage, Coverage::Seeded | Coverage::Partial)
            && self.input.has_keys()
            && !(self.input.has_versions || self.input.is_upserted() || self.input.batch_in_key().is_some())
    }

    /// Once the run's changes are recorded. With no `comparison`, a batch ledger says what the input has lost.
    pub fn list_older_keys(
        &self,
        warehouse: &mut Warehouse,
        model: &Model,
        feeds: &[Feed],
        comparison: Option<Comparison>,
    ) -> Result<OlderKeys> {
        let (older, key) = (&self.objects.older, &self.input.by);
        let list = |warehouse: &mut Warehouse, is_compared: bool, changed: Option<Statement>| {
            let (ledger, pending, own_keys) = (&self.objects.ledger, &self.objects.pending, model.own_keys());
            warehouse.execute(sql!(
                list_older_keys,
                older,
                key,
                own_keys,
                ledger,
                pending,
                is_compared,
                changed
            ))
        };
        let Some(comparison) = comparison else {
            return list(warehouse, false, None).map(|()| OlderKeys::Listed);
        };
        let changed = self.changed_totals(model, feeds, &comparison)?;
        match list(warehouse, true, Some(changed)) {
            // The SQL may need what a pre-hook sets, or no longer give a total. A key that the input lacks is short even so.
            Err(_) if !warehouse.has_aborted() => list(warehouse, true, None)?,
            outcome => outcome?,
        }
        let short_keys = warehouse.count(sql!(count_short_keys, older))?;
        Ok(if short_keys > 0 { OlderKeys::SomeAreShort } else { OlderKeys::Listed })
    }

    /// A query for the served keys that the input is known to have only some rows of.
    pub(in crate::feed) fn short_keys(&self, lists: &KeyLists, model: &Model) -> Option<Statement> {
        let (older, served, key) = (&self.objects.older, &lists.served, &self.input.by);
        (self.saved.older_keys == OlderKeys::SomeAreShort)
            .then(|| sql!(short_keys, older, served, key, own_keys = model.own_keys()))
    }

    fn changed_totals(&self, model: &Model, feeds: &[Feed], comparison: &Comparison) -> Result<Statement> {
        let dialect = self.input.dialect;
        let over = |filter: String| -> Result<Sql> {
            let mut query = model.sql.to_owned();
            for feed in feeds {
                let filter = Sql(if feed.input.key == self.input.key { &filter } else { "true" });
                let rows = sql!(rows_matching, table = feed.frozen, filter).render(dialect)?;
                query = sql_text::redirect(dialect, &query, &feed.view, &rows, "bg_whole")?;
            }
            Ok(Sql(sql_text::subquery(&query)))
        };
        let mut queries = vec![over("true".to_owned())?];
        if let Some((columns, _)) = self.input.bronze.as_ref().filter(|_| !comparison.unread.is_empty()) {
            queries.push(over(format!("not coalesce({}, false)", columns.is_in(&comparison.unread)))?);
        }
        let total = |(column, kind): &(Column, Kind)| {
            let size = match kind {
                // A sum of floats differs from one run to the next in its last digits.
                Kind::Number => format!("round({}, 4)", column.quoted()),
                Kind::Greatest | Kind::Least => column.quoted(),
                Kind::List | Kind::Sequence => {
                    format!("length({})", dialect.text(&column.quoted(), column.kind()))
                }
            };
            values![Sql(size), kind.when_short()]
        };
        let totals = Vec::from_iter(comparison.totals.iter().map(total));
        Ok(sql!(keys_with_changed_totals, table = model.table.relation, key = model.key, totals, queries))
    }
}
