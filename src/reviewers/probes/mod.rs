//! Tells which tests run which lines, by rewriting source files in a workspace. The project needs no tool for it.
//!
//! A probe is a call with a number, before a statement or in a branch. It appends that number and the running test to
//! a file outside the checkout. A switch is a probe that also turns a mutant on.

mod coverage;
mod file;
pub mod sites;
mod target;

use std::collections::{BTreeMap, BTreeSet};

pub use self::coverage::{Coverage, Reach};
pub use self::file::{Probe, ProbedFile};
pub use self::target::{ProbeTarget, is_source};
use super::syntax::MOST_BYTES;
use super::tests::Grammar;
use super::tests::runner::{LoadFailure, Suite, SuiteRun, TestRequest};
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::workspace::{SOURCE, Script, Workspace};

/// From the workspace's root. The runners' hooks look for it beside their own.
pub const FOLDER: &str = "change/probes";
const RUNTIMES: [(&str, &str); 2] = [
    ("reviewrun_probes.py", include_str!("runtime/reviewrun_probes.py")),
    ("probes.cjs", include_str!("runtime/probes.cjs")),
];
const RECORD_BYTES: usize = 128 << 20;
/// A compiler may name only its first errors.
const MOST_BUILDS: usize = 6;

#[derive(Default)]
pub struct Probes {
    pub files: Vec<ProbedFile>,
    /// Why a file has no result. Each completes "it was not measured, as".
    pub unmeasured: BTreeMap<String, String>,
    /// More files for [`FOLDER`], which the runners' hooks read.
    pub extras: Vec<(&'static str, String)>,
    /// The number that the next probe or switch takes.
    pub next_probe: u32,
    /// The absolute path of [`FOLDER`].
    folder: String,
    /// The files stay as written until a runner starts, since a check before it objects to probes.
    is_late: bool,
    /// The paths that may have been altered.
    originals: BTreeMap<String, String>,
}

impl Probes {
    /// Reads the files as they are now. A file that this side lacks is passed over.
    pub fn new(workspace: &mut Workspace, targets: &[ProbeTarget]) -> Result<Self, Cause> {
        let mut probes = Self { folder: format!("{}/{FOLDER}", workspace.root()), ..Self::default() };
        for target in targets {
            let Some(bytes) = workspace.read_source(&target.path, MOST_BYTES + 1)? else { continue };
            let text = String::from_utf8(bytes).map_err(|_| "it is not in UTF-8");
            match text.and_then(|text| ProbedFile::new(target, text, &mut probes.next_probe)) {
                Ok(file) => {
                    probes.originals.insert(file.path.clone(), file.text.clone());
                    probes.files.push(file);
                }
                Err(why) => _ = probes.unmeasured.insert(target.path.clone(), why.to_owned()),
            }
        }
        Ok(probes)
    }

    pub fn file(&self, path: &str) -> Option<&ProbedFile> {
        self.files.iter().find(|file| file.path == path)
    }

    /// The file's text with its probes.
    pub fn text(&self, path: &str) -> Option<String> {
        Some(self.file(path)?.rewritten(&self.folder, self.next_probe))
    }

    /// The probes that stand for any of these lines.
    pub fn on_lines(&self, path: &str, first: u32, last: u32) -> BTreeSet<u32> {
        self.file(path).map(|file| file.on_lines(first, last)).unwrap_or_default()
    }

    /// Puts the probes into the checkout, and forgets earlier hits.
    pub fn lay(&self, workspace: &mut Workspace) -> Result<(), Cause> {
        workspace.remove_all(FOLDER)?;
        let extras = self.extras.iter().map(|(name, text)| (*name, text.as_str()));
        for (name, text) in RUNTIMES.into_iter().chain([("hits", ""), ("trials", "")]).chain(extras) {
            workspace.write(&format!("{FOLDER}/{name}"), text.as_bytes())?;
        }
        let mut altered = self.originals.clone();
        altered
            .extend(self.files.iter().map(|file| (file.path.clone(), file.rewritten(&self.folder, self.next_probe))));
        if self.is_late {
            stage(workspace, "late", &altered)?;
            return self.overwrite(workspace, &self.originals);
        }
        self.overwrite(workspace, &altered)
    }

    /// Puts the files back as they were written.
    pub fn remove(&self, workspace: &mut Workspace) -> Result<(), Cause> {
        self.overwrite(workspace, &self.originals)?;
        workspace.remove_all(FOLDER)
    }

    /// Readies probes that are laid for another run of the suite. It compiles nothing anew, if it can.
    pub fn before_another_run(&self, workspace: &mut Workspace) -> Result<(), Cause> {
        if self.is_late { self.lay(workspace) } else { Ok(()) }
    }

    /// `cp` keeps each file's mode.
    fn overwrite(&self, workspace: &mut Workspace, files: &BTreeMap<String, String>) -> Result<(), Cause> {
        if files.is_empty() {
            return Ok(());
        }
        stage(workspace, "staged", files)?;
        let text = format!(r#"cp -Rf "$PROBES/staged/." "$PROBES/../../{SOURCE}""#);
        let variables = [("PROBES".to_owned(), self.folder.clone())].into();
        let ran = workspace.run(Script { text: &text, variables, is_quiet: true, ..Script::default() })?;
        match ran.ending.code()? {
            0 => Ok(()),
            _ => Err(Cause::new(Reason::WorkspaceFailed, format!("cannot rewrite the source: {}", ran.output.trim()))),
        }
    }

    /// Runs the suite with the probes, and leaves them laid. What does not compile with them is left out.
    ///
    /// `setup` runs again if the tests do not load a probed file, as they may use a copy that it has built.
    pub fn measure(
        &mut self,
        suite: &Suite,
        workspace: &mut Workspace,
        request: &TestRequest,
        setup: Option<&str>,
    ) -> Result<Coverage, Cause> {
        self.lay(workspace)?;
        let mut coverage = self.run(suite, workspace, request)?;
        for builds_left in (1..MOST_BUILDS).rev() {
            let is_stopped_early = coverage.run.code != 0 && coverage.run.runners.is_empty();
            if is_stopped_early && !self.is_late {
                self.is_late = true;
            } else if !self.drop_what_does_not_compile(&coverage.run.load_failures, builds_left > 2) {
                break;
            }
            self.lay(workspace)?;
            coverage = self.run(suite, workspace, request)?;
        }

        let mut doubt = None;
        if self.is_late {
            doubt = Some("the tests may use a copy of it, and the script stops if the source has probes");
        } else if coverage.run.runners.is_empty() && self.not_loaded(&coverage).len() == self.files.len() {
            doubt = Some("the runner is not known, and no probe was hit");
        } else if let Some(setup) = setup.filter(|_| !self.not_loaded(&coverage).is_empty()) {
            let script = Script { text: setup, time_limit: request.time_limit, ..Script::default() };
            match workspace.run_within(script)?.ending.code() {
                Ok(0) => coverage = self.run(suite, workspace, request)?,
                _ => doubt = Some("the tests may use a copy that `setup` made, and `setup` fails when it runs again"),
            }
        }
        if let Some(why) = doubt {
            self.not_loaded(&coverage).iter().for_each(|path| self.give_up(path, why));
        }
        let lines =
            |file: &ProbedFile| (0..=file.line_of(file.text.len())).map(|line| file.on_lines(line, line)).collect();
        coverage.lines = self.files.iter().map(|file| (file.path.clone(), lines(file))).collect();
        Ok(coverage)
    }

    fn run(&self, suite: &Suite, workspace: &mut Workspace, request: &TestRequest) -> Result<Coverage, Cause> {
        let mut variables = request.variables.clone();
        variables.insert("REVIEWRUN_MEASURE".to_owned(), "1".to_owned());
        let run: SuiteRun = suite.run(workspace, &TestRequest { variables, ..*request })?;
        let hits = read_record(workspace, "hits")?;
        Ok(Coverage::new(run, &hits, workspace))
    }

    /// Cargo compiles what it tests, so Rust is never in doubt.
    fn not_loaded(&self, coverage: &Coverage) -> Vec<String> {
        let is_loaded = |file: &ProbedFile| {
            coverage.is_hit(file.first_probe) || file.probes.iter().any(|probe| coverage.is_hit(probe.number))
        };
        let is_in_doubt = |file: &&ProbedFile| file.grammar != Grammar::Rust && !file.probes.is_empty();
        self.files.iter().filter(is_in_doubt).filter(|file| !is_loaded(file)).map(|file| file.path.clone()).collect()
    }

    /// First the switches on the lines of the errors, then all of a file's switches, then its probes. `false` if none.
    fn drop_what_does_not_compile(&mut self, errors: &[LoadFailure], may_guess: bool) -> bool {
        let mut has_dropped = false;
        let mut hopeless = Vec::new();
        for file in &mut self.files {
            let own: Vec<_> = errors.iter().filter(|error| error.file == file.path).collect();
            if own.is_empty() {
                continue;
            }
            has_dropped = true;
            let lines: BTreeSet<_> = own.iter().filter_map(|error| error.line).collect();
            if may_guess && lines.into_iter().filter(|&line| file.drop_switch_for(line)).count() > 0 {
                continue;
            }
            if file.switches.is_empty() {
                hopeless.push((file.path.clone(), format!("it does not compile with probes ({})", own[0].message)));
            }
            file.switches.clear();
        }
        hopeless.iter().for_each(|(path, why)| self.give_up(path, why));
        has_dropped
    }

    fn give_up(&mut self, path: &str, why: &str) {
        self.files.retain(|file| file.path != path);
        self.unmeasured.insert(path.to_owned(), why.to_owned());
    }
}

fn stage(workspace: &mut Workspace, folder: &str, files: &BTreeMap<String, String>) -> Result<(), Cause> {
    files.iter().try_for_each(|(path, text)| workspace.write(&format!("{FOLDER}/{folder}/{path}"), text.as_bytes()))
}

/// One of the files in [`FOLDER`] that the tests' processes append to.
pub fn read_record(workspace: &mut Workspace, name: &str) -> Result<String, Cause> {
    let bytes = workspace.read(&format!("{FOLDER}/{name}"), RECORD_BYTES)?.unwrap_or_default();
    if bytes.len() == RECORD_BYTES {
        return Err(Cause::new(Reason::TooManyHits, format!("the probes wrote more than {} MiB", RECORD_BYTES >> 20)));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
