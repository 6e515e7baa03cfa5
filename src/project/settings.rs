//! The `bronze_` settings on sources, models and the project, and what makes them valid.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use serde_json::Value;

use super::periods::Grain;
use super::{CsvSettings, MaxDelete};
use crate::text;

pub type Meta = BTreeMap<String, Value>;

/// A setting and what it means. The reference page is generated from these.
pub type Setting = (&'static str, &'static str);

pub const SOURCE_SETTINGS: &[Setting] = &[
    (
        "bronze_load_strategy",
        "`batch_replace`, `append`, `upsert` or `truncate_insert`. Declares a Bronze table. No default",
    ),
    ("bronze_pipeline", "`snowflake_load` (default) or `legacy_elt`, which alone may use `truncate_insert`"),
    ("bronze_batch_column", "The column that names a row's batch: text, number or date. Default `batch_id`"),
    (
        "bronze_batch_grain",
        "`hour`, `day` or `month`, for a table with no batch column. The batches are those periods of `bronze_timestamp_column`, in UTC",
    ),
    ("bronze_key", "For `upsert`: the column, or list of columns, that identifies a row"),
    (
        "bronze_timestamp_column",
        "The column with each row's load time. Replays filter on it, and a new time shows that another tool has reloaded a batch",
    ),
    (
        "bronze_retention_days",
        "How many days a batch is kept before `purge` removes it. Without it nothing is purged",
    ),
    (
        "bronze_archive",
        "A folder or stage path. `purge` writes each batch there first, and `recall` brings it back",
    ),
    ("bronze_cadence", "`hourly`, `daily` or `weekly`. A gap inside the retention window is a warning"),
    ("bronze_lookup", "`true` for a table of current state that carries no history"),
    (
        "bronze_deletes",
        "`apply` counts deleted rows as withdrawn, if their batch still has other rows. Default `ignore`",
    ),
    (
        "bronze_complete_batches",
        "A query that lists the ids of finished batches, for a loader that writes a batch in several steps. `read()` and `purge` leave the others alone",
    ),
    (
        "bronze_stream",
        "`false` has `read()` count the table in each run, and make no stream on it. Default `true`",
    ),
    ("bronze_location", "Where `load` finds a batch: a stage path or a glob, with `{batch}` in it"),
    ("bronze_file_format", "The format of the files that `load` reads"),
    (
        "bronze_csv_delimiter",
        r"What parts the columns, such as `'^'` or `'\x01'`. Default: a comma, semicolon, tab or pipe, as the file shows",
    ),
    ("bronze_csv_quote", "The character around a value. Default `'\"'`; `none` makes quotes plain text"),
    ("bronze_csv_escape", r"The character that makes the next one plain text, such as `'\'`. Default `none`"),
    (
        "bronze_csv_null",
        r"The text for NULL, such as `'\N'`, or a list of them. Without it, every empty value is NULL, quoted or not",
    ),
    ("bronze_csv_encoding", "The files' encoding, such as `windows-1251` or `shift_jis`. Default `utf-8`"),
];

pub const MODEL_SETTINGS: &[Setting] = &[
    ("bronze_guard", "`false` leaves the model alone"),
    (
        "bronze_missing_history",
        "`refuse` (default), or `keep` to carry rows from lost batches through a rebuild",
    ),
    ("bronze_fill", "For `keep`: a map from a new or changed column to an SQL expression over the kept row"),
    (
        "bronze_max_delete",
        "The share of its rows that one run may remove unasked. Default `50%`; `100%` turns the brake off",
    ),
    (
        "bronze_hook_deletes",
        "`refuse` (default) undoes a run whose hook deletes rows, or overwrites values, that an input has lost. `allow` lets it, within `bronze_max_delete`",
    ),
    (
        "bronze_rehearse",
        "`true` rehearses every rebuild, and refuses if keys would vanish. `never` leaves it to the audit",
    ),
    ("bronze_volatile_columns", "The columns that each run rewrites, which comparisons ignore"),
    ("bronze_batch_column", "The batch column's name in this table. Default: its name in Bronze"),
    (
        "bronze_timestamp_column",
        "When a row was last written. Replays of the models that read this one filter on it",
    ),
];

pub const PROJECT_VARS: &[Setting] = &[
    ("bronze_state_schema", "Where the state lives. Default `<target schema>_bronzeguard`"),
    (
        "bronze_control_table",
        "Default `control_table` in the state schema. May be an existing table, in any database",
    ),
    ("bronze_warn_targets", "Targets where a refusal is only a warning"),
    ("bronze_enforced_targets", "Targets on which `BRONZEGUARD_MODE=warn` is ignored"),
    (
        "bronze_scratch_targets",
        "Throwaway targets. No state, stream or backup is made, nothing is refused, and `read()` gives its whole input",
    ),
    ("bronze_backup_days", "How long each backup is kept. Default 7; 0 for none"),
    (
        "bronze_claim_minutes",
        "How long a run that died on another machine blocks a `read()` model. Default 120",
    ),
];

pub const DEFAULT_BATCH_COLUMN: &str = "batch_id";
const MAX_DAYS: u32 = 36_500;

/// One thing wrong with a declaration.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// The key at fault, which may be one that is absent.
    pub key: String,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SourceRole {
    Bronze(Bronze),
    Lookup,
    Undeclared,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bronze {
    pub strategy: Strategy,
    /// Means nothing with a grain, or with `upsert`.
    pub batch_column: String,
    pub grain: Option<Grain>,
    /// Empty without `upsert`.
    pub key: Vec<String>,
    pub timestamp_column: Option<String>,
    pub retention_days: Option<u32>,
    pub archive: Option<String>,
    pub cadence: Option<Cadence>,
    pub applies_deletes: bool,
    pub allows_stream: bool,
    pub complete_batches: Option<String>,
    pub location: Option<String>,
    pub file_format: Option<String>,
    pub csv: Box<CsvSettings>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    BatchReplace,
    Append,
    Upsert,
    TruncateInsert,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cadence {
    Hourly,
    Daily,
    Weekly,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ModelSettings {
    pub guarded: bool,
    pub keeps_missing_history: bool,
    /// By column, in lower case.
    pub fill: BTreeMap<String, String>,
    pub max_delete: MaxDelete,
    pub allows_hook_deletes: bool,
    pub rehearse: Rehearse,
    pub volatile_columns: Vec<String>,
    pub batch_column: Option<String>,
    pub timestamp_column: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rehearse {
    WhenInDoubt,
    Always,
    Never,
}

#[derive(Clone, Debug)]
pub struct Vars {
    pub state_schema: Option<String>,
    pub control_table: Option<String>,
    pub warn_targets: Vec<String>,
    pub enforced_targets: Vec<String>,
    pub scratch_targets: Vec<String>,
    pub backup_days: u32,
    pub claim_minutes: u32,
}

impl Bronze {
    /// The batch column and the load time, in lower case.
    pub fn load_columns(&self) -> Vec<String> {
        let names = std::iter::once(&self.batch_column).chain(&self.timestamp_column);
        names.map(|name| name.trim_matches('"').to_lowercase()).collect()
    }

    /// With no other setting.
    pub fn with_strategy(strategy: Strategy) -> Self {
        Self {
            strategy,
            batch_column: DEFAULT_BATCH_COLUMN.to_owned(),
            grain: None,
            key: Vec::new(),
            timestamp_column: None,
            retention_days: None,
            archive: None,
            cadence: None,
            applies_deletes: false,
            allows_stream: true,
            complete_batches: None,
            location: None,
            file_format: None,
            csv: Box::default(),
        }
    }
}

impl Strategy {
    pub const CHOICES: &str = "batch_replace, append, upsert or truncate_insert";
    const ALL: [Self; 4] = [Self::BatchReplace, Self::Append, Self::Upsert, Self::TruncateInsert];

    pub fn name(self) -> &'static str {
        match self {
            Self::BatchReplace => "batch_replace",
            Self::Append => "append",
            Self::Upsert => "upsert",
            Self::TruncateInsert => "truncate_insert",
        }
    }
}

pub fn looks_like_ours(key: &str) -> bool {
    key.get(..7)
        .is_some_and(|start| start.eq_ignore_ascii_case("bronze_") || start.eq_ignore_ascii_case("bronze-"))
}

impl SourceRole {
    pub fn from_meta(meta: &Meta) -> Result<Self, Vec<Problem>> {
        let mut reader = Reader::new(meta, SOURCE_SETTINGS);
        let lookup = reader.flag("bronze_lookup").unwrap_or(false);
        let strategy = reader.choice("bronze_load_strategy", &Strategy::ALL.map(|each| (each.name(), each)));
        let legacy = reader.choice("bronze_pipeline", &[("snowflake_load", false), ("legacy_elt", true)]);
        let cadences = [("hourly", Cadence::Hourly), ("daily", Cadence::Daily), ("weekly", Cadence::Weekly)];
        let bronze = Bronze {
            strategy: strategy.unwrap_or(Strategy::BatchReplace),
            batch_column: reader
                .text("bronze_batch_column")
                .unwrap_or_else(|| DEFAULT_BATCH_COLUMN.to_owned()),
            grain: reader.choice("bronze_batch_grain", &Grain::ALL.map(|each| (each.name(), each))),
            key: reader.names("bronze_key", "column"),
            timestamp_column: reader.text("bronze_timestamp_column"),
            retention_days: reader.number("bronze_retention_days", 1),
            archive: reader.text("bronze_archive"),
            cadence: reader.choice("bronze_cadence", &cadences),
            applies_deletes: reader.choice("bronze_deletes", &[("ignore", false), ("apply", true)])
                == Some(true),
            allows_stream: reader.flag("bronze_stream").unwrap_or(true),
            complete_batches: reader.text("bronze_complete_batches"),
            location: reader.text("bronze_location"),
            file_format: reader.text("bronze_file_format"),
            csv: Box::new(CsvSettings::read(&mut reader)),
        };
        if lookup {
            return reader.finish(Self::Lookup);
        }
        let needs_strategy = |(key, _): &Setting| *key != "bronze_lookup" && reader.value(key).is_some();
        if reader.value("bronze_load_strategy").is_none() && SOURCE_SETTINGS.iter().any(needs_strategy) {
            let message = format!("is missing, and has no default. Set it to {}.", Strategy::CHOICES);
            reader.complain("bronze_load_strategy", &message);
        }
        if strategy == Some(Strategy::TruncateInsert) && legacy != Some(true) {
            reader.complain(
                "bronze_load_strategy",
                "is truncate_insert, which keeps no history and is allowed only with \
                 bronze_pipeline: legacy_elt. Use batch_replace.",
            );
        }
        if strategy.is_some() {
            bronze.conflicts(meta).into_iter().for_each(|(key, message)| reader.complain(key, message));
        }
        reader.finish(strategy.map_or(Self::Undeclared, |_| Self::Bronze(bronze)))
    }
}

impl ModelSettings {
    pub fn from_meta(meta: &Meta) -> Result<Self, Vec<Problem>> {
        let mut reader = Reader::new(meta, MODEL_SETTINGS);
        let keeps = reader.choice("bronze_missing_history", &[("refuse", false), ("keep", true)]);
        let max_delete =
            reader.typed("bronze_max_delete", "a share from 0% to 100%, with its sign", |value| {
                MaxDelete::parse(value.as_str()?)
            });
        let rehearse = reader.typed("bronze_rehearse", "true, false or never", |value| {
            match &*value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_lowercase()) {
                "true" => Some(Rehearse::Always),
                "false" => Some(Rehearse::WhenInDoubt),
                "never" => Some(Rehearse::Never),
                _ => None,
            }
        });
        let settings = Self {
            guarded: reader.flag("bronze_guard").unwrap_or(true),
            keeps_missing_history: keeps.unwrap_or(false),
            fill: reader.expressions("bronze_fill"),
            max_delete: max_delete.unwrap_or(MaxDelete::DEFAULT),
            allows_hook_deletes: reader
                .choice("bronze_hook_deletes", &[("refuse", false), ("allow", true)])
                .unwrap_or(false),
            rehearse: rehearse.unwrap_or(Rehearse::WhenInDoubt),
            volatile_columns: reader.names("bronze_volatile_columns", "column"),
            batch_column: reader.text("bronze_batch_column"),
            timestamp_column: reader.text("bronze_timestamp_column"),
        };
        reader.finish(settings)
    }
}

impl Vars {
    pub fn from_meta(vars: &Meta) -> Result<Self, Vec<Problem>> {
        let mut reader = Reader::new(vars, PROJECT_VARS);
        let vars = Self {
            state_schema: reader.text("bronze_state_schema"),
            control_table: reader.text("bronze_control_table"),
            warn_targets: reader.names("bronze_warn_targets", "target"),
            enforced_targets: reader.names("bronze_enforced_targets", "target"),
            scratch_targets: reader.names("bronze_scratch_targets", "target"),
            backup_days: reader.number("bronze_backup_days", 0).unwrap_or(7),
            claim_minutes: reader.number("bronze_claim_minutes", 1).unwrap_or(120),
        };
        if let Some(name) = vars.enforced_targets.iter().find(|name| name.contains(['*', '?', '{'])) {
            let message = format!(
                "has {name}, which would match no target. List each by its name, with no pattern or Jinja."
            );
            reader.complain("bronze_enforced_targets", &message);
        }
        let is_enforced = |name: &&String| !name.is_empty() && vars.is_enforced(name);
        if let Some(name) = vars.scratch_targets.iter().find(is_enforced) {
            let message = format!(
                "has {name}, and so does bronze_enforced_targets. A scratch target is not guarded at all. \
                 Take {name} out of one of them."
            );
            reader.complain("bronze_scratch_targets", &message);
        }
        reader.finish(vars)
    }

    /// In any letter case, since a slip here would leave production open.
    pub fn is_enforced(&self, target: &str) -> bool {
        self.enforced_targets.iter().any(|name| name.eq_ignore_ascii_case(target))
    }

    /// As [`Self::from_meta`], for a caller that stops at the first problem.
    pub fn read(vars: &Meta) -> Result<Self> {
        Self::from_meta(vars).map_err(|problems| anyhow!("in the project's vars, {}", problems[0].message))
    }
}

/// Reads typed values, and gathers every problem rather than stopping at the first.
pub(super) struct Reader<'a> {
    meta: &'a Meta,
    problems: Vec<Problem>,
}

impl<'a> Reader<'a> {
    fn new(meta: &'a Meta, known: &[Setting]) -> Self {
        let mut reader = Self { meta, problems: Vec::new() };
        let names = || known.iter().map(|(name, _)| *name);
        // A project may have `bronze_` keys of its own, so only a near miss is an error.
        for key in meta.keys().filter(|key| !names().any(|name| name == *key)) {
            if let Some(meant) = text::closest(key, names())
                && strsim::osa_distance(&key.to_lowercase(), meant) <= 3
            {
                reader.complain(key, &format!("is not a setting. Did you mean {meant}?"));
            }
        }
        reader
    }

    fn value(&self, key: &str) -> Option<&'a Value> {
        self.meta.get(key).filter(|value| !value.is_null())
    }

    pub(super) fn is_null(&self, key: &str) -> bool {
        self.meta.get(key).is_some_and(Value::is_null)
    }

    pub(super) fn complain(&mut self, key: &str, message: &str) {
        self.problems.push(Problem { key: key.to_owned(), message: format!("{key} {message}") });
    }

    pub(super) fn typed<T>(
        &mut self,
        key: &str,
        wanted: &str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Option<T> {
        let value = self.value(key)?;
        let typed = read(value);
        if typed.is_none() {
            self.complain(key, &format!("is {value}. Set it to {wanted}."));
        }
        typed
    }

    fn text(&mut self, key: &str) -> Option<String> {
        self.typed(key, "some text", |value| {
            value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
        })
    }

    /// Jinja leaves booleans and numbers as text, so text that spells one counts.
    fn flag(&mut self, key: &str) -> Option<bool> {
        self.typed(key, "true or false", |value| {
            value.as_bool().or_else(|| value.as_str()?.trim().to_lowercase().parse().ok())
        })
    }

    fn number(&mut self, key: &str, least: u32) -> Option<u32> {
        self.typed(key, &format!("a whole number from {least} to {MAX_DAYS}"), |value| {
            let number = value.as_u64().or_else(|| value.as_str()?.trim().parse().ok())?;
            u32::try_from(number).ok().filter(|number| (least..=MAX_DAYS).contains(number))
        })
    }

    fn choice<T: Copy>(&mut self, key: &str, choices: &[(&str, T)]) -> Option<T> {
        let typed = self.value(key)?.as_str().unwrap_or_default().trim();
        if let Some((_, choice)) = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(typed)) {
            return Some(*choice);
        }
        let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
        let wanted = match text::closest(typed, names.iter().copied()) {
            Some(meant) => format!("one of {}: probably {meant}", names.join(", ")),
            None => format!("one of {}", names.join(", ")),
        };
        self.typed(key, &wanted, |_| None)
    }

    fn expressions(&mut self, key: &str) -> BTreeMap<String, String> {
        let entry = |(column, value): (&String, &Value)| {
            let expression = text::of_scalar(value)
                .or_else(|| (value.is_boolean() || value.is_null()).then(|| value.to_string()));
            Some((column.trim_matches('"').to_lowercase(), expression?))
        };
        let wanted = "a map from columns to SQL expressions, such as {amount: amount * 100}";
        self.typed(key, wanted, |value| value.as_object()?.iter().map(entry).collect()).unwrap_or_default()
    }

    fn names(&mut self, key: &str, of_what: &str) -> Vec<String> {
        let names = self.typed(key, &format!("a list of {of_what} names"), |value| match value {
            Value::String(names) => Some(names.split(',').map(|name| name.trim().to_owned()).collect()),
            Value::Array(names) => names.iter().map(|name| name.as_str().map(str::to_owned)).collect(),
            _ => None,
        });
        names.unwrap_or_default()
    }

    fn finish<T>(self, value: T) -> Result<T, Vec<Problem>> {
        if self.problems.is_empty() { Ok(value) } else { Err(self.problems) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn role(meta: Value) -> Result<SourceRole, String> {
        let messages = |problems: Vec<Problem>| problems.into_iter().map(|problem| problem.message).collect();
        SourceRole::from_meta(&serde_json::from_value(meta).unwrap()).map_err(messages)
    }

    #[test]
    fn a_strategy_declares_a_bronze_table() {
        let declared = role(json!({"bronze_load_strategy": "APPEND", "bronze_retention_days": "30"}));
        let Ok(SourceRole::Bronze(bronze)) = declared else { panic!("{declared:?}") };
        assert_eq!((bronze.strategy, bronze.retention_days), (Strategy::Append, Some(30)));
        assert_eq!(role(json!({"bronze_owner": "data"})), Ok(SourceRole::Undeclared));
        assert_eq!(role(json!({"bronze_lookup": true, "bronze_retention_days": 3})), Ok(SourceRole::Lookup));
    }

    #[test]
    fn no_target_is_both_scratch_and_enforced() {
        let read = |scratch: &str, enforced: &str| {
            let vars = json!({"bronze_scratch_targets": scratch, "bronze_enforced_targets": enforced});
            Vars::read(&serde_json::from_value(vars).unwrap())
        };
        assert!(read("ci, dev", "prod").is_ok() && read("", "").is_ok());
        assert!(read("ci, prod", "prod").unwrap_err().to_string().contains("Take prod out"));
        assert!(read("", "PROD").unwrap().is_enforced("prod"));
        assert!(read("", "client_*").unwrap_err().to_string().contains("List each by its name"));
    }

    #[test]
    fn each_slip_names_its_fix() {
        for (meta, fix) in [
            (json!({"bronze_retention_days": 3}), "has no default"),
            (json!({"bronze_load_strategy": "batch_replce"}), "probably batch_replace"),
            (json!({"bronze_load_stratgy": "append"}), "Did you mean bronze_load_strategy?"),
            (json!({"bronze_load_strategy": "truncate_insert"}), "bronze_pipeline: legacy_elt"),
            (json!({"bronze_load_strategy": "append", "bronze_retention_days": 0}), "from 1 to"),
        ] {
            let message = role(meta).unwrap_err();
            assert!(message.contains(fix), "{message}");
        }
    }
}
