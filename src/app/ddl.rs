//! `ddl`: Snowflake's scheduled purge task and clustering key for each Bronze table.

use anyhow::{Context, Result, ensure};

use super::{Session, purge};
use crate::bronze::Step;
use crate::bronze::clustering::{self, Clustering};
use crate::bronze::retention::Readers;
use crate::bronze::task::{self, Tasks};
use crate::evidence::batches::BatchColumns;
use crate::report::ddl::Report;

pub struct Request<'a> {
    /// `source.table`, or every Bronze table.
    pub source: Option<&'a str>,
    /// A cron expression and its time zone.
    pub schedule: &'a str,
    /// By default the target's.
    pub warehouse: Option<&'a str>,
    pub clustering: Clustering,
    pub apply: bool,
}

pub fn run(session: &mut Session, request: &Request) -> Result<Report> {
    let dialect = session.warehouse.dialect;
    ensure!(
        dialect.capabilities().has_tasks,
        "DuckDB has neither tasks nor clustering keys. Run `bronzeguard purge --apply` from your scheduler"
    );
    let tables = purge::tables(session, request.source, |_| true)?;
    ensure!(
        !tables.is_empty(),
        "no Bronze table exists yet. Declare one with bronze_load_strategy, and load it"
    );
    let state = if request.apply { session.writable_state()? } else { session.read_state()? };
    let compute = task::compute(&mut session.warehouse, request.warehouse)?;
    let tasks = Tasks { state: &state, cron: request.schedule, compute };
    let mut steps = Vec::new();
    if !state.exists {
        let schema = state.schema();
        steps.push(Step::Note(format!(
            "{schema} does not exist yet. --apply creates it, as does `bronzeguard init`"
        )));
    }
    for (bronze, table) in &tables {
        ensure!(!table.is_view, "{}: {} is a view, not a table", bronze.name, table.relation.plain());
        let kind = session.warehouse.kind_of(&table.relation)?;
        if kind.is_read_only() {
            let (name, kind) = (&bronze.name, kind.name());
            steps.push(Step::Note(format!(
                "{name} is {kind}, which is read-only, so it gets no task and no key"
            )));
            continue;
        }
        let columns = BatchColumns::of_bronze(dialect, bronze, table)?;
        if let (Some(days), None) = (bronze.settings.retention_days, bronze.why_not_purged()) {
            let schemas = task::schemas_of_readers(session.project, bronze)?;
            let readers = Readers { schemas, ..purge::readers(session, &state, bronze, table)? };
            steps.extend(tasks.create(&mut session.warehouse, bronze, &columns, days, &readers)?);
        } else {
            steps.extend(tasks.remove(&mut session.warehouse, bronze)?);
        }
        if request.clustering != Clustering::Never {
            steps.extend(clustering::steps(
                &mut session.warehouse,
                bronze,
                &columns,
                kind,
                request.clustering,
            )?);
        }
    }
    for step in &steps {
        if request.apply
            && let Step::Run(statement, grant) = step
        {
            let sql = statement.render(dialect)?;
            let stopped = || format!("stopped at `{}`", sql.lines().next().unwrap_or_default());
            session.warehouse.run_granted(statement.clone(), grant).with_context(stopped)?;
        }
    }
    Ok(Report { dialect, applied: request.apply, steps })
}
