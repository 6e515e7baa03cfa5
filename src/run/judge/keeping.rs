//! Turning `keep`'s method into queries, and counting what they would do.

use std::collections::BTreeSet;

use anyhow::Result;

use super::fills;
use crate::evidence::comparison::{Sides, Stake};
use crate::evidence::kept::{self, Kept, NO_KEY, Values};
use crate::guard::keeping::{self, Keeping, Lost, Method, Step, Trace};
use crate::guard::{Comparison, Facts, Suspicion};
use crate::run::GuardedModel;
use crate::text;
use crate::warehouse::{Column, Dialect, Statement, Warehouse, sql, sql_text};

pub struct Planner<'a> {
    pub dialect: Dialect,
    pub model: &'a GuardedModel<'a>,
    pub facts: &'a Facts,
    pub method: Method,
    pub batches: BTreeSet<String>,
    /// A query for the key ledger's missing rows.
    missing: Option<Statement>,
    has_loss: bool,
}

impl<'a> Planner<'a> {
    pub fn new(
        dialect: Dialect,
        model: &'a GuardedModel<'a>,
        facts: &'a Facts,
        suspicion: &Suspicion,
    ) -> Self {
        let missing = model.inputs.values().flatten().find_map(|found| found.missing_keys.clone());
        Self {
            dialect,
            model,
            facts,
            method: Method::of(facts, suspicion),
            batches: Method::batches(facts, suspicion),
            missing: if facts.has_key_ledger { missing } else { None },
            has_loss: !suspicion.suspects.is_empty(),
        }
    }

    /// A condition that a row is from one of these batches, if the table shows that.
    pub fn rows_of(&self, batches: &BTreeSet<String>) -> Option<String> {
        if let Some((own, _)) = self.model.own_batches(self.dialect) {
            return Some(own.among_ids(batches));
        }
        match &self.method.trace {
            Trace::LoadTime { column, is_exact: true } => {
                let time = self.dialect.utc(&column.quoted(), column.kind());
                Some(kept::is_within(self.dialect, &time, &keeping::load_times(self.facts, batches)?))
            }
            _ => None,
        }
    }

    /// Whether the ledger says when the lost rows arrived. An upserted source is all one batch.
    pub fn knows_lost_batches(&self) -> bool {
        !self.batches.is_empty() && !self.facts.sources.iter().any(|source| source.settings.is_upserted())
    }

    /// The rows that `keep` answers for.
    pub fn stake(&self) -> Stake {
        self.lost_keys().map_or_else(|| Stake::Rows(self.is_lost()), Stake::Keys)
    }

    fn is_lost(&self) -> String {
        match self.method.lost {
            Lost::Batches => self.rows_of(&self.batches).unwrap_or("true".to_owned()),
            Lost::Keys => "true".to_owned(),
            Lost::AnyRow => format!("not coalesce({}, false)", self.is_reloaded()),
        }
    }

    fn is_reloaded(&self) -> String {
        let batches = self.facts.reloaded_batches().into_iter().cloned().collect();
        self.rows_of(&batches).unwrap_or("false".to_owned())
    }

    fn lost_keys(&self) -> Option<Statement> {
        match self.method.lost {
            Lost::Keys => self.protected_keys().or(self.missing.clone()),
            _ => None,
        }
    }

    fn protected_keys(&self) -> Option<Statement> {
        if !self.method.newest_wins || self.method.order.is_empty() {
            return None;
        }
        Some(self.model.feeds.first()?.keys_without_their_newest(self.missing.as_ref()?))
    }

    /// `sides` and `comparison` are the rebuild's. `types` has the type of each new column.
    pub fn survey(
        &self,
        warehouse: &mut Warehouse,
        sides: Sides,
        comparison: &Comparison,
        types: Vec<String>,
        outdated: Option<Statement>,
    ) -> Result<(Keeping, Option<Kept>)> {
        let stopped = |obstacle| Ok((Keeping { obstacle: Some(obstacle), ..Keeping::default() }, None));
        let (facts, method, today) = (self.facts, &self.method, sides.old);
        if let Some(obstacle) = self.misfit(&sides) {
            return stopped(obstacle);
        }
        let (key, is_by_row) = self.key(warehouse, &sides)?;
        let renamed = self.maybe_renamed(&sides);
        let is_compared = |new: &Column| {
            let is_event_time = sides.event_time.is_some_and(|name| name.eq_ignore_ascii_case(&new.name));
            (!sides.is_ignored(new) || (is_by_row && is_event_time))
                && (today.column(&new.name).is_some() || renamed.contains(&new))
        };
        let is_clock = |old: &&Column| sides.is_ignored(old) && old.kind().is_time();
        let changed_logic = self.changed_logic(warehouse, &sides, comparison, &key, is_by_row)?;
        let fills = match fills::pending(self, &changed_logic) {
            Ok(found) => found,
            Err(obstacle) => return stopped(obstacle),
        };
        if let Some(obstacle) =
            fills::misfit(&fills, &key, method.trace.column(), sides.new_columns, &renamed)
        {
            return stopped(obstacle);
        }
        let columns = sides.new_columns.iter().cloned().zip(types).collect();
        let protected_keys = match (self.protected_keys(), &outdated, self.model.feeds.first()) {
            (Some(protected), Some(outdated), Some(feed)) => {
                Some(sql!(keys_that_the_run_protected, key = feed.input.by, protected, outdated))
            }
            (protected, ..) => protected,
        };
        let kept = Kept {
            dialect: self.dialect,
            method: method.clone(),
            today: today.relation.clone(),
            rebuilt: sides.new.to_owned(),
            key,
            is_by_row,
            is_lost: self.is_lost(),
            lost_keys: self.lost_keys(),
            protected_keys,
            outdated: if matches!(method.trace, Trace::Batch(_)) && !is_by_row { outdated } else { None },
            is_reloaded: self.is_reloaded(),
            accepted: fills::accepted(&facts.settings),
            clocks: today.columns.iter().filter(is_clock).cloned().collect(),
            values: Values::new(self.dialect, today, columns, fills, is_compared),
        };
        let mut keeping = Keeping { changed_logic, ..Keeping::default() };
        if comparison.changed > 0 {
            let survey = kept.survey(warehouse)?;
            (keeping.kept, keeping.replaced) = (survey.kept, survey.replaced);
            keeping.obstacle = match survey.unsure {
                0 => fills::check_late(self, warehouse, &kept)?,
                rows if warehouse.is_covered(&kept.today)? => {
                    Some(self.unsettled(&kept, comparison, rows, None))
                }
                rows => Some(self.unsettled(&kept, comparison, rows, survey.example)),
            };
        }
        if let Some(protected) = &kept.protected_keys {
            keeping.left_out = kept.count_added(warehouse, "true", Some(protected))?;
        } else if let Some(filter) = self.may_be_revived(&kept) {
            keeping.revived = kept.count_added(warehouse, &filter, self.missing.as_ref())?;
        }
        Ok((keeping, Some(kept)))
    }

    /// Why the kept rows could not go into the rebuilt table.
    fn misfit(&self, sides: &Sides) -> Option<String> {
        if let Some(old) = self.method.trace.column()
            && Column::find(sides.new_columns, &old.name).is_none_or(|new| new.kind() != old.kind())
        {
            let what =
                if matches!(self.method.trace, Trace::Batch(_)) { "batch column" } else { "load time" };
            return Some(format!(
                "the rebuild drops the {what} {} or changes its type. Leave it as it is",
                old.name
            ));
        }
        let mut names = self.facts.unique_key.iter().filter(|part| sql_text::is_name(part));
        let absent = names.find(|part| sides.old.column(part).is_none())?;
        Some(format!("its unique_key has changed: today's table has no column {absent}"))
    }

    /// What groups the rows, and whether they are then kept one by one.
    fn key(&self, warehouse: &mut Warehouse, sides: &Sides) -> Result<(Vec<String>, bool)> {
        let (mut key, trace) = (self.facts.unique_key.clone(), self.method.trace.column());
        let mut is_by_row =
            key.is_empty() || (self.model.record.has_split_keys() && self.facts.logic.totals.is_empty());
        if let Some(trace) = trace
            && !is_by_row
            && self.method.order.is_empty()
            && self.method.lost != Lost::Keys
            && !keeping::is_in_key(self.facts, Some(trace))
        {
            is_by_row = kept::has_versions(warehouse, &sides.old.relation, &key, trace)?;
        }
        if is_by_row {
            key.push(trace.map_or(NO_KEY.to_owned(), Column::quoted));
        }
        Ok((key, is_by_row))
    }

    /// The new columns that may be dropped ones under another name, where a change in those could be a loss.
    fn maybe_renamed<'s>(&self, sides: &Sides<'s>) -> Vec<&'s Column> {
        let is_dropped =
            |old: &Column| Column::find(sides.new_columns, &old.name).is_none() && !sides.is_ignored(old);
        let mut added =
            if sides.old.columns.iter().any(is_dropped) { sides.added_columns() } else { Vec::new() };
        if !self.goes_by_values() {
            added.retain(|column| self.method.totals.contains(&column.name.to_lowercase()));
        }
        added
    }

    /// Whether only their values show that a key's old row and its new one are the same row.
    pub fn goes_by_values(&self) -> bool {
        self.method.trace == Trace::Nothing && self.protected_keys().is_none()
    }

    fn changed_logic(
        &self,
        warehouse: &mut Warehouse,
        sides: &Sides,
        comparison: &Comparison,
        key: &[String],
        is_by_row: bool,
    ) -> Result<BTreeSet<String>> {
        let (facts, method) = (self.facts, &self.method);
        let mut changed = comparison.changed_columns.clone();
        let is_known = matches!((&method.trace, method.lost), (Trace::Batch(_), Lost::Batches)) && !is_by_row;
        if !is_known && comparison.changed > 0 {
            // A row whose trace or rank differs is another row, and so is one that `read()` has yet to update.
            let ranked = method.order.first().and_then(|step| match step {
                Step::By { column, .. } => Some(column),
                Step::Hidden => None,
            });
            let batch = method.trace.column().or(ranked).and_then(|column| sides.old.column(&column.name));
            let stake = match (self.stake(), self.model.feeds.first()) {
                _ if method.lost == Lost::AnyRow => None,
                (Stake::Keys(lost), Some(feed)) if !feed.is_new => {
                    let queries = [lost, feed.pending_keys("true")];
                    Some(Stake::Keys(sql!(any_of_the_keys, queries = queries[..], key)))
                }
                (stake, _) => Some(stake),
            };
            let mut ignored = sides.ignored.clone();
            ignored.retain(|name| batch.is_none_or(|batch| !batch.name.eq_ignore_ascii_case(name)));
            let same_rows = Sides {
                key,
                batch,
                stake,
                ignored,
                follows_renames: false,
                is_reloaded: sides.is_reloaded.clone(),
                ..*sides
            };
            changed = same_rows.changed_columns(warehouse)?;
            if batch.is_none() && !facts.is_audit {
                changed.iter_mut().for_each(|column| column.may_be_data = true);
            }
        }
        let mut names = keeping::changed_logic(facts, &changed);
        // Where no row is on both sides, nothing shows which columns an edit has changed.
        let lost_rows = match comparison.at_stake {
            Some((_, changed)) if is_by_row && method.lost == Lost::Batches => changed,
            _ => comparison.vanished,
        };
        let shows_nothing = facts.is_edited && Some(lost_rows) >= facts.rows;
        for new in sides.new_columns.iter().filter(|new| !sides.is_ignored(new)) {
            let is_fixed = keeping::is_in_key(facts, Some(new))
                || method.trace.column().is_some_and(|trace| trace.name.eq_ignore_ascii_case(&new.name));
            if sides.old.column(&new.name).is_none() || (shows_nothing && !is_fixed) {
                names.insert(new.name.to_lowercase());
            }
        }
        Ok(names)
    }

    /// A condition on the rebuilt rows that a lost row may have kept out of the table. `None` if there can be none.
    fn may_be_revived(&self, kept: &Kept) -> Option<String> {
        let (facts, trace) = (self.facts, self.method.trace.column());
        let is_seen =
            trace.map(|trace| format!("{0} <= (select max({0}) from {1})", trace.quoted(), kept.today));
        if facts.logic.looks_back && is_seen.is_some() {
            return is_seen;
        }
        let deletes = self.model.node.deletes_in_a_hook() || (facts.uses_read && !facts.sources.is_empty());
        if !deletes || !self.has_loss || keeping::is_in_key(facts, trace) {
            return None;
        }
        if self.missing.is_some() {
            return Some("true".to_owned());
        }
        if facts.sources.is_empty() {
            return is_seen.or(Some("true".to_owned()));
        }
        let before = keeping::batches_before_a_loss(facts);
        (!before.is_empty()).then(|| self.rows_of(&before).unwrap_or("true".to_owned()))
    }

    fn unsettled(&self, kept: &Kept, comparison: &Comparison, rows: u64, example: Option<String>) -> String {
        let method = &self.method;
        let is_total = comparison.changed_columns.iter().any(|column| method.totals.contains(&column.name));
        let cause = if is_total {
            "They probably add up rows that are lost"
        } else if method.is_joined {
            "They may be joined to rows that are lost"
        } else if kept.is_by_row {
            "With no key for each row, nothing shows whether they are lost or have changed"
        } else if method.trace == Trace::Nothing {
            "The table has no batch column or load time to show which is the newer. If it has one under another \
             name, set bronze_batch_column or bronze_timestamp_column"
        } else {
            "The table lacks the column that decides which of a key's rows wins, or the SQL does not show which that is"
        };
        let example = match example {
            Some(example) if kept.key != [NO_KEY] => format!(" For example: {example}."),
            _ => String::new(),
        };
        format!(
            "the rebuild gives other values for {}{}.{example} {cause}. If the model has changes to read, run it \
             first. If the logic of a column has changed, say how in bronze_fill",
            text::count(rows, "row"),
            comparison.in_columns()
        )
    }
}
