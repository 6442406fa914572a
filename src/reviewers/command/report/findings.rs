//! Our own format: `{"findings": [{"severity", "file", "line", "message"}]}`.

use serde::Deserialize;

use super::json::{self, JsonShape, Number};
use super::{ReportEntry, ReportedPlace, ToolReport, severity};
use crate::review::finding::Finding;
use crate::review::search::Search;

static MARK: Search = Search::new(&[], r#""[fF]indings"\s*:"#);
static SHAPE: JsonShape = JsonShape { name: "JSON object with `findings`", opening: &json::OBJECT, mark: &MARK };

#[derive(Deserialize)]
struct FindingsDocument {
    #[serde(alias = "Findings")]
    findings: Vec<ReportedFinding>,
}

/// The aliases are how Go and C# name fields when left alone.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReportedFinding {
    #[serde(alias = "Severity")]
    severity: String,
    #[serde(alias = "Message")]
    message: String,
    #[serde(alias = "Rule")]
    rule: Option<String>,
    #[serde(alias = "File")]
    file: Option<String>,
    #[serde(default, alias = "Line")]
    line: Number,
    #[serde(default, alias = "EndLine")]
    end_line: Number,
    #[serde(alias = "Trigger")]
    trigger: Option<String>,
    #[serde(alias = "Consequence")]
    consequence: Option<String>,
    #[serde(alias = "Suggestion")]
    suggestion: Option<String>,
    #[serde(alias = "Replacement")]
    replacement: Option<String>,
    #[serde(alias = "Proof")]
    proof: Option<String>,
}

pub fn read(text: &str, report: &mut ToolReport) -> Result<(), String> {
    for item in json::documents::<FindingsDocument>(text, &SHAPE)?.into_iter().flat_map(|document| document.findings) {
        let unknown = || format!("has the severity `{}`, which is not critical, warning or info", item.severity);
        let severity = severity(&item.severity).ok_or_else(unknown)?;
        let place = item.file.and_then(|file| ReportedPlace::path(&file, item.line.or_zero(), item.end_line.or_zero()));
        let entry = ReportEntry::new(item.rule.as_deref(), severity, &item.message, place);
        let ReportedFinding { trigger, consequence, suggestion, proof, .. } = item;
        // It would replace only the first line of a range.
        let replacement = item.replacement.filter(|_| item.end_line.or_zero() <= item.line.or_zero());
        let finding = Finding { trigger, consequence, suggestion, replacement, proof, ..entry.finding };
        report.add(ReportEntry { finding, ..entry })?;
    }
    Ok(())
}
