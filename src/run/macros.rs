//! The code of the project's macros, for what a hook or a model does through them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::Result;
use regex_lite::Regex;

use crate::project::Node;
use crate::project::model_code::{self, regex};
use crate::session::Dbt;

static JINJA: LazyLock<Regex> = LazyLock::new(|| regex(r"(?s)\{\{.*?\}\}|\{%.*?%\}"));
static CALL: LazyLock<Regex> = LazyLock::new(|| regex(r"(\w+)\s*\("));
/// Most hooks and models call nothing else, and dbt need not be asked about these.
const BUILT_IN: [&str; 7] = ["config", "env_var", "is_incremental", "read", "ref", "source", "var"];

/// That of the macros in a model's query, and not in its `config()`.
pub fn called_by_model(dbt: &mut dyn Dbt, node: &Node) -> Result<String> {
    called_by(dbt, &model_code::without_config(&node.reads.code).join(" "))
}

/// That of each macro which `code` calls, itself or through others. They are found by name, in any package.
pub fn called_by(dbt: &mut dyn Dbt, code: &str) -> Result<String> {
    let (mut seen, mut all) = (BTreeSet::from(BUILT_IN.map(str::to_owned)), String::new());
    let mut latest = code.to_owned();
    loop {
        let calls = JINJA.find_iter(&latest).flat_map(|jinja| CALL.captures_iter(jinja.as_str()));
        let names =
            Vec::from_iter(calls.map(|call| call[1].to_owned()).filter(|name| seen.insert(name.clone())));
        if names.is_empty() {
            return Ok(all);
        }
        let found = dbt.macro_code(&names)?.into_iter();
        let is_of_project =
            |id: &str| !["macro.dbt.", "macro.bronzeguard."].iter().any(|ours| id.starts_with(ours));
        latest = found.filter(|(id, _)| is_of_project(id)).map(|(_, code)| code + "\n").collect();
        all += &latest;
    }
}
