//! Why a statement failed, in a form that keeps its kind on the way through Python.

use serde::{Deserialize, Serialize};

const ROW_VALUES: &str = "Row Values: [";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// The engine received the statement and turned it down.
    Rejected,
    /// Too many statements were waiting for one table's lock, so this one was not run.
    LockQueueFull,
    MissingPrivilege,
    /// No answer came, so the statement may or may not have taken effect.
    OutcomeUnknown,
    /// It did not come from a statement.
    Other,
}

/// An error that can be cloned, and shared among the hooks of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: ErrorKind,
    /// The engine's own code, where it has one.
    pub code: Option<String>,
    pub message: String,
}

/// The outcome of work whose failure is reported later, beside the results of other work.
pub type Fallible<T> = Result<T, Failure>;

impl Failure {
    /// `Warehouse` asks the engine what kind of error the code stands for.
    pub fn rejected(code: Option<String>, message: &str) -> Self {
        // Snowflake quotes the row that it tripped over. Like dbt, we keep users' data out of logs.
        let message = match message.split_once(ROW_VALUES) {
            Some((cause, _)) => format!("{}{ROW_VALUES}redacted]", cause.trim_start()),
            None => message.trim().to_owned(),
        };
        Self { kind: ErrorKind::Rejected, code, message }
    }

    pub fn outcome_unknown(cause: &str) -> Self {
        let message = format!(
            "the warehouse's answer never came, so the statement may or may not have taken effect: {cause}"
        );
        Self { kind: ErrorKind::OutcomeUnknown, code: None, message }
    }
}

impl ErrorKind {
    pub fn of(error: &anyhow::Error) -> Self {
        error.downcast_ref::<Failure>().map_or(Self::Other, |failure| failure.kind)
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        let code = error.downcast_ref::<Self>().and_then(|failure| failure.code.clone());
        Self { kind: ErrorKind::of(&error), code, message: format!("{error:#}") }
    }
}

impl From<&str> for Failure {
    fn from(message: &str) -> Self {
        Self { kind: ErrorKind::Other, code: None, message: message.to_owned() }
    }
}
