//! Staged files into Snowflake.
//!
//! COPY can match columns by name or stamp a constant, but not both. So it fills a temporary table,
//! which also lets every check run before the Bronze table is touched.

mod copy;
mod file_format;
mod list;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

pub use copy::Staging;
pub use list::{StagedFile, list};

use super::batch::Batch;
use super::columns::{Destination, Use};
use super::plan::Arrival;
use crate::state::State;
use crate::warehouse::{ColumnKind, Dialect, Rows, Warehouse};

const SNOWFLAKE: Dialect = Dialect::ALL[0];
/// Snowflake's limit on a FILES list.
const FILES_PER_STATEMENT: usize = 1_000;

/// Reads the files' column names, and matches them to `destination`.
pub fn prepare(
    warehouse: &mut Warehouse,
    state: &State,
    files: &[StagedFile],
    declared_format: Option<&str>,
    destination: &mut Destination,
    batch: &Batch,
) -> Result<(Staging, Arrival)> {
    let format = file_format::find(warehouse, state, files, declared_format)?;
    let mut by_folder: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for file in files {
        by_folder.entry(&file.folder).or_default().push(&file.name);
    }
    let selections: Vec<(&str, &[&str])> = (by_folder.iter())
        .flat_map(|(folder, names)| names.chunks(FILES_PER_STATEMENT).map(|names| (*folder, names)))
        .collect();
    let mut columns = if format.has_names {
        file_format::infer_columns(warehouse, &format, &selections)?
    } else {
        Vec::new()
    };
    let is_nameless = format.has_names && columns.is_empty();
    if columns.is_empty() {
        ensure!(
            format.has_names || destination.exists,
            "the file format {} does not read column names, so the table cannot be created from the files. \
             Create it first, or use a format with PARSE_HEADER = TRUE",
            format.name
        );
        columns = destination.own_columns().to_vec();
    }
    if columns.is_empty() {
        // The files name no column, and COPY still has to confirm that they hold no row.
        columns.push(destination.stamps.batch.clone());
    }
    let uses = destination.admit(&files[0].folder, &columns)?;

    let table = state.object(SNOWFLAKE, "load", &destination.relation.name, &destination.relation.plain());
    let (mut definitions, mut values, mut stray_batch) = (Vec::new(), Vec::new(), None);
    for (column, used) in columns.iter().zip(uses) {
        let name = column.quoted();
        let target = match &used {
            Use::Fills(target) => target,
            Use::NamesBatch => &destination.stamps.batch,
            Use::Overwritten => column,
        };
        // The catalogue leaves out precision and scale, which selecting the column itself keeps.
        definitions.push(
            match destination.exists && used != Use::Overwritten && !destination.added().contains(target) {
                true => format!("{} as {name}", target.quoted()),
                false => format!("cast(null as {}) as {name}", target.data_type),
            },
        );
        match used {
            Use::Fills(target) => values.push((target, name)),
            Use::NamesBatch => {
                let own = if target.kind() == ColumnKind::Text {
                    format!("nullif(trim({name}), '')")
                } else {
                    name
                };
                let id = destination.stamps.id(&own);
                stray_batch =
                    Some(format!("select {id} from {table} where {own} <> {} limit 1", batch.value));
            }
            Use::Overwritten => {}
        }
    }
    let like = if destination.exists { format!(" from {}", destination.relation) } else { String::new() };
    let create = format!(
        "create or replace temporary table {table} as\nselect {}{like} where false",
        definitions.join(", ")
    );
    let matching = if format.has_names { "case_insensitive" } else { "none" };
    // Without FORCE, Snowflake passes over a file that is more than 64 days old.
    let copy = |(folder, names): &(&str, &[&str])| {
        let sql = format!(
            "copy into {table} from {}\nfiles = ({})\nfile_format = (format_name = {})\n\
             match_by_column_name = {matching} on_error = abort_statement force = true",
            SNOWFLAKE.literal(folder),
            SNOWFLAKE.literals(*names),
            SNOWFLAKE.literal(&format.name),
        );
        (sql, names.len())
    };
    let drop = format!("drop table if exists {table}");
    let staging =
        Staging { create, copies: selections.iter().map(copy).collect(), stray_batch, is_nameless, drop };
    Ok((staging, Arrival { file: None, values, from: table.to_string() }))
}

fn property<'a>(described: &'a Rows, name: &str) -> Result<Option<&'a str>> {
    let (property, value) = (described.column("property")?, described.column("property_value")?);
    Ok(described.iter().find(|row| row.optional(property) == Some(name)).and_then(|row| row.optional(value)))
}
