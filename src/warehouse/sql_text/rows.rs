//! What a query's words show of how it treats rows: whether it adds them up, ranks, joins or drops them.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

use super::{tokens, words};
use crate::warehouse::Dialect;

const AGGREGATES: [&str; 14] = [
    "sum",
    "count",
    "count_if",
    "avg",
    "min",
    "max",
    "median",
    "listagg",
    "string_agg",
    "array_agg",
    "list",
    "bool_or",
    "lag",
    "lead",
];

/// Whether `sql` computes a value from several rows. Ranking rows does not count. SQL that cannot be read may.
pub fn aggregates(dialect: Dialect, sql: &str) -> bool {
    has_pair(dialect, sql, |word, next| match next {
        Token::LParen => AGGREGATES.contains(&word),
        Token::Word(next) => word == "group" && next.keyword == Keyword::BY,
        _ => false,
    })
}

/// Whether `sql` has an aggregate to which every row adds something, so that a newer row replaces none.
pub fn adds_up(dialect: Dialect, sql: &str) -> bool {
    has_pair(dialect, sql, |word, next| {
        *next == Token::LParen && matches!(word, "sum" | "count" | "count_if" | "avg" | "median")
    })
}

/// Whether `sql` has an aggregate that a key's later rows change, as any but `min` is.
pub fn aggregates_later_rows(dialect: Dialect, sql: &str) -> bool {
    has_pair(dialect, sql, |word, next| {
        *next == Token::LParen && word != "min" && (AGGREGATES.contains(&word) || word == "max_by")
    })
}

pub fn joins(dialect: Dialect, sql: &str) -> bool {
    words(dialect, sql).iter().any(|word| word == "join")
}

/// Whether `sql` takes a first value, a list or the row before, which no newer row replaces either.
pub fn looks_at_older_rows(dialect: Dialect, sql: &str) -> bool {
    has_pair(dialect, sql, |word, next| {
        *next == Token::LParen
            && matches!(word, "min" | "min_by" | "lag" | "listagg" | "string_agg" | "array_agg")
    })
}

pub fn joins_outer(dialect: Dialect, sql: &str) -> bool {
    has_pair(dialect, sql, |word, next| {
        matches!(word, "left" | "right" | "full" | "outer" | "asof")
            && next.to_string().eq_ignore_ascii_case("join")
    })
}

/// In lower case, with the keywords among them.
pub fn names_in_join_conditions(dialect: Dialect, sql: &str) -> Vec<String> {
    let words = words(dialect, sql);
    let ends = ["join", "where", "select", "group", "qualify", "order"];
    let conditions = words.split(|word| word == "on" || word == "using").skip(1);
    conditions
        .flat_map(|words| words.iter().take_while(|word| !ends.contains(&word.as_str())))
        .cloned()
        .collect()
}

/// As [`aggregates`], counting every window function too.
pub fn spans_rows(dialect: Dialect, sql: &str) -> bool {
    let picks =
        ["over", "max_by", "min_by", "arg_max", "arg_min", "mode", "stddev", "boolor_agg", "object_agg"];
    aggregates(dialect, sql)
        || has_pair(dialect, sql, |word, next| {
            picks.contains(&word) && (word == "over" || *next == Token::LParen)
        })
}

/// Whether `sql` may pick one of several rows.
pub fn ranks(dialect: Dialect, sql: &str) -> bool {
    has_pair(dialect, sql, |word, next| {
        matches!(word, "over" | "qualify" | "exists")
            || (word == "distinct" && next.to_string().eq_ignore_ascii_case("on"))
    })
}

/// Whether `sql` may give no row for a key that its input has.
pub fn filters(dialect: Dialect, sql: &str) -> bool {
    let words = words(dialect, sql);
    let dropping = ["where", "having", "join", "limit", "top", "except", "minus", "intersect", "sample"];
    let mut after_qualify = words.iter().skip_while(|word| *word != "qualify");
    words.iter().any(|word| dropping.contains(&word.as_str())) || after_qualify.any(|word| word == "and")
}

/// Whether `sql` may drop a total after it has worked it out, as with `having count(*) > 1`.
pub fn filters_totals(dialect: Dialect, sql: &str) -> bool {
    let mut after_grouping =
        words(dialect, sql).into_iter().skip_while(|word| word != "group" && word != "having");
    after_grouping.any(|word| matches!(&*word, "having" | "where" | "qualify" | "limit"))
}

/// Whether `sql` has one window function, and groups rows only after that.
pub fn ranks_before_totals(dialect: Dialect, sql: &str) -> bool {
    let order = words(dialect, sql).into_iter().filter(|word| word == "over" || word == "group");
    order.eq(["over", "group"])
}

/// Whether a WHERE drops rows before they are ranked, so that a row which it drops hides no older one.
pub fn filters_before_ranking(dialect: Dialect, sql: &str) -> bool {
    let Ok(tokens) = tokens(dialect.capabilities().grammar, sql) else { return true };
    // For each bracket that is open, whether its own select has ranked.
    let (mut has_ranked, mut has_filtered) = (vec![false], false);
    for (_, token) in tokens {
        let keyword = if let Token::Word(word) = &token { word.keyword } else { Keyword::NoKeyword };
        match (token, keyword) {
            (Token::LParen, _) => has_ranked.push(false),
            (Token::RParen, _) => drop(has_ranked.pop()),
            (_, Keyword::WHERE) if has_ranked.last() == Some(&true) => return true,
            (_, Keyword::WHERE) => has_filtered = true,
            (_, Keyword::OVER | Keyword::QUALIFY) if has_filtered => return true,
            (_, Keyword::OVER) => has_ranked.iter_mut().rev().take(1).for_each(|own| *own = true),
            _ => {}
        }
    }
    false
}

/// Whether `sql` has an aggregate that takes in only some values: distinct ones, or those that meet a condition.
pub fn aggregates_selectively(dialect: Dialect, sql: &str) -> bool {
    let Ok(tokens) = tokens(dialect.capabilities().grammar, sql) else { return true };
    tokens.windows(3).any(|three| {
        let [(_, Token::Word(function)), (_, Token::LParen), (_, first)] = three else { return false };
        let (function, first) = (function.value.to_lowercase(), first.to_string().to_lowercase());
        matches!(&*function, "count_if" | "countif" | "bool_or" | "boolor_agg")
            || (function == "filter" && first == "where")
            || (AGGREGATES.contains(&&*function)
                && matches!(&*first, "distinct" | "case" | "if" | "iff" | "nullif" | "decode"))
    })
}

/// Whether any unquoted word, in lower case, and the token after it pass `test`.
fn has_pair(dialect: Dialect, sql: &str, test: impl Fn(&str, &Token) -> bool) -> bool {
    let Ok(tokens) = tokens(dialect.capabilities().grammar, sql) else { return true };
    tokens.windows(2).any(|pair| match pair {
        [(_, Token::Word(word)), (_, next)] if word.quote_style.is_none() => {
            test(&word.value.to_lowercase(), next)
        }
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn picking_a_row_is_not_aggregating() {
        let dialect = Dialect::ALL[1];
        for sql in
            ["select id, SUM (x) from t group by 1", "select id from t group  by id", "select lag(x) over ()"]
        {
            assert!(aggregates(dialect, sql), "{sql}");
        }
        assert!(!aggregates(
            dialect,
            "select 'sum(x)', \"count\" from t qualify row_number() over (order by b) = 1"
        ));
        for sql in ["count(distinct x)", "count(*) filter (where x)", "SUM(case when x then 1 end)"] {
            assert!(aggregates_selectively(dialect, sql), "{sql}");
        }
        assert!(!aggregates_selectively(
            dialect,
            "select sum(x) from (select distinct x, case when y then 1 end)"
        ));
    }

    #[test]
    fn a_filter_comes_before_or_after_the_ranking() {
        for (sql, expected) in [
            ("select * from t where op = 'I' qualify row_number() over (order by b) = 1", true),
            ("select *, row_number() over (order by b) as n from t where op = 'I'", true),
            ("with a as (from t where x) select *, rank() over () from a", true),
            ("select * from (from t qualify row_number() over (order by b) = 1) where not gone", false),
            ("with a as (select row_number() over () as n from t) from a where n = 1 and not gone", false),
        ] {
            assert_eq!(filters_before_ranking(Dialect::ALL[1], sql), expected, "{sql}");
        }
    }
}
