//! After a run: gathering the evidence of which batches it took in, for `purge`.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::{DbtRun, GuardedModel, model, skipped};
use crate::bronze::intake::{self as rows, Input};
use crate::evidence::batches::BatchColumns;
use crate::feed::Objects;
use crate::feed::serve::KeyLists;
use crate::guard::window::Window;
use crate::project::lineage::Lineages;
use crate::project::origins::Origins;
use crate::project::{BronzeTable, Node};
use crate::report;
use crate::route::intake::{self, Evidence, Filter, Reading};
use crate::session::Session;
use crate::state::intake::{Doubt, Knowledge, Reason};
use crate::state::open_run::OpenRun;
use crate::state::{State, ledger};
use crate::warehouse::{Column, Dialect, Table, Warehouse, sql_text};

/// Tells the models below a `table` model that it is up to date.
pub fn note_fresh_table(session: &mut Session, run: &DbtRun, node: &Node) -> Result<()> {
    if node.materialized() == "table" && !run.is_partial() {
        session.dbt.remember(&format!("fresh {}", node.unique_id), true.into())?;
    }
    Ok(())
}

/// Whether a model on the way stores rows, and this invocation has not built it.
pub fn is_stale(session: &mut Session, node: &Node) -> Result<bool> {
    let stores_rows = !matches!(node.materialized(), "view" | "ephemeral");
    Ok(stores_rows && !session.once(&format!("fresh {}", node.unique_id), |_| Ok(false))?)
}

/// Clears the doubts that a successful run has answered, and warns of each batch that it probably missed.
pub fn after_run(
    session: &mut Session,
    state: &State,
    run: &DbtRun,
    model: &mut GuardedModel,
    open: &OpenRun,
) -> Result<()> {
    if run.is_partial() {
        // A microbatch run may have emptied some windows.
        model.record.intake.uncheck();
        return Ok(());
    }
    let before = model.record.intake.clone();
    let inputs = model.input_keys(state);
    model.record.intake.inputs.retain(|input, _| inputs.contains(input));
    model.record.intake.doubts.retain(|doubt| inputs.contains(&doubt.input));
    for bronze in model.lineage.bronze.clone() {
        let key = state.key(&bronze.relation);
        let is_read = open.unfrozen_inputs.contains(&key) || model.record.feeds.contains_key(&key);
        if !is_read || bronze.settings.is_upserted() {
            continue;
        }
        let mut ranges = open.filled.ranges().to_vec();
        // A rebuild doubts every batch afresh, so it is reviewed once. Its failed windows are doubted later.
        if open.rebuild.is_some() {
            ranges = Vec::from_iter(open.filled.with(&open.unfilled).span());
        }
        let mut readings =
            Vec::from_iter(ranges.into_iter().map(|(from, until)| Reading::Windows { from, until }));
        if readings.is_empty() {
            readings.push(reading(session.warehouse.dialect, run, model, &bronze, &key, open));
        }
        for &reading in &readings {
            Review { session, state, bronze: &bronze, key: key.clone(), reading, open: Some(open) }
                .run(model)?;
        }
        if open.rebuild.is_none() {
            skipped::after_run(session, model, &bronze, &key, &before)?;
        }
    }
    if model.record.intake.doubts != before.doubts {
        for warning in missed(&session.project.target.name, state, model) {
            session.warn(&format!("{}: {warning}", model.name()));
        }
    }
    Ok(())
}

/// For a table that was built before the hooks. `model.ledger` must be the one that was just recorded.
pub fn at_init(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    inputs: &[std::rc::Rc<BronzeTable>],
) -> Result<()> {
    for bronze in inputs {
        let key = state.key(&bronze.relation);
        if model.ledger.contains_key(&key) && !bronze.settings.is_upserted() {
            Review { session, state, bronze, key: key.clone(), reading: Reading::NoRun, open: None }
                .run(model)?;
            skipped::at_init(session.warehouse.dialect, model, bronze, &key);
        }
    }
    Ok(())
}

/// What the model has probably missed, and how to take it in.
pub fn missed(target: &str, state: &State, model: &GuardedModel) -> Vec<String> {
    let advice = advice(target, state, model);
    let mut warnings = Vec::new();
    for bronze in &model.lineage.bronze {
        let key = state.key(&bronze.relation);
        let entries =
            model.inputs.get(&key).and_then(|found| found.as_ref().ok()).map(|found| &found.entries);
        let mut doubts: Vec<&Doubt> =
            model.record.intake.doubts.iter().filter(|doubt| doubt.input == key).collect();
        doubts.retain(|doubt| {
            entries.and_then(|entries| entries.get(&doubt.batch)).is_none_or(|entry| entry.rows_seen > 0)
        });
        warnings.extend(advice.missed(&bronze.name, &doubts));
    }
    warnings
}

/// The same for the batches whose row sum has just shown that they have other rows than the model read.
pub fn rewritten(target: &str, state: &State, model: &GuardedModel, bronze: &BronzeTable) -> Option<String> {
    let key = state.key(&bronze.relation);
    let found = model.inputs.get(&key)?.as_ref().ok()?;
    let batches = Vec::from_iter(&found.rewritten);
    let is_served = model.record.feeds.get(&key).is_some_and(|feed| feed.has_keys);
    let oldest = batches.iter().filter_map(|batch| Some(found.entries[*batch].span?.0)).min();
    let replay_from = is_served.then(|| oldest.unwrap_or_default());
    (!batches.is_empty()).then(|| advice(target, state, model).rewritten(&bronze.name, &batches, replay_from))
}

pub fn advice<'a>(target: &'a str, state: &State, model: &'a GuardedModel) -> report::intake::Advice<'a> {
    let counted = model.inputs.values().flatten().map(|found| &found.entries);
    let is_whole = model.ledger.values().chain(counted).all(ledger::is_whole);
    let picks_loads = model.lineage.bronze.iter().any(|bronze| model.picks_loads_of(bronze));
    report::intake::Advice {
        model: model.node,
        target,
        dialect: model.dialect,
        is_whole,
        picks_loads,
        now: state.now(),
    }
}

/// The run's SQL up to each mention of the model's own table.
pub(super) fn mentions<'r>(dialect: Dialect, sql: &'r str, node: &Node) -> Vec<&'r str> {
    let own_name = node.relation_name.as_deref().unwrap_or_default();
    sql_text::before_each(dialect, sql, own_name)
}

fn reading(
    dialect: Dialect,
    run: &DbtRun,
    model: &GuardedModel,
    bronze: &BronzeTable,
    key: &str,
    open: &OpenRun,
) -> Reading {
    let node = model.node;
    let feed = model.record.feeds.get(key);
    let served = feed.map(|feed| Reading::Served { by_key: feed.exact || open.rebuild.is_some() });
    if open.rebuild.is_some() {
        return served.unwrap_or(Reading::Everything);
    }
    if node.is_python() || !node.is_incremental() {
        return Reading::Filtered(Filter::OwnTable);
    }
    let mentions = mentions(dialect, run.sql.as_deref().unwrap_or_default(), node);
    let timestamp = bronze.settings.timestamp_column.as_deref();
    let mut filter = Filter::of(&mentions, timestamp);
    if let (Filter::OwnTable, true, Some(timestamp)) = (filter, bronze.settings.is_appended_to(), timestamp) {
        let origins = Origins::new(dialect, node, &model.lineage);
        filter = Filter::by(&mentions, &|name| origins.is_called(name, bronze, timestamp));
    }
    match served {
        Some(served) if filter == Filter::Elsewhere || !node.calls_is_incremental() => served,
        None if filter == Filter::Elsewhere && !node.may_filter() => Reading::Everything,
        _ => Reading::Filtered(filter),
    }
}

/// The doubts about one input of one model.
struct Review<'a, 'p> {
    session: &'a mut Session<'p>,
    state: &'a State,
    bronze: &'a BronzeTable,
    key: String,
    reading: Reading,
    open: Option<&'a OpenRun>,
}

impl Review<'_, '_> {
    fn run(&mut self, model: &mut GuardedModel) -> Result<()> {
        let is_rebuild = self.open.is_some_and(|open| open.rebuild.is_some());
        let is_new = is_rebuild || !model.record.intake.is_checked(&self.key);
        let mut doubts: Vec<Doubt> = model.record.intake.take(&self.key).into_values().collect();
        model.record.intake.inputs.insert(self.key.clone(), Knowledge::Checked);
        if doubts.is_empty() && !is_new {
            return Ok(());
        }
        let evidence = if matches!(self.reading, Reading::Served { .. }) {
            self.protected_keys(model, &mut doubts, is_rebuild)?
        } else {
            let stale = self.stale_tables(model)?;
            let is_routine = match self.reading {
                Reading::Everything => !is_rebuild,
                Reading::Filtered(filter) if filter != Filter::Elsewhere && !is_new && doubts.len() == 1 => {
                    intake::remaining_doubt(doubts[0].reason, self.reading, &Evidence::default()).is_none()
                        && matches!(doubts[0].reason, Reason::Due | Reason::Late { .. })
                        && (doubts[0].before.is_none() || filter == Filter::LoadTime)
                }
                _ => false,
            };
            // An ordinary run that reads one new batch costs no statement more.
            if is_routine && stale.is_empty() {
                return Ok(());
            }
            if is_rebuild {
                doubts.retain(|_| !stale.is_empty());
            }
            self.own_rows(model, &mut doubts, is_new, &stale)?
        };
        for (doubt, evidence) in doubts.into_iter().zip(evidence) {
            if let Some(reason) = intake::remaining_doubt(doubt.reason, self.reading, &evidence) {
                model.record.intake.doubts.push(Doubt { reason, ..doubt });
            }
        }
        Ok(())
    }

    /// The models on the way that store rows, and that this invocation has not built.
    fn stale_tables<'m>(&mut self, model: &GuardedModel<'m>) -> Result<Vec<&'m Node>> {
        let mut stale = Vec::new();
        for node in &model.lineage.between {
            if is_stale(self.session, node)?
                && (Lineages::new(self.session.project).of(node)?.bronze.iter())
                    .any(|bronze| bronze.relation == self.bronze.relation)
            {
                stale.push(*node);
            }
        }
        Ok(stale)
    }

    fn protected_keys(
        &mut self,
        model: &mut GuardedModel,
        doubts: &mut Vec<Doubt>,
        is_rebuild: bool,
    ) -> Result<Vec<Evidence>> {
        let warehouse = &mut self.session.warehouse;
        let mut protected = BTreeSet::new();
        // Such a key stays protected until its missing rows are back, or are given up.
        let earlier = doubts.iter().filter(|doubt| doubt.reason == Reason::Protected && !is_rebuild);
        protected.extend(earlier.map(|doubt| doubt.batch.clone()));
        if !protected.is_empty() {
            model.ledger = ledger::read(warehouse, self.state, &model.record.key)?;
            if model.ledger.values().all(ledger::is_whole) {
                protected.clear();
            }
        }
        let feed = &model.record.feeds[&self.key];
        let protected_keys =
            self.open.and_then(|open| open.served.as_ref()).map_or(0, |served| served.protected_keys);
        if protected_keys > 0
            && feed.has_keys
            && let Some(table) = warehouse.table(&self.bronze.relation)?
        {
            let dialect = warehouse.dialect;
            let columns = BatchColumns::of_bronze(dialect, self.bronze, &table)?;
            let pending = Objects::new(self.state, dialect, &feed.object_suffix).pending;
            let served = KeyLists::new(self.state, dialect, &model.record.key).served;
            for batch in rows::with_unserved_keys(warehouse, &columns, &pending, &served, &feed.by)? {
                if !doubts.iter().any(|doubt| doubt.batch == batch) {
                    doubts.push(Doubt::new(&self.key, &batch, Reason::Protected));
                }
                protected.insert(batch);
            }
        }
        let evidence = |doubt: &Doubt| Evidence {
            has_protected_key: protected.contains(&doubt.batch),
            ..Evidence::default()
        };
        Ok(doubts.iter().map(evidence).collect())
    }

    /// Looks at the table. With `is_new`, every batch of the ledger is added to `doubts` first.
    fn own_rows(
        &mut self,
        model: &mut GuardedModel,
        doubts: &mut Vec<Doubt>,
        is_new: bool,
        stale: &[&Node],
    ) -> Result<Vec<Evidence>> {
        let project = self.session.project;
        let warehouse = &mut self.session.warehouse;
        if model.ledger.is_empty() {
            model.ledger = ledger::read(warehouse, self.state, &model.record.key)?;
        }
        let mut relations = stale.iter().map(|node| project.relation(node)).collect::<Result<Vec<_>>>()?;
        relations.extend([model.relation.clone(), self.bronze.relation.clone()]);
        let catalogue = warehouse.tables(&relations)?;
        let bronze = catalogue.get(&self.bronze.relation);
        let bronze = bronze.with_context(|| format!("{} was dropped during the run", self.bronze.name))?;
        let columns = BatchColumns::of_bronze(warehouse.dialect, self.bronze, bronze)?;
        model.table = catalogue.get(&model.relation).filter(|table| !table.is_view).cloned();
        let entries = model::entries(&model.ledger, &self.key);
        let input = Input { table: bronze, columns: columns.knowing([entries]), entries };
        doubts.retain(|doubt| input.entries.contains_key(&doubt.batch));
        if is_new {
            let known: BTreeSet<String> = doubts.iter().map(|doubt| doubt.batch.clone()).collect();
            let all = intake::doubt_all(&self.key, input.entries, &|a, b| input.columns.order(a, b));
            doubts.extend(all.into_iter().filter(|doubt| !known.contains(&doubt.batch)));
        }
        let Some(table) = &model.table else {
            return Ok(vec![Evidence { is_held_up: true, ..Evidence::default() }; doubts.len()]);
        };
        let own_column = model.column_for(self.bronze, &input.columns);
        // All that counts against a run with no filter is that it stopped short, and one batch shows that it did not.
        if self.reading == Reading::Everything
            && stale.is_empty()
            && !model.node.is_microbatch()
            && let Some(batch) = own_column
            && input.has_reached_all(warehouse, table, batch, doubts)?
        {
            return Ok(vec![Evidence { has_reached: Some(true), ..Evidence::default() }; doubts.len()]);
        }
        let traces = input.traces(warehouse, table, own_column, doubts)?;
        let is_shared = model.lineage.bronze.len() > 1;
        let mut all: Vec<Evidence> =
            doubts.iter().map(|doubt| input.evidence(&traces, doubt, is_shared)).collect();

        for relation in &relations[..stale.len()] {
            add_hold_ups(warehouse, &input, catalogue.get(relation), doubts, &mut all)?;
        }
        if model.node.is_microbatch() {
            let mut nodes = vec![project.node(&self.bronze.unique_id)?, model.node];
            nodes.extend(&model.lineage.between);
            if add_events(warehouse, &input, table, &nodes, doubts, &mut all)? {
                if self.reading == Reading::NoRun {
                    all.iter_mut().for_each(|evidence| evidence.has_reached = Some(evidence.has_every_day));
                }
                return Ok(all);
            }
            if self.reading != Reading::NoRun {
                self.reading = Reading::Filtered(Filter::Elsewhere);
            }
        }
        // Where the first row of a key wins, a batch of known keys leaves no trace, and has nothing to give.
        let takes_only_new_keys = self.open.is_some() && model.node.takes_only_new_keys();
        let mut absent = BTreeSet::new();
        for (doubt, evidence) in doubts.iter().zip(&all) {
            let is_asked = matches!(doubt.reason, Reason::Unrecorded { .. })
                || self.reading == Reading::Filtered(Filter::Elsewhere);
            let is_absent = evidence.holds == Some(false) && is_asked && self.reading != Reading::Everything;
            if is_absent || (takes_only_new_keys && evidence.has_reached == Some(false)) {
                absent.insert(doubt.batch.clone());
            }
        }
        let key = model.node.key();
        let origins = Origins::new(warehouse.dialect, model.node, &model.lineage);
        let in_bronze = |part: &String| {
            let is_it = |column: &&Column| origins.is_copy(part, self.bronze, &column.name) == Some(true);
            let renamed =
                if input.columns.grain().is_some() { bronze.columns.iter().find(is_it) } else { None };
            renamed.map_or(part, |column| &column.name).clone()
        };
        let bronze_key = Vec::from_iter(key.iter().map(in_bronze));
        let replaced = input.with_every_key(warehouse, table, [&key, &bronze_key], absent)?;
        for (doubt, evidence) in doubts.iter().zip(&mut all) {
            evidence.has_every_key = replaced.contains(&doubt.batch);
            if takes_only_new_keys && evidence.has_every_key {
                evidence.has_reached = Some(true);
            }
        }
        Ok(all)
    }
}

/// `between` is a `table` model on the way, which passes on only the batches that it has.
fn add_hold_ups(
    warehouse: &mut Warehouse,
    input: &Input,
    between: Option<&Table>,
    doubts: &[Doubt],
    all: &mut [Evidence],
) -> Result<()> {
    let mut traces = rows::Traces::default();
    if let Some(table) = between {
        let theirs = &input.columns.batch;
        let fits = |own: &&Column| input.columns.grain().is_none() || own.kind() == theirs.kind();
        traces = input.traces(warehouse, table, table.column(&theirs.name).filter(fits), doubts)?;
    }
    for (doubt, evidence) in doubts.iter().zip(all) {
        let upstream = input.evidence(&traces, doubt, false);
        let is_late = matches!(doubt.reason, Reason::Late { .. } | Reason::Missed);
        let has_it = upstream.holds == Some(true) || (!is_late && upstream.has_reached == Some(true));
        evidence.is_held_up |= !has_it;
    }
    Ok(())
}

/// `nodes` starts with the source and the microbatch model. False where nothing tells when the events were.
fn add_events(
    warehouse: &mut Warehouse,
    input: &Input,
    table: &Table,
    nodes: &[&Node],
    doubts: &[Doubt],
    all: &mut [Evidence],
) -> Result<bool> {
    let config = &nodes[1].config;
    let Some(column) = config.event_time.as_deref().and_then(|name| rows::time_column(table, name)) else {
        return Ok(false);
    };
    let Some(Window { from: begin, .. }) = Window::of_rebuild(nodes[1], Timestamp::now()) else {
        return Ok(false);
    };
    let Some(events) = input.events(warehouse, rows::event_column(input.table, nodes), begin, doubts)? else {
        return Ok(false);
    };
    let filled = rows::filled_days(warehouse, &table.relation, column, begin)?;
    for (doubt, evidence) in doubts.iter().zip(all) {
        if let Some(events) = events.get(&doubt.batch) {
            evidence.events = Some(events.span);
            evidence.has_every_day = events.days.is_subset(&filled);
        }
    }
    Ok(true)
}
