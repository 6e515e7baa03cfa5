use anyhow::{Context, Result};
use clap::Args;

use super::output;
use super::project_args::{Access, ProjectArgs};
use crate::app::init::{self, Plan, SourceDiff};
use crate::app::{Level, Session, baseline};
use crate::outcome::Outcome;
use crate::text;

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
    let mut lines: Vec<String> =
        plan.changes.iter().map(|change| format!("  {}", change.describe())).collect();
    let heading = match (lines.is_empty(), args.dry_run) {
        (true, _) => "The macros and hooks are in place.",
        (false, true) => "A dry run. These changes would be made:",
        (false, false) => "These changes were made:",
    };
    lines.insert(0, heading.to_owned());
    output::result(&lines.join("\n"))?;
    plan.warnings.iter().for_each(|warning| output::log(Level::Warning, warning));

    let survey = match (args.offline, args.dry_run) {
        (true, _) => None,
        // Until the macros are in place the project may not parse, which is no fault of a dry run.
        (false, true) => project
            .with_session(Access::Read, preview_state)
            .inspect_err(|error| {
                output::log(Level::Warning, &format!("the warehouse was not looked at: {error:#}"))
            })
            .ok(),
        (false, false) => Some(project.with_session(Access::Write, create_state).context(
            "the project's files are ready, but the state is not. Run init again once this is fixed",
        )?),
    };
    let undeclared = survey.filter(|survey| survey.undeclared_tables > 0);
    if let Some(SourceDiff { undeclared_tables, proposals, .. }) = &undeclared {
        output::result(&format!(
            "\nIncremental models depend on {} with no declaration. Only you know how each is loaded,\n\
             so choose the strategy and merge this into your YAML:\n\n{proposals}",
            text::count(*undeclared_tables, "source table")
        ))?;
    }
    let next = match undeclared {
        _ if args.dry_run || args.offline => "Next: bronzeguard init",
        Some(_) => "Next, once they are declared: bronzeguard init",
        None => "Next: bronzeguard check",
    };
    output::result(&format!("\n{next}{}", same_project(project)))?;
    Ok(Outcome::Done)
}

fn preview_state(session: &mut Session) -> Result<SourceDiff> {
    let state = session.read_state()?;
    let verb = if state.exists { "is in" } else { "would be created in" };
    output::result(&format!("\nThe state {verb} {}.", state.schema()))?;
    init::survey(session)
}

fn create_state(session: &mut Session) -> Result<SourceDiff> {
    let verb = if session.read_state()?.exists { "is in" } else { "was created in" };
    output::result(&format!("\nThe state {verb} {}.", session.writable_state()?.schema()))?;
    let recorded = baseline::record_existing(session)?;
    if recorded > 0 {
        output::result(&format!("Recorded {}.", text::count(recorded, "existing table")))?;
    }
    let survey = init::survey(session)?;
    if !survey.unhooked.is_empty() {
        session.warn(&format!(
            "the hooks do not reach {}. To guard another package or folder, repeat the two hooks under its name \
             in dbt_project.yml.",
            text::some_of(&survey.unhooked)
        ));
    }
    Ok(survey)
}

/// The arguments that make another command mean the same project and target. Vars may hold secrets.
fn same_project(project: &ProjectArgs) -> String {
    let folders = [("project-dir", &project.project_dir), ("profiles-dir", &project.profiles_dir)];
    let folders =
        folders.into_iter().filter_map(|(flag, dir)| Some((flag, dir.as_ref()?.display().to_string())));
    let names = [("profile", project.profile.as_ref()), ("target", project.target.first())];
    let names = names.into_iter().filter_map(|(flag, name)| Some((flag, name?.clone())));
    folders.chain(names).map(|(flag, value)| format!(" --{flag} {}", text::shell_word(&value))).collect()
}
