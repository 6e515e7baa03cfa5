//! GitHub Actions' workflow commands, which put a message on a line of a pull request.

use std::fmt;

pub struct Annotation<'a> {
    pub is_error: bool,
    /// From the root of the repository.
    pub file: Option<&'a str>,
    pub line: usize,
    pub title: &'a str,
    pub message: &'a str,
}

impl fmt::Display for Annotation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
        let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
        write!(f, "::{} ", if self.is_error { "error" } else { "warning" })?;
        if let Some(file) = self.file {
            write!(f, "file={},line={},", property(file), self.line)?;
        }
        write!(f, "title={}::{}", property(self.title), data(self.message))
    }
}

/// `text` with nothing in it that a runner would obey: `::` at the start of a line, or `##[` anywhere.
pub fn defused(text: &str) -> String {
    let mut defused = String::new();
    for line in text.split_inclusive(['\n', '\r']) {
        // Escape codes are dropped on the way to a log, which could bring two colons together.
        let plain = anstream::adapter::strip_str(line).to_string();
        if plain.trim_start().starts_with("::") {
            defused += &plain.replacen("::", ": :", 1).replace("##[", "## [");
        } else if plain.contains("##[") {
            defused += &plain.replace("##[", "## [");
        } else {
            defused += line;
        }
    }
    defused
}

/// No line of JSON starts with users' text, and an escape keeps each value as it is.
pub fn defused_json(json: &str) -> String {
    json.replace("##[", r"#\u0023[")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_runner_would_obey_is_changed() {
        for (text, expected) in [
            ("why\n::error::x\r \t:::stop", "why\n: :error::x\r \t: ::stop"),
            ("\x1b[1m:\x00:error::x", ": :error::x"),
            ("a ###[error]x", "a ### [error]x"),
            ("\x1b[1mid::text\x1b[0m\n## [a]\n", "\x1b[1mid::text\x1b[0m\n## [a]\n"),
        ] {
            assert_eq!(defused(text), expected);
        }
    }

    #[test]
    fn text_cannot_start_another_command() {
        let annotation = Annotation {
            is_error: true,
            file: Some("a,b::c.sql"),
            line: 2,
            title: "t",
            message: "5%\r\n::stop",
        };
        assert_eq!(annotation.to_string(), "::error file=a%2Cb%3A%3Ac.sql,line=2,title=t::5%25%0D%0A::stop");
    }
}
