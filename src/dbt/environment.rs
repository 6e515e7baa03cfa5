//! The environment as dbt sees it. That depends on dbt's version, which is looked up only where it matters.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use anyhow::{Context, Result};

use super::programs;

/// Stops dbt 1.12 from reading `.env`.
pub const NO_DOTENV: &str = "PYTHON_DOTENV_DISABLED";
const PRINT_VERSION: &str = "import importlib.metadata; print(importlib.metadata.version('dbt-core'))";
/// What dbt 1.12 does as it starts. Libraries disagree about `$` and spaces, so its own reads the file.
const PRINT_DOTENV: &str = "\
import dotenv, json, os
before = set(os.environ)
dotenv.load_dotenv(sys.argv[1])
print(json.dumps({name: os.environ[name] for name in set(os.environ) - before}))";

/// Major and minor. `None` without dbt, or for a dbt that pip did not install, as dbt 2 may be.
static VERSION: LazyLock<Option<(u32, u32)>> = LazyLock::new(|| {
    let printed = String::from_utf8(python(PRINT_VERSION, Path::new("")).ok()?.stdout).ok()?;
    let mut numbers = printed.split('.').flat_map(str::parse);
    numbers.next().zip(numbers.next())
});

pub fn reads_vars_file() -> bool {
    VERSION.is_none_or(|version| version >= (1, 12))
}

/// One of dbt's own options, from `DBT_X` or `DBT_ENGINE_X`.
pub fn option(name: &str) -> Option<String> {
    let read = |prefix| std::env::var(format!("{prefix}{name}")).ok().filter(|value| !value.is_empty());
    let Some(of_engine) = read("DBT_ENGINE_") else { return read("DBT_") };
    match *VERSION {
        Some((1, ..=10)) => read("DBT_"),
        Some((2.., _)) => read("DBT_").or(Some(of_engine)),
        _ => Some(of_engine),
    }
}

/// Adds the variables of the `.env` file that dbt would read, unless they are set. Gives any warning.
///
/// # Safety
/// No other thread may be running, since this changes the process's environment.
pub unsafe fn load_dotenv() -> Result<Option<String>> {
    let here = std::env::current_dir().unwrap_or_default();
    let mut files = here.ancestors().map(|dir| dir.join(".env"));
    // A folder of that name is a virtual environment. A password manager may make it a pipe.
    let Some(file) = files.find(|file| file.exists() && !file.is_dir()) else { return Ok(None) };
    let shown = file.display();
    match *VERSION {
        Some((1, ..=11)) => Ok(None),
        Some((1, _)) => {
            let output = python(PRINT_DOTENV, &file)?;
            let added: BTreeMap<String, String> =
                serde_json::from_slice(&output.stdout).ok().with_context(|| {
                    format!("dbt cannot read {shown}. Check its permissions, and save it as UTF-8")
                })?;
            for (name, value) in added {
                // SAFETY: the caller's promise.
                unsafe { std::env::set_var(name, value) };
            }
            let said = String::from_utf8_lossy(&output.stderr);
            Ok(said.lines().next().map(|warning| format!("in {shown}, {warning}")))
        }
        // dbt 2 looks no higher than the current folder.
        _ if file.parent() != Some(&here) => Ok(None),
        // The library's error would quote the line, which may hold a credential.
        _ => Ok(dotenvy::from_path(&file).err().map(|_| {
            format!(
                "{shown} has a line that dbt 2 cannot read, so it and the lines after it are ignored. \
                 Save the file as UTF-8 with no byte-order mark, and quote any value that has a space"
            )
        })),
    }
}

fn python(script: &str, argument: &Path) -> Result<Output> {
    let python = programs::python()?;
    // The current folder must not shadow a library.
    let script = format!("import sys\nsys.path[:] = filter(None, sys.path)\n{script}");
    let output = Command::new(&python).args(["-c", &script]).arg(argument).stdin(Stdio::null()).output();
    output.with_context(|| format!("could not start {}", python.display()))
}
