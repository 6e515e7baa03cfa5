use anyhow::Result;
use clap::Args;

use super::project_args::{Access, ProjectArgs};
use super::{output, selection_args};
use crate::app;
use crate::outcome::Outcome;

/// Permit one rebuild that loses rows, within a day
#[derive(Args)]
#[command(after_help = "Example:\n  bronzeguard allow customers --reason \"January was test data\"")]
pub struct AllowArgs {
    /// The models, as dbt selects them
    #[arg(value_name = "MODEL", required = true)]
    models: Vec<String>,
    /// Why the loss is acceptable. It is kept with the permit
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// Also cover the keys that check --rehearse shows to vanish
    #[arg(long)]
    rehearse: bool,
}

pub fn run(args: &AllowArgs, project: &ProjectArgs) -> Result<Outcome> {
    let selection = selection_args::of_models(&args.models);
    let allowed = project.with_session(Access::Write, |session| {
        app::allow::run(session, &selection, &args.reason, args.rehearse)
    })?;
    output::result(&allowed.text())?;
    Ok(allowed.outcome())
}
