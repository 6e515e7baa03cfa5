//! Generates `docs/reference.md`, and fails when the page in the repository is stale.

use clap::{Arg, Command, CommandFactory};

use super::Cli;
use crate::project::settings::{MODEL_SETTINGS, PROJECT_VARS, SOURCE_SETTINGS, Setting};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference.md");
const REWRITE: &str = "UPDATE_SNAPSHOTS=1 cargo test reference";

#[test]
fn the_page_is_current() {
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(PAGE, page()).unwrap();
    }
    let written = std::fs::read_to_string(PAGE).unwrap();
    assert!(written.lines().eq(page().lines()), "docs/reference.md is stale. Run: {REWRITE}");
}

#[test]
fn every_help_has_an_example() {
    for command in commands(&Cli::command()) {
        assert!(after_help(command).contains("Example"), "{} has no example", command.get_name());
    }
}

fn page() -> String {
    let cli = Cli::command();
    let mut sections = vec![
        format!("# Reference\n\n<!-- Generated from the code by: {REWRITE} -->"),
        format!("## Commands\n\n{}", after_help(&cli).lines().next().unwrap_or_default()),
        table("Command", commands(&cli).map(|each| (format!("[`{0}`](#{0})", each.get_name()), about(each)))),
        format!("Every command takes these options.\n\n{}", arguments(&cli)),
    ];
    for command in commands(&cli) {
        let name = command.get_name();
        let about = command.get_long_about().map_or_else(|| about(command), ToString::to_string);
        let stop = if about.ends_with(['.', '?']) { "" } else { "." };
        let example = format!("```\n{}\n```", after_help(command));
        sections.extend([format!("### {name}\n\n{about}{stop}"), arguments(command), example]);
    }
    sections.extend([
        "## Settings\n\nSettings on sources and models are flat keys under `meta`, inherited as dbt inherits \
         them: from `dbt_project.yml`, then the source, then the table."
            .to_owned(),
        settings("On a source", SOURCE_SETTINGS),
        settings("On a model", MODEL_SETTINGS),
        settings("Project vars", PROJECT_VARS),
    ]);
    sections.retain(|section| !section.is_empty());
    sections.join("\n\n") + "\n"
}

fn commands(cli: &Command) -> impl Iterator<Item = &Command> {
    cli.get_subcommands().filter(|command| !command.is_hide_set())
}

fn about(command: &Command) -> String {
    command.get_about().map(ToString::to_string).unwrap_or_default()
}

fn after_help(command: &Command) -> String {
    command.get_after_help().map(ToString::to_string).unwrap_or_default()
}

fn arguments(command: &Command) -> String {
    let shown = command.get_arguments().filter(|argument| !argument.is_hide_set());
    table("Argument", shown.map(|argument| (format!("`{}`", spelling(argument)), meaning(argument))))
}

fn spelling(argument: &Arg) -> String {
    let short = argument.get_short().map(|short| format!("-{short},"));
    let long = argument.get_long().map(|long| format!("--{long}"));
    let names = argument.get_value_names().filter(|_| argument.get_action().takes_values());
    short.into_iter().chain(long).chain(names.map(|names| names[0].to_string())).collect::<Vec<_>>().join(" ")
}

fn meaning(argument: &Arg) -> String {
    let mut sentences = vec![argument.get_help().map(ToString::to_string).unwrap_or_default()];
    if argument.get_action().takes_values() {
        let choices: Vec<String> =
            argument.get_possible_values().iter().map(|value| format!("`{}`", value.get_name())).collect();
        sentences.extend((!choices.is_empty()).then(|| format!("One of {}", choices.join(", "))));
        sentences.extend(
            argument.get_default_values().first().map(|value| format!("Default `{}`", value.display())),
        );
    }
    sentences.extend(argument.get_env().map(|name| format!("Also `{}`", name.display())));
    sentences.join(". ")
}

fn settings(heading: &str, settings: &[Setting]) -> String {
    let rows = settings.iter().map(|(name, meaning)| (format!("`{name}`"), (*meaning).to_owned()));
    format!("### {heading}\n\n{}", table("Setting", rows))
}

fn table(heading: &str, rows: impl Iterator<Item = (String, String)>) -> String {
    let rows: Vec<String> =
        rows.map(|(name, meaning)| format!("| {name} | {} |", meaning.replace('|', "\\|"))).collect();
    if rows.is_empty() {
        String::new()
    } else {
        format!("| {heading} | Meaning |\n|---|---|\n{}", rows.join("\n"))
    }
}
