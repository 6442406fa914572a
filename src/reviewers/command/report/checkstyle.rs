//! Checkstyle's XML: `<checkstyle><file name><error line severity message source>`.

use super::xml::{self, XmlShape};
use super::{ReportEntry, ReportedPlace, ToolReport, severity};
use crate::review::finding::Severity;
use crate::review::search::Search;

static OPENING: Search = Search::new(&[], r"(?i)<(?:\w+:)?checkstyle(?:[\s/>]|\z)");
static INNER_TAG: Search = Search::new(&[], r"(?i)<(?:file|error)\s+\w+=|</checkstyle");
static SHAPE: XmlShape = XmlShape { name: "<checkstyle>", opening: &OPENING, inner_tag: &INNER_TAG };

pub fn read(text: &str, report: &mut ToolReport) -> Result<(), String> {
    xml::each_element(text, &SHAPE, |node, file| {
        if node.is("exception") {
            report.unfinished = Some(format!("it could not check {}", file.unwrap_or("a file")));
        }
        if !node.is("error") {
            return Ok(());
        }
        let place = file.and_then(|file| ReportedPlace::path(file, node.number("line"), 0));
        let severity = node.get("severity").and_then(severity).unwrap_or(Severity::Critical);
        let message = node.get("message").unwrap_or_default();
        report.add(ReportEntry::new(node.get("source"), severity, message, place))
    })
}
