//! What happens inside `dbt run`: at its start and end, in `read()`, and in each model's two hooks.

pub mod guard;
mod pre_hook;
pub mod read;
pub mod record;
mod route_log;
pub mod scratch;
mod snapshot;

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Session;
use crate::evidence::sources;
use crate::project::Node;
use crate::project::lineage::Lineages;
use crate::route::control;
use crate::run::recording::Unwritten;
use crate::run::take_back::StateBefore;
use crate::run::{DbtRun, acquire, brake, control_table, counts, prefetch, sizes};
use crate::state::models::ModelState;
use crate::state::{State, ledger, records};

/// Remembered once a hook has left entries in the batch ledger that newer ones replace.
const HAS_SUPERSEDED_ENTRIES: &str = "superseded entries";
/// Remembered once a model has been recorded whose own hooks may still write its table.
const HAS_UNCOUNTED_TABLES: &str = "uncounted tables";

/// Creates what models would otherwise race to create, and reads what each would otherwise read for itself.
pub fn start(session: &mut Session, run: &DbtRun) -> Result<()> {
    let project = session.project;
    if !project.models().any(|model| model.has_guard_hook() && model.keeps_rows()) {
        return Ok(());
    }
    let state = session.writable_state()?;
    if project.models().any(Node::calls_read) {
        let table = control_table(session, &state)?;
        let rows = table.rows(&mut session.warehouse)?;
        let incremental = project.models().filter(|model| model.is_incremental());
        let tables: Vec<_> = incremental.flat_map(|model| project.relation(model)).collect();
        for stray in control::strays(&tables, &project.target.database, &rows) {
            if stray.from.is_some() {
                session.warn(&control::stray_warning(stray, &table.name()));
            }
        }
    }
    let lineages = Lineages::new(project);
    for node in project.models().filter(|node| node.is_incremental() && run.is_selected(node)) {
        let keys = to_recall(session, &lineages, node, true);
        session.dbt.expect_in("guard", &node.unique_id, &keys)?;
    }
    prefetch::all(session, &state, run)
}

/// A model that failed still has its claim, and a microbatch model may have windows to settle.
pub fn end(session: &mut Session, run: &DbtRun) -> Result<()> {
    let project = session.project;
    for (id, progress) in &run.windows {
        let node = project.node(id)?;
        // The model has failed already, and its next run finishes what this cannot.
        if progress.is_partly_done()
            && let Err(error) = record::after_failed_window(session, run, node)
        {
            session.warn(&format!("{}: {error:#}", node.label()));
        }
    }
    if session.dbt.recall(HAS_UNCOUNTED_TABLES)?.is_some() {
        let state = session.writable_state()?;
        if let Err(error) = sizes::record_after_hooks(&mut session.warehouse, project, &state, run) {
            session.warn(&format!(
                "could not count the tables that post-hooks write, so a loss may go unseen: {error:#}"
            ));
        }
    }
    if session.dbt.recall(acquire::HAS_CLAIMS)?.is_some() {
        let state = session.writable_state()?;
        records::release_claims(&mut session.warehouse, &state, &run.invocation)?;
        if session.dbt.recall(HAS_SUPERSEDED_ENTRIES)?.is_some() {
            ledger::remove_superseded(&mut session.warehouse, &state, None)?;
        }
    }
    Ok(())
}

/// The unique ids of the views whose hooks have anything to do: those that once were tables with a ledger.
pub fn views_with_work(session: &mut Session) -> Result<BTreeSet<String>> {
    let mut found = BTreeSet::new();
    for view in session.project.models().filter(|model| model.materialized() == "view") {
        if guard::has_record(session, view)? {
            found.insert(view.unique_id.clone());
        }
    }
    Ok(found)
}

/// Saves the post-hook from reading the model's record again.
#[derive(Serialize, Deserialize)]
struct LeftByPreHook {
    revision: u64,
    journals_for: Option<String>,
    record: ModelState,
    /// Set if the pre-hook has stored nothing, not even the open run.
    unwritten: Option<Unwritten>,
    /// Set if it has stored what a rollback of dbt's write would leave behind.
    before: Option<StateBefore>,
}

/// Where [`LeftByPreHook`] is remembered.
fn open_run_key(model: &Node) -> String {
    format!("open {}", model.unique_id)
}

/// Fetches together what a model's hook recalls from the invocation's earlier ones.
fn expect_recalls<'p>(session: &mut Session<'p>, node: &'p Node, is_pre_hook: bool) -> Result<()> {
    let lineages = Lineages::new(session.project);
    if is_pre_hook {
        let keys = to_recall(session, &lineages, node, false);
        session.dbt.expect_in("record", &node.unique_id, &keys)?;
    }
    let keys = to_recall(session, &lineages, node, is_pre_hook);
    session.dbt.expect(&keys)
}

fn to_recall<'p>(
    session: &Session<'p>,
    lineages: &Lineages<'p>,
    node: &'p Node,
    is_pre_hook: bool,
) -> Vec<String> {
    let project = session.project;
    // The hook itself reports whatever is wrong with the model.
    let (Ok(state), Ok(relation), Ok(lineage)) =
        (State::locate(project), project.relation(node), lineages.of(node))
    else {
        return Vec::new();
    };
    let mut keys = vec![session.state_key(), open_run_key(node)];
    keys.extend(lineage.bronze.iter().map(|bronze| counts::summary_key(bronze)));
    if is_pre_hook {
        keys.extend([prefetch::record_key(&state.key(&relation)), brake::permitted_key(&state)]);
        keys.extend(lineage.bronze.iter().map(|bronze| sources::counts_key(bronze)));
    }
    keys
}

fn is_one_database(session: &Session, state: &State, model: &Node) -> Result<bool> {
    let database = session.project.relation(model)?.database;
    Ok(state.named("").database == database
        && (state.control_table.database == database || !model.calls_read()))
}

/// Runs a hook's work outside dbt's transaction, if that could not also write to our databases.
fn where_writable<'p, T>(
    session: &mut Session<'p>,
    state: &State,
    model: &Node,
    work: impl FnOnce(&mut Session<'p>) -> Result<T>,
) -> Result<T> {
    if is_one_database(session, state, model)? || !session.warehouse.in_transaction {
        return work(session);
    }
    // One DuckDB transaction writes to one database.
    session.warehouse.commit()?;
    let outcome = work(session);
    session.warehouse.begin().and(outcome)
}
