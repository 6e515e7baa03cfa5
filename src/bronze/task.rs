//! Snowflake's scheduled purge task.

use super::retention::{Removal, these_readers};
use crate::state::State;
use crate::warehouse::{Dialect, Relation};

const SNOWFLAKE: Dialect = Dialect::ALL[0];

pub struct Task<'a> {
    pub name: Relation,
    /// A cron expression and its time zone.
    pub schedule: &'a str,
    /// With none, the task is serverless.
    pub warehouse: Option<&'a str>,
    pub comment: String,
}

pub fn name(state: &State, table: &Relation) -> Relation {
    state.object(SNOWFLAKE, "purge", &table.name, &state.key(table))
}

/// SQL for the first day that is kept, on the day that the task runs.
pub fn cutoff(retention_days: u32) -> String {
    format!("dateadd(day, -{retention_days}, cast({} as date))", SNOWFLAKE.capabilities().now)
}

/// The task cannot see the project. So it waits for today's `readers`, and for any model that is later
/// seen to read the table. `former` ones have a ledger for it and no longer read it.
pub fn readers(state: &State, table: &Relation, readers: &[&String], former: &[String]) -> String {
    let not_former = match former {
        [] => String::new(),
        keys => format!(" and table_key not in ({})", SNOWFLAKE.literals(keys)),
    };
    format!(
        "\n    {}\n    union {}{not_former}\n  ",
        these_readers(SNOWFLAKE, readers),
        seen_reading(state, table)
    )
}

/// A query for the models that have a ledger for `table`. Backups have ledgers too, but are not models.
pub fn seen_reading(state: &State, table: &Relation) -> String {
    format!(
        "select distinct table_key from {}\n    where input_key = {} and table_key in (select table_key from {})",
        state.table("batch_ledger"),
        SNOWFLAKE.literal(&state.key(table)),
        state.table("models")
    )
}

impl Task<'_> {
    pub fn create(&self, removal: &Removal) -> String {
        let statements: Vec<&str> =
            removal.remove.iter().chain([&removal.settle]).map(String::as_str).collect();
        let block = format!(
            "\nbegin\nbegin transaction;\n{};\ncommit;\nexception when other then\nrollback;\nraise;\nend;\n",
            statements.join(";\n")
        );
        // Quoted, so that no client splits the block at its semicolons.
        let body = if block.contains("$$") { SNOWFLAKE.literal(&block) } else { format!("$${block}$$") };
        format!(
            "create or replace task {}{}\n  schedule = {}\n  comment = {}\nas execute immediate {body}",
            self.name,
            self.warehouse
                .map(|name| format!("\n  warehouse = {}", Dialect::quote(name)))
                .unwrap_or_default(),
            SNOWFLAKE.literal(&format!("USING CRON {}", self.schedule)),
            SNOWFLAKE.literal(&self.comment),
        )
    }

    /// A new or replaced task is suspended.
    pub fn resume(&self) -> String {
        format!("alter task {} resume", self.name)
    }
}
