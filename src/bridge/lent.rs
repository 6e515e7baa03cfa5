//! What the plugin lends: dbt's connection, its compiler, its log and its memory.

use std::collections::BTreeMap;
use std::io::{stdin, stdout};

use anyhow::{Result, bail};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::request::Options;
use crate::app::{Dbt, Level};
use crate::dbt::{Invocation, Runner};
use crate::project::selection::Selection;
use crate::session::{CompiledModel, HooksToRender};
use crate::warehouse::line::{self, Answer, Reply};
use crate::warehouse::{Connection, Rows, Secrets};

pub struct LentConnection;

impl Connection for LentConnection {
    fn execute(&mut self, sql: &str) -> Result<Rows> {
        line::send(&mut stdout(), &json!({ "sql": sql }))?;
        line::receive::<Reply>(&mut stdin().lock())?.into_rows(&Secrets::default())
    }
}

pub struct RunningDbt {
    pub options: Options,
    pub target: String,
    pub invocation: String,
    /// What this hook expects to recall.
    pub recalled: Option<BTreeMap<String, Value>>,
}

impl Dbt for RunningDbt {
    /// `dbt ls` opens no connection, so it can run beside the dbt that started us.
    fn list(&mut self, selection: &Selection) -> Result<Vec<String>> {
        let options = &self.options;
        let invocation = Invocation {
            project_dir: options.project_dir.clone(),
            profiles_dir: options.profiles_dir.clone(),
            target_dir: options.target_dir.clone(),
            profile: Some(options.profile.clone()),
            target: Some(self.target.clone()),
            vars: (!options.vars.is_empty()).then(|| json!(options.vars).to_string()),
            secrets: Secrets::default(),
        };
        Runner::new(invocation)?.list(selection)
    }

    fn compile_with_setup(&mut self, models: &[String]) -> Result<BTreeMap<String, CompiledModel>> {
        ask(&json!({ "compile": models }))
    }

    fn compile_to_read(&mut self, models: &[String]) -> Result<BTreeMap<String, String>> {
        ask(&json!({ "compile_to_read": models }))
    }

    fn compile_next_run(&mut self, models: &HooksToRender) -> Result<BTreeMap<String, CompiledModel>> {
        ask(&json!({ "compile_next_run": models }))
    }

    fn macro_code(&mut self, names: &[String]) -> Result<BTreeMap<String, String>> {
        ask(&json!({ "macro_code": names }))
    }

    fn project_dir(&self) -> Result<std::path::PathBuf> {
        Ok(self.options.project_dir.clone())
    }

    fn invocation(&self) -> Option<String> {
        Some(self.invocation.clone())
    }

    fn add_post_hook(&mut self, sql: &str) -> Result<()> {
        ask::<IgnoredAny>(&json!({ "add_post_hook": sql })).map(drop)
    }

    fn compile_incremental(&mut self, model: &str) -> Result<String> {
        let mut compiled: BTreeMap<String, String> = ask(&json!({ "compile_incremental": [model] }))?;
        compiled.remove(model).ok_or_else(|| anyhow::anyhow!("dbt did not compile {model}"))
    }

    fn ignore_predicates(&mut self) -> Result<()> {
        ask::<IgnoredAny>(&json!({ "hide_configs": ["incremental_predicates", "predicates"] })).map(drop)
    }

    fn log(&mut self, level: Level, message: &str) {
        // If dbt has gone, the next question fails and says so.
        let _: Result<IgnoredAny> = ask(&json!({ "log": (level, super::plain(message)) }));
    }

    fn recall(&mut self, key: &str) -> Result<Option<Value>> {
        if let Some(value) = self.recalled.as_ref().and_then(|recalled| recalled.get(key)) {
            return Ok(Some(value.clone()));
        }
        Ok(ask::<Vec<Value>>(&json!({ "recall": key }))?.pop())
    }

    fn expect(&mut self, keys: &[String]) -> Result<()> {
        if self.recalled.is_none() {
            self.recalled = Some(ask(&json!({ "recall_known": keys }))?);
        }
        Ok(())
    }

    fn expect_in(&mut self, hook: &str, model: &str, keys: &[String]) -> Result<()> {
        self.remember(&format!("to recall {hook} {model}"), json!(keys))
    }

    fn remember(&mut self, key: &str, value: Value) -> Result<()> {
        if let Some(recalled) = &mut self.recalled {
            recalled.remove(key);
        }
        line::send(&mut stdout(), &json!({ "keep_in_mind": (key, value) }))
    }
}

fn ask<T: DeserializeOwned>(question: &Value) -> Result<T> {
    line::send(&mut stdout(), question)?;
    match line::receive(&mut stdin().lock())? {
        Answer::Ok(value) => Ok(value),
        Answer::Error(message) => bail!("{}", message.trim()),
    }
}
