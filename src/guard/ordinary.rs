//! Judging an ordinary run or a replay, which replaces no table but can still remove rows.

use super::{Finding, Judgement, Rule, remedies};
use crate::project::MaxDelete;
use crate::text;

pub struct OrdinaryRun {
    pub model: String,
    pub target: String,
    pub max_delete: MaxDelete,
    /// The table's rows before the run.
    pub rows: u64,
    pub removed: u64,
    /// How many rows a load with `--allow-shrink` or `--allow-empty` has replaced.
    pub asked: u64,
    /// How many of the removed came from batches that Bronze has lost, with the names of those sources.
    pub unsuppliable: Option<(u64, String)>,
    /// The same for the rows that a hook has deleted.
    pub deleted_by_hook: Option<(u64, String)>,
    /// And for those whose values it has worked out again without them.
    pub overwritten_by_hook: Option<(u64, String)>,
    /// A hook has removed all these rows, and `read()` did not serve their keys.
    pub emptied: u64,
    /// The parents that it follows with `read()`, and from which something other than dbt has removed rows.
    pub trimmed_parents: Vec<String>,
    /// Those that it has written in other ways, each with the rows that `read()` would now delete.
    pub altered_parents: Vec<(String, u64)>,
    /// What an earlier attempt was found to do.
    pub measured: Vec<Finding>,
}

pub fn judge(run: &OrdinaryRun) -> Judgement {
    let mut findings = Vec::new();
    let mut object = |rule, rows, message: String, goal, how: &str| {
        findings.push(Finding { rows_at_risk: rows, ..Finding::new(rule, message) }.with_remedy(goal, how));
    };
    if run.emptied > 0 {
        let rows = text::count(run.emptied, "row");
        let message = format!(
            "a hook removes the {rows} whose keys have not changed, and read() gives only those that have"
        );
        object(
            Rule::LargeDelete,
            Some(run.emptied),
            message,
            "keep those rows",
            "remove the hook that empties the table",
        );
    } else if run.max_delete.is_exceeded(run.removed.saturating_sub(run.asked), run.rows) {
        let (removed, rows) = (text::number(run.removed), text::count(run.rows, "row"));
        let message = format!(
            "the run removes {removed} of the table's {rows}, and bronze_max_delete is {}",
            run.max_delete
        );
        object(
            Rule::LargeDelete,
            Some(run.removed),
            message,
            "if this is usual",
            "raise bronze_max_delete in the model's meta",
        );
    }
    if let Some((rows @ 1.., sources)) = &run.unsuppliable {
        let message = format!(
            "delete+insert removes {} that came from batches which {sources} has lost",
            text::count(*rows, "row")
        );
        let how = "make the unique_key identify one row, so that a run replaces only the rows that it gives";
        object(Rule::ShrunkInput, Some(*rows), message, "keep those rows", how);
    }
    if let Some((rows @ 1.., sources)) = &run.deleted_by_hook {
        let message =
            format!("a hook deletes {} that {sources} can no longer supply", text::count(*rows, "row"));
        let how = "narrow the hook's delete to what the input still holds. If it is meant to remove those too, set bronze_hook_deletes: allow";
        object(Rule::ShrunkInput, Some(*rows), message, "keep those rows", how);
    }
    if let Some((rows @ 1.., sources)) = &run.overwritten_by_hook {
        let message = format!(
            "a hook overwrites values of {} that {sources} can no longer supply",
            text::count(*rows, "row")
        );
        let how = "narrow the hook's update to what the input still holds. If it is meant to change those too, set bronze_hook_deletes: allow";
        object(Rule::ShrunkInput, Some(*rows), message, "keep those values", how);
    }
    for parent in &run.trimmed_parents {
        let message =
            format!("{parent} has lost rows outside dbt, and read() would remove them from this table too");
        object(
            Rule::ParentGaveUpHistory,
            None,
            message,
            "keep those rows",
            &format!("rebuild {parent}, if its inputs still have them"),
        );
    }
    for (parent, rows) in &run.altered_parents {
        let message = format!(
            "something other than dbt has written {parent}, and read() would remove {} whose key it no longer has",
            text::count(*rows, "row")
        );
        let how = format!("rebuild {parent}, if its inputs still have them");
        object(Rule::ParentGaveUpHistory, Some(*rows), message, "keep those rows", &how);
    }
    if findings.is_empty() {
        findings.clone_from(&run.measured);
    }
    let mut judgement = Judgement::of(findings, "evidence: a count of the rows that the run removes");
    if judgement.is_refused() {
        judgement.remedies.push(remedies::allow(&run.model, &run.target));
    }
    judgement
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_or_unsuppliable_delete_is_refused() {
        let run = |removed| OrdinaryRun {
            model: "orders".into(),
            target: "prod".into(),
            max_delete: MaxDelete::DEFAULT,
            rows: 100,
            removed,
            asked: 0,
            unsuppliable: None,
            emptied: 0,
            deleted_by_hook: None,
            overwritten_by_hook: None,
            trimmed_parents: Vec::new(),
            altered_parents: Vec::new(),
            measured: Vec::new(),
        };
        let cases: [(OrdinaryRun, &[&str]); 11] = [
            (
                OrdinaryRun { overwritten_by_hook: Some((1, "crm.orders".into())), ..run(0) },
                &["shrunk-input"],
            ),
            (OrdinaryRun { deleted_by_hook: Some((1, "crm.orders".into())), ..run(0) }, &["shrunk-input"]),
            (
                OrdinaryRun { altered_parents: vec![("silver".into(), 1)], ..run(1) },
                &["parent-gave-up-history"],
            ),
            (run(50), &[]),
            (run(85), &["large-delete"]),
            (OrdinaryRun { asked: 85, ..run(85) }, &[]),
            (OrdinaryRun { asked: 10, ..run(85) }, &["large-delete"]),
            (OrdinaryRun { emptied: 2, ..run(2) }, &["large-delete"]),
            (OrdinaryRun { unsuppliable: Some((1, "crm.orders".into())), ..run(1) }, &["shrunk-input"]),
            (OrdinaryRun { unsuppliable: Some((0, "crm.orders".into())), ..run(1) }, &[]),
            (OrdinaryRun { trimmed_parents: vec!["silver".into()], ..run(0) }, &["parent-gave-up-history"]),
        ];
        for (number, (run, expected)) in cases.iter().enumerate() {
            let rules: Vec<_> = judge(run).findings.iter().map(|finding| finding.rule.name()).collect();
            assert_eq!(rules, *expected, "case {number}");
        }
    }
}
