//! CSV and its relatives.

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

use anyhow::{Result, bail};

use super::header::{self, Header};
use super::lines::{Line, Lines, MAX_LINE_BYTES};
use super::records::{self, Record};
use super::source::{as_glob, numbered_columns};
use super::{Care, Source};
use crate::bronze::columns::key;
use crate::text;
use crate::warehouse::sql;

const SAMPLE_LINES: usize = 200;
const SAMPLE_BYTES: usize = 1 << 20;

pub fn open(path: &Path, delimiter: Option<char>, known: &HashSet<String>, care: Care) -> Result<Source> {
    let mut lines = Lines::open(path)?;
    let sample = sample(&mut lines)?;
    let Some(header) = header::find(&sample, delimiter, known)? else {
        // Only a file that is blank to its end has no rows.
        return match records::next(&mut lines, ',')? {
            Some(record) => bail!("nothing comes before line {}. Put the header first", record.first_line),
            None => Ok(Source::default()),
        };
    };
    let names: Vec<&str> = header.record.filled().collect();
    let mut source = Source::of_text(&names);
    // DuckDB takes its line end from the first that it meets, even inside a quoted name.
    let is_plain =
        header.record.last_line == 1 && names.len() == header.record.fields.len() && lines.is_utf8();
    if is_plain && care == Care::Quick {
        let columns = numbered_columns(names.len());
        let path = as_glob(path)?;
        let delimiter = header.delimiter.to_string();
        let reader = sql!(read_csv, path, columns, delimiter, gzipped = lines.gzipped, limit = None::<u64>);
        source.reader = Some(sql!(csv_rows, reader, columns, names));
        return Ok(source);
    }
    let mut warnings = Vec::new();
    let path = source.write_copy(|copy| tidy(path, &header, copy, &mut warnings))?;
    let columns = numbered_columns(names.len() + 1);
    source.reader =
        Some(sql!(read_csv, path, columns, delimiter = ",", gzipped = false, limit = 2 * MAX_LINE_BYTES));
    source.place = Some("line");
    source.warnings = warnings;
    Ok(source)
}

fn sample(lines: &mut Lines) -> Result<Vec<Line>> {
    let mut sample = Vec::new();
    let mut bytes = 0;
    while sample.len() < SAMPLE_LINES && (bytes < SAMPLE_BYTES || sample.len() < 3) {
        let Some(line) = lines.next().transpose()? else { break };
        bytes += line.text.len();
        sample.push(line);
    }
    Ok(sample)
}

/// Writes the rows as plain CSV, each with its line number last.
fn tidy(path: &Path, header: &Header, output: &mut dyn Write, warnings: &mut Vec<String>) -> Result<()> {
    let names = &header.record.fields;
    let named: Vec<bool> = names.iter().map(|name| !name.trim().is_empty()).collect();
    let width = named.iter().rposition(|named| *named).map_or(0, |last| last + 1);
    let is_header =
        |record: &Record| width > 1 && record.filled().map(key).eq(header.record.filled().map(key));
    let mut lines = Lines::open(path)?;
    for line in lines.by_ref().take(header.record.last_line as usize) {
        line?;
    }
    // Without a first line to learn from, DuckDB would take its line end from inside a value.
    writeln!(output, "{}line", "value,".repeat(header.record.filled().count()))?;
    let mut repeats = 0;
    while let Some(record) = records::next(&mut lines, header.delimiter)? {
        if is_header(&record) {
            repeats += 1;
            continue;
        }
        let line = record.first_line;
        if record.fields.len() < width {
            let values = text::count(record.fields.len(), "value");
            let next = names[record.fields.len()].trim();
            bail!("line {line} has {values} where the header has {width}. It ends before column {next}");
        }
        for (position, field) in record.fields.iter().enumerate() {
            if named.get(position) == Some(&true) {
                write!(output, "\"{}\",", field.replace('"', "\"\""))?;
            } else if !field.trim().is_empty() {
                bail!(
                    "line {line} has a value in column {}, which has no name in the header on line {}. \
                     Name the column, or put quotes around a value that holds {:?}",
                    position + 1,
                    header.record.first_line,
                    header.delimiter
                );
            }
        }
        writeln!(output, "{line}")?;
    }
    warnings.extend(lines.warning());
    if header.titles > 0 {
        let line = header.record.first_line;
        warnings.push(format!("took line {line} for the header, and skipped what stands above it"));
    }
    if repeats > 0 {
        warnings.push(format!("skipped {} of the header", text::count(repeats, "repeat")));
    }
    Ok(())
}
