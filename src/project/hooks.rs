//! What a model's own hooks may do to its table, as far as their text shows.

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

    pub(super) fn is_outside_transaction(&self) -> bool {
        self.transaction == Some(false)
    }

    pub(super) fn is_ours(&self) -> bool {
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
        self.config.post_hooks.iter().any(|hook| hook.is_record() && hook.is_outside_transaction())
    }

    pub fn has_other_pre_hooks(&self) -> bool {
        !self.config.pre_hooks.iter().all(Hook::is_ours)
    }

    /// Whether no other hook can have written in the model's transaction when `guard()` runs.
    pub fn runs_guard_first(&self) -> bool {
        self.config.pre_hooks.iter().find(|hook| !hook.is_outside_transaction()).is_some_and(Hook::is_guard)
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
        self.hooks_after_record()
            .flat_map(|hook| self.writes(hook))
            .any(|write| write.change != Change::Updates)
    }

    pub fn hooks_after_record(&self) -> impl Iterator<Item = &str> {
        let later = self.config.post_hooks.iter().rev().take_while(|hook| !hook.is_record());
        let after_commit = self.config.post_hooks.iter().filter(|hook| hook.is_outside_transaction());
        later.chain(after_commit).filter(|hook| !hook.is_ours()).map(|hook| &*hook.sql)
    }

    /// Whether a post-hook adds or updates rows of the model's own table. A macro that does usually says so in its name.
    pub fn refills_in_a_hook(&self) -> bool {
        self.own_post_hooks().any(|hook| {
            let text = hook.sql.to_lowercase();
            let has_any = |words: &[&str]| words.iter().any(|word| text.contains(word));
            let is_named_so = has_any(&["unknown", "member", "ghost", "refill", "upload", "populate"])
                || (has_any(&["insert", "merge", "upsert", "add_"]) && has_any(&["(this"]));
            let mut writes = self.writes(&hook.sql).into_iter();
            writes.any(|write| write.is_certain && matches!(write.change, Change::Adds | Change::Updates))
                || (hook.is_a_call() && is_named_so)
        })
    }

    /// What its post-hooks insert into its table. `None` if one may write it in any other way.
    pub fn inserts_in_hooks(&self) -> Option<Vec<Insert>> {
        let writing =
            self.own_post_hooks().filter(|hook| hook.is_a_call() || !self.writes(&hook.sql).is_empty());
        writing.map(|hook| own_table::insert(&hook.sql)).collect()
    }

    pub fn calls_a_macro_in_a_post_hook(&self) -> bool {
        self.own_post_hooks().any(Hook::is_a_call)
    }

    pub fn has_post_hook_after_record(&self) -> bool {
        let last = self.config.post_hooks.iter().rfind(|hook| !hook.is_outside_transaction());
        self.has_record_hook() && !self.records_after_commit() && last.is_some_and(|hook| !hook.is_record())
    }

    /// In the order that they run, the pre-hooks and the post-hooks of its own that come between `guard()` and the last
    /// `record()`. With `adds_record`, that is after all those in dbt's transaction.
    pub fn judged_hooks(&self, adds_record: bool) -> [Vec<&str>; 2] {
        let mut before = Vec::from_iter(&self.config.pre_hooks);
        before.sort_by_key(|hook| !hook.is_outside_transaction());
        before.drain(..before.iter().position(|hook| hook.is_guard()).unwrap_or(before.len()));
        let mut after = Vec::from_iter(&self.config.post_hooks);
        after.sort_by_key(|hook| hook.is_outside_transaction());
        let is_judged = |hook: &&Hook| hook.is_record() || (adds_record && !hook.is_outside_transaction());
        after.truncate(after.iter().rposition(is_judged).map_or(0, |last| last + 1));
        [before, after]
            .map(|hooks| hooks.into_iter().filter(|hook| !hook.is_ours()).map(|hook| &*hook.sql).collect())
    }

    /// The text of each, and whether it runs after dbt's commit with no `record()` to follow it.
    pub fn own_hooks(&self) -> impl Iterator<Item = (&str, bool)> {
        let before = self.config.pre_hooks.iter().map(|hook| (hook, false));
        let after = self.config.post_hooks.iter().map(|hook| (hook, self.is_after_last_record(hook)));
        before
            .chain(after)
            .filter(|(hook, _)| !hook.is_ours())
            .map(|(hook, is_unseen)| (&*hook.sql, is_unseen))
    }

    pub(super) fn is_after_last_record(&self, hook: &Hook) -> bool {
        let mut later = self.config.post_hooks.iter().rev().take_while(|other| !std::ptr::eq(*other, hook));
        hook.is_outside_transaction() && !later.any(|other| other.is_ours() && other.is_outside_transaction())
    }

    /// How `sql`, a hook's text or one of its statements, may change the model's table.
    pub fn changes_by(&self, sql: &str) -> Vec<Change> {
        self.writes(sql).into_iter().map(|write| write.change).collect()
    }

    /// Those that run before dbt's commit.
    fn own_post_hooks(&self) -> impl Iterator<Item = &Hook> {
        self.config.post_hooks.iter().filter(|hook| !hook.is_ours() && !hook.is_outside_transaction())
    }

    /// Whether a pre-hook truncates the model's own table, or deletes from it with no condition.
    pub fn empties_itself(&self) -> bool {
        let mut writes = self.config.pre_hooks.iter().flat_map(|hook| self.writes(&hook.sql));
        writes.any(|write| write.is_certain && write.change == Change::Empties)
    }

    pub(super) fn writes(&self, sql: &str) -> Vec<Write> {
        // The table is not named after the model if that has an alias or a version.
        let table = self.relation_name.as_deref().and_then(|name| name.rsplit('.').next());
        own_table::writes(sql, self.schema.as_deref(), table.unwrap_or(&self.name).trim_matches('"'))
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
    fn only_a_write_after_the_last_record_goes_uncounted() {
        let (record, trim) = ("{{ bronzeguard.record() }}", "delete from {{ this }} where old");
        assert!(model("", &[record, trim]).writes_after_record());
        assert!(!model("", &[record, trim, record]).writes_after_record());
        assert!(!model("", &[record, "grant select on {{ this }} to reader"]).writes_after_record());
    }
}
