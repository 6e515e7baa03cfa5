//! Following one output column of a query back through its CTEs and subqueries.

use std::cell::Cell;

use sqlparser::ast::{
    Cte, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, JoinConstraint,
    JoinOperator, Query, Select, SelectItem, SelectItemQualifiedWildcardKind, SetExpr, TableFactor,
    WildcardAdditionalOptions,
};

use super::Invocation;
use crate::warehouse::sql_names::{is, name_of};
use crate::warehouse::{Dialect, sql_text};

const CLOCKS: &str = "current_timestamp current_date current_time localtime localtimestamp now today sysdate \
    systimestamp getdate get_current_timestamp get_current_time transaction_timestamp current_localtimestamp \
    current_localtime";
/// Those that may be written without brackets.
const BARE_CLOCKS: &str = "current_timestamp current_date current_time localtime localtimestamp";
/// Their first argument may be a bare word, such as `day`.
const WITH_DATE_PART: &str = "date_trunc datetrunc date_part datepart dateadd timeadd timestampadd";
const DATE_PARTS: &str = "year quarter month week day hour minute second millisecond microsecond epoch \
    epoch_second epoch_millisecond";
/// Any other function may be the project's own, and read a table.
const PURE: &str = "convert_timezone timezone to_char to_varchar to_date to_time to_timestamp to_timestamp_ntz \
    to_timestamp_ltz to_timestamp_tz to_number date time trunc time_slice time_bucket strftime strptime epoch \
    epoch_ms epoch_us year month day hour last_day date_add concat concat_ws left right lower upper replace md5 \
    sha1 sha2 sha256 hash coalesce round";
/// Of a clock, these give the clock.
const PICKS: &str = "min max any_value";
/// A chain of joined CTEs can have more paths than could ever be walked.
const MAX_STEPS: u32 = 5_000;
const MAX_DEPTH: u32 = 300;

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// The run's clock or invocation id, and nothing from any row.
    Clock,
    Constant,
    /// An input's column, by its name in lower case.
    Input {
        name: String,
        is_cast: bool,
    },
    /// Made from several rows, by an aggregate or a window function.
    Total,
    Computed,
    Unknown,
}

/// Whether a relation has a column. Only the catalogue could tell for a table.
enum Found {
    Yes(Origin),
    Maybe(Origin),
    No,
}

pub struct Tracer<'a> {
    pub dialect: Dialect,
    pub invocation: &'a Invocation,
    /// Whether any input has a column of this name.
    pub is_input_column: &'a dyn Fn(&str) -> bool,
    pub steps: Cell<u32>,
    pub depth: Cell<u32>,
}

type Ctes<'q> = [&'q Cte];

impl Tracer<'_> {
    /// `None` if the query has no such column.
    pub fn origin(&self, query: &Query, column: &str) -> Option<Origin> {
        self.steps.set(0);
        match self.in_query(query, &[], column) {
            Found::Yes(origin) | Found::Maybe(origin) => Some(origin),
            Found::No => None,
        }
    }

    fn step(&self, work: impl FnOnce() -> Found) -> Found {
        if self.steps.get() > MAX_STEPS || self.depth.get() > MAX_DEPTH {
            return Found::Yes(Origin::Unknown);
        }
        self.steps.set(self.steps.get() + 1);
        self.depth.set(self.depth.get() + 1);
        let found = work();
        self.depth.set(self.depth.get() - 1);
        found
    }

    fn in_query<'q>(&self, query: &'q Query, outer: &Ctes<'q>, column: &str) -> Found {
        let mut ctes = outer.to_vec();
        ctes.extend(query.with.iter().flat_map(|with| &with.cte_tables));
        self.in_body(&query.body, &ctes, column)
    }

    fn in_body<'q>(&self, body: &'q SetExpr, ctes: &Ctes<'q>, column: &str) -> Found {
        self.step(|| match body {
            SetExpr::Select(select) => self.in_select(select, ctes, column),
            SetExpr::Query(query) => self.in_query(query, ctes, column),
            SetExpr::SetOperation { left, right, set_quantifier, .. } => {
                let is_by_name = set_quantifier.to_string().contains("NAME");
                let second = match (position(left, column), &**right) {
                    (Some(place), SetExpr::Select(select)) if !is_by_name => {
                        match select.projection.get(..=place).and_then(plain_expressions) {
                            Some(expressions) => self.of(expressions[place], select, ctes),
                            None => Origin::Unknown,
                        }
                    }
                    _ => match self.in_body(right, ctes, column) {
                        Found::Yes(origin) | Found::Maybe(origin) => origin,
                        Found::No => Origin::Unknown,
                    },
                };
                match self.in_body(left, ctes, column) {
                    Found::Yes(first) => Found::Yes(either(first, second)),
                    Found::Maybe(first) => Found::Maybe(either(first, second)),
                    Found::No => Found::No,
                }
            }
            _ => Found::Maybe(Origin::Unknown),
        })
    }

    fn in_select<'q>(&self, select: &'q Select, ctes: &Ctes<'q>, column: &str) -> Found {
        let found = select.projection.iter().map(|item| match item {
            SelectItem::Wildcard(options) => self.in_wildcard(None, options, select, ctes, column),
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), options) => {
                let table = name.0.last().and_then(|part| part.as_ident());
                self.in_wildcard(table, options, select, ctes, column)
            }
            SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => {
                if is_named(item, column) { Found::Yes(self.of(expr, select, ctes)) } else { Found::No }
            }
            _ => Found::Maybe(Origin::Unknown),
        });
        self.first(found, column)
    }

    /// Of two columns with one name DuckDB takes the first, so in `*, now() as updated_at` it may be the input's.
    fn first(&self, candidates: impl Iterator<Item = Found>, column: &str) -> Found {
        let mut possible: Option<Origin> = None;
        for found in candidates {
            match found {
                Found::Yes(Origin::Clock) if possible.is_some() && (self.is_input_column)(column) => {
                    return Found::Yes(Origin::Computed);
                }
                Found::Yes(_) => return found,
                Found::Maybe(origin) => {
                    possible = Some(possible.map_or(origin.clone(), |earlier| either(earlier, origin)));
                }
                Found::No => {}
            }
        }
        possible.map_or(Found::No, Found::Maybe)
    }

    fn in_wildcard<'q>(
        &self,
        table: Option<&Ident>,
        options: &'q WildcardAdditionalOptions,
        select: &'q Select,
        ctes: &Ctes<'q>,
        column: &str,
    ) -> Found {
        for replaced in options.opt_replace.iter().flat_map(|replace| &replace.items) {
            if is(&replaced.column_name, column) {
                return Found::Yes(self.of(&replaced.expr, select, ctes));
            }
        }
        let names_it = |text: Option<String>| {
            text.is_some_and(|text| sql_text::words(self.dialect, &text).iter().any(|word| word == column))
        };
        if names_it(options.opt_exclude.as_ref().map(ToString::to_string)) {
            return Found::No;
        }
        if names_it(options.opt_rename.as_ref().map(ToString::to_string))
            || options.opt_ilike.is_some()
            || options.opt_except.is_some()
        {
            return Found::Maybe(Origin::Unknown);
        }
        self.in_from(table, select, ctes, column)
    }

    fn in_from<'q>(&self, table: Option<&Ident>, select: &'q Select, ctes: &Ctes<'q>, column: &str) -> Found {
        // With each, whether an outer join may give NULL in place of its row.
        let mut relations: Vec<(&TableFactor, bool)> = Vec::new();
        for from in &select.from {
            relations.push((&from.relation, false));
            for join in &from.joins {
                let is_optional = match &join.join_operator {
                    JoinOperator::Join(JoinConstraint::Natural) => true,
                    JoinOperator::Join(_) | JoinOperator::Inner(_) | JoinOperator::CrossJoin(_) => false,
                    JoinOperator::Left(_) | JoinOperator::LeftOuter(_) | JoinOperator::AsOf { .. } => true,
                    _ => {
                        relations.iter_mut().for_each(|(_, is_optional)| *is_optional = true);
                        true
                    }
                };
                relations.push((&join.relation, is_optional));
            }
        }
        if let Some(table) = table {
            relations.retain(|(relation, _)| name_of(relation).is_some_and(|name| is(name, &table.value)));
        }
        let found = relations.into_iter().map(|(relation, is_optional)| {
            match self.in_relation(relation, ctes, column) {
                // Whether it is NULL says whether a row was found.
                Found::Yes(Origin::Clock | Origin::Constant) if is_optional => Found::Yes(Origin::Computed),
                found => found,
            }
        });
        self.first(found, column)
    }

    fn in_relation<'q>(&self, relation: &'q TableFactor, ctes: &Ctes<'q>, column: &str) -> Found {
        match relation {
            TableFactor::Table { alias: Some(alias), .. }
            | TableFactor::Derived { alias: Some(alias), .. }
                if !alias.columns.is_empty() =>
            {
                Found::Maybe(Origin::Unknown)
            }
            TableFactor::Derived { subquery, .. } => self.in_query(subquery, ctes, column),
            TableFactor::Table { name, .. } => {
                let is_it = |cte: &&Cte| match name.0.as_slice() {
                    [part] => part.as_ident().is_some_and(|name| is(name, &cte.alias.name.value)),
                    _ => false,
                };
                match ctes.iter().rposition(is_it) {
                    Some(place) if ctes[place].alias.columns.is_empty() => {
                        self.in_query(&ctes[place].query, &ctes[..place], column)
                    }
                    Some(_) => Found::Maybe(Origin::Unknown),
                    None => Found::Maybe(Origin::Input { name: column.to_owned(), is_cast: false }),
                }
            }
            _ => Found::Maybe(Origin::Unknown),
        }
    }

    fn of<'q>(&self, expression: &'q Expr, select: &'q Select, ctes: &Ctes<'q>) -> Origin {
        let of = |expression: &'q Expr| self.of(expression, select, ctes);
        let found = self.step(|| {
            Found::Yes(match expression {
                Expr::Identifier(name) if name.quote_style.is_none() && among(BARE_CLOCKS, &name.value) => {
                    Origin::Clock
                }
                Expr::Identifier(name) => {
                    return self.in_from(None, select, ctes, &name.value.to_lowercase());
                }
                Expr::CompoundIdentifier(parts) => {
                    let [.., table, name] = parts.as_slice() else { return Found::No };
                    return self.in_from(Some(table), select, ctes, &name.value.to_lowercase());
                }
                Expr::Value(value) => self.of_literal(&value.to_string()),
                Expr::TypedString(typed) => self.of_literal(&typed.value.to_string()),
                Expr::Nested(inner) => of(inner),
                Expr::Cast { expr, .. } => match of(expr) {
                    Origin::Input { name, .. } => Origin::Input { name, is_cast: true },
                    origin => origin,
                },
                Expr::UnaryOp { expr, .. } | Expr::Extract { expr, .. } | Expr::Floor { expr, .. } => {
                    combined([of(expr)])
                }
                Expr::Interval(interval) => combined([of(&interval.value)]),
                Expr::BinaryOp { left, right, .. } => combined([of(left), of(right)]),
                Expr::AtTimeZone { timestamp, time_zone } => combined([of(timestamp), of(time_zone)]),
                Expr::Substring { expr, substring_from, substring_for, .. } => combined(
                    [expr].into_iter().chain(substring_from).chain(substring_for).map(|part| of(part)),
                ),
                Expr::Function(function) => self.of_call(function, select, ctes),
                other => self.by_its_words(&other.to_string(), select, ctes),
            })
        });
        match found {
            Found::Yes(origin) | Found::Maybe(origin) => origin,
            Found::No => Origin::Unknown,
        }
    }

    fn of_literal(&self, text: &str) -> Origin {
        if self.invocation.is_in(text.trim_matches('\'')) { Origin::Clock } else { Origin::Constant }
    }

    fn of_call<'q>(&self, function: &'q Function, select: &'q Select, ctes: &Ctes<'q>) -> Origin {
        let name = function.name.to_string();
        let is_known = [CLOCKS, WITH_DATE_PART, PURE, PICKS].iter().any(|list| among(list, &name));
        let listed = match &function.args {
            _ if !is_known || function.over.is_some() || function.filter.is_some() => None,
            FunctionArguments::None => Some(&[][..]),
            FunctionArguments::List(list) => Some(list.args.as_slice()),
            FunctionArguments::Subquery(_) => None,
        };
        let Some(listed) = listed else { return self.by_its_words(&function.to_string(), select, ctes) };
        let mut parts = Vec::from_iter(among(CLOCKS, &name).then_some(Origin::Clock));
        for argument in listed {
            parts.push(match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Identifier(part)))
                    if parts.is_empty() && among(WITH_DATE_PART, &name) && among(DATE_PARTS, &part.value) =>
                {
                    Origin::Constant
                }
                FunctionArg::Unnamed(FunctionArgExpr::Expr(expression)) => self.of(expression, select, ctes),
                _ => Origin::Unknown,
            });
        }
        match combined(parts) {
            Origin::Clock => Origin::Clock,
            _ if among(PICKS, &name) => Origin::Total,
            origin => origin,
        }
    }

    /// For an expression that is not taken apart. It is never a clock.
    fn by_its_words<'q>(&self, text: &str, select: &'q Select, ctes: &Ctes<'q>) -> Origin {
        if sql_text::spans_rows(self.dialect, text) {
            return Origin::Total;
        }
        let is_total =
            |word: &String| matches!(self.in_from(None, select, ctes, word), Found::Yes(Origin::Total));
        if sql_text::words(self.dialect, text).iter().any(is_total) {
            Origin::Total
        } else {
            Origin::Computed
        }
    }
}

/// Of a value that is computed from these.
fn combined(parts: impl IntoIterator<Item = Origin>) -> Origin {
    let parts = Vec::from_iter(parts);
    if parts.contains(&Origin::Total) {
        Origin::Total
    } else if parts.contains(&Origin::Unknown) {
        Origin::Unknown
    } else if parts.iter().any(|part| !matches!(part, Origin::Clock | Origin::Constant)) {
        Origin::Computed
    } else if parts.contains(&Origin::Clock) {
        Origin::Clock
    } else {
        Origin::Constant
    }
}

/// Of a value that comes from one or the other. Which of two constants a row has is data.
fn either(first: Origin, second: Origin) -> Origin {
    if first == second && first != Origin::Constant {
        first
    } else {
        combined([first, second, Origin::Computed])
    }
}

/// Where the first branch of a union has a column, if no `*` comes before it.
fn position(mut body: &SetExpr, column: &str) -> Option<usize> {
    while let SetExpr::SetOperation { left, .. } = body {
        body = left;
    }
    let SetExpr::Select(select) = body else { return None };
    let place = select.projection.iter().position(|item| is_named(item, column))?;
    plain_expressions(&select.projection[..place]).map(|_| place)
}

fn plain_expressions(items: &[SelectItem]) -> Option<Vec<&Expr>> {
    let mut expressions = Vec::new();
    for item in items {
        let (SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }) = item else {
            return None;
        };
        expressions.push(expr);
    }
    Some(expressions)
}

fn is_named(item: &SelectItem, column: &str) -> bool {
    match item {
        SelectItem::ExprWithAlias { alias: name, .. } | SelectItem::UnnamedExpr(Expr::Identifier(name)) => {
            is(name, column)
        }
        SelectItem::UnnamedExpr(Expr::CompoundIdentifier(parts)) => {
            parts.last().is_some_and(|name| is(name, column))
        }
        _ => false,
    }
}

fn among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed.eq_ignore_ascii_case(word))
}
