use anyhow::Result;
use clap::Args;

use super::project_args::{Access, ProjectArgs};
use super::{output, selection_args};
use crate::app;
use crate::outcome::Outcome;
use crate::report;

/// Undo a rebuild: put the last backup back, with its ledger
#[derive(Args)]
#[command(after_help = "Example:\n  bronzeguard restore customers --target prod")]
pub struct RestoreArgs {
    /// One model, as dbt selects it
    #[arg(value_name = "MODEL")]
    model: String,
    /// Another of its backups, by the name in status --format json
    #[arg(long, value_name = "NAME")]
    backup: Option<String>,
}

pub fn run(args: &RestoreArgs, project: &ProjectArgs) -> Result<Outcome> {
    let selection = selection_args::of_models(std::slice::from_ref(&args.model));
    let restored = project.with_session(Access::Write, |session| {
        app::restore::run(session, &selection, args.backup.as_deref())
    })?;
    output::result(&report::upkeep::restore(&restored))?;
    Ok(Outcome::Done)
}
