//! Snowflake's streams. A stream only says where to look: rows are always read from the input.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};

use super::{Input, Objects};
use crate::project::batches::NO_BATCH;
use crate::route::health::Stream;
use crate::state::State;
use crate::warehouse::old_keys as keys;
use crate::warehouse::{Relation, Warehouse};

/// All that has been drained since a run last noted it.
pub struct Drained {
    /// The batches with any change. A model has no batches, and counts as one.
    pub touched: BTreeSet<String>,
    /// The batches that gained rows.
    pub written: BTreeSet<String>,
    /// No change can have escaped the stream.
    pub is_complete: bool,
}

pub fn find(warehouse: &mut Warehouse, stream: &Relation) -> Result<Option<Stream>> {
    let like = format!("like {} ", warehouse.dialect.literal(&stream.name));
    Ok(show(warehouse, &like, &stream.quoted_schema())?.remove(&stream.name))
}

/// The streams in the state schema, by name.
pub fn all(warehouse: &mut Warehouse, state: &State) -> Result<BTreeMap<String, Stream>> {
    show(warehouse, "", &state.schema())
}

fn show(warehouse: &mut Warehouse, like: &str, schema: &str) -> Result<BTreeMap<String, Stream>> {
    let rows = warehouse.run(&format!("show streams {like}in schema {schema}"))?;
    let mut streams = BTreeMap::new();
    for row in rows.iter() {
        let text = |name| Ok::<_, anyhow::Error>(row.optional(rows.column(name)?).unwrap_or_default());
        let stream = Stream {
            identity: row.time(rows.column("created_on")?)?.as_millisecond().to_string(),
            table: text("table_name")?.to_owned(),
            is_standard: text("mode")? == "DEFAULT",
            is_stale: !text("stale")?.eq_ignore_ascii_case("false")
                || !matches!(text("invalid_reason")?, "N/A" | ""),
            stale_after: row.optional_time(rows.column("stale_after")?)?,
        };
        streams.insert(text("name")?.to_owned(), stream);
    }
    Ok(streams)
}

/// Returns the new stream's identity.
pub(super) fn replace(
    warehouse: &mut Warehouse,
    state: &State,
    stream: &Relation,
    table: &Relation,
) -> Result<String> {
    let grant = format!(
        "{} And as the table's owner: ALTER TABLE {table} SET CHANGE_TRACKING = TRUE;",
        state.grant("CREATE STREAM")
    );
    warehouse.run_granted(&format!("create or replace stream {stream} on table {table}"), &grant)?;
    Ok(find(warehouse, stream)?
        .with_context(|| format!("the new stream {} is not listed", stream.plain()))?
        .identity)
}

/// Consumes the stream in one statement, so that its changes are either still in it or stored.
pub(super) fn drain(warehouse: &mut Warehouse, objects: &Objects, input: &Input) -> Result<Drained> {
    let Objects { stream, dirty, .. } = objects;
    let (changes, summary) = match &input.bronze {
        Some((batched, _)) => (
            format!("{}, metadata$action", batched.id(&batched.batch.quoted())),
            "distinct bg_batch, bg_action",
        ),
        None => (keys::named(&input.by), "distinct null as bg_batch, null as bg_action"),
    };
    let grant = format!("GRANT SELECT ON TABLE {} TO ROLE <dbt's role>;", input.table.relation);
    warehouse.run_granted(&format!("insert into {dirty} select distinct {changes} from {stream}"), &grant)?;
    let mut drained = Drained { touched: BTreeSet::new(), written: BTreeSet::new(), is_complete: true };
    for row in warehouse.run(&format!("select {summary} from {dirty}"))?.iter() {
        let batch = row.optional(0).unwrap_or(NO_BATCH);
        drained.touched.insert(batch.to_owned());
        drained.written.extend((row.optional(1) == Some("INSERT")).then(|| batch.to_owned()));
    }
    Ok(drained)
}

/// May be true of an empty stream, and is never false of one with changes.
pub fn has_data(warehouse: &mut Warehouse, stream: &Relation) -> Result<bool> {
    let name = warehouse.dialect.literal(&stream.to_string());
    Ok(!warehouse
        .run(&format!("select system$stream_has_data({name})"))?
        .only()?
        .text(0)?
        .eq_ignore_ascii_case("false"))
}

/// Returns the name of a zero-copy clone that only this session sees.
pub(super) fn snapshot(warehouse: &mut Warehouse, objects: &Objects, table: &Relation) -> Result<String> {
    warehouse.run(&format!("create or replace temporary table {} clone {table}", objects.snapshot))?;
    Ok(objects.snapshot.to_string())
}
