//! What bronzeguard needs of a database. Each engine has a folder that implements [`Engine`].
//!
//! Every engine must also accept what the shared `statements.sql` files use: QUALIFY, MERGE,
//! `DELETE … USING`, `IS NOT DISTINCT FROM`, `try_cast`, `hash`, CREATE OR REPLACE, temporary tables and views,
//! double-quoted names of 128 characters, and a row with the count as the answer to each write.

use anyhow::Result;
use serde::Serialize;
use serde_json::{Map, Value};

use super::{Column, ColumnKind, Connection, ErrorKind, Lack, Relation, Statement, Table, Warehouse};

/// There are no defaults, so that a new engine has to answer every question.
#[derive(Serialize)]
pub struct Capabilities {
    /// The `type` of a dbt profile.
    pub adapter: &'static str,
    /// Other sessions can write during a run, so models are claimed and inputs are frozen as zero-copy clones.
    pub has_other_writers: bool,
    /// The catalogue shows when a table has been replaced.
    pub has_table_identity: bool,
    pub has_streams: bool,
    /// A session has a role, and the catalogue leaves out what that role cannot use.
    pub has_roles: bool,
    /// Scheduled tasks and clustering keys, which `ddl` sets up.
    pub has_tasks: bool,
    /// Masking and row access policies, grants on a table, and tables of other kinds: all that `governance` asks about.
    pub has_policies: bool,
    /// A setting decides how text is read as a date or a time, unless the statement does.
    pub has_input_formats: bool,
    /// A setting may give a new text column a collation, and regular expressions refuse text that has one.
    pub has_default_collation: bool,
    /// A join that gives each row of its left side at most once.
    pub has_semi_join: bool,
    /// A later statement can read a query's result. That needs no DDL, which could end a transaction.
    pub keeps_results: bool,
    /// Files are loaded from a stage, and not from this machine.
    pub has_stages: bool,
    /// DDL can be rolled back, so dbt commits a model and its post-hook together.
    pub has_transactional_ddl: bool,
    /// A statement that fails takes its whole transaction with it.
    pub errors_abort_transactions: bool,
    /// `max_by(value, at)` passes over a row whose value is NULL, and so gives an older one.
    pub max_by_skips_nulls: bool,
    /// dbt names a source by the source's own `quoting`, whatever the project's is.
    pub quotes_sources_apart: bool,
    /// What an incremental model with a `unique_key` does unless it names a strategy.
    pub default_strategy: &'static str,
    /// The type of a time without a zone, in which bronzeguard stores UTC.
    pub time_type: &'static str,
    pub zoned_time_type: &'static str,
    /// The present moment in UTC, whatever the session's zone.
    pub now: &'static str,
    /// The kind of table for rows that can be computed again.
    pub disposable_table: &'static str,
    /// How its SQL splits into strings, comments and words.
    #[serde(skip)]
    pub grammar: &'static dyn sqlparser::dialect::Dialect,
}

/// The fields of a dbt target.
pub type TargetFields = Map<String, Value>;

pub trait Engine: Sync + std::fmt::Debug {
    fn capabilities(&self) -> &'static Capabilities;

    /// The text of the engine's own `statements.sql`.
    fn statements(&self) -> &'static str;

    /// What dbt takes a target's `database` or `schema` to be where the profile leaves it out.
    fn default_name(&self, field: &str, target: &TargetFields) -> Result<String>;

    /// A connection that needs no Python. `None` where dbt's adapter has to make it.
    fn connect(&self, target: &TargetFields) -> Result<Option<Box<dyn Connection>>>;

    fn error_kind(&self, code: &str) -> ErrorKind;

    /// The privilege that `sql` may have lacked, given the code and the message that it was rejected with.
    fn lack(&self, sql: &str, code: &str, message: &str) -> Option<Lack>;

    /// What an unquoted identifier means.
    fn fold(&self, identifier: &str) -> String;

    /// What a quoted identifier means.
    fn fold_quoted(&self, identifier: &str) -> String;

    fn literal(&self, text: &str) -> String;

    /// A time that has a zone, as a UTC time that has none.
    fn zoned_to_utc(&self, expression: &str) -> String;

    /// A condition that all of the text `expression` matches a POSIX `pattern`.
    fn matches(&self, expression: &str, pattern: &str) -> String;

    /// A whole number of microseconds since 1970, as a UTC time.
    fn time_from_epoch(&self, microseconds: &str) -> String;

    /// A value that is neither text nor zoned, as text that no session setting changes.
    fn to_text(&self, expression: &str, kind: ColumnKind) -> String;

    /// `expression`, of `column`'s type, in a form that can be hashed and grouped.
    fn comparable(&self, expression: &str, column: &Column) -> String;

    /// The same in a form whose hash changes with any change of the value, if only of letter case.
    fn exactly_comparable(&self, expression: &str, column: &Column) -> String;

    /// An aggregate that changes when any row of a group does.
    fn hash_aggregate(&self, expressions: &str) -> String;

    fn parquet(&self) -> &'static dyn super::Parquet;

    /// The name under which a temporary table or view is created and read.
    fn temporary(&self, relation: &Relation) -> String;

    /// The same object by all three parts of its name, to read it where a table is expected.
    fn temporary_relation(&self, relation: &Relation) -> Relation;

    /// Those of `wanted` that exist. They are sorted, and all in one database.
    fn tables(
        &self,
        warehouse: &mut Warehouse,
        wanted: &[&Relation],
        with_columns: bool,
    ) -> Result<Vec<Table>>;

    /// The columns that `query` would give, without running it. `view` is a name that is free to use.
    fn describe(&self, warehouse: &mut Warehouse, query: &str, view: &Relation) -> Result<Vec<Column>>;

    /// The statement that undoes any change which creating a schema makes to the session.
    fn session_to_restore(&self, warehouse: &mut Warehouse) -> Result<Option<Statement>>;
}
