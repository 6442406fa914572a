//! JUnit's XML. It has no specification, so the cases are counted and the totals are not believed.

use super::xml::{self, Element};
use super::{Entry, Place, Report, TEXT_BYTES};
use crate::review::finding::Severity;
use crate::review::text;

pub fn read(text: &str, report: &mut Report) -> Result<(), String> {
    let mut tests_ran = false;
    xml::each_element(text, &["testsuites", "testsuite"], |node, suite| {
        tests_ran |= node.is("testcase") && !node.children.iter().any(|child| child.is("skipped"));
        // A suite holds a failure of its own when its set-up fails.
        let failure = node.children.iter().find(|child| child.is("failure") || child.is("error"));
        failure.map_or(Ok(()), |failure| report.add(entry(node, suite, failure)))
    })?;
    if !tests_ran && report.entries.is_empty() {
        report.unfinished = Some("no test ran".to_owned());
    }
    Ok(())
}

fn entry(test: &Element, suite: Option<&str>, failure: &Element) -> Entry {
    let group = test.get("classname").or(suite).map(|group| text::head(group, TEXT_BYTES));
    let name = test.get("name").unwrap_or("a test");
    let name = match group {
        Some(group) if !name.contains(&group) => format!("{group}: {name}"),
        _ => name.to_owned(),
    };
    let details = &failure.text;
    let why = failure.get("message").unwrap_or(details);
    let message = match why.trim().lines().next() {
        Some(why) => format!("{name} failed: {why}"),
        None => format!("{name} failed"),
    };
    let place = test.get("file").and_then(|file| Place::path(file, test.line(), 0));
    let mut entry = Entry::new(Some("test-failed"), Severity::Critical, &message, place);
    entry.finding.proof = Some(if details.trim().is_empty() { why } else { details }.to_owned());
    Entry { test: Some(name), ..entry }
}
