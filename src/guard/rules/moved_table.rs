//! `moved-table`: a new alias, schema, database or version makes a first build of a model that has history.
//!
//! It only warns, since the old table keeps its rows.

use std::collections::BTreeMap;

use crate::guard::{Finding, Rule};

/// `last_tables` has, by unique id, the table that each model was last built in.
pub fn check(unique_id: &str, table: &str, last_tables: &BTreeMap<String, String>) -> Option<Finding> {
    let of_another_version =
        || last_tables.get(last_tables.keys().rfind(|other| is_same_model(other, unique_id))?);
    let former = last_tables.get(unique_id).or_else(of_another_version)?;
    let message = format!(
        "its history is in {former}, and its new table gets only what its inputs hold now. To carry that history \
         over, copy the old table to the new name: create or replace table {table} as select * from {former}"
    );
    Some(Finding::new(Rule::MovedTable, message))
}

/// A version's unique id is the model's with a fourth part.
pub fn is_same_model(one: &str, other: &str) -> bool {
    one.split('.').take(3).eq(other.split('.').take(3))
}
