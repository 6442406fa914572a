//! Open findings in the forms that CI systems put beside the code.

use serde_json::{Value, json};

use super::Report;
use crate::review::finding::{Finding, Severity, State};
use crate::review::text::inert_line;

/// GitHub shows no more for one job.
const WORKFLOW_COMMANDS: usize = 50;

fn open_findings(report: &Report) -> impl Iterator<Item = &Finding> {
    report.conclusion.findings.iter().filter(|finding| finding.state == State::Open)
}

/// For GitHub Actions, a line each.
pub fn workflow_commands(report: &Report) -> String {
    open_findings(report).take(WORKFLOW_COMMANDS).map(workflow_command).collect()
}

fn workflow_command(finding: &Finding) -> String {
    let data = |text: &str| inert_line(text).replace('%', "%25");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let level = match finding.severity {
        _ if finding.blocking => "error",
        Severity::Critical | Severity::Warning => "warning",
        Severity::Info => "notice",
    };
    let mut properties = format!("title={}", property(&format!("{} {}", finding.id, finding.rule)));
    properties.extend(finding.file.as_ref().map(|file| format!(",file={}", property(file))));
    properties.extend(finding.line.map(|line| format!(",line={line}")));
    format!("::{level} {properties}::{}\n", data(&finding.message))
}

/// GitLab's Code Quality report. It has no form for a finding with no file.
pub fn code_quality(report: &Report) -> String {
    let entry = |finding: &Finding| {
        let severity = match finding.severity {
            _ if finding.blocking => "blocker",
            Severity::Critical => "major",
            Severity::Warning => "minor",
            Severity::Info => "info",
        };
        Some(json!({
            "description": inert_line(&finding.message),
            "check_name": finding.rule,
            "fingerprint": finding.id,
            "severity": severity,
            "location": {"path": finding.file.as_ref()?, "lines": {"begin": finding.line.unwrap_or(1)}},
        }))
    };
    super::json::text(&open_findings(report).filter_map(entry).collect::<Value>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_or_message_adds_a_property_or_a_command() {
        let finding = Finding {
            id: "0a".into(),
            file: Some("a,line=9::b\n.js".into()),
            line: Some(2),
            blocking: true,
            ..Finding::new("r", Severity::Warning, "100%0A\n::add-mask::x")
        };
        assert_eq!(
            workflow_command(&finding),
            "::error title=0a r,file=a%2Cline=9%3A%3Ab .js,line=2::100%250A ::add-mask::x\n"
        );
    }
}
