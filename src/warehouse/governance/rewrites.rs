//! Whether a mask alters any of the rows that are about to be stored, whatever its body is.
//!
//! In a temporary clone, each value is set to itself, which writes what the role sees. CHANGES leaves out a row that
//! is as it was, so it lists only those that a mask has altered. Nothing is read from it but their number.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::masks::{MaskTrial, is_geospatial, source_table, trial_table};
use super::{TableKind, is_ruled_out};
use crate::text;
use crate::warehouse::{Column, Relation, Sql, Statement, Warehouse, sql, values};

/// The control changes one of two rows, and CHANGES lists that as a DELETE and an INSERT.
const CONTROL_CHANGES: u64 = 2;
const WITHOUT_THE_TEST: &str = "Run bronzeguard doctor, and please report this";

/// What stands in the way of storing some rows.
#[derive(Debug, Default)]
pub struct Masking {
    pub columns: Vec<String>,
    /// Why nothing shows whether a policy masks them, and what to do.
    pub doubt: Option<String>,
}

impl Masking {
    fn in_doubt(doubt: String) -> Self {
        Self { columns: Vec::new(), doubt: Some(doubt) }
    }
}

impl Warehouse {
    /// For the rows of `filter`. The trials come first, since they are cheap and assume less of Snowflake.
    pub fn masking(&mut self, table: &Relation, filter: &Sql) -> Result<Masking> {
        let found = self.try_for_masks(table, true)?;
        if !found.masked.is_empty() {
            return Ok(Masking { columns: Vec::from_iter(found.all()), doubt: None });
        }
        let mut masking = self.masking_by_rewrite(table, filter)?;
        if masking.doubt.is_some() {
            masking.columns.extend(found.untried);
        }
        Ok(masking)
    }

    /// As [`Self::masking`], without the trials. It writes the rows once, unless the table has no policy or tag.
    pub fn masking_by_rewrite(&mut self, table: &Relation, filter: &Sql) -> Result<Masking> {
        let covered = &self.policies(table, false)?.masked | &self.tagged_columns(table)?;
        if covered.is_empty() {
            return Ok(Masking::default());
        }
        let kind = self.storage(table)?.kind;
        if kind != TableKind::Ordinary {
            return Ok(Masking::in_doubt(format!(
                "it is {}, of which there can be no temporary clone. Make it an ordinary table",
                kind.name()
            )));
        }
        let (spatial, columns) = self.split_columns(table)?;
        let names = spatial.iter().map(|column| &column.name);
        let unseen = Vec::from_iter(names.filter(|name| covered.contains(*name)));
        if !unseen.is_empty() {
            return Ok(Masking::in_doubt(format!(
                "Snowflake tracks no changes to geospatial values, such as those of {}. Store them as text or BINARY",
                text::some_of(&unseen)
            )));
        }
        let suspects = Vec::from_iter(columns.into_iter().filter(|column| covered.contains(&column.name)));
        let outcome = self.changes_are_exact(table).and_then(|is_exact| {
            is_exact.then(|| self.altered_columns(table, &spatial, &suspects, filter)).transpose()
        });
        let dropped = self.drop("table", &trial_table(table));
        match outcome {
            Ok(Some(columns)) => dropped.map(|()| Masking { columns: Vec::from_iter(columns), doubt: None }),
            Ok(None) => Ok(Masking::in_doubt(format!(
                "on this account CHANGES does not list exactly the rows that an UPDATE altered. {WITHOUT_THE_TEST}"
            ))),
            Err(error) if is_ruled_out(&error) => {
                Ok(Masking::in_doubt(format!("Snowflake refused the test ({error:#}). {WITHOUT_THE_TEST}")))
            }
            Err(error) => Err(error).with_context(|| {
                format!("could not find out whether this role sees {} masked", table.plain())
            }),
        }
    }

    /// The control, in the schema of `member`: a real change must be listed, and a write of the same value must not.
    pub fn changes_are_exact(&mut self, member: &Relation) -> Result<bool> {
        let changes = self.run_trial(control(member));
        let dropped = [trial_table(member), source_table(member)].map(|table| self.drop("table", &table));
        let changes = changes?;
        dropped.into_iter().collect::<Result<()>>()?;
        Ok(changes == CONTROL_CHANGES)
    }

    /// The same test as statements of a script, which raise `masked_values` or `untested_masks`. A tag may come at
    /// any time, so the script looks for one itself.
    pub fn rewrite_script(&mut self, table: &Relation, filter: &Sql) -> Result<Statement> {
        let (spatial, columns) = self.split_columns(table)?;
        let (control, trial) = (control(table), rewrite(table, &spatial, &columns, filter));
        Ok(sql!(
            rewrite_script,
            has_policy = !self.policies(table, false)?.masked.is_empty(),
            is_ordinary = self.storage(table)?.kind == TableKind::Ordinary,
            tagged = sql!(tagged_columns, database = table.database, object = table.to_string()),
            spatial = Vec::from_iter(spatial.iter().map(|column| &column.name)),
            trials = vec![
                values![control.setup, control.masked_rows, CONTROL_CHANGES, Sql("untested_masks")],
                values![trial.setup, trial.masked_rows, 0u64, Sql("masked_values")],
            ]
        ))
    }

    /// The geospatial columns, and the others.
    fn split_columns(&mut self, table: &Relation) -> Result<(Vec<Column>, Vec<Column>)> {
        Ok(self.declared_columns(table)?.into_iter().partition(is_geospatial))
    }

    /// Both forms of an altered row read the same, so only halving the columns shows which is masked.
    fn altered_columns(
        &mut self,
        table: &Relation,
        spatial: &[Column],
        suspects: &[Column],
        filter: &Sql,
    ) -> Result<BTreeSet<String>> {
        if suspects.is_empty() || self.run_trial(rewrite(table, spatial, suspects, filter))? == 0 {
            return Ok(BTreeSet::new());
        }
        let mut altered = BTreeSet::new();
        if suspects.len() > 1 {
            for half in suspects.chunks(suspects.len().div_ceil(2)) {
                altered.extend(self.altered_columns(table, spatial, half, filter)?);
            }
        }
        // A mask need not give the same answer twice.
        if altered.is_empty() {
            altered.extend(suspects.iter().map(|column| column.name.clone()));
        }
        Ok(altered)
    }
}

fn rewrite(table: &Relation, spatial: &[Column], columns: &[Column], filter: &Sql) -> MaskTrial {
    let settings = Vec::from_iter(columns.iter().map(|column| Sql(format!("{0} = {0}", column.quoted()))));
    tracked_update(&trial_table(table), table, spatial, &settings, filter)
}

fn control(member: &Relation) -> MaskTrial {
    let (copy, source) = (trial_table(member), source_table(member));
    let settings = [Sql("bg_value = 1".to_owned())];
    let mut trial = tracked_update(&copy, &source, &[], &settings, &Sql("true".to_owned()));
    trial.setup.insert(0, sql!(create_control, source));
    trial
}

fn tracked_update(
    copy: &Relation,
    table: &Relation,
    spatial: &[Column],
    settings: &[Sql],
    filter: &Sql,
) -> MaskTrial {
    let mut setup = vec![sql!(clone_for_trial, copy, table)];
    setup.extend((!spatial.is_empty()).then(|| sql!(drop_trial_columns, copy, columns = spatial)));
    setup.extend([
        sql!(retain_trial, copy),
        sql!(track_trial, copy),
        sql!(rewrite_trial, copy, settings, filter),
    ]);
    MaskTrial { setup, masked_rows: sql!(count_rewritten_rows, copy) }
}
