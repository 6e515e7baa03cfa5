//! The arguments that every command shares, and the session that they describe.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::{Map, Value};

use super::dbt_command::{DbtCommand, with_spinner};
use super::{output, targets};
use crate::app::{Level, Session};
use crate::dbt::manifest::Manifest;
use crate::dbt::{Invocation, Jinja, Profile, Runner, Workspace, environment, origin, programs, yaml};
use crate::project::settings::PROJECT_VARS;
use crate::project::{Project, Target, Vars};
use crate::setup::package;
use crate::warehouse::handover::{self, Handover};
use crate::warehouse::host::Host;
use crate::warehouse::{Connection, Dialect, Rows, Secrets, Warehouse};
use crate::{lint, text};

#[derive(Args, Clone, Debug, Default)]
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
    /// The dbt target. Repeat it, or give a pattern such as 'client_*', on init, check, status, log, purge, ddl, clean and doctor
    #[arg(long, short, global = true, value_name = "NAME")]
    pub target: Vec<String>,
    /// dbt variables, as a YAML dictionary
    #[arg(long, global = true, value_name = "YAML")]
    pub vars: Option<String>,
    /// Use this manifest instead of parsing the project. It must have been made for the same target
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
    /// As `Write`, but a database file that is not there is not created.
    Trial,
}

impl ProjectArgs {
    /// Runs `work` on the one target that the arguments name.
    pub fn with_session<T>(&self, access: Access, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        ensure!(self.is_one_target(), "this command takes one --target. Run it once for each");
        let (mut runner, mut compute) = (None, None);
        let (project, connection): (_, Box<dyn Connection>) = match (&self.manifest, access) {
            (Some(path), Access::Offline) => {
                (self.offline_project(Manifest::read(path)?)?, Box::new(Offline))
            }
            _ => {
                let workspace = self.workspace()?;
                let profile = self.read_profile(&workspace, self.target_name().as_deref())?;
                compute = profile.fields.get("warehouse").and_then(text::of_scalar);
                let connection = connect(&profile, access)?;
                (self.project(&workspace, &profile, &mut runner)?, connection)
            }
        };
        let mut warehouse = Warehouse::new(connection, project.target.dialect);
        warehouse.verbose = self.verbose;
        warehouse.compute = compute;
        let new_runner = &|| self.runner();
        let new_jinja = &|| {
            let workspace = self.workspace()?;
            let target = self.read_profile(&workspace, self.target_name().as_deref())?.jinja_target();
            Ok(Jinja::new(workspace.vars(&self.cli_vars()?)?).with_target(&target))
        };
        let dbt = Box::new(DbtCommand { project: &project, runner, new_runner, new_jinja });
        work(&mut Session { project: &project, warehouse, dbt })
    }

    /// The project's folder and `dbt_project.yml`, which need neither a profile nor dbt.
    pub fn workspace(&self) -> Result<Workspace> {
        Workspace::open(Workspace::locate(self.project_dir.as_deref())?)
    }

    /// From `dbt parse`, or from `--manifest` once that is known to be this target's.
    fn project(
        &self,
        workspace: &Workspace,
        profile: &Profile,
        runner: &mut Option<Runner>,
    ) -> Result<Project> {
        let cli_vars = self.cli_vars()?;
        let all_vars = workspace.vars(&cli_vars)?;
        check_scopes(&all_vars, workspace.setting("name", &cli_vars)?, &cli_vars)?;
        let vars = Vars::read(&Workspace::render_vars(all_vars, &profile.jinja_target())?)?;
        let mut parse = || {
            let manifest = with_spinner("dbt parse", || runner.insert(self.runner()?).parse())?;
            project_of(manifest, profile.target.clone(), vars.clone())
        };
        let Some(path) = &self.manifest else { return parse() };
        let manifest = Manifest::read(path)?;
        let origin = manifest.origin();
        let project = project_of(manifest, profile.target.clone(), vars.clone())?;
        let doubt = match &origin {
            None => "the manifest does not say which target it was made for".to_owned(),
            Some(origin) => match origin.compare(profile, &workspace.written_vars(&cli_vars))?.as_slice() {
                [] => return Ok(project),
                changed => format!("the manifest was made with {}", text::some_of(changed)),
            },
        };
        let mut nodes = project.nodes.values().chain(project.other_nodes.iter().flatten());
        match parse() {
            Ok(parsed) => origin::check_against_parse(&project, &parsed)?,
            // A hosted dbt's manifest may be used where there is no dbt to ask.
            Err(_) if origin.is_none() && nodes.any(|node| node.is_in_schema_of(&profile.target)) => {
                let warning =
                    format!("{doubt}, and dbt parse did not run. Its schema is that of {}", profile.place);
                output::log(Level::Warning, &warning);
            }
            Err(error) => bail!(
                "{doubt}, and dbt could not confirm that it fits {}. {}. The cause: {error:#}",
                profile.place,
                origin::REMEDY
            ),
        }
        Ok(project)
    }

    /// One more session on the target, with `fields` in place of the profile's.
    pub(super) fn connect_with(&self, fields: Map<String, Value>) -> Result<Box<dyn Connection>> {
        let mut profile = self.read_profile(&self.workspace()?, self.target_name().as_deref())?;
        profile.fields.extend(fields);
        connect(&profile, Access::Write)
    }

    pub(super) fn runner(&self) -> Result<Runner> {
        let workspace = self.workspace()?;
        let target_dir = match environment::option("TARGET_PATH") {
            Some(dir) => dir,
            None => {
                workspace.setting("target-path", &self.cli_vars()?).ok().flatten().unwrap_or("target".into())
            }
        };
        Runner::new(Invocation {
            secrets: Secrets::of(&self.read_profile(&workspace, self.target_name().as_deref())?.fields),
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
        self.target.first().cloned().or_else(|| environment::option("TARGET"))
    }

    /// A target's own name may look like a pattern.
    fn is_one_target(&self) -> bool {
        let is_named = |name| self.target_names().is_ok_and(|names| names.contains(name));
        !targets::are_several(self) || matches!(self.target.as_slice(), [name] if is_named(name))
    }

    /// Every target of the profile.
    pub(super) fn target_names(&self) -> Result<Vec<String>> {
        let (dir, name) = self.locate_profile(&self.workspace()?)?;
        Profile::target_names(&dir, &name)
    }

    /// What to call the one target in a report, even if its profile cannot be read.
    pub(super) fn target_label(&self) -> String {
        let of_profile = || {
            let (dir, name) = self.locate_profile(&self.workspace()?)?;
            Profile::default_target(&dir, &name, &self.cli_vars()?)
        };
        self.target_name().or_else(|| of_profile().ok()).unwrap_or_else(|| "default".to_owned())
    }

    fn read_profile(&self, workspace: &Workspace, target: Option<&str>) -> Result<Profile> {
        let (dir, name) = self.locate_profile(workspace)?;
        Profile::read(&dir, &name, target, &self.cli_vars()?)
    }

    /// The folder of `profiles.yml`, and the profile's name.
    fn locate_profile(&self, workspace: &Workspace) -> Result<(PathBuf, String)> {
        let cli_vars = self.cli_vars()?;
        let name = match self.profile.clone().or_else(|| environment::option("PROFILE")) {
            Some(name) => name,
            None => workspace
                .setting("profile", &cli_vars)?
                .context("dbt_project.yml names no profile. Add one there, or pass --profile")?,
        };
        Ok((Profile::locate(self.profiles_dir.as_deref(), &workspace.dir)?, name))
    }

    /// A manifest is enough. The project's vars and the target's name count where they can be read:
    /// offline they can only soften a refusal, so doing without them is safe.
    fn offline_project(&self, manifest: Manifest) -> Result<Project> {
        let adapter = manifest.adapter_type();
        let adapter =
            adapter.context("the manifest names no adapter_type. Write a new one with `dbt parse`")?;
        let cli_vars = self.cli_vars()?;
        let workspace = self.workspace().ok();
        let origin = manifest.origin();
        if let (Some(origin), Some(named)) = (&origin, self.target_name()) {
            origin.check_target(&named)?;
        }
        let named = self.target_name().or(origin.map(|origin| origin.target));
        let profile =
            workspace.as_ref().and_then(|workspace| self.read_profile(workspace, named.as_deref()).ok());
        let name = profile.as_ref().map(|profile| profile.target.name.clone()).or(named);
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

/// Vars under a package's name reach that package's models alone, and no command could follow their state.
fn check_scopes(
    vars: &Map<String, Value>,
    project: Option<String>,
    cli_vars: &Map<String, Value>,
) -> Result<()> {
    for (package, scoped) in vars.iter().filter(|(name, _)| Some(*name) != project.as_ref()) {
        for &(name, _) in PROJECT_VARS {
            if scoped[name].is_null() || cli_vars.contains_key(name) || vars.get(name) == Some(&scoped[name])
            {
                continue;
            }
            if package == package::NAME {
                output::log(Level::Warning, &lint::unseen_var(name));
            } else if matches!(name, "bronze_state_schema" | "bronze_control_table") {
                bail!(
                    "the var {name} is set under {package}, so that package's models have a state of their own, \
                     which no command would see. Move it directly under vars"
                );
            }
        }
    }
    Ok(())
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
    let dialect = profile.target.dialect;
    if access == Access::Trial && !dialect.capabilities().has_other_writers {
        connect(profile, Access::Read)?.execute("select 1")?;
    }
    let adapter = Host::new(programs::python, profile.fields.clone(), access == Access::Read);
    if handover::is_asked_for()? {
        return Ok(Box::new(adapter));
    }
    Ok(match dialect.connect(&profile.fields).context(profile.place.clone())? {
        Some(direct) => Box::new(Handover::new(direct, adapter)),
        None => Box::new(adapter),
    })
}

struct Offline;

impl Connection for Offline {
    fn execute(&mut self, _sql: &str) -> Result<Rows> {
        bail!("this needs the warehouse. Leave out --offline")
    }
}
