//! A user's DELETE or TRUNCATE, taken apart so that a query can give the rows that it would leave.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

use super::Dialect;
use super::sql_text::tokens;

const EVERY_ROW: &str = "true";

#[derive(Debug, PartialEq)]
pub struct Delete {
    /// What its condition calls the table.
    pub alias: String,
    /// The tables of its USING.
    pub using: Option<String>,
    pub condition: String,
}

impl Delete {
    /// `None` for any other statement, and for a DELETE with a WITH before it.
    pub fn parse(dialect: Dialect, sql: &str) -> Option<Self> {
        let tokens = tokens(dialect.capabilities().grammar, sql).ok()?;
        let is = |at: usize, keyword| matches!(tokens.get(at), Some((_, Token::Word(word))) if word.keyword == keyword);
        if is(0, Keyword::TRUNCATE) {
            return Some(Self { alias: "bg_emptied".into(), using: None, condition: EVERY_ROW.into() });
        }
        if !is(0, Keyword::DELETE) || !is(1, Keyword::FROM) || tokens.len() < 3 {
            return None;
        }
        let clause = |keyword| {
            let mut depth = 0;
            (0..tokens.len()).find(|&at| {
                depth += i32::from(tokens[at].1 == Token::LParen) - i32::from(tokens[at].1 == Token::RParen);
                depth == 0 && is(at, keyword)
            })
        };
        let filter = clause(Keyword::WHERE).unwrap_or(tokens.len());
        let using = clause(Keyword::USING).filter(|using| *using < filter);
        let start = |at: usize| tokens.get(at).map_or(sql.len(), |(start, _)| *start);
        // A comment at its end must not swallow what follows.
        let text = |from: usize, until: usize| format!("{}\n", sql[start(from)..start(until)].trim_end());
        Some(Self {
            alias: tokens[using.unwrap_or(filter) - 1].1.to_string(),
            using: using.map(|using| text(using + 1, filter)),
            condition: if filter < tokens.len() { text(filter + 1, tokens.len()) } else { EVERY_ROW.into() },
        })
    }

    pub fn takes_every_row(&self) -> bool {
        self.using.is_none() && self.condition == EVERY_ROW
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delete_comes_apart_at_its_own_clauses() {
        for (sql, expected) in [
            (
                "delete from a.\"T\" where x in (select x from u where y) -- old",
                Some(("\"T\"", None, "x in (select x from u where y) -- old\n")),
            ),
            (
                "DELETE FROM a.t AS d USING (select 1 from u where y) u WHERE d.x = 1",
                Some(("d", Some("(select 1 from u where y) u\n"), "d.x = 1\n")),
            ),
            ("delete from t", Some(("t", None, "true"))),
            ("truncate table t", Some(("bg_emptied", None, "true"))),
            ("with u as (select 1) delete from t", None),
            ("delete from", None),
        ] {
            let found = Delete::parse(Dialect::ALL[0], sql);
            let found =
                found.as_ref().map(|found| (&*found.alias, found.using.as_deref(), &*found.condition));
            assert_eq!(found, expected, "{sql}");
        }
    }
}
