//! What a model's own hooks may do to its table, as far as their text shows.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Node;
use super::own_table::{self, Change, Insert, Write};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Hook {
    pub(super) sql: String,
    transaction: Option<bool>,
}

impl Hook {
    pub(super) fn is_guard(&self) -> bool {
        self.sql.contains("bronzeguard.guard")
    }

    fn is_record(&self) -> bool {
        self.sql.contains("bronzeguard.record")
    }

    /// Jinja makes the whole statement, so its text shows nothing.
    fn is_a_call(&self) -> bool {
        self.sql.trim_start().starts_with('{')
    }

    fn calls(&self, macro_id: &str) -> bool {
        self.sql.contains(&format!("{}(", macro_id.rsplit('.').next().unwrap_or(macro_id)))
    }

    fn is_ours(&self) -> bool {
        self.is_guard() || self.is_record()
    }
}

impl Node {
    pub fn has_guard_hook(&self) -> bool {
        self.guard_hooks() > 0
    }

    pub fn guard_hooks(&self) -> usize {
        self.config.pre_hooks.iter().filter(|hook| hook.is_guard()).count()
    }

    pub fn has_record_hook(&self) -> bool {
        self.record_hooks() > 0
    }

    /// The project and the model may each have one.
    pub fn record_hooks(&self) -> usize {
        self.config.post_hooks.iter().filter(|hook| hook.is_record()).count()
    }

    /// dbt runs a hook with `transaction: false` after its commit.
    pub fn records_after_commit(&self) -> bool {
        self.config.post_hooks.iter().any(|hook| hook.is_record() && hook.transaction == Some(false))
    }

    /// Whether the write may be committed by the time that `record()` judges it.
    pub fn commits_before_record(&self) -> bool {
        self.records_after_commit()
            || self.own_post_hooks().any(|hook| hook.sql.to_lowercase().contains("commit"))
    }

    pub fn has_other_pre_hooks(&self) -> bool {
        !self.config.pre_hooks.iter().all(Hook::is_ours)
    }

    /// Whether no other hook can have written in the model's transaction when `guard()` runs.
    pub fn runs_guard_first(&self) -> bool {
        self.config.pre_hooks.iter().find(|hook| hook.transaction != Some(false)).is_some_and(Hook::is_guard)
    }

    pub fn has_other_post_hooks(&self) -> bool {
        !self.config.post_hooks.iter().all(Hook::is_ours)
    }

    pub fn has_other_hooks(&self) -> bool {
        self.has_other_pre_hooks() || self.has_other_post_hooks()
    }

    /// Whether a hook of its own may put another table in its table's place.
    pub fn may_replace_itself(&self) -> bool {
        let mut hooks =
            self.config.pre_hooks.iter().chain(&self.config.post_hooks).filter(|hook| !hook.is_ours());
        hooks.any(|hook| {
            let text = hook.sql.to_lowercase();
            let words = ["create", "swap", "rename", "call", "execute"];
            (hook.is_a_call() && !text.contains("grant")) || words.iter().any(|word| text.contains(word))
        })
    }

    /// Such a model may trim itself, so what it holds cannot be told from its ledger.
    pub fn deletes_in_a_hook(&self) -> bool {
        // A macro that trims usually says so in its name.
        let mut hooks = self.config.pre_hooks.iter().chain(&self.config.post_hooks);
        hooks.any(|hook| ["delete", "truncate"].iter().any(|word| hook.sql.to_lowercase().contains(word)))
    }

    /// Whether the table's size may change again once `record()` has counted it.
    pub fn writes_after_record(&self) -> bool {
        let later = self.config.post_hooks.iter().rev().take_while(|hook| !hook.is_record());
        let after_commit = self.config.post_hooks.iter().filter(|hook| hook.transaction == Some(false));
        later
            .chain(after_commit)
            .flat_map(|hook| self.writes(hook))
            .any(|write| write.change != Change::Updates)
    }

    /// Whether a post-hook adds or updates rows of the model's own table. A macro that does usually says so in its name.
    pub fn refills_in_a_hook(&self) -> bool {
        self.own_post_hooks().any(|hook| {
            let text = hook.sql.to_lowercase();
            let has_any = |words: &[&str]| words.iter().any(|word| text.contains(word));
            let is_named_so = has_any(&["unknown", "member", "ghost", "refill", "upload", "populate"])
                || (has_any(&["insert", "merge", "upsert", "add_"]) && has_any(&["(this"]));
            let mut writes = self.writes(hook).into_iter();
            writes.any(|write| write.is_certain && matches!(write.change, Change::Adds | Change::Updates))
                || (hook.is_a_call() && is_named_so)
        })
    }

    /// What its post-hooks insert into its table. `None` if one may write it in any other way.
    pub fn inserts_in_hooks(&self) -> Option<Vec<Insert>> {
        let writing = self.own_post_hooks().filter(|hook| hook.is_a_call() || !self.writes(hook).is_empty());
        writing.map(|hook| own_table::insert(&hook.sql)).collect()
    }

    pub fn calls_a_macro_in_a_post_hook(&self) -> bool {
        self.own_post_hooks().any(Hook::is_a_call)
    }

    pub fn has_post_hook_after_record(&self) -> bool {
        let last = self.config.post_hooks.iter().rfind(|hook| hook.transaction != Some(false));
        self.has_record_hook() && !self.records_after_commit() && last.is_some_and(|hook| !hook.is_record())
    }

    /// Those that run before dbt's commit.
    fn own_post_hooks(&self) -> impl Iterator<Item = &Hook> {
        self.config.post_hooks.iter().filter(|hook| !hook.is_ours() && hook.transaction != Some(false))
    }

    /// Whether a pre-hook truncates the model's own table, or deletes from it with no condition.
    pub fn empties_itself(&self) -> bool {
        let mut writes = self.config.pre_hooks.iter().flat_map(|hook| self.writes(hook));
        writes.any(|write| write.is_certain && write.change == Change::Empties)
    }

    /// Whether a hook deletes rows for the query to give again, or those that an input does not have. One that trims
    /// the table by age or by a flag does neither.
    /// `macros` has the code of [`Self::macros_in_hooks`].
    pub fn deletes_what_inputs_lack(&self, macros: &BTreeMap<String, String>) -> bool {
        let is_such = |hook: &Hook, is_pre_hook: bool| {
            let called = macros.iter().filter(|(id, _)| hook.calls(id)).map(|(_, code)| code);
            called.chain([&hook.sql]).any(|sql| {
                let writes = self.writes(&Hook { sql: sql.clone(), transaction: None });
                let makes = |change| writes.iter().any(|write| write.change == change);
                // With a key, dbt would replace those rows itself, so the hook is there to remove them.
                let is_by_hand = self.key().is_empty() && own_table::names_a_list(sql);
                let is_for_refill = makes(Change::Empties)
                    || (makes(Change::Deletes) && (own_table::names_a_range(sql) || is_by_hand));
                (is_pre_hook && is_for_refill)
                    || (makes(Change::Deletes) && own_table::names_what_is_absent(sql))
            })
        };
        self.config.pre_hooks.iter().any(|hook| is_such(hook, true))
            || self.config.post_hooks.iter().any(|hook| is_such(hook, false))
    }

    /// The columns that its pre-hooks delete by.
    pub fn columns_deleted_by(&self) -> Vec<String> {
        self.config.pre_hooks.iter().filter_map(|hook| own_table::first_column(&hook.sql)).collect()
    }

    /// The unique ids of the macros that its own hooks call.
    pub fn macros_in_hooks(&self) -> Vec<String> {
        let hooks =
            || self.config.pre_hooks.iter().chain(&self.config.post_hooks).filter(|hook| !hook.is_ours());
        let macros = self.depends_on.macros.iter().filter(|id| !id.starts_with("macro.dbt."));
        macros.filter(|id| hooks().any(|hook| hook.calls(id))).cloned().collect()
    }

    fn writes(&self, hook: &Hook) -> Vec<Write> {
        // The table is not named after the model if that has an alias or a version.
        let table = self.relation_name.as_deref().and_then(|name| name.rsplit('.').next());
        own_table::writes(&hook.sql, self.schema.as_deref(), table.unwrap_or(&self.name).trim_matches('"'))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn model(pre_hook: &str, post_hooks: &[&str]) -> Node {
        let post_hooks: Vec<_> = post_hooks.iter().map(|sql| json!({"sql": sql})).collect();
        let config = json!({"pre-hook": [{"sql": pre_hook}], "post-hook": post_hooks});
        serde_json::from_value(json!({"name": "orders", "config": config})).unwrap()
    }

    #[test]
    fn only_a_hook_that_takes_every_row_of_its_own_table_empties_it() {
        for (hook, expected) in [
            ("truncate table {{ this }}", true),
            ("delete from {{ this }} where day < current_date - 90", false),
            ("truncate table {{ var('scratch') }}", false),
            ("grant select on {{ this }} to reader", false),
        ] {
            assert_eq!(model(hook, &[]).empties_itself(), expected, "{hook}");
        }
    }

    #[test]
    fn only_a_hook_that_writes_rows_into_its_own_table_refills_it() {
        for (hook, expected) in [
            ("insert into {{ this }} values (-1, 'unknown')", true),
            ("update {{ this }} set a = 1", true),
            ("{{ elementary.upload_dbt_models() }}", true),
            ("{{ insert_defaults(this) }}", true),
            ("{{ insert_audit_row() }}", false),
            ("insert into {{ ref('audit') }} select 'unknown' from {{ this }}", false),
            ("delete from {{ this }} where old", false),
        ] {
            assert_eq!(model("", &[hook]).refills_in_a_hook(), expected, "{hook}");
        }
    }

    #[test]
    fn a_hook_that_trims_its_table_takes_nothing_of_the_inputs_for_granted() {
        for (condition, as_pre_hook, as_post_hook) in [
            ("day >= current_date - 3", true, false),
            ("cast(t.at as date) between '2026-01-01' and '2026-01-31'", true, false),
            ("day = '{{ var(\"day\") }}'", true, false),
            ("day in (select day from {{ ref('new') }})", true, false),
            ("id not in (select id from {{ ref('orders') }})", true, true),
            ("not exists (select 1 from raw.orders as o where o.id = orders.id)", true, true),
            ("day < current_date - 90", false, false),
            ("datediff(day, at, current_date) > 90", false, false),
            ("status = 'deleted' and region not in ('north')", false, false),
            ("id in (select id from {{ ref('erasures') }})", true, false),
            (
                "id in (select t.id from {{ this }} t left join raw.orders o using (id) where o.id is null)",
                true,
                true,
            ),
        ] {
            let hook = format!("delete from {{{{ this }}}} where {condition}");
            let found = [model(&hook, &[]), model("", &[&hook])]
                .map(|model| model.deletes_what_inputs_lack(&BTreeMap::new()));
            assert_eq!(found, [as_pre_hook, as_post_hook], "{condition}");
        }
    }

    #[test]
    fn only_a_write_after_the_last_record_goes_uncounted() {
        let (record, trim) = ("{{ bronzeguard.record() }}", "delete from {{ this }} where old");
        assert!(model("", &[record, trim]).writes_after_record());
        assert!(!model("", &[record, trim, record]).writes_after_record());
        assert!(!model("", &[record, "grant select on {{ this }} to reader"]).writes_after_record());
    }
}
