//! The rows that a filter on an event's own time has passed over, in a batch that came in order.
//!
//! | Batch | id | updated_at | `updated_at > (select max(updated_at) from {{ this }})` |
//! |---|---|---|---|
//! | 1 | a | 5 January | Takes it |
//! | 2 | b | 6 January | Takes it |
//! | 2 | c | 4 January | Skips it, so `purge` must spare batch 2 |

use anyhow::Result;

use super::GuardedModel;
use crate::evidence::batches::BatchColumns;
use crate::evidence::skipped::{Among, Search};
use crate::project::lineage::Lineage;
use crate::project::origins::Origins;
use crate::project::watermark::Watermark;
use crate::project::{BronzeTable, Node, outline_sql};
use crate::state::intake::{Doubt, Intake, Knowledge, Reason};
use crate::warehouse::{Column, Dialect, Table, Warehouse, sql_text};

/// Doubts the batches that have such rows. `before` is the model's intake as it was until this run was reviewed.
pub fn review(
    warehouse: &mut Warehouse,
    model: &mut GuardedModel,
    bronze: &BronzeTable,
    key: &str,
    watermark: &Watermark,
    before: &Intake,
) -> Result<()> {
    let origins = Origins::new(warehouse.dialect, model.node, &model.lineage);
    let outlines = Outlines::of(warehouse.dialect, model.node, &model.lineage);
    if skipping(&origins, &outlines, bronze, watermark) != Skipping::CanBeFound {
        return Ok(());
    }
    // The search takes a join, which only a purge has need of.
    if bronze.settings.retention_days.is_none() {
        model.record.intake.inputs.insert(key.to_owned(), Knowledge::Unsearched);
        return Ok(());
    }
    let doubts = Vec::from_iter(before.doubts.iter().filter(|doubt| doubt.input == key));
    let is_first = before.inputs.get(key) != Some(&Knowledge::Checked);
    if doubts.is_empty() && !is_first {
        return Ok(());
    }
    let catalogue = warehouse.tables([&model.relation, &bronze.relation])?;
    let Some((table, source)) = catalogue.get(&model.relation).zip(catalogue.get(&bronze.relation)) else {
        return Ok(());
    };
    let pair = |own: &Column| {
        Some([own.clone(), source.column(&origins.plain_copy_of(&own.name, bronze)?)?.clone()])
    };
    let Some(mark) = table.column(&watermark.column).and_then(pair) else { return Ok(()) };
    let (identity, is_whole_key) = identity(&origins, model, bronze, table, &pair);
    let (skipped, arrived): (Vec<&Doubt>, _) =
        doubts.into_iter().partition(|doubt| matches!(doubt.reason, Reason::Skipped { .. }));
    let search = Search {
        table,
        source,
        columns: &BatchColumns::of_bronze(warehouse.dialect, bronze, source)?,
        mark,
        identity,
        is_total: outlines.adds_up,
        among: if is_first { Among::All } else { Among::Arrived(arrived) },
        skipped,
    };
    let Some(found) = search.run(warehouse)? else { return Ok(()) };
    let is_certain = is_whole_key && !outlines.may_drop_rows && !outlines.adds_up && search.can_match_rows();
    let doubts = &mut model.record.intake.doubts;
    doubts.retain(|doubt| doubt.input != key || !matches!(doubt.reason, Reason::Skipped { .. }));
    for batch in found {
        // A batch that has another doubt is searched again by the run that clears it.
        if !doubts.iter().any(|doubt| doubt.input == key && doubt.batch == batch) {
            doubts.push(Doubt::new(key, &batch, Reason::Skipped { is_certain }));
        }
    }
    Ok(())
}

/// Whether the model's file shows a filter that may skip rows of `bronze` which [`review`] cannot find.
pub fn is_unseen(dialect: Dialect, node: &Node, lineage: &Lineage<'_>, bronze: &BronzeTable) -> bool {
    Watermark::in_code(&node.reads.code).is_some_and(|watermark| {
        let (origins, outlines) =
            (Origins::new(dialect, node, lineage), Outlines::of(dialect, node, lineage));
        skipping(&origins, &outlines, bronze, &watermark) == Skipping::Unseen
    })
}

#[derive(PartialEq)]
enum Skipping {
    /// The watermark is the batch or the load time, which the batch ledger follows.
    WholeLoads,
    CanBeFound,
    Unseen,
}

fn skipping(origins: &Origins, outlines: &Outlines, bronze: &BronzeTable, watermark: &Watermark) -> Skipping {
    let theirs = origins.plain_copy_of(&watermark.column, bronze);
    let column = theirs.as_ref().unwrap_or(&watermark.column);
    let is_it = |name: &String| name.trim_matches('"').eq_ignore_ascii_case(column);
    if is_it(&bronze.settings.batch_column) || bronze.settings.timestamp_column.as_ref().is_some_and(is_it) {
        Skipping::WholeLoads
    } else if theirs.is_none() || (outlines.adds_up && watermark.looks_back) {
        // A total that is worked out again from some way back may have the row or not.
        Skipping::Unseen
    } else {
        Skipping::CanBeFound
    }
}

/// The copied columns that tell the table's rows apart, and whether a row that matches none is sure to be lacking.
fn identity(
    origins: &Origins,
    model: &GuardedModel,
    bronze: &BronzeTable,
    table: &Table,
    pair: &dyn Fn(&Column) -> Option<[Column; 2]>,
) -> (Vec<[Column; 2]>, bool) {
    let copies = Vec::from_iter(table.columns.iter().filter_map(pair));
    let key = origins.key_columns(bronze);
    let of_key = |[_, theirs]: &&[Column; 2]| key.contains(&theirs.name.to_lowercase());
    let copies_of_key = Vec::from_iter(copies.iter().filter(of_key).cloned());
    if !key.is_empty() && origins.has_key_of(bronze) && copies_of_key.len() >= key.len() {
        return (copies_of_key, true);
    }
    (copies, model.node.key().is_empty() && !model.node.reads.code.to_lowercase().contains("row_number"))
}

/// What the from-scratch SQL of the model, and of those on the way, shows.
struct Outlines {
    may_drop_rows: bool,
    adds_up: bool,
}

impl Outlines {
    fn of(dialect: Dialect, node: &Node, lineage: &Lineage) -> Self {
        let nodes = std::iter::once(node).chain(lineage.between.iter().copied());
        let outlines = Vec::from_iter(nodes.map(|node| outline_sql::of(&node.reads.code)));
        let may_drop_rows =
            |sql: &String| sql_text::filters(dialect, sql) || sql.contains(outline_sql::UNKNOWN);
        Self {
            may_drop_rows: outlines.iter().any(may_drop_rows),
            adds_up: outlines.iter().any(|sql| sql_text::adds_up(dialect, sql)),
        }
    }
}
