//! The results of `replay`, `restore` and `clean`.

use crate::feed::foresee::Foreseen;
use crate::route;
use crate::run::erase::Erased;
use crate::state::State;
use crate::state::backups::Backup;
use crate::state::control::ReplayRequest;
use crate::state::models::ModelState;
use crate::text::{self, shell_word};
use crate::warehouse::Relation;

pub struct Replayed {
    pub model: String,
    pub before: Option<ReplayRequest>,
    pub now: Option<ReplayRequest>,
    /// Set in a dry run, which asks for nothing.
    pub forecast: Option<Forecast>,
}

pub enum Forecast {
    /// The model has no table or no key ledger yet.
    AllOfHistory,
    Counted(Foreseen),
}

pub struct Restored {
    pub model: String,
    pub table: Relation,
    pub target: String,
    pub backup: Backup,
    /// The backup of the table that was replaced, if there was one.
    pub replaced: Option<Backup>,
}

/// Something that the state no longer needs.
pub enum Leftover {
    Backup(Backup),
    Record(Box<ModelState>),
    Stream(Relation),
    Table(Relation),
}

pub fn replay(models: &[Replayed]) -> String {
    let line = |Replayed { model, before, now, forecast }: &Replayed| match (
        [now, before].map(|each| each.as_ref().map(route::range)),
        forecast,
    ) {
        ([Some(new), _], Some(forecast)) => format!("{model} would replay {new}: {}", forecast.text()),
        ([Some(new), Some(old)], _) if new != old => {
            format!("{model} replays {new} at its next run, instead of {old}")
        }
        ([Some(new), _], _) => format!("{model} replays {new} at its next run"),
        ([None, Some(old)], _) => format!("{model}: cancelled the replay {old}"),
        ([None, None], _) => format!("{model} had no replay to cancel"),
    };
    models.iter().map(line).collect::<Vec<_>>().join("\n")
}

impl Forecast {
    fn text(&self) -> String {
        let Self::Counted(counts) = self else {
            return "its next run reads all of history anyway".to_owned();
        };
        if let (Some(rows), 0) = (counts.rows, counts.served_keys + counts.left_keys) {
            return format!("{} would be served", text::count(rows, "row"));
        }
        let (served, left) = (text::count(counts.served_keys, "key"), text::number(counts.left_keys));
        let [most, least] = if counts.may_protect_more { ["at most ", "at least "] } else { ["", ""] };
        let mut line = format!("{most}{served} would be served, and {least}{left} left as they are");
        if counts.protected_keys > 0 {
            let keys = text::count(counts.protected_keys, "key");
            line += &format!(". That includes {keys} in the range, whose rows Bronze has partly lost");
        }
        line
    }
}

pub fn restore(Restored { model, table, target, backup, replaced }: &Restored) -> String {
    let (rows, made) = (text::count(backup.contents.rows, "row"), text::time(backup.made_at));
    let mut lines = format!(
        "restored {} to the {rows} that it had at {made}. Its next ordinary run catches up.",
        table.after(model)
    );
    if let Some(replaced) = replaced {
        let (rows, model, target) =
            (text::count(replaced.contents.rows, "row"), shell_word(model), shell_word(target));
        lines += &format!(
            "\nIt had {rows} before. To undo this: bronzeguard restore {model} --backup {} --target {target}",
            replaced.name
        );
    }
    lines
}

pub fn clean(state: &State, erased: Option<&Erased>, leftovers: &[Leftover], is_applied: bool) -> String {
    let verb = if is_applied { "dropped" } else { "would drop" };
    let line = |leftover: &Leftover| match leftover {
        Leftover::Backup(Backup { table_key, made_at, contents, .. }) => {
            format!(
                "{verb} the backup of {} from {} ({})",
                state.full_name(table_key),
                text::time(*made_at),
                text::count(contents.rows, "row")
            )
        }
        Leftover::Record(record) => format!("{verb} the ledger of {}", state.full_name(&record.key)),
        Leftover::Stream(stream) => format!("{verb} the stream {}", stream.plain()),
        Leftover::Table(table) => format!("{verb} the table {}", table.plain()),
    };
    let erased = erased.map(|Erased { table, rows, traces }| {
        let verb = if is_applied { "erased" } else { "would erase" };
        let (rows, traces) = (text::count(*rows, "row"), text::count(*traces, "row"));
        format!("{verb} {rows} of {}, and {traces} of its key ledgers", table.plain())
    });
    match erased.into_iter().chain(leftovers.iter().map(line)).collect::<Vec<_>>().join("\n") {
        lines if lines.is_empty() => "nothing to clean".to_owned(),
        lines if is_applied => lines,
        lines => lines + "\n\nThis was a preview. Add --apply to drop them.",
    }
}
