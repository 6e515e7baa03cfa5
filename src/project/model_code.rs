//! What a model's file says, without dbt to render it. Whatever takes more than a literal is unknown.

use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use minijinja::{Environment, UndefinedBehavior};
use regex_lite::Regex;
use serde_json::Value;

const STRING: &str = r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"#;
const READ: &str = "bronzeguard.read";
/// dbt's own functions, which set no config.
const HARMLESS: [&str; 7] = ["config", "ref", "source", "var", "env_var", "is_incremental", READ];

pub(super) static TAG: LazyLock<Regex> =
    LazyLock::new(|| regex(&format!(r"(?s)\{{#.*?#\}}|\{{[{{%](?:{STRING}|.)*?[}}%]\}}")));
static CALL: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r"(?s){STRING}|([\w.]+)\s*\(")));
static PUNCTUATION: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r"(?s){STRING}|[()\[\]{{}},]")));
static NAMED: LazyLock<Regex> = LazyLock::new(|| regex(r"(?s)^(\w+)\s*=\s*([^=].*)$"));
static SQL_COMMENT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?s)--[^\n]*|/\*.*?\*/"));
static FROM_THIS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)\b(from|join)\s+\{\{-?\s*this\s*-?\}\}(\W|$)"));

static ANTI_JOIN: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?is)\b(not\s+(in|exists)\s*\([^()]*\bfrom|(left|anti)\s+(outer\s+)?join)\s+\{\{-?\s*this\s*-?\}\}",
    )
});

/// A call of a macro, inside a Jinja tag.
pub struct Call<'a> {
    pub name: &'a str,
    /// Where its name starts.
    pub offset: usize,
    /// Each as it is written, with its name if it has one.
    pub arguments: Vec<(Option<&'a str>, &'a str)>,
}

/// How a model uses `read()`.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    pub calls: Vec<ReadCall>,
    /// It also selects from its own table.
    pub selects_from_itself: bool,
    /// The file itself.
    pub code: String,
}

#[derive(Clone, Debug)]
pub struct ReadCall {
    /// `source.table` or a model's name. `None` where it is worked out.
    pub input: Option<String>,
    /// It was given a name in quotes, in place of `source()` or `ref()`.
    pub is_given_text: bool,
    /// `None` where any is worked out.
    pub options: Option<ReadOptions>,
}

/// The arguments of `read()` after its input.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReadOptions {
    pub by: Option<Vec<String>>,
    pub exact: bool,
    pub per: Option<Vec<String>>,
}

impl ReadOptions {
    pub fn new(by: &Value, exact: &Value, per: &Value) -> Result<Self> {
        let list = |name: &str, value: &Value| match value {
            Value::String(one) => Ok(Some(vec![one.clone()])),
            other => serde_json::from_value(other.clone()).map_err(|_| {
                anyhow!("read() has {name}={other}. Give a column or expression in quotes, or a list of them")
            }),
        };
        Ok(Self {
            by: list("by", by)?,
            exact: exact
                .as_bool()
                .ok_or_else(|| anyhow!("read() has exact={exact}. Set it to true or false"))?,
            per: list("per", per)?,
        })
    }
}

impl Reads {
    pub fn of(code: &str) -> Self {
        if !code.contains(READ) {
            return Self { code: code.to_owned(), ..Self::default() };
        }
        let calls = calls(code).iter().filter(|call| call.name == READ).map(ReadCall::new).collect();
        // A hook in config() may select from the table, and so may a comment.
        let sql = TAG.replace_all(code, |tag: &regex_lite::Captures| {
            if tag[0].contains(['(', '#', '%']) { " x ".to_owned() } else { tag[0].to_owned() }
        });
        let selects_from_itself = FROM_THIS.is_match(&SQL_COMMENT.replace_all(&sql, " "));
        Self { code: code.to_owned(), calls, selects_from_itself }
    }
}

impl ReadCall {
    fn new(call: &Call) -> Self {
        let input = call.argument(0, "input").unwrap_or_default();
        let options = || {
            let by = call.argument(1, "by").map_or(Some(Value::Null), literal)?;
            let exact = call.argument(2, "exact").map_or(Some(true.into()), literal)?;
            let per = call.argument(3, "per").map_or(Some(Value::Null), literal)?;
            ReadOptions::new(&by, &exact, &per).ok()
        };
        Self { input: label_of(input), is_given_text: literal(input).is_some(), options: options() }
    }
}

impl<'a> Call<'a> {
    fn argument(&self, position: usize, name: &str) -> Option<&'a str> {
        let named = self.arguments.iter().find(|(own, _)| *own == Some(name));
        let positional = self.arguments.get(position).filter(|(own, _)| own.is_none());
        named.or(positional).map(|(_, value)| *value)
    }
}

pub fn calls(code: &str) -> Vec<Call<'_>> {
    let mut calls = Vec::new();
    for tag in TAG.find_iter(code).filter(|tag| !tag.as_str().starts_with("{#")) {
        for found in CALL.captures_iter(tag.as_str()) {
            if let Some(name) = found.get(1) {
                let offset = tag.start() + name.start();
                let arguments = arguments(&code[offset + found[0].len()..]);
                calls.push(Call { name: name.as_str(), offset, arguments });
            }
        }
    }
    calls
}

/// Whether the model may leave out the rows whose key its own table has already.
pub fn skips_known_keys(code: &str) -> bool {
    ANTI_JOIN.is_match(code)
}

/// The lines of a model's file, without its `config()` calls, its Jinja comments and the blanks at their ends.
pub fn without_config(code: &str) -> Vec<String> {
    let rest = TAG.replace_all(code, |tag: &regex_lite::Captures| {
        let inside = tag[0][2..].trim_start_matches('-').trim_start();
        let is_config = inside.strip_prefix("config").is_some_and(|rest| rest.trim_start().starts_with('('));
        if is_config || tag[0].starts_with("{#") { String::new() } else { tag[0].to_owned() }
    });
    rest.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

/// Whether a macro is called before the SQL starts, as one that sets the model's config would be.
pub fn may_hide_config(code: &str) -> bool {
    let mut end = 0;
    for tag in TAG.find_iter(code) {
        if !SQL_COMMENT.replace_all(&code[end..tag.start()], "").trim().is_empty() {
            break;
        }
        end = tag.end();
    }
    calls(&code[..end]).iter().any(|call| !HARMLESS.contains(&call.name))
}

/// The value of an expression that needs no variable and no macro.
pub fn literal(expression: &str) -> Option<Value> {
    let mut environment = Environment::empty();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(10_000));
    let expression = environment.compile_expression(expression).ok()?;
    if !expression.undeclared_variables(false).is_empty() {
        return None;
    }
    serde_json::to_value(expression.eval(()).ok()?).ok()
}

/// From just after a call's opening bracket.
fn arguments(code: &str) -> Vec<(Option<&str>, &str)> {
    let mut written = Vec::new();
    let mut depth = 0;
    let mut start = 0;
    for mark in PUNCTUATION.find_iter(code) {
        match mark.as_str() {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" if depth > 0 => depth -= 1,
            "," | ")" if depth == 0 => {
                written.push(code[start..mark.start()].trim());
                start = mark.end();
                if mark.as_str() == ")" {
                    break;
                }
            }
            _ => {}
        }
    }
    let split = |argument| match NAMED.captures(argument).map(|found| found.extract()) {
        Some((_, [name, value])) => (Some(name), value),
        None => (None, argument),
    };
    written.into_iter().filter(|argument| !argument.is_empty()).map(split).collect()
}

pub(super) fn label_of(input: &str) -> Option<String> {
    let (function, rest) = input.split_once('(').filter(|_| input.ends_with(')'))?;
    let text =
        |(name, value): (Option<&str>, &str)| Some((name.is_none(), literal(value)?.as_str()?.to_owned()));
    let names: Vec<(bool, String)> = arguments(rest).into_iter().map(text).collect::<Option<_>>()?;
    match (function.trim(), names.as_slice()) {
        ("source", [(true, source), (true, table)]) => Some(format!("{source}.{table}")),
        ("ref", [(true, model)]) => Some(model.clone()),
        _ => None,
    }
}

pub fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a valid constant")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_calls_in_tags_count_and_only_literals_have_values() {
        let code = "{# {{ config(a=0) }} #} config(b=0)\n{{- config(hook=\"x }} f(), {{ this }}\", \
                    meta={'a': {'b': 1}}, key=['a', 'b'], k=1 if target else 2,) -}}";
        let calls = calls(code);
        assert_eq!(calls.iter().map(|call| call.name).collect::<Vec<_>>(), ["config"]);
        let values: Vec<_> = calls[0].arguments.iter().map(|(name, value)| (*name, literal(value))).collect();
        assert_eq!(
            json!(values),
            json!([["hook", "x }} f(), {{ this }}"], ["meta", {"a": {"b": 1}}], ["key", ["a", "b"]], ["k", null]])
        );
    }

    #[test]
    fn broken_code_does_not_panic() {
        let code = "é{{ bronzeguard.read(source('é', \"b\"), by=['x'], exact=False) }} from {{ this }} {% é";
        for (end, _) in code.char_indices() {
            Reads::of(&code[..end]);
            may_hide_config(&code[..end]);
        }
        let reads = Reads::of(code);
        assert_eq!(reads.calls[0].input.as_deref(), Some("é.b"));
        assert_eq!(
            reads.calls[0].options,
            Some(ReadOptions { by: Some(vec!["x".to_owned()]), exact: false, per: None })
        );
        assert!(reads.selects_from_itself);
    }
}
