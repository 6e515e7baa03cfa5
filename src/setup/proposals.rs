//! Declarations for sources that have none, from their columns. A load strategy is never guessed.

use std::collections::BTreeSet;

use crate::project::{Node, Project, ResourceType};
use crate::warehouse::{Column, ColumnKind, Dialect, sql_text};

/// Best first, without the leading underscores that loaders add.
const BATCH_NAMES: &str = "batch_id batch batch_date load_id load_date ingestion_date extract_date";
const TIMESTAMP_NAMES: &str = "loaded_at load_timestamp load_ts etl_loaded_at ingested_at inserted_timestamp \
                               inserted_at tgt_update_dt fivetran_synced airbyte_extracted_at sdc_batched_at";

pub struct Proposal {
    pub source: Node,
    pub has_table: bool,
    pub batch_column: Option<String>,
    pub timestamp_column: Option<String>,
    pub complete_batches: Option<String>,
}

/// The source's schema as a query would name it. Without its database the name serves other targets too.
pub fn schema_of(project: &Project, source: &Node) -> Option<String> {
    let (table, dialect) = (project.relation(source).ok()?, project.target.dialect);
    let spell = |name: &str| match dialect.name_parts(&name.to_lowercase()).as_deref() {
        Ok([folded]) if folded == name && sql_text::is_name(name) => name.to_lowercase(),
        _ => Dialect::quote(name),
    };
    if table.database.eq_ignore_ascii_case(project.target.database.trim_matches('"')) {
        return Some(spell(&table.schema));
    }
    Some(format!("{}.{}", spell(&table.database), spell(&table.schema)))
}

/// The sources that declare nothing although a model that keeps rows depends on them.
pub fn undeclared(project: &Project) -> Vec<&Node> {
    let mut waiting: Vec<&Node> = project.models().filter(|model| model.keeps_rows()).collect();
    let mut upstream = BTreeSet::new();
    while let Some(node) = waiting.pop() {
        let unseen = node.depends_on.nodes.iter().filter(|id| upstream.insert(*id));
        let parents = unseen.filter_map(|id| project.nodes.get(id));
        waiting.extend(parents.filter(|parent| parent.resource_type == ResourceType::Model));
    }
    project.sources().filter(|source| upstream.contains(&source.unique_id) && !source.is_declared()).collect()
}

impl Proposal {
    /// `columns` is `None` for a table that is not in the warehouse.
    pub fn new(source: &Node, schema: Option<String>, columns: Option<&[Column]>) -> Self {
        let find = |names: &str, kinds: &[ColumnKind]| {
            let named = |name| {
                let mut fitting = columns?.iter().filter(|column| kinds.contains(&column.kind()));
                fitting.find(|column| column.name.trim_start_matches('_').eq_ignore_ascii_case(name))
            };
            names.split(' ').find_map(named).map(|column| column.name.clone())
        };
        // dlt writes a load in several steps, and lists it in a table of its own when it has finished.
        let dlt_load_id = find("dlt_load_id", &[ColumnKind::Text]);
        let mut complete_batches = None;
        if let (Some(_), Some(schema)) = (&dlt_load_id, schema) {
            complete_batches = Some(format!("select load_id from {schema}._dlt_loads where status = 0"));
        }
        Self {
            complete_batches,
            source: source.clone(),
            has_table: columns.is_some(),
            batch_column: dlt_load_id
                .or(find(BATCH_NAMES, &[ColumnKind::Text, ColumnKind::Number, ColumnKind::Date])),
            timestamp_column: find(TIMESTAMP_NAMES, &[ColumnKind::Time, ColumnKind::ZonedTime]),
        }
    }
}
