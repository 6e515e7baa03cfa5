//! Carrying a key ledger over to another `bronze_batch_grain`, with the rows that Bronze has lost.

use anyhow::Result;

use super::{Feed, Objects, TableFacts};
use crate::evidence::batches::BatchColumns;
use crate::evidence::long_lists::MOST_LISTED;
use crate::evidence::rebatch::Rebatched;
use crate::evidence::sources::InputState;
use crate::warehouse::{Sql, Warehouse, parts, sql};

impl Feed {
    /// Does `work` as if the input still had these columns.
    pub(super) fn with_columns<T>(&mut self, columns: &BatchColumns, work: impl FnOnce(&mut Self) -> T) -> T {
        let declared = self.input.bronze.clone();
        self.input.bronze = declared.clone().map(|(_, settings)| (columns.clone(), settings));
        let outcome = work(self);
        self.input.bronze = declared;
        outcome
    }

    /// The key ledger must be up to date by its `former` grain.
    pub(super) fn regrain(
        &mut self,
        warehouse: &mut Warehouse,
        former: &InputState,
        rebatched: &Rebatched,
        columns: &BatchColumns,
        table: TableFacts,
    ) -> Result<()> {
        let (old, Some(grain)) = (&former.counts.columns, columns.grain()) else { return Ok(()) };
        let lossy = former.entries.iter().filter(|(_, entry)| entry.missing() > 0).map(|(batch, _)| batch);
        let lossy = old.is_in(lossy);
        let left = self.with_columns(old, |feed| feed.as_ledger_rows(&lossy, None));
        let mut moves = Vec::new();
        if old.grain() > Some(grain) {
            for (from, to) in &rebatched.moved {
                moves.push([old.value_named(from, ""), columns.value_named(to, "")]);
            }
        }
        let rows = Vec::from_iter(moves.iter().map(|pair| pair.join(", ")));
        let many_moves = (rows.len() > MOST_LISTED).then(|| Sql(parts::table_of("bg_old, bg_new", &rows)));
        let moves = Vec::from_iter(moves.into_iter().map(|pair| Vec::from(pair.map(Sql))));
        let batch = sql!(
            regrained_batch,
            moves,
            many_moves,
            otherwise = Sql(columns.period_at(grain, "bg_then.bg_batch"))
        );
        let Objects { ledger, pending, missing, .. } = &self.objects;
        let key = &self.input.by;
        let lossy = former.entries.iter().filter(|(_, entry)| entry.missing() > 0).map(|(batch, _)| batch);
        let has_lost_rows = Sql(old.among("bg_then.bg_batch", lossy));
        warehouse.empty(missing)?;
        warehouse.execute(sql!(
            set_lost_rows_aside,
            missing,
            ledger,
            key,
            batch,
            left,
            has_lost_rows,
            needs_every_row = table.needs_every_row,
            same_period = Sql(columns.period_at(grain, "bg_newest.bg_batch"))
        ))?;
        // Serving them again flags them again.
        let is_reloaded = Sql("bg_basis = 'stale'");
        warehouse.execute(sql!(add_reloaded_keys_to_pending, pending, ledger, key, is_reloaded))?;
        warehouse.execute(sql!(regrain_pending_keys, pending, batch))?;
        warehouse.empty(ledger)?;
        let rows = sql!(present_and_lost_rows, key, missing, present = self.as_ledger_rows("true", None));
        self.saved.ledger_rows = Some(warehouse.count(sql!(add_to_key_ledger, ledger, rows))?);
        warehouse.empty(missing)
    }
}
