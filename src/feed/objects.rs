//! The objects in the state schema behind one feed.

use anyhow::{Context, Result};

use super::{Input, input};
use crate::state::State;
use crate::state::models::{FeedState, ModelState};
use crate::warehouse::{Column, ColumnKind, Dialect, Relation, Sql, Warehouse, sql};

pub struct Objects {
    /// Each key that the table may reflect, with its batch and how many rows it had there.
    pub ledger: Relation,
    /// The keys to serve, with the batch that changed them.
    pub pending: Relation,
    /// The ledger rows that Bronze has lost and that the run in progress lets go of.
    pub missing: Relation,
    /// What was drained from the stream and has not been recorded yet.
    pub dirty: Relation,
    /// The keys that the table had before the key ledger began. Only some feeds have it.
    pub older: Relation,
    pub stream: Relation,
    /// The name of a temporary copy of the input. A clone has this name in the input's own schema.
    pub snapshot: Relation,
}

/// The temporary view that `read()` selects from and the pre-hook defines.
pub fn view_name(state: &State, dialect: Dialect, table_key: &str, input_key: &str) -> String {
    let identity = format!("{table_key} {input_key}");
    dialect.temporary(&state.object(dialect, "read", &input::about(table_key, input_key), &identity))
}

impl Objects {
    /// The kinds of table, as their names begin.
    pub const KINDS: [&str; 5] = ["keys", "pending", "missing", "dirty", "older"];

    pub fn new(state: &State, dialect: Dialect, suffix: &str) -> Self {
        let named = |kind: &str| state.named(&dialect.fold(&format!("{kind}__{suffix}")));
        let [ledger, pending, missing, dirty, older] = Self::KINDS.map(named);
        Self { ledger, pending, missing, dirty, older, stream: named("stream"), snapshot: named("snapshot") }
    }

    /// Every table that a model's feeds may have.
    pub fn tables_of(state: &State, dialect: Dialect, record: &ModelState) -> Vec<Relation> {
        let tables = |feed: &FeedState| {
            let objects = Self::new(state, dialect, &feed.object_suffix);
            let absent = feed.older_keys.is_unlisted().then(|| objects.older.clone());
            objects.all_tables().into_iter().filter(move |table| Some(table) != absent.as_ref())
        };
        record.feeds.values().flat_map(tables).collect()
    }

    pub fn all_tables(self) -> [Relation; 5] {
        [self.ledger, self.pending, self.missing, self.dirty, self.older]
    }

    /// The tables that this input's feed has.
    pub fn tables(&self, input: &Input) -> Vec<Relation> {
        let tables = [
            (&self.ledger, input.has_keys()),
            (&self.pending, input.has_keys()),
            (&self.missing, input.has_keys() && input.bronze.is_some()),
            (&self.dirty, input.has_stream()),
        ];
        tables.into_iter().filter(|(_, needed)| *needed).map(|(table, _)| table.clone()).collect()
    }

    /// Makes the tables anew, and returns the ledger's batch and key columns.
    pub fn create(&self, warehouse: &mut Warehouse, state: &State, input: &Input) -> Result<Vec<Column>> {
        let (mut columns, mut types) = (Vec::new(), Vec::new());
        if input.has_keys() {
            let query = input.keys(&input.table.relation, "true").render(input.dialect)?;
            let view = self.snapshot.sibling(format!("{}_KEY", self.snapshot.name));
            columns = warehouse
                .describe(&query, &view)
                .with_context(|| format!("could not read {} by {}", input.label, input.by.join(", ")))?;
            // dbt widens text columns as longer values come, and ours must not be left behind.
            for column in columns.iter_mut().filter(|column| column.kind() == ColumnKind::Text) {
                column.data_type = "varchar".to_owned();
            }
            // Keys that the input's collation takes for one must be one here, or their rows would be served twice.
            types = warehouse.types_to_hold(&query, &columns, &view)?;
        }
        let identity: Vec<_> = columns
            .iter()
            .zip(types)
            .map(|(column, declared)| format!("{} {declared}", column.name))
            .collect();
        let identity = identity.join(", ");
        for table in self.tables(input) {
            let columns = if table == self.ledger {
                format!("{identity}, bg_rows bigint, bg_hash bigint, bg_basis varchar")
            } else if table == self.missing {
                format!("{identity}, bg_rows bigint")
            } else if table == self.dirty && input.bronze.is_some() {
                format!("bg_batch {}, bg_action varchar", input.dialect.plain_text_type())
            } else {
                identity.clone()
            };
            warehouse.run_granted(
                sql!(create_feed_table, table, columns = Sql(columns)),
                &state.grant("CREATE TABLE"),
            )?;
        }
        Ok(columns)
    }

    pub fn drop(self, warehouse: &mut Warehouse) -> Result<()> {
        if warehouse.capabilities().has_streams {
            warehouse.drop("stream", &self.stream)?;
        }
        self.all_tables().iter().try_for_each(|table| warehouse.drop("table", table))
    }
}
