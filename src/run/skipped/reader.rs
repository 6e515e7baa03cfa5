//! Which models can pass over rows of a batch that came in order, as far as their files show.

use jiff::Timestamp;

use crate::project::incremental_filter::{self, Watermark};
use crate::project::lineage::Lineage;
use crate::project::origins::Origins;
use crate::project::{BronzeTable, Node, Rehearse};
use crate::run::GuardedModel;
use crate::state::intake::Knowledge;
use crate::warehouse::{Dialect, loosening, sql_text};

/// How a model without `read()` chooses among the rows of one source.
pub struct Reader<'a> {
    pub bronze: &'a BronzeTable,
    /// It has a filter, and that is not just a watermark on the source's batch column or load time.
    pub may_skip_rows: bool,
    /// Its from-scratch SQL takes only some loads too.
    pub picks_loads: bool,
    /// Why its SQL cannot be tried.
    pub obstacle: Option<&'static str>,
}

impl<'a> Reader<'a> {
    /// `None` for one that takes all of them in every run.
    pub fn of(dialect: Dialect, model: &GuardedModel, bronze: &'a BronzeTable) -> Option<Self> {
        let (node, lineage) = (model.node, &model.lineage);
        if node.calls_read()
            || node.is_microbatch()
            || !node.is_incremental()
            || bronze.settings.is_upserted()
        {
            return None;
        }
        let nodes = || std::iter::once(node).chain(lineage.between.iter().copied());
        let has_retention = bronze.settings.retention_days.is_some();
        let is_filtered = node.may_filter() || incremental_filter::looks_at_own_table(&node.reads.code);
        let picks_loads = has_retention && model.picks_loads_of(bronze);
        let waits = |node: &Node| {
            loosening::with_later_clock(dialect, &node.outline_sql(), Timestamp::UNIX_EPOCH).is_some()
        };
        let obstacle = if nodes().any(Node::is_python) {
            Some("a Python model cannot be tried")
        } else {
            let is_costly = node.model_settings().is_ok_and(|settings| settings.rehearse == Rehearse::Never);
            is_costly.then_some("it has bronze_rehearse: never")
        };
        let may_skip_rows = is_filtered
            && (!follows_loads(dialect, node, lineage, bronze)
                || (has_retention && (may_replace_totals(dialect, node) || nodes().any(waits))));
        (is_filtered || picks_loads).then_some(Self { bronze, may_skip_rows, picks_loads, obstacle })
    }

    /// Before the run has recorded anything: the model's other Bronze inputs that have lost rows.
    pub fn lossy_partners(&self, model: &GuardedModel) -> Vec<String> {
        let others = model
            .seen_bronze_losses()
            .into_iter()
            .filter(|loss| loss.bronze.relation != self.bronze.relation);
        others.map(|loss| loss.bronze.name.clone()).collect()
    }

    /// Its batches go untried, since `recall` can bring back whatever it has skipped.
    pub fn is_left_to_archive(&self) -> bool {
        self.obstacle.is_some() && self.bronze.settings.archive.is_some()
    }

    /// What is known of the rows that it skips, once it has run.
    pub fn knowledge(&self) -> Knowledge {
        match self.bronze.settings.retention_days {
            _ if !self.may_skip_rows => Knowledge::Checked,
            _ if self.is_left_to_archive() => Knowledge::Unsearchable,
            None => Knowledge::Unsearched,
            Some(_) => Knowledge::Checked,
        }
    }
}

/// Whether it may write a total of a key's new rows over that of its old ones.
pub fn may_replace_totals(dialect: Dialect, node: &Node) -> bool {
    node.has_watermark_within_keys() && sql_text::adds_up(dialect, &node.outline_sql())
}

/// Whether the filter surely takes every row of a batch that is newer than all before it.
fn follows_loads(dialect: Dialect, node: &Node, lineage: &Lineage, bronze: &BronzeTable) -> bool {
    let Some(watermark) = Watermark::of(&node.reads.code) else { return false };
    let (loads, Watermark { column, own, is_aggregated }) = (bronze.settings.load_columns(), &watermark);
    let mut nodes = std::iter::once(node).chain(lineage.between.iter().copied());
    // A new row may be the partner of an old one, which the filter leaves out.
    let is_joined = |node: &Node| sql_text::joins(dialect, &node.outline_sql());
    if nodes.clone().any(is_joined) && !Origins::new(dialect, node, lineage).reads_once(bronze) {
        return false;
    }
    // Most filters spell the column as Bronze does, which saves parsing the SQL.
    if lineage.holders() == 1
        && loads.contains(column)
        && (own == column || *is_aggregated)
        && !nodes.any(|node| watermark.is_redefined_in(&node.reads.code))
    {
        return true;
    }
    let origins = Origins::new(dialect, node, lineage);
    loads.iter().any(|load| {
        origins.is_uncast_on_the_way(column, bronze, load)
            && (*is_aggregated || origins.is_plain_copy(own, bronze, load))
    })
}
