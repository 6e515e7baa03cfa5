//! Which source column a model's column is, followed through its SQL and that of the models on the way.
//!
//! It goes by their files, so that it needs no dbt and gives one answer offline, in `check` and in a run.

use std::cell::Cell;
use std::collections::BTreeSet;

use sqlparser::ast::{
    Cte, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, JoinConstraint, JoinOperator, Query,
    Select, SelectItem, SelectItemQualifiedWildcardKind, SetExpr, Statement, TableFactor,
    WildcardAdditionalOptions,
};
use sqlparser::parser::Parser;

use super::lineage::Lineage;
use super::outline_sql::{self, UNKNOWN};
use super::{BronzeTable, Node};
use crate::warehouse::Dialect;
use crate::warehouse::sql_names::{is, name_of};

/// What a surrogate key is made with.
const KEY_FUNCTIONS: [&str; 8] = ["md5", "sha1", "sha2", "sha256", "hash", "concat", "concat_ws", "coalesce"];
/// A chain of joined CTEs can have more paths than could ever be walked.
const MAX_STEPS: u32 = 400;

/// A source's label, and its column in lower case.
type SourceColumn = (String, String);

#[derive(Clone, Debug, PartialEq)]
enum Origin {
    /// As it is, or cast.
    Copy(SourceColumn),
    /// These columns, hashed or strung together.
    Surrogate(BTreeSet<SourceColumn>),
    Computed,
    /// The file does not show it.
    Unknown,
}

/// Whether a relation has a column. Only the warehouse could tell for a table.
enum Found {
    Yes(Origin),
    Maybe(Origin),
    No,
}

pub struct Origins<'p> {
    dialect: Dialect,
    /// The model, and then those between it and its sources. `None` where the SQL cannot be read.
    models: Vec<(&'p Node, Option<Box<Query>>)>,
    steps: Cell<u32>,
    /// How many casts the last column was followed through.
    casts: Cell<u32>,
    /// While set, any formula counts as a surrogate of the columns in it.
    follows_any_formula: Cell<bool>,
}

impl<'p> Origins<'p> {
    pub fn new(dialect: Dialect, model: &'p Node, lineage: &Lineage<'p>) -> Self {
        let parse = |node: &'p Node| {
            let sql = outline_sql::of(&node.reads.code);
            let mut statements = Parser::parse_sql(dialect.capabilities().grammar, &sql).unwrap_or_default();
            match statements.pop() {
                Some(Statement::Query(query)) => (node, Some(query)),
                _ => (node, None),
            }
        };
        let nodes = std::iter::once(model).chain(lineage.between.iter().copied());
        Self {
            dialect,
            models: nodes.map(parse).collect(),
            steps: Cell::new(0),
            casts: Cell::new(0),
            follows_any_formula: Cell::new(false),
        }
    }

    /// Whether the model's column `name` is this column of `source`. `None` where its files do not show.
    pub fn is_copy(&self, name: &str, source: &BronzeTable, column: &str) -> Option<bool> {
        match self.origin(0, name) {
            Origin::Unknown => None,
            origin => Some(origin == Origin::Copy(source_column(source, column))),
        }
    }

    /// Whether the model's column `name` is worked out from `source`'s alone. `None` likewise.
    pub fn is_made_of(&self, name: &str, source: &BronzeTable) -> Option<bool> {
        self.follows_any_formula.set(true);
        let origin = surrogate([self.origin(0, name)]);
        self.follows_any_formula.set(false);
        match origin {
            Origin::Unknown => None,
            Origin::Surrogate(parts) => {
                Some(!parts.is_empty() && parts.iter().all(|(label, _)| *label == source.name))
            }
            _ => Some(false),
        }
    }

    /// As [`Self::is_copy`], through one cast at most, so that the two columns' types show what became of a value.
    pub fn is_plain_copy(&self, name: &str, source: &BronzeTable, column: &str) -> bool {
        self.is_copy(name, source, column) == Some(true) && self.casts.get() <= 1
    }

    /// Whether that column has this name in the model, or anywhere on the way.
    pub fn is_called(&self, name: &str, source: &BronzeTable, column: &str) -> bool {
        let copy = Origin::Copy(source_column(source, column));
        (0..self.models.len()).any(|place| self.origin(place, name) == copy)
    }

    /// As [`Self::is_called`], where nothing on the way has cast it, as to a date.
    pub fn is_uncast_on_the_way(&self, name: &str, source: &BronzeTable, column: &str) -> bool {
        let copy = Origin::Copy(source_column(source, column));
        (0..self.models.len()).any(|place| self.origin(place, name) == copy && self.casts.get() == 0)
    }

    /// Whether the model's `unique_key` is made of all of the source's `bronze_key`, and of nothing else.
    /// A model that does not replace a key's whole row is not: it has values that the source has overwritten.
    pub fn is_keyed_by(&self, source: &BronzeTable) -> bool {
        let model = self.models[0].0;
        if model.appends() || model.merges_in_part() || super::model_code::skips_known_keys(&model.reads.code)
        {
            return false;
        }
        let key = self.models[0].0.key();
        let wanted = source.settings.key.iter().map(|column| source_column(source, column)).collect();
        surrogate(key.iter().map(|part| self.origin(0, part))) == Origin::Surrogate(wanted)
    }

    /// The columns of `source` that the model's `unique_key` is made of, in whole or in part.
    pub fn key_columns(&self, source: &BronzeTable) -> BTreeSet<String> {
        let parts = self.models[0].0.key().into_iter().map(|part| match self.origin(0, &part) {
            Origin::Copy(column) => BTreeSet::from([column]),
            Origin::Surrogate(columns) => columns,
            Origin::Computed | Origin::Unknown => BTreeSet::new(),
        });
        parts.flatten().filter(|(label, _)| *label == source.name).map(|(_, column)| column).collect()
    }

    /// Whether the model has a `unique_key`, and that is surely made of other inputs' columns.
    pub fn has_key_from_elsewhere(&self, source: &BronzeTable) -> bool {
        let key = self.models[0].0.key();
        let is_followed =
            |part: &String| matches!(self.origin(0, part), Origin::Copy(_) | Origin::Surrogate(_));
        !key.is_empty() && key.iter().all(is_followed) && self.key_columns(source).is_empty()
    }

    /// Whether the model's `unique_key` is made of those columns alone.
    pub fn has_key_of(&self, source: &BronzeTable) -> bool {
        let key = self.models[0].0.key();
        let wanted = self.key_columns(source).iter().map(|column| source_column(source, column)).collect();
        surrogate(key.iter().map(|part| self.origin(0, part))) == Origin::Surrogate(wanted)
    }

    /// False only where the model surely does not give it.
    pub fn has_column(&self, name: &str) -> bool {
        self.steps.set(0);
        !matches!(self.in_model(0, &name.to_lowercase()), Found::No)
    }

    /// Whether the model's joins take in `source` no more than once.
    pub fn reads_once(&self, source: &BronzeTable) -> bool {
        self.steps.set(0);
        self.models[0].1.as_ref().is_some_and(|query| self.scans(query, &[], &source.name) <= 1)
    }

    /// No column is followed through a union or a nested join, so those count for nothing.
    fn scans(&self, query: &Query, outer: &[&Cte], source: &str) -> u32 {
        self.steps.set(self.steps.get() + 1);
        let mut ctes = outer.to_vec();
        ctes.extend(query.with.iter().flat_map(|with| &with.cte_tables));
        let select = match &*query.body {
            _ if self.steps.get() > MAX_STEPS => return MAX_STEPS,
            SetExpr::Select(select) => select,
            SetExpr::Query(inner) => return self.scans(inner, &ctes, source),
            _ => return 0,
        };
        let of_name = |name: &Ident| {
            if let Some(place) = ctes.iter().rposition(|cte| is(name, &cte.alias.name.value)) {
                return self.scans(&ctes[place].query, &ctes[..place], source);
            }
            let label = outline_sql::label_in(&name.value);
            let models = self.models[1..].iter().filter(|(node, _)| Some(node.name.as_str()) == label);
            let through = models.filter_map(|(_, query)| Some(self.scans(query.as_ref()?, &[], source)));
            u32::from(label == Some(source)) + through.sum::<u32>()
        };
        let relations = select.from.iter().flat_map(|from| {
            std::iter::once(&from.relation).chain(from.joins.iter().map(|join| &join.relation))
        });
        relations
            .map(|relation| match relation {
                TableFactor::Derived { subquery, .. } => self.scans(subquery, &ctes, source),
                TableFactor::Table { name, .. } => name.0[0].as_ident().map_or(0, of_name),
                _ => 0,
            })
            .sum()
    }

    fn origin(&self, place: usize, column: &str) -> Origin {
        self.steps.set(0);
        self.casts.set(0);
        match self.in_model(place, &column.trim().trim_matches('"').to_lowercase()) {
            Found::Yes(origin) | Found::Maybe(origin) => origin,
            Found::No => Origin::Computed,
        }
    }

    fn in_model(&self, place: usize, column: &str) -> Found {
        match &self.models[place].1 {
            Some(query) => self.in_query(query, &[], column),
            None => Found::Maybe(Origin::Unknown),
        }
    }

    fn in_query(&self, query: &Query, outer: &[&Cte], column: &str) -> Found {
        self.steps.set(self.steps.get() + 1);
        let mut ctes = outer.to_vec();
        ctes.extend(query.with.iter().flat_map(|with| &with.cte_tables));
        match &*query.body {
            _ if self.steps.get() > MAX_STEPS => Found::Yes(Origin::Unknown),
            SetExpr::Select(select) => {
                one_of(select.projection.iter().map(|item| self.in_item(item, select, &ctes, column)))
            }
            SetExpr::Query(inner) => self.in_query(inner, &ctes, column),
            _ => Found::Maybe(Origin::Unknown),
        }
    }

    fn in_item(&self, item: &SelectItem, select: &Select, ctes: &[&Cte], column: &str) -> Found {
        let (name, expression) = match item {
            SelectItem::Wildcard(options) => return self.in_wildcard(None, options, select, ctes, column),
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), options) => {
                let table = table.0.last().and_then(|part| part.as_ident());
                return self.in_wildcard(table, options, select, ctes, column);
            }
            SelectItem::ExprWithAlias { expr, alias } => (Some(alias), expr),
            SelectItem::UnnamedExpr(expr @ Expr::Identifier(name)) => (Some(name), expr),
            SelectItem::UnnamedExpr(expr @ Expr::CompoundIdentifier(parts)) => (parts.last(), expr),
            _ => return Found::No,
        };
        match name {
            Some(name) if is(name, UNKNOWN) => Found::Maybe(Origin::Unknown),
            Some(name) if is(name, column) => Found::Yes(self.of(expression, select, ctes)),
            _ => Found::No,
        }
    }

    fn in_wildcard(
        &self,
        table: Option<&Ident>,
        options: &WildcardAdditionalOptions,
        select: &Select,
        ctes: &[&Cte],
        column: &str,
    ) -> Found {
        use sqlparser::ast::RenameSelectItem::{Multiple, Single};
        let renames = match &options.opt_rename {
            Some(Single(rename)) => std::slice::from_ref(rename),
            Some(Multiple(renames)) => renames,
            None => &[],
        };
        if let Some(rename) = renames.iter().find(|rename| is(&rename.alias, column)) {
            return self.in_from(table, select, ctes, &rename.ident.value.to_lowercase());
        }
        for replaced in options.opt_replace.iter().flat_map(|replace| &replace.items) {
            if is(&replaced.column_name, column) {
                return Found::Yes(self.of(&replaced.expr, select, ctes));
            }
        }
        // What is left of the options names the columns that the wildcard does not give.
        let text = options.to_string().replace('"', "").to_lowercase();
        if options.opt_replace.is_none() && crate::warehouse::sql_text::names(self.dialect, &text, column) {
            return Found::No;
        }
        self.in_from(table, select, ctes, column)
    }

    fn in_from(&self, table: Option<&Ident>, select: &Select, ctes: &[&Cte], column: &str) -> Found {
        let mut relations = Vec::new();
        for from in &select.from {
            relations.push(&from.relation);
            let joins = from
                .joins
                .iter()
                .filter(|join| table.is_some() || !is_joined_on(&join.join_operator, column));
            relations.extend(joins.map(|join| &join.relation));
        }
        if let Some(table) = table {
            relations.retain(|relation| name_of(relation).is_some_and(|name| is(name, &table.value)));
        }
        one_of(relations.into_iter().map(|relation| self.in_relation(relation, ctes, column)))
    }

    fn in_relation(&self, relation: &TableFactor, ctes: &[&Cte], column: &str) -> Found {
        let unknown = Found::Maybe(Origin::Unknown);
        let name = match relation {
            TableFactor::Table { alias: Some(alias), .. }
            | TableFactor::Derived { alias: Some(alias), .. }
                if !alias.columns.is_empty() =>
            {
                return unknown;
            }
            TableFactor::Derived { subquery, .. } => return self.in_query(subquery, ctes, column),
            TableFactor::Table { name, .. } if name.0.len() == 1 => name.0[0].as_ident(),
            _ => None,
        };
        let Some(name) = name else { return unknown };
        if let Some(place) = ctes.iter().rposition(|cte| is(name, &cte.alias.name.value)) {
            let is_plain = ctes[place].alias.columns.is_empty();
            return if is_plain {
                self.in_query(&ctes[place].query, &ctes[..place], column)
            } else {
                unknown
            };
        }
        let Some(label) = outline_sql::label_in(&name.value) else { return unknown };
        if label.contains('.') {
            return Found::Maybe(Origin::Copy((label.to_owned(), column.to_owned())));
        }
        match Vec::from_iter((1..self.models.len()).filter(|place| self.models[*place].0.name == label))[..] {
            [] => Found::Maybe(Origin::Computed),
            [place] => self.in_model(place, column),
            _ => unknown,
        }
    }

    fn of(&self, expression: &Expr, select: &Select, ctes: &[&Cte]) -> Origin {
        let of = |inner: &Expr| self.of(inner, select, ctes);
        let is_any = self.follows_any_formula.get();
        let found = match expression {
            Expr::Identifier(name) if is(name, UNKNOWN) => return Origin::Unknown,
            Expr::Identifier(name) => self.in_from(None, select, ctes, &name.value.to_lowercase()),
            Expr::CompoundIdentifier(parts) => match parts.as_slice() {
                [table, name] => self.in_from(Some(table), select, ctes, &name.value.to_lowercase()),
                _ => return Origin::Unknown,
            },
            Expr::Nested(inner) => return of(inner),
            Expr::Cast { expr: inner, .. } => {
                self.casts.set(self.casts.get() + 1);
                return of(inner);
            }
            Expr::Value(_) => return surrogate([]),
            Expr::BinaryOp { left, op, right } if op.to_string() == "||" => {
                return surrogate([of(left), of(right)]);
            }
            Expr::BinaryOp { left, right, .. } if is_any => return surrogate([of(left), of(right)]),
            Expr::Trim { expr: inner, .. }
            | Expr::Substring { expr: inner, .. }
            | Expr::IsNull(inner)
            | Expr::IsNotNull(inner)
                if is_any =>
            {
                return of(inner);
            }
            Expr::Case { operand, conditions, else_result, .. } if is_any => {
                let branches = conditions.iter().flat_map(|when| [&when.condition, &when.result]);
                return surrogate(
                    operand.iter().chain(else_result).map(|part| &**part).chain(branches).map(of),
                );
            }
            Expr::Function(call)
                if (is_any && call.over.is_none())
                    || KEY_FUNCTIONS.contains(&&*call.name.to_string().to_lowercase()) =>
            {
                let FunctionArguments::List(list) = &call.args else { return Origin::Computed };
                return surrogate(list.args.iter().map(|argument| match argument {
                    FunctionArg::Unnamed(FunctionArgExpr::Expr(part)) => of(part),
                    _ => Origin::Computed,
                }));
            }
            _ => return Origin::Computed,
        };
        match found {
            Found::Yes(origin) | Found::Maybe(origin) => origin,
            Found::No => Origin::Unknown,
        }
    }
}

fn source_column(source: &BronzeTable, column: &str) -> SourceColumn {
    (source.name.clone(), column.trim_matches('"').to_lowercase())
}

fn surrogate(parts: impl IntoIterator<Item = Origin>) -> Origin {
    let mut columns = BTreeSet::new();
    for part in parts {
        match part {
            Origin::Copy(column) => drop(columns.insert(column)),
            Origin::Surrogate(more) => columns.extend(more),
            Origin::Computed | Origin::Unknown => return part,
        }
    }
    Origin::Surrogate(columns)
}

/// A query that runs has each column once, so one that is sure to be there rules the others out.
fn one_of(candidates: impl Iterator<Item = Found>) -> Found {
    let mut possible = Vec::new();
    for found in candidates {
        match found {
            Found::Yes(_) => return found,
            Found::Maybe(origin) => possible.push(origin),
            Found::No => {}
        }
    }
    match possible.pop() {
        None => Found::No,
        Some(only) if possible.is_empty() => Found::Maybe(only),
        Some(_) => Found::Maybe(Origin::Unknown),
    }
}

/// After `using (column)`, an inner or left join gives the left side's.
fn is_joined_on(join: &JoinOperator, column: &str) -> bool {
    use JoinOperator::{Inner, Join, Left, LeftOuter};
    let (Join(how) | Inner(how) | Left(how) | LeftOuter(how)) = join else { return false };
    let JoinConstraint::Using(names) = how else { return false };
    names.iter().any(|name| name.to_string().trim_matches('"').eq_ignore_ascii_case(column))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::project::{Bronze, Strategy};
    use crate::warehouse::Relation;

    const STAGING: &str = "with source as (select * from {{ source('shop', 'orders') }}), renamed as (
        select cast(id as {{ dbt.type_int() }}) as order_id, customer as customer_id, synced as loaded_at from source
        ) select * from renamed";

    fn with_origins<T>(key: &str, code: &str, ask: impl Fn(&Origins, &BronzeTable) -> T) -> [T; 2] {
        let node = |name: &str, code: &str| -> Node {
            serde_json::from_value(json!({"name": name, "raw_code": code, "config": {"unique_key": key}}))
                .unwrap()
        };
        let code =
            code.replace("ORDERS", "{{ source('shop', 'orders') }}").replace("STAGED", "{{ ref('staged') }}");
        let (model, staged) = (node("model", &code), node("staged", STAGING));
        Dialect::ALL.map(|dialect| {
            let source = BronzeTable {
                unique_id: String::new(),
                name: "shop.orders".to_owned(),
                relation: Relation::parse("a.b.c", dialect).unwrap(),
                settings: Bronze { key: vec!["ID".to_owned()], ..Bronze::with_strategy(Strategy::Upsert) },
            };
            ask(
                &Origins::new(dialect, &model, &Lineage { between: vec![&staged], ..Lineage::default() }),
                &source,
            )
        })
    }

    #[test]
    fn a_model_is_keyed_by_the_source_key_under_any_name() {
        for (key, code, expected) in [
            (
                "id",
                "{{ config(a=1) }} select * from ORDERS {% if is_incremental() %} where x > 1 {% endif %}",
                true,
            ),
            ("id", "select * from {{ bronzeguard.read(source('shop', 'orders'), by='id') }}", true),
            ("order_id", "select *, now() as seen from STAGED", true),
            ("n", "select o.order_id as n from STAGED o left join {{ ref('x') }} x on true", true),
            ("order_id", "select * from STAGED join {{ ref('x') }} using (order_id)", true),
            ("k", "select {{ dbt_utils.generate_surrogate_key(['order_id']) }} as k, * from STAGED", true),
            ("k", "select md5(id::varchar || synced) as k, * from ORDERS", false),
            ("id, synced", "select * from ORDERS", false),
            ("customer_id", "select customer_id, count(*) from STAGED group by 1", false),
            ("id", "select customer as id from ORDERS", false),
            ("id", "select c.id from ORDERS o join {{ source('shop', 'customers') }} c on true", false),
            ("id", "select id from ORDERS, {{ source('shop', 'customers') }}", false),
            ("id", "select id % 10 as id from ORDERS", false),
            ("id", "select * replace (customer as id) from ORDERS", false),
            ("id", "select id from ORDERS union all select 0", false),
            ("id", "{{ whole_model() }}", false),
            ("", "select * from ORDERS", false),
            ("id", "select * from ORDERS where id not in (select id from {{ this }})", false),
            (
                "id",
                "select * from ORDERS o where not exists (select 1 from {{this}} t where t.id = o.id)",
                false,
            ),
        ] {
            assert_eq!(
                with_origins(key, code, |origins, source| origins.is_keyed_by(source)),
                [expected; 2],
                "{code}"
            );
        }
    }

    #[test]
    fn a_join_of_a_source_with_itself_reads_it_twice() {
        for (code, expected) in [
            ("select * from STAGED join {{ ref('x') }} using (id) where id in (select id from ORDERS)", true),
            ("select * from STAGED join ORDERS on true", false),
            ("with o as (select * from ORDERS) select * from o, (select * from o) as p", false),
        ] {
            assert_eq!(
                with_origins("", code, |origins, source| origins.reads_once(source)),
                [expected; 2],
                "{code}"
            );
        }
    }

    #[test]
    fn a_column_of_the_same_name_may_be_another() {
        for (code, expected) in [
            ("select * from STAGED", Some(true)),
            ("select current_timestamp as loaded_at from STAGED", Some(false)),
            ("select * exclude (loaded_at) from STAGED", Some(false)),
            ("select {{ dbt_utils.star(ref('staged')) }} from STAGED", None),
        ] {
            let found =
                with_origins("", code, |origins, source| origins.is_copy("loaded_at", source, "synced"));
            assert_eq!(found, [expected; 2], "{code}");
        }
    }
}
