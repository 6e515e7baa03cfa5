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
    let mut rows = Vec::new();
    for raw in table.rows::<Raw>()? {
        let cells = raw?.0.into_iter().zip(columns).map(|(cell, column)| {
            let unreadable =
                || Error::other(format!("could not read a {} in {}", column.ty(), column.name()));
            cell.map(|raw| text(raw, column.ty()).ok_or_else(unreadable)).transpose()
        });
        rows.push(cells.collect::<Result<_, _>>()?);
    }
    Ok(Rows { columns: columns.iter().map(|column| column.name().to_owned()).collect(), rows })
}

fn text(raw: String, column: &ColumnType) -> Option<String> {
    Some(match column {
        ColumnType::Boolean => (raw == "1" || raw.eq_ignore_ascii_case("true")).to_string(),
        ColumnType::Date => {
            let hours = i64::from(raw.parse::<i32>().ok()?) * 24;
            EPOCH.checked_add(SignedDuration::from_hours(hours)).ok()?.date().to_string()
        }
        ColumnType::Time { .. } => moment(&raw)?.time().to_string(),
        ColumnType::TimestampNtz { .. } => moment(&raw)?.to_string(),
        ColumnType::TimestampLtz { .. } | ColumnType::TimestampTz { .. } => {
            format!("{}+00:00", moment(&raw)?)
        }
        _ => raw,
    })
}

/// From decimal seconds since 1970 in UTC. After them may come the offset that the value was written with.
fn moment(raw: &str) -> Option<DateTime> {
    let seconds = raw.split(' ').next()?;
    EPOCH.checked_add(format!("{seconds}s").parse::<SignedDuration>().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_follow_the_convention_of_rows() {
        for (raw, column, expected) in [
            ("0", ColumnType::Boolean, "false"),
            ("1", ColumnType::Boolean, "true"),
            ("-1", ColumnType::Date, "1969-12-31"),
            ("9007199254740993", ColumnType::Real, "9007199254740993"),
        ] {
            assert_eq!(text(raw.to_owned(), &column).as_deref(), Some(expected));
        }
    }

    #[test]
    fn times_keep_every_digit() {
        for (raw, expected) in [
            ("3661.5", "1970-01-01T01:01:01.5"),
            ("-0.250000000", "1969-12-31T23:59:59.75"),
            ("253402300799.999999999", "9999-12-31T23:59:59.999999999"),
            ("1767225600.000000000 1560", "2026-01-01T00:00:00"),
        ] {
            assert_eq!(moment(raw).unwrap().to_string(), expected);
        }
        assert_eq!(moment("soon"), None);
    }
}
