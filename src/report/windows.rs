//! Naming the windows that a microbatch model still lacks, and the commands that fill them.

use jiff::Timestamp;

use crate::project::Node;
use crate::state::windows::{Range, Windows};
use crate::text;

/// With more ranges than this, one command covers them all.
const MOST_COMMANDS: usize = 3;

pub fn outstanding(model: &Node, target: &str, windows: &Windows) -> String {
    format!(
        "it has windows that failed and are outstanding: {}. To fill them, run: {}",
        named(windows),
        refill(model, target, windows)
    )
}

pub fn named(windows: &Windows) -> String {
    let name = |&(start, end): &Range| format!("from {} until {}", moment(start), moment(end));
    text::some_of(&Vec::from_iter(windows.ranges().iter().map(name)))
}

pub fn refill(model: &Node, target: &str, windows: &Windows) -> String {
    // Every run of such a model replaces its table, so a range would lose the rest.
    if model.config.full_refresh == Some(true) {
        return command(model, target);
    }
    let mut ranges = windows.ranges().to_vec();
    if ranges.len() > MOST_COMMANDS {
        ranges = Vec::from_iter(windows.span());
    }
    let commands = ranges.into_iter().map(|range| command(model, target) + &flags(range));
    Vec::from_iter(commands).join(" && ")
}

pub fn rebuild(model: &Node, target: &str, windows: &Windows) -> String {
    format!("{} --full-refresh{}", command(model, target), windows.span().map(flags).unwrap_or_default())
}

fn command(model: &Node, target: &str) -> String {
    format!("dbt run -s {} --target {}", text::shell_word(&model.label()), text::shell_word(target))
}

fn flags((start, end): Range) -> String {
    format!(" --event-time-start {} --event-time-end {}", moment(start), moment(end))
}

/// As dbt's flags take it.
fn moment(time: Timestamp) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%S").to_string().trim_end_matches("T00:00:00").to_owned()
}
