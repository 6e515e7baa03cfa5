//! A user's statement that writes a table, taken apart so that a query can give the rows that it would leave.
//!
//! Each has the form of a MERGE. A DELETE is one with a single clause, and an INSERT one with none.

use sqlparser::ast::{
    Assignment, AssignmentTarget, Merge, MergeAction, MergeClauseKind, MergeInsertKind, MergeUpdateKind,
    ObjectName, Statement, TableFactor, Update, UpdateTableFromKind,
};
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::Dialect;
use super::sql_text::{last_part, tokens};

const EVERY_ROW: &str = "true";

#[derive(Debug, PartialEq)]
pub struct TableWrite {
    /// The WITH that comes before it, if one does.
    pub with: String,
    /// What its conditions call the table.
    pub alias: String,
    /// The other tables, as in a USING.
    pub source: Option<String>,
    /// The condition on which a row is matched.
    pub on: String,
    /// No row meets two of them.
    pub clauses: Vec<Clause>,
    pub inserts: Vec<Insert>,
}

#[derive(Debug, PartialEq)]
pub struct Clause {
    pub is_for_matched: bool,
    pub condition: String,
    /// Each column with its new value. `None` deletes the row.
    pub set: Option<Vec<(String, String)>>,
}

#[derive(Debug, PartialEq)]
pub struct Insert {
    /// Empty for all of the table's.
    pub columns: Vec<String>,
    pub query: String,
}

impl TableWrite {
    /// `None` for a statement of another kind, or with a part that this does not know.
    pub fn parse(dialect: Dialect, sql: &str) -> Option<Self> {
        let tokens = tokens(dialect.capabilities().grammar, sql).ok()?;
        let is_verb = |token: &Token| matches!(token, Token::Word(word) if matches!(word.keyword, Keyword::DELETE | Keyword::UPDATE | Keyword::INSERT | Keyword::MERGE));
        let after_brackets = tokens.windows(2).find(|pair| pair[0].1 == Token::RParen && is_verb(&pair[1].1));
        let has_with = matches!(tokens.first()?, (_, Token::Word(word)) if word.keyword == Keyword::WITH);
        let (with, sql) = sql.split_at(after_brackets.filter(|_| has_with).map_or(0, |pair| pair[1].0));
        Some(Self { with: with.to_owned(), ..Self::without_with(dialect, sql)? })
    }

    fn without_with(dialect: Dialect, sql: &str) -> Option<Self> {
        Self::of_delete(dialect, sql).or_else(|| {
            match Parser::parse_sql(dialect.capabilities().grammar, sql).ok()?.pop()? {
                Statement::Update(update) => Self::of_update(update),
                Statement::Merge(merge) => Self::of_merge(merge),
                Statement::Insert(insert)
                    if !insert.by_name && insert.or.is_none() && insert.on.is_none() =>
                {
                    let inserted =
                        Insert { columns: names(&insert.columns), query: insert.source?.to_string() };
                    Some(Self::filling(inserted, insert.overwrite))
                }
                Statement::CreateTable(table) => {
                    Some(Self::filling(Insert { columns: Vec::new(), query: table.query?.to_string() }, true))
                }
                _ => None,
            }
        })
    }

    pub fn takes_every_row(&self) -> bool {
        self.source.is_none()
            && self.on == EVERY_ROW
            && self.inserts.is_empty()
            && self.clauses.iter().all(|clause| clause.set.is_none())
    }

    fn for_matched(
        alias: String,
        source: Option<String>,
        on: String,
        set: Option<Vec<(String, String)>>,
    ) -> Self {
        let clause = Clause { is_for_matched: true, condition: EVERY_ROW.into(), set };
        Self { with: String::new(), alias, source, on, clauses: vec![clause], inserts: Vec::new() }
    }

    fn emptying() -> Self {
        Self::for_matched("bg_emptied".into(), None, EVERY_ROW.into(), None)
    }

    fn filling(inserted: Insert, replaces: bool) -> Self {
        let mut write = Self { inserts: vec![inserted], ..Self::emptying() };
        write.clauses.retain(|_| replaces);
        write
    }

    /// By its tokens, so that its condition may be any SQL.
    fn of_delete(dialect: Dialect, sql: &str) -> Option<Self> {
        let tokens = tokens(dialect.capabilities().grammar, sql).ok()?;
        let is = |at: usize, keyword| matches!(tokens.get(at), Some((_, Token::Word(word))) if word.keyword == keyword);
        if is(0, Keyword::TRUNCATE) {
            return Some(Self::emptying());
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
        let alias = tokens[using.unwrap_or(filter) - 1].1.to_string();
        let on = if filter < tokens.len() { text(filter + 1, tokens.len()) } else { EVERY_ROW.into() };
        Some(Self::for_matched(alias, using.map(|using| text(using + 1, filter)), on, None))
    }

    fn of_update(update: Update) -> Option<Self> {
        let source = update.from.map(
            |(UpdateTableFromKind::BeforeSet(tables) | UpdateTableFromKind::AfterSet(tables))| {
                Vec::from_iter(tables.iter().map(ToString::to_string)).join(", ")
            },
        );
        let on = update.selection.map_or(EVERY_ROW.into(), |condition| condition.to_string());
        Some(Self::for_matched(
            alias_of(&update.table.relation)?,
            source,
            on,
            Some(pairs(&update.assignments)?),
        ))
    }

    fn of_merge(Merge { table, source, on, clauses, .. }: Merge) -> Option<Self> {
        let (alias, source, on) = (alias_of(&table)?, source.to_string(), on.to_string());
        let mut write =
            Self { clauses: Vec::new(), ..Self::for_matched(alias, Some(source.clone()), on.clone(), None) };
        for (place, clause) in clauses.iter().enumerate() {
            let test = |predicate: &Option<_>| {
                predicate.as_ref().map_or(EVERY_ROW.into(), |test| format!("({test})"))
            };
            // A row goes to the first clause that it meets.
            let earlier = clauses[..place].iter().filter(|earlier| earlier.clause_kind == clause.clause_kind);
            let unmet =
                earlier.map(|earlier| format!(" and not coalesce({}, false)", test(&earlier.predicate)));
            let condition = test(&clause.predicate) + &String::from_iter(unmet);
            let set = match &clause.action {
                MergeAction::DoNothing { .. } => continue,
                MergeAction::Delete { .. } => None,
                MergeAction::Update(update) => match &update.kind {
                    MergeUpdateKind::Set(assignments) => Some(pairs(assignments)?),
                    MergeUpdateKind::Wildcard => return None,
                },
                MergeAction::Insert(insert) => {
                    let MergeInsertKind::Values(values) = &insert.kind else { return None };
                    let values =
                        Vec::from_iter(values.rows.first()?.iter().map(ToString::to_string)).join(", ");
                    let query = format!(
                        "select {values} from {source} where {condition} and not exists (select 1 from {table} where {on})"
                    );
                    write.inserts.push(Insert { columns: names(&insert.columns), query });
                    continue;
                }
            };
            write.clauses.push(Clause {
                is_for_matched: clause.clause_kind == MergeClauseKind::Matched,
                condition,
                set,
            });
        }
        Some(write)
    }
}

fn alias_of(table: &TableFactor) -> Option<String> {
    let TableFactor::Table { name, alias, .. } = table else { return None };
    Some(alias.as_ref().map_or_else(|| own_name(name), |alias| alias.name.to_string()))
}

fn pairs(assignments: &[Assignment]) -> Option<Vec<(String, String)>> {
    let pair = |assignment: &Assignment| match &assignment.target {
        AssignmentTarget::ColumnName(name) => Some((own_name(name), assignment.value.to_string())),
        AssignmentTarget::Tuple(_) => None,
    };
    assignments.iter().map(pair).collect()
}

fn names(columns: &[ObjectName]) -> Vec<String> {
    columns.iter().map(own_name).collect()
}

fn own_name(name: &ObjectName) -> String {
    last_part(&name.to_string()).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_comes_apart_at_its_own_clauses() {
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
            ("update a.t set x = u.x from u where t.id = u.id", Some(("t", Some("u"), "t.id = u.id"))),
            ("with u as (select 1) delete from t", Some(("t", None, "true"))),
            ("insert or replace into t values (1)", None),
            ("delete from", None),
        ] {
            let found = TableWrite::parse(Dialect::ALL[0], sql);
            let found = found.as_ref().map(|found| (&*found.alias, found.source.as_deref(), &*found.on));
            assert_eq!(found, expected, "{sql}");
        }
    }

    #[test]
    fn a_row_meets_only_the_first_clause_of_a_merge() {
        let sql = "merge into t using u on t.id = u.id when matched and u.gone then delete when matched then update set t.x = 1";
        let clauses = TableWrite::parse(Dialect::ALL[0], sql).unwrap().clauses;
        assert_eq!(clauses[1].condition, "true and not coalesce((u.gone), false)");
        assert_eq!(clauses[1].set, Some(vec![("x".to_owned(), "1".to_owned())]));
    }
}
