//! Judging views by their files, for `lint` and `check`. What only dbt could work out is taken to be right.

use anyhow::{Context, Result};

use super::{Chain, Unservable, ViewSql};
use crate::project::Node;
use crate::project::sketch::{Sketch, UNKNOWN};
use crate::warehouse::Dialect;

/// As much of a chain as its files show.
pub struct Written<'a> {
    chain: Chain,
    /// The node behind the views, if the files lead all the way to it.
    pub holder: Option<&'a Node>,
    has_macros: bool,
    has_blocks: bool,
}

impl<'a> Written<'a> {
    /// `parent` gives a node's parent by its label.
    pub fn follow(
        dialect: Dialect,
        input: &'a Node,
        parent: &dyn Fn(&'a Node, &str) -> Option<&'a Node>,
    ) -> Result<Self> {
        let mut written =
            Self { chain: Chain::new(dialect, &[])?, holder: None, has_macros: false, has_blocks: false };
        let mut node = input;
        while node.is_view() {
            if written.chain.views.iter().any(|(view, _)| view.name == node.place()) {
                return Ok(written);
            }
            let sketch = Sketch::of(&node.reads.code);
            written.has_macros |= !sketch.is_whole();
            written.has_blocks |= sketch.has_blocks;
            let table = match written.chain.add(ViewSql { name: node.place(), sql: sketch.sql.clone() }) {
                Ok(table) => table,
                Err(error) if sketch.is_whole() || is_certain(&error) => return Err(error),
                Err(_) => return Ok(written),
            };
            if sketch.is_whole() {
                sketch.label_of(&table).with_context(|| super::unnamed_table(node, &table))?;
            }
            let Some(next) = sketch.label_of(&table).and_then(|label| parent(node, label)) else {
                return Ok(written);
            };
            node = next;
        }
        written.holder = Some(node);
        Ok(written)
    }

    /// Whether the files say all that dbt would compile.
    pub fn is_whole(&self) -> bool {
        self.holder.is_some() && !self.has_macros
    }

    /// That of the compiled chain, if the files are whole.
    pub fn digest(&self) -> String {
        self.chain.digest()
    }

    pub fn check_key(&self, by: &[String], is_by_key: bool) -> Result<()> {
        match self.chain.check_key(by, is_by_key) {
            Err(error) if !self.has_macros || (!self.has_blocks && is_certain(&error)) => Err(error),
            _ => Ok(()),
        }
    }
}

/// Whether no macro could make it otherwise.
fn is_certain(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Unservable>().is_some_and(|found| !found.construct.contains(UNKNOWN))
}
