//! Telling a run's own stamp, such as `'{{ invocation_id }}' as run_id`, from a value that picks rows.

use sqlparser::keywords::Keyword::{
    self, ELSE, END, FROM, GROUP, HAVING, NoKeyword, ON, ORDER, QUALIFY, SELECT, THEN, UNION, WHEN, WHERE,
};
use sqlparser::tokenizer::Token;

use super::{Dialect, spelt, tokens};

/// Where a token stands in its query.
#[derive(Clone, Copy, Default)]
struct Place {
    /// The brackets that are open since its `select`.
    depth: usize,
    is_in_list: bool,
    is_in_filter: bool,
    is_in_case_test: bool,
}

/// [`super::normalised`], less each literal with a digit that only makes a column which nothing else goes by.
pub fn without_stamps(dialect: Dialect, sql: &str) -> String {
    let Ok(tokens) = tokens(dialect.capabilities().grammar, sql) else { return sql.to_owned() };
    let tokens = Vec::from_iter(tokens.into_iter().map(|(_, token)| token));
    let places = places(&tokens);
    let is_stamp = |at: usize| {
        let (Token::SingleQuotedString(text) | Token::Number(text, _)) = &tokens[at] else { return false };
        text.contains(|character: char| character.is_ascii_digit())
            && places[at].is_in_list
            && !places[at].is_in_condition()
            && column_name(&tokens[at..], places[at].depth)
                .is_some_and(|name| is_only_passed_on(name, &tokens, &places))
    };
    Vec::from_iter((0..tokens.len()).filter(|at| !is_stamp(*at)).map(|at| spelt(tokens[at].clone())))
        .join(" ")
}

impl Place {
    fn is_in_condition(self) -> bool {
        self.is_in_filter || self.is_in_case_test
    }
}

fn keyword(token: &Token) -> Keyword {
    if let Token::Word(word) = token { word.keyword } else { NoKeyword }
}

fn places(tokens: &[Token]) -> Vec<Place> {
    let (mut place, mut outer) = (Place::default(), Vec::new());
    let next = |token: &Token| {
        match (token, keyword(token)) {
            (Token::LParen, _) => {
                outer.push(place);
                place.depth += 1;
            }
            (Token::RParen, _) => place = outer.pop().unwrap_or_default(),
            (_, clause @ (SELECT | GROUP | ORDER)) => {
                let depth = if clause == SELECT { 0 } else { place.depth };
                place = Place {
                    depth,
                    is_in_list: clause == SELECT,
                    ..outer.last().copied().unwrap_or_default()
                };
            }
            (_, FROM) if place.depth == 0 => place.is_in_list = false,
            (_, WHERE | HAVING | QUALIFY | ON) => place.is_in_filter = true,
            (_, WHEN) => place.is_in_case_test = true,
            (_, THEN | ELSE | END) => place.is_in_case_test = false,
            _ => {}
        }
        place
    };
    tokens.iter().map(next).collect()
}

fn ends_item(token: &Token) -> bool {
    matches!(token, Token::Comma | Token::RParen) || matches!(keyword(token), FROM | UNION)
}

/// The word that ends the item of a select list, of which `rest` starts `depth` brackets deep.
fn column_name(rest: &[Token], mut depth: usize) -> Option<&str> {
    let item = rest.iter().take_while(|token| {
        let is_within = depth > 0 || !ends_item(token);
        depth = (depth + usize::from(**token == Token::LParen))
            .saturating_sub(usize::from(**token == Token::RParen));
        is_within
    });
    match item.last()? {
        Token::Word(word) if word.keyword != END => Some(&word.value),
        _ => None,
    }
}

/// Whether each mention of the column ends an item of a list, and is in no condition.
fn is_only_passed_on(name: &str, tokens: &[Token], places: &[Place]) -> bool {
    let is_mention =
        |at: &usize| matches!(&tokens[*at], Token::Word(word) if word.value.eq_ignore_ascii_case(name));
    (1..tokens.len()).filter(is_mention).all(|at| {
        places[at].depth == 0 && !places[at].is_in_condition() && tokens.get(at + 1).is_none_or(ends_item)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_makes_no_difference_and_a_bound_does() {
        for (sql, is_stamp) in [
            ("select id, '2026-01-0N' as run_at from t where id > 0", true),
            (
                "select * from (select case when a then N end as b, cast('run N' as text) run from t where c)",
                true,
            ),
            (
                "with s as (select id, 'N' as run_id from t) select id, s.run_id from s group by id, run_id",
                true,
            ),
            ("select id, N as run from t where a union all select id, N as run from u", true),
            ("select id from t where day >= cast('2026-01-0N' as date)", false),
            ("select id from t where id in (select N as wanted)", false),
            ("select id from t join u on t.kind = N", false),
            ("select id, case when amount > N then true end as is_large from t", false),
            (
                "with p as (select cast('2026-01-0N' as date) as since) select id from t, p where day >= since",
                false,
            ),
            (
                "with p as (select N as least) select id, amount - least as rest from t, p where rest > 0",
                false,
            ),
            (
                "with p as (select N as least) select id, greatest(least, 0) as low from t, p where low > 0",
                false,
            ),
            ("with p as (select 1 as kind union all select N) select id from t natural join p", false),
            ("select id from t, (values (N)) as p (kind) order by id desc", false),
            ("select id, aN from t", false),
        ] {
            let [one, other] =
                ["1", "2"].map(|digit| without_stamps(Dialect::ALL[1], &sql.replace('N', digit)));
            assert_eq!(one == other, is_stamp, "{sql}");
        }
    }
}
