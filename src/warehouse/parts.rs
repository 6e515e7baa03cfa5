//! A long list, or a long text, goes ahead of its statement in parts, and the statement reads them back.
//!
//! Conditions are put together far from any connection, so a part is written in place, as a query between two
//! comments. Each comment has a quote in it, which any literal would double, so no user's text can pass for one.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::{Sql, Statement, Warehouse, sql, sql_text};
use crate::text;

/// The most rows, or different words of a text, that one statement sends.
const PART_SIZE: usize = 2_000;
const START: &str = "/*'part'*/";
const END: &str = "/*'end'*/";

/// A subquery for some rows of literals, of which there must be one at least.
pub fn table_of(columns: &str, rows: &[String]) -> String {
    let parts = Vec::from_iter(rows.chunks(PART_SIZE));
    let part = |n: usize| {
        format!("{START}select * from (values ({})) as bg_part ({columns}){END}", parts[n].join("), ("))
    };
    format!("({})", sql_text::each(parts.len(), " union all ", part))
}

pub fn are_in(sql: &str) -> bool {
    sql.contains(START)
}

/// An expression for a text, such as JSON, that may name any number of batches.
pub fn long_text(text: &str) -> Statement {
    sql!(joined_text, pieces = pieces_of(text), start = Sql(START), end = Sql(END))
}

fn pieces_of(text: &str) -> Vec<&str> {
    let (mut pieces, mut words, mut start, mut end) = (Vec::new(), BTreeSet::new(), 0, 0);
    for word in text.split_inclusive('"') {
        if words.insert(word) && words.len() > PART_SIZE {
            pieces.push(&text[start..end]);
            (words, start) = (BTreeSet::from([word]), end);
        }
        end += word.len();
    }
    pieces.push(&text[start..]);
    pieces
}

impl Warehouse {
    /// Sends the parts of `sql`, and returns it with a reference in place of each.
    pub(super) fn send_parts(&mut self, sql: String) -> Result<String> {
        let Some((before, rest)) = sql.split_once(START) else { return Ok(sql) };
        let (mut short, mut sent) = (before.to_owned(), BTreeSet::new());
        for piece in rest.split(START) {
            let (part, after) = piece.split_once(END).context("a part of a statement has no end")?;
            let name = format!("bg_part_{}", text::digest(part));
            // A rollback may have taken an earlier statement's temporary table.
            let is_there = match self.capabilities().keeps_results {
                true => self.part_results.contains_key(&name),
                false => !sent.insert(name.clone()),
            };
            if !is_there {
                self.send_part(&name, part)?;
            }
            let result = self.part_results.get(&name);
            short += &sql!(read_part, name = Sql(&name), result).render(self.dialect)?;
            short += after;
        }
        Ok(short)
    }

    fn send_part(&mut self, name: &str, part: &str) -> Result<()> {
        self.send(&sql!(send_part, name = Sql(name), part = Sql(part)).labelled(self.dialect)?)?;
        if self.capabilities().keeps_results {
            let id = self.run(sql!(last_query_id))?.value()?;
            self.part_results.insert(name.to_owned(), id);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::warehouse::Dialect;

    #[test]
    fn a_text_is_cut_only_where_it_has_too_many_different_words() {
        let json = |ids: Vec<usize>| serde_json::json!(Vec::from_iter(ids.iter().map(usize::to_string)));
        let (many, same) = (json(Vec::from_iter(0..5_000)).to_string(), json(vec![7; 5_000]).to_string());
        assert_eq!((pieces_of(&many).len(), pieces_of(&many).concat()), (3, many.clone()));
        assert_eq!(pieces_of(&same), [same.as_str()]);
    }

    #[test]
    fn no_literal_has_a_mark() {
        for dialect in Dialect::ALL {
            let literal = dialect.literal(&format!("{START}{END}"));
            assert!(!literal.contains(START) && !literal.contains(END), "{literal}");
        }
    }
}
