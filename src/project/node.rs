//! One node of dbt's graph. Read leniently: which fields exist depends on the dbt version.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::Target;
use super::hooks::Hook;
use super::incremental_filter::Watermark;
use super::model_code::Reads;
use super::settings::{Meta, ModelSettings, Problem, SourceRole};
use super::unique_test::TestMetadata;
use crate::warehouse::{Capabilities, Dialect, Relation};

/// dbt's own materializations that keep no rows from one run to the next.
const STATELESS: [&str; 7] =
    ["view", "table", "ephemeral", "materialized_view", "dynamic_table", "external", "table_function"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ResourceType {
    Model,
    Source,
    Snapshot,
    Seed,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub unique_id: String,
    pub resource_type: ResourceType,
    pub name: String,
    pub source_name: Option<String>,
    pub package_name: String,
    pub original_file_path: String,
    pub patch_path: Option<String>,
    pub relation_name: Option<String>,
    pub alias: Option<String>,
    database: Option<String>,
    pub(super) schema: Option<String>,
    identifier: Option<String>,
    quoting: Option<Quoting>,
    /// Of a source, as its file has them.
    pub unrendered_database: Option<String>,
    pub unrendered_schema: Option<String>,
    pub loader: Option<String>,
    pub loaded_at_field: Option<String>,
    /// Of a test: the columns that it holds to be unique in every row.
    #[serde(skip)]
    pub unique_columns: Vec<String>,
    pub language: Option<String>,
    pub fqn: Vec<String>,
    pub tags: Vec<String>,
    pub version: Option<Value>,
    /// Of its file.
    pub checksum: Value,
    pub depends_on: DependsOn,
    /// Boxed, since a map of thousands of nodes moves them about.
    pub config: Box<Config>,
    #[serde(rename = "raw_code", deserialize_with = "reads_in")]
    pub reads: Reads,
    #[serde(deserialize_with = "our_keys")]
    meta: Meta,
    #[serde(deserialize_with = "our_keys")]
    source_meta: Meta,
    /// Under `--defer`, `relation_name` is production's table rather than this target's.
    #[serde(skip)]
    pub deferred: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Quoting {
    database: Option<bool>,
    schema: Option<bool>,
    identifier: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct DependsOn {
    pub nodes: Vec<String>,
    pub macros: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Config {
    pub materialized: Option<String>,
    pub incremental_strategy: Option<String>,
    pub full_refresh: Option<bool>,
    pub event_time: Option<String>,
    pub batch_size: Option<String>,
    pub begin: Option<String>,
    pub lookback: Option<Value>,
    incremental_predicates: Value,
    predicates: Value,
    pub(super) sql_header: Value,
    merge_clauses: Value,
    merge_exclude_columns: Value,
    merge_update_columns: Value,
    merge_update_condition: Value,
    on_schema_change: Option<String>,
    snapshot_meta_column_names: Value,
    hard_deletes: Option<String>,
    invalidate_hard_deletes: Option<bool>,
    #[serde(deserialize_with = "one_or_many")]
    pub unique_key: Vec<String>,
    #[serde(rename = "pre-hook", alias = "pre_hook")]
    pub(super) pre_hooks: Vec<Hook>,
    #[serde(rename = "post-hook", alias = "post_hook")]
    pub(super) post_hooks: Vec<Hook>,
    #[serde(deserialize_with = "our_keys")]
    meta: Meta,
}

/// A test, exposure, metric, function or the like. It is never selected for itself, but `+` and `@`
/// reach models through it. Its other fields may have any shape, so they are not read.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct OtherNode {
    unique_id: String,
    package_name: String,
    original_file_path: String,
    patch_path: Option<String>,
    database: Option<String>,
    schema: Option<String>,
    fqn: Vec<String>,
    tags: Option<Vec<String>>,
    depends_on: DependsOn,
    config: Option<OtherConfig>,
    test_metadata: Option<TestMetadata>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OtherConfig {
    enabled: Option<bool>,
    #[serde(rename = "where")]
    filter: Value,
    materialized: Option<String>,
    /// A unit test has tags only here.
    #[serde(deserialize_with = "one_or_many")]
    tags: Vec<String>,
}

impl OtherNode {
    /// `None` if it is disabled.
    pub fn into_node(self) -> Option<Node> {
        let Self { unique_id, package_name, original_file_path, patch_path, fqn, depends_on, .. } = self;
        let config = self.config.unwrap_or_default();
        let mut node = Node {
            unique_id,
            package_name,
            original_file_path,
            patch_path,
            fqn,
            depends_on,
            ..Node::default()
        };
        node.database = self.database;
        node.schema = self.schema;
        node.tags = self.tags.unwrap_or(config.tags);
        node.config.materialized = config.materialized;
        if config.filter.is_null() {
            node.unique_columns = self.test_metadata.unwrap_or_default().unique_columns();
        }
        if config.enabled == Some(false) { None } else { Some(node) }
    }
}

impl Node {
    /// The name that users know it by, which is also a dbt selector for a model.
    pub fn label(&self) -> String {
        match (&self.source_name, &self.version) {
            (Some(source), _) => format!("{source}.{}", self.name),
            (None, Some(Value::String(version))) => format!("{}.v{version}", self.name),
            (None, Some(Value::Number(version))) => format!("{}.v{version}", self.name),
            (None, _) => self.name.clone(),
        }
    }

    /// The name and the file, for an error.
    pub fn place(&self) -> String {
        match self.original_file_path.as_str() {
            "" => self.label(),
            path => format!("{} ({path})", self.label()),
        }
    }

    /// A source's name as `source()` writes it on Snowflake. That goes by the source's own `quoting`
    /// alone, while `relation_name` also follows the project's.
    pub(super) fn source_relation_name(&self) -> Option<String> {
        let (ResourceType::Source, Some(quoting)) = (self.resource_type, &self.quoting) else { return None };
        let part = |name: &Option<String>, is_quoted: Option<bool>| match is_quoted {
            Some(true) => Some(format!("\"{}\"", name.as_ref()?)),
            _ => name.clone(),
        };
        let database = part(&self.database, quoting.database)?;
        let schema = part(&self.schema, quoting.schema)?;
        Some(format!("{database}.{schema}.{}", part(&self.identifier, quoting.identifier)?))
    }

    /// A source that dbt-duckdb reads from an `external_location`: a path in quotes, or a function's call.
    pub(super) fn files(&self, dialect: Dialect) -> Option<Relation> {
        let sql = self
            .relation_name
            .as_ref()
            .filter(|name| name.starts_with('\'') || name.trim_end().ends_with(')'))?;
        if self.resource_type != ResourceType::Source {
            return None;
        }
        let part = |name: &Option<String>| name.as_deref().map(|name| dialect.fold_quoted(name));
        let (database, schema, name) = (part(&self.database)?, part(&self.schema)?, part(&self.identifier)?);
        Some(Relation { database, schema, name, files: Some(sql.clone()) })
    }

    /// Whether dbt put it in the target's own schema, as it does with whatever names no other.
    pub fn is_in_schema_of(&self, target: &Target) -> bool {
        let is =
            |own: &Option<String>, name: &str| own.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(name));
        self.source_name.is_none() && is(&self.database, &target.database) && is(&self.schema, &target.schema)
    }

    pub fn materialized(&self) -> &str {
        self.config.materialized.as_deref().unwrap_or("view")
    }

    /// An incremental model, or a custom materialization that may be one.
    pub fn keeps_rows(&self) -> bool {
        self.resource_type == ResourceType::Model && !is_stateless(self.materialized()) && !self.overwrites()
    }

    /// On Snowflake this strategy replaces the whole table in every run.
    pub fn overwrites(&self) -> bool {
        self.is_incremental() && self.config.incremental_strategy.as_deref() == Some("insert_overwrite")
    }

    /// A view or an ephemeral model, which stores nothing.
    pub fn is_view(&self) -> bool {
        self.resource_type == ResourceType::Model && matches!(self.materialized(), "view" | "ephemeral")
    }

    pub fn is_incremental(&self) -> bool {
        self.materialized() == "incremental"
    }

    /// This strategy ignores `unique_key`.
    pub fn appends(&self) -> bool {
        self.is_incremental() && self.config.incremental_strategy.as_deref() == Some("append")
    }

    pub fn is_microbatch(&self) -> bool {
        self.is_incremental() && self.config.incremental_strategy.as_deref() == Some("microbatch")
    }

    /// How many windows before the present one an ordinary microbatch run refills.
    pub fn lookback(&self) -> i64 {
        self.config.lookback.as_ref().and_then(Value::as_i64).unwrap_or(1).clamp(0, 9_000)
    }

    pub fn is_python(&self) -> bool {
        self.language.as_deref() == Some("python")
    }

    /// When it parses, dbt 2 leaves `read()` out of a model's macros, and lists the `is_incremental()` inside it.
    pub fn add_macros_that_dbt_2_omits(&mut self) {
        if self.reads.calls.is_empty() || self.calls_read() {
            return;
        }
        let (macros, code) = (&mut self.depends_on.macros, &self.reads.code);
        // A macro of the project's own may call it too.
        if macros.iter().all(|name| name.starts_with("macro.dbt.")) && !code.contains("is_incremental") {
            macros.retain(|name| name != "macro.dbt.is_incremental");
        }
        macros.push("macro.bronzeguard.read".to_owned());
    }

    pub fn calls_read(&self) -> bool {
        self.depends_on.macros.iter().any(|name| name == "macro.bronzeguard.read")
    }

    /// Whether a rebuild may run other SQL than an ordinary run does.
    pub fn calls_is_incremental(&self) -> bool {
        self.depends_on.macros.iter().any(|name| name.ends_with(".is_incremental"))
    }

    /// Whether an ordinary run deletes a key's rows before it inserts, so that the key may end with fewer.
    pub fn replaces_whole_keys(&self, engine: &Capabilities) -> bool {
        self.is_incremental() && !self.key().is_empty() && self.strategy(engine) == "delete+insert"
    }

    fn strategy<'a>(&'a self, engine: &'a Capabilities) -> &'a str {
        let named = self.config.incremental_strategy.as_deref().filter(|name| *name != "default");
        named.unwrap_or(engine.default_strategy)
    }

    /// Whether an ordinary run can only add rows and update them.
    pub fn never_removes_rows(&self, engine: &Capabilities) -> bool {
        self.is_incremental()
            && matches!(self.strategy(engine), "merge" | "append")
            && self.config.merge_clauses.is_null()
            && !(self.has_other_hooks() || self.has_preamble() || self.is_python())
    }

    /// Whether its MERGE leaves some of a matched row's values as they were.
    pub fn merges_in_part(&self) -> bool {
        let config = &self.config;
        [&config.merge_exclude_columns, &config.merge_update_columns, &config.merge_update_condition]
            .into_iter()
            .any(is_set)
    }

    /// Whether its MERGE deletes or changes the rows that its query does not give.
    pub fn acts_on_unmatched_rows(&self) -> bool {
        let clauses = self.config.merge_clauses["when_not_matched"].as_array();
        clauses
            .into_iter()
            .flatten()
            .any(|clause| clause["by"].as_str().is_some_and(|by| by.eq_ignore_ascii_case("source")))
    }

    /// Whether a snapshot takes a key that its query does not give for a deleted one.
    pub fn closes_absent_keys(&self) -> bool {
        self.config.invalidate_hard_deletes == Some(true)
            || self.config.hard_deletes.as_deref().is_some_and(|how| how != "ignore")
    }

    /// Its file as SQL, with a name in place of each Jinja expression.
    pub fn outline_sql(&self) -> String {
        super::outline_sql::of(&self.reads.code)
    }

    /// What a snapshot calls one of dbt's own columns.
    pub fn snapshot_column<'a>(&'a self, name: &'a str) -> &'a str {
        self.config.snapshot_meta_column_names[name].as_str().unwrap_or(name)
    }

    /// dbt's graph does not show an `is_incremental()` inside another macro.
    pub fn may_filter(&self) -> bool {
        let is_ours =
            |name: &String| name.starts_with("macro.bronzeguard.") || name.starts_with("macro.dbt.");
        self.calls_is_incremental() || !self.depends_on.macros.iter().all(is_ours)
    }

    /// Whether its only look at its own table is to leave out the keys that this has already.
    pub fn takes_only_new_keys(&self) -> bool {
        super::model_code::skips_known_keys(&self.reads.code) && self.names_itself_once()
    }

    /// Whether its only look at its own table is a watermark that may take some of a key's rows and not the others.
    pub fn has_watermark_within_keys(&self) -> bool {
        let key = self.key();
        let is_in_key =
            |name: &String| key.iter().any(|part| part.trim_matches('"').eq_ignore_ascii_case(name));
        !key.is_empty()
            && self.names_itself_once()
            && Watermark::of(&self.reads.code).is_some_and(|watermark| !is_in_key(&watermark.own))
    }

    fn names_itself_once(&self) -> bool {
        let words = self.reads.code.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        words.filter(|word| *word == "this").count() == 1
    }

    pub fn may_change_columns(&self) -> bool {
        matches!(self.config.on_schema_change.as_deref(), Some("sync_all_columns" | "append_new_columns"))
    }

    /// Whether an ordinary run drops each column that its query no longer gives.
    pub fn syncs_columns(&self) -> bool {
        self.config.on_schema_change.as_deref() == Some("sync_all_columns")
    }

    /// Changes with its SQL or its key. Another setting in an incremental model's file, such as `keep`, leaves it alone.
    pub fn logic(&self) -> Value {
        if !self.is_incremental() || self.reads.code.is_empty() {
            return self.checksum["checksum"].clone();
        }
        serde_json::json!([super::model_code::without_config(&self.reads.code), self.key()])
    }

    /// A digest of its SQL and its hooks.
    pub fn definition(&self) -> String {
        crate::text::digest(
            &serde_json::json!([self.checksum["checksum"], self.config.pre_hooks, self.config.post_hooks])
                .to_string(),
        )
    }

    /// Whether dbt looks for a key's old row in only part of the table.
    pub fn has_predicates(&self) -> bool {
        is_set(&self.config.incremental_predicates) || is_set(&self.config.predicates)
    }

    /// Whether something runs before the model's SQL, which that SQL may depend on.
    pub fn has_preamble(&self) -> bool {
        is_set(&self.config.sql_header) || self.has_other_pre_hooks()
    }

    /// The columns or expressions of `unique_key`, which may be written as one list in a string.
    pub fn key(&self) -> Vec<String> {
        self.config.unique_key.iter().flat_map(|part| crate::warehouse::sql_text::split_list(part)).collect()
    }

    pub fn source_role(&self) -> Result<SourceRole> {
        SourceRole::from_meta(&self.merged_meta()).map_err(|problems| self.misdeclared(&problems))
    }

    pub fn is_declared(&self) -> bool {
        !matches!(self.source_role(), Ok(SourceRole::Undeclared))
    }

    pub fn model_settings(&self) -> Result<ModelSettings> {
        ModelSettings::from_meta(&self.merged_meta()).map_err(|problems| self.misdeclared(&problems))
    }

    fn merged_meta(&self) -> Meta {
        let levels = [&self.source_meta, &self.meta, &self.config.meta];
        levels.into_iter().flatten().map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    fn misdeclared(&self, problems: &[Problem]) -> anyhow::Error {
        let messages: Vec<&str> = problems.iter().map(|problem| problem.message.as_str()).collect();
        anyhow!("{}: {}", self.place(), messages.join(" "))
    }
}

pub fn is_stateless(materialized: &str) -> bool {
    STATELESS.contains(&materialized)
}

fn is_set(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.is_empty())
        || value.as_array().is_some_and(|list| !list.is_empty())
}

fn reads_in<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Reads, D::Error> {
    Ok(Reads::of(&Option::<String>::deserialize(deserializer)?.unwrap_or_default()))
}

fn our_keys<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Meta, D::Error> {
    let mut meta = Option::<BTreeMap<String, Value>>::deserialize(deserializer)?.unwrap_or_default();
    meta.retain(|key, _| super::settings::looks_like_ours(key));
    Ok(meta)
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::String(one) if !one.trim().is_empty() => vec![one],
        Value::Array(many) => many.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
        _ => Vec::new(),
    })
}
