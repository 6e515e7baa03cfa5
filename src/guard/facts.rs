//! What the guard is told about one model.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;
use jiff::Timestamp;

use super::{Finding, Judgement, Refill, Suspicion, Verdict, permit};
use crate::by_batch::ByBatch;
use crate::project::batches::BatchCounts;
use crate::project::lineage::Lineage;
use crate::project::origins::Origins;
use crate::project::{Bronze, BronzeTable, ModelSettings, Node, Project, Rehearse, ResourceType};
use crate::state::ledger::{self, BatchEntries};
use crate::state::models::LostRows;
use crate::state::open_run::RunPlan;
use crate::state::permits::KeySums;
use crate::warehouse::Column;
use crate::warehouse::logic::Logic;

pub struct Facts {
    pub model: String,
    pub target: String,
    /// How to make this target's refusals only warn, for one run.
    pub warn_mode: &'static str,
    pub settings: ModelSettings,
    pub plan: RunPlan,
    /// Under `--empty` or `--sample`.
    pub is_partial: bool,
    pub is_offline: bool,
    /// `--rehearse`, or `bronze_rehearse`.
    pub must_rehearse: bool,
    /// False for a Python model, a custom materialization or `bronze_rehearse: never`, and with no table.
    pub can_rehearse: bool,
    /// dbt has written the table, and it is compared with its backup.
    pub is_audit: bool,
    /// A run goes ahead without a rehearsal, and its audit decides.
    pub will_be_audited: bool,
    /// It has what an audit needs, whether or not the engine can undo it unseen.
    pub can_be_audited: bool,
    pub refill: Refill,
    /// Those of today's table.
    pub columns: Vec<Column>,
    /// Empty until the rows are to be compared.
    pub logic: Logic,
    /// `read()` follows its only holder of history, and the key ledger has every row that the table has read.
    pub has_key_ledger: bool,
    /// Known only in an audit, and only where many rows have gone.
    pub has_other_sql_from_scratch: bool,
    /// Its SQL, or that of a view above it, has changed since the table was last built.
    pub is_edited: bool,
    /// A job has removed rows from the table itself, and may have added others.
    pub is_trimmed: bool,
    /// A job has made the table larger, or has replaced it.
    pub is_added_to: bool,
    /// After either: the rows whose keys `read()` has never seen. `None` where no key ledger can tell.
    pub foreign_rows: Option<u64>,
    /// What the audit of its last rebuild found, if that was undone and the model is still the same.
    pub measured: Vec<Finding>,
    pub measured_keys: Option<KeySums>,
    /// The columns whose kept rows an earlier rebuild left behind, and that `bronze_fill` still does not name.
    pub outdated_columns: Vec<String>,
    pub has_hooks: bool,
    pub uses_read: bool,
    /// A key ledger protects its keys from every loss that is known, so a replay loses nothing.
    pub can_replay: bool,
    pub has_backup: bool,
    pub unique_key: Vec<String>,
    /// The key at the last success, if one is on record.
    pub former_key: Vec<String>,
    /// `None` where there is no table, or it could not be counted.
    pub rows: Option<u64>,
    /// How many more a row access policy hides from this role. Not looked for where every input is whole.
    pub hidden_rows: u64,
    /// The columns that this role sees masked. Looked for only where an input has lost rows, or `keep` may act.
    pub masked_columns: Vec<String>,
    /// Why the rows that `keep` would store cannot be tested for masks, and what to do.
    pub mask_doubt: Option<String>,
    /// How many of `rows` are inside a microbatch run's range.
    pub rows_in_window: Option<u64>,
    pub own: Option<OwnBatches>,
    pub sources: Vec<Source>,
    pub parents: Vec<Parent>,
    /// Nothing records whether a snapshot has lost history.
    pub snapshots: Vec<String>,
    /// A sentence for each input of which nothing is declared.
    pub undeclared: Vec<String>,
    /// By how many rows each input that has no ledger has shrunk since the table was built.
    pub shrunk_inputs: Vec<(String, u64)>,
    /// Those of them that are known only from before the model or its table moved.
    pub moved_losses: Vec<String>,
    /// The inputs that the table has read and the model no longer does.
    pub former_inputs: Vec<String>,
    /// What went wrong while gathering.
    pub errors: Vec<String>,
    pub now: Timestamp,
}

/// The table's own batch column.
pub struct OwnBatches {
    pub column: String,
    /// Set where the column is this source's load time, and the batches are its periods.
    pub periods_of: Option<String>,
    pub batches: BatchCounts,
}

/// A Bronze table that holds some of the model's history.
pub struct Source {
    pub name: String,
    pub settings: Bronze,
    /// The ledger, brought up to date with what Bronze holds now.
    pub entries: BatchEntries,
    /// When `purge` removed each batch that it has.
    pub purged_at: ByBatch<Timestamp>,
    /// The batches of which `recall` has a copy. Empty unless some are lost.
    pub recallable: Rc<BTreeSet<String>>,
    /// How many batches the ledger had before that.
    pub batches_read: usize,
    /// The ledger has seen all that the table has read of it.
    pub is_covered: bool,
    /// The table's own batch column carries this source's ids.
    pub is_traced: bool,
    /// It is upserted, and the model's `unique_key` is its `bronze_key`.
    pub gives_the_key: bool,
    /// The batches that have other rows in the place of some that the table read.
    pub rewritten: Vec<String>,
    /// Those whose row sum shows nothing either way, as when late rows have landed in them.
    pub unproven: Vec<String>,
    /// The source has each key that the table has from either.
    pub has_every_key: bool,
}

/// An incremental model that holds some of the model's history.
pub struct Parent {
    pub name: String,
    /// Every loss of its history since this model was built is on record.
    pub is_covered: bool,
    /// What it has lost that this model still reflects, by source. A loss may name no batches.
    pub losses: Vec<(String, LostRows)>,
    /// The losses are those of a rebuild in the same run.
    pub is_rebuilt_too: bool,
    /// Something other than dbt has removed rows from it.
    pub is_trimmed: bool,
    /// It keeps one row for each key, and this table may keep that row's earlier versions.
    pub overwrites_history: bool,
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
            purged_at: ByBatch::new(),
            recallable: Rc::default(),
            batches_read: 0,
            is_covered: false,
            is_traced: false,
            rewritten: Vec::new(),
            unproven: Vec::new(),
            has_every_key: false,
            gives_the_key: bronze.settings.is_upserted()
                && Origins::new(project.target.dialect, model, lineage).is_keyed_by(bronze),
        };
        let parent = |node: &&Node| Parent {
            name: node.label(),
            is_covered: false,
            losses: Vec::new(),
            is_rebuilt_too: false,
            is_trimmed: false,
            overwrites_history: is_finer(&model.key(), &node.key()),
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
            warn_mode: match project.vars.is_enforced(&project.target.name) {
                true => "run it once with BRONZEGUARD_MODE=warn and --vars '{bronze_enforced_targets: []}'",
                false => "run it once with BRONZEGUARD_MODE=warn",
            },
            plan,
            is_partial: false,
            is_offline: true,
            must_rehearse: settings.rehearse == Rehearse::Always,
            can_rehearse: false,
            is_audit: false,
            will_be_audited: false,
            has_other_sql_from_scratch: false,
            is_edited: false,
            can_be_audited: false,
            refill: Refill::No,
            columns: Vec::new(),
            logic: Logic::default(),
            has_key_ledger: false,
            is_trimmed: false,
            is_added_to: false,
            foreign_rows: None,
            measured: Vec::new(),
            measured_keys: None,
            outdated_columns: Vec::new(),
            shrunk_inputs: Vec::new(),
            has_hooks: model.has_guard_hook() && model.has_record_hook(),
            uses_read: model.calls_read(),
            can_replay: false,
            has_backup: false,
            unique_key: model.key(),
            former_key: Vec::new(),
            rows: None,
            hidden_rows: 0,
            masked_columns: Vec::new(),
            mask_doubt: None,
            rows_in_window: None,
            own: None,
            sources: lineage.bronze.iter().map(source).collect(),
            parents: lineage.models.iter().map(parent).collect(),
            snapshots: lineage.snapshots.iter().map(|node| node.label()).collect(),
            undeclared,
            former_inputs: Vec::new(),
            moved_losses: Vec::new(),
            errors: Vec::new(),
            settings,
            now,
        })
    }

    /// A count of zero is not enough, since a policy may hide every row.
    pub fn is_empty(&self) -> bool {
        self.rows == Some(0) && self.hidden_rows == 0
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
        let [source] = self.sources.as_slice() else { return false };
        let is_known = match &self.own {
            _ if source.settings.is_upserted() => source.is_covered && ledger::is_whole(&source.entries),
            Some(own) => own.batches.keys().all(|batch| source.entries.contains_key(batch)),
            None => false,
        };
        self.uses_read && self.parents.is_empty() && is_known
    }

    /// Whether its only holder of history is an upserted source, and it has one row for each key of that.
    pub fn mirrors_one_source(&self) -> bool {
        self.parents.is_empty()
            && matches!(self.sources.as_slice(), [source] if source.gives_the_key && source.is_covered)
    }

    /// Whether a row sum leaves room for a loss that no count shows. An audit then compares the rows.
    pub fn has_doubted_batches(&self) -> bool {
        self.sources.iter().any(|source| !source.rewritten.is_empty() || !source.unproven.is_empty())
    }

    /// Whether an unedited model may stop giving a key although no input has lost a row.
    pub fn may_drop_keys(&self) -> bool {
        // With the batch column in the table, the comparison has counted the rows that a reload withdrew.
        let may_have_withdrawn = self.sources.iter().any(|source| {
            let was_reloaded = source.entries.values().any(|entry| entry.reloads > 0);
            (was_reloaded && !source.is_traced)
                || source.settings.applies_deletes
                || source.settings.is_upserted()
        });
        may_have_withdrawn || !self.parents.is_empty() || self.logic.filters
    }

    /// Whether the table shows its rows' batches by their load time.
    pub fn has_own_periods(&self) -> bool {
        self.own.as_ref().is_some_and(|own| own.periods_of.is_some())
    }

    /// The batches that a reload has replaced, and that are whole. A row that goes from one was withdrawn.
    pub fn reloaded_batches(&self) -> Vec<&String> {
        let traced = self.sources.iter().filter(|source| source.is_traced).flat_map(|source| &source.entries);
        traced
            .filter(|(_, entry)| entry.reloads > 0 && entry.missing() == 0)
            .map(|(batch, _)| batch)
            .collect()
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

/// Whether `key` has every part of a parent's key, and more.
fn is_finer(key: &[String], of_parent: &[String]) -> bool {
    let is_in_key = |part: &String| key.iter().any(|own| own.eq_ignore_ascii_case(part));
    !of_parent.is_empty() && key.len() > of_parent.len() && of_parent.iter().all(is_in_key)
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
