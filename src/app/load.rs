//! `load`: one batch into a Bronze table, whole or not at all.

use std::path::Path;

use anyhow::{Result, bail};

use super::Session;
use crate::bronze::files::Files;
use crate::bronze::load::{Load, Options};
use crate::bronze::recall::from_files;
use crate::bronze::{batch, location};
use crate::project::{BronzeTable, Node, Project, Strategy};
use crate::report::load::{Ending, Report};
use crate::state::{load_log, loaded_files};
use crate::warehouse::{ErrorKind, SessionLost, sql_text};
use crate::{temp_folder, text};

#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// `source.table`
    pub source: &'a str,
    pub batch: &'a str,
    /// Relative to the current folder. With none, `bronze_location`, relative to the project's.
    pub locations: &'a [String],
    pub project_dir: &'a Path,
    pub options: Options,
    /// Leave a batch alone that is whole, and was loaded from the same files.
    pub skips_unchanged: bool,
}

/// An error that is a [`crate::bronze::Refusal`] means that the files were understood and turned down.
pub fn run(session: &mut Session, request: &Request, progress: &dyn Fn(String)) -> Result<Report> {
    SessionLost::start_again(|| attempt(session, request, progress))
}

fn attempt(session: &mut Session, request: &Request, progress: &dyn Fn(String)) -> Result<Report> {
    batch::check_id(request.batch)?;
    let bronze = loadable(session.project, request.source)?;
    let (base, locations) = match request.locations {
        [] => (request.project_dir, vec![location::declared(&bronze)?]),
        named => (Path::new(""), named.iter().map(String::as_str).collect()),
    };
    temp_folder::remove_abandoned();
    progress("finding the files".to_owned());
    let mut warnings = Vec::new();
    let files = Files::find(&mut session.warehouse, base, &locations, request.batch, &mut warnings)?;
    let is_logged = !request.options.dry_run && !session.project.is_scratch();
    let state = if is_logged { session.writable_state()? } else { session.read_state()? };
    let mut load =
        Load::new(&mut session.warehouse, state, &bronze, request.batch, request.options, progress)?;
    // `recall` and a backfill know the files again by these. `append` works out its own.
    if bronze.settings.strategy == Strategy::BatchReplace && bronze.settings.location.is_some() && is_logged {
        load.files = files.identify(&bronze, &load.batch.id)?;
    }
    let ending = if request.skips_unchanged && is_unchanged(&mut load)? {
        load.skipped = std::mem::take(&mut load.files);
        Ending::AlreadyLoaded
    } else {
        let ending = files.load(&mut load)?;
        if !matches!(ending, Ending::AlreadyLoaded) {
            // The rows have landed, so the command must not fail.
            let unknown =
                |error| Some(format!("could not tell whether a model had read this batch: {error:#}"));
            warnings.extend(taken_for_new(session.project, &mut load).unwrap_or_else(unknown));
        }
        ending
    };
    warnings.extend(load.warnings);
    warnings.extend(load.destination.warnings());
    let has_tasks = load.warehouse.capabilities().has_tasks;
    if has_tasks
        && bronze.settings.archive.is_some()
        && load.destination.exists
        && !load.destination.added.is_empty()
    {
        warnings.push(
            "a purge task cannot archive the new columns until you run: bronzeguard ddl --apply".to_owned(),
        );
    }
    Ok(Report { batch: load.batch.id, skipped: load.skipped, bronze, warnings, ending })
}

pub(super) fn loadable(project: &Project, source: &str) -> Result<BronzeTable> {
    let bronze = project.bronze_named(source)?;
    if let Some(why) = bronze.why_not_loaded() {
        bail!("{} cannot be loaded: {why}", bronze.full_name());
    }
    Ok(bronze)
}

fn is_unchanged(load: &mut Load) -> Result<bool> {
    if load.files.is_empty() {
        return Ok(false);
    }
    let table = &load.bronze.relation;
    let Some(last) =
        load_log::latest_without_recalls(load.warehouse, &load.state, table)?.remove(&load.batch.id)
    else {
        return Ok(false);
    };
    let loaded = loaded_files::of_batch(load.warehouse, &load.state, table, &load.batch.id)?;
    let files = Vec::from_iter(loaded.iter().filter(|(_, at)| *at == last.at).map(|(file, _)| file));
    Ok(last.rows == load.rows_before
        && files.len() == load.files.len()
        && from_files::matched(&files, &load.files).is_ok())
}

/// A warning where the batch has gone from Bronze, and a model that has read it may read it once more.
fn taken_for_new(project: &Project, load: &mut Load) -> Result<Option<String>> {
    let (bronze, batch) = (load.bronze, &load.batch.id);
    if !load.may_bring_rows_back
        || !load.destination.exists
        || bronze.settings.strategy == Strategy::TruncateInsert
    {
        return Ok(None);
    }
    let mut models = project.readers(&bronze.unique_id)?;
    // `read()` serves a key with all its rows, so only a ranking by load time can put the old ones first.
    let ranks_by_load = |model: &Node| {
        let words = sql_text::words(project.target.dialect, &model.outline_sql());
        let mut orders = words.split(|word| word == "order").skip(1);
        let is_load_time = |word: &String| {
            bronze.settings.timestamp_column.iter().any(|name| name.eq_ignore_ascii_case(word))
        };
        orders.any(|order| order.iter().take(3).any(is_load_time))
    };
    models.retain(|model| {
        model.is_incremental() && !model.is_microbatch() && (!model.calls_read() || ranks_by_load(model))
    });
    if models.is_empty() {
        return Ok(None);
    }
    match load_log::readers_of(load.warehouse, &load.state, &bronze.relation, batch) {
        Ok(keys) => models.retain(|model| {
            project.relation(model).is_ok_and(|table| keys.contains(&load.state.key(&table)))
        }),
        // A loader's role need not see the ledgers. Any model may then have read a batch that was loaded before.
        Err(error) if ErrorKind::of(&error) == ErrorKind::MissingPrivilege => {
            models.retain(|_| load.was_loaded)
        }
        Err(error) => return Err(error),
    }
    let names = Vec::from_iter(models.iter().map(|model| model.label()));
    Ok((!names.is_empty()).then(|| {
        format!(
            "batch {batch} had been read by {}, and now has a new load time. An ordinary run may take its rows for new, \
             and add them twice or put them over newer ones, so rebuild first. bronzeguard recall brings a batch back \
             with its own load time",
            text::some_of(&names)
        )
    }))
}
