//! One file as DuckDB reads it: the SQL that loads it, and the SQL that finds its first bad value.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use minijinja::Value;
use tempfile::{NamedTempFile, TempPath};

use super::cast;
use crate::bronze::columns::Use;
use crate::bronze::load::Load;
use crate::temp_folder::TempFolder;
use crate::warehouse::{Column, ColumnKind, Sql, Statement, sql, values};

const SHOWN_CHARACTERS: usize = 60;

#[derive(Default)]
pub struct Source {
    pub(super) name: String,
    pub(super) warnings: Vec<String>,
    pub(super) columns: Vec<Column>,
    pub(super) uses: Vec<Use>,
    /// Gives `columns`, and after them the row's place if it has one.
    pub(super) reader: Option<Statement>,
    /// What the place counts: `line` or `row`.
    pub(super) place: Option<&'static str>,
    /// What `reader` reads, where that is not the file itself. Dropping it removes the file.
    copy: Option<(TempPath, Rc<TempFolder>)>,
}

/// DuckDB takes every path for a glob.
pub(super) fn as_glob(path: &Path) -> Result<String> {
    Ok(glob::Pattern::escape(path.to_str().context("its path is not valid UTF-8. Rename it")?))
}

/// `c0, c1, …`
pub(super) fn numbered_columns(width: usize) -> Vec<Sql> {
    (0..width).map(|position| Sql(format!("c{position}"))).collect()
}

impl Source {
    pub(super) fn of_text(names: &[impl AsRef<str>]) -> Self {
        let column = |name: &str| Column { name: name.to_owned(), data_type: "varchar".to_owned() };
        Self { columns: names.iter().map(|name| column(name.as_ref())).collect(), ..Self::default() }
    }

    /// Makes a temporary copy for DuckDB to read, and returns its path.
    pub(super) fn write_copy(&mut self, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<String> {
        let folder = TempFolder::shared()?;
        let file = NamedTempFile::new_in(folder.path()).context("could not make a temporary copy")?;
        let mut writer = BufWriter::new(file);
        write(&mut writer)?;
        let file = writer.into_inner().context("could not write a temporary copy")?;
        as_glob(&self.copy.insert((file.into_temp_path(), folder)).0)
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<&str> = self.warnings.iter().map(String::as_str).collect();
        if self.columns.is_empty() {
            warnings.push("it is empty");
        }
        warnings.iter().map(|warning| format!("{}: {warning}", self.name)).collect()
    }

    /// The file's name and its INSERT. `None` for a file with nothing in it.
    pub fn insert(&self, load: &Load) -> Option<(Option<String>, Statement)> {
        if self.columns.is_empty() {
            return None;
        }
        let mut values = Vec::new();
        for (position, used) in self.uses.iter().enumerate() {
            if let Use::Fills(target) = used {
                let prefix = if cast::is_needed(&self.columns[position], target) { "t" } else { "c" };
                values.push((target, Sql(format!("{prefix}{position}"))));
            }
        }
        let (rows, checks) = self.converted(load);
        Some((Some(self.name.clone()), load.insert(values, sql!(checked_rows, rows, checks))))
    }

    /// Fails with the first value that would stop the load, if there is one.
    pub(super) fn check_values(&self, load: &mut Load) -> Result<()> {
        let (rows, checks) = self.converted(load);
        let Some(unit) = self.place else { return Ok(()) };
        if checks.is_empty() {
            return Ok(());
        }
        let found = load.warehouse.run(sql!(first_bad_value, rows, checks, width = self.columns.len()))?;
        let Some(row) = found.iter().next() else { return Ok(()) };
        let place = format!("{}: {unit} {}", self.name, row.get::<u64>("place")?);
        let value: String = row.get::<String>("value")?.chars().take(SHOWN_CHARACTERS).collect();
        let Use::Fills(column) = &self.uses[row.get::<u64>("position")? as usize] else {
            return Err(load.batch.contradicted(&place, &value));
        };
        let Column { name, data_type } = column;
        let advice = cast::advice(column);
        bail!("{place}, column {name}: {value:?} is ambiguous or does not fit {data_type}. {advice}")
    }

    /// The file's rows with their conversions, and for each value that can be wrong: its position, its
    /// conversion, and a condition that it is wrong.
    fn converted(&self, load: &Load) -> (Statement, Vec<Vec<Value>>) {
        let batch = &load.destination.stamps.batch;
        let mut checks = Vec::new();
        for (position, (column, used)) in self.columns.iter().zip(&self.uses).enumerate() {
            let value = format!("c{position}");
            let trimmed = format!("trim(cast({value} as varchar))");
            let conversion = match used {
                Use::Fills(target) if cast::is_needed(column, target) => cast::exactly(&value, target),
                Use::NamesBatch if cast::is_needed(column, batch) => cast::exactly(&value, batch),
                Use::NamesBatch if batch.kind() == ColumnKind::Text => trimmed.clone(),
                Use::NamesBatch => value,
                Use::Fills(_) | Use::Overwritten => continue,
            };
            let is_wrong = match used {
                Use::NamesBatch => format!("t{position} is distinct from {}", load.batch.value.0),
                _ => format!("t{position} is null"),
            };
            checks.push(values![position, Sql(conversion), Sql(format!("({is_wrong}) and {trimmed} <> ''"))]);
        }
        let columns = numbered_columns(self.columns.len() + usize::from(self.place.is_some()));
        (sql!(converted_rows, reader = self.reader, columns, checks), checks)
    }
}
