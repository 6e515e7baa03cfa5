use anyhow::Result;
use clap::Args;

use super::output;
use super::project_args::{Access, ProjectArgs};
use crate::app;
use crate::outcome::Outcome;
use crate::report;
use crate::state::State;

/// Drop expired backups, and the streams and state of models that are gone; a preview without --apply
#[derive(Args)]
#[command(after_help = "Example:\n  bronzeguard clean --target prod --apply")]
pub struct CleanArgs {
    /// Every backup, stream and state table of this target, to remove bronzeguard from it
    #[arg(long)]
    all: bool,
    /// Drop them
    #[arg(long)]
    apply: bool,
}

pub fn run(args: &CleanArgs, project: &ProjectArgs) -> Result<Outcome> {
    let access = if args.apply { Access::Write } else { Access::Read };
    let (state, leftovers) = project.with_session(access, |session| {
        Ok((State::locate(session.project)?, app::clean::run(session, args.all, args.apply)?))
    })?;
    output::result(&report::upkeep::clean(&state, &leftovers, args.apply))?;
    Ok(Outcome::Done)
}
