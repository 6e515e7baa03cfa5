//! Each model's and snapshot's configs, from `dbt_project.yml`, its YAML and its own file, with where each is written.

use std::collections::HashMap;
use std::ops::Range;

use regex_lite::Regex;
use serde_json::Value;

use super::{Document, File, levels};
use crate::dbt::outline::{Entry, Item};
use crate::project::model_code;
use crate::text;

pub struct Resource<'a> {
    pub name: String,
    pub file: &'a File,
    pub code: &'a str,
    /// In the order that dbt applies them.
    configs: Vec<Config<'a>>,
    /// Its file may set configs that cannot be read from it.
    pub hides_configs: bool,
}

pub struct Config<'a> {
    /// Without a plus, and with underscores for dashes.
    key: String,
    /// An expression that is no literal is given as the text `{{ expression }}`.
    pub value: Value,
    pub file: &'a File,
    pub span: Range<usize>,
}

pub fn models<'a>(
    project: &Document<'a>,
    properties: &[Document<'a>],
    files: &'a [File],
) -> Vec<Resource<'a>> {
    let described = configs_by_file_name(properties);
    let mut models = Vec::new();
    for file in files {
        let mut model = Resource::new(project, "models", file, &[file.stem()]);
        for (file, config) in described.get(&model.name).into_iter().flatten() {
            model.add_yaml(file, config.entries());
        }
        model.add_code(0..file.text.len());
        models.push(model);
    }
    models
}

/// Those in `{% snapshot %}` blocks, and those that YAML defines by a `relation`.
pub fn snapshots<'a>(
    project: &Document<'a>,
    properties: &[Document<'a>],
    files: &'a [File],
) -> Vec<Resource<'a>> {
    let described = || {
        properties.iter().flat_map(|each| each.root.list("snapshots").iter().map(|item| (each.file, item)))
    };
    let block = Regex::new(r"(?s)\{#.*?#\}|\{%-?\s*snapshot\s+(\w+)\s*-?%\}(.*?)\{%-?\s*endsnapshot")
        .expect("the pattern is a valid constant");
    let mut found = Vec::new();
    for file in files {
        for captures in block.captures_iter(&file.text) {
            if let (Some(name), Some(code)) = (captures.get(1), captures.get(2)) {
                found.push((
                    Resource::new(project, "snapshots", file, &[file.stem(), name.as_str()]),
                    code.range(),
                ));
            }
        }
    }
    for (file, item) in described().filter(|(_, item)| item.get("relation").is_some()) {
        found.push((Resource::new(project, "snapshots", file, &[&item.name()]), 0..0));
    }
    let mut snapshots = Vec::new();
    for (mut snapshot, code) in found {
        for (file, item) in described() {
            if item.name() == snapshot.name {
                snapshot.add_yaml(file, item.get("config").map_or(&[][..], Item::entries));
            }
        }
        snapshot.add_code(code);
        snapshots.push(snapshot);
    }
    snapshots
}

impl<'a> Resource<'a> {
    /// With the configs that it inherits from under `section`. The last of `names` is its own.
    fn new(project: &Document<'a>, section: &str, file: &'a File, names: &[&str]) -> Self {
        let name = names.last().copied().unwrap_or_default().to_owned();
        let mut resource = Self { name, file, code: "", configs: Vec::new(), hides_configs: false };
        for level in levels::along(&project.root, section, file, names) {
            let entries = level.entries().iter().filter(|entry| levels::config_name(entry).is_some());
            resource.add_yaml(project.file, entries);
        }
        resource
    }

    fn add_yaml<'e>(&mut self, file: &'a File, entries: impl IntoIterator<Item = &'e Entry>) {
        for entry in entries {
            let key = entry.key.trim_start_matches('+').trim().replace('-', "_");
            self.configs.push(Config { key, value: entry.value.value(), file, span: entry.key_span.clone() });
        }
    }

    fn add_code(&mut self, part: Range<usize>) {
        self.code = &self.file.text[part.clone()];
        self.hides_configs = model_code::may_hide_config(self.code);
        for call in model_code::calls(self.code).iter().filter(|call| call.name == "config") {
            let start = part.start + call.offset;
            let mut add = |key: &str, value: Value| {
                let span = start..start + call.name.len();
                self.configs.push(Config { key: key.replace('-', "_"), value, file: self.file, span });
            };
            for &(name, written) in &call.arguments {
                match (name, model_code::literal(written)) {
                    (Some(name), value) => add(name, value.unwrap_or(format!("{{{{ {written} }}}}").into())),
                    (None, Some(Value::Object(all))) => {
                        all.into_iter().for_each(|(key, value)| add(&key, value))
                    }
                    (None, _) => self.hides_configs = true,
                }
            }
        }
    }

    /// The one that wins.
    pub fn config(&self, key: &str) -> Option<&Config<'a>> {
        self.configs.iter().rfind(|config| config.key == key)
    }

    pub fn is_enabled(&self) -> bool {
        self.config("enabled").is_none_or(|enabled| enabled.value != false)
    }

    /// Whether no `meta` that it inherits switches the guard off.
    pub fn wants_guard(&self) -> bool {
        let metas = self.configs.iter().filter(|config| config.key == "meta");
        let setting = metas.filter_map(|meta| meta.value.get("bronze_guard")).next_back();
        setting.is_none_or(|value| *value != false && value.as_str() != Some("false"))
    }

    /// The SQL of each `pre_hook` or `post_hook`, in the order that they run. These add up over the levels.
    pub fn hooks(&self, key: &str) -> Vec<(&str, &Config<'a>)> {
        let mut hooks = Vec::new();
        for config in self.configs.iter().filter(|config| config.key == key) {
            for hook in config.value.as_array().map_or(std::slice::from_ref(&config.value), Vec::as_slice) {
                hooks.extend(hook.get("sql").unwrap_or(hook).as_str().map(|sql| (sql, config)));
            }
        }
        hooks
    }
}

impl Config<'_> {
    pub fn is_jinja(&self) -> bool {
        let written = self.value.to_string();
        written.contains("{{") || written.contains("{%")
    }
}

fn configs_by_file_name<'a, 'd>(
    properties: &'d [Document<'a>],
) -> HashMap<String, Vec<(&'a File, &'d Item)>> {
    let mut configs: HashMap<String, Vec<_>> = HashMap::new();
    for document in properties {
        let config_of = |item: &'d Item| Some((document.file, item.get("config")?));
        for model in document.root.list("models") {
            configs.entry(model.name()).or_default().extend(config_of(model));
            for version in model.list("versions") {
                let number = version.get("v").and_then(|number| text::of_scalar(&number.value()));
                let usual = format!("{}_v{}", model.name(), number.unwrap_or_default());
                let file_name = version.get("defined_in").and_then(Item::text).map_or(usual, str::to_owned);
                configs
                    .entry(file_name)
                    .or_default()
                    .extend([model, version].into_iter().filter_map(config_of));
            }
        }
    }
    configs
}
