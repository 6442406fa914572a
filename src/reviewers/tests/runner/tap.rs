//! Reads each test's result from the Test Anything Protocol.

use std::sync::LazyLock;

use regex::Regex;

use super::{TestResult, TestStatus};

const MOST_DEPTH: usize = 32;
/// The keys of a failure's YAML that say why.
const REASONS: [&str; 4] = ["message:", "error:", "expected:", "actual:"];

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("it is valid")
}

static POINT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(not )?ok(?: +\d+)?(?:$| +(?:- +)?(.*?) *(?:# *(?i:(skip|todo)|time=).*)?$)"));
static PLAN: LazyLock<Regex> = LazyLock::new(|| regex(r"^1\.\.(\d+) *(?:#.*)?$"));
static TAPE_TOTALS: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^# tests \d+\r?\n# pass  \d+"));

/// Whether some output leaves no doubt that it is TAP.
pub fn is_tap(text: &str) -> bool {
    let has_line = |is_it: &dyn Fn(&str) -> bool| text.lines().any(is_it);
    let has_frame = has_line(&|line| line.starts_with("TAP version 1") || PLAN.is_match(line));
    has_frame && has_line(&|line| POINT.is_match(line))
}

#[derive(Default)]
struct TapReader<'a> {
    /// Each with its depth. A subtest comes before the point that holds it.
    tests: Vec<(usize, TestResult)>,
    /// tape names a test in a comment, and makes a point of each assertion.
    is_tape: bool,
    heading: Option<&'a str>,
    /// The indentation of the YAML block that is open.
    yaml: Option<usize>,
    /// Whether the last point failed, so that what follows it says why.
    is_explaining: bool,
    planned: Option<usize>,
    points: usize,
}

/// The error completes the sentence "the report …".
pub fn read(text: &str, tests: &mut Vec<TestResult>) -> Result<(), String> {
    let mut reader = TapReader { is_tape: TAPE_TOTALS.is_match(text), ..TapReader::default() };
    let read = text.lines().try_for_each(|line| reader.read_line(line.trim_end()));
    tests.extend(reader.tests.into_iter().map(|(_, test)| with_message(test)));
    read?;
    match reader.planned {
        None => Err("has no plan, such as 1..3, so its tests may not have ended".to_owned()),
        Some(planned) if planned != reader.points => Err(format!("plans {planned} tests and has {}", reader.points)),
        Some(_) => Ok(()),
    }
}

impl<'a> TapReader<'a> {
    fn read_line(&mut self, line: &'a str) -> Result<(), String> {
        let text = line.trim_start();
        let indent = line.len() - text.len();
        if let Some(open) = self.yaml.filter(|&open| indent >= open || text.is_empty()) {
            match text {
                "..." if indent == open => self.yaml = None,
                _ => self.explain(line.get(open..).unwrap_or(text)),
            }
            return Ok(());
        }
        self.yaml = None;
        if text == "---" && indent > 0 {
            self.yaml = Some(indent);
        } else if let Some(found) = POINT.captures(text).filter(|_| indent.is_multiple_of(4)) {
            let status = match (found.get(1), found.get(3)) {
                (_, Some(_)) => TestStatus::Skipped,
                (Some(_), None) => TestStatus::Failed,
                (None, None) => TestStatus::Passed,
            };
            self.add_point((indent / 4).min(MOST_DEPTH), found.get(2).map_or("", |name| name.as_str()), status);
        } else if let Some(found) = PLAN.captures(line) {
            // Several programs may each have printed a plan.
            self.planned = Some(self.planned.unwrap_or(0).saturating_add(found[1].parse().unwrap_or(usize::MAX)));
            self.is_explaining = false;
        } else if text.starts_with("Bail out!") {
            return Err(format!("ends early: {text}"));
        } else if let Some(comment) = text.strip_prefix('#') {
            self.add_comment(comment.trim());
        }
        Ok(())
    }

    fn add_comment(&mut self, comment: &'a str) {
        if !self.is_tape {
            return self.explain(comment);
        }
        self.heading = Some(comment);
        if let Some(name) = comment.strip_prefix("SKIP ") {
            self.tests.push((0, TestResult::new("", vec![name.to_owned()], TestStatus::Skipped)));
        }
    }

    fn add_point(&mut self, depth: usize, name: &str, mut status: TestStatus) {
        self.points += usize::from(depth == 0);
        if self.is_tape {
            return self.add_assertion(name, status);
        }
        let name = if name.is_empty() { "a test".to_owned() } else { name.replace("\\#", "#") };
        for (_, inner) in self.tests.iter_mut().rev().take_while(|(inner, _)| *inner > depth) {
            inner.id.names.insert(0, name.clone());
            // One failure is one finding: a test that holds a failed subtest has passed.
            if inner.status == TestStatus::Failed && status == TestStatus::Failed {
                status = TestStatus::Passed;
            }
        }
        self.is_explaining = status == TestStatus::Failed;
        self.tests.push((depth, TestResult::new("", vec![name], status)));
    }

    fn add_assertion(&mut self, description: &str, status: TestStatus) {
        match self.heading.take() {
            Some(name) => self.tests.push((0, TestResult::new("", vec![name.to_owned()], TestStatus::Skipped))),
            None if self.tests.is_empty() => self.tests.push((0, TestResult::new("", vec![], TestStatus::Skipped))),
            None => {}
        }
        self.is_explaining = status == TestStatus::Failed;
        let Some((_, test)) = self.tests.last_mut() else { return };
        if test.status != TestStatus::Failed && status != TestStatus::Skipped {
            test.status = status;
        }
        self.explain(&format!("message: {description}"));
    }

    fn explain(&mut self, line: &str) {
        if let Some((_, test)) = self.tests.last_mut().filter(|_| self.is_explaining) {
            test.details.extend([line, "\n"]);
        }
    }
}

fn with_message(mut test: TestResult) -> TestResult {
    let reason = |key: &str| {
        let mut lines = test.details.lines().map(str::trim).skip_while(|line| !line.starts_with(key));
        let value = lines.next()?[key.len()..].trim();
        // A longer value starts on the next line.
        let value = if value.starts_with(['|', '>']) { lines.next()? } else { value };
        Some(if matches!(key, "message:" | "error:") { value.to_owned() } else { format!("{key} {value}") })
    };
    let reasons: Vec<_> = REASONS.into_iter().filter_map(reason).collect();
    test.message = if reasons.is_empty() { test.details.clone() } else { reasons.join(", ") };
    test
}
