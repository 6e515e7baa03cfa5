//! Snowflake: many writers, streams, zero-copy clones, and DDL that commits.

mod catalog;
mod cells;
mod connection;
mod key;
mod login;
mod parquet;
mod privileges;
mod runtime;
mod sender;

use anyhow::{Result, bail};

pub use runtime::{cancel_statements, leave_signals_to_caller};

use super::{Capabilities, Column, ColumnKind, Connection, Engine, ErrorKind, Relation};
use super::{Lack, Sql, Statement, Table, TargetFields, Warehouse, sql, sql_text};

pub use runtime::is_interrupted;

#[derive(Debug)]
pub struct Snowflake;

impl Engine for Snowflake {
    fn capabilities(&self) -> &'static Capabilities {
        &Capabilities {
            adapter: "snowflake",
            has_other_writers: true,
            has_table_identity: true,
            has_streams: true,
            has_roles: true,
            has_tasks: true,
            has_policies: true,
            has_input_formats: true,
            has_default_collation: true,
            has_semi_join: false,
            keeps_results: true,
            has_stages: true,
            has_transactional_ddl: false,
            errors_abort_transactions: false,
            max_by_skips_nulls: false,
            quotes_sources_apart: true,
            default_strategy: "merge",
            time_type: "timestamp_ntz",
            zoned_time_type: "timestamp_tz",
            now: "sysdate()",
            // A transient table needs no Fail-safe storage.
            disposable_table: "transient table",
            grammar: &sqlparser::dialect::SnowflakeDialect {},
        }
    }

    fn statements(&self) -> &'static str {
        include_str!("statements.sql")
    }

    fn default_name(&self, field: &str, _: &TargetFields) -> Result<String> {
        bail!("{field} is missing. Add it")
    }

    fn connect(&self, target: &TargetFields) -> Result<Option<Box<dyn Connection>>> {
        Ok(connection::Direct::new(target)?.map(|direct| Box::new(direct) as _))
    }

    fn error_kind(&self, code: &str) -> ErrorKind {
        match code {
            "000625" => ErrorKind::LockQueueFull,
            privileges::NOT_PERMITTED | privileges::TAKEN_BY_HIDDEN | privileges::CANNOT_RUN_TASKS => {
                ErrorKind::MissingPrivilege
            }
            _ => ErrorKind::Rejected,
        }
    }

    fn lack(&self, sql: &str, code: &str, message: &str) -> Option<Lack> {
        privileges::lack(sql, code, message)
    }

    fn fold(&self, identifier: &str) -> String {
        identifier.to_uppercase()
    }

    fn fold_quoted(&self, identifier: &str) -> String {
        identifier.to_owned()
    }

    fn literal(&self, text: &str) -> String {
        format!("'{}'", text.replace('\\', r"\\").replace('\'', "''"))
    }

    fn zoned_to_utc(&self, expression: &str) -> String {
        format!("cast(convert_timezone('UTC', {expression}) as timestamp_ntz)")
    }

    fn matches(&self, expression: &str, pattern: &str) -> String {
        format!("regexp_like(collate({expression}, ''), {})", self.literal(pattern))
    }

    fn time_from_epoch(&self, microseconds: &str) -> String {
        format!("to_timestamp_ntz({microseconds}, 6)")
    }

    fn to_text(&self, expression: &str, kind: ColumnKind) -> String {
        match kind {
            ColumnKind::Date => format!("to_varchar({expression}, 'YYYY-MM-DD')"),
            ColumnKind::Time => format!("to_varchar({expression}, 'YYYY-MM-DD HH24:MI:SS.FF9')"),
            _ => format!("cast({expression} as varchar)"),
        }
    }

    fn comparable(&self, expression: &str, column: &Column) -> String {
        match column.data_type.as_str() {
            "GEOGRAPHY" | "GEOMETRY" => format!("st_asewkb({expression})"),
            _ => expression.to_owned(),
        }
    }

    fn exactly_comparable(&self, expression: &str, column: &Column) -> String {
        self.comparable(expression, column)
    }

    fn hash_aggregate(&self, expressions: &str) -> String {
        format!("hash_agg({expressions})")
    }

    fn parquet(&self) -> &'static dyn super::Parquet {
        &Self
    }

    fn temporary(&self, relation: &Relation) -> String {
        relation.to_string()
    }

    fn temporary_relation(&self, relation: &Relation) -> Relation {
        relation.clone()
    }

    fn tables(
        &self,
        warehouse: &mut Warehouse,
        wanted: &[&Relation],
        with_columns: bool,
    ) -> Result<Vec<Table>> {
        catalog::tables(warehouse, wanted, with_columns)
    }

    fn describe(&self, warehouse: &mut Warehouse, query: &str, view: &Relation) -> Result<Vec<Column>> {
        warehouse.define_view(&view.to_string(), Sql(sql_text::subquery(query)))?;
        let columns = warehouse.select(sql!(describe_view, view), |row| {
            // A cast takes no collation.
            let declared: String = row.get("type")?;
            let data_type = declared.split(" COLLATE ").next().unwrap_or_default().to_owned();
            Ok(Column { name: row.get("name")?, data_type })
        })?;
        warehouse.drop("view", view)?;
        Ok(columns)
    }

    /// A new schema becomes the session's current one, and dbt's models share the session.
    fn session_to_restore(&self, warehouse: &mut Warehouse) -> Result<Option<Statement>> {
        let rows = warehouse.run(sql!(current_schema))?;
        let database: Option<String> = rows.only()?.get("database_name")?;
        let schema: Option<String> = rows.only()?.get("schema_name")?;
        Ok(database.zip(schema).map(|(database, schema)| sql!(use_schema, database, schema)))
    }
}
