//! Whether the models have the two hooks, in `dbt_project.yml`, their YAML or their own file.

use super::resources::Resource;
use super::{Document, Report, Severity, levels};
use crate::dbt::outline::{Entry, Item};
use crate::project::{self, own_table};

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

    /// The names that lead to each level that has this hook, in the section `models`, say.
    pub fn levels<'a>(self, project: &'a Item, section: &str) -> Vec<Vec<&'a str>> {
        let all = levels::all(project.get(section));
        all.into_iter().filter(|(_, level)| self.is_at(level)).map(|(path, _)| path).collect()
    }

    fn is_named(self, entry: &Entry) -> bool {
        entry.key.trim_start_matches('+').trim().replace('_', "-") == self.config
    }

    fn is_at(self, level: &Item) -> bool {
        self.entry(level).is_some_and(|entry| entry.value.mentions(self.macro_name))
    }

    fn is_on(self, resource: &Resource) -> bool {
        let hooks = resource.hooks(&self.config.replace('-', "_"));
        resource.code.contains(self.macro_name) || hooks.iter().any(|(sql, _)| sql.contains(self.macro_name))
    }
}

pub fn check(project: &Document, models: &[Resource], report: &mut Report) {
    let package = project.root.name();
    let top = project.root.entry("models").or(project.root.entry("name"));
    let span = top.map_or(0..0, |entry| entry.key_span.clone());
    let mut lacking = Vec::new();
    for model in models {
        let missing: Vec<Hook> = [GUARD, RECORD].into_iter().filter(|hook| !hook.is_on(model)).collect();
        report.hooked_models += usize::from(missing.len() < 2);
        if missing.is_empty() {
            check_order(model, report);
        }
        // A project may adopt the hooks a folder at a time, but one is no use without the other.
        if missing.len() == 1 || model.code.contains("bronzeguard.read(") {
            lacking.extend(missing.into_iter().map(|hook| (hook, Some(&model.name))));
        }
    }
    let absent = absent_from(&project.root, "models");
    if report.hooked_models == 0 && !absent.is_empty() {
        lacking = absent.into_iter().map(|hook| (hook, None)).collect();
    }
    for (hook, model) in lacking {
        let message = format!(
            "the {config} is missing. Run bronzeguard init, or add +{config}: \"{}\" under models.{package}.",
            hook.sql(),
            config = hook.config
        );
        report.add(project.file, &span, Severity::Error, &message).extend(model.cloned());
    }
}

/// These only warn, so that a project which guards its models alone still passes.
pub fn check_snapshots(project: &Document, snapshots: &[Resource], report: &mut Report) {
    report.snapshots = snapshots.len();
    let top = project.root.entry("snapshots").or(project.root.entry("name"));
    let span = top.map_or(0..0, |entry| entry.key_span.clone());
    for snapshot in snapshots {
        let missing: Vec<Hook> = [GUARD, RECORD].into_iter().filter(|hook| !hook.is_on(snapshot)).collect();
        report.hooked_snapshots += usize::from(missing.len() < 2);
        if !snapshot.is_enabled() || !snapshot.wants_guard() {
            continue;
        }
        for hook in missing {
            let message = format!(
                "the snapshot's {config} is missing. Run bronzeguard init, or add +{config}: \"{}\" under snapshots.{}.",
                hook.sql(),
                project.root.name(),
                config = hook.config
            );
            report.add(project.file, &span, Severity::Warning, &message).push(snapshot.name.clone());
        }
    }
}

/// `record()` judges the table as it finds it, so it must come after whatever else writes there.
fn check_order(model: &Resource, report: &mut Report) {
    let materialized = model.config("materialized").and_then(|config| config.value.as_str());
    if !model.is_enabled() || !model.wants_guard() || materialized.is_none_or(project::is_stateless) {
        return;
    }
    let hooks = model.hooks("post_hook");
    let Some(last) = hooks.iter().rposition(|(sql, _)| sql.contains(RECORD.macro_name)) else { return };
    for (sql, config) in &hooks[last + 1..] {
        if own_table::writes(sql, None, &model.name).iter().any(|write| write.is_certain) {
            let message = format!(
                "this post-hook writes the model's own table after record() has judged it. Add \"{}\" after it too: \
                 only the last call acts.",
                RECORD.sql()
            );
            report.warn_at(config, &message, &model.name);
        }
    }
}

/// The hooks that `dbt_project.yml` has at no level of a section.
pub fn absent_from(project: &Item, section: &str) -> Vec<Hook> {
    [GUARD, RECORD].into_iter().filter(|hook| hook.levels(project, section).is_empty()).collect()
}
