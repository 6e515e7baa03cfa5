//! The items of a query's select lists that are one call or one subquery, with the names that it gives them.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

use crate::warehouse::{Dialect, sql_text};

/// The function and the name of each, in lower case.
pub fn calls(dialect: Dialect, sql: &str) -> Vec<(String, String)> {
    each(dialect, sql, |item| match item {
        [Token::Word(function), rest @ ..] => Some((function.value.to_lowercase(), name_after_call(rest)?)),
        _ => None,
    })
}

/// The name of each, in lower case. One that is a call's first argument counts, as in `coalesce`.
pub fn subqueries(dialect: Dialect, sql: &str) -> Vec<String> {
    each(dialect, sql, |item| match item {
        [Token::LParen, first, ..] if is_select(first) => name_after_call(item),
        [Token::Word(_), Token::LParen, Token::LParen, first, ..] if is_select(first) => {
            name_after_call(&item[1..])
        }
        _ => None,
    })
}

/// `read` is given the tokens from the start of each item on.
fn each<T>(dialect: Dialect, sql: &str, read: impl Fn(&[Token]) -> Option<T>) -> Vec<T> {
    let tokens = sql_text::tokens(dialect.capabilities().grammar, sql).unwrap_or_default();
    let tokens = Vec::from_iter(tokens.into_iter().map(|(_, token)| token));
    let before_items =
        (0..tokens.len()).filter(|place| tokens[*place] == Token::Comma || is_select(&tokens[*place]));
    before_items.filter_map(|place| read(&tokens[place + 1..])).collect()
}

fn is_select(token: &Token) -> bool {
    matches!(token, Token::Word(word) if word.keyword == Keyword::SELECT)
}

/// `tokens` start at a call's bracket. Its OVER, FILTER or WITHIN GROUP is passed over.
fn name_after_call(tokens: &[Token]) -> Option<String> {
    let mut depth = 0;
    for token in tokens.first().filter(|first| **first == Token::LParen).map(|_| tokens)? {
        match token {
            Token::LParen => depth += 1,
            Token::RParen if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            Token::Word(word) => match word.keyword {
                Keyword::AS | Keyword::OVER | Keyword::FILTER | Keyword::WITHIN | Keyword::GROUP => {}
                Keyword::FROM => return None,
                _ => return Some(word.value.to_lowercase()),
            },
            _ => return None,
        }
    }
    None
}
