use anyhow::Result;
use clap::{Args, ValueEnum};

use super::output;
use super::project_args::ProjectArgs;
use crate::app;
use crate::dbt::Workspace;
use crate::outcome::Outcome;
use crate::report::lint as render;

/// Check the declarations, hooks and read() calls from the files alone: no dbt, no warehouse
#[derive(Args)]
#[command(after_help = "Example:\n  bronzeguard lint --project-dir transform --strict")]
pub struct LintArgs {
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// How to write the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Github,
}

pub fn run(args: &LintArgs, project: &ProjectArgs) -> Result<Outcome> {
    let project_dir = Workspace::locate(project.project_dir.as_deref())?;
    let report = app::lint::run(&project_dir)?;
    match args.format {
        Format::Text => output::result(&render::text(&report))?,
        Format::Github => {
            output::verbatim(&render::github(&report, &Workspace::place_in_repository(&project_dir)))?
        }
    }
    Ok(report.outcome(args.strict))
}
