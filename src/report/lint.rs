//! A lint report for a terminal, or for GitHub Actions.

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};

use crate::annotation::Annotation;
use crate::lint::{Diagnostic, Report, Severity};
use crate::text;

pub fn text(report: &Report) -> String {
    report.diagnostics().map(diagnostic).chain([summary(report)]).collect::<Vec<_>>().join("\n\n")
}

/// `prefix` leads from the repository's root to the project.
pub fn github(report: &Report, prefix: &str) -> String {
    let annotation = |found: Diagnostic| {
        Annotation {
            is_error: found.severity != Severity::Warning,
            file: Some(&format!("{prefix}{}", found.path)),
            line: found.line.map_or(1, |line| line.number),
            title: "bronzeguard lint",
            message: &found.message,
        }
        .to_string()
    };
    report.diagnostics().map(annotation).chain([summary(report)]).collect::<Vec<_>>().join("\n")
}

fn summary(report: &Report) -> String {
    let mut found = Vec::new();
    for (severity, noun) in [
        (Severity::Error, "error"),
        (Severity::Unreadable, "unreadable file"),
        (Severity::Warning, "warning"),
    ] {
        if report.count(severity) > 0 {
            found.push(text::count(report.count(severity), noun));
        }
    }
    format!(
        "Checked {} ({} declared) and {} in {}: {}.",
        text::count(report.source_tables, "source table"),
        text::number(report.declared_tables as u64),
        text::count(report.models, "model"),
        text::count(report.files, "YAML file"),
        if found.is_empty() { "no problems".to_owned() } else { found.join(", ") }
    )
}

fn diagnostic(found: Diagnostic) -> String {
    let level = if found.severity == Severity::Warning { Level::WARNING } else { Level::ERROR };
    let title = level.primary_title(found.message.replace(char::is_control, " "));
    let path = found.path.replace(char::is_control, " ");
    let group = match found.line {
        Some(line) => {
            let snippet = Snippet::source(line.text).path(path).line_start(line.number);
            title.element(snippet.annotation(AnnotationKind::Primary.span(line.start..line.end)))
        }
        None => title.element(Origin::path(path)),
    };
    Renderer::styled().render(&[group])
}
