//! The SQL for the batch of a row, and for the rows of some batches. It is written here and nowhere else.
//!
//! A row's **value** is what a key ledger stores as `bg_batch`. A batch's **id** is text, as in the batch ledger.
//!
//! | Batching | Value | Id |
//! |---|---|---|
//! | A column | The column | The value as text |
//! | Periods | The start of the period, in UTC | `2026-01-31T09` |
//! | Upserts | The row's `bronze_key`, as text | `(all)` |

use jiff::Timestamp;

use super::batches::{BatchColumns, Batching};
use super::long_lists::MOST_LISTED;
use crate::project::batches::{ALL_ROWS, NO_BATCH};
use crate::project::periods::{self, Grain, Period};
use crate::warehouse::{Column, ColumnKind, parts};

/// With more gaps than this between periods, one range covers them all, and a list picks them out.
const MOST_RANGES: usize = 50;

impl BatchColumns {
    /// The value of a row.
    pub fn value(&self) -> String {
        let Batching::Upserts(key) = &self.batching else { return self.value_of(&self.batch.quoted()) };
        let text = |column: &Column| self.dialect.text(&column.quoted(), column.kind());
        if let [only] = key.as_slice() {
            return text(only);
        }
        // The lengths tell ('a', 'bc') from ('ab', 'c').
        let parts =
            key.iter().map(text).map(|part| format!("cast(length({part}) as varchar) || ':' || {part}"));
        format!("({})", parts.collect::<Vec<_>>().join(" || "))
    }

    /// The value of a row that has `expression` in the column [`Self::batch`].
    pub fn value_of(&self, expression: &str) -> String {
        match self.batching {
            Batching::Periods(grain) => self.period_at(grain, &self.time_in(expression, &self.batch)),
            _ => expression.to_owned(),
        }
    }

    /// The value of the period that has this UTC `time`.
    pub fn period_at(&self, grain: Grain, time: &str) -> String {
        format!("cast(date_trunc('{}', {time}) as {})", grain.name(), self.dialect.capabilities().time_type)
    }

    /// The id of the batch with this `value`.
    pub fn id(&self, value: &str) -> String {
        match self.batching {
            Batching::Column => self.dialect.text(value, self.batch.kind()),
            Batching::Periods(grain) => period_id(grain, &self.dialect.text(value, ColumnKind::Time)),
            Batching::Upserts(_) => self.dialect.literal(ALL_ROWS),
        }
    }

    /// The id of a row's batch.
    pub fn row_id(&self) -> String {
        self.id(&self.value())
    }

    /// The value of the batch with this id. `column_type` is the batch column's, as a cast spells it.
    pub fn value_named(&self, id: &str, column_type: &str) -> String {
        match (&self.batching, Period::of(id)) {
            (Batching::Periods(_), Some(period)) => self.dialect.time_literal(period.from),
            (Batching::Periods(_), None) => self.dialect.utc("null", ColumnKind::Other),
            _ if id == NO_BATCH => format!("cast(null as {column_type})"),
            _ => format!("cast({} as {column_type})", self.dialect.literal_for(id, self.batch.kind())),
        }
    }

    /// A condition that a row is in one of these batches, in a form that lets a scan skip the rest.
    pub fn is_in<T: AsRef<str>>(&self, batches: impl IntoIterator<Item = T>) -> String {
        match self.batching {
            Batching::Periods(grain) => self.in_periods(grain, &Vec::from_iter(batches)),
            _ => self.among(&self.batch.quoted(), batches),
        }
    }

    /// As [`Self::is_in`], for ids that may come from a column of another type.
    pub fn among_ids<T: AsRef<str>>(&self, batches: impl IntoIterator<Item = T>) -> String {
        if self.batching != Batching::Column {
            return self.is_in(batches);
        }
        let batch = Column { data_type: "varchar".to_owned(), ..self.batch.clone() };
        let as_text = Self { batch, ..self.clone() };
        as_text.among(&self.row_id(), batches)
    }

    /// A condition that `value` is that of one of these batches.
    pub fn among<T: AsRef<str>>(&self, value: &str, batches: impl IntoIterator<Item = T>) -> String {
        let (null, named): (Vec<T>, Vec<T>) = batches.into_iter().partition(|id| id.as_ref() == NO_BATCH);
        let mut conditions = Vec::new();
        match self.batching {
            Batching::Upserts(_) => return (!named.is_empty()).to_string(),
            _ if named.is_empty() => {}
            _ if let Some(ranges) = self.in_ranges(value, &named) => conditions.push(ranges),
            _ if named.len() > MOST_LISTED => {
                let rows = Vec::from_iter(named.iter().map(|id| self.dialect.literal(id.as_ref())));
                let (own, listed) = self.comparable_with_ids(value, named.iter().map(T::as_ref));
                let list = parts::table_of("bg_id", &rows);
                conditions.push(format!("{own} in (select {listed} from {list} as bg_ids)"));
            }
            Batching::Periods(_) => {
                conditions.push(format!("{} in ({})", self.id(value), self.dialect.literals(named)));
            }
            Batching::Column if self.batch.kind() == ColumnKind::ZonedTime => {
                let time = self.dialect.utc(value, ColumnKind::ZonedTime);
                conditions.push(format!("{time} in ({})", self.values_named(&named)));
            }
            Batching::Column => conditions.push(format!("{value} in ({})", self.values_named(&named))),
        }
        if !null.is_empty() {
            conditions.push(format!("{value} is null"));
        }
        any_of(&conditions)
    }

    /// As [`Self::among`], where a few ranges can stand for a long list.
    fn in_ranges<T: AsRef<str>>(&self, value: &str, batches: &[T]) -> Option<String> {
        let runs =
            self.known.runs(&Vec::from_iter(batches.iter().map(T::as_ref)), |a, b| self.order(a, b))?;
        let is_number = self.batching == Batching::Column && self.batch.kind() == ColumnKind::Number;
        let id = if is_number { value.to_owned() } else { self.id(value) };
        let between = |(first, last): &(&str, &str)| {
            format!("{id} between {} and {}", self.dialect.literal(first), self.dialect.literal(last))
        };
        Some(format!("({})", any_of(&Vec::from_iter(runs.iter().map(between)))))
    }

    /// `value`, and `bg_id`, which is the text of one of `ids`, as two expressions that can be compared.
    /// An id may have been spelled when its column had another type.
    fn comparable_with_ids<'a>(&self, value: &str, ids: impl Iterator<Item = &'a str>) -> (String, String) {
        let (dialect, kind) = (self.dialect, self.batch.kind());
        match kind {
            _ if self.batching != Batching::Column => (self.id(value), "bg_id".to_owned()),
            ColumnKind::Text | ColumnKind::Other => (self.id(value), "bg_id".to_owned()),
            ColumnKind::Number => {
                let scale = ids.filter_map(|id| Some(id.split_once('.')?.1.len())).max().unwrap_or(0);
                (value.to_owned(), format!("cast(bg_id as decimal(38, {scale}))"))
            }
            // DuckDB's TIMESTAMP_NS is finer than the state's own times.
            ColumnKind::Time if !dialect.capabilities().has_input_formats => {
                (value.to_owned(), dialect.parse_time("bg_id", &self.batch.data_type))
            }
            _ => (dialect.utc(value, kind), dialect.parse_time("bg_id", dialect.capabilities().time_type)),
        }
    }

    /// A condition that a row is in one of these batches, and was loaded after that batch's moment if it has one.
    pub fn after_each<'a>(&self, batches: impl IntoIterator<Item = (&'a str, Option<Timestamp>)>) -> String {
        let (mut whole, mut appended, mut conditions) = (Vec::new(), Vec::new(), Vec::new());
        for (batch, moment) in batches {
            match moment.filter(|_| self.timestamp.is_some()) {
                None => whole.push(batch),
                Some(_) if batch == NO_BATCH => conditions.push(self.after(batch, moment)),
                Some(moment) => appended.push((batch, moment)),
            }
        }
        if !whole.is_empty() {
            conditions.push(self.is_in(whole));
        }
        match &self.timestamp {
            Some(column) if appended.len() > MOST_RANGES => {
                let (dialect, ids) = (self.dialect, || appended.iter().map(|(batch, _)| *batch));
                let row = |(batch, moment): &(&str, Timestamp)| {
                    dialect.literals([*batch, &moment.strftime("%F %T%.f").to_string()])
                };
                let list = parts::table_of("bg_id, bg_since", &Vec::from_iter(appended.iter().map(row)));
                let (own, listed) = self.comparable_with_ids(&self.value(), ids());
                let since = dialect.parse_time("bg_since", dialect.capabilities().time_type);
                // Snowflake takes a correlated subquery only if it is sure to give one row.
                conditions.push(format!(
                    "({} and {} > (select max({since}) from {list} as bg_ids where {listed} = {own}))",
                    self.is_in(ids()),
                    self.time_in(&column.quoted(), column)
                ));
            }
            _ => conditions.extend(appended.iter().map(|(batch, moment)| self.after(batch, Some(*moment)))),
        }
        any_of(&conditions)
    }

    /// A condition that a row is in `batch` and was loaded after `moment`.
    pub fn after(&self, batch: &str, moment: Option<Timestamp>) -> String {
        let in_batch = self.is_in([batch]);
        match self.timestamp.as_ref().zip(moment) {
            Some((column, moment)) => format!("({in_batch} and {})", self.is_after(column, moment)),
            None => in_batch,
        }
    }

    /// A condition that a row was loaded at `moment` or before, or has no load time.
    pub fn up_to(&self, moment: Option<Timestamp>) -> String {
        match self.timestamp.as_ref().zip(moment) {
            Some((column, moment)) => format!("not coalesce({}, false)", self.is_after(column, moment)),
            None => "true".to_owned(),
        }
    }

    /// A condition that a row may have been loaded at or after `from`, and before `until`.
    pub fn is_replayed(&self, from: Timestamp, until: Option<Timestamp>) -> String {
        let Some(column) = self.time_column() else { return "true".to_owned() };
        if self.batching == Batching::Column && !self.has_load_ids {
            return self.dialect.between(column, from, until);
        }
        format!("({} or {})", self.between(column, from, until), self.has_no_time(column))
    }

    /// A row's load time in UTC, where anything tells it.
    pub fn load_time(&self) -> Option<String> {
        self.time_column().map(|column| self.time_in(&column.quoted(), column))
    }

    /// `expression`, a value of `column`, as a UTC time.
    pub(super) fn time_in(&self, expression: &str, column: &Column) -> String {
        match column.kind() {
            ColumnKind::Text if self.has_load_ids => self.dialect.load_id_time(expression),
            ColumnKind::Text if self.batching != Batching::Column => self.dialect.text_to_utc(expression),
            ColumnKind::Time if self.batching != Batching::Column => {
                self.dialect.as_stored(expression, column)
            }
            kind => self.dialect.utc(expression, kind),
        }
    }

    fn values_named<T: AsRef<str>>(&self, ids: &[T]) -> String {
        Vec::from_iter(ids.iter().map(|id| self.dialect.literal_for(id.as_ref(), self.batch.kind())))
            .join(", ")
    }

    fn time_column(&self) -> Option<&Column> {
        match &self.timestamp {
            None if self.has_load_ids => Some(&self.batch),
            column => column.as_ref(),
        }
    }

    fn in_periods<T: AsRef<str>>(&self, grain: Grain, batches: &[T]) -> String {
        let mut named = Vec::new();
        let mut others = Vec::new();
        for id in batches.iter().map(AsRef::as_ref).filter(|id| *id != NO_BATCH) {
            match Period::of(id) {
                Some(period) => named.push(period),
                None => others.push(id),
            }
        }
        let ranges = periods::ranges(&named);
        let within = |from, until| format!("({})", self.between(&self.batch, from, Some(until)));
        let mut conditions = Vec::new();
        if ranges.len() > MOST_RANGES && named.iter().all(|period| period.grain == grain) {
            let ids = batches.iter().map(T::as_ref).filter(|id| Period::of(id).is_some());
            let all = within(ranges[0].0, ranges[ranges.len() - 1].1);
            conditions.push(format!("({all} and {})", self.among(&self.value(), ids)));
        } else {
            conditions.extend(ranges.into_iter().map(|(from, until)| within(from, until)));
        }
        if !others.is_empty() {
            conditions.push(self.among(&self.value(), others));
        }
        if batches.iter().any(|id| id.as_ref() == NO_BATCH) {
            conditions.push(self.has_no_time(&self.batch));
        }
        any_of(&conditions)
    }

    /// `moment` is from a ledger, which may have less precision than the column.
    fn is_after(&self, column: &Column, moment: Timestamp) -> String {
        format!("{} > {}", self.time_in(&column.quoted(), column), self.dialect.time_literal(moment))
    }

    fn between(&self, column: &Column, from: Timestamp, until: Option<Timestamp>) -> String {
        let start = self.compared(column, ">=", from);
        match until {
            Some(until) => format!("{start} and {}", self.compared(column, "<", until)),
            None => start,
        }
    }

    /// The column stands alone wherever its type allows, since only then can an engine prune by it.
    fn compared(&self, column: &Column, operator: &str, moment: Timestamp) -> String {
        match column.kind() {
            ColumnKind::Text => {
                format!(
                    "{} {operator} {}",
                    self.time_in(&column.quoted(), column),
                    self.dialect.time_literal(moment)
                )
            }
            _ => format!("{} {operator} {}", column.quoted(), self.dialect.time_for(moment, column.kind())),
        }
    }

    fn has_no_time(&self, column: &Column) -> String {
        match column.kind() {
            ColumnKind::Text => format!("{} is null", self.time_in(&column.quoted(), column)),
            _ => format!("{} is null", column.quoted()),
        }
    }
}

/// The id of the period of a time that is written as ISO 8601 text.
pub(super) fn period_id(grain: Grain, text: &str) -> String {
    format!("replace(left({text}, {}), ' ', 'T')", grain.id_length())
}

fn any_of(conditions: &[String]) -> String {
    match conditions {
        [] => "false".to_owned(),
        [only] => only.clone(),
        several => format!("({})", several.join(" or ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::warehouse::Dialect;

    fn by_hour(data_type: &str) -> BatchColumns {
        let column = Column { name: "at".to_owned(), data_type: data_type.to_owned() };
        BatchColumns {
            batching: Batching::Periods(Grain::Hour),
            ..BatchColumns::without_time(Dialect::of_adapter("duckdb").unwrap(), &column)
        }
    }

    #[test]
    fn periods_are_read_by_a_range_on_the_bare_column() {
        assert_eq!(
            by_hour("TIMESTAMP WITH TIME ZONE").is_in(["2026-01-31T10", NO_BATCH, "2026-01-31T09"]),
            "((\"at\" >= cast('2026-01-31 09:00:00+00:00' as timestamptz) \
             and \"at\" < cast('2026-01-31 11:00:00+00:00' as timestamptz)) or \"at\" is null)"
        );
        assert_eq!(by_hour("TIMESTAMP").is_in::<&str>([]), "false");
    }

    #[test]
    fn years_of_batches_are_a_few_ranges() {
        let column = Column { name: "n".to_owned(), data_type: "BIGINT".to_owned() };
        let ledger = (1..=30_000).map(|id: u32| (id.to_string(), Default::default())).collect();
        let columns =
            BatchColumns::without_time(Dialect::of_adapter("duckdb").unwrap(), &column).knowing([&ledger]);
        let lost = (1..=26_000).filter(|id| *id != 900).map(|id: u32| id.to_string());
        assert_eq!(columns.is_in(lost), "((\"n\" between '1' and '899' or \"n\" between '901' and '26000'))");
    }

    #[test]
    fn many_scattered_periods_still_have_one_range() {
        let ids = (1900..2000).map(|year| format!("{year}-01-01T00"));
        let condition = by_hour("TIMESTAMP").is_in(ids);
        assert!(condition.starts_with("((\"at\" >= cast('1900-01-01 00:00:00' as timestamp) and \"at\" < "));
        assert!(!condition.contains(" or "), "{condition}");
    }
}
