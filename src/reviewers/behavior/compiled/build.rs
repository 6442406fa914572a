//! Builds the workers on both sides. What does not compile on either side is given up on both.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::files::{enter, join, upwards};
use super::{Host, Toolchain};
use crate::review::change::Side;
use crate::review::languages;
use crate::review::outcome::Cause;
use crate::review::search::Search;
use crate::review::text::{plain, some_of, tail};
use crate::reviewers::behavior::stage::{FOLDER, Stage};
use crate::reviewers::tests::runner::LoadFailure;
use crate::reviewers::tests::{inline, prune};
use crate::workspace::{Script, normalize};

/// How often one binary is compiled on one side.
const ATTEMPTS: usize = 8;
/// From this attempt on, a step that does not compile costs its whole scenario.
const IMPATIENT_ATTEMPT: usize = 4;
/// These run for every Go test. Without them on one side, the sides would differ for that reason alone.
const SET_UP: [&str; 2] = ["init", "TestMain"];
const OUTPUT_BYTES: usize = 4 << 20;

static DIAGNOSTIC: Search = Search::new(&[], r"(?m)^([^:\n]+):(\d+):\d+: (.*)");

/// A worker's code, and what each of its lines belongs to.
#[derive(Default)]
pub struct WorkerSource {
    text: String,
    /// One for each line.
    owners: Vec<LineOwner>,
}

/// What must be given up if a line does not compile.
#[derive(Clone)]
enum LineOwner {
    Worker,
    Step { scenario: usize, step: usize },
    Optional(String),
}

impl WorkerSource {
    pub fn add(&mut self, code: &str) {
        self.add_lines(code, &LineOwner::Worker);
    }

    pub fn add_step(&mut self, scenario: usize, step: usize, code: &str) {
        self.add_lines(code, &LineOwner::Step { scenario, step });
    }

    /// Adds code that only lets the worker see more.
    pub fn add_optional(&mut self, name: &str, code: &str) {
        self.add_lines(code, &LineOwner::Optional(name.to_owned()));
    }

    fn add_lines(&mut self, code: &str, owner: &LineOwner) {
        self.text.extend([code, "\n"]);
        self.owners.extend(code.split('\n').map(|_| owner.clone()));
    }

    pub fn prepend(&mut self, code: &str) {
        let rest = std::mem::take(self);
        self.add(code);
        self.text += &rest.text;
        self.owners.extend(rest.owners);
    }

    pub fn text(&self) -> &str {
        &self.text
    }
}

/// The hosts that one test binary holds.
struct HostBinary {
    folder: String,
    script: String,
    hosts: Vec<usize>,
}

fn binaries(hosts: &[Host]) -> Vec<HostBinary> {
    let mut grouped = BTreeMap::<_, Vec<_>>::new();
    for (number, host) in hosts.iter().enumerate() {
        grouped.entry((host.dialect.folder().to_owned(), host.dialect.build_script())).or_default().push(number);
    }
    grouped.into_iter().map(|((folder, script), hosts)| HostBinary { folder, script, hosts }).collect()
}

pub fn count_binaries(hosts: &[Host]) -> usize {
    binaries(hosts).len()
}

/// A binary that could not be built. Its hosts have no scenarios left.
pub struct BuildFailure {
    pub side: Side,
    files: Vec<String>,
    output: String,
}

impl fmt::Display for BuildFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = if self.side == Side::Base { "base" } else { "head" };
        let files = some_of(&self.files);
        write!(formatter, "took no inputs from {files}, as the {side} does not compile with them: {}", self.output)
    }
}

pub struct Built {
    /// For each host, the number of its binary.
    pub binary_of: Vec<usize>,
    pub failures: Vec<BuildFailure>,
    /// The errors that the head's tests have on the base, in the order of the attempts.
    pub base_errors: Vec<Vec<LoadFailure>>,
}

/// From the workspace's root.
pub fn binary_path(side: Side, binary: usize) -> String {
    format!("{FOLDER}/{side:?}-{binary}")
}

pub fn both_sides(stage: &mut Stage, toolchain: &dyn Toolchain, hosts: &mut [Host]) -> Result<Built, Cause> {
    let binaries = binaries(hosts);
    let mut builder = Builder {
        toolchain,
        hosts,
        left_out: BTreeMap::new(),
        failures: Vec::new(),
        errors: Vec::new(),
        has_given_up: false,
    };
    // The base comes first, since it lacks what the change adds.
    builder.side(stage, Side::Base, &binaries)?;
    let base_errors = std::mem::take(&mut builder.errors);
    builder.has_given_up = false;
    builder.side(stage, Side::Head, &binaries)?;
    // The head's own tests compile, so this is rare.
    while std::mem::take(&mut builder.has_given_up) {
        builder.side(stage, Side::Base, &binaries)?;
        builder.side(stage, Side::Head, &binaries)?;
    }
    let own = |host: usize| binaries.iter().position(|binary| binary.hosts.contains(&host)).unwrap_or_default();
    Ok(Built { binary_of: (0..builder.hosts.len()).map(own).collect(), failures: builder.failures, base_errors })
}

/// By their paths, each with its host's number.
type Workers = BTreeMap<String, (usize, WorkerSource)>;

struct Builder<'a> {
    toolchain: &'a dyn Toolchain,
    hosts: &'a mut [Host],
    /// The optional parts that did not compile, by their host.
    left_out: BTreeMap<usize, BTreeSet<String>>,
    failures: Vec<BuildFailure>,
    /// Those outside the workers, for each attempt.
    errors: Vec<Vec<LoadFailure>>,
    /// Whether a scenario has changed.
    has_given_up: bool,
}

impl Builder<'_> {
    fn side(&mut self, stage: &mut Stage, side: Side, binaries: &[HostBinary]) -> Result<(), Cause> {
        stage.put(side)?;
        self.toolchain.put_tests(side, stage)?;
        for (number, binary) in binaries.iter().enumerate() {
            if binary.hosts.iter().any(|&host| self.hosts[host].steps() > 0) {
                self.binary(stage, side, binary, &binary_path(side, number))?;
            }
        }
        stage.undo_writes()
    }

    fn binary(&mut self, stage: &mut Stage, side: Side, binary: &HostBinary, path: &str) -> Result<(), Cause> {
        for &host in &binary.hosts {
            self.hosts[host].dialect.attach(host, stage)?;
        }
        let mut output = String::new();
        for attempt in 1..=ATTEMPTS {
            let workers = self.write_workers(stage, binary)?;
            let Some(printed) = compile(stage, binary, path)? else { return Ok(()) };
            output = printed;
            let errors = errors(stage, &binary.folder, &output)?;
            let (own, others): (Vec<_>, Vec<_>) =
                errors.into_iter().partition(|error| workers.contains_key(&error.file));
            let has_shrunk = self.give_up(&workers, &own, attempt >= IMPATIENT_ATTEMPT);
            let has_pruned = prune_tests(stage, &others)?;
            self.errors.push(others);
            if !has_pruned && !has_shrunk {
                break;
            }
        }
        binary.hosts.iter().for_each(|&host| self.hosts[host].scenarios.clear());
        let files = binary.hosts.iter().map(|&host| self.hosts[host].file.clone()).collect();
        self.failures.push(BuildFailure { side, files, output: tail(stage.workspace.portable(&output).trim(), 400) });
        Ok(())
    }

    fn write_workers(&mut self, stage: &mut Stage, binary: &HostBinary) -> Result<Workers, Cause> {
        let mut workers = Workers::new();
        for &number in &binary.hosts {
            let Host { dialect, scenarios, .. } = &self.hosts[number];
            let source = dialect.worker(number, scenarios, self.left_out.entry(number).or_default());
            stage.write(&dialect.worker_path(number), source.text())?;
            workers.insert(dialect.worker_path(number), (number, source));
        }
        Ok(workers)
    }

    /// Gives up what these errors of the workers belong to, and says whether there was anything.
    fn give_up(&mut self, workers: &Workers, errors: &[LoadFailure], is_impatient: bool) -> bool {
        let mut faulty = BTreeMap::<_, BTreeSet<_>>::new();
        let mut has_left_out = false;
        for error in errors {
            let (host, source) = &workers[&error.file];
            match source.owners.get(error.line.unwrap_or(1) as usize - 1) {
                Some(LineOwner::Step { scenario, step }) => {
                    _ = faulty.entry((*host, *scenario)).or_default().insert(*step)
                }
                Some(LineOwner::Optional(name)) => {
                    has_left_out |= self.left_out.entry(*host).or_default().insert(name.clone())
                }
                Some(LineOwner::Worker) | None => {}
            }
        }
        for (&(host, scenario), steps) in &faulty {
            let scenario = &mut self.hosts[host].scenarios[scenario];
            if is_impatient { scenario.steps.clear() } else { scenario.give_up(steps) }
        }
        self.has_given_up |= !faulty.is_empty();
        has_left_out || !faulty.is_empty()
    }
}

/// What the compiler printed, if it failed.
fn compile(stage: &mut Stage, binary: &HostBinary, path: &str) -> Result<Option<String>, Cause> {
    let text = format!("exec 2>&1; {}; mkdir -p \"${{BINARY%/*}}\"; {}", enter(stage, &binary.folder), binary.script);
    let variables = [("BINARY".to_owned(), format!("{}/{path}", stage.workspace.root()))].into();
    let script = Script { text: &text, variables, stdout_limit: Some(OUTPUT_BYTES), ..Script::default() };
    let ran = stage.workspace.run_within(script)?;
    Ok((ran.ending.code()? != 0).then(|| plain(&ran.stdout)))
}

/// Go prints paths from where it ran, and cargo from its workspace's root, which may be above that.
fn errors(stage: &mut Stage, folder: &str, output: &str) -> Result<Vec<LoadFailure>, Cause> {
    let mut resolved = BTreeMap::new();
    let mut errors = Vec::new();
    for found in DIAGNOSTIC.captures(output) {
        let [path, line, message] = [1, 2, 3].map(|group| String::from_utf8_lossy(&found[group]).into_owned());
        if message.starts_with("warning") {
            continue;
        }
        if !resolved.contains_key(&path) {
            let mut candidates = upwards(folder).filter_map(|above| normalize(&join(above, &path)));
            let file = candidates.find(|file| stage.read(file).is_ok_and(|text| text.is_some()));
            resolved.insert(path.clone(), file);
        }
        if let Some(file) = resolved[&path].clone() {
            errors.push(LoadFailure { file, line: line.parse().ok().max(Some(1)), message, details: String::new() });
        }
    }
    Ok(errors)
}

/// Takes out the head's tests and helpers that do not compile on this side, and says whether there were any.
pub fn prune_tests(stage: &mut Stage, errors: &[LoadFailure]) -> Result<bool, Cause> {
    let mut has_pruned = false;
    for file in errors.iter().map(|error| &error.file).collect::<BTreeSet<_>>() {
        let before = stage.read(file)?.unwrap_or_default();
        let code = if languages::is_test(file) { String::new() } else { inline::split(&before).code };
        let is_in_code = |line: u32| code.lines().nth(line as usize - 1).is_some_and(|line| !line.trim().is_empty());
        let own = errors.iter().filter(|error| error.file == *file && !error.line.is_some_and(is_in_code));
        let mut after = before.clone();
        let cuts = own.filter_map(|error| prune::at(error, &before));
        for cut in cuts.filter(|cut| !cut.names.iter().any(|name| SET_UP.contains(&name.as_str()))) {
            prune::blank(&mut after, cut.bytes);
        }
        if after != before {
            stage.write(file, &after)?;
            has_pruned = true;
        }
    }
    Ok(has_pruned)
}
