//! The totals that a model is about to work out again from what its inputs have left.
//!
//! A changed lookup can look the same, so the run goes ahead, with a backup and a notice.

use anyhow::{Context, Result};
use jiff::SignedDuration;

use super::from_scratch::FromScratch;
use super::{GuardedModel, judge, overwrites, replaced, row_identity};
use crate::evidence::sources::InputState;
use crate::project::BronzeTable;
use crate::session::Session;
use crate::state::State;
use crate::state::open_run::{Notice, OpenRun};
use crate::text;
use crate::warehouse::logic::ranking;
use crate::warehouse::logic::totals::{self, Kind};
use crate::warehouse::{Column, Sql, Statement, Table, sql, sql_text, values};

/// Each look costs a run of the model's query.
pub fn note_recomputed(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    open: &mut OpenRun,
    sql: &str,
) -> Result<()> {
    let (node, dialect) = (model.node, session.warehouse.dialect);
    let losses = model.seen_bronze_losses().into_iter();
    let lossy = Vec::from_iter(losses.filter_map(|loss| Some((loss.bronze, model.counted(loss.key)?))));
    let others = model.inputs_just_shrunk();
    let mut key = node.key();
    if (lossy.is_empty() && others.is_empty())
        || (key.is_empty() && open.watched_rows.is_none())
        || model.has_reloads()
        || !overwrites::may_run_twice(node)
    {
        return Ok(());
    }
    // Its totals are of a key's latest delivery, and no older row counts.
    if ranking::of_key(dialect, sql, &key).first().is_some_and(|rank| rank.is_descending)
        && sql_text::ranks_before_totals(dialect, sql)
    {
        return Ok(());
    }
    // A merge that leaves some columns alone is the usual way to keep a first value.
    let has_named = !node.merges_in_part() && !totals::named_in(dialect, sql, &key).is_empty();
    let sequences = if node.merges_in_part() { Vec::new() } else { totals::sequences_in(dialect, sql) };
    if !has_named && sequences.is_empty() && !sql_text::adds_up(dialect, sql) {
        return Ok(());
    }
    let failed = || format!("could not tell whether this run keeps the totals of {}", model.name());
    let Some((table, given)) =
        overwrites::both_sides_before_hooks(session, model, sql).with_context(failed)?
    else {
        return Ok(());
    };
    if key.is_empty() || replaced::has_repeated_keys(&mut session.warehouse, model)? {
        // Several rows are replaced at once, and each is known by what it is grouped by.
        let logic = judge::logic::of_table(session, state, model, &table, sql, None)?;
        let is_grouped = |column: &&Column| {
            let name = column.name.to_lowercase();
            !(logic.totals.contains(&name) || logic.clocks.contains(&name) || sequences.contains(&name))
                && Column::find(&given, &name).is_some()
        };
        key = table.columns.iter().filter(is_grouped).map(Column::quoted).collect();
        if key.is_empty() || row_identity::has_repeats(&mut session.warehouse, &table.relation, &key)? {
            return Ok(());
        }
    }
    let mut columns = totals::of_table(dialect, sql, &key, &table);
    columns.retain(|(_, kind)| has_named || *kind == Kind::Number);
    columns.extend(sequences.iter().filter_map(|name| Some((table.column(name)?.clone(), Kind::Sequence))));
    columns.retain(|(column, _)| Column::find(&given, &column.name).is_some());
    let totals = Totals { table: &table, key, columns, sql };

    let mut found = Vec::new();
    for (bronze, input) in lossy {
        found.push((
            totals.needing_lost_rows(session, model, bronze, input).with_context(failed)?,
            bronze.name.clone(),
        ));
    }
    if !others.is_empty() {
        found.push((totals.falling(session).with_context(failed)?, text::some_of(&others)));
    }
    for (keys, input) in found.into_iter().filter(|(keys, _)| *keys > 0) {
        let text = format!(
            "the run of {} computed the totals of {} again without the rows that {input} has lost, so they are probably wrong. \
             Restore it, and use bronzeguard.read(), which leaves such keys as they are",
            text::time(open.started),
            text::count(keys, "key"),
        );
        open.notices.push(Notice::while_backup_lasts(text, open.started, session.project));
    }
    Ok(())
}

/// Of a `read()` model, once it is served: a job that has written its parent may have taken old rows from it.
pub fn note_falling(
    session: &mut Session,
    model: &GuardedModel,
    open: &mut OpenRun,
    sql: &str,
) -> Result<()> {
    let parents = model.lineage.models.iter().zip(&model.parents);
    let altered = parents.filter(|(_, (key, _))| open.altered_parents.contains_key(key));
    let altered = Vec::from_iter(altered.map(|(node, _)| node.label()));
    if altered.is_empty()
        || !sql_text::aggregates(model.dialect, sql)
        || !overwrites::can_be_tried(model.node)
    {
        return Ok(());
    }
    let Some((table, given)) = overwrites::both_sides(session, model, sql)? else { return Ok(()) };
    let key = model.node.key();
    let mut columns = totals::of_table(model.dialect, sql, &key, &table);
    columns.retain(|(column, _)| Column::find(&given, &column.name).is_some());
    if let keys @ 1.. = (Totals { table: &table, key, columns, sql }).falling(session)? {
        let text = format!(
            "the totals of {} fell after something other than dbt wrote {}. If that took rows which should count, restore the model",
            text::count(keys, "key"),
            text::some_of(&altered)
        );
        open.notices.push(Notice::while_backup_lasts(text, open.started, session.project));
    }
    Ok(())
}

struct Totals<'a> {
    table: &'a Table,
    key: Vec<String>,
    columns: Vec<(Column, Kind)>,
    sql: &'a str,
}

impl Totals<'_> {
    /// How many keys the run gives what a rebuild would, where the table had more than the rows that it has read still give.
    fn needing_lost_rows(
        &self,
        session: &mut Session,
        model: &GuardedModel,
        bronze: &BronzeTable,
        found: &InputState,
    ) -> Result<u64> {
        let totals = &self.listed(session, |(_, kind)| Some(*kind));
        let has = |wanted| self.columns.iter().any(|(_, kind)| *kind == wanted);
        // A row's place depends on rows of any age.
        let is_old = if has(Kind::Sequence) {
            "true".into()
        } else {
            may_have_lost_rows(self.table, &self.key, found)
        };
        let rewritten = self.rewritten(totals, is_old, !has(Kind::Number));
        if totals.is_empty() || session.warehouse.count(sql!(count_keys, keys = rewritten))? == 0 {
            return Ok(0);
        }
        let scratch = FromScratch::compile(session, model, bronze)?;
        let before = scratch.without(&scratch.query, &found.is_unread())?;
        let (key, now) = (&self.key, Sql(&scratch.query));
        session.warehouse.count(sql!(count_totals_that_need_lost_rows, rewritten, key, totals, now, before))
    }

    /// With no ledger to say which rows were read, a total that falls is taken for a loss.
    fn falling(&self, session: &mut Session) -> Result<u64> {
        let totals = self.listed(session, |(_, kind)| match kind {
            Kind::Number => Some(Kind::Greatest),
            Kind::Least | Kind::Greatest => Some(*kind),
            Kind::List | Kind::Sequence => None,
        });
        match totals.is_empty() {
            true => Ok(0),
            false => {
                session.warehouse.count(sql!(count_keys, keys = self.rewritten(&totals, "true".into(), true)))
            }
        }
    }

    /// The columns that `judged_as` gives a kind, as the templates take them.
    fn listed(
        &self,
        session: &Session,
        judged_as: impl Fn(&(Column, Kind)) -> Option<Kind>,
    ) -> Vec<Vec<minijinja::Value>> {
        let entry = |total @ (column, _): &(Column, Kind)| {
            let text = || Sql(session.warehouse.dialect.text(&column.quoted(), column.kind()));
            Some(match judged_as(total)? {
                Kind::Number => values![column, "number"],
                Kind::Least => values![column, "least"],
                Kind::Greatest => values![column, "greatest"],
                Kind::List => values![text(), "list"],
                Kind::Sequence => values![column, "sequence"],
            })
        };
        self.columns.iter().filter_map(entry).collect()
    }

    fn rewritten(
        &self,
        totals: &[Vec<minijinja::Value>],
        is_old: String,
        is_by_direction: bool,
    ) -> Statement {
        let (query, is_old) = (Sql(sql_text::subquery(self.sql)), Sql(is_old));
        sql!(
            rewritten_totals,
            table = self.table.relation,
            key = self.key,
            totals,
            query,
            is_old,
            is_by_direction
        )
    }
}

/// A condition on the table's rows. A key that names a day after the last lost load has none of its rows.
pub(super) fn may_have_lost_rows(table: &Table, key: &[String], found: &InputState) -> String {
    let time = key.iter().filter_map(|part| table.column(part)).find(|column| column.kind().is_time());
    // A day more, for a key in another time zone.
    time.map_or("true".to_owned(), |time| found.is_no_later_than_loss(time, SignedDuration::from_hours(24)))
}
