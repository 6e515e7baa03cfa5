//! Temporary folders that do not outlast a process that is killed.
//!
//! Each has a file that its process keeps locked. The system frees the lock however the process ends,
//! so a later one can tell which folders have been abandoned.

use std::cell::RefCell;
use std::fs::{self, File};
use std::path::Path;
use std::rc::{Rc, Weak};

use anyhow::{Context, Result};
use tempfile::TempDir;

const PREFIX: &str = "bronzeguard-";
const LOCK: &str = ".bronzeguard-in-use";

pub struct TempFolder {
    // Closed first, since Windows cannot remove an open file.
    _lock: File,
    folder: TempDir,
}

impl TempFolder {
    pub fn new() -> Result<Self> {
        remove_abandoned();
        Self::create().context("could not make a temporary folder")
    }

    /// One folder for all who use it at a time, so that many files do not need as many locks.
    pub fn shared() -> Result<Rc<Self>> {
        thread_local!(static SHARED: RefCell<Weak<TempFolder>> = RefCell::default());
        if let Some(folder) = SHARED.with_borrow(Weak::upgrade) {
            return Ok(folder);
        }
        let folder = Rc::new(Self::new()?);
        SHARED.set(Rc::downgrade(&folder));
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    fn create() -> Result<Self> {
        let folder = TempDir::with_prefix(PREFIX)?;
        // It gets its name only once it is locked. Where nothing can be locked, the folder is never removed for us.
        let unnamed = folder.path().join(".lock");
        let lock = File::create(&unnamed)?;
        if lock.try_lock().is_ok() {
            fs::rename(unnamed, folder.path().join(LOCK))?;
        }
        Ok(Self { _lock: lock, folder })
    }
}

/// A folder that cannot be removed is someone else's, or can wait for the next time.
pub fn remove_abandoned() {
    for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        let lock = entry.path().join(LOCK);
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && lock.is_file()
            && File::open(lock).is_ok_and(|lock| lock.try_lock().is_ok())
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
