//! Comparing a table with what replaces it: a query, in a rehearsal, or the new table, in an audit.

use anyhow::Result;

use crate::guard::window::Window;
use crate::guard::{ChangedColumn, Comparison, Unit};
use crate::state::permits::KeySums;
use crate::state::windows::Windows;
use crate::warehouse::{Column, ColumnKind, Dialect, Sql, Statement, Table, Warehouse, sql, sql_text};

pub struct Sides<'a> {
    pub old: &'a Table,
    /// A table's name or a query in brackets, and the columns that it has.
    pub new: &'a str,
    pub new_columns: &'a [Column],
    /// Reading the new side twice costs less than comparing all its rows.
    pub is_large_table: bool,
    pub key: &'a [String],
    /// What the old side calls the key's columns, if it lacks them.
    pub former_key: &'a [String],
    pub event_time: Option<&'a str>,
    pub batch: Option<&'a Column>,
    /// The columns that every run rewrites.
    pub ignored: Vec<&'a str>,
    /// A column that was dropped while another was added may have been renamed, and is compared with it.
    pub follows_renames: bool,
    /// The only rows that a microbatch run replaces.
    pub window: Option<Window>,
    pub left_out: &'a Windows,
    pub stake: Option<Stake>,
    /// A condition that an old row is from a batch that has been reloaded.
    pub is_reloaded: Option<String>,
}

/// How to trace the old rows to the lost batches.
pub enum Stake {
    /// A condition on the table's own columns.
    Rows(String),
    /// A query for the keys, as `bg_k0` and so on.
    Keys(Statement),
}

/// An expression over the old side, and one over the new.
type Pair = Vec<Sql>;

/// Both sides as one list of rows, with the same column names.
struct Rows<'a> {
    unit: Unit,
    unit_parts: Vec<Pair>,
    /// The old and the new column behind each value.
    columns: Vec<[&'a Column; 2]>,
    statement: Statement,
}

impl<'a> Sides<'a> {
    pub fn compare(&self, warehouse: &mut Warehouse) -> Result<Comparison> {
        let mut rows = self.rows(warehouse.dialect);
        let unit = rows.unit;
        let mut comparison = Comparison { unit, ..Comparison::of_counts(0, 0) };
        comparison.stake_is_complete = unit == Unit::Key && matches!(self.stake, Some(Stake::Keys(_)));
        let has_stake = comparison.stake_is_complete || matches!(self.stake, Some(Stake::Rows(_)));
        comparison.at_stake = has_stake.then_some((0, 0));
        let mut all_new_rows = None;
        if self.is_large_table {
            let (new_rows, has_differences) = self.narrow(warehouse, &mut rows)?;
            if !has_differences {
                return Ok(Comparison { rebuilt: new_rows, ..comparison });
            }
            all_new_rows = Some(new_rows);
        }
        let Rows { unit_parts: parts, columns, statement, .. } = &rows;
        let values = Vec::from_iter(0..columns.len());
        let (sums, weight) = (Vec::from_iter(0..KeySums::COUNT), KeySums::WEIGHT);
        let answer =
            warehouse.run(sql!(compare_rows, rows = statement, unit = parts, values, sums, weight))?;
        let total = |column: &str| answer.iter().next().map_or(Ok(0), |row| row.get::<u64>(column));
        comparison.rebuilt = all_new_rows.unwrap_or(total("all_new")?);
        comparison.changed = total("all_changed")?;
        comparison.fewer = total("all_fewer")?;
        comparison.vanished = total("all_vanished")?;
        comparison.withdrawn = total("all_vanished_reloaded")?;
        // A rebuild that leaves one row for each key has only removed duplicates.
        if unit == Unit::Day || (unit == Unit::Key && total("most_rows_of_a_unit")? > 1) {
            comparison.thinned = comparison.fewer - comparison.vanished;
        }
        let mut at_stake = (total("all_vanished_at_stake")?, total("all_changed_at_stake")?);
        if unit == Unit::Row {
            // Without a key, only a smaller table shows that a row has vanished rather than changed.
            comparison.vanished = comparison.fewer;
            comparison.withdrawn = total("all_changed_reloaded")?;
            at_stake.0 = comparison.fewer.min(at_stake.1);
        } else {
            let rows = if comparison.thinned > 0 { "fewer" } else { "vanished" };
            let sums = sums.iter().map(|number| total(&format!("{rows}_sum{number}")));
            comparison.vanished_keys = Some(KeySums(sums.collect::<Result<_>>()?));
        }
        comparison.at_stake = has_stake.then_some(at_stake);
        comparison.examples =
            answer.iter().filter_map(|row| row.get("example").transpose()).collect::<Result<_>>()?;
        // Without a key, columns can be compared only between two sides of the same size.
        if comparison.changed > comparison.vanished && self.window.is_none() {
            comparison.changed_columns = self.name_changed_columns(warehouse, &rows)?;
        }
        Ok(comparison)
    }

    pub fn changed_columns(&self, warehouse: &mut Warehouse) -> Result<Vec<ChangedColumn>> {
        let rows = self.rows(warehouse.dialect);
        self.name_changed_columns(warehouse, &rows)
    }

    /// Hashes each side by batch, or else by key, and leaves in `rows` only the keys of the groups that differ.
    /// Returns how many rows the new side has, and whether any group differs.
    fn narrow(&self, warehouse: &mut Warehouse, rows: &mut Rows) -> Result<(u64, bool)> {
        let values = Vec::from_iter(0..rows.columns.len());
        let grouped_by = match rows.columns.iter().position(|[old, _]| Some(*old) == self.batch) {
            Some(place) => vec![Sql(format!("bg_value{place}"))],
            None if rows.unit == Unit::Row => {
                values.iter().map(|n| Sql(format!("bg_value{n}"))).chain([Sql("0".into())]).collect()
            }
            None => (0..rows.unit_parts.len()).map(|n| Sql(format!("bg_k{n}"))).collect(),
        };
        let (all, unit, bucket) = (&rows.statement, &rows.unit_parts, sql!(bucket, grouped_by));
        let (mut new_rows, mut differing_rows) = (0, 0);
        let mut buckets: Vec<u64> = Vec::new();
        for row in warehouse.run(sql!(hash_buckets, rows = all, unit, values, bucket))?.iter() {
            new_rows += row.get::<u64>("new_rows")?;
            if row.get("differs")? {
                differing_rows += row.get::<u64>("new_rows")?;
                buckets.push(row.get("bucket")?);
            }
        }
        if differing_rows * 2 <= new_rows {
            rows.statement =
                sql!(rows_of_buckets, rows = all, unit, bucket, buckets, has_unit = rows.unit != Unit::Row);
        }
        Ok((new_rows, !buckets.is_empty()))
    }

    fn name_changed_columns(&self, warehouse: &mut Warehouse, rows: &Rows) -> Result<Vec<ChangedColumn>> {
        let mut changed = Vec::new();
        let values = Vec::from_iter(0..rows.columns.len());
        let batch = rows
            .columns
            .iter()
            .position(|[old, _]| Some(*old) == self.batch)
            .map(|place| Sql(format!("bg_diff{place}")));
        let answer = warehouse.run(sql!(
            changed_columns,
            rows = rows.statement,
            unit = rows.unit_parts,
            values,
            batch
        ))?;
        let row = answer.only()?;
        for (place, [_, new]) in rows.columns.iter().enumerate() {
            // 1 where new data may be the cause, 2 where only a reload may, and 3 where the same rows give other values.
            let level = row.get::<Option<u64>>(&format!("change{place}"))?.unwrap_or(0);
            if level > 0 {
                let name = new.name.to_lowercase();
                let is_time = matches!(new.kind(), ColumnKind::Time | ColumnKind::ZonedTime);
                changed.push(ChangedColumn {
                    name,
                    in_same_batch: level >= 2,
                    may_be_data: level < 3 || is_time,
                });
            }
        }
        Ok(changed)
    }

    fn rows(&self, dialect: Dialect) -> Rows<'a> {
        let (unit, unit_parts) = self.unit(dialect);
        let columns = self.compared_columns();
        let (is_at_stake, keys_at_stake) = match &self.stake {
            Some(Stake::Rows(condition)) => (condition.as_str(), None),
            Some(Stake::Keys(query)) if unit == Unit::Key => ("bg_stake.bg_found = 1", Some(query)),
            _ => ("false", None),
        };
        let (old_filter, new_filter) =
            self.window_filters(dialect).unwrap_or((Sql("true".into()), Sql("true".into())));
        let statement = sql!(
            both_sides,
            old = self.old.relation,
            new = Sql(self.new),
            key = self.key,
            unit = unit_parts,
            columns = Vec::from_iter(columns.iter().map(|columns| pair(dialect, *columns))),
            is_at_stake = Sql(is_at_stake),
            is_reloaded = Sql(self.is_reloaded.as_deref().unwrap_or("false")),
            keys_at_stake,
            old_filter,
            new_filter,
        );
        Rows { unit, unit_parts, columns, statement }
    }

    /// The new columns that the old side lacks, less those that every run rewrites.
    pub fn added_columns(&self) -> Vec<&'a Column> {
        self.new_columns
            .iter()
            .filter(|new| self.old.column(&new.name).is_none() && !self.is_ignored(new))
            .collect()
    }

    pub fn is_ignored(&self, column: &Column) -> bool {
        self.ignored.iter().any(|name| column.name.eq_ignore_ascii_case(name.trim_matches('"')))
    }

    fn compared_columns(&self) -> Vec<[&'a Column; 2]> {
        let mut compared = Vec::new();
        let mut dropped = Vec::new();
        for old in self.old.columns.iter().filter(|old| !self.is_ignored(old)) {
            match Column::find(self.new_columns, &old.name) {
                Some(new) => compared.push([old, new]),
                None => dropped.push(old),
            }
        }
        let added = self.added_columns();
        if self.follows_renames && dropped.len() == added.len() {
            compared.extend(dropped.into_iter().zip(added).map(<[_; 2]>::from));
        } else if self.follows_renames {
            // Any of the new ones may be any of the old, so none can show that nothing was lost.
            compared.extend(dropped.iter().flat_map(|old| added.iter().map(move |new| [*old, *new])));
        }
        compared
    }

    fn on_both_sides(&self, name: &str) -> Option<[&'a Column; 2]> {
        Some([self.old.column(name)?, Column::find(self.new_columns, name)?])
    }

    fn unit(&self, dialect: Dialect) -> (Unit, Vec<Pair>) {
        let renamed = |place: usize, new: &str| {
            if self.former_key.len() != self.key.len() {
                return None;
            }
            let old = &self.former_key[place];
            Some([self.old.column(old)?, Column::find(self.new_columns, new)?])
        };
        let part = |(place, part): (usize, &String)| match sql_text::is_name(part) {
            true => Some(pair(dialect, self.on_both_sides(part).or_else(|| renamed(place, part))?)),
            false => Some(vec![Sql(format!("({part})")); 2]),
        };
        if !self.key.is_empty()
            && let Some(key) = self.key.iter().enumerate().map(part).collect()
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
        let times = self.on_both_sides(self.event_time?)?;
        Some(times.map(|time| in_windows(dialect, time, self.window, self.left_out)).into())
    }
}

/// A condition that `time` is in `window`, if there is one, and in none of `left_out`.
pub fn in_windows(dialect: Dialect, time: &Column, window: Option<Window>, left_out: &Windows) -> Sql {
    let mut condition = match window {
        Some(Window { from, until }) => dialect.between(time, from, Some(until)),
        None => "true".to_owned(),
    };
    for &(from, until) in left_out.ranges() {
        condition += &format!(" and not coalesce({}, false)", dialect.between(time, from, Some(until)));
    }
    Sql(condition)
}

/// A column whose kind has changed is compared as a time, or else as text.
fn pair(dialect: Dialect, [old, new]: [&Column; 2]) -> Pair {
    let expression = |column: &Column| {
        if old.kind() == new.kind() && (old.kind() != ColumnKind::Other || old.has_type_of(new)) {
            dialect.comparable(&column.quoted(), column)
        } else if old.kind().is_time() && new.kind().is_time() {
            dialect.utc(&column.quoted(), column.kind())
        } else {
            dialect.text(&dialect.comparable(&column.quoted(), column), column.kind())
        }
    };
    vec![Sql(expression(old)), Sql(expression(new))]
}
