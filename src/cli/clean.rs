use anyhow::Result;
use clap::Args;

use super::project_args::{Access, ProjectArgs};
use super::{output, selection_args};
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
    /// Only the backups of these models, whether or not they have expired, as after an erasure
    #[arg(long, value_name = "MODEL", num_args = 1.., conflicts_with = "all")]
    backups: Vec<String>,
    /// First delete these rows from the one model of --backups, and their keys from its ledgers, even if it has `keep`
    #[arg(long, value_name = "COLUMN=VALUE", requires = "backups", value_parser = column_and_value)]
    erase: Option<(String, String)>,
    /// Drop them
    #[arg(long)]
    apply: bool,
}

pub fn run(args: &CleanArgs, project: &ProjectArgs) -> Result<Outcome> {
    let access = if args.apply { Access::Write } else { Access::Read };
    let (state, erased, leftovers) = project.with_session(access, |session| {
        let mut erased = None;
        if let Some((column, value)) = &args.erase {
            let selection = selection_args::of_models(&args.backups);
            erased = Some(app::clean::erase(session, &selection, (column, value), args.apply)?);
        }
        let leftovers = match args.backups.as_slice() {
            [] => app::clean::run(session, args.all, args.apply)?,
            names => app::clean::backups_of(session, names, &selection_args::of_models(names), args.apply)?,
        };
        Ok((State::locate(session.project)?, erased, leftovers))
    })?;
    output::result(&report::upkeep::clean(&state, erased.as_ref(), &leftovers, args.apply))?;
    Ok(Outcome::Done)
}

fn column_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (column, value) = text.split_once('=').ok_or("write it as COLUMN=VALUE, such as customer_id=4711")?;
    Ok((column.trim().to_owned(), value.to_owned()))
}
