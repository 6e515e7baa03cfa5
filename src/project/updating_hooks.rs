//! The columns that a hook sets from another table, and what becomes of each once that table has lost rows.
//!
//! | `update {{ this }} set …` | A lost row |
//! |---|---|
//! | `plan = (select plan from customers where …)` | Blanks it |
//! | `orders = (select count(*) from orders where …)` | Lowers it |
//! | `average = (select avg(amount) from orders where …)` | Changes it |
//! | `is_deleted = true where id not in (select id from customers)` | Marks it |

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_lite::Regex;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

use super::Node;
use super::deleting_hooks::reads_another_table;
use super::outline_sql;
use super::own_table::pattern;
use crate::warehouse::{Dialect, sql_text};

const TOTALS: &str = r"min|max|count|sum|avg|median|mode|listagg|\w+_agg|list|min_by|arg_min";

static STATEMENT_END: LazyLock<Regex> = LazyLock::new(|| pattern(r";|\{%-?\s*end(macro|set|call)\b.*?%\}"));
static BLOCK_TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{%.*?%\}|--[^\n]*|/\*.*?\*/"));
/// A value that goes by one of these changes as time passes.
static WINDOW: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(current_(date|timestamp)|(now|getdate|sysdate|today)\s*\()|\b(where|and)\s[^=<>]*[>=]+\s*\(\s*select\s+max\b",
    )
});
static LIST: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bin\s*\(\s*select\b.*"));
static LACKS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\bnot\s+([\w.]+\s+)?(in|exists)\s*\(\s*(select|with)\b|\b(except|minus)\b|\bleft\s.*\bis\s+null\b",
    )
});
static HAS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(in|exists)\s*\(\s*(select|with)\b"));
static TOTAL: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"\b({TOTALS})\s*\(")));
static NAMED_TOTAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"\b({TOTALS})\s*\((?:[^()]|\([^()]*\))*\)\s+(?:as\s+)?(\w+)")));
/// The first row in a rising order.
static FIRST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\border\s+by\s+[\w.]+\s*(asc\s*)?(limit\s+1\b|\)\s*=\s*1\b)"));
static BRANCHES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^case\b.*?\bthen\s+(\S+).*\belse\s+(.*?)\s+end$"));
static LITERAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^('[^'\\]*'|-?\d+|true|false)$"));
static FALLBACK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:coalesce|nvl|ifnull)\s*\(.*,\s*(.*?)\s*\)$"));

/// What a lost row does to a value.
#[derive(Clone, Debug, PartialEq)]
pub enum Harm {
    /// It becomes NULL, or this literal.
    Blanks(Option<String>),
    Lowers,
    Raises,
    /// It becomes any other.
    Changes,
    /// It gets this literal, or else any value in the place of NULL.
    Marks(Option<String>),
}

#[derive(Debug, PartialEq)]
pub struct SetColumn {
    pub name: String,
    /// Empty where no other table has a part in it, or where a clock has.
    pub harms: Vec<Harm>,
    /// The labels of the `ref()` and `source()` calls in its statement.
    pub inputs: Vec<String>,
    /// The literal that every row gets.
    reset_to: Option<String>,
}

impl Node {
    /// `hooks` has the text of each, with that of its macros. The answer has a list for each.
    pub fn columns_set_by(&self, dialect: Dialect, hooks: &[String]) -> Vec<Vec<SetColumn>> {
        let outline = |statement: &str| outline_sql::of(&BLOCK_TAG.replace_all(statement, " "));
        // One may have worked a value out in a table of its own.
        let all = hooks.iter().flat_map(|hook| STATEMENT_END.split(hook));
        let others = all.filter(|statement| {
            self.writes(statement).is_empty() && statement.to_lowercase().contains("create")
        });
        let others = Vec::from_iter(others.map(outline)).join(" ");
        let of_hook = |hook: &String| {
            let own = STATEMENT_END.split(hook).filter(|statement| !self.writes(statement).is_empty());
            Vec::from_iter(own.flat_map(|statement| {
                set_columns(dialect, &outline(statement), &others, reads_another_table(statement))
            }))
        };
        let mut found = Vec::from_iter(hooks.iter().map(of_hook));
        // One statement may reset a column for the next to fill.
        let mut resets = BTreeMap::new();
        for column in found.iter_mut().flatten() {
            if let Some(Harm::Blanks(fallback @ None)) = column.harms.last_mut() {
                *fallback = resets.get(&column.name).cloned();
            }
            resets.extend(column.reset_to.clone().map(|literal| (column.name.clone(), literal)));
        }
        found
    }
}

fn set_columns(dialect: Dialect, sql: &str, others: &str, reads_another_table: bool) -> Vec<SetColumn> {
    let tokens = sql_text::tokens(dialect.capabilities().grammar, sql).unwrap_or_default();
    let label = |(_, token): &(usize, Token)| match token {
        Token::Word(word) => outline_sql::label_in(&word.value).map(str::to_owned),
        _ => None,
    };
    let (inputs, mut found) = (Vec::from_iter(tokens.iter().filter_map(label)), Vec::new());
    let is_set = |token: &Token| matches!(token, Token::Word(word) if word.keyword == Keyword::SET);
    for place in (0..tokens.len()).filter(|place| is_set(&tokens[*place].1)) {
        let (assignments, end) = assignments(sql, &tokens[place + 1..]);
        let (before, after) = (sql[..tokens[place].0].to_lowercase(), &sql[end..]);
        // A MERGE says before each SET which rows it is for.
        let is_of_lacking = match before.rsplit_once("when") {
            Some((_, clause)) => clause.contains("source"),
            None => LACKS.is_match(after),
        };
        let rest = format!("{others} {before} {after}");
        // Which rows are updated says nothing of how far back their values go.
        let has_window = |text: &str| WINDOW.is_match(&LIST.replace(text, ""));
        for (name, value) in assignments.into_iter().filter_map(|assignment| assignment.split_once('=')) {
            let harms = match reads_another_table && !has_window(&rest) {
                true if is_of_lacking => vec![Harm::Marks(literal(value.trim()))],
                true if !has_window(value) => harms(value.trim(), &rest),
                _ => Vec::new(),
            };
            found.push(SetColumn {
                name: sql_text::last_part(name.trim()).to_owned(),
                harms,
                inputs: inputs.clone(),
                reset_to: literal(value.trim()).filter(|_| after.trim().is_empty()),
            });
        }
    }
    found
}

/// The items of the SET that `tokens` follow, and where in `sql` they end.
fn assignments<'a>(sql: &'a str, tokens: &[(usize, Token)]) -> (Vec<&'a str>, usize) {
    let (mut items, mut depth) = (Vec::new(), 0);
    let mut start = tokens.first().map_or(sql.len(), |(at, _)| *at);
    for (at, token) in tokens {
        let keyword = if let Token::Word(word) = token { word.keyword } else { Keyword::NoKeyword };
        match (token, keyword) {
            (Token::LParen, _) | (_, Keyword::CASE) => depth += 1,
            (Token::RParen, _) | (_, Keyword::END) => depth -= 1,
            (Token::Comma, _) if depth == 0 => items.push(&sql[std::mem::replace(&mut start, at + 1)..*at]),
            (_, Keyword::FROM | Keyword::WHERE | Keyword::WHEN) if depth == 0 => {
                items.push(&sql[start..*at]);
                return (items, *at);
            }
            _ => {}
        }
    }
    items.push(&sql[start..]);
    (items, sql.len())
}

/// `rest` is the statement around the SET, where a subquery may work the value out.
fn harms(value: &str, rest: &str) -> Vec<Harm> {
    let words =
        Vec::from_iter(value.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_lowercase));
    let in_subquery = NAMED_TOTAL.captures_iter(rest).find(|total| words.contains(&total[2].to_lowercase()));
    let total = TOTAL.captures(value).or(in_subquery).map(|total| total[1].to_lowercase());
    let (is_a_test, is_of_lack) = (HAS.is_match(value), LACKS.is_match(value));
    if let Some(branches) = BRANCHES.captures(value).filter(|_| is_a_test || total.is_some()) {
        return vec![Harm::Blanks(literal(&branches[if is_of_lack { 1 } else { 2 }]))];
    }
    let direction = match total.as_deref() {
        _ if words.first().is_some_and(|word| word == "case") => None,
        Some("min") => Some(Harm::Raises),
        Some("max" | "count" | "sum") => Some(Harm::Lowers),
        Some(_) => Some(Harm::Changes),
        None if is_a_test => Some(if is_of_lack { Harm::Raises } else { Harm::Lowers }),
        None => (FIRST.is_match(value) || FIRST.is_match(rest)).then_some(Harm::Changes),
    };
    let fallback = FALLBACK.captures(value).and_then(|found| literal(&found[1]));
    direction.into_iter().chain([Harm::Blanks(fallback)]).collect()
}

fn literal(value: &str) -> Option<String> {
    LITERAL.is_match(value).then(|| value.to_owned())
}

#[cfg(test)]
mod tests {
    use super::Harm::*;
    use super::*;

    fn set_by(hook: &str) -> Vec<SetColumn> {
        let model: Node = serde_json::from_value(serde_json::json!({"name": "orders"})).unwrap();
        model.columns_set_by(Dialect::ALL[0], &[hook.to_owned()]).remove(0)
    }

    #[test]
    fn each_way_of_setting_a_column_has_its_own_harm() {
        let text = |text: &str| Some(text.to_owned());
        for (set, expected) in [
            ("x = (select p from c where c.id = t.id)", vec![Blanks(None)]),
            ("t.x = coalesce((select p from c), 'none')", vec![Blanks(text("'none'"))]),
            ("x = (select count(*) from c)", vec![Lowers, Blanks(None)]),
            ("x = s.at from (select id, MIN(at) as at from c group by id) s", vec![Raises, Blanks(None)]),
            ("x = id in (select id from c)", vec![Lowers, Blanks(None)]),
            ("x = not exists (select 1 from c)", vec![Raises, Blanks(None)]),
            ("x = case when id in (select id from c) then 'a' else 'b' end", vec![Blanks(text("'b'"))]),
            ("x = (select avg(v) from c)", vec![Changes, Blanks(None)]),
            ("x = (select v from c order by at limit 1)", vec![Changes, Blanks(None)]),
            ("x = (select v from c order by at desc limit 1)", vec![Blanks(None)]),
            ("x = (select count(*) from c where day >= (select max(day) - 1 from c))", vec![]),
            ("x = 0; update {{ this }} set x = 1 from c", vec![Blanks(text("0"))]),
            ("x = true where id not in (select id from c)", vec![Marks(text("true"))]),
            ("x = now() where not exists (select 1 from c)", vec![Marks(None)]),
            ("x = (select count(*) from c where at > current_date - 30)", vec![]),
            ("x = null where id < 3", vec![]),
        ] {
            let found = set_by(&format!("update {{{{ this }}}} as t set {set}"));
            assert_eq!(
                found.last().map(|column| (&*column.name, &column.harms)),
                Some(("x", &expected)),
                "{set}"
            );
        }
    }

    #[test]
    fn a_merge_has_a_set_for_each_clause_and_another_tables_does_not_count() {
        let found = set_by(
            "{% macro sync() %} update audit set n = (select count(*) from c); merge into {{ this }} t using {{ ref('c') }} c
             on t.id = c.id when matched then update set a = c.a, b = c.b when not matched by source then update set gone = 1
             {% endmacro %} {{ sync() }}",
        );
        let harms = Vec::from_iter(found.iter().map(|column| (&*column.name, column.harms[0].clone())));
        assert_eq!(harms, [("a", Blanks(None)), ("b", Blanks(None)), ("gone", Marks(Some("1".into())))]);
        assert_eq!(found[0].inputs, ["c"]);
    }
}
