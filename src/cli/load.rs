use std::time::Duration;

use anyhow::Result;
use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;

use super::output;
use super::project_args::{Access, ProjectArgs};
use crate::app::load::Request;
use crate::app::{self, Level};
use crate::bronze::load::Options;
use crate::outcome::Outcome;
use crate::report::load::{refusal_json, refusal_text};

/// Load one batch into a Bronze table, whole or not at all
#[derive(Args)]
#[command(after_help = "Example:\n  bronzeguard load crm.customers --batch 2026-01-31 exports/customers.csv")]
pub struct LoadArgs {
    /// The Bronze table
    #[arg(value_name = "SOURCE.TABLE")]
    source: String,
    /// Files, folders or globs on DuckDB, and stage paths on Snowflake. Default: bronze_location
    #[arg(value_name = "LOCATION")]
    locations: Vec<String>,
    /// The batch's id, which also fills {batch} in a location
    #[arg(long, value_name = "ID")]
    batch: String,
    /// Accept files that hold no rows
    #[arg(long)]
    allow_empty: bool,
    /// Accept a reload that drops more than half of the batch
    #[arg(long)]
    allow_shrink: bool,
    /// Add the columns that the files have and the table lacks
    #[arg(long)]
    add_columns: bool,
    /// Print the SQL and change nothing
    #[arg(long)]
    dry_run: bool,
    /// How to write the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
}

impl Format {
    pub(super) fn print(self, text: &str, json: &Value) -> Result<()> {
        match self {
            Self::Text => output::result(text),
            Self::Json => output::json(&format!("{json:#}")),
        }
    }
}

pub fn run(args: &LoadArgs, project: &ProjectArgs) -> Result<Outcome> {
    let LoadArgs { ref source, ref batch, allow_empty, allow_shrink, add_columns, dry_run, .. } = *args;
    let options = Options { allow_empty, allow_shrink, add_columns, dry_run };
    let project_dir = &project.workspace()?.dir;
    let request = Request { source, batch, locations: &args.locations, project_dir, options };
    let access = if dry_run { Access::Read } else { Access::Write };
    let loaded = project.with_session(access, |session| {
        let spinner = ProgressBar::new_spinner();
        spinner.set_style(ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}")?);
        spinner.enable_steady_tick(Duration::from_millis(100));
        let loaded = app::load::run(session, &request, &|step| spinner.set_message(step));
        spinner.finish_and_clear();
        loaded
    });
    let report = match loaded {
        Ok(report) => report,
        Err(error) => {
            let refusal = error.downcast()?;
            args.format.print(&refusal_text(source, &refusal), &refusal_json(source, batch, &refusal))?;
            return Ok(Outcome::Refused);
        }
    };
    for warning in &report.warnings {
        output::log(Level::Warning, warning);
    }
    args.format.print(&report.text(), &report.json())?;
    Ok(Outcome::Done)
}
