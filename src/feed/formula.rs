//! Whether a table's keys are still those that `by` gives, after `by` or a view above the model has been edited.
//!
//! A new formula would add each row under its new key, beside the old. Another spelling of the old one is harmless.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Feed, Objects};
use crate::state::State;
use crate::state::models::{FeedState, ModelState};
use crate::warehouse::{Column, ColumnKind, Relation, Sql, Statement, Table, Warehouse, sql, sql_text};

/// The table that a feed serves, which has rows.
pub struct Keyed<'a> {
    pub table: &'a Table,
    pub record: &'a ModelState,
    pub catalogue: &'a BTreeMap<Relation, Table>,
}

pub enum KeyEdit {
    Harmless,
    /// The model's last feed holds for the new spelling, and this is its record.
    Respelled(Box<FeedState>),
    /// Why the run must not go ahead.
    Refused(String),
}

enum Formula {
    /// It gives the same key for every row.
    Respelled,
    /// It differs, but only where the table has nothing under the old key.
    Fits,
    Differs,
    Untested,
}

impl Feed {
    /// A rebuild may fail and leave the old keys, so their formula is remembered until it has succeeded.
    pub fn remember_formula(&mut self, record: &ModelState) {
        self.saved.former_by = self.former_formula(record).cloned();
    }

    /// For a run that keeps the table's rows.
    pub fn check_formula(
        &mut self,
        warehouse: &mut Warehouse,
        state: &State,
        keyed: &Keyed,
    ) -> Result<KeyEdit> {
        let Some(saved) = keyed.record.feeds.get(&self.input.key) else { return Ok(KeyEdit::Harmless) };
        if let Some(problem) = lacked_key(keyed.table, &self.saved.model_key) {
            return Ok(KeyEdit::Refused(problem));
        }
        let Some(former) = self.former_formula(keyed.record) else { return Ok(KeyEdit::Harmless) };
        let ledger =
            keyed.catalogue.get(&Objects::new(state, warehouse.dialect, &saved.object_suffix).ledger);
        let change = format!(
            "its keys were made by {}, and are now made by {}",
            former.join(", "),
            self.input.by.join(", ")
        );
        let input = self.input.label.clone();
        self.saved.former_by = None;
        Ok(match self.compare_formulas(warehouse, keyed.table, former, ledger)? {
            Formula::Respelled if saved.by == *former => {
                self.respell(warehouse, &keyed.record.key, saved, ledger)?
            }
            Formula::Respelled | Formula::Fits => KeyEdit::Harmless,
            Formula::Differs => KeyEdit::Refused(format!(
                "{change}, which gives other keys for the rows of {input}. They would be added beside their old rows"
            )),
            Formula::Untested => KeyEdit::Refused(format!(
                "{change}. {input} has no rows to show that those are the same keys"
            )),
        })
    }

    /// Goes on with the `saved` feed if nothing but the spelling has changed, or else starts from a copy of its ledger.
    fn respell(
        &mut self,
        warehouse: &mut Warehouse,
        table_key: &str,
        saved: &FeedState,
        ledger: Option<&Table>,
    ) -> Result<KeyEdit> {
        let by = std::mem::replace(&mut self.input.by, saved.by.clone());
        let suffix_as_before = self.input.object_suffix(table_key);
        self.input.by.clone_from(&by);
        let types = self.describe_key(warehouse, &by)?;
        let has_same_types = match (self.describe_key(warehouse, &saved.by)?, types) {
            (Some(then), Some(now)) => then.iter().zip(&now).all(|(then, now)| {
                then.data_type == now.data_type
                    || (then.kind() == ColumnKind::Text && now.kind() == ColumnKind::Text)
            }),
            _ => false,
        };
        if has_same_types
            && suffix_as_before == *saved.respelled_suffix.as_ref().unwrap_or(&saved.object_suffix)
        {
            let respelled_suffix = Some(self.input.object_suffix(table_key));
            return Ok(KeyEdit::Respelled(Box::new(FeedState { by, respelled_suffix, ..saved.clone() })));
        }
        if self.is_new && ledger.is_some_and(|ledger| self.input.can_take_over(ledger)) {
            self.former = Some(saved.clone());
        }
        Ok(KeyEdit::Harmless)
    }

    /// What made the table's keys, if `by` has changed since. Under another `unique_key`, its rows are found by that.
    fn former_formula<'r>(&self, record: &'r ModelState) -> Option<&'r Vec<String>> {
        let saved: &FeedState = record.feeds.get(&self.input.key)?;
        let former = saved.former_by.as_ref().unwrap_or(&saved.by);
        let model_key = if saved.model_key.is_empty() { &record.unique_key } else { &saved.model_key };
        let spelt = |key: &[String]| key.join(",").replace('"', "").to_lowercase();
        let has_same_key =
            spelt(model_key) == spelt(&self.saved.model_key) && former.len() == self.input.by.len();
        if has_same_key && *former != self.input.by { Some(former) } else { None }
    }

    fn compare_formulas(
        &self,
        warehouse: &mut Warehouse,
        table: &Table,
        former: &[String],
        ledger: Option<&Table>,
    ) -> Result<Formula> {
        let (dialect, by, input) = (warehouse.dialect, &self.input.by, &self.input.table.relation);
        let in_table = |warehouse: &mut Warehouse, keys: Statement| {
            warehouse.count(sql!(
                count_keys_in_table,
                table = table.relation,
                key = as_text(&self.saved.model_key),
                keys
            ))
        };
        let keys = |key: &[String], filter: &str| {
            sql!(input_keys, batch = false, table = input, key = as_text(key), filter = Sql(filter))
        };
        let Some(new_types) = self.describe_key(warehouse, by)? else {
            // With exact=false, `by` need not name the input's columns. Otherwise making the ledger says what is wrong.
            return Ok(Formula::Fits);
        };
        if warehouse.count(sql!(count_first_row, table = input, filter = Sql("true")))? == 0 {
            let plain = |key: &[String]| sql_text::normalised(dialect, &key.join(", ").replace('"', ""));
            return Ok(if plain(former) == plain(by) { Formula::Respelled } else { Formula::Untested });
        }
        let mut moved = None;
        if let Some(old_types) = self.describe_key(warehouse, former)? {
            let differs = differs(former, &old_types, by, &new_types);
            // The old formula may fail on the very rows that the new one was written for.
            match warehouse.count(sql!(count_first_row, table = input, filter = Sql(&differs))) {
                Ok(0) => return Ok(Formula::Respelled),
                Ok(_) => moved = Some(keys(former, &differs)),
                Err(error) if warehouse.has_aborted() => return Err(error),
                Err(_) => {}
            }
        }
        let mut stranded = None;
        if let Some(keys) = moved {
            stranded = in_table(warehouse, keys).ok();
        }
        if stranded.is_none()
            && let Some(ledger) = ledger
        {
            let names: Vec<String> = (0..by.len()).map(|n| format!("bg_k{n}")).collect();
            let has_batches = ledger.column("bg_batch").is_some() && self.input.batch_column().is_some();
            let given = self.input.keys(input, "true");
            let left = sql!(
                ledger_keys_no_longer_given,
                ledger = ledger.relation,
                key = as_text(&names),
                given,
                has_batches
            );
            stranded = Some(in_table(warehouse, left)?);
        }
        // Bronze may hold none of the table's keys, and then a new formula strands nothing until one comes again.
        let fits = stranded.unwrap_or(0) == 0 && in_table(warehouse, keys(by, "true"))? > 0;
        Ok(if fits { Formula::Fits } else { Formula::Differs })
    }

    /// `None` if the input does not give such a key, as when one of its columns has been renamed.
    fn describe_key(&self, warehouse: &mut Warehouse, key: &[String]) -> Result<Option<Vec<Column>>> {
        let table = &self.input.table;
        if key.iter().any(|part| sql_text::is_name(part) && table.column(part).is_none()) {
            return Ok(None);
        }
        let query = sql!(input_keys, batch = false, table = table.relation, key, filter = Sql("true"));
        let view = self.objects.snapshot.sibling(format!("{}_KEY", self.objects.snapshot.name));
        match warehouse.describe(&query.render(warehouse.dialect)?, &view) {
            Ok(columns) => Ok(Some(columns)),
            Err(error) if warehouse.has_aborted() => Err(error),
            Err(_) => Ok(None),
        }
    }
}

/// Why a table's rows cannot be found by `key`, if they cannot.
pub fn lacked_key(table: &Table, key: &[String]) -> Option<String> {
    let part = key.iter().find(|part| sql_text::is_name(part) && table.column(part).is_none())?;
    Some(format!("its table has no column {part}, so its rows would not be found by the new key"))
}

/// What `status` must say after a rebuild that changed the key's formula, and carried `kept` rows over.
pub fn kept_under_old_keys(record: &ModelState, kept: Option<u64>) -> Option<String> {
    let former = record.feeds.values().find_map(|feed| feed.former_by.as_ref())?;
    if kept? == 0 {
        return None;
    }
    Some(format!(
        "the keys of its kept rows were made by {}, so a new row for one of them would be added beside it. Load the \
         missing batches again and rebuild it, or rebuild it without keep",
        former.join(", ")
    ))
}

/// Values of any two types can be compared as text.
fn as_text(key: &[String]) -> Vec<String> {
    key.iter().map(|part| format!("cast({part} as varchar)")).collect()
}

/// A condition that two formulas give a row different keys.
fn differs(old: &[String], old_types: &[Column], new: &[String], new_types: &[Column]) -> String {
    let (old_text, new_text) = (as_text(old), as_text(new));
    sql_text::each(old.len(), " or ", |n| {
        let (then, now) = (old_types[n].kind(), new_types[n].kind());
        if (then == ColumnKind::Number && now == ColumnKind::Number) || (then.is_time() && now.is_time()) {
            format!("(({}) is distinct from ({}))", old[n], new[n])
        } else {
            format!("({} is distinct from {})", old_text[n], new_text[n])
        }
    })
}
