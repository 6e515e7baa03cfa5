//! Choosing what a rehearsal compares, and which rows it holds to be at stake.

use anyhow::{Context, Result};

use super::GuardRequest;
use crate::evidence::census::BatchColumns;
use crate::evidence::kept::Kept;
use crate::evidence::rehearsal::{self, Plan, Stake};
use crate::guard::trigger::Trigger;
use crate::guard::{self, Facts, Rehearsal, Suspicion};
use crate::state::models::Keep;
use crate::text;
use crate::warehouse::old_keys as keys;
use crate::warehouse::{Column, Warehouse, sql_text};

pub fn run(
    warehouse: &mut Warehouse,
    question: &GuardRequest,
    facts: &Facts,
    suspicion: &Suspicion,
    sql: &str,
) -> Result<Rehearsal> {
    let (subject, dialect) = (question.subject, warehouse.dialect);
    let table = subject.table.as_ref().context("there is no table to rehearse against")?;
    let scratch =
        table.relation.sibling(format!("BRONZEGUARD_REHEARSAL_{}", text::digest(&table.relation.name)));
    let columns = warehouse.describe(&sql_text::subquery(sql), &scratch).context(match subject.model.has_preamble() {
        true => "the rebuild's SQL does not run without its sql_header and pre-hooks, which a rehearsal leaves out",
        false => "the rebuild's SQL does not run",
    })?;
    let is_in_both = |part: &String| {
        !sql_text::is_name(part) || (table.column(part).is_some() && Column::find(&columns, part).is_some())
    };
    let keys = [&facts.unique_key, &facts.former_key];
    let key = keys.into_iter().find(|key| !key.is_empty() && key.iter().all(is_in_both));
    let refills_windows = question.trigger == Trigger::Windows;
    let batches = suspicion.batches();
    let by_own_column = subject.batch_column().filter(|_| !batches.is_empty());
    let by_own_column = by_own_column
        .map(|batch| BatchColumns { dialect, batch: batch.clone(), timestamp: None }.among_ids(&batches));
    let may_keep =
        facts.settings.keeps_missing_history && !batches.is_empty() && guard::keep_obstacle(facts).is_none();
    // What `keep` leaves behind shows only against the rows that it takes.
    let by_key_ledger = missing_keys(question, facts, suspicion)
        .filter(|_| key == Some(&facts.unique_key) && !(may_keep && facts.may_hide_a_loss(suspicion)));
    let plan = Plan {
        table,
        sql,
        columns: &columns,
        key: key.filter(|_| !refills_windows).map_or(&[], Vec::as_slice),
        event_time: subject.model.config.event_time.as_deref(),
        ignored: facts.settings.timestamp_column.as_deref(),
        window: question.window.filter(|_| refills_windows),
        stake: by_key_ledger.map(Stake::Keys).or(by_own_column.map(Stake::Rows)),
    };
    let mut rehearsal = rehearsal::rehearse(warehouse, &plan)?;
    if may_keep && let Some(own) = &facts.own {
        let keep = Keep { batch_column: own.column.clone(), batches, unique_key: facts.unique_key.clone() };
        let predicted = Kept::new(dialect, &keep, table)?.predict(warehouse, sql, &columns);
        rehearsal.keeping = Some(predicted.map_err(|error| format!("{error:#}")));
    }
    Ok(rehearsal)
}

/// The keys of all the suspected rows, where key ledgers have followed them from the start.
fn missing_keys(question: &GuardRequest, facts: &Facts, suspicion: &Suspicion) -> Option<String> {
    let key = keys::names(facts.unique_key.len(), "");
    let followed = facts.sources.iter().zip(&question.holdings).filter(|(source, _)| source.is_watched);
    let (sources, queries): (Vec<&str>, Vec<String>) = followed
        .filter_map(|(source, holding)| {
            let query = holding.as_ref().ok()?.missing_keys.as_ref()?;
            Some((source.name.as_str(), format!("select {key} from ({query}) as bg_missing")))
        })
        .unzip();
    let has_the_same_key = facts.former_key.len() == facts.unique_key.len();
    (has_the_same_key && suspicion.is_only_ledgers_of(&sources)).then(|| queries.join(" union all "))
}
