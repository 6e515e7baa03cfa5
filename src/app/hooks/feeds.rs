//! The pre-hook's work for a model that uses `read()`.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::app::judge::{GuardedModel, InputState};
use crate::app::{Level, Session};
use crate::feed::serve::{self, Lists};
use crate::feed::{Feed, Input, Objects, Seed};
use crate::guard::trigger::Trigger;
use crate::route::reading::Reading;
use crate::route::{self, Route, control};
use crate::state::State;
use crate::state::control::ReplayRequest;
use crate::state::ledger::Ledger;
use crate::state::models::{self, OpenRun};
use crate::text;
use crate::warehouse::{Warehouse, sql_text};

#[derive(Default)]
pub struct Feeds {
    pub all: Vec<Feed>,
    pub request: Option<ReplayRequest>,
    /// False where the streams show that there is nothing to do, and no input was looked at.
    pub looked: bool,
    /// Something is to be served even if nothing has changed.
    is_due: bool,
}

impl Feeds {
    /// Drains the streams and looks at the inputs. It notes nothing, since the guard may yet refuse.
    pub fn open(
        session: &mut Session,
        state: &State,
        subject: &mut GuardedModel,
        readings: &[Reading],
        trigger: Trigger,
    ) -> Result<Self> {
        if readings.is_empty() {
            return Ok(Self::default());
        }
        let request = request(session, state, subject)?;
        let (project, warehouse) = (session.project, &mut session.warehouse);
        let mut relations = vec![subject.relation.clone()];
        for reading in readings {
            relations.push(project.relation(project.node(&reading.input)?)?);
        }
        relations.extend(Objects::tables_of(state, warehouse.dialect, &subject.record));
        let catalogue = warehouse.tables(&relations)?;
        subject.table = catalogue.get(&subject.relation).filter(|table| !table.is_view).cloned();
        let mut all = Vec::new();
        for reading in readings {
            let input = Input::new(project, state, reading, &catalogue)?;
            let record = &mut subject.record;
            let is_broken = record
                .feeds
                .get(&input.key)
                .is_some_and(|feed| !Feed::is_intact(state, &record.key, &input, feed, &catalogue));
            if is_broken && let Some(old) = record.feeds.remove(&input.key) {
                // Forgotten first, so that a crash cannot leave a new, empty ledger passing for the old one.
                // A model's losses are in its own record, so it is still watched.
                if input.bronze.is_some() {
                    record.watched_from_the_start.remove(&input.key);
                }
                models::save(warehouse, state, record)?;
                Objects::new(state, warehouse.dialect, &old.stem).drop(warehouse)?;
            }
            let saved = record.feeds.get(&input.key).cloned();
            all.push(Feed::open(warehouse, state, &record.key, input, saved)?);
        }
        let is_due = trigger != Trigger::Ordinary
            || request.is_some()
            || subject.record.open.is_some()
            || all.iter().any(Feed::is_new);
        let looked = is_due || !all.iter().all(|feed| feed.is_quiet(subject.notes(&feed.input.key)));
        let (narrow, is_traced) =
            (!is_due && all.len() == 1, seed(subject, &all, &subject.model.key()).is_some());
        for feed in all.iter_mut().filter(|_| looked) {
            feed.look(warehouse, subject.notes(&feed.input.key), narrow, is_traced)?;
        }
        Ok(Self { all, request, looked, is_due })
    }

    pub fn holding(&self, subject: &GuardedModel, key: &str) -> Option<InputState> {
        let feed = self.all.iter().find(|feed| feed.input.key == key)?;
        let mut holding = InputState::new(subject.notes(key), feed.survey.as_ref()?.updates.clone());
        holding.missing_keys = feed.missing_keys(&holding.notes);
        Some(holding)
    }

    /// Runs in the caller's transaction.
    pub fn note(
        &mut self,
        warehouse: &mut Warehouse,
        subject: &GuardedModel,
        ledger: &mut Ledger,
    ) -> Result<()> {
        let key = subject.model.key();
        let seed = seed(subject, &self.all, &key);
        for feed in self.all.iter_mut().filter(|_| self.looked) {
            let mut notes = ledger.remove(&feed.input.key).unwrap_or_default();
            self.is_due |= feed.note(warehouse, &mut notes, subject.record.built, seed.as_ref())?;
            ledger.extend((!notes.is_empty()).then(|| (feed.input.key.clone(), notes)));
        }
        Ok(())
    }

    pub fn records(&self) -> BTreeMap<String, models::FeedRecord> {
        self.all.iter().map(|feed| (feed.input.key.clone(), feed.record.clone())).collect()
    }

    /// Defines what `read()` gives, after the notes are safe. A rebuild's was defined for its rehearsal.
    pub fn serve(
        &self,
        warehouse: &mut Warehouse,
        lists: &Lists,
        ledger: &Ledger,
        open: &mut OpenRun,
    ) -> Result<()> {
        match &open.scratch {
            Some(scratch) => {
                open.marked =
                    serve::mark_for_rebuild(warehouse, lists, &self.all, ledger, scratch.keep.is_some())?
            }
            None if self.is_due => {
                let (served, marked) =
                    serve::changes(warehouse, lists, &self.all, ledger, self.request.as_ref())?;
                (open.served, open.marked) = (Some(served), marked);
            }
            None => serve::nothing(warehouse, &self.all)?,
        }
        Ok(())
    }

    pub fn route(&self, trigger: Trigger) -> Route {
        Route::of(route::Facts {
            has_table: !matches!(trigger, Trigger::FirstBuild | Trigger::Vanished),
            rebuilds: trigger.builds_from_scratch(),
            has_new_feed: self.all.iter().any(Feed::is_new),
            request: self.request.as_ref(),
            stream_fault: self.all.iter().find_map(|feed| feed.fault.clone()),
        })
    }

    /// Says which route the run takes, and why.
    pub fn log(&self, session: &mut Session, model: &str, route: &Route, open: &OpenRun) {
        let amount = match &open.served {
            _ if open.scratch.is_some() => String::new(),
            None => ". Nothing has changed".to_owned(),
            Some(_) if !self.all.iter().any(|feed| feed.input.has_keys()) => {
                let batches: usize = self.all.iter().map(|feed| feed.record.arrivals.len()).sum();
                format!(". Rows have arrived in {}", text::count(batches, "batch"))
            }
            Some(served) if served.held == 0 => format!(". {} to update", text::count(served.keys, "key")),
            Some(served) => format!(
                ". {} to update, and {} left as they are because Bronze has lost their newest row",
                text::count(served.keys, "key"),
                text::number(served.held)
            ),
        };
        // With one input a held key has newer rows than it was offered. With two it may miss an update.
        let may_be_stale = self.all.len() > 1 && open.served.as_ref().is_some_and(|served| served.held > 0);
        let level =
            if may_be_stale || matches!(route, Route::Repair(_)) { Level::Warning } else { Level::Info };
        let what = if *route == Route::Stream { "its stream" } else { "history" };
        session.dbt.log(level, &format!("{model} reads {what}: {}{amount}", route.reason()));
    }
}

/// The model's request, if it has one. A model with no row in the control table gets one.
fn request(session: &mut Session, state: &State, subject: &GuardedModel) -> Result<Option<ReplayRequest>> {
    let table = super::control_table(session, state)?;
    let rows = table.rows(&mut session.warehouse)?;
    match control::row_of(&subject.relation, &rows, &table.name())? {
        Some(row) => Ok(row.request()),
        None => table.add_row(&mut session.warehouse, &subject.relation.plain()).map(|()| None),
    }
}

/// With two Bronze inputs, the table's batch column would not say which of them a row came from.
fn seed<'a>(subject: &'a GuardedModel, feeds: &[Feed], key: &'a [String]) -> Option<Seed<'a>> {
    let table = subject.table.as_ref()?;
    let has_key = key.iter().all(|part| !sql_text::is_name(part) || table.column(part).is_some());
    let [feed] = feeds else { return None };
    let batch = subject.batch_column().filter(|batch| {
        feed.input.bronze.as_ref().is_some_and(|(batched, _)| batched.batch.kind() == batch.kind())
    })?;
    has_key.then_some(Seed { table: &table.relation, batch, key })
}
