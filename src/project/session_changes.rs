//! What a model does to its session before its SQL runs, as far as the text of its pre-hooks and header shows.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::Node;

static CHANGES_SESSION: LazyLock<Regex> = LazyLock::new(|| {
    let statements =
        r"alter\s+session\s+set\s+(\w+)|set\s|use\s+(schema|database)\s|create\s+(or\s+replace\s+)?temp";
    regex(&format!(r"(?i)(^|;|%\}})\s*({statements})"))
});
/// A macro that does it usually says so in its name.
static SWITCHES_ROLE: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)\buse\s+(secondary\s+)?role|(use|set|switch)_role\w*\s*\("));
static SETS_ZONE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)\bset\s[^;]*\btime ?zone\s*(=|to\b|')"));
static SETS_CALENDAR: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i)\bset\s[^;]*\b(week_start|week_of_year_policy|calendar|(date|time\w*)_(in|out)put_format)\s*(=|to\b)",
    )
});
static SENDS_SQL: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b(run_query|statement|adapter\.(execute|\w+_relation))\s*\("));
static WRITES: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?i)\b(insert|delete|update|merge|truncate|drop|create|alter)\s|(drop|truncate|rename)_relation")
});
static HEADER_BLOCK: LazyLock<Regex> = LazyLock::new(|| regex(r"(?s)set_sql_header.*?endcall"));

/// Whether Jinja `code` sends statements itself, as it is rendered.
pub fn sends_sql(code: &str) -> bool {
    SENDS_SQL.is_match(code)
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a valid constant")
}

impl Node {
    /// Whether a pre-hook sets something for the model's SQL that no other session would have.
    pub fn changes_session_in_a_pre_hook(&self) -> bool {
        let mut found =
            self.config.pre_hooks.iter().flat_map(|hook| CHANGES_SESSION.captures_iter(&hook.sql));
        // These parameters change no result.
        let is_harmless = |name: &str| name == "query_tag" || name.ends_with("timeout_in_seconds");
        found.any(|statement| statement.get(3).is_none_or(|name| !is_harmless(&name.as_str().to_lowercase())))
    }

    /// Its SQL then runs as another role than `guard()` did.
    pub fn switches_role_after_guard(&self) -> bool {
        self.sends_after_guard(&SWITCHES_ROLE)
    }

    pub fn sets_time_zone_after_guard(&self) -> bool {
        self.sends_after_guard(&SETS_ZONE)
    }

    /// How weeks are counted, or how dates and times are read and written.
    pub fn sets_calendar_after_guard(&self) -> bool {
        self.sends_after_guard(&SETS_CALENDAR)
    }

    /// As far as its own file shows.
    pub fn may_write_while_compiling(&self) -> bool {
        SENDS_SQL.is_match(&self.reads.code) && WRITES.is_match(&self.reads.code)
    }

    fn sends_after_guard(&self, statement: &Regex) -> bool {
        let hooks = self.config.pre_hooks.iter().skip_while(|hook| !hook.is_guard()).map(|hook| &*hook.sql);
        let block = HEADER_BLOCK.find(&self.reads.code).map(|found| found.as_str());
        hooks.chain(self.config.sql_header.as_str()).chain(block).any(|text| statement.is_match(text))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const GUARD: &str = "{{ bronzeguard.guard() }}";

    fn model(pre_hooks: &[&str], code: &str) -> Node {
        let hooks = Vec::from_iter(pre_hooks.iter().map(|sql| json!({"sql": sql})));
        serde_json::from_value(json!({"name": "orders", "raw_code": code, "config": {"pre-hook": hooks}}))
            .unwrap()
    }

    #[test]
    fn only_a_hook_that_can_change_a_result_changes_the_session() {
        for (hook, expected) in [
            ("alter session set timezone = 'UTC'", true),
            ("select 1; SET cutoff = 7", true),
            ("{% if execute %} create or replace temporary table t (a int) {% endif %}", true),
            ("alter session set query_tag = 'nightly'", false),
            ("use warehouse large", false),
            ("update audit\nset started = true", false),
        ] {
            assert_eq!(model(&[hook], "").changes_session_in_a_pre_hook(), expected, "{hook}");
        }
    }

    #[test]
    fn only_what_comes_between_the_guard_and_the_query_counts() {
        let block = "{% call set_sql_header(config) %} alter session set timezone = 'UTC'; {% endcall %}";
        for (hooks, code, role_zone_and_calendar) in [
            (&[GUARD, "use role other"][..], "", [true, false, false]),
            (&[GUARD, "{{ use_role('other') }}"], "", [true, false, false]),
            (&["use role other", GUARD], "", [false; 3]),
            (&[GUARD, "use warehouse large"], "select 'use role' as note", [false; 3]),
            (&[GUARD], block, [false, true, false]),
            (&[GUARD, "SET TimeZone = 'Asia/Tokyo'"], "", [false, true, false]),
            (&[GUARD, "alter session set query_tag = 'a', week_start = 7"], "", [false, false, true]),
        ] {
            let model = model(hooks, code);
            let found = [
                model.switches_role_after_guard(),
                model.sets_time_zone_after_guard(),
                model.sets_calendar_after_guard(),
            ];
            assert_eq!(found, role_zone_and_calendar, "{hooks:?} {code}");
        }
    }
}
