//! For a filter such as `updated_at > (select max(updated_at) from {{ this }})`: finding the late rows that the
//! table lacks, with a join and no run of the model's SQL.

use anyhow::Result;

use super::reader::Reader;
use crate::evidence::batches::BatchColumns;
use crate::evidence::skipped::{Among, Search};
use crate::project::BronzeTable;
use crate::project::origins::Origins;
use crate::run::GuardedModel;
use crate::state::intake::Doubt;
use crate::warehouse::{Column, Table, Warehouse};

/// The batches with such rows.
pub struct Late {
    pub batches: Vec<String>,
    /// The model wants every row of its input, so it should have had these.
    pub is_certain: bool,
}

/// `skipped` are the batches that were found before. `None` where the watermark cannot be followed to the source.
pub fn search(
    warehouse: &mut Warehouse,
    model: &GuardedModel,
    bronze: &BronzeTable,
    reader: &Reader,
    among: Among,
    skipped: &[&Doubt],
) -> Result<Option<Late>> {
    let Some(watermark) = reader.watermark else { return Ok(None) };
    let catalogue = warehouse.tables([&model.relation, &bronze.relation])?;
    let Some((table, source)) = catalogue.get(&model.relation).zip(catalogue.get(&bronze.relation)) else {
        return Ok(None);
    };
    let pair = |own: &Column| {
        Some([own.clone(), source.column(&reader.origins.plain_copy_of(&own.name, bronze)?)?.clone()])
    };
    let Some(mark) = table.column(watermark).and_then(pair) else { return Ok(None) };
    let (identity, is_whole_key) = identity(&reader.origins, model, bronze, table, &pair);
    let columns = &BatchColumns::of_bronze(warehouse.dialect, bronze, source)?;
    let search = Search { table, source, columns, mark, identity, is_total: reader.adds_up, among, skipped };
    let is_certain = is_whole_key && !reader.may_drop_rows && !reader.adds_up && search.can_match_rows();
    Ok(search.run(warehouse)?.map(|batches| Late { batches, is_certain }))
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
