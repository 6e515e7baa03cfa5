//! A model's from-scratch query, for an ordinary run to try over some of Bronze's rows.

use anyhow::{Context, Result};

use super::GuardedModel;
use crate::project::lineage::Lineages;
use crate::project::{BronzeTable, Node};
use crate::session::Session;
use crate::warehouse::{Dialect, Relation, Sql, sql, sql_text};

/// Each query is in brackets.
pub struct FromScratch {
    /// As dbt would send it.
    pub query: String,
    dialect: Dialect,
    /// The views and tables between the model and Bronze, children first, each with its query.
    between: Vec<(Named, String)>,
    source: Named,
}

/// A relation, and how compiled SQL spells it.
struct Named {
    relation: Relation,
    spelling: String,
}

impl FromScratch {
    /// Nothing that the from-scratch branch writes while it compiles is sent.
    pub fn compile(session: &mut Session, model: &GuardedModel, bronze: &BronzeTable) -> Result<Self> {
        let (project, lineages) = (session.project, Lineages::new(session.project));
        let mut by_depth = Vec::new();
        for node in &model.lineage.between {
            if node.materialized() != "ephemeral" && !node.is_python() {
                by_depth.push((lineages.of(node)?.between.len(), *node));
            }
        }
        // A child has more models above it than its parent has, and must be put in first.
        by_depth.sort_by_key(|(depth, _)| std::cmp::Reverse(*depth));
        let nodes = by_depth.iter().map(|(_, node)| *node).chain([model.node]);
        let compiled =
            session.dbt.compile_to_read(&Vec::from_iter(nodes.map(|node| node.unique_id.clone())))?;
        let query_of = |node: &Node| {
            let sql = compiled.get(&node.unique_id).map(|sql| sql_text::subquery(sql));
            sql.with_context(|| format!("dbt did not compile {}", node.place()))
        };
        let named = |node: &Node| -> Result<Named> {
            Ok(Named {
                relation: project.relation(node)?,
                spelling: node.relation_name.clone().unwrap_or_default(),
            })
        };
        let between = by_depth.iter().map(|(_, node)| Ok((named(node)?, query_of(node)?)));
        Ok(Self {
            query: query_of(model.node)?,
            dialect: session.warehouse.dialect,
            between: between.collect::<Result<_>>()?,
            source: named(project.node(&bronze.unique_id)?)?,
        })
    }

    /// `query`, which is this one or the run's own, with the views and tables above it put in.
    pub fn inlined(&self, query: &str) -> Result<String> {
        let mut between = self.between.iter();
        between.try_fold(query.to_owned(), |query, (named, theirs)| self.put_in(&query, named, theirs))
    }

    /// `query` over only those rows of Bronze that meet a condition.
    pub fn over(&self, query: &str, condition: &str) -> Result<Sql> {
        let rows = sql!(rows_where, table = self.source.relation, condition = Sql(condition));
        Ok(Sql(self.put_in(&self.inlined(query)?, &self.source, &rows.render(self.dialect)?)?))
    }

    /// `query` over all the other rows.
    pub fn without(&self, query: &str, condition: &str) -> Result<Sql> {
        self.over(query, &format!("not coalesce({condition}, false)"))
    }

    /// How many times `query` names Bronze, itself or through the models above it.
    pub fn mentions_of_source(&self, query: &str) -> Result<usize> {
        Ok(sql_text::before_each(self.dialect, &self.inlined(query)?, &self.source.spelling).len())
    }

    fn put_in(&self, query: &str, named: &Named, stand_in: &str) -> Result<String> {
        let alias = Dialect::quote(&named.relation.name);
        sql_text::redirect(self.dialect, query, &named.spelling, stand_in, &alias)
    }
}
