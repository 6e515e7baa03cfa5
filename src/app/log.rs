//! `log`: what has happened, when, and by whom. It writes nothing.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;

use super::Session;
use crate::project::lineage::Lineages;
use crate::project::selection::Selection;
use crate::route::when;
use crate::state::events::{self, Event, EventKind};
use crate::state::{archive_log, permits};

/// Oldest first. A model's events include the purges and recalls of the Bronze tables that it reads.
pub fn run(session: &mut Session, selection: &Selection, since: Option<&str>) -> Result<Vec<Event>> {
    let project = session.project;
    let since = since.map(|typed| when::parse(typed, Timestamp::now())).transpose()?;
    let state = super::hidden::read_state(session)?;
    let mut wanted = BTreeSet::new();
    if !selection.is_everything() {
        let lineages = Lineages::new(project);
        let (mut nodes, rest) = super::snapshots::split(project, selection);
        nodes.extend(rest.map(|rest| session.select_some(&rest)).transpose()?.into_iter().flatten());
        for node in nodes {
            wanted.extend(project.relation(node).map(|table| state.key(&table)));
            wanted.extend(lineages.of(node)?.bronze.iter().map(|bronze| state.key(&bronze.relation)));
        }
    }
    let warehouse = &mut session.warehouse;
    let mut all = events::read(warehouse, &state, since)?;
    let name_of = |key: &str| {
        let node = project
            .nodes
            .values()
            .find(|node| project.relation(node).is_ok_and(|table| state.key(&table) == key));
        node.map_or_else(|| key.to_owned(), |node| node.label())
    };
    for mut purge in events::purges(warehouse, &state)? {
        // The command says who ran it, in an event of its own. The scheduled task does not.
        let is_its_event = |event: &Event| {
            event.kind == EventKind::Purged && event.table_key == purge.table_key && event.at == purge.at
        };
        purge.user = all.iter().position(is_its_event).and_then(|place| all.remove(place).user);
        all.push(Event { model: name_of(&purge.table_key), ..purge });
    }
    for recall in archive_log::recalls(warehouse, &state)? {
        all.push(Event { model: name_of(&recall.table_key), ..recall });
    }
    for permit in permits::read(warehouse, &state, None)? {
        let detail = format!("was given a permit: {}", permit.reason);
        let event =
            Event::new(&state, EventKind::Permitted, &permit.table_key, name_of(&permit.table_key), detail);
        all.push(Event { at: permit.granted_at, user: Some(permit.granted_by), ..event });
    }
    all.retain(|event| Some(event.at) >= since && (wanted.is_empty() || wanted.contains(&event.table_key)));
    all.sort_by_key(|event| event.at);
    Ok(all)
}
