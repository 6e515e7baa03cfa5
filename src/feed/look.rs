//! Finding what has changed in a Bronze input. This writes nothing, so `check` and `status` use it too.

use std::collections::BTreeSet;

use anyhow::Result;

use super::key_ledger::{self, Hashing};
use super::{Input, Objects};
use crate::evidence::census::{self, BatchColumns};
use crate::evidence::sight::SourceCounts;
use crate::project::Bronze;
use crate::project::batches::NO_BATCH;
use crate::route::changes::{self, Change, Update, Updates};
use crate::state::ledger::BatchEntries;
use crate::state::load_log::Loads;
use crate::text;
use crate::warehouse::{Column, Warehouse};

pub struct SourceDiff {
    pub sight: SourceCounts,
    pub updates: Updates,
    pub(super) hashing: Option<Hashing>,
}

pub(super) struct Scope<'a> {
    pub input: &'a Input,
    pub batched: &'a BatchColumns,
    pub settings: &'a Bronze,
    pub from: &'a str,
    /// The batches to count, if not all.
    pub only: Option<BTreeSet<String>>,
    /// The batches that may have changed, if a stream can tell.
    pub touched: Option<BTreeSet<String>>,
    pub written: BTreeSet<String>,
    /// The feed's objects, if its key ledger can be trusted.
    pub ledger: Option<&'a Objects>,
    /// Changes may have been missed, so every batch is read again if that can lose nothing.
    pub rereads: bool,
    /// The table's own batch column shows which keys to hold, so reading again loses nothing.
    pub is_traced: bool,
}

impl SourceDiff {
    /// What the next run would find, from a count that was already made.
    pub fn preview(
        warehouse: &mut Warehouse,
        input: &Input,
        objects: &Objects,
        sight: &SourceCounts,
        notes: &BatchEntries,
        hashed: &[Column],
    ) -> Result<Option<Self>> {
        let Some(scope) = Scope::of(input, &sight.from) else { return Ok(None) };
        // A reload of the same size hides no loss, so it is not worth hashing for.
        let touched = scope.settings.strategy.reloads().then(BTreeSet::new);
        let scope = Scope { touched, ledger: input.has_keys().then_some(objects), ..scope };
        scope.compare(warehouse, notes, sight.clone(), &mut hashed.to_vec()).map(Some)
    }
}

impl<'a> Scope<'a> {
    /// All of a Bronze input. `None` for a model.
    pub fn of(input: &'a Input, from: &'a str) -> Option<Self> {
        let (batched, settings) = input.bronze.as_ref()?;
        let (only, touched, written, ledger) = (None, None, BTreeSet::new(), None);
        Some(Self {
            input,
            batched,
            settings,
            from,
            only,
            touched,
            written,
            ledger,
            rereads: false,
            is_traced: false,
        })
    }

    pub fn survey(
        &self,
        warehouse: &mut Warehouse,
        notes: &BatchEntries,
        loads: Loads,
        hashed: &mut Vec<Column>,
    ) -> Result<SourceDiff> {
        let filter = self.only.as_ref().map_or_else(|| "true".to_owned(), |only| self.among(only));
        let census = census::parse(&warehouse.run(&self.batched.query(self.from, &filter, None))?)?;
        let sight = SourceCounts {
            batched: self.batched.clone(),
            from: self.from.to_owned(),
            census,
            loads,
            only: self.only.clone(),
        };
        self.compare(warehouse, notes, sight, hashed)
    }

    fn compare(
        &self,
        warehouse: &mut Warehouse,
        notes: &BatchEntries,
        mut sight: SourceCounts,
        hashed: &mut Vec<Column>,
    ) -> Result<SourceDiff> {
        let columns = &self.input.table.columns;
        // New hashes make every batch look changed, which is harmless only while nothing is missing.
        if hashed.is_empty() || !hashed.iter().all(|column| columns.contains(column)) || is_whole(notes) {
            hashed.clone_from(columns);
        }
        let hashing = self.hash(warehouse, notes, &mut sight, hashed)?;
        let mut updates = sight.updates(warehouse, self.settings, notes, &self.written)?;
        if self.rereads && (self.is_traced || is_whole(&changes::applied(notes, &updates))) {
            updates =
                sight.updates(warehouse, self.settings, notes, &sight.census.keys().cloned().collect())?;
        }
        for batch in self.with_unread_rows(warehouse, &updates, hashing.as_ref())? {
            updates.entry(batch).and_modify(Update::prove_reload);
        }
        self.count_hidden_losses(warehouse, &mut updates)?;
        if hashing.is_none() && !self.input.needs_hashes() {
            hashed.clear();
        }
        Ok(SourceDiff { sight, updates, hashing })
    }

    /// Hashes the batches whose load times cannot reveal a reload.
    fn hash(
        &self,
        warehouse: &mut Warehouse,
        notes: &BatchEntries,
        sight: &mut SourceCounts,
        columns: &[Column],
    ) -> Result<Option<Hashing>> {
        let unsure = sight.census.iter().filter(|(batch, count)| {
            let is_still = notes.get(*batch).is_some_and(|note| note.rows_seen == count.rows);
            let untouched =
                is_still && self.touched.as_ref().is_some_and(|touched| !touched.contains(*batch));
            (count.span.is_none() || self.input.needs_hashes()) && !untouched
        });
        let unsure: BTreeSet<String> = unsure.map(|(batch, _)| batch.clone()).collect();
        if unsure.is_empty() {
            return Ok(None);
        }
        // An engine's hash may change with its version, which hashing a constant reveals.
        let dialect = warehouse.dialect;
        let constant = dialect.literal(&text::digest(&serde_json::to_string(columns)?));
        let basis = text::digest(
            warehouse.run(&format!("select cast(hash({constant}) as varchar)"))?.only()?.text(0)?,
        );
        let filter = if unsure.len() == sight.census.len() && self.only.is_none() {
            "true".to_owned()
        } else {
            self.among(&unsure)
        };
        for (batch, hashed) in
            census::parse(&warehouse.run(&self.batched.query(self.from, &filter, Some(columns)))?)?
        {
            sight
                .census
                .entry(batch)
                .and_modify(|count| count.hash = hashed.hash.map(|hash| format!("{basis} {hash}")));
        }
        Ok(Some(Hashing { aggregate: dialect.hash_of_rows(columns), basis }))
    }

    /// Of the batches that counts cannot settle, those that hold a row that the ledger lacks.
    fn with_unread_rows(
        &self,
        warehouse: &mut Warehouse,
        updates: &Updates,
        hashing: Option<&Hashing>,
    ) -> Result<Vec<String>> {
        let in_doubt = updates.iter().filter(|(_, update)| update.may_be_reload);
        let doubtful: BTreeSet<String> = in_doubt.map(|(batch, _)| batch.clone()).collect();
        let Some(objects) = self.ledger.filter(|_| !doubtful.is_empty()) else { return Ok(Vec::new()) };
        let rows = warehouse.run(&format!(
            "select distinct {id} as batch_text from ({now}) as bg_now
             left join (select * from {ledger} where {noted}) as bg_then on {same}
             where bg_then.bg_rows is null or bg_now.bg_rows > bg_then.bg_rows
                or (bg_now.bg_rows = bg_then.bg_rows and bg_now.bg_basis = bg_then.bg_basis
                    and bg_now.bg_hash <> bg_then.bg_hash)",
            id = self.batched.id("bg_now.bg_batch"),
            now = key_ledger::grouped(self.input, self.from, &self.among(&doubtful), hashing),
            ledger = objects.ledger,
            noted = self.batched.among("bg_batch", &doubtful),
            same = key_ledger::same_batch_and_key(self.input, "bg_now", "bg_then"),
        ))?;
        Ok(rows.iter().map(|row| row.optional(0).unwrap_or(NO_BATCH).to_owned()).collect())
    }

    /// Where no load time tells an `append` batch's new rows from its old, they can hide a loss from its count.
    fn count_hidden_losses(&self, warehouse: &mut Warehouse, updates: &mut Updates) -> Result<()> {
        let amended = updates.iter().filter(|(_, update)| update.change == Change::Amended);
        let amended: BTreeSet<String> = amended.map(|(batch, _)| batch.clone()).collect();
        let is_needed = !self.settings.strategy.reloads() && !amended.is_empty();
        let Some(objects) = self.ledger.filter(|_| is_needed) else { return Ok(()) };
        let rows = warehouse.run(&format!(
            "select {id} as batch_text, sum(greatest(bg_then.bg_rows - coalesce(bg_now.bg_rows, 0), 0))
             from (select * from {ledger} where {noted}) as bg_then left join ({now}) as bg_now on {same}
             group by bg_then.bg_batch",
            id = self.batched.id("bg_then.bg_batch"),
            ledger = objects.ledger,
            noted = self.batched.among("bg_batch", &amended),
            now = key_ledger::grouped(self.input, self.from, &self.among(&amended), None),
            same = key_ledger::same_batch_and_key(self.input, "bg_now", "bg_then"),
        ))?;
        for row in rows.iter() {
            if let Some(Update { note, .. }) = updates.get_mut(row.optional(0).unwrap_or(NO_BATCH)) {
                note.rows_read = note.rows_read.max(note.rows_seen + row.number(1)?);
            }
        }
        Ok(())
    }

    fn among(&self, batches: &BTreeSet<String>) -> String {
        self.batched.among(&self.batched.batch.quoted(), batches)
    }
}

fn is_whole(notes: &BatchEntries) -> bool {
    notes.values().all(|note| note.missing() == 0)
}
