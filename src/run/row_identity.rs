//! What tells one of a table's rows from another, where a key or a hook replaces several at once.
//!
//! | The model | A row is known by |
//! |---|---|
//! | Keeps one row for each `partition by id` | Its `id` |
//! | Selects and filters | The values that it copies or works out from Bronze's row |
//! | Joins | Those from the table that the key comes from, since a partner may change |

use std::rc::Rc;

use anyhow::Result;
use jiff::SignedDuration;

use super::{GuardedModel, judge, totals};
use crate::project::origins::Origins;
use crate::project::outline_sql::UNKNOWN;
use crate::project::{BronzeTable, Node, incremental_filter};
use crate::session::Session;
use crate::state::State;
use crate::warehouse::logic::ranking;
use crate::warehouse::{Column, ColumnKind, Relation, Sql, Table, Warehouse, sql, sql_text, values};

/// With no columns, rows can only be counted.
#[derive(Default)]
pub struct RowIdentity {
    pub columns: Vec<Column>,
    /// No two rows have the same, so a row may move to another day and be found there.
    pub is_unique: bool,
}

impl RowIdentity {
    /// `given` are the columns of the model's query, and `by` those that rows are replaced by.
    /// `None` where new data may take any row away, so that one which goes is no sign of a loss.
    pub fn of(
        session: &mut Session,
        state: &State,
        model: &GuardedModel,
        (table, given): (&Table, &[Column]),
        sql: &str,
        by: &[String],
    ) -> Result<Option<Self>> {
        let own = |name: &str| table.column(name).filter(|_| Column::find(given, name).is_some());
        let outlines = Vec::from_iter(nodes(model).map(Node::outline_sql));
        for text in outlines.iter().map(String::as_str).chain([sql]) {
            let renamed = |name: &String| {
                let mut aliases = outlines.iter().flat_map(|sql| sql_text::aliases(model.dialect, sql, name));
                own(name).or_else(|| aliases.find_map(|alias| own(&alias))).cloned()
            };
            for partition in ranking::partitions(model.dialect, text) {
                let Some(columns) = partition.iter().map(renamed).collect::<Option<Vec<_>>>() else {
                    continue;
                };
                let quoted = Vec::from_iter(columns.iter().map(Column::quoted));
                if !has_repeats(&mut session.warehouse, &table.relation, &quoted)? {
                    return Ok(Some(Self { columns, is_unique: true }));
                }
            }
        }
        let logic = judge::logic::of_table(session, state, model, table, sql, None)?;
        let sources = &model.lineage.bronze;
        // The run's own SQL would not show it, since its filter may take a `max` of the table.
        let may_change = takes_rows_together(model)
            || (logic.may_pick && outlines.iter().any(|outline| outline.contains(UNKNOWN)))
            || sources.iter().any(|bronze| bronze.settings.is_upserted());
        // Only the periods that are old enough to have lost rows are looked at, and new data seldom changes those.
        let is_by_time = by.iter().any(|name| own(name).is_some_and(|column| column.kind().is_time()));
        if may_change && !is_by_time {
            return Ok(None);
        }
        let origins = Origins::new(model.dialect, model.node, &model.lineage);
        let has_join = outlines.iter().any(|outline| sql_text::joins(model.dialect, outline));
        let gives_key =
            |bronze: &&Rc<BronzeTable>| by.iter().any(|name| origins.is_made_of(name, bronze) == Some(true));
        let mut main = Vec::from_iter(sources.iter().filter(|bronze| has_join && gives_key(bronze)));
        let is_sure = !main.is_empty();
        main.extend(sources.iter().filter(|_| !is_sure));
        let is_of_main = |name: &str| {
            main.iter().any(|bronze| {
                origins.is_made_of(name, bronze).unwrap_or(!has_join || (is_by_time && !is_sure))
            })
        };
        let loads = Vec::from_iter(sources.iter().flat_map(|bronze| bronze.settings.load_columns()));
        let mut changing = model.node.model_settings()?.volatile_columns;
        changing.extend(logic.clocks.iter().chain(&logic.totals).cloned());
        changing.extend(incremental_filter::branched_columns(&model.node.reads.code));
        for text in outlines.iter().map(String::as_str).chain([sql]) {
            changing.extend(sql_text::random_columns(model.dialect, text));
            changing.extend(sql_text::timed_columns(model.dialect, text));
        }
        let is_lasting = |column: &&Column| {
            let name = column.name.to_lowercase();
            let is_steady = logic.copies.get(&name).map_or(!may_change, |copy| !loads.contains(&copy.from));
            is_steady
                && own(&name).is_some()
                && column.kind() != ColumnKind::Other
                && changing.iter().all(|other| table.column(other) != Some(column))
                && is_of_main(&name)
        };
        let mut columns = Vec::from_iter(table.columns.iter().filter(is_lasting).cloned());
        if model.node.may_change_columns() && !columns.is_empty() {
            // One that was added later is NULL in old rows, and comes back filled.
            let nulls = session.warehouse.run(sql!(count_nulls, table = table.relation, columns))?;
            let nulls = (0..columns.len()).map(|place| nulls.only()?.get::<u64>(&format!("nulls{place}")));
            let mut nulls = nulls.collect::<Result<Vec<_>>>()?.into_iter();
            columns.retain(|_| nulls.next() == Some(0));
        }
        Ok(Some(Self { columns, is_unique: false }))
    }

    pub fn hash(&self) -> String {
        format!(
            "hash(0{})",
            String::from_iter(self.columns.iter().map(|column| format!(", {}", column.quoted())))
        )
    }

    /// A condition on the rows of `table`, under the name `bg_side`: a batch that Bronze has lost may have given them.
    pub fn may_be_lost(
        &self,
        session: &mut Session,
        model: &GuardedModel,
        table: &Table,
        by: &[String],
    ) -> Result<Sql> {
        let origins = Origins::new(model.dialect, model.node, &model.lineage);
        let mut conditions = Vec::new();
        for loss in model.seen_bronze_losses() {
            let is_old = model.counted(loss.key).map(|found| {
                let theirs = found.counts.columns.timestamp.as_ref();
                let is_copy = |own: &&Column| {
                    theirs.is_some_and(|theirs| {
                        theirs.kind() == own.kind()
                            && origins.is_plain_copy(&own.name, loss.bronze, &theirs.name)
                    })
                };
                match table.columns.iter().find(is_copy) {
                    Some(load_time) => found.is_no_later_than_loss(load_time, SignedDuration::from_micros(1)),
                    None => totals::may_have_lost_rows(table, by, found),
                }
            });
            let source = if self.is_unique { session.warehouse.table(&loss.bronze.relation)? } else { None };
            // While Bronze has a row with that id, that row says whether the table should.
            let pair = |own: &Column| {
                let mut theirs = source.as_ref()?.columns.iter().filter(|theirs| theirs.kind() == own.kind());
                let copied =
                    theirs.find(|theirs| origins.is_plain_copy(&own.name, loss.bronze, &theirs.name))?;
                Some(values![own, copied])
            };
            let pairs: Option<Vec<_>> = self.columns.iter().map(pair).collect();
            let is_old = Sql(is_old.unwrap_or("true".to_owned()));
            conditions
                .push(sql!(may_be_lost, is_old, pairs, source = loss.bronze.relation).render(model.dialect)?);
        }
        Ok(Sql(if conditions.is_empty() {
            "true".to_owned()
        } else {
            format!("({})", conditions.join(" or "))
        }))
    }
}

pub fn has_repeats(warehouse: &mut Warehouse, table: &Relation, key: &[String]) -> Result<bool> {
    Ok(warehouse.count(sql!(count_repeated_keys, table, key))? > 0)
}

pub fn takes_rows_together(model: &GuardedModel) -> bool {
    nodes(model).any(|node| {
        let outline = node.outline_sql();
        node.is_python()
            || sql_text::spans_rows(model.dialect, &outline)
            || sql_text::ranks(model.dialect, &outline)
    })
}

fn nodes<'m>(model: &'m GuardedModel) -> impl Iterator<Item = &'m Node> {
    std::iter::once(model.node).chain(model.lineage.between.iter().copied())
}
