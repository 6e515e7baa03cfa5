//! Which target a manifest was made for. dbt does not say, so the plugin notes it in the metadata.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::Profile;
use crate::project::settings::PROJECT_VARS;
use crate::project::{Node, Project};
use crate::text;

pub const REMEDY: &str = "Leave out --manifest, or give each target a manifest of its own, from \
                          dbt parse --target NAME --target-path target/NAME";

/// Written by `origin.py`.
#[derive(Deserialize)]
pub struct Origin {
    profile: String,
    pub target: String,
    database: String,
    schema: String,
    /// A digest of each var, and of each environment variable that the project read. Secrets have none.
    vars: BTreeMap<String, Option<String>>,
    environment: BTreeMap<String, Option<String>>,
}

impl Origin {
    pub fn check_target(&self, named: &str) -> Result<()> {
        ensure!(
            self.target == named,
            "the manifest was made for target {}, not {named}. {REMEDY}",
            self.target
        );
        Ok(())
    }

    /// Fails for another target. One name can stand for several, so this gives what else has changed since.
    pub fn compare(&self, profile: &Profile, vars: &Map<String, Value>) -> Result<Vec<String>> {
        self.check_target(&profile.target.name)?;
        let mut changed = Vec::new();
        for (part, then, now) in [
            ("profile", &self.profile, &profile.name),
            ("database", &self.database, &profile.target.database),
            ("schema", &self.schema, &profile.target.schema),
        ] {
            if then != now {
                changed.push(format!("the {part} {then}"));
            }
        }
        let added = vars.keys().filter(|name| !self.vars.contains_key(*name));
        let edited = self.vars.iter().filter(|(name, then)| differs(then, vars.get(*name).cloned()));
        for name in added.chain(edited.map(|(name, _)| name)) {
            if !PROJECT_VARS.iter().any(|(ours, _)| ours == name) {
                changed.push(format!("another value of the var {name}"));
            }
        }
        for (name, then) in &self.environment {
            if differs(then, std::env::var(name).ok().map(Value::from)) {
                changed.push(format!("another value of the environment variable {name}"));
            }
        }
        Ok(changed)
    }
}

fn differs(digest: &Option<String>, value: Option<Value>) -> bool {
    let mut value = value.unwrap_or_default();
    value.sort_all_objects();
    digest.as_ref().is_some_and(|digest| *digest != text::digest(&value.to_string()))
}

/// Fails unless the nodes that both have name the same tables, with the same settings on each source.
pub fn check_against_parse(given: &Project, parsed: &Project) -> Result<()> {
    let target = &parsed.target.name;
    let table = |node: &Node| parsed.relation(node).ok();
    for (id, node) in &given.nodes {
        let Some(fresh) = parsed.nodes.get(id) else { continue };
        if let (Some(then), Some(now)) = (table(node), table(fresh)) {
            ensure!(
                then == now,
                "the manifest was made for another target, or is out of date: {} is {then} in it, and {now} \
                 on target {target}. {REMEDY}",
                node.label()
            );
        }
        ensure!(
            node.source_name.is_none() || node.source_role().ok() == fresh.source_role().ok(),
            "the manifest was made for another target, or is out of date: {} has other bronze_ settings on \
             target {target}. {REMEDY}",
            node.label()
        );
    }
    Ok(())
}
