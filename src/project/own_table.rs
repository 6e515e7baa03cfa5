//! How a hook's SQL changes the table of the model that it is on, as far as its text shows.

use std::sync::LazyLock;

use regex_lite::{NoExpand, Regex};

const VERBS: &str = concat!(
    r"truncate(?:\s+table)?(?:\s+if\s+exists)?|delete\s+from|update|",
    r"(?:insert(?:\s+or)?(?:\s+\w+)?|merge|copy)\s+into|create\s+or\s+replace\s+(?:transient\s+)?table",
);
/// `'…' ~ this`, or a name with Jinja in any part of it.
pub(super) const TABLE: &str = r#"["']\s*~\s*[\w.]+|(?:\{\{.*?\}\}|[^\s;({])+"#;

// A comment is matched first, so that what it says is passed over.
static STATEMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"--[^\n]*|/\*.*?\*/|\b({VERBS})\s+({TABLE})")));
pub(super) static THIS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\{\{-?\s*this(\.(name|identifier|table))?\s*-?\}\}|^["']\s*~\s*this$"#));
static OWN_PLACE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\{\{-?\s*(this|target)\.(database|schema)\s*-?\}\}\."));

static INSERT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^\s*insert\s+into\s+bg_own_table\s*(?:\(([^()]*)\))?\s*((?:values|select|with)\b.*)$")
});

/// A hook that is one INSERT into the model's own table.
pub struct Insert {
    /// Empty where it names none.
    pub columns: String,
    pub query: String,
    /// What `query` calls that table.
    pub table: &'static str,
}

/// `None` too if the hook has any Jinja but `{{ this }}`.
pub fn insert(hook: &str) -> Option<Insert> {
    let table = "bg_own_table";
    let hook = THIS.replace_all(hook, table);
    let found = INSERT.captures(&hook).filter(|_| !hook.contains("{{") && !hook.contains("{%"))?;
    let columns = found.get(1).map_or("", |columns| columns.as_str()).to_owned();
    Some(Insert { columns, query: found[2].to_owned(), table })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// A TRUNCATE, or a DELETE with no condition.
    Empties,
    Deletes,
    Updates,
    Adds,
}

impl Change {
    pub fn removes_rows(&self) -> bool {
        matches!(self, Self::Empties | Self::Deletes)
    }
}

/// A statement that may write the model's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Write {
    pub change: Change,
    /// It is not, where Jinja chooses the table or the model's schema is unknown.
    pub is_certain: bool,
}

pub fn writes(hook: &str, schema: Option<&str>, table: &str) -> Vec<Write> {
    let mut writes = Vec::new();
    for found in STATEMENT.captures_iter(hook) {
        let (Some(verb), Some(target)) = (found.get(1), found.get(2)) else { continue };
        let named = THIS.replace_all(target.as_str(), NoExpand(table));
        let named = OWN_PLACE.replace_all(&named, "");
        let mut parts = named.rsplit('.').map(|part| part.trim_matches(['"', '\'']));
        let is_worked_out = named.contains(['{', '~']);
        if !is_worked_out && !parts.next().is_some_and(|name| name.eq_ignore_ascii_case(table)) {
            continue;
        }
        let is_certain = match (parts.next(), schema) {
            _ if is_worked_out => false,
            (None, _) => true,
            (Some(_), None) => false,
            (Some(named), Some(own)) if named.eq_ignore_ascii_case(own) => true,
            (Some(_), Some(_)) => continue,
        };
        writes.push(Write { change: change(verb.as_str(), &hook[target.end()..]), is_certain });
    }
    writes
}

fn change(verb: &str, rest: &str) -> Change {
    let verb = verb.to_lowercase();
    let rest = rest.trim_start();
    let has_condition = !(rest.is_empty() || rest.starts_with(';') || rest.starts_with("{%"));
    match verb.split_whitespace().next() {
        Some("delete") if has_condition => Change::Deletes,
        Some("delete" | "truncate") => Change::Empties,
        Some("update") => Change::Updates,
        _ => Change::Adds,
    }
}

pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?is){text}")).expect("the pattern is a valid constant")
}

#[cfg(test)]
mod tests {
    use super::Change::*;
    use super::*;

    #[test]
    fn only_the_models_own_table_counts() {
        for (hook, expected) in [
            ("TRUNCATE TABLE IF EXISTS {{this}};", Some((Empties, true))),
            ("{% if is_incremental() %} delete from {{ this }} {% endif %}", Some((Empties, true))),
            ("{% if is_incremental() %}delete from {{this}} where x{% endif %}", Some((Deletes, true))),
            ("{{ 'truncate ' ~ this }}", Some((Empties, true))),
            ("delete from {{ target.schema }}.\"Orders\";", Some((Empties, true))),
            ("truncate {{ this.schema }}.{{ this.name }}", Some((Empties, true))),
            ("truncate analytics.\"orders\"\n", Some((Empties, true))),
            ("insert into {{ this }}(a) values (1)", Some((Adds, true))),
            ("insert or replace into {{ this }} values (1)", Some((Adds, true))),
            ("update {{ this }} set a = 1", Some((Updates, true))),
            ("delete from {{ var('table') }} where old", Some((Deletes, false))),
            ("delete from {{ this }}_audit", None),
            ("delete from {{ this.schema }}.audit where id in (select id from {{ this }})", None),
            ("delete from archive.orders", None),
            ("truncate table staging.new_orders", None),
            ("delete from orders.log", None),
            ("grant update on {{ this }} to reader", None),
            ("-- truncate {{ this }}\nselect 1", None),
        ] {
            let expected = expected.map(|(change, is_certain)| Write { change, is_certain });
            assert_eq!(writes(hook, Some("analytics"), "orders"), Vec::from_iter(expected), "{hook}");
        }
        assert!(!writes("truncate archive.orders", None, "orders")[0].is_certain);
    }
}
