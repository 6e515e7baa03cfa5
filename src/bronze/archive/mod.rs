//! Writing batches as Parquet before a purge, and proving that they come back.
//!
//! Each purge writes to a new folder, so no file is ever overwritten. It reads the files back as `recall` would, and
//! compares each batch's count and hash with Bronze's. A batch enters the archive log in the transaction that deletes it.

mod place;

use anyhow::{Context, Result, anyhow, bail, ensure};

pub use place::Place;

use super::retention::Policy;
use crate::project::BronzeTable;
use crate::text;
use crate::warehouse::governance::Masking;
use crate::warehouse::{Bind, Column, Dialect, Relation, Sql, Statement, Warehouse, sql, values};

/// Stands in the task's statements for the folder of one of its runs.
const TASK_ATTEMPT: &str = "<this run of the task>";

pub struct Archive<'a> {
    policy: &'a Policy<'a>,
    /// As `bronze_archive` has it.
    setting: &'a str,
    place: Place,
    columns: Vec<Column>,
    /// A temporary table with the count and hash of each batch in the files.
    copies: Sql,
}

impl<'a> Archive<'a> {
    pub fn new(
        warehouse: &mut Warehouse,
        policy: &'a Policy<'a>,
        bronze: &'a BronzeTable,
        place: Place,
    ) -> Result<Self> {
        let (dialect, table) = (warehouse.dialect, policy.table);
        // No row is chosen yet, so this only shows that they can be tested.
        refuse_to_store(table, warehouse.masking(table, &Sql("false".to_owned()))?)?;
        let columns = warehouse.stored_columns(table)?.into_iter().map(|stored| stored.column).collect();
        let copies =
            Sql(dialect.temporary(&policy.state.object(dialect, "archived", &table.name, &table.plain())));
        let setting = bronze.settings.archive.as_deref().context("it has no bronze_archive")?;
        Ok(Self { policy, setting, place, columns, copies })
    }

    /// Writes `batches`, and fails unless each comes back exactly. Returns where they are.
    pub fn write(&self, warehouse: &mut Warehouse, batches: &[&String]) -> Result<String> {
        let now = self.policy.state.now();
        let unique = text::digest(&format!("{now} {}", std::process::id()));
        let folder = self.folder(&format!("{}-{unique}", now.strftime("%Y%m%dT%H%M%S")));
        if let Err(error) = self.write_and_check(warehouse, batches, &folder) {
            // The first error is the one to report, and files that no log names do no harm.
            let _ = self.place.discard(warehouse, &folder);
            return Err(
                error.context(format!("could not archive to {}, so nothing was deleted", self.setting))
            );
        }
        Ok(self.place.path(&folder))
    }

    fn write_and_check(&self, warehouse: &mut Warehouse, batches: &[&String], folder: &str) -> Result<()> {
        let (columns, table) = (self.policy.columns, self.policy.table);
        let within = columns.is_in(batches);
        if let Place::Folder(root) = &self.place {
            for batch in batches {
                let name: String = warehouse.run(sql!(name_folder, name = batch_folder(batch)))?.value()?;
                let path = root.join(folder).join(name);
                fs_err::create_dir_all(&path)?;
                let file = path.join("data.parquet").display().to_string();
                let filter = Sql(columns.is_in([batch]));
                warehouse.execute(sql!(write_local, table, values = self.written(), filter, file))?;
            }
        } else {
            warehouse.execute(self.unload(folder, &within))?;
        }
        // The disk takes about as long as the check, and needs no core.
        std::thread::scope(|scope| {
            let place = &self.place;
            let flushed = scope.spawn(move || place.flush(folder));
            self.check(warehouse, &within, folder)?;
            // Only now is it certain which rows are in the files.
            let copied = Sql(self.is_copied().render(warehouse.dialect)?);
            refuse_to_store(table, warehouse.masking_by_rewrite(table, &copied)?)?;
            flushed.join().map_err(|_| anyhow!("could not flush the archive to disk"))?
        })
    }

    fn check(&self, warehouse: &mut Warehouse, within: &str, folder: &str) -> Result<()> {
        for statement in self.place.preparation().into_iter().chain([self.read_back(folder)]) {
            warehouse.execute(statement).context("could not read back what was written")?;
        }
        let unlike: Vec<String> = warehouse.select(self.compared(within, false), |row| row.get("batch"))?;
        let Some(first) = unlike.first() else { return Ok(()) };
        let cause = match self.altered_columns(warehouse, folder, first)?.as_slice() {
            [] => "It may have changed meanwhile. Run the purge again".to_owned(),
            columns => format!(
                "Parquet would alter a value of {}. Give the column a plainer type, or leave out bronze_archive",
                text::some_of(columns)
            ),
        };
        bail!("what was written differs from batch {}. {cause}", text::some_of(&unlike))
    }

    /// Empty where the number of rows differs too, and so every column does.
    fn altered_columns(&self, warehouse: &mut Warehouse, folder: &str, batch: &str) -> Result<Vec<String>> {
        let dialect = warehouse.dialect;
        let hashes = Vec::from_iter(self.columns.chunks(1).map(|column| hash_of(dialect, column)));
        let filter = Sql(self.policy.columns.is_in([batch]));
        let copy = sql!(named_rows, rows = rows_in(dialect, &self.place, folder, &self.columns));
        let ours = warehouse.run(sql!(hash_columns, hashes, rows = self.policy.table, filter))?.rows.concat();
        let theirs = warehouse.run(sql!(hash_columns, hashes, rows = copy, filter))?.rows.concat();
        let differs =
            |place: &usize| ours.first() == theirs.first() && ours.get(place + 1) != theirs.get(place + 1);
        let altered = (0..self.columns.len()).filter(differs).map(|place| &self.columns[place]);
        Ok(altered.map(|column| format!("{} ({})", column.name, column.data_type)).collect())
    }

    /// A query for the batches that the DELETE may take. With other writers, it compares them with the files once more.
    pub fn proven(&self, within: &str) -> Statement {
        match self.policy.columns.dialect.capabilities().has_other_writers {
            true => self.compared(within, true),
            false => sql!(copied_batches, copies = self.copies),
        }
    }

    /// Enters the batches that `purged` lists in the archive log.
    pub fn log(&self, purged: Statement) -> Result<Statement> {
        let Policy { state, table, .. } = self.policy;
        Ok(sql!(
            log_archived,
            state,
            input = state.key(table),
            archive = self.setting,
            basis = hash_basis(),
            columns = serde_json::to_string(&self.columns)?,
            copies = self.copies,
            purged
        ))
    }

    /// The same steps as [`Self::write`] and then `removal`, as a script for the scheduled task.
    pub fn script(&self, warehouse: &mut Warehouse, removal: &[Statement]) -> Result<Statement> {
        let (dialect, table) = (self.policy.columns.dialect, self.policy.table);
        let folder = self.folder(TASK_ATTEMPT);
        let trials = warehouse.mask_trials(table)?;
        let count_masks = sql!(count_masks_and_tags, table = table.to_string());
        // Before, so that no masked file is left, and after, since more batches may have become free to go.
        let mut mask_tests = Vec::new();
        for rows in [self.may_go("true"), self.is_copied()] {
            mask_tests.push(warehouse.rewrite_script(table, &Sql(rows.render(dialect)?))?);
        }
        Ok(sql!(
            archive_script,
            mask_tests,
            trials = Vec::from_iter(trials.iter().map(|trial| values![trial.setup, trial.masked_rows])),
            database = table.database,
            schema = table.schema,
            name = table.name,
            width = self.columns.len(),
            masks = warehouse.count(count_masks.clone())?,
            count_masks,
            placeholder = TASK_ATTEMPT,
            preparation = self.place.preparation(),
            unload = self.unload(&folder, "true").render(dialect)?,
            read_back = self.read_back(&folder).render(dialect)?,
            unlike = self.compared("true", false),
            removal
        ))
    }

    /// Targets may share an archive, so the table goes by its whole name.
    fn folder(&self, attempt: &str) -> String {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-".contains(c);
        format!("{}/{attempt}", self.policy.table.plain().to_lowercase().replace(|c| !is_plain(c), "_"))
    }

    fn written(&self) -> Vec<Sql> {
        let parquet = self.policy.columns.dialect.parquet();
        self.columns
            .iter()
            .map(|column| Sql(format!("{} as {}", parquet.written(column), column.quoted())))
            .collect()
    }

    fn unload(&self, folder: &str, within: &str) -> Statement {
        sql!(
            unload_batches,
            path = self.place.path(folder),
            values = self.written(),
            batch_folder = batch_folder(self.policy.id()),
            table = self.policy.table,
            filter = self.may_go(within)
        )
    }

    fn read_back(&self, folder: &str) -> Statement {
        let columns = self.policy.columns;
        sql!(
            count_copies,
            copies = self.copies,
            prefix = format!("{folder}/"),
            batch_folder = batch_folder(Sql(columns.dialect.uncollated("batch"))),
            id = self.policy.id(),
            hash = hash_of(columns.dialect, &self.columns),
            time = columns.load_time().map(Sql),
            rows = rows_in(columns.dialect, &self.place, folder, &self.columns)
        )
    }

    /// A query for the batches that are, or are not, exactly as in the files.
    fn compared(&self, within: &str, alike: bool) -> Statement {
        let Policy { table, columns, .. } = self.policy;
        let (id, hash) = (self.policy.id(), hash_of(columns.dialect, &self.columns));
        sql!(compare_with_copies, table, id, hash, filter = self.may_go(within), copies = self.copies, alike)
    }

    fn is_copied(&self) -> Statement {
        sql!(is_copied, id = self.policy.id(), copies = self.copies)
    }

    fn may_go(&self, within: &str) -> Statement {
        let has_other_writers = self.policy.columns.dialect.capabilities().has_other_writers;
        let removable = has_other_writers.then(|| self.policy.removable(within));
        sql!(rows_that_may_go, within = Sql(within), id = self.policy.id(), removable)
    }
}

fn refuse_to_store(table: &Relation, masking: Masking) -> Result<()> {
    if let Some(doubt) = masking.doubt {
        bail!(
            "{} has a masking policy or a tag, and nothing shows that the archive would hold its true values: {doubt}",
            table.plain()
        );
    }
    refuse_columns(table, &masking.columns, "the archive would hold the masks in place of the values")
}

/// What is masked reads back masked, so no comparison would show the `harm`.
pub fn refuse_masks(warehouse: &mut Warehouse, table: &Relation, harm: &str) -> Result<()> {
    refuse_columns(table, &Vec::from_iter(warehouse.masked_columns(table)?), harm)
}

fn refuse_columns(table: &Relation, masked: &[String], harm: &str) -> Result<()> {
    ensure!(
        masked.is_empty(),
        "this role sees {} of {} masked, so {harm}. Use a role that sees the values",
        text::some_of(masked),
        table.plain()
    );
    Ok(())
}

fn batch_folder(id: impl Bind) -> Statement {
    sql!(batch_folder, id)
}

/// A query for the rows of the files in `folder`, which were written from these `columns`.
pub fn rows_in(dialect: Dialect, place: &Place, folder: &str, columns: &[Column]) -> Statement {
    let values =
        Vec::from_iter(columns.iter().map(|column| values![Sql(dialect.parquet().read(column)), column]));
    sql!(archived_rows, values, files = place.files(folder))
}

/// The arguments of a hash of a row's exact values.
pub fn hashed(dialect: Dialect, columns: &[Column]) -> String {
    let parts = columns.iter().map(|column| dialect.parquet().hashed(&column.quoted(), column));
    parts.collect::<Vec<_>>().join(", ")
}

/// An aggregate that changes when any value of `columns` does.
pub fn hash_of(dialect: Dialect, columns: &[Column]) -> Sql {
    Sql(format!("cast({} as varchar)", dialect.hash_aggregate(&hashed(dialect, columns))))
}

/// An engine's hash may change with its version, which hashing constants reveals.
pub fn hash_basis() -> Statement {
    sql!(hash_basis)
}
