//! What is wrong with a project's declarations, from its files alone. No I/O.

mod declarations;
pub mod hooks;
mod levels;
mod reads;
mod resources;

use std::collections::BTreeMap;
use std::ops::Range;

use crate::dbt::outline::{self, Item};
use crate::outcome::Outcome;
use crate::project::ResourceType;
use crate::text;

/// A file of the project.
pub struct File {
    /// From the project's folder, with forward slashes.
    pub path: String,
    /// The folders between the resource path, such as `models`, and the file.
    pub folders: Vec<String>,
    pub text: String,
    line_starts: Vec<usize>,
}

pub struct Document<'a> {
    pub file: &'a File,
    pub root: Item,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    /// The file could not be checked.
    Unreadable,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    pub path: String,
    pub line: Option<Line>,
    pub severity: Severity,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    /// Counts from 1.
    pub number: usize,
    /// The bytes of `text` that are at fault.
    pub start: usize,
    pub end: usize,
    pub text: String,
}

#[derive(Default)]
pub struct Report {
    /// Each with the tables or models that it is about, since many may inherit one mistake.
    diagnostics: BTreeMap<Diagnostic, Vec<String>>,
    pub files: usize,
    pub source_tables: usize,
    pub declared_tables: usize,
    pub models: usize,
    /// Models that have either hook.
    pub hooked_models: usize,
    pub snapshots: usize,
    pub hooked_snapshots: usize,
}

/// The files beside `dbt_project.yml` that dbt would read.
#[derive(Default)]
pub struct Files {
    pub vars: Option<File>,
    /// The YAML files that describe resources.
    pub properties: Vec<File>,
    pub models: Vec<File>,
    pub snapshots: Vec<File>,
    pub seed_names: Vec<String>,
}

pub fn lint(project: &Document, files: &Files, report: &mut Report) {
    let properties: Vec<Document> = files.properties.iter().filter_map(|file| report.parse(file)).collect();
    report.models = files.models.len();
    if let Some(vars) = files.vars.as_ref().and_then(|file| report.parse(file)) {
        declarations::check_vars(&vars, &project.root.name(), report);
    }
    declarations::check_vars(project, &project.root.name(), report);
    let mut inputs = declarations::check(project, &properties, report);
    let models = resources::models(project, &properties, &files.models);
    hooks::check(project, &models, report);
    let snapshots = resources::snapshots(project, &properties, &files.snapshots);
    hooks::check_snapshots(project, &snapshots, report);
    inputs.extend(snapshots.iter().map(|snapshot| reads::input(&snapshot.name, ResourceType::Snapshot)));
    inputs.extend(files.seed_names.iter().map(|name| reads::input(name, ResourceType::Seed)));
    reads::check(&models, inputs, report);
}

/// For one of our vars that is set under our package's name.
pub fn unseen_var(name: &str) -> String {
    format!(
        "{name} is ignored under vars.bronzeguard, where dbt hides it from models' hooks. Move it directly under vars."
    )
}

impl File {
    pub fn new(path: String, folders: Vec<String>, text: String) -> Self {
        let ends_line = |&(at, mark): &(usize, &str)| mark == "\n" || !text[at..].starts_with("\r\n");
        let breaks = text.match_indices(['\n', '\r']).filter(ends_line).map(|(at, _)| at + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        Self { path, folders, text, line_starts }
    }

    /// Its name without the folder and the extension.
    fn stem(&self) -> &str {
        let name = self.path.rsplit('/').next().unwrap_or_default();
        name.rsplit_once('.').map_or(name, |(stem, _)| stem)
    }

    fn line(&self, span: &Range<usize>) -> Line {
        let number = self.line_starts.partition_point(|&line_start| line_start <= span.start);
        let line_start = self.line_starts[number - 1];
        let text = self.text[line_start..].split(['\r', '\n']).next().unwrap_or_default();
        let in_line = |offset: usize| text.floor_char_boundary(offset.saturating_sub(line_start));
        Line {
            number,
            start: in_line(span.start),
            end: in_line(span.end.max(span.start)),
            text: text.to_owned(),
        }
    }
}

impl Report {
    pub fn parse<'a>(&mut self, file: &'a File) -> Option<Document<'a>> {
        self.files += 1;
        let root = outline::parse(&file.text).inspect_err(|error| {
            self.add(file, &(error.offset..error.offset), Severity::Unreadable, &error.message);
        });
        Some(Document { file, root: root.ok()? })
    }

    pub fn unreadable(&mut self, path: String, message: String) {
        let diagnostic = Diagnostic { path, line: None, severity: Severity::Unreadable, message };
        self.diagnostics.entry(diagnostic).or_default();
    }

    /// Gives the list of the tables or models that the message is about, to add to.
    fn add(
        &mut self,
        file: &File,
        span: &Range<usize>,
        severity: Severity,
        message: &str,
    ) -> &mut Vec<String> {
        let line = Some(file.line(span));
        let diagnostic = Diagnostic { path: file.path.clone(), line, severity, message: message.to_owned() };
        self.diagnostics.entry(diagnostic).or_default()
    }

    fn warn_at(&mut self, config: &resources::Config, message: &str, about: &str) {
        let subjects = self.add(config.file, &config.span, Severity::Warning, message);
        if subjects.last().is_none_or(|last| last != about) {
            subjects.push(about.to_owned());
        }
    }

    /// In the order of files and lines.
    pub fn diagnostics(&self) -> impl Iterator<Item = Diagnostic> {
        self.diagnostics.clone().into_iter().map(|(mut diagnostic, subjects)| {
            if !subjects.is_empty() {
                diagnostic.message.insert_str(0, &format!("{}: ", text::some_of(&subjects)));
            }
            diagnostic
        })
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.diagnostics.keys().filter(|diagnostic| diagnostic.severity == severity).count()
    }

    pub fn outcome(&self, strict: bool) -> Outcome {
        let outcome = |diagnostic: &Diagnostic| match diagnostic.severity {
            Severity::Warning if !strict => Outcome::Done,
            Severity::Unreadable => Outcome::CouldNotTell,
            Severity::Error | Severity::Warning => Outcome::Refused,
        };
        self.diagnostics.keys().map(outcome).max().unwrap_or(Outcome::Done)
    }
}
