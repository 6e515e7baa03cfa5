//! `broken-read`: the model's next run would fail in `read()`.
//!
//! It only warns, since such a run changes no row.

use crate::guard::{Finding, Rule};
use crate::project::Node;
use crate::project::lineage::Lineages;
use crate::route::reading;

pub fn check<'p>(model: &'p Node, lineages: &Lineages<'p>) -> Option<Finding> {
    let input =
        |label: &str| lineages.resolve(lineages.parents(model).find(|parent| parent.label() == label)?).ok();
    let error = reading::check_calls(model, input).err()?;
    Some(Finding::new(Rule::BrokenRead, format!("{error:#}")))
}
