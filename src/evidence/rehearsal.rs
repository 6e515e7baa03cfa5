//! Running a rebuild's own SQL against today's table, without writing anything.

use anyhow::{Context, Result};

use crate::guard::trigger::Window;
use crate::guard::{Rehearsal, Unit};
use crate::warehouse::sql_text::{self, each};
use crate::warehouse::{Column, ColumnKind, Dialect, Table, Warehouse};

const EXAMPLES: usize = 5;

pub struct Plan<'a> {
    pub table: &'a Table,
    /// The from-scratch SQL, and the columns it gives.
    pub sql: &'a str,
    pub columns: &'a [Column],
    pub key: &'a [String],
    pub event_time: Option<&'a str>,
    /// A column that every run rewrites, such as the time of the last update.
    pub ignored: Option<&'a str>,
    /// The only rows that a microbatch run replaces.
    pub window: Option<Window>,
    pub stake: Option<Stake>,
}

/// How to trace today's rows to the lost batches.
pub enum Stake {
    /// A condition on the table's own columns.
    Rows(String),
    /// A query for the keys, as `bg_k0` and so on.
    Keys(String),
}

/// One expression for each side of the comparison.
struct Pair {
    today: String,
    rebuilt: String,
}

pub fn rehearse(warehouse: &mut Warehouse, plan: &Plan) -> Result<Rehearsal> {
    let dialect = warehouse.dialect;
    let shared = plan
        .table
        .columns
        .iter()
        .filter(|column| !plan.ignored.is_some_and(|name| column.name.eq_ignore_ascii_case(name)));
    let values: Vec<Pair> = shared.filter_map(|column| plan.column_pair(dialect, &column.name)).collect();
    let (unit, keys) = plan.units(dialect);
    let by_key_ledger = unit == Unit::Key && matches!(plan.stake, Some(Stake::Keys(_)));
    let (stake, stake_join) = match &plan.stake {
        Some(Stake::Rows(condition)) => (Some(condition.clone()), String::new()),
        Some(Stake::Keys(query)) if by_key_ledger => {
            let on = each(keys.len(), " and ", |n| {
                format!("bg_stake.bg_k{n} is not distinct from ({})", plan.key[n])
            });
            let join = format!(
                "left join (select distinct *, 1 as bg_found from ({query}) as bg_keys) as bg_stake on {on}"
            );
            (Some("bg_stake.bg_found = 1".to_owned()), join)
        }
        _ => (None, String::new()),
    };
    let side = |pick: fn(&Pair) -> &String| {
        let keys = keys.iter().enumerate().map(|(n, pair)| format!("{} as bg_key{n}", pick(pair)));
        let values = values.iter().enumerate().map(|(n, pair)| format!("{} as bg_value{n}", pick(pair)));
        keys.chain(values).collect::<Vec<_>>().join(", ")
    };
    let key_names = each(keys.len(), ", ", |n| format!("bg_key{n}"));
    let value_names = each(values.len(), "", |n| format!(", bg_value{n}"));
    let example =
        each(keys.len(), " || ', ' || ", |n| format!("coalesce(cast(bg_key{n} as varchar), 'null')"));
    let (today_filter, rebuilt_filter) = plan.window_filters(dialect);
    let sql = format!(
        "with bg_sides as (
             select {today}, 1 as bg_today, 0 as bg_rebuilt, case when {stake} then 1 else 0 end as bg_at_stake
             from {table} as bg_table {stake_join} where {today_filter}
             union all
             select {rebuilt}, 0, 1, 0 from {model} as bg_model where {rebuilt_filter}
         ), bg_rows as (
             select {key_names}, sum(bg_today) as n_today, sum(bg_rebuilt) as n_rebuilt, sum(bg_at_stake) as n_at_stake
             from bg_sides group by {key_names}{value_names}
         ), bg_keys as (
             select {key_names}, sum(n_rebuilt) as rebuilt,
                    case when sum(n_rebuilt) = 0 then sum(n_today) else 0 end as vanished,
                    sum(greatest(n_today - n_rebuilt, 0)) as changed,
                    greatest(sum(n_today) - sum(n_rebuilt), 0) as fewer,
                    case when sum(n_rebuilt) = 0 then sum(n_at_stake) else 0 end as vanished_at_stake,
                    sum(least(n_at_stake, greatest(n_today - n_rebuilt, 0))) as changed_at_stake
             from bg_rows group by {key_names}
         )
         select case when vanished > 0 then {example} end as example_key,
                sum(rebuilt) over () as all_rebuilt, sum(vanished) over () as all_vanished,
                sum(changed) over () as all_changed, sum(fewer) over () as all_fewer,
                sum(vanished_at_stake) over () as all_vanished_at_stake,
                sum(changed_at_stake) over () as all_changed_at_stake
         from bg_keys order by case when vanished > 0 then 0 else 1 end, {key_names} limit {EXAMPLES}",
        today = side(|pair| &pair.today),
        rebuilt = side(|pair| &pair.rebuilt),
        stake = stake.as_deref().unwrap_or("false"),
        table = plan.table.relation,
        model = sql_text::subquery(plan.sql),
    );
    let rows = warehouse.run(&sql).context("the rehearsal of the rebuild failed")?;
    let total = |column| rows.iter().next().map_or(Ok(0), |row| row.number(column));
    let changed = total(3)?;
    let changed_at_stake = total(6)?;
    let fewer = total(4)?;
    // Without a key, only a smaller table shows that a row has vanished rather than changed.
    let (vanished, vanished_at_stake) =
        if unit == Unit::Row { (fewer, fewer.min(changed_at_stake)) } else { (total(2)?, total(5)?) };
    Ok(Rehearsal {
        unit,
        rebuilt: total(1)?,
        vanished,
        changed,
        fewer,
        at_stake: stake.map(|_| (vanished_at_stake, changed_at_stake)),
        stake_is_complete: by_key_ledger,
        examples: rows.iter().filter_map(|row| row.optional(0)).map(str::to_owned).collect(),
        keeping: None,
    })
}

impl Plan<'_> {
    /// A column that both sides have. One whose kind has changed is compared as a time, or else as text.
    fn column_pair(&self, dialect: Dialect, name: &str) -> Option<Pair> {
        let (today, rebuilt) = (self.table.column(name)?, Column::find(self.columns, name)?);
        let alike = today.kind() == rebuilt.kind()
            && (today.kind() != ColumnKind::Other || today.has_type_of(rebuilt));
        let is_time = |column: &Column| {
            matches!(column.kind(), ColumnKind::Date | ColumnKind::Time | ColumnKind::ZonedTime)
        };
        let expression = |column: &Column| match () {
            () if alike => dialect.comparable(&column.quoted(), column),
            () if is_time(today) && is_time(rebuilt) => dialect.utc(&column.quoted(), column.kind()),
            () => dialect.text(&dialect.comparable(&column.quoted(), column), column.kind()),
        };
        Some(Pair { today: expression(today), rebuilt: expression(rebuilt) })
    }

    fn units(&self, dialect: Dialect) -> (Unit, Vec<Pair>) {
        let part = |part: &String| match sql_text::is_name(part) {
            true => self.column_pair(dialect, part),
            false => Some(Pair { today: format!("({part})"), rebuilt: format!("({part})") }),
        };
        if let Some(keys) =
            self.key.iter().map(part).collect::<Option<Vec<_>>>().filter(|keys| !keys.is_empty())
        {
            return (Unit::Key, keys);
        }
        let day = |time: String| dialect.text(&format!("cast({time} as date)"), ColumnKind::Date);
        match self.event_times(dialect) {
            Some(times) => (Unit::Day, vec![Pair { today: day(times.today), rebuilt: day(times.rebuilt) }]),
            None => (Unit::Row, vec![Pair { today: "0".to_owned(), rebuilt: "0".to_owned() }]),
        }
    }

    fn event_times(&self, dialect: Dialect) -> Option<Pair> {
        let name = self.event_time?;
        let utc = |column: &Column| dialect.utc(&column.quoted(), column.kind());
        Some(Pair { today: utc(self.table.column(name)?), rebuilt: utc(Column::find(self.columns, name)?) })
    }

    fn window_filters(&self, dialect: Dialect) -> (String, String) {
        let within = |columns| {
            let (window, column) = self.window.zip(Column::find(columns, self.event_time?))?;
            Some(dialect.between(column, window.from, Some(window.until)))
        };
        within(&self.table.columns)
            .zip(within(self.columns))
            .unwrap_or(("true".to_owned(), "true".to_owned()))
    }
}
