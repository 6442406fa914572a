//! Checkstyle's XML: `<checkstyle><file name><error line severity message source>`.

use super::xml::{self, attribute, is};
use super::{Entry, Place, Report, severity};
use crate::review::finding::Severity;

pub fn read(text: &str, report: &mut Report) -> Result<(), String> {
    xml::each_element(text, &["checkstyle"], |node| {
        let file = node.parent().and_then(|file| attribute(file, "name"));
        if is(node, "exception") {
            report.unfinished = Some(format!("it could not check {}", file.unwrap_or("a file")));
        }
        if !is(node, "error") {
            return Ok(());
        }
        let place = file.and_then(|file| Place::path(file, xml::line(node), 0));
        let severity = attribute(node, "severity").and_then(severity).unwrap_or(Severity::Critical);
        let message = attribute(node, "message").unwrap_or_default();
        report.add(Entry::new(attribute(node, "source"), severity, message, place))
    })
}
