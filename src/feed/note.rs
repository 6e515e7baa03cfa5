//! Writing down what has changed, before the model writes anything.

use std::collections::BTreeSet;

use anyhow::Result;

use super::key_ledger::{self, Hashing};
use super::{Feed, Objects, SourceDiff};
use crate::evidence::census::BatchColumns;
use crate::project::batches::NO_BATCH;
use crate::route::changes::{self, Change};
use crate::state::ledger::BatchEntries;
use crate::warehouse::old_keys as keys;
use crate::warehouse::sql_text::each;
use crate::warehouse::{Column, Relation, Warehouse};

/// A table that adopts `read()`, with the columns that say which key came from which batch.
pub struct Seed<'a> {
    pub table: &'a Relation,
    pub batch: &'a Column,
    pub key: &'a [String],
}

impl Feed {
    /// Brings the key ledger and `notes` up to date, in the caller's transaction. Returns whether any
    /// key became pending. With no table there is nothing to bring up to date later, so none does.
    pub fn note(
        &mut self,
        warehouse: &mut Warehouse,
        notes: &mut BatchEntries,
        has_table: bool,
        seed: Option<&Seed>,
    ) -> Result<bool> {
        let has_news = match &self.survey {
            None => self.note_model(warehouse, has_table)?,
            Some(survey) => {
                *notes = changes::applied(notes, &survey.updates);
                if self.input.has_keys() {
                    self.note_keys(warehouse, survey, notes, has_table, seed)?;
                }
                for (batch, update) in
                    survey.updates.iter().filter(|(_, update)| update.has_news() && !self.input.has_keys())
                {
                    let since = if let Change::Appended(since) = update.change { Some(since) } else { None };
                    self.record
                        .arrivals
                        .entry(batch.clone())
                        .and_modify(|old| *old = since.min(*old))
                        .or_insert(since);
                }
                survey.updates.values().any(changes::Update::has_news)
            }
        };
        if warehouse.dialect.capabilities().has_streams && !self.is_new() {
            warehouse.run(&format!("delete from {}", self.objects.dirty))?;
        }
        Ok(has_news)
    }

    fn note_keys(
        &self,
        warehouse: &mut Warehouse,
        survey: &SourceDiff,
        notes: &mut BatchEntries,
        has_table: bool,
        seed: Option<&Seed>,
    ) -> Result<()> {
        let (Objects { ledger, pending, .. }, input, from) = (&self.objects, &self.input, &self.from);
        let batched = &survey.sight.batched;
        let seeded = self.seed(warehouse, seed)?;
        let with = |wanted: fn(Change) -> bool| -> BTreeSet<&String> {
            survey
                .updates
                .iter()
                .filter(|(_, update)| wanted(update.change))
                .map(|(batch, _)| batch)
                .collect()
        };
        let reloaded = with(|change| change == Change::Reloaded);
        if !reloaded.is_empty() {
            let (key, were_reloaded) =
                (keys::names(input.by.len(), ""), batched.among("bg_batch", &reloaded));
            warehouse.run(&format!(
                "insert into {pending} select bg_batch, {key} from {ledger} where {were_reloaded}"
            ))?;
            warehouse.run(&format!("delete from {ledger} where {were_reloaded}"))?;
        }
        let among = |batches: &BTreeSet<&String>| batched.among(&batched.batch.quoted(), batches);
        let whole = with(|change| matches!(change, Change::Arrived | Change::Reloaded | Change::Amended));
        let mut news: Vec<String> = (!whole.is_empty()).then(|| among(&whole)).into_iter().collect();
        let identity = key_ledger::identity_of(input);
        for (batch, update) in &survey.updates {
            let Change::Appended(since) = update.change else { continue };
            let appended = batched.after(batch, Some(since));
            if update.note.missing() > 0 {
                // A key's new row is newer than any that its batch has lost, so the key is counted afresh.
                warehouse.run(&format!(
                    "delete from {ledger} as bg_then
                     using (select distinct {identity} from {from} where {appended}) as bg_now where {}",
                    key_ledger::same_batch_and_key(input, "bg_then", "bg_now")
                ))?;
            }
            news.push(appended);
        }
        if has_table && !news.is_empty() {
            warehouse.run(&format!(
                "insert into {pending} select distinct {identity} from {from} where {}",
                news.join(" or ")
            ))?;
        }
        let hashing = survey.hashing.as_ref();
        let unknown = with(|change| matches!(change, Change::Arrived | Change::Reloaded));
        let known = with(|change| matches!(change, Change::Amended | Change::Appended(_)));
        match (self.is_new(), seeded) {
            (true, true) => {
                self.merge_into_ledger(warehouse, "true", hashing)?;
                self.count_seeded(warehouse, batched, notes)
            }
            (true, false) => self.add_to_ledger(warehouse, "true", hashing),
            (false, _) => {
                if !unknown.is_empty() {
                    self.add_to_ledger(warehouse, &among(&unknown), hashing)?;
                }
                if known.is_empty() {
                    Ok(())
                } else {
                    self.merge_into_ledger(warehouse, &among(&known), hashing)
                }
            }
        }
    }

    /// In batch order, so that a scan for some batches can skip the rest.
    fn add_to_ledger(
        &self,
        warehouse: &mut Warehouse,
        filter: &str,
        hashing: Option<&Hashing>,
    ) -> Result<()> {
        let rows = key_ledger::grouped(&self.input, &self.from, filter, hashing);
        warehouse.run(&format!("insert into {} {rows} order by 1, 2", self.objects.ledger)).map(drop)
    }

    /// A key that has lost rows keeps its larger count, which is what marks them as missing.
    fn merge_into_ledger(
        &self,
        warehouse: &mut Warehouse,
        filter: &str,
        hashing: Option<&Hashing>,
    ) -> Result<()> {
        warehouse.run(&format!(
            "merge into {ledger} as bg_then using ({now}) as bg_now on {same}
             when matched and bg_now.bg_rows >= bg_then.bg_rows then
                 update set bg_rows = bg_now.bg_rows, bg_hash = bg_now.bg_hash, bg_basis = bg_now.bg_basis
             when not matched then
                 insert (bg_batch, {key}, bg_rows, bg_hash, bg_basis)
                 values (bg_now.bg_batch, {new_key}, bg_now.bg_rows, bg_now.bg_hash, bg_now.bg_basis)",
            ledger = self.objects.ledger,
            now = key_ledger::grouped(&self.input, &self.from, filter, hashing),
            same = key_ledger::same_batch_and_key(&self.input, "bg_then", "bg_now"),
            key = keys::names(self.input.by.len(), ""),
            new_key = keys::names(self.input.by.len(), "bg_now."),
        ))?;
        Ok(())
    }

    /// Starts a new ledger with the table's own rows, so that history which Bronze has lost is held.
    fn seed(&self, warehouse: &mut Warehouse, seed: Option<&Seed>) -> Result<bool> {
        let Some((seed, columns)) = seed.zip(self.created.as_ref()) else { return Ok(false) };
        let own: Vec<String> = std::iter::once(seed.batch.quoted()).chain(seed.key.iter().cloned()).collect();
        warehouse.run(&format!(
            "insert into {ledger} (bg_batch, {key}, bg_rows) select distinct {values}, 1 from {table}",
            ledger = self.objects.ledger,
            key = keys::names(seed.key.len(), ""),
            values = each(own.len(), ", ", |n| format!("cast({} as {})", own[n], columns[n].data_type)),
            table = seed.table,
        ))?;
        Ok(true)
    }

    fn count_seeded(
        &self,
        warehouse: &mut Warehouse,
        batched: &BatchColumns,
        notes: &mut BatchEntries,
    ) -> Result<()> {
        let (id, ledger) = (batched.id("bg_batch"), &self.objects.ledger);
        for row in warehouse
            .run(&format!("select {id} as batch_text, sum(bg_rows) from {ledger} group by bg_batch"))?
            .iter()
        {
            let note = notes.entry(row.optional(0).unwrap_or(NO_BATCH).to_owned()).or_default();
            note.rows_read = note.rows_read.max(row.number(1)?);
        }
        Ok(())
    }

    /// Every difference in an incremental model counts, deletes included.
    fn note_model(&self, warehouse: &mut Warehouse, has_table: bool) -> Result<bool> {
        let (Objects { ledger, pending, dirty, .. }, input, from) = (&self.objects, &self.input, &self.from);
        // Hashes by another basis differ, so every key is served once more, which loses nothing.
        let hashing =
            Hashing { aggregate: input.dialect.hash_of_rows(&input.table.columns), basis: String::new() };
        let grouped = |from: &str| key_ledger::grouped(input, from, "true", Some(&hashing));
        if !has_table && self.is_new() {
            warehouse.run(&format!("insert into {ledger} {}", grouped(from)))?;
            return Ok(true);
        }
        let key = keys::names(input.by.len(), "");
        let changed = match &self.drained {
            Some(drained) if drained.is_complete => format!("select distinct {key} from {dirty}"),
            _ => format!(
                "select distinct {key} from ({now} union all select * from {ledger}) as bg_both
                 group by {key}, bg_rows, bg_hash having count(*) = 1",
                now = grouped(from)
            ),
        };
        if warehouse.count(&format!("insert into {pending} {changed}"))? == 0 {
            return Ok(false);
        }
        let pending = format!("(select distinct {key} from {pending}) as bg_pending");
        let same = keys::same(input.by.len(), "bg_ledger", "bg_pending");
        warehouse.run(&format!("delete from {ledger} as bg_ledger using {pending} where {same}"))?;
        let matching = keys::matches("bg_pending", &input.by, true);
        let rows =
            format!("(select bg_input.* from {from} as bg_input join {pending} on {matching}) as bg_changed");
        warehouse.run(&format!("insert into {ledger} {}", grouped(&rows)))?;
        Ok(true)
    }
}
