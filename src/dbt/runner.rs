//! dbt as a subprocess. It writes to a private folder, never to the project's `target/` or `logs/`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::manifest::{self, Manifest};
use super::{environment, programs};
use crate::project::Node;
use crate::project::selection::Selection;
use crate::session::{CompiledModel, HooksToRender};
use crate::temp_folder::TempFolder;
use crate::warehouse::Secrets;

const PARSE_CACHE: &str = "partial_parse.msgpack";
/// The plugin then compiles as a run would, and writes what else it found to this file.
const NOTES: (&str, &str) = ("BRONZEGUARD_REHEARSAL_NOTES", "rehearsal.jsonl");
/// It renders these hooks too, for an ordinary run.
const HOOKS: (&str, &str) = ("BRONZEGUARD_REHEARSAL_HOOKS", "hooks.json");
const SHOWN_LINES: usize = 30;
/// dbt's options that would change which nodes are listed or what is compiled.
const UNSET: [&str; 8] = [
    "LOG_LEVEL",
    "FULL_REFRESH",
    "EVENT_TIME_START",
    "EVENT_TIME_END",
    "EMPTY",
    "SAMPLE",
    "RESOURCE_TYPES",
    "EXCLUDE_RESOURCE_TYPES",
];

/// What the user would pass to dbt. An option that they left out stays out: dbt's parse cache is
/// valid only for the same options.
pub struct Invocation {
    pub project_dir: PathBuf,
    pub profiles_dir: PathBuf,
    /// The project's own `target/`, to borrow the parse cache from.
    pub target_dir: PathBuf,
    pub profile: Option<String>,
    pub target: Option<String>,
    pub vars: Option<String>,
    pub secrets: Secrets,
}

pub struct Runner {
    invocation: Invocation,
    program: PathBuf,
    scratch: TempFolder,
    compile_options: Vec<OsString>,
}

impl Runner {
    pub fn new(invocation: Invocation) -> Result<Self> {
        let program = programs::dbt()?;
        let scratch = TempFolder::new()?;
        // Without the cache dbt is only slower, and it checks for itself that the cache still applies.
        let _ = fs::copy(invocation.target_dir.join(PARSE_CACHE), scratch.path().join(PARSE_CACHE));
        Ok(Self { invocation, program, scratch, compile_options: Vec::new() })
    }

    pub fn compiling_with(self, compile_options: Vec<OsString>) -> Self {
        Self { compile_options, ..self }
    }

    pub fn parse(&self) -> Result<Manifest> {
        self.run("parse", ["--write-json".into()])?;
        Manifest::read(self.scratch.path())
    }

    /// The unique ids of the selected models.
    pub fn list(&self, selection: &Selection) -> Result<Vec<String>> {
        let fixed = ["--resource-type=model", "--output=json", "--output-keys=unique_id", "--no-write-json"];
        let mut arguments = Vec::from(fixed.map(OsString::from));
        for (flag, values) in [("--select", &selection.select), ("--exclude", &selection.exclude)] {
            if !values.is_empty() {
                arguments.push(option(flag, values.join(" ")));
            }
        }
        arguments.extend(selection.selector.iter().map(|name| option("--selector", name)));
        arguments.extend(selection.state.iter().map(|dir| option("--state", dir)));
        let output = self.run("ls", arguments)?;
        let listed = output.lines().flat_map(str::parse::<Value>);
        Ok(listed.filter_map(|model| model["unique_id"].as_str().map(str::to_owned)).collect())
    }

    /// The SQL that would build each model from scratch, by unique id.
    pub fn compile(&self, models: &[&Node]) -> Result<BTreeMap<String, CompiledModel>> {
        self.compile_with(models, Some("--full-refresh"))
    }

    /// The SQL that an ordinary run of each would send.
    pub fn compile_ordinary_run(
        &self,
        models: &[&Node],
        hooks: &HooksToRender,
    ) -> Result<BTreeMap<String, CompiledModel>> {
        fs::write(self.scratch.path().join(HOOKS.1), serde_json::to_vec(hooks)?)?;
        self.compile_with(models, None)
    }

    fn compile_with(&self, models: &[&Node], flag: Option<&str>) -> Result<BTreeMap<String, CompiledModel>> {
        let fixed = flag.into_iter().chain(["--write-json", "--indirect-selection=empty", "--select"]);
        let selectors = models.iter().map(|model| {
            let kind = model.unique_id.split('.').next().unwrap_or_default();
            format!("resource_type:{kind},package:{},fqn:{}", model.package_name, model.label()).into()
        });
        self.run(
            "compile",
            self.compile_options.iter().cloned().chain(fixed.map(OsString::from)).chain(selectors),
        )?;
        let mut compiled = manifest::compiled_code(&self.scratch.path().join(manifest::FILE))?;
        let mut notes = BTreeMap::new();
        // A dbt that has no plugin leaves none.
        for line in fs::read_to_string(self.scratch.path().join(NOTES.1)).unwrap_or_default().lines() {
            let note: Value = line.parse()?;
            let id = note["id"].as_str().unwrap_or_default().to_owned();
            notes.insert(id, serde_json::from_value::<CompiledModel>(note)?);
        }
        let take = |model: &&Node| {
            let missing = || format!("dbt did not compile {}. Is the manifest up to date?", model.place());
            let (id, sql) = compiled.remove_entry(&model.unique_id).with_context(missing)?;
            let note = notes
                .remove(&id)
                .unwrap_or(CompiledModel { has_no_plugin: true, ..CompiledModel::default() });
            Ok((id, CompiledModel { sql, ..note }))
        };
        models.iter().map(take).collect()
    }

    fn run(&self, subcommand: &str, arguments: impl IntoIterator<Item = OsString>) -> Result<String> {
        let Invocation { project_dir, profiles_dir, profile, target, vars, secrets, .. } = &self.invocation;
        let scratch = self.scratch.path();
        let mut command = Command::new(&self.program);
        command.args([subcommand, "--quiet", "--log-format=text"]);
        let folders: [(_, &Path); 4] = [
            ("--project-dir", project_dir),
            ("--profiles-dir", profiles_dir),
            ("--target-path", scratch),
            ("--log-path", scratch),
        ];
        command.args(folders.map(|(flag, dir)| option(flag, dir)));
        for (flag, value) in [("--profile", profile), ("--target", target), ("--vars", vars)] {
            command.args(value.iter().map(|value| option(flag, value)));
        }
        for name in UNSET {
            command.env_remove(format!("DBT_{name}")).env_remove(format!("DBT_ENGINE_{name}"));
        }
        #[cfg(target_os = "linux")]
        stop_with_us(&mut command);
        let output = command
            .args(arguments)
            // Its variables are set already, and reading it again would bring back those that were removed.
            .env(environment::NO_DOTENV, "1")
            .env(NOTES.0, scratch.join(NOTES.1))
            .env(HOOKS.0, scratch.join(HOOKS.1))
            .env("PYTHONIOENCODING", "utf-8")
            .stdin(Stdio::null())
            .output()
            .with_context(|| format!("could not start {}", self.program.display()))?;
        let stdout = String::from_utf8_lossy(&output.stdout);
        if !output.status.success() {
            let said = secrets.redact(&format!("{stdout}\n{}", String::from_utf8_lossy(&output.stderr)));
            bail!("`dbt {subcommand}` failed ({}):\n{}", output.status, last_lines(&said));
        }
        Ok(stdout.into_owned())
    }
}

/// A dbt that outlived us would keep a DuckDB file locked against the retry.
#[cfg(target_os = "linux")]
fn stop_with_us(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    // SAFETY: between fork and exec this makes one system call, and allocates nothing.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM as libc::c_ulong);
            Ok(())
        });
    }
}

/// One word, so that a value that starts with a dash stays a value.
fn option(flag: &str, value: impl AsRef<std::ffi::OsStr>) -> OsString {
    let mut word = OsString::from(format!("{flag}="));
    word.push(value);
    word
}

fn last_lines(output: &str) -> String {
    let plain = anstream::adapter::strip_str(output).to_string();
    let lines: Vec<_> = plain.lines().filter(|line| !line.trim().is_empty()).collect();
    format!("  {}", lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n  "))
}
