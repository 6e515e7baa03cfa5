//! The control table: one row for each `read()` model, where people ask for a history load.

use anyhow::{Context, Result, anyhow, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::State;
use crate::warehouse::{Column, ColumnKind, Dialect, Relation, Table, Warehouse};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReplayRequest {
    pub from: Timestamp,
    /// Exclusive.
    pub until: Option<Timestamp>,
    /// `TABLE_NAME`, exactly as the row spells it.
    pub row: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ControlRow {
    pub table_name: String,
    pub from: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Text in either column that is not a time. It stops only the model that the row is for.
    pub unreadable: Option<String>,
}

impl ControlRow {
    pub fn request(&self) -> Option<ReplayRequest> {
        Some(ReplayRequest { from: self.from?, until: self.until, row: self.table_name.clone() })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ControlTable {
    relation: Relation,
    table_name: Column,
    from: Column,
    until: Option<Column>,
}

impl ControlTable {
    pub fn find(warehouse: &mut Warehouse, state: &State) -> Result<Option<Self>> {
        warehouse.table(&state.control_table)?.as_ref().map(Self::of).transpose()
    }

    pub fn find_or_create(warehouse: &mut Warehouse, state: &State) -> Result<Self> {
        if let Some(table) = Self::find(warehouse, state)? {
            return Ok(table);
        }
        let (relation, time) = (&state.control_table, warehouse.dialect.capabilities().time_type);
        let schema = relation.quoted_schema();
        if !warehouse.has_schema_of(relation)? {
            bail!(
                "bronze_control_table names {}, but the schema {schema} does not exist or is hidden from \
                 this role. Create it, or correct the setting",
                relation.plain()
            );
        }
        warehouse.run_granted(
            &format!(
                "create table if not exists {relation}
                 (table_name varchar, adhoc_run_time {time}, adhoc_end_time {time})"
            ),
            &format!("GRANT CREATE TABLE ON SCHEMA {schema} TO ROLE <dbt's role>;"),
        )?;
        Self::find(warehouse, state)?.ok_or_else(|| {
            anyhow!(
                "{} is hidden from this role. As an administrator, run: {}",
                relation.plain(),
                grant(relation)
            )
        })
    }

    fn of(table: &Table) -> Result<Self> {
        let needed = |name: &str| {
            table.column(name).cloned().ok_or_else(|| {
                let place = table.relation.plain();
                anyhow!(
                    "the control table {place} has no column {name}. Add it, or correct bronze_control_table"
                )
            })
        };
        Ok(Self {
            relation: table.relation.clone(),
            table_name: needed("TABLE_NAME")?,
            from: needed("ADHOC_RUN_TIME")?,
            until: table.column("ADHOC_END_TIME").cloned(),
        })
    }

    pub fn name(&self) -> String {
        self.relation.plain()
    }

    pub fn rows(&self, warehouse: &mut Warehouse) -> Result<Vec<ControlRow>> {
        let dialect = warehouse.dialect;
        let cells = |column: &Column, alias: &str| {
            let written = match column.kind() {
                ColumnKind::Text => format!("nullif(trim({}), '')", column.quoted()),
                _ => "null".to_owned(),
            };
            format!(
                "{} as {alias}_text, {written} as {alias}_written",
                dialect.text(&time_in(dialect, column), ColumnKind::Time)
            )
        };
        let sql = format!(
            "select {name}, {from}, {until} from {table} where {name} is not null",
            name = self.table_name.quoted(),
            from = cells(&self.from, "from"),
            until =
                self.until.as_ref().map_or_else(|| "null, null".to_owned(), |column| cells(column, "until")),
            table = self.relation
        );
        let rows = warehouse
            .run_granted(&sql, &grant(&self.relation))
            .with_context(|| format!("could not read the control table {}", self.name()))?;
        rows.iter()
            .map(|row| {
                let table_name = row.text(0)?.to_owned();
                let time = |column| {
                    row.optional_time(column)
                        .with_context(|| format!("correct the row for {table_name} in {}", self.name()))
                };
                let unreadable = [1, 3]
                    .into_iter()
                    .find_map(|at| row.optional(at + 1).filter(|_| row.optional(at).is_none()));
                Ok(ControlRow {
                    from: time(1)?,
                    until: time(3)?,
                    unreadable: unreadable.map(str::to_owned),
                    table_name,
                })
            })
            .collect()
    }

    pub fn add_row(&self, warehouse: &mut Warehouse, table_name: &str) -> Result<()> {
        let (table, column) = (&self.relation, self.table_name.quoted());
        let name = warehouse.dialect.literal(table_name);
        let sql = format!(
            "insert into {table} ({column}) select {name} where not exists (select 1 from {table} where {column} = {name})"
        );
        warehouse.run_granted(&sql, &grant(table)).map(drop).with_context(|| {
            format!(
                "could not add a row for {table_name} to the control table {}. Add it yourself",
                self.name()
            )
        })
    }

    /// Fails unless the table can hold a request with this end.
    pub fn check_holds(&self, dialect: Dialect, until: Option<Timestamp>) -> Result<()> {
        if until.is_some() && self.until.is_none() {
            bail!(
                "the control table has no column for --until. Add it first: \
                 alter table {} add column adhoc_end_time {};",
                self.relation,
                dialect.capabilities().time_type
            );
        }
        Ok(())
    }

    pub fn set(
        &self,
        warehouse: &mut Warehouse,
        row: &str,
        from: Option<Timestamp>,
        until: Option<Timestamp>,
    ) -> Result<()> {
        self.update(warehouse, row, from, until, "true")
    }

    /// Clears a request that was served, unless it has since been replaced by another.
    pub fn clear(&self, warehouse: &mut Warehouse, served: &ReplayRequest) -> Result<()> {
        let dialect = warehouse.dialect;
        let still = |column: &Column, moment: Option<Timestamp>| match moment {
            Some(moment) => format!("{} = {}", time_in(dialect, column), dialect.time_literal(moment)),
            None => format!("{} is null", time_in(dialect, column)),
        };
        let mut unchanged = vec![still(&self.from, Some(served.from))];
        unchanged.extend(self.until.iter().map(|column| still(column, served.until)));
        self.update(warehouse, &served.row, None, None, &unchanged.join(" and "))
    }

    fn update(
        &self,
        warehouse: &mut Warehouse,
        row: &str,
        from: Option<Timestamp>,
        until: Option<Timestamp>,
        condition: &str,
    ) -> Result<()> {
        let dialect = warehouse.dialect;
        let assign = |column: &Column, moment: Option<Timestamp>| {
            let value =
                moment.map_or_else(|| "null".to_owned(), |moment| dialect.time_for(moment, column.kind()));
            format!("{} = {value}", column.quoted())
        };
        let mut assignments = vec![assign(&self.from, from)];
        assignments.extend(self.until.iter().map(|column| assign(column, until)));
        let sql = format!(
            "update {} set {} where {} = {} and {condition}",
            self.relation,
            assignments.join(", "),
            self.table_name.quoted(),
            dialect.literal(row)
        );
        warehouse.run_granted(&sql, &grant(&self.relation)).map(drop)
    }
}

/// SQL for a cell's UTC time. Text that is no time gives NULL, so that one row cannot fail every statement.
fn time_in(dialect: Dialect, column: &Column) -> String {
    match column.kind() {
        ColumnKind::Text => format!("try_cast({} as {})", column.quoted(), dialect.capabilities().time_type),
        kind => dialect.utc(&column.quoted(), kind),
    }
}

fn grant(table: &Relation) -> String {
    format!("GRANT SELECT, INSERT, UPDATE ON TABLE {table} TO ROLE <dbt's role>;")
}
