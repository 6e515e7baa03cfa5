//! A model's record as the first release stored it, and as the macros write it where there is no plugin.
//!
//! These types never change. `tests/state/format1/records` holds what that release wrote.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Deserialize;

use super::control::ReplayRequest;
use super::models::{Claim, FeedState, GivenUp, Losses, ModelState, Success};
use super::open_run::{self, Clearance, Keep, NewTable, OldTable, Rebuild, RunPlan};
use crate::warehouse::Column;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Record {
    built: bool,
    target: String,
    built_at: Option<Timestamp>,
    unique_key: Vec<String>,
    watched_from_the_start: BTreeSet<String>,
    doubted: bool,
    noted: BTreeMap<String, String>,
    feeds: BTreeMap<String, Feed>,
    given_up: Vec<GivenUp>,
    guarded_since: Option<Timestamp>,
    followed: BTreeMap<String, Timestamp>,
    last_success: Option<Success>,
    last_backup: Option<String>,
    claim: Option<Claim>,
    open: Option<OpenRun>,
}

#[derive(Deserialize)]
struct Feed {
    stem: String,
    by: Vec<String>,
    exact: bool,
    has_keys: bool,
    stream_identity: Option<String>,
    hashed: Vec<Column>,
    recheck: bool,
    arrivals: BTreeMap<String, Option<Timestamp>>,
}

#[derive(Deserialize)]
struct OpenRun {
    invocation: String,
    started: Timestamp,
    summary: String,
    unique_key: Vec<String>,
    counted: BTreeSet<String>,
    followed: BTreeMap<String, Timestamp>,
    request: Option<ReplayRequest>,
    marked: BTreeSet<String>,
    scratch: Option<Scratch>,
    loses: Losses,
    spends_permit: bool,
    backup: Option<String>,
}

#[derive(Deserialize)]
struct Scratch {
    replaces: Option<String>,
    had_table: bool,
    rows_before: Option<u64>,
    inputs: BTreeSet<String>,
    partial: bool,
    is_empty: bool,
    retires: bool,
    forgets_missing: bool,
    is_enforced: bool,
    keep: Option<Keep>,
}

impl From<Record> for ModelState {
    fn from(old: Record) -> Self {
        Self {
            built: old.built,
            target: old.target,
            built_at: old.built_at,
            unique_key: old.unique_key,
            covered_inputs: old.watched_from_the_start,
            may_lack_batches: old.doubted,
            recorded_counts: old.noted,
            feeds: old.feeds.into_iter().map(|(input, feed)| (input, feed.into())).collect(),
            given_up: old.given_up,
            guarded_since: old.guarded_since,
            followed: old.followed,
            last_success: old.last_success,
            last_backup: old.last_backup,
            claim: old.claim,
            open: old.open.map(Into::into),
            ..Self::default()
        }
    }
}

impl From<Feed> for FeedState {
    fn from(old: Feed) -> Self {
        let Feed { stem, by, exact, has_keys, stream_identity, hashed, recheck, arrivals } = old;
        Self {
            object_suffix: stem,
            by,
            exact,
            has_keys,
            stream_identity,
            hashed,
            recheck,
            arrivals,
            ..Self::default()
        }
    }
}

/// What was served is left out: only the run's own post-hook uses it.
impl From<OpenRun> for open_run::OpenRun {
    fn from(old: OpenRun) -> Self {
        Self {
            plan: if old.scratch.is_some() { RunPlan::Rebuild } else { RunPlan::Incremental },
            clearance: match &old.scratch {
                _ if old.spends_permit => Clearance::Permit,
                Some(scratch) if scratch.is_enforced => Clearance::Safe,
                Some(scratch) if scratch.had_table => Clearance::WarnOnly,
                _ => Clearance::NotJudged,
            },
            invocation: old.invocation,
            started: old.started,
            summary: old.summary,
            unique_key: old.unique_key,
            unfrozen_inputs: old.counted,
            followed: old.followed,
            replay: old.request,
            marked_inputs: old.marked,
            rebuild: old.scratch.map(Into::into),
            loses: old.loses,
            backup: old.backup,
            ..Self::default()
        }
    }
}

impl From<Scratch> for Rebuild {
    fn from(old: Scratch) -> Self {
        let leaves = match old {
            Scratch { retires: true, .. } => NewTable::NotIncremental,
            Scratch { is_empty: true, .. } => NewTable::Empty,
            Scratch { partial: true, .. } => NewTable::Sample,
            _ => NewTable::Whole,
        };
        let replaces = old.had_table.then_some(OldTable { identity: old.replaces, rows: old.rows_before });
        Self {
            replaces,
            inputs: old.inputs,
            leaves,
            forgets_missing: old.forgets_missing,
            keep: old.keep,
            ..Self::default()
        }
    }
}
