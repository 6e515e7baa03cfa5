//! `manifest.json`, of which only the graph and the code are kept: compiled SQL, columns and docs are passed over.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::{Result, anyhow};
use regex_lite::{Captures, Regex};
use serde::de::{self, DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::origin::Origin;
use crate::project::{Node, OtherNode, Project, ResourceType, Target, Vars};

pub(super) const FILE: &str = "manifest.json";
const MAX_MEGABYTES: u64 = 1024;
/// The parser's own limit. It passes over what we do not read without recursing.
const MAX_DEPTH: usize = 128;
const HOLDS_ROWS: [&str; 4] = ["model.", "source.", "snapshot.", "seed."];

#[derive(Deserialize)]
#[serde(expecting = "an object with metadata, nodes and sources")]
pub struct Manifest {
    metadata: Metadata,
    nodes: Section,
    sources: Section,
    exposures: Option<Section>,
    metrics: Option<Section>,
    semantic_models: Option<Section>,
    saved_queries: Option<Section>,
    unit_tests: Option<Section>,
    functions: Option<Section>,
    selectors: Option<BTreeMap<String, Value>>,
    macros: Option<BTreeMap<String, Macro>>,
    disabled: Option<BTreeMap<String, serde::de::IgnoredAny>>,
}

#[derive(Deserialize)]
struct Macro {
    macro_sql: Option<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Metadata {
    project_name: Option<String>,
    adapter_type: Option<String>,
    #[serde(default)]
    env: Value,
}

impl Manifest {
    /// The file, or the folder that holds it, as dbt's `--state` takes.
    pub fn read(path: &Path) -> Result<Self> {
        let path = if path.is_dir() { &path.join(FILE) } else { path };
        let manifest: Self = parse(path)?;
        // A model that has lost an input would be judged by the others alone.
        for (id, node) in &manifest.nodes.nodes {
            for input in node.depends_on.nodes.iter().filter(|input| holds_rows(input)) {
                if !manifest.nodes.nodes.contains_key(input) && !manifest.sources.nodes.contains_key(input) {
                    return Err(unusable(path, &format!("{id} reads {input}, which is not in it")));
                }
            }
        }
        Ok(manifest)
    }

    pub fn adapter_type(&self) -> Option<&str> {
        self.metadata.adapter_type.as_deref()
    }

    /// `None` if dbt made it without the plugin.
    pub fn origin(&self) -> Option<Origin> {
        serde_json::from_str(self.metadata.env["bronzeguard"].as_str()?).ok()
    }

    pub fn into_project(self, target: Target, vars: Vars) -> Project {
        let Self { exposures, metrics, semantic_models, saved_queries, unit_tests, functions, .. } = self;
        let optional = [exposures, metrics, semantic_models, saved_queries, unit_tests, functions];
        let mut all = self.nodes;
        for section in optional.into_iter().flatten().chain([self.sources]) {
            // `append` would copy the whole map.
            all.nodes.extend(section.nodes);
            all.others.extend(section.others);
        }
        let is_default = |selector: &Value| !matches!(selector["default"], Value::Null | Value::Bool(false));
        Project {
            name: self.metadata.project_name.unwrap_or_default(),
            target,
            vars,
            nodes: all.nodes,
            other_nodes: Some(all.others),
            disabled: self.disabled.unwrap_or_default().into_keys().collect(),
            macros: self
                .macros
                .into_iter()
                .flatten()
                .filter_map(|(id, each)| Some((id, each.macro_sql?)))
                .collect(),
            has_default_selector: self.selectors.unwrap_or_default().values().any(is_default),
        }
    }
}

/// The SQL of each node that `dbt compile` compiled, by unique id.
pub(super) fn compiled_code(path: &Path) -> Result<BTreeMap<String, String>> {
    #[derive(Deserialize)]
    struct File {
        nodes: BTreeMap<String, Compiled>,
    }
    #[derive(Deserialize)]
    struct Compiled {
        compiled_code: Option<String>,
    }

    let File { nodes } = parse(path)?;
    Ok(nodes.into_iter().filter_map(|(id, node)| Some((id, node.compiled_code?))).collect())
}

fn parse<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = super::read_text(path, MAX_MEGABYTES)?;
    let parsed = serde_json::from_str(&text).or_else(|error| match without_infinities(&text) {
        Some(text) => serde_json::from_str(&text),
        None => Err(error),
    });
    parsed.map_err(|error| {
        let cause = match error.to_string() {
            cause if cause.starts_with("recursion limit") => {
                format!("it is nested deeper than the limit of {MAX_DEPTH} levels")
            }
            // Inside a node the error has been rewrapped, so only its text tells.
            cause if cause.contains("EOF while parsing") => "it ends too soon".to_owned(),
            cause => cause,
        };
        unusable(path, &cause)
    })
}

/// dbt writes YAML's `.inf` and `.nan` as Python does, which is not JSON. `None` if there are none.
fn without_infinities(text: &str) -> Option<String> {
    if !text.contains("Infinity") && !text.contains("NaN") {
        return None;
    }
    let token = Regex::new(r#"("(?:[^"\\]|\\.)*")|-?Infinity|NaN"#).ok()?;
    let replacement = |found: &Captures| found.get(1).map_or("null", |text| text.as_str()).to_owned();
    Some(token.replace_all(text, replacement).into_owned())
}

fn unusable(path: &Path, cause: &str) -> anyhow::Error {
    anyhow!("{} is not a usable dbt manifest: {cause}. Write a new one with `dbt parse`", path.display())
}

fn holds_rows(id: &str) -> bool {
    HOLDS_ROWS.iter().any(|kind| id.starts_with(kind))
}

/// A map by unique id. The id tells what a node is before any of it is read.
#[derive(Default)]
struct Section {
    nodes: BTreeMap<String, Node>,
    others: Vec<Node>,
}

impl<'de> Deserialize<'de> for Section {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Section {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("nodes by unique id")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(id) = entries.next_key::<String>()? {
            let named = |error| de::Error::custom(format!("{id}: {error}"));
            if !holds_rows(&id) {
                self.others.extend(entries.next_value::<OtherNode>().map_err(named)?.into_node());
                continue;
            }
            let mut node: Node = entries.next_value().map_err(named)?;
            node.add_macros_that_dbt_2_omits();
            // Such a node would never be checked, and that must not look like a pass.
            if node.unique_id != id || node.resource_type == ResourceType::Other {
                return Err(de::Error::custom(format!("{id} lacks its unique_id or resource_type")));
            }
            self.nodes.insert(id, node);
        }
        Ok(self)
    }
}
