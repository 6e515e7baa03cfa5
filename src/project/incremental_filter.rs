//! What the text of a model shows of its `is_incremental()` filter.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::model_code::regex;

static BLOCK: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?s)\{%-?\s*(?:el)?if\s+is_incremental\(\)[^}]*\}(.*?)\{%-?\s*(?:else|endif)"));
static PYTHON_BLOCK: LazyLock<Regex> = LazyLock::new(|| regex(r"(?s)\bdbt\.is_incremental\b(.*)"));
static CONDITION: LazyLock<Regex> = LazyLock::new(|| regex(r"\b(where|and|having|qualify|limit)\b"));
static COMMENT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?s)--[^\n]*|/\*.*?\*/|\{#.*?#\}"));
static THIS: LazyLock<Regex> = LazyLock::new(|| regex(r"\{\{-?\s*this\s*-?\}\}"));
static MAX: LazyLock<Regex> = LazyLock::new(|| regex(r#"\bmax\s*\(\s*(?:"?\w+"?\.)?"?(\w+)"?\s*\)"#));
static STEP_BACK: LazyLock<Regex> = LazyLock::new(|| regex(r"\)\s*-\s*\w|,\s*-\s*\d|date_trunc"));

/// Names are in lower case.
#[derive(Debug, Default)]
pub struct IncrementalFilter {
    /// The words of each condition that a row must meet, apart from those that it selects from the model's own table.
    pub conditions: Vec<BTreeSet<String>>,
    /// The table's column that it carries on from, as in `updated_at > (select max(updated_at) from {{ this }})`.
    pub watermark: Option<String>,
    /// The input's column that the model takes that from, as in `max(loaded_at) as last_load`.
    highest_of: Option<String>,
    /// It may start some way before that.
    pub looks_back: bool,
}

impl IncrementalFilter {
    pub fn of(code: &str) -> Self {
        let code = code.to_lowercase();
        let code = COMMENT.replace_all(&code, " ");
        let blocks = Vec::from_iter(BLOCK.captures_iter(&code).map(|block| without_own_table(&block[1])));
        let mut conditions = Vec::from_iter(blocks.iter().flat_map(|block| conditions(block)));
        if conditions.is_empty() {
            // A macro, a join or Python does the filtering.
            let python = PYTHON_BLOCK.captures(&code).map(|block| block[1].to_owned());
            conditions
                .extend(python.or((!blocks.is_empty()).then(|| blocks.join(" "))).as_deref().map(words));
        }
        let watermark = THIS.find_iter(&code).find_map(|this| watermark(&code[..this.start()]));
        let highest_of = MAX.captures_iter(&code).find_map(|found| {
            let after = Vec::from_iter(
                code[found.get(0)?.end()..]
                    .split([' ', ',', '\n', '"'])
                    .filter(|word| !word.is_empty())
                    .take(2),
            );
            (after == ["as", watermark.as_deref()?]).then(|| found[1].to_owned())
        });
        Self { conditions, watermark, highest_of, looks_back: STEP_BACK.is_match(&code) }
    }

    /// Whether each of its conditions, and its watermark, is on a column that `is_wanted`.
    pub fn goes_only_by(&self, is_wanted: &dyn Fn(&str) -> bool) -> bool {
        let mut marks = self.watermark.iter().chain(&self.highest_of);
        let has_wanted_mark = marks.any(|name| is_wanted(name));
        let is_on_wanted = |words: &BTreeSet<String>| words.iter().any(|word| is_wanted(word));
        match self.conditions.is_empty() {
            true => has_wanted_mark,
            false => {
                self.conditions.iter().all(is_on_wanted) && (has_wanted_mark || self.watermark.is_none())
            }
        }
    }

    /// For a filter that a macro writes. `mentions` is the compiled SQL up to each mention of the model's own table.
    pub fn or_compiled(self, mentions: &[&str]) -> Self {
        let compiled = || mentions.iter().find_map(|before| watermark(&before.to_lowercase()));
        Self { watermark: self.watermark.or_else(compiled), ..self }
    }
}

fn without_own_table(block: &str) -> String {
    let mut parts = Vec::from_iter(THIS.split(block));
    let last = parts.pop().unwrap_or_default();
    let kept = parts.into_iter().map(|part| part.rsplit_once("select").map_or(part, |(kept, _)| kept));
    Vec::from_iter(kept.chain([last])).join(" ")
}

/// An `and` before the block's `where` belongs to a join.
fn conditions(block: &str) -> Vec<BTreeSet<String>> {
    let is_start =
        |found: &regex_lite::Match| found.as_str() != "and" || !block[..found.start()].contains("join");
    let start = CONDITION.find_iter(block).find(is_start).map_or(block.len(), |found| found.start());
    CONDITION.split(&block[start..]).skip(1).map(words).collect()
}

fn words(text: &str) -> BTreeSet<String> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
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
            assert!(filter.conditions[0].contains("at") && !filter.conditions[0].contains("seen"), "{sql}");
        }
    }

    #[test]
    fn a_filter_goes_by_the_load_only_if_all_of_it_does() {
        let since = |column: &str| format!("loaded > (select max({column}) from {{{{ this }}}})");
        for (block, goes_by_load) in [
            (format!("where {}", since("loaded")), true),
            (format!("-- new rows, and no others\n and {} or id = 7", since("loaded")), true),
            (format!("where {} and loaded < now()", since("loaded")), true),
            (
                format!("left join {{{{ this }}}} t on t.a = s.a and t.b = s.b where {}", since("last_load")),
                true,
            ),
            ("{{ newer_than('loaded') }}".to_owned(), true),
            (format!("where {} and happened > current_date - 3", since("loaded")), false),
            (format!("where {} limit 1000", since("loaded")), false),
            (format!("where {}", since("happened")), false),
            ("where happened > (select max(loaded) from {{ this }})".to_owned(), false),
            ("where happened > now() -- not loaded".to_owned(), false),
        ] {
            let code = format!(
                "select max(loaded) as last_load from s {{% if is_incremental() %}} {block}\n{{% endif %}}"
            );
            assert_eq!(
                IncrementalFilter::of(&code).goes_only_by(&|name| name == "loaded"),
                goes_by_load,
                "{block}"
            );
        }
    }
}
