//! Whether this role sees a column masked. No view of the catalogue says, so a known value is written to a
//! temporary table that has the same policies, and read back. A column that a policy may cover is tried with varied
//! values too, since a mask may let the known one through. Rows that are to be stored also pass `rewrites`.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::{TableKind, is_ruled_out, trial_values};
use crate::warehouse::{Column, ColumnKind, Relation, Sql, Statement, Warehouse, sql, values};

/// A mask may hide only what looks like an address or a number, so the known text has several.
const KNOWN_TEXT: &str = "Jo.Ng7@example.com 078-05-1120 4111111111111111 +1 (202) 555-0143 192.0.2.7";
const KNOWN_POINT: &str = "POINT(13.777777777 52.777777777)";
/// How many of a table's rows the known values are tried in, since a mask may depend on the rest of the row.
const SAMPLE_ROWS: u64 = 200;
/// How many rows each varied value is tried in.
const HOST_ROWS: u64 = 20;
/// How many rows give the values of a column that only a tag may mask. A tag on a schema covers every column.
const TAGGED_ROWS: u64 = 10_000;
/// How many shapes of a column's own text are tried.
const OWN_SHAPES: u64 = 200;
const TRIED_TYPES: [&str; 9] = [
    "VARCHAR",
    "NUMBER(38,0)",
    "FLOAT",
    "BOOLEAN",
    "DATE",
    "TIMESTAMP_NTZ",
    "TIMESTAMP_LTZ",
    "TIMESTAMP_TZ",
    "VARIANT",
];

/// A column, and SQL for a known value of its type.
type Trial = (Column, Sql);

pub struct MaskTrial {
    pub setup: Vec<Statement>,
    /// A query for how many rows have come back masked.
    pub masked_rows: Statement,
}

#[derive(Default)]
pub(super) struct Found {
    pub masked: BTreeSet<String>,
    /// Those that a policy may cover, and in which no value can be tried.
    pub untried: BTreeSet<String>,
}

impl Found {
    pub fn all(self) -> BTreeSet<String> {
        &self.masked | &self.untried
    }
}

impl Warehouse {
    /// The columns of a table whose true values this role does not see, or cannot be shown to.
    /// This asks INFORMATION_SCHEMA, so it is not for an ordinary run.
    pub fn masked_columns(&mut self, table: &Relation) -> Result<BTreeSet<String>> {
        self.try_for_masks(table, true).map(Found::all)
    }

    /// As [`Self::masked_columns`], by the known values alone.
    pub fn plainly_masked_columns(&mut self, table: &Relation) -> Result<BTreeSet<String>> {
        self.try_for_masks(table, false).map(Found::all)
    }

    pub(super) fn try_for_masks(&mut self, table: &Relation, is_varied: bool) -> Result<Found> {
        if !self.capabilities().has_policies {
            return Ok(Found::default());
        }
        let (policies, columns) = (self.policies(table, false)?, self.declared_columns(table)?);
        let copy = trial_table(table);
        if let Err(error) = self.execute(sql!(clone_for_trial, copy, table)) {
            return if is_ruled_out(&error) {
                Ok(Found { untried: &policies.masked | &self.tagged_columns(table)?, ..Found::default() })
            } else {
                Err(error)
            };
        }
        let Found { mut masked, mut untried } = Found::default();
        let (mut with_policy, mut others) = (Vec::new(), Vec::new());
        for column in &columns {
            let has_policy = policies.masked.contains(&column.name);
            match self.known_value(column) {
                Some(value) if has_policy => with_policy.push((column.clone(), value)),
                Some(value) => others.push((column.clone(), value)),
                None if has_policy || policies.tagged.contains(&column.name) => {
                    untried.insert(column.name.clone());
                }
                None => {}
            }
        }
        let failed = || format!("could not find out whether this role sees {} masked", table.plain());
        masked.extend(self.try_in_every_row(table, &columns, &with_policy, None).with_context(failed)?);
        for suspect in self.try_one_by_one(table, &columns, &others).with_context(failed)? {
            // A known value in a column that a row access policy goes by hides its row, which is no mask.
            masked.extend(self.try_in_every_row(table, &columns, &[suspect], Some(SAMPLE_ROWS))?);
        }
        if is_varied {
            let (whole, sampled) = (&policies.masked - &masked, &self.tagged_columns(table)? - &masked);
            let trials = self.varied_trials(table, &columns, &whole, &(&sampled - &whole));
            let has_source = !trials.is_empty();
            for (name, trial) in trials {
                if self.run_trial(trial).with_context(failed)? > 0 {
                    masked.insert(name);
                }
            }
            if has_source {
                self.drop("table", &source_table(table))?;
            }
        }
        self.drop("table", &copy)?;
        Ok(Found { masked, untried })
    }

    pub(super) fn run_trial(&mut self, trial: MaskTrial) -> Result<u64> {
        trial.setup.into_iter().try_for_each(|statement| self.execute(statement))?;
        self.count(trial.masked_rows)
    }

    /// By column, to be run in order once the trial table is there. Text is also tried with values that are made from
    /// its own: of all its rows for the columns of `whole`, and of some for those of `sampled`.
    fn varied_trials(
        &self,
        table: &Relation,
        columns: &[Column],
        whole: &BTreeSet<String>,
        sampled: &BTreeSet<String>,
    ) -> Vec<(String, MaskTrial)> {
        let (copy, source, hosts) = (trial_table(table), source_table(table), HOST_ROWS);
        let mut trials = Vec::new();
        // The values are worked out twice, so a load must not come between.
        for (names, freeze) in [
            (whole, sql!(clone_for_trial, copy = source, table)),
            (sampled, sql!(sample_for_trial, source, table, limit = TAGGED_ROWS)),
        ] {
            let mut freeze = Some(freeze);
            for column in columns.iter().filter(|column| names.contains(&column.name)) {
                let fixed = trial_values::varied(self.dialect, column);
                if fixed.is_empty() {
                    continue;
                }
                let (is_text, length) =
                    (column.kind() == ColumnKind::Text, trial_values::sizes_of(column).1.pop());
                let values = sql!(varied_values, fixed, is_text, column, source, length, shapes = OWN_SHAPES);
                let value =
                    |each: &Column| Sql(if each == column { "bg_value".to_owned() } else { each.quoted() });
                let row = Vec::from_iter(columns.iter().map(value));
                let write = sql!(write_varied_values, copy, source, row, values, hosts);
                let [read, written] = [column.quoted(), "bg_value".to_owned()].map(|value| match is_text {
                    true => Sql(self.dialect.uncollated(&value)),
                    false => Sql(self.dialect.comparable(&value, column)),
                });
                let masked_rows = sql!(count_unwritten_values, copy, source, read, written, values, hosts);
                let setup = freeze.take().into_iter().chain([write]).collect();
                trials.push((column.name.clone(), MaskTrial { setup, masked_rows }));
            }
        }
        trials
    }

    /// Whether a tag on the schema of `member`, or on its database, masks any type of column for this role.
    pub fn masks_schema_of(&mut self, member: &Relation) -> Result<bool> {
        let trial = |(number, data_type): (usize, &&str)| {
            let column = Column { name: format!("C{number}"), data_type: (*data_type).to_owned() };
            Some(values![column, self.known_value(&column)?])
        };
        let trials = Vec::from_iter(TRIED_TYPES.iter().enumerate().filter_map(trial));
        let copy = trial_table(member);
        let block =
            sql!(try_known_row, copy, trials, types = TRIED_TYPES.map(Sql)[..]).render(self.dialect)?;
        let intact = self.count(sql!(run_block, block))?;
        Ok(intact == 0)
    }

    /// For a task, which must try a table again each time that it runs. Empty where there can be no trial.
    pub fn mask_trials(&mut self, table: &Relation) -> Result<Vec<MaskTrial>> {
        if self.storage(table)?.kind != TableKind::Ordinary {
            return Ok(Vec::new());
        }
        let (copy, mut row, mut trials) = (trial_table(table), Vec::new(), Vec::new());
        let (policies, columns) = (self.policies(table, false)?, self.declared_columns(table)?);
        for column in &columns {
            let known = self.known_value(column);
            trials.extend(known.iter().map(|known| compared(column, known)));
            row.push(known.unwrap_or_else(|| Sql(column.quoted())));
        }
        let known = MaskTrial {
            setup: vec![
                sql!(clone_for_trial, copy, table),
                sql!(write_known_values, copy, table, row, limit = SAMPLE_ROWS),
            ],
            masked_rows: sql!(count_masked_rows, copy, trials),
        };
        // With every column of a tagged schema, the task's text could be too long.
        let varied =
            self.varied_trials(table, &columns, &policies.masked, &(&policies.tagged - &policies.masked));
        Ok([known].into_iter().chain(varied.into_iter().map(|(_, trial)| trial)).collect())
    }

    /// Those that can be written, with their lengths.
    pub(super) fn declared_columns(&mut self, table: &Relation) -> Result<Vec<Column>> {
        let mut columns = Vec::new();
        for row in self.run(sql!(describe_declared, kind = Sql("table"), object = table))?.iter() {
            if row.get::<String>("kind")? != "VIRTUAL" {
                columns.push(Column { name: row.get("name")?, data_type: row.get("type")? });
            }
        }
        Ok(columns)
    }

    /// Writes all the known values in each row, and returns the columns that give any row back with another.
    fn try_in_every_row(
        &mut self,
        table: &Relation,
        columns: &[Column],
        trials: &[Trial],
        limit: Option<u64>,
    ) -> Result<Vec<String>> {
        if trials.is_empty() {
            return Ok(Vec::new());
        }
        let value = |column: &Column| match trials.iter().find(|(tried, _)| tried == column) {
            Some((_, known)) => known.clone(),
            None => Sql(column.quoted()),
        };
        let (copy, row) = (trial_table(table), Vec::from_iter(columns.iter().map(value)));
        self.execute(sql!(write_known_values, copy, table, row, limit))?;
        let (rows, intact) = self.count_known_values(&copy, trials)?;
        let masked = trials.iter().zip(intact).filter(|(_, intact)| *intact < rows);
        Ok(masked.map(|((column, _), _)| column.name.clone()).collect())
    }

    /// Writes each known value in rows of its own, and returns those that do not come back from all of them.
    fn try_one_by_one(
        &mut self,
        table: &Relation,
        columns: &[Column],
        trials: &[Trial],
    ) -> Result<Vec<Trial>> {
        if trials.is_empty() {
            return Ok(Vec::new());
        }
        let value = |column: &Column| match trials.iter().position(|(tried, _)| tried == column) {
            Some(at) => {
                Sql(format!("case when bg_trial = {at} then {} else {} end", trials[at].1.0, column.quoted()))
            }
            None => Sql(column.quoted()),
        };
        let (copy, row) = (trial_table(table), Vec::from_iter(columns.iter().map(value)));
        let numbers = Vec::from_iter(0..trials.len());
        let written =
            self.count(sql!(write_each_known_value, copy, table, row, numbers, limit = SAMPLE_ROWS))?;
        let (_, intact) = self.count_known_values(&copy, trials)?;
        let suspects =
            trials.iter().zip(intact).filter(|(_, intact)| *intact < written / trials.len() as u64);
        Ok(suspects.map(|(trial, _)| trial.clone()).collect())
    }

    /// The rows that this role sees, and in how many of them each column has its known value.
    fn count_known_values(&mut self, copy: &Relation, trials: &[Trial]) -> Result<(u64, Vec<u64>)> {
        let trials = Vec::from_iter(trials.iter().map(|(column, known)| compared(column, known)));
        let rows = self.run(sql!(count_known_values, copy, trials))?;
        let row = rows.only()?;
        let intact = (0..trials.len()).map(|number| row.get(&format!("intact{number}")));
        Ok((row.get("visible_rows")?, intact.collect::<Result<_>>()?))
    }

    /// `None` for a type that has no value to try.
    fn known_value(&self, column: &Column) -> Option<Sql> {
        let (name, sizes) = trial_values::sizes_of(column);
        let document = format!("parse_json('{{\"email\": \"{KNOWN_TEXT}\"}}')");
        // Every digit that the type has, so that a mask which only rounds is seen.
        let time = format!("13:47:29.{}", "7".repeat(sizes.first().map_or(9, |digits| *digits.min(&9))));
        let time = time.trim_end_matches('.');
        Some(Sql(match (column.kind(), name, sizes.as_slice()) {
            (ColumnKind::Text, _, sizes) => {
                let length = sizes.first().map_or(KNOWN_TEXT.len(), |length| KNOWN_TEXT.len().min(*length));
                self.dialect.literal(&KNOWN_TEXT[..length])
            }
            (_, "NUMBER", [precision, scale]) => {
                let (whole, fraction) =
                    ("7".repeat(precision.saturating_sub(*scale).min(12)), "7".repeat(*scale));
                format!("cast('0{whole}.{fraction}0' as {})", column.data_type)
            }
            (ColumnKind::Number, ..) => "cast('7777.777777777777' as float)".to_owned(),
            (ColumnKind::Date, ..) => self.dialect.parse_time("'1987-06-17'", "date"),
            (ColumnKind::Time | ColumnKind::ZonedTime, ..) => {
                self.dialect.parse_time(&format!("'1987-06-17 {time}'"), name)
            }
            (_, "TIME", _) => {
                let moment = self.dialect.parse_time(&format!("'1987-06-17 {time}'"), "timestamp_ntz");
                format!("cast({moment} as {})", column.data_type)
            }
            (_, "BINARY", sizes) => {
                let bytes = KNOWN_TEXT.bytes().take(sizes.first().copied().unwrap_or(usize::MAX));
                format!("to_binary('{}', 'HEX')", String::from_iter(bytes.map(|byte| format!("{byte:02X}"))))
            }
            _ if is_geospatial(column) => format!("to_{}('{KNOWN_POINT}')", name.to_lowercase()),
            (_, "BOOLEAN", _) => "true".to_owned(),
            (_, "VARIANT", _) => document,
            (_, "OBJECT", _) if name == column.data_type => format!("cast({document} as object)"),
            (_, "ARRAY", _) if name == column.data_type => format!("array_construct({document})"),
            _ => return None,
        }))
    }
}

pub(super) fn is_geospatial(column: &Column) -> bool {
    matches!(trial_values::sizes_of(column).0, "GEOGRAPHY" | "GEOMETRY")
}

/// A column and its known value, in a form that `=` takes.
fn compared(column: &Column, known: &Sql) -> Vec<Sql> {
    let form =
        |value: &String| if is_geospatial(column) { format!("st_asewkb({value})") } else { value.clone() };
    vec![Sql(form(&column.quoted())), Sql(form(&known.0))]
}

/// It is in the same schema, whose tags it must inherit.
pub(super) fn trial_table(table: &Relation) -> Relation {
    table.sibling(format!("TRIAL__{}", crate::text::digest(&table.name).to_uppercase()))
}

pub(super) fn source_table(table: &Relation) -> Relation {
    table.sibling(format!("{}_SOURCE", trial_table(table).name))
}
