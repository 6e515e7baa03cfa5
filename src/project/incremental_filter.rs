//! What the text of a model shows of the rows that an ordinary run takes. Names are in lower case.

use std::sync::LazyLock;

use regex_lite::{Captures, Match, Regex};

use super::model_code::{self, regex};
use super::outline_sql::{self, UNKNOWN};

const NAME: &str = r#"(?:"?\w+"?\.)?"?(\w+)"?"#;
const THIS: &str = r"\{\{-?\s*this\s*-?\}\}";

static COMMENT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?s)--[^\n]*|/\*.*?\*/|\{#.*?#\}"));
static BLOCK: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?s)\{%-?\s*(?:el)?if\s+is_incremental\(\)[^}]*\}(.*?)\{%-?\s*(?:else|endif)"));
static CONDITION: LazyLock<Regex> = LazyLock::new(|| regex(r"\b(where|and|having|qualify|limit)\b"));
static JOIN: LazyLock<Regex> = LazyLock::new(|| regex(r"\b(left\s+(outer\s+)?)?join\b"));
static AFTER_HIGHEST: LazyLock<Regex> =
    LazyLock::new(|| regex(&format!(r"(?s)^[\s(]*{NAME}\s*>.*?\bmax\s*\(\s*{NAME}\s*\).*\bfrom\s+{THIS}")));
static STEP_FORWARD: LazyLock<Regex> = LazyLock::new(|| regex(r"\+|add\s*\([^-]*$"));
static HIGHEST_AS: LazyLock<Regex> =
    LazyLock::new(|| regex(&format!(r#"\bmax\s*\(\s*{NAME}\s*\)\s+as\s+"?(\w+)"#)));
static IN_PYTHON: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?s)\bdbt\.is_incremental\b.*?\bmax\s*\(\s*['"]?(\w+)"#));
static BRANCHED_ITEM: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"(?s)\{%-?\s*if\s+is_incremental\(\)[^}]*\}(.*?)\{%-?\s*endif[^}]*\}(\s*as\s+"?\w+)?"#)
});
static LIST_OF_KEYS: LazyLock<Regex> = LazyLock::new(|| regex(r"(\S+)\s+in\s*\(\s*select\b"));
static TESTED: LazyLock<Regex> = LazyLock::new(|| regex(r"(?s)^(.*?)(?:[<>=]|\bin\s*\()"));
static IS_UNKNOWN: LazyLock<Regex> =
    LazyLock::new(|| regex(&format!(r"(?s)\bnot\s+(in|exists)\s*\(.*{THIS}")));
static LATEST: LazyLock<Regex> = LazyLock::new(|| {
    regex(&format!(r"{NAME}\s*=\s*\(\s*select\s+max\s*\([^()]*\)\s+from\s+(\{{\{{[^}}]*\}}\}}|[\w.]+)\s*\)"))
});
static ALIAS: LazyLock<Regex> = LazyLock::new(|| regex(r#"\bas\s+"?(\w+)"#));
static SENDS_QUERY: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b(run_query|statement|get_single_value|get_column_values)\s*\("));
static NAMES_THIS: LazyLock<Regex> = LazyLock::new(|| regex(r"[{(~,=]-?\s*this\b"));
static OWN_TABLE: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r"{THIS}|\bdbt\.is_incremental\b")));

/// A filter that is nothing but `column > (select max(own) from {{ this }})`, or that starts some way before.
#[derive(Debug, PartialEq)]
pub struct Watermark {
    pub column: String,
    pub own: String,
    /// The model selects `max(column) as own`.
    pub is_aggregated: bool,
}

impl Watermark {
    pub fn of(code: &str) -> Option<Self> {
        let code = without_comments(code);
        if let Some(found) = IN_PYTHON.captures(&code) {
            return Some(Self {
                column: found[1].to_owned(),
                own: found[1].to_owned(),
                is_aggregated: false,
            });
        }
        let blocks =
            Vec::from_iter(BLOCK.captures_iter(&code).filter_map(|block| Some(block.get(1)?.as_str())));
        let conditions = Vec::from_iter(blocks.iter().flat_map(|block| conditions(block)));
        let has_inner_join =
            blocks.iter().any(|block| JOIN.captures_iter(block).any(|join| join.get(1).is_none()));
        let ([condition], false) = (conditions.as_slice(), has_inner_join) else { return None };
        let found = AFTER_HIGHEST.captures(condition).filter(|_| !STEP_FORWARD.is_match(condition))?;
        let (column, own) = (found[1].to_owned(), found[2].to_owned());
        let is_aggregated = HIGHEST_AS.captures_iter(&code).any(|item| item[1] == column && item[2] == own);
        Some(Self { column, own, is_aggregated })
    }

    /// Whether `code` makes something else of either column than the input's own, under that name.
    pub fn is_redefined_in(&self, code: &str) -> bool {
        let code = without_comments(code);
        let definitions = |name: &String| regex(&format!(r#"\bas\s+"?{name}\b"#)).find_iter(&code).count();
        let maxima = |name: &String| {
            HIGHEST_AS.captures_iter(&code).filter(|item| item[1] == self.column && item[2] == **name).count()
        };
        [&self.column, &self.own].into_iter().any(|name| definitions(name) > maxima(name))
    }
}

/// Whether its filter is a list of keys, as in `id in (select id from … where …)`, and so takes all their rows.
pub fn lists_changed_keys(code: &str) -> bool {
    let code = without_comments(code);
    BLOCK
        .captures_iter(&code)
        .any(|block| LIST_OF_KEYS.captures_iter(&block[1]).any(|list| &list[1] != "not"))
}

/// Whether its filter surely takes all of a key's rows or none, as `day >= …` does for the key `day`.
pub fn takes_whole_keys(code: &str, key: &[String]) -> bool {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let plain = without_comments(code);
    let whole = squeezed(&plain);
    let is_of_key = |condition: &str| {
        let Some(tested) = TESTED.captures(condition).map(|found| squeezed(&found[1])) else { return false };
        key.iter().map(|part| part.trim_matches('"').to_lowercase()).any(|part| {
            tested.rsplit('.').next() == Some(&part) || whole.contains(&format!("{tested}as{part}"))
        })
    };
    let blocks = BLOCK.captures_iter(&plain).filter_map(|block| block.get(1));
    let conditions = Vec::from_iter(blocks.flat_map(|block| conditions(block.as_str())));
    match conditions.as_slice() {
        [first, ..] if lists_changed_keys(code) => is_of_key(first),
        all => !all.is_empty() && all.iter().all(|condition| is_of_key(condition)),
    }
}

/// Whether an `is_incremental()` block has a condition or a join, and so may leave rows out.
pub fn has_filter(code: &str) -> bool {
    let code = without_comments(code);
    BLOCK.captures_iter(&code).any(|block| picks_rows(&block[1]))
}

fn picks_rows(block: &str) -> bool {
    CONDITION.is_match(block) || JOIN.is_match(block)
}

/// Whether its filter is a `not in` or a `not exists` on its own table.
pub fn leaves_out_known_rows(code: &str) -> bool {
    BLOCK.captures_iter(&without_comments(code)).any(|block| IS_UNKNOWN.is_match(&block[1]))
}

/// Whether it may go by what its table holds, with `is_incremental()` or without.
pub fn looks_at_own_table(code: &str) -> bool {
    OWN_TABLE.is_match(&without_comments(code)) || queries_own_table(code)
}

/// Whether its Jinja may send a query about `this`, with no `is_incremental()` to keep that out of a rebuild.
pub fn queries_own_table(code: &str) -> bool {
    let code = without_comments(&model_code::without_config(code).join(" "));
    SENDS_QUERY.is_match(&code) && NAMES_THIS.is_match(&code) && !code.contains("is_incremental")
}

/// The columns that an ordinary run works out in another way than a rebuild does.
pub fn branched_columns(code: &str) -> Vec<String> {
    let code = without_comments(code);
    let is_item = |block: &Captures| !picks_rows(&block[1]);
    let items =
        Vec::from_iter(BRANCHED_ITEM.captures_iter(&code).filter(is_item).map(|item| item[0].to_owned()));
    items.iter().flat_map(|item| ALIAS.captures_iter(item)).map(|alias| alias[1].to_owned()).collect()
}

/// Whether even from scratch it takes only some loads, as with `batch_id = '{{ var("day") }}'`.
pub fn picks_loads(code: &str, load_columns: &[String]) -> bool {
    let columns = Vec::from_iter(load_columns.iter().map(|name| regex_lite::escape(name))).join("|");
    let moving = format!(r"\(\s*select\b|[^\n]*({UNKNOWN}|current_|now\s*\(|sysdate|getdate)");
    let condition =
        format!(r#"\b(where|and)\s[^\n=<>]*\b({columns})\b[^\n=<>]*(=|>=?|\bbetween\b|\bin\b)\s*({moving})"#);
    regex(&condition).is_match(&without_comments(&outline_sql::of(code)))
}

/// Whether it has `batch_id = (select max(…) from …)` for all keys alike, or the same on the load time.
pub fn takes_latest_load(code: &str, load_columns: &[String]) -> bool {
    let code = without_comments(code);
    LATEST.captures_iter(&code).any(|found| load_columns.iter().any(|name| *name == found[1]))
}

fn without_comments(code: &str) -> String {
    COMMENT.replace_all(&code.to_lowercase(), " ").into_owned()
}

/// An `and` before the block's `where` belongs to a join.
fn conditions(block: &str) -> Vec<&str> {
    let is_start = |found: &Match| found.as_str() != "and" || !JOIN.is_match(&block[..found.start()]);
    let start = CONDITION.find_iter(block).find(is_start).map_or(block.len(), |found| found.start());
    CONDITION.split(&block[start..]).skip(1).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_plain_comparison_is_a_watermark() {
        for (block, own) in [
            ("where at > (select max(seen) from THIS)", Some("seen")),
            ("and s.at >= (select coalesce(MAX(t.\"Seen\"), '2000-01-01'::date) from THIS t)", Some("seen")),
            (
                "-- new rows, and no others\n where at > coalesce((select max(at) from THIS), 0) or id = 7",
                Some("at"),
            ),
            ("where at > (select max(at) - interval 3 day from THIS)", Some("at")),
            ("where at > (select dateadd(day, -3, max(at)) from THIS)", Some("at")),
            ("left join THIS t on t.a = s.a and t.b = s.b where at > (select max(at) from THIS)", Some("at")),
            ("join THIS t using (id) where at > (select max(at) from THIS)", None),
            ("where at > (select dateadd(day, 1, max(at)) from THIS)", None),
            ("where at > (select max(at) from THIS) and happened > current_date - 3", None),
            ("where at > (select max(at) from THIS where region = 'north')", None),
            ("where at > (select max(at) from THIS) limit 1000", None),
            ("where cast(at as date) > (select max(at) from THIS)", None),
            ("where at = (select max(at) from s)", None),
            ("where at > current_date - 3", None),
            ("{{ newer_than('at') }}", None),
        ] {
            let block = block.replace("THIS", "{{ this }}");
            let found =
                Watermark::of(&format!("select * from s {{% if is_incremental() %}} {block}\n{{% endif %}}"));
            let found = found.map(|found| (found.column, found.own));
            assert_eq!(found, own.map(|own| ("at".to_owned(), own.to_owned())), "{block}");
        }
    }

    #[test]
    fn only_a_filter_on_the_key_takes_whole_keys() {
        for (block, expected) in [
            ("where s.day >= (select max(day) - 3 from t)", true),
            ("and at::date > current_date - 3 and day < current_date", true),
            ("where day in (select day from s where loaded_at > '2026-01-01')", true),
            ("where id in (select id from s where loaded_at > '2026-01-01')", false),
            ("where at > current_timestamp - interval 3 day", false),
            ("where day > '2026-01-01' and loaded_at > '2026-01-01'", false),
            ("{{ recent() }}", false),
        ] {
            let code =
                format!("select at::date as day from s {{% if is_incremental() %}} {block} {{% endif %}}");
            assert_eq!(takes_whole_keys(&code, &["day".to_owned()]), expected, "{block}");
        }
    }

    #[test]
    fn a_keys_own_latest_load_is_not_the_tables() {
        let takes = |rest| {
            let code = format!("from s where s.batch = (select max(batch) from {{{{ ref('s') }}}}{rest})");
            takes_latest_load(&code, &["batch".to_owned()])
        };
        assert!(takes("") && !takes(" as own where own.id = s.id"));
    }

    #[test]
    fn a_column_of_the_same_name_may_be_something_else() {
        let watermark = Watermark { column: "at".into(), own: "at".into(), is_aggregated: false };
        for (code, is_redefined) in [
            ("select at, x as at_home", false),
            ("select max(s.at) as at", false),
            ("select now() AS at", true),
        ] {
            assert_eq!(watermark.is_redefined_in(code), is_redefined, "{code}");
        }
    }

    #[test]
    fn a_column_is_branched_if_a_block_is_part_of_it() {
        let code = "select {% if is_incremental() %} 1 {% else %} 0 {% endif %} as late, x as y,
            {% if is_incremental() %} now() as seen {% else %} at as seen {% endif %} from s
            {% if is_incremental() %} where cast(at as date) > today() {% endif %}";
        assert_eq!(branched_columns(code), ["late", "seen", "seen"]);
    }

    #[test]
    fn a_lasting_condition_on_the_load_picks_loads_if_it_moves() {
        for (condition, picks) in [
            ("where batch = '{{ var(\"day\") }}'", true),
            ("where ok and s.batch = (select max(batch) from s)", true),
            ("where cast(at as date) >= current_date - 3", true),
            ("where at >= '2020-01-01'", false),
            ("where happened >= current_date - 3", false),
            ("join t on t.id = s.id and t.batch = s.batch", false),
            ("{% if is_incremental() %} where at > current_date - 3 {% endif %}", false),
        ] {
            let columns = ["batch".to_owned(), "at".to_owned()];
            assert_eq!(picks_loads(&format!("select * from s {condition}"), &columns), picks, "{condition}");
        }
    }
}
