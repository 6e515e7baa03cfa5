//! The arguments that every command shares, and the session that they describe.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::{Map, Value};

use super::dbt_command::{DbtCommand, with_spinner};
use crate::app::Session;
use crate::dbt::manifest::Manifest;
use crate::dbt::{Invocation, Profile, Runner, Workspace, env_option, programs, yaml};
use crate::project::{Project, Target, Vars};
use crate::warehouse::host::Host;
use crate::warehouse::{Connection, Dialect, Rows, Secrets, Warehouse};

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Project options")]
pub struct ProjectArgs {
    /// The folder that holds dbt_project.yml
    #[arg(long, global = true, value_name = "DIR")]
    pub project_dir: Option<PathBuf>,
    /// The folder that holds profiles.yml
    #[arg(long, global = true, value_name = "DIR")]
    pub profiles_dir: Option<PathBuf>,
    /// The profile to use instead of the project's
    #[arg(long, global = true, value_name = "NAME")]
    pub profile: Option<String>,
    /// The dbt target. `check` takes several
    #[arg(long, short, global = true, value_name = "NAME")]
    pub target: Vec<String>,
    /// dbt variables, as a YAML dictionary
    #[arg(long, global = true, value_name = "YAML")]
    pub vars: Option<String>,
    /// Use this manifest as it is, instead of parsing the project
    #[arg(long, global = true, value_name = "FILE")]
    pub manifest: Option<PathBuf>,
    /// Show the SQL that is sent
    #[arg(long, short, global = true)]
    pub verbose: bool,
}

/// How much of the warehouse a command needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// None: with `--manifest`, not even a profile.
    Offline,
    Read,
    Write,
}

impl ProjectArgs {
    /// Runs `work` on the one target that the arguments name.
    pub fn with_session<T>(&self, access: Access, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        ensure!(self.target.len() <= 1, "this command takes one --target. Run it once for each");
        let mut runner = None;
        let (project, connection): (_, Box<dyn Connection>) = match (&self.manifest, access) {
            (Some(path), Access::Offline) => {
                (self.offline_project(Manifest::read(path)?)?, Box::new(Offline))
            }
            (path, _) => {
                let workspace = self.workspace()?;
                let profile = self.read_profile(&workspace)?;
                let vars = workspace.vars(&self.cli_vars()?)?;
                let vars = Vars::read(&Workspace::render_vars(vars, &profile.jinja_target())?)?;
                let connection = connect(&profile, access)?;
                let manifest = match path {
                    Some(path) => Manifest::read(path)?,
                    None => with_spinner("dbt parse", || runner.insert(self.runner()?).parse())?,
                };
                (project_of(manifest, profile.target, vars)?, connection)
            }
        };
        let mut warehouse = Warehouse::new(connection, project.target.dialect);
        warehouse.verbose = self.verbose;
        let new_runner = &|| self.runner();
        let dbt = Box::new(DbtCommand { project: &project, runner, new_runner });
        work(&mut Session { project: &project, warehouse, dbt })
    }

    /// The project's folder and `dbt_project.yml`, which need neither a profile nor dbt.
    pub fn workspace(&self) -> Result<Workspace> {
        Workspace::open(Workspace::locate(self.project_dir.as_deref())?)
    }

    fn runner(&self) -> Result<Runner> {
        let workspace = self.workspace()?;
        let target_dir = match env_option("TARGET_PATH") {
            Some(dir) => dir,
            None => {
                workspace.setting("target-path", &self.cli_vars()?).ok().flatten().unwrap_or("target".into())
            }
        };
        Runner::new(Invocation {
            secrets: Secrets::of(&self.read_profile(&workspace)?.fields),
            profiles_dir: Profile::locate(self.profiles_dir.as_deref(), &workspace.dir)?,
            target_dir: workspace.dir.join(target_dir),
            project_dir: workspace.dir,
            profile: self.profile.clone(),
            target: self.target.first().cloned(),
            vars: self.vars.clone(),
        })
    }

    pub(super) fn cli_vars(&self) -> Result<Map<String, Value>> {
        let Some(text) = &self.vars else { return Ok(Map::new()) };
        match yaml::parse(text).context("could not read --vars")? {
            Value::Object(vars) => Ok(vars),
            _ => bail!("--vars should be a YAML dictionary, such as '{{bronze_backup_days: 3}}'"),
        }
    }

    fn target_name(&self) -> Option<String> {
        self.target.first().cloned().or_else(|| env_option("TARGET"))
    }

    fn read_profile(&self, workspace: &Workspace) -> Result<Profile> {
        let cli_vars = self.cli_vars()?;
        let name = match self.profile.clone().or_else(|| env_option("PROFILE")) {
            Some(name) => name,
            None => workspace
                .setting("profile", &cli_vars)?
                .context("dbt_project.yml names no profile. Add one there, or pass --profile")?,
        };
        let dir = Profile::locate(self.profiles_dir.as_deref(), &workspace.dir)?;
        Profile::read(&dir, &name, self.target_name().as_deref(), &cli_vars)
    }

    /// A manifest is enough. The project's vars and the target's name count where they can be read:
    /// offline they can only soften a refusal, so doing without them is safe.
    fn offline_project(&self, manifest: Manifest) -> Result<Project> {
        let adapter = manifest.adapter_type();
        let adapter =
            adapter.context("the manifest names no adapter_type. Write a new one with `dbt parse`")?;
        let cli_vars = self.cli_vars()?;
        let workspace = self.workspace().ok();
        let profile = workspace.as_ref().and_then(|workspace| self.read_profile(workspace).ok());
        let name = profile.as_ref().map(|profile| profile.target.name.clone()).or_else(|| self.target_name());
        let target = Target {
            name: name.unwrap_or_else(|| "default".to_owned()),
            dialect: Dialect::of_adapter(adapter)?,
            database: String::new(),
            schema: String::new(),
        };
        let named_only = || Map::from_iter([("name".to_owned(), target.name.as_str().into())]);
        let jinja_target = profile.as_ref().map_or_else(named_only, Profile::jinja_target);
        let of_project = workspace.and_then(|workspace| {
            Workspace::render_vars(workspace.vars(&cli_vars).ok()?, &jinja_target).ok()
        });
        let vars = of_project.map_or_else(|| Workspace::render_vars(cli_vars, &jinja_target), Ok)?;
        project_of(manifest, target, Vars::read(&vars)?)
    }
}

fn project_of(manifest: Manifest, target: Target, vars: Vars) -> Result<Project> {
    if let Some(adapter) = manifest.adapter_type() {
        ensure!(
            adapter == target.dialect.capabilities().adapter,
            "the manifest was made for {adapter}, which is not the type of target {}. \
             Leave out --manifest, or choose another --target",
            target.name
        );
    }
    Ok(manifest.into_project(target, vars))
}

fn connect(profile: &Profile, access: Access) -> Result<Box<dyn Connection>> {
    if access == Access::Offline {
        return Ok(Box::new(Offline));
    }
    if let Some(direct) = profile.target.dialect.connect(&profile.fields).context(profile.place.clone())? {
        return Ok(direct);
    }
    Ok(Box::new(Host::new(programs::python, profile.fields.clone(), access == Access::Read)))
}

struct Offline;

impl Connection for Offline {
    fn execute(&mut self, _sql: &str) -> Result<Rows> {
        bail!("this needs the warehouse. Leave out --offline")
    }
}
