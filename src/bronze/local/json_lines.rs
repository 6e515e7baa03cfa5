//! JSON Lines. Any line may bring a new key, so every line is looked at before the load.

use std::collections::HashSet;
use std::fmt;
use std::io::Write;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::lines::{Line, Lines, MAX_LINE_BYTES};
use super::source::as_glob;
use super::{Care, Source};
use crate::bronze::columns::MAX_COLUMNS;
use crate::warehouse::sql;

/// One object's members in order, repeats included.
struct Members<'a>(Vec<(String, &'a RawValue)>);

pub fn open(path: &Path, care: Care) -> Result<Source> {
    let mut lines = Lines::open(path)?;
    let mut names = Vec::new();
    let mut seen = HashSet::new();
    let mut is_plain = care == Care::Quick;
    for line in lines.by_ref() {
        let line = line?;
        is_plain &= line.end != "\r";
        for (name, value) in members(&line)? {
            is_plain &= !would_be_respelled(value.get());
            if !seen.contains(&name) {
                let number = line.number;
                ensure!(!name.trim().is_empty(), "line {number} has a key with no name");
                ensure!(names.len() < MAX_COLUMNS, "line {number} passes the limit of {MAX_COLUMNS} keys");
                seen.insert(name.clone());
                names.push(name);
            }
        }
    }
    let mut source = Source::of_text(&names);
    source.warnings.extend(lines.warning());
    if is_plain && lines.is_utf8() {
        let path = as_glob(path)?;
        source.reader = Some(sql!(read_json, path, names, gzipped = lines.gzipped, limit = MAX_LINE_BYTES));
        return Ok(source);
    }
    let path = source.write_copy(|copy| Lines::open(path)?.try_for_each(|line| tidy(&line?, copy)))?;
    names.push(LINE_KEY.to_owned());
    source.reader = Some(sql!(read_json, path, names, gzipped = false, limit = MAX_LINE_BYTES));
    source.place = Some("line");
    Ok(source)
}

/// Where a tidy copy keeps the line number. No key of the file's own is blank.
const LINE_KEY: &str = " ";

fn members(line: &Line) -> Result<Vec<(String, &RawValue)>> {
    if line.text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let mut json = serde_json::Deserializer::from_str(&line.text);
    let read = json.deserialize_map(Members(Vec::new())).and_then(|members| json.end().map(|()| members));
    let Members(members) = read.map_err(|error| {
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or_default();
        let place = format!("line {}, character {}", line.number, error.column().max(1));
        anyhow!("{place}: {cause}. JSON Lines has one whole object on each line")
    })?;
    let mut seen = HashSet::with_capacity(members.len());
    for (name, _) in &members {
        ensure!(seen.insert(name), "line {} has the key {name} twice", line.number);
    }
    Ok(members)
}

/// DuckDB reads a number that is not an integer as a double, and prints that.
fn would_be_respelled(value: &str) -> bool {
    const EXACT_LENGTH: usize = 16;
    let is_number = value.starts_with(|c: char| c == '-' || c.is_ascii_digit());
    let is_padded = value.ends_with('0') && !value.ends_with(".0");
    let loses_digits = || value.len() > EXACT_LENGTH || value.contains("0.0000") || is_padded;
    is_number && (value.contains(['e', 'E']) || (value.contains('.') && loses_digits()))
}

/// Writes the object with its line number, and with quotes around the numbers that need protecting.
fn tidy(line: &Line, output: &mut dyn Write) -> Result<()> {
    if line.text.trim().is_empty() {
        return Ok(());
    }
    write!(output, "{{\"{LINE_KEY}\":{}", line.number)?;
    for (name, value) in members(line)? {
        write!(output, ",{}:", serde_json::to_string(&name)?)?;
        let quote = if would_be_respelled(value.get()) { "\"" } else { "" };
        write!(output, "{quote}{value}{quote}")?;
    }
    Ok(writeln!(output, "}}")?)
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
