//! After an ordinary run of a `read()` model: deleting the served keys that it no longer gives.

use anyhow::{Context, Result};

use super::GuardedModel;
use crate::feed::serve::KeyLists;
use crate::feed::settle::Output;
use crate::session::Session;
use crate::state::State;
use crate::state::open_run::Served;
use crate::warehouse::sql_text;
use crate::{feed, text};

pub fn run(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    served: &Served,
    sql: &str,
) -> Result<()> {
    let lists = KeyLists::new(state, session.warehouse.dialect, &model.record.key);
    let output = Output { lists, table: &model.relation, key: model.node.key(), sql };
    if !model.record.feeds.values().all(|feed| feed.has_matched) {
        let has_matched = check_keys(session, &model.name(), &output)?;
        model.record.feeds.values_mut().for_each(|feed| feed.has_matched = has_matched);
    }
    delete_vanished(session, state, model, &output, &served.lossy_inputs)
}

/// A `by` that gives other values than the key, as an id does for its hash, would never delete the right row.
/// It is only a warning, since a model may add a row of its own and lose every served key in one run.
fn check_keys(session: &mut Session, name: &str, output: &Output) -> Result<bool> {
    let advice = format!(
        "Set by= in read() to the expression that the model uses for its unique_key ({})",
        output.key.join(", ")
    );
    let (written, matched) = output
        .count(&mut session.warehouse)
        .with_context(|| format!("could not compare the keys of {name} with those of its input. {advice}"))?;
    if matched < written {
        session.warn(&format!(
            "{name} wrote {} with a key that read() did not give it. Unless the model adds those itself, \
             rows that should be deleted may stay. {advice}",
            text::count(written - matched, "row")
        ));
    }
    Ok(matched > 0)
}

/// A key is not deleted if the cause may be one that a rebuild over whole inputs would not have.
fn delete_vanished(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    output: &Output,
    lossy_inputs: &[String],
) -> Result<()> {
    let (name, warehouse) = (model.name(), &mut session.warehouse);
    let mut in_doubt = 0;
    if !lossy_inputs.is_empty() || model.node.calls_is_incremental() {
        in_doubt = output.count_vanished(warehouse)?;
        if in_doubt == 0 {
            return Ok(());
        }
    }
    let mut cause = String::new();
    if !lossy_inputs.is_empty() {
        for (input, feed) in &model.record.feeds {
            output.spare(
                warehouse,
                &feed.by,
                &feed::view_name(state, warehouse.dialect, &model.record.key, input),
            )?;
        }
        cause = format!("the cause may be that rows are missing from {}", text::some_of(lossy_inputs));
    } else if in_doubt > 0 {
        let id = &model.node.unique_id;
        let from_scratch = session
            .dbt
            .compile(std::slice::from_ref(id))?
            .remove(id)
            .context("dbt did not compile the model")?;
        output.spare(warehouse, &output.key, &sql_text::subquery(&from_scratch))?;
        cause = "a rebuild would have them. Remove its is_incremental() filter, which hides changes, and replay it".to_owned();
    }
    let deleted = output.delete_vanished(warehouse)?;
    if in_doubt > deleted {
        let rows = text::count(in_doubt - deleted, "row");
        session.warn(&format!("{name}: left {rows} whose key the model no longer gives, because {cause}"));
    }
    if deleted > 0 {
        session.info(&format!(
            "{name}: deleted {} whose key the model no longer gives",
            text::count(deleted, "row")
        ));
    }
    Ok(())
}
