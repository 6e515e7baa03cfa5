//! The order in which a query picks one of a key's rows, as in `row_number() over (partition by id order by …)`.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sqlparser::tokenizer::Token;

use crate::warehouse::{Dialect, sql_text};

/// One part of an ORDER BY.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rank {
    /// In lower case. `None` for an expression.
    pub column: Option<String>,
    pub is_descending: bool,
}

/// Empty unless `sql` takes the first row of each `key`. Rankings that disagree count as one by an expression.
pub fn of_key(dialect: Dialect, sql: &str, key: &[String]) -> Vec<Rank> {
    let key: BTreeSet<String> = key.iter().map(|part| part.trim_matches('"').to_lowercase()).collect();
    let is_in_key = |name: &String| {
        key.contains(name)
            || sql_text::aliases(dialect, sql, name).iter().any(|alias| key.contains(&alias.to_lowercase()))
    };
    let is_by_key = |partition: &Vec<String>| partition.len() == key.len() && partition.iter().all(is_in_key);
    let by_key = all_in(dialect, sql).into_iter().filter(|(partition, _)| is_by_key(partition));
    let mut found = Vec::from_iter(by_key.map(|(_, order)| order));
    found.dedup();
    match found.len() {
        0 | 1 => found.pop().unwrap_or_default(),
        _ => vec![Rank { column: None, is_descending: true }],
    }
}

/// Each list of columns for whose values `sql` keeps one row.
pub fn partitions(dialect: Dialect, sql: &str) -> impl Iterator<Item = Vec<String>> {
    all_in(dialect, sql).into_iter().map(|(partition, _)| partition)
}

/// The partition and the order of each ranking by plain columns from which the first row is taken.
fn all_in(dialect: Dialect, sql: &str) -> Vec<(Vec<String>, Vec<Rank>)> {
    let Ok(tokens) = sql_text::tokens(dialect.capabilities().grammar, sql) else { return Vec::new() };
    let tokens: Vec<Token> = tokens.into_iter().map(|(_, token)| token).collect();
    let mut found = Vec::new();
    for start in 0..tokens.len() {
        let [function, Token::LParen, Token::RParen, over, Token::LParen, partition, _by, window @ ..] =
            &tokens[start..]
        else {
            continue;
        };
        let ranks = ["row_number", "rank", "dense_rank"].iter().any(|name| is_word(function, name));
        if !ranks || !is_word(over, "over") || !is_word(partition, "partition") {
            continue;
        }
        let (parts, order, rest) = clauses(window);
        if let Some(columns) = parts.into_iter().map(column_of).collect()
            && takes_the_first(&tokens, &tokens[..start], rest)
        {
            found.push((columns, order.into_iter().map(rank).collect()));
        }
    }
    found
}

/// Whether the rank between `before` and `after` is filtered to 1, there or by its alias. A version's number is not.
fn takes_the_first(tokens: &[Token], before: &[Token], after: &[Token]) -> bool {
    let is_filtered = |before: &[Token], after: &[Token]| {
        let before = match before {
            [rest @ .., Token::Word(_), Token::Period] => rest,
            _ => before,
        };
        let starts_filter = |token: &Token| is_word(token, "qualify") || is_word(token, "where");
        before.last().is_some_and(|token| starts_filter(token) || is_word(token, "and"))
            && matches!(after, [Token::Eq, Token::Number(one, _), rest @ ..] if one == "1"
                && !rest.first().is_some_and(|next| ["or", "then", "as"].iter().any(|word| is_word(next, word))))
    };
    let alias = match after {
        [first, Token::Word(alias), ..] if is_word(first, "as") => alias,
        [Token::Word(alias), ..] => alias,
        _ => return is_filtered(before, after),
    };
    (0..tokens.len()).any(|place| {
        is_word(&tokens[place], &alias.value) && is_filtered(&tokens[..place], &tokens[place + 1..])
    })
}

/// The items of the PARTITION BY that `window` starts inside, those of its ORDER BY, and what follows the window.
fn clauses(window: &[Token]) -> (Vec<&[Token]>, Vec<&[Token]>, &[Token]) {
    let (mut partition, mut order) = (Vec::new(), Vec::new());
    let (mut start, mut depth, mut is_in_order) = (0, 0, false);
    for (place, token) in window.iter().enumerate() {
        let ends_item = matches!(token, Token::Comma | Token::RParen) || is_word(token, "order");
        if depth == 0 && ends_item {
            let list = if is_in_order { &mut order } else { &mut partition };
            list.push(window.get(start..place).unwrap_or_default());
            start = place + 1;
        }
        match token {
            Token::LParen => depth += 1,
            Token::RParen if depth == 0 => return (partition, order, &window[place + 1..]),
            Token::RParen => depth -= 1,
            _ if depth == 0 && is_word(token, "order") => {
                is_in_order = true;
                start += 1;
            }
            _ => {}
        }
    }
    (partition, order, &[])
}

fn rank(item: &[Token]) -> Rank {
    let end = item.iter().position(|token| ["asc", "desc", "nulls"].iter().any(|word| is_word(token, word)));
    let (expression, options) = item.split_at(end.unwrap_or(item.len()));
    Rank { column: column_of(expression), is_descending: options.iter().any(|token| is_word(token, "desc")) }
}

fn column_of(expression: &[Token]) -> Option<String> {
    match expression {
        [Token::Word(name)] | [Token::Word(_), Token::Period, Token::Word(name)] => {
            Some(name.value.to_lowercase())
        }
        _ => None,
    }
}

fn is_word(token: &Token, word: &str) -> bool {
    matches!(token, Token::Word(found) if found.quote_style.is_none() && found.value.eq_ignore_ascii_case(word))
}
