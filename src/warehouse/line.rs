//! The line protocol: one JSON object a line, questions from the binary and answers from Python.

use std::io::{BufRead, Write};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Failure, Rows, Secrets};

/// Raised together with its twins in `macros/bridge.sql` and `python/dbt_bronzeguard`.
pub const PROTOCOL: u32 = 1;

/// Python answers `{"ok": …}` or `{"error": "…"}`.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer<T> {
    Ok(T),
    Error(String),
}

pub fn send(output: &mut impl Write, message: &Value) -> Result<()> {
    let written = output.write_all(format!("{message}\n").as_bytes());
    written.and_then(|()| output.flush()).context("Python stopped listening")
}

pub fn receive<T: DeserializeOwned>(input: &mut impl BufRead) -> Result<T> {
    let mut line = String::new();
    if input.read_line(&mut line).context("could not read from Python")? == 0 {
        bail!("Python stopped without answering");
    }
    serde_json::from_str(&line).context("could not understand Python's message")
}

/// Python's answer to a statement. An `Error` did not come from the engine, whose own answer is not known.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reply {
    Ok(Rows),
    Rejected { code: Option<String>, message: String },
    Error(String),
}

impl Reply {
    pub fn into_rows(self, secrets: &Secrets) -> Result<Rows> {
        match self {
            Self::Ok(rows) => Ok(rows),
            Self::Rejected { code, message } => bail!(Failure::rejected(code, &secrets.redact(&message))),
            Self::Error(message) => bail!(Failure::outcome_unknown(&secrets.redact(&message))),
        }
    }
}
