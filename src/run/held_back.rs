//! Rows that a clock in a `read()` model's filter keeps out for now, as with `where day < current_date`.
//!
//! `read()` serves a key when it changes, and not when its time comes. The run cannot mend that, so it says so.

use anyhow::{Context, Result};

use super::{GuardedModel, overwrites};
use crate::session::Session;
use crate::state::models::Drift;
use crate::state::open_run::OpenRun;
use crate::text;
use crate::warehouse::{Sql, loosening, sql, sql_text};

/// Once `read()` is defined. For a model with such a filter, it costs two runs of its query.
pub fn note(session: &mut Session, model: &mut GuardedModel, open: &OpenRun, sql: &str) -> Result<()> {
    if open.replays_everything() {
        model.record.drift.remove(&Drift::HeldBackRows);
    }
    let is_served = open.served.as_ref().is_some_and(|served| served.keys > 0);
    let Some(later) = loosening::with_later_clock(model.dialect, sql, open.started) else { return Ok(()) };
    if !is_served || !overwrites::can_be_tried(model.node) {
        return Ok(());
    }
    let [now, later] = [sql, &later].map(|sql| Sql(sql_text::subquery(sql)));
    let failed = || format!("could not tell whether a clock holds rows of {} back", model.name());
    if let rows @ 1.. = session.warehouse.count(sql!(count_rows_to_come, now, later)).with_context(failed)? {
        let problem = format!(
            "a clock in its WHERE has held back {}, and read() serves a key only when it changes, so they will not come \
             in. Move that condition to a view below this model, and replay it",
            text::count(rows, "row")
        );
        if model.record.drift.insert(Drift::HeldBackRows, problem.clone()).is_none() {
            session.warn(&format!("{}: {problem}", model.name()));
        }
    }
    Ok(())
}
