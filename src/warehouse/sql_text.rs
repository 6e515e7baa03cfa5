//! The little that is done to users' SQL as text. Strings and comments are never touched.

use anyhow::{Context, Result};
use sqlparser::dialect::{Dialect as Grammar, GenericDialect};
use sqlparser::keywords::{Keyword, RESERVED_FOR_TABLE_ALIAS};
use sqlparser::tokenizer::{Location, Token, Tokenizer};

use super::Dialect;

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
    let spelt = |(_, token): (usize, Token)| match token {
        Token::Word(word) if word.quote_style.is_none() => word.value.to_lowercase(),
        other => other.to_string(),
    };
    tokens.into_iter().map(spelt).collect::<Vec<_>>().join(" ")
}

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

    #[test]
    fn each_engine_has_its_own_strings_and_comments() {
        let [snowflake, duckdb] = Dialect::ALL;
        assert!(names(snowflake, r"select 'it\'s' from d.s.t", "d.s.t"));
        assert!(!names(snowflake, "select 1 // it's not d.s.t\n", "d.s.t"));
        assert!(!names(duckdb, r"select 'a\', 4 // 2, 'd.s.t'", "d.s.t"));
    }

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
        assert!(differ(dialect, "from t", "from t where x") && !differ(dialect, "from t -- a", "from\n t"));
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

    #[test]
    fn lists_split_only_at_the_top() {
        assert_eq!(split_list("a, concat_ws(',', b, c) , \"d,e\""), ["a", "concat_ws(',', b, c)", "\"d,e\""]);
        assert!(is_name(" \"d,e\"") && is_name("größe") && !is_name("a || b") && !is_name("1"));
    }
}
