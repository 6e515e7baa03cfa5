//! The template filters for keys. In bronzeguard's own tables a key's parts are `bg_k0`, `bg_k1` and so on.
//!
//! A key is given to a template as the list of its columns or expressions. For `key = [id, region]`:
//!
//! | Filter | Writes |
//! |---|---|
//! | `key \| names`, `key \| names('t')` | `bg_k0, bg_k1`, `t.bg_k0, t.bg_k1` |
//! | `key \| selected` | `(id) as bg_k0, (region) as bg_k1` |
//! | `key \| positions` | `1, 2`, to group by |
//! | `key \| same('a', 'b')` | `a.bg_k0 is not distinct from b.bg_k0 and …`: NULL is a key like any other |
//! | `key \| matches('a')` | `a.bg_k0 is not distinct from (id) and …` |
//! | `key \| equals('a')` | `a.bg_k0 = (id) and …`, which is faster where no part is NULL |
//! | `key \| has_null` | `bg_k0 is null or bg_k1 is null` |

use minijinja::{Environment, Value};

use super::sql_text::each;

type Key = Vec<Value>;

pub(super) fn add_filters(environment: &mut Environment) {
    fn join(key: &Key, separator: &str, part: impl Fn(usize) -> String) -> Value {
        Value::from_safe_string(each(key.len(), separator, part))
    }
    environment.add_filter("names", |key: Key, table: Option<&str>| {
        join(&key, ", ", |n| table.map_or(format!("bg_k{n}"), |table| format!("{table}.bg_k{n}")))
    });
    environment.add_filter("selected", |key: Key| join(&key, ", ", |n| format!("({}) as bg_k{n}", key[n])));
    environment.add_filter("positions", |key: Key| join(&key, ", ", |n| (n + 1).to_string()));
    environment.add_filter("same", |key: Key, left: &str, right: &str| {
        join(&key, " and ", |n| format!("{left}.bg_k{n} is not distinct from {right}.bg_k{n}"))
    });
    for (filter, operator) in [("matches", "is not distinct from"), ("equals", "=")] {
        environment.add_filter(filter, move |key: Key, table: &str| {
            join(&key, " and ", |n| format!("{table}.bg_k{n} {operator} ({})", key[n]))
        });
    }
    environment.add_filter("has_null", |key: Key| join(&key, " or ", |n| format!("bg_k{n} is null")));
}
