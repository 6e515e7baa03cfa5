//! A user's query with one of the things that drop rows switched off or turned round, to see which rows that drops.

use jiff::{SignedDuration, Timestamp};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

use super::Dialect;
use super::sql_text::tokens;

const CLOCKS: [&str; 6] = ["current_date", "current_timestamp", "now", "today", "sysdate", "getdate"];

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

/// After one of these, a condition is not part of the WHERE that came before.
const CLAUSES: [Keyword; 14] = [
    Keyword::SELECT,
    Keyword::WHERE,
    Keyword::JOIN,
    Keyword::CASE,
    Keyword::GROUP,
    Keyword::HAVING,
    Keyword::QUALIFY,
    Keyword::WINDOW,
    Keyword::ORDER,
    Keyword::LIMIT,
    Keyword::OFFSET,
    Keyword::UNION,
    Keyword::EXCEPT,
    Keyword::INTERSECT,
];

/// `sql` as it will be in a month, for each WHERE that takes only what comes before a clock or the date of `now`.
/// `None` if it has no such condition.
pub fn with_later_clock(dialect: Dialect, sql: &str, now: Timestamp) -> Option<String> {
    let tokens = tokens(dialect.capabilities().grammar, sql).ok()?;
    let [today, later] =
        [now, now + SignedDuration::from_hours(31 * 24)].map(|time| time.strftime("%F").to_string());
    let (mut moved, mut end) = (String::new(), 0);
    // For each open bracket: whether it is in a WHERE, and past a `<` there.
    let mut levels = vec![(false, false)];
    for (place, (at, token)) in tokens.iter().enumerate() {
        let (is_in_where, is_bound) = *levels.last()?;
        match token {
            Token::LParen => levels.push((is_in_where, is_bound)),
            Token::RParen => drop(levels.pop()),
            Token::Lt | Token::LtEq => levels.last_mut()?.1 = is_in_where,
            Token::SingleQuotedString(text) if is_bound && text.starts_with(&today) => {
                moved += &format!("{}'{later}", &sql[end..*at]);
                end = at + 1 + today.len();
            }
            Token::Word(word) if CLAUSES.contains(&word.keyword) => {
                *levels.last_mut()? = (word.keyword == Keyword::WHERE, false)
            }
            Token::Word(word) if CONDITION_ENDS.contains(&word.keyword) => levels.last_mut()?.1 = false,
            Token::Word(word) if is_bound && CLOCKS.contains(&&*word.value.to_lowercase()) => {
                let until = match &tokens[place + 1..] {
                    [(_, Token::LParen), (close, Token::RParen), ..] => close + 1,
                    _ if word.value.to_lowercase().starts_with("current_") => at + word.value.len(),
                    _ => continue,
                };
                let step = if matches!(&*word.value.to_lowercase(), "current_date" | "today") {
                    "31"
                } else {
                    "interval '31 days'"
                };
                moved += &format!("{}({} + {step})", &sql[end..*at], &sql[*at..until]);
                end = until;
            }
            _ => {}
        }
    }
    (end > 0).then(|| moved + &sql[end..])
}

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

/// `filtered` over just the rows that its filter drops. `None` unless one more condition in a WHERE is all that tells it
/// from `whole`.
pub fn with_filter_inverted(dialect: Dialect, whole: &str, filtered: &str) -> Option<String> {
    let [without, with] = [whole, filtered].map(|sql| tokens(dialect.capabilities().grammar, sql).ok());
    let (without, with) = (without?, with?);
    let is_same = |(left, right): &(&(usize, Token), &(usize, Token))| left.1 == right.1;
    let start = without.iter().zip(&with).take_while(is_same).count();
    let end = start + with.len().checked_sub(without.len())?;
    let [(_, opening), condition @ ..] = &with[start..end] else { return None };
    let is_an_addition = without[start..].iter().zip(&with[end..]).all(|pair| is_same(&pair));
    let is_in_where = match keyword(opening)? {
        Keyword::WHERE => true,
        Keyword::AND => {
            let earlier = outer_keywords(with[..start].iter().rev(), Token::RParen, Token::LParen).0;
            earlier.into_iter().find(|word| CLAUSES.contains(word)) == Some(Keyword::WHERE)
        }
        _ => false,
    };
    let (words, is_balanced) = outer_keywords(condition.iter(), Token::LParen, Token::RParen);
    let ends_it = |word: &Keyword| {
        CLAUSES.contains(word) || (*word == Keyword::OR && keyword(opening) == Some(Keyword::AND))
    };
    let (from, until) = (condition.first()?.0, with.get(end).map_or(filtered.len(), |(at, _)| *at));
    (is_an_addition && is_in_where && is_balanced && !words.iter().any(ends_it)).then(|| {
        format!(
            "{} not coalesce(({}\n), false) {}",
            &filtered[..from],
            &filtered[from..until],
            &filtered[until..]
        )
    })
}

/// Those outside brackets, until one closes that `tokens` did not open. Also whether each bracket had its partner.
fn outer_keywords<'a>(
    tokens: impl Iterator<Item = &'a (usize, Token)>,
    opens: Token,
    closes: Token,
) -> (Vec<Keyword>, bool) {
    let (mut depth, mut found) = (0, Vec::new());
    for (_, token) in tokens {
        depth += i32::from(*token == opens) - i32::from(*token == closes);
        if depth < 0 {
            break;
        }
        found.extend(keyword(token).filter(|_| depth == 0));
    }
    (found, depth == 0)
}

fn keyword(token: &Token) -> Option<Keyword> {
    if let Token::Word(word) = token { Some(word.keyword) } else { None }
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
    fn only_an_upper_bound_in_a_where_is_moved() {
        for (sql, expected) in [
            (
                "from t where day < current_date and at > now()",
                Some("from t where day < (current_date + 31) and at > now()"),
            ),
            (
                "from t where at <= cast(now() as date)",
                Some("from t where at <= cast((now() + interval '31 days') as date)"),
            ),
            ("from t where day < '2026-01-01 10:00'", Some("from t where day < '2026-02-01 10:00'")),
            (
                "select due < current_date from t where n < 3 and at > current_date and day < '2025-01-01'",
                None,
            ),
        ] {
            let later = with_later_clock(Dialect::ALL[0], sql, "2026-01-01T09:00:00Z".parse().unwrap());
            assert_eq!(later.as_deref(), expected, "{sql}");
        }
    }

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
    fn only_a_lone_condition_in_a_where_is_inverted() {
        for (before, added, after, is_inverted) in [
            ("(select * from s", "where a::date > (select max(a) from t where b) or c", ")", true),
            ("(select * from s where f(x)", "and a > 1", "qualify y = 1)", true),
            ("(select * from s where x", "and a > 1 or b", ")", false),
            ("(select * from s", "where a > 1 limit 10", ")", false),
            ("(select * from s left join u on x", "and a > 1", ")", false),
            ("(select * from s where not (x", "and a > 1", "))", false),
            ("(select * from s", "join t using (id) where a > 1", ")", false),
            ("(select * from s", "", ")", false),
        ] {
            let (whole, filtered) = (format!("{before} {after}"), format!("{before} {added} {after}"));
            let inverted = with_filter_inverted(Dialect::ALL[1], &whole, &filtered);
            let expected = added.split_once(' ').filter(|_| is_inverted).map(|(word, condition)| {
                format!("{before} {word}  not coalesce(({condition} \n), false) {after}")
            });
            assert_eq!(inverted, expected, "{filtered}");
        }
        assert_eq!(
            with_filter_inverted(Dialect::ALL[1], "(select 1 from s)", "(select 2 from s where a)"),
            None
        );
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
