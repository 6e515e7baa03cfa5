//! Engines, connections and SQL templates. Nothing here knows about models or batches.

mod access;
mod catalog;
pub mod compile_time;
mod dialect;
mod duckdb;
mod engine;
mod error;
pub mod governance;
pub mod handover;
pub mod host;
mod keys;
pub mod line;
pub mod logic;
pub mod loosening;
mod parquet;
pub mod parts;
mod relation;
mod rows;
mod secrets;
mod snowflake;
pub mod sql_names;
pub mod sql_text;
mod statement;
pub mod table_write;
mod temporaries;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use backon::BlockingRetryable;

pub use access::{Lack, split_fix, with_fix};
pub use catalog::{Column, ColumnKind, Table};
pub use dialect::Dialect;
pub use engine::{Capabilities, Engine, TargetFields};
pub use error::{ErrorKind, Failure, Fallible};
pub use parquet::{Parquet, StoredColumn};
pub use relation::Relation;
pub use rows::{Row, Rows, parse_time};
pub use secrets::Secrets;
pub use snowflake::is_interrupted;
pub use snowflake::{cancel_statements, leave_signals_to_caller};
pub use statement::{Bind, Sql, Statement};
pub(crate) use statement::{sql, values};
pub use temporaries::SessionLost;

const LOCK_QUEUE_ATTEMPTS: u32 = 9;

/// One database session. Implementations connect on first use.
pub trait Connection {
    /// Runs one statement. An error from the engine itself is a [`Failure`].
    fn execute(&mut self, sql: &str) -> Result<Rows>;

    /// Runs reads that depend on neither each other nor the session, overlapping them if it can.
    fn read_all(&mut self, queries: &[String]) -> Vec<Result<Rows>> {
        queries.iter().map(|sql| self.execute(sql)).collect()
    }

    /// Logs in. If that fails where dbt's own adapter might not, says why.
    fn needs_adapter(&mut self) -> Option<String> {
        None
    }

    /// Lets go of whatever would keep dbt out, such as DuckDB's file lock, until the next statement.
    fn release(&mut self) {}
}

pub struct Warehouse {
    connection: Box<dyn Connection>,
    pub dialect: Dialect,
    /// Print each statement to stderr.
    pub verbose: bool,
    /// Also true when dbt lends a connection whose transaction it has opened.
    pub in_transaction: bool,
    /// The virtual warehouse that the target names, for advice.
    pub compute: Option<String>,
    /// Asked for when a message first needs it.
    role: Option<String>,
    /// By the name of each part that has been sent, the id of the query whose result has it.
    part_results: BTreeMap<String, String>,
}

impl Warehouse {
    pub fn new(connection: Box<dyn Connection>, dialect: Dialect) -> Self {
        Self {
            connection,
            dialect,
            verbose: false,
            in_transaction: false,
            compute: None,
            role: None,
            part_results: BTreeMap::new(),
        }
    }

    pub fn capabilities(&self) -> &'static Capabilities {
        self.dialect.capabilities()
    }

    pub fn run(&mut self, statement: Statement) -> Result<Rows> {
        let sql = self.send_parts(statement.labelled(self.dialect)?)?;
        self.send(&sql)
    }

    /// Runs a statement whose answer does not matter.
    pub fn execute(&mut self, statement: Statement) -> Result<()> {
        self.run(statement).map(drop)
    }

    /// Runs a query, and decodes each of its rows.
    pub fn select<T, C: FromIterator<T>>(
        &mut self,
        query: Statement,
        decode: impl FnMut(Row) -> Result<T>,
    ) -> Result<C> {
        self.run(query)?.iter().map(decode).collect()
    }

    /// As [`Self::run`], with the GRANT to name where the engine's error leads to none.
    pub fn run_granted(&mut self, statement: Statement, grant: &str) -> Result<Rows> {
        self.run(statement).map_err(|error| self.suggest(error, grant))
    }

    /// Runs a query that gives one number, or a write, whose answer is how many rows it changed.
    pub fn count(&mut self, statement: Statement) -> Result<u64> {
        self.run(statement)?.value()
    }

    /// Overlaps the round trips where it can. Each query succeeds or fails by itself.
    pub fn read_all(&mut self, queries: &[Statement]) -> Result<Vec<Result<Rows>>> {
        let queries = queries.iter().map(|query| self.send_parts(query.labelled(self.dialect)?));
        let queries = queries.collect::<Result<Vec<_>>>()?;
        queries.iter().for_each(|sql| self.show(sql));
        let outcomes = queries.iter().zip(self.connection.read_all(&queries));
        Ok(outcomes.map(|(sql, outcome)| outcome.map_err(|error| self.explain(sql, error))).collect())
    }

    /// Commits all of `work` or none. It must hold no DDL, which commits on Snowflake.
    pub fn transaction<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.in_transaction {
            return work(self);
        }
        self.begin()?;
        let outcome = work(self).and_then(|value| self.commit().map(|()| value));
        if outcome.is_err() {
            // The first error is the one to report, and DuckDB may have rolled back already.
            let _ = self.roll_back();
        }
        outcome
    }

    pub fn begin(&mut self) -> Result<()> {
        self.send("begin").map(|_| self.in_transaction = true)
    }

    pub fn commit(&mut self) -> Result<()> {
        self.send("commit").map(|_| self.in_transaction = false)
    }

    pub fn roll_back(&mut self) -> Result<()> {
        self.in_transaction = false;
        self.send("rollback").map(drop)
    }

    /// Rolls back the transaction that dbt has open, if any, and does `work` so that it outlasts the model's failure.
    pub fn after_rollback<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if !self.in_transaction {
            return work(self);
        }
        // A statement that failed may have ended the transaction already.
        let _ = self.roll_back();
        let outcome = work(self);
        self.begin().and(outcome)
    }

    /// Whether a statement that has just failed took dbt's transaction with it.
    pub fn has_aborted(&self) -> bool {
        self.in_transaction && self.capabilities().errors_abort_transactions
    }

    /// Whether it really did. DuckDB's transaction outlives a statement that it could not bind, and an error of ours.
    pub fn is_out_of_use(&mut self) -> bool {
        self.has_aborted() && self.run(sql!(still_answers)).is_err()
    }

    /// Saves a transaction's two round trips where `job` can do without one.
    pub fn transaction_if<T>(&mut self, needed: bool, job: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if needed { self.transaction(job) } else { job(self) }
    }

    pub fn release(&mut self) {
        self.connection.release();
    }

    fn send(&mut self, sql: &str) -> Result<Rows> {
        self.show(sql);
        let attempt = || self.connection.execute(sql).map_err(|error| self.explain(sql, error));
        // The process id spreads out models that were turned away together.
        let spread = u64::from(std::process::id() % 97);
        let pauses = (1..LOCK_QUEUE_ATTEMPTS).map(|number| Duration::from_millis((50 + spread) << number));
        let is_turned_away = |error: &anyhow::Error| ErrorKind::of(error) == ErrorKind::LockQueueFull;
        attempt.retry(pauses).sleep(std::thread::sleep).when(is_turned_away).call()
    }

    fn show(&self, sql: &str) {
        if self.verbose {
            anstream::eprintln!("{};", crate::annotation::defused(sql));
        }
    }
}
