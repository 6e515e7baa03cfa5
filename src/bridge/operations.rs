//! The commands that run as `dbt run-operation`. dbt has one exit code for every failure.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};

use crate::app::{self, Session};
use crate::bronze::recall;
use crate::outcome::Outcome;
use crate::project::selection::Selection;
use crate::report;
use crate::text;

struct Arguments(Map<String, Value>);

pub fn run(session: &mut Session, command: &str, details: Value) -> Result<()> {
    let arguments = Arguments::new(command, details)?;
    let select = arguments.words("select")?;
    let exclude = arguments.words("exclude")?;
    let selection = Selection { select, exclude, ..Selection::default() };
    if matches!(command, "replay" | "allow" | "recall") && selection.select.is_empty() {
        bail!("bronzeguard.{command} needs a model: --args '{{select: my_model}}'");
    }
    let (text, outcome) = match command {
        "check" => {
            let (rehearse, ordinary_run) = (arguments.flag("rehearse")?, arguments.flag("ordinary_run")?);
            let allow_empty = arguments.flag("allow_empty")?;
            let options = app::check::Options { rehearse, ordinary_run, allow_empty, ..Default::default() };
            let check = app::check::run(session, &selection, options)?;
            let outcome = check.outcome(arguments.flag("strict")?);
            (report::text::check(&[check]), outcome)
        }
        "status" => {
            let status = app::status::run(session, &selection)?;
            (report::status_text::render(&status), status.outcome(arguments.flag("strict")?))
        }
        "replay" => {
            let (from, until) = (arguments.text("from")?, arguments.text("until")?);
            let (cancel, dry_run) = (arguments.flag("cancel")?, arguments.flag("dry_run")?);
            let asked =
                app::replay::Asked { from: from.as_deref(), until: until.as_deref(), cancel, dry_run };
            (report::upkeep::replay(&app::replay::run(session, &selection, &asked)?), Outcome::Done)
        }
        "purge" => {
            let as_of = arguments.text("as_of")?.map(|day| day.parse()).transpose();
            let as_of = as_of.ok().context("write the argument as_of as 2026-01-31")?;
            let project_dir = &session.dbt.project_dir()?;
            let (source, apply) = (arguments.text("source")?, arguments.flag("apply")?);
            let purged = app::purge::run(
                session,
                &app::purge::Request {
                    source: source.as_deref(),
                    as_of,
                    apply,
                    project_dir,
                    needed_elsewhere: Default::default(),
                },
            )?;
            (purged.text(), purged.outcome())
        }
        "recall" => {
            let keep_days = arguments.text("keep_days")?.map_or(Ok(recall::KEEP_DAYS), |days| days.parse());
            let keep_days = keep_days.ok().context("the argument keep_days should be a number of days")?;
            let project_dir = &session.dbt.project_dir()?;
            let options = recall::Options { project_dir, keep_days, dry_run: arguments.flag("dry_run")? };
            let request = app::recall::Request {
                names: &selection.select,
                batches: &arguments.words("batch")?,
                options,
            };
            let recalled = app::recall::run(session, &request, &drop)?;
            (recalled.text(), recalled.outcome())
        }
        _ => {
            let no_reason = "bronzeguard.allow needs a reason: --args '{select: my_model, reason: …}'";
            let reason = arguments.text("reason")?.context(no_reason)?;
            let allowed = app::allow::run(session, &selection, &reason, arguments.flag("rehearse")?)?;
            (allowed.text(), allowed.outcome())
        }
    };
    ensure!(outcome == Outcome::Done, "{text}");
    session.info(&text);
    Ok(())
}

impl Arguments {
    fn new(command: &str, details: Value) -> Result<Self> {
        let known: &[&str] = match command {
            "check" => &["select", "exclude", "rehearse", "ordinary_run", "strict", "allow_empty"],
            "status" => &["select", "exclude", "strict"],
            "replay" => &["select", "exclude", "from", "until", "cancel", "dry_run"],
            "purge" => &["source", "as_of", "apply"],
            "recall" => &["select", "batch", "keep_days", "dry_run"],
            _ => &["select", "exclude", "reason", "rehearse"],
        };
        let mut given: Map<String, Value> = serde_json::from_value(details)?;
        given.retain(|_, value| !value.is_null());
        if let Some(unknown) = given.keys().find(|name| !known.contains(&name.as_str())) {
            let hint = text::suggestion(unknown, known.iter().copied());
            bail!("bronzeguard.{command} has no argument {unknown}. It takes {}.{hint}", known.join(", "));
        }
        Ok(Self(given))
    }

    fn text(&self, name: &str) -> Result<Option<String>> {
        let Some(value) = self.0.get(name) else { return Ok(None) };
        let text = text::of_scalar(value).map(Some);
        text.with_context(|| format!("the argument {name} is {value}. Give it some text"))
    }

    fn words(&self, name: &str) -> Result<Vec<String>> {
        match self.0.get(name) {
            Some(list @ Value::Array(_)) => serde_json::from_value(list.clone())
                .with_context(|| format!("the argument {name} should list selectors")),
            _ => Ok(self.text(name)?.into_iter().collect()),
        }
    }

    fn flag(&self, name: &str) -> Result<bool> {
        let Some(value) = self.0.get(name) else { return Ok(false) };
        value.as_bool().with_context(|| format!("the argument {name} is {value}. Set it to true or false"))
    }
}
