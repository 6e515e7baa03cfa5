//! What a model's own hooks would write to its table in its next run.

use anyhow::{Context, Result, ensure};

use crate::run::between::{Between, Named};
use crate::run::{GuardedModel, hook_deletes, hook_updates, own_hooks};
use crate::session::Session;
use crate::state::State;
use crate::warehouse::table_write::{Clause, Insert, TableWrite};
use crate::warehouse::{Column, ColumnKind, Sql, Table, sql, sql_text, values};

/// The text of those that write the model's table, where the run is judged by what they do.
#[derive(Default)]
pub struct Hooks {
    before: Vec<String>,
    after: Vec<String>,
    /// An input has lost rows that one of them counts on.
    pub are_watched: bool,
}

/// In the order that they are sent, before dbt writes and after.
#[derive(Default)]
pub struct Writes {
    pub before: Vec<TableWrite>,
    pub after: Vec<TableWrite>,
}

impl Hooks {
    /// None, unless the run could be stopped for what one of them does.
    pub fn at_risk(session: &mut Session, state: &State, model: &GuardedModel) -> Result<Self> {
        if !model.node.has_other_hooks() {
            return Ok(Self::default());
        }
        let are_watched = hook_deletes::at_risk(session, state, model)?.is_some()
            || hook_updates::at_risk(session, state, model)?.is_some();
        let own_hooks::Writing { before, after, removes_rows } =
            own_hooks::writing(session, model, are_watched)?;
        let could_be_stopped = are_watched
            || (removes_rows && model.uses_read() && !before.is_empty())
            || own_hooks::could_trip_brake(session, model)?;
        Ok(if could_be_stopped { Self { before, after, are_watched } } else { Self::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.before.is_empty() && self.after.is_empty()
    }

    pub fn texts(&self) -> Vec<String> {
        [self.before.as_slice(), &self.after].concat()
    }

    /// `rendered` has the SQL of each of [`Self::texts`].
    pub fn writes(&self, model: &GuardedModel, rendered: &[Vec<String>]) -> Result<Writes> {
        ensure!(rendered.len() == self.before.len() + self.after.len(), "its hooks were not rendered");
        let mut writes = Writes::default();
        for (number, scripts) in rendered.iter().enumerate() {
            let side = if number < self.before.len() { &mut writes.before } else { &mut writes.after };
            for script in scripts {
                let statements = sql_text::statements(model.dialect, script)?.into_iter();
                for statement in statements.filter(|statement| !model.node.changes_by(statement).is_empty()) {
                    let write = TableWrite::parse(model.dialect, statement);
                    side.push(write.context("a hook writes its table in a way that no query can stand for")?);
                }
            }
        }
        Ok(writes)
    }
}

/// Puts a query in the place of a table that is written.
pub struct Rewriter<'a> {
    pub table: &'a Table,
    pub own: Named,
    pub between: &'a Between,
}

impl Rewriter<'_> {
    /// A query in brackets for what `writes` would leave of `rows`. Its CTEs are named after `stage`.
    pub fn rows_after(&self, rows: String, writes: &[TableWrite], stage: &str) -> Result<String> {
        writes.iter().enumerate().try_fold(rows, |rows, (number, write)| {
            let name = format!("bg_{stage}{number}");
            let query = self.between.inlined(&self.own.replaced(&self.step(write, &name)?, &name)?)?;
            sql!(over_rows, name = Sql(name), rows = Sql(rows), query = Sql(query)).render(self.own.dialect)
        })
    }

    /// A value as the table would store it.
    pub fn stored(&self, value: Option<&str>, column: &Column) -> Sql {
        Sql(match value {
            None => "null".to_owned(),
            Some(value) if column.kind() == ColumnKind::Other => value.to_owned(),
            Some(value) => format!("cast({value} as {})", self.table.type_of(column)),
        })
    }

    fn step(&self, write: &TableWrite, rows: &str) -> Result<String> {
        let (table, alias) = (self.table, &write.alias);
        let clause = |Clause { is_for_matched, condition, set }: &Clause| {
            let value = |set: &Vec<(String, String)>, column: &Column| {
                let new = set.iter().find(|(name, _)| table.column(name) == Some(column));
                let old = format!("{alias}.{}", column.quoted());
                self.stored(Some(new.map_or(&old, |(_, value)| value)), column)
            };
            let row =
                set.as_ref().map(|set| Vec::from_iter(table.columns.iter().map(|column| value(set, column))));
            values![is_for_matched, Sql(condition), row]
        };
        let insert = |Insert { columns, query }: &Insert| {
            let named = Vec::from_iter(columns.iter().filter_map(|name| table.column(name)));
            let named = if columns.is_empty() { Vec::from_iter(&table.columns) } else { named };
            let value =
                |column| self.stored(named.contains(&column).then(|| column.quoted()).as_deref(), column);
            values![Sql(query), named, Vec::from_iter(table.columns.iter().map(value))]
        };
        sql!(
            rows_after_statement,
            with = Sql(&write.with),
            rows = Sql(rows),
            alias = Sql(alias),
            source = write.source.as_ref().map(Sql),
            on = Sql(&write.on),
            columns = table.columns,
            clauses = Vec::from_iter(write.clauses.iter().map(clause)),
            inserts = Vec::from_iter(write.inserts.iter().map(insert))
        )
        .render(self.own.dialect)
    }
}
