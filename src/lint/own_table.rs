//! Whether a hook's SQL changes the table of the model that it is on.

use std::sync::LazyLock;

use regex_lite::Regex;

/// `{{ this }}`, `'…' ~ this`, or the table's name after the model's own schema.
const OWN_TABLE: &str = r#"(?:\{\{-?\s*this\s*-?\}\}|["']\s*~\s*this\b|(?:\{\{\s*(?:this|target)\.(?:database|schema)\s*\}\}\.)*(?:\{\{\s*this\.(?:name|identifier|table)\s*\}\}|"?(\w+)"?))(?:[^\w."]|"\W|"?$)"#;

static EMPTIES: LazyLock<Regex> =
    LazyLock::new(|| after(r"truncate(?:\s+table)?(?:\s+if\s+exists)?|delete\s+from"));

static WRITES: LazyLock<Regex> = LazyLock::new(|| {
    after(
        r"(?:insert(?:\s+overwrite|\s+or\s+\w+)?|merge|copy)\s+into|update|create\s+or\s+replace\s+(?:transient\s+)?table",
    )
});

pub fn is_written(hook: &str, model: &str) -> bool {
    is_emptied(hook, model) || names_it(&WRITES, hook, model)
}

/// By a TRUNCATE or a DELETE.
pub fn is_emptied(hook: &str, model: &str) -> bool {
    names_it(&EMPTIES, hook, model)
}

fn after(verbs: &str) -> Regex {
    // A comment is matched first, so that what it says is passed over.
    Regex::new(&format!(r"(?is)--[^\n]*|/\*.*?\*/|\b({verbs})\s+{OWN_TABLE}"))
        .expect("the pattern is a valid constant")
}

fn names_it(statement: &Regex, hook: &str, model: &str) -> bool {
    let mut statements = statement.captures_iter(hook).filter(|found| found.get(1).is_some());
    statements.any(|found| found.get(2).is_none_or(|table| table.as_str().eq_ignore_ascii_case(model)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_models_own_table_counts() {
        for (hook, is_own) in [
            ("TRUNCATE TABLE IF EXISTS {{ this }}", true),
            ("{% if is_incremental() %}delete from {{this}} where x{% endif %}", true),
            ("{{ 'truncate ' ~ this }}", true),
            ("delete from {{ target.schema }}.\"Orders\";", true),
            ("truncate {{ this.schema }}.{{ this.name }}", true),
            ("delete from {{ this }}_audit", false),
            ("delete from {{ this.schema }}.audit where id in (select id from {{ this }})", false),
            ("delete from archive.orders", false),
            ("delete from orders.log", false),
            ("-- truncate {{ this }}\nselect 1", false),
        ] {
            assert_eq!(is_emptied(hook, "orders"), is_own, "{hook}");
        }
    }
}
