//! The dbt package that matches this binary, which carries it.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;
use include_dir::{Dir, include_dir};
use walkdir::{DirEntry, WalkDir};

use crate::dbt::{Workspace, yaml};

pub const NAME: &str = "bronzeguard";
/// Where a project keeps its copy. `dbt deps` empties `dbt_packages`, then links this back in.
pub const FOLDER: &str = "vendor/bronzeguard";

const PROJECT_FILE: &str = include_str!("../../dbt_project.yml");
static MACROS: Dir = include_dir!("$CARGO_MANIFEST_DIR/macros");

/// Writes the package to `folder`, and removes macros that another version left there.
pub fn write(folder: &Path) -> Result<()> {
    for (path, contents) in files(folder) {
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, contents)?;
    }
    Ok(leftovers(folder).iter().try_for_each(fs::remove_file)?)
}

/// Makes the copy in [`FOLDER`] visible to dbt as `dbt deps` would, without fetching other packages.
pub fn install(project_dir: &Path, installed: &Path) -> Result<()> {
    if installed.is_symlink() || is_at(installed) {
        // This removes a link, and never what it leads to.
        fs::remove_dir_all(installed)?;
    }
    fs::create_dir_all(installed.parent().unwrap_or(project_dir))
        .and_then(|()| link(&project_dir.join(FOLDER).canonicalize()?, installed))
        .or_else(|_| write(installed))
}

/// Whether `folder` holds some version of the package.
pub fn is_at(folder: &Path) -> bool {
    yaml::read(&folder.join(Workspace::FILE)).is_ok_and(|project| project["name"] == NAME)
}

/// Whether `folder` holds this version, whatever git has done to its line endings.
pub fn is_current_at(folder: &Path) -> bool {
    let same = |(path, contents): (PathBuf, &str)| {
        yaml::text(&path).is_ok_and(|text| text.lines().eq(contents.lines()))
    };
    files(folder).into_iter().all(same) && leftovers(folder).is_empty()
}

fn link(folder: &Path, name: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(folder, name);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_dir(folder, name);
}

fn files(folder: &Path) -> Vec<(PathBuf, &'static str)> {
    let mut files = vec![(folder.join(Workspace::FILE), PROJECT_FILE)];
    for file in MACROS.find("**/*").into_iter().flatten().filter_map(include_dir::DirEntry::as_file) {
        files
            .extend(file.contents_utf8().map(|contents| (folder.join("macros").join(file.path()), contents)));
    }
    files
}

fn leftovers(folder: &Path) -> Vec<PathBuf> {
    let macros = folder.join("macros");
    let is_leftover = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension == "sql" || extension == "yml")
            && path.strip_prefix(&macros).is_ok_and(|name| !MACROS.contains(name))
    };
    WalkDir::new(&macros).into_iter().flatten().map(DirEntry::into_path).filter(is_leftover).collect()
}
