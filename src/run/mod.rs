//! One run of a model: observe, plan, judge, apply, and once dbt has written, audit and settle.
//!
//! Nothing before `apply` changes the state, apart from `acquire`, whose writes are safe before a verdict.

pub mod acquire;
pub mod apply;
pub mod audit;
mod between;
pub mod brake;
pub mod counts;
pub mod deletes;
pub mod displaced;
pub mod edits;
pub mod erase;
mod from_scratch;
pub mod held_back;
pub mod hook_deletes;
pub mod hook_updates;
pub mod intake;
pub mod judge;
pub mod keep;
pub mod macros;
pub mod model;
pub mod next_run;
pub mod notices;
pub mod observe;
pub mod outranked;
pub mod overwrites;
mod own_columns;
pub mod own_hooks;
mod parent_deletes;
pub mod partial_totals;
pub mod partners;
pub mod plan;
pub mod policies;
pub mod prefetch;
pub mod recording;
pub mod recover;
pub mod replaced;
mod row_identity;
pub mod row_sums;
pub mod serving;
pub mod settle;
pub mod sizes;
pub mod skipped;
pub mod take_back;
pub mod totals;
pub mod undo;
pub mod upserts;
pub mod verdict;
pub mod windows;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde::Deserialize;

pub use model::GuardedModel;

use crate::project::{Node, Project};
use crate::session::Session;
use crate::state::State;
use crate::state::control::{ControlRow, ControlTable};

/// The dbt invocation, and the model that it is working on.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DbtRun {
    pub invocation: String,
    pub process: u32,
    pub command: String,
    pub full_refresh_flag: bool,
    pub empty: bool,
    pub sample: bool,
    /// The profile has dbt-duckdb's `disable_transactions`.
    pub commits_each_statement: bool,
    /// The start of the window that a microbatch model's hook belongs to.
    pub event_time_start: Option<String>,
    pub event_time_end: Option<String>,
    /// By unique id: the model's own in a hook, and every microbatch model's at the end.
    pub windows: BTreeMap<String, windows::Progress>,
    /// At the start: the unique ids of what dbt is going to run, if it says.
    pub selected: Option<BTreeSet<String>>,
    pub model: Option<String>,
    /// Of the model and its ancestors, the unique ids of those whose table no write of this invocation has named.
    pub left_alone: BTreeSet<String>,
    /// The SQL that is about to run, or has just run.
    pub sql: Option<String>,
    pub clone_of: Option<String>,
}

impl DbtRun {
    pub fn model<'p>(&self, project: &'p Project) -> Result<&'p Node> {
        let node = self.model.as_deref().and_then(|id| project.nodes.get(id));
        node.context("bronzeguard's hooks belong on models: set them under models: in dbt_project.yml")
    }

    pub fn is_selected(&self, node: &Node) -> bool {
        self.selected.as_ref().is_none_or(|ids| ids.contains(&node.unique_id))
    }

    pub fn is_partial(&self) -> bool {
        self.empty || self.sample
    }
}

pub fn control_table(session: &mut Session, state: &State) -> Result<ControlTable> {
    let key = format!("control {}", state.control_table);
    session.once(&key, |session| ControlTable::find_or_create(&mut session.warehouse, state))
}

/// The hooks that have seen the same `digest` of the table share one reading of it.
pub fn control_rows(
    session: &mut Session,
    table: &ControlTable,
    digest: Option<&str>,
) -> Result<Vec<ControlRow>> {
    match digest {
        Some(digest) => {
            session.once(&format!("control rows {digest}"), |session| table.rows(&mut session.warehouse))
        }
        None => table.rows(&mut session.warehouse),
    }
}
