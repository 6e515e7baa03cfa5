//! CSV and its relatives.

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

use anyhow::{Result, bail};

use super::header::{self, Header};
use super::lines::{Line, Lines, MAX_LINE_BYTES};
use super::records::{self, Record};
use super::{Care, Place, Source, TidyCopy, path_literal};
use crate::bronze::columns::key;
use crate::text;
use crate::warehouse::Dialect;

const SAMPLE_LINES: usize = 200;
const SAMPLE_BYTES: usize = 1 << 20;

pub fn open(
    path: &Path,
    gzipped: bool,
    delimiter: Option<char>,
    known: &HashSet<String>,
    care: Care,
) -> Result<Source> {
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
        source.from = reader(path, gzipped, header.delimiter, names.len(), "")?;
        source.filter = Some(rows_only(&names));
        return Ok(source);
    }
    let mut copy = TidyCopy::new()?;
    let repeats = tidy(path, &header, &mut copy.writer, &mut source.warnings)?;
    if header.titles > 0 {
        let line = header.record.first_line;
        source.warnings.push(format!("took line {line} for the header, and skipped what stands above it"));
    }
    if repeats > 0 {
        source.warnings.push(format!("skipped {} of the header", text::count(repeats, "repeat")));
    }
    let copy = copy.finish()?;
    // DuckDB's own limit of 2 MB reads faster, so only the copy gets a higher one.
    let limits = format!(", max_line_size = {0}, buffer_size = {0}", 2 * MAX_LINE_BYTES);
    source.from = reader(&copy, false, ',', names.len() + 1, &limits)?;
    source.place = Some(Place::Line);
    source.copy = Some(copy);
    Ok(source)
}

fn sample(lines: &mut Lines) -> Result<Vec<Line>> {
    let (mut sample, mut bytes) = (Vec::new(), 0);
    while sample.len() < SAMPLE_LINES && (bytes < SAMPLE_BYTES || sample.len() < 3) {
        let Some(line) = lines.next().transpose()? else { break };
        bytes += line.text.len();
        sample.push(line);
    }
    Ok(sample)
}

fn reader(path: &Path, gzipped: bool, delimiter: char, width: usize, limits: &str) -> Result<String> {
    let columns: Vec<String> = (0..width).map(|position| format!("'c{position}': 'varchar'")).collect();
    Ok(format!(
        "read_csv({path}, columns = {{{columns}}}, header = true, delim = {delimiter}, \
         quote = '\"', escape = '\"', auto_detect = false, strict_mode = true, hive_partitioning = false, \
         compression = '{compression}'{limits})",
        path = path_literal(path)?,
        columns = columns.join(", "),
        delimiter = Dialect::ALL[1].literal(&delimiter.to_string()),
        compression = if gzipped { "gzip" } else { "none" },
    ))
}

/// Leaves out blank rows. A second header stops the quick attempt, and the thorough one skips it.
fn rows_only(names: &[&str]) -> String {
    let last = names.len() - 1;
    let repeat = match last {
        0 => String::new(),
        _ => format!(
            "when c{last} = {} and trim(c0, chr(65279) || '\" ') = {} then error('the header is repeated') ",
            Dialect::ALL[1].literal(names[last]),
            Dialect::ALL[1].literal(names[0]),
        ),
    };
    let all: Vec<String> = (0..names.len()).map(|position| format!("c{position}")).collect();
    format!(
        "case {repeat}when c0 >= '!' then true else regexp_matches(concat({}), '[^\\s\\x1a]') end",
        all.join(", ")
    )
}

/// Writes the rows as plain CSV, each with its line number last. Returns how often the header recurred.
fn tidy(path: &Path, header: &Header, output: &mut impl Write, warnings: &mut Vec<String>) -> Result<usize> {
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
            bail!(
                "line {line} has {} where the header has {width}. It ends before column {}",
                text::count(record.fields.len(), "value"),
                names[record.fields.len()].trim()
            );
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
    Ok(repeats)
}
