//! Which batches may go. The rule is written as SQL, so that `purge` and Snowflake's scheduled task
//! run the very same one.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;

use crate::evidence::census::BatchColumns;
use crate::project::batches::DATED_ID;
use crate::project::batches::NO_BATCH;
use crate::state::{State, purge_log};
use crate::warehouse::{ColumnKind, Dialect, Relation, Warehouse};

pub struct Policy<'a> {
    pub state: &'a State,
    pub table: &'a Relation,
    pub columns: BatchColumns,
    /// SQL for the first day that is kept.
    pub cutoff: String,
    /// A query for the `table_key` of each model that has to have read a batch.
    pub readers: String,
}

/// One batch, as the rule sees it.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    pub rows: u64,
    /// `None` where nothing tells its age.
    pub day: Option<Date>,
    pub expired: bool,
    /// The state's key for each model that has yet to read it.
    pub unread_by: Vec<String>,
}

/// The statements of one purge, for one transaction.
pub struct Removal {
    pub remove: [String; 3],
    /// Dates the log's new rows, which until then are the ones without a date.
    pub settle: String,
}

/// A query for [`Policy::readers`].
pub fn these_readers<T: AsRef<str>>(dialect: Dialect, keys: impl IntoIterator<Item = T>) -> String {
    let select = |key: T| format!("select {} as table_key", dialect.literal(key.as_ref()));
    let selects: Vec<String> = keys.into_iter().map(select).collect();
    match selects.is_empty() {
        true => "select '' as table_key where false".to_owned(),
        false => selects.join(" union "),
    }
}

impl Policy<'_> {
    /// By batch id.
    pub fn survey(&self, warehouse: &mut Warehouse) -> Result<BTreeMap<String, Standing>> {
        let rows = warehouse.run(&format!(
            "select batch, batch_rows, {day} as day_text, case when batch_day < {cutoff} then 1 end as expired,
                    unread_by
             from ({standings}) as standings order by unread_by",
            day = self.dialect().text("batch_day", ColumnKind::Date),
            cutoff = self.cutoff,
            standings = self.standings("true"),
        ))?;
        let mut batches: BTreeMap<String, Standing> = BTreeMap::new();
        for row in rows.iter() {
            let standing = batches.entry(row.text(0)?.to_owned()).or_default();
            standing.rows = row.number(1)?;
            standing.day = row.optional(2).map(str::parse).transpose()?;
            standing.expired = row.optional(3).is_some();
            standing.unread_by.extend(row.optional(4).map(str::to_owned));
        }
        Ok(batches)
    }

    /// Removes and records what may go, out of the rows that match `within`.
    ///
    /// A load may commit between any two statements, so the DELETE applies the rule again for itself,
    /// and a batch that it left is struck from the log.
    pub fn removal(&self, within: &str) -> Removal {
        let (table, id, key) = (self.table, self.id(), self.key());
        let log = self.state.table("purge_log");
        let pending = purge_log::pending(self.dialect(), self.state, table);
        let removable = format!(
            "from (\n{}\n) as standings\nwhere batch_day < {}\ngroup by batch having count(unread_by) = 0",
            self.standings(within),
            self.cutoff
        );
        Removal {
            remove: [
                format!(
                    "insert into {log} (input_key, batch, batch_rows)\n\
                     select {key}, batch, max(batch_rows) {removable}"
                ),
                format!(
                    "delete from {table}\nwhere {within} and {id} in (select batch from {log} where {pending})\n\
                     and {id} in (select batch {removable})"
                ),
                format!(
                    "delete from {log}\nwhere {pending} and batch in (select {id} from {table} where {within})"
                ),
            ],
            settle: format!(
                "update {log} set purged_at = {} where {pending}",
                self.dialect().capabilities().now
            ),
        }
    }

    /// A row for each batch and reader. `unread_by` names the reader if it has yet to read the batch.
    fn standings(&self, within: &str) -> String {
        let (dialect, key) = (self.dialect(), self.key());
        let time = dialect.capabilities().time_type;
        // By way of text, as in the ledger, so that both are rounded alike.
        let newest = self.columns.timestamp.as_ref().map_or("null".to_owned(), |column| {
            dialect.text(&format!("max({})", dialect.utc(&column.quoted(), column.kind())), ColumnKind::Time)
        });
        format!(
            "  select held.batch, held.batch_rows,
    coalesce({named_day}, cast(held.newest as date), cast(loads.loaded_at as date)) as batch_day,
    case when notes.batch is null or held.batch_rows > notes.rows_seen or held.newest > notes.newest
      or (notes.load_id is distinct from loads.load_id) or runs.unfinished then readers.table_key end as unread_by
  from (
    select {id} as batch, count(*) as batch_rows, cast({newest} as {time}) as newest
    from {table} where {within} group by 1
  ) as held
  left join (
    select batch, load_id, loaded_at from {loads} where input_key = {key}
    qualify row_number() over (partition by batch order by loaded_at desc) = 1
  ) as loads on loads.batch = held.batch
  left join ({readers}) as readers on true
  left join (
    select table_key, batch, rows_seen, newest, load_id from {ledger} where input_key = {key}
    qualify row_number() over (partition by table_key, batch order by entry desc) = 1
  ) as notes on notes.table_key = readers.table_key and notes.batch = held.batch
  left join (select table_key, unfinished from {models}) as runs on runs.table_key = readers.table_key",
            named_day = day_named_by(dialect, "held.batch"),
            id = self.id(),
            table = self.table,
            readers = self.readers,
            loads = self.state_table(
                "load_log",
                &format!("'' as input_key, '' as batch, '' as load_id, cast(null as {time}) as loaded_at")
            ),
            ledger = self.state_table(
                "batch_ledger",
                &format!(
                    "'' as table_key, '' as input_key, '' as batch, 0 as entry, 0 as rows_seen, \
                     cast(null as {time}) as newest, '' as load_id"
                )
            ),
            models = self.state_table("models", "'' as table_key, false as unfinished"),
        )
    }

    /// A preview creates no state, so before its first use an empty query stands in for each table.
    fn state_table(&self, name: &str, columns: &str) -> String {
        match self.state.exists {
            true => self.state.table(name),
            false => format!("(select {columns} where false) as {name}"),
        }
    }

    fn id(&self) -> String {
        let id = self.columns.id(&self.columns.batch.quoted());
        format!("coalesce({id}, {})", self.dialect().literal(NO_BATCH))
    }

    fn key(&self) -> String {
        self.dialect().literal(&self.state.key(self.table))
    }

    fn dialect(&self) -> Dialect {
        self.columns.dialect
    }
}

/// The day of `batch_time`, in SQL.
fn day_named_by(dialect: Dialect, id: &str) -> String {
    let pattern = dialect.literal(DATED_ID);
    match dialect.capabilities().has_tasks {
        false => format!(
            "case when regexp_full_match({id}, {pattern})
      then cast(try_strptime(left(regexp_replace({id}, '[^0-9]', '', 'g'), 8), '%Y%m%d') as date) end"
        ),
        true => format!(
            "case when regexp_like({id}, {pattern})
      then try_to_date(left(regexp_replace({id}, '[^0-9]', ''), 8), 'YYYYMMDD') end"
        ),
    }
}
