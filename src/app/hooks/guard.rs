//! The pre-hook: recover, look, judge, back up, note, serve. It only ever adds to the ledgers.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Deserialize;

use super::counted::{self, Counted};
use super::feeds::Feeds;
use super::{Run, claim, finish, verdict};
use crate::app::Session;
use crate::app::judge::{GuardResult, GuardedModel};
use crate::feed::serve::{self, Lists};
use crate::feed::{Feed, Objects, settle};
use crate::guard::trigger::{Situation, Trigger};
use crate::guard::{self, Waiver, permit};
use crate::project::Node;
use crate::route::reading::Reading;
use crate::state::backups::{self, Occasion};
use crate::state::models::{self, OpenRun, Rebuild};
use crate::state::{State, ledger};

/// What dbt is about to act on.
#[derive(Deserialize)]
pub struct Call {
    has_table: bool,
    full_refresh: bool,
}

/// Returns SQL for dbt to run in the model's own transaction, which is usually none.
pub fn run(session: &mut Session, run: &Run, call: &Call) -> Result<String> {
    let project = session.project;
    let model = run.model(project)?;
    let sql = run.sql.as_deref().filter(|_| model.is_incremental() && run.command != "clone");
    let readings = Reading::all_in(sql.unwrap_or_default(), project, model)?;
    let is_guarded = model.model_settings()?.guarded;
    let is_left_alone = !is_guarded && readings.is_empty();
    if (is_left_alone || !model.keeps_rows()) && !has_record(session, model)? {
        return Ok(String::new());
    }
    let state = session.writable_state()?;
    super::where_writable(session, &state, model, |session| {
        if is_left_alone {
            let key = state.key(&project.relation(model)?);
            return models::mark_unwatched(&mut session.warehouse, &state, &key).map(|()| String::new());
        }
        let subject = GuardedModel::of_each(&mut session.warehouse, project, &state, &[model])?.remove(0);
        let mut hook = PreHook { session, state: &state, run, subject, is_guarded };
        match hook.begin(call, &readings)? {
            Some(trigger) => hook.prepare(trigger, if run.is_partial() { &[] } else { &readings }),
            None => Ok(String::new()),
        }
    })
}

/// Asked once for all the views and tables of a run.
fn has_record(session: &mut Session, model: &Node) -> Result<bool> {
    let state = State::locate(session.project)?;
    let keys: BTreeSet<String> = session.once(&format!("records {}", state.schema()), |session| {
        let state = session.read_state()?;
        if state.exists { models::keys(&mut session.warehouse, &state) } else { Ok(BTreeSet::new()) }
    })?;
    Ok(session.project.relation(model).is_ok_and(|relation| keys.contains(&state.key(&relation))))
}

struct PreHook<'a, 'p> {
    session: &'a mut Session<'p>,
    state: &'a State,
    run: &'a Run,
    subject: GuardedModel<'p>,
    is_guarded: bool,
}

impl PreHook<'_, '_> {
    /// Takes the model, and finishes what an earlier run left. `None` where there is nothing to do.
    fn begin(&mut self, call: &Call, readings: &[Reading]) -> Result<Option<Trigger>> {
        let (state, run, model) = (self.state, self.run, self.subject.model);
        let trigger = |was_built| {
            let Call { has_table, full_refresh } = *call;
            let situation = Situation {
                has_table,
                was_built,
                full_refresh,
                full_refresh_flag: run.full_refresh_flag,
                is_clone: run.command == "clone",
            };
            Trigger::of(model, &situation)
                .filter(|trigger| *trigger != Trigger::Ordinary || !run.is_partial())
        };
        if trigger(self.subject.record.built).is_none()
            && self.subject.record.open.as_ref().is_none_or(|open| open.scratch.is_none())
        {
            return Ok(None);
        }
        if !readings.is_empty() {
            claim::take(self.session, state, run, &model.label(), &mut self.subject.record)?;
        }
        finish::recover(self.session, state, &mut self.subject)?;
        let record = &mut self.subject.record;
        let trigger = trigger(record.built);
        record.built |= call.has_table;
        record.target = self.session.project.target.place();
        record.guarded_since = self.is_guarded.then(|| record.guarded_since.unwrap_or(state.now()));
        if trigger == Some(Trigger::FirstBuild) && !(record.feeds.is_empty() && record.noted.is_empty()) {
            // A first build that failed has read nothing.
            record.feeds.clear();
            record.noted.clear();
            self.session.warehouse.transaction(|warehouse| {
                ledger::remove(warehouse, state, &record.key)?;
                models::save(warehouse, state, record)
            })?;
        }
        Ok(trigger)
    }

    fn prepare(&mut self, trigger: Trigger, readings: &[Reading]) -> Result<String> {
        let (state, model) = (self.state, self.subject.model);
        if trigger == Trigger::FirstBuild && self.is_guarded {
            self.warn_if_moved()?;
        }
        let (mut feeds, counted) = self.look(trigger, readings)?;
        if trigger.builds_from_scratch() {
            serve::everything(&mut self.session.warehouse, &feeds.all)?;
        }
        let answer = (trigger.is_judged() && self.is_guarded)
            .then(|| self.judge(trigger, &feeds, &counted))
            .transpose()?;
        let mut open = self.open_run(trigger, &feeds, answer.as_ref());
        open.counted = counted
            .iter()
            .filter(|each| each.sight.is_ok() && !self.run.is_partial())
            .map(|each| each.key.clone())
            .collect();
        let adopts = trigger == Trigger::Ordinary && feeds.all.iter().any(Feed::is_new);
        if self.is_guarded && (trigger.builds_from_scratch() || adopts || !open.loses.is_empty()) {
            self.back_up(&mut open)?;
        }
        let (route, lists) = (
            feeds.route(trigger),
            Lists::new(state, self.session.warehouse.dialect, &self.subject.record.key),
        );
        if !feeds.all.is_empty() {
            open.summary = format!("{}: {}", route.name(), route.reason());
        }
        self.note(&mut feeds, &counted, &open)?;
        if !feeds.all.is_empty() {
            feeds.serve(&mut self.session.warehouse, &lists, &self.subject.ledger, &mut open)?;
            open.served.iter_mut().for_each(|served| served.lossy_inputs = self.lossy(&counted));
            feeds.log(self.session, &model.label(), &route, &open);
        }
        let has_null_key = open.served.as_ref().is_some_and(|served| served.has_null);
        // Only a rebuild's marks matter to a run that must finish this one.
        let must_save = open.scratch.is_some() && !open.marked.is_empty();
        let record = &mut self.subject.record;
        record.open = Some(open);
        if must_save {
            models::save(&mut self.session.warehouse, state, record)?;
        }
        self.session
            .dbt
            .remember(&super::open_run_key(model), serde_json::to_value((record.revision, &record))?)?;
        Ok(if has_null_key {
            settle::delete_null_keys(&lists, &self.subject.relation, &model.key())
        } else {
            String::new()
        })
    }

    fn warn_if_moved(&mut self) -> Result<()> {
        let (state, model) = (self.state, self.subject.model);
        let tables = self.session.once(&format!("last tables {}", state.schema()), |session| {
            models::last_tables(&mut session.warehouse, state, &session.project.target.place())
        })?;
        if let Some(former) = tables.get(&model.unique_id) {
            self.session.warn(&format!("{}: {}", model.label(), guard::moved_table(former).message));
        }
        Ok(())
    }

    fn look(&mut self, trigger: Trigger, readings: &[Reading]) -> Result<(Feeds, Vec<Counted>)> {
        let (session, state, subject) = (&mut *self.session, self.state, &mut self.subject);
        let project = session.project;
        let fed =
            readings.iter().map(|reading| Ok(state.key(&project.relation(project.node(&reading.input)?)?)));
        let fed = fed.collect::<Result<BTreeSet<String>>>()?;
        let reads_nothing = trigger == Trigger::Clone || (self.run.is_partial() && !trigger.is_judged());
        let mut counted =
            counted::sights(session, state, subject, |key| !reads_nothing && !fed.contains(key))?;
        if trigger.is_judged() {
            counted::refresh(session, state, &mut counted, true)?;
        } else {
            counted.iter().try_for_each(|each| each.sight().map(drop))?;
        }
        let is_noted = !trigger.is_judged()
            && readings.is_empty()
            && counted.iter().all(|each| each.is_noted(&subject.record));
        if !is_noted && trigger != Trigger::FirstBuild {
            subject.ledger = ledger::read(&mut session.warehouse, state, &subject.record.key)?;
        }
        if trigger.is_judged() && readings.is_empty() {
            subject.table = session.warehouse.table(&subject.relation)?.filter(|table| !table.is_view);
        }
        Ok((Feeds::open(session, state, subject, readings, trigger)?, counted))
    }

    fn lossy(&self, counted: &[Counted]) -> Vec<String> {
        let lacks_rows =
            |each: &&Counted| self.subject.notes(&each.key).values().any(|note| note.missing() > 0);
        counted.iter().filter(lacks_rows).map(|each| each.bronze.name.clone()).collect()
    }

    fn judge(&mut self, trigger: Trigger, feeds: &Feeds, counted: &[Counted]) -> Result<GuardResult> {
        let mut holdings = Vec::new();
        for bronze in self.subject.lineage.bronze.iter().filter(|_| trigger != Trigger::Clone) {
            let key = self.state.key(&bronze.relation);
            holdings.push(match counted.iter().find(|each| each.key == key) {
                Some(each) => each.holding(self.session, &self.subject).map_err(|error| format!("{error:#}")),
                None => feeds
                    .holding(&self.subject, &key)
                    .ok_or_else(|| format!("{} was not counted", bronze.name)),
            });
        }
        verdict::enforce(self.session, self.state, self.run, &self.subject, trigger, holdings)
    }

    fn open_run(&self, trigger: Trigger, feeds: &Feeds, answer: Option<&GuardResult>) -> OpenRun {
        let (subject, model) = (&self.subject, self.subject.model);
        let judgement = answer.map(|answer| &answer.judgement);
        let (waiver, keep) =
            (judgement.and_then(|each| each.waiver.as_ref()), judgement.and_then(|each| each.keep.clone()));
        let mut open = OpenRun {
            invocation: self.run.invocation.clone(),
            started: self.state.now(),
            summary: if trigger.builds_from_scratch() { "built from scratch" } else { "ordinary run" }
                .to_owned(),
            unique_key: model.key(),
            request: feeds.request.clone(),
            loses: judgement.map(|judgement| permit::given_up(judgement, &model.label())).unwrap_or_default(),
            spends_permit: matches!(waiver, Some(Waiver::Permit { .. })),
            ..OpenRun::default()
        };
        // A table on the way may still hold what its inputs have lost, and pass it on.
        let is_direct =
            subject.lineage.between.iter().all(|node| matches!(node.materialized(), "view" | "ephemeral"));
        let sheds_losses = keep.is_none() && (is_direct || waiver.is_some() || !trigger.is_judged());
        for (key, parent) in subject.parents.iter().filter_map(|(key, parent)| Some((key, parent.as_ref()?)))
        {
            let is_fed =
                feeds.all.iter().any(|feed| feed.input.key == *key && feed.input.exact && !feed.is_new());
            let follows = if trigger.builds_from_scratch() { sheds_losses } else { is_fed };
            open.followed.extend(parent.last_loss().filter(|_| follows).map(|at| (key.clone(), at)));
            if follows && !trigger.builds_from_scratch() {
                open.loses.extend(subject.record.unfollowed(parent));
            }
        }
        let untracked =
            |key: &String| subject.parents.iter().any(|(parent, record)| parent == key && record.is_none());
        open.scratch = trigger.builds_from_scratch().then(|| Rebuild {
            replaces: subject.table.as_ref().and_then(|table| table.identity.clone()),
            rows_before: answer.and_then(|answer| answer.rows),
            had_table: subject.table.is_some(),
            inputs: subject.input_keys(self.state).into_iter().filter(|key| !untracked(key)).collect(),
            partial: self.run.is_partial(),
            is_empty: self.run.empty,
            retires: !model.keeps_rows() || trigger == Trigger::Clone,
            forgets_missing: trigger.is_judged() && sheds_losses,
            is_enforced: answer.is_some() && waiver != Some(&Waiver::WarnOnly),
            keep,
        });
        open
    }

    fn back_up(&mut self, open: &mut OpenRun) -> Result<()> {
        let (state, days, warehouse) =
            (self.state, self.session.project.vars.backup_days, &mut self.session.warehouse);
        let record = &mut self.subject.record;
        // `keep` takes its rows from the backup, so it has one whatever the setting.
        let keeps = open.scratch.as_ref().is_some_and(|scratch| scratch.keep.is_some());
        let Some(table) = self.subject.table.as_ref().filter(|_| days > 0 || keeps) else { return Ok(()) };
        for expired in backups::read(warehouse, state, Some(&record.key))?
            .iter()
            .filter(|backup| backup.expires_at <= state.now())
        {
            backups::remove(warehouse, state, expired)?;
        }
        let feed_tables = Objects::tables_of(state, warehouse.dialect, record);
        let backup = backups::make(warehouse, state, table, record, &feed_tables, days, Occasion::Run)?;
        // A microbatch model commits window by window, so its post-hook may never confirm the change.
        if self.subject.model.is_microbatch() {
            record.last_backup = Some(backup.name.clone());
        }
        open.backup = Some(backup.name);
        Ok(())
    }

    /// The ledgers and the open run are committed together, before the model writes.
    fn note(&mut self, feeds: &mut Feeds, counted: &[Counted], open: &OpenRun) -> Result<()> {
        let (state, subject) = (self.state, &mut self.subject);
        let mut after = subject.ledger.clone();
        let reads_rows = !self.run.is_partial();
        for each in counted.iter().filter(|each| reads_rows && each.sight.is_ok()) {
            if !each.is_noted(&subject.record) {
                after.insert(each.key.clone(), each.holding(self.session, subject)?.notes);
                subject.record.noted.insert(each.key.clone(), each.digest()?);
            }
        }
        // Alone, the batch ledger needs no transaction: too large a ledger is safe.
        let needs_transaction = feeds.looked;
        self.session.warehouse.transaction_if(needs_transaction, |warehouse| {
            feeds.note(warehouse, subject, &mut after)?;
            ledger::note(warehouse, state, &subject.record.key, &subject.ledger, &after)?;
            let record = &mut subject.record;
            if reads_rows {
                record.feeds = feeds.records();
                record.noted.retain(|key, _| !record.feeds.contains_key(key));
            }
            record.open = Some(open.clone());
            subject.ledger = after;
            models::save(warehouse, state, record)
        })
    }
}
