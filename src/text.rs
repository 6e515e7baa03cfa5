//! Small pieces of wording that every message shares.

use std::path::{Component, Path};

use jiff::Timestamp;
use sha2::{Digest, Sha256};

/// `1204` as `1,204`.
pub fn number(value: u64) -> String {
    let digits = value.to_string();
    let mut grouped = String::new();
    for (position, digit) in digits.chars().enumerate() {
        if position > 0 && (digits.len() - position).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// `1 row`, `2 rows`, `3 batches`.
pub fn count(value: impl TryInto<u64>, noun: &str) -> String {
    let value = value.try_into().unwrap_or(u64::MAX);
    let plural = match value {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{} {noun}{plural}", number(value))
}

/// The first few items, and how many more there are.
pub fn some_of<T: AsRef<str>>(items: &[T]) -> String {
    const SHOWN: usize = 5;
    const ROOM: usize = 100;
    let mut shown: Vec<&str> = items.iter().take(SHOWN).map(AsRef::as_ref).collect();
    while shown.len() > 2 && shown.join(", ").len() > ROOM {
        shown.pop();
    }
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {} more", shown.join(", "), number(more as u64)),
    }
}

/// `batch a`, or `batches a, b`.
pub fn batches<T: AsRef<str>>(ids: &[T]) -> String {
    format!("{} {}", if ids.len() == 1 { "batch" } else { "batches" }, some_of(ids))
}

pub fn time(moment: Timestamp) -> String {
    moment.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

/// The candidate that `typed` is most likely a slip for.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::damerau_levenshtein(&typed, &candidate.to_lowercase()), candidate))
        .filter(|(distance, candidate)| *distance <= (candidate.len() / 4).max(2))
        .min()
        .map(|(_, candidate)| candidate)
}

/// ` Did you mean x?`, or nothing.
pub fn suggestion<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    closest(typed, candidates).map_or_else(String::new, |name| format!(" Did you mean {name}?"))
}

/// A word that can be pasted into a POSIX shell.
pub fn shell_word(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-.+:/@=,".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// A relative path with forward slashes, on any system.
pub fn slashed(path: &Path) -> String {
    let names = path.components().filter(|component| *component != Component::CurDir);
    names.map(|name| name.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// A string or a number as text. An empty string counts as nothing.
pub fn of_scalar(value: &serde_json::Value) -> Option<String> {
    let text = value.as_str().map(str::to_owned).or_else(|| value.as_number().map(ToString::to_string));
    text.filter(|text| !text.is_empty())
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A short digest that is the same in every release.
pub fn digest(text: &str) -> String {
    hex(&Sha256::digest(text.as_bytes())[..6])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_read_as_prose() {
        assert_eq!(count(1u64, "batch"), "1 batch");
        assert_eq!(count(1_204_000u64, "batch"), "1,204,000 batches");
        assert_eq!(count(0u64, "row"), "0 rows");
    }

    #[test]
    fn only_near_misses_are_suggested() {
        assert_eq!(closest("batch_replce", ["append", "batch_replace"]), Some("batch_replace"));
        assert_eq!(closest("merge", ["append", "batch_replace"]), None);
    }

    #[test]
    fn shell_words_stay_text() {
        assert_eq!(shell_word("customers+"), "customers+");
        assert_eq!(shell_word("a'; $(b)"), r"'a'\''; $(b)'");
    }
}
