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
use crate::project::incremental_filter::IncrementalFilter;
use crate::project::lineage::Lineage;
use crate::project::origins::Origins;
use crate::project::{BronzeTable, Node, outline_sql};
use crate::state::intake::{Doubt, Intake, Knowledge, Reason};
use crate::state::ledger::BatchEntry;
use crate::state::row_sum::Content;
use crate::warehouse::{Column, Dialect, Table, Warehouse, sql_text};

/// Doubts the batches that have such rows. `before` is the model's intake as it was until this run was reviewed.
pub fn review(
    warehouse: &mut Warehouse,
    model: &mut GuardedModel,
    bronze: &BronzeTable,
    key: &str,
    filter: &IncrementalFilter,
    before: &Intake,
) -> Result<()> {
    let Some(reader) = Reader::of(warehouse.dialect, model.node, &model.lineage, bronze, filter) else {
        return Ok(());
    };
    if reader.watermark.is_none() && (reader.may_drop_rows || reader.adds_up) {
        return Ok(());
    }
    let doubts = before.doubts.iter().filter(|doubt| doubt.input == key);
    let (skipped, arrived): (Vec<&Doubt>, Vec<&Doubt>) =
        doubts.partition(|doubt| matches!(doubt.reason, Reason::Skipped { .. }));
    let grown = Vec::from_iter(arrived.iter().filter(|doubt| has_only_grown(model, bronze, doubt)).copied());
    // The search takes a join, which only a purge has need of, or a batch that would pass for missed.
    let has_retention = bronze.settings.retention_days.is_some();
    let is_first = has_retention && before.inputs.get(key) != Some(&Knowledge::Checked);
    let is_wanted =
        is_first || !grown.is_empty() || !skipped.is_empty() || (has_retention && !arrived.is_empty());
    if !has_retention {
        model.record.intake.inputs.insert(key.to_owned(), Knowledge::Unsearched);
    }
    if !is_wanted {
        return Ok(());
    }
    let catalogue = warehouse.tables([&model.relation, &bronze.relation])?;
    let Some((table, source)) = catalogue.get(&model.relation).zip(catalogue.get(&bronze.relation)) else {
        return Ok(());
    };
    let pair = |own: &Column| {
        Some([own.clone(), source.column(&reader.origins.plain_copy_of(&own.name, bronze)?)?.clone()])
    };
    let (identity, is_whole_key) = identity(&reader.origins, model, bronze, table, &pair);
    let search = Search {
        table,
        source,
        columns: &BatchColumns::of_bronze(warehouse.dialect, bronze, source)?,
        mark: reader.watermark.and_then(|name| pair(table.column(name)?)),
        identity,
        is_total: reader.adds_up,
        among: if is_first { Among::All } else { Among::Arrived(arrived) },
        skipped,
    };
    let wants_every_row = is_whole_key && !reader.may_drop_rows && !reader.adds_up && search.can_match_rows();
    if !search.has_watermark() && !wants_every_row {
        return Ok(());
    }
    let found = search.run(warehouse)?;
    let doubts = &mut model.record.intake.doubts;
    let is_answered = |doubt: &Doubt| {
        let has_grown = search.has_watermark() && grown.iter().any(|grown| grown.batch == doubt.batch);
        has_grown || matches!(doubt.reason, Reason::Skipped { .. })
    };
    doubts.retain(|doubt| doubt.input != key || !is_answered(doubt));
    // With no watermark, the filter may only be waiting for the row's turn.
    let is_certain = wants_every_row && search.has_watermark();
    for batch in found {
        // A batch that has another doubt is searched again by the run that clears it.
        if !doubts.iter().any(|doubt| doubt.input == key && doubt.batch == batch) {
            doubts.push(Doubt::new(key, &batch, Reason::Skipped { is_certain }));
        }
    }
    Ok(())
}

/// Whether all that is new to the batch was loaded after the rest, so that the search sees all of it.
fn has_only_grown(model: &GuardedModel, bronze: &BronzeTable, doubt: &Doubt) -> bool {
    let is_intact = |entry: &BatchEntry| entry.content() == Content::Intact;
    bronze.settings.is_appended_to()
        && doubt.before.is_some()
        && doubt.reason == (Reason::Late { has_newest_load: true })
        && model.entries(&doubt.input).get(&doubt.batch).is_some_and(is_intact)
}

/// Whether the model's file shows a filter that may skip rows of `bronze` which [`review`] cannot find.
pub fn is_unseen(dialect: Dialect, node: &Node, lineage: &Lineage, bronze: &BronzeTable) -> bool {
    let filter = IncrementalFilter::of(&node.reads.code);
    Reader::of(dialect, node, lineage, bronze, &filter).is_some_and(|reader| reader.watermark.is_none())
}

/// A model whose filter goes by something other than a source's batches or load times.
struct Reader<'a> {
    origins: Origins<'a>,
    /// Set if it is a copy of the source's column, and shows which rows came too late.
    watermark: Option<&'a str>,
    /// By the from-scratch SQL of the model, and of those on the way.
    may_drop_rows: bool,
    adds_up: bool,
}

impl<'a> Reader<'a> {
    fn of(
        dialect: Dialect,
        node: &'a Node,
        lineage: &Lineage<'a>,
        bronze: &BronzeTable,
        filter: &'a IncrementalFilter,
    ) -> Option<Self> {
        let is_filtered = node.calls_is_incremental() || filter.watermark.is_some();
        if !is_filtered || node.calls_read() || node.is_microbatch() || node.takes_only_new_keys() {
            return None;
        }
        let settings = &bronze.settings;
        let loads = std::iter::once(&settings.batch_column).chain(&settings.timestamp_column);
        let loads = Vec::from_iter(loads.map(|name| name.trim_matches('"').to_lowercase()));
        let words = match filter.words.is_empty() {
            true => Vec::from_iter(&filter.watermark),
            false => Vec::from_iter(&filter.words),
        };
        if words.iter().any(|word| loads.contains(word)) {
            return None;
        }
        let origins = Origins::new(dialect, node, lineage);
        if words.iter().any(|word| loads.iter().any(|column| origins.is_called(word, bronze, column))) {
            return None;
        }
        let nodes = std::iter::once(node).chain(lineage.between.iter().copied());
        let outlines = Vec::from_iter(nodes.map(|node| outline_sql::of(&node.reads.code)));
        let may_drop_rows =
            |sql: &String| sql_text::filters(dialect, sql) || sql.contains(outline_sql::UNKNOWN);
        let adds_up = outlines.iter().any(|sql| sql_text::adds_up(dialect, sql));
        let is_followed =
            |name: &&str| origins.plain_copy_of(name, bronze).is_some_and(|theirs| !loads.contains(&theirs));
        // A total that is worked out again from some way back may have a late row or not.
        let watermark =
            filter.watermark.as_deref().filter(is_followed).filter(|_| !(adds_up && filter.looks_back));
        Some(Self { origins, watermark, may_drop_rows: outlines.iter().any(may_drop_rows), adds_up })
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
