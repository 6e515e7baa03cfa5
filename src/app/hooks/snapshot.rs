//! The pre-hook on a snapshot. It is never rebuilt, but a run can close every one of its open rows.

use anyhow::{Result, bail};

use crate::app::Session;
use crate::project::Node;
use crate::run::{DbtRun, judge};
use crate::state::events::{Event, EventKind};

pub fn guard(session: &mut Session, run: &DbtRun, node: &Node, has_table: bool) -> Result<()> {
    if !(has_table && run.is_partial() && node.closes_absent_keys() && node.model_settings()?.guarded) {
        return Ok(());
    }
    let name = node.label();
    let harm = format!(
        "--empty or --sample gives the snapshot {name} only part of its input, and its hard_deletes setting would close \
         the row of every other key [partial-rebuild]"
    );
    let warns_only = judge::warns_only(session.project)?;
    let state = session.writable_state()?;
    let kind = if warns_only { EventKind::Overridden } else { EventKind::Refused };
    let event = Event::new(&state, kind, &state.key(&session.project.relation(node)?), name, harm.clone());
    if warns_only {
        session.warn(&format!("{harm}. It is not stopped: refusals only warn here"));
        return super::where_writable(session, &state, node, |session| {
            event.write(&mut session.warehouse, &state)
        });
    }
    session.warehouse.after_rollback(|warehouse| event.write(warehouse, &state))?;
    bail!(
        "refused: {harm}\n\n  leave the snapshot alone    add --exclude-resource-type snapshot, or use another target"
    )
}
