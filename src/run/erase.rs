//! Erasing some rows of a guarded table, so that neither `keep` nor a key ledger holds on to them.

use anyhow::{Context, Result, ensure};

use crate::feed::erase::{self, Rows};
use crate::state::models::ModelState;
use crate::state::{State, records};
use crate::text;
use crate::warehouse::{Column, ColumnKind, Relation, Sql, Table, Warehouse, sql};

pub struct Erased {
    pub table: Relation,
    pub rows: u64,
    /// In its key ledgers and their working tables.
    pub traces: u64,
}

/// Erases the rows in which the column `name` has `value`. Without `apply` it only counts.
pub fn run(
    warehouse: &mut Warehouse,
    state: &State,
    record: &mut ModelState,
    (name, value): (&str, &str),
    apply: bool,
) -> Result<Erased> {
    let relation = state.table_of(&record.key)?;
    ensure!(
        record.open.is_none() && record.claim.is_none(),
        "a run of {} has not finished. Run that model first, with a permit if it is refused",
        relation.plain()
    );
    let table = &warehouse.table(&relation)?.with_context(|| format!("{} is gone", relation.plain()))?;
    let column = table.column(name).with_context(|| {
        let names = table.columns.iter().map(|column| column.name.as_str());
        format!("{} has no column {name}.{}", relation.plain(), text::suggestion(name, names))
    })?;
    let keys = record.feeds.values().flat_map(|feed| &feed.model_key).map(String::as_str);
    ensure_visible(warehouse, table, &Vec::from_iter(keys.chain([name])))?;
    let value = exact_value(warehouse, table, column, value)?;
    let traces = erase::traces(warehouse, state, record, &Rows { table, column, value: value.clone() })?;
    let mut erased = Erased {
        rows: warehouse.count(sql!(count_erased_rows, table = relation, column, value))?,
        traces: traces.iter().map(|trace| trace.rows).sum(),
        table: relation,
    };
    if !apply || erased.rows + erased.traces == 0 {
        return Ok(erased);
    }
    // With the sizes in the record brought down too, the next run does not take this for damage, and refill.
    warehouse.transaction(|warehouse| {
        for trace in traces {
            let removed = warehouse.count(trace.delete)?;
            if let Some(feed) = record.feeds.get_mut(&trace.input).filter(|_| trace.is_ledger) {
                feed.ledger_rows = feed.ledger_rows.map(|rows| rows.saturating_sub(removed));
            }
        }
        erased.rows = warehouse.count(sql!(delete_erased_rows, table = erased.table, column, value))?;
        if let Some(size) = &mut record.size {
            size.rows = size.rows.saturating_sub(erased.rows);
        }
        // The models below follow this delete.
        record.removed_keys_at = Some(state.now());
        records::save(warehouse, state, record)
    })?;
    Ok(erased)
}

/// A comparison would round 13.6 to a whole number, and erase the rows of 14.
fn exact_value(warehouse: &mut Warehouse, table: &Table, column: &Column, typed: &str) -> Result<Sql> {
    let (dialect, kind) = (warehouse.dialect, column.kind());
    let literal = dialect.literal_for(typed, kind);
    if kind != ColumnKind::Text {
        let held = Sql(dialect.text(&format!("cast({literal} as {})", table.type_of(column)), kind));
        let held = warehouse.run(sql!(value_as_held, held));
        let held: String = held.with_context(|| format!("{} cannot hold {typed}", column.name))?.value()?;
        let is_same_number = typed.parse::<f64>().is_ok_and(|number| held.parse() == Ok(number));
        ensure!(
            is_same_number || held.eq_ignore_ascii_case(typed),
            "{} would hold {typed} as {held}. If those are the rows to erase, write it that way",
            column.name
        );
    }
    Ok(Sql(literal))
}

/// Under a policy nothing might match, which would pass for an erasure that is done.
fn ensure_visible(warehouse: &mut Warehouse, table: &Table, names: &[&str]) -> Result<()> {
    let (masked, place) = (warehouse.masked_columns(&table.relation)?, table.relation.plain());
    let advice = "Use a role that the policy exempts";
    for column in names.iter().filter_map(|name| table.column(name)) {
        ensure!(!masked.contains(&column.name), "this role sees {} of {place} masked. {advice}", column.name);
    }
    let hidden = warehouse.hidden_rows(&table.relation, None)?;
    ensure!(hidden == 0, "a row access policy hides {} of {place}. {advice}", text::count(hidden, "row"));
    Ok(())
}
