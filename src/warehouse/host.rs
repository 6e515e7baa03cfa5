//! A connection held by a small Python process in dbt's environment: DuckDB, so that the file is
//! opened by the version that wrote it, and the Snowflake logins that only dbt's adapter can do.

use std::io::BufReader;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Map, Value, json};

use super::line::{self, Answer, Reply};
use super::{Connection, Dialect, Rows, Secrets};

/// The host travels inside the binary, which therefore needs no Python package of its own.
const MODULES: [(&str, &str); 3] = [
    ("dbt_bronzeguard.cells", include_str!("../../python/dbt_bronzeguard/cells.py")),
    ("dbt_bronzeguard.engines", include_str!("../../python/dbt_bronzeguard/engines.py")),
    ("dbt_bronzeguard.host", include_str!("../../python/dbt_bronzeguard/host.py")),
];

/// Loads the modules from the first line of input. The current folder must not shadow a library.
const BOOTSTRAP: &str = "\
import sys
sys.path[:] = filter(None, sys.path)
import json, types
start = json.loads(sys.stdin.buffer.readline())
for name, source in start['modules']:
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, name, 'exec'), module.__dict__)
module.main(start['target'], start['read_only'])";

pub struct Host {
    find_python: fn() -> Result<PathBuf>,
    target: Map<String, Value>,
    read_only: bool,
    secrets: Secrets,
    /// A failure to connect is kept, so that a wrong password is not tried for every statement.
    process: Option<Result<Process>>,
}

impl Host {
    /// `target` holds the fields of a dbt target. Nothing starts before the first statement.
    pub fn new(find_python: fn() -> Result<PathBuf>, target: Map<String, Value>, read_only: bool) -> Self {
        Self { find_python, secrets: Secrets::of(&target), target, read_only, process: None }
    }

    fn start(&self) -> Result<Process> {
        let python = (self.find_python)()?;
        let mut command = Command::new(&python);
        command.args(["-c", BOOTSTRAP]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("could not start {}", python.display()))?;
        let output = BufReader::new(child.stdout.take().context("Python has no output")?);
        let mut process = Process { child, output };
        // Credentials go over the pipe, as any user of the machine can read a process's arguments.
        let start = json!({ "modules": MODULES, "target": self.target, "read_only": self.read_only });
        let answer: Answer<()> = process.ask(&start).with_context(|| {
            format!("could not connect through {}. Set BRONZEGUARD_PYTHON to dbt's Python", python.display())
        })?;
        match answer {
            Answer::Ok(()) => Ok(process),
            Answer::Error(message) => bail!("{}", self.secrets.redact(&message)),
        }
    }
}

impl Connection for Host {
    fn execute(&mut self, sql: &str) -> Result<Rows> {
        let process = match &mut self.process {
            Some(process) => process,
            None => self.process.insert(self.start()),
        };
        let process = process.as_mut().map_err(|error| anyhow!("{error:#}"))?;
        // A process that has died stays in place: a new one would carry on outside the transaction.
        let reply = process.ask(&json!({ "sql": sql }));
        reply.unwrap_or_else(|error| Reply::Error(format!("{error:#}"))).into_rows(&self.secrets)
    }

    fn release(&mut self) {
        // Only a file can be locked, and another login might open another browser window.
        let adapter = self.target.get("type").and_then(Value::as_str).unwrap_or_default();
        if Dialect::of_adapter(adapter).is_ok_and(|dialect| !dialect.capabilities().has_other_writers) {
            self.process = None;
        }
    }
}

struct Process {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Process {
    fn ask<T: serde::de::DeserializeOwned>(&mut self, message: &Value) -> Result<T> {
        line::send(self.child.stdin.as_mut().context("Python stopped listening")?, message)?;
        line::receive(&mut self.output)
    }
}

impl Drop for Process {
    /// Waiting closes Python's input, which tells it to roll back and leave. The file's lock is then free.
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}
