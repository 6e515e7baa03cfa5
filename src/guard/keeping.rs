//! How `keep` tells which of a table's rows to carry over, and which of two rows for a key wins.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{ChangedColumn, Facts, Suspicion, timeline};
use crate::project::batches::NO_BATCH;
use crate::warehouse::logic::Rank;
use crate::warehouse::{Column, ColumnKind};

/// The table's column that shows where a row came from.
#[derive(Clone, Debug, PartialEq)]
pub enum Trace {
    Batch(Column),
    /// `is_exact` where it has Bronze's own values, which the ledger knows for each batch.
    LoadTime {
        column: Column,
        is_exact: bool,
    },
    Nothing,
}

/// Which of the table's rows may be the only copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lost {
    /// Those that the trace puts in a lost batch.
    Batches,
    /// Those whose key has lost rows, as the key ledger shows.
    Keys,
    AnyRow,
}

/// One step of the order in which the model picks a key's row.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    By {
        column: Column,
        is_descending: bool,
    },
    /// It goes by something that the table does not have.
    Hidden,
}

#[derive(Clone, Debug)]
pub struct Method {
    pub trace: Trace,
    pub lost: Lost,
    /// Empty where the SQL shows no ranking of a key's rows.
    pub order: Vec<Step>,
    /// With no such ranking, it may still prefer an older row.
    pub may_pick: bool,
    /// A key's row is the last to have arrived, and depends on no other.
    pub newest_wins: bool,
    /// The columns that are made from several rows, and so may need lost ones, whichever batch the row is in.
    pub totals: BTreeSet<String>,
    /// The rows were lost by an input that the trace may not be about.
    pub is_joined: bool,
}

/// What `keep` would do, as counted.
#[derive(Clone, Debug, Default)]
pub struct Keeping {
    pub kept: u64,
    /// The rebuilt rows that kept ones replace.
    pub replaced: u64,
    /// The rebuilt rows of keys that a lost row had removed.
    pub left_out: u64,
    /// The rebuilt rows that the table lacks, perhaps because of a lost row.
    pub revived: u64,
    /// The columns that the rebuild adds, or computes in another way.
    pub changed_logic: BTreeSet<String>,
    pub obstacle: Option<String>,
}

impl Trace {
    pub fn of(facts: &Facts) -> Self {
        let find = |name: &str| Column::find(&facts.columns, name);
        if let Some(column) = facts.own.as_ref().and_then(|own| find(&own.column)) {
            return match facts.has_own_periods() {
                true => Self::LoadTime { column: column.clone(), is_exact: true },
                false => Self::Batch(column.clone()),
            };
        }
        let in_bronze = facts.sources.iter().filter_map(|source| source.settings.timestamp_column.as_deref());
        let in_bronze: Vec<String> = in_bronze.map(folded).collect();
        let own = facts.settings.timestamp_column.as_deref().map(folded);
        for (name, copied) in &facts.logic.copies {
            let Some(column) = find(name) else { continue };
            let is_bronzes = in_bronze.contains(&copied.from);
            if matches!(column.kind(), ColumnKind::Time | ColumnKind::ZonedTime)
                && (is_bronzes || own.as_ref() == Some(name))
            {
                return Self::LoadTime { column: column.clone(), is_exact: is_bronzes && !copied.is_cast };
            }
        }
        Self::Nothing
    }

    pub fn column(&self) -> Option<&Column> {
        match self {
            Self::Batch(column) | Self::LoadTime { column, .. } => Some(column),
            Self::Nothing => None,
        }
    }
}

impl Method {
    pub fn of(facts: &Facts, suspicion: &Suspicion) -> Self {
        let (trace, batches) = (Trace::of(facts), suspicion.batches());
        let are_named = !batches.is_empty() && suspicion.suspects.iter().all(|loss| !loss.batches.is_empty());
        let are_all_known = are_named && suspicion.unverified_inputs.is_empty();
        let lost = match trace {
            Trace::Batch(_) if are_named => Lost::Batches,
            Trace::Batch(_) => Lost::AnyRow,
            _ if are_all_known && facts.has_key_ledger => Lost::Keys,
            _ if are_all_known && facts.has_own_periods() => Lost::Batches,
            Trace::LoadTime { is_exact: true, .. }
                if are_all_known && load_times(facts, &batches).is_some() =>
            {
                Lost::Batches
            }
            _ => Lost::AnyRow,
        };
        let mut totals = facts.logic.totals.clone();
        for name in trace.column().map(|column| &column.name).into_iter().chain(&facts.unique_key) {
            totals.remove(&folded(name));
        }
        let is_by_arrival = match facts.logic.ranking.first() {
            Some(Rank { column: Some(name), is_descending }) => {
                *is_descending && arrival(facts, name).is_some()
            }
            Some(_) => false,
            None => is_in_key(facts, trace.column()),
        };
        Self {
            lost,
            order: facts.logic.ranking.iter().flat_map(|rank| steps(facts, &trace, rank)).collect(),
            may_pick: facts.logic.may_pick,
            newest_wins: is_by_arrival && !facts.logic.aggregates_rows,
            totals,
            is_joined: is_joined(facts, suspicion, &trace),
            trace,
        }
    }

    /// The lost batches. A row with no batch id was kept before the table had the column.
    pub fn batches(facts: &Facts, suspicion: &Suspicion) -> BTreeSet<String> {
        let mut batches = suspicion.batches();
        let has_unknown = |column: &String| facts.outdated_columns.contains(&folded(column));
        if facts
            .own
            .as_ref()
            .is_some_and(|own| own.batches.contains_key(NO_BATCH) && has_unknown(&own.column))
        {
            batches.insert(NO_BATCH.to_owned());
        }
        batches
    }
}

pub fn is_in_key(facts: &Facts, column: Option<&Column>) -> bool {
    column.is_some_and(|column| facts.unique_key.iter().any(|part| folded(part) == folded(&column.name)))
}

/// When these batches were loaded, as few ranges as leave the others out. `None` if the ledger lacks a time.
pub fn load_times(facts: &Facts, batches: &BTreeSet<String>) -> Option<Vec<(Timestamp, Timestamp)>> {
    let mut ranges: Vec<(Timestamp, Timestamp)> = Vec::new();
    let mut found = BTreeSet::new();
    // An update moves a row's load time, so an upserted source's range need not have the lost rows in it.
    for source in facts.sources.iter().filter(|source| !source.settings.is_upserted()) {
        let mut spans =
            Vec::from_iter(source.entries.iter().filter_map(|(id, entry)| Some((entry.span?, id))));
        spans.sort();
        let mut is_open = false;
        for ((from, until), id) in spans {
            let is_wanted = batches.contains(id);
            match ranges.last_mut() {
                Some((_, end)) if is_wanted && is_open => *end = until.max(*end),
                _ if is_wanted => ranges.push((from, until)),
                _ => {}
            }
            is_open = is_wanted;
            found.insert(id);
        }
    }
    batches.iter().all(|id| found.contains(id)).then_some(ranges)
}

/// The batches that Bronze still has rows of, and that a lost batch may have overruled.
pub fn batches_before_a_loss(facts: &Facts) -> BTreeSet<String> {
    let mut before = BTreeSet::new();
    for source in &facts.sources {
        let ids = timeline::in_order(source.entries.keys());
        if let Some(last) = ids.iter().rposition(|id| source.entries[*id].missing() > 0) {
            before.extend(ids[..=last].iter().filter(|id| source.holds(id) > 0).map(|id| (*id).to_owned()));
        }
    }
    before
}

/// Those of the changed columns that no reload or clock explains.
pub fn changed_logic(facts: &Facts, changed: &[ChangedColumn]) -> BTreeSet<String> {
    let was_updated = facts.sources.iter().any(|source| !source.rewritten.is_empty());
    let is_logic = |column: &&ChangedColumn| {
        column.in_same_batch && (facts.is_edited || !(column.may_be_data || was_updated))
    };
    changed.iter().filter(is_logic).map(|column| column.name.clone()).collect()
}

#[derive(PartialEq)]
enum Arrival {
    Batch,
    LoadTime,
}

/// Whether the model knows Bronze's batch column or its load time by this name.
fn arrival(facts: &Facts, name: &str) -> Option<Arrival> {
    let origin = facts.logic.copies.get(name).map_or(name, |copied| &copied.from);
    let is_it = |column: &str| folded(column) == name || folded(column) == origin;
    let mut settings = facts.sources.iter().map(|source| &source.settings);
    if facts.own.as_ref().is_some_and(|own| is_it(&own.column))
        || settings.clone().any(|source| source.has_batch_column() && is_it(&source.batch_column))
    {
        return Some(Arrival::Batch);
    }
    settings.any(|source| source.timestamp_column.as_deref().is_some_and(is_it)).then_some(Arrival::LoadTime)
}

fn steps(facts: &Facts, trace: &Trace, rank: &Rank) -> Vec<Step> {
    let Some(name) = &rank.column else { return vec![Step::Hidden] };
    let by = |column: &Column| Step::By { column: column.clone(), is_descending: rank.is_descending };
    let renamed = facts.logic.copies.iter().filter(|(_, copied)| copied.from == *name).map(|(own, _)| own);
    for own in renamed.chain([name]).filter(|own| !facts.logic.clocks.contains(*own)) {
        if let Some(column) =
            Column::find(&facts.columns, own).filter(|column| column.kind() != ColumnKind::Other)
        {
            return vec![by(column)];
        }
    }
    match (arrival(facts, name), trace) {
        (Some(Arrival::Batch), Trace::Batch(column)) => vec![by(column)],
        (Some(Arrival::Batch), Trace::LoadTime { column, .. }) if were_loaded_in_order(facts) => {
            vec![by(column)]
        }
        (Some(Arrival::LoadTime), Trace::Batch(column)) if were_loaded_in_order(facts) => {
            vec![by(column), Step::Hidden]
        }
        _ => vec![Step::Hidden],
    }
}

/// Whether a batch id and a load time put the rows in the same order.
fn were_loaded_in_order(facts: &Facts) -> bool {
    facts.sources.iter().all(|source| {
        let ids = timeline::in_order(source.entries.keys());
        let spans = Vec::from_iter(ids.iter().filter_map(|id| source.entries[*id].span));
        spans.windows(2).all(|pair| pair[0].1 < pair[1].0)
    })
}

fn is_joined(facts: &Facts, suspicion: &Suspicion, trace: &Trace) -> bool {
    let holders = facts.sources.len() + facts.parents.len() + facts.snapshots.len() + facts.undeclared.len();
    let mut traced = facts.sources.iter().filter(|source| match trace {
        Trace::Batch(_) => source.is_traced,
        _ => source.settings.timestamp_column.is_some(),
    });
    match (traced.next(), traced.next()) {
        _ if holders < 2 => false,
        (Some(only), None) => {
            suspicion.suspects.is_empty()
                || suspicion.suspects.iter().any(|loss| loss.source != only.name || loss.parent.is_some())
        }
        _ => true,
    }
}

fn folded(name: &str) -> String {
    name.trim().trim_matches('"').to_lowercase()
}
