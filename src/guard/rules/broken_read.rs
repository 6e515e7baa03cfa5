//! `broken-read`: the model's next run would fail in `read()`.
//!
//! It only warns, since such a run changes no row.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;

use crate::guard::{Finding, Rule};
use crate::project::lineage::Lineages;
use crate::project::{Node, Project};
use crate::route::reading::{self, Files};
use crate::route::view::Chain;
use crate::route::view::written::Written;

/// `compiled` has the SQL of the views in [`views_to_compile`], if dbt was asked for it.
pub fn check<'p>(
    project: &'p Project,
    model: &'p Node,
    lineages: &Lineages<'p>,
    compiled: &BTreeMap<String, String>,
) -> Option<Finding> {
    let follow = |input: &'p Node| {
        let views = views_above(input, lineages);
        if !views.iter().all(|id| compiled.contains_key(id)) {
            return None;
        }
        Some(Chain::follow(project, input, |view| {
            compiled.get(&view.unique_id).cloned().context("dbt did not compile it")
        }))
    };
    let files = Files {
        dialects: &[project.target.dialect],
        parent: &|node, label| lineages.parent_named(node, label),
        compiled: &follow,
    };
    let error = reading::check_calls(model, &files).err()?;
    Some(finding(format!("{error:#}")))
}

pub fn finding(problem: String) -> Finding {
    Finding::new(Rule::BrokenRead, problem)
}

/// The unique ids of the views that the model gives to `read()`, and of those above them, where macros write some of their SQL.
pub fn views_to_compile<'p>(project: &Project, model: &'p Node, lineages: &Lineages<'p>) -> BTreeSet<String> {
    let mut views = BTreeSet::new();
    for label in model.reads.calls.iter().filter_map(|call| call.input.as_deref()) {
        let Some(input) = lineages.parent_named(model, label) else { continue };
        let written =
            Written::follow(project.target.dialect, input, &|node, label| lineages.parent_named(node, label));
        if written.is_ok_and(|written| !written.is_whole()) {
            views.extend(views_above(input, lineages));
        }
    }
    views
}

/// With `node` itself, if it is one.
fn views_above<'p>(node: &'p Node, lineages: &Lineages<'p>) -> BTreeSet<String> {
    let mut views = BTreeSet::new();
    let mut waiting = vec![node];
    while let Some(node) = waiting.pop() {
        if node.is_view() && views.insert(node.unique_id.clone()) {
            waiting.extend(lineages.parents(node).map(|parent| lineages.resolve(parent).unwrap_or(parent)));
        }
    }
    views
}
