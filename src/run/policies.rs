//! Keeping a run from going round a masking or row access policy, or from taking a hidden row for a deleted one.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};

use super::GuardedModel;
use super::verdict::Refusal;
use crate::feed::Feed;
use crate::project::{Node, Project};
use crate::route::changes::Change;
use crate::route::reading::Reading;
use crate::route::view;
use crate::session::Session;
use crate::state::open_run::{Notice, OpenRun, RunPlan};
use crate::state::{State, backups};
use crate::text;
use crate::warehouse::governance::{self, Policies};
use crate::warehouse::{Relation, Sql, Warehouse, sql, sql_text};

/// Returns only if the run may go ahead. An ordinary run that reads no view, and misses no row, is sent nothing.
pub fn enforce(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    plan: RunPlan,
    readings: &[Reading],
) -> Result<()> {
    if !session.warehouse.capabilities().has_policies || plan == RunPlan::Idle {
        return Ok(());
    }
    if !model.feeds.is_empty() {
        check_state(session, state)?;
    }
    let mut problem = bypassed_view(session, model, readings)?;
    if problem.is_none() && !plan.builds_from_scratch() {
        problem = hidden_rows(session, model)?;
    }
    if let Some(problem) = problem {
        return Err(Refusal::unmeasured(format!("refused: {problem}")).raise(session, state, model));
    }
    for at in 0..model.feeds.len() {
        if !model.feeds[at].is_new && !plan.builds_from_scratch() {
            continue;
        }
        let warehouse = &mut session.warehouse;
        let is_private = has_protected_keys(warehouse, session.project, model, &model.feeds[at])?;
        let feed = &mut model.feeds[at];
        feed.saved.is_private = is_private;
        feed.saved.had_hidden_rows =
            feed.input.bronze.is_some() && warehouse.hidden_rows(&feed.input.table.relation, None)? > 0;
        if is_private && !feed.is_new {
            make_private(warehouse, &feed.tables())?;
        }
    }
    Ok(())
}

/// Why a run of a `read()` model under this role would be refused. `readings` need have only the views that may have a policy.
pub fn foresee(session: &mut Session, model: &GuardedModel, readings: &[Reading]) -> Result<Option<String>> {
    if !session.warehouse.capabilities().has_policies || model.feeds.is_empty() {
        return Ok(None);
    }
    if let Some(problem) = hidden_from_guard_alone(&mut session.warehouse, model)? {
        return Ok(Some(format!("it {problem}")));
    }
    bypassed_view(session, model, readings)?
        .map_or_else(|| hidden_rows(session, model), |problem| Ok(Some(problem)))
}

/// Whether a policy may cover one of the views above the model.
pub fn may_cover_a_view(session: &mut Session, model: &GuardedModel) -> Result<bool> {
    let mut may_cover = false;
    for node in views_above(model).filter(|_| model.dialect.capabilities().has_policies) {
        may_cover = may_cover || may_have_policy(session, &session.project.relation(node)?)?;
    }
    Ok(may_cover)
}

/// Before a stream is drained, which would use up the changes that this role cannot see.
pub fn check_role_switch(session: &mut Session, state: &State, model: &GuardedModel) -> Result<()> {
    if !model.feeds.is_empty()
        && let Some(problem) = hidden_from_guard_alone(&mut session.warehouse, model)?
    {
        let text = format!("refused: {} {problem}", model.name());
        return Err(Refusal::unmeasured(text).raise(session, state, model));
    }
    Ok(())
}

/// A model without `read()` is given every row all the same, so it only gets a warning.
pub fn note_uncounted_rows(
    warehouse: &mut Warehouse,
    model: &GuardedModel,
    open: &mut OpenRun,
) -> Result<()> {
    if model.feeds.is_empty()
        && let Some(problem) = hidden_from_guard_alone(warehouse, model)?
    {
        open.notices.push(Notice { text: format!("it {problem}"), until: None });
    }
    Ok(())
}

/// The ledgers have what the guard's role sees, and a model that switches role may read more.
fn hidden_from_guard_alone(warehouse: &mut Warehouse, model: &GuardedModel) -> Result<Option<String>> {
    if !warehouse.capabilities().has_policies || !model.node.switches_role_after_guard() {
        return Ok(None);
    }
    let bronze = model.lineage.bronze.iter().map(|bronze| (&bronze.relation, &bronze.name));
    let fed = model.feeds.iter().map(|feed| (&feed.input.table.relation, &feed.input.label));
    for (table, label) in BTreeMap::from_iter(bronze.chain(fed)) {
        let mut unseen = None;
        if let hidden @ 1.. = warehouse.hidden_rows(table, None)? {
            unseen = Some(format!("hides {}", text::count(hidden, "row")));
        } else if let Some(feed) = model.feeds.iter().find(|feed| feed.input.table.relation == *table)
            && !feed.input.table.is_view
        {
            let masked = warehouse.plainly_masked_columns(table)?;
            let mut key = feed.input.stored_columns().into_iter();
            unseen =
                key.find(|column| masked.contains(*column)).map(|column| format!("masks the key {column}"));
        }
        if let Some(unseen) = unseen {
            return Ok(Some(format!(
                "switches role after bronzeguard.guard(), and a policy {unseen} of {label} for the role that it starts \
                 with, so changes and losses there go unseen. Switch role in a pre-hook that comes before \
                 bronzeguard.guard(), or exempt both roles"
            )));
        }
    }
    Ok(None)
}

/// A run that serves old keys again would write masked values over true ones. The table may always have had the masked
/// ones, so the run goes ahead, with a backup.
pub fn note_masked_history(session: &mut Session, model: &GuardedModel, open: &mut OpenRun) -> Result<()> {
    let serves_history =
        matches!(open.plan, RunPlan::Replay | RunPlan::Refill | RunPlan::Repair | RunPlan::Adopt);
    if !serves_history || !session.warehouse.capabilities().has_policies {
        return Ok(());
    }
    for feed in model.feeds.iter().filter(|feed| !feed.input.table.is_view) {
        let masked = Vec::from_iter(session.warehouse.masked_columns(&feed.input.table.relation)?);
        if !masked.is_empty() {
            let text = format!(
                "its last run read history, and saw {} of {} masked. If the table had the true values, restore it, and \
                 exempt dbt's role from the policy",
                text::some_of(&masked),
                feed.input.label
            );
            open.notices.push(Notice { text, until: None });
        }
    }
    Ok(())
}

/// dbt's new table has none of the old one's own policies. A post-hook of the model's is taken to set them again.
pub fn note_dropped(
    session: &mut Session,
    state: &State,
    model: &GuardedModel,
    open: &mut OpenRun,
) -> Result<()> {
    let warehouse = &mut session.warehouse;
    if !warehouse.capabilities().has_policies || open.backup.is_none() || model.node.has_other_post_hooks() {
        return Ok(());
    }
    let Some(backup) = backups::find(warehouse, state, &model.record.key, open.backup.as_ref())? else {
        return Ok(());
    };
    let lacking = dropped(warehouse, &backup.relation(state), &model.relation)?;
    if !lacking.is_empty() {
        let text = format!(
            "its last rebuild dropped {}, so other roles may see what that hid. Set it again, and in a post-hook",
            text::some_of(&lacking)
        );
        open.notices.push(Notice { text, until: None });
    }
    Ok(())
}

/// In words, the policies and tags that `old` has and `new` lacks.
pub fn dropped(warehouse: &mut Warehouse, old: &Relation, new: &Relation) -> Result<Vec<String>> {
    let had = warehouse.policies(old, false)?;
    if had.is_empty() {
        return Ok(Vec::new());
    }
    let table = warehouse.table(new)?.context("the rebuilt table is not there")?;
    Ok(had.lacking_in(&warehouse.policies(new, false)?, |column| table.column(column).is_some()))
}

/// Once in an invocation. It is not logged as a refusal, since the log is in the state too.
pub fn check_state(session: &mut Session, state: &State) -> Result<()> {
    if !session.warehouse.capabilities().has_policies {
        return Ok(());
    }
    let key = format!("masked state {}", state.schema());
    match session.once(&key, |session| state.masking(&mut session.warehouse))? {
        Some(problem) => bail!("{problem}"),
        None => Ok(()),
    }
}

/// Takes away what future grants have given. `status` names any grant that this role may not revoke.
pub fn make_private(warehouse: &mut Warehouse, tables: &[Relation]) -> Result<()> {
    tables.iter().try_for_each(|table| warehouse.set_grants(table, &[]).map(drop))
}

/// Whether some role may be meant not to see the keys that a feed stores, in the input, a view or the model's table.
pub fn has_protected_keys(
    warehouse: &mut Warehouse,
    project: &Project,
    model: &GuardedModel,
    feed: &Feed,
) -> Result<bool> {
    if !feed.input.has_keys() {
        return Ok(false);
    }
    let input = &feed.input.table;
    let mut holders = vec![(input.relation.clone(), input.is_view, Some(feed.input.stored_columns()))];
    if let Some(table) = &model.table {
        let key = feed.input.model_key.iter().map(|part| Some(table.column(part)?.name.as_str()));
        holders.push((table.relation.clone(), false, key.collect()));
    }
    if feed.saved.views.is_some() {
        let views: Vec<Relation> =
            views_above(model).map(|node| project.relation(node)).collect::<Result<_>>()?;
        // Any column of a view may be the key under another name.
        holders
            .extend(warehouse.tables(&views)?.into_values().map(|view| (view.relation, view.is_view, None)));
    }
    for (relation, is_view, key) in holders {
        let is_key = |column: &String| key.as_ref().is_none_or(|key| key.contains(&column.as_str()));
        let policies = warehouse.policies(&relation, is_view)?;
        if policies.has_row_policy
            || policies.masked.iter().any(is_key)
            || warehouse.tagged_columns(&relation)?.iter().any(is_key)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn views_above<'a, 'p>(model: &'a GuardedModel<'p>) -> impl Iterator<Item = &'p Node> + 'a {
    model.lineage.between.iter().copied().filter(|node| node.materialized() == "view")
}

/// `read()` runs a view's SQL and not the view, so it must not go on where the two give this role different rows.
fn bypassed_view(
    session: &mut Session,
    model: &GuardedModel,
    readings: &[Reading],
) -> Result<Option<String>> {
    for node in views_above(model) {
        let mut views = readings.iter().flat_map(|reading| &reading.views);
        let Some(view) = views.find(|view| view.name == node.place()) else { continue };
        let relation = session.project.relation(node)?;
        let key = format!("is bypassed {relation}");
        if session.once(&key, |session| differs_from_its_sql(session, &relation, &view.sql))? {
            return Ok(Some(format!(
                "{}: a masking or row access policy on the view {} changes what this role sees, and read() would go \
                 round it. Put the policy on the table behind the view, or read the view with plain ref(). If the \
                 view has been edited since it was built, run it first",
                view::cannot_follow(&view.name),
                relation.plain()
            )));
        }
    }
    Ok(None)
}

fn may_have_policy(session: &mut Session, view: &Relation) -> Result<bool> {
    let policies = match session.warehouse.policies(view, true) {
        Ok(policies) => policies,
        // A view that has not been built has no policy yet, though its schema may.
        Err(error) if governance::is_ruled_out(&error) && session.warehouse.table(view)?.is_none() => {
            return Ok(false);
        }
        Err(error) if governance::is_ruled_out(&error) => Policies { has_tag: true, ..Policies::default() },
        Err(error) => return Err(error),
    };
    let key = format!("is masked {}", view.quoted_schema());
    Ok(!policies.is_empty()
        || session.once(&key, |session| may_mask_schema_of(&mut session.warehouse, view))?)
}

fn differs_from_its_sql(session: &mut Session, view: &Relation, query: &str) -> Result<bool> {
    if !may_have_policy(session, view)? {
        return Ok(false);
    }
    let warehouse = &mut session.warehouse;
    let Some(found) = warehouse.table(view)? else { return Ok(false) };
    let hash = Sql(warehouse.dialect.hash_of_rows(&found.columns));
    // One statement sees both at one moment.
    match warehouse.count(sql!(count_distinct_contents, hash, view, query = Sql(sql_text::subquery(query)))) {
        Ok(contents) => Ok(contents > 1),
        // Its columns are no longer the same, or a policy forbids reading one.
        Err(error) if governance::is_ruled_out(&error) => Ok(true),
        Err(error) => Err(error),
    }
}

fn may_mask_schema_of(warehouse: &mut Warehouse, view: &Relation) -> Result<bool> {
    warehouse
        .masks_schema_of(view)
        .or_else(|error| if governance::is_ruled_out(&error) { Ok(true) } else { Err(error) })
}

/// Looks at a table only if it seems to have lost rows that an ordinary run would refill, or delete in turn.
fn hidden_rows(session: &mut Session, model: &GuardedModel) -> Result<Option<String>> {
    let name = model.name();
    if model.rows_lost_outside > 0
        && let hidden @ 1.. = session.warehouse.hidden_rows(&model.relation, model.rows)?
    {
        let cause =
            format!("a row access policy hides {} of {name} from this role", text::count(hidden, "row"));
        if !model.feeds.is_empty() {
            return Ok(Some(format!(
                "{cause}, so read() would write them a second time. Have the policy let dbt's role see every row"
            )));
        }
        session.warn(&format!("{cause}, so dbt may write them a second time"));
    }
    for feed in &model.feeds {
        let parent = model
            .parents
            .iter()
            .find(|(key, _)| *key == feed.input.key)
            .and_then(|(_, record)| record.as_ref());
        if parent.is_some_and(|parent| model.record.has_unfollowed_outside_loss(parent))
            && let hidden @ 1.. = session.warehouse.hidden_rows(&feed.input.table.relation, None)?
        {
            return Ok(Some(format!(
                "a row access policy hides {} of {} from this role, and {name} would take them for deleted. \
                 Have the policy let dbt's role see every row",
                text::count(hidden, "row"),
                feed.input.label
            )));
        }
    }
    for feed in model.feeds.iter().filter(|feed| !feed.is_new && !feed.saved.had_hidden_rows) {
        let Some(Ok(found)) = model.inputs.get(&feed.input.key) else { continue };
        let has_deletes = found.updates.values().any(|update| update.change == Change::Reloaded);
        if has_deletes
            && let hidden @ 1.. = session.warehouse.hidden_rows(&feed.input.table.relation, None)?
        {
            return Ok(Some(format!(
                "a row access policy now hides {} of {} from this role, and {} would delete them \
                 from {name}. Have the policy let dbt's role see them, or rebuild {name} if it is to lose them",
                text::count(hidden, "row"),
                feed.input.label,
                if feed.applies_deletes() { "bronze_deletes: apply" } else { "a reload" }
            )));
        }
    }
    Ok(None)
}
