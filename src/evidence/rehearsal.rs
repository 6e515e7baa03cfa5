//! Running a rebuild's own SQL against today's table, without writing anything.

use anyhow::{Context, Result};

use crate::guard::window::Window;
use crate::guard::{Rehearsal, Unit};
use crate::warehouse::{Column, ColumnKind, Dialect, Sql, Statement, Table, Warehouse, sql, sql_text};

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
    Keys(Statement),
}

/// An expression over today's table, and one over the rebuild.
type Pair = Vec<Sql>;

pub fn rehearse(warehouse: &mut Warehouse, plan: &Plan) -> Result<Rehearsal> {
    let dialect = warehouse.dialect;
    let is_ignored =
        |column: &Column| plan.ignored.is_some_and(|name| column.name.eq_ignore_ascii_case(name));
    let compared = plan.table.columns.iter().filter(|column| !is_ignored(column));
    let columns: Vec<Pair> = compared.filter_map(|column| plan.column_pair(dialect, &column.name)).collect();
    let (unit, parts) = plan.unit(dialect);
    let (is_at_stake, keys_at_stake) = match &plan.stake {
        Some(Stake::Rows(condition)) => (Some(condition.as_str()), None),
        Some(Stake::Keys(query)) if unit == Unit::Key => (Some("bg_stake.bg_found = 1"), Some(query)),
        _ => (None, None),
    };
    let (today_filter, rebuilt_filter) =
        plan.window_filters(dialect).unwrap_or((Sql("true".into()), Sql("true".into())));
    let statement = sql!(
        rehearse,
        table = plan.table.relation,
        query = Sql(sql_text::subquery(plan.sql)),
        key = plan.key,
        unit = parts,
        is_at_stake = Sql(is_at_stake.unwrap_or("false")),
        columns,
        keys_at_stake,
        today_filter,
        rebuilt_filter,
    );
    let rows = warehouse.run(statement).context("the rehearsal of the rebuild failed")?;
    let total = |column| rows.iter().next().map_or(Ok(0), |row| row.get::<u64>(column));
    let (fewer, changed_at_stake) = (total("all_fewer")?, total("all_changed_at_stake")?);
    let (vanished, vanished_at_stake) = match unit {
        // Without a key, only a smaller table shows that a row has vanished rather than changed.
        Unit::Row => (fewer, fewer.min(changed_at_stake)),
        _ => (total("all_vanished")?, total("all_vanished_at_stake")?),
    };
    Ok(Rehearsal {
        unit,
        rebuilt: total("all_rebuilt")?,
        vanished,
        changed: total("all_changed")?,
        fewer,
        at_stake: is_at_stake.and(Some((vanished_at_stake, changed_at_stake))),
        stake_is_complete: keys_at_stake.is_some(),
        examples: rows.iter().filter_map(|row| row.get("example").transpose()).collect::<Result<_>>()?,
        keeping: None,
    })
}

impl Plan<'_> {
    fn on_both_sides(&self, name: &str) -> Option<[&Column; 2]> {
        Some([self.table.column(name)?, Column::find(self.columns, name)?])
    }

    /// A column whose kind has changed is compared as a time, or else as text.
    fn column_pair(&self, dialect: Dialect, name: &str) -> Option<Pair> {
        let [today, rebuilt] = self.on_both_sides(name)?;
        let is_time = |column: &Column| {
            matches!(column.kind(), ColumnKind::Date | ColumnKind::Time | ColumnKind::ZonedTime)
        };
        let expression = |column: &Column| {
            if today.kind() == rebuilt.kind()
                && (today.kind() != ColumnKind::Other || today.has_type_of(rebuilt))
            {
                dialect.comparable(&column.quoted(), column)
            } else if is_time(today) && is_time(rebuilt) {
                dialect.utc(&column.quoted(), column.kind())
            } else {
                dialect.text(&dialect.comparable(&column.quoted(), column), column.kind())
            }
        };
        Some(vec![Sql(expression(today)), Sql(expression(rebuilt))])
    }

    fn unit(&self, dialect: Dialect) -> (Unit, Vec<Pair>) {
        let part = |part: &String| match sql_text::is_name(part) {
            true => self.column_pair(dialect, part),
            false => Some(vec![Sql(format!("({part})")); 2]),
        };
        if !self.key.is_empty()
            && let Some(key) = self.key.iter().map(part).collect()
        {
            return (Unit::Key, key);
        }
        let day = |column: &Column| {
            let time = dialect.utc(&column.quoted(), column.kind());
            Sql(dialect.text(&format!("cast({time} as date)"), ColumnKind::Date))
        };
        match self.event_time.and_then(|name| self.on_both_sides(name)) {
            Some(times) => (Unit::Day, vec![times.map(day).into()]),
            None => (Unit::Row, vec![vec![Sql("0".to_owned()); 2]]),
        }
    }

    fn window_filters(&self, dialect: Dialect) -> Option<(Sql, Sql)> {
        let Window { from, until } = self.window?;
        Some(
            self.on_both_sides(self.event_time?)?
                .map(|time| Sql(dialect.between(time, from, Some(until))))
                .into(),
        )
    }
}
