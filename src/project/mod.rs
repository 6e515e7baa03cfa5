//! The dbt project as plain data: graph, lineage, selection and settings. No I/O.

pub mod batches;
mod csv_settings;
mod deleting_hooks;
mod hooks;
pub mod incremental_filter;
pub mod lineage;
mod max_delete;
pub mod model_code;
mod node;
pub mod origins;
pub mod outline_sql;
pub mod own_table;
pub mod periods;
pub mod selection;
pub mod session_changes;
pub mod settings;
pub mod sketch;
mod source_kinds;
mod unique_test;
mod updating_hooks;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, anyhow, bail};

pub use csv_settings::CsvSettings;
pub use deleting_hooks::DeletingHook;
pub use max_delete::MaxDelete;
pub use node::{Node, OtherNode, ResourceType, is_stateless};
pub use settings::{Bronze, ModelSettings, Rehearse, SourceRole, Strategy, Vars};
pub use updating_hooks::{Harm, SetColumn};

use crate::text;
use crate::warehouse::{Dialect, Relation};

#[derive(Clone)]
pub struct Project {
    pub name: String,
    pub target: Target,
    pub vars: Vars,
    /// Models, sources, snapshots and seeds by unique id. Inside a hook, only the model's ancestors.
    pub nodes: BTreeMap<String, Node>,
    /// The rest of dbt's graph: tests and the like from `nodes`, and all of `exposures`, `metrics`,
    /// `semantic_models`, `saved_queries`, `unit_tests` and `functions`. Without it dbt resolves `+` and `@`.
    pub other_nodes: Option<Vec<Node>>,
    /// The unique ids of the nodes with `enabled: false`. A hook is not told of them.
    pub disabled: BTreeSet<String>,
    /// Whether one of the manifest's `selectors` has `default: true`.
    pub has_default_selector: bool,
    /// Their code by unique id, if the project was read from a manifest.
    pub macros: BTreeMap<String, String>,
}

/// The dbt target, with its names as the profile spells them.
#[derive(Clone, Debug)]
pub struct Target {
    pub name: String,
    pub dialect: Dialect,
    pub database: String,
    pub schema: String,
}

/// A source table that declares a load strategy.
#[derive(Clone, Debug)]
pub struct BronzeTable {
    pub unique_id: String,
    /// `source.table`
    pub name: String,
    pub relation: Relation,
    pub settings: Bronze,
}

impl BronzeTable {
    pub fn full_name(&self) -> String {
        self.relation.after(&self.name)
    }

    /// Why `purge` and its task must leave it alone.
    pub fn why_not_purged(&self) -> Option<&'static str> {
        if self.settings.is_upserted() {
            return Some("its bronze_load_strategy is upsert, so an old row is still its key's only row");
        }
        if self.relation.files.is_some() {
            return Some("it is the files at its external_location, and bronzeguard deletes no file");
        }
        None
    }

    /// Whether it is declared with somewhere for `recall` to look.
    pub fn can_be_recalled(&self) -> bool {
        let has_copies = self.settings.archive.is_some() || self.settings.location.is_some();
        has_copies && self.why_not_purged().is_none() && self.settings.strategy != Strategy::TruncateInsert
    }

    /// Why `load` cannot write to it, and what to do instead.
    pub fn why_not_loaded(&self) -> Option<&'static str> {
        if self.settings.is_upserted() {
            return Some("its bronze_load_strategy is upsert, so only its own loader may write to it");
        }
        if self.relation.files.is_some() {
            return Some("it is the files at its external_location. Put the new file there");
        }
        if self.settings.grain.is_some() {
            return Some(
                "with bronze_batch_grain a row's batch is the time of its load, which --batch cannot choose. \
                 Leave the table to its own loader, or declare a bronze_batch_column instead",
            );
        }
        None
    }
}

impl Target {
    /// Its database and schema, as the catalogue spells them.
    pub fn stored_names(&self) -> (String, String) {
        // dbt quotes the profile's names on DuckDB, so there they need not be identifiers.
        let stored = |name: &str| match self.dialect.name_parts(name).as_deref() {
            Ok([one]) => one.clone(),
            _ => self.dialect.fold_quoted(name),
        };
        (stored(&self.database), stored(&self.schema))
    }

    /// Tells it from the others that share a state. Its name would not: every developer has a `dev`.
    pub fn place(&self) -> String {
        format!("{}.{}", self.database, self.schema).to_lowercase()
    }
}

impl Project {
    /// By unique id, the code of the macros that have these names or are dispatched for them.
    pub fn macros_named(&self, names: &[String]) -> BTreeMap<String, String> {
        let is_named = |id: &str| {
            let name = id.rsplit('.').next().and_then(|name| name.rsplit("__").next());
            names.iter().any(|each| Some(each.as_str()) == name)
        };
        self.macros
            .iter()
            .filter(|(id, _)| is_named(id))
            .map(|(id, code)| (id.clone(), code.clone()))
            .collect()
    }

    /// Whether the target is one of `bronze_scratch_targets`.
    pub fn is_scratch(&self) -> bool {
        self.vars.scratch_targets.contains(&self.target.name)
    }

    /// The start of a sentence about what does not happen on such a target.
    pub fn scratch_notice(&self) -> String {
        format!("{} is one of bronze_scratch_targets", self.target.name)
    }

    /// Puts another environment's tables in place of this one's, by unique id, as `--defer` does.
    pub fn defer(&mut self, tables: BTreeMap<String, String>) {
        for (id, relation) in tables {
            let Some(node) = self.nodes.get_mut(&id) else { continue };
            node.relation_name = Some(relation);
            node.deferred = true;
        }
    }

    pub fn node(&self, unique_id: &str) -> Result<&Node> {
        self.nodes.get(unique_id).ok_or_else(|| anyhow!("{unique_id} is not in the project's graph"))
    }

    pub fn models(&self) -> impl Iterator<Item = &Node> {
        self.nodes.values().filter(|node| node.resource_type == ResourceType::Model)
    }

    pub fn sources(&self) -> impl Iterator<Item = &Node> {
        self.nodes.values().filter(|node| node.resource_type == ResourceType::Source)
    }

    /// What a source's relation would be once it was declared.
    pub fn relation_if_declared(&self, source: &Node) -> Result<Relation> {
        source.files(self.target.dialect).map_or_else(|| self.relation(source), Ok)
    }

    pub fn relation(&self, node: &Node) -> Result<Relation> {
        if let Some(files) = node.files(self.target.dialect)
            && node.is_declared()
        {
            return Ok(files);
        }
        let name = node.relation_name.as_deref().ok_or_else(|| anyhow!("{} has no table", node.place()))?;
        let quotes_apart = self.target.dialect.capabilities().quotes_sources_apart;
        let as_source = if quotes_apart { node.source_relation_name() } else { None };
        Relation::parse(as_source.as_deref().unwrap_or(name), self.target.dialect)
            .with_context(|| format!("{} is not a table", node.place()))
    }

    /// `None` for a lookup and for a source that declares nothing.
    pub fn bronze(&self, source: &Node) -> Result<Option<BronzeTable>> {
        let SourceRole::Bronze(settings) = source.source_role()? else { return Ok(None) };
        self.bronze_with(source, settings).map(Some)
    }

    fn bronze_with(&self, source: &Node, settings: Bronze) -> Result<BronzeTable> {
        let relation = self.relation(source)?;
        Ok(BronzeTable { unique_id: source.unique_id.clone(), name: source.label(), relation, settings })
    }

    pub fn bronze_tables(&self) -> Result<Vec<BronzeTable>> {
        self.sources().filter_map(|source| self.bronze(source).transpose()).collect()
    }

    /// The Bronze table that a user names as `source.table`.
    pub fn bronze_named(&self, name: &str) -> Result<BronzeTable> {
        let Some(source) = self.sources().find(|source| source.label().eq_ignore_ascii_case(name)) else {
            let names: Vec<String> = self.sources().map(Node::label).collect();
            let hint = text::suggestion(name, names.iter().map(String::as_str));
            bail!("the project has no source table {name}. Name one as SOURCE.TABLE.{hint}");
        };
        self.bronze(source)?.ok_or_else(|| {
            anyhow!(
                "{} is not a Bronze table. Declare it with bronze_load_strategy: {}",
                source.place(),
                Strategy::CHOICES
            )
        })
    }
}
