//! The Bronze tables that a run reads without `read()`. Each is counted once in an invocation,
//! and again only if its size shows that it has changed since.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{GuardedModel, prefetch};
use crate::evidence::rebatch;
use crate::evidence::sources::{self, InputState, SourceCounts};
use crate::project::BronzeTable;
use crate::session::Session;
use crate::state::State;
use crate::state::models::ModelState;
use crate::text;
use crate::warehouse::{Fallible, Relation, Warehouse};

pub struct CountedSource {
    pub key: String,
    pub bronze: Rc<BronzeTable>,
    pub counts: Fallible<SourceCounts>,
    summary: Option<Summary>,
}

/// All that a run needs of a table that has nothing new for it, however many batches that has.
#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub table: Relation,
    pub rows: u64,
    /// It can change although no statement names it, as a view or a folder of files can.
    pub is_indirect: bool,
    digest: String,
}

impl Summary {
    fn of(counts: &Fallible<SourceCounts>) -> Option<Self> {
        let counts = counts.as_ref().ok()?;
        let is_indirect = counts.columns.is_view || counts.table.files.is_some();
        Some(Self {
            table: counts.table.clone(),
            rows: counts.size(false).rows,
            is_indirect,
            digest: digest(counts),
        })
    }
}

/// Those of the model's Bronze tables whose key is wanted.
pub fn of(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    is_wanted: impl Fn(&String) -> bool,
) -> Result<Vec<CountedSource>> {
    let mut tables = model.lineage.bronze.clone();
    tables.retain(|bronze| is_wanted(&state.key(&bronze.relation)));
    let keys: Vec<String> = tables.iter().map(|bronze| sources::counts_key(bronze)).collect();
    let counts = session.once_each(&keys, |session, new| {
        let new = Vec::from_iter(new.iter().map(|at| &*tables[*at]));
        let counts = count_as_prefetched(session, state, &new)?;
        for (bronze, counts) in new.iter().zip(&counts) {
            session.dbt.remember(&summary_key(bronze), serde_json::to_value(Summary::of(counts))?)?;
        }
        Ok(counts)
    })?;
    let source = |(bronze, counts): (Rc<BronzeTable>, _)| CountedSource {
        key: state.key(&bronze.relation),
        summary: Summary::of(&counts),
        bronze,
        counts,
    };
    Ok(tables.into_iter().zip(counts).map(source).collect())
}

/// By the columns that the invocation's start saw, and by a new look if that fails.
fn count_as_prefetched(
    session: &mut Session,
    state: &State,
    tables: &[&BronzeTable],
) -> Result<Vec<Fallible<SourceCounts>>> {
    let catalogue = prefetch::tables(session, tables.iter().map(|bronze| &bronze.relation))?;
    if catalogue.len() == tables.len() {
        let counts = sources::count_each(&mut session.warehouse, state, tables, &catalogue)?;
        if counts.iter().all(Result::is_ok) {
            return Ok(counts);
        }
    }
    count(&mut session.warehouse, state, tables)
}

/// By key, those of the model's Bronze tables that this invocation has counted, and found as the ledger has them.
pub fn recorded(session: &mut Session, model: &GuardedModel) -> Result<BTreeMap<String, Summary>> {
    let mut recorded = BTreeMap::new();
    for (bronze, key) in model.lineage.bronze.iter().zip(&model.bronze_keys) {
        if let Some(digest) = model.record.recorded_counts.get(key)
            && let Some(summary) = session.once(&summary_key(bronze), |_| Ok(None::<Summary>))?
            && summary.digest == *digest
        {
            recorded.insert(key.clone(), summary);
        }
    }
    Ok(recorded)
}

pub fn summary_key(bronze: &BronzeTable) -> String {
    format!("summary of {}", sources::counts_key(bronze))
}

/// Counts again those that have changed, and those that could not be counted. The same statement sizes `table`.
pub fn refresh(
    session: &mut Session,
    state: &State,
    sources: &mut [CountedSource],
    with_ends: bool,
    table: Option<&Relation>,
) -> Result<Option<u64>> {
    let counted: Vec<&SourceCounts> = sources.iter().flat_map(|source| &source.counts).collect();
    let mut sizes =
        sources::sizes(&mut session.warehouse, &counted, with_ends, table.as_slice())?.into_iter();
    let mut stale: Vec<&mut CountedSource> = sources.iter_mut().collect();
    stale.retain(|source| {
        !source.counts.as_ref().is_ok_and(|counts| sizes.next() == Some(counts.size(with_ends)))
    });
    let tables: Vec<&BronzeTable> = stale.iter().map(|source| &*source.bronze).collect();
    let fresh = count(&mut session.warehouse, state, &tables)?;
    for (source, counts) in stale.into_iter().zip(fresh) {
        session.remember_large(&sources::counts_key(&source.bronze), &counts)?;
        let summary = Summary::of(&counts);
        session.dbt.remember(&summary_key(&source.bronze), serde_json::to_value(&summary)?)?;
        (source.counts, source.summary) = (counts, summary);
    }
    Ok(sizes.next().map(|size| size.rows))
}

fn count(
    warehouse: &mut Warehouse,
    state: &State,
    tables: &[&BronzeTable],
) -> Result<Vec<Fallible<SourceCounts>>> {
    let catalogue = warehouse.tables(tables.iter().map(|bronze| &bronze.relation))?;
    sources::count_each(warehouse, state, tables, &catalogue)
}

pub fn digest(counts: &SourceCounts) -> String {
    text::digest(&serde_json::to_string(&(&counts.batches, &counts.loads.latest)).unwrap_or_default())
}

impl CountedSource {
    /// Whether the batch ledger already says what these counts do.
    pub fn is_recorded(&self, record: &ModelState) -> bool {
        self.summary
            .as_ref()
            .is_some_and(|summary| record.recorded_counts.get(&self.key) == Some(&summary.digest))
    }

    pub fn compare(&self, warehouse: &mut Warehouse, model: &GuardedModel) -> Fallible<InputState> {
        let (counts, entries) = (self.counts.clone()?, model.entries(&self.key));
        Ok(rebatch::compare(
            warehouse,
            &self.bronze,
            model.record.batched_by.get(&self.key),
            counts,
            entries,
        )?)
    }
}
