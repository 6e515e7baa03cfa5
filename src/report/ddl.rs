//! What `ddl` ran or would run, as a script.

use anyhow::Result;

use crate::bronze::Step;
use crate::text;
use crate::warehouse::Dialect;

pub struct Report {
    pub dialect: Dialect,
    pub applied: bool,
    pub steps: Vec<Step>,
}

impl Report {
    pub fn script(&self) -> Result<String> {
        let part = |step: &Step| match step {
            Step::Note(note) => Ok(note.split(['\n', '\r']).map(|line| format!("-- {line}\n")).collect()),
            Step::Run(statement, _) => Ok(statement.render(self.dialect)? + ";\n\n"),
        };
        self.steps.iter().map(part).collect()
    }

    pub fn summary(&self) -> String {
        let statements = self.steps.iter().filter(|step| matches!(step, Step::Run(..)));
        let statements = text::count(statements.count(), "statement");
        if self.applied {
            return format!("Ran {statements}.");
        }
        format!("This was a preview. Add --apply to run {statements}.")
    }
}
