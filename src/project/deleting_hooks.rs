//! Whether a hook's delete may take rows because an input has lost them. That is assumed, unless its text shows that it
//! goes by something else.
//!
//! | `delete from {{ this }} where …` | It goes by |
//! |---|---|
//! | `day < current_date - 90`, or `is_deleted` | The table's own rows |
//! | `id in (select id from erasures)` | Rows that another table has. If that loses some, it deletes fewer |
//! | `id not in (select id from orders)` | Rows that another table lacks, as after a purge |
//! | Before the query: `day >= '2026-01-01'` | The belief that the query gives those rows again |

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use super::Node;
use super::hooks::Hook;
use super::own_table::{Change, TABLE, THIS, pattern};

/// Comments, and the Jinja tags that have no SQL in them.
static NOISE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"--[^\n]*|/\*.*?\*/|\{#.*?#\}|\{%-?\s*(if|elif|call|macro)\b.*?%\}"));
static REPLACES_ROWS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\bthen\s+delete\b|\binsert\s+overwrite\b|\bcreate\s+or\s+replace\b"));
static HANDS_TABLE_ON: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(\b(call|execute\s+immediate)\s|\btruncate_relation\b)[^;]*\bthis\b|\bthis\b[^;]*\bswap\s+with\b",
    )
});
static READ: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"\b((?<delete>delete\s+)?from|join|using)\s+(?<table>{TABLE})")));
static ASKS_FIRST: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bget_(column_values|single_value)\b"));
static LIST: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(in|exists)\s*\(\s*(select|with)\b|\busing\b"));
static LIST_BODY: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(in|exists)\s*\(\s*(select|with)\b[^;]*"));
static ABSENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\bnot\s+([\w.]+\s+)?(in|exists)\s*\(\s*(select|with|\{)|\bnot\s*\(|\bby\s+source\b|\b(except|minus|having)\b|",
        r"\b(left|right|full|anti)\s+(outer\s+)?join\b",
    ))
});
static COMPARES: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bunion\b"));
static MEASURED: LazyLock<Regex> = LazyLock::new(|| pattern(r"[<>=]\s*(\w+\s*\(?\s*)?\(\s*select\b"));
/// All but the rows that this run has written, or all until now.
static NOT_OF_THIS_RUN: LazyLock<Regex> = LazyLock::new(|| {
    let now =
        r"(current_\w+|now|getdate|sysdate)(\(\))?|'\{\{\s*(invocation_id|run_started_at)[^-}]*\}\}'(::\w+)?";
    let newest = r"\(\s*select\s+max\s*\([^()]*\)\s+from\s+(\{\{[^}]*\}\}|[^\s()]+)(\s+(as\s+)?\w+)?\s*\)";
    pattern(&format!(r"(<=?|<>|!=|\bdistinct\s+from)\s*({now}|{newest})\s*($|[;){{]|and\b)"))
});
static RANGE: LazyLock<Regex> = LazyLock::new(|| {
    let column =
        r#"(cast\s*\(|date\s*\(|date_trunc\s*\(\s*'?\w+'?\s*,)?\s*[\w."]+(::\w+|\s+as\s+\w+)?\s*\)?"#;
    let period = r#"[\w."]*(date|day|week|month|batch)\w*"?\s+in\s*\("#;
    pattern(&format!(r"\b(where|and)\s+({column}\s*(>|between\b|=\s*'?\{{)|{period})"))
});
static AGE_OR_FLAG: LazyLock<Regex> = LazyLock::new(|| {
    // A macro's name, as in `delete_region(this)`, is no flag.
    let flag = r"(delet|remov|cancel|expir|eras|tombstone)\w*\b\s*($|[^(\s])";
    pattern(&format!(r"\bwhere\b.*(<[^>]|diff\s*\(|{flag}|'d'|\bis\s+null\b)"))
});
static PARAMETERS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bmacro\s+\w+\s*\(([^)]*)"));
static DELETES_FROM_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\bdelete\s+from\s+(?:\{\{-?|["']\s*~)\s*(\w+)"#));
static UPPER_BOUND: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\bdelete\b.*?\bwhere\s+([\w.:]+\s*<[^>].*?)(?:;|\{%|$)"));
static FIRST_COLUMN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\bdelete\b.*?\bwhere\s+(?:\w+\s*\(\s*(?:'\w+'\s*,\s*)?)?(?:\w+\.)?"?(\w+)"#));
static INPUT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\b(?:ref|source)\s*\([^)]*?(\w+)['"]\s*\)"#));

/// A hook that may delete rows because an input has lost them.
#[derive(Debug, PartialEq)]
pub struct DeletingHook {
    /// The column that a pre-hook deletes by.
    pub column: Option<String>,
    /// A pre-hook deletes whole periods, so each of their rows should come back.
    pub is_of_periods: bool,
    pub reads_another_table: bool,
    /// It surely writes the model's table, after the last `record()` has looked at that.
    pub is_out_of_sight: bool,
}

impl Node {
    /// `with_macros` gives a hook's text after the code of the macros that it calls.
    pub fn deleting_hooks<E>(
        &self,
        mut with_macros: impl FnMut(&str) -> Result<String, E>,
    ) -> Result<Vec<DeletingHook>, E> {
        let before = self.config.pre_hooks.iter().map(|hook| (hook, true));
        let hooks = before.chain(self.config.post_hooks.iter().map(|hook| (hook, false)));
        let mut texts = Vec::new();
        for (hook, is_pre_hook) in hooks.filter(|(hook, _)| !hook.is_ours()) {
            let text = with_macros(&hook.sql)?;
            texts.push((hook, is_pre_hook, NOISE.replace_all(&text, " ").into_owned()));
        }
        // One hook may flag or list the rows that another then deletes.
        let marks_absent_rows = texts
            .iter()
            .any(|(_, _, text)| THIS.is_match(text) && ABSENT.is_match(text) && reads_another_table(text));
        let mut found = Vec::new();
        for (hook, is_pre_hook, text) in texts {
            if HANDS_TABLE_ON.is_match(&text)
                || (self.may_remove_rows(&text)
                    && (marks_absent_rows || !self.is_on_purpose(&text, is_pre_hook)))
            {
                found.push(DeletingHook {
                    column: first_column(&text).filter(|_| is_pre_hook),
                    is_of_periods: is_pre_hook && self.clears_for_refill(&text),
                    reads_another_table: reads_another_table(&text),
                    is_out_of_sight: !is_pre_hook && self.is_out_of_sight(hook, &text),
                });
            }
        }
        Ok(found)
    }

    /// Whether a hook, with its macros, removes rows of this table, or of one that a macro is given along with `this`.
    pub fn trims_itself_by(&self, text: &str) -> bool {
        let is_parameter = |name: &str| {
            PARAMETERS.captures_iter(text).any(|list| {
                list[1].split(|c: char| !c.is_alphanumeric() && c != '_').any(|each| each == name)
            })
        };
        let is_handed_on = text.contains("this")
            && DELETES_FROM_NAME.captures_iter(text).any(|found| is_parameter(&found[1]));
        is_handed_on || self.writes(text).iter().any(|write| write.is_certain && write.change.removes_rows())
    }

    /// `text` is a hook's, with that of its macros.
    pub fn may_remove_rows(&self, text: &str) -> bool {
        self.writes(text).iter().any(|write| match write.change {
            Change::Empties | Change::Deletes => true,
            Change::Adds => REPLACES_ROWS.is_match(text),
            Change::Updates => false,
        })
    }

    pub fn looks_for_absent_rows(&self, text: &str) -> bool {
        ABSENT.is_match(text)
    }

    fn is_on_purpose(&self, text: &str, is_pre_hook: bool) -> bool {
        if is_pre_hook && self.clears_for_refill(text) {
            return false;
        }
        if !reads_another_table(text) {
            let is_sweep = NOT_OF_THIS_RUN.is_match(text) && !text.to_lowercase().contains("expir");
            return !is_sweep && (!is_pre_hook || AGE_OR_FLAG.is_match(text));
        }
        // A list that sets the table's own rows against another's may pick those that only it has.
        let compares = LIST_BODY
            .find_iter(text)
            .any(|list| COMPARES.is_match(list.as_str()) && THIS.is_match(list.as_str()));
        let goes_by_lack = compares || ABSENT.is_match(text) || MEASURED.is_match(&without_lists(text));
        let is_for_refill = is_pre_hook && self.refills_list(text);
        LIST.is_match(text) && !goes_by_lack && !is_for_refill
    }

    /// Whether it deletes the latest periods, or by a condition that the model's query has too.
    fn clears_for_refill(&self, text: &str) -> bool {
        let squeezed = |text: &str| text.split_whitespace().collect::<String>().to_lowercase();
        let code = squeezed(&super::model_code::without_config(&self.reads.code).join(" "));
        let is_in_query = |found: Captures| code.contains(&squeezed(&found[1]));
        RANGE.is_match(&without_lists(text)) || UPPER_BOUND.captures(text).is_some_and(is_in_query)
    }

    /// Whether the query is to give the listed rows again. dbt itself replaces a key's rows, so a list of keys is not.
    fn refills_list(&self, text: &str) -> bool {
        let key = self.key();
        let is_by_key =
            |column: String| key.len() == 1 && key[0].trim_matches('"').eq_ignore_ascii_case(&column);
        let inputs = |code| INPUT.captures_iter(code).map(|found| found[1].to_owned());
        let code = super::model_code::without_config(&self.reads.code).join(" ");
        let own = Vec::from_iter(inputs(&code));
        !first_column(text).is_some_and(is_by_key) && inputs(text).any(|input| own.contains(&input))
    }

    fn is_out_of_sight(&self, hook: &Hook, text: &str) -> bool {
        self.is_after_last_record(hook)
            && (self.writes(text).iter().any(|write| write.is_certain) || hook.sql.contains("(this"))
    }
}

pub(super) fn reads_another_table(text: &str) -> bool {
    let reads = Vec::from_iter(READ.captures_iter(text));
    let deleted =
        Vec::from_iter(reads.iter().filter(|read| read.name("delete").is_some()).map(|read| &read["table"]));
    let is_own = |table: &str| THIS.is_match(table) || deleted.contains(&table);
    ASKS_FIRST.is_match(text) || reads.iter().any(|read| !is_own(&read["table"]))
}

/// How a list is chosen, as by a watermark, says nothing of which rows the delete takes.
fn without_lists(text: &str) -> Cow<'_, str> {
    LIST_BODY.replace_all(text, "in (")
}

fn first_column(text: &str) -> Option<String> {
    Some(FIRST_COLUMN.captures(text)?[1].to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn found(hooks: Value, macros: &str) -> Vec<DeletingHook> {
        let mut config = json!({"unique_key": "id"});
        config.as_object_mut().unwrap().extend(hooks.as_object().unwrap().clone());
        let model = json!({"name": "orders", "raw_code": "select * from {{ ref('staged') }} where at < current_date - 1", "config": config});
        let model: Node = serde_json::from_value(model).unwrap();
        model.deleting_hooks(|hook| Ok::<_, ()>(format!("{macros}\n{hook}"))).unwrap()
    }

    /// As a pre-hook, and as a post-hook.
    fn is_watched(hook: &str, macros: &str) -> [bool; 2] {
        ["pre-hook", "post-hook"].map(|kind| !found(json!({kind: [{"sql": hook}]}), macros).is_empty())
    }

    #[test]
    fn a_delete_is_watched_unless_it_goes_by_something_that_no_loss_can_cause() {
        for (condition, expected) in [
            ("day < current_date - 90", [false, false]),
            ("day < (select max(day) - 90 from {{ this }})", [false, false]),
            ("datediff(day, at, current_date) > 90", [false, false]),
            ("status = 'deleted' and region not in ('north')", [false, false]),
            ("id in (select id from {{ ref('staged') }} where op = 'D')", [false, false]),
            (
                "id in (select id from {{ ref('staged') }} where at > (select max(at) from {{ this }}))",
                [false, false],
            ),
            ("customer in (select id from {{ ref('erasures') }})", [false, false]),
            ("customer in (select customer from {{ ref('staged') }})", [true, false]),
            ("at < CURRENT_DATE-1", [true, false]),
            ("is_deleted", [false, false]),
            ("expires_at < current_date", [false, false]),
            ("day < '{{ run_started_at }}'::date - 90", [false, false]),
            ("day <= current_date", [true, true]),
            ("run <> '{{ invocation_id }}'", [true, true]),
            ("seen < (select max(seen) from {{ this }})", [true, true]),
            ("seen < (select max(seen) from {{ this }} as b where b.id = a.id)", [false, false]),
            ("region = 'north'", [true, false]),
            ("day >= current_date - 3", [true, false]),
            ("cast(t.at as date) between '2026-01-01' and '2026-01-31'", [true, false]),
            ("day = '{{ var(\"day\") }}'", [true, false]),
            ("day in (select day from {{ ref('new') }})", [true, false]),
            ("id not in (select id from {{ ref('staged') }})", [true, true]),
            ("not id in (select id from raw.orders)", [true, true]),
            ("id <> all (select id from raw.orders)", [true, true]),
            ("not exists (select 1 from raw.orders as o where o.id = orders.id)", [true, true]),
            (
                "id in (select id from (select id, 0 as n from {{ this }} union all select id, 1 from raw.orders) qualify max(n) over (partition by id) = 0)",
                [true, true],
            ),
            ("0 = (select count(*) from raw.orders as o where o.id = orders.id)", [true, true]),
            ("day < (select min(day) from {{ source('raw', 'orders') }})", [true, true]),
            (
                "id in (select id from {{ this }} left join raw.orders o using (id) where o.x is null)",
                [true, true],
            ),
        ] {
            assert_eq!(
                is_watched(&format!("delete from {{{{ this }}}} where {condition}"), ""),
                expected,
                "{condition}"
            );
        }
    }

    #[test]
    fn other_statements_and_macros_can_delete_too() {
        let delete = "{% if not dry %} delete from {{ table }} where {{ condition }} {% endif %}";
        for (hook, macros, expected) in [
            ("{{ drop_rows(this, 'day < current_date - 90') }}", delete, [false, false]),
            ("{{ drop_rows(this, 'id not in (select id from raw.orders)') }}", delete, [true, true]),
            ("{{ delete_rows(this, 'region = 1') }}", delete, [true, false]),
            (
                "{{ note() }}",
                "{% call statement('note') %} select 1 from {{ this }} {% endcall %}",
                [false, false],
            ),
            ("{{ grant_on(this) }}", "grant select on {{ table }} to reader", [false, false]),
            (
                "merge into {{ this }} using raw.orders on x when not matched by source then delete",
                "",
                [true, true],
            ),
            ("merge into {{ this }} using raw.erasures on x when matched then delete", "", [false, false]),
            (
                "insert overwrite into {{ this }} select * from {{ this }} join raw.orders on x",
                "",
                [true, true],
            ),
            ("insert into {{ this }} select * from raw.defaults", "", [false, false]),
            ("call tidy('{{ this }}')", "", [true, true]),
            ("call send_mail('done')", "", [false, false]),
            ("delete from audit where id not in (select id from {{ this }})", "", [false, false]),
        ] {
            assert_eq!(is_watched(hook, macros), expected, "{hook}");
        }
    }

    #[test]
    fn a_macro_trims_the_table_only_if_it_deletes_from_that() {
        let model: Node = serde_json::from_value(json!({"name": "orders"})).unwrap();
        for (table, expected) in
            [("this", true), ("relation", true), ("audit_table", false), ("ref('audit')", false)]
        {
            let text = format!(
                "{{% macro tidy(relation) %}} delete from {{{{ {table} }}}} where old {{% endmacro %}} {{{{ tidy(this) }}}}"
            );
            assert_eq!(model.trims_itself_by(&text), expected, "{table}");
        }
    }

    #[test]
    fn a_delete_by_a_flag_is_watched_if_another_hook_flags_what_an_input_lacks() {
        let flag = json!({"sql": "update {{ this }} set is_gone = true where id not in (select id from raw.orders)"});
        let delete = json!({"sql": "delete from {{ this }} where is_gone"});
        assert_eq!(found(json!({"post-hook": [flag, delete]}), "").len(), 1);
        assert_eq!(found(json!({"post-hook": [flag]}), ""), []);
    }

    #[test]
    fn a_hook_after_the_commit_is_seen_only_by_a_record_that_follows_it() {
        let delete =
            json!({"sql": "delete from {{ this }} where id not in (select id from a)", "transaction": false});
        let record = json!({"sql": "{{ bronzeguard.record() }}", "transaction": false});
        assert!(found(json!({"post-hook": [record, delete]}), "")[0].is_out_of_sight);
        assert!(!found(json!({"post-hook": [delete, record]}), "")[0].is_out_of_sight);
    }
}
