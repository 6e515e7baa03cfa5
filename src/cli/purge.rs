use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use clap::Args;
use jiff::civil::Date;

use super::output::Format;
use super::project_args::{Access, ProjectArgs};
use super::{output, targets};
use crate::app;
use crate::app::purge::Request;
use crate::outcome::Outcome;
use crate::report::targets::Layout;

/// Remove the batches that are past bronze_retention_days; a preview without --apply
#[derive(Args)]
#[command(after_help = "Example:\n  bronzeguard purge crm.customers --target prod --apply")]
pub struct PurgeArgs {
    /// The Bronze table. Default: all that have a retention
    #[arg(value_name = "SOURCE.TABLE")]
    source: Option<String>,
    /// Count back from this day instead of today (UTC)
    #[arg(long, value_name = "DATE", value_parser = day)]
    as_of: Option<Date>,
    /// Remove the batches
    #[arg(long)]
    apply: bool,
    /// How to write the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

fn day(text: &str) -> Result<Date> {
    text.parse().map_err(|_| anyhow!("write it as 2026-01-31"))
}

pub fn run(args: &PurgeArgs, project: &ProjectArgs) -> Result<Outcome> {
    let project_dir = &project.workspace()?.dir;
    let purge_with = |one: &ProjectArgs, apply: bool, needed_elsewhere| {
        let request = Request {
            source: args.source.as_deref(),
            as_of: args.as_of,
            apply,
            project_dir,
            needed_elsewhere,
        };
        let access = if apply { Access::Write } else { Access::Read };
        one.with_session(access, |session| app::purge::run(session, &request))
    };
    let mut previews = Vec::new();
    if targets::are_several(project) {
        // Whatever goes wrong here goes wrong again in that target's turn, and is said then.
        let preview = |one: ProjectArgs| output::quietly(|| purge_with(&one, false, BTreeMap::new())).ok();
        let named = targets::named(project)?.into_iter();
        previews.extend(named.filter_map(|(name, one)| Some((name, preview(one.ok()?)?))));
    }
    let needed = app::purge::needed_elsewhere(&previews);
    let purge = |one: &ProjectArgs| {
        let own = one.target.first().and_then(|name| needed.get(name));
        purge_with(one, args.apply, own.cloned().unwrap_or_default())
    };
    match args.format {
        Format::Text => targets::in_turn(project, Layout::Text, |one| {
            let report = purge(one)?;
            output::result(&report.text()).map(|()| report.outcome())
        }),
        Format::Json => {
            targets::as_json(project, |one| purge(one).map(|report| (report.outcome(), report.json())))
        }
    }
}
