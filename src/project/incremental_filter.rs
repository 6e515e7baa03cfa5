//! What the text of a model shows of its `is_incremental()` filter.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::model_code::regex;

static BLOCK: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?s)\{%-?\s*(?:el)?if\s+is_incremental\(\)[^}]*\}(.*?)\{%-?\s*(?:else|endif)"));
static THIS: LazyLock<Regex> = LazyLock::new(|| regex(r"\{\{-?\s*this\s*-?\}\}"));
static MAX: LazyLock<Regex> = LazyLock::new(|| regex(r#"\bmax\s*\(\s*(?:"?\w+"?\.)?"?(\w+)"?\s*\)"#));
static STEP_BACK: LazyLock<Regex> = LazyLock::new(|| regex(r"\)\s*-\s*\w|,\s*-\s*\d|date_trunc"));

/// Names are in lower case.
#[derive(Debug, Default)]
pub struct IncrementalFilter {
    /// Its words, apart from those that it selects from the model's own table. The columns that it goes by are among them.
    pub words: BTreeSet<String>,
    /// The table's column that it carries on from, as in `updated_at > (select max(updated_at) from {{ this }})`.
    pub watermark: Option<String>,
    /// It may start some way before that.
    pub looks_back: bool,
}

impl IncrementalFilter {
    pub fn of(code: &str) -> Self {
        let code = code.to_lowercase();
        let mut words = BTreeSet::new();
        for block in BLOCK.captures_iter(&code) {
            let parts = Vec::from_iter(THIS.split(&block[1]));
            for (place, part) in parts.iter().enumerate() {
                let is_before_this = place + 1 < parts.len();
                let kept =
                    part.rsplit_once("select").filter(|_| is_before_this).map_or(*part, |(kept, _)| kept);
                words.extend(kept.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned));
            }
        }
        words.remove("");
        let watermark = THIS.find_iter(&code).find_map(|this| watermark(&code[..this.start()]));
        Self { words, watermark, looks_back: STEP_BACK.is_match(&code) }
    }

    /// For a filter that a macro writes. `mentions` is the compiled SQL up to each mention of the model's own table.
    pub fn or_compiled(self, mentions: &[&str]) -> Self {
        let compiled = || mentions.iter().find_map(|before| watermark(&before.to_lowercase()));
        Self { watermark: self.watermark.or_else(compiled), ..self }
    }
}

fn watermark(before_this: &str) -> Option<String> {
    let (_, selected) = before_this.rsplit_once("select")?;
    Some(MAX.captures(selected)?[1].to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_watermark_is_the_column_whose_highest_value_is_taken_from_the_table() {
        for (sql, watermark, looks_back) in [
            ("at > (select max(seen) from {{ this }})", Some("seen"), false),
            ("at >= (select coalesce(MAX(t.\"Seen\"), '2000-01-01') from {{this}} t)", Some("seen"), false),
            ("at > (select max(seen) - interval 3 day from {{ this }})", Some("seen"), true),
            ("at > (select dateadd(day, -3, max(seen)) from {{ this }})", Some("seen"), true),
            ("at > (select seen from {{ this }} order by 1 desc limit 1)", None, false),
            ("at > '{{ var(\"since\") }}'", None, false),
        ] {
            let code =
                format!("select max(seen) from s {{% if is_incremental() %}} where {sql} {{% endif %}}");
            let filter = IncrementalFilter::of(&code);
            assert_eq!((filter.watermark.as_deref(), filter.looks_back), (watermark, looks_back), "{sql}");
            assert!(filter.words.contains("at") && !filter.words.contains("seen"), "{sql}");
        }
    }
}
