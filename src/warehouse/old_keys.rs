//! The pieces of SQL that speak of keys. In our tables a key's parts are `bg_k0`, `bg_k1` and so on.

use super::sql_text::each;

/// `bg_k0, bg_k1`, each after `prefix`.
pub fn names(parts: usize, prefix: &str) -> String {
    each(parts, ", ", |n| format!("{prefix}bg_k{n}"))
}

/// A select list that gives our names to users' columns or expressions.
pub fn named(parts: &[String]) -> String {
    each(parts.len(), ", ", |n| format!("({}) as bg_k{n}", parts[n]))
}

/// A condition that two of our tables have the same key. NULL is a key like any other.
pub fn same(parts: usize, left: &str, right: &str) -> String {
    each(parts, " and ", |n| format!("{left}.bg_k{n} is not distinct from {right}.bg_k{n}"))
}

/// A condition that one of our tables has the key that users' expressions give.
pub fn matches(table: &str, parts: &[String], may_be_null: bool) -> String {
    let operator = if may_be_null { "is not distinct from" } else { "=" };
    each(parts.len(), " and ", |n| format!("{table}.bg_k{n} {operator} ({})", parts[n]))
}
