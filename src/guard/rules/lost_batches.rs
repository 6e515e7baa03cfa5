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
    if batches(kind).is_empty() {
        return None;
    }
    if source.settings.is_upserted() {
        return Some(gone_keys(case, source, kind, batches(kind), &suspects(kind)));
    }
    let in_bronze = source.entries.iter().filter(|(_, entry)| entry.rows_seen > 0).map(|(batch, _)| batch);
    let timeline = Timeline::new(in_bronze.chain(missing.keys()), |batch| {
        if missing.contains_key(batch) {
            BatchState::Missing
        } else if shrunk.contains_key(batch) {
            BatchState::Shrunk
        } else {
            BatchState::Held
        }
    });
    let (rule, message) = if kind == Kind::Missing {
        let mut built_from = source.batches_read.max(missing.len() + shrunk.len());
        if source.is_traced
            && let Some(own) = &case.facts.own
        {
            built_from = built_from.max(own.batches.len());
        }
        let (gone, all) = (text::number(missing.len() as u64), text::count(built_from, "batch"));
        let purged: Vec<_> = missing.keys().filter_map(|batch| source.purged_at.get(batch)).collect();
        let cause = purged.iter().max().map_or_else(String::new, |last| {
            let share = if purged.len() == missing.len() {
                "them".to_owned()
            } else {
                format!("{} of them", purged.len())
            };
            format!(". purge removed {share}, most recently on {}", last.strftime("%F"))
        });
        (
            Rule::MissingBatches,
            format!("no longer holds {gone} of the {all} that this table was built from{cause}"),
        )
    } else {
        let (rows, from) =
            (text::count(shrunk.values().sum::<u64>(), "row"), text::count(shrunk.len(), "batch"));
        (
            Rule::ShrunkBatches,
            format!("has lost {rows} from {from} that this table was built from, with no reload"),
        )
    };
    let mut finding = Finding {
        batches: batches(kind),
        rows_at_risk: suspects(kind).iter().map(|suspect| case.rows_lost_to(suspect)).sum(),
        timeline: Some(timeline),
        ..Finding::about(&source.name, rule, format!("{} {message}", source.name))
    };
    if let Some(comparison) = case.comparison
        && comparison.vanished == 0
        && !comparison.changed_columns.is_empty()
        && comparison.changed_columns.iter().all(|column| column.in_same_batch && column.may_be_data)
    {
        finding.message += &format!(". No key vanishes, but values change{}", comparison.in_columns());
        finding = finding.with_remedy("if every run rewrites those", "list them in bronze_volatile_columns");
    }
    if finding.batches.keys().all(|batch| source.recallable.contains(batch)) {
        return Some(finding);
    }
    // Without read(), an ordinary run may take a batch that is loaded again for the newest, or add its rows twice.
    let how = match case.facts.uses_read {
        true => {
            "load them again, if you still have their files, with their old load times if a model goes by those"
        }
        false => "load them again, if you still have their files, and rebuild before any ordinary run",
    };
    let is_partly_recallable = finding.batches.keys().any(|batch| source.recallable.contains(batch));
    Some(
        finding.with_remedy(
            if is_partly_recallable { "put the others back" } else { "put the batches back" },
            how,
        ),
    )
}

/// An upserted source is one batch.
fn gone_keys(case: &Case, source: &Source, kind: Kind, batches: LostRows, suspects: &[&Suspect]) -> Finding {
    let (name, keys) = (&source.name, text::count(batches.values().sum::<u64>(), "key"));
    let rule = if kind == Kind::Missing { Rule::MissingBatches } else { Rule::ShrunkBatches };
    let finding = Finding {
        batches,
        rows_at_risk: suspects.iter().map(|suspect| case.rows_lost_to(suspect)).sum(),
        ..Finding::about(name, rule, format!("{name} no longer holds {keys} that this table was built from"))
    };
    let finding =
        finding.with_remedy("put the keys back", "have its loader sync the table again, and let it finish");
    if source.settings.applies_deletes {
        return finding;
    }
    finding.with_remedy("if they are deleted on purpose", "set bronze_deletes: apply in the source's meta")
}
