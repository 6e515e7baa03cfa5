//! The files that `append` has loaded. Snowflake's own load history lasts only 64 days.

use anyhow::Result;
use serde::Serialize;

use super::State;
use crate::warehouse::{Relation, Sql, Statement, Warehouse, sql};

const ROWS_PER_INSERT: usize = 2_000;

#[derive(Clone, Debug, Serialize)]
pub struct LoadedFile {
    pub path: String,
    /// Changes when the content does.
    #[serde(skip)]
    pub fingerprint: String,
    pub batch: String,
}

pub fn read(warehouse: &mut Warehouse, state: &State, table: &Relation) -> Result<Vec<LoadedFile>> {
    if !state.exists {
        return Ok(Vec::new());
    }
    warehouse.select(sql!(read_loaded_files, state = Sql(state.schema()), input = state.key(table)), |row| {
        Ok(LoadedFile {
            path: row.get("path")?,
            fingerprint: row.get("fingerprint")?,
            batch: row.get("batch")?,
        })
    })
}

pub fn forget(state: &State, table: &Relation, batch: &str) -> Statement {
    sql!(forget_loaded_files, state = Sql(state.schema()), input = state.key(table), batch)
}

pub fn record(state: &State, table: &Relation, files: &[LoadedFile]) -> Vec<Statement> {
    let rows: Vec<_> = files.iter().map(|file| vec![&file.batch, &file.path, &file.fingerprint]).collect();
    let insert =
        |rows: &[_]| sql!(record_loaded_files, state = Sql(state.schema()), input = state.key(table), rows);
    rows.chunks(ROWS_PER_INSERT).map(insert).collect()
}
