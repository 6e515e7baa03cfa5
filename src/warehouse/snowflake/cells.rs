//! Snowflake's results as [`Rows`]. Numbers and text pass as they came, so nothing is rounded.

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use snowflake_connector_rs::error::{PlanBuildResult, RowDecodeResult};
use snowflake_connector_rs::{ColumnType, Error, FromRow, ResultTable, RowPlanContext, RowRef};

use crate::warehouse::Rows;

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

struct Raw(Vec<Option<String>>);

impl FromRow for Raw {
    type Plan = ();

    fn build_plan(_: RowPlanContext<'_>) -> PlanBuildResult<()> {
        Ok(())
    }

    fn from_row_with_plan(row: RowRef<'_>, (): &()) -> RowDecodeResult<Self> {
        let cell = |at| Ok(row.cell_at(at)?.raw().map(str::to_owned));
        (0..row.schema().len()).map(cell).collect::<RowDecodeResult<_>>().map(Self)
    }
}

pub fn rows(table: &ResultTable) -> Result<Rows, Error> {
    let columns = table.schema().columns();
    let row = |raw: Result<Raw, Error>| {
        let cells = raw?.0.into_iter().zip(columns).map(|(cell, column)| {
            let unreadable =
                || Error::other(format!("could not read a {} in {}", column.ty(), column.name()));
            cell.map(|raw| text(raw, Shape::of(column.ty())).ok_or_else(unreadable)).transpose()
        });
        cells.collect::<Result<Vec<_>, _>>()
    };
    Ok(Rows {
        columns: columns.iter().map(|column| column.name().to_owned()).collect(),
        rows: table.rows::<Raw>()?.map(row).collect::<Result<_, _>>()?,
    })
}

#[derive(Clone, Copy)]
enum Shape {
    Boolean,
    Date,
    Time,
    Timestamp,
    ZonedTimestamp,
    Text,
}

impl Shape {
    fn of(column: &ColumnType) -> Self {
        match column {
            ColumnType::Boolean => Self::Boolean,
            ColumnType::Date => Self::Date,
            ColumnType::Time { .. } => Self::Time,
            ColumnType::TimestampNtz { .. } => Self::Timestamp,
            ColumnType::TimestampLtz { .. } | ColumnType::TimestampTz { .. } => Self::ZonedTimestamp,
            _ => Self::Text,
        }
    }
}

fn text(raw: String, shape: Shape) -> Option<String> {
    Some(match shape {
        Shape::Text => raw,
        Shape::Boolean => (raw == "1" || raw.eq_ignore_ascii_case("true")).to_string(),
        Shape::Date => {
            let hours = i64::from(raw.parse::<i32>().ok()?) * 24;
            EPOCH.checked_add(SignedDuration::from_hours(hours)).ok()?.date().to_string()
        }
        Shape::Time => moment(&raw)?.time().to_string(),
        Shape::Timestamp => moment(&raw)?.to_string(),
        // The seconds are UTC. After them may come the offset that the value was written with.
        Shape::ZonedTimestamp => format!("{}+00:00", moment(raw.split(' ').next()?)?),
    })
}

/// From decimal seconds since 1970.
fn moment(seconds: &str) -> Option<DateTime> {
    EPOCH.checked_add(format!("{seconds}s").parse::<SignedDuration>().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_follow_the_convention_of_rows() {
        for (raw, shape, expected) in [
            ("0", Shape::Boolean, "false"),
            ("1", Shape::Boolean, "true"),
            ("-1", Shape::Date, "1969-12-31"),
            ("3661.5", Shape::Time, "01:01:01.5"),
            ("-0.250000000", Shape::Timestamp, "1969-12-31T23:59:59.75"),
            ("253402300799.999999999", Shape::Timestamp, "9999-12-31T23:59:59.999999999"),
            ("1767225600.000000000 1560", Shape::ZonedTimestamp, "2026-01-01T00:00:00+00:00"),
            ("9007199254740993", Shape::Text, "9007199254740993"),
        ] {
            assert_eq!(text(raw.to_owned(), shape).as_deref(), Some(expected));
        }
        assert_eq!(text("soon".to_owned(), Shape::Timestamp), None);
    }
}
