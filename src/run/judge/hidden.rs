//! What policies keep this role from seeing in the table that a rebuild would replace.

use anyhow::Result;

use super::GuardRequest;
use crate::guard::{Comparison, Facts, Masks, Suspicion, Trust, Unit};
use crate::project::Project;
use crate::run::GuardedModel;
use crate::warehouse::{Sql, Warehouse};

/// Sends nothing for a table with rows that its inputs are known to be able to give again.
pub fn add(warehouse: &mut Warehouse, facts: &mut Facts, request: &GuardRequest) -> Result<()> {
    let (Some(table), Some(rows)) = (&request.model.table, facts.rows) else { return Ok(()) };
    if !warehouse.capabilities().has_policies || !facts.plan.builds_from_scratch() || !facts.errors.is_empty()
    {
        return Ok(());
    }
    let trust = Suspicion::of_inputs(facts).trust();
    // Before a run, a parent may yet be found to lose rows in the same one.
    let may_inherit = !facts.parents.is_empty() && !request.is_in_hook;
    if trust != Trust::Whole || may_inherit || rows == 0 {
        facts.hidden_rows = warehouse.hidden_rows(&table.relation, Some(rows))?;
    }
    let may_keep = facts.settings.keeps_missing_history && trust != Trust::Whole;
    if rows == 0 || facts.is_partial {
        return Ok(());
    }
    if may_keep {
        // Which rows are kept is known only once the model is rebuilt.
        let masking = warehouse.masking(&table.relation, &Sql("true".to_owned()))?;
        (facts.masked_columns, facts.mask_doubt) = (masking.columns, masking.doubt);
    } else if trust == Trust::Lossy && !facts.is_audit {
        facts.masked_columns = warehouse.masked_columns(&table.relation)?.into_iter().collect();
    }
    Ok(())
}

/// The masks that may be behind what a rehearsal has found. It sends nothing if that found no difference.
pub fn masks(
    warehouse: &mut Warehouse,
    project: &Project,
    model: &GuardedModel,
    facts: &Facts,
    comparison: &Comparison,
) -> Result<Option<Masks>> {
    if !warehouse.capabilities().has_policies || comparison.changed == 0 {
        return Ok(None);
    }
    let lineage = &model.lineage;
    let nodes =
        [&lineage.models, &lineage.snapshots, &lineage.undeclared, &lineage.between].into_iter().flatten();
    let mut tables = Vec::from_iter(nodes.flat_map(|node| project.relation(node)));
    tables.extend(lineage.bronze.iter().map(|bronze| bronze.relation.clone()));
    tables.push(model.relation.clone());
    let (mut own, mut read) = (Vec::new(), Vec::new());
    for (relation, table) in warehouse.tables(&tables)? {
        let is_own = relation == model.relation;
        if is_own && !facts.masked_columns.is_empty() {
            own.clone_from(&facts.masked_columns);
        } else if !table.is_view && warehouse.is_covered(&relation)? {
            if is_own { &mut own } else { &mut read }.extend(warehouse.masked_columns(&relation)?);
        }
    }
    Ok(Masks::of(facts, comparison, model.node.config.event_time.as_deref(), [own, read]))
}

/// A refusal names some of the keys that would vanish, unless a policy may cover them.
pub fn withhold_examples(
    warehouse: &mut Warehouse,
    model: &GuardedModel,
    comparison: &mut Comparison,
) -> Result<()> {
    if let Some(table) = &model.table
        && comparison.unit == Unit::Key
        && !comparison.examples.is_empty()
        && warehouse.is_covered(&table.relation)?
    {
        comparison.examples.clear();
    }
    Ok(())
}
