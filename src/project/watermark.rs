//! The column that an `is_incremental()` filter carries on from: `updated_at > (select max(updated_at) from {{ this }})`.

use std::sync::LazyLock;

use regex_lite::Regex;

/// The last `max(column)`, with what comes before and after it.
static LAST_MAX: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?is)^(.*)\bmax\s*\(\s*(?:"?\w+"?\.)?"?(\w+)"?\s*\)(.*)$"#)
        .expect("the pattern is a valid constant")
});
static THIS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{-?\s*this\s*-?\}\}").expect("the pattern is a valid constant"));
static STEP_BACK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\)\s*-\s*\w|,\s*-\s*\d|date_trunc").expect("the pattern is a valid constant")
});

#[derive(Debug, PartialEq)]
pub struct Watermark {
    /// Of the model's own table.
    pub column: String,
    /// The filter may start some way before it.
    pub looks_back: bool,
}

impl Watermark {
    /// `mentions` is the SQL that comes before each mention of the model's own table, and `sql` is all of it.
    pub fn before(mentions: &[&str], sql: &str) -> Option<Self> {
        mentions.iter().find_map(|before| {
            let found = LAST_MAX.captures(before)?;
            let is_of_this = !found[3].to_lowercase().contains("select");
            is_of_this.then(|| Self { column: found[2].to_owned(), looks_back: STEP_BACK.is_match(sql) })
        })
    }

    /// From the model's file, where it has not been compiled.
    pub fn in_code(code: &str) -> Option<Self> {
        Self::before(&Vec::from_iter(THIS.find_iter(code).map(|this| &code[..this.start()])), code)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_column_is_the_one_whose_highest_value_is_taken_from_the_table() {
        for (code, expected) in [
            ("where at > (select max(seen_at) from {{ this }})", Some(("seen_at", false))),
            (
                "where at >= (select coalesce(MAX(t.\"At\"), '2000-01-01') from {{this}} t)",
                Some(("At", false)),
            ),
            ("where at > (select max(at) - interval 3 day from {{ this }})", Some(("at", true))),
            ("where at > (select dateadd(day, -3, max(at)) from {{ this }})", Some(("at", true))),
            ("select max(at) from s where id not in (select id from {{ this }})", None),
            ("select max(at) from s", None),
        ] {
            let expected =
                expected.map(|(column, looks_back)| Watermark { column: column.to_owned(), looks_back });
            assert_eq!(Watermark::in_code(code), expected, "{code}");
        }
    }
}
