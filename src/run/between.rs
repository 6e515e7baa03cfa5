//! The views and tables between a model and the holders of its history, put into its SQL.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::GuardedModel;
use crate::project::lineage::Lineages;
use crate::project::{Node, Project};
use crate::warehouse::{Dialect, Relation, sql_text};

/// Children first, each with its query in brackets.
pub struct Between(Vec<(Named, String)>);

/// A relation, and how compiled SQL spells it.
pub struct Named {
    pub dialect: Dialect,
    pub relation: Relation,
    pub spelling: String,
}

impl Between {
    /// Those that dbt has not put in itself.
    pub fn nodes<'p>(project: &'p Project, model: &GuardedModel<'p>) -> Result<Vec<&'p Node>> {
        let (lineages, mut by_depth) = (Lineages::new(project), Vec::new());
        for node in &model.lineage.between {
            if node.materialized() != "ephemeral" && !node.is_python() {
                by_depth.push((lineages.of(node)?.between.len(), *node));
            }
        }
        // A child has more models above it than its parent has, and must be put in first.
        by_depth.sort_by_key(|(depth, _)| std::cmp::Reverse(*depth));
        Ok(by_depth.into_iter().map(|(_, node)| node).collect())
    }

    /// `compiled` has their SQL, by unique id.
    pub fn new(project: &Project, nodes: &[&Node], compiled: &BTreeMap<String, String>) -> Result<Self> {
        let with_query =
            |node: &&Node| Ok((Named::of(project, node)?, sql_text::subquery(sql_of(compiled, node)?)));
        nodes.iter().map(with_query).collect::<Result<_>>().map(Self)
    }

    pub fn inlined(&self, query: &str) -> Result<String> {
        self.0.iter().try_fold(query.to_owned(), |query, (named, theirs)| named.replaced(&query, theirs))
    }
}

impl Named {
    pub fn of(project: &Project, node: &Node) -> Result<Self> {
        Ok(Self {
            dialect: project.target.dialect,
            relation: project.relation(node)?,
            spelling: node.relation_name.clone().unwrap_or_default(),
        })
    }

    /// `query`, reading `stand_in` in this relation's place.
    pub fn replaced(&self, query: &str, stand_in: &str) -> Result<String> {
        sql_text::redirect(
            self.dialect,
            query,
            &self.spelling,
            stand_in,
            &Dialect::quote(&self.relation.name),
        )
    }
}

pub fn sql_of<'a>(compiled: &'a BTreeMap<String, String>, node: &Node) -> Result<&'a String> {
    compiled.get(&node.unique_id).with_context(|| format!("dbt did not compile {}", node.place()))
}
