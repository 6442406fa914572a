//! Reads what `go test` and its test binaries print.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::hooks::HookFiles;
use super::{LoadFailure, Selection, SuiteRun, TestResult, TestRunner, TestStatus, in_checkout, read_source};
use crate::workspace::Workspace;

/// Starts each line that the testing package itself prints.
const MARK: char = '\x16';
/// Linux allows one argument 128 KiB.
const PATTERN_BYTES: usize = 100_000;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("it is valid")
}

static FUNCTION: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^func (\(.*?\) )?((?:Test|Example|Fuzz)\w*)"));
static COMPILER_ERROR: LazyLock<Regex> = LazyLock::new(|| regex(r"^(?:vet: )?(\S+\.go):(\d+)(?::\d+)?: (.*)"));
static RESULT: LazyLock<Regex> = LazyLock::new(|| regex(r"^\s*--- (PASS|FAIL|SKIP): (\S+)"));
static TURN: LazyLock<Regex> = LazyLock::new(|| regex(r"^=== (RUN|CONT|NAME|PAUSE)\s*(\S*)"));
static LOGGED: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^\s+\S+\.go:\d+: "));

/// The packages' folders and the pattern for `-run`.
pub fn selection_files(workspace: &mut Workspace, selection: Selection) -> HookFiles {
    let mut files = BTreeSet::new();
    let mut names = BTreeSet::new();
    match selection {
        Selection::All => return vec![],
        Selection::Files(wanted) => {
            for file in wanted.iter().filter(|file| file.ends_with("_test.go")) {
                files.insert(file);
                let text = read_source(workspace, file).unwrap_or_default();
                names.extend(FUNCTION.captures_iter(&text).map(|found| found[2].to_owned()));
            }
        }
        Selection::Tests(wanted) => {
            for test in wanted.iter().filter(|test| test.file.ends_with("_test.go")) {
                files.insert(&test.file);
                names.extend(test.names.first().map(|name| regex::escape(name)));
            }
        }
    }
    let folder_of = |file: &String| {
        let path = workspace.source_path(file);
        format!("{}\n", path.rsplit_once('/').unwrap_or_default().0)
    };
    let pattern = format!("^({})$", Vec::from_iter(names).join("|"));
    let pattern = if pattern.len() > PATTERN_BYTES { ".".to_owned() } else { pattern };
    vec![("go-folders".to_owned(), files.into_iter().map(folder_of).collect()), ("go-tests".to_owned(), pattern)]
}

/// Reads the errors of the compiler and of vet.
pub fn read_build(output: &str, folder: &str, workspace: &Workspace, run: &mut SuiteRun) {
    run.runners.insert(TestRunner::Go);
    let mut lines = output.lines().peekable();
    while let Some(line) = lines.next() {
        let Some(found) = COMPILER_ERROR.captures(line).filter(|found| &found[3] != "too many errors") else {
            continue;
        };
        let mut details = line.to_owned();
        while let Some(more) = lines.next_if(|line| line.starts_with('\t')) {
            details += &format!("\n{more}");
        }
        let file = in_checkout(workspace, folder, &found[1]).unwrap_or_else(|| found[1].to_owned());
        run.load_failures.push(LoadFailure {
            file,
            line: found[2].parse().ok(),
            message: found[3].to_owned(),
            details,
        });
    }
}

#[derive(Default)]
struct GoTest<'a> {
    name: &'a str,
    status: Option<TestStatus>,
    output: String,
}

/// What one package's binary printed, over all the times that it was started.
#[derive(Default)]
struct PackageOutput<'a> {
    tests: Vec<GoTest<'a>>,
    indexes: HashMap<&'a str, usize>,
    /// The test that other lines belong to.
    current: Option<usize>,
    /// What was printed outside any test.
    output: String,
    has_ended: bool,
}

impl<'a> PackageOutput<'a> {
    fn read(output: &'a str) -> Self {
        let mut package = Self::default();
        for line in output.lines() {
            // A test's own output need not end its line.
            let (printed, marked) = line.split_once(MARK).unwrap_or((line, ""));
            if !printed.trim().is_empty() {
                package.add_output(printed);
            }
            package.read_marked(marked);
        }
        package
    }

    fn add_output(&mut self, line: &str) {
        let output = self.current.map_or(&mut self.output, |index| &mut self.tests[index].output);
        output.extend(line.chars().filter(|&character| character == '\t' || !character.is_control()));
        output.push('\n');
    }

    fn read_marked(&mut self, line: &'a str) {
        if let Some((_, [verb, name])) = TURN.captures(line).map(|found| found.extract()) {
            self.current = self.indexes.get(name).copied();
            if verb == "RUN" {
                self.start(name);
            }
        } else if let Some((_, [word, name])) = RESULT.captures(line).map(|found| found.extract()) {
            let Some(&index) = self.indexes.get(name) else { return };
            self.tests[index].status = Some(match word {
                "PASS" => TestStatus::Passed,
                "SKIP" => TestStatus::Skipped,
                _ => TestStatus::Failed,
            });
            // A panic is printed after the results of its test and of that test's parents.
            let is_parent = self.current.is_some_and(|current| is_inside(self.tests[current].name, name));
            if !is_parent {
                self.current = Some(index);
            }
        } else if matches!(line, "PASS" | "FAIL") {
            self.has_ended = true;
            self.current = None;
        }
    }

    fn start(&mut self, name: &'a str) {
        self.has_ended = false;
        let index = *self.indexes.entry(name).or_insert(self.tests.len());
        match self.tests.get(index).map(|test| test.status) {
            None => self.tests.push(GoTest { name, ..GoTest::default() }),
            // Under -count, one failure is enough.
            Some(Some(TestStatus::Failed)) => return self.start_unlisted(name),
            Some(_) => self.tests[index] = GoTest { name, ..GoTest::default() },
        }
        self.current = Some(index);
    }

    /// Its result is not taken.
    fn start_unlisted(&mut self, name: &'a str) {
        self.indexes.insert(name, self.tests.len());
        self.current = Some(self.tests.len());
        self.tests.push(GoTest::default());
    }
}

fn is_inside(inner: &str, outer: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'))
}

/// Reads the log of `go-exec.sh`.
pub fn read_package(log: &str, folder: &str, run: &mut SuiteRun) {
    run.runners.insert(TestRunner::Go);
    let (definitions, output) = log.strip_prefix('\n').map(|rest| ("", rest)).or(log.split_once("\n\n")).unzip();
    let places = places(definitions.unwrap_or_default());
    let package = PackageOutput::read(output.unwrap_or_default());
    let failed = package.tests.iter().filter(|test| test.status == Some(TestStatus::Failed));
    let parents_of_failed: HashSet<_> =
        failed.flat_map(|test| test.name.match_indices('/').map(|(end, _)| &test.name[..end])).collect();

    let mut unfinished = None;
    for test in package.tests.iter().filter(|test| !test.name.is_empty()) {
        if test.output.contains("unexpected call to os.Exit(0) during test") {
            run.cut(format!("{} calls os.Exit(0)", test.name));
        }
        let Some(mut status) = test.status else {
            unfinished = Some(test);
            continue;
        };
        // One failure is one finding: a test that only holds a failed subtest has passed.
        if parents_of_failed.contains(test.name) && test.output.is_empty() {
            status = TestStatus::Passed;
        }
        run.tests.push(result(test, status, folder, &places));
    }
    if !package.has_ended {
        let output = unfinished.map_or(&package.output, |test| &test.output);
        let place = unfinished.map_or(String::new(), |test| format!(" in {}", test.name));
        let why = output.lines().find(|line| line.starts_with("panic: ") || line.starts_with("fatal error: "));
        let why = why.map_or(String::new(), |line| format!(" ({line})"));
        run.cut(format!("the tests of ./{folder} exited early{place}{why}"));
    }
}

/// The file and line of each function, from lines such as `./a_test.go:12:func TestA(`.
type Places<'a> = HashMap<(&'a str, bool), (&'a str, u32)>;

fn places(definitions: &str) -> Places<'_> {
    let mut places = Places::new();
    for definition in definitions.lines() {
        let mut parts = definition.trim_start_matches("./").splitn(3, ':');
        let (Some(file), Some(line), Some(code)) = (parts.next(), parts.next(), parts.next()) else { continue };
        let Some(found) = FUNCTION.captures(code) else { continue };
        let Some(name) = found.get(2) else { continue };
        let is_method = found.get(1).is_some();
        places.entry((name.as_str(), is_method)).or_insert((file, line.parse().unwrap_or(1)));
    }
    places
}

fn result(test: &GoTest, status: TestStatus, folder: &str, places: &Places) -> TestResult {
    let names: Vec<_> = test.name.split('/').collect();
    let function = places.get(&(names[0], false));
    // A suite of testify runs its methods as subtests.
    let method = names.get(1).and_then(|name| places.get(&(*name, true)));
    let method = method.filter(|method| function.is_some_and(|function| function.0 == method.0));
    let (file, line) = method.or(function).copied().unzip();
    let path = file.and_then(|file| crate::workspace::normalize(&format!("{folder}/{file}"))).unwrap_or_default();
    let mut result = TestResult::new(&path, names.into_iter().map(str::to_owned).collect(), status);
    result.line = line;
    if status == TestStatus::Failed {
        result.line = file.and_then(|file| line_of_failure(&test.output, file)).or(line);
        result.message = message(&test.output);
        result.details = without_runner_frames(&test.output);
    }
    result
}

/// Go prints what a test logs and why it fails alike. The failure is usually the last.
fn last_entry(output: &str) -> &str {
    match output.find("panic: ").filter(|&start| start == 0 || output[..start].ends_with('\n')) {
        Some(start) => &output[start..],
        None => LOGGED.find_iter(output).last().map_or(output, |entry| &output[entry.start()..]),
    }
}

fn line_of_failure(output: &str, file: &str) -> Option<u32> {
    let (_, rest) = last_entry(output).split_once(&format!("{file}:"))?;
    rest.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}

fn message(output: &str) -> String {
    let entry = last_entry(output);
    if entry.starts_with("panic: ") {
        return entry.split(" [recovered").next().and_then(|text| text.lines().next()).unwrap_or(entry).to_owned();
    }
    // testify starts with a trace.
    let entry = LOGGED.replace(entry, "");
    entry.split_once("\tError:").map_or(&*entry, |(_, error)| error).to_owned()
}

/// A frame is two lines: its function, and its file.
fn without_runner_frames(output: &str) -> String {
    let mut kept = Vec::new();
    let mut lines = output.lines();
    while let Some(line) = lines.next() {
        if ["testing.", "runtime.", "panic(", "created by testing."].iter().any(|start| line.starts_with(start)) {
            lines.next();
        } else if !line.starts_with("goroutine ") {
            kept.push(line);
        }
    }
    kept.join("\n")
}
