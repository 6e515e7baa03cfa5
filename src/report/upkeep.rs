//! The results of `replay`, `restore` and `clean`.

use crate::route;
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
    let line = |Replayed { model, before, now }: &Replayed| match [now, before]
        .map(|each| each.as_ref().map(route::range))
    {
        [Some(new), Some(old)] if new != old => {
            format!("{model} replays {new} at its next run, instead of {old}")
        }
        [Some(new), _] => format!("{model} replays {new} at its next run"),
        [None, Some(old)] => format!("{model}: cancelled the replay {old}"),
        [None, None] => format!("{model} had no replay to cancel"),
    };
    models.iter().map(line).collect::<Vec<_>>().join("\n")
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

pub fn clean(state: &State, leftovers: &[Leftover], is_applied: bool) -> String {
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
    match leftovers.iter().map(line).collect::<Vec<_>>().join("\n") {
        lines if lines.is_empty() => "nothing to clean".to_owned(),
        lines if is_applied => lines,
        lines => lines + "\n\nThis was a preview. Add --apply to drop them.",
    }
}
