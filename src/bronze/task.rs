//! Snowflake's scheduled purge task.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};

use super::Step;
use super::archive::{Archive, Place};
use super::retention::{Policy, Readers, SumsToCompare};
use crate::evidence::batches::BatchColumns;
use crate::evidence::finished;
use crate::project::{BronzeTable, Project};
use crate::state::{State, ledger};
use crate::text;
use crate::warehouse::{Dialect, Relation, Sql, Warehouse, sql};

pub struct Tasks<'a> {
    pub state: &'a State,
    /// A cron expression and its time zone.
    pub cron: &'a str,
    /// The virtual warehouse that runs them. With none, they are serverless.
    pub compute: Option<String>,
}

/// The virtual warehouse that is `named`, or else the session's.
pub fn compute(warehouse: &mut Warehouse, named: Option<&str>) -> Result<Option<String>> {
    let Some(name) = named else { return warehouse.run(sql!(current_warehouse))?.value() };
    match warehouse.dialect.name_parts(name).as_deref() {
        Ok([name]) => Ok(Some(name.clone())),
        _ => bail!("--warehouse {name} is not a warehouse's name"),
    }
}

/// The databases and schemas where the table's models are, or where a new one would be.
pub fn schemas_of_readers(project: &Project, bronze: &BronzeTable) -> Result<BTreeSet<(String, String)>> {
    let mut schemas = BTreeSet::from([project.target.stored_names()]);
    for reader in project.readers(&bronze.unique_id)? {
        let table = project.relation(reader)?;
        schemas.insert((table.database, table.schema));
    }
    Ok(schemas)
}

fn schema_name((database, schema): &(String, String)) -> String {
    format!("{database}.{schema}")
}

/// How a task's comment ends.
fn archiving(bronze: &BronzeTable) -> String {
    bronze
        .settings
        .archive
        .as_ref()
        .map(|archive| format!(", and archives it first to {archive}"))
        .unwrap_or_default()
}

/// What a task's comment says of the columns that it was made for.
fn comparing(columns: &BatchColumns) -> String {
    match columns.summed.len() {
        0 => String::new(),
        width => {
            format!(" as it is in {} ({})", text::count(width, "column"), columns.digest_of_columns(width))
        }
    }
}

fn sums_to_compare(
    warehouse: &mut Warehouse,
    state: &State,
    table: &Relation,
    columns: &BatchColumns,
    readers: &Readers,
) -> Result<SumsToCompare> {
    if columns.summed.is_empty() {
        return Ok(SumsToCompare::default());
    }
    let mut widths = BTreeSet::from([columns.summed.len()]);
    for reader in readers.guarded.keys() {
        let entries = ledger::read(warehouse, state, reader)?.remove(&state.key(table)).unwrap_or_default();
        let sums = entries.values().filter(|entry| entry.rows_seen > 0).filter_map(|entry| entry.row_sum);
        widths.extend(sums.map(|sum| sum.columns).filter(|width| *width < columns.summed.len()));
    }
    Ok(SumsToCompare { widths, needs_same_role: warehouse.is_covered(table)? })
}

/// A warning if the table has a task that was made without its archive, or for other columns or schemas.
pub fn outdated(
    warehouse: &mut Warehouse,
    project: &Project,
    state: &State,
    bronze: &BronzeTable,
    columns: Option<&BatchColumns>,
) -> Result<Option<String>> {
    let has_retention = bronze.settings.retention_days.is_some();
    if !warehouse.capabilities().has_tasks
        || !state.exists
        || !(has_retention || bronze.settings.archive.is_some())
    {
        return Ok(None);
    }
    let comparing = columns.map(comparing).filter(|_| has_retention).unwrap_or_default();
    let schemas = Vec::from_iter(schemas_of_readers(project, bronze)?.iter().map(schema_name));
    let task = name(warehouse.dialect, state, &bronze.relation);
    let show = sql!(show_task, name = task.name, schema = Sql(task.quoted_schema()));
    let comments: Vec<Option<String>> = warehouse.select(show, |row| row.get("comment"))?;
    for comment in comments {
        let comment = comment.unwrap_or_default();
        let is_watched =
            |schema: &&String| [" ", ","].iter().any(|end| comment.contains(&format!(" {schema}{end}")));
        let problem = if !comment.ends_with(&archiving(bronze)) {
            "deletes batches without writing them to bronze_archive".to_owned()
        } else if !comment.contains(&comparing) {
            "was made for other columns, so it cannot purge the batches that have come since".to_owned()
        } else if let Some(schema) = schemas.iter().find(|schema| !is_watched(schema)) {
            format!("was not made for the models in {schema}")
        } else {
            continue;
        };
        return Ok(Some(format!("{}: its purge task {problem}. Run: bronzeguard ddl --apply", bronze.name)));
    }
    Ok(None)
}

fn name(dialect: Dialect, state: &State, table: &Relation) -> Relation {
    state.object(dialect, "purge", &table.name, &state.key(table))
}

impl Tasks<'_> {
    pub fn create(
        &self,
        warehouse: &mut Warehouse,
        bronze: &BronzeTable,
        columns: &BatchColumns,
        days: u32,
        readers: &Readers,
    ) -> Result<Vec<Step>> {
        let table = &bronze.relation;
        let seen = |except: &[String]| {
            sql!(seen_readers, state = Sql(self.state.schema()), input = self.state.key(table), except)
        };
        // These have a ledger for the table, and no longer read it.
        let mut former: Vec<String> = Vec::new();
        if self.state.exists {
            former = warehouse.select(seen(&[]), |row| row.get("table_key"))?;
            former.retain(|key| !readers.guarded.contains_key(key));
        }
        // The state will be there by the time the task runs.
        let state = self.state.once_created();
        let cutoff = Sql(format!("dateadd(day, -{days}, cast({} as date))", warehouse.capabilities().now));
        let finished = finished::list(warehouse, table, columns, &bronze.settings)?.map(|found| found.query);
        // The task cannot see the project, so it also waits for any model that is later seen to read the table.
        let policy = Policy {
            state: &state,
            table,
            columns,
            cutoff,
            readers,
            other_readers: vec![seen(&former)],
            finished,
        };
        let place = Place::of(warehouse.dialect, &state, bronze, Path::new(""))?;
        let archive = place.map(|place| Archive::new(warehouse, &policy, bronze, place)).transpose()?;
        let sums = sums_to_compare(warehouse, self.state, table, columns, readers)?;
        let (mut statements, last) = policy.removal("true", archive.as_ref(), &sums)?;
        statements.push(last);
        let script = match &archive {
            Some(archive) => archive.script(warehouse, &statements)?,
            None => sql!(purge_script, statements),
        };
        let script = script.render(warehouse.dialect)?;

        let task = name(warehouse.dialect, self.state, table);
        let purpose = format!(
            "purges {} after {}, once every model in {} has read a batch{}{}",
            bronze.name,
            text::count(days, "day"),
            Vec::from_iter(readers.schemas.iter().map(schema_name)).join(", "),
            comparing(columns),
            archiving(bronze)
        );
        let create = sql!(create_task, task, compute = self.compute, cron = self.cron, purpose, script);
        let privilege =
            if self.compute.is_some() { "EXECUTE TASK" } else { "EXECUTE TASK, EXECUTE MANAGED TASK" };
        Ok(vec![
            Step::Note(format!("This task {purpose}")),
            Step::Run(create, state.grant("CREATE TASK")),
            Step::Run(sql!(resume_task, task), format!("GRANT {privilege} ON ACCOUNT TO ROLE <dbt's role>;")),
        ])
    }

    /// For a table that has no retention, and may once have had one.
    pub fn remove(&self, warehouse: &mut Warehouse, bronze: &BronzeTable) -> Result<Vec<Step>> {
        let note = match bronze.why_not_purged() {
            Some(why) => format!("{} gets no purge task: {why}", bronze.name),
            None => format!("{} has no bronze_retention_days, so it gets no purge task", bronze.name),
        };
        let mut steps = vec![Step::Note(note)];
        let task = name(warehouse.dialect, self.state, &bronze.relation);
        let show = sql!(show_task, name = task.name, schema = Sql(task.quoted_schema()));
        if self.state.exists && !warehouse.run(show)?.rows.is_empty() {
            let grant = format!("GRANT OWNERSHIP ON TASK {task} TO ROLE <dbt's role>;");
            steps.push(Step::Run(sql!(drop_task, task), grant));
        }
        Ok(steps)
    }
}
