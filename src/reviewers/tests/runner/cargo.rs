//! Reads what `cargo test` prints: the compiler's errors, then each test binary's results, then the doc tests'.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::hooks::HookFiles;
use super::rust_source::Sources;
use super::{LoadFailure, Selection, SuiteRun, TestResult, TestRunner, TestStatus, in_checkout, tidy};
use crate::workspace::Workspace;

/// The first of a doc test's names.
const DOC_TEST: &str = "doc test";
/// Cargo hands them to rustdoc in one piece.
const FILTER_BYTES: usize = 50_000;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("it is valid")
}

static BINARY: LazyLock<Regex> = LazyLock::new(|| regex(r" {5}Running .* \((.+)\)$| {3}Doc-tests (\S+)$"));
static COUNT: LazyLock<Regex> = LazyLock::new(|| regex(r"^running (\d+) tests?$"));
static RESULT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"test (\S+|\S.* \(line \d+\))(?: - should panic| - compile(?: fail)?)? \.\.\. (.*)"));
static DOC_NAME: LazyLock<Regex> = LazyLock::new(|| regex(r"^(.+?) - (.*?) ?\(line (\d+)\)$"));
static PLACE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^\s*(?:-->|:::) (.+?):(\d+):\d+$"));
static PANIC: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^thread '.*panicked at (.+?):(\d+):\d+:\n"));
static THREAD_ID: LazyLock<Regex> = LazyLock::new(|| regex(r"' \(\d+\) panicked"));

/// Filters for the test binaries, which run each test whose name holds one of them.
pub fn selection_files(selection: Selection) -> HookFiles {
    let is_rust = |file: &str| file.ends_with(".rs") || file.ends_with(".md");
    let mut filters = BTreeSet::new();
    let mut has_doc_tests = false;
    match selection {
        Selection::All => return vec![],
        // Only the compiler knows what a file's tests are called.
        Selection::Files(files) if files.iter().any(|file| is_rust(file)) => return vec![],
        Selection::Files(_) => {}
        Selection::Tests(tests) => {
            for test in tests.iter().filter(|test| is_rust(&test.file)) {
                let names = tidy::without_number(&test.names).unwrap_or_else(|| test.names.clone());
                if names.first().is_some_and(|name| name == DOC_TEST) {
                    has_doc_tests = true;
                    let item = names.get(1).and_then(|item| item.split_whitespace().next());
                    filters.extend(item.or(test.file.rsplit('/').next()).map(str::to_owned));
                } else {
                    filters.insert(names.join("::"));
                }
            }
        }
    }
    let filters = Vec::from_iter(filters).join("\n");
    if filters.len() > FILTER_BYTES {
        return vec![];
    }
    let mut files = vec![("cargo-filters".to_owned(), filters)];
    if !has_doc_tests {
        files.push(("cargo-without-doc-tests".to_owned(), String::new()));
    }
    files
}

#[derive(Deserialize)]
struct Artifact {
    executable: String,
    target: CargoTarget,
}

#[derive(Deserialize)]
struct CargoTarget {
    src_path: String,
}

/// One test binary's output, or that of one crate's doc tests.
struct BinaryOutput<'a> {
    /// The root file of its crate, or else its name.
    subject: String,
    lines: Vec<&'a str>,
}

pub fn read(output: &str, folder: &str, workspace: &mut Workspace, run: &mut SuiteRun) {
    run.runners.insert(TestRunner::Cargo);
    let mut roots = HashMap::new();
    let mut building = Vec::new();
    let mut binaries: Vec<BinaryOutput> = Vec::new();
    for line in output.lines() {
        if let Some(found) = BINARY.captures(line) {
            let subject = match (found.get(1), found.get(2)) {
                (Some(path), _) => roots.get(file_name(path.as_str())).cloned(),
                (_, name) => name.map(|name| format!("the doc tests of {}", name.as_str())),
            };
            // Any other is a part of some test's output.
            if let Some(subject) = subject {
                binaries.push(BinaryOutput { subject, lines: vec![] });
                continue;
            }
        }
        if let Some(binary) = binaries.last_mut() {
            binary.lines.push(line);
        } else if let Ok(Artifact { executable, target }) = serde_json::from_str(line) {
            let root = in_checkout(workspace, "", &target.src_path).unwrap_or(target.src_path);
            roots.insert(file_name(&executable).to_owned(), root);
        } else if !line.starts_with("{\"reason\":") {
            building.push(line);
        }
    }

    let mut paths = Paths { folders: folders(folder, roots.values()), found: HashMap::new() };
    for error in errors(&building) {
        run.load_failures.extend(load_failure(&error, &mut paths, workspace));
    }
    let mut sources = Sources::default();
    for binary in &binaries {
        let (mut tests, is_whole) = binary.tests();
        // Doc tests of one item are numbered in the order of their lines.
        tests.sort_by_cached_key(|test| DOC_NAME.captures(test.name).and_then(|found| found[3].parse::<u32>().ok()));
        for test in tests {
            let result = doc_test(&test, &mut paths, workspace);
            let result = result.unwrap_or_else(|| unit_test(&test, &binary.subject, &mut sources, workspace));
            run.tests.push(with_failure(result, &test.output));
        }
        if !is_whole {
            run.cut(format!("the test binary of {} exited before it had reported all its tests", binary.subject));
        }
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Cargo prints paths from its workspace's root. That is above where it ran, or above a crate.
fn folders<'a>(folder: &'a str, roots: impl Iterator<Item = &'a String>) -> Vec<String> {
    let crates: BTreeSet<_> = roots.flat_map(|root| Path::new(root).ancestors().skip(1)).collect();
    Path::new(folder).ancestors().chain(crates).map(|path| path.display().to_string()).collect()
}

struct Paths {
    folders: Vec<String>,
    found: HashMap<String, Option<String>>,
}

impl Paths {
    fn resolve(&mut self, path: &str, workspace: &mut Workspace) -> Option<String> {
        let find = || {
            let candidates: Vec<_> = self.folders.iter().filter_map(|dir| in_checkout(workspace, dir, path)).collect();
            candidates.into_iter().find(|file| workspace.has_source(file).unwrap_or(false))
        };
        self.found.entry(path.to_owned()).or_insert_with(find).clone()
    }
}

/// Each runs from its `error` line to the next empty one.
fn errors(lines: &[&str]) -> Vec<String> {
    let mut errors = Vec::new();
    let mut lines = lines.iter();
    while let Some(first) = lines.next() {
        let is_summary = first.starts_with("error: could not compile");
        if (first.starts_with("error[") || first.starts_with("error:")) && !is_summary {
            let rest = lines.by_ref().take_while(|line| !line.is_empty());
            errors.push(rest.fold((*first).to_owned(), |error, line| error + "\n" + line));
        }
    }
    errors
}

fn load_failure(error: &str, paths: &mut Paths, workspace: &mut Workspace) -> Option<LoadFailure> {
    // An error inside a macro of another crate names that macro's file first.
    let (file, line) = PLACE
        .captures_iter(error)
        .find_map(|place| Some((paths.resolve(&place[1], workspace)?, place[2].parse().ok())))?;
    let message = error.lines().next()?.to_owned();
    Some(LoadFailure { file, line, message, details: error.to_owned() })
}

struct CargoTest<'a> {
    name: &'a str,
    status: TestStatus,
    output: String,
}

impl<'a> BinaryOutput<'a> {
    /// Its tests that ended, and whether those are all. One with no harness has none.
    fn tests(&self) -> (Vec<CargoTest<'a>>, bool) {
        let mut tests = Vec::new();
        let mut is_whole = true;
        let mut rest = &self.lines[..];
        // Doc tests come in up to two blocks.
        while let Some(start) = rest.iter().position(|line| COUNT.is_match(line)) {
            let count = COUNT.captures(rest[start]).and_then(|found| found[1].parse().ok()).unwrap_or(0);
            let (block, has_ended) = block(&rest[start + 1..], count);
            let found = tests_of(block, has_ended);
            is_whole &= has_ended && found.len() >= count;
            tests.extend(found);
            rest = &rest[start + 1 + block.len()..];
        }
        (tests, is_whole)
    }
}

/// The lines before the summary that counts this many tests, and whether there is one.
fn block<'a, 'b>(lines: &'b [&'a str], count: usize) -> (&'b [&'a str], bool) {
    let is_summary = |line: &&str| {
        let numbers = line.split(' ').filter_map(|word| word.parse::<usize>().ok());
        line.starts_with("test result: ") && numbers.take(4).fold(0, usize::saturating_add) == count
    };
    match lines.iter().position(is_summary) {
        Some(end) => (&lines[..end], true),
        None => (lines, false),
    }
}

fn tests_of<'a>(block: &[&'a str], has_ended: bool) -> Vec<CargoTest<'a>> {
    let is_heading = |line: &&str| *line == "failures:";
    let (progress, failures) = block.split_at(block.iter().position(is_heading).unwrap_or(block.len()));
    let (outputs, listed) = failures.split_at(failures.iter().rposition(is_heading).unwrap_or(0));
    let listed: BTreeSet<_> = listed.iter().filter_map(|line| line.strip_prefix("    ")).collect();

    let mut outputs_by_name = HashMap::<&str, String>::new();
    let mut current = "";
    for line in outputs {
        match line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----")) {
            Some(name) => current = name,
            None => outputs_by_name.entry(current).or_default().extend([line, "\n"]),
        }
    }

    let mut tests = Vec::new();
    for (_, [name, word]) in progress.iter().filter_map(|&line| RESULT.captures(line)).map(|found| found.extract()) {
        let status = match word {
            _ if listed.contains(name) => TestStatus::Failed,
            "FAILED" => TestStatus::Failed,
            "ok" => TestStatus::Passed,
            _ if word.starts_with("ignored") => TestStatus::Skipped,
            // A program that the test started has printed in between.
            _ if has_ended => TestStatus::Passed,
            _ => continue,
        };
        tests.push(CargoTest { name, status, output: outputs_by_name.remove(name).unwrap_or_default() });
    }
    tests
}

fn doc_test(test: &CargoTest, paths: &mut Paths, workspace: &mut Workspace) -> Option<TestResult> {
    let (_, [path, item, line]) = DOC_NAME.captures(test.name)?.extract();
    let file = paths.resolve(path, workspace).unwrap_or_else(|| path.to_owned());
    let names = [DOC_TEST, item].into_iter().filter(|name| !name.is_empty()).map(str::to_owned).collect();
    Some(TestResult { line: line.parse().ok(), ..TestResult::new(&file, names, test.status) })
}

fn unit_test(test: &CargoTest, root: &str, sources: &mut Sources, workspace: &mut Workspace) -> TestResult {
    let names: Vec<_> = test.name.split("::").map(str::to_owned).collect();
    let (file, line) = sources.locate(workspace, root, &names);
    let mut panics = PANIC.captures_iter(&test.output);
    let failed_at = panics.find(|panic| Path::new(&file).ends_with(&panic[1])).and_then(|panic| panic[2].parse().ok());
    TestResult { line: failed_at.or(line), ..TestResult::new(&file, names, test.status) }
}

fn with_failure(mut result: TestResult, output: &str) -> TestResult {
    if result.status != TestStatus::Failed {
        return result;
    }
    let lines = output.lines().filter(|line| !line.starts_with("note: run with `RUST_BACKTRACE"));
    result.details = THREAD_ID.replace_all(&lines.collect::<Vec<_>>().join("\n"), "' panicked").into_owned();
    let details = &result.details;
    let after_panic = PANIC.find_iter(details).last().map(|panic| &details[panic.end()..]);
    let error = details.lines().find(|line| ["error", "Error", "note: "].iter().any(|start| line.starts_with(start)));
    // Both sides of `assert_eq!` belong in the message.
    result.message = after_panic.or(error).unwrap_or(details).replacen("\n right: ", ", right: ", 1);
    result
}
