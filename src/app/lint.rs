//! `lint`: finds the files that dbt would read, and checks them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ignore::gitignore::Gitignore;
use walkdir::{DirEntry, WalkDir};

use crate::dbt::outline::Item;
use crate::dbt::{Workspace, yaml};
use crate::lint::{self, File, Files, Report};
use crate::text;

/// Where dbt looks for YAML: each setting, and its default. Models come first.
const RESOURCE_PATHS: [(&str, &str); 6] = [
    ("model-paths", "models"),
    ("seed-paths", "seeds"),
    ("snapshot-paths", "snapshots"),
    ("analysis-paths", "analyses"),
    ("macro-paths", "macros"),
    ("test-paths", "tests"),
];

pub fn run(project_dir: &Path) -> Result<Report> {
    let mut report = Report::default();
    let file =
        File::new(Workspace::FILE.to_owned(), Vec::new(), yaml::text(&project_dir.join(Workspace::FILE))?);
    let Some(project) = report.parse(&file) else { return Ok(report) };
    let (ignored, _) = Gitignore::new(project_dir.join(".dbtignore"));
    let mut files = Files::default();
    let mut seen = BTreeSet::new();
    for (setting, default) in RESOURCE_PATHS {
        let named =
            project.root.get(setting).map(|list| list.items().iter().filter_map(Item::text).collect());
        for folder in named.unwrap_or_else(|| vec![default]) {
            if folder.contains("{{") {
                let message = format!("{setting} uses Jinja, so the files under {folder} were not checked.");
                report.unreadable(file.path.clone(), message);
                continue;
            }
            let top = project_dir.join(folder);
            for path in files_under(&top, project_dir, &ignored, &mut report) {
                let kind = match path.extension().and_then(|extension| extension.to_str()) {
                    Some("yml" | "yaml") => &mut files.properties,
                    Some("sql" | "py") if setting == "model-paths" => &mut files.models,
                    Some("sql") if setting == "snapshot-paths" => &mut files.snapshots,
                    Some("csv") if setting == "seed-paths" => {
                        files.seed_names.extend(path.file_stem().map(|name| name.display().to_string()));
                        continue;
                    }
                    _ => continue,
                };
                let name = relative(&path, project_dir);
                if seen.insert(name.clone()) {
                    let folders = relative(path.parent().unwrap_or(&top), &top);
                    let folders = folders.split_terminator('/').map(str::to_owned).collect();
                    kind.extend(read(&path, name, folders, &mut report));
                }
            }
        }
    }
    let vars = project_dir.join(Workspace::VARS_FILE);
    if vars.exists() {
        files.vars = read(&vars, Workspace::VARS_FILE.to_owned(), Vec::new(), &mut report);
    }
    lint::lint(&project, &files, &mut report);
    Ok(report)
}

fn read(path: &Path, name: String, folders: Vec<String>, report: &mut Report) -> Option<File> {
    let text =
        yaml::text(path).map_err(|error| report.unreadable(name.clone(), format!("{error:#}"))).ok()?;
    Some(File::new(name, folders, text))
}

fn files_under(top: &Path, project_dir: &Path, ignored: &Gitignore, report: &mut Report) -> Vec<PathBuf> {
    let is_read = |entry: &DirEntry| {
        let is_folder = entry.file_type().is_dir();
        let is_scratch = !is_folder && entry.file_name().to_string_lossy().starts_with(['.', '#', '~']);
        !is_scratch && !ignored.matched(relative(entry.path(), project_dir), is_folder).is_ignore()
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(top).sort_by_file_name().into_iter().filter_entry(is_read) {
        match entry {
            Ok(entry) if entry.path().is_file() => files.push(entry.into_path()),
            Ok(_) => {}
            Err(_) if !top.exists() => {}
            Err(error) => {
                report.unreadable(relative(error.path().unwrap_or(top), project_dir), error.to_string())
            }
        }
    }
    files
}

fn relative(path: &Path, folder: &Path) -> String {
    text::slashed(path.strip_prefix(folder).unwrap_or(path))
}
