//! Noticing what was done to a table, to its inputs or to its ledgers between runs.
//!
//! A size can accuse, and never acquit: a table that shrank has lost rows, and one that grew is no more whole for it.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::SignedDuration;

use super::acquire::Glance;
use super::{DbtRun, GuardedModel};
use crate::evidence::sources;
use crate::project::{MaxDelete, Project};
use crate::state::models::{Alteration, Coverage, GivenUp, ModelState, OlderKeys, Size};
use crate::state::open_run::Clearance;
use crate::state::{State, records};
use crate::warehouse::{Capabilities, Relation, Table, Warehouse};

/// By name, the holders of a model's history that have neither a ledger nor a record.
pub fn unrecorded_inputs(project: &Project, model: &GuardedModel) -> Vec<(String, Relation)> {
    let lineage = &model.lineage;
    let parents = lineage.models.iter().zip(&model.parents).filter(|(_, (_, record))| record.is_none());
    let nodes = lineage.undeclared.iter().chain(&lineage.snapshots).chain(parents.map(|(node, _)| node));
    nodes.filter_map(|node| Some((node.label(), project.relation(node).ok()?))).collect()
}

/// The parents that have records, and the key ledgers.
pub fn recorded_tables(project: &Project, model: &GuardedModel) -> Vec<Relation> {
    let parents = model.lineage.models.iter().zip(&model.parents).filter(|(_, (_, record))| record.is_some());
    let ledgers = model.feeds.iter().filter(|feed| !feed.is_new && feed.input.has_keys());
    parents
        .flat_map(|(node, _)| project.relation(node))
        .chain(ledgers.map(|feed| feed.objects.ledger.clone()))
        .collect()
}

/// The sizes of [`recorded_tables`]. There is no statement if the run's first glance has them all.
pub fn of_recorded_tables(
    warehouse: &mut Warehouse,
    project: &Project,
    model: &GuardedModel,
    catalogue: &BTreeMap<Relation, Table>,
    glance: &Glance,
) -> Result<BTreeMap<Relation, Size>> {
    let mut tables = recorded_tables(project, model);
    let mut sizes = BTreeMap::new();
    for feed in &model.feeds {
        if let Some(rows) = glance.feeds.get(&feed.input.key).and_then(|probe| probe.ledger_rows)
            && tables.contains(&feed.objects.ledger)
        {
            sizes.insert(feed.objects.ledger.clone(), Size { rows, identity: None });
        }
    }
    tables.retain(|table| !sizes.contains_key(table));
    sizes.extend(measure(warehouse, &tables, catalogue)?);
    Ok(sizes)
}

/// Those of `tables` that are in the catalogue, in one statement.
pub fn measure(
    warehouse: &mut Warehouse,
    tables: &[Relation],
    catalogue: &BTreeMap<Relation, Table>,
) -> Result<BTreeMap<Relation, Size>> {
    let found: BTreeMap<&Relation, &Table> =
        tables.iter().filter_map(|table| catalogue.get_key_value(table)).collect();
    let sizes = sources::sizes(warehouse, &[], false, &Vec::from_iter(found.keys().copied()))?;
    let size = |((relation, table), size): ((&Relation, &Table), sources::SourceSize)| {
        (relation.clone(), Size { rows: size.rows, identity: table.identity.clone() })
    };
    Ok(found.into_iter().zip(sizes).map(size).collect())
}

/// At the end of an invocation: the sizes of the tables that their own post-hooks wrote after `record()`.
pub fn record_after_hooks(
    warehouse: &mut Warehouse,
    project: &Project,
    state: &State,
    run: &DbtRun,
) -> Result<()> {
    let mut records = records::read_some(warehouse, state, None)?;
    records.retain(|_, record| {
        record.size.is_none() && record.rows_before_hooks.is_some() && record.open.is_none()
    });
    let relations =
        project.models().filter(|node| run.is_selected(node)).flat_map(|node| project.relation(node));
    let relations = Vec::from_iter(relations.filter(|relation| records.contains_key(&state.key(relation))));
    let catalogue = warehouse.tables(&relations)?;
    for (relation, size) in measure(warehouse, &relations, &catalogue)? {
        if let Some(record) = records.get_mut(&state.key(&relation)) {
            record.size = Some(size);
            records::try_save(warehouse, state, record)?;
        }
    }
    Ok(())
}

/// `None` for one that cannot be counted. It is unproven already, so that hides no verdict.
pub fn count_unrecorded(
    warehouse: &mut Warehouse,
    tables: &[&Relation],
    catalogue: &BTreeMap<Relation, Table>,
) -> Result<Vec<Option<u64>>> {
    let found: Vec<&Relation> =
        tables.iter().copied().filter(|table| catalogue.contains_key(table)).collect();
    let mut counts = BTreeMap::new();
    for (table, count) in found.iter().zip(warehouse.count_rows_of_each(&found)?) {
        match count {
            Ok(rows) => drop(counts.insert(table, rows)),
            Err(error) if warehouse.has_aborted() => {
                return Err(error.context(format!("could not count {}", table.plain())));
            }
            Err(_) => {}
        }
    }
    Ok(tables.iter().map(|table| counts.get(table).copied()).collect())
}

/// Changes a record to reflect what has happened to its table since its last run. Returns how many rows it has lost.
pub fn notice(record: &mut ModelState, name: &str, now: &Size, engine: &Capabilities) -> u64 {
    let Some(then) = &mut record.size else { return 0 };
    let lost = then.rows.saturating_sub(now.rows);
    let is_replaced = then.is_replaced_by(now);
    if let Some(open) = &record.open
        && (engine.has_other_writers || open.commits_apart)
    {
        // What the unfinished run added may hide rows that have gone since.
        record.may_lack_keys = true;
        // It may have made the difference itself, unless its brake would have stopped it.
        let was_unbraked = open.clearance != Clearance::NotJudged || open.rebuild.is_some();
        let is_not_its_doing = open.removes_no_rows && lost > 0;
        if !is_not_its_doing && (was_unbraked || !MaxDelete::DEFAULT.is_exceeded(lost, then.rows)) {
            record.guarded_since = None;
            return lost;
        }
    }
    if is_replaced || now.rows > then.rows {
        // It has rows that no ledger accounts for.
        let after = record.last_success.as_ref().map(|success| success.at);
        record.altered = Some(Alteration { after, rows: now.rows, is_replaced });
        record.covered_inputs.clear();
        record.guarded_since = None;
        for feed in record.feeds.values_mut() {
            feed.coverage = Coverage::Partial;
            feed.older_keys = OlderKeys::Unlisted;
        }
    }
    if now.identity.is_some() {
        then.identity.clone_from(&now.identity);
    }
    if lost > 0 {
        record.was_trimmed |= now.rows > 0;
        // A child may see this loss first. Both must give it the same time, and a larger loss a later one.
        let last_run = record.last_success.as_ref().map(|success| success.at).unwrap_or_default();
        let at = last_run + SignedDuration::from_nanos(lost.try_into().unwrap_or(i64::MAX));
        record.given_up.retain(|loss| !loss.is_outside_dbt || loss.is_final);
        record.given_up.push(GivenUp {
            at,
            source: name.to_owned(),
            batches: Default::default(),
            is_outside_dbt: true,
            is_final: false,
        });
    }
    lost
}

impl GuardedModel<'_> {
    pub fn notice_own_size(&mut self, now: Size, engine: &Capabilities) {
        self.rows_lost_outside = notice(&mut self.record, &self.node.label(), &now, engine);
        self.rows = Some(now.rows);
    }

    /// Whether something other than its own hooks has put another table in its place since its last run.
    pub fn is_replaced(&self) -> bool {
        let last_run = self.record.last_success.as_ref().map(|success| success.at);
        self.record.altered.as_ref().is_some_and(|change| change.is_replaced && change.after == last_run)
            && !self.node.may_replace_itself()
    }

    pub fn notice_unrecorded_input(&mut self, key: String, rows: u64) {
        let seen = self.record.inputs.entry(key).or_default();
        self.has_shrunk_input |= seen.rows > Some(rows);
        seen.lost_rows += seen.rows.unwrap_or(0).saturating_sub(rows);
        seen.rows = Some(rows);
    }

    /// A new ledger starts from what is left, so it cannot show what a source lost just before it was declared.
    pub fn notice_newly_declared(&mut self, warehouse: &mut Warehouse) -> Result<()> {
        for (bronze, key) in self.lineage.bronze.clone().iter().zip(self.bronze_keys.clone()) {
            let was_undeclared = self.record.inputs.get(&key).is_some_and(|seen| seen.rows.is_some());
            if was_undeclared && !self.ledger.contains_key(&key) && self.counted(&key).is_some() {
                self.notice_unrecorded_input(key, warehouse.count_rows(&bronze.relation)?);
            }
        }
        Ok(())
    }

    /// Takes the sizes of [`recorded_tables`], and the batch ledger. A ledger that has lost rows is not believed.
    pub fn notice_recorded_tables(&mut self, project: &Project, sizes: &BTreeMap<Relation, Size>) {
        for (node, (_, record)) in self.lineage.models.iter().zip(&mut self.parents) {
            if let Some(record) = record
                && let Some(now) = project.relation(node).ok().and_then(|table| sizes.get(&table))
            {
                notice(record, &node.label(), now, project.target.dialect.capabilities());
            }
        }
        let mut damaged = Vec::new();
        for (key, seen) in &self.record.inputs {
            if self.entries(key).len() < seen.batches {
                damaged.push(key.clone());
            }
        }
        for feed in self.feeds.iter_mut().filter(|feed| !feed.is_new) {
            let rows = sizes.get(&feed.objects.ledger).map(|size| size.rows);
            // The first release did not count it, but it is never empty while Bronze has rows that were read.
            let has_read = self
                .ledger
                .get(&feed.input.key)
                .is_some_and(|entries| entries.values().any(|entry| entry.rows_seen > 0));
            let at_least = feed.saved.ledger_rows.unwrap_or(has_read.into());
            if damaged.contains(&feed.input.key) || rows.is_some_and(|rows| rows < at_least) {
                feed.start_anew();
                damaged.push(feed.input.key.clone());
            } else if rows.is_some() {
                feed.saved.ledger_rows = rows;
            }
        }
        self.record.covered_inputs.retain(|key| !damaged.contains(key));
    }

    /// A Bronze table that was replaced may have other rows under the same counts.
    pub fn notice_replaced_sources(&mut self) {
        for (key, found) in &self.inputs {
            if found.iter().flat_map(|found| &found.rebatched).any(|rebatched| !rebatched.is_exact) {
                self.record.covered_inputs.remove(key);
            }
            let Some(identity) = found.as_ref().ok().and_then(|found| found.counts.identity.clone()) else {
                continue;
            };
            let seen = self.record.inputs.entry(key.clone()).or_default();
            if seen.identity.replace(identity.clone()).is_some_and(|earlier| earlier != identity) {
                self.record.covered_inputs.remove(key);
            }
        }
    }

    /// By how many rows each input that has no ledger has shrunk since the table was built.
    pub fn shrunk_inputs(&self, project: &Project, state: &State) -> Vec<(String, u64)> {
        let lost = |(name, table): (String, Relation)| {
            Some((name, self.record.inputs.get(&state.key(&table))?.lost_rows))
        };
        let mut inputs = unrecorded_inputs(project, self);
        // What a source lost before it was declared is still lost: nothing shows that a reload withdrew it.
        inputs
            .extend(self.lineage.bronze.iter().map(|bronze| (bronze.name.clone(), bronze.relation.clone())));
        inputs.into_iter().filter_map(lost).filter(|(_, rows)| *rows > 0).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::open_run::OpenRun;
    use crate::warehouse::Dialect;

    #[test]
    fn a_size_accuses_and_never_acquits() {
        let size = |rows, identity: &str| Size { rows, identity: Some(identity.to_owned()) };
        // The size now, whether a run is unfinished, and then: lossy, still covered, and still trusted by its children.
        for (now, is_unfinished, expected) in [
            (size(100, "a"), false, (false, true, true)),
            (size(99, "a"), false, (true, true, true)),
            (size(101, "a"), false, (false, false, false)),
            (size(100, "b"), false, (false, false, false)),
            (size(101, "a"), true, (false, true, false)),
            (size(99, "a"), true, (false, true, false)),
            (size(0, "a"), true, (true, true, true)),
        ] {
            let mut record = ModelState {
                size: Some(size(100, "a")),
                covered_inputs: ["bronze.orders".to_owned()].into(),
                guarded_since: Some(Default::default()),
                open: is_unfinished.then(OpenRun::default),
                ..ModelState::default()
            };
            notice(&mut record, "orders", &now, Dialect::of_adapter("snowflake").unwrap().capabilities());
            let found = (
                !record.given_up.is_empty(),
                !record.covered_inputs.is_empty(),
                record.guarded_since.is_some(),
            );
            assert_eq!(found, expected, "{now:?} {is_unfinished}");
        }
    }
}
