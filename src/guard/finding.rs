//! What the guard says. The rules' names are a public interface, explained in `docs/rules.md`.

use std::collections::BTreeMap;

use super::timeline::Timeline;
use crate::state::events::MeasuredFinding;
use crate::state::models::LostRows;
use crate::state::open_run::Keep;
use crate::state::permits::KeySums;

macro_rules! rules {
    ($($rule:ident, $name:literal, $severity:ident, $summary:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Rule { $($rule),* }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$rule),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$rule => $name),* }
            }

            pub fn severity(self) -> Severity {
                match self { $(Self::$rule => Severity::$severity),* }
            }

            pub fn summary(self) -> &'static str {
                match self { $(Self::$rule => $summary),* }
            }
        }
    };
}

rules! {
    MissingBatches, "missing-batches", Unsafe, "Bronze no longer holds a batch that the table has read";
    ShrunkBatches, "shrunk-batches", Unsafe, "A batch has lost rows without being reloaded";
    ParentGaveUpHistory, "parent-gave-up-history", Unsafe, "A parent model has lost history that this table still has";
    VanishingKeys, "vanishing-keys", Unsafe, "The rebuild gives no row for some keys or days";
    ShrunkInput, "shrunk-input", Unsafe, "An input has lost rows, and the run would lose what came from them";
    CappedRebuild, "capped-rebuild", Unsafe, "The from-scratch SQL gives far fewer rows than ordinary runs have";
    LargeDelete, "large-delete", Unsafe, "An ordinary run would remove more rows than bronze_max_delete allows";
    PurgedWindow, "purged-window", Unsafe, "A microbatch run would delete rows that it cannot put back";
    PartialRebuild, "partial-rebuild", Unsafe, "--empty or --sample would replace the table's rows";
    CannotKeep, "cannot-keep", Unsafe, "The model asks to keep missing history, and cannot";
    TruncatedSource, "truncated-source", Unsafe, "An input is truncated by every load";
    NoEvidence, "no-evidence", Unknown, "Nothing shows whether the rebuild would lose rows";
    EvidenceError, "evidence-error", Unknown, "The evidence could not be gathered";
    HiddenEvidence, "hidden-evidence", Unknown, "The state or the table may be hidden from this role";
    HiddenRows, "hidden-rows", Unknown, "A policy hides or masks some of what the rebuild may lose";
    ChangedValues, "changed-values", Warning, "The rebuild changes some rows";
    TrimmedTable, "trimmed-table", Warning, "The rebuild drops rows that another job may have added";
    DisplacedRows, "displaced-rows", Warning, "The run drops or changes rows whose place in Bronze others may have taken";
    OutdatedRows, "outdated-rows", Warning, "Kept rows are older than the logic of a column";
    RevivedRows, "revived-rows", Warning, "The rebuild may bring back rows that a lost row had removed";
    CadenceGap, "cadence-gap", Warning, "A source has skipped an hourly, daily or weekly batch";
    Retention, "retention", Warning, "An input is purged, so a rebuild will not always be safe";
    MissingHooks, "missing-hooks", Warning, "The model lacks a hook, so dbt would not stop its rebuild";
    MovedTable, "moved-table", Warning, "The model has a new table, and its history stays in the old one";
    BrokenRead, "broken-read", Warning, "The model uses read() in a way that can never run";
    KeptHistory, "kept-history", Note, "Rows from lost batches are carried through the rebuild";
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Unsafe,
    Unknown,
    Warning,
    Note,
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Unsafe,
    Unknown,
    Safe,
    Skipped,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: Rule,
    pub source: Option<String>,
    /// Each with how many of its rows are missing.
    pub batches: LostRows,
    /// The model's own rows, where they can be counted.
    pub rows_at_risk: Option<u64>,
    pub message: String,
    pub timeline: Option<Timeline>,
    /// Those that are particular to its rule.
    pub remedies: Vec<Remedy>,
}

/// A way out of a refusal.
#[derive(Clone, Debug, PartialEq)]
pub struct Remedy {
    pub goal: &'static str,
    pub how: String,
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    /// The evidence that was used, or why none was needed.
    pub reason: String,
    /// Worst first.
    pub findings: Vec<Finding>,
    pub rows_at_risk: Option<u64>,
    pub remedies: Vec<Remedy>,
    /// How many rows vanish in all, where they were compared.
    pub vanished: Option<u64>,
    pub vanished_keys: Option<KeySums>,
    /// Of a rebuild: how many rows each input with no ledger has lost.
    pub shrunk_inputs: Option<BTreeMap<String, u64>>,
    pub keep: Option<Keep>,
    /// Set where some of the rows at risk come back, with other values.
    pub changes: Option<Changes>,
    /// The rehearsal lacks rows that a post-hook may write.
    pub awaits_hooks: bool,
    /// Why a rebuild that is not safe goes ahead.
    pub waiver: Option<Waiver>,
    /// Set before a run, where the role that rehearsed it sees columns masked.
    pub masks: Option<super::Masks>,
}

#[derive(Clone, Debug)]
pub struct Changes {
    /// How many rows do not come back at all.
    pub lost_rows: u64,
    /// `, in a, b`.
    pub in_columns: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Waiver {
    Permit { granted_by: String, reason: String },
    WarnOnly,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unsafe => "unsafe",
            Self::Unknown => "unknown",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }

    pub fn refuses(self) -> bool {
        self <= Self::Unknown
    }
}

impl Verdict {
    pub(super) fn of(findings: &[Finding]) -> Self {
        match findings.iter().map(|finding| finding.rule.severity()).min() {
            Some(Severity::Unsafe) => Self::Unsafe,
            Some(Severity::Unknown) => Self::Unknown,
            _ => Self::Safe,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Unsafe => "unsafe",
            Self::Unknown => "unknown",
            Self::Safe => "safe",
            Self::Skipped => "skipped",
        }
    }
}

impl Finding {
    pub(super) fn new(rule: Rule, message: String) -> Self {
        let batches = LostRows::new();
        Self {
            rule,
            source: None,
            batches,
            rows_at_risk: None,
            message,
            timeline: None,
            remedies: Vec::new(),
        }
    }

    pub(super) fn with_remedy(mut self, goal: &'static str, how: impl Into<String>) -> Self {
        self.remedies.push(Remedy { goal, how: how.into() });
        self
    }

    pub(super) fn about(source: &str, rule: Rule, message: String) -> Self {
        Self { source: Some(source.to_owned()), ..Self::new(rule, message) }
    }

    pub fn to_measured(&self) -> MeasuredFinding {
        let Self { rule, source, batches, rows_at_risk: rows, message, .. } = self.clone();
        MeasuredFinding { rule: rule.name().to_owned(), source, batches, rows, message }
    }

    /// `None` for a rule that this release does not know.
    pub fn from_measured(measured: &MeasuredFinding) -> Option<Self> {
        let MeasuredFinding { rule, source, batches, rows, message } = measured.clone();
        let rule = *Rule::ALL.iter().find(|known| known.name() == rule)?;
        Some(Self { source, batches, rows_at_risk: rows, ..Self::new(rule, message) })
    }

    /// Oldest first.
    pub fn batch_ids(&self) -> Vec<&str> {
        super::timeline::in_order(self.batches.keys())
    }
}

impl Judgement {
    /// For a model whose run needs no evidence.
    pub fn plain(verdict: Verdict, reason: impl Into<String>) -> Self {
        Self { verdict, ..Self::of(Vec::new(), reason) }
    }

    pub fn of(findings: Vec<Finding>, reason: impl Into<String>) -> Self {
        Self {
            verdict: Verdict::of(&findings),
            reason: reason.into(),
            rows_at_risk: findings.iter().filter_map(|finding| finding.rows_at_risk).max(),
            remedies: findings.iter().flat_map(|finding| finding.remedies.clone()).collect(),
            findings,
            vanished: None,
            vanished_keys: None,
            shrunk_inputs: None,
            keep: None,
            changes: None,
            awaits_hooks: false,
            waiver: None,
            masks: None,
        }
    }

    /// Adds the objections of another run of the same model.
    pub fn merge(&mut self, other: Self) {
        self.verdict = self.verdict.min(other.verdict);
        self.rows_at_risk = self.rows_at_risk.max(other.rows_at_risk);
        self.findings.splice(..0, other.findings);
    }

    pub fn is_refused(&self) -> bool {
        self.verdict <= Verdict::Unknown && self.waiver.is_none()
    }

    pub fn objections(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.rule.severity().refuses())
    }

    pub fn warnings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.rule.severity() == Severity::Warning)
    }
}
