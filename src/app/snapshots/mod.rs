//! Snapshots in `status` and `allow`. A selection picks models, so a snapshot is picked by its name alone.

pub(super) mod history;

use std::collections::BTreeMap;

use anyhow::Result;

use super::Session;
use crate::project::selection::Selection;
use crate::project::{Node, Project};
use crate::run::{judge, sizes};
use crate::state::events::{self, Event, EventKind};
use crate::state::models::{Drift, ModelState};
use crate::state::{State, records};
use crate::warehouse::Table;

pub const PAST_THE_BRAKE: &str = "run it once with bronze_max_delete: 100% in the snapshot's meta";

/// The guarded snapshots that `selection` picks, and the rest of it. There is no rest if it names nothing else.
pub fn split<'p>(project: &'p Project, selection: &Selection) -> (Vec<&'p Node>, Option<Selection>) {
    let words = |arguments: &[String]| {
        Vec::from_iter(arguments.iter().flat_map(|each| each.split_whitespace()).map(str::to_owned))
    };
    let (mut select, exclude) = (words(&selection.select), words(&selection.exclude));
    let is_all = select.is_empty() && selection.selector.is_none();
    let mut nodes = Vec::from_iter(project.nodes.values().filter(|node| history::is_guarded(node)));
    nodes.retain(|node| (is_all || select.contains(&node.label())) && !exclude.contains(&node.label()));
    if is_all || nodes.is_empty() {
        return (nodes, Some(selection.clone()));
    }
    select.retain(|word| nodes.iter().all(|node| node.label() != *word));
    (nodes, (!select.is_empty()).then(|| Selection { select, ..selection.clone() }))
}

/// A snapshot as its next run would find it.
struct Seen<'p> {
    node: &'p Node,
    record: ModelState,
    table: Option<Table>,
    rows: Option<u64>,
}

fn look<'p>(session: &mut Session, state: &State, nodes: &[&'p Node]) -> Result<Vec<Seen<'p>>> {
    if nodes.is_empty() {
        return Ok(Vec::new());
    }
    let (project, warehouse) = (session.project, &mut session.warehouse);
    let relations = nodes.iter().map(|node| project.relation(node)).collect::<Result<Vec<_>>>()?;
    let keys = Vec::from_iter(relations.iter().map(|relation| state.key(relation)));
    let records =
        records::read_some(warehouse, state, Some(&Vec::from_iter(keys.iter().map(String::as_str))))?;
    let mut tables = warehouse.tables(&relations)?;
    tables.retain(|_, table| !table.is_view);
    let sizes = sizes::measure(warehouse, &relations, &tables)?;
    let mut all = Vec::new();
    for ((node, relation), key) in nodes.iter().zip(&relations).zip(keys) {
        let mut record = ModelState::among(&records, key, &node.unique_id);
        let rows = sizes.get(relation).map(|size| size.rows);
        history::notice(&mut record, rows);
        all.push(Seen { node, record, table: tables.remove(relation), rows });
    }
    Ok(all)
}

/// The history that each has lost, and why its next run would be refused.
pub fn warnings(session: &mut Session, state: &State, nodes: &[&Node]) -> Result<Vec<String>> {
    let (project, all) = (session.project, look(session, state, nodes)?);
    let (mut warnings, mut braked) = (Vec::new(), Vec::new());
    for seen @ Seen { node, record, table, rows } in &all {
        if let Some(loss) = record.drift.get(&Drift::LostOutsideDbt) {
            let mut warning = format!("{}: {}", node.label(), history::warning(project, node, loss));
            if table.is_none() && session.warehouse.capabilities().has_roles {
                warning += &format!(
                    ". Or: {}",
                    super::hidden::table(&mut session.warehouse, &project.relation(node)?)
                );
            }
            warnings.push(warning);
        }
        let notices = record.notices.iter().filter(|notice| notice.is_news(state.now()));
        warnings.extend(notices.map(|notice| format!("{}: {}", node.label(), notice.text)));
        let could_trip = node.model_settings()?.max_delete.is_exceeded(rows.unwrap_or(0), 0);
        if could_trip && history::has_brake(node)? && !judge::warns_only(project)? {
            braked.extend(table.as_ref().map(|table| (seen, table)));
        }
    }
    let mut compiled = BTreeMap::new();
    if !braked.is_empty() {
        let ids = Vec::from_iter(braked.iter().map(|(seen, _)| seen.node.unique_id.clone()));
        session.warehouse.release();
        compiled = session.dbt.compile(&ids).unwrap_or_default();
    }
    for (seen, table) in braked {
        let count =
            |sql: &String| history::large_delete(&mut session.warehouse, state, seen.node, table, sql);
        // This role or this dbt may be unable to try the query. The last run then speaks for the next.
        let harm = match compiled.get(&seen.node.unique_id).map(count) {
            Some(Ok(harm)) => harm.map(|harm| format!("its next run would be refused: {harm}")),
            _ => last_refusal(session, state, &seen.record)?
                .map(|harm| format!("its last run was refused: {harm}")),
        };
        warnings.extend(
            harm.map(|harm| format!("{}: {harm}. Mend its input, or {PAST_THE_BRAKE}", seen.node.label())),
        );
    }
    Ok(warnings)
}

fn last_refusal(session: &mut Session, state: &State, record: &ModelState) -> Result<Option<String>> {
    let since = record.last_success.as_ref().map(|success| success.at);
    let mut events = events::latest(&mut session.warehouse, state, &[&record.key])?.into_iter();
    let stands =
        |event: &Event| event.kind == EventKind::Refused && event.cause.is_some() && Some(event.at) > since;
    Ok(events.rfind(stands).map(|event| event.detail))
}

/// Takes each as it is now, and logs why. Returns a sentence for each.
pub fn accept(session: &mut Session, state: &State, nodes: &[&Node], reason: &str) -> Result<Vec<String>> {
    let mut sentences = Vec::new();
    for Seen { node, mut record, rows, .. } in look(session, state, nodes)? {
        let name = node.label();
        let Some(loss) = record.drift.remove(&Drift::LostOutsideDbt) else {
            sentences
                .push(format!("{name} has no loss to accept. To get a run past its brake, {PAST_THE_BRAKE}"));
            continue;
        };
        history::take_size(&mut record, session.project, node, rows);
        let detail = format!("was accepted as it is, after {loss}: {}", reason.trim());
        sentences.push(format!("{name} {detail}"));
        let event = Event::new(state, EventKind::Permitted, &record.key, name, detail);
        session.warehouse.transaction(|warehouse| {
            event.write(warehouse, state)?;
            records::save(warehouse, state, &mut record)
        })?;
    }
    Ok(sentences)
}
