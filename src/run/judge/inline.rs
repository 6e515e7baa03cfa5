//! The SQL of a rebuild as it would run once the project is deployed.
//!
//! Compiled SQL reads the views and tables that are deployed now. To judge a change before it is,
//! the views above a model and the parents that are rebuilt with it are put in as CTEs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, anyhow};

use super::GuardRequest;
use crate::guard::{Facts, Suspicion};
use crate::project::lineage::Lineages;
use crate::project::{Node, Project, ResourceType};
use crate::session::Session;
use crate::warehouse::{Dialect, sql_text};

pub struct Compiled<'p> {
    project: &'p Project,
    /// For each model, those to put in, parents first, with the node by which its SQL names each.
    above: BTreeMap<String, Vec<(&'p Node, &'p Node)>>,
    sql: Result<BTreeMap<String, String>>,
}

/// Compiles, in one go, for the models that may come to be rehearsed.
pub fn compile<'p>(
    session: &mut Session<'p>,
    requests: &[GuardRequest<'_, 'p>],
    facts: &[Facts],
    rebuilt: Option<&BTreeSet<&str>>,
) -> Compiled<'p> {
    let project = session.project;
    let lineages = Lineages::new(project);
    let mut in_doubt: BTreeSet<&str> = BTreeSet::new();
    let mut above = BTreeMap::new();
    for (request, facts) in requests.iter().zip(facts) {
        let (model, suspicion) = (request.model, Suspicion::of(facts));
        let may_inherit =
            model.lineage.models.iter().any(|parent| in_doubt.contains(parent.unique_id.as_str()));
        let is_rehearsed = suspicion.wants_comparison(facts) || (may_inherit && facts.can_rehearse);
        let is_clear = suspicion.suspects.is_empty()
            && suspicion.unverified_inputs.is_empty()
            && facts.errors.is_empty();
        if is_rehearsed || may_inherit || !is_clear {
            in_doubt.insert(&model.node.unique_id);
        }
        if is_rehearsed && request.sql.is_none() && !facts.is_audit {
            let mut found = Vec::new();
            if let Some(rebuilt) = rebuilt {
                walk(&lineages, model.node, model.node, rebuilt, &mut BTreeSet::new(), &mut found);
            }
            above.insert(model.node.unique_id.clone(), found);
        }
    }
    let inlined = above.values().flatten().map(|(node, _)| &node.unique_id);
    let wanted: BTreeSet<&String> = inlined.chain(above.keys()).collect();
    let sql = match wanted.is_empty() {
        true => Ok(BTreeMap::new()),
        false => {
            session.warehouse.release();
            session.dbt.compile(&wanted.into_iter().cloned().collect::<Vec<_>>())
        }
    };
    Compiled { project, above, sql }
}

fn walk<'p>(
    lineages: &Lineages<'p>,
    model: &Node,
    node: &'p Node,
    rebuilt: &BTreeSet<&str>,
    seen: &mut BTreeSet<&'p str>,
    found: &mut Vec<(&'p Node, &'p Node)>,
) {
    for named in lineages.parents(node) {
        let parent = lineages.resolve(named).unwrap_or(named);
        // A model that reads its own table as a source reads it as it is today.
        let is_itself = parent.unique_id == model.unique_id;
        if parent.resource_type != ResourceType::Model || is_itself || !seen.insert(&named.unique_id) {
            continue;
        }
        // dbt has already put an ephemeral model in, but not what that reads.
        let is_ephemeral = parent.materialized() == "ephemeral";
        // What a custom materialization or `keep` will leave is closer to today's table than to its SQL.
        let is_its_sql = !parent.is_python()
            && (!parent.keeps_rows() || parent.is_incremental())
            && parent.model_settings().is_ok_and(|settings| !settings.keeps_missing_history);
        let is_put_in = parent.materialized() == "view"
            || (is_its_sql && !is_ephemeral && rebuilt.contains(parent.unique_id.as_str()));
        if is_ephemeral || is_put_in {
            walk(lineages, model, parent, rebuilt, seen, found);
        }
        if is_put_in {
            found.push((parent, named));
        }
    }
}

impl Compiled<'_> {
    pub fn inlined(&self, model: &Node) -> Result<String> {
        let compiled =
            self.sql.as_ref().map_err(|error| anyhow!("could not compile the rebuild: {error:#}"))?;
        let above = self.above.get(&model.unique_id).map_or(&[][..], Vec::as_slice);
        let redirected = |node: &Node, earlier: &[(&Node, &Node)]| {
            let mut sql = compiled
                .get(&node.unique_id)
                .with_context(|| format!("dbt did not compile {}", node.place()))?
                .clone();
            for (number, (_, named)) in earlier.iter().enumerate() {
                let alias = Dialect::quote(&self.project.relation(named)?.name);
                let name = named.relation_name.as_deref().unwrap_or_default();
                sql = sql_text::redirect(
                    self.project.target.dialect,
                    &sql,
                    name,
                    &format!("bg_above{number}"),
                    &alias,
                )?;
            }
            Ok::<_, anyhow::Error>(sql_text::subquery(&sql))
        };
        let cte = |(number, (node, _)): (usize, &(&Node, &Node))| {
            Ok(format!("bg_above{number} as {}", redirected(node, &above[..number])?))
        };
        let ctes = above.iter().enumerate().map(cte).collect::<Result<Vec<_>>>()?;
        let with = if ctes.is_empty() { String::new() } else { format!("with {}\n", ctes.join(",\n")) };
        Ok(format!("{with}select * from {} as bg_rebuild", redirected(model, above)?))
    }
}
