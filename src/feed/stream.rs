//! Streams. A stream only says where to look: rows are always read from the input.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Error, Result};
use jiff::Timestamp;

use super::{Feed, Input, Objects};
use crate::evidence::batches::{self, BatchColumns};
use crate::route::health::Stream;
use crate::state::State;
use crate::warehouse::governance::{self, TableKind};
use crate::warehouse::{Relation, Sql, Warehouse, sql};

/// All that has been drained since a run last recorded it.
#[derive(Default)]
pub struct Drained {
    /// The batches with any change. A model or an upserted source counts as one.
    pub touched: BTreeSet<String>,
    /// The batches that gained rows.
    pub written: BTreeSet<String>,
    /// The batches that lost rows.
    pub deleted_from: BTreeSet<String>,
    /// How many rows they take in the table. For a model or an upserted source, at least one for each that has changed.
    pub rows: u64,
    /// No change can have escaped the stream.
    pub is_complete: bool,
}

/// By name: the streams in the state schema, or the one that is named.
pub fn list(
    warehouse: &mut Warehouse,
    state: &State,
    name: Option<&str>,
) -> Result<BTreeMap<String, Stream>> {
    if !state.exists || !warehouse.capabilities().has_streams {
        return Ok(BTreeMap::new());
    }
    warehouse.select(sql!(show_streams, name, schema = state), |row| {
        let text = |column| row.get::<Option<String>>(column).map(Option::unwrap_or_default);
        let stream = Stream {
            identity: row.get::<Timestamp>("created_on")?.as_millisecond().to_string(),
            table: text("table_name")?,
            is_standard: text("mode")? == "DEFAULT",
            is_stale: !text("stale")?.eq_ignore_ascii_case("false")
                || !matches!(&*text("invalid_reason")?, "N/A" | ""),
            stale_after: row.get("stale_after")?,
        };
        Ok((text("name")?, stream))
    })
}

/// For a table that has just been replaced. A database that has a stream on a dropped table cannot be replicated,
/// and the model that reads this one may not run for days. When it does, it makes another.
pub fn drop_dangling(warehouse: &mut Warehouse, state: &State, table: &Relation) -> Result<()> {
    for (name, stream) in list(warehouse, state, None)? {
        let is_ours = name.strip_prefix("STREAM__").is_some_and(crate::state::is_object_suffix);
        // In place of a dropped table's name, SHOW may give a sentence.
        let is_dangling = !stream.table.contains('.') || (stream.is_stale && stream.is_on(table));
        if is_ours && is_dangling {
            match warehouse.drop("stream", &state.named(&name)) {
                // It is another role's, in a state schema that targets share.
                Err(error) if governance::is_ruled_out(&error) => {}
                outcome => outcome?,
            }
        }
    }
    Ok(())
}

impl Feed {
    pub fn find_stream(&self, warehouse: &mut Warehouse, state: &State) -> Result<Option<Stream>> {
        let name = &self.objects.stream.name;
        Ok(list(warehouse, state, Some(name))?.remove(name))
    }

    /// No row of the input may be served from before the stream exists, or a load could fall in the gap.
    ///
    /// Where there can be none, the input is counted in each run, and each run tries again. Returns a warning when
    /// that is news.
    pub fn create_stream(&mut self, warehouse: &mut Warehouse, state: &State) -> Result<Option<String>> {
        self.has_new_stream = true;
        let Some(obstacle) = self.try_to_create_stream(warehouse, state)? else {
            self.saved.counted_because = None;
            return Ok(None);
        };
        let is_news = self.saved.counted_because.is_none();
        self.count_instead(warehouse, &obstacle)?;
        Ok((is_news && self.input.wants_stream()).then(|| {
            format!(
                "{} has no stream, so each run counts it, which is as exact and slower: {obstacle}",
                self.input.label
            )
        }))
    }

    /// Returns why there can be none.
    fn try_to_create_stream(&mut self, warehouse: &mut Warehouse, state: &State) -> Result<Option<String>> {
        let (stream, table) = (&self.objects.stream, &self.input.table.relation);
        if !self.input.wants_stream() {
            return Ok(Some("bronze_stream is false".to_owned()));
        }
        if let Some(group) = warehouse.group_that_parts(stream, table)? {
            return Ok(Some(format!(
                "a stream would fail each refresh of the group {group}, which replicates {} and not {}",
                stream.database, table.database
            )));
        }
        let grant = state.grant("CREATE STREAM");
        let grant =
            format!("{grant} And as the table's owner: ALTER TABLE {table} SET CHANGE_TRACKING = TRUE;");
        match warehouse.run_granted(sql!(create_stream, stream, table), &grant) {
            Ok(_) => {}
            Err(error) if !governance::is_ruled_out(&error) => return Err(error),
            Err(error) => {
                return Ok(Some(match warehouse.kind_of(table)? {
                    TableKind::Ordinary => format!("{error:#}"),
                    TableKind::Shared => {
                        "it is shared, and its provider has not turned on change tracking".to_owned()
                    }
                    kind => format!("it is {}", kind.name()),
                }));
            }
        }
        let created = self.find_stream(warehouse, state)?;
        let created = created.with_context(|| format!("the new stream {} is not listed", stream.plain()))?;
        self.saved.stream_identity = Some(created.identity);
        Ok(None)
    }

    fn count_instead(&mut self, warehouse: &mut Warehouse, obstacle: &str) -> Result<()> {
        // A stream that nothing drains holds its table's history, and one on a dropped table stops replication.
        if self.saved.counted_because.is_none() {
            warehouse.drop("stream", &self.objects.stream)?;
        }
        self.saved.counted_because = Some(Vec::from_iter(obstacle.lines()).join(" "));
        self.saved.stream_identity = None;
        self.drained = None;
        Ok(())
    }

    /// A stream may be listed as healthy when its table's change tracking has been off. Any other `error` stands.
    pub(super) fn survive_lost_tracking(&mut self, warehouse: &mut Warehouse, error: Error) -> Result<()> {
        let message = format!("{error:#}").to_lowercase();
        if !message.contains("change tracking") {
            return Err(error);
        }
        self.fault = Some(format!("change tracking was turned off on {}", self.input.label));
        self.count_instead(warehouse, "change tracking was turned off")
    }

    /// Unlike SYSTEM$STREAM_HAS_DATA, this does not renew an empty stream.
    pub fn stream_has_changes(&self, warehouse: &mut Warehouse) -> Result<bool> {
        Ok(warehouse.count(sql!(count_first_change, stream = self.objects.stream))? > 0)
    }
}

/// Consumes the stream in one statement, so that its changes are either still in it or stored.
pub(super) fn drain(
    warehouse: &mut Warehouse,
    objects: &Objects,
    input: &Input,
    is_complete: bool,
) -> Result<Drained> {
    let Objects { stream, dirty, .. } = objects;
    let changed =
        |columns: &BatchColumns| if columns.is_upserted() { columns.value() } else { columns.row_id() };
    let batch_id = input.bronze.as_ref().map(|(columns, _)| Sql(changed(columns)));
    let has_batches = batch_id.is_some() && !input.is_upserted();
    let grant = format!("GRANT SELECT ON TABLE {} TO ROLE <dbt's role>;", input.table.relation);
    warehouse.run_granted(sql!(drain_stream, stream, dirty, batch_id, key = input.by), &grant)?;
    let mut drained = Drained { is_complete, ..Drained::default() };
    for row in warehouse.run(sql!(list_drained, dirty, has_batches))?.iter() {
        let batch = batches::id_in(&row)?;
        if row.get::<Option<String>>("bg_action")?.as_deref() == Some("INSERT") {
            drained.written.insert(batch.clone());
        } else {
            drained.deleted_from.insert(batch.clone());
        }
        drained.touched.insert(batch);
        drained.rows += row.get::<u64>("drained_rows")?;
    }
    Ok(drained)
}
