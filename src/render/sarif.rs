//! SARIF 2.1.0, for code scanning and editors: a run for each repository.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Report, ending};
use crate::review::conclusion::Standing;
use crate::review::finding::{Finding, Severity, State};
use crate::review::reason::Reason;

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub fn render(reports: &[Report]) -> String {
    super::json::text(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": reports.iter().map(run).collect::<Vec<_>>(),
        "properties": {"verdict": super::verdict(reports)},
    }))
}

fn run(report: &Report) -> Value {
    let conclusion = &report.conclusion;
    // A reader takes a result that is absent for fixed.
    let standing: Vec<_> = conclusion.findings.iter().filter(|finding| finding.state != State::Fixed).collect();
    let rules: BTreeSet<_> = standing.iter().map(|finding| &finding.rule).collect();
    let unfinished = conclusion.causes.iter().any(|cause| cause.reason == Reason::NothingToReview)
        || conclusion.reviewers.iter().any(|row| !matches!(row.outcome, Standing::Complete | Standing::Skipped));
    let notes = (conclusion.causes.iter().map(|cause| cause.message.clone()).chain(conclusion.caveats.iter().cloned()))
        .map(|text| ("warning", text))
        .chain(notes(report).map(|text| ("note", text)))
        .map(|(level, text)| json!({"level": level, "message": message(&text)}));
    json!({
        "tool": {"driver": {
            "name": "reviewrun",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": rules.into_iter().map(|id| json!({"id": id})).collect::<Vec<_>>(),
        }},
        "invocations": [{"executionSuccessful": !unfinished, "toolExecutionNotifications": notes.collect::<Vec<_>>()}],
        "results": standing.into_iter().map(|finding| result(report, finding)).collect::<Vec<_>>(),
        "properties": {"verdict": conclusion.verdict, "policy": report.policy},
    })
}

fn result(report: &Report, finding: &Finding) -> Value {
    let level = match finding.severity {
        Severity::Critical => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    };
    let text = [Some(&finding.message), finding.suggestion.as_ref()].into_iter().flatten().cloned().collect::<Vec<_>>();
    let mut result = json!({
        "ruleId": finding.rule,
        "level": level,
        "message": message(&text.join("\n")),
        "partialFingerprints": {"reviewrunId/v1": finding.id},
        "properties": {"reviewer": finding.reviewer, "blocking": finding.blocking, "state": finding.state},
    });
    if let Some(file) = &finding.file {
        let uri = utf8_percent_encode(&report.path(file), ESCAPED_IN_PATHS).to_string();
        let mut place = json!({"artifactLocation": {"uri": uri}});
        if let Some(line) = finding.line {
            place["region"] = json!({"startLine": line.max(1)});
            if let Some(quote) = &finding.quote {
                place["region"]["snippet"] = json!({"text": quote});
            }
        }
        result["locations"] = json!([{"physicalLocation": place}]);
    }
    if finding.state != State::Open {
        let kind = if finding.ignored.is_some() { "inSource" } else { "external" };
        result["suppressions"] = json!([{"kind": kind, "status": "accepted", "justification": ending(finding)}]);
    }
    result
}

/// `[text](target)` would be a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "] (")})
}

/// What no reviewer read, and the reviewers' other remarks.
fn notes(report: &Report) -> impl Iterator<Item = String> {
    let remarks = report
        .outcomes
        .iter()
        .flat_map(|(name, outcome)| outcome.notes.iter().map(move |note| format!("{name}: {note}")));
    report.unread().into_iter().chain(remarks)
}
