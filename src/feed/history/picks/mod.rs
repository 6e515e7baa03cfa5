//! What the text of a model's SQL shows of its need for a key's older rows.
//!
//! Made-up rows can show such a need, and never that there is none. So a model may do without lost rows only if
//! it picks one row, by the newest batch or by a value that its table still holds.

mod clauses;
#[cfg(test)]
mod tests;
mod walk;

use crate::warehouse::{Column, ColumnKind, Dialect};
use clauses::{Part, bare, words};
use walk::{Kind, Pick, Walk};

/// How many times a name is followed to its definition.
const MAX_ALIASES: usize = 5;

/// A model and one of its inputs.
pub struct Reader<'a> {
    pub dialect: Dialect,
    pub input_columns: &'a [Column],
    /// The names of the key's parts, and of the batch column, in lower case.
    pub key: Vec<String>,
    pub batch: Vec<String>,
    /// The input's columns that are higher in a newer row.
    pub newest: Vec<&'a Column>,
    /// The table's columns, apart from those that each run rewrites.
    pub own: Vec<&'a Column>,
}

/// What must hold of a key's new result, or else a lost row may have beaten it.
#[derive(Debug, Default)]
pub struct Conditions<'a> {
    /// It ranks no lower than the table's row by these columns, each with whether its highest value wins.
    pub rankings: Vec<Vec<(&'a Column, bool)>>,
    /// It has a value in these where the table has one.
    pub filled: Vec<&'a Column>,
    /// It has a value in one of these if the table has, or else an outer join has lost its row.
    pub joined: Vec<&'a Column>,
    /// These columns of the input decide, and the table lacks them. They are taken to grow with time.
    pub unheld: Vec<&'a Column>,
    /// Something that the table lacks decides, so nothing shows that a lost row did not win.
    pub is_unprovable: bool,
    /// The input's batch column or load time, where the newest row wins by that.
    pub newest_by: Vec<&'a Column>,
}

/// Which of the input's rows a model takes together.
#[derive(Debug, Default, PartialEq)]
pub struct Reach {
    /// It has a total that spans batches.
    pub adds_up: bool,
    /// It has such a `min` or `max`.
    pub takes_extreme: bool,
    /// A window function or an aggregate that surely spans several keys.
    pub wide_window: Option<String>,
}

impl<'a> Reader<'a> {
    /// `input` is what `sql` calls the input.
    pub fn reach(&self, sql: &str, input: &str) -> Reach {
        let parts = clauses::parts(self.dialect, sql).unwrap_or_default();
        Walk::of(self.dialect, &parts, input, &self.key, &self.batch).reach
    }

    /// `None` where any lost row may count.
    pub fn conditions(&self, sql: &str, input: &str) -> Option<Conditions<'a>> {
        let parts = clauses::parts(self.dialect, sql)?;
        let walk = Walk::of(self.dialect, &parts, input, &self.key, &self.batch);
        let mut conditions = Conditions::default();
        for pick in &walk.picks {
            self.add(&walk, pick, &mut conditions)?;
        }
        if walk.is_optional {
            let names = self.input_columns.iter().filter(|column| !self.newest.contains(column));
            let names =
                names.map(|column| column.name.to_lowercase()).filter(|name| !self.key.contains(name));
            conditions.joined.extend(names.filter_map(|name| self.held(&walk, &name)));
        }
        (!walk.needs_every_row).then_some(conditions)
    }

    fn add(&self, walk: &Walk, pick: &Pick, conditions: &mut Conditions<'a>) -> Option<()> {
        let result = pick.name.as_ref().and_then(|name| self.held(walk, name));
        if pick.kind == Kind::Value {
            conditions.filled.push(result?);
        }
        let (mut ranking, mut is_exact) = (Vec::new(), true);
        for (value, is_descending) in &pick.order {
            let names = Vec::from_iter(words(value).into_iter().filter(|name| !self.key.contains(name)));
            let sources = self.sources(walk, &names, MAX_ALIASES);
            // A constant ranks nothing. A lookup's column, or one that each branch of a union sets, does.
            if names.iter().all(|name| *name == "null") {
                continue;
            }
            let held = |name: &str| self.held(walk, name).filter(|own| !is_replaced(walk, pick, own));
            let rises = *is_descending && !is_conditional(walk, value);
            if rises && !sources.is_empty() && sources.iter().all(|column| self.newest.contains(column)) {
                conditions.newest_by.extend(sources);
                break;
            }
            let is_plain = is_plain(walk, value, MAX_ALIASES);
            let is_time = sources.iter().all(|column| column.kind().is_time());
            let own = match bare(value) {
                _ if pick.kind == Kind::Extreme && result.is_some() => result,
                [Part::Word(name)] => held(name),
                _ => None,
            };
            if let Some(own) = own {
                ranking.extend(is_exact.then_some((own, *is_descending)));
                conditions.filled.extend((pick.kind == Kind::Extreme).then_some(own));
            } else if !sources.is_empty()
                && sources.iter().all(|column| held(&column.name.to_lowercase()).is_some())
            {
                // A stand-in with the table's values ranks as the lost row did.
                is_exact = false;
            } else if !ranking.is_empty() {
                // It only breaks ties.
                break;
            } else if rises && !sources.is_empty() && (is_time || (is_plain && pick.kind != Kind::Extreme)) {
                conditions.is_unprovable = true;
                let is_ordered = is_time || sources[0].kind() == ColumnKind::Number;
                conditions.unheld.extend((is_plain && is_exact && is_ordered).then_some(sources[0]));
                break;
            } else {
                return None;
            }
        }
        conditions.rankings.extend((!ranking.is_empty()).then_some(ranking));
        Some(())
    }

    /// The table's column that has this value, under its name or another.
    fn held(&self, walk: &Walk, name: &str) -> Option<&'a Column> {
        let mut names = vec![name];
        for (alias, value) in &walk.aliases {
            if matches!(bare(value), [Part::Word(from)] if names.contains(&from.as_str())) {
                names.push(alias);
            }
        }
        let is_it = |name: &str| self.own.iter().copied().find(|own| own.name.to_lowercase() == name);
        names.into_iter().find_map(is_it)
    }

    /// The input's columns that these names are made from.
    fn sources(&self, walk: &Walk, names: &[&String], depth: usize) -> Vec<&'a Column> {
        let is_named = |column: &&Column| names.contains(&&column.name.to_lowercase());
        let mut sources = Vec::from_iter(self.input_columns.iter().filter(is_named));
        let defined = walk.aliases.iter().filter(|(alias, _)| names.contains(&alias));
        let further =
            Vec::from_iter(defined.flat_map(|(_, value)| words(value)).filter(|name| !names.contains(name)));
        if depth > 0 && !further.is_empty() {
            sources.extend(self.sources(walk, &further, depth - 1));
        }
        sources
    }
}

/// Whether the table's column has the name of a value that `pick` goes by, and something else in it, as with
/// `case when max(v) > 9 then 'gold' end as v`.
fn is_replaced(walk: &Walk, pick: &Pick, own: &Column) -> bool {
    let is_named = |(alias, _): &&(String, Vec<Part>)| own.name.eq_ignore_ascii_case(alias);
    let uses_its_name = |value: &[Part]| words(value).iter().any(|word| own.name.eq_ignore_ascii_case(word));
    let mut later = walk.aliases[pick.earlier_aliases..].iter().filter(is_named);
    later.any(|(_, value)| uses_its_name(value) && tests(value))
}

/// Whether it is a column or a field of one, at most converted or renamed.
fn is_plain(walk: &Walk, value: &[Part], depth: usize) -> bool {
    match bare(value) {
        [Part::Word(name)] => {
            let mut defined =
                walk.aliases.iter().filter(|(alias, defined)| alias == name && bare(defined) != bare(value));
            // At that depth it is defined by itself, as in `to_date(at) as at`.
            depth == 0 || defined.all(|(_, value)| is_plain(walk, value, depth - 1))
        }
        [Part::Word(_), step, ..] if step.is_any(&[":", "->", "->>"]) => true,
        [Part::Word(function), Part::Brackets(arguments)] => {
            let converts =
                ["to_", "strptime", "json_extract", "max"].iter().any(|name| function.contains(name));
            converts && clauses::items(arguments).first().is_some_and(|first| is_plain(walk, first, depth))
        }
        _ => false,
    }
}

/// Whether it, or a name in it, tests a row.
fn is_conditional(walk: &Walk, value: &[Part]) -> bool {
    let names = words(value);
    tests(value) || walk.aliases.iter().any(|(alias, value)| names.contains(&alias) && tests(value))
}

fn tests(parts: &[Part]) -> bool {
    parts.iter().any(|part| match part {
        Part::Brackets(inner) => tests(inner),
        part => part.is_any(&["case", "is", "between", "in", "=", "<", ">", "<=", ">=", "<>", "-"]),
    })
}
