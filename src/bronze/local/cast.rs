//! Text into a typed column, exactly or not at all. DuckDB's own cast turns 1.5 into 2, 03/04/26
//! into the year 3 and 10:00 PM into the morning, so a value has to have the right shape first.

use crate::warehouse::Column;
use crate::warehouse::ColumnKind::{Date, Number, Other, Text, Time, ZonedTime};

const DAY: &str = "[0-9]{4}[-/][0-9]{1,2}[-/][0-9]{1,2}";
const CLOCK: &str = "[ T][0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?";
const ZONE: &str = "(Z| UTC| ?[+-][0-9]{2}(:?[0-9]{2})?)";

/// False where nothing can go wrong.
pub fn is_needed(from: &Column, to: &Column) -> bool {
    !from.data_type.eq_ignore_ascii_case(&to.data_type) && to.kind() != Text
}

/// SQL for `value` as the type of `to`. It is NULL where that would change it.
pub fn exactly(value: &str, to: &Column) -> String {
    let data_type = &to.data_type;
    let scale = scale(to);
    let text = format!("cast({value} as varchar)");
    let cast = format!("try_cast({text} as {data_type})");
    let shaped = |pattern: &str| format!("regexp_full_match({text}, ' *({pattern}) *')");
    // The first branch is a cheap test that most values pass, and spares them the regular expression.
    match to.kind() {
        Number if is_float(to) => {
            format!("case when isfinite({cast}) or {} then {cast} end", shaped("(?i)[+-]?(nan|inf|infinity)"))
        }
        Number if scale == 0 => {
            // 1.000 is a thousand in much of the world.
            let whole = shaped("[+-]?[0-9]+([.](0{1,2}|0{4,}))?");
            format!("case when cast({cast} as varchar) = {text} or {whole} then {cast} end")
        }
        Number => {
            // Zeros may follow the last decimal, but three places in all could be a group of thousands.
            let zeros = 4u32.saturating_sub(scale);
            let places = "_".repeat(scale.min(2) as usize);
            let decimal =
                format!("[+-]?([0-9]+|[0-9]*[.][0-9]{{1,{scale}}}|[0-9]+[.]([0-9]{{{scale}}})0{{{zeros},}})");
            format!("case when {text} like '%.{places}' or {} then {cast} end", shaped(&decimal))
        }
        Date => format!(
            "case when {text} like '____-__-__' or {} then {cast} end",
            shaped(&format!("{DAY}([ T]00:00(:00([.]0+)?)?Z?)?"))
        ),
        Time | ZonedTime => {
            let with_offset = format!("try_cast({text} as timestamptz)");
            // A time without an offset is UTC, whatever the session's zone.
            let (local, with_offset) = match to.kind() == ZonedTime {
                true => (format!("timezone('UTC', try_cast({text} as timestamp))"), with_offset),
                false => (cast, format!("cast(timezone('UTC', {with_offset}) as {data_type})")),
            };
            format!(
                "case when {text} like '____-__-_____:__:__' or {} then {local} when {} then {with_offset} end",
                shaped(&format!("{DAY}({CLOCK})?")),
                shaped(&format!("{DAY}{CLOCK}{ZONE}")),
            )
        }
        Text | Other => format!("try_cast({value} as {data_type})"),
    }
}

/// How to write a value that `column` will take.
pub fn advice(column: &Column) -> String {
    let scale = scale(column);
    let advice = match column.kind() {
        Number if is_float(column) => "Write a number with a point for decimals, and no separators",
        Number if scale == 0 => "Write a whole number in its range, with no separators",
        Number => {
            &format!("Write a number in its range, with a point, at most {scale} decimals and no separators")
        }
        Date => "Write dates as 2026-01-31",
        Time | ZonedTime => "Write times as 2026-01-31 21:30:00, with an offset unless they are UTC",
        Text | Other => "Correct the value",
    };
    advice.to_owned()
}

fn is_float(column: &Column) -> bool {
    ["FLOAT", "DOUBLE"].contains(&column.data_type.to_uppercase().as_str())
}

/// How many decimal places an exact number has.
fn scale(column: &Column) -> u32 {
    let written = column.data_type.strip_suffix(')').and_then(|rest| rest.rsplit(',').next());
    written.and_then(|scale| scale.trim().parse().ok()).unwrap_or(0)
}
