//! What bronzeguard assumes of Snowflake, where the documentation leaves it open or no account has confirmed it.

use std::time::Instant;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::{Job, Trial, Work, files};
use crate::evidence::batches::BatchColumns;
use crate::feed::stream;
use crate::project::Node;
use crate::report::doctor::Standing;
use crate::state::State;
use crate::warehouse::{Column, ColumnKind, Relation, Sql, Statement, Warehouse, governance, sql};

/// An hour as a batch id. Text that is compared with a number may be read as a NUMBER(18, 5), which this overflows.
const LONG_ID: u64 = 20_260_131_090_000;
const TIMED_STATEMENTS: usize = 3;

pub fn try_all(trial: &mut Trial, work: &Work, state: Option<&State>) {
    let Some(state) = state.filter(|_| trial.warehouse().capabilities().has_other_writers) else { return };
    let place = if work.has(Job::Run) {
        trial.schema_for(&state.named(""))
    } else {
        state.exists.then(|| state.named(""))
    };
    let Some(place) = place else { return };
    let table = trial
        .table(&place, "rows", "temporary table")
        .and_then(|table| trial.warehouse().execute(sql!(doctor_fill, table, id = LONG_ID)).map(|()| table));
    let Some(table) = trial.quietly("create a temporary table", table) else { return };
    assume(trial, "a quoted id of 14 digits matches a NUMBER", "Store such batch ids as text", |trial| {
        let batch = Column { name: "ID".to_owned(), data_type: "NUMBER".to_owned() };
        let condition =
            BatchColumns::without_time(trial.warehouse().dialect, &batch).is_in([LONG_ID.to_string()]);
        Ok(trial.warehouse().count(sql!(doctor_count, table, condition = Sql(condition)))? == 1)
    });
    assume(trial, "a time with a zone is read in UTC", "Set the user's TIMEZONE to UTC", |trial| {
        let (dialect, noon) = (trial.warehouse().dialect, "2026-01-31T12:00:00Z".parse::<Timestamp>()?);
        let time = Sql(dialect.utc(&dialect.time_for(noon, ColumnKind::ZonedTime), ColumnKind::ZonedTime));
        Ok(trial.warehouse().run(sql!(doctor_read_time, time))?.value::<Timestamp>()? == noon)
    });
    if work.has(Job::Ddl) || work.is_inferred {
        assume(trial, "a table with rows takes ddl's clustering key", "Give ddl --no-clustering", |trial| {
            trial.warehouse().execute(sql!(doctor_cluster, table)).map(|()| true)
        });
    }
    files::try_formats(trial, work, &place);
    if [Job::Run, Job::Purge, Job::Ddl].into_iter().any(|job| work.has(job)) {
        masks(trial, work, &place);
    }
    // Where these cannot be made, that has been reported already.
    let kind = trial.warehouse().capabilities().disposable_table;
    if work.has(Job::Run)
        && let Ok(source) = trial.table(&place, "source", kind)
    {
        merge_takes_the_lock(trial, &source);
        if work.uses_read() && work.bronze.iter().any(|table| table.settings.allows_stream) {
            streams(trial, state, &source, &table);
        }
    }
    timing(trial, &table);
}

/// `work` says whether it holds.
pub(super) fn assume(
    trial: &mut Trial,
    what: &str,
    otherwise: &str,
    work: impl FnOnce(&mut Trial) -> Result<bool>,
) {
    let advice = format!("{otherwise}, and please report this");
    match work(trial).with_context(|| advice.clone()) {
        Ok(true) => trial.report(Standing::Ok, what, ""),
        Ok(false) => trial.report(Standing::Problem, what, &format!("not on this account. {advice}")),
        failed => trial.judge(what, failed),
    }
}

/// `keep` and an archive rely on both, for a table with a policy or a tag. A run can try only the first.
fn masks(trial: &mut Trial, work: &Work, place: &Relation) {
    let otherwise = "Use neither keep nor bronze_archive on a table with a masking policy or a tag";
    assume(trial, "CHANGES lists only the rows that an UPDATE altered", otherwise, |trial| {
        let member = trial.name(place, "changes");
        trial.warehouse().changes_are_exact(&member)
    });
    let (what, policy) =
        ("CHANGES lists a row that is overwritten with its masked form", trial.name(place, "mask"));
    let create = |warehouse: &mut Warehouse| warehouse.execute(sql!(doctor_policy, policy));
    match trial.make_with_undo(format!("DROP MASKING POLICY {policy}"), create) {
        Ok(()) => {
            let otherwise =
                "Make sure that every masking policy exempts the role that keeps or archives rows";
            assume(trial, what, otherwise, |trial| {
                let table = trial.table(place, "masked", "temporary table")?;
                let warehouse = trial.warehouse();
                warehouse.execute(sql!(doctor_fill, table, id = 1u64))?;
                warehouse.execute(sql!(doctor_mask, table, policy))?;
                Ok(!warehouse.masking_by_rewrite(&table, &Sql("true".to_owned()))?.columns.is_empty())
            });
        }
        Err(error) if governance::is_ruled_out(&error) => {
            if stores_covered_rows(trial, work) {
                let detail = format!(
                    "not tried, since this role cannot create a masking policy in {}. Run doctor once as a role that can",
                    place.quoted_schema()
                );
                trial.report(Standing::Note, what, &detail);
            }
        }
        failed => drop(trial.quietly(what, failed)),
    }
}

/// A table that cannot be looked at has been reported already, or has yet to be built.
fn stores_covered_rows(trial: &mut Trial, work: &Work) -> bool {
    let project = trial.session.project;
    let keeps = |model: &&&Node| model.model_settings().is_ok_and(|settings| settings.keeps_missing_history);
    let kept = work.models.iter().filter(keeps).flat_map(|model| project.relation(model));
    let archived = work.bronze.iter().filter(|table| table.settings.archive.is_some());
    let mut tables = kept.chain(archived.map(|table| table.relation.clone()));
    tables.any(|table| trial.warehouse().is_covered(&table).unwrap_or(false))
}

/// Two first runs of one model rely on it, since Snowflake enforces no keys.
fn merge_takes_the_lock(trial: &mut Trial, table: &Relation) {
    let otherwise = "Never start two first runs of one model together";
    assume(trial, "a MERGE that only inserts takes the table's lock", otherwise, |trial| {
        let warehouse = trial.warehouse();
        warehouse.begin()?;
        let locks =
            warehouse.execute(sql!(doctor_merge, table)).and_then(|()| warehouse.run(sql!(doctor_locks)));
        warehouse.roll_back()?;
        Ok(locks?
            .iter()
            .any(|lock| lock.get::<String>("resource").is_ok_and(|name| name.contains(&table.name))))
    });
}

/// Each check starts from where the last one ended.
fn streams(trial: &mut Trial, state: &State, table: &Relation, sink: &Relation) {
    let stream = &trial.name(table, "stream");
    let create = |warehouse: &mut Warehouse| warehouse.execute(sql!(doctor_stream, stream, table));
    let what = format!("create a stream in {}", state.schema());
    if trial.attempt(&what, |trial| trial.make("stream", stream, create)).is_none() {
        return;
    }
    let otherwise = "Do not use read() here";
    let fill = || sql!(doctor_fill, table, id = 1u64);
    let drain = |value, condition| {
        sql!(doctor_drain, table = sink, stream, value = Sql(value), condition = Sql(condition))
    };
    assume(trial, "an INSERT that fails leaves a stream's changes in it", otherwise, |trial| {
        let warehouse = trial.warehouse();
        warehouse.execute(fill())?;
        Ok(warehouse.execute(drain("nullif(id, 1)", "true")).is_err() && warehouse.count_rows(stream)? == 1)
    });
    assume(trial, "an INSERT empties a stream, whatever its filter", otherwise, |trial| {
        trial.warehouse().execute(drain("id", "id > 1"))?;
        Ok(trial.warehouse().count_rows(stream)? == 0)
    });
    assume(trial, "a stream shows a row that is loaded again unchanged", otherwise, |trial| {
        let warehouse = trial.warehouse();
        warehouse.empty(table)?;
        warehouse.execute(fill())?;
        Ok(warehouse.count_rows(stream)? == 2)
    });
    assume(
        trial,
        "a table that is replaced is told from the old one, and so is its stream",
        otherwise,
        |trial| {
            let mut own = State::locate(&trial.project_in(table))?;
            own.exists = true;
            let warehouse = trial.warehouse();
            let look = |warehouse: &mut Warehouse| -> Result<_> {
                let listed = stream::list(warehouse, &own, Some(&stream.name))?.remove(&stream.name);
                let is_healthy = listed.is_some_and(|listed| listed.is_standard && !listed.is_stale);
                Ok((warehouse.table(table)?.and_then(|table| table.identity), is_healthy))
            };
            let (before, was_healthy) = look(warehouse)?;
            warehouse.execute(sql!(doctor_replace, table))?;
            let (after, is_healthy) = look(warehouse)?;
            Ok(before != after && was_healthy && !is_healthy)
        },
    );
}

fn timing(trial: &mut Trial, table: &Relation) {
    let mut median = |statement: &dyn Fn() -> Statement| -> Result<u128> {
        let mut times = Vec::new();
        for _ in 0..TIMED_STATEMENTS {
            let start = Instant::now();
            trial.warehouse().execute(statement())?;
            times.push(start.elapsed().as_millis());
        }
        times.sort_unstable();
        Ok(times[TIMED_STATEMENTS / 2])
    };
    let read = median(&|| sql!(doctor_count, table, condition = Sql("id > 0")));
    let times = read.and_then(|read| Ok((read, median(&|| sql!(doctor_fill, table, id = 2u64))?)));
    if let Some((read, write)) = trial.quietly("time a statement", times) {
        let detail = format!("a small SELECT takes {read} ms, and an INSERT of one row {write} ms");
        trial.report(Standing::Ok, "time a statement", &detail);
    }
}
