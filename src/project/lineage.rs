//! Walking up from a model to the nearest holders of its history.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;

use super::{BronzeTable, Node, Project, ResourceType, SourceRole};

/// What a model's rows ultimately come from. Lookups and seeds carry no history and are left out.
#[derive(Default)]
pub struct Lineage<'a> {
    pub bronze: Vec<Rc<BronzeTable>>,
    /// Incremental models, and custom materializations that may be.
    pub models: Vec<&'a Node>,
    pub snapshots: Vec<&'a Node>,
    /// Sources that declare nothing, and models that read from outside the graph.
    pub undeclared: Vec<&'a Node>,
    /// The views, ephemerals and tables on the way.
    pub between: Vec<&'a Node>,
}

impl Lineage<'_> {
    pub fn holders(&self) -> usize {
        self.bronze.len() + self.models.len() + self.snapshots.len() + self.undeclared.len()
    }

    pub fn has_no_holder(&self) -> bool {
        self.holders() == 0
    }
}

#[derive(Clone)]
enum Source<'a> {
    Bronze(Rc<BronzeTable>),
    OwnModel(&'a Node),
    Lookup,
    Undeclared,
}

/// Answers for many models without reading any source's declaration twice.
pub struct Lineages<'a> {
    project: &'a Project,
    /// By [`loose_name`]. Only an undeclared source needs it.
    built_here: OnceCell<HashMap<String, &'a Node>>,
    sources: RefCell<HashMap<&'a str, Source<'a>>>,
}

impl<'a> Lineages<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, built_here: OnceCell::new(), sources: RefCell::default() }
    }

    pub fn of(&self, model: &'a Node) -> Result<Lineage<'a>> {
        let mut lineage = Lineage::default();
        let mut visited = HashSet::from([model.unique_id.as_str()]);
        let mut waiting: Vec<&Node> = self.parents(model).collect();
        while let Some(node) = waiting.pop() {
            if !visited.insert(&node.unique_id) {
                continue;
            }
            match node.resource_type {
                ResourceType::Source => match self.source(node)? {
                    Source::Bronze(table) => lineage.bronze.push(table),
                    Source::OwnModel(built) => waiting.push(built),
                    Source::Undeclared => lineage.undeclared.push(node),
                    Source::Lookup => {}
                },
                ResourceType::Snapshot => lineage.snapshots.push(node),
                ResourceType::Model if node.keeps_rows() => lineage.models.push(node),
                ResourceType::Model if node.depends_on.nodes.is_empty() => lineage.undeclared.push(node),
                ResourceType::Model => {
                    lineage.between.push(node);
                    waiting.extend(self.parents(node));
                }
                ResourceType::Seed | ResourceType::Other => {}
            }
        }
        // Two packages may declare one table.
        lineage.bronze.sort_by(|a, b| (&a.relation, &a.name).cmp(&(&b.relation, &b.name)));
        lineage.bronze.dedup_by(|a, b| a.relation == b.relation);
        for nodes in [&mut lineage.models, &mut lineage.undeclared] {
            nodes.sort_by_key(|node| &node.unique_id);
        }
        Ok(lineage)
    }

    /// The model, snapshot or seed that a source without declarations really is, or else `node`.
    pub fn resolve(&self, node: &'a Node) -> Result<&'a Node> {
        if node.resource_type == ResourceType::Source
            && let Source::OwnModel(built) = self.source(node)?
        {
            return Ok(built);
        }
        Ok(node)
    }

    pub fn parents(&self, node: &'a Node) -> impl Iterator<Item = &'a Node> + use<'a> {
        let nodes = &self.project.nodes;
        node.depends_on.nodes.iter().filter_map(|id| nodes.get(id))
    }

    /// `label` is `source.table`, or a model's name.
    pub fn parent_named(&self, node: &'a Node, label: &str) -> Option<&'a Node> {
        self.resolve(self.parents(node).find(|parent| parent.label() == label)?).ok()
    }

    fn built_here(&self) -> &HashMap<String, &'a Node> {
        self.built_here.get_or_init(|| {
            let built = self.project.nodes.values().filter(|node| node.resource_type != ResourceType::Source);
            built.filter_map(|node| Some((loose_name(node)?, node))).collect()
        })
    }

    fn source(&self, node: &'a Node) -> Result<Source<'a>> {
        if let Some(known) = self.sources.borrow().get(node.unique_id.as_str()) {
            return Ok(known.clone());
        }
        let source = match node.source_role()? {
            SourceRole::Bronze(settings) => {
                Source::Bronze(Rc::new(self.project.bronze_with(node, settings)?))
            }
            SourceRole::Lookup => Source::Lookup,
            SourceRole::Undeclared => loose_name(node)
                .and_then(|name| self.built_here().get(&name).copied())
                .map_or(Source::Undeclared, Source::OwnModel),
        };
        self.sources.borrow_mut().insert(&node.unique_id, source.clone());
        Ok(source)
    }
}

impl Project {
    /// The guarded models that keep rows and read this source, directly or through models that keep none.
    pub fn readers(&self, source_id: &str) -> Result<Vec<&Node>> {
        let relation = self.relation(self.node(source_id)?)?;
        let lineages = Lineages::new(self);
        let mut readers = Vec::new();
        for model in self.models().filter(|model| model.keeps_rows() && model.has_guard_hook()) {
            let tracked = model.model_settings()?.guarded || model.calls_read();
            if tracked && lineages.of(model)?.bronze.iter().any(|table| table.relation == relation) {
                readers.push(model);
            }
        }
        Ok(readers)
    }
}

/// Projects spell one table with and without quotes, and in either case.
fn loose_name(node: &Node) -> Option<String> {
    Some(node.relation_name.as_ref()?.replace('"', "").to_lowercase())
}
