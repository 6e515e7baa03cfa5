//! In `dbt compile`, `read()` gives its whole input. This makes the SQL what a run's would be.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::feed;
use crate::project::lineage::Lineages;
use crate::project::{Node, Project};
use crate::route::reading::{self, Reading};
use crate::route::view::Chain;
use crate::route::view::written::Written;
use crate::run::{GuardedModel, between};
use crate::state::State;

/// The model's SQL over the views that a run would define, and its calls of `read()`.
pub fn of<'p>(
    project: &'p Project,
    state: &State,
    model: &'p Node,
    compiled: &BTreeMap<String, String>,
) -> Result<(String, Vec<Reading>)> {
    let mut sql = between::sql_of(compiled, model)?.clone();
    let mut readings = Reading::all_in(&sql, project, model)?;
    let is_marked = !readings.is_empty();
    if !is_marked {
        // Without the plugin, `read()` has left nothing but its input's name.
        readings = reading::written(model, |label| Lineages::new(project).parent_named(model, label))?;
    }
    let table = state.key(&project.relation(model)?);
    for reading in &mut readings {
        let (input, end) = (project.node(&reading.input)?, format!("{})", reading.mark()?));
        let (chain, holder) = Chain::follow(project, input, |view| between::sql_of(compiled, view).cloned())?;
        reading.lead_to(input, holder, chain.views())?;
        let view =
            feed::view_name(state, project.target.dialect, &table, &state.key(&project.relation(holder)?));
        let served = chain.over(&view, "");
        if !is_marked {
            sql = between::Named::of(project, input)?.replaced(&sql, &served)?;
        }
        while let Some(at) = sql.find(&end)
            && let Some(start) = sql[..at].rfind("(select * from ")
        {
            sql.replace_range(start..at + end.len(), &served);
        }
    }
    Ok((sql, readings))
}

/// Whether the files of the views that it gives to `read()` may say something else than at its last run.
pub fn has_edited_view(project: &Project, model: &GuardedModel) -> bool {
    let lineages = Lineages::new(project);
    let labels = model.node.reads.calls.iter().filter_map(|call| call.input.as_deref());
    let mut views =
        labels.filter_map(|label| lineages.parent_named(model.node, label)).filter(|input| input.is_view());
    views.any(|view| {
        let written = Written::follow(model.dialect, view, &|node, label| lineages.parent_named(node, label));
        let digest = written.ok().map(|written| written.digest());
        digest.is_none() || model.feeds.iter().all(|feed| feed.saved.views != digest)
    })
}
