//! What was observed in, the run's plan out. No I/O. The hooks, `check` and `status` all ask here.

use crate::project::Node;
use crate::route;
use crate::state::control::ReplayRequest;
use crate::state::open_run::RunPlan;

#[derive(Clone, Default)]
pub struct Observed {
    pub has_table: bool,
    /// The state has seen the table exist as an incremental one.
    pub was_built: bool,
    /// The flag or the model's own `full_refresh`, as dbt weighs them.
    pub full_refresh: bool,
    pub full_refresh_flag: bool,
    pub is_clone: bool,
    /// Under `--empty` or `--sample`.
    pub is_partial: bool,
    /// `None` without `read()`.
    pub feeds: Option<ObservedFeeds>,
}

#[derive(Clone, Default)]
pub struct ObservedFeeds {
    pub has_new_feed: bool,
    pub has_lost_rows: bool,
    pub replay: Option<ReplayRequest>,
    pub has_edited_view: bool,
    pub stream_fault: Option<String>,
    pub has_unfinished_run: bool,
    /// The streams alone show that nothing has changed.
    pub are_quiet: bool,
}

/// `None` where the run replaces no row of an incremental table, and reads nothing that needs recording.
pub fn of(model: &Node, observed: &Observed) -> Option<RunPlan> {
    let Observed { has_table, was_built, is_clone, .. } = *observed;
    if (!model.keeps_rows() && !was_built) || (is_clone && !has_table) {
        return None;
    }
    // A custom materialization may look at the flag alone.
    let is_full_refresh = observed.full_refresh || (observed.full_refresh_flag && !model.is_incremental());
    Some(if is_clone {
        RunPlan::Clone
    } else if !has_table {
        if was_built { RunPlan::Recreate } else { RunPlan::FirstBuild }
    } else if !model.keeps_rows() {
        RunPlan::Rematerialize
    } else if is_full_refresh {
        RunPlan::Rebuild
    } else if model.is_microbatch() {
        RunPlan::Windows
    } else if observed.is_partial {
        return None;
    } else {
        match &observed.feeds {
            Some(ObservedFeeds { has_new_feed: true, .. }) => RunPlan::Adopt,
            Some(ObservedFeeds { has_lost_rows: true, .. }) => RunPlan::Refill,
            Some(ObservedFeeds { replay: Some(_), .. } | ObservedFeeds { has_edited_view: true, .. }) => {
                RunPlan::Replay
            }
            Some(ObservedFeeds { stream_fault: Some(_), .. }) => RunPlan::Repair,
            Some(ObservedFeeds { has_unfinished_run: true, .. }) => RunPlan::Resume,
            Some(ObservedFeeds { are_quiet: true, .. }) => RunPlan::Idle,
            _ => RunPlan::Incremental,
        }
    })
}

/// The route of a `read()` model, `stream` or `history`, and the reason for it.
pub fn route(plan: RunPlan, feeds: &ObservedFeeds) -> (&'static str, String) {
    let reason = match (plan, &feeds.replay, &feeds.stream_fault) {
        (RunPlan::FirstBuild | RunPlan::Recreate, ..) => "there is no table yet".to_owned(),
        (RunPlan::Rebuild, ..) => "the table is being rebuilt".to_owned(),
        (RunPlan::Adopt, ..) => {
            "this read() or its key is new, so all history is merged into the table".to_owned()
        }
        (RunPlan::Refill, ..) => {
            "the table has fewer rows than its last run left, or was replaced, so every key is served again"
                .to_owned()
        }
        (RunPlan::Replay, ..) if feeds.has_edited_view => {
            "a view that it reads has changed, so every key that its input has is served again".to_owned()
        }
        (RunPlan::Replay, Some(replay), _) => {
            format!("ADHOC_RUN_TIME asks for a replay {}", route::range(replay))
        }
        (RunPlan::Repair, _, Some(fault)) => format!("{fault}, so all history is merged into the table"),
        _ => return ("stream", "no replay is asked for".to_owned()),
    };
    ("history", reason)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// `observed` lists what is true, in the words of the arms below.
    fn plan(materialized: &str, observed: &str) -> Option<RunPlan> {
        let (materialized, strategy) = materialized.split_once(':').unwrap_or((materialized, "merge"));
        let config = json!({"materialized": materialized, "incremental_strategy": strategy});
        let model = serde_json::from_value(json!({"resource_type": "model", "config": config})).unwrap();
        let has = |word| observed.split(' ').any(|each| each == word);
        let replay = ReplayRequest { from: jiff::Timestamp::UNIX_EPOCH, until: None, row: "s.t".to_owned() };
        let feeds = ObservedFeeds {
            has_new_feed: has("new-feed"),
            has_lost_rows: has("trimmed"),
            replay: has("replay").then_some(replay),
            has_edited_view: has("edited-view"),
            stream_fault: has("fault").then(|| "stale".to_owned()),
            has_unfinished_run: has("unfinished"),
            are_quiet: has("quiet"),
        };
        let observed = Observed {
            has_table: has("table"),
            was_built: has("built"),
            full_refresh: has("refresh"),
            full_refresh_flag: has("flag"),
            is_clone: has("clone"),
            is_partial: has("partial"),
            feeds: has("read").then_some(feeds),
        };
        of(&model, &observed)
    }

    #[test]
    fn every_way_of_replacing_rows_is_judged() {
        for (materialized, observed, expected) in [
            ("incremental", "table built refresh flag", RunPlan::Rebuild),
            ("incremental", "table refresh", RunPlan::Rebuild),
            ("incremental", "table built refresh partial", RunPlan::Rebuild),
            ("incremental", "table built refresh read replay new-feed", RunPlan::Rebuild),
            ("custom", "table flag", RunPlan::Rebuild),
            ("incremental", "built", RunPlan::Recreate),
            ("view", "built", RunPlan::Recreate),
            ("table", "table built", RunPlan::Rematerialize),
            ("incremental:insert_overwrite", "table built", RunPlan::Rematerialize),
            ("incremental", "table clone", RunPlan::Clone),
            ("incremental:microbatch", "table built", RunPlan::Windows),
            ("incremental:microbatch", "table built partial", RunPlan::Windows),
        ] {
            assert_eq!(plan(materialized, observed), Some(expected), "{materialized}: {observed}");
            assert!(expected.is_judged());
        }
    }

    #[test]
    fn no_other_run_is() {
        for (materialized, observed, expected) in [
            ("view", "", None),
            ("table", "table refresh flag", None),
            ("incremental", "built clone", None),
            ("incremental", "table built partial", None),
            ("incremental", "refresh flag read replay", Some(RunPlan::FirstBuild)),
            ("incremental", "table built flag", Some(RunPlan::Incremental)),
            ("incremental", "table built read", Some(RunPlan::Incremental)),
            ("incremental", "table built read quiet", Some(RunPlan::Idle)),
            ("incremental", "table built read quiet unfinished", Some(RunPlan::Resume)),
            ("incremental", "table built read fault unfinished", Some(RunPlan::Repair)),
            ("incremental", "table built read quiet fault replay", Some(RunPlan::Replay)),
            ("incremental", "table built read quiet edited-view", Some(RunPlan::Replay)),
            ("incremental", "table built read quiet replay trimmed", Some(RunPlan::Refill)),
            ("incremental", "table read replay new-feed", Some(RunPlan::Adopt)),
        ] {
            assert_eq!(plan(materialized, observed), expected, "{materialized}: {observed}");
            assert!(!expected.is_some_and(RunPlan::is_judged));
        }
    }
}
