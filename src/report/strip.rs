//! A timeline drawn in one line. The shapes tell the states apart where there is no colour.

use anstyle::{AnsiColor, Style};

use crate::guard::timeline::{BatchState, Timeline};

const WIDTH: usize = 40;

/// `first ░░░████ last`. With more batches than room, a cell shows the worst of its share.
pub fn draw(timeline: &Timeline) -> String {
    let batches = &timeline.0;
    let (Some((first, _)), Some((last, _))) = (batches.first(), batches.last()) else {
        return "no batches".to_owned();
    };
    let cells = batches.len().min(WIDTH);
    let share = |n: usize| &batches[n * batches.len() / cells..(n + 1) * batches.len() / cells];
    let worst = |n: usize| share(n).iter().map(|(_, state)| *state).max();
    format!("{first} {} {last}", (0..cells).filter_map(worst).map(cell).collect::<String>())
}

pub fn cell(state: BatchState) -> String {
    let (shape, colour) = match state {
        BatchState::Held => ('█', AnsiColor::Green),
        BatchState::Reloaded => ('▓', AnsiColor::Cyan),
        BatchState::Unread => ('▪', AnsiColor::Blue),
        BatchState::Purged => ('·', AnsiColor::BrightBlack),
        BatchState::Shrunk => ('▄', AnsiColor::Yellow),
        BatchState::Missing => ('░', AnsiColor::Red),
    };
    let style = Style::new().fg_color(Some(colour.into()));
    format!("{style}{shape}{style:#}")
}
