//! dbt as the command line reaches it: a subprocess, started only when it is needed.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use super::output;
use crate::app::{Dbt, Level};
use crate::dbt::Runner;
use crate::project::Project;
use crate::project::selection::Selection;
use crate::session::{CompiledModel, HooksToRender};

pub struct DbtCommand<'a> {
    pub project: &'a Project,
    pub runner: Option<Runner>,
    pub new_runner: &'a dyn Fn() -> Result<Runner>,
}

impl DbtCommand<'_> {
    fn runner(&mut self) -> Result<&Runner> {
        let runner = self.runner.take().map_or_else(self.new_runner, Ok)?;
        Ok(self.runner.insert(runner))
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
        with_spinner("dbt compile", || self.runner()?.compile_ordinary_run(&models, hooks))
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
