//! One run of `doctor`: what it has found, and the objects that it has made.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;

use crate::app::Session;
use crate::project::{Project, Vars};
use crate::report::doctor::{Check, Standing};
use crate::text;
use crate::warehouse::{ErrorKind, Relation, Sql, Statement, Table, Warehouse, split_fix, sql, with_fix};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Write {
    Insert,
    Update,
    Delete,
}

pub struct Trial<'s, 'p> {
    pub session: &'s mut Session<'p>,
    pub checks: Vec<Check>,
    /// In the name of each object, so that two runs never meet.
    tag: String,
    /// For each object that it has made, oldest first, the statement that removes it.
    made: Vec<String>,
    /// For each schema that was asked for: it, one of our own in its place, or none.
    schemas: BTreeMap<Relation, Option<Relation>>,
}

impl<'s, 'p> Trial<'s, 'p> {
    pub fn new(session: &'s mut Session<'p>) -> Self {
        let tag = text::digest(&format!("{} {}", Timestamp::now(), std::process::id()));
        Self { session, checks: Vec::new(), tag, made: Vec::new(), schemas: BTreeMap::new() }
    }

    pub fn warehouse(&mut self) -> &mut Warehouse {
        &mut self.session.warehouse
    }

    /// `detail` may end in its fix.
    pub fn report(&mut self, standing: Standing, what: &str, detail: &str) {
        let (detail, fix) = split_fix(detail);
        let (detail, fix) = (detail.to_owned(), fix.map(str::to_owned));
        self.checks.push(Check { standing, what: what.to_owned(), detail, fix });
    }

    /// Reports only a failure.
    pub fn quietly<T>(&mut self, what: &str, outcome: Result<T>) -> Option<T> {
        let failed = |error: anyhow::Error| {
            let is_answer =
                matches!(ErrorKind::of(&error), ErrorKind::Rejected | ErrorKind::MissingPrivilege);
            let standing = if is_answer { Standing::Problem } else { Standing::Unknown };
            self.report(standing, what, &format!("{error:#}"));
        };
        outcome.map_err(failed).ok()
    }

    pub fn attempt<T>(&mut self, what: &str, work: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        let outcome = work(self);
        self.quietly(what, outcome).inspect(|_| self.report(Standing::Ok, what, ""))
    }

    /// For work that also turns things down itself, as it does a setting that is wrong.
    pub fn judge<T>(&mut self, what: &str, outcome: Result<T>) {
        match outcome {
            Ok(_) => self.report(Standing::Ok, what, ""),
            Err(error) if ErrorKind::of(&error) == ErrorKind::Other => {
                self.report(Standing::Problem, what, &format!("{error:#}"))
            }
            failed => drop(self.quietly(what, failed)),
        }
    }

    /// An empty project whose state would be in the schema of `place`, and for which nothing is recorded.
    pub fn project_in(&self, place: &Relation) -> Project {
        let Project { name, target, vars, .. } = self.session.project;
        let vars = Vars {
            state_schema: Some(place.quoted_schema()),
            scratch_targets: vec![target.name.clone()],
            ..vars.clone()
        };
        let (name, target) = (name.clone(), target.clone());
        Project {
            name,
            target,
            vars,
            nodes: BTreeMap::new(),
            other_nodes: None,
            disabled: Default::default(),
            has_default_selector: false,
            macros: BTreeMap::new(),
        }
    }

    /// One line for `work` if it finds nothing wrong, so that a large project's report stays short.
    pub fn together(&mut self, what: &str, work: impl FnOnce(&mut Self)) {
        let before = self.checks.len();
        work(self);
        if self.checks[before..].iter().all(|check| check.standing == Standing::Note) {
            self.report(Standing::Ok, what, "");
        }
    }

    /// A name for an object of our own, in the schema of `place`.
    pub fn name(&self, place: &Relation, purpose: &str) -> Relation {
        let name = format!("bronzeguard_doctor_{purpose}_{}", self.tag);
        place.sibling(self.session.warehouse.dialect.fold(&name))
    }

    /// Has `create` make an object, which [`Self::remove_own_objects`] drops.
    pub fn make(
        &mut self,
        kind: &'static str,
        name: impl ToString,
        create: impl FnOnce(&mut Warehouse) -> Result<()>,
    ) -> Result<()> {
        self.make_with_undo(format!("DROP {} IF EXISTS {}", kind.to_uppercase(), name.to_string()), create)
    }

    pub fn make_with_undo(
        &mut self,
        undo: String,
        create: impl FnOnce(&mut Warehouse) -> Result<()>,
    ) -> Result<()> {
        let outcome = create(self.warehouse());
        if outcome.as_ref().err().is_none_or(|error| ErrorKind::of(error) == ErrorKind::OutcomeUnknown) {
            self.made.push(undo);
        }
        outcome
    }

    /// An empty table `(id, batch)`. `kind` is as CREATE spells it.
    pub fn table(&mut self, place: &Relation, purpose: &str, kind: &str) -> Result<Relation> {
        let table = self.name(place, purpose);
        let create = sql!(doctor_table, kind = Sql(kind), table);
        self.make("table", &table, |warehouse| warehouse.execute(create)).map(|()| table)
    }

    pub fn view(&mut self, place: &Relation) -> Result<()> {
        let view = self.session.warehouse.dialect.temporary(&self.name(place, "view"));
        self.make("view", &view, |warehouse| warehouse.define_view(&view, Sql("select 1 as id")))
    }

    /// `place` if its schema is there. If not, the role will have to create it, so it creates one of ours instead.
    pub fn schema_for(&mut self, place: &Relation) -> Option<Relation> {
        let place = place.sibling("");
        if !self.schemas.contains_key(&place) {
            let found = self.find_or_stand_in(&place);
            self.schemas.insert(place.clone(), found);
        }
        self.schemas[&place].clone()
    }

    fn find_or_stand_in(&mut self, place: &Relation) -> Option<Relation> {
        let schema = place.quoted_schema();
        let what = format!("use or create the schema {schema}");
        let exists = self.warehouse().has_schema_of(place);
        if self.quietly(&what, exists)? {
            return Some(place.clone());
        }
        let own =
            Relation { schema: self.name(place, &self.schemas.len().to_string()).name, ..place.clone() };
        match self.make("schema", own.quoted_schema(), |warehouse| warehouse.ensure_schema_of(&own)) {
            Err(error) if ErrorKind::of(&error) == ErrorKind::MissingPrivilege => {
                let warehouse = self.warehouse();
                let cause = format!(
                    "it is hidden from the role {}, or does not exist. The role lacks CREATE SCHEMA, which this does without.",
                    warehouse.role()
                );
                let usage = warehouse.grant("USAGE", &format!("SCHEMA {schema}"));
                let fix = format!("CREATE SCHEMA IF NOT EXISTS {schema}; {usage}");
                self.report(Standing::Problem, &what, &with_fix(&cause, &fix));
                None
            }
            outcome => self.quietly(&what, outcome).map(|()| own),
        }
    }

    /// Selects no row from each.
    pub fn select_from(&mut self, tables: &[&Relation]) {
        let queries: Vec<Statement> = tables.iter().map(|table| sql!(doctor_select, table)).collect();
        let outcomes = self.warehouse().read_all(&queries);
        for (table, outcome) in tables.iter().zip(self.quietly("select", outcomes).unwrap_or_default()) {
            self.quietly(&format!("select from {}", table.plain()), outcome);
        }
    }

    /// Each write matches no row, and is rolled back as well.
    pub fn write_to(&mut self, table: &Table, writes: impl IntoIterator<Item = Write>) {
        let Some(column) = table.columns.first() else { return };
        let (table, mut writes) = (&table.relation, writes.into_iter().peekable());
        if writes.peek().is_none() {
            return;
        }
        let began = self.warehouse().begin();
        if self.quietly("begin a transaction", began).is_none() {
            return;
        }
        for write in writes {
            let (doing, statement) = match write {
                Write::Insert => ("insert into", sql!(doctor_insert, table, column)),
                Write::Update => ("update", sql!(doctor_update, table, column)),
                Write::Delete => ("delete from", sql!(doctor_delete, table)),
            };
            let outcome = self.warehouse().execute(statement);
            let has_failed = self.quietly(&format!("{doing} {}", table.plain()), outcome).is_none();
            if has_failed && self.warehouse().has_aborted() {
                break;
            }
        }
        let ended = self.warehouse().roll_back();
        self.quietly("roll back", ended);
    }

    pub fn remove_own_objects(&mut self) {
        for drop in std::mem::take(&mut self.made).into_iter().rev() {
            if let Err(error) = self.warehouse().execute(Statement::of_text("doctor_drop", &drop)) {
                let message = format!("{error:#}");
                let detail = with_fix(split_fix(&message).0, &format!("{drop};"));
                self.report(Standing::Problem, "remove an object of its own", &detail);
            }
        }
    }
}
