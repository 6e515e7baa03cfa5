//! The folder that holds `dbt_project.yml`, and what that file says.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};

use super::jinja::Jinja;
use super::{environment, yaml};
use crate::project::settings::{Meta, PROJECT_VARS, looks_like_ours};

pub struct Workspace {
    pub dir: PathBuf,
    /// `dbt_project.yml`, with its Jinja unrendered.
    config: Map<String, Value>,
    /// The `vars` of `vars.yml`, on a dbt that reads that file.
    file_vars: Map<String, Value>,
}

impl Workspace {
    pub const FILE: &str = "dbt_project.yml";
    pub const VARS_FILE: &str = "vars.yml";

    /// The project's folder: `--project-dir`, `DBT_PROJECT_DIR`, or the nearest one from here upwards.
    pub fn locate(flag: Option<&Path>) -> Result<PathBuf> {
        if let Some(dir) =
            flag.map(Path::to_owned).or_else(|| environment::option("PROJECT_DIR").map(PathBuf::from))
        {
            if !dir.join(Self::FILE).is_file() {
                bail!("{} holds no {}. Point --project-dir at a dbt project", dir.display(), Self::FILE);
            }
            return Ok(dir);
        }
        let here = std::env::current_dir().context("could not tell which folder this is")?;
        let found = here.ancestors().find(|dir| dir.join(Self::FILE).is_file());
        found.map(Path::to_owned).with_context(|| {
            format!("no {} is in this folder or above it. Name a dbt project with --project-dir", Self::FILE)
        })
    }

    /// The way from the root of the git repository to the project's folder, ending in a slash unless empty.
    pub fn place_in_repository(dir: &Path) -> String {
        let dir = dir.canonicalize().unwrap_or_default();
        let root = dir.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned);
        // A checkout made without git has no marker, and CI starts at its root.
        let root = root.or_else(|| std::env::current_dir().ok()?.canonicalize().ok());
        let way = root.and_then(|root| dir.strip_prefix(root).ok()).map(crate::text::slashed);
        way.filter(|way| !way.is_empty()).map_or_else(String::new, |way| way + "/")
    }

    pub fn open(dir: PathBuf) -> Result<Self> {
        let path = dir.join(Self::FILE);
        let Value::Object(config) = yaml::read(&path)? else {
            bail!("{} should be a mapping with the project's name and profile", path.display())
        };
        let workspace = Self { file_vars: read_vars_file(&dir.join(Self::VARS_FILE))?, dir, config };
        ensure!(
            workspace.file_vars.is_empty() || workspace.own_vars().is_empty(),
            "both vars.yml and dbt_project.yml have vars, which dbt does not allow. Keep them in one"
        );
        Ok(workspace)
    }

    /// A top-level setting such as `name` or `profile`, rendered.
    pub fn setting(&self, key: &str, cli_vars: &Map<String, Value>) -> Result<Option<String>> {
        let Some(template) = self.config.get(key).and_then(Value::as_str) else { return Ok(None) };
        // dbt chooses the profile before it reads vars.yml.
        let mut vars = if key == "profile" { Map::new() } else { self.file_vars.clone() };
        vars.extend(cli_vars.clone());
        Jinja::new(vars)
            .text(template)
            .map(Some)
            .with_context(|| format!("could not read {key} in {}", Self::FILE))
    }

    /// The vars as they are written, with those of each package still under its name.
    pub fn written_vars(&self, cli_vars: &Map<String, Value>) -> Map<String, Value> {
        [self.own_vars(), self.file_vars.clone(), cli_vars.clone()].into_iter().flatten().collect()
    }

    /// The vars that the project's own models see: global ones, then those under its name, then `--vars`.
    pub fn vars(&self, cli_vars: &Map<String, Value>) -> Result<Map<String, Value>> {
        let mut vars = self.written_vars(&Map::new());
        let scoped = self.setting("name", cli_vars)?.and_then(|name| vars.get(&name)?.as_object().cloned());
        vars.extend(scoped.unwrap_or_default());
        vars.extend(cli_vars.clone());
        Ok(vars)
    }

    fn own_vars(&self) -> Map<String, Value> {
        self.config.get("vars").and_then(Value::as_object).cloned().unwrap_or_default()
    }

    /// Our own among `vars`, as `var()` would give them on this target.
    pub fn render_vars(vars: Map<String, Value>, target: &Map<String, Value>) -> Result<Meta> {
        let jinja = Jinja::new(vars.clone()).with_target(target);
        let render = |(name, value): (String, Value)| {
            let Value::String(template) = &value else { return Ok((name, value)) };
            let text = jinja.text(template).with_context(|| format!("could not read the var {name}"))?;
            Ok((name, text.into()))
        };
        let is_setting = |name: &str| PROJECT_VARS.iter().any(|(setting, _)| *setting == name);
        vars.into_iter()
            .filter(|(name, _)| looks_like_ours(name))
            // The project's own `bronze_` vars may call macros. Only their names matter, to catch a slip.
            .map(|var| if is_setting(&var.0) { render(var) } else { Ok(var) })
            .collect()
    }
}

fn read_vars_file(path: &Path) -> Result<Map<String, Value>> {
    if !path.exists() || !environment::reads_vars_file() {
        return Ok(Map::new());
    }
    let file = yaml::read(path)?;
    match &file["vars"] {
        Value::Object(vars) => Ok(vars.clone()),
        Value::Null if file.is_object() || file.is_null() => Ok(Map::new()),
        _ => bail!(
            "{} should have the key vars, with a name and a value on each line under it",
            path.display()
        ),
    }
}
