//! `check` as GitHub Actions annotations: one for each model with findings, on its file.

use super::gate::{Flagged, Gate};
use crate::annotation::{self, Annotation};
use crate::text;

/// GitHub shows ten errors and ten warnings of a step. The rest only reach the log.
const ANNOTATED_MODELS: usize = 50;

pub fn check(gate: &Gate) -> String {
    let blind_spot = |message: String| {
        Annotation { is_error: true, file: None, line: 1, title: "bronzeguard", message: &message }
            .to_string()
    };
    let mut lines: Vec<String> = gate.blind_spots().map(blind_spot).collect();
    let flagged = gate.flagged();
    lines.extend(flagged.iter().take(ANNOTATED_MODELS).map(annotation));
    if flagged.len() > ANNOTATED_MODELS {
        let more = text::count(flagged.len() - ANNOTATED_MODELS, "more model");
        lines.push(format!("and {more} with findings. Narrow the selection, or use --format json"));
    }
    lines.extend(gate.checks.iter().map(|check| annotation::defused(&check.summary())));
    lines.join("\n")
}

fn annotation(flagged: &Flagged) -> String {
    let title = &format!("bronzeguard: {} on {}", flagged.model.name, flagged.target);
    let message = &flagged.explanation();
    Annotation { is_error: flagged.fails, file: Some(&flagged.file), line: 1, title, message }.to_string()
}
