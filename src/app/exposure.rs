//! For `status`: what of ours a policy, a grant or a replication group has overtaken since it was made.

use anyhow::Result;

use crate::project::Project;
use crate::run::{GuardedModel, policies};
use crate::state::State;
use crate::state::backups::Backup;
use crate::text;
use crate::warehouse::{Relation, Warehouse};

/// `backups` are the model's own. What cannot be looked at is a warning too.
pub fn warnings(
    warehouse: &mut Warehouse,
    project: &Project,
    state: &State,
    model: &GuardedModel,
    backups: &[Backup],
) -> Vec<String> {
    let mut warnings = Vec::new();
    if warehouse.capabilities().has_policies {
        let found = [
            hidden_rows(warehouse, model),
            readable_keys(warehouse, project, state, model, backups),
            readable_backups(warehouse, state, model, backups),
            stream_across_groups(warehouse, model),
        ];
        warnings.extend(
            found.into_iter().filter_map(|found| found.unwrap_or_else(|error| Some(format!("{error:#}")))),
        );
    }
    warnings
}

fn hidden_rows(warehouse: &mut Warehouse, model: &GuardedModel) -> Result<Option<String>> {
    if model.rows_lost_outside == 0 {
        return Ok(None);
    }
    let hidden = warehouse.hidden_rows(&model.relation, model.rows)?;
    Ok((hidden > 0).then(|| {
        format!("a row access policy hides {} of its table from this role", text::count(hidden, "row"))
    }))
}

fn readable_keys(
    warehouse: &mut Warehouse,
    project: &Project,
    state: &State,
    model: &GuardedModel,
    backups: &[Backup],
) -> Result<Option<String>> {
    let mut tables = Vec::new();
    for feed in model.feeds.iter().filter(|feed| !feed.is_new && feed.input.has_keys()) {
        // Where no other role reads the state, this one SHOW saves asking about policies.
        let is_shared = !warehouse.grants(&feed.objects.ledger)?.is_empty();
        if (is_shared || feed.saved.is_private)
            && policies::has_protected_keys(warehouse, project, model, feed)?
        {
            tables.extend(feed.tables());
            tables.extend(backups.iter().flat_map(|backup| backup.companions(state)));
        }
    }
    let revokes = revokes(warehouse, &tables)?;
    Ok((!revokes.is_empty()).then(|| {
        format!(
            "a policy or a tag covers its keys, and other roles can read them in its key ledger. As dbt's role, run: {revokes}"
        )
    }))
}

/// A backup has no grants, unless an older release made it, it is in a managed schema, or someone has given it some.
fn readable_backups(
    warehouse: &mut Warehouse,
    state: &State,
    model: &GuardedModel,
    backups: &[Backup],
) -> Result<Option<String>> {
    let Some(table) = &model.table else { return Ok(None) };
    let mut exposed = Vec::new();
    for copy in
        warehouse.tables(&Vec::from_iter(backups.iter().map(|backup| backup.relation(state))))?.into_values()
    {
        if warehouse.grants(&copy.relation)?.is_empty() {
            continue;
        }
        let (today, then) =
            (warehouse.policies(&table.relation, false)?, warehouse.policies(&copy.relation, false)?);
        let tagged = warehouse.tagged_columns(&table.relation)?;
        let has_shed_tags =
            copy.relation.quoted_schema() != table.relation.quoted_schema() && !tagged.is_empty();
        if has_shed_tags || !today.lacking_in(&then, |column| copy.column(column).is_some()).is_empty() {
            exposed.push(copy.relation);
        }
    }
    let revokes = revokes(warehouse, &exposed)?;
    Ok((!revokes.is_empty()).then(|| {
        format!("a backup lacks a policy or a tag that its table has, and other roles can read it. As dbt's role, run: {revokes}")
    }))
}

fn revokes(warehouse: &mut Warehouse, tables: &[Relation]) -> Result<String> {
    let mut statements = Vec::new();
    for table in warehouse.tables(tables)?.keys() {
        // REFERENCES shows a table, and none of its rows.
        for grant in warehouse.grants(table)?.iter().filter(|grant| grant.privilege == "SELECT") {
            statements.push(grant.revoke(table).render(warehouse.dialect)? + ";");
        }
    }
    Ok(statements.join(" "))
}

fn stream_across_groups(warehouse: &mut Warehouse, model: &GuardedModel) -> Result<Option<String>> {
    for feed in model.feeds.iter().filter(|feed| feed.had_stream() && feed.fault.is_none()) {
        if let Some(group) = warehouse.group_that_parts(&feed.objects.stream, &feed.input.table.relation)? {
            return Ok(Some(format!(
                "its stream on {} fails each refresh of the group {group}, which lacks that table's database. Add the \
                 database to the group, or run: drop stream {};",
                feed.input.label, feed.objects.stream
            )));
        }
    }
    Ok(None)
}
