//! The names that a query gives to its columns, and what its words show of their values.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

use super::{normalised, tokens};
use crate::warehouse::Dialect;

/// How often `sql` gives the name `alias` to anything but `expression`, as in `lower(email) as email`.
pub fn other_definitions(dialect: Dialect, sql: &str, alias: &str, expression: &str) -> usize {
    let spelt = |text: &str| format!(" {} ", normalised(dialect, text).replace('"', "").to_lowercase());
    let (sql, expression, naming) = (spelt(sql), spelt(expression), format!(" as{}", spelt(alias)));
    let starts_an_item =
        |before: &str| [" select", " distinct", " ,", " ."].iter().any(|end| before.ends_with(end));
    let definitions = sql.match_indices(&naming).map(|(at, _)| &sql[..=at]);
    definitions.filter(|text| !text.strip_suffix(&expression).is_some_and(starts_an_item)).count()
}

/// The names that `sql` gives to `column` itself, as in `column as name`.
pub fn aliases(dialect: Dialect, sql: &str, column: &str) -> Vec<String> {
    let tokens = tokens(dialect.capabilities().grammar, sql).unwrap_or_default();
    let alias = |three: &[(usize, Token)]| match three {
        [(_, Token::Word(name)), (_, Token::Word(between)), (_, Token::Word(alias))]
            if between.keyword == Keyword::AS && name.value.eq_ignore_ascii_case(column) =>
        {
            Some(alias.value.clone())
        }
        _ => None,
    };
    tokens.windows(3).filter_map(alias).collect()
}

/// The names, in lower case, that `sql` gives to values which differ each time, as in `uuid() as id`.
pub fn random_columns(dialect: Dialect, sql: &str) -> Vec<String> {
    let random = r"(uuid|uuidv4|uuidv7|uuid_string|gen_random_uuid|random|nextval) \( [^(),]*\)";
    let cast = r"( :: \w+| as \w+ \))?";
    let item = regex_lite::Regex::new(&format!(r#"\b{random}{cast} as "?(?<name>\w+)"#));
    let sql = normalised(dialect, sql);
    item.map_or(Vec::new(), |item| {
        item.captures_iter(&sql).map(|found| found["name"].to_lowercase()).collect()
    })
}

/// The names, in lower case, that `sql` gives to values which have a clock or a date in them.
pub fn timed_columns(dialect: Dialect, sql: &str) -> Vec<String> {
    let is_time = |text: &str| {
        let is_date = text
            .get(..11)
            .is_some_and(|start| start.trim_start_matches('\'').parse::<jiff::civil::Date>().is_ok());
        is_date || text.starts_with("current_") || ["now", "today", "sysdate", "getdate"].contains(&text)
    };
    let tokens = tokens(dialect.capabilities().grammar, sql).unwrap_or_default();
    let texts = Vec::from_iter(tokens.iter().map(|(_, token)| token.to_string().to_lowercase()));
    let has_time = |before: &[String]| {
        let mut depth = 0;
        let mut item = before.iter().rev().take_while(|text| {
            depth += i32::from(*text == ")") - i32::from(*text == "(");
            depth > 0 || (depth == 0 && !["select", ","].contains(&text.as_str()))
        });
        item.any(|text| is_time(text))
    };
    let named = (1..texts.len()).filter(|at| texts[at - 1] == "as" && has_time(&texts[..at - 1]));
    named.map(|at| texts[at].replace('"', "")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_another_expression_is_another_definition() {
        for (sql, by, expected) in [
            ("select lower(id) as k from t", "id", 1),
            ("select 1 + id AS K from t", "id", 1),
            ("select a, t.id as k from t", "id", 0),
            ("select MD5( id ) as \"K\" from t", "md5(id)", 0),
            ("select *, lower(id) as other from t", "k", 0),
        ] {
            assert_eq!(other_definitions(Dialect::ALL[0], sql, "k", by), expected, "{sql}");
        }
    }
}
