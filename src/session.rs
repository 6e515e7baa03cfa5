//! What every use case works with, whichever way it came in.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::project::selection::Selection;
use crate::project::{Node, Project};
use crate::state::State;
use crate::warehouse::Warehouse;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// For dbt's log file alone.
    Debug,
    Info,
    Warning,
}

/// A model as `dbt run` would compile it.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct CompiledModel {
    pub sql: String,
    /// What it sent while it compiled that lasts for one session, such as a temporary table.
    pub setup: Vec<String>,
    /// The writes that only a run may send.
    pub held_back: Vec<String>,
    /// The SQL of each hook that was asked for, in the order that it would be sent.
    pub hooks: Vec<Vec<String>>,
    /// The dbt that compiled it loads none, so it has rendered no hook.
    pub has_no_plugin: bool,
    /// The id of the dbt that compiled it, where that is not the one that is running.
    pub invocation: Option<String>,
}

/// By a model's unique id, the text of some of its hooks.
pub type HooksToRender = BTreeMap<String, Vec<String>>;

/// What only dbt can do: a subprocess for the command line, the running dbt for a hook.
pub trait Dbt {
    /// The unique ids of the models that dbt selects.
    fn list(&mut self, selection: &Selection) -> Result<Vec<String>>;

    /// The SQL that would build each model from scratch, by unique id.
    fn compile(&mut self, models: &[String]) -> Result<BTreeMap<String, String>> {
        Ok(self.compile_with_setup(models)?.into_iter().map(|(id, compiled)| (id, compiled.sql)).collect())
    }

    /// The same, with what a rehearsal needs in order to run it.
    fn compile_with_setup(&mut self, models: &[String]) -> Result<BTreeMap<String, CompiledModel>>;

    /// The same SQL, compiled without any write. Only a running dbt is asked for it.
    fn compile_to_read(&mut self, _models: &[String]) -> Result<BTreeMap<String, String>> {
        Ok(BTreeMap::new())
    }

    /// What an ordinary run of each of these models would send, by unique id. No hook is asked for it.
    fn compile_next_run(&mut self, _models: &HooksToRender) -> Result<BTreeMap<String, CompiledModel>> {
        bail!("a hook cannot look ahead to the next run")
    }

    /// By unique id, the code of the macros that have these names or are dispatched for them.
    fn macro_code(&mut self, names: &[String]) -> Result<BTreeMap<String, String>>;

    /// The folder of the project that dbt is running.
    fn project_dir(&self) -> Result<std::path::PathBuf> {
        bail!("this dbt does not say where its project is. Use the bronzeguard command")
    }

    /// The id of the dbt that is running, if one is.
    fn invocation(&self) -> Option<String> {
        None
    }

    /// Has the model that is being built run one more post-hook, after its own.
    fn add_post_hook(&mut self, _sql: &str) -> Result<()> {
        bail!("only a running dbt has hooks")
    }

    /// The SQL that an ordinary run of a model would send. Only a running dbt is asked for it.
    fn compile_incremental(&mut self, model: &str) -> Result<String> {
        bail!("only a running dbt can compile an ordinary run of {model}")
    }

    /// Makes dbt write the model that it is running as if it had no `incremental_predicates`.
    fn ignore_predicates(&mut self) -> Result<()> {
        bail!("only a running dbt can leave out a model's incremental_predicates")
    }

    /// Tells the user something that is not the result.
    fn log(&mut self, level: Level, message: &str);

    /// What an earlier hook of this invocation remembered. After a miss, other hooks that ask for
    /// the same key wait until this one remembers it or ends.
    fn recall(&mut self, _key: &str) -> Result<Option<Value>> {
        Ok(None)
    }

    /// Says what this hook is likely to recall, so that one round trip can bring it all.
    fn expect(&mut self, _keys: &[String]) -> Result<()> {
        Ok(())
    }

    /// The same for a later `hook` of a model, so that its request brings it with no round trip.
    fn expect_in(&mut self, _hook: &str, _model: &str, _keys: &[String]) -> Result<()> {
        Ok(())
    }

    fn remember(&mut self, _key: &str, _value: Value) -> Result<()> {
        Ok(())
    }
}

pub struct Session<'a> {
    pub project: &'a Project,
    pub warehouse: Warehouse,
    pub dbt: Box<dyn Dbt + 'a>,
}

impl<'a> Session<'a> {
    /// The state as it is, for a command that writes nothing.
    pub fn read_state(&mut self) -> Result<State> {
        match self.dbt.recall(&self.state_key())? {
            Some(state) => Ok(serde_json::from_value(state)?),
            None => State::open(&mut self.warehouse, self.project),
        }
    }

    /// The state, created if this is its first use.
    pub fn writable_state(&mut self) -> Result<State> {
        self.once(&self.state_key(), |session| {
            let (state, target) = (session.read_state()?, &session.project.target.name);
            let created = state.clone().create(&mut session.warehouse);
            created.map_err(|error| state.could_not_create(&mut session.warehouse, target, error))
        })
    }

    pub fn state_key(&self) -> String {
        format!("state {:?} {:?}", self.project.vars.state_schema, self.project.vars.control_table)
    }

    /// Does `work` once in a dbt invocation, however many hooks ask.
    pub fn once<T: Serialize + DeserializeOwned>(
        &mut self,
        key: &str,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if let Some(value) = self.dbt.recall(key)? {
            return Ok(serde_json::from_value(value)?);
        }
        let value = work(self)?;
        self.dbt.remember(key, serde_json::to_value(&value)?)?;
        Ok(value)
    }

    /// As [`Self::once`] for many keys, doing the work for all that are new together. Hooks must
    /// list the keys that they share in one order, or they would wait for each other.
    pub fn once_each<T: Serialize + DeserializeOwned>(
        &mut self,
        keys: &[String],
        work: impl FnOnce(&mut Self, &[usize]) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let mut values = keys.iter().map(|key| self.recall_large(key)).collect::<Result<Vec<_>>>()?;
        let new: Vec<usize> = (0..keys.len()).filter(|at| values[*at].is_none()).collect();
        if !new.is_empty() {
            for (&at, value) in new.iter().zip(work(self, &new)?) {
                self.remember_large(&keys[at], values[at].insert(value))?;
            }
        }
        values.into_iter().map(|value| value.context("the work gave too few values")).collect()
    }

    /// For [`Self::recall_large`]. It goes as one text, which dbt's side carries without taking it apart.
    pub fn remember_large(&mut self, key: &str, value: &impl Serialize) -> Result<()> {
        self.dbt.remember(key, serde_json::to_string(value)?.into())
    }

    pub fn recall_large<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>> {
        let Some(text) = self.dbt.recall(key)? else { return Ok(None) };
        Ok(Some(serde_json::from_str(text.as_str().unwrap_or_default())?))
    }

    /// The unique ids of the selected models. A name that matches nothing gets a warning.
    pub fn select(&mut self, selection: &Selection) -> Result<Vec<String>> {
        for message in selection.unknown_names(self.project) {
            self.warn(&message);
        }
        selection.resolve(self.project).map_or_else(|| self.dbt.list(selection), Ok)
    }

    /// Never empty: a selection that matches nothing must not look like a pass.
    pub fn select_some(&mut self, selection: &Selection) -> Result<Vec<&'a Node>> {
        let nodes = self.select_nodes(selection)?;
        ensure!(!nodes.is_empty(), "the selection matches no model, so nothing was done. Try it with dbt ls");
        Ok(nodes)
    }

    pub fn select_nodes(&mut self, selection: &Selection) -> Result<Vec<&'a Node>> {
        let project = self.project;
        self.select(selection)?.iter().map(|id| project.node(id)).collect()
    }

    pub fn info(&mut self, message: &str) {
        self.dbt.log(Level::Info, message);
    }

    pub fn warn(&mut self, message: &str) {
        self.dbt.log(Level::Warning, message);
    }
}
