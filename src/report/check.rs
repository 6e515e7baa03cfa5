//! The result of `check` on one target.

use std::cmp::Reverse;

use crate::guard::{Judgement, Verdict};
use crate::outcome::Outcome;
use crate::project::{Node, Project};
use crate::state::open_run::RunPlan;
use crate::text;

pub struct Check {
    pub target: String,
    /// The project's own package.
    pub package: String,
    /// Worst first.
    pub models: Vec<Checked>,
    /// None of the selected incremental models has a table, which suggests the wrong target.
    pub finds_no_table: bool,
    pub is_scratch: bool,
}

pub struct Checked {
    pub name: String,
    pub unique_id: String,
    pub package: String,
    /// Relative to its package. Empty for a model of another project.
    pub path: String,
    /// What the run would do, as the subject of a sentence.
    pub doing: String,
    pub judgement: Judgement,
    pub keeps_rows: bool,
}

impl Checked {
    pub fn new(model: &Node, plan: Option<RunPlan>, judgement: Judgement) -> Self {
        let name = model.label();
        Self {
            doing: plan.unwrap_or(RunPlan::Rebuild).doing(&name),
            name,
            unique_id: model.unique_id.clone(),
            package: model.package_name.clone(),
            path: model.original_file_path.clone(),
            judgement: judgement.without_masked_counts(),
            keeps_rows: model.keeps_rows(),
        }
    }

    pub fn outcome(&self, strict: bool) -> Outcome {
        match self.judgement.verdict {
            Verdict::Unsafe if strict || self.judgement.is_refused() => Outcome::Refused,
            Verdict::Unknown if strict || self.judgement.is_refused() => Outcome::CouldNotTell,
            _ if strict && self.judgement.warnings().next().is_some() => Outcome::Refused,
            _ => Outcome::Done,
        }
    }

    /// The worst is least.
    pub fn rank(&self) -> (Verdict, Reverse<Option<u64>>) {
        (self.judgement.verdict, Reverse(self.judgement.rows_at_risk))
    }
}

impl Check {
    pub fn new(project: &Project, mut models: Vec<Checked>, finds_no_table: bool) -> Self {
        models.sort_by(|a, b| a.rank().cmp(&b.rank()).then_with(|| a.name.cmp(&b.name)));
        Self {
            target: project.target.name.clone(),
            package: project.name.clone(),
            models,
            finds_no_table,
            is_scratch: project.is_scratch(),
        }
    }

    /// Nothing is refused there, so nothing is judged.
    pub fn of_scratch_target(project: &Project, models: &[&Node]) -> Self {
        let skipped = |model: &&Node| {
            Checked::new(model, None, Judgement::plain(Verdict::Skipped, project.scratch_notice()))
        };
        Self::new(project, models.iter().map(skipped).collect(), false)
    }

    pub fn outcome(&self, strict: bool) -> Outcome {
        let of_whole = if self.finds_no_table { Outcome::CouldNotTell } else { Outcome::Done };
        self.models.iter().map(|model| model.outcome(strict)).fold(of_whole, Outcome::max)
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.models.iter().filter(|model| model.judgement.verdict == verdict).count()
    }

    /// The last line of every format.
    pub fn summary(&self) -> String {
        self.summary_naming(&self.target)
    }

    /// For a format that has to escape the target's name.
    pub fn summary_naming(&self, target: &str) -> String {
        let skipped = self.count(Verdict::Skipped);
        let counts = [Verdict::Unsafe, Verdict::Unknown, Verdict::Safe]
            .map(|verdict| (self.count(verdict), verdict.name()));
        let counts: Vec<String> = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, name)| format!("{} {name}", text::number(*count as u64)))
            .collect();
        let mut summary =
            format!("{} checked on target {target}", text::count(self.models.len() - skipped, "model"),);
        if !counts.is_empty() {
            summary += &format!(": {}", counts.join(", "));
        }
        if skipped > 0 {
            summary += &format!("; {} skipped", text::number(skipped as u64));
        }
        if self.is_scratch {
            summary +=
                ". It is a scratch target, where nothing is guarded. Check the target that keeps history";
        } else if self.models.is_empty() {
            summary += ". The selection matches no model";
        } else if self.finds_no_table {
            summary += ". None of the incremental tables is in the warehouse. Is this the right target?";
        }
        summary
    }
}
