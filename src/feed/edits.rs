//! After an edit of a model's own SQL: the keys that it now gives, and that no change will bring to its table.

use anyhow::Result;

use super::Feed;
use crate::state::control::ReplayRequest;
use crate::state::ledger::Ledger;
use crate::warehouse::{Relation, Sql, Warehouse, sql, sql_text};

/// Runs `sql` over its whole inputs. It does not count a key that this run serves, or one that has lost rows,
/// since those may be why the table lacks it. A key also counts if the table lacks one of its `values`.
pub fn count_lacking_keys(
    warehouse: &mut Warehouse,
    feeds: &[Feed],
    ledger: &Ledger,
    replay: Option<&ReplayRequest>,
    (table, key): (&Relation, &[String]),
    values: &[String],
    sql: &str,
) -> Result<u64> {
    let (dialect, mut query) = (warehouse.dialect, sql.to_owned());
    let (mut read, mut excused) = (Vec::new(), Vec::new());
    for feed in feeds {
        query = sql_text::redirect(dialect, &query, &feed.view, &feed.frozen.to_string(), "bg_whole")?;
        let (key, list) = (&feed.input.by, &feed.objects.ledger);
        read.push(sql!(listed_keys, key, list));
        excused.extend([feed.pending_keys("true"), sql!(keys_with_superseded_rows, key, ledger = list)]);
        if let Some(filter) = replay.map(|replay| Sql(feed.is_replayed(replay))) {
            excused.push(sql!(input_keys, key, batch = false, table = feed.frozen, filter));
        }
        let missing = ledger.get(&feed.input.key).and_then(|entries| feed.missing_rows(entries, None));
        excused.extend(missing.map(|query| sql!(listed_keys, key, list = sql!(named_query, query))));
    }
    warehouse.count(sql!(
        count_lacking_keys,
        query = Sql(sql_text::subquery(&query)),
        table,
        key,
        compared = [key, values].concat(),
        read,
        excused
    ))
}
