//! Snowflake, reached directly. The driver sends a statement once and no more, so retrying,
//! cancelling, logging in again and rolling back are done here.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Map, Value};
use snowflake_connector_rs::Session;

use super::login::Login;
use super::runtime;
use super::sender::{Kind, SendError, Sender};
use crate::warehouse::{Connection, Failure, Rows};

pub(super) const TIMEOUT_VARIABLE: &str = "BRONZEGUARD_STATEMENT_SECONDS";
const DEFAULT_TIMEOUT_SECONDS: u32 = 3600;

pub struct Direct {
    login: Login,
    timeout: Duration,
    session: Option<Session>,
    /// Why logging in failed. Trying a wrong password again and again would lock the user out.
    turned_away: Option<String>,
    transaction: Transaction,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Transaction {
    None,
    Open,
    /// Its session expired or one of its writes went unanswered. It can only be rolled back.
    Broken,
}

impl Direct {
    /// From the fields of a dbt target. `None` for a login that only dbt's adapter can do.
    pub fn new(target: &Map<String, Value>) -> Result<Option<Self>> {
        let Some(login) = Login::new(target)? else { return Ok(None) };
        let seconds = match std::env::var(TIMEOUT_VARIABLE) {
            Ok(text) => text.trim().parse().ok().filter(|seconds| *seconds > 0).with_context(|| {
                format!("{TIMEOUT_VARIABLE} is {text:?}. Set it to a whole number of seconds, from 1")
            })?,
            Err(_) => DEFAULT_TIMEOUT_SECONDS,
        };
        let timeout = Duration::from_secs(seconds.into());
        Ok(Some(Self { login, timeout, session: None, turned_away: None, transaction: Transaction::None }))
    }

    /// Gives one outcome for each statement.
    fn run(&mut self, statements: &[&str]) -> Result<Vec<Result<Rows>>> {
        if self.transaction == Transaction::Broken {
            bail!("an earlier statement of this transaction failed, so nothing more is sent in it");
        }
        let mut outcomes = self.send(statements)?;
        let expired: Vec<usize> =
            (0..outcomes.len()).filter(|&at| matches!(outcomes[at], Err(SendError::Expired))).collect();
        if !expired.is_empty() {
            self.session = None;
            // A new session would run the rest of a transaction outside it.
            if self.transaction == Transaction::None {
                let again: Vec<&str> = expired.iter().map(|&at| statements[at]).collect();
                for (at, outcome) in expired.into_iter().zip(self.send(&again)?) {
                    outcomes[at] = outcome;
                }
            }
        }
        Ok(outcomes.into_iter().map(|outcome| outcome.map_err(|failure| self.fail(failure))).collect())
    }

    fn send(&mut self, statements: &[&str]) -> Result<Vec<Result<Rows, SendError>>> {
        if let Some(cause) = &self.turned_away {
            bail!("{cause}");
        }
        let session = match &self.session {
            Some(session) => session,
            None => match runtime::block_on(self.login.open())? {
                Ok(session) => self.session.insert(session),
                Err(error) => bail!("{}", self.turned_away.insert(error.to_string())),
            },
        };
        runtime::block_on(Sender::new(session, self.timeout).send_all(statements))
    }

    fn fail(&mut self, failure: SendError) -> anyhow::Error {
        let was_open = self.transaction != Transaction::None;
        if was_open && matches!(failure, SendError::Expired | SendError::Unknown(_)) {
            self.transaction = Transaction::Broken;
        }
        let redact = |text: String| self.login.secrets.redact(&text);
        match failure {
            SendError::Rejected(failure) => Failure { message: redact(failure.message), ..failure }.into(),
            SendError::NoEffect(cause) | SendError::Transient(cause) => anyhow!(redact(cause)),
            SendError::Unknown(cause) => Failure::outcome_unknown(&redact(cause)).into(),
            SendError::Expired if was_open => anyhow!(
                "the Snowflake session expired inside a transaction, of which nothing was committed. \
                 Run the command again"
            ),
            SendError::Expired => anyhow!("the Snowflake session expired again straight after logging in"),
        }
    }

    fn roll_back(&mut self) -> Result<Rows> {
        self.transaction = Transaction::None;
        let Some(session) = self.session.take() else { return Ok(Rows::default()) };
        // Unless this succeeds the session stays dropped: any DDL on it would commit the transaction.
        let rows = runtime::block_on(Sender::new(&session, self.timeout).send("rollback"))?;
        let rows = rows.map_err(|failure| self.fail(failure))?;
        self.session = Some(session);
        Ok(rows)
    }
}

impl Connection for Direct {
    fn execute(&mut self, sql: &str) -> Result<Rows> {
        let kind = Kind::of(sql);
        if kind == Kind::Rollback {
            return self.roll_back();
        }
        let outcome = self.run(&[sql])?.remove(0);
        match (kind, &outcome) {
            (Kind::Begin, Ok(_)) => self.transaction = Transaction::Open,
            (Kind::Commit, Ok(_)) => self.transaction = Transaction::None,
            // It may have opened a transaction that the caller does not know of.
            (Kind::Begin, Err(_)) => drop(self.roll_back()),
            _ => {}
        }
        outcome
    }

    fn read_all(&mut self, queries: &[String]) -> Vec<Result<Rows>> {
        if queries.is_empty() {
            return Vec::new();
        }
        self.run(&queries.iter().map(String::as_str).collect::<Vec<_>>())
            .unwrap_or_else(|error| queries.iter().map(|_| Err(anyhow!("{error:#}"))).collect())
    }
}

impl Drop for Direct {
    /// The driver cannot log out, and an abandoned transaction would hold its locks for minutes.
    fn drop(&mut self) {
        if self.transaction != Transaction::None {
            let _ = self.roll_back();
        }
    }
}
