//! Runs the project's own test command, and learns each test's result.
//!
//! The command finds [`hooks`] through its variables. They append [`events`] to a file outside the checkout.

mod cargo;
mod events;
mod go;
mod hooks;
mod junit;
mod results;
mod rust_source;
mod tap;
mod tidy;
mod typescript;

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

pub use self::results::{LoadFailure, Selection, SuiteRun, TestId, TestResult, TestRunner, TestStatus};
pub use self::tidy::{portable_id, without_number};
use crate::review::outcome::Cause;
use crate::review::policy::{TestReport, TestReportFormat};
use crate::review::text;
use crate::reviewers::command::clear_report;
use crate::reviewers::command::report::REPORT_BYTES;
use crate::workspace::{SOURCE, Script, Workspace, normalize};

/// The project's test command.
pub struct Suite<'a> {
    pub script: &'a str,
    /// For a runner that is not known.
    pub report: Option<&'a TestReport>,
}

#[derive(Default)]
pub struct TestRequest<'a> {
    pub selection: Selection<'a>,
    pub variables: BTreeMap<String, String>,
    /// The tests that then do not run leave `cut_short` unset.
    pub stop_at_first_failure: bool,
    pub time_limit: Option<Duration>,
}

impl Suite<'_> {
    /// Runs it on the files as they are. A time-out is the cause `TimedOut`.
    pub fn run(&self, workspace: &mut Workspace, request: &TestRequest) -> Result<SuiteRun, Cause> {
        let report_path = self.report.and_then(|report| report.path.as_deref());
        let report_file = report_path.map(|path| clear_report(workspace, path)).transpose()?;
        hooks::install(workspace, request)?;
        let mut variables = request.variables.clone();
        variables.extend(hooks::variables(workspace));
        let ran = workspace.run(Script {
            text: &hooks::with_hooks(self.script),
            variables,
            stdout_limit: report_file.is_none().then_some(REPORT_BYTES + 1),
            time_limit: request.time_limit,
            is_quiet: false,
        })?;
        let turned_off = hooks::turn_off(workspace);
        let code = ran.ending.code()?;
        turned_off?;

        let mut run = SuiteRun { code, output: ran.output, ..SuiteRun::default() };
        events::read(workspace, &mut run)?;
        if code != 0 && run.runners.is_empty() {
            let printed = format!("{}\n{}", text::plain(&ran.stdout), run.output);
            run.load_failures = typescript::load_failures(&printed, workspace);
        }
        let report = match report_file {
            Some(file) => workspace.read(&file, REPORT_BYTES + 1)?,
            None => Some(ran.stdout),
        };
        self.add_report(report.as_deref(), workspace, &mut run);

        let has_failure =
            run.tests.iter().any(|test| test.status == TestStatus::Failed) || !run.load_failures.is_empty();
        if request.stop_at_first_failure && has_failure {
            run.cut_short = None;
        }
        Ok(tidy::tidy(run, workspace))
    }

    fn add_report(&self, bytes: Option<&[u8]>, workspace: &Workspace, run: &mut SuiteRun) {
        let is_plainly_tap = || bytes.is_some_and(|bytes| tap::is_tap(&text::decode(bytes)));
        let format = match self.report {
            Some(report) => report.format,
            None if run.runners.is_empty() && is_plainly_tap() => TestReportFormat::Tap,
            None => return,
        };
        let mut reported = Vec::new();
        let read = match (bytes, format) {
            (None, _) => Err("was not written".to_owned()),
            (Some(bytes), _) if bytes.len() > REPORT_BYTES => Err(format!("is larger than {} MiB", REPORT_BYTES >> 20)),
            (Some(bytes), TestReportFormat::Junit) => junit::read(bytes, workspace, &mut reported),
            (Some(bytes), TestReportFormat::Tap) => tap::read(&text::decode(bytes), &mut reported),
        };
        if let Err(why) = read {
            run.cut(format!("the report {why}"));
        }
        // A runner that we know may have written the report too.
        let known = known_names(&run.tests);
        reported.retain(|test| test.id.names.last().is_none_or(|name| !known.contains(name)));
        if run.runners.is_empty() || !reported.is_empty() {
            run.runners.insert(TestRunner::Report);
        }
        run.tests.append(&mut reported);
    }
}

/// Each way in which a report may spell these tests' names.
fn known_names(tests: &[TestResult]) -> HashSet<String> {
    let mut known = HashSet::new();
    for names in tests.iter().map(|test| &test.id.names) {
        known.extend(names.last().cloned());
        known.extend([" ", " > ", "::", "/"].map(|separator| names.join(separator)));
    }
    known
}

impl SuiteRun {
    /// The first reason is kept.
    fn cut(&mut self, why: String) {
        self.cut_short.get_or_insert(why);
    }
}

impl TestResult {
    fn new(file: &str, names: Vec<String>, status: TestStatus) -> Self {
        let id = TestId { file: file.to_owned(), names };
        Self { id, status, line: None, message: String::new(), details: String::new() }
    }
}

/// A path as a tool prints it in `folder`, from the repository's root. `None` if it is outside the checkout.
fn in_checkout(workspace: &Workspace, folder: &str, path: &str) -> Option<String> {
    if !path.starts_with('/') {
        return normalize(&format!("{folder}/{path}"));
    }
    let inner = path.strip_prefix(&format!("{}/{SOURCE}", workspace.root()))?;
    if inner.is_empty() || inner.starts_with('/') { normalize(inner) } else { None }
}

/// The text of a file of the checkout. `None` if it is not a regular file that can be read.
fn read_source(workspace: &mut Workspace, file: &str) -> Option<String> {
    let bytes = workspace.read_source(file, crate::reviewers::syntax::MOST_BYTES).ok()??;
    Some(text::decode(&bytes).into_owned())
}
