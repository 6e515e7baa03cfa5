//! For `check`: the SQL of the views that `read()` is given, where their files do not show it all.

use std::collections::{BTreeMap, BTreeSet};

use super::Session;
use crate::guard;
use crate::project::Node;
use crate::project::lineage::Lineages;

/// By unique id, with those that are `compiled` already. Where dbt cannot compile them, their files are all that is judged.
pub fn compile<'p>(
    session: &mut Session<'p>,
    models: &[&'p Node],
    lineages: &Lineages<'p>,
    mut compiled: BTreeMap<String, String>,
) -> BTreeMap<String, String> {
    let mut views = BTreeSet::new();
    for model in models {
        views.extend(guard::views_to_compile(session.project, model, lineages));
    }
    views.retain(|id| !compiled.contains_key(id));
    if views.is_empty() {
        return compiled;
    }
    session.warehouse.release();
    match session.dbt.compile(&Vec::from_iter(views)) {
        Ok(more) => compiled.extend(more),
        Err(error) => session.warn(&format!(
            "could not compile the views that read() is given, so only their files are judged: {error:#}"
        )),
    }
    compiled
}
