//! Whether the models have the two hooks, in `dbt_project.yml`, their YAML or their own file.

use std::collections::HashMap;

use super::{Document, File, Report, Severity, levels};
use crate::dbt::outline::{Entry, Item};
use crate::text;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Hook {
    pub config: &'static str,
    macro_name: &'static str,
}

pub const GUARD: Hook = Hook { config: "pre-hook", macro_name: "bronzeguard.guard" };
pub const RECORD: Hook = Hook { config: "post-hook", macro_name: "bronzeguard.record" };

impl Hook {
    pub fn sql(self) -> String {
        format!("{{{{ {}() }}}}", self.macro_name)
    }

    /// The entry that holds this kind of hook at one level of `dbt_project.yml`, however it is spelt.
    pub fn entry(self, level: &Item) -> Option<&Entry> {
        level.entries().iter().rfind(|entry| levels::config_name(entry).is_some() && self.is_named(entry))
    }

    /// The names that lead to each level under `models` that has this hook.
    pub fn levels(self, project: &Item) -> Vec<Vec<&str>> {
        let all = levels::all(project.get("models"));
        all.into_iter().filter(|(_, level)| self.is_at(level)).map(|(path, _)| path).collect()
    }

    fn is_named(self, entry: &Entry) -> bool {
        entry.key.trim_start_matches('+').trim().replace('_', "-") == self.config
    }

    fn is_at(self, level: &Item) -> bool {
        self.entry(level).is_some_and(|entry| entry.value.mentions(self.macro_name))
    }

    fn is_in(self, config: &Item) -> bool {
        config.entries().iter().any(|entry| self.is_named(entry) && entry.value.mentions(self.macro_name))
    }
}

pub fn check(project: &Document, properties: &[Document], models: &[File], report: &mut Report) {
    let package = project.root.name();
    let top = project.root.entry("models").or(project.root.entry("name"));
    let span = top.map_or(0..0, |entry| entry.key_span.clone());
    let configs = configs_by_file_name(properties);
    let mut lacking = Vec::new();
    for model in models {
        let file_name = model.path.rsplit('/').next().unwrap_or_default();
        let name = file_name.rsplit_once('.').map_or(file_name, |(name, _)| name);
        let levels = levels::along(&project.root, "models", model, &[name]);
        let has = |hook: Hook| {
            levels.iter().any(|level| hook.is_at(level))
                || configs.get(name).into_iter().flatten().any(|config| hook.is_in(config))
                || model.text.contains(hook.macro_name)
        };
        let missing: Vec<Hook> = [GUARD, RECORD].into_iter().filter(|hook| !has(*hook)).collect();
        report.hooked_models += usize::from(missing.len() < 2);
        // A project may adopt the hooks a folder at a time, but one is no use without the other.
        if missing.len() == 1 || model.text.contains("bronzeguard.read(") {
            lacking.extend(missing.into_iter().map(|hook| (hook, Some(name))));
        }
    }
    let absent = absent_from(&project.root);
    if report.hooked_models == 0 && !absent.is_empty() {
        lacking = absent.into_iter().map(|hook| (hook, None)).collect();
    }
    for (hook, model) in lacking {
        let message = format!(
            "the {config} is missing. Run bronzeguard init, or add +{config}: \"{}\" under models.{package}.",
            hook.sql(),
            config = hook.config
        );
        report.add(project.file, &span, Severity::Error, &message).extend(model.map(str::to_owned));
    }
}

/// The hooks that `dbt_project.yml` has at no level.
pub fn absent_from(project: &Item) -> Vec<Hook> {
    [GUARD, RECORD].into_iter().filter(|hook| hook.levels(project).is_empty()).collect()
}

fn configs_by_file_name<'a>(properties: &'a [Document]) -> HashMap<String, Vec<&'a Item>> {
    let mut configs: HashMap<String, Vec<&Item>> = HashMap::new();
    for model in properties.iter().flat_map(|document| document.root.list("models")) {
        configs.entry(model.name()).or_default().extend(model.get("config"));
        for version in model.list("versions") {
            let number = version.get("v").and_then(|number| text::of_scalar(&number.value()));
            let usual = format!("{}_v{}", model.name(), number.unwrap_or_default());
            let file_name = version.get("defined_in").and_then(Item::text).map_or(usual, str::to_owned);
            let own = [model, version].into_iter().filter_map(|item| item.get("config"));
            configs.entry(file_name).or_default().extend(own);
        }
    }
    configs
}
