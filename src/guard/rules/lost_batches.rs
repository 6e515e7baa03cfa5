//! `missing-batches` and `shrunk-batches`: Bronze lacks rows that the table has read, and no reload
//! withdrew them.

use crate::guard::suspicion::Kind;
use crate::guard::timeline::{BatchState, Timeline};
use crate::guard::{Case, Finding, Rule, Source, Suspect};
use crate::state::models::LostRows;
use crate::text;

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let of_source = |source| {
        [Kind::Missing, Kind::Shrunk].into_iter().filter_map(move |kind| finding(case, source, kind))
    };
    case.facts.sources.iter().flat_map(of_source).collect()
}

fn finding(case: &Case, source: &Source, kind: Kind) -> Option<Finding> {
    let suspects =
        |kind| case.refused(kind).filter(|suspect| suspect.source == source.name).collect::<Vec<&Suspect>>();
    let batches =
        |kind| -> LostRows { suspects(kind).iter().flat_map(|suspect| suspect.batches.clone()).collect() };
    let (missing, shrunk) = (batches(Kind::Missing), batches(Kind::Shrunk));
    let in_bronze = source.notes.iter().filter(|(_, note)| note.rows_seen > 0).map(|(batch, _)| batch);
    let timeline = Timeline::new(in_bronze.chain(missing.keys()), |batch| match () {
        () if missing.contains_key(batch) => BatchState::Missing,
        () if shrunk.contains_key(batch) => BatchState::Shrunk,
        () => BatchState::Held,
    });
    let own_batches = case.facts.own.as_ref().filter(|_| source.is_traced).map_or(0, |own| own.census.len());
    let built_from =
        text::count(source.batches_read.max(own_batches).max(missing.len() + shrunk.len()), "batch");
    let (rule, batches, message) = match kind {
        Kind::Missing => {
            let gone = text::number(missing.len() as u64);
            (
                Rule::MissingBatches,
                missing,
                format!("no longer holds {gone} of the {built_from} that this table was built from"),
            )
        }
        _ => {
            let (rows, from) =
                (text::count(shrunk.values().sum::<u64>(), "row"), text::count(shrunk.len(), "batch"));
            (
                Rule::ShrunkBatches,
                shrunk,
                format!("has lost {rows} from {from} that this table was built from, with no reload"),
            )
        }
    };
    (!batches.is_empty()).then(|| Finding {
        batches,
        rows_at_risk: suspects(kind).iter().map(|suspect| case.rows_lost_to(suspect)).sum(),
        timeline: Some(timeline),
        ..Finding::about(&source.name, rule, format!("{} {message}", source.name))
    })
}
