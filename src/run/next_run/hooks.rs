//! The deletes that a model's own hooks would send in its next run.

use anyhow::Result;

use crate::project::own_table::Change;
use crate::run::between::Between;
use crate::run::{GuardedModel, hook_deletes, own_hooks};
use crate::session::Session;
use crate::state::State;
use crate::warehouse::delete::Delete;
use crate::warehouse::sql_text;

/// The text of those that write the model's table, where the run is judged by what they do.
#[derive(Default)]
pub struct Hooks {
    before: Vec<String>,
    after: Vec<String>,
}

/// In the order that they are sent, before dbt writes and after.
#[derive(Default)]
pub struct Deletes {
    pub before: Vec<Delete>,
    pub after: Vec<Delete>,
}

impl Hooks {
    /// None, unless one of them may remove rows that the run would be stopped for.
    pub fn that_remove_rows(session: &mut Session, state: &State, model: &GuardedModel) -> Result<Self> {
        let node = model.node;
        if !node.has_other_hooks() {
            return Ok(Self::default());
        }
        let is_watched = hook_deletes::at_risk(session, state, model)?.is_some();
        let Some([before, after]) = own_hooks::that_remove_rows(session, node, is_watched)? else {
            return Ok(Self::default());
        };
        let could_be_stopped = is_watched
            || (model.uses_read() && !before.is_empty())
            || own_hooks::could_trip_brake(session, model)?;
        Ok(if could_be_stopped { Self { before, after } } else { Self::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.before.is_empty() && self.after.is_empty()
    }

    pub fn texts(&self) -> Vec<String> {
        [self.before.as_slice(), &self.after].concat()
    }

    /// `rendered` has the SQL of each of [`Self::texts`]. `None` if it has not, or if one writes the table in another way.
    pub fn deletes(
        &self,
        model: &GuardedModel,
        rendered: &[Vec<String>],
        between: &Between,
    ) -> Result<Option<Deletes>> {
        if rendered.len() != self.before.len() + self.after.len() {
            return Ok(None);
        }
        let mut deletes = Deletes::default();
        for (number, scripts) in rendered.iter().enumerate() {
            let side = if number < self.before.len() { &mut deletes.before } else { &mut deletes.after };
            for script in scripts {
                for statement in sql_text::statements(model.dialect, script)? {
                    let changes = model.node.changes_by(statement);
                    if changes.is_empty() {
                        continue;
                    }
                    let only_removes = changes.iter().all(Change::removes_rows);
                    let delete = Delete::parse(model.dialect, &between.inlined(statement)?);
                    let Some(delete) = delete.filter(|_| only_removes) else { return Ok(None) };
                    side.push(delete);
                }
            }
        }
        Ok(Some(deletes))
    }
}
