//! The Jinja that dbt allows in profiles and project settings.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use minijinja::value::{Kwargs, Rest, Serde, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, Value};
use serde_json::{Map, Value as Json};

/// Steps that one value may take. Real ones take tens.
const FUEL: u64 = 100_000;
const MAX_VAR_DEPTH: usize = 16;

/// The arguments after a name: a default, by position or as `default=`.
type Fallback = Rest<ValueOrKwargs>;

/// What a template can see beside the environment.
#[derive(Clone, Default)]
pub struct Jinja {
    vars: Arc<Map<String, Json>>,
    target: Option<Value>,
    depth: usize,
}

impl Jinja {
    pub fn new(vars: Map<String, Json>) -> Self {
        Self { vars: Arc::new(vars), ..Self::default() }
    }

    pub fn with_target(self, target: &Map<String, Json>) -> Self {
        Self { target: Some(Serde(target).into()), ..self }
    }

    pub fn text(&self, template: &str) -> Result<String> {
        self.render_text(template).map_err(explain)
    }

    /// Renders every string in `value`. One that is a single expression keeps that expression's type.
    pub fn native(&self, value: &Json) -> Result<Json> {
        Ok(match value {
            Json::String(template) => match self.evaluate(template) {
                Some(value) => serde_json::to_value(value.map_err(explain)?)?,
                None => self.text(template)?.into(),
            },
            Json::Array(items) => items.iter().map(|item| self.native(item)).collect::<Result<_>>()?,
            Json::Object(map) => {
                map.iter().map(|(key, item)| Ok((key.clone(), self.native(item)?))).collect::<Result<_>>()?
            }
            plain => plain.clone(),
        })
    }

    fn render_text(&self, template: &str) -> Result<String, Error> {
        if !["{{", "{%", "{#"].iter().any(|opening| template.contains(opening)) {
            return Ok(template.to_owned());
        }
        self.environment().render_str(template, ())
    }

    /// `None` unless the template is one `{{ expression }}` and nothing else.
    fn evaluate(&self, template: &str) -> Option<Result<Value, Error>> {
        let inside = template.trim_end_matches('\n').strip_prefix("{{")?.strip_suffix("}}")?;
        if inside.contains("}}") {
            return None;
        }
        let environment = self.environment();
        let expression = environment.compile_expression(inside.trim_matches('-')).ok()?;
        Some(expression.eval(()))
    }

    pub(super) fn environment<'a>(&self) -> Environment<'a> {
        let mut jinja = Environment::new();
        jinja.set_fuel(Some(FUEL));
        jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        jinja.add_function("env_var", env_var);
        let scope = Self { depth: self.depth + 1, ..self.clone() };
        jinja.add_function("var", move |name: &str, rest: Fallback| scope.var(name, rest));
        jinja.add_function("fromjson", |text: &str, rest| or_default(serde_json::from_str(text).ok(), rest));
        jinja.add_function("fromyaml", |text: &str, rest| or_default(super::yaml::parse(text).ok(), rest));
        jinja.add_function("toyaml", |value: Value, rest| {
            or_default(serde_yaml::to_string(&value).ok().map(Into::into), rest)
        });
        jinja.add_filter("as_text", |value: Value| value.to_string());
        jinja.add_filter("as_native", as_native);
        jinja.add_filter("as_number", |value| as_kind(value, "a number", Value::is_number));
        jinja.add_filter("as_bool", |value| {
            as_kind(value, "True or False", |it| it.kind() == ValueKind::Bool)
        });
        if let Some(target) = &self.target {
            jinja.add_global("target", target.clone());
        }
        jinja
    }

    fn var(&self, name: &str, rest: Fallback) -> Result<Value, Error> {
        match self.vars.get(name) {
            Some(_) if self.depth > MAX_VAR_DEPTH => Err(failure(format!("the var {name} refers to itself"))),
            Some(Json::String(template)) => self.render_text(template).map(Value::from),
            Some(value) => Ok(Serde(value).into()),
            None => default_in(rest)
                .ok_or_else(|| failure(format!("the var {name} is not set. Pass it with --vars"))),
        }
    }
}

fn env_var(name: &str, rest: Fallback) -> Result<Value, Error> {
    let value = std::env::var(name).ok().map(Value::from).or_else(|| default_in(rest));
    value.ok_or_else(|| failure(format!("the environment variable {name} is not set. Set it, and try again")))
}

fn default_in(rest: Fallback) -> Option<Value> {
    let argument = rest.into_values().into_iter().next()?;
    match Kwargs::try_from(argument.clone()) {
        Ok(named) if argument.is_kwargs() => named.get("default").ok(),
        _ => Some(argument),
    }
}

fn or_default(parsed: Option<Json>, rest: Fallback) -> Value {
    parsed.map(|value| Serde(value).into()).or_else(|| default_in(rest)).unwrap_or(Value::from(()))
}

/// Text that spells a literal, as that literal.
fn as_native(value: Value) -> Value {
    let Some(text) = value.as_str().map(str::trim) else { return value };
    let literal = match text {
        "None" => Some(Json::Null),
        _ => super::yaml::parse(text).ok().filter(|literal| match literal {
            Json::Bool(value) => text.eq_ignore_ascii_case(&value.to_string()),
            Json::Number(_) => true,
            _ => text.starts_with(['[', '{', '\'', '"']),
        }),
    };
    literal.map_or(value, |literal| Serde(literal).into())
}

fn as_kind(value: Value, kind: &str, fits: fn(&Value) -> bool) -> Result<Value, Error> {
    Some(as_native(value)).filter(fits).ok_or_else(|| failure(format!("its value is not {kind}")))
}

fn failure(message: String) -> Error {
    Error::new(ErrorKind::InvalidOperation, message)
}

/// The cause alone: the template may hold a credential.
fn explain(error: Error) -> anyhow::Error {
    match (error.kind(), error.detail()) {
        (ErrorKind::InvalidOperation, Some(detail)) => anyhow!("{detail}"),
        (ErrorKind::SyntaxError, _) => anyhow!("it is not valid Jinja"),
        (kind, detail) => anyhow!(
            "{}. Outside dbt, its Jinja has only env_var, var, fromjson, fromyaml and the filters. \
             Work the value out beforehand, and pass it in an environment variable",
            detail.map_or_else(|| kind.to_string(), |detail| format!("{kind}: {detail}"))
        ),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn render(template: &str) -> Result<Json> {
        let vars =
            json!({"region": "EU", "nested": "{{ var('region') | lower }}", "loop": "{{ var('loop') }}"});
        Jinja::new(serde_json::from_value(vars)?).native(&template.into())
    }

    #[test]
    fn values_render_as_in_dbt() {
        for (template, expected) in [
            ("{{ env_var('BRONZEGUARD_UNSET', '443') | as_number }}", json!(443)),
            ("{{ env_var('BRONZEGUARD_UNSET', default='4') | int }}", json!(4)),
            ("{{ env_var('BRONZEGUARD_UNSET', '007') }}", json!("007")),
            ("{{ env_var('BRONZEGUARD_UNSET', none) }}", json!(null)),
            ("{{ 'True' | as_bool }}", json!(true)),
            ("{{ \"['a', 'b']\" | as_native }}", json!(["a", "b"])),
            ("{{ 'a: b' | as_native }}", json!("a: b")),
            ("{{ 5 | as_text }}", json!("5")),
            ("db_{{ var('region').lower() }}", json!("db_eu")),
            ("{{ var('nested') }}_{{ 'x' if var('other', false) else 'y' }}", json!("eu_y")),
            ("{{ fromjson('{\"a\": [7]}').a[0] }}", json!(7)),
            ("{{ fromyaml('[', default='broken') }}", json!("broken")),
            ("{{ 'no' | as_native }}", json!("no")),
            ("key\n", json!("key\n")),
        ] {
            assert_eq!(render(template).unwrap(), expected, "{template}");
        }
    }

    #[test]
    fn each_failure_names_its_cause() {
        for (template, cause) in [
            ("{{ env_var('BRONZEGUARD_UNSET') }}", "BRONZEGUARD_UNSET is not set"),
            ("{{ 'many' | as_number }}", "not a number"),
            ("{{ var('loop') }}", "refers to itself"),
            ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "fuel"),
            ("{{ modules.datetime.date.today() }}", "pass it in an environment variable"),
            ("{{ oops", "not valid Jinja"),
        ] {
            let message = render(template).unwrap_err().to_string();
            assert!(message.contains(cause), "{template}: {message}");
        }
    }
}
