//! Inserting the rows of a copy that Bronze lacks.

use anyhow::Result;
use jiff::Timestamp;

use super::{Copy, LoadedSince, Origin, Recalled, Recaller};
use crate::bronze::{Refusal, archive};
use crate::project::batches::BatchCount;
use crate::project::{Bronze, Strategy};
use crate::state::archive_log::{self, AsRead, Recall};
use crate::state::loaded_files;
use crate::text;
use crate::warehouse::{Column, ErrorKind, Relation, Rows, Sql, Statement, sql};

/// How a copy stands to what Bronze has of its batch.
#[derive(Debug, PartialEq)]
enum Standing {
    Lacked,
    /// Bronze has its rows, less any that were deleted on purpose.
    There,
    /// A reload has taken its place.
    Replaced,
}

/// The rows of a copy that Bronze lacks.
struct Lack {
    rows: Statement,
    absent: u64,
    /// How many of the copy's rows a later row equals in all but its load time. `fate` says whether they are among `rows`.
    lookalikes: u64,
    fate: Fate,
}

impl Lack {
    fn of(rows: Statement, absent: u64) -> Self {
        Self { rows, absent, lookalikes: 0, fate: Fate::Same }
    }
}

/// What a later row is to the row of a copy that it equals.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Same,
    Other,
    ProbablyOther,
    Undecided,
}

/// Whoever loads a lost batch again loads all of it, so a few equal rows are no such repeat.
fn fate(loaded_since: LoadedSince, have_all_come_again: bool, are_later: bool) -> Fate {
    match loaded_since {
        LoadedSince::OtherFiles => Fate::Other,
        LoadedSince::AllItsFiles => Fate::Same,
        LoadedSince::Unknown if are_later && !have_all_come_again => Fate::ProbablyOther,
        _ => Fate::Undecided,
    }
}

/// `absent` is how many of the copy's rows Bronze lacks.
fn standing(
    settings: &Bronze,
    present: &BatchCount,
    copy: &BatchCount,
    absent: u64,
    was_recalled: bool,
) -> Standing {
    let shared = copy.rows.saturating_sub(absent);
    let is_all_later = present.span.zip(copy.span).is_some_and(|(present, copy)| present.0 > copy.1);
    // No row that came later has the copy's first load time, so rows that differ were changed in place.
    let starts_alike = present.span.zip(copy.span).is_some_and(|(present, copy)| present.0 == copy.0);
    let is_same_load = present.rows == copy.rows && present.span == copy.span && shared > 0;
    let is_edited = starts_alike && present.rows >= copy.rows && (was_recalled || is_same_load);
    if (settings.reloads() && shared < present.rows)
        || (settings.strategy == Strategy::BatchReplace && is_all_later)
    {
        Standing::Replaced
    } else if absent == 0 || is_edited || (settings.applies_deletes && shared > 0) {
        Standing::There
    } else {
        Standing::Lacked
    }
}

impl Recaller<'_> {
    pub(super) fn put_back(&mut self, batch: &str, copies: &[Copy]) -> Result<Recalled> {
        if self.options.dry_run {
            return self.insert_each(batch, copies);
        }
        if self.warehouse.in_transaction {
            return self.insert_and_log(batch, copies);
        }
        self.warehouse.begin()?;
        let outcome =
            self.insert_and_log(batch, copies).and_then(|done| self.warehouse.commit().map(|()| done));
        if outcome.is_err() {
            // The first error is the one to report.
            let _ = self.warehouse.roll_back();
        }
        outcome.map_err(|error| match ErrorKind::of(&error) {
            ErrorKind::OutcomeUnknown => error.context("repeating the command is safe either way"),
            _ => error,
        })
    }

    fn insert_and_log(&mut self, batch: &str, copies: &[Copy]) -> Result<Recalled> {
        let (state, table) = (self.state, &self.bronze.relation);
        if self.warehouse.capabilities().has_other_writers {
            self.warehouse.execute(sql!(lock_load_log, state, input = state.key(table), batch))?;
        }
        let done = self.insert_each(batch, copies)?;
        if done.rows > 0
            || (done.batch_rows > 0 && archive_log::was_recalled(self.warehouse, state, table, batch)?)
        {
            let (asked_at, held_until) = (self.asked_at, self.held_until());
            let recall = Recall { batch, rows: done.rows, batch_rows: done.batch_rows, asked_at, held_until };
            archive_log::log_recall(self.warehouse, state, table, &recall)?;
        }
        Ok(done)
    }

    fn insert_each(&mut self, batch: &str, copies: &[Copy]) -> Result<Recalled> {
        let (table, settings) = (&self.bronze.relation, &self.bronze.settings);
        let mut present = self.count(table, batch)?;
        let mut done = Recalled { batch_rows: present.rows, ..Recalled::default() };
        let was_recalled = present.rows > 0
            && self.state.has_archive_log()
            && archive_log::was_recalled(self.warehouse, self.state, table, batch)?;
        let is_as_loaded =
            present.rows == 0 || self.loads.get(batch).is_some_and(|last| last.rows == present.rows);
        for copy in copies {
            let copied = self.count(&copy.table, batch)?;
            let Lack { rows, absent, lookalikes, fate } = match present.rows {
                0 => Lack::of(self.absent_rows(batch, copy, None), copied.rows),
                _ => self.lack(batch, copy, copied.rows, is_as_loaded)?,
            };
            let standing = standing(settings, &present, &copied, absent, was_recalled);
            if lookalikes > 0 && standing != Standing::Replaced {
                done.lookalikes += self.tell(batch, lookalikes, fate, &standing);
            }
            if standing != Standing::Lacked {
                continue;
            }
            self.check_against_ledgers(batch, copy, &copied)?;
            done.rows += absent;
            done.batch_rows += absent;
            done.origins.push(copy.origin);
            if self.options.dry_run {
                continue;
            }
            self.warehouse.execute(sql!(insert_recalled, table, columns = copy.columns, rows))?;
            if copy.has_gone_files && settings.strategy == Strategy::Append {
                loaded_files::mark_recalled(self.warehouse, self.state, table, batch)?;
            }
            present = self.count(table, batch)?;
            if present.rows != done.batch_rows {
                let message = "something else wrote to it meanwhile. Recall it again once that has finished";
                return Err(Refusal::error("concurrent-load", message.to_owned()));
            }
        }
        Ok(done)
    }

    fn count(&mut self, table: &Relation, batch: &str) -> Result<BatchCount> {
        let counts = self.columns.count(self.warehouse, table, &self.columns.is_in([batch]))?;
        Ok(counts.values().next().cloned().unwrap_or_default())
    }

    /// What Bronze lacks of a copy that has `copied` rows, where it has some rows of the batch.
    fn lack(&mut self, batch: &str, copy: &Copy, copied: u64, is_as_loaded: bool) -> Result<Lack> {
        let loaded_since = match copy.loaded_since {
            LoadedSince::OtherFiles if !is_as_loaded => LoadedSince::Unknown,
            known => known,
        };
        let time = self.columns.timestamp.clone();
        let exact = self.lack_by(batch, copy, &copy.columns)?;
        if self.bronze.settings.reloads() {
            return Ok(exact);
        }
        if time.is_some() && copy.is_untouched && exact.absent < copied {
            self.warnings.push(format!(
                "batch {batch}: Bronze has {} of its copy again, load time and all, although no recall brought any back. \
                 Those count as the same rows",
                text::count(copied - exact.absent, "row")
            ));
        }
        let (if_other, if_same) = match &time {
            // With no load time, only a row that cannot be one of the copy's own is a lookalike.
            None if copy.is_untouched || loaded_since == LoadedSince::OtherFiles => {
                (Lack::of(self.absent_rows(batch, copy, None), copied), exact)
            }
            // A period's rows that were loaded again would be in a later period.
            Some(time) if *time != self.columns.batch && exact.absent > 0 => {
                let values =
                    Vec::from_iter(copy.columns.iter().filter(|column| column.name != time.name).cloned());
                (exact, self.lack_by(batch, copy, &values)?)
            }
            _ => return Ok(exact),
        };
        let lookalikes = if_other.absent.saturating_sub(if_same.absent);
        // An equal row with no load time may have been put back by hand, unless a ledger has taken it for a new one.
        let are_later = time.is_some() || (lookalikes > 0 && self.most_missing(batch)? >= copied);
        let fate = fate(loaded_since, if_same.absent == 0, are_later);
        let lack = if matches!(fate, Fate::Other | Fate::ProbablyOther) { if_other } else { if_same };
        Ok(Lack { lookalikes, fate, ..lack })
    }

    fn lack_by(&mut self, batch: &str, copy: &Copy, compared: &[Column]) -> Result<Lack> {
        let rows = self.absent_rows(batch, copy, Some(compared));
        let absent = self.warehouse.count(sql!(count_absent_rows, rows))?;
        Ok(Lack::of(rows, absent))
    }

    /// Warns of what was not certain. Returns how many rows stay behind although they may be missing.
    fn tell(&mut self, batch: &str, lookalikes: u64, fate: Fate, standing: &Standing) -> u64 {
        let rows = text::count(lookalikes, "row");
        let is_timed = self.columns.timestamp.is_some();
        match (fate, standing) {
            (Fate::Same, _) | (Fate::Other, Standing::Lacked) => 0,
            (Fate::ProbablyOther, Standing::Lacked) => {
                self.warnings.push(format!(
                    "batch {batch}: later rows have the values of {rows} of its copy. The copy's other rows have not come \
                     again, so those count as different rows, and Bronze gets both"
                ));
                0
            }
            // Bronze has the very values that were asked for, so this is no failure unless a model lacks them.
            _ if !is_timed => {
                self.warnings.push(format!(
                    "batch {batch}: {rows} of its copy stayed out, since equal rows have come since the purge. With no \
                     bronze_timestamp_column, nothing shows whether those are the same rows"
                ));
                0
            }
            _ => lookalikes,
        }
    }

    /// The copy's rows that Bronze has no match for in the `compared` columns. With `None`, all of them.
    fn absent_rows(&self, batch: &str, copy: &Copy, compared: Option<&[Column]>) -> Statement {
        let hashed = |columns| Sql(archive::hashed(self.columns.dialect, columns));
        sql!(
            absent_rows,
            copy = copy.table,
            table = self.bronze.relation,
            columns = copy.columns,
            filter = Sql(self.columns.is_in([batch])),
            compared = compared.map(hashed),
            whole = hashed(&copy.columns),
        )
    }

    fn as_models_read_it(&mut self, batch: &str) -> Result<Rows> {
        let state = self.state;
        self.warehouse.run(sql!(as_models_read_it, state, input = state.key(&self.bronze.relation), batch))
    }

    fn most_missing(&mut self, batch: &str) -> Result<u64> {
        self.as_models_read_it(batch)?.only()?.get("most_missing")
    }

    /// Models would take an older version of the batch for a new reload, and go back to its values.
    fn check_against_ledgers(&mut self, batch: &str, copy: &Copy, copied: &BatchCount) -> Result<()> {
        let settings = &self.bronze.settings;
        let read = self.as_models_read_it(batch)?;
        let read = read.only()?;
        let rows_read: Option<u64> = read.get("most_rows")?;
        let is_reloaded = match read.get::<Option<Timestamp>>("oldest_text")?.zip(copied.span) {
            Some((oldest, (_, newest))) => oldest.as_millisecond() > newest.as_millisecond(),
            // With no load times, only the ledgers' own counts can show it.
            None => {
                let later_loads = read.get::<u64>("load_count")?.saturating_sub(1);
                let then = copy.as_read.unwrap_or(AsRead { reloads: later_loads, rows: copied.rows });
                // The batch may have lost rows before it was archived.
                let has_other_size = rows_read.is_some_and(|rows| rows != copied.rows && rows != then.rows);
                read.get::<u64>("most_reloads")? > then.reloads || has_other_size
            }
        };
        let has_deleted_rows = copy.origin == Origin::Files
            && settings.applies_deletes
            && rows_read.is_some_and(|rows| rows < copied.rows);
        let message = if is_reloaded && settings.strategy == Strategy::BatchReplace {
            "a model has read a later load of it than the copy that is left. Have that load's tool load it again"
        } else if has_deleted_rows {
            "its files have rows that were deleted since, and bronze_deletes: apply has withdrawn those"
        } else {
            return Ok(());
        };
        Err(Refusal::error("outdated-copy", message.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::periods::Grain;

    #[test]
    fn an_equal_row_is_another_only_on_evidence() {
        for (loaded_since, have_all_come_again, are_later, expected) in [
            (LoadedSince::OtherFiles, true, false, Fate::Other),
            (LoadedSince::AllItsFiles, true, true, Fate::Same),
            (LoadedSince::SomeOfItsFiles, false, true, Fate::Undecided),
            (LoadedSince::Unknown, false, true, Fate::ProbablyOther),
            (LoadedSince::Unknown, false, false, Fate::Undecided),
            (LoadedSince::Unknown, true, true, Fate::Undecided),
        ] {
            assert_eq!(fate(loaded_since, have_all_come_again, are_later), expected, "{loaded_since:?}");
        }
    }

    #[test]
    fn no_row_comes_back_twice_or_beside_its_replacement() {
        let (replace, append) =
            (Bronze::with_strategy(Strategy::BatchReplace), Bronze::with_strategy(Strategy::Append));
        let periods = Bronze { grain: Some(Grain::Day), ..replace.clone() };
        let applied = Bronze { applies_deletes: true, ..append.clone() };
        let count = |rows, second| {
            let at = Timestamp::from_second(second).unwrap();
            BatchCount { rows, span: (rows > 0).then_some((at, at)), ..BatchCount::default() }
        };
        // The copy has 10 rows from second 5.
        for (case, settings, present, absent, expected) in [
            ("purged", &replace, count(0, 0), 10, Standing::Lacked),
            ("recalled before", &replace, count(10, 5), 0, Standing::There),
            ("partly deleted", &replace, count(4, 5), 6, Standing::Lacked),
            ("reloaded", &replace, count(4, 9), 10, Standing::Replaced),
            ("reloaded with the same load time", &replace, count(10, 5), 1, Standing::Replaced),
            ("late rows", &append, count(2, 9), 10, Standing::Lacked),
            ("a row was edited", &append, count(10, 5), 1, Standing::There),
            ("appended again", &append, count(10, 9), 0, Standing::There),
            ("a period that was replaced", &periods, count(2, 9), 10, Standing::Replaced),
            ("a period with a late row", &periods, count(1, 3), 10, Standing::Lacked),
            ("deleted on purpose", &applied, count(4, 5), 6, Standing::There),
        ] {
            assert_eq!(standing(settings, &present, &count(10, 5), absent, false), expected, "{case}");
        }
        assert_eq!(standing(&append, &count(12, 5), &count(10, 5), 10, true), Standing::There);
        assert_eq!(standing(&append, &count(12, 9), &count(10, 5), 10, true), Standing::Lacked);
    }
}
