//! reviewdog's formats: rdjson is one object with `diagnostics`, and rdjsonl is one diagnostic a line.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::json::{self, JsonShape, Number, nullable};
use super::{ReportEntry, ReportedPlace, ToolReport, severity};
use crate::review::finding::Severity;
use crate::review::search::Search;

static DOCUMENT_MARK: Search = Search::new(&[], r#""(?:diagnostics|source)"\s*:"#);
static DOCUMENT: JsonShape =
    JsonShape { name: "JSON object with `diagnostics`", opening: &json::OBJECT, mark: &DOCUMENT_MARK };
/// Any key will do, since a line that is passed over would be a finding lost.
static DIAGNOSTIC_MARK: Search = Search::new(&[], r#"[{,]\s*"\w+"\s*:|"message"\s*:"#);
static DIAGNOSTIC: JsonShape = JsonShape { name: "diagnostic", opening: &json::OBJECT, mark: &DIAGNOSTIC_MARK };
/// What a script runner prints around a tool, and what a tool says when it has found nothing.
static SAYS_NOTHING: Search = Search::new(
    &[],
    r"(?ix) ^\s*(?: $ | [>$]\s | yarn\ run | done\ in\ | all\ checks\ passed
    | (?:success:\ |found\ )? (?:0|no)\ (?:issues|problems|errors|findings)\b[^1-9]*(?:$|\ in\ \d) )",
);

#[derive(Deserialize)]
struct Document {
    diagnostics: Option<Vec<Diagnostic>>,
    source: Option<Source>,
    #[serde(default)]
    severity: Level,
    #[serde(flatten)]
    unknown: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
struct Diagnostic {
    message: String,
    #[serde(default, deserialize_with = "nullable")]
    location: Location,
    #[serde(default)]
    severity: Level,
    source: Option<Source>,
    code: Option<Code>,
    #[serde(default, deserialize_with = "nullable")]
    suggestions: Vec<Suggestion>,
}

#[derive(Default, Deserialize)]
#[serde(from = "Value")]
struct Level(Option<Severity>);

#[derive(Deserialize)]
struct Source {
    name: Option<String>,
}

#[derive(Deserialize)]
struct Code {
    value: Option<String>,
}

#[derive(Deserialize)]
struct Suggestion {
    text: Option<String>,
}

#[derive(Default, Deserialize)]
struct Location {
    path: Option<String>,
    range: Option<Range>,
}

#[derive(Default, Deserialize)]
struct Range {
    start: Option<Position>,
    end: Option<Position>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Position {
    line: Number,
    column: Number,
}

impl From<Value> for Level {
    fn from(value: Value) -> Self {
        Self(match value.as_u64() {
            Some(1) => Some(Severity::Critical),
            Some(2) => Some(Severity::Warning),
            Some(3) => Some(Severity::Info),
            _ => value.as_str().and_then(severity),
        })
    }
}

pub fn read(text: &str, report: &mut ToolReport) -> Result<(), String> {
    for document in json::documents::<Document>(text, &DOCUMENT)? {
        // Protobuf leaves an empty list out, but some other JSON must not pass for a clean report.
        if document.diagnostics.is_none() && (document.source.is_none() || !document.unknown.is_empty()) {
            return Err("has no `diagnostics`".to_owned());
        }
        for diagnostic in document.diagnostics.into_iter().flatten() {
            report.add(diagnostic.entry(document.severity.0, document.source.as_ref()))?;
        }
    }
    Ok(())
}

pub fn read_lines(text: &str, report: &mut ToolReport) -> Result<(), String> {
    let diagnostics = json::any_documents::<Diagnostic>(text, &DIAGNOSTIC)?;
    // Other text may be findings in another format.
    if diagnostics.is_empty() && !text.lines().all(|line| SAYS_NOTHING.is_in(line)) {
        return Err("holds text, but no diagnostic".to_owned());
    }
    diagnostics.into_iter().try_for_each(|diagnostic| report.add(diagnostic.entry(None, None)))
}

impl Diagnostic {
    fn entry(self, severity: Option<Severity>, source: Option<&Source>) -> ReportEntry {
        let Range { start, end } = self.location.range.unwrap_or_default();
        let (start, end) = (start.unwrap_or_default(), end.unwrap_or_default());
        // The end is exclusive, so one at the start of a line leaves that line out.
        let last = end.line.or_zero().saturating_sub(u32::from(end.column.0 == Some(1)));
        let place = self.location.path.and_then(|path| ReportedPlace::path(&path, start.line.or_zero(), last));
        let tool = self.source.as_ref().or(source).and_then(|source| source.name.as_deref());
        let rule = self.code.as_ref().and_then(|code| code.value.as_deref()).or(tool);
        let severity = self.severity.0.or(severity).unwrap_or(Severity::Critical);
        let mut entry = ReportEntry::new(rule, severity, &self.message, place);
        let replacement = self.suggestions.into_iter().find_map(|suggestion| suggestion.text);
        entry.finding.suggestion =
            replacement.filter(|text| !text.trim().is_empty()).map(|text| format!("Replace it with: {text}"));
        entry
    }
}
