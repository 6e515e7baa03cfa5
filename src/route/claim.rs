//! One run of a model at a time.

use anyhow::{Result, bail};
use jiff::SignedDuration;

use crate::state::models::Claim;
use crate::text;

/// Fails if `theirs` belongs to a run that may still be alive. `is_running` asks about a process here.
pub fn check(
    model: &str,
    theirs: &Claim,
    ours: &Claim,
    minutes: u32,
    is_running: impl Fn(u32) -> bool,
) -> Result<()> {
    let expires = theirs.at + SignedDuration::from_mins(minutes.into());
    let on_this_machine = theirs.machine.is_some() && theirs.machine == ours.machine;
    // One process runs one dbt invocation at a time.
    let has_ended = on_this_machine && (theirs.process == ours.process || !is_running(theirs.process));
    if theirs.invocation == ours.invocation || has_ended || expires <= ours.at {
        return Ok(());
    }
    bail!(
        "another run (dbt invocation {}) has been working on {model} since {}. Run again when it has \
         finished. If it has died, its claim expires at {}, or sooner with --vars '{{bronze_claim_minutes: 1}}'",
        theirs.invocation,
        text::time(theirs.at),
        text::time(expires)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim(invocation: &str, minute: i64, machine: &str, process: u32) -> Claim {
        let at = jiff::Timestamp::from_second(minute * 60).unwrap();
        Claim { invocation: invocation.to_owned(), at, machine: Some(machine.to_owned()), process }
    }

    #[test]
    fn a_claim_holds_until_its_run_is_known_to_be_dead_or_it_expires() {
        let theirs = claim("first", 0, "a", 1);
        let free = |ours: Claim, running: bool| check("m", &theirs, &ours, 120, |_| running).is_ok();
        assert!(!free(claim("second", 119, "a", 2), true));
        assert!(!free(claim("second", 119, "b", 1), false));
        assert!(free(claim("second", 1, "a", 2), false));
        assert!(free(claim("second", 120, "b", 2), true));
    }
}
