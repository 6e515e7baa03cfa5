//! Running a load's plan, so that all of it commits or none.

use std::fmt;

use anyhow::{Context, Result};

use super::Refusal;
use super::batch::Batch;
use super::plan::{Allowances, Plan};
use crate::state::{State, load_log};
use crate::text;
use crate::warehouse::{ErrorKind, Warehouse};

pub struct Load<'a> {
    pub plan: &'a Plan,
    pub id: &'a str,
    pub batch: &'a Batch,
    /// The batch's rows beforehand.
    pub held: u64,
    pub allow: Allowances,
    pub progress: &'a dyn Fn(String),
}

#[derive(Clone, Debug, Default)]
pub struct Landed {
    /// Each file, and the rows that it gave.
    pub files: Vec<(String, u64)>,
    pub rows: u64,
    pub replaced: u64,
    /// The size of the whole batch afterwards.
    pub batch_rows: u64,
}

/// DuckDB would not insert this file as it was given.
#[derive(Debug)]
pub struct Unreadable(String);

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Load<'_> {
    pub fn run(
        &self,
        warehouse: &mut Warehouse,
        state: &State,
        warnings: &mut Vec<String>,
    ) -> Result<Landed> {
        let outcome = self.stage_and_commit(warehouse, state, warnings);
        if let Some(staging) = &self.plan.staging {
            // The temporary table goes with the session anyway, if hours later.
            let _ = warehouse.run(&staging.drop);
        }
        outcome
    }

    fn stage_and_commit(
        &self,
        warehouse: &mut Warehouse,
        state: &State,
        warnings: &mut Vec<String>,
    ) -> Result<Landed> {
        let mut landed = Landed::default();
        if let Some(staging) = &self.plan.staging {
            landed.files = staging.run(warehouse, self.batch, self.progress)?;
            self.check_size(landed.files.iter().map(|(_, rows)| rows).sum())?;
        }
        for statement in &self.plan.before {
            warehouse.run(statement)?;
        }
        let mut reached_commit = false;
        let outcome = warehouse.transaction(|warehouse| {
            self.write(warehouse, &mut landed)?;
            (self.progress)(format!("committing {}", text::count(landed.rows, "row")));
            reached_commit = true;
            Ok(())
        });
        match outcome {
            Err(error) if reached_commit => {
                self.confirm(warehouse, state, error)?;
                warnings
                    .push("COMMIT was not confirmed, but the load log shows that it took effect".to_owned());
            }
            outcome => outcome?,
        }
        Ok(landed)
    }

    fn write(&self, warehouse: &mut Warehouse, landed: &mut Landed) -> Result<()> {
        let plan = self.plan;
        for statement in &plan.define {
            warehouse.run(statement)?;
        }
        if let Some(delete) = &plan.delete {
            landed.replaced = warehouse.count(delete)?;
        }
        for (done, insert) in plan.inserts.iter().enumerate() {
            let Some(file) = &insert.file else {
                landed.rows += warehouse.count(&insert.sql)?;
                continue;
            };
            (self.progress)(format!("loading file {} of {}: {file}", done + 1, plan.inserts.len()));
            let rows = warehouse.count(&insert.sql).map_err(|error| match ErrorKind::of(&error) {
                ErrorKind::Rejected => error.context(Unreadable(file.clone())),
                _ => error,
            })?;
            landed.rows += rows;
            landed.files.push((file.clone(), rows));
        }
        self.check_size(landed.rows)?;
        for statement in &plan.record {
            warehouse.run(statement)?;
        }
        landed.batch_rows = warehouse.count(&plan.recount)?;
        let kept = if plan.delete.is_some() { 0 } else { self.held };
        if landed.batch_rows != kept + landed.rows {
            let message = format!(
                "something else wrote to batch {} during this load. Load it again once that has finished",
                self.batch.id
            );
            return Err(Refusal::error("concurrent-load", message));
        }
        Ok(())
    }

    fn check_size(&self, arriving: u64) -> Result<()> {
        let replaced = if self.plan.delete.is_some() { self.held } else { 0 };
        self.allow.check(&self.batch.id, replaced, arriving)
    }

    /// After a COMMIT that failed or went unanswered, the log knows whether it took effect.
    fn confirm(&self, warehouse: &mut Warehouse, state: &State, error: anyhow::Error) -> Result<()> {
        // If DuckDB's process has died, this lets another start.
        warehouse.release();
        let is_logged = load_log::has(warehouse, state, self.id).with_context(|| {
            format!(
                "COMMIT was not confirmed ({error:#}), and the load log could not be read to find load {}. \
                 Repeating the command is safe either way",
                self.id
            )
        })?;
        match is_logged {
            true => Ok(()),
            false => Err(error.context("the load log shows no commit, and repeating the command is safe")),
        }
    }
}
