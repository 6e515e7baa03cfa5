//! Which models have a filter that can pass over some rows of a batch and take the others.

use crate::project::incremental_filter::IncrementalFilter;
use crate::project::lineage::Lineage;
use crate::project::origins::Origins;
use crate::project::{BronzeTable, Node, Rehearse, outline_sql};
use crate::warehouse::{Dialect, sql_text};

/// A model whose filter goes by something other than a source's batches or load times.
pub struct Reader<'a> {
    pub origins: Origins<'a>,
    /// Set if it is a copy of the source's column, and shows which rows came too late.
    pub watermark: Option<&'a str>,
    /// Nothing in the model's file shows which rows the filter may skip, so each run must try it.
    pub needs_trial: bool,
    /// Why its SQL cannot be tried.
    pub obstacle: Option<&'static str>,
    /// By the from-scratch SQL of the model, and of those on the way.
    pub may_drop_rows: bool,
    pub adds_up: bool,
}

impl<'a> Reader<'a> {
    pub fn of(
        dialect: Dialect,
        node: &'a Node,
        lineage: &Lineage<'a>,
        bronze: &BronzeTable,
        filter: &'a IncrementalFilter,
    ) -> Option<Self> {
        let is_filtered = node.may_filter() || !filter.conditions.is_empty() || filter.watermark.is_some();
        if !is_filtered || node.calls_read() || node.is_microbatch() || node.takes_only_new_keys() {
            return None;
        }
        let loads = load_columns(bronze);
        // Most filters spell the column as Bronze does, which saves parsing the SQL.
        if filter.goes_only_by(&|name| loads.iter().any(|column| column == name)) {
            return None;
        }
        let origins = Origins::new(dialect, node, lineage);
        let is_load =
            |name: &str| loads.iter().any(|column| column == name || origins.is_called(name, bronze, column));
        if filter.goes_only_by(&is_load) {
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
        let is_only_watermark = match (watermark, filter.conditions.as_slice()) {
            (Some(mark), [words]) => origins.plain_copy_of(mark, bronze).is_some_and(|theirs| {
                words.iter().any(|word| *word == theirs || origins.is_called(word, bronze, &theirs))
            }),
            _ => false,
        };
        let may_drop_rows = outlines.iter().any(may_drop_rows);
        let obstacle = if node.is_python() || lineage.between.iter().any(|node| node.is_python()) {
            Some("a Python model cannot be tried")
        } else {
            let is_costly = node.model_settings().is_ok_and(|settings| settings.rehearse == Rehearse::Never);
            is_costly.then_some("it has bronze_rehearse: never")
        };
        Some(Self { origins, watermark, needs_trial: !is_only_watermark, obstacle, may_drop_rows, adds_up })
    }
}

/// The batch column and the load time, in lower case.
pub fn load_columns(bronze: &BronzeTable) -> Vec<String> {
    let names = std::iter::once(&bronze.settings.batch_column).chain(&bronze.settings.timestamp_column);
    names.map(|name| name.trim_matches('"').to_lowercase()).collect()
}
