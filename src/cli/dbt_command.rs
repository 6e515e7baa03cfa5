//! dbt as the command line reaches it: a subprocess, started only when it is needed.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use super::output;
use crate::app::{Dbt, Level};
use crate::dbt::{Jinja, Runner, hook_sql};
use crate::project::selection::Selection;
use crate::project::{Node, Project};
use crate::run::macros;
use crate::session::{CompiledModel, HooksToRender};

pub struct DbtCommand<'a> {
    pub project: &'a Project,
    pub runner: Option<Runner>,
    pub new_runner: &'a dyn Fn() -> Result<Runner>,
    /// With the project's vars and its target.
    pub new_jinja: &'a dyn Fn() -> Result<Jinja>,
}

impl DbtCommand<'_> {
    fn runner(&mut self) -> Result<&Runner> {
        let runner = self.runner.take().map_or_else(self.new_runner, Ok)?;
        Ok(self.runner.insert(runner))
    }

    fn render(&mut self, model: &Node, hooks: &[String]) -> Result<Vec<Vec<String>>> {
        let jinja = (self.new_jinja)()?;
        let render = |hook: &String| {
            let macros = macros::called_by(self, hook)?;
            hook_sql::render(&jinja, self.project, model, &macros, hook)
        };
        hooks.iter().map(render).collect()
    }
}

impl Dbt for DbtCommand<'_> {
    fn list(&mut self, selection: &Selection) -> Result<Vec<String>> {
        with_spinner("dbt ls", || self.runner()?.list(selection))
    }

    fn compile_with_setup(&mut self, models: &[String]) -> Result<BTreeMap<String, CompiledModel>> {
        if models.is_empty() {
            return Ok(BTreeMap::new());
        }
        let models = models.iter().map(|id| self.project.node(id)).collect::<Result<Vec<_>>>()?;
        with_spinner("dbt compile", || self.runner()?.compile(&models))
    }

    fn compile_next_run(&mut self, hooks: &HooksToRender) -> Result<BTreeMap<String, CompiledModel>> {
        let models = hooks.keys().map(|id| self.project.node(id)).collect::<Result<Vec<_>>>()?;
        let mut compiled =
            with_spinner("dbt compile", || self.runner()?.compile_ordinary_run(&models, hooks))?;
        for (model, (id, own)) in models.iter().zip(hooks).filter(|(_, (_, own))| !own.is_empty()) {
            if let Some(compiled) = compiled.get_mut(id).filter(|compiled| compiled.has_no_plugin) {
                match self.render(model, own) {
                    Ok(rendered) => compiled.hooks = rendered,
                    Err(error) => {
                        self.log(Level::Warning, &format!("a hook of {}: {error:#}", model.label()))
                    }
                }
            }
        }
        Ok(compiled)
    }

    fn macro_code(&mut self, names: &[String]) -> Result<BTreeMap<String, String>> {
        Ok(self.project.macros_named(names))
    }

    fn log(&mut self, level: Level, message: &str) {
        output::log(level, message);
    }
}

/// The spinner draws only where stderr is a terminal.
pub fn with_spinner<T>(label: &'static str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let style = ProgressStyle::with_template("{spinner} {msg} {elapsed}")?;
    let spinner = ProgressBar::new_spinner().with_style(style).with_message(label);
    spinner.enable_steady_tick(Duration::from_millis(100));
    let outcome = work();
    spinner.finish_and_clear();
    outcome
}
