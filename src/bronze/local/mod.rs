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
use std::io::BufRead;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::columns::key;
use super::format::Format;
use super::load::Load;
use crate::warehouse::{Column, Warehouse, sql};
pub use source::Source;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Care {
    Quick,
    /// Every line is checked, and every row can be traced to its place in the file.
    Thorough,
}

/// Works out how DuckDB is to read each file, and matches its columns to the table's.
pub fn open_all(load: &mut Load, paths: &[PathBuf], care: Care) -> Result<Vec<Source>> {
    let mut format = None;
    if let Some(name) = &load.bronze.settings.file_format {
        let unknown = || format!("bronze_file_format is {name}. On DuckDB set it to {}", Format::CHOICES);
        format = Some(Format::named(name).with_context(unknown)?);
    }
    let mut known = HashSet::new();
    if load.destination.exists {
        known.extend(load.destination.all_columns().map(|column| key(&column.name)));
    }
    let mut sources = Vec::new();
    for path in paths {
        let name = find::shown(path);
        let mut source = open(load.warehouse, path, format, &known, care).with_context(|| name.clone())?;
        source.uses = load.destination.admit(&name, &source.columns)?;
        source.name = name;
        if care == Care::Thorough {
            source.check_values(load)?;
        }
        sources.push(source);
    }
    Ok(sources)
}

/// Keeping a large file's order triples the memory. A target may have locked its settings.
pub fn in_any_order<T>(load: &mut Load, work: impl FnOnce(&mut Load) -> T) -> T {
    let _ = load.warehouse.run(sql!(keep_row_order, keep = false));
    let outcome = work(load);
    let _ = load.warehouse.run(sql!(keep_row_order, keep = true));
    outcome
}

fn open(
    warehouse: &mut Warehouse,
    path: &Path,
    declared: Option<Format>,
    known: &HashSet<String>,
    care: Care,
) -> Result<Source> {
    let (mut bytes, _) = lines::unpack(path)?;
    let by_content = match bytes.fill_buf()?.trim_ascii_start() {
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
        Format::Tsv if declared.is_some() => delimited::open(path, Some('\t'), known, care),
        Format::Csv | Format::Tsv => delimited::open(path, None, known, care),
        Format::JsonLines => json_lines::open(path, care),
        Format::Parquet => parquet(warehouse, path, care),
    }
}

fn parquet(warehouse: &mut Warehouse, path: &Path, care: Care) -> Result<Source> {
    let mut source = Source::default();
    let (mut bytes, gzipped) = lines::unpack(path)?;
    let mut path = source::as_glob(path)?;
    if gzipped {
        path = source.write_copy(|copy| Ok(std::io::copy(&mut bytes, copy).map(drop)?))?;
    }
    source.columns = warehouse.select(sql!(describe_parquet, path), |row| {
        Ok(Column { name: row.get("column_name")?, data_type: row.get("column_type")? })
    })?;
    source.reader = Some(sql!(read_parquet, path, is_numbered = care == Care::Thorough));
    if care == Care::Thorough {
        source.place = Some("row");
    }
    Ok(source)
}
