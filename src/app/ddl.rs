//! `ddl`: Snowflake's scheduled purge task and clustering key for each Bronze table.

use anyhow::{Context, Result, bail, ensure};

use super::Session;
use super::purge::{Readers, chosen_tables, existing};
use crate::bronze::clustering::{self, WORTHWHILE_BYTES};
use crate::bronze::retention::Policy;
use crate::bronze::task::{self, Task};
use crate::evidence::census::BatchColumns;
use crate::project::batches::NO_BATCH;
use crate::project::{BronzeTable, Strategy};
use crate::state::State;
use crate::text;
use crate::warehouse::{ColumnKind, Dialect, Relation, Warehouse};

pub struct Request<'a> {
    /// `source.table`, or every Bronze table.
    pub source: Option<&'a str>,
    /// A cron expression and its time zone.
    pub schedule: &'a str,
    /// By default the target's.
    pub warehouse: Option<&'a str>,
    pub clustering: bool,
    pub apply: bool,
}

/// What is printed is what `--apply` runs.
pub enum Step {
    Note(String),
    Statement { sql: String, grant: String },
}

pub fn run(session: &mut Session, request: &Request) -> Result<Vec<Step>> {
    ensure!(
        session.warehouse.dialect.capabilities().has_tasks,
        "DuckDB has neither tasks nor clustering keys. Run `bronzeguard purge --apply` from your scheduler"
    );
    let chosen = chosen_tables(session.project, request.source)?;
    let tables = existing(session, chosen, request.source.is_some())?;
    ensure!(
        !tables.is_empty(),
        "no Bronze table exists yet. Declare one with bronze_load_strategy, and load it"
    );
    let state = if request.apply { session.writable_state()? } else { session.read_state()? };
    let compute = task_warehouse(&mut session.warehouse, request.warehouse)?;
    let mut steps = Vec::new();
    if !state.exists {
        let schema = state.schema();
        steps.push(Step::Note(format!(
            "{schema} does not exist yet. --apply creates it, as does `bronzeguard init`"
        )));
    }
    for (bronze, table) in &tables {
        ensure!(!table.is_view, "{}: {} is a view, not a table", bronze.name, table.relation.plain());
        let columns = BatchColumns::of_bronze(Dialect::ALL[0], bronze, table)?;
        steps.extend(purge_task(session, &state, bronze, &columns, request.schedule, compute.as_deref())?);
        if request.clustering {
            steps.extend(clustering_key(&mut session.warehouse, bronze, &columns)?);
        }
    }
    if request.apply {
        for step in &steps {
            if let Step::Statement { sql, grant } = step {
                let what = sql.lines().next().unwrap_or_default();
                session.warehouse.run_granted(sql, grant).with_context(|| format!("stopped at `{what}`"))?;
            }
        }
    }
    Ok(steps)
}

fn task_warehouse(warehouse: &mut Warehouse, named: Option<&str>) -> Result<Option<String>> {
    let Some(name) = named else {
        return Ok(warehouse.run("select current_warehouse()")?.only()?.optional(0).map(str::to_owned));
    };
    match warehouse.dialect.name_parts(name).as_deref() {
        Ok([name]) => Ok(Some(name.clone())),
        _ => bail!("--warehouse {name} is not a warehouse's name"),
    }
}

fn purge_task(
    session: &mut Session,
    state: &State,
    bronze: &BronzeTable,
    columns: &BatchColumns,
    schedule: &str,
    compute: Option<&str>,
) -> Result<Vec<Step>> {
    let (source, table) = (&bronze.name, &bronze.relation);
    let name = task::name(state, table);
    let Some(days) = bronze.settings.retention_days else {
        let mut steps =
            vec![Step::Note(format!("{source} has no bronze_retention_days, so it gets no purge task"))];
        if state.exists && has_task(&mut session.warehouse, &name)? {
            let grant = format!("GRANT OWNERSHIP ON TASK {name} TO ROLE <dbt's role>;");
            steps.push(Step::Statement { sql: format!("drop task if exists {name}"), grant });
        }
        return Ok(steps);
    };
    let readers = Readers::of(session, state, bronze)?.tracked;
    let mut former = Vec::new();
    if state.exists {
        let seen = session.warehouse.run(&task::seen_reading(state, table))?;
        former.extend(seen.iter().filter_map(|row| row.optional(0)).map(str::to_owned));
        former.retain(|key| !readers.contains_key(key));
    }
    // The state will be there by the time the task runs.
    let mut state = state.clone();
    state.exists = true;
    let policy = Policy {
        state: &state,
        table,
        columns: columns.clone(),
        cutoff: task::cutoff(days),
        readers: task::readers(&state, table, &Vec::from_iter(readers.keys()), &former),
    };
    let purpose =
        format!("purges {source} after {}, once every model has read a batch", text::count(days, "day"));
    let task = Task { name, schedule, warehouse: compute, comment: format!("bronzeguard: {purpose}") };
    let privilege = if compute.is_some() { "EXECUTE TASK" } else { "EXECUTE TASK, EXECUTE MANAGED TASK" };
    Ok(vec![
        Step::Note(format!("This task {purpose}")),
        Step::Statement { sql: task.create(&policy.removal("true")), grant: state.grant("CREATE TASK") },
        Step::Statement {
            sql: task.resume(),
            grant: format!("GRANT {privilege} ON ACCOUNT TO ROLE <dbt's role>;"),
        },
    ])
}

fn has_task(warehouse: &mut Warehouse, task: &Relation) -> Result<bool> {
    let name = warehouse.dialect.literal(&task.name);
    let tasks = warehouse.run(&format!("show tasks like {name} in schema {}", task.quoted_schema()))?;
    Ok(tasks.iter().next().is_some())
}

fn clustering_key(
    warehouse: &mut Warehouse,
    bronze: &BronzeTable,
    columns: &BatchColumns,
) -> Result<Vec<Step>> {
    let (source, table, dialect) = (&bronze.name, &bronze.relation, warehouse.dialect);
    let only_note = |note: String| Ok(vec![Step::Note(note)]);
    if bronze.settings.strategy == Strategy::TruncateInsert {
        return only_note(format!("{source} holds one batch at a time, so it gets no clustering key"));
    }
    let catalogue = warehouse.run(&format!(
        "select coalesce(bytes, 0), clustering_key from {}.information_schema.tables
         where table_schema = {} and table_name = {}",
        Dialect::quote(&table.database),
        dialect.literal(&table.schema),
        dialect.literal(&table.name)
    ))?;
    let row = catalogue.only()?;
    if let Some(key) = row.optional(1).filter(|key| !key.is_empty()) {
        return only_note(format!("{source} already has the clustering key {key}, which is left alone"));
    }
    let census = match columns.batch.kind() {
        ColumnKind::Text => {
            BatchColumns { timestamp: None, ..columns.clone() }.count(warehouse, &table.to_string())?
        }
        _ => Default::default(),
    };
    let ids: Vec<&str> = census.keys().map(String::as_str).filter(|id| *id != NO_BATCH).collect();
    let Some(key) = clustering::key(&columns.batch, &ids) else {
        return only_note(format!(
            "{source} holds no batch yet, and its clustering key depends on how ids look"
        ));
    };
    let note = match row.number(0)? {
        WORTHWHILE_BYTES.. => {
            format!("This key keeps each batch of {source} together. Reclustering is billed")
        }
        bytes => format!(
            "Clustering {source} is unlikely to pay: it holds {} MB, Snowflake recommends it for terabytes,\n\
             and loads already keep each batch together. Reclustering is billed. --no-clustering leaves it out",
            text::number(bytes.div_ceil(1_000_000))
        ),
    };
    let grant = format!("GRANT OWNERSHIP ON TABLE {table} TO ROLE <dbt's role> COPY CURRENT GRANTS;");
    Ok(vec![
        Step::Note(note),
        Step::Statement { sql: format!("alter table {table} cluster by ({key})"), grant },
    ])
}
