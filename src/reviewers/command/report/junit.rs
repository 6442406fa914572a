//! JUnit's XML. It has no specification, so the cases are counted and the totals are not believed.

use roxmltree::Node;

use super::xml::{self, attribute, is};
use super::{Entry, Place, Report, TEXT_BYTES};
use crate::review::finding::Severity;
use crate::review::text;

pub fn read(text: &str, report: &mut Report) -> Result<(), String> {
    let mut tests_ran = false;
    xml::each_element(text, &["testsuites", "testsuite"], |node| {
        tests_ran |= is(node, "testcase") && !node.children().any(|child| is(child, "skipped"));
        // A suite holds a failure of its own when its set-up fails.
        let failure = node.children().find(|&child| is(child, "failure") || is(child, "error"));
        failure.map_or(Ok(()), |failure| report.add(entry(node, failure)))
    })?;
    if !tests_ran && report.entries.is_empty() {
        report.unfinished = Some("no test ran".to_owned());
    }
    Ok(())
}

fn entry(test: Node, failure: Node) -> Entry {
    let suite = test.parent().and_then(|suite| attribute(suite, "name"));
    let group = attribute(test, "classname").or(suite).map(|group| text::head(group, TEXT_BYTES));
    let name = attribute(test, "name").unwrap_or("a test");
    let name = match group {
        Some(group) if !name.contains(&group) => format!("{group}: {name}"),
        _ => name.to_owned(),
    };
    let details: String = failure.children().filter_map(|child| child.text()).collect();
    let why = attribute(failure, "message").unwrap_or(&details);
    let message = match why.trim().lines().next() {
        Some(why) => format!("{name} failed: {why}"),
        None => format!("{name} failed"),
    };
    let place = attribute(test, "file").and_then(|file| Place::path(file, xml::line(test), 0));
    let mut entry = Entry::new(Some("test-failed"), Severity::Critical, &message, place);
    entry.finding.proof = Some(if details.trim().is_empty() { why.to_owned() } else { details });
    Entry { test: Some(name), ..entry }
}
