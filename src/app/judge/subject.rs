//! A model with all that the project and the state know of it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::Result;

use super::GuardRequest;
use super::own::Own;
use crate::evidence::sight::{self, SourceCounts};
use crate::feed::{Input, Objects, SourceDiff, key_ledger};
use crate::guard::Facts;
use crate::guard::trigger::Trigger;
use crate::project::lineage::{Lineage, Lineages};
use crate::project::{BronzeTable, Node, Project};
use crate::route::changes::{self, Updates};
use crate::route::reading::Reading;
use crate::state::State;
use crate::state::ledger::{self, BatchEntries, Ledger};
use crate::state::models::{self, ModelState};
use crate::warehouse::{Relation, Table, Warehouse};

pub struct GuardedModel<'p> {
    pub model: &'p Node,
    pub relation: Relation,
    pub lineage: Lineage<'p>,
    pub record: ModelState,
    /// The state's key for each model of the lineage, and its record if its losses are recorded.
    pub parents: Vec<(String, Option<ModelState>)>,
    /// Empty until it is read.
    pub ledger: Ledger,
    /// `None` until it is looked up, and for a view.
    pub table: Option<Table>,
}

/// What a Bronze table holds, in the terms of one model's ledger.
pub struct InputState {
    pub notes: BatchEntries,
    pub updates: Updates,
    /// A query for the key ledger's missing rows, if a feed has followed every key.
    pub missing_keys: Option<String>,
}

/// Many subjects, with each of their Bronze tables counted once.
pub struct GuardedModels<'p> {
    pub all: Vec<GuardedModel<'p>>,
    pub catalogue: BTreeMap<Relation, Table>,
    sights: BTreeMap<String, Result<SourceCounts, String>>,
}

impl<'p> GuardedModel<'p> {
    /// With one statement for them all.
    pub fn of_each(
        warehouse: &mut Warehouse,
        project: &'p Project,
        state: &State,
        models: &[&'p Node],
    ) -> Result<Vec<Self>> {
        let lineages = Lineages::new(project);
        let key_of = |node: &Node| Ok::<_, anyhow::Error>(state.key(&project.relation(node)?));
        let mut found = Vec::new();
        let mut keys = BTreeSet::new();
        for &model in models {
            let lineage = lineages.of(model)?;
            let parent_keys =
                lineage.models.iter().map(|parent| key_of(parent)).collect::<Result<Vec<_>>>()?;
            keys.extend(parent_keys.iter().cloned().chain([key_of(model)?]));
            found.push((model, lineage, parent_keys));
        }
        let records =
            models::read_some(warehouse, state, Some(&keys.iter().map(String::as_str).collect::<Vec<_>>()))?;
        let subject = |(model, lineage, parent_keys): (&'p Node, Lineage<'p>, Vec<String>)| {
            let parent = |(key, node): (String, &&Node)| {
                let record = records.get(&key).filter(|_| has_losses_recorded(node)).cloned();
                (key, record)
            };
            Ok(Self {
                model,
                relation: project.relation(model)?,
                record: ModelState::among(&records, key_of(model)?, &model.unique_id),
                parents: parent_keys.into_iter().zip(&lineage.models).map(parent).collect(),
                lineage,
                ledger: Ledger::new(),
                table: None,
            })
        };
        found.into_iter().map(subject).collect()
    }

    /// Without its parents' records.
    pub fn with_record(
        project: &'p Project,
        state: &State,
        model: &'p Node,
        record: ModelState,
    ) -> Result<Self> {
        let (relation, lineage) = (project.relation(model)?, Lineages::new(project).of(model)?);
        let record = ModelState { key: state.key(&relation), unique_id: model.unique_id.clone(), ..record };
        Ok(Self { model, relation, lineage, record, parents: Vec::new(), ledger: Ledger::new(), table: None })
    }

    /// dbt's graph does not show a call that is made through another macro, but a feed does.
    pub fn uses_read(&self) -> bool {
        self.model.calls_read() || !self.record.feeds.is_empty()
    }

    pub fn notes(&self, input_key: &str) -> &BatchEntries {
        static NONE: BatchEntries = BatchEntries::new();
        self.ledger.get(input_key).unwrap_or(&NONE)
    }

    /// The state's keys for the holders of its history.
    pub fn input_keys(&self, state: &State) -> BTreeSet<String> {
        let bronze = self.lineage.bronze.iter().map(|bronze| state.key(&bronze.relation));
        bronze.chain(self.parents.iter().map(|(key, _)| key.clone())).collect()
    }

    pub(super) fn facts(
        &self,
        project: &Project,
        state: &State,
        question: &GuardRequest,
        own: Result<Own>,
    ) -> Result<Facts> {
        let (model, record) = (self.model, &self.record);
        let mut facts = Facts::declared(project, model, &self.lineage, question.trigger, state.now())?;
        facts.is_offline = false;
        // Where the table is gone, a partial build has no rows to replace.
        facts.is_partial = question.is_partial && question.trigger != Trigger::Vanished;
        facts.must_rehearse |= question.must_rehearse;
        let is_dbts_own = model.is_incremental() || !model.keeps_rows();
        facts.can_rehearse = self.table.is_some()
            && (question.trigger == Trigger::Clone || (is_dbts_own && !model.is_python()));
        facts.uses_read = self.uses_read();
        facts.has_backup = record.last_backup.is_some();
        facts.former_key.clone_from(&record.unique_key);
        match own {
            Ok(own) => {
                (facts.rows, facts.rows_in_window, facts.own) = (own.rows, own.rows_in_window, own.batches)
            }
            Err(error) => facts.errors.push(format!("{error:#}")),
        }
        let is_watched = |key: &str| facts.has_hooks && record.watched_from_the_start.contains(key);
        for ((source, bronze), holding) in
            facts.sources.iter_mut().zip(&self.lineage.bronze).zip(&question.holdings)
        {
            let key = state.key(&bronze.relation);
            // A feed notes what it serves. Without one, a load can land while a run reads it.
            let is_doubted = record.is_doubted(project.target.dialect) && !record.feeds.contains_key(&key);
            source.is_watched = is_watched(&key) && !is_doubted;
            source.batches_read = self.notes(&key).values().filter(|note| note.rows_read > 0).count();
            let has_its_name =
                |column: &str| column.eq_ignore_ascii_case(source.settings.batch_column.trim_matches('"'));
            source.is_traced = facts
                .own
                .as_ref()
                .is_some_and(|own| facts.settings.batch_column.is_some() || has_its_name(&own.column));
            match holding {
                Ok(holding) => source.notes.clone_from(&holding.notes),
                Err(error) => {
                    (source.is_watched, source.is_traced) = (true, false);
                    facts.errors.push(error.clone());
                }
            }
        }
        for (parent, (key, parent_record)) in facts.parents.iter_mut().zip(&self.parents) {
            let Some(parent_record) = parent_record else { continue };
            parent.is_watched = is_watched(key) && parent_record.has_every_loss_since(record.built_at);
            parent.losses = record.unfollowed(parent_record).into_iter().collect();
            parent.losses.extend(parent_record.losses_in_progress(&parent.name));
        }
        let inputs = self.input_keys(state);
        let read: BTreeSet<&String> = self.ledger.keys().chain(&record.watched_from_the_start).collect();
        facts.former_inputs = read.into_iter().filter(|key| !inputs.contains(*key)).cloned().collect();
        Ok(facts)
    }
}

fn has_losses_recorded(model: &Node) -> bool {
    let is_guarded = model.model_settings().is_ok_and(|settings| settings.guarded);
    is_guarded
        && model.has_guard_hook()
        && model.has_record_hook()
        && !model.deferred
        && !model.deletes_in_a_hook()
}

impl InputState {
    pub fn new(notes: &BatchEntries, updates: Updates) -> Self {
        Self { notes: changes::applied(notes, &updates), updates, missing_keys: None }
    }

    pub fn counted(
        warehouse: &mut Warehouse,
        bronze: &BronzeTable,
        sight: &SourceCounts,
        notes: &BatchEntries,
    ) -> Result<Self> {
        Ok(Self::new(notes, sight.updates(warehouse, &bronze.settings, notes, &BTreeSet::new())?))
    }
}

impl<'p> GuardedModels<'p> {
    /// With their tables and ledgers. Bronze is not counted yet.
    pub fn gather(
        warehouse: &mut Warehouse,
        project: &'p Project,
        state: &State,
        models: &[&'p Node],
    ) -> Result<Self> {
        let mut all = GuardedModel::of_each(warehouse, project, state, models)?;
        let mut relations: BTreeSet<Relation> = all.iter().map(|subject| subject.relation.clone()).collect();
        for subject in &all {
            relations.extend(subject.lineage.bronze.iter().map(|bronze| bronze.relation.clone()));
            relations.extend(subject.lineage.models.iter().filter_map(|node| project.relation(node).ok()));
            relations.extend(Objects::tables_of(state, warehouse.dialect, &subject.record));
        }
        let catalogue = warehouse.tables(&relations)?;
        let keys: Vec<&str> = all.iter().map(|subject| subject.record.key.as_str()).collect();
        let mut ledgers = ledger::read_each(warehouse, state, &keys)?;
        for subject in &mut all {
            subject.table = catalogue.get(&subject.relation).filter(|table| !table.is_view).cloned();
            subject.ledger = ledgers.remove(&subject.record.key).unwrap_or_default();
        }
        Ok(Self { all, catalogue, sights: BTreeMap::new() })
    }

    pub fn count(
        &mut self,
        warehouse: &mut Warehouse,
        state: &State,
        tables: impl IntoIterator<Item = Rc<BronzeTable>>,
    ) -> Result<()> {
        let distinct: BTreeMap<String, Rc<BronzeTable>> =
            tables.into_iter().map(|bronze| (sight::key(&bronze), bronze)).collect();
        let tables: Vec<&BronzeTable> = distinct.values().map(AsRef::as_ref).collect();
        let sights = sight::of_each(warehouse, state, &tables, &self.catalogue)?;
        self.sights = distinct.into_keys().zip(sights).collect();
        Ok(())
    }

    pub fn sight(&self, bronze: &BronzeTable) -> Result<&SourceCounts, String> {
        let sight =
            self.sights.get(&sight::key(bronze)).ok_or_else(|| format!("{} was not counted", bronze.name))?;
        sight.as_ref().map_err(String::clone)
    }

    /// The input that a feed of `subject` follows, if the feed is as its last run left it.
    pub fn fed_input(
        &self,
        project: &Project,
        state: &State,
        subject: &GuardedModel,
        input: &Node,
    ) -> Result<Option<Input>> {
        let Some(feed) = subject.record.feeds.get(&state.key(&project.relation(input)?)) else {
            return Ok(None);
        };
        let reading = Reading { input: input.unique_id.clone(), by: feed.by.clone(), exact: feed.exact };
        let input = Input::new(project, state, &reading, &self.catalogue)?;
        Ok(crate::feed::Feed::is_intact(state, &subject.record.key, &input, feed, &self.catalogue)
            .then_some(input))
    }

    /// What the next run of `subject` would find in each of its Bronze tables.
    pub fn holdings(
        &self,
        warehouse: &mut Warehouse,
        project: &Project,
        state: &State,
        subject: &GuardedModel,
    ) -> Vec<Result<InputState, String>> {
        let mut holding = |bronze: &BronzeTable, sight: &SourceCounts| {
            let key = state.key(&bronze.relation);
            let notes = subject.notes(&key);
            // A feed that no longer fits its input is made anew by the next run.
            let fed =
                self.fed_input(project, state, subject, project.node(&bronze.unique_id)?).ok().flatten();
            let Some((input, feed)) = fed.zip(subject.record.feeds.get(&key)) else {
                return InputState::counted(warehouse, bronze, sight, notes);
            };
            let objects = Objects::new(state, warehouse.dialect, &feed.stem);
            let survey = SourceDiff::preview(warehouse, &input, &objects, sight, notes, &feed.hashed)?;
            let mut holding = InputState::new(notes, survey.map(|survey| survey.updates).unwrap_or_default());
            holding.missing_keys = key_ledger::missing(&input, &objects, &sight.from, &holding.notes, "");
            Ok(holding)
        };
        let of_table = |bronze: &Rc<BronzeTable>| {
            holding(bronze, self.sight(bronze)?).map_err(|error| format!("{error:#}"))
        };
        subject.lineage.bronze.iter().map(of_table).collect()
    }
}
