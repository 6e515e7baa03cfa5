//! Following an input's rows through a model's SQL, to each place that takes several of a key's rows together.

use std::collections::BTreeMap;

use super::Reach;
use super::clauses::{Part, bare, clause, items, named, words};
use crate::warehouse::Dialect;

const RANKS: [&str; 3] = ["row_number", "rank", "dense_rank"];
/// Aggregates that pick no one row. So does any window function that is not known.
const TOTALS: &str = "sum count countif count_if avg mean median mode list listagg group_concat product fsum \
    histogram entropy corr skew skewness kurtosis mad hll variance every";
const STARTS_OF_TOTALS: &str =
    "approx_ bit_and bit_or bit_xor bool_ covar_ percentile_ quantile regr_ stddev var_";

/// A choice of one of a key's rows: the first in this order.
#[derive(Debug)]
pub struct Pick {
    /// Each expression, and whether its highest value comes first.
    pub order: Vec<(Vec<Part>, bool)>,
    pub kind: Kind,
    /// The name that a select list gives to just this value.
    pub name: Option<String>,
    /// How many of the walk's aliases are those of its inputs. The others come after it.
    pub earlier_aliases: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Row,
    /// `min` or `max`.
    Extreme,
    /// It passes over the rows in which its value is NULL.
    Value,
}

/// The input's rows, as some relation has them.
#[derive(Clone, Default)]
struct Flow {
    /// One row or batch has been picked for each key, so what follows sees no history.
    is_picked: bool,
    /// The conditions that came before that.
    filters: Vec<Vec<Part>>,
}

pub struct Walk<'a> {
    /// The names of the key's parts, and of what gives a row its batch.
    key: &'a [String],
    batch: &'a [String],
    max_by_skips_nulls: bool,
    relations: BTreeMap<String, Flow>,
    /// Those that are compared with 1 somewhere.
    firsts: Vec<String>,
    pub aliases: Vec<(String, Vec<Part>)>,
    /// How many there were before the select that is being read.
    earlier_aliases: usize,
    pub picks: Vec<Pick>,
    pub needs_every_row: bool,
    /// Some of its rows are outer-joined, so a key that has none of those left still has a result.
    pub is_optional: bool,
    pub reach: Reach,
}

impl<'a> Walk<'a> {
    pub fn of(dialect: Dialect, sql: &[Part], input: &str, key: &'a [String], batch: &'a [String]) -> Self {
        let mut walk = Self {
            key,
            batch,
            max_by_skips_nulls: dialect.capabilities().max_by_skips_nulls,
            relations: [(input.to_owned(), Flow::default())].into(),
            firsts: firsts(sql),
            aliases: Vec::new(),
            earlier_aliases: 0,
            picks: Vec::new(),
            needs_every_row: false,
            is_optional: false,
            reach: Reach::default(),
        };
        // Rows that cannot be followed to the result may be used in any way.
        walk.needs_every_row |= walk.query(sql).is_none();
        walk
    }

    fn query(&mut self, mut parts: &[Part]) -> Option<Flow> {
        let outer = self.relations.clone();
        while parts.first().is_some_and(|first| first.is_any(&["with", ","]))
            && let Some((end, body)) = (1..parts.len()).find_map(|at| match &parts[at] {
                Part::Brackets(body) if parts[at - 1].is_any(&["as", "materialized"]) => Some((at, body)),
                _ => None,
            })
        {
            let flow = self.query(body);
            if let Some(Part::Word(name)) = parts[1..].iter().find(|part| !part.is("recursive")) {
                self.relations.remove(name);
                self.relations.extend(flow.map(|flow| (name.clone(), flow)));
            }
            parts = &parts[end + 1..];
        }
        let subtracts = |part: &Part| part.is_any(&["except", "minus", "intersect"]);
        let branches = parts.split(|part| part.is("union") || subtracts(part));
        let flows = Vec::from_iter(branches.filter_map(|branch| self.select(branch)));
        self.needs_every_row |= flows.len() > 1 && parts.iter().any(subtracts);
        self.relations = outer;
        self.together(flows)
    }

    /// A row that is picked from some of a key's rows may be lost while the others go on to give a result.
    fn together(&mut self, flows: Vec<Flow>) -> Option<Flow> {
        let first = flows.first()?;
        self.needs_every_row |=
            flows.iter().any(|flow| flow.is_picked) && flows.iter().any(|flow| flow.filters != first.filters);
        let is_picked = flows.iter().all(|flow| flow.is_picked);
        Some(Flow { is_picked, filters: first.filters.clone() })
    }

    fn select(&mut self, parts: &[Part]) -> Option<Flow> {
        let mut flows = Vec::new();
        self.sources(parts, &mut flows);
        let unpicked = flows.iter().filter(|flow| !flow.is_picked).count();
        let is_joined_to_pick = unpicked < flows.len();
        let mut flow = self.together(flows)?;
        self.earlier_aliases = self.aliases.len();
        let list = items(clause(parts, "select"));
        for (expression, name) in list.iter().map(|item| named(item)) {
            self.aliases.extend(name.map(|name| (name.clone(), expression.to_vec())));
        }
        self.note_wide_windows(parts, parts);
        // A subquery such as `(select max(batch_id) from …)`, which no condition ties to a key.
        if let [item] = list[..]
            && let [Part::Word(function), Part::Brackets(_)] = bare(named(item).0)
            && ["min", "max", "sum", "count", "avg"].contains(&function.as_str())
            && !parts.iter().any(|part| part.is_any(&["where", "group", "join"]))
        {
            self.reach.wide_window.get_or_insert(function.clone());
        }
        if flow.is_picked {
            return Some(flow);
        }
        if unpicked > 1 {
            // Rows are matched with each other, which is a pick only as in `newer.batch_id > own.batch_id`.
            let column = compared_with_itself(parts, &["<", ">"]);
            self.needs_every_row |= column.is_none() || has_condition(parts, true);
            if let Some(column) = column {
                self.pick(vec![(vec![column.clone()], true)], Kind::Row, None);
            }
        }
        let conditions = clause(parts, "where").split(|part| part.is("and"));
        flow.filters.extend(conditions.filter(|each| is_filter(each)).map(<[Part]>::to_vec));
        let group = Vec::from_iter(items(clause(parts, "group")).into_iter().flat_map(|item| {
            let place = if let [Part::Other(place)] = item { place.parse::<usize>().ok() } else { None };
            match place.and_then(|place| list.get(place.wrapping_sub(1))) {
                Some(listed) => vec![*listed],
                None if item[0].is("all") => list.iter().copied().filter(|item| item.len() == 1).collect(),
                None => vec![item],
            }
        }));
        let before = self.picks.len();
        let mut takes_first = self.calls(parts, parts, &group);
        if let [distinct, on, Part::Brackets(key), ..] = clause(parts, "select")
            && distinct.is("distinct")
            && on.is("on")
        {
            self.pick(order(clause(parts, "order")), Kind::Row, None);
            takes_first = self.is_key(&items(key));
        }
        let is_grouped = parts.iter().any(|part| part.is("group")) && self.is_key(&group);
        let is_by_batch =
            is_joined_to_pick && self.names_batch(clause(parts, "from"), clause(parts, "where"));
        flow.is_picked = takes_first
            || is_by_batch
            || ((is_grouped || is_aggregate(&list, &group)) && self.picks.len() > before);
        Some(flow)
    }

    /// Each use of the input: in FROM, or in a subquery.
    fn sources(&mut self, parts: &[Part], flows: &mut Vec<Flow>) {
        for (at, part) in parts.iter().enumerate() {
            let before = flows.len();
            match part {
                _ if let Some(query) = part.as_query() => flows.extend(self.query(query)),
                Part::Brackets(inner) => self.sources(inner, flows),
                Part::Word(name) => {
                    let last_clause = parts[..at].iter().rfind(|part| part.is_any(&["select", "from", "by"]));
                    let is_table = last_clause.is_some_and(|clause| clause.is("from"))
                        && parts[at - 1].is_any(&["from", "join", ","]);
                    flows.extend(self.relations.get(name).filter(|_| is_table).cloned());
                }
                Part::Other(_) => {}
            }
            self.is_optional |= flows[before..].iter().any(|flow| !flow.filters.is_empty())
                && matches!(&parts[..at], [.., side, join] if join.is("join") && side.is_any(&["left", "full", "outer"]));
        }
    }

    /// Notes the aggregates and window functions of a select. Returns whether one keeps only each key's first row.
    fn calls(&mut self, parts: &[Part], select: &[Part], group: &[&[Part]]) -> bool {
        let mut takes_first = false;
        for (at, part) in parts.iter().enumerate() {
            let Part::Brackets(arguments) = part else { continue };
            if part.as_query().is_some() {
                continue;
            }
            takes_first |= self.calls(arguments, select, group);
            let Some(Part::Word(function)) = parts[..at].last() else { continue };
            let (mut end, mut window) = (at + 1, None);
            if parts.get(end + 1).is_some_and(|next| next.is("nulls")) {
                end += 2;
            }
            if let [over, spec, ..] = &parts[end..]
                && over.is("over")
            {
                (end, window) = (end + 2, Some(window_of(spec, select)));
            }
            let partition = window.map_or(group.to_vec(), |window| items(clause(window, "partition")));
            // What stays within a batch needs no other.
            if partition
                .iter()
                .any(|item| matches!(bare(named(item).0), [Part::Word(name)] if self.batch.contains(name)))
            {
                continue;
            }
            let call = &parts[at - 1..end];
            let list = items(clause(select, "select")).into_iter().map(named);
            let name = list.filter(|(value, _)| bare(value) == call).find_map(|(_, name)| name.cloned());
            if RANKS.contains(&function.as_str()) && self.is_key(&partition) {
                takes_first |= name.as_ref().is_some_and(|name| self.firsts.contains(name))
                    || matches!(&parts[end..], [equals, one, ..] if equals.is("=") && one.is("1"));
            }
            self.call(function, arguments, window, words(call).iter().any(|word| *word == "ignore"), name);
        }
        takes_first
    }

    fn call(
        &mut self,
        function: &str,
        arguments: &[Part],
        window: Option<&[Part]>,
        ignores_nulls: bool,
        name: Option<String>,
    ) {
        let sorted = order(clause(window.unwrap_or(arguments), "order"));
        let reversed =
            || sorted.iter().map(|(value, is_descending)| (value.clone(), !is_descending)).collect();
        let by = |place: usize| {
            Vec::from_iter(
                items(arguments).get(place).map(|value| (value.to_vec(), function.contains("max"))),
            )
        };
        let kind = if ignores_nulls { Kind::Value } else { Kind::Row };
        let (order, kind) = match function {
            "row_number" | "rank" | "dense_rank" | "first" | "first_value" | "any_value" => (sorted, kind),
            "last" | "last_value" | "lead" => (reversed(), kind),
            "min" | "max" => (by(0), Kind::Extreme),
            "min_by" | "max_by" if !self.max_by_skips_nulls => (by(1), kind),
            "min_by" | "max_by" | "arg_min" | "arg_max" | "argmin" | "argmax" => (by(1), Kind::Value),
            _ => {
                let is_total = function.ends_with("_agg")
                    || TOTALS.split_whitespace().any(|total| total == function)
                    || STARTS_OF_TOTALS.split_whitespace().any(|start| function.starts_with(start));
                self.reach.adds_up |= is_total;
                self.needs_every_row |= is_total || window.is_some();
                return;
            }
        };
        self.reach.takes_extreme |= kind == Kind::Extreme;
        self.pick(order, kind, name);
    }

    fn pick(&mut self, order: Vec<(Vec<Part>, bool)>, kind: Kind, name: Option<String>) {
        self.picks.push(Pick { order, kind, name, earlier_aliases: self.earlier_aliases });
    }

    /// A partition by another column may lie within a key, as an event does within its day, so that does not count.
    fn note_wide_windows(&mut self, parts: &[Part], select: &[Part]) {
        for (at, part) in parts.iter().enumerate() {
            if let Part::Brackets(inner) = part
                && part.as_query().is_none()
            {
                self.note_wide_windows(inner, select);
            }
            let [over, spec, ..] = &parts[at..] else { continue };
            let function = parts[..at].windows(2).rev().find_map(|pair| match pair {
                [Part::Word(name), Part::Brackets(_)] if over.is("over") => Some(name),
                _ => None,
            });
            let Some(function) = function else { continue };
            let window = window_of(spec, select);
            let (partition, order) = (clause(window, "partition"), order(clause(window, "order")));
            let runs_along_key = matches!(order.first().map(|(value, _)| bare(value)),
                Some([Part::Word(name)]) if self.key.contains(name) && !words(partition).contains(&name));
            // One window may be defined by another.
            let is_spelt_out = window.first().is_none_or(|first| first.is_any(&["partition", "order"]));
            if is_spelt_out && (partition.is_empty() || (runs_along_key && self.is_key(&items(partition)))) {
                self.reach.wide_window.get_or_insert(function.clone());
            }
        }
    }

    /// Whether these are no finer than the key.
    fn is_key(&self, items: &[&[Part]]) -> bool {
        let is_part = |name: &String| {
            let mut aliases = self.aliases.iter().filter(|(alias, _)| self.key.contains(alias));
            self.key.contains(name) || aliases.any(|(_, value)| words(value).contains(&name))
        };
        items.iter().all(|item| words(item).into_iter().any(is_part))
    }

    fn names_batch(&self, from: &[Part], conditions: &[Part]) -> bool {
        from.iter().any(|part| part.is("natural"))
            || from.iter().chain(conditions).filter(|part| part.as_query().is_none()).any(|part| {
                words(std::slice::from_ref(part)).into_iter().any(|word| self.batch.contains(word))
            })
    }
}

/// A select of one aggregate and no GROUP BY, as in a correlated subquery.
fn is_aggregate(list: &[&[Part]], group: &[&[Part]]) -> bool {
    group.is_empty() && matches!(list, [item] if matches!(named(item).0, [Part::Word(_), Part::Brackets(_)]))
}

/// A condition on a row's own values, and not one that matches it with another.
fn is_filter(condition: &[Part]) -> bool {
    !condition.is_empty()
        && !condition.iter().any(|part| part.as_query().is_some())
        && compared_with_itself(condition, &["=", "<", ">"]).is_none()
}

/// Whether a subquery's WHERE has a filter.
fn has_condition(parts: &[Part], is_outermost: bool) -> bool {
    (!is_outermost && clause(parts, "where").split(|part| part.is("and")).any(is_filter))
        || clause(parts, "where").iter().filter_map(Part::as_query).any(|query| has_condition(query, false))
}

fn compared_with_itself<'p>(parts: &'p [Part], operators: &[&str]) -> Option<&'p Part> {
    let own = parts.windows(3).find(|three| three[0] == three[2] && three[1].is_any(operators));
    own.map(|three| &three[0]).or_else(|| {
        parts.iter().find_map(|part| match part {
            Part::Brackets(inner) => compared_with_itself(inner, operators),
            _ => None,
        })
    })
}

fn window_of<'p>(spec: &'p Part, select: &'p [Part]) -> &'p [Part] {
    let defined = items(clause(select, "window")).into_iter().find(|item| item[0] == *spec);
    match defined.and_then(<[Part]>::last).unwrap_or(spec) {
        Part::Brackets(inner) => inner,
        _ => &[],
    }
}

fn order(list: &[Part]) -> Vec<(Vec<Part>, bool)> {
    let term = |item: &[Part]| {
        let value = item.iter().take_while(|part| !part.is_any(&["asc", "desc", "nulls", "range"]));
        (value.cloned().collect(), item.iter().any(|part| part.is("desc")))
    };
    items(list).into_iter().map(term).collect()
}

fn firsts(parts: &[Part]) -> Vec<String> {
    let mut found = Vec::new();
    for at in 0..parts.len() {
        match &parts[at..] {
            [Part::Word(name), equals, one, ..] if equals.is("=") && one.is("1") => found.push(name.clone()),
            [Part::Brackets(inner), ..] => found.extend(firsts(inner)),
            _ => {}
        }
    }
    found
}
