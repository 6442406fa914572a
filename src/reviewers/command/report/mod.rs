//! Reads a program's report, in any of the formats, into one shape.

mod checkstyle;
mod eslint;
mod findings;
mod json;
pub(crate) mod junit;
mod lines;
mod rdjson;
mod sarif;
#[cfg(test)]
mod tests;
pub(crate) mod xml;

use percent_encoding::percent_decode_str;

use crate::review::finding::{Finding, Severity};
use crate::review::policy::ReportFormat;
use crate::review::text;

pub const REPORT_BYTES: usize = 32 << 20;
const ENTRIES: usize = 100_000;
/// Well above what a finding keeps, so that a secret cut here is cut away later.
const TEXT_BYTES: usize = 4096;

#[derive(Debug, Default, PartialEq)]
pub struct ToolReport {
    pub entries: Vec<ReportEntry>,
    /// The report itself says that the program did not get to its end.
    pub unfinished: Option<String>,
    /// Failures of tests that the report lists again, as passed. They are not among `entries`.
    pub passed_on_rerun: Vec<ReportEntry>,
}

#[derive(Debug, PartialEq)]
pub struct ReportEntry {
    /// With no place and no identity yet.
    pub finding: Finding,
    pub place: Option<ReportedPlace>,
    /// The name of the test, if this is one that failed.
    pub test: Option<String>,
}

/// Where the program says that a finding is.
#[derive(Debug, PartialEq)]
pub struct ReportedPlace {
    /// The readings of its path, the likeliest first: programs differ on whether they escape it.
    pub paths: [String; 2],
    /// The first and last line. `None` for the whole file.
    pub lines: Option<(u32, u32)>,
}

/// The error completes the sentence "the report …".
pub fn read(format: ReportFormat, bytes: &[u8]) -> Result<ToolReport, String> {
    if bytes.len() > REPORT_BYTES {
        return Err(format!("is larger than {} MiB", REPORT_BYTES >> 20));
    }
    let text = text::decode(bytes);
    // These have one line for each finding, so a clean run may print nothing.
    let may_be_empty = matches!(format, ReportFormat::Rdjsonl | ReportFormat::Text);
    if text.trim().is_empty() && !may_be_empty {
        return Err("is empty".to_owned());
    }
    let mut report = ToolReport::default();
    let read = match format {
        ReportFormat::Findings => findings::read,
        ReportFormat::Sarif => sarif::read,
        ReportFormat::Rdjson => rdjson::read,
        ReportFormat::Rdjsonl => rdjson::read_lines,
        ReportFormat::Checkstyle => checkstyle::read,
        ReportFormat::Junit => junit::read,
        ReportFormat::Eslint => eslint::read,
        ReportFormat::Text => lines::read,
    };
    read(&text, &mut report).map(|()| report)
}

impl ToolReport {
    /// A rerun looks the same as two tests that share a name. If the program failed for no other reason, it was two.
    pub fn with_exit_code(mut self, code: i32) -> Self {
        if code != 0 && self.entries.is_empty() {
            self.entries = std::mem::take(&mut self.passed_on_rerun);
        }
        self
    }

    fn add(&mut self, entry: ReportEntry) -> Result<(), String> {
        if self.entries.len() == ENTRIES {
            return Err(format!("has more than {ENTRIES} findings"));
        }
        self.entries.push(entry);
        Ok(())
    }
}

impl ReportEntry {
    fn new(rule: Option<&str>, severity: Severity, message: &str, place: Option<ReportedPlace>) -> Self {
        let rule = text::head(rule.filter(|rule| !rule.is_empty()).unwrap_or("finding"), TEXT_BYTES);
        let message = Some(text::head(message.trim(), TEXT_BYTES)).filter(|message| !message.is_empty());
        let message = message.map_or_else(|| rule.clone(), |message| message.replace("\r\n", "\n"));
        Self { finding: Finding::new(rule, severity, message), place, test: None }
    }
}

impl ReportedPlace {
    /// Line 0 stands for no line.
    fn path(path: &str, first: u32, last: u32) -> Option<Self> {
        let path = Some(text::head(path, TEXT_BYTES)).filter(|path| !path.is_empty())?;
        let unescaped = percent_decode_str(&path).decode_utf8_lossy().into_owned();
        let paths = if path.starts_with("file:") { [unescaped, path] } else { [path, unescaped] };
        Some(Self { paths, lines: (first > 0).then_some((first, last.max(first))) })
    }

    fn uri(uri: &str, first: u32, last: u32) -> Option<Self> {
        let mut place = Self::path(uri, first, last)?;
        if !uri.starts_with("file:") {
            place.paths.reverse();
        }
        Some(place)
    }
}

/// The number of the line that holds the byte at `offset`.
fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

/// Errors are critical.
fn severity(word: &str) -> Option<Severity> {
    match word.trim().to_ascii_lowercase().as_str() {
        "critical" | "error" | "fatal" => Some(Severity::Critical),
        "warning" | "warn" => Some(Severity::Warning),
        "info" | "information" | "note" | "none" | "ignore" => Some(Severity::Info),
        _ => None,
    }
}
