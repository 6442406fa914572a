//! JUnit's XML. It has no specification, so findings come from the cases, and totals can only cast doubt on those.

use std::collections::{HashMap, HashSet};
use std::mem;

use super::xml::{self, Element, XmlShape};
use super::{ReportEntry, ReportedPlace, TEXT_BYTES, ToolReport};
use crate::review::finding::Severity;
use crate::review::search::Search;
use crate::review::text;

static OPENING: Search = Search::new(&[], r"(?i)<(?:\w+:)?testsuites?(?:[\s/>]|\z)");
static INNER_TAG: Search = Search::new(&[], r"(?i)</?testcase\b|</testsuite");
pub static SHAPE: XmlShape = XmlShape { name: "<testsuite>", opening: &OPENING, inner_tag: &INNER_TAG };

/// How Surefire and nextest list the failed tries of a test that they ran again.
const FAILED_TRIES: [&str; 4] = ["flakyfailure", "flakyerror", "rerunfailure", "rerunerror"];

/// What an element lists, at any depth.
#[derive(Clone, Copy, Default)]
struct ListedTests {
    runs: u32,
    skipped: u32,
    failures: u32,
}

/// A case's class, name and file.
type CaseName = [Option<String>; 3];

#[derive(Default)]
struct JunitReader {
    /// By depth, what the elements that have ended there list.
    listed: Vec<ListedTests>,
    tests_ran: bool,
    /// The entries of the cases that have failed in this suite.
    failed: HashMap<CaseName, Vec<usize>>,
    passed_on_rerun: HashSet<usize>,
}

pub fn read(text: &str, report: &mut ToolReport) -> Result<(), String> {
    let mut reader = JunitReader::default();
    xml::each_element(text, &SHAPE, |node, suite| reader.visit(node, suite, report))?;
    if !reader.tests_ran && report.entries.is_empty() {
        report.unfinished = Some("no test ran".to_owned());
    }
    for (index, entry) in mem::take(&mut report.entries).into_iter().enumerate() {
        if reader.passed_on_rerun.contains(&index) {
            report.passed_on_rerun.push(entry);
        } else {
            report.entries.push(entry);
        }
    }
    Ok(())
}

impl JunitReader {
    fn visit(&mut self, node: &Element, suite: Option<&str>, report: &mut ToolReport) -> Result<(), String> {
        let listed = self.count(node);
        // A suite holds a failure of its own when its set-up fails.
        let failure = node.children.iter().find(|child| is_failure(child));
        if node.is("testcase") {
            let name = ["classname", "name", "file"].map(|attribute| node.get(attribute).map(str::to_owned));
            let ran = listed.skipped == 0;
            self.tests_ran |= ran;
            if failure.is_some() {
                self.failed.entry(name).or_default().push(report.entries.len());
            } else if ran && node.get("name").is_some() {
                self.passed_on_rerun.extend(self.failed.remove(&name).unwrap_or_default());
            }
        } else if node.is("testsuite") || node.is("testsuites") {
            self.failed = HashMap::new();
            report.unfinished = report.unfinished.take().or_else(|| disagreement(node, suite, listed));
        }
        failure.map_or(Ok(()), |failure| report.add(entry(node, suite, failure)))
    }

    /// What the element that has just ended lists, itself included.
    fn count(&mut self, node: &Element) -> ListedTests {
        self.listed.resize(node.depth + 2, ListedTests::default());
        let mut own = self.listed.pop().unwrap_or_default();
        let is_failed_try = FAILED_TRIES.iter().any(|name| node.is(name));
        own.runs += u32::from(node.is("testcase") || is_failed_try);
        own.skipped += u32::from(node.is("skipped"));
        own.failures += u32::from(is_failure(node) || is_failed_try);
        let siblings = &mut self.listed[node.depth];
        siblings.runs += own.runs;
        siblings.skipped += own.skipped;
        siblings.failures += own.failures;
        own
    }
}

pub fn is_failure(node: &Element) -> bool {
    node.is("failure") || node.is("error")
}

/// How a suite's totals show that it leaves cases out.
fn disagreement(suite: &Element, parent: Option<&str>, listed: ListedTests) -> Option<String> {
    let name = text::head(suite.get("name").unwrap_or("a suite"), TEXT_BYTES);
    // Some runners count one failure as an error too.
    let failures = suite.number("failures").max(suite.number("errors"));
    if failures > listed.failures {
        let counted = text::count(failures as usize, "failure");
        return Some(format!("{name} counts {counted} and lists {}", listed.failures));
    }
    // As `tests`, pytest counts subtests too, and Catch2 counts assertions.
    let is_pytest = name == "pytest" || parent == Some("pytest tests");
    let is_catch2 = suite.get("hostname") == Some("tbd");
    let not_run = suite.number("skipped").saturating_add(suite.number("disabled"));
    let tests = suite.number("tests").saturating_sub(not_run.saturating_sub(listed.skipped));
    if tests > listed.runs && !is_pytest && !is_catch2 {
        return Some(format!("{name} counts {} and lists {}", text::count(tests as usize, "test"), listed.runs));
    }
    None
}

fn entry(test: &Element, suite: Option<&str>, failure: &Element) -> ReportEntry {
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
    let place = test.get("file").and_then(|file| ReportedPlace::path(file, test.number("line"), 0));
    let mut entry = ReportEntry::new(Some("test-failed"), Severity::Critical, &message, place);
    entry.finding.proof = Some(if details.trim().is_empty() { why } else { details }.to_owned());
    ReportEntry { test: Some(name), ..entry }
}
