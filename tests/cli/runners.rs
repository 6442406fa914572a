//! What each real test runner says of each test, under the project's own command.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use reviewrun::review::policy::TestReport;
use reviewrun::reviewers::tests::runner::{
    Selection, Suite, SuiteRun, TestId, TestRequest, TestResult, TestRunner, TestStatus,
};
use reviewrun::workspace::{HOME, SOURCE, Workspace};
use tempfile::TempDir;

use crate::support::tools;

mod cargo;
mod go;
mod javascript;
mod probes;
mod python;
mod reports;

/// A workspace with a project in it, and no isolation.
struct Project {
    workspace: Workspace,
    shim: Child,
    root: TempDir,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let path = tools::path();
        let root = TempDir::new().unwrap();
        let name = root.path().to_str().unwrap();
        let mut shim = Command::new(env!("CARGO_BIN_EXE_reviewrun-shim"));
        shim.args(["--connect", name, "--root", name]).env_clear().env("PATH", path);
        let rustup = std::env::var_os("RUSTUP_HOME").unwrap_or(std::env::home_dir().unwrap().join(".rustup").into());
        shim.env("RUSTUP_HOME", rustup).env("GOCACHE", tools::folder().join("go-cache")).env("CGO_ENABLED", "0");
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
        let shim = shim.spawn().unwrap();
        let deadline = Instant::now() + Duration::from_secs(900);
        let workspace = Workspace::attach(listener.accept().unwrap().0, deadline).unwrap();
        let mut project = Self { workspace, shim, root };
        std::fs::create_dir_all(project.root.path().join(HOME)).unwrap();
        // Above the checkout, where Node.js looks too.
        std::os::unix::fs::symlink(tools::folder().join("node_modules"), project.root.path().join("node_modules"))
            .unwrap();
        for (path, text) in files {
            project.write(path, text);
        }
        project
    }

    fn write(&mut self, path: &str, text: &str) -> &mut Self {
        let path = self.root.path().join(SOURCE).join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
        self
    }

    fn run(&mut self, script: &str) -> SuiteRun {
        self.run_with(script, None, &TestRequest::default())
    }

    fn run_only(&mut self, script: &str, selection: Selection) -> SuiteRun {
        self.run_with(script, None, &TestRequest { selection, ..TestRequest::default() })
    }

    fn run_with(&mut self, script: &str, report: Option<&TestReport>, request: &TestRequest) -> SuiteRun {
        let run = Suite { script, report }.run(&mut self.workspace, request).unwrap();
        println!("$ {script}\n{}\n{:#?}", run.output, SuiteRun { output: String::new(), ..run.clone() });
        run
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        _ = self.shim.kill();
        _ = self.shim.wait();
    }
}

/// Each test as `Status file:line outer > name`, in the order of the alphabet.
fn listed(run: &SuiteRun) -> Vec<String> {
    let show = |test: &TestResult| {
        format!("{:?} {}:{} {}", test.status, test.id.file, test.line.unwrap_or(0), test.id.names.join(" > "))
    };
    let mut lines: Vec<_> = run.tests.iter().map(show).collect();
    lines.sort();
    lines
}

fn named<'a>(run: &'a SuiteRun, name: &str) -> &'a TestResult {
    run.tests.iter().find(|test| test.id.names.last().unwrap() == name).unwrap()
}

#[track_caller]
fn assert_whole(run: &SuiteRun, runner: TestRunner) {
    assert_eq!(Vec::from_iter(run.runners.clone()), [runner]);
    assert_eq!(run.cut_short, None);
    assert_eq!(run.disarmed, None);
}

#[track_caller]
fn assert_load_failures(run: &SuiteRun, expected: &[(&str, u32, &str)]) {
    assert_eq!(run.load_failures.len(), expected.len());
    for (failure, &(file, line, word)) in run.load_failures.iter().zip(expected) {
        assert_eq!((failure.file.as_str(), failure.line), (file, Some(line)));
        assert!(failure.message.contains(word), "{}", failure.message);
    }
    assert_ne!(run.code, 0);
}

/// Asks for a test that passes and then for none, in a project where others fail.
#[track_caller]
fn assert_selects(project: &mut Project, script: &str, test: &TestId) {
    let run = project.run_only(script, Selection::Tests(std::slice::from_ref(test)));
    assert!(run.tests.iter().any(|found| found.id == *test));
    assert!(run.tests.iter().all(|found| found.status == TestStatus::Passed));
    assert_eq!((run.code, run.cut_short, run.disarmed), (0, None, None));

    let run = project.run_only(script, Selection::Files(&["elsewhere.txt".to_owned()]));
    assert_eq!((run.code, run.tests, run.cut_short, run.disarmed), (0, vec![], None, None));
}

/// In a project with more than one failing test.
#[track_caller]
fn assert_stops_early(project: &mut Project, script: &str) {
    let run = project.run_with(script, None, &TestRequest { stop_at_first_failure: true, ..TestRequest::default() });
    assert_eq!(run.tests.iter().filter(|test| test.status == TestStatus::Failed).count(), 1);
    assert_eq!(run.cut_short, None);
}

#[test]
fn a_time_out_is_a_cause_and_the_next_run_starts_afresh() {
    let mut project = Project::new(&[("test_a.py", "import unittest\nclass A(unittest.TestCase):\n def test(s): 1")]);
    assert_eq!(project.run("python3 -m unittest").tests.len(), 1);
    let request = TestRequest { time_limit: Some(Duration::from_millis(100)), ..TestRequest::default() };
    let cause = Suite { script: "sleep 60", report: None }.run(&mut project.workspace, &request).unwrap_err();
    assert_eq!(cause.reason.as_str(), "TimedOut");
    let run = project.run("echo ok; exit 3");
    assert_eq!(run, SuiteRun { code: 3, output: "ok\n".to_owned(), ..SuiteRun::default() });
}
