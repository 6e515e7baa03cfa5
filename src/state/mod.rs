//! What bronzeguard keeps in the warehouse. `schema.sql` describes the tables.

pub mod backups;
pub mod control;
pub mod ledger;
pub mod load_log;
pub mod loaded_files;
pub mod models;
pub mod permits;
pub mod purge_log;

use anyhow::{Context, Result, bail};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::project::Project;
use crate::text;
use crate::warehouse::{ColumnKind, Dialect, Relation, Warehouse};

const FORMAT: u64 = 1;
const SCHEMA: &str = include_str!("schema.sql");

/// Where the state lives, and the clock that it is kept by.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State {
    format_table: Relation,
    pub control_table: Relation,
    /// False before first use. Reading state that does not exist gives nothing.
    pub exists: bool,
    /// The warehouse's clock decides, since the machines that run dbt may disagree.
    clock_offset: SignedDuration,
}

impl State {
    /// The names alone, without asking the warehouse.
    pub fn locate(project: &Project) -> Result<Self> {
        let (target, vars) = (&project.target, &project.vars);
        let dialect = target.dialect;
        // dbt quotes the profile's names on DuckDB, so there they need not be identifiers.
        let identifier = |name: &str| match dialect.name_parts(name).as_deref() {
            Ok([one]) => one.clone(),
            _ => dialect.fold_quoted(name),
        };
        let database = identifier(&target.database);
        let (database, schema) = match &vars.state_schema {
            None => (database, identifier(&target.schema) + &dialect.fold("_bronzeguard")),
            Some(name) => match dialect.name_parts(name).context("bronze_state_schema")?.as_slice() {
                [schema] => (database, schema.clone()),
                [database, schema] => (database.clone(), schema.clone()),
                _ => bail!("bronze_state_schema is {name}. Set it to SCHEMA or DATABASE.SCHEMA"),
            },
        };
        let format_table = Relation { database, schema, name: dialect.fold("state_format") };
        let name = vars.control_table.as_deref().unwrap_or("control_table");
        let control_table = match dialect.name_parts(name).context("bronze_control_table")?.as_slice() {
            [table] => format_table.sibling(table),
            [schema, table] => Relation { schema: schema.clone(), ..format_table.sibling(table) },
            _ => Relation::parse(name, dialect).context("bronze_control_table")?,
        };
        Ok(Self { format_table, control_table, exists: false, clock_offset: SignedDuration::ZERO })
    }

    pub fn open(warehouse: &mut Warehouse, project: &Project) -> Result<Self> {
        let mut state = Self::locate(project)?;
        let dialect = warehouse.dialect;
        state.exists = warehouse.table(&state.format_table)?.is_some();
        let version = match state.exists {
            true => format!("(select max(version) from {})", state.format_table),
            false => FORMAT.to_string(),
        };
        let now = dialect.text(dialect.capabilities().now, ColumnKind::Time);
        let rows = warehouse.run(&format!("select {version} as version, {now} as clock"))?;
        let row = rows.only()?;
        let version = row.number(0).with_context(|| format!("{} is damaged", state.format_table.plain()))?;
        if version > FORMAT {
            bail!(
                "the state in {} has format {version}, written by a newer bronzeguard. This one ({}) knows \
                 format {FORMAT} and has changed nothing. Upgrade it: pip install --upgrade bronzeguard",
                state.schema(),
                env!("CARGO_PKG_VERSION")
            );
        }
        state.clock_offset = row.time(1)?.duration_since(Timestamp::now());
        Ok(state)
    }

    pub fn create(mut self, warehouse: &mut Warehouse) -> Result<Self> {
        if self.exists {
            return Ok(self);
        }
        let schema = self.schema();
        // Creating a schema needs a privilege even when the schema is already there.
        warehouse.ensure_schema_of(&self.format_table)?;
        let code: Vec<&str> = SCHEMA.lines().filter(|line| !line.starts_with("--")).collect();
        for statement in code.join("\n").split(';').map(str::trim).filter(|statement| !statement.is_empty()) {
            let sql = statement
                .replace("{time}", warehouse.dialect.capabilities().time_type)
                .replace("{schema}", &schema);
            warehouse.run_granted(&sql, &self.grant("CREATE TABLE"))?;
        }
        self.exists = true;
        Ok(self)
    }

    /// The tables of `schema.sql`, in the order in which they are created.
    pub fn own_tables() -> impl Iterator<Item = &'static str> {
        SCHEMA.split("exists {schema}.").skip(1).filter_map(|rest| rest.split_whitespace().next())
    }

    /// The warehouse's time, to the microsecond that both engines store.
    pub fn now(&self) -> Timestamp {
        let now = Timestamp::now() + self.clock_offset;
        Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now)
    }

    /// The state schema, quoted.
    pub fn schema(&self) -> String {
        self.format_table.quoted_schema()
    }

    /// One of the tables in `schema.sql`.
    pub fn table(&self, name: &str) -> String {
        format!("{}.{name}", self.schema())
    }

    /// An object in the state schema, by its stored name.
    pub fn named(&self, name: &str) -> Relation {
        self.format_table.sibling(name)
    }

    /// A new object in the state schema. `about` is for people; `identity` makes it unique.
    pub fn object(&self, dialect: Dialect, kind: &str, about: &str, identity: &str) -> Relation {
        self.named(&dialect.fold(&format!("{kind}__{}", stem(about, identity))))
    }

    fn delete_rows_of(&self, warehouse: &mut Warehouse, table: &str, table_key: &str) -> Result<()> {
        let filter = of_table(warehouse.dialect, Some(table_key));
        warehouse.run(&format!("delete from {} where {filter}", self.table(table))).map(drop)
    }

    /// How the state refers to a table. Leaving out its own database keeps the state true in a
    /// cloned database or a renamed DuckDB file.
    pub fn key(&self, table: &Relation) -> String {
        let part =
            |name: &str| if name.contains(['.', '"']) { Dialect::quote(name) } else { name.to_owned() };
        let local = format!("{}.{}", part(&table.schema), part(&table.name));
        match table.database == self.format_table.database {
            true => local,
            false => format!("{}.{local}", part(&table.database)),
        }
    }

    /// The statement that gives a privilege on the state schema.
    pub fn grant(&self, privilege: &str) -> String {
        format!("GRANT {privilege} ON SCHEMA {} TO ROLE <dbt's role>;", self.schema())
    }
}

/// The part of an object's name after its kind.
pub fn stem(about: &str, identity: &str) -> String {
    let about: String = about.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(80).collect();
    format!("{about}__{}", text::digest(identity))
}

fn of_table(dialect: Dialect, table_key: Option<&str>) -> String {
    table_key.map_or_else(|| "true".to_owned(), |key| format!("table_key = {}", dialect.literal(key)))
}

/// Whether [`stem`] could have made this. The state schema may hold other people's tables too.
pub fn is_stem(name: &str) -> bool {
    let digest = name.rsplit_once("__").map_or("", |(_, digest)| digest);
    digest.len() == text::digest("").len() && digest.bytes().all(|byte| byte.is_ascii_hexdigit())
}
