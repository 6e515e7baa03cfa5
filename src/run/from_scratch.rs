//! A model's from-scratch query, for an ordinary run to try over some of Bronze's rows.

use anyhow::Result;

use super::GuardedModel;
use super::between::{self, Between, Named};
use crate::project::BronzeTable;
use crate::session::Session;
use crate::warehouse::{Dialect, Sql, sql, sql_text};

/// Each query is in brackets.
pub struct FromScratch {
    /// As dbt would send it.
    pub query: String,
    dialect: Dialect,
    between: Between,
    source: Named,
}

impl FromScratch {
    /// Nothing that the from-scratch branch writes while it compiles is sent.
    pub fn compile(session: &mut Session, model: &GuardedModel, bronze: &BronzeTable) -> Result<Self> {
        let (project, nodes) = (session.project, Between::nodes(session.project, model)?);
        let ids = nodes.iter().chain([&model.node]).map(|node| node.unique_id.clone());
        let compiled = session.dbt.compile_to_read(&Vec::from_iter(ids))?;
        Ok(Self {
            query: sql_text::subquery(between::sql_of(&compiled, model.node)?),
            dialect: session.warehouse.dialect,
            between: Between::new(project, &nodes, &compiled)?,
            source: Named::of(project, project.node(&bronze.unique_id)?)?,
        })
    }

    pub fn with_query(self, other: Option<String>) -> Self {
        Self { query: other.unwrap_or(self.query), ..self }
    }

    /// `query`, which is this one or the run's own, with the views and tables above it put in.
    pub fn inlined(&self, query: &str) -> Result<String> {
        self.between.inlined(query)
    }

    /// `query` over only those rows of Bronze that meet a condition.
    pub fn over(&self, query: &str, condition: &str) -> Result<Sql> {
        let rows = sql!(rows_where, table = self.source.relation, condition = Sql(condition));
        Ok(Sql(self.source.replaced(&self.inlined(query)?, &rows.render(self.dialect)?)?))
    }

    /// `query` over all the other rows.
    pub fn without(&self, query: &str, condition: &str) -> Result<Sql> {
        self.over(query, &format!("not coalesce({condition}, false)"))
    }

    /// How many times `query` names Bronze, itself or through the models above it.
    pub fn mentions_of_source(&self, query: &str) -> Result<usize> {
        Ok(sql_text::before_each(self.dialect, &self.inlined(query)?, &self.source.spelling).len())
    }
}
