//! What bronzeguard keeps in the warehouse. `migrations/` describes the tables.

pub mod archive_log;
pub mod backups;
pub mod control;
pub mod events;
mod format1;
mod hidden;
pub mod intake;
pub mod kept;
pub mod ledger;
pub mod load_log;
pub mod loaded_files;
pub mod migrations;
pub mod models;
pub mod open_run;
pub mod permits;
pub mod purge_log;
pub mod records;
pub mod row_sum;
pub mod windows;

#[cfg(test)]
mod tests;

use anyhow::{Context, Result, bail, ensure};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::project::Project;
use crate::text;
use crate::warehouse::{Bind, Dialect, Relation, Sql, Warehouse, sql};
use migrations::FORMAT;

/// Where the state lives, and the clock that it is kept by.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State {
    format_table: Relation,
    pub control_table: Relation,
    /// False before first use. Reading state that does not exist gives nothing.
    pub exists: bool,
    /// The target is throwaway, and no state may be made for it.
    pub is_scratch: bool,
    /// Older state is read as it is, and migrated before the first write.
    format: u64,
    /// The warehouse's clock decides, since the machines that run dbt may disagree.
    clock_offset: SignedDuration,
}

impl State {
    /// The names alone, without asking the warehouse.
    pub fn locate(project: &Project) -> Result<Self> {
        let (target, vars) = (&project.target, &project.vars);
        let dialect = target.dialect;
        let (database, schema) = target.stored_names();
        let (database, schema) = match &vars.state_schema {
            None => (database, schema + &dialect.fold("_bronzeguard")),
            Some(name) => match dialect.name_parts(name).context("bronze_state_schema")?.as_slice() {
                [schema] => (database, schema.clone()),
                [database, schema] => (database.clone(), schema.clone()),
                _ => bail!("bronze_state_schema is {name}. Set it to SCHEMA or DATABASE.SCHEMA"),
            },
        };
        let format_table = Relation { database, schema, name: dialect.fold("state_format"), files: None };
        let name = vars.control_table.as_deref().unwrap_or("control_table");
        let control_table = match dialect.name_parts(name).context("bronze_control_table")?.as_slice() {
            [table] => format_table.sibling(table),
            [schema, table] => Relation { schema: schema.clone(), ..format_table.sibling(table) },
            _ => Relation::parse(name, dialect).context("bronze_control_table")?,
        };
        Ok(Self {
            format_table,
            control_table,
            exists: false,
            is_scratch: project.is_scratch(),
            format: 0,
            clock_offset: SignedDuration::ZERO,
        })
    }

    /// Fails if one of its tables has been dropped.
    pub fn open(warehouse: &mut Warehouse, project: &Project) -> Result<Self> {
        let (state, lacking) = Self::find(warehouse, project)?;
        ensure!(lacking.is_empty(), "{}", state.lacks(warehouse, &project.target.name, &lacking));
        Ok(state)
    }

    /// Makes anew the tables that have been dropped, and returns their names.
    pub fn repair(warehouse: &mut Warehouse, project: &Project) -> Result<Vec<&'static str>> {
        let (state, lacking) = Self::find(warehouse, project)?;
        if !lacking.is_empty() {
            Self { format: 0, ..state }.create(warehouse)?;
        }
        Ok(lacking)
    }

    /// With the tables that its format has and the warehouse lacks.
    fn find(warehouse: &mut Warehouse, project: &Project) -> Result<(Self, Vec<&'static str>)> {
        let mut state = Self::locate(project)?;
        let dialect = warehouse.dialect;
        let named = |state: &Self, name: &str| state.named(&dialect.fold(name));
        let found = warehouse.tables_without_columns(&Vec::from_iter(
            migrations::tables(FORMAT).map(|name| named(&state, name)),
        ))?;
        state.exists = found.contains_key(&state.format_table);
        let rows = warehouse.run(sql!(read_format, state, exists = state.exists))?;
        let row = rows.only()?;
        state.format =
            row.get("version").with_context(|| format!("{} is damaged", state.format_table.plain()))?;
        if state.format > FORMAT {
            bail!(
                "the state in {} has format {}, written by a newer bronzeguard. This one ({}) knows \
                 format {FORMAT} and has changed nothing. Install the newer bronzeguard here too",
                state.schema(),
                state.format,
                env!("CARGO_PKG_VERSION")
            );
        }
        state.clock_offset = row.get::<Timestamp>("clock")?.duration_since(Timestamp::now());
        let lacking = migrations::tables(state.format)
            .filter(|name| !found.contains_key(&named(&state, name)))
            .collect();
        Ok((state, lacking))
    }

    /// Creates the state, or migrates it.
    pub fn create(self, warehouse: &mut Warehouse) -> Result<Self> {
        ensure!(
            !self.is_scratch,
            "this needs the state, and none is kept for a target in bronze_scratch_targets. Nothing was changed. \
             Choose another --target"
        );
        if self.format < FORMAT {
            warehouse.transaction_if(warehouse.capabilities().has_transactional_ddl, |warehouse| {
                if !self.exists {
                    warehouse.ensure_schema_of(&self.format_table)?;
                }
                migrations::run(warehouse, &self, self.format)
            })?;
        }
        Ok(Self { exists: true, format: FORMAT, ..self })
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

    /// One of the tables that the migrations create.
    pub fn table(&self, name: &str) -> String {
        format!("{}.{name}", self.schema())
    }

    /// An object in the state schema, by its stored name.
    pub fn named(&self, name: &str) -> Relation {
        self.format_table.sibling(name)
    }

    /// A new object in the state schema. `about` is for people; `identity` makes it unique.
    pub fn object(&self, dialect: Dialect, kind: &str, about: &str, identity: &str) -> Relation {
        self.named(&dialect.fold(&format!("{kind}__{}", object_suffix(about, identity))))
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

    /// The table that has this key.
    pub fn table_of(&self, key: &str) -> Result<Relation> {
        let part = regex_lite::Regex::new(r#""((?:[^"]|"")*)"|[^.]+"#)?;
        let unquoted = |found: regex_lite::Captures| match found.get(1) {
            Some(inside) => inside.as_str().replace("\"\"", "\""),
            None => found[0].to_owned(),
        };
        let mut parts = Vec::from_iter(part.captures_iter(key).map(unquoted));
        let (name, schema) =
            parts.pop().zip(parts.pop()).with_context(|| format!("{key} is not a table's key"))?;
        let database = parts.pop().unwrap_or_else(|| self.format_table.database.clone());
        Ok(Relation { database, schema, name, files: None })
    }

    /// A table's key with its database, for a message.
    pub fn full_name(&self, key: &str) -> String {
        let outside_quotes = key.split('"').step_by(2);
        let has_database = outside_quotes.map(|part| part.matches('.').count()).sum::<usize>() > 1;
        if has_database { key.to_owned() } else { format!("{}.{key}", self.format_table.database) }
    }

    /// The statement that gives a privilege on the state schema.
    pub fn grant(&self, privilege: &str) -> String {
        format!("GRANT {privilege} ON SCHEMA {} TO ROLE <dbt's role>;", self.schema())
    }
}

/// In a template, the state is its schema.
impl Bind for State {
    fn bind(&self) -> minijinja::Value {
        Sql(self.schema()).bind()
    }
}

/// The part of an object's name after its kind.
pub fn object_suffix(about: &str, identity: &str) -> String {
    let about: String = about.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(80).collect();
    format!("{about}__{}", text::digest(identity))
}

/// Whether [`object_suffix`] could have made this. The state schema may hold other people's tables too.
pub fn is_object_suffix(name: &str) -> bool {
    let digest = name.rsplit_once("__").map_or("", |(_, digest)| digest);
    digest.len() == text::digest("").len() && digest.bytes().all(|byte| byte.is_ascii_hexdigit())
}
