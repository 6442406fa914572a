//! Words what the runs showed as findings. Tests with one cause make one finding.

use std::collections::BTreeMap;

use imara_diff::{Algorithm, Diff, InternedInput};

use super::definitions::TestForm;
use super::edits::TestEdits;
use super::listing::{title, way_of_failing};
use super::runner::{LoadFailure, TestResult};
use super::table::BaseTest;
use crate::review::change::Side;
use crate::review::finding::{Finding, Severity};
use crate::review::policy::TestRule;
use crate::review::policy::TestsConfig;
use crate::review::text::{self, count, some_of};
use crate::reviewers::command::proof;

/// Fewer tests than this may well share a message by chance.
const ONE_CAUSE: usize = 3;
/// More cases of one kind in one file are shown as one.
const MOST_IN_A_FILE: usize = 5;
const SHOWN_BYTES: usize = 900;

/// The findings so far, with the severities that the policy gives them.
pub struct TestFindings<'a> {
    config: &'a TestsConfig,
    pub list: Vec<Finding>,
}

impl<'a> TestFindings<'a> {
    pub fn new(config: &'a TestsConfig) -> Self {
        Self { config, list: Vec::new() }
    }

    /// `detail` fills in the rest, unless the policy turns the rule off.
    pub fn add(&mut self, rule: TestRule, message: String, detail: impl FnOnce(Finding) -> Finding) {
        if let Some(severity) = self.config.severity(rule) {
            let finding = Finding { needs_human: rule.may_be_meant(), ..Finding::new(rule.id(), severity, message) };
            self.list.push(detail(finding));
        }
    }

    /// `does` completes "the test …", and reads the same for several.
    pub fn failed_tests(&mut self, rule: TestRule, does: &str, tests: &[&TestResult], least: Severity) {
        for group in by_cause(tests) {
            let (first, names) = (group[0], titles(group.iter().copied()));
            let subject = match names.len() {
                1 => names[0].clone(),
                number => format!("{number} tests ({})", some_of(&names)),
            };
            let key: Vec<_> = group.iter().map(|test| (&test.id, way_of_failing(test))).collect();
            self.add(rule, format!("{subject} {does}: {}", first.message.trim()), |finding| Finding {
                severity: finding.severity.min(least),
                proof: proof(&first.details),
                ..placed(finding.keyed(&format!("{key:?}")), &first.id.file, first.line)
            });
        }
    }

    pub fn load_failures(&mut self, failures: &[&LoadFailure]) {
        for group in grouped(failures.iter().copied(), |failure| failure.message.clone()) {
            let first = group[0];
            let mut files: Vec<_> = group.iter().map(|failure| failure.file.as_str()).collect();
            files.dedup();
            let message = format!("{} did not load: {}", some_of(&files), first.message.trim());
            self.add(TestRule::Failed, message, |finding| Finding {
                proof: proof(&first.details),
                ..placed(finding.keyed(&format!("{files:?} {}", first.message)), &first.file, first.line)
            });
        }
    }

    pub fn cases(&mut self, cases: &[BaseTest], edits: &TestEdits) {
        let kinds = grouped(cases, |case| {
            let file = if case.rule == TestRule::NotRun { "" } else { &case.old.id.file };
            (case.rule, file, case.became)
        });
        for kind in kinds {
            let written = |case: &&BaseTest| match edits.form(Side::Base, case.old) {
                Some(form) => format!("{:09}", form.definition.bytes.start),
                None => title(&case.old.id),
            };
            let groups = grouped(kind.iter().copied(), written);
            let is_shown_apart = kind[0].rule == TestRule::ExpectationChanged || groups.len() <= MOST_IN_A_FILE;
            if is_shown_apart && kind[0].rule != TestRule::NotRun {
                groups.iter().for_each(|group| self.case(group, edits));
            } else {
                self.case(&kind, edits);
            }
        }
    }

    fn case(&mut self, group: &[&BaseTest], edits: &TestEdits) {
        let BaseTest { rule, old, new, became, failure } = *group[0];
        let names = titles(group.iter().map(|case| case.old));
        let subject = match names.len() {
            1 => names[0].clone(),
            number => format!("{} and {}", names[0], count(number - 1, "more test")),
        };
        let (message, suggestion) = match rule {
            TestRule::Weakened => (
                format!("{subject} passed on the base and fails on this code, and {became}"),
                "Repair the code. If the new behavior is meant, have the test expect it, so that it fails on the base.",
            ),
            TestRule::NotRun => (
                format!("{subject} passed on the base and did not run, though the change does not edit it"),
                "Look for a filter in the settings, a condition that now skips it, or code that exits early.",
            ),
            TestRule::Removed => (format!("{subject} went with the code that it tested"), ""),
            TestRule::Dropped => (format!("{subject}: {became}, and nothing takes its place"), ""),
            _ => (format!("{subject}: {became}"), ""),
        };
        let forms = [edits.form(Side::Base, old), new.and_then(|new| edits.form(Side::Head, new))];
        let file = new.map_or(edits.path_at_head(&old.id.file), |new| &new.id.file);
        let line = forms[1].map(|form| form.definition.lines.0).or(new.and_then(|new| new.line));
        let failure =
            failure.map(|failure| format!("Its old form, on this code: {}", text::tail(failure.trim(), SHOWN_BYTES)));
        let evidence: Vec<_> = old_beside_new(forms).into_iter().chain(failure).collect();
        let key = format!("{names:?} {} {became} {:?}", old.id.file, forms.map(|form| form.map(TestForm::text)));
        self.add(rule, message, |finding| Finding {
            proof: proof(&evidence.join("\n\n")),
            suggestion: (!suggestion.is_empty()).then(|| suggestion.to_owned()),
            ..placed(finding.keyed(&key), file, line)
        });
    }
}

/// A test's finding stays about the whole change: undoing the edit of its file proves nothing.
fn placed(finding: Finding, file: &str, line: Option<u32>) -> Finding {
    if file.is_empty() { finding } else { Finding { file: Some(file.to_owned()), line, ..finding } }
}

fn titles<'t>(tests: impl Iterator<Item = &'t TestResult>) -> Vec<String> {
    tests.map(|test| text::head(&title(&test.id), 120)).collect()
}

/// Tests that fail with one message, or at one line.
fn by_cause<'t>(tests: &[&'t TestResult]) -> Vec<Vec<&'t TestResult>> {
    let by_message = grouped(tests.iter().copied(), |test| way_of_failing(test));
    let (mut groups, few): (Vec<_>, Vec<_>) = by_message.into_iter().partition(|group| group.len() >= ONE_CAUSE);
    let place = |test: &&TestResult| (test.id.file.clone(), test.line.ok_or_else(|| test.id.names.clone()));
    groups.extend(grouped(few.into_iter().flatten(), place));
    groups
}

fn grouped<T, K: Ord>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut groups = BTreeMap::<K, Vec<T>>::new();
    for item in items {
        groups.entry(key(&item)).or_default().push(item);
    }
    groups.into_values().collect()
}

/// The lines that differ, as in a diff. `None` if the texts are unknown or the same.
fn old_beside_new([old, new]: [Option<TestForm>; 2]) -> Option<String> {
    let (old, new) = (format!("{}\n", old?.text()), new.map(|new| format!("{}\n", new.text())).unwrap_or_default());
    let input = InternedInput::new(old.as_str(), new.as_str());
    let mut shown = String::new();
    for hunk in Diff::compute(Algorithm::Histogram, &input).hunks() {
        for (sign, tokens, lines) in [('-', &input.before, hunk.before), ('+', &input.after, hunk.after)] {
            shown.extend(lines.map(|line| format!("{sign} {}", input.interner[tokens[line as usize]])));
        }
    }
    (!shown.is_empty()).then(|| text::head(shown.trim_end(), SHOWN_BYTES))
}
