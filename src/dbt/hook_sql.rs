//! The SQL of a model's hook, for a dbt that has no plugin to render it. Nothing is sent.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, anyhow};
use minijinja::value::{Object, Rest, ValueOrKwargs};
use minijinja::{Error, ErrorKind, UndefinedBehavior, Value, context};

use super::jinja::Jinja;
use crate::project::lineage::Lineages;
use crate::project::{Node, Project};
use crate::warehouse::Relation;

const STATEMENT: &str = "{% macro statement(name=none, fetch_result=false, auto_begin=true) %}\
                         {% do run_query(caller()) %}{% endmacro %}";

/// What `this`, `ref()` and `source()` give.
#[derive(Debug)]
struct Table {
    spelling: String,
    relation: Relation,
}

impl Object for Table {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let Relation { database, schema, name, .. } = &self.relation;
        match key.as_str()? {
            "database" => Some(database.into()),
            "schema" => Some(schema.into()),
            "identifier" | "name" | "table" => Some(name.into()),
            _ => None,
        }
    }

    fn render(self: &Arc<Self>, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.spelling)
    }
}

/// In an ordinary run: what the hook sends with `run_query`, and then its own text. `macros` has the code of those that it calls.
pub fn render(
    jinja: &Jinja,
    project: &Project,
    model: &Node,
    macros: &str,
    hook: &str,
) -> Result<Vec<String>> {
    let table = |node: &Node| {
        let (spelling, relation) = (node.relation_name.clone()?, project.relation(node).ok()?);
        Some(Value::from_object(Table { spelling, relation }))
    };
    let inputs =
        Lineages::new(project).parents(model).filter_map(|parent| Some((parent.label(), table(parent)?)));
    let inputs = Arc::new(Vec::from_iter(inputs));
    let find = move |label: &str| {
        let found = inputs.iter().find(|(own, _)| own == label).map(|(_, table)| table.clone());
        found.ok_or_else(|| Error::new(ErrorKind::InvalidOperation, format!("{label} has no table")))
    };
    let (sent, find_model) = (Arc::new(Mutex::new(Vec::new())), find.clone());
    let mut environment = jinja.environment();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_function("is_incremental", || true);
    environment.add_function("log", |_: Rest<ValueOrKwargs>| "");
    environment.add_function("ref", move |first: &str, name: Option<&str>| find_model(name.unwrap_or(first)));
    environment.add_function("source", move |source: &str, name: &str| find(&format!("{source}.{name}")));
    let sending = Arc::clone(&sent);
    environment.add_function("run_query", move |sql: String| {
        sending.lock().unwrap_or_else(PoisonError::into_inner).push(sql);
        Value::UNDEFINED
    });
    let sql = environment
        .render_str(&format!("{STATEMENT}{macros}{hook}"), context! { this => table(model), execute => true })
        .map_err(|error| {
            anyhow!(
                "only dbt can render it: {}",
                error.detail().map_or(error.kind().to_string(), str::to_owned)
            )
        })?;
    let mut all = std::mem::take(&mut *sent.lock().unwrap_or_else(PoisonError::into_inner));
    all.push(sql);
    Ok(all)
}
