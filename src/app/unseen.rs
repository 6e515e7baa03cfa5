//! For `status`: what has gone wrong out of any hook's sight.

use anyhow::Result;
use jiff::SignedDuration;

use super::clean;
use crate::bronze::batch::misordered;
use crate::feed::Feed;
use crate::project::{Node, Project, ResourceType};
use crate::run::GuardedModel;
use crate::state::models::ModelState;
use crate::state::purge_log::Purged;
use crate::state::{State, ledger, records};
use crate::text;
use crate::warehouse::{ColumnKind, Relation, Warehouse};

/// Nothing says that such a load has been dealt with, so it is news for this long.
const LOST_LOAD_IS_NEWS_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);

pub fn in_inputs(state: &State, model: &GuardedModel, purged: &Purged) -> Vec<String> {
    let mut warnings = Vec::new();
    for bronze in model.lineage.bronze.iter().filter(|bronze| bronze.settings.has_batch_column()) {
        let key = state.key(&bronze.relation);
        let Some(Ok(found)) = model.inputs.get(&key) else { continue };
        let mut lost = Vec::new();
        if let Some(since) = model.record.built_at.or(model.record.guarded_since) {
            for (batch, load) in found.counts.loads.iter() {
                let is_news = load.at > since.max(state.now() - LOST_LOAD_IS_NEWS_FOR);
                let is_purged = purged.get(&key).is_some_and(|batches| batches.contains(batch));
                if is_news && load.rows > 0 && !found.entries.contains_key(batch) && !is_purged {
                    lost.push(batch);
                }
            }
        }
        if !lost.is_empty() {
            warnings.push(format!(
                "batches of {} were loaded, and deleted before this model read them: {}. Load them again",
                bronze.name,
                text::some_of(&lost)
            ));
        }
        // The order of the ids decides which keys are protected.
        let is_ranked = |feed: &Feed| feed.input.key == key && feed.input.batch_in_key().is_none();
        let is_text = found.counts.columns.batch.kind() == ColumnKind::Text;
        if is_text && model.feeds.iter().any(is_ranked) && !ledger::is_whole(&found.entries) {
            // As text, a number with a fraction sorts rightly.
            let ids = Vec::from_iter(found.entries.keys().filter(|id| !id.contains('.')));
            let warning = ids.windows(2).find_map(|pair| misordered(pair[0], pair[1]));
            warnings.extend(warning.map(|warning| format!("in {}, {warning}", bronze.name)));
        }
    }
    warnings
}

/// What something other than dbt, or a hook after `record()`, has done to the table since its last run.
pub fn in_table(model: &GuardedModel) -> Result<Vec<String>> {
    let (record, mut warnings) = (&model.record, Vec::new());
    if model.is_replaced() && model.rows_lost_outside == 0 {
        warnings.push(
            "its table has been replaced since its last run, as by dbt clone, so it may have lost rows. \
             Time Travel may still have the old one"
                .to_owned(),
        );
    }
    if let Some((recorded, rows)) = record.rows_before_hooks.zip(model.rows)
        && model.node.model_settings()?.max_delete.is_exceeded(recorded.saturating_sub(rows), recorded)
    {
        warnings.push(format!(
            "its last run left {}, and it now has {}. If a post-hook of its own removes them, add bronzeguard.record() after that hook",
            text::count(recorded, "row"),
            text::number(rows)
        ));
    }
    Ok(warnings)
}

/// A model that is renamed with its table looks new, and is built from what Bronze still holds.
pub fn left_behind(
    warehouse: &mut Warehouse,
    project: &Project,
    state: &State,
    current: &[GuardedModel],
) -> Result<Vec<String>> {
    let records = records::read_some(warehouse, state, None)?;
    let mut warnings = Vec::new();
    for old in records.values().filter(clean::gone_from(project, state, false)) {
        if !old.built {
            continue;
        }
        let is_its_table =
            |node: &&Node| project.relation(node).is_ok_and(|table| state.key(&table) == old.key);
        let mut seeds = project.nodes.values().filter(|node| node.resource_type == ResourceType::Seed);
        if let Some(seed) = seeds.find(is_its_table) {
            warnings.push(format!(
                "{}: this seed has the table of a former model, and no hook keeps dbt seed from replacing that model's \
                 history. Rename the seed, or accept it with bronzeguard clean --apply",
                seed.label()
            ));
            continue;
        }
        // `moved-table` reports a model that has kept its name, until it has run.
        let is_heir = |model: &&GuardedModel| match project.nodes.contains_key(&old.unique_id) {
            true => model.node.unique_id == old.unique_id && model.table.is_some(),
            false => may_succeed(state, model, old),
        };
        let heirs = Vec::from_iter(current.iter().filter(is_heir));
        if heirs.is_empty() {
            continue;
        }
        let read = ledger::read(warehouse, state, &old.key)?;
        let lacks_rows = |model: &&GuardedModel| {
            read.iter().any(|(input, entries)| {
                let Some(Ok(found)) = model.inputs.get(input) else { return false };
                entries.iter().any(|(batch, entry)| entry.rows_read > 0 && !found.entries.contains_key(batch))
            })
        };
        let table = state.full_name(&old.key);
        let quoted = format!("\"{}\"", table.replace('.', "\".\""));
        let relation =
            Relation::parse(if table.contains('"') { &table } else { &quoted }, warehouse.dialect)?;
        if let Some(heir) = heirs.into_iter().find(lacks_rows)
            && warehouse.table(&relation)?.is_some()
        {
            warnings.push(format!(
                "{}: if this is the model that built {table}, under a new name, it lacks the rows of batches that Bronze has lost. \
                 Copy them from {table}, and then drop that table",
                heir.name()
            ));
        }
    }
    Ok(warnings)
}

/// It has the same key and inputs, and had no table when the old model last ran.
fn may_succeed(state: &State, model: &GuardedModel, old: &ModelState) -> bool {
    let last_run = old.last_success.as_ref().map(|success| success.at);
    let is_newer = model.table.is_none() || model.record.built_at > last_run;
    is_newer
        && model.node.key() == old.unique_key
        && model.input_keys(state).iter().all(|key| old.inputs.contains_key(key))
}
