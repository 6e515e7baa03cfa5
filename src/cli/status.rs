use anyhow::Result;
use clap::{Args, ValueEnum};

use super::output;
use super::project_args::{Access, ProjectArgs};
use super::selection_args::SelectionArgs;
use crate::app;
use crate::outcome::Outcome;
use crate::report;

/// Show each model's next route and why, its streams, and the batches that Bronze holds
#[derive(Args)]
#[command(after_help = "Example:\n  bronzeguard status --target prod --strict")]
pub struct StatusArgs {
    #[command(flatten)]
    selection: SelectionArgs,
    /// Exit with 1 if there is any warning, for an alert
    #[arg(long)]
    strict: bool,
    /// How to write the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
}

pub fn run(args: &StatusArgs, project: &ProjectArgs) -> Result<Outcome> {
    let status = project
        .with_session(Access::Read, |session| app::status::run(session, &args.selection.selection()))?;
    match args.format {
        Format::Text => output::result(&report::status_text::render(&status))?,
        Format::Json => output::json(&report::json::status(&status))?,
        Format::Html => output::result(&report::html::status(&status)?)?,
    }
    Ok(status.outcome(args.strict))
}
