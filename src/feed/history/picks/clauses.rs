//! SQL as words and brackets, which is enough to find its clauses in either engine's dialect.

use sqlparser::tokenizer::{Token, Tokenizer};

use crate::warehouse::Dialect;

const MAX_DEPTH: usize = 100;
const CLAUSES: [&str; 11] = [
    "select",
    "from",
    "where",
    "group",
    "having",
    "qualify",
    "window",
    "partition",
    "order",
    "limit",
    "rows",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    /// In lower case, and without its qualifiers.
    Word(String),
    Other(String),
    Brackets(Vec<Part>),
}

/// `None` if it cannot be read.
pub fn parts(dialect: Dialect, sql: &str) -> Option<Vec<Part>> {
    let mut open = vec![Vec::new()];
    for token in Tokenizer::new(dialect.capabilities().grammar, sql).tokenize().ok()? {
        let part = match token {
            Token::Whitespace(_) | Token::SemiColon => continue,
            Token::LParen if open.len() > MAX_DEPTH => return None,
            Token::LParen => {
                open.push(Vec::new());
                continue;
            }
            Token::RParen => Part::Brackets(open.pop()?),
            Token::Word(word) => Part::Word(word.value.to_lowercase()),
            other => Part::Other(other.to_string()),
        };
        let inner = open.last_mut()?;
        if matches!(&inner[..], [.., Part::Word(_), dot] if dot.is(".")) {
            inner.truncate(inner.len() - 2);
        }
        inner.push(part);
    }
    open.pop().filter(|_| open.is_empty())
}

impl Part {
    pub fn is(&self, text: &str) -> bool {
        matches!(self, Self::Word(own) | Self::Other(own) if own == text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub fn as_query(&self) -> Option<&[Part]> {
        let Self::Brackets(inner) = self else { return None };
        let first = inner.first()?;
        let is_query = first.is_any(&["select", "with", "from"])
            || (first.as_query().is_some() && inner.get(1).is_none_or(|next| next.is("union")));
        is_query.then_some(inner)
    }
}

/// What follows `keyword` or `keyword by`, up to the next clause.
pub fn clause<'p>(parts: &'p [Part], keyword: &str) -> &'p [Part] {
    let starts = |at: &usize| {
        let is_followed_by = |word| parts.get(at + 1).is_some_and(|next| next.is(word));
        match &parts[*at] {
            part if part.is_any(&["group", "order", "partition"]) => is_followed_by("by"),
            part if part.is("from") => *at == 0 || !parts[at - 1].is("distinct"),
            part => part.is_any(&CLAUSES),
        }
    };
    let mut starts = (0..parts.len()).filter(starts).skip_while(|at| !parts[*at].is(keyword));
    let Some(start) = starts.next() else { return &[] };
    let body = &parts[start + 1..starts.next().unwrap_or(parts.len())];
    if body.first().is_some_and(|first| first.is("by")) { &body[1..] } else { body }
}

pub fn items(list: &[Part]) -> Vec<&[Part]> {
    list.split(|part| part.is(",")).filter(|item| !item.is_empty()).collect()
}

/// An item of a select list: its expression, and the name that it is given.
pub fn named(item: &[Part]) -> (&[Part], Option<&String>) {
    match item {
        [expression @ .., word, Part::Word(name)] if word.is("as") => (expression, Some(name)),
        [.., before, Part::Word(name)]
            if name != "end"
                && !matches!(before, Part::Other(_))
                && !before.is_any(&["distinct", "not", "is", "and", "or"]) =>
        {
            (&item[..item.len() - 1], Some(name))
        }
        _ => (item, None),
    }
}

/// `expression` without the casts and brackets around it.
pub fn bare(expression: &[Part]) -> &[Part] {
    match expression {
        [Part::Brackets(inner)] => bare(inner),
        [cast, Part::Brackets(inner)] if cast.is_any(&["cast", "try_cast"]) => {
            bare(&inner[..inner.iter().rposition(|part| part.is("as")).unwrap_or(inner.len())])
        }
        [value @ .., cast, Part::Word(_)] | [value @ .., cast, Part::Word(_), Part::Brackets(_)]
            if cast.is("::") =>
        {
            bare(value)
        }
        _ => expression,
    }
}

/// Its words at any depth, apart from the names of functions.
pub fn words(parts: &[Part]) -> Vec<&String> {
    let mut found = Vec::new();
    for (at, part) in parts.iter().enumerate() {
        match part {
            Part::Word(word) if !matches!(parts.get(at + 1), Some(Part::Brackets(_))) => found.push(word),
            Part::Brackets(inner) => found.extend(words(inner)),
            _ => {}
        }
    }
    found
}
