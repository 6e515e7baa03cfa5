//! Names in parsed SQL.

use sqlparser::ast::{Ident, TableFactor};

/// What the rest of its query calls a relation.
pub fn name_of(relation: &TableFactor) -> Option<&Ident> {
    match relation {
        TableFactor::Table { alias: Some(alias), .. } | TableFactor::Derived { alias: Some(alias), .. } => {
            Some(&alias.name)
        }
        TableFactor::Table { name, .. } => name.0.last()?.as_ident(),
        _ => None,
    }
}

/// Letter case is ignored, even in quotes.
pub fn is(name: &Ident, other: &str) -> bool {
    name.value.to_lowercase() == other.to_lowercase()
}
