//! The rows that a join leaves without a partner, once the joined table has lost rows.
//!
//! | Order | Customer | Joined to `customers`, whose batch 1 is purged |
//! |---|---|---|
//! | 1, in the table | ann | `pro` |
//! | 2, new | ann | NULL, or no row at all after an inner join |
//!
//! Some rows never had a partner, as with refunds. So only those count of which the table shows that they should have one.

use anyhow::{Result, ensure};

use super::from_scratch::FromScratch;
use super::{GuardedModel, overwrites};
use crate::project::origins::Origins;
use crate::project::{BronzeTable, Node};
use crate::session::Session;
use crate::state::State;
use crate::state::open_run::{Notice, OpenRun};
use crate::warehouse::logic::items;
use crate::warehouse::{Column, ColumnKind, Sql, Table, loosening, sql, sql_text};

const NO_PARTNER: &str = "a join found no partner for some of its new rows";

/// Before an ordinary run writes. It costs two runs of the model's query for each such table.
pub fn note_unjoined(
    session: &mut Session,
    state: &State,
    model: &mut GuardedModel,
    open: &mut OpenRun,
    sql: &str,
) -> Result<()> {
    let (node, lineage, dialect) = (model.node, &model.lineage, session.warehouse.dialect);
    let has_join = |node: &&Node| {
        let outline = node.outline_sql();
        sql_text::joins(dialect, &outline) || !items::subqueries(dialect, &outline).is_empty()
    };
    if !overwrites::may_run_twice(node) {
        model.record.notices.retain(|notice| !notice.text.starts_with(NO_PARTNER));
        return Ok(());
    }
    let nodes = || lineage.between.iter().chain([&node]);
    if lineage.holders() < 2 || !nodes().any(has_join) {
        return Ok(());
    }
    let is_fed = |key: &str| model.feeds.iter().any(|feed| feed.input.key == key);
    for loss in model.bronze_losses(&mut session.warehouse, state)?.iter().filter(|loss| !is_fed(loss.key)) {
        let source = &loss.bronze.name;
        // Each batch of such a table repeats it.
        if model.picks_loads_of(loss.bronze) {
            continue;
        }
        let text = format!(
            "{NO_PARTNER}, and {source} has lost rows that they may have matched. Bring \
             those back, take bronze_retention_days off {source}, and rebuild the model. If rows may lack a partner, set \
             bronze_rehearse: never"
        );
        // Since then, the table has rows with no partner for that very reason.
        let is_known = model.record.notices.iter().any(|notice| notice.text == text);
        match has_unjoined_rows(session, model, loss.bronze, sql, is_known) {
            Ok(false) => {}
            Ok(true) => open.notices.push(Notice::while_backup_lasts(text, open.started, session.project)),
            Err(error) => {
                let text = format!(
                    "could not tell whether its rows find their partners in {source}, which has lost some: {error:#}. To do \
                     without that check, set bronze_rehearse: never"
                );
                ensure!(!session.warehouse.is_out_of_use(), "{}: {text}", model.name());
                open.notices.push(Notice { text, until: None });
            }
        }
    }
    Ok(())
}

fn has_unjoined_rows(
    session: &mut Session,
    model: &GuardedModel,
    partner: &BronzeTable,
    sql: &str,
    is_known: bool,
) -> Result<bool> {
    let (node, dialect) = (model.node, session.warehouse.dialect);
    let origins = Origins::new(dialect, node, &model.lineage);
    if sql_text::adds_up(dialect, sql) || !origins.key_columns(partner).is_empty() {
        return Ok(false);
    }
    let Some((table, given)) = overwrites::both_sides_before_hooks(session, model, sql)? else {
        return Ok(false);
    };
    let is_comparable =
        |column: &&Column| column.kind() != ColumnKind::Other && Column::find(&given, &column.name).is_some();
    let joined = joined_columns(session, model, &origins, partner, &table)?;
    let joined = Vec::from_iter(joined.into_iter().filter(is_comparable));
    if joined.is_empty() {
        return Ok(false);
    }
    let (scratch, key) = (FromScratch::compile(session, model, partner)?, node.key());
    let query = scratch.inlined(&sql_text::subquery(sql))?;
    // Only a key tells the rows that an inner join drops from the partners that nothing joins to.
    let loosened = loosening::with_full_joins(dialect, &query).filter(|_| !key.is_empty());
    let (alone, query) =
        (scratch.over(loosened.as_ref().unwrap_or(&query), "false")?, loosened.unwrap_or(query));

    let names = sql_text::names_in_join_conditions(dialect, &query);
    let is_joined_on =
        |column: &&Column| names.contains(&column.name.to_lowercase()) && !joined.contains(column);
    let groups = table.columns.iter().filter(is_comparable).filter(is_joined_on).map(Column::quoted);
    let groups = Vec::from_iter(groups.chain(["0".to_owned()]).map(Sql));
    let joined = Vec::from_iter(joined.iter().map(|column| column.quoted()));
    let (table, query) = (&table.relation, Sql(query));
    Ok(session.warehouse.count(sql!(
        count_unjoined_rows,
        table,
        query,
        alone,
        key,
        joined,
        groups,
        is_known
    ))? > 0)
}

/// The table's columns that come from `partner`, or from a subquery. Where the SQL does not say, those that no other source has.
fn joined_columns<'t>(
    session: &mut Session,
    model: &GuardedModel,
    origins: &Origins,
    partner: &BronzeTable,
    table: &'t Table,
) -> Result<Vec<&'t Column>> {
    let sources = Vec::from_iter(model.lineage.bronze.iter().map(|bronze| bronze.relation.clone()));
    let sources = session.warehouse.tables(&sources)?;
    let nodes = model.lineage.between.iter().chain([&model.node]);
    let looked_up =
        Vec::from_iter(nodes.flat_map(|node| items::subqueries(model.dialect, &node.outline_sql())));
    let is_joined = |column: &&Column| {
        let having = sources.values().filter(|source| source.column(&column.name).is_some());
        let is_its_alone = || having.map(|source| &source.relation).eq([&partner.relation]);
        looked_up.contains(&column.name.to_lowercase())
            || origins.is_made_of(&column.name, partner).unwrap_or_else(is_its_alone)
    };
    Ok(table.columns.iter().filter(is_joined).collect())
}
