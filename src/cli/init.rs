use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use super::output;
use super::project_args::{Access, ProjectArgs};
use crate::app::Level;
use crate::app::init::{self, Plan};
use crate::outcome::Outcome;
use crate::{report, text};

const REPEAT_THE_HOOKS: &str =
    "To guard another package or folder, repeat the two hooks under its name in dbt_project.yml.";

/// Install the macros and hooks in a project and create the state; safe to repeat
#[derive(Args)]
#[command(after_help = "Example:\n  bronzeguard init --target prod --dry-run")]
pub struct InitArgs {
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Change the project's files only, without dbt or the warehouse
    #[arg(long)]
    offline: bool,
}

pub fn run(args: &InitArgs, project: &ProjectArgs) -> Result<Outcome> {
    let plan = Plan::new(&project.workspace()?, &project.cli_vars()?)?;
    if !args.dry_run {
        plan.apply()?;
    }
    output::result(&report::init::changes(&plan.changes, args.dry_run))?;
    plan.warnings.iter().for_each(|warning| output::log(Level::Warning, warning));
    let mut next = "Next: bronzeguard init";
    if args.dry_run && !args.offline {
        // Until the macros are in place the project may not parse, which is no fault of a dry run.
        match project.with_session(Access::Read, |session| init::prepare(session, true)) {
            Ok(prepared) => output::result(&report::init::prepared(&prepared, true))?,
            Err(error) => output::log(Level::Warning, &format!("could not read the warehouse: {error:#}")),
        }
    } else if !args.offline {
        let prepared = project.with_session(Access::Write, |session| init::prepare(session, false)).context(
            "the project's files are ready, but the state is not. Run init again once this is fixed",
        )?;
        output::result(&report::init::prepared(&prepared, false))?;
        if !prepared.unhooked.is_empty() {
            let models = text::some_of(&prepared.unhooked);
            output::log(Level::Warning, &format!("the hooks do not reach {models}. {REPEAT_THE_HOOKS}"));
        }
        let is_declared = prepared.proposals.is_empty();
        next = if is_declared {
            "Next: bronzeguard check"
        } else {
            "Next, once they are declared: bronzeguard init"
        };
    }
    output::result(&format!("\n{next}{}", same_project(project)))?;
    Ok(Outcome::Done)
}

/// The arguments that make another command mean the same project and target. Vars may hold secrets.
fn same_project(project: &ProjectArgs) -> String {
    let folder = |dir: &Option<PathBuf>| dir.as_ref().map(|dir| dir.display().to_string());
    let options = [
        ("project-dir", folder(&project.project_dir)),
        ("profiles-dir", folder(&project.profiles_dir)),
        ("profile", project.profile.clone()),
        ("target", project.target.first().cloned()),
    ];
    options
        .into_iter()
        .filter_map(|(flag, value)| Some(format!(" --{flag} {}", text::shell_word(&value?))))
        .collect()
}
