//! Local files into DuckDB, read by the engine's own readers.
//!
//! The first attempt looks at no more than the top of a CSV file and lets DuckDB read it once. Only
//! if DuckDB objects are the files read here, to mend what is harmless in a tidy copy and to name the
//! line of what is not.

mod cast;
mod delimited;
pub mod find;
mod header;
mod json_lines;
mod lines;
mod records;
mod source;

use std::collections::HashSet;
use std::io::{BufRead, BufWriter};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use glob::Pattern;
use tempfile::{NamedTempFile, TempPath};

use super::columns::{Destination, key};
use super::format::Format;
use crate::warehouse::{Column, Dialect, Warehouse};
use lines::Bytes;
use source::Place;
pub use source::Source;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Care {
    Quick,
    /// Every line is checked, and every row can be traced to its place in the file.
    Thorough,
}

/// Works out how DuckDB is to read each file, and matches its columns to `destination`.
pub fn open_all(
    warehouse: &mut Warehouse,
    paths: &[PathBuf],
    declared_format: Option<&str>,
    destination: &mut Destination,
    care: Care,
) -> Result<Vec<Source>> {
    let format = declared_format.map(|name| {
        Format::named(name)
            .ok_or_else(|| anyhow!("bronze_file_format is {name}. On DuckDB set it to {}", Format::CHOICES))
    });
    let format = format.transpose()?;
    let known: HashSet<String> = match destination.exists {
        true => destination
            .own_columns()
            .iter()
            .chain(destination.stamped())
            .map(|column| key(&column.name))
            .collect(),
        false => HashSet::new(),
    };
    let mut sources = Vec::new();
    for path in paths {
        let name = find::shown(path);
        let mut source = open(warehouse, path, format, &known, care).with_context(|| name.clone())?;
        source.uses = destination.admit(&name, &source.columns)?;
        source.name = name;
        sources.push(source);
    }
    Ok(sources)
}

fn open(
    warehouse: &mut Warehouse,
    path: &Path,
    declared: Option<Format>,
    known: &HashSet<String>,
    care: Care,
) -> Result<Source> {
    let mut bytes = Bytes::open(path)?;
    let by_content = match bytes.reader.fill_buf()?.trim_ascii_start() {
        [b'P', b'A', b'R', b'1', ..] => Format::Parquet,
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            bail!("it is a spreadsheet or a zip archive. Export it as CSV, or unpack it")
        }
        [b'{', ..] => Format::JsonLines,
        [b'<', b'!' | b'?', ..] | [b'<', b'h', b't', b'm', b'l', ..] => {
            bail!("it is HTML or XML, perhaps an error page. Export it as CSV, JSON Lines or Parquet")
        }
        _ => Format::Csv,
    };
    let format = declared.or_else(|| Format::of_file(&path.to_string_lossy())).unwrap_or(by_content);
    match format {
        Format::Csv | Format::Tsv if by_content != Format::Csv => {
            bail!("it holds JSON or Parquet, not delimited text. Correct its extension or bronze_file_format")
        }
        Format::Csv | Format::Tsv => {
            let delimiter = (declared == Some(Format::Tsv)).then_some('\t');
            delimited::open(path, bytes.gzipped, delimiter, known, care)
        }
        Format::JsonLines => json_lines::open(path, bytes.gzipped, care),
        Format::Parquet => parquet(warehouse, path, bytes, care),
    }
}

fn parquet(warehouse: &mut Warehouse, path: &Path, mut bytes: Bytes, care: Care) -> Result<Source> {
    let mut source = Source::default();
    if bytes.gzipped {
        let mut copy = TidyCopy::new()?;
        std::io::copy(&mut bytes.reader, &mut copy.writer)?;
        source.copy = Some(copy.finish()?);
    }
    let path = path_literal(source.copy.as_deref().unwrap_or(path))?;
    source.from = format!("read_parquet({path}, hive_partitioning = false)");
    for row in warehouse.run(&format!("describe select * from {}", source.from))?.iter() {
        source.columns.push(Column { name: row.text(0)?.to_owned(), data_type: row.text(1)?.to_owned() });
    }
    if care == Care::Thorough {
        source.from = format!("(select *, row_number() over () from {})", source.from);
        source.place = Some(Place::Row);
    }
    Ok(source)
}

/// DuckDB takes every path for a glob.
fn path_literal(path: &Path) -> Result<String> {
    let path = path.to_str().context("its path is not valid UTF-8. Rename it")?;
    Ok(Dialect::ALL[1].literal(&Pattern::escape(path)))
}

struct TidyCopy {
    writer: BufWriter<NamedTempFile>,
}

impl TidyCopy {
    fn new() -> Result<Self> {
        let file = NamedTempFile::with_prefix("bronzeguard-").context("could not make a temporary copy")?;
        Ok(Self { writer: BufWriter::new(file) })
    }

    /// The file is removed when the path is dropped.
    fn finish(self) -> Result<TempPath> {
        Ok(self.writer.into_inner().context("could not write a temporary copy")?.into_temp_path())
    }
}
