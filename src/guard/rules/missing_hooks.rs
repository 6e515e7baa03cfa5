//! `missing-hooks`: the verdict holds, but nothing inside dbt enforces it.

use crate::guard::{Case, Finding, Rule};

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let message = "the model lacks bronzeguard's pre-hook or post-hook, so it is not guarded inside dbt. \
                   Run bronzeguard init, or repeat the two hooks under its package or folder in dbt_project.yml";
    if case.facts.has_hooks { Vec::new() } else { vec![Finding::new(Rule::MissingHooks, message.to_owned())] }
}
