//! What the guard is told about one model.

use std::rc::Rc;

use anyhow::Result;
use jiff::Timestamp;

use super::{Judgement, Suspicion, Verdict, permit};
use crate::project::batches::BatchCounts;
use crate::project::lineage::Lineage;
use crate::project::{Bronze, BronzeTable, ModelSettings, Node, Project, ResourceType};
use crate::state::ledger::BatchEntries;
use crate::state::models::LostRows;
use crate::state::open_run::RunPlan;
use crate::warehouse::Fallible;

pub struct Facts {
    pub model: String,
    pub target: String,
    pub settings: ModelSettings,
    pub plan: RunPlan,
    /// Under `--empty` or `--sample`.
    pub is_partial: bool,
    pub is_offline: bool,
    /// `--rehearse`, or `bronze_rehearse`.
    pub must_rehearse: bool,
    /// False for a Python model or a custom materialization, and with no table to compare with.
    pub can_rehearse: bool,
    pub has_hooks: bool,
    pub uses_read: bool,
    pub has_backup: bool,
    pub unique_key: Vec<String>,
    /// The key at the last success, if one is on record.
    pub former_key: Vec<String>,
    /// `None` where there is no table, or it could not be counted.
    pub rows: Option<u64>,
    /// How many of those are inside a microbatch run's range.
    pub rows_in_window: Option<u64>,
    pub own: Option<OwnBatches>,
    pub sources: Vec<Source>,
    pub parents: Vec<Parent>,
    /// Nothing records whether a snapshot has lost history.
    pub snapshots: Vec<String>,
    /// A sentence for each input of which nothing is declared.
    pub undeclared: Vec<String>,
    /// The inputs that the table has read and the model no longer does.
    pub former_inputs: Vec<String>,
    /// What went wrong while gathering.
    pub errors: Vec<String>,
    pub now: Timestamp,
}

/// The table's own batch column.
pub struct OwnBatches {
    pub column: String,
    pub batches: BatchCounts,
}

/// A Bronze table that holds some of the model's history.
pub struct Source {
    pub name: String,
    pub settings: Bronze,
    /// The ledger, brought up to date with what Bronze holds now.
    pub entries: BatchEntries,
    /// How many batches the ledger had before that.
    pub batches_read: usize,
    /// The ledger has seen all that the table has read of it.
    pub is_watched: bool,
    /// The table's own batch column carries this source's ids.
    pub is_traced: bool,
}

/// An incremental model that holds some of the model's history.
pub struct Parent {
    pub name: String,
    /// Every loss of its history since this model was built is on record.
    pub is_watched: bool,
    /// What it has lost that this model still reflects, by source. A loss may name no batches.
    pub losses: Vec<(String, LostRows)>,
    /// The losses are those of a rebuild in the same run.
    pub is_rebuilt_too: bool,
}

/// What a rehearsal compares by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Key,
    Day,
    Row,
}

/// Counts of today's rows, apart from `rebuilt`.
#[derive(Clone, Debug)]
pub struct Rehearsal {
    pub unit: Unit,
    pub rebuilt: u64,
    /// Their key or day would be gone. Without either, the table would be this much smaller.
    pub vanished: u64,
    /// They would not come back identical. Includes the vanished.
    pub changed: u64,
    /// Their key or day would have this many fewer.
    pub fewer: u64,
    /// The vanished and the changed among the rows that can be traced to the suspected batches.
    pub at_stake: Option<(u64, u64)>,
    /// No other row can depend on those batches.
    pub stake_is_complete: bool,
    pub examples: Vec<String>,
    /// With `keep`: how many rows would be carried over and how many they would replace, or why they cannot be.
    pub keeping: Option<Fallible<(u64, u64)>>,
}

impl Facts {
    /// What the declarations alone say. Evidence from the warehouse is added to this.
    pub fn declared(
        project: &Project,
        model: &Node,
        lineage: &Lineage,
        plan: RunPlan,
        now: Timestamp,
    ) -> Result<Self> {
        let settings = model.model_settings()?;
        let source = |bronze: &Rc<BronzeTable>| Source {
            name: bronze.name.clone(),
            settings: bronze.settings.clone(),
            entries: BatchEntries::new(),
            batches_read: 0,
            is_watched: false,
            is_traced: false,
        };
        let parent = |node: &&Node| Parent {
            name: node.label(),
            is_watched: false,
            losses: Vec::new(),
            is_rebuilt_too: false,
        };
        let undeclared = |node: &&Node| match node.resource_type {
            ResourceType::Source => format!("{} declares no load strategy", node.label()),
            _ => format!("{} reads tables that dbt's graph does not show", node.label()),
        };
        let mut undeclared: Vec<String> = lineage.undeclared.iter().map(undeclared).collect();
        if lineage.has_no_holder() {
            undeclared.push("it reads no declared Bronze table, incremental model or snapshot".to_owned());
        }
        Ok(Self {
            model: model.label(),
            target: project.target.name.clone(),
            plan,
            is_partial: false,
            is_offline: true,
            must_rehearse: settings.always_rehearse,
            can_rehearse: false,
            has_hooks: model.has_guard_hook() && model.has_record_hook(),
            uses_read: model.calls_read(),
            has_backup: false,
            unique_key: model.key(),
            former_key: Vec::new(),
            rows: None,
            rows_in_window: None,
            own: None,
            sources: lineage.bronze.iter().map(source).collect(),
            parents: lineage.models.iter().map(parent).collect(),
            snapshots: lineage.snapshots.iter().map(|node| node.label()).collect(),
            undeclared,
            former_inputs: Vec::new(),
            errors: Vec::new(),
            settings,
            now,
        })
    }

    /// Whether a row whose own batch is whole may still depend on a lost one: the table joins several
    /// holders of history, or its batch column has none of the lost ids.
    pub fn may_hide_a_loss(&self, suspicion: &Suspicion) -> bool {
        self.sources.len() + self.parents.len() > 1
            || self.own.as_ref().is_none_or(|own| own.rows_in(&suspicion.batches()) == 0)
    }

    /// Whether `read()` follows its only holder of history, and the batch column has that source's ids.
    /// A key that vanishes from a batch that is whole is then one that an ordinary run would delete.
    pub fn follows_one_source(&self) -> bool {
        let ([source], Some(own)) = (self.sources.as_slice(), &self.own) else { return false };
        self.uses_read
            && self.parents.is_empty()
            && own.batches.keys().all(|batch| source.entries.contains_key(batch))
    }

    /// Passes on the losses of the parents that are rebuilt in the same run.
    pub fn inherit<'a>(&mut self, lineage: &Lineage, judged: impl Fn(&str) -> Option<&'a Judgement>) {
        for (parent, node) in self.parents.iter_mut().zip(&lineage.models) {
            match judged(&node.unique_id) {
                Some(judgement) if judgement.verdict == Verdict::Unsafe => {
                    parent.is_rebuilt_too = true;
                    parent.losses.extend(permit::given_up(judgement, &parent.name));
                }
                Some(judgement) if judgement.verdict == Verdict::Unknown => {
                    self.undeclared
                        .push(format!("{} is rebuilt in the same run, and may lose rows", parent.name));
                }
                _ => {}
            }
        }
    }
}

impl OwnBatches {
    pub fn rows_in<'a>(&self, batches: impl IntoIterator<Item = &'a String>) -> u64 {
        batches.into_iter().filter_map(|batch| self.batches.get(batch)).map(|count| count.rows).sum()
    }
}

impl Source {
    /// How many rows Bronze holds of a batch.
    pub fn holds(&self, batch: &str) -> u64 {
        self.entries.get(batch).map_or(0, |entry| entry.rows_seen)
    }
}
