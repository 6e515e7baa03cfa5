//! A condition that a load time is in one of some ranges, however many there are.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::evidence::long_lists::MOST_LISTED;
use crate::warehouse::{Dialect, parts};

/// Each width of slot is this many times the last, so no range meets more slots than this and one.
const STEP: i64 = 16;

/// `time` is in UTC. A range includes both its ends.
pub fn is_within(dialect: Dialect, time: &str, ranges: &[(Timestamp, Timestamp)]) -> String {
    let mut conditions = vec!["false".to_owned()];
    if ranges.len() <= MOST_LISTED {
        let literal = |moment: &Timestamp| dialect.time_literal(*moment);
        let between = |(from, until): &_| format!("{time} between {} and {}", literal(from), literal(until));
        conditions.extend(ranges.iter().map(between));
        return format!("({})", conditions.join(" or "));
    }
    let start = ranges.iter().map(|(from, _)| from.as_microsecond()).min().unwrap_or_default();
    let since = |moment: &Timestamp| moment.as_microsecond() - start;
    let at = format!("({} - ({start}))", dialect.microseconds(time));
    for (width, slots) in slots(ranges.iter().map(|(from, until)| (since(from), since(until)))) {
        let rows = slots.iter().map(|(slot, (head, tail))| format!("{slot}, {head}, {tail}"));
        let list = parts::table_of("bg_slot, bg_head, bg_tail", &Vec::from_iter(rows));
        // Snowflake takes a correlated subquery only by an equality, and if it is sure to give one row.
        let edge = |name| {
            format!("(select max({name}) from {list} as bg_slots where bg_slot = {at} - {at} % {width})")
        };
        conditions.push(format!("{at} <= {} or {at} >= {}", edge("bg_head"), edge("bg_tail")));
    }
    format!("({at} >= 0 and coalesce({}, false))", conditions.join(" or "))
}

/// By width, and then by where each slot starts: where its covered head ends, and where its covered tail starts.
/// A range is cut into slots that are no wider than itself, so it covers an end of each that it meets.
fn slots(ranges: impl Iterator<Item = (i64, i64)>) -> BTreeMap<i64, BTreeMap<i64, (i64, i64)>> {
    let mut widths: BTreeMap<i64, BTreeMap<i64, (i64, i64)>> = BTreeMap::new();
    for (from, until) in ranges {
        let width = STEP.pow((until - from + 1).max(1).ilog(STEP));
        for slot in (from / width..=until / width).map(|number| number * width) {
            let (head, tail) =
                widths.entry(width).or_default().entry(slot).or_insert((slot - 1, slot + width));
            if from <= slot {
                *head = until.max(*head);
            } else {
                *tail = from.min(*tail);
            }
        }
    }
    widths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_cover_exactly_the_ranges() {
        let ranges = [(0, 0), (3, 17), (20, 35), (40, 70), (60, 90), (95, 95), (100, 700), (703, 1_000)];
        let widths = slots(ranges.into_iter());
        for at in 0..1_100 {
            let mut edges = widths.iter().filter_map(|(width, slots)| slots.get(&(at - at % width)));
            let is_wanted = ranges.iter().any(|(from, until)| (from..=until).contains(&&at));
            assert_eq!(edges.any(|(head, tail)| at <= *head || at >= *tail), is_wanted, "{at}");
        }
    }
}
