//! What the plugin would have the running dbt do. A second dbt does it, or else it is refused by name.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::hook::Invocation;
use super::memo::locked;
use crate::dbt::Runner;
use crate::project::selection::Selection;
use crate::session::{CompiledModel, Dbt, Level};

/// What a hook has logged. It reaches dbt with the answer.
pub type Log = Rc<RefCell<Vec<(Level, String)>>>;

pub struct SecondDbt<'a> {
    invocation: &'a Invocation<'a>,
    request: String,
    log: Log,
    /// The running dbt's id.
    pub id: Option<String>,
    /// The model that it is building, and the SQL that it has compiled for it.
    pub model: String,
    pub sql: Option<String>,
    /// The options that make a second dbt defer as the running one does.
    pub deferring: Vec<OsString>,
}

impl<'a> SecondDbt<'a> {
    pub fn new(invocation: &'a Invocation<'a>, request: &str, log: Log) -> Self {
        let request = request.to_owned();
        Self { invocation, request, log, id: None, model: String::new(), sql: None, deferring: Vec::new() }
    }

    fn runner(&self) -> Result<Runner> {
        Ok((self.invocation.setting.new_runner)()?.compiling_with(self.deferring.clone()))
    }
}

impl Drop for SecondDbt<'_> {
    fn drop(&mut self) {
        self.invocation.memo.leave(&self.request);
    }
}

impl Dbt for SecondDbt<'_> {
    fn list(&mut self, selection: &Selection) -> Result<Vec<String>> {
        self.runner()?.list(selection)
    }

    fn project_dir(&self) -> Result<std::path::PathBuf> {
        Ok(self.invocation.setting.project_dir.clone())
    }

    fn compile_with_setup(&mut self, models: &[String]) -> Result<BTreeMap<String, CompiledModel>> {
        let Invocation { project, compiled, .. } = self.invocation;
        let new = models.iter().filter(|id| !locked(compiled).contains_key(*id));
        let new = new.map(|id| project.node(id)).collect::<Result<Vec<_>>>()?;
        for node in &new {
            ensure!(
                node.config.full_refresh != Some(false) || !node.calls_is_incremental(),
                "bronzeguard dbt cannot have {} compiled from scratch, since it has full_refresh: false. Remove that: \
                 the guard refuses a rebuild that would lose rows",
                node.place()
            );
        }
        if !new.is_empty() {
            let found = self.runner()?.compile(&new)?;
            locked(compiled).extend(found);
        }
        let compiled = locked(compiled);
        Ok(models.iter().filter_map(|id| Some((id.clone(), compiled.get(id)?.clone()))).collect())
    }

    fn compile_to_read(&mut self, models: &[String]) -> Result<BTreeMap<String, String>> {
        for id in models {
            let node = self.invocation.project.node(id)?;
            ensure!(
                !(node.is_incremental() && node.may_write_while_compiling()),
                "{} may write while it compiles, and bronzeguard dbt cannot hold that back. Move it to a hook",
                node.place()
            );
        }
        self.compile(models)
    }

    fn macro_code(&mut self, names: &[String]) -> Result<BTreeMap<String, String>> {
        Ok(self.invocation.project.macros_named(names))
    }

    fn invocation(&self) -> Option<String> {
        self.id.clone()
    }

    fn add_post_hook(&mut self, _sql: &str) -> Result<()> {
        bail!(crate::run::verdict::needs_last_record(&self.model))
    }

    /// A second dbt gives `read()` another text, so its SQL is compared with its own.
    fn compile_incremental(&mut self, model: &str) -> Result<String> {
        let node = self.invocation.project.node(model)?;
        let running = self.sql.clone().context("dbt did not say what it has compiled")?;
        if node.config.full_refresh == Some(true) {
            ensure!(!node.calls_is_incremental(), "dbt compiles {} only from scratch", node.label());
            return Ok(running);
        }
        let from_scratch = self.compile(&[model.to_owned()])?.remove(model);
        let ordinary = self.runner()?.compile_ordinary_run(&[node], &BTreeMap::new())?;
        let ordinary: String = ordinary.into_values().map(|compiled| compiled.sql).collect();
        Ok(if from_scratch.as_ref() == Some(&ordinary) { running } else { ordinary })
    }

    fn ignore_predicates(&mut self) -> Result<()> {
        bail!(
            "{} has read() and incremental_predicates, which bronzeguard dbt cannot hide from dbt as the plugin does. \
             dbt would double each changed row that lies outside them. Remove them",
            self.model
        )
    }

    fn log(&mut self, level: Level, message: &str) {
        self.log.borrow_mut().push((level, crate::bridge::plain(message)));
    }

    fn recall(&mut self, key: &str) -> Result<Option<Value>> {
        Ok(self.invocation.memo.recall(&self.request, key))
    }

    fn remember(&mut self, key: &str, value: Value) -> Result<()> {
        self.invocation.memo.remember(key, value);
        Ok(())
    }
}
