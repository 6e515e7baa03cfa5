//! dbt's files, profiles and subprocesses, found and read as dbt does.

pub mod environment;
pub mod hook_sql;
mod jinja;
pub mod manifest;
pub mod origin;
pub mod outline;
mod profile;
pub mod programs;
mod runner;
mod workspace;
pub mod yaml;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub use jinja::Jinja;
pub use profile::Profile;
pub use runner::{Invocation, Runner};
pub use workspace::Workspace;

/// A UTF-8 file's text, without its byte-order mark.
fn read_text(path: &Path, max_megabytes: u64) -> Result<String> {
    let limit = max_megabytes << 20;
    let unreadable = || format!("could not read {}", path.display());
    let too_large = || format!("{} is larger than the limit of {max_megabytes} MB", path.display());
    let file = File::open(path).with_context(unreadable)?;
    let size = file.metadata().with_context(unreadable)?.len();
    ensure!(size <= limit, too_large());
    let mut bytes = Vec::with_capacity(size as usize + 1);
    // A pipe has no size to check beforehand.
    file.take(limit + 1).read_to_end(&mut bytes).with_context(unreadable)?;
    ensure!(bytes.len() as u64 <= limit, too_large());
    let not_text = || format!("{} is not UTF-8 text. Save it as UTF-8", path.display());
    let mut text = String::from_utf8(bytes).ok().with_context(not_text)?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}
