//! Values that a mask may be meant for. A mask often goes by the whole of a value, so each kind stands alone.

use crate::warehouse::{Column, ColumnKind, Dialect, Sql};

const TEXTS: [&str; 26] = [
    "Ada",
    "ada",
    "ADA",
    "Ada Lovelace",
    "Zoë Núñez-O'Neil",
    "山田太郎",
    "F",
    "7",
    "jo@example.com",
    "Jo.Ng7@mail.example.org",
    "078-05-1120",
    "078051120",
    "4111111111111111",
    "4111-1111-1111-1111",
    "4111 1111 1111 1111",
    "2025550143",
    "202-555-0143",
    "(202) 555-0143",
    "+442079460143",
    "GB82WEST12345698765432",
    "192.0.2.7",
    "20500",
    "SW1A 1AA",
    "17 Elm Street, Springfield",
    "1987-06-17",
    "f47ac10b-58cc-4372-a567-0e02b2c3d479",
];
const TIMES: [&str; 5] = ["1901-02-03", "1951-02-03", "2011-02-03", "2025-02-03", "2099-02-03"];
const FIELDS: [&str; 14] = [
    "name",
    "first_name",
    "last_name",
    "email",
    "phone",
    "address",
    "ssn",
    "dob",
    "birth_date",
    "card",
    "iban",
    "ip",
    "salary",
    "password",
];

/// A declared type's name, and the numbers in its brackets.
pub(super) fn sizes_of(column: &Column) -> (&str, Vec<usize>) {
    let (name, details) = column.data_type.split_once('(').unwrap_or((&column.data_type, ""));
    let details = details.split(')').next().unwrap_or_default();
    (name, details.split(',').filter_map(|size| size.trim().parse().ok()).collect())
}

/// Each fits the column. Empty for a type that has none to try.
pub(super) fn varied(dialect: Dialect, column: &Column) -> Vec<Sql> {
    let (name, sizes) = sizes_of(column);
    let cast = |value: &str| format!("cast({value} as {})", column.data_type);
    let values = match (column.kind(), name, sizes.as_slice()) {
        (ColumnKind::Text, ..) => {
            let length = sizes.first().copied().unwrap_or(usize::MAX);
            Vec::from(TEXTS.map(|text| dialect.literal(&String::from_iter(text.chars().take(length)))))
        }
        (ColumnKind::Number, ..) => {
            let most = if let [precision, scale] = sizes[..] { precision.saturating_sub(scale) } else { 15 };
            let sevens = (1..=most.min(18)).map(|digits| "7".repeat(digits));
            let small = ["0", "1", "-7"].into_iter().take(if most == 0 { 1 } else { 3 }).map(str::to_owned);
            small.chain(sevens).map(|number| cast(&number)).collect()
        }
        (ColumnKind::Date, ..) => Vec::from(TIMES.map(|day| dialect.parse_time(&format!("'{day}'"), "date"))),
        (ColumnKind::Time | ColumnKind::ZonedTime, ..) => {
            Vec::from(TIMES.map(|day| dialect.parse_time(&format!("'{day} 13:47:29'"), name)))
        }
        (_, "BOOLEAN", _) => vec!["false".to_owned()],
        _ => {
            let fields = FIELDS.iter().flat_map(|field| [field.to_string(), field.to_uppercase()]);
            let object = serde_json::Value::from_iter(fields.map(|field| (field, "Ada")));
            let document = format!("parse_json({})", dialect.literal(&object.to_string()));
            match column.data_type.as_str() {
                "VARIANT" => vec![document],
                "OBJECT" => vec![cast(&document)],
                "ARRAY" => vec![format!("array_construct({document})")],
                _ => Vec::new(),
            }
        }
    };
    values.into_iter().map(Sql).collect()
}
