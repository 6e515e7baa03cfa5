//! What the guard says. The rules' names are a public interface, explained in `docs/rules.md`.

use super::timeline::Timeline;
use super::ways::Remedy;
use crate::state::models::{Keep, LostRows};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    MissingBatches,
    ShrunkBatches,
    ParentGaveUpHistory,
    VanishingKeys,
    PurgedWindow,
    PartialRebuild,
    CannotKeep,
    TruncatedSource,
    NoEvidence,
    EvidenceError,
    ChangedValues,
    CadenceGap,
    Retention,
    MissingHooks,
    MovedTable,
    KeptHistory,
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
    /// Each with how many of its rows are lacking.
    pub batches: LostRows,
    /// The model's own rows, where they can be counted.
    pub rows_at_risk: Option<u64>,
    pub message: String,
    pub timeline: Option<Timeline>,
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    /// The evidence that was used, or why none was needed.
    pub reason: String,
    /// Worst first.
    pub findings: Vec<Finding>,
    pub rows_at_risk: Option<u64>,
    pub ways: Vec<Remedy>,
    pub keep: Option<Keep>,
    /// Why a rebuild that is not safe goes ahead.
    pub waiver: Option<Waiver>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Waiver {
    Permit { granted_by: String, reason: String },
    WarnOnly,
}

impl Rule {
    pub const ALL: [Self; 16] = [
        Self::MissingBatches,
        Self::ShrunkBatches,
        Self::ParentGaveUpHistory,
        Self::VanishingKeys,
        Self::PurgedWindow,
        Self::PartialRebuild,
        Self::CannotKeep,
        Self::TruncatedSource,
        Self::NoEvidence,
        Self::EvidenceError,
        Self::ChangedValues,
        Self::CadenceGap,
        Self::Retention,
        Self::MissingHooks,
        Self::MovedTable,
        Self::KeptHistory,
    ];

    pub fn name(self) -> &'static str {
        self.entry().0
    }

    pub fn severity(self) -> Severity {
        self.entry().1
    }

    pub fn summary(self) -> &'static str {
        self.entry().2
    }

    fn entry(self) -> (&'static str, Severity, &'static str) {
        use Severity::{Note, Unknown, Unsafe, Warning};
        match self {
            Self::MissingBatches => {
                ("missing-batches", Unsafe, "Bronze no longer holds a batch that the table has read")
            }
            Self::ShrunkBatches => ("shrunk-batches", Unsafe, "A batch has lost rows without being reloaded"),
            Self::ParentGaveUpHistory => (
                "parent-gave-up-history",
                Unsafe,
                "A model above has lost history that the table still reflects",
            ),
            Self::VanishingKeys => {
                ("vanishing-keys", Unsafe, "A rehearsal of the rebuild gives no row for some keys or days")
            }
            Self::PurgedWindow => {
                ("purged-window", Unsafe, "A microbatch run would delete rows that it cannot put back")
            }
            Self::PartialRebuild => {
                ("partial-rebuild", Unsafe, "--empty or --sample would replace the table's rows")
            }
            Self::CannotKeep => ("cannot-keep", Unsafe, "The model asks to keep missing history, and cannot"),
            Self::TruncatedSource => ("truncated-source", Unsafe, "An input is truncated by every load"),
            Self::NoEvidence => ("no-evidence", Unknown, "Nothing shows whether the rebuild would lose rows"),
            Self::EvidenceError => ("evidence-error", Unknown, "The evidence could not be gathered"),
            Self::ChangedValues => {
                ("changed-values", Warning, "A rehearsal of the rebuild changes some rows")
            }
            Self::CadenceGap => {
                ("cadence-gap", Warning, "A batch is absent from a source that should have one regularly")
            }
            Self::Retention => {
                ("retention", Warning, "An input is purged, so a rebuild will not always be safe")
            }
            Self::MissingHooks => {
                ("missing-hooks", Warning, "The model lacks a hook, so dbt would not stop its rebuild")
            }
            Self::MovedTable => {
                ("moved-table", Warning, "The model has a new table, and its history stays in the old one")
            }
            Self::KeptHistory => {
                ("kept-history", Note, "Rows from lost batches are carried through the rebuild")
            }
        }
    }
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
        Self { rule, source: None, batches: LostRows::new(), rows_at_risk: None, message, timeline: None }
    }

    pub(super) fn about(source: &str, rule: Rule, message: String) -> Self {
        Self { source: Some(source.to_owned()), ..Self::new(rule, message) }
    }

    /// Oldest first.
    pub fn batch_ids(&self) -> Vec<&str> {
        super::timeline::in_order(self.batches.keys())
    }
}

impl Judgement {
    /// For a model whose run needs no evidence.
    pub fn plain(verdict: Verdict, reason: impl Into<String>) -> Self {
        let (findings, ways) = (Vec::new(), Vec::new());
        Self { verdict, reason: reason.into(), findings, rows_at_risk: None, ways, keep: None, waiver: None }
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
