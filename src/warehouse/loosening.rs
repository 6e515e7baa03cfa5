//! A user's query with one of the things that drop rows switched off, to see which rows that drops.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

use super::Dialect;
use super::sql_text::tokens;

const CONDITION_ENDS: [Keyword; 8] = [
    Keyword::AND,
    Keyword::OR,
    Keyword::GROUP,
    Keyword::HAVING,
    Keyword::QUALIFY,
    Keyword::ORDER,
    Keyword::LIMIT,
    Keyword::UNION,
];

/// `sql` with `true` in place of its condition `column > … table …`. `None` unless it has exactly one.
pub fn without_watermark(dialect: Dialect, sql: &str, column: &str, table: &str) -> Option<String> {
    let tokens = tokens(dialect.capabilities().grammar, sql).ok()?;
    let mut found = Vec::new();
    for at in 0..tokens.len() {
        let [(_, Token::Word(name)), (_, Token::Gt | Token::GtEq), rest @ ..] = &tokens[at..] else {
            continue;
        };
        let mut depth = 0;
        let is_end = |(_, token): &&(usize, Token)| {
            depth += i32::from(*token == Token::LParen) - i32::from(*token == Token::RParen);
            depth < 0
                || (depth == 0
                    && matches!(token, Token::Word(word) if CONDITION_ENDS.contains(&word.keyword)))
        };
        let is_qualified = at >= 2 && tokens[at - 1].1 == Token::Period;
        let span = tokens[if is_qualified { at - 2 } else { at }].0
            ..rest.iter().find(is_end).map_or(sql.len(), |end| end.0);
        if name.value.eq_ignore_ascii_case(column) && sql[span.clone()].contains(table) {
            found.push(span);
        }
    }
    let [span] = found.as_slice() else { return None };
    Some(format!("{} true {}", &sql[..span.start], &sql[span.end..]))
}

/// `sql` with a full join in place of each inner one. `None` if it has none.
pub fn with_full_joins(dialect: Dialect, sql: &str) -> Option<String> {
    let tokens = tokens(dialect.capabilities().grammar, sql).ok()?;
    let is_one_of = |token: &Token, words: &str| {
        words.split(' ').any(|word| token.to_string().eq_ignore_ascii_case(word))
    };
    let mut loosened = sql.to_owned();
    for three in tokens.windows(3).rev() {
        let [(before_at, before), (at, join), (_, after)] = three else { continue };
        if is_one_of(join, "join")
            && !is_one_of(before, "left right full outer cross semi anti asof positional natural")
            && !is_one_of(after, "lateral unnest table")
        {
            loosened.replace_range(*if is_one_of(before, "inner") { before_at } else { at }..*at, "full ");
        }
    }
    (loosened != sql).then_some(loosened)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_watermark_goes() {
        let loosened = |sql| without_watermark(Dialect::of_adapter("duckdb").unwrap(), sql, "at", "a.own");
        assert_eq!(
            loosened("(select id from s where at > 0 and s.at >= coalesce((select max(at) from a.own), 0) - 3 group by 1)").unwrap(),
            "(select id from s where at > 0 and  true group by 1)"
        );
        assert_eq!(
            loosened("(select 1 from s where at > (select max(at) from a.own))").unwrap(),
            "(select 1 from s where  true )"
        );
        assert_eq!(loosened("select 1 from s join a.own using (id) where at > 3"), None);
    }

    #[test]
    fn only_inner_joins_are_opened() {
        let loosened = |sql| with_full_joins(Dialect::of_adapter("duckdb").unwrap(), sql);
        assert_eq!(
            loosened("from a INNER JOIN b using (x) left join c on 'join' = y join d using (z)").unwrap(),
            "from a full JOIN b using (x) left join c on 'join' = y full join d using (z)"
        );
        assert_eq!(
            loosened("from a left outer join b using (x) cross join c join lateral (select 1) on true"),
            None
        );
    }
}
