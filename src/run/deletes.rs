//! After an ordinary run of a `read()` model: finding and deleting the served keys that it no longer gives.

use anyhow::{Context, Result};

use super::{GuardedModel, parent_deletes};
use crate::feed::serve::KeyLists;
use crate::feed::settle::{KeyedInput, Output};
use crate::route::reading::Reading;
use crate::session::Session;
use crate::state::State;
use crate::state::models::{Coverage, Drift};
use crate::state::open_run::Served;
use crate::warehouse::{Dialect, sql_text};
use crate::{feed, text};

/// With this many keys, `by` cannot give the same values as another column by chance.
const KEYS_THAT_PROVE: u64 = 1_000;

pub struct Deletes<'a> {
    output: Output<'a>,
    pub rows: u64,
    /// The table's rows as dbt left it.
    pub table_rows: u64,
    /// By the name of a parent: how many of `rows` go because something other than dbt took their keys from it.
    pub unexplained: Vec<(String, u64)>,
}

pub fn cannot_compare_keys(model: &GuardedModel) -> String {
    format!("could not compare the keys of {} with those of its input. {}", model.name(), advice_on_by(model))
}

fn advice_on_by(model: &GuardedModel) -> String {
    let setting = if model.version_key().is_empty() { "unique_key" } else { "per=" };
    let key = model.served_key().join(", ");
    format!("Set by= in read() to the expression that the model uses for its {setting} ({key})")
}

/// Writes only to temporary tables, so that the brake can still stop the run.
pub fn find<'a>(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    served: &Served,
    sql: &'a str,
) -> Result<Deletes<'a>> {
    let (key, advice) = (model.served_key(), advice_on_by(model));
    let lists = KeyLists::new(state, session.warehouse.dialect, &model.record.key);
    let output = Output { lists, table: model.relation.clone(), key, version_key: model.version_key(), sql };
    let counts = output.count(&mut session.warehouse);
    let counts = counts.with_context(|| cannot_compare_keys(model))?;
    let mut deletes = Deletes {
        output,
        rows: counts.vanished_rows,
        table_rows: counts.table_rows,
        unexplained: Vec::new(),
    };
    if !deletes.output.version_key.is_empty() {
        deletes.rows = vanished_versions(session, model, &deletes)?;
    }
    let is_proven = model.record.feeds.values().all(|feed| feed.is_key_proven);
    let readings = Reading::all_in(sql, session.project, model.node)?;
    // The first build may have put rows under keys that `by` does not give them. No later run would be served those.
    let is_computed_otherwise =
        may_differ_from_by(session.warehouse.dialect, sql, &deletes.output.key, &readings);
    let needs_proof = !is_proven && (deletes.rows > 0 || is_computed_otherwise);
    if counts.unserved_keys > 0 || needs_proof {
        let mut inputs = Vec::new();
        for reading in readings {
            let table = session.project.relation(session.project.node(&reading.input)?)?;
            let view =
                feed::view_name(state, session.warehouse.dialect, &model.record.key, &state.key(&table));
            let feed = model.record.feeds.get(&state.key(&table)).context("read() has no feed")?;
            if inputs.iter().all(|earlier: &KeyedInput| earlier.view != view) {
                inputs.push(KeyedInput { view, table, by: feed.by.clone() });
            }
        }
        let (tested, mismatched) = deletes.output.test_key(&mut session.warehouse, &inputs, needs_proof)?;
        model.record.feeds.values_mut().for_each(|feed| {
            feed.is_key_proven = mismatched == 0 && (is_proven || tested >= KEYS_THAT_PROVE)
        });
        if mismatched > 0 {
            let problem = format!(
                "its keys are not those that read() follows, so no row is deleted, and withdrawn rows may stay. {advice}, and rebuild it"
            );
            session.warn(&format!("{}: {problem}", model.name()));
            model.record.drift.insert(Drift::MismatchedKeys, problem);
            deletes.rows = 0;
        }
    }
    if deletes.rows > 0 {
        spare_the_doubtful(session, state, model, &mut deletes, &served.lossy_inputs)?;
    }
    if deletes.rows > 0 {
        deletes.unexplained = parent_deletes::count_unexplained(session, state, model, &deletes.output)?;
        model.record.removed_keys_at = Some(state.now());
    }
    Ok(deletes)
}

/// Whether the model's own SQL, apart from that of the views in it, makes a part of the key otherwise than `by` does.
fn may_differ_from_by(dialect: Dialect, sql: &str, key: &[String], readings: &[Reading]) -> bool {
    let views = Vec::from_iter(readings.iter().flat_map(|reading| &reading.views));
    readings.iter().flat_map(|reading| key.iter().zip(&reading.by)).any(|(part, by)| {
        let count = |sql: &str| sql_text::other_definitions(dialect, sql, part, by);
        count(sql) > views.iter().map(|view| count(&view.sql)).sum()
    })
}

/// How many versions of the served keys to delete: none, where they may be history or the model's keys cannot be relied on.
fn vanished_versions(session: &mut Session, model: &mut GuardedModel, deletes: &Deletes) -> Result<u64> {
    let counts =
        deletes.output.count_versions(&mut session.warehouse).with_context(|| cannot_compare_keys(model))?;
    let mut knows_every_version = true;
    for feed in model.record.feeds.values_mut() {
        feed.gave_every_version |= counts.given == deletes.table_rows;
        knows_every_version &=
            feed.gave_every_version || matches!(feed.coverage, Coverage::Complete | Coverage::Seeded);
    }
    let (drift, cause) = if counts.unwritten > 0 {
        (
            Drift::MismatchedKeys,
            "its query gives other values of unique_key than it wrote. Make them the same every time, and rebuild it",
        )
    } else if counts.vanished > 0 && !knows_every_version {
        (
            Drift::UndeletedKeys,
            "they may be history that its input had lost before it used read(). Rebuild it to let them go",
        )
    } else {
        return Ok(counts.vanished);
    };
    let problem = format!(
        "left {} that the model no longer gives, because {cause}",
        text::count(counts.vanished, "version")
    );
    session.warn(&format!("{}: {problem}", model.name()));
    model.record.drift.insert(drift, format!("a run {problem}"));
    Ok(0)
}

/// A key is not deleted if the cause may be one that a rebuild over whole inputs would not have.
fn spare_the_doubtful(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    deletes: &mut Deletes,
    lossy_inputs: &[String],
) -> Result<()> {
    let (output, warehouse) = (&deletes.output, &mut session.warehouse);
    let cause = if !lossy_inputs.is_empty() {
        for (input, feed) in &model.record.feeds {
            output.spare(
                warehouse,
                &feed.by,
                &feed::view_name(state, warehouse.dialect, &model.record.key, input),
            )?;
        }
        format!("the cause may be that rows are missing from {}", text::some_of(lossy_inputs))
    } else if model.node.calls_is_incremental() {
        let id = &model.node.unique_id;
        let from_scratch = session
            .dbt
            .compile(std::slice::from_ref(id))?
            .remove(id)
            .context("dbt did not compile the model")?;
        output.spare(warehouse, &output.key, &sql_text::subquery(&from_scratch))?;
        "a rebuild would have them. Remove its is_incremental() filter, which hides changes, and replay it"
            .to_owned()
    } else {
        return Ok(());
    };
    let rows = match output.version_key.is_empty() {
        true => output.count(warehouse)?.vanished_rows,
        false => output.count_versions(warehouse)?.vanished,
    };
    if rows < deletes.rows {
        let problem = format!(
            "left {} whose key the model no longer gives, because {cause}",
            text::count(deletes.rows - rows, "row")
        );
        session.warn(&format!("{}: {problem}", model.name()));
        model.record.drift.insert(Drift::UndeletedKeys, format!("a run {problem}"));
    }
    deletes.rows = rows;
    Ok(())
}

impl Deletes<'_> {
    pub fn apply(&self, session: &mut Session, name: &str) -> Result<u64> {
        if self.rows == 0 {
            return Ok(0);
        }
        let deleted = self.output.delete_vanished(&mut session.warehouse)?;
        session.info(&format!(
            "{name}: deleted {} whose key the model no longer gives",
            text::count(deleted, "row")
        ));
        Ok(deleted)
    }
}
