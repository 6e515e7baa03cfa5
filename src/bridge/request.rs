//! What the plugin says about the running dbt.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::project::settings::Meta;
use crate::project::{Node, Project, Target, Vars};
use crate::run::DbtRun;
use crate::warehouse::Dialect;
use crate::warehouse::compile_time::Sent;

/// A statement that a model sends while it is compiled for a rehearsal. It needs no project.
#[derive(Deserialize)]
pub struct CompileTimeRequest {
    pub adapter: String,
    pub sql: String,
    pub sent: Sent,
}

#[derive(Deserialize)]
pub struct HookRequest {
    pub action: String,
    /// The macro's own arguments.
    pub details: Value,
    pub project: LiveProject,
    #[serde(default)]
    pub options: Options,
    /// What an earlier hook has said that this one would recall.
    #[serde(default)]
    pub recalled: Option<BTreeMap<String, Value>>,
    pub in_transaction: bool,
    pub run: DbtRun,
}

#[derive(Deserialize)]
pub struct LiveProject {
    name: String,
    target: LiveTarget,
    vars: Meta,
    nodes: BTreeMap<String, Node>,
    /// The tables of another environment that `--defer` puts in place of this one's, by unique id.
    #[serde(default)]
    deferred: BTreeMap<String, String>,
    #[serde(default)]
    has_default_selector: bool,
    #[serde(default)]
    disabled: BTreeSet<String>,
}

#[derive(Deserialize)]
struct LiveTarget {
    name: String,
    #[serde(rename = "type")]
    adapter: String,
    database: String,
    schema: String,
}

/// What a second dbt needs in order to see the same project.
#[derive(Default, Deserialize)]
pub struct Options {
    pub project_dir: PathBuf,
    pub profiles_dir: PathBuf,
    pub target_dir: PathBuf,
    pub profile: String,
    pub vars: Map<String, Value>,
}

impl LiveProject {
    pub fn into_project(self) -> Result<Project> {
        let LiveTarget { name, adapter, database, schema } = self.target;
        let mut project = Project {
            name: self.name,
            target: Target { name, dialect: Dialect::of_adapter(&adapter)?, database, schema },
            vars: Vars::read(&self.vars)?,
            nodes: self.nodes,
            other_nodes: None,
            disabled: self.disabled,
            has_default_selector: self.has_default_selector,
            macros: BTreeMap::new(),
        };
        project.defer(self.deferred);
        Ok(project)
    }
}
