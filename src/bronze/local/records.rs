//! Delimited records. The `csv` crate lets an unclosed quote swallow the rest of a file without
//! complaint, and finding such faults is the purpose here.

use anyhow::{Result, bail, ensure};

use super::lines::{Line, MAX_LINE_BYTES};

/// The lines that are still to be read.
type Unread<'a> = dyn Iterator<Item = Result<Line>> + 'a;

#[derive(Clone, Debug)]
pub struct Record {
    pub first_line: u64,
    pub last_line: u64,
    pub fields: Vec<String>,
}

impl Record {
    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| field.trim()).filter(|field| !field.is_empty())
    }
}

/// The next record that is not blank. Like DuckDB, it allows one space before a quoted field and
/// any number after it.
pub fn next(lines: &mut Unread, delimiter: char) -> Result<Option<Record>> {
    while let Some(line) = lines.next().transpose()? {
        // DOS ends a file with Ctrl-Z.
        if line.text != "\x1a" {
            let record = starting_at(line, lines, delimiter)?;
            if record.filled().next().is_some() {
                return Ok(Some(record));
            }
        }
    }
    Ok(None)
}

fn starting_at(mut line: Line, lines: &mut Unread, delimiter: char) -> Result<Record> {
    let first_line = line.number;
    let mut fields = Vec::new();
    let mut at = 0;
    loop {
        let rest = &line.text[at..];
        if let Some(opening) = ["\"", " \""].into_iter().find(|opening| rest.starts_with(opening)) {
            let place = format!("line {}, column {}", line.number, fields.len() + 1);
            at += opening.len();
            let Some(field) = quoted(&mut line, &mut at, lines)? else {
                bail!("{place}: a quote opens here and is never closed");
            };
            let after = line.text[at..].trim_start_matches(' ');
            ensure!(
                after.is_empty() || after.starts_with(delimiter),
                "{place}: a quoted value has text after its closing quote. Write a quote inside a value as \"\""
            );
            at = line.text.len() - after.len();
            fields.push(field);
        } else {
            let length = rest.find(delimiter).unwrap_or(rest.len());
            fields.push(rest[..length].to_owned());
            at += length;
        }
        if at == line.text.len() {
            return Ok(Record { first_line, last_line: line.number, fields });
        }
        at += delimiter.len_utf8();
    }
}

/// Reads up to the closing quote, leaving `line` and `at` just past it.
fn quoted(line: &mut Line, at: &mut usize, lines: &mut Unread) -> Result<Option<String>> {
    let mut field = String::new();
    while field.len() <= MAX_LINE_BYTES {
        let rest = &line.text[*at..];
        let Some((piece, after)) = rest.split_once('"') else {
            field.extend([rest, line.end]);
            let Some(next) = lines.next().transpose()? else { break };
            (*line, *at) = (next, 0);
            continue;
        };
        field.push_str(piece);
        *at += piece.len() + 1;
        if !after.starts_with('"') {
            return Ok(Some(field));
        }
        field.push('"');
        *at += 1;
    }
    Ok(None)
}
