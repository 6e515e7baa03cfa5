//! Dates and times as people type them. One without a zone is UTC.

use std::sync::LazyLock;

use anyhow::{Result, anyhow, bail};
use jiff::civil::{Date, Time};
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, ToSpan};
use regex_lite::Regex;

const NAMED_MONTHS: [&str; 4] = ["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"];

static TIME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)^(.*?\d)(?:t|,? +|,? at )(\d{1,2})(?::(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?([ap]m)?| ?([ap]m)) *(.*)$";
    Regex::new(pattern).expect("the pattern is a valid constant")
});

pub fn parse(typed: &str, now: Timestamp) -> Result<Timestamp> {
    let text = typed.split_whitespace().collect::<Vec<_>>().join(" ");
    if let Ok(moment) = text.parse::<Timestamp>() {
        return Ok(moment);
    }
    read(&text, now)
        .map_err(|error| anyhow!("{typed:?} {error}. Write it as 2026-01-31, or 2026-01-31 09:30+01:00"))
}

fn read(text: &str, now: Timestamp) -> Result<Timestamp> {
    let invalid = || anyhow!("is not a date or a time");
    let Some(parts) = TIME.captures(text) else {
        let (day, zone) = match text.rsplit_once(' ') {
            Some((day, zone)) if !zone.starts_with(|c: char| c.is_ascii_digit()) => (day, zone),
            _ => (text, ""),
        };
        return at(date(day, now)?, Time::midnight(), zone);
    };
    let part = |number| parts.get(number).map_or("", |part| part.as_str());
    let number = |at| part(at).parse::<i8>().unwrap_or(0);
    let hour = match (&*format!("{}{}", part(6), part(7)).to_lowercase(), number(2)) {
        ("", hour) => hour,
        ("am", hour @ 1..=12) => hour % 12,
        ("pm", hour @ 1..=12) => hour % 12 + 12,
        _ => return Err(invalid()),
    };
    let time =
        Time::new(hour, number(3), number(4), format!("{:0<9}", part(5)).parse()?).map_err(|_| invalid())?;
    at(date(part(1), now)?, time, part(8))
}

fn date(text: &str, now: Timestamp) -> Result<Date> {
    let today = TimeZone::UTC.to_datetime(now).date();
    let words = text.replace(',', "").replace(['-', '/', '.'], " ");
    let numbers: Option<Vec<i16>> = words.split(' ').map(|word| word.parse().ok()).collect();
    let day = |year, month: i16, day: i16| Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok();
    let found = match (&*text.to_lowercase(), numbers.as_deref()) {
        ("today", _) => Some(today),
        ("yesterday", _) => today.checked_sub(1.day()).ok(),
        (_, Some(&[year @ 1000..=9999, month, number])) => day(year, month, number),
        (_, Some(&[first, second, year @ 1000..=9999])) => {
            match (day(year, second, first), day(year, first, second)) {
                (Some(one), Some(two)) if one != two => bail!("is ambiguous: it could be {one} or {two}"),
                (one, two) => one.or(two),
            }
        }
        _ if text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_digit()) => text.parse().ok(),
        _ => NAMED_MONTHS.iter().find_map(|format| Date::strptime(format, &words).ok()),
    };
    found.filter(|date| date.year() >= 1000).ok_or_else(|| anyhow!("is not a date or a time"))
}

fn at(date: Date, time: Time, zone: &str) -> Result<Timestamp> {
    let zone = match &*zone.to_uppercase() {
        "" | "Z" | "UTC" | "GMT" => TimeZone::UTC,
        offset if offset.starts_with(['+', '-']) => {
            let epoch: Timestamp =
                format!("1970-01-01T00:00{offset}").parse().map_err(|_| anyhow!("has no valid offset"))?;
            TimeZone::fixed(Offset::from_seconds(i32::try_from(-epoch.as_second())?)?)
        }
        // An abbreviation such as CST or IST means different zones in different countries.
        name if !name.contains('/') => bail!("is not a date, or has a zone that is unknown or ambiguous"),
        _ => TimeZone::get(zone.trim_matches(['[', ']'])).map_err(|_| anyhow!("names an unknown zone"))?,
    };
    let moment = zone.to_ambiguous_timestamp(date.to_datetime(time)).unambiguous();
    moment.map_err(|_| anyhow!("is ambiguous: the clocks change at that time"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Result<String> {
        Ok(parse(text, "2026-02-01T12:00Z".parse()?)?.to_string())
    }

    #[test]
    fn the_ways_to_write_a_day_agree() {
        let days = ["2026-01-31", "2026/1/31", "20260131", "31.01.2026", "1/31/2026", "31 Jan 2026"];
        for text in
            days.into_iter().chain(["January 31, 2026", "31-JAN-2026", " 2026-01-31  UTC", "yesterday"])
        {
            assert_eq!(parsed(text).unwrap(), "2026-01-31T00:00:00Z", "{text}");
        }
    }

    #[test]
    fn a_zone_is_honoured() {
        let times =
            ["2026-01-31 14:00", "2026-01-31T14:00:00.0", "2026-01-31 2pm UTC", "2026-01-31 15:00 +0100"];
        for text in times.into_iter().chain(["2026-01-31T09:00-05:00", "Jan 31, 2026 3:00 PM Europe/Paris"]) {
            assert_eq!(parsed(text).unwrap(), "2026-01-31T14:00:00Z", "{text}");
        }
    }

    #[test]
    fn what_could_mean_two_moments_is_refused() {
        for text in ["03/04/2026", "2026-01-31 09:00 CST", "2026-10-25 02:30 Europe/Paris"] {
            assert!(parsed(text).unwrap_err().to_string().contains("ambiguous"), "{text}");
        }
        for text in ["", "soon", "2026-02-30", "01/02/26", "31 Jan 26", "2026-01-31 25:00", "1769817600"] {
            assert!(parsed(text).is_err(), "{text}");
        }
    }
}
