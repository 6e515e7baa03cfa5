//! `replay`: asking for a history load through the control table.

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;

use super::judge::{GuardedModel, GuardedModels};
use super::{Session, check};
use crate::project::Node;
use crate::project::selection::Selection;
use crate::route::{self, control, when};
use crate::state::State;
use crate::state::control::{ControlTable, ReplayRequest};
use crate::text;

/// As the user typed it.
pub struct Asked<'a> {
    pub from: Option<&'a str>,
    pub until: Option<&'a str>,
    pub cancel: bool,
}

pub fn run(session: &mut Session, selection: &Selection, asked: &Asked) -> Result<String> {
    let range = asked.range()?;
    let (project, selected) = (session.project, check::selected(session, selection)?);
    let incremental: Vec<&Node> = selected.iter().copied().filter(|model| model.is_incremental()).collect();
    let state = session.read_state()?;
    let mut subjects = GuardedModels::gather(&mut session.warehouse, project, &state, &incremental)?;
    let (readers, others): (Vec<_>, Vec<_>) = subjects.all.drain(..).partition(GuardedModel::uses_read);
    if readers.is_empty() {
        let names: Vec<String> = selected.iter().map(|model| model.label()).collect();
        bail!(
            "only a model that uses read() can be replayed, and none of these does: {}",
            text::some_of(&names)
        );
    }
    for other in others {
        session.warn(&format!("{} does not use read(), so it is not replayed", other.model.label()));
    }
    let state = state.create(&mut session.warehouse)?;
    let table = ControlTable::find_or_create(&mut session.warehouse, &state)?;
    table.check_holds(session.warehouse.dialect, range.and_then(|(_, until)| until))?;
    let rows = table.rows(&mut session.warehouse)?;
    let own_rows = readers
        .iter()
        .map(|reader| control::row_of(&reader.relation, &rows, &table.name()))
        .collect::<Result<Vec<_>>>()?;
    if let Some((from, _)) = range.filter(|_| asked.from.is_some()) {
        subjects.count(
            &mut session.warehouse,
            &state,
            readers.iter().flat_map(|reader| reader.lineage.bronze.clone()),
        )?;
        warn_of_reach(session, &state, &subjects, &readers, from);
    }
    let lines = session.warehouse.transaction(|warehouse| {
        let mut lines = Vec::new();
        for (reader, row) in readers.iter().zip(own_rows) {
            let (model, earlier) = (reader.model.label(), row.and_then(|row| row.request()));
            let name = row.map_or_else(|| reader.relation.plain(), |row| row.table_name.clone());
            if row.is_none() {
                table.add_row(warehouse, &name)?;
            }
            table.set(warehouse, &name, range.map(|(from, _)| from), range.and_then(|(_, until)| until))?;
            let new = range.map(|(from, until)| route::range(&ReplayRequest { from, until, row: name }));
            lines.push(match (new, earlier.as_ref().map(route::range)) {
                (Some(new), Some(old)) if new != old => {
                    format!("{model} replays {new} at its next run, instead of {old}")
                }
                (Some(new), _) => format!("{model} replays {new} at its next run"),
                (None, Some(old)) => format!("{model}: cancelled the replay {old}"),
                (None, None) => format!("{model} had no replay to cancel"),
            });
        }
        Ok(lines)
    })?;
    Ok(lines.join("\n"))
}

impl Asked<'_> {
    /// `None` to cancel. With no start, a replay covers all of history.
    fn range(&self) -> Result<Option<(Timestamp, Option<Timestamp>)>> {
        if self.cancel {
            ensure!(self.from.is_none() && self.until.is_none(), "cancel takes neither from nor until");
            return Ok(None);
        }
        let now = Timestamp::now();
        // To the microsecond, as the control table stores it.
        let parse = |typed| {
            Ok::<_, anyhow::Error>(Timestamp::from_microsecond(when::parse(typed, now)?.as_microsecond())?)
        };
        let (from, until) =
            (self.from.map_or(Ok(Timestamp::UNIX_EPOCH), parse)?, self.until.map(parse).transpose()?);
        if let Some(until) = until.filter(|until| *until <= from) {
            bail!(
                "the replay would end at {}, which is not after its start, {}. The end is exclusive",
                text::time(until),
                text::time(from)
            );
        }
        Ok(Some((from, until)))
    }
}

fn warn_of_reach(
    session: &mut Session,
    state: &State,
    subjects: &GuardedModels,
    readers: &[GuardedModel],
    from: Timestamp,
) {
    let is_read = |reader: &GuardedModel, key: &String| {
        reader.record.feeds.is_empty() || reader.record.feeds.contains_key(key)
    };
    let inputs = readers.iter().flat_map(|reader| {
        reader.lineage.bronze.iter().filter(move |bronze| is_read(reader, &state.key(&bronze.relation)))
    });
    let mut warnings = std::collections::BTreeSet::new();
    for bronze in inputs {
        let name = &bronze.name;
        let span = subjects.sight(bronze).map(|sight| {
            let spans = sight.census.values().filter_map(|count| count.span);
            spans.reduce(|all, span| (all.0.min(span.0), all.1.max(span.1)))
        });
        warnings.extend(match span {
            Err(error) => Some(error),
            Ok(_) if bronze.settings.timestamp_column.is_none() => Some(format!("{name} has no bronze_timestamp_column, so all of it is replayed")),
            Ok(None) => Some(format!("{name} holds no row with a load time, so the replay finds nothing there")),
            Ok(Some((oldest, _))) if from.as_second().div_euclid(86_400) < oldest.as_second().div_euclid(86_400) => Some(format!(
                "the replay reaches past what Bronze holds: the oldest row of {name} was loaded at {}. Older rows in the model stay as they are",
                text::time(oldest)
            )),
            Ok(Some((_, newest))) if newest < from => Some(format!("the replay starts after the newest row of {name}, which was loaded at {}", text::time(newest))),
            Ok(Some(_)) => None,
        });
    }
    warnings.iter().for_each(|warning| session.warn(warning));
}
