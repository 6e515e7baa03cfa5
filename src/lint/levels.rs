//! The tree of configs in `dbt_project.yml`: a level for each package, folder and resource.

use super::File;
use crate::dbt::outline::{Entry, Item};

/// The levels under `models` or `sources` that apply to the resource of these names in `file`, outermost first.
pub fn along<'a>(project: &'a Item, kind: &str, file: &File, names: &[&str]) -> Vec<&'a Item> {
    let package = project.name();
    let mut fqn =
        [&package].into_iter().chain(&file.folders).map(String::as_str).chain(names.iter().copied());
    let inner = |level: &&'a Item| level.get(fqn.next()?).filter(|inner| inner.is_map());
    std::iter::successors(project.get(kind), inner).collect()
}

/// Every level, with the names that lead to it.
pub fn all(top: Option<&Item>) -> Vec<(Vec<&str>, &Item)> {
    let mut levels: Vec<(Vec<&str>, &Item)> = top.map(|top| (Vec::new(), top)).into_iter().collect();
    let mut next = 0;
    while let Some((path, level)) = levels.get(next).cloned() {
        let inner = level.entries().iter().filter(|entry| config_name(entry).is_none());
        levels.extend(inner.map(|entry| ([path.as_slice(), &[&entry.key]].concat(), &entry.value)));
        next += 1;
    }
    levels
}

pub fn config<'a>(level: &'a Item, name: &str) -> Option<&'a Item> {
    level.entries().iter().rfind(|entry| config_name(entry) == Some(name)).map(|entry| &entry.value)
}

/// Without a plus, dbt takes a map for a folder.
pub fn config_name(entry: &Entry) -> Option<&str> {
    let is_config = entry.key.starts_with('+') || !entry.value.is_map();
    if is_config { Some(entry.key.trim_start_matches('+').trim()) } else { None }
}
