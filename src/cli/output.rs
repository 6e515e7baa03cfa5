//! Results go to stdout and the rest to stderr, in colour only where that is wanted.

use std::cell::{Cell, RefCell};
use std::io::{ErrorKind, Write};

use anstyle::AnsiColor;
use anyhow::{Context, Result};
use clap::ValueEnum;
use serde_json::Value;

use crate::annotation;
use crate::app::Level;
use crate::report::text::styled;

thread_local! {
    /// What warnings and errors start with, while a command works on one of several targets.
    static SUBJECT: RefCell<String> = RefCell::default();
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    pub fn print(self, as_text: &str, as_json: &Value) -> Result<()> {
        match self {
            Self::Text => result(as_text),
            Self::Json => json(&format!("{as_json:#}")),
        }
    }
}

/// Names the target in what `work` says on stderr, which may be read apart from the results.
pub fn about_target<T>(name: &str, work: impl FnOnce() -> T) -> T {
    SUBJECT.set(format!("target {name}: "));
    let result = work();
    SUBJECT.take();
    result
}

/// Leaves out the warnings of `work`, which is about to be done again.
pub fn quietly<T>(work: impl FnOnce() -> T) -> T {
    IS_QUIET.set(true);
    let result = work();
    IS_QUIET.set(false);
    result
}

/// Prints a result, in which users' text cannot start a workflow command.
pub fn result(text: &str) -> Result<()> {
    verbatim(&annotation::defused(text))
}

pub fn json(text: &str) -> Result<()> {
    verbatim(&annotation::defused_json(text))
}

/// For what has been escaped already. A reader that has gone away does not change the verdict.
pub fn verbatim(text: &str) -> Result<()> {
    match writeln!(anstream::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("could not write the result"),
    }
}

pub fn log(level: Level, message: &str) {
    let message = SUBJECT.with_borrow(|subject| format!("{subject}{message}"));
    match level {
        Level::Debug => {}
        _ if IS_QUIET.get() => {}
        Level::Info => to_stderr(&message),
        Level::Warning => to_stderr(&format!("{} {message}", styled(AnsiColor::Yellow, "warning:"))),
    }
}

pub fn error(error: &anyhow::Error) {
    SUBJECT.with_borrow(|subject| {
        to_stderr(&format!("{} {subject}{error:#}", styled(AnsiColor::Red, "error:")))
    });
}

fn to_stderr(message: &str) {
    // With stderr closed there is nowhere left to complain.
    let _ = writeln!(anstream::stderr(), "{}", annotation::defused(message));
}
