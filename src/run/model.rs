//! A model with all that the project, the state and the warehouse show of it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use anyhow::Result;
use jiff::Timestamp;

use super::plan::ObservedFeeds;
use super::recover;
use crate::evidence::sources::InputState;
use crate::feed::Feed;
use crate::guard::Finding;
use crate::project::lineage::{Lineage, Lineages};
use crate::project::{BronzeTable, Node, Project, incremental_filter};
use crate::route::changes::{Change, Update};
use crate::state::control::ReplayRequest;
use crate::state::events::{Cause, Event, EventKind, MeasuredLoss};
use crate::state::ledger::{self, BatchEntries, BatchEntry, Ledger};
use crate::state::models::{FeedState, ModelState};
use crate::state::open_run::OpenRun;
use crate::state::{State, load_log, records};
use crate::text;
use crate::warehouse::logic::{Invocation, Logic};
use crate::warehouse::{
    Capabilities, Dialect, Failure, Fallible, Relation, Rows, Statement, Table, Warehouse,
};

/// The fields from `rows` on are empty until `observe` fills them, since an idle run needs none.
pub struct GuardedModel<'p> {
    pub node: &'p Node,
    pub dialect: Dialect,
    pub relation: Relation,
    pub lineage: Lineage<'p>,
    /// The state's key for each Bronze table of the lineage.
    pub bronze_keys: Vec<String>,
    pub record: ModelState,
    /// The state's key for each model of the lineage, and its record if its losses are recorded.
    pub parents: Vec<(String, Option<ModelState>)>,
    pub rows: Option<u64>,
    /// How many fewer that is than its last run left.
    pub rows_lost_outside: u64,
    /// An input that has no ledger has fewer rows than its last run saw.
    pub has_shrunk_input: bool,
    /// `None` for a view.
    pub table: Option<Table>,
    pub ledger: Ledger,
    pub feeds: Vec<Feed>,
    /// Outside a run: why the key of its last run no longer fits an input. The next run may have another.
    pub feed_error: Option<Failure>,
    /// By the state's key for each Bronze table.
    pub inputs: BTreeMap<String, Fallible<InputState>>,
    /// Outside a run: its last event of each kind.
    pub events: Vec<Event>,
    /// By a hook's text. Each lookup of its macros is a round trip to dbt.
    pub hooks_with_macros: RefCell<BTreeMap<String, String>>,
}

pub struct BronzeLoss<'a> {
    pub bronze: &'a BronzeTable,
    pub key: &'a str,
    /// Those that have lost rows.
    pub batches: Vec<String>,
}

impl<'p> GuardedModel<'p> {
    /// Without its parents' records.
    pub fn new(lineages: &Lineages<'p>, project: &Project, state: &State, node: &'p Node) -> Result<Self> {
        let relation = project.relation(node)?;
        let lineage = lineages.of(node)?;
        let parent = |node: &&Node| Ok((state.key(&project.relation(node)?), None));
        Ok(Self {
            node,
            dialect: project.target.dialect,
            record: ModelState::among(&BTreeMap::new(), state.key(&relation), &node.unique_id),
            parents: lineage.models.iter().map(parent).collect::<Result<_>>()?,
            bronze_keys: lineage.bronze.iter().map(|bronze| state.key(&bronze.relation)).collect(),
            relation,
            lineage,
            rows: None,
            rows_lost_outside: 0,
            has_shrunk_input: false,
            events: Vec::new(),
            table: None,
            ledger: Ledger::new(),
            feeds: Vec::new(),
            feed_error: None,
            inputs: BTreeMap::new(),
            hooks_with_macros: RefCell::default(),
        })
    }

    /// Reads the records of the models and their parents, with one statement for them all.
    /// That also counts one model's table, if it is given.
    pub fn read_each(
        warehouse: &mut Warehouse,
        project: &'p Project,
        state: &State,
        nodes: &[&'p Node],
        counted: Option<&Relation>,
    ) -> Result<Vec<Self>> {
        let lineages = Lineages::new(project);
        let mut all = nodes
            .iter()
            .map(|node| Self::new(&lineages, project, state, node))
            .collect::<Result<Vec<_>>>()?;
        let keys = Vec::from_iter(BTreeSet::from_iter(all.iter().flat_map(Self::record_keys)));
        let count = counted.map(records::count_of);
        let (found, answers) = records::read_with(warehouse, state, Some(&keys), count.as_slice())?;
        for model in &mut all {
            model.rows =
                count.as_ref().and(answers.iter().next()).map(|row| row.get("counted_rows")).transpose()?;
            model.take_records(&found, warehouse.capabilities());
        }
        Ok(all)
    }

    /// Its Bronze tables that have lost rows which it read. The ledger is read only for those that this run has not counted.
    pub fn bronze_losses(&self, warehouse: &mut Warehouse, state: &State) -> Result<Vec<BronzeLoss<'_>>> {
        if self.bronze_keys.iter().all(|key| self.counted(key).is_some()) {
            return Ok(self.losses_in(&self.ledger));
        }
        Ok(self.losses_in(&ledger::read(warehouse, state, &self.record.key)?))
    }

    /// The same from what this run has seen, which may leave out a table that has not changed.
    pub fn seen_bronze_losses(&self) -> Vec<BronzeLoss<'_>> {
        self.losses_in(&self.ledger)
    }

    fn losses_in(&self, recorded: &Ledger) -> Vec<BronzeLoss<'_>> {
        let mut losses = Vec::new();
        for (bronze, key) in self.lineage.bronze.iter().zip(&self.bronze_keys) {
            let entries = self.counted(key).map_or(entries(recorded, key), |found| &found.entries);
            if !ledger::is_whole(entries) {
                let lost = entries.iter().filter(|(_, entry)| entry.missing() > 0);
                losses.push(BronzeLoss {
                    bronze,
                    key,
                    batches: lost.map(|(batch, _)| batch.clone()).collect(),
                });
            }
        }
        losses
    }

    /// Whether even from scratch it takes only some of that table's loads, such as the latest.
    pub fn picks_loads_of(&self, bronze: &BronzeTable) -> bool {
        let loads = bronze.settings.load_columns();
        self.lineage
            .between
            .iter()
            .chain([&self.node])
            .any(|node| incremental_filter::picks_loads(&node.reads.code, &loads))
    }

    /// A Bronze table as this run has found it.
    pub fn counted(&self, key: &str) -> Option<&InputState> {
        self.inputs.get(key)?.as_ref().ok()
    }

    /// By name, the parents that have given up history, since some time, which this table may still have.
    pub fn parents_that_lost_history(&self, since: Option<Timestamp>) -> Vec<String> {
        let parents = self.lineage.models.iter().zip(&self.parents);
        let has_lost = |parent: &ModelState| {
            parent
                .last_loss()
                .is_some_and(|at| Some(at) > self.record.followed.get(&parent.key).copied().max(since))
        };
        parents
            .filter(|(_, (_, parent))| parent.as_ref().is_some_and(has_lost))
            .map(|(node, _)| node.label())
            .collect()
    }

    /// By name, the inputs with no ledger that have lost rows since its last run. Later on, a parent's own updates
    /// would explain a smaller result just as well.
    pub fn inputs_just_shrunk(&self) -> Vec<String> {
        let mut inputs = self.parents_that_lost_history(self.record.last_success.as_ref().map(|run| run.at));
        inputs.extend((self.has_shrunk_input && inputs.is_empty()).then(|| "an input".to_owned()));
        inputs
    }

    /// The keys of its own record, and of those of its parents that it goes by.
    pub fn record_keys(&self) -> impl Iterator<Item = &str> {
        let parents =
            self.parents.iter().zip(&self.lineage.models).filter(|(_, node)| has_losses_recorded(node));
        parents.map(|((key, _), _)| key.as_str()).chain([self.record.key.as_str()])
    }

    pub fn take_records(&mut self, found: &BTreeMap<String, ModelState>, engine: &Capabilities) {
        self.record = ModelState::among(found, self.record.key.clone(), &self.node.unique_id);
        self.take_parents(found, engine);
    }

    fn take_parents(&mut self, found: &BTreeMap<String, ModelState>, engine: &Capabilities) {
        for ((key, record), parent) in self.parents.iter_mut().zip(&self.lineage.models) {
            *record = found.get(key).filter(|_| has_losses_recorded(parent)).cloned();
            if let Some(record) = record {
                record.open.take_if(|open| recover::was_rolled_back(open, engine));
            }
        }
    }

    /// Reads its parents' records again, and its size if it had one. Returns its own record as it is stored, and the
    /// answers to `questions`.
    pub fn read_again(
        &mut self,
        warehouse: &mut Warehouse,
        state: &State,
        questions: &[Statement],
    ) -> Result<(ModelState, Rows)> {
        let count = self.rows.map(|_| records::count_of(&self.relation));
        let questions = [count.as_slice(), questions].concat();
        let keys = Vec::from_iter(self.record_keys());
        let (found, answers) = records::read_with(warehouse, state, Some(&keys), &questions)?;
        self.rows = count.and(answers.iter().next()).map(|row| row.get("counted_rows")).transpose()?;
        self.take_parents(&found, warehouse.capabilities());
        Ok((ModelState::among(&found, self.record.key.clone(), &self.node.unique_id), answers))
    }

    pub fn name(&self) -> String {
        self.node.label()
    }

    /// dbt's graph does not show a call that is made through another macro, but a feed does.
    pub fn uses_read(&self) -> bool {
        self.node.calls_read() || !self.record.feeds.is_empty()
    }

    pub fn writes_only_what_it_is_served(&self) -> bool {
        !self.record.feeds.is_empty() && !self.node.has_other_hooks() && !self.node.calls_is_incremental()
    }

    /// The columns that `read()` serves it by: those of `per=`, or else its `unique_key`.
    pub fn served_key(&self) -> Vec<String> {
        match self.saved_feeds().next() {
            Some(feed) if feed.has_versions => feed.model_key.clone(),
            _ => self.node.key(),
        }
    }

    /// With `per=`, what tells the rows of a served key apart. Otherwise empty.
    pub fn version_key(&self) -> Vec<String> {
        match self.saved_feeds().next() {
            Some(feed) if feed.has_versions => self.node.key(),
            _ => Vec::new(),
        }
    }

    /// Those of this run come before those of the last.
    pub(super) fn saved_feeds(&self) -> impl Iterator<Item = &FeedState> {
        self.feeds.iter().map(|feed| &feed.saved).chain(self.record.feeds.values())
    }

    pub fn entries(&self, input_key: &str) -> &BatchEntries {
        entries(&self.ledger, input_key)
    }

    /// The state's keys for the holders of its history.
    pub fn input_keys(&self, state: &State) -> BTreeSet<String> {
        let bronze = self.lineage.bronze.iter().map(|bronze| state.key(&bronze.relation));
        bronze.chain(self.parents.iter().map(|(key, _)| key.clone())).collect()
    }

    /// Those that are listed, and once `read()` has lost rows to make up for, the clocks in its own SQL.
    pub fn volatile_columns(&self, dialect: Dialect, sql: &str, open: &OpenRun) -> Result<Vec<String>> {
        let mut columns = self.node.model_settings()?.volatile_columns;
        if let Some(table) = &self.table
            && !self.ledger.values().all(ledger::is_whole)
        {
            let invocation = Invocation { id: open.invocation.clone(), now: open.started };
            let is_input_column =
                |name: &str| self.feeds.iter().any(|feed| feed.input.table.column(name).is_some());
            columns
                .extend(Logic::of(dialect, sql, &[], &table.columns, &invocation, &is_input_column).clocks);
        }
        Ok(columns)
    }

    /// A digest of its SQL, and of the views and tables between it and the holders of its history.
    pub fn logic(&self) -> String {
        let nodes = self.lineage.between.iter().chain([&self.node]);
        let logic: BTreeMap<_, _> = nodes.map(|node| (&node.unique_id, node.logic())).collect();
        text::digest(&serde_json::json!(logic).to_string())
    }

    /// Whether its SQL or its hooks have changed since its last run.
    pub fn is_edited(&self) -> bool {
        self.record.definition.as_ref().is_some_and(|definition| *definition != self.node.definition())
    }

    /// What a measured loss holds for: its logic, its hooks and its settings.
    pub fn definition(&self) -> String {
        text::digest(&format!(
            "{} {} {:?}",
            self.logic(),
            self.node.definition(),
            self.node.model_settings().ok()
        ))
    }

    pub fn event(&self, state: &State, kind: EventKind, detail: String) -> Event {
        Event::new(state, kind, &self.record.key, self.name(), detail)
    }

    /// What the last rebuild or ordinary run was measured to lose, if it was stopped and nothing has changed since.
    pub fn measured_loss(&self, is_of_rebuild: bool) -> Vec<Finding> {
        let findings = self.last_measure(is_of_rebuild).into_iter().flat_map(|loss| &loss.findings);
        findings.filter_map(Finding::from_measured).collect()
    }

    pub fn last_measure(&self, is_of_rebuild: bool) -> Option<&MeasuredLoss> {
        let rebuilt =
            self.events.iter().filter(|event| event.kind == EventKind::Rebuilt).map(|event| event.at).max();
        let since =
            if is_of_rebuild { rebuilt } else { self.record.last_success.as_ref().map(|success| success.at) };
        let mut causes = self
            .events
            .iter()
            .filter(|event| Some(event.at) > since)
            .filter_map(|event| event.cause.as_ref());
        match causes.rfind(|cause| cause.is_of_rebuild() == is_of_rebuild) {
            Some(Cause::Measured(loss)) if loss.definition == self.definition() => Some(loss),
            _ => None,
        }
    }

    fn updates(&self) -> impl Iterator<Item = (&Update, Option<&BatchEntry>)> {
        self.inputs.iter().flat_map(move |(key, found)| {
            found
                .iter()
                .flat_map(|found| &found.updates)
                .map(move |(batch, update)| (update, self.entries(key).get(batch)))
        })
    }

    /// Whether a Bronze table has lost rows whose keys no key ledger knows: it is joined, or read with `exact=false`.
    pub fn has_unprotected_loss(&self) -> bool {
        let is_protected =
            |key: &String| self.feeds.iter().any(|feed| feed.input.key == *key && feed.input.exact);
        let now = self.inputs.iter().filter_map(|(key, found)| Some((key, &found.as_ref().ok()?.entries)));
        self.ledger.iter().chain(now).any(|(key, entries)| !is_protected(key) && !ledger::is_whole(entries))
    }

    /// Whether rows that the table has read may have been withdrawn.
    pub fn has_reloads(&self) -> bool {
        self.feeds.iter().any(|feed| feed.input.is_upserted() && !feed.is_resting)
            || self.updates().any(|(update, _)| update.change == Change::Reloaded)
    }

    /// Whether a batch of the ledger has changed. The ledger must not have been updated yet.
    pub fn has_changed_batches(&self) -> bool {
        self.updates().any(|(_, before)| before.is_some())
    }

    /// Whether a batch, or an input that has none, has fewer rows than the last run saw. The ledger must not have been
    /// updated yet.
    pub fn has_just_lost_rows(&self) -> bool {
        self.has_shrunk_input
            || self.updates().any(|(update, before)| {
                before.is_some_and(|before| update.entry.rows_seen < before.rows_seen)
            })
    }

    /// Whether rows have been added to a batch that has also lost some.
    pub fn has_appended_to_lossy_batch(&self) -> bool {
        let is_merged = |found: &InputState| found.rebatched.is_some() && !ledger::is_whole(&found.entries);
        self.inputs.values().flatten().any(is_merged)
            || self.updates().any(|(update, _)| update.appended_after.is_some() && update.entry.missing() > 0)
    }

    /// How many rows the new loads that were allowed to shrink have replaced. The ledger must not have been updated yet.
    pub fn asked_deletes(&self) -> u64 {
        let mut rows = 0;
        for (update, before) in self.updates() {
            let may_shrink =
                update.entry.load_id.as_ref().is_some_and(|id| id.ends_with(load_log::MAY_SHRINK));
            if may_shrink
                && let Some(before) = before
                && before.load_id != update.entry.load_id
            {
                rows += before.rows_read;
            }
        }
        rows
    }

    pub fn observed_feeds(&self, replay: Option<ReplayRequest>) -> ObservedFeeds {
        ObservedFeeds {
            has_new_feed: self.feeds.is_empty()
                || self.feeds.iter().any(|feed| feed.is_new && !feed.is_withheld),
            has_lost_rows: self.rows_lost_outside > 0 || self.is_replaced(),
            replay,
            has_edited_view: self.feeds.iter().any(|feed| feed.saved.replays_all),
            stream_fault: self.feeds.iter().find_map(|feed| feed.fault.clone()),
            has_unfinished_run: self.record.open.is_some() || self.record.may_lack_keys,
            are_quiet: self.feeds.iter().all(|feed| feed.is_quiet(self.entries(&feed.input.key))),
        }
    }
}

pub fn entries<'a>(ledger: &'a Ledger, input_key: &str) -> &'a BatchEntries {
    static NONE: LazyLock<BatchEntries> = LazyLock::new(BatchEntries::new);
    ledger.get(input_key).unwrap_or(&NONE)
}

fn has_losses_recorded(node: &Node) -> bool {
    let is_guarded = node.model_settings().is_ok_and(|settings| settings.guarded);
    is_guarded
        && node.has_guard_hook()
        && node.has_record_hook()
        && !node.deferred
        && !node.deletes_in_a_hook()
}
