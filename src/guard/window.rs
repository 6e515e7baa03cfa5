//! The range of event times that a microbatch run covers.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use crate::project::Node;
use crate::warehouse::parse_time;

/// A range of event times. `until` is exclusive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub from: Timestamp,
    pub until: Timestamp,
}

impl Window {
    /// The whole windows from `from` to `until`.
    pub fn covering(model: &Node, from: Timestamp, until: Timestamp) -> Option<Self> {
        let last = window_start(model, until, 0)?;
        Some(Self { from, until: if last == until { until } else { window_start(model, until, 1)? } })
    }

    pub fn is_single(self, model: &Node) -> bool {
        window_start(model, self.from, 1) >= Some(self.until)
    }

    /// What a rebuild at `now` fills.
    pub fn of_rebuild(model: &Node, now: Timestamp) -> Option<Self> {
        let begin = parse_time(model.config.begin.as_deref().filter(|_| model.is_microbatch())?).ok()?;
        Self::covering(model, window_start(model, begin, 0)?, now)
    }

    /// What `--event-time-start` and `--event-time-end` refill.
    pub fn of_backfill(model: &Node, from: Timestamp, until: Timestamp) -> Option<Self> {
        Self::covering(model, window_start(model, from, 0)?, until)
    }

    /// What an ordinary run at `now` refills.
    pub fn of_lookback(model: &Node, now: Timestamp) -> Option<Self> {
        Self::covering(model, window_start(model, now, -model.lookback())?, now)
    }
}

/// The start of the window that is `steps` after the one that holds `moment`.
fn window_start(model: &Node, moment: Timestamp, steps: i64) -> Option<Timestamp> {
    let time = TimeZone::UTC.to_datetime(moment);
    let (start, step) = match model.config.batch_size.as_deref()? {
        "hour" => (time.date().at(time.hour(), 0, 0, 0), steps.hours()),
        "day" => (time.start_of_day(), steps.days()),
        "month" => (time.first_of_month().start_of_day(), steps.months()),
        _ => (time.first_of_year().start_of_day(), steps.years()),
    };
    TimeZone::UTC.to_timestamp(start.checked_add(step).ok()?).ok()
}
