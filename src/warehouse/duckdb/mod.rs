//! DuckDB: one file with one writer. It is reached through Python, by `host.rs` or dbt's own connection.

use std::collections::{BTreeMap, BTreeSet};

mod parquet;

use anyhow::{Result, bail};

use super::{Capabilities, Column, ColumnKind, Connection, Dialect, Engine, ErrorKind, Relation};
use super::{Lack, Sql, Statement, Table, TargetFields, Warehouse, sql};

#[derive(Debug)]
pub struct DuckDb;

impl Engine for DuckDb {
    fn capabilities(&self) -> &'static Capabilities {
        &Capabilities {
            adapter: "duckdb",
            has_other_writers: false,
            has_table_identity: false,
            has_streams: false,
            has_roles: false,
            has_tasks: false,
            has_policies: false,
            has_input_formats: false,
            has_default_collation: false,
            has_semi_join: true,
            keeps_results: false,
            has_stages: false,
            has_transactional_ddl: true,
            errors_abort_transactions: true,
            max_by_skips_nulls: true,
            quotes_sources_apart: false,
            default_strategy: "delete+insert",
            time_type: "timestamp",
            zoned_time_type: "timestamptz",
            now: "timezone('UTC', current_timestamp)",
            disposable_table: "table",
            grammar: &sqlparser::dialect::DuckDbDialect {},
        }
    }

    fn statements(&self) -> &'static str {
        include_str!("statements.sql")
    }

    fn default_name(&self, field: &str, target: &TargetFields) -> Result<String> {
        match field {
            "database" => database_at(target.get("path").and_then(crate::text::of_scalar).as_deref()),
            _ => Ok("main".to_owned()),
        }
    }

    fn connect(&self, _: &TargetFields) -> Result<Option<Box<dyn Connection>>> {
        Ok(None)
    }

    fn error_kind(&self, _code: &str) -> ErrorKind {
        ErrorKind::Rejected
    }

    fn lack(&self, _sql: &str, _code: &str, _message: &str) -> Option<Lack> {
        None
    }

    fn fold(&self, identifier: &str) -> String {
        identifier.to_ascii_lowercase()
    }

    /// DuckDB ignores ASCII case even inside quotes.
    fn fold_quoted(&self, identifier: &str) -> String {
        self.fold(identifier)
    }

    fn literal(&self, text: &str) -> String {
        format!("'{}'", text.replace('\'', "''"))
    }

    fn zoned_to_utc(&self, expression: &str) -> String {
        format!("timezone('UTC', {expression})")
    }

    fn matches(&self, expression: &str, pattern: &str) -> String {
        format!("regexp_full_match({expression}, {})", self.literal(pattern))
    }

    fn time_from_epoch(&self, microseconds: &str) -> String {
        format!("make_timestamp({microseconds})")
    }

    fn to_text(&self, expression: &str, _: ColumnKind) -> String {
        format!("cast({expression} as varchar)")
    }

    fn comparable(&self, expression: &str, _: &Column) -> String {
        expression.to_owned()
    }

    /// Its hash goes by the collation, and is the same for a wide 0 and -1, for `[]` and NULL, and for a month and a day.
    fn exactly_comparable(&self, expression: &str, column: &Column) -> String {
        let data_type = column.data_type.as_str();
        let is_wide = data_type.contains("HUGEINT") || data_type.starts_with("DECIMAL");
        let is_nested = data_type.ends_with(']')
            || ["STRUCT", "MAP", "UNION"].iter().any(|kind| data_type.starts_with(kind));
        if is_wide || is_nested || matches!(data_type, "VARCHAR" | "INTERVAL" | "VARIANT") {
            format!("cast({expression} as varchar) collate C")
        } else {
            expression.to_owned()
        }
    }

    fn hash_aggregate(&self, expressions: &str) -> String {
        format!("cast(sum(hash({expressions})) % 9223372036854775807 as bigint)")
    }

    fn parquet(&self) -> &'static dyn super::Parquet {
        &Self
    }

    /// Temporary objects are in a catalogue of their own.
    fn temporary(&self, relation: &Relation) -> String {
        Dialect::quote(&self.temporary_relation(relation).name)
    }

    fn temporary_relation(&self, relation: &Relation) -> Relation {
        let name = format!("bronzeguard_{}", relation.name);
        Relation { database: "temp".to_owned(), schema: "main".to_owned(), name, files: None }
    }

    fn tables(&self, warehouse: &mut Warehouse, wanted: &[&Relation], _: bool) -> Result<Vec<Table>> {
        let Some(first) = wanted.first() else { return Ok(Vec::new()) };
        let schemas: BTreeSet<&String> = wanted.iter().map(|relation| &relation.schema).collect();
        let names: BTreeSet<&String> = wanted.iter().map(|relation| &relation.name).collect();
        let mut tables = BTreeMap::new();
        for row in warehouse.run(sql!(list_columns, database = first.database, schemas, names))?.iter() {
            let name = |column| row.get(column).map(|name: String| self.fold_quoted(&name));
            let relation = Relation { schema: name("table_schema")?, ..first.sibling(name("table_name")?) };
            if wanted.binary_search(&&relation).is_ok() {
                let table = Table { is_view: row.get("is_view")?, ..Table::named(relation.clone()) };
                let column = Column { name: row.get("column_name")?, data_type: row.get("data_type")? };
                tables.entry(relation).or_insert(table).columns.push(column);
            }
        }
        Ok(tables.into_values().collect())
    }

    fn describe(&self, warehouse: &mut Warehouse, query: &str, _: &Relation) -> Result<Vec<Column>> {
        warehouse.select(sql!(describe_query, query = Sql(query)), |row| {
            Ok(Column { name: row.get("column_name")?, data_type: row.get("column_type")? })
        })
    }

    fn session_to_restore(&self, _: &mut Warehouse) -> Result<Option<Statement>> {
        Ok(None)
    }
}

/// The name that dbt-duckdb gives the database at `path`.
fn database_at(path: Option<&str>) -> Result<String> {
    let Some(path) = path.filter(|path| *path != ":memory:") else { return Ok("memory".to_owned()) };
    let hosted = ["md:", "motherduck:"].iter().find_map(|scheme| path.strip_prefix(scheme));
    let location = hosted.unwrap_or(path).split('?').next().unwrap_or_default();
    let file = location.rsplit(['/', '\\']).next().unwrap_or_default();
    let file = if path.starts_with("ducklake:") { file.rsplit(':').next().unwrap_or(file) } else { file };
    match file.split('.').find(|part| !part.is_empty()) {
        Some(name) => Ok(name.to_owned()),
        None if hosted.is_some() => Ok("my_db".to_owned()),
        None => bail!("path names no file. Set it to a DuckDB file, such as warehouse.duckdb"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_database_at_is_named_after_its_path() {
        for (path, name) in [
            (":memory:", "memory"),
            ("data/my.shop.duckdb", "my"),
            (".hidden.duckdb", "hidden"),
            ("md:sales?motherduck_token=a/b", "sales"),
            ("md:", "my_db"),
            ("ducklake:sqlite:lake.db", "lake"),
        ] {
            assert_eq!(database_at(Some(path)).unwrap(), name);
        }
    }
}
