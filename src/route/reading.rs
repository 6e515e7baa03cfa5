//! One call of `read()`: whether it can be right, and how the model's SQL tells the hooks about it.

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use super::view::written::Written;
use super::view::{self, Chain, ViewSql};
use crate::project::model_code::ReadOptions;
use crate::project::{Node, Project, ResourceType, SourceRole, Strategy};
use crate::warehouse::{Dialect, sql_text};

/// dbt carries nothing but the SQL from a model's body to its hooks.
const MARK: &str = "/* bronzeguard:read ";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reading {
    /// The unique id of the table that is followed.
    pub input: String,
    /// The views between that table and the model, the model's own first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub views: Vec<ViewSql>,
    /// For each part of the served key, the column or expression of what `read()` was given.
    pub by: Vec<String>,
    pub exact: bool,
    /// The model's columns that are served together. Empty where that is its `unique_key`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub per: Vec<String>,
}

impl Reading {
    pub fn new(model: &Node, input: &Node, options: ReadOptions) -> Result<Self> {
        check_model(model)?;
        if !input.is_view() {
            check_input(input)?;
        }
        let parts = |list: Vec<String>| list.iter().flat_map(|part| sql_text::split_list(part)).collect();
        let key: Vec<String> = options.per.map_or_else(|| model.key(), parts);
        ensure!(
            !key.is_empty(),
            "read() has an empty per=. Name the model's columns whose rows are computed together"
        );
        let (setting, per) =
            if key == model.key() { ("the model has unique_key", Vec::new()) } else { ("per", key.clone()) };
        ensure!(
            options.exact || per.is_empty(),
            "read() has per= and exact=false, which gives only the new rows and not all of a key's. Remove one of them"
        );
        let by = options.by.map_or_else(|| key.clone(), parts);
        ensure!(
            by.len() == key.len(),
            "read() has by={by:?}, and {setting}={key:?}. Give one input column or \
             expression for each part of the key, in the same order"
        );
        let reading =
            Self { input: input.unique_id.clone(), views: Vec::new(), by, exact: options.exact, per };
        reading.check_upserts(input, &reading.by)?;
        Ok(reading)
    }

    /// Follows `holder`, which `input` leads to through `views`.
    pub fn lead_to(&mut self, input: &Node, holder: &Node, views: Vec<ViewSql>) -> Result<()> {
        if let Some(problem) = problem_with(holder)? {
            bail!("{}: it leads to {}, which {problem}", view::cannot_follow(&input.place()), holder.place());
        }
        self.check_upserts(holder, &[])?;
        self.input.clone_from(&holder.unique_id);
        self.views = views;
        Ok(())
    }

    /// As far as `by`, in the source's own names, shows. A run looks again, with the table's columns.
    fn check_upserts(&self, source: &Node, by: &[String]) -> Result<()> {
        let Ok(SourceRole::Bronze(bronze)) = source.source_role() else { return Ok(()) };
        if !bronze.is_upserted() {
            return Ok(());
        }
        let name = source.label();
        ensure!(
            self.exact,
            "read() cannot follow {name} with exact=false: its rows are updated in place, not only added. Remove exact=false"
        );
        ensure!(
            self.per.is_empty(),
            "read() cannot follow {name} with per=: an upserted table has only the latest version of each row, so \
             read() would delete the others. Keep the history with plain source() or a snapshot"
        );
        let has = |list: &[String], name: &str| {
            list.iter().any(|each| each.trim_matches('"').eq_ignore_ascii_case(name.trim_matches('"')))
        };
        if bronze.key.iter().all(|column| has(by, column))
            && let Some(extra) = by.iter().find(|part| sql_text::is_name(part) && !has(&bronze.key, part))
        {
            bail!(versions_of_upserts(&name, extra));
        }
        Ok(())
    }

    /// Whether a run serves all of a key's rows, and not only those that have arrived in Bronze.
    fn is_by_key(&self, holder: &Node) -> bool {
        self.exact || holder.resource_type != ResourceType::Source
    }

    /// A comment that no user's text can end.
    pub fn mark(&self) -> Result<String> {
        Ok(format!("{MARK}{} */", BASE64_STANDARD.encode(serde_json::to_vec(self)?)))
    }

    /// The readings in a model's compiled SQL, one for each input.
    pub fn all_in(sql: &str, project: &Project, model: &Node) -> Result<Vec<Self>> {
        let decode = |after: &str| {
            let bytes = BASE64_STANDARD.decode(after.split(' ').next()?).ok()?;
            serde_json::from_slice::<Self>(&bytes).ok()
        };
        let found: Option<Vec<Self>> = sql.split(MARK).skip(1).map(decode).collect();
        let mut readings =
            found.context("the model's SQL has a damaged bronzeguard:read comment. Remove it")?;
        let reads_itself = model
            .relation_name
            .as_deref()
            .is_some_and(|table| sql_text::names(project.target.dialect, sql, table));
        check_together(&mut readings, reads_itself, |input| Ok(project.node(input)?.label()))?;
        Ok(readings)
    }
}

/// The project as far as `lint` or `check` knows it.
pub struct Files<'a, 'n> {
    /// Those that the project may be for.
    pub dialects: &'a [Dialect],
    /// Gives a node's parent by its label, if it is known.
    pub parent: &'a dyn Fn(&'n Node, &str) -> Option<&'n Node>,
    /// Follows a view by its compiled SQL, if that is at hand.
    pub compiled: &'a dyn Fn(&'n Node) -> Option<Result<(Chain, &'n Node)>>,
}

/// The calls that the model's file spells out in full.
pub fn written<'n>(model: &'n Node, parent: impl Fn(&str) -> Option<&'n Node>) -> Result<Vec<Reading>> {
    let calls = model.reads.calls.iter();
    let known = calls.filter_map(|call| Some((parent(call.input.as_deref()?)?, call.options.clone()?)));
    known.map(|(input, options)| Reading::new(model, input, options)).collect()
}

/// Fails as the model's run would, as far as the files show.
pub fn check_calls<'n>(model: &'n Node, files: &Files<'_, 'n>) -> Result<()> {
    let mut readings = Vec::new();
    for call in &model.reads.calls {
        ensure!(
            !call.is_given_text,
            "read() was given text. Give it source(…) or ref(…) itself, without quotes"
        );
        let input = call.input.as_deref().and_then(|label| (files.parent)(model, label));
        // What is unknown is taken to be right: an incremental model is an input that any read() can follow.
        let reading = Reading::new(model, input.unwrap_or(model), call.options.clone().unwrap_or_default())?;
        let Some(input) = input else { continue };
        if input.is_view() {
            check_view(input, &reading, call.options.is_some(), files)?;
        }
        if call.options.is_some() {
            readings.push(Reading { input: input.label(), ..reading });
        }
    }
    check_together(&mut readings, model.reads.selects_from_itself, |label| Ok(label.to_owned()))
}

fn check_view<'n>(input: &'n Node, reading: &Reading, knows_key: bool, files: &Files<'_, 'n>) -> Result<()> {
    if let Some(compiled) = (files.compiled)(input) {
        let (chain, holder) = compiled?;
        reading.clone().lead_to(input, holder, Vec::new())?;
        return if knows_key { chain.check_key(&reading.by, reading.is_by_key(holder)) } else { Ok(()) };
    }
    let check = |dialect: &Dialect| {
        let written = Written::follow(*dialect, input, files.parent)?;
        let Some(holder) = written.holder else { return Ok(()) };
        reading.clone().lead_to(input, holder, Vec::new())?;
        if knows_key { written.check_key(&reading.by, reading.is_by_key(holder)) } else { Ok(()) }
    };
    let outcomes: Vec<Result<()>> = files.dialects.iter().map(check).collect();
    if outcomes.iter().any(Result::is_ok) {
        return Ok(());
    }
    // The engine that the SQL is not written for may only fail to understand it.
    let errors = outcomes.into_iter().filter_map(Result::err);
    errors.max_by_key(view::names_a_construct).map_or(Ok(()), Err)
}

/// Leaves one reading for each way to an input.
fn check_together(
    readings: &mut Vec<Reading>,
    reads_itself: bool,
    label: impl Fn(&str) -> Result<String>,
) -> Result<()> {
    readings.sort();
    readings.dedup();
    for pair in readings.windows(2) {
        ensure!(
            pair[0].exact == pair[1].exact,
            "the model mixes read() with and without exact=false. Use one kind for all its inputs"
        );
        ensure!(
            pair[0].per == pair[1].per,
            "the model's calls of read() differ in per=. Give them all the same"
        );
        ensure!(
            pair[0].input != pair[1].input || pair[0].views != pair[1].views,
            "the model reads {} by two different keys. Read it by one key in each of two models",
            label(&pair[0].input)?
        );
    }
    ensure!(
        !(reads_itself && readings.iter().any(|reading| reading.exact)),
        "the model uses read() and also reads its own table. read() already gives only the changed keys, \
         and deletes those that the model leaves out. Remove the filter on {{{{ this }}}}"
    );
    Ok(())
}

pub fn versions_of_upserts(source: &str, extra: &str) -> String {
    format!(
        "read() cannot follow {source} by its bronze_key together with {extra}: that is a history of versions, and \
         an upserted table has only the latest, so read() would delete the others. Key the model by the bronze_key \
         alone, or keep the history with plain source() or a snapshot"
    )
}

fn check_model(model: &Node) -> Result<()> {
    ensure!(
        model.is_incremental(),
        "read() is for incremental models, and {} is materialized as {}. Set materialized='incremental', or read the input directly",
        model.place(),
        model.materialized()
    );
    let why = match model.config.incremental_strategy.as_deref() {
        None | Some("default" | "merge" | "delete+insert") => None,
        Some("microbatch") => Some("the first time window would use up the changes of the later ones"),
        Some("insert_overwrite") => Some("the table would be left with only the changed keys"),
        Some("append") => Some("a changed key would be added beside its old row"),
        Some(_) => Some("it is not known to replace the old rows of a changed key"),
    };
    if let Some((why, strategy)) = why.zip(model.config.incremental_strategy.as_ref()) {
        bail!(
            "read() cannot work with the strategy {strategy} of {}: {why}. Use merge or delete+insert",
            model.place()
        );
    }
    ensure!(
        !model.empties_itself() && !model.acts_on_unmatched_rows(),
        "refused: {} removes the rows that its query does not give, by a pre-hook or by merge_clauses, and read() gives \
         only the keys that have changed. Remove that: read() deletes the keys that the model no longer gives",
        model.place()
    );
    ensure!(
        !model.key().is_empty(),
        "read() needs a unique_key on {}, to tell which rows a change replaces. Add one to its config",
        model.place()
    );
    ensure!(
        model.has_guard_hook() && model.has_record_hook(),
        "read() needs both hooks on {}. Run bronzeguard init, or add these under models: in dbt_project.yml\n  \
         +pre-hook: \"{{{{ bronzeguard.guard() }}}}\"\n  +post-hook: \"{{{{ bronzeguard.record() }}}}\"",
        model.place()
    );
    Ok(())
}

fn check_input(input: &Node) -> Result<()> {
    match problem_with(input)? {
        Some(problem) => bail!("{}: it {problem}", view::cannot_follow(&input.place())),
        None => Ok(()),
    }
}

/// Why a node has no changes to follow.
fn problem_with(input: &Node) -> Result<Option<String>> {
    Ok(Some(match input.resource_type {
        ResourceType::Source => match input.source_role()? {
            SourceRole::Bronze(_) => return Ok(None),
            SourceRole::Lookup => "is a lookup, which has no batches. Join it with plain source()".to_owned(),
            SourceRole::Undeclared => {
                format!("is not declared as Bronze. Set its bronze_load_strategy to {}", Strategy::CHOICES)
            }
        },
        ResourceType::Model if input.is_incremental() => return Ok(None),
        ResourceType::Model => format!(
            "is materialized as {}, so it is made afresh on each run and has no changes to follow. Make it a view, or \
             read the source or incremental model behind it",
            input.materialized()
        ),
        _ => "is neither a declared source nor an incremental model. Use plain ref()".to_owned(),
    }))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// A model that `read()` accepts, with `changes` made to its config.
    fn model(changes: Value) -> Node {
        let mut config = json!({
            "materialized": "incremental",
            "unique_key": "id",
            "pre-hook": [{ "sql": "{{ bronzeguard.guard() }}" }],
            "post-hook": [{ "sql": "{{ bronzeguard.record() }}" }],
        });
        for (key, value) in changes.as_object().unwrap() {
            config[key] = value.clone();
        }
        node("model", config)
    }

    fn node(kind: &str, config: Value) -> Node {
        serde_json::from_value(json!({ "resource_type": kind, "name": "customers", "config": config }))
            .unwrap()
    }

    fn options(by: Option<&str>, per: Option<&str>) -> ReadOptions {
        ReadOptions::new(&json!(by), &json!(true), &json!(per)).unwrap()
    }

    fn bronze() -> Node {
        node("source", json!({ "meta": { "bronze_load_strategy": "append" } }))
    }

    #[track_caller]
    fn assert_outcome(outcome: Result<Reading>, refusal: Option<&str>) {
        match (outcome, refusal) {
            (Ok(_), None) => {}
            (Err(error), Some(words)) if error.to_string().contains(words) => {}
            (outcome, _) => panic!("expected the refusal {refusal:?}, and got {outcome:?}"),
        }
    }

    #[test]
    fn a_model_must_replace_rows_by_key_under_both_hooks() {
        for (changes, refusal) in [
            (json!({}), None),
            (json!({ "incremental_strategy": "merge" }), None),
            (json!({ "incremental_strategy": "delete+insert" }), None),
            (json!({ "incremental_strategy": "append" }), Some("beside its old row")),
            (json!({ "incremental_strategy": "microbatch" }), Some("the first time window")),
            (json!({ "incremental_strategy": "insert_overwrite" }), Some("only the changed keys")),
            (json!({ "incremental_strategy": "their_own" }), Some("not known to replace")),
            (json!({ "materialized": "table" }), Some("is materialized as table")),
            (json!({ "unique_key": null }), Some("needs a unique_key")),
            (json!({ "pre-hook": [] }), Some("needs both hooks")),
            (json!({ "post-hook": [] }), Some("needs both hooks")),
            (json!({ "incremental_predicates": ["id > 1"] }), None),
            (json!({ "predicates": ["id > 1"] }), None),
        ] {
            assert_outcome(Reading::new(&model(changes), &bronze(), options(None, None)), refusal);
        }
    }

    #[test]
    fn an_input_must_be_bronze_or_an_incremental_model() {
        for (input, refusal) in [
            (bronze(), None),
            (model(json!({})), None),
            (node("source", json!({})), Some("is not declared as Bronze")),
            (node("source", json!({ "meta": { "bronze_lookup": true } })), Some("is a lookup")),
            (model(json!({ "materialized": "view" })), None),
            (model(json!({ "materialized": "table" })), Some("is materialized as table")),
            (node("seed", json!({})), Some("Use plain ref()")),
        ] {
            assert_outcome(Reading::new(&model(json!({})), &input, options(None, None)), refusal);
        }
    }

    #[test]
    fn by_has_one_expression_for_each_part_of_the_key() {
        let model = model(json!({ "unique_key": ["store", "id"] }));
        let by = |by: Option<&str>| Reading::new(&model, &bronze(), options(by, None));
        assert_eq!(by(None).unwrap().by, ["store", "id"]);
        assert_eq!(by(Some("coalesce(shop, 'a'), id")).unwrap().by, ["coalesce(shop, 'a')", "id"]);
        assert_outcome(by(Some("id")), Some("for each part of the key"));
    }

    #[test]
    fn per_takes_the_place_of_the_key() {
        let model = model(json!({ "unique_key": ["order_id", "version"] }));
        let read = |by, per| Reading::new(&model, &bronze(), options(by, per));
        assert_eq!(read(None, Some("order_id")).unwrap().by, ["order_id"]);
        assert_eq!(read(Some("id"), Some("order_id")).unwrap().per, ["order_id"]);
        assert!(read(None, Some("order_id, version")).unwrap().per.is_empty());
        assert_outcome(read(Some("id, at"), Some("order_id")), Some("and per=[\"order_id\"]"));
        assert_outcome(read(None, Some("")), Some("an empty per="));
        let inexact = ReadOptions { exact: false, ..options(None, Some("order_id")) };
        assert_outcome(Reading::new(&model, &bronze(), inexact), Some("per= and exact=false"));
    }
}
