//! The columns that a query makes from all of a key's rows, and which way a lost row moves each.

use std::collections::BTreeMap;

use super::{items, ranking};
use crate::warehouse::{Column, ColumnKind, Dialect, Sql, Table, sql_text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A sum, a count or an average.
    Number,
    Least,
    Greatest,
    List,
    /// A row's place among others, or a value from an earlier one.
    Sequence,
}

impl Kind {
    /// How one that lacks some rows compares with the whole one.
    pub fn when_short(self) -> Sql<&'static str> {
        Sql(if self == Self::Least { ">" } else { "<" })
    }
}

/// The columns of a model's table that may be such, apart from its key. Any number may be, if the query adds some up.
pub fn of_table(dialect: Dialect, sql: &str, key: &[String], table: &Table) -> Vec<(Column, Kind)> {
    let (named, adds_up) = (named_in(dialect, sql, key), sql_text::adds_up(dialect, sql));
    let total = |column: &Column| {
        let is_number = adds_up && column.kind() == ColumnKind::Number;
        let kind = named.get(&column.name.to_lowercase()).copied().or(is_number.then_some(Kind::Number))?;
        key.iter().all(|part| table.column(part) != Some(column)).then(|| (column.clone(), kind))
    };
    table.columns.iter().filter_map(total).collect()
}

/// By name, in lower case: each that is a bare `min`, `max` or list, and the column by which a key's first row wins.
pub fn named_in(dialect: Dialect, sql: &str, key: &[String]) -> BTreeMap<String, Kind> {
    let mut named = BTreeMap::new();
    for (function, name) in items::calls(dialect, sql) {
        let kind = match &*function {
            "min" => Kind::Least,
            "max" => Kind::Greatest,
            "listagg" | "string_agg" | "array_agg" | "list" => Kind::List,
            _ => continue,
        };
        named.insert(name, kind);
    }
    let first = ranking::of_key(dialect, sql, key).into_iter().next().filter(|rank| !rank.is_descending);
    named.extend(first.and_then(|rank| Some((rank.column?, Kind::Least))));
    named
}

/// The names of the columns of [`Kind::Sequence`]. A rank that only picks a row is none.
pub fn sequences_in(dialect: Dialect, sql: &str) -> Vec<String> {
    let picks = ranking::partitions(dialect, sql).count();
    let calls = items::calls(dialect, sql);
    let is_rank = |function: &str| matches!(function, "row_number" | "rank" | "dense_rank");
    let words = sql_text::words(dialect, sql);
    let only_picks = words.iter().filter(|word| is_rank(word)).count() <= picks;
    let is_sequence =
        |function: &str| matches!(function, "lag" | "first_value") || (is_rank(function) && !only_picks);
    calls.into_iter().filter(|(function, _)| is_sequence(function)).map(|(_, name)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bare_aggregate_or_a_first_row_has_a_direction() {
        let named =
            |sql| Vec::from_iter(named_in(Dialect::of_adapter("duckdb").unwrap(), sql, &["id".into()]));
        let sql = "select id, min(at) first_at, max(x) over (partition by id) as top, count(*) as n, 1 - min(x) as y,
            max(x) - 1 as z, listagg(x, ',') within group (order by x) as xs from s where at > (select max(at) from t)";
        let kinds = [("first_at", Kind::Least), ("top", Kind::Greatest), ("xs", Kind::List)];
        assert_eq!(named(sql), kinds.map(|(name, kind)| (name.to_owned(), kind)));
        let first = "select * from s qualify row_number() over (partition by id order by at) = 1";
        assert_eq!(named(first), [("at".to_owned(), Kind::Least)]);
        assert_eq!(
            named("select * from s qualify row_number() over (partition by id order by at desc) = 1"),
            []
        );
    }
}
