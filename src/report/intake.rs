//! What a model is not known to have taken in, and how it can. No step that is advised here loses a row:
//! the guard judges a rebuild and a backfill first.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::guard::window::Window;
use crate::project::Node;
use crate::state::intake::{Doubt, Reason, Tried};
use crate::text;
use crate::warehouse::{Dialect, sql_text};

pub struct Advice<'a> {
    pub model: &'a Node,
    pub target: &'a str,
    pub dialect: Dialect,
    /// Bronze still holds all that the table has read.
    pub is_whole: bool,
    /// Even from scratch it takes only some loads, so a rebuild would not give what its runs have collected.
    pub picks_loads: bool,
    pub now: Timestamp,
}

impl Advice<'_> {
    /// Warnings for the batches that ordinary runs have passed by.
    pub fn missed(&self, source: &str, doubts: &[&Doubt]) -> Vec<String> {
        let mut warnings = Vec::new();
        if let Some(batches) = named(doubts, |reason| reason == Reason::Missed) {
            warnings.push(format!(
                "it probably missed {batches} of {source}, which arrived or changed out of order. {}",
                self.take_in()
            ));
        }
        if let Some(batches) =
            named(doubts, |reason| matches!(reason, Reason::Skipped { is_certain: true, .. }))
        {
            warnings.push(format!(
                "it lacks rows from {batches} of {source}, which came too late for its is_incremental() filter. {}",
                self.take_in()
            ));
        }
        if let Some(batches) = named(doubts, |reason| reason == Reason::Replaced) {
            warnings.push(self.split_keys(&format!("rows that it took from {batches} of {source}")));
        }
        let lookback = Window::of_lookback(self.model, self.now).map_or(self.now, |window| window.from);
        let is_behind = |reason| matches!(reason, Reason::OutsideWindows { first, .. } if first < lookback);
        if let Some(batches) = named(doubts, is_behind) {
            let mut times = Vec::new();
            for doubt in doubts.iter().filter(|doubt| is_behind(doubt.reason)) {
                if let Reason::OutsideWindows { first, last } = doubt.reason {
                    times.extend([first, last + SignedDuration::from_hours(24)]);
                }
            }
            times.sort();
            let [start, end] =
                [times[0], times[times.len() - 1]].map(|time| TimeZone::UTC.to_datetime(time).date());
            warnings.push(format!(
                "it probably missed {batches} of {source}, with events from before its lookback. To take them in: \
                 {} --event-time-start {start} --event-time-end {end}{}",
                self.command(),
                self.for_totals()
            ));
        }
        warnings
    }

    /// As [`Self::missed`], with the batches that may well be in the table, and that `purge` still spares.
    pub fn spared(&self, source: &str, doubts: &[&Doubt]) -> Vec<String> {
        let mut lines = self.missed(source, doubts);
        if let Some(batches) = named(doubts, |reason| matches!(reason, Reason::Unproven | Reason::Sampled)) {
            lines.push(format!("nothing shows that it took in {batches}. {}", self.take_in()));
        }
        let is_untried = |reason| reason == Reason::Skipped { is_certain: false, tried: Tried::NotYet };
        let is_unsure = |reason| {
            matches!(reason, Reason::Skipped { is_certain: false, tried: Tried::Yes | Tried::WithEqualTotal })
        };
        if let Some(batches) = named(doubts, is_unsure) {
            lines.push(format!(
                "a rebuild would take more from {batches} than its runs have. {}. If the table lacks nothing, list each column \
                 that a rebuild gives otherwise in bronze_volatile_columns, or set bronze_rehearse: never and bronze_archive",
                self.take_in()
            ));
        }
        let is_unjoined = |reason| matches!(reason, Reason::Skipped { tried: Tried::WithLostPartners, .. });
        if let Some(batches) = named(doubts, is_unjoined) {
            lines.push(format!(
                "a join has dropped rows of {batches}, whose partners another input may have lost. Bring those back, keep \
                 them from purge, and widen its filter for one run. If the join is meant to drop them, set \
                 bronze_rehearse: never and bronze_archive"
            ));
        }
        if let Some(batches) = named(doubts, is_untried) {
            lines.push(format!(
                "its filter has not been tried on {batches}. Its next run tries it, or says why it cannot: {}",
                self.command()
            ));
        }
        if let Some(batches) = named(doubts, |reason| reason == Reason::Unreached) {
            lines.push(format!("its table has no rows yet from {batches}"));
        }
        if let Some(batches) = named(doubts, |reason| reason == Reason::Protected) {
            lines.push(format!(
                "read() left out rows of {batches}, whose keys are protected. Bring back the rows that are missing \
                 from Bronze, as `bronzeguard recall {}` does, and run it",
                text::shell_word(&self.model.label())
            ));
        }
        if let Some(batches) = named(doubts, |reason| reason == Reason::Edited) {
            lines.push(format!(
                "it read {batches} before its SQL was edited, or changed by a macro or a var. Rebuild it, or run this and then the model: \
                 bronzeguard replay {} --target {}",
                text::shell_word(&self.model.label()),
                text::shell_word(self.target)
            ));
        }
        lines
    }

    /// `rows` says which the table now lacks.
    pub fn split_keys(&self, rows: &str) -> String {
        let key = self.model.key();
        let whole = if self.model.has_other_pre_hooks() || key.is_empty() {
            "take all that its pre-hook deletes".to_owned()
        } else {
            format!("go by {}", key.join(", "))
        };
        format!(
            "it lacks {rows}, since a run has put some of a key's or a period's rows in the place of all. Make its filter \
             {whole}, or use bronzeguard.read(). {}",
            self.rebuild()
        )
    }

    /// `replay_from` is set where `read()` has a key ledger for the source.
    pub fn rewritten(&self, source: &str, batches: &[&String], replay_from: Option<Timestamp>) -> String {
        let (model, target) = (text::shell_word(&self.model.label()), text::shell_word(self.target));
        let advice = match replay_from {
            Some(from) => format!(
                "run this and then the model: bronzeguard replay {model} --from {} --target {target}",
                TimeZone::UTC.to_datetime(from).date()
            ),
            None => format!(
                "rebuild it. If that would lose rows, its refusal says how to go on: {} --full-refresh",
                self.command()
            ),
        };
        format!(
            "{source} has other rows in {} than it read: some were updated, or late rows have taken their place. To take them in, {advice}",
            text::batches(batches)
        )
    }

    fn take_in(&self) -> String {
        if self.picks_loads {
            return "A rebuild takes only some loads, so it would lose what earlier runs have collected. For one run, \
                    change its SQL to select the rows that the table lacks"
                .to_owned();
        }
        // With no key the model only adds rows, so older ones cannot overwrite newer.
        if !self.is_whole && self.model.key().is_empty() && !self.model.is_microbatch() {
            return "A rebuild would lose rows that Bronze no longer holds. So for one run, widen its \
                    is_incremental() filter to select the rows that the table lacks"
                .to_owned();
        }
        self.rebuild()
    }

    fn rebuild(&self) -> String {
        let mut first = Vec::new();
        if self.model.config.full_refresh == Some(false) {
            first.push("remove full_refresh=false");
        }
        let keeps = self.model.model_settings().is_ok_and(|settings| settings.keeps_missing_history);
        if !self.is_whole && !keeps {
            first.push(
                "set bronze_missing_history: keep, since the table has rows that Bronze no longer holds",
            );
        }
        let first: String = first.iter().map(|step| format!("{step}, then ")).collect();
        let rebuild = format!("To take in all of Bronze, {first}run: {} --full-refresh", self.command());
        rebuild + &self.for_totals()
    }

    /// Neither `keep` nor a backfill can add a late row to a total whose other rows are lost.
    fn for_totals(&self) -> String {
        if self.is_whole || !sql_text::aggregates(self.dialect, &self.model.outline_sql()) {
            return String::new();
        }
        format!(
            ". That is refused if a total needs both those rows and lost ones. Then first run bronzeguard recall {}, or \
             else mend the total by hand and delete the late batch from Bronze",
            text::shell_word(&self.model.label())
        )
    }

    fn command(&self) -> String {
        format!(
            "dbt run -s {} --target {}",
            text::shell_word(&self.model.label()),
            text::shell_word(self.target)
        )
    }
}

fn named(doubts: &[&Doubt], is_wanted: impl Fn(Reason) -> bool) -> Option<String> {
    let ids: Vec<&String> =
        doubts.iter().filter(|doubt| is_wanted(doubt.reason)).map(|doubt| &doubt.batch).collect();
    (!ids.is_empty()).then(|| text::batches(&ids))
}
