//! What exists. This is asked of the catalogue, never by trying a query: inside dbt on DuckDB a
//! failed query rolls back the model's transaction.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Bind, Dialect, Relation, Sql, Statement, Warehouse, sql};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    pub relation: Relation,
    pub is_view: bool,
    pub is_transient: bool,
    /// Changes when the table is replaced. DuckDB has nothing of the kind.
    pub identity: Option<String>,
    pub columns: Vec<Column>,
    /// By column, the precision and scale that Snowflake's `data_type` leaves out.
    pub digits: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub data_type: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnKind {
    Text,
    Number,
    Date,
    Time,
    ZonedTime,
    Other,
}

impl ColumnKind {
    /// A date counts.
    pub fn is_time(self) -> bool {
        matches!(self, Self::Date | Self::Time | Self::ZonedTime)
    }
}

impl Table {
    /// An ordinary table, of which nothing else is known yet.
    pub(super) fn named(relation: Relation) -> Self {
        let (columns, digits) = Default::default();
        Self { relation, is_view: false, is_transient: false, identity: None, columns, digits }
    }

    /// A column's type as a cast spells it.
    pub fn type_of(&self, column: &Column) -> String {
        match self.digits.get(&column.name) {
            Some(digits) if column.data_type == "NUMBER" => format!("NUMBER({digits})"),
            _ => column.data_type.clone(),
        }
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        Column::find(&self.columns, name)
    }
}

impl Column {
    /// The column that a setting names: by its exact name, or else in any letter case.
    pub fn find<'a>(columns: &'a [Self], name: &str) -> Option<&'a Self> {
        let name = name.trim().trim_matches('"');
        let exact = columns.iter().find(|column| column.name == name);
        exact.or_else(|| columns.iter().find(|column| column.name.eq_ignore_ascii_case(name)))
    }

    pub fn quoted(&self) -> String {
        Dialect::quote(&self.name)
    }

    /// Snowflake's catalogue says `TIME` or `VECTOR` where DESCRIBE adds the details in brackets.
    pub fn has_type_of(&self, described: &Self) -> bool {
        let details = described.data_type.strip_prefix(&self.data_type);
        details.is_some_and(|details| details.is_empty() || details.starts_with('('))
    }

    pub fn kind(&self) -> ColumnKind {
        let data_type = self.data_type.to_uppercase();
        if data_type.ends_with(']') {
            return ColumnKind::Other;
        }
        match data_type.split('(').next().unwrap_or_default() {
            "VARCHAR" | "TEXT" | "STRING" => ColumnKind::Text,
            "DATE" => ColumnKind::Date,
            "TIMESTAMP WITH TIME ZONE" | "TIMESTAMP_TZ" | "TIMESTAMP_LTZ" => ColumnKind::ZonedTime,
            "NUMBER" | "DECIMAL" | "FLOAT" | "DOUBLE" | "INTEGER" | "UINTEGER" => ColumnKind::Number,
            name if name.ends_with("INT") => ColumnKind::Number,
            name if name.starts_with("TIMESTAMP") => ColumnKind::Time,
            _ => ColumnKind::Other,
        }
    }
}

impl Warehouse {
    pub fn table(&mut self, relation: &Relation) -> Result<Option<Table>> {
        Ok(self.tables([relation])?.remove(relation))
    }

    /// Those of `relations` that exist.
    pub fn tables<'a>(
        &mut self,
        relations: impl IntoIterator<Item = &'a Relation>,
    ) -> Result<BTreeMap<Relation, Table>> {
        self.find_tables(BTreeSet::from_iter(relations), true)
    }

    /// The same, for a caller that needs no columns. Snowflake takes another statement for them.
    pub fn tables_without_columns<'a>(
        &mut self,
        relations: impl IntoIterator<Item = &'a Relation>,
    ) -> Result<BTreeMap<Relation, Table>> {
        self.find_tables(BTreeSet::from_iter(relations), false)
    }

    fn find_tables(
        &mut self,
        relations: BTreeSet<&Relation>,
        with_columns: bool,
    ) -> Result<BTreeMap<Relation, Table>> {
        let (files, stored): (Vec<_>, Vec<_>) =
            relations.into_iter().partition(|relation| relation.files.is_some());
        let dialect = self.dialect;
        let mut tables = Vec::new();
        for relation in files {
            tables.extend(self.files_as_table(relation)?);
        }
        for wanted in stored.chunk_by(|one, next| one.database == next.database) {
            let failed = || format!("could not read the catalogue of database {}", wanted[0].database);
            tables.extend(dialect.tables(self, wanted, with_columns).with_context(failed)?);
        }
        Ok(tables.into_iter().map(|table| (table.relation.clone(), table)).collect())
    }

    /// Only reading files shows whether there are any. `None` if that fails, and has not ended dbt's transaction.
    fn files_as_table(&mut self, relation: &Relation) -> Result<Option<Table>> {
        let columns = match self.describe(&format!("select * from {relation}"), relation) {
            Ok(columns) => columns,
            Err(error) if self.has_aborted() => {
                return Err(
                    error.context(format!("could not read the external_location of {}", relation.plain()))
                );
            }
            Err(_) => return Ok(None),
        };
        Ok(Some(Table { columns, ..Table::named(relation.clone()) }))
    }

    /// Empty for a table that has none. Snowflake records one without enforcing it.
    pub fn primary_key(&mut self, table: &Relation) -> Result<Vec<String>> {
        let Relation { database, schema, name, .. } = table;
        let mut key = Vec::new();
        for row in self.run(sql!(describe_key, table, database, schema, name))?.iter() {
            if row.get::<String>("primary key")? == "Y" {
                key.push(row.get("name")?);
            }
        }
        Ok(key)
    }

    pub fn has_schema_of(&mut self, member: &Relation) -> Result<bool> {
        Ok(self.count(sql!(count_schemas, database = member.database, schema = member.schema))? > 0)
    }

    /// It looks first, since creating a schema needs a privilege even when the schema is there.
    pub fn ensure_schema_of(&mut self, member: &Relation) -> Result<()> {
        if self.has_schema_of(member)? {
            return Ok(());
        }
        let dialect = self.dialect;
        let restore_session = dialect.session_to_restore(self)?;
        self.run_granted(
            sql!(create_schema, schema = Sql(member.quoted_schema())),
            &format!(
                "GRANT CREATE SCHEMA ON DATABASE {} TO ROLE <dbt's role>;",
                Dialect::quote(&member.database)
            ),
        )?;
        restore_session.map_or(Ok(()), |statement| self.execute(statement))
    }

    /// The tables in the schema that `member` would be in.
    pub fn tables_beside(&mut self, member: &Relation) -> Result<Vec<Relation>> {
        let dialect = self.dialect;
        self.select(sql!(list_tables, database = member.database, schema = member.schema), |row| {
            Ok(member.sibling(dialect.fold_quoted(&row.get::<String>("table_name")?)))
        })
    }

    /// The columns that `query` would give, without running it. `view` names a temporary view.
    pub fn describe(&mut self, query: &str, view: &Relation) -> Result<Vec<Column>> {
        let dialect = self.dialect;
        dialect.describe(self, query, view)
    }

    /// `view` is a name from [`super::Engine::temporary`].
    pub fn define_view(&mut self, view: &str, query: impl Bind) -> Result<()> {
        self.execute(sql!(define_view, view = Sql(view), query))
    }

    pub fn count_rows(&mut self, table: &Relation) -> Result<u64> {
        self.count(sql!(count_rows, table))
    }

    pub fn empty(&mut self, table: &Relation) -> Result<()> {
        self.execute(sql!(empty_table, table))
    }

    /// Whether dbt rebuilds this table under another name, and has the old one still there in the post-hook.
    pub fn can_set_aside(&mut self, table: &Relation) -> Result<bool> {
        self.run(sql!(can_set_aside, database = table.database))?.value()
    }

    /// Within its schema.
    pub fn rename(&mut self, table: &Relation, name: &str) -> Result<()> {
        self.execute(sql!(rename_table, table, name))
    }

    /// Overlaps the round trips. Each count succeeds or fails by itself.
    pub fn count_rows_of_each(&mut self, tables: &[&Relation]) -> Result<Vec<Result<u64>>> {
        let queries: Vec<Statement> = tables.iter().map(|table| sql!(count_rows, table)).collect();
        Ok(self.read_all(&queries)?.into_iter().map(|rows| rows?.value()).collect())
    }

    /// In one statement, where statements are round trips.
    pub fn drop_tables(&mut self, tables: &[String]) -> Result<()> {
        if tables.len() < 2 || !self.capabilities().has_other_writers {
            let kind = Sql("table");
            return tables
                .iter()
                .try_for_each(|table| self.execute(sql!(drop_object, kind, object = Sql(table))));
        }
        let drops: String = tables.iter().map(|table| format!("drop table if exists {table}; ")).collect();
        self.execute(sql!(drop_tables, block = format!("begin {drops}end;")))
    }

    /// `kind` is `table`, `view` or `stream`.
    pub fn drop(&mut self, kind: &str, object: &Relation) -> Result<()> {
        self.execute(sql!(drop_object, kind = Sql(kind), object))
    }
}

impl Table {
    /// The statement that makes `copy` hold what this holds: a zero-copy clone where there is such a thing.
    pub fn copy_to(&self, copy: impl Bind) -> Statement {
        sql!(copy_table, original = self.relation, copy, is_transient = self.is_transient)
    }
}
