//! Batches as plain data: their counts, and the time that an id spells.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use regex_lite::Regex;
use serde::{Deserialize, Serialize};

use crate::by_batch::ByBatch;

/// Stands for the rows whose batch column is NULL.
pub const NO_BATCH: &str = "(null)";

/// The one batch of a table that is updated in place.
pub const ALL_ROWS: &str = "(all)";

/// What a table holds, by batch id.
pub type BatchCounts = ByBatch<BatchCount>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BatchCount {
    pub rows: u64,
    /// The oldest and newest value of the timestamp column.
    pub span: Option<(Timestamp, Timestamp)>,
    pub hash: Option<String>,
    /// The sum of a hash of each row's key, where that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key_sum: Option<String>,
}

/// ISO 8601 in UTC, with or without its punctuation. The retention rule runs it in SQL too, so it
/// keeps to POSIX syntax.
pub const DATED_ID: &str = "(19|20)[0-9]{2}[-/_]?[0-9]{2}[-/_]?[0-9]{2}\
                            ([-/_T ]?([01][0-9]|2[0-3])(:?[0-5][0-9](:?[0-5][0-9]([.][0-9]+)?)?)?\
                            (Z|[+]00:?00)?)?";

static DATED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("^{DATED_ID}$")).expect("the pattern is a valid constant"));

/// The moment that a batch id names, to the second: `2026-01-31`, `20260131`, `2026-01-31T09`.
pub fn batch_time(id: &str) -> Option<Timestamp> {
    if !DATED.is_match(id) {
        return None;
    }
    let digits: String = id.chars().filter(char::is_ascii_digit).collect();
    let time = DateTime::strptime("%Y%m%d%H%M%S", format!("{digits:0<14.14}")).ok()?;
    TimeZone::UTC.to_timestamp(time).ok()
}

/// The moment that a dlt load id names, to the second.
pub fn load_id_time(id: &str) -> Option<Timestamp> {
    let (seconds, _) = id.split_once('.').filter(|(seconds, _)| seconds.len() == 10)?;
    Timestamp::from_second(seconds.parse().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_and_hours_are_read_as_utc() {
        for (id, time) in [
            ("2026-01-31", "2026-01-31T00:00:00Z"),
            ("20260131", "2026-01-31T00:00:00Z"),
            ("2026/01/31", "2026-01-31T00:00:00Z"),
            ("2026013109", "2026-01-31T09:00:00Z"),
            ("2026-01-31T09", "2026-01-31T09:00:00Z"),
            ("20260131T091500", "2026-01-31T09:15:00Z"),
            ("2026-01-31T09:15+00:00", "2026-01-31T09:15:00Z"),
            ("2026-01-31 09:15:07.000000000", "2026-01-31T09:15:07Z"),
        ] {
            assert_eq!(batch_time(id), time.parse().ok(), "{id}");
        }
    }

    #[test]
    fn other_ids_have_no_time() {
        for id in ["7", "2026-02-30", "2026-01-31T24", "1767225600", "01/02/2026", "2026-01-31-fix", ""] {
            assert_eq!(batch_time(id), None, "{id}");
        }
    }
}
