//! ESLint's own JSON: `[{"filePath", "messages": [{"ruleId", "severity", "message", "line"}]}]`.

use serde::Deserialize;

use super::json::{self, JsonShape, Number, nullable};
use super::{ReportEntry, ReportedPlace, ToolReport};
use crate::review::finding::{Ignore, Severity};
use crate::review::search::Search;

/// Only at the start of a line, since `[]` in a banner must not pass for a clean report.
static OPENING: Search = Search::new(&[], r"(?m)^[ \t]*\[\s*(?:[{\]]|\z)");
static MARK: Search = Search::new(&[], r#""filePath"\s*:|\A\s*\[\s*\]\z"#);
static SHAPE: JsonShape = JsonShape { name: "JSON list of files", opening: &OPENING, mark: &MARK };

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    file_path: String,
    messages: Vec<Message>,
    #[serde(default, deserialize_with = "nullable")]
    suppressed_messages: Vec<Message>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    rule_id: Option<String>,
    severity: Number,
    message: String,
    #[serde(default)]
    line: Number,
    #[serde(default)]
    end_line: Number,
    #[serde(default, deserialize_with = "nullable")]
    suggestions: Vec<Suggestion>,
    #[serde(default, deserialize_with = "nullable")]
    suppressions: Vec<Suppression>,
}

#[derive(Deserialize)]
struct Suggestion {
    desc: Option<String>,
}

#[derive(Deserialize)]
struct Suppression {
    /// `directive` for a comment, `file` for an entry in `eslint-suppressions.json`.
    kind: String,
    #[serde(default, deserialize_with = "nullable")]
    justification: String,
}

pub fn read(text: &str, report: &mut ToolReport) -> Result<(), String> {
    for file in json::documents::<Vec<File>>(text, &SHAPE)?.into_iter().flatten() {
        for message in file.messages.into_iter().chain(file.suppressed_messages) {
            report.add(message.entry(&file.file_path))?;
        }
    }
    Ok(())
}

impl Message {
    fn entry(self, path: &str) -> ReportEntry {
        let severity = if self.severity.0 == Some(1) { Severity::Warning } else { Severity::Critical };
        let place = ReportedPlace::path(path, self.line.or_zero(), self.end_line.or_zero());
        let rule = self.rule_id.as_deref().unwrap_or("eslint");
        let mut entry = ReportEntry::new(Some(rule), severity, &self.message, place);
        entry.finding.suggestion = self.suggestions.into_iter().find_map(|suggestion| suggestion.desc);
        entry.finding.ignored = self.suppressions.into_iter().next().map(Suppression::ignore);
        entry
    }
}

impl Suppression {
    fn ignore(self) -> Ignore {
        let reason = if self.justification.is_empty() { "suppressed in the tool".into() } else { self.justification };
        // A comment counts as the change's own until `Placer` has seen the file.
        Ignore { reason, added_by_change: self.kind != "file" }
    }
}
