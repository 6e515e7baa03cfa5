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
use crate::run::GuardedModel;
use crate::session::{CompiledModel, Session};
use crate::text;
use crate::warehouse::{Dialect, sql_text};

pub struct Compiled<'p> {
    project: &'p Project,
    /// For each model, those to put in, parents first, with the node by which its SQL names each.
    above: BTreeMap<String, Vec<(&'p Node, &'p Node)>>,
    sql: Result<BTreeMap<String, CompiledModel>>,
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
        let is_braked = super::windows::is_compared_for_brake(model, facts);
        let is_clear = suspicion.suspects.is_empty()
            && suspicion.unverified_inputs.is_empty()
            && facts.errors.is_empty();
        if is_rehearsed || may_inherit || !is_clear {
            in_doubt.insert(&model.node.unique_id);
        }
        if (is_rehearsed || is_braked) && request.sql.is_none() && !facts.is_audit {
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
            session.dbt.compile_with_setup(&wanted.into_iter().cloned().collect::<Vec<_>>())
        }
    };
    for (id, compiled) in sql.iter().flatten() {
        if let Some(first) = compiled.held_back.first() {
            session.warn(&format!(
                "{} sends {} while it compiles, in a run alone. It is judged without: {}",
                project.node(id).map_or(id.clone(), Node::label),
                text::count(compiled.held_back.len(), "write"),
                Vec::from_iter(first.split_whitespace().take(3)).join(" ")
            ));
        }
    }
    Compiled { project, above, sql }
}

/// `sql` with every view and table between the model and the holders of its history put in. It is to be read, not run.
pub fn whole_logic<'p>(session: &mut Session<'p>, model: &GuardedModel<'p>, sql: &str) -> Result<String> {
    let project = session.project;
    let tables = model.lineage.between.iter().map(|node| node.unique_id.as_str()).collect();
    let mut found = Vec::new();
    walk(&Lineages::new(project), model.node, model.node, &tables, &mut BTreeSet::new(), &mut found);
    let sql = sql.to_owned();
    if found.is_empty() {
        return Ok(sql);
    }
    let ids = Vec::from_iter(found.iter().map(|(node, _)| node.unique_id.clone()));
    let mut texts = session.dbt.compile_to_read(&ids)?;
    texts.insert(model.node.unique_id.clone(), sql);
    let compiled = texts.into_iter().map(|(id, sql)| (id, CompiledModel { sql, ..CompiledModel::default() }));
    let above = BTreeMap::from([(model.node.unique_id.clone(), found)]);
    Ok(Compiled { project, above, sql: Ok(compiled.collect()) }.inlined(model.node)?.sql)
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
    /// With the setup of each model that is put in, and then its own.
    pub fn inlined(&self, model: &Node) -> Result<CompiledModel> {
        let compiled =
            self.sql.as_ref().map_err(|error| anyhow!("could not compile the rebuild: {error:#}"))?;
        let above = self.above.get(&model.unique_id).map_or(&[][..], Vec::as_slice);
        let mut inlined = CompiledModel::default();
        let mut ctes: Vec<String> = Vec::new();
        for node in above.iter().map(|(node, _)| *node).chain([model]) {
            let own = compiled
                .get(&node.unique_id)
                .with_context(|| format!("dbt did not compile {}", node.place()))?;
            let earlier = &above[..ctes.len()];
            let with = if ctes.is_empty() { String::new() } else { format!("with {}\n", ctes.join(",\n")) };
            for statement in &own.setup {
                let stand_in = |name: String| format!("({with}select * from {name})");
                inlined.setup.push(self.redirected(statement, earlier, stand_in)?);
            }
            let query = sql_text::subquery(&self.redirected(&own.sql, earlier, |name| name)?);
            inlined.sql = format!("{with}select * from {query} as bg_rebuild");
            inlined.invocation.clone_from(&own.invocation);
            ctes.push(format!("bg_above{} as {query}", ctes.len()));
        }
        Ok(inlined)
    }

    /// `stand_in` says how to read a CTE of this name.
    fn redirected(
        &self,
        sql: &str,
        earlier: &[(&Node, &Node)],
        stand_in: impl Fn(String) -> String,
    ) -> Result<String> {
        let mut sql = sql.to_owned();
        for (number, (_, named)) in earlier.iter().enumerate() {
            let alias = Dialect::quote(&self.project.relation(named)?.name);
            let name = named.relation_name.as_deref().unwrap_or_default();
            let stand_in = stand_in(format!("bg_above{number}"));
            sql = sql_text::redirect(self.project.target.dialect, &sql, name, &stand_in, &alias)?;
        }
        Ok(sql)
    }
}
