//! `check` as SARIF 2.1.0, for code scanning: a result for each finding.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::check::Check;
use super::gate::{Flagged, Gate};
use crate::guard::{Finding, Rule, Severity};

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_').remove(b'-');

pub fn check(gate: &Gate) -> String {
    let flagged = gate.flagged();
    let results = flagged
        .iter()
        .flat_map(|each| each.model.judgement.findings.iter().map(|finding| result(each, finding)));
    let notifications: Vec<Value> =
        gate.blind_spots().map(|text| json!({"level": "error", "message": {"text": text}})).collect();
    let run = json!({
        "tool": {"driver": {"name": "bronzeguard", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(Rule::ALL.iter().copied().map(rule))}},
        "invocations": [{"executionSuccessful": notifications.is_empty(), "toolExecutionNotifications": notifications}],
        "results": results.collect::<Vec<_>>(),
        "properties": {"summary": gate.checks.iter().map(Check::summary).collect::<Vec<_>>()},
    });
    let schema = "https://json.schemastore.org/sarif-2.1.0.json";
    format!("{:#}", json!({"$schema": schema, "version": "2.1.0", "runs": [run]}))
}

fn rule(rule: Rule) -> Value {
    json!({
        "id": rule.name(),
        "shortDescription": {"text": rule.summary()},
        "defaultConfiguration": {"level": level(rule, rule.severity().refuses())},
    })
}

fn result(flagged: &Flagged, finding: &Finding) -> Value {
    let Flagged { target, model, fails, file } = flagged;
    // Beside an objection, a warning is not what fails the check.
    let is_cause = finding.rule.severity().refuses() || model.judgement.objections().next().is_none();
    let text = format!("{} on target {target}: {}", model.name, finding.message);
    json!({
        "ruleId": finding.rule.name(),
        "level": level(finding.rule, *fails && is_cause),
        // In a SARIF message, square brackets make a link.
        "message": {"text": text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]")},
        "locations": [{
            "physicalLocation": {
                "artifactLocation": {"uri": utf8_percent_encode(file, ESCAPED_IN_PATHS).to_string()},
                "region": {"startLine": 1},
            },
            "logicalLocations": [{"name": model.name, "fullyQualifiedName": model.unique_id}],
        }],
        "properties": {"target": target, "source": finding.source, "rows_at_risk": finding.rows_at_risk},
    })
}

fn level(rule: Rule, fails: bool) -> &'static str {
    match rule.severity() {
        Severity::Note => "note",
        _ if fails => "error",
        _ => "warning",
    }
}
