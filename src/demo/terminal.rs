//! Runs the demo's commands in its folder, and shows each with what it printed.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anstyle::Style;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Map;

use super::folder;
use crate::dbt::programs;
use crate::text;
use crate::warehouse::host::Host;
use crate::warehouse::{Dialect, Warehouse};

pub type Print<'a> = &'a dyn Fn(&str) -> Result<()>;

const BOLD: Style = Style::new().bold();
/// What the hooks said, what failed, and the totals.
const SHOWN_EVENTS: [&str; 3] = ["Note", "RunResultError", "StatsLine"];
const INSTALL: &str = "pip install 'bronzeguard[duckdb]'";
const MISSING_MODULES: &str = "\
import importlib.util
for name in ('dbt.adapters.duckdb', 'dbt_bronzeguard'):
    try:
        found = importlib.util.find_spec(name)
    except ImportError:
        found = None
    if not found:
        print(name)";

pub struct Programs {
    dbt: PathBuf,
    bronzeguard: PathBuf,
}

impl Programs {
    /// Fails unless dbt has both the DuckDB adapter and our plugin.
    pub fn find() -> Result<Self> {
        let dbt = programs::dbt().with_context(|| format!("the demo needs dbt ({INSTALL})"))?;
        let python = programs::python()?;
        let missing = finish(Command::new(&python).args(["-c", MISSING_MODULES]))?.stdout;
        let missing = String::from_utf8_lossy(&missing);
        ensure!(
            missing.is_empty(),
            "dbt runs on {}, which cannot import {}. In that environment, run: {INSTALL}",
            python.display(),
            Vec::from_iter(missing.lines()).join(" or ")
        );
        let bronzeguard = std::env::current_exe().context("could not tell where this program is")?;
        Ok(Self { dbt: std::path::absolute(dbt)?, bronzeguard })
    }
}

pub struct Terminal<'a> {
    dir: PathBuf,
    programs: Programs,
    print: Print<'a>,
}

#[derive(Deserialize)]
struct LogLine {
    info: Event,
}

#[derive(Deserialize)]
struct Event {
    name: String,
    msg: String,
}

impl<'a> Terminal<'a> {
    pub fn open(dir: &Path, programs: Programs, print: Print<'a>) -> Result<Self> {
        let terminal = Self { dir: std::path::absolute(dir)?, programs, print };
        let (output, events) = terminal.run_dbt("parse")?;
        ensure!(output.status.success(), failure("dbt parse", &output, &events));
        Ok(terminal)
    }

    pub fn heading(&self, heading: &str) -> Result<()> {
        (self.print)(&format!("\n{BOLD}{heading}{BOLD:#}"))
    }

    pub fn bronzeguard(&self, arguments: &str) -> Result<()> {
        self.prompt(&format!("bronzeguard {arguments}"))?;
        let mut command = self.command(&self.programs.bronzeguard, arguments);
        // dbt has just written this manifest, and parsing again for each command would double the wait.
        let output = finish(command.args(["--manifest", "target/manifest.json"]))?;
        self.show(&String::from_utf8_lossy(&[output.stderr, output.stdout].concat()))?;
        ensure!(output.status.success(), "`bronzeguard {arguments}` failed ({})", output.status);
        Ok(())
    }

    pub fn dbt(&self, arguments: &str) -> Result<()> {
        self.show_dbt(arguments, |output, _| output.status.success())
    }

    /// A run that the guard must stop.
    pub fn dbt_refused(&self, arguments: &str) -> Result<()> {
        self.show_dbt(arguments, |output, events| {
            !output.status.success() && events.iter().any(|event| event.msg.contains("refused:"))
        })
    }

    /// Makes each replacement in a file, and shows the lines that are new.
    pub fn edit(&self, file: &str, replacements: &[(&str, &str)]) -> Result<()> {
        self.prompt(&format!("$EDITOR {file}"))?;
        let added = folder::edit(&self.dir, file, replacements)?;
        added.iter().try_for_each(|line| self.show(&format!("+ {line}")))
    }

    /// Shows a query for one row of numbers, and its answer.
    pub fn query(&self, sql: &str) -> Result<()> {
        self.prompt(&format!("duckdb {} \"{sql}\"", folder::DATABASE))?;
        let rows = self.warehouse().run(sql)?;
        let row = rows.only()?;
        let cell = |(at, name)| Ok(format!("{name}: {}", text::number(row.number(at)?)));
        self.show(&rows.columns.iter().enumerate().map(cell).collect::<Result<Vec<_>>>()?.join("   "))
    }

    pub fn count(&self, table: &str) -> Result<u64> {
        count(&mut self.warehouse(), table)
    }

    pub fn show_counts(&self, tables: &[&str]) -> Result<()> {
        let mut warehouse = self.warehouse();
        let width = tables.iter().map(|table| table.len()).max().unwrap_or_default();
        let line = |table: &&str| {
            Ok(format!("\n{table:width$} {:>8}", text::count(count(&mut warehouse, table)?, "row")))
        };
        self.show(&tables.iter().map(line).collect::<Result<String>>()?)
    }

    fn show_dbt(&self, arguments: &str, as_told: impl Fn(&Output, &[Event]) -> bool) -> Result<()> {
        let typed = format!("dbt {arguments}");
        self.prompt(&typed)?;
        let (output, events) = self.run_dbt(arguments)?;
        ensure!(as_told(&output, &events), failure(&typed, &output, &events));
        let mut shown = events.iter().filter(|event| SHOWN_EVENTS.contains(&event.name.as_str()));
        shown.try_for_each(|event| self.show(&event.msg))
    }

    fn run_dbt(&self, arguments: &str) -> Result<(Output, Vec<Event>)> {
        let mut command = self.command(&self.programs.dbt, arguments);
        // With one thread the models report in the same order every time.
        let output = finish(command.args(["--log-format=json", "--no-use-colors", "--threads=1"]))?;
        let log = String::from_utf8_lossy(&output.stdout);
        let events = log.lines().filter_map(|line| serde_json::from_str::<LogLine>(line).ok());
        let events = events.map(|line| line.info).collect();
        Ok((output, events))
    }

    fn command(&self, program: &Path, arguments: &str) -> Command {
        let mut command = Command::new(program);
        // The user's own options could point dbt at a real project, profile or target.
        for (name, _) in std::env::vars_os() {
            if name.to_str().is_some_and(|name| name.starts_with("DBT_") || name == "BRONZEGUARD_MODE") {
                command.env_remove(name);
            }
        }
        command
            .args(arguments.split(' '))
            .current_dir(&self.dir)
            .env("BRONZEGUARD_BIN", &self.programs.bronzeguard)
            .env("DBT_SEND_ANONYMOUS_USAGE_STATS", "false")
            .env("PYTHONIOENCODING", "utf-8");
        command
    }

    /// A connection for one look, since dbt cannot open the file while we hold it.
    fn warehouse(&self) -> Warehouse {
        let path = self.dir.join(folder::DATABASE).display().to_string();
        let target = Map::from_iter([("type".into(), "duckdb".into()), ("path".into(), path.into())]);
        Warehouse::new(Box::new(Host::new(programs::python, target, true)), Dialect::ALL[1])
    }

    fn prompt(&self, typed: &str) -> Result<()> {
        (self.print)(&format!("  {BOLD}${BOLD:#} {typed}"))
    }

    fn show(&self, printed: &str) -> Result<()> {
        printed.trim_end().lines().try_for_each(|line| (self.print)(&format!("    {line}")))
    }
}

fn count(warehouse: &mut Warehouse, table: &str) -> Result<u64> {
    warehouse.run(&format!("select count(*) from {table}"))?.only()?.number(0)
}

fn finish(command: &mut Command) -> Result<Output> {
    let output = command.stdin(Stdio::null()).output();
    output.with_context(|| format!("could not start {}", command.get_program().display()))
}

fn failure(typed: &str, output: &Output, events: &[Event]) -> String {
    let log: String = events.iter().map(|event| format!("{}\n", event.msg)).collect();
    let stderr = String::from_utf8_lossy(&output.stderr);
    format!("`{typed}` did not end as the demo expects ({}):\n{log}{stderr}", output.status)
}
