//! `load`: one batch into a Bronze table, whole or not at all.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};

use super::Session;
use crate::bronze::batch::{self, Batch};
use crate::bronze::columns::Destination;
use crate::bronze::local::{self, Care, Source, find};
use crate::bronze::location::{self, Found};
use crate::bronze::plan::{self, Allowances, Arrival, Plan};
use crate::bronze::transaction::{self, Landed, Unreadable};
use crate::bronze::{Refusal, append, stage};
use crate::project::{BronzeTable, Strategy};
use crate::state::State;
use crate::state::load_log::{self, Entry};
use crate::state::loaded_files::{self, FileId, LoadedFile};
use crate::text;
use crate::warehouse::{ColumnKind, Warehouse};

pub struct Request<'a> {
    /// `source.table`
    pub source: &'a str,
    pub batch: &'a str,
    /// Relative to the current folder. With none, `bronze_location`, relative to the project's.
    pub locations: &'a [String],
    pub project_dir: &'a Path,
    pub allow: Allowances,
    pub add_columns: bool,
    pub dry_run: bool,
}

pub struct Report {
    pub bronze: BronzeTable,
    pub batch: String,
    /// The files that `append` had loaded before.
    pub skipped: Vec<LoadedFile>,
    pub warnings: Vec<String>,
    pub ending: Ending,
}

pub enum Ending {
    /// A dry run's statements.
    Planned(Vec<String>),
    AlreadyLoaded,
    Loaded {
        id: String,
        at: Timestamp,
        landed: Landed,
    },
}

/// An error that is a [`Refusal`] means that the files were understood and turned down.
pub fn run(session: &mut Session, request: &Request, progress: &dyn Fn(String)) -> Result<Report> {
    batch::check_id(request.batch)?;
    let bronze = session.project.bronze_named(request.source)?;
    let (base, locations) = match request.locations {
        [] => (request.project_dir, vec![location::declared(&bronze)?]),
        named => (Path::new(""), named.iter().map(String::as_str).collect()),
    };
    progress("finding the files".to_owned());
    let mut warnings = Vec::new();
    let (mut loader, ending);
    match session.warehouse.capabilities().has_stages {
        false => {
            let search = |location: &str| find::files(base, location, request.batch);
            let files = gather(&locations, request.batch, search, &mut warnings)?;
            loader = Loader::new(session, request, &bronze, progress)?;
            ending = loader.local(files)?;
        }
        true => {
            let search = |location: &str| stage::list(&mut session.warehouse, location, request.batch);
            let files = gather(&locations, request.batch, search, &mut warnings)?;
            loader = Loader::new(session, request, &bronze, progress)?;
            ending = loader.staged(files)?;
        }
    }
    warnings.extend(loader.warnings);
    let (batch, skipped) = (loader.batch.id, loader.skipped);
    Ok(Report { bronze, batch, skipped, warnings, ending })
}

/// The files of every location, each once. A location with none may be a file that is late.
fn gather<File: Ord>(
    locations: &[&str],
    batch: &str,
    mut search: impl FnMut(&str) -> Result<Found<File>>,
    warnings: &mut Vec<String>,
) -> Result<Vec<File>> {
    let mut files = BTreeSet::new();
    for location in locations {
        let found = search(location)?;
        let location = location.replace(location::PLACEHOLDER, batch);
        let left_out = (!found.left_out.is_empty())
            .then(|| format!("left out {}, as belonging to another batch", text::some_of(&found.left_out)));
        if found.files.is_empty() {
            let detail = left_out.map(|left_out| format!(" ({left_out})")).unwrap_or_default();
            let message = format!("no file matches {location}{detail}. Check --batch and the location");
            return Err(Refusal::error("no-files", message));
        }
        warnings.extend(left_out);
        files.extend(found.files);
    }
    Ok(files.into_iter().collect())
}

struct Loader<'a> {
    warehouse: &'a mut Warehouse,
    request: &'a Request<'a>,
    bronze: &'a BronzeTable,
    progress: &'a dyn Fn(String),
    state: State,
    /// As it stands, before any file has been matched to it.
    destination: Destination,
    batch: Batch,
    /// The batch's rows before this load.
    held: u64,
    id: String,
    at: Timestamp,
    /// What an `append` is adding, and what it is passing over.
    appended: Vec<FileId>,
    skipped: Vec<LoadedFile>,
    warnings: Vec<String>,
}

impl<'a> Loader<'a> {
    fn new(
        session: &'a mut Session,
        request: &'a Request,
        bronze: &'a BronzeTable,
        progress: &'a dyn Fn(String),
    ) -> Result<Self> {
        let state = if request.dry_run { session.read_state()? } else { session.writable_state()? };
        let warehouse = &mut session.warehouse;
        let table = warehouse.table(&bronze.relation)?;
        let destination =
            Destination::new(warehouse.dialect, bronze, table.as_ref(), request.batch, request.add_columns)?;
        let batch = Batch::resolve(warehouse, &destination, request.batch)?;
        let held = match destination.exists {
            true => {
                warehouse.count(&format!("select count(*) from {}", plan::rows_of(&destination, &batch)))?
            }
            false => 0,
        };
        // The log's order must be the order of the loads, even if a clock has been put back.
        let mut logged = load_log::latest(warehouse, &state, &bronze.relation)?;
        let previous = logged.remove(&batch.id);
        let at =
            previous.map_or(state.now(), |load| state.now().max(load.at + SignedDuration::from_millis(1)));
        let is_text = destination.stamps.batch.kind() == ColumnKind::Text;
        let warnings = batch.misordered(logged.keys()).filter(|_| is_text).into_iter().collect();
        let seed = format!("{} {} {at} {}", bronze.relation, batch.id, std::process::id());
        Ok(Self {
            id: format!("{}-{}", at.strftime("%Y%m%dT%H%M%S"), text::digest(&seed)),
            warehouse,
            request,
            bronze,
            progress,
            state,
            destination,
            batch,
            held,
            at,
            appended: Vec::new(),
            skipped: Vec::new(),
            warnings,
        })
    }

    fn local(&mut self, paths: Vec<PathBuf>) -> Result<Ending> {
        let paths = self.not_yet_loaded(paths, |path| find::identify(path))?;
        if paths.is_empty() {
            return Ok(Ending::AlreadyLoaded);
        }
        match self.read_local(&paths, Care::Quick) {
            Err(error) if error.is::<Unreadable>() => self.read_local(&paths, Care::Thorough),
            outcome => outcome,
        }
    }

    fn read_local(&mut self, paths: &[PathBuf], care: Care) -> Result<Ending> {
        (self.progress)(format!("reading {}", text::count(paths.len(), "file")));
        let mut destination = self.destination.clone();
        let format = self.bronze.settings.file_format.as_deref();
        let sources = local::open_all(self.warehouse, paths, format, &mut destination, care)?;
        if care == Care::Thorough {
            for source in &sources {
                source.check_values(self.warehouse, &destination, &self.batch)?;
            }
        }
        let arrivals = sources.iter().filter_map(|source| source.arrival(&destination, &self.batch));
        let plan = self.plan(&destination, arrivals.collect())?;
        // Keeping a large file's order triples the memory. A target may have locked its settings.
        let _ = self.warehouse.run("set preserve_insertion_order = false");
        let ending = self.carry_out(&plan, &destination);
        let _ = self.warehouse.run("set preserve_insertion_order = true");
        ending.inspect(|_| self.warnings.extend(sources.iter().flat_map(Source::warnings)))
    }

    fn staged(&mut self, files: Vec<stage::StagedFile>) -> Result<Ending> {
        let files = self.not_yet_loaded(files, |file| Ok(file.id.clone()))?;
        if files.is_empty() {
            return Ok(Ending::AlreadyLoaded);
        }
        let mut destination = self.destination.clone();
        let format = self.bronze.settings.file_format.as_deref();
        let (staging, arrival) =
            stage::prepare(self.warehouse, &self.state, &files, format, &mut destination, &self.batch)?;
        let plan = Plan { staging: Some(staging), ..self.plan(&destination, vec![arrival])? };
        self.carry_out(&plan, &destination)
    }

    fn not_yet_loaded<File>(
        &mut self,
        files: Vec<File>,
        identify: impl Fn(&File) -> Result<FileId>,
    ) -> Result<Vec<File>> {
        if self.bronze.settings.strategy != Strategy::Append {
            return Ok(files);
        }
        let mut known = loaded_files::read(self.warehouse, &self.state, &self.bronze.relation)?;
        known.retain(|earlier| self.held > 0 || earlier.batch != self.batch.id);
        let known = append::Known::new(&known);
        let mut new = Vec::new();
        for file in files {
            let id = identify(&file)?;
            match known.batch_holding(&id, &self.batch.id)? {
                Some(batch) => self.skipped.push(LoadedFile { file: id, batch: batch.to_owned() }),
                None => {
                    self.appended.push(id);
                    new.push(file);
                }
            }
        }
        Ok(new)
    }

    fn plan(&mut self, destination: &Destination, arrivals: Vec<Arrival>) -> Result<Plan> {
        let (dialect, table, strategy) =
            (self.warehouse.dialect, &self.bronze.relation, self.bronze.settings.strategy);
        let mut plan = Plan::new(strategy, destination, &self.batch, arrivals, self.at);
        let mut definition = destination.definition();
        if !destination.exists && !self.warehouse.has_schema_of(table)? {
            definition.insert(0, format!("create schema if not exists {}", table.quoted_schema()));
        }
        plan.set_definition(dialect, definition);
        if strategy == Strategy::Append {
            let (state, batch) = (&self.state, &self.batch.id);
            plan.record
                .extend((self.held == 0).then(|| loaded_files::forget_sql(dialect, state, table, batch)));
            plan.record.extend(loaded_files::record_sql(dialect, state, table, batch, &self.appended));
        }
        let entry = Entry { table, batch: &self.batch.id, id: &self.id, at: self.at };
        plan.record.extend(entry.record_sql(dialect, &self.state, &plan::rows_of(destination, &self.batch)));
        Ok(plan)
    }

    fn carry_out(&mut self, plan: &Plan, destination: &Destination) -> Result<Ending> {
        let ending = if self.request.dry_run {
            Ending::Planned(plan.statements().into_iter().map(str::to_owned).collect())
        } else {
            let load = transaction::Load {
                plan,
                id: &self.id,
                batch: &self.batch,
                held: self.held,
                allow: self.request.allow,
                progress: self.progress,
            };
            let landed = load.run(self.warehouse, &self.state, &mut self.warnings);
            let landed = landed.with_context(|| format!("could not load {}", self.bronze.name))?;
            Ending::Loaded { id: self.id.clone(), at: self.at, landed }
        };
        self.warnings.extend(destination.warnings());
        Ok(ending)
    }
}
