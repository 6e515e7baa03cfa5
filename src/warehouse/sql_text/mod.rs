//! The little that is done to users' SQL as text. Strings and comments are never touched.

mod columns;
mod rows;
mod stamps;

use anyhow::{Context, Result};
use sqlparser::dialect::{Dialect as Grammar, GenericDialect};
use sqlparser::keywords::{Keyword, RESERVED_FOR_TABLE_ALIAS};
use sqlparser::tokenizer::{Location, Token, Tokenizer};

use super::Dialect;
pub use columns::*;
pub use rows::*;
pub use stamps::without_stamps;

/// Each token but blanks and comments, with the byte at which it starts.
pub fn tokens(grammar: &dyn Grammar, sql: &str) -> Result<Vec<(usize, Token)>> {
    let mut characters = sql.chars();
    let (mut at, mut location) = (0, Location::new(1, 1));
    let mut found = Vec::new();
    for token in Tokenizer::new(grammar, sql).tokenize_with_location().context("could not read the SQL")? {
        while location < token.span.start
            && let Some(character) = characters.next()
        {
            at += character.len_utf8();
            location = match character {
                '\n' => Location::new(location.line + 1, 1),
                _ => Location::new(location.line, location.column + 1),
            };
        }
        if !matches!(token.token, Token::Whitespace(_)) {
            found.push((at, token.token));
        }
    }
    Ok(found)
}

/// Where `sql` has `name`, spelt just so and not as the end of a longer name, with the token that follows.
fn mentions(dialect: Dialect, sql: &str, name: &str) -> Result<Vec<(usize, Token)>> {
    let grammar = dialect.capabilities().grammar;
    let tokens = tokens(grammar, sql)?;
    let mut found = Vec::new();
    for (number, (at, _)) in tokens.iter().enumerate() {
        let Some(after) = sql[*at..].strip_prefix(name) else { continue };
        if !after.starts_with(|c| grammar.is_identifier_part(c)) && !sql[..*at].ends_with('.') {
            let next = tokens[number..].iter().find(|(start, _)| *start >= at + name.len());
            found.push((*at, next.map_or(Token::EOF, |(_, token)| token.clone())));
        }
    }
    Ok(found)
}

/// SQL that cannot be read is taken to name whatever it contains.
pub fn names(dialect: Dialect, sql: &str, name: &str) -> bool {
    sql.contains(name) && mentions(dialect, sql, name).map_or(true, |found| !found.is_empty())
}

/// The part of `sql` before each place that names `name`. SQL that cannot be read names nothing.
pub fn before_each<'a>(dialect: Dialect, sql: &'a str, name: &str) -> Vec<&'a str> {
    if name.is_empty() || !sql.contains(name) {
        return Vec::new();
    }
    mentions(dialect, sql, name).unwrap_or_default().iter().map(|(at, _)| &sql[..*at]).collect()
}

/// Makes `sql` read `stand_in` in place of `relation`, still known by `alias`.
pub fn redirect(dialect: Dialect, sql: &str, relation: &str, stand_in: &str, alias: &str) -> Result<String> {
    let mut redirected = sql.to_owned();
    for (at, next) in mentions(dialect, sql, relation)?.into_iter().rev() {
        let text = match next {
            Token::Period => alias.to_owned(),
            Token::Word(word) if !RESERVED_FOR_TABLE_ALIAS.contains(&word.keyword) => stand_in.to_owned(),
            _ => format!("{stand_in} as {alias}"),
        };
        redirected.replace_range(at..at + relation.len(), &text);
    }
    Ok(redirected)
}

/// Whether `sql` has `own_name.column`, and selects from `table` without giving it an alias.
pub fn needs_alias(dialect: Dialect, sql: &str, table: &str, own_name: &str) -> bool {
    let tokens = tokens(dialect.capabilities().grammar, sql).unwrap_or_default();
    let is_qualifier = tokens.windows(2).any(|pair| match pair {
        [(_, Token::Word(word)), (_, Token::Period)] => {
            word.value.eq_ignore_ascii_case(own_name.trim_matches('"'))
        }
        _ => false,
    });
    let Some(at) = tokens.iter().position(|(at, _)| sql[*at..].starts_with(table)) else { return false };
    let is_in_from = match tokens[..at].last() {
        Some((_, Token::Word(word))) => matches!(word.keyword, Keyword::FROM | Keyword::JOIN),
        other => matches!(other, Some((_, Token::Comma))),
    };
    let has_alias = matches!(tokens.get(at + 1), Some((_, Token::Word(word))) if !RESERVED_FOR_TABLE_ALIAS.contains(&word.keyword));
    is_qualifier && is_in_from && !has_alias
}

pub fn has_in_a_string(dialect: Dialect, sql: &str, text: &str) -> bool {
    tokens(dialect.capabilities().grammar, sql).unwrap_or_default().iter().any(|(_, token)| match token {
        Token::SingleQuotedString(string) => string.contains(text),
        Token::DollarQuotedString(string) => string.value.contains(text),
        _ => false,
    })
}

/// The statements of a script, without their semicolons.
pub fn statements(dialect: Dialect, script: &str) -> Result<Vec<&str>> {
    let (mut found, mut start) = (Vec::new(), None);
    for (at, token) in tokens(dialect.capabilities().grammar, script)? {
        match token {
            Token::SemiColon => found.extend(start.take().map(|start| &script[start..at])),
            _ => start = start.or(Some(at)),
        }
    }
    found.extend(start.map(|start| &script[start..]));
    Ok(found)
}

/// The last part of a dotted name, as it is written.
pub fn last_part(name: &str) -> &str {
    let tokens = tokens(&GenericDialect {}, name).unwrap_or_default();
    tokens.last().map_or(name, |(at, _)| &name[*at..])
}

/// `sql` with no comments, the same blanks, and its unquoted words in lower case.
pub fn normalised(dialect: Dialect, sql: &str) -> String {
    let Ok(tokens) = tokens(dialect.capabilities().grammar, sql) else { return sql.to_owned() };
    tokens.into_iter().map(|(_, token)| spelt(token)).collect::<Vec<_>>().join(" ")
}

fn spelt(token: Token) -> String {
    match token {
        Token::Word(word) if word.quote_style.is_none() => word.value.to_lowercase(),
        other => other.to_string(),
    }
}

/// Its names and keywords, in lower case.
pub fn words(dialect: Dialect, sql: &str) -> Vec<String> {
    let mut words = Vec::new();
    for (_, token) in tokens(dialect.capabilities().grammar, sql).unwrap_or_default() {
        if let Token::Word(word) = token {
            words.push(word.value.to_lowercase());
        }
    }
    words
}

/// Whether two texts differ in more than blanks and comments.
pub fn differ(dialect: Dialect, left: &str, right: &str) -> bool {
    let bare = |sql| {
        tokens(dialect.capabilities().grammar, sql)
            .ok()
            .map(|tokens| Vec::from_iter(tokens.into_iter().map(|(_, token)| token)))
    };
    left != right && bare(left).is_none_or(|left| Some(left) != bare(right))
}

/// Splits at the commas that are outside any brackets, strings and comments.
pub fn split_list(text: &str) -> Vec<String> {
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, token) in tokens(&GenericDialect {}, text).unwrap_or_default() {
        match token {
            Token::LParen | Token::LBracket | Token::LBrace => depth += 1,
            Token::RParen | Token::RBracket | Token::RBrace => depth -= 1,
            Token::Comma if depth == 0 => {
                items.push(&text[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    items.push(&text[start..]);
    items.iter().map(|item| item.trim().to_owned()).filter(|item| !item.is_empty()).collect()
}

/// Whether `expression` is one bare or quoted name.
pub fn is_name(expression: &str) -> bool {
    matches!(tokens(&GenericDialect {}, expression).as_deref(), Ok([(_, Token::Word(_))]))
}

/// A model's SQL in brackets. It may end in a comment.
pub fn subquery(sql: &str) -> String {
    format!("(\n{}\n)", sql.trim().trim_end_matches(';'))
}

/// `make(0), make(1), …` joined by `separator`.
pub fn each(count: usize, separator: &str, make: impl Fn(usize) -> String) -> String {
    (0..count).map(make).collect::<Vec<_>>().join(separator)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirected_table_keeps_its_name() {
        let sql = "select 'é', d.s.t.b, 'd.s.t' from d.s.t -- d.s.t\r\n join d.s.t x using (a), d.s.t2, (from d.s.t)";
        for dialect in Dialect::ALL {
            assert_eq!(
                redirect(dialect, sql, "d.s.t", "new", "t").unwrap(),
                "select 'é', t.b, 'd.s.t' from new as t -- d.s.t\r\n join new x using (a), d.s.t2, (from new as t)"
            );
            assert!(names(dialect, r#"from "d"."s"."t""#, r#""d"."s"."t""#));
            assert!(!names(dialect, "/* d.s.t */ from d.s.t_old", "d.s.t"));
        }
    }

    #[test]
    fn each_engine_has_its_own_strings_and_comments() {
        let [snowflake, duckdb] = Dialect::ALL;
        assert!(names(snowflake, r"select 'it\'s' from d.s.t", "d.s.t"));
        assert!(!names(snowflake, "select 1 // it's not d.s.t\n", "d.s.t"));
        assert!(!names(duckdb, r"select 'a\', 4 // 2, 'd.s.t'", "d.s.t"));
    }

    #[test]
    fn blanks_and_comments_make_no_difference() {
        let dialect = Dialect::ALL[1];
        assert!(differ(dialect, "from t", "from t where x") && !differ(dialect, "from t -- a", "from\n t"));
    }

    #[test]
    fn lists_split_only_at_the_top() {
        assert_eq!(split_list("a, concat_ws(',', b, c) , \"d,e\""), ["a", "concat_ws(',', b, c)", "\"d,e\""]);
        assert!(is_name(" \"d,e\"") && is_name("größe") && !is_name("a || b") && !is_name("1"));
    }
}
