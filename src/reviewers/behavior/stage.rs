//! One workspace, in which either side's source files can be put in place. Both sides run at the same path.

use std::collections::BTreeMap;

use super::hunks::{CodeHunk, FileLine, SourceFile};
use super::sides::{BOTH, BySide};
use crate::review::change::Side;
use crate::review::change::base::Overlay;
use crate::review::change::scope::Patterns;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::review::text::decode;
use crate::reviewers::probes::{self, Coverage, ProbeTarget, Probes, Reach};
use crate::reviewers::syntax::MOST_BYTES;
use crate::reviewers::tests::Grammar;
use crate::reviewers::tests::runner::{Suite, SuiteRun, TestRequest};
use crate::workspace::{SOURCE, Script, Workspace};

/// For what the languages keep outside the checkout, from the workspace's root.
pub const FOLDER: &str = "behavior";
const LISTING_BYTES: usize = 16 << 20;

/// Contents by their paths. `None` for a file that is absent.
pub type FileContents = BTreeMap<String, Option<Vec<u8>>>;

pub struct Stage<'a> {
    pub workspace: &'a mut Workspace,
    pub suite: Option<Suite<'a>>,
    /// The changed source files of one language.
    pub files: &'a [SourceFile],
    pub hunks: &'a [CodeHunk],
    /// Shell commands that come before the suite's script.
    pub prelude: String,
    /// The head's edited files of tests, less what does not load on the base.
    pub tests_for_the_base: Overlay,
    setup: Option<&'a str>,
    /// Whether the tests load what `setup` builds from the source.
    is_built: bool,
    probes: BySide<Probes>,
    probed_count: usize,
    /// Each side's changed files, but for tests and settings.
    plain: BySide<FileContents>,
    probed: BySide<FileContents>,
    /// What [`Self::write`] has replaced.
    replaced: FileContents,
    /// Whose probed files are in place.
    shown: Option<Side>,
    coverage: Option<Coverage>,
    listing: Option<Vec<String>>,
}

impl<'a> Stage<'a> {
    /// `base` turns the head's files, which must be in place, into the base's.
    pub fn new(
        workspace: &'a mut Workspace,
        (test, setup): (Option<&'a str>, Option<&'a str>),
        (files, hunks): (&'a [SourceFile], &'a [CodeHunk]),
        base: FileContents,
    ) -> Result<Self, Cause> {
        let mut head = FileContents::new();
        for path in base.keys() {
            // A link or a folder cannot be read, and stays as it is.
            if let Ok(bytes) = workspace.read_source(path, usize::MAX) {
                head.insert(path.clone(), bytes);
            }
        }
        let base = base.into_iter().filter(|(path, _)| head.contains_key(path)).collect();
        workspace.remove_all(FOLDER)?;
        let mut stage = Self {
            workspace,
            suite: test.map(|script| Suite { script, report: None }),
            files,
            hunks,
            prelude: String::new(),
            tests_for_the_base: Overlay::default(),
            setup,
            is_built: false,
            probes: BySide::default(),
            probed_count: 0,
            plain: BySide { base, head },
            probed: BySide::default(),
            replaced: FileContents::new(),
            shown: None,
            coverage: None,
            listing: None,
        };
        BOTH.into_iter().try_for_each(|side| stage.plan_probes(side))?;
        stage.probed_count = stage.probes.head.files.len();
        stage.plan_files();
        stage.restore_probes()?;
        Ok(stage)
    }

    fn plan_probes(&mut self, side: Side) -> Result<(), Cause> {
        lay(self.workspace, &self.plain[side])?;
        let whole = |path: &str| ProbeTarget { path: path.to_owned(), lines: vec![(1, u32::MAX)] };
        let targets: Vec<_> = self.files.iter().filter_map(|file| file.path(side)).map(whole).collect();
        self.probes[side] = Probes::new(self.workspace, &targets)?;
        Ok(())
    }

    fn plan_files(&mut self) {
        self.probed = BySide::of(|side| {
            let with_probes = |(path, bytes): (&String, &Option<Vec<u8>>)| {
                (path.clone(), self.probes[side].text(path).map(String::into_bytes).or_else(|| bytes.clone()))
            };
            self.plain[side].iter().map(with_probes).collect()
        });
        tell_apart(&mut self.probed);
        tell_apart(&mut self.plain);
    }

    /// Puts that side's changed files in place, with probes. The tests stay the head's.
    pub fn put(&mut self, side: Side) -> Result<(), Cause> {
        if self.shown != Some(side) {
            lay(self.workspace, &self.probed[side])?;
            self.shown = Some(side);
        }
        Ok(())
    }

    /// Ends every process, undoes every [`Self::write`], and puts that side's files in place with no probes.
    pub fn restore(&mut self, side: Side) -> Result<(), Cause> {
        self.workspace.kill_others()?;
        self.undo_writes()?;
        lay(self.workspace, &self.plain[side])?;
        let tests = if side == Side::Base { self.tests_for_the_base.files.clone() } else { Vec::new() };
        tests.iter().try_for_each(|file| self.write(&file.path, &decode(&file.bytes)))
    }

    /// Leaves the head's files, and nothing of the probes.
    pub fn clear(mut self) -> Result<(), Cause> {
        self.restore(Side::Head)?;
        self.workspace.remove_all(probes::FOLDER)
    }

    /// Builds the files that are in place, if the tests load what `setup` builds.
    pub fn build(&mut self) -> Result<(), Cause> {
        if let Some(text) = self.setup.filter(|_| self.is_built) {
            self.workspace.run_within(Script { text, ..Script::default() })?;
        }
        Ok(())
    }

    /// The suite's script, after the prelude.
    pub fn script(&self) -> Option<String> {
        self.suite.as_ref().map(|suite| format!("{}{}", self.prelude, suite.script))
    }

    /// Runs the suite on the files that are in place. One that outlasts its own time limit has failed.
    pub fn run_suite(&mut self, request: &TestRequest) -> Result<SuiteRun, Cause> {
        self.build()?;
        let script = &self.script().unwrap_or_default();
        match (Suite { script, report: None }).run(self.workspace, request) {
            Err(cause) if cause.reason == Reason::TimedOut && !self.workspace.time_left().is_zero() => {
                Ok(SuiteRun { code: 1, ..SuiteRun::default() })
            }
            ran => ran,
        }
    }

    pub fn undo_writes(&mut self) -> Result<(), Cause> {
        self.shown = None;
        lay(self.workspace, &std::mem::take(&mut self.replaced))
    }

    /// Whether the two sides differ in nothing but this language's source files and prose.
    pub fn has_only_its_files(&self) -> bool {
        let is_own = |path: &str| self.files.iter().any(|file| BOTH.iter().any(|&side| file.path(side) == Some(path)));
        let is_prose = |path: &str| [".md", ".rst"].iter().any(|end| path.ends_with(end)) || path.contains("CHANGE");
        self.plain.head.keys().all(|path| is_own(path) || is_prose(path))
    }

    pub fn probes(&self, side: Side) -> &Probes {
        &self.probes[side]
    }

    /// The probes that stand for these lines.
    pub fn probes_on(&self, side: Side, lines: &[FileLine]) -> Vec<u32> {
        let on_line =
            |&(file, line): &FileLine| Some(self.probes[side].on_lines(self.files[file].path(side)?, line, line));
        let mut probes: Vec<_> = lines.iter().filter_map(on_line).flatten().collect();
        probes.sort_unstable();
        probes.dedup();
        probes
    }

    /// Runs the suite on the head, the first time that it is called. `None` if there is no suite.
    pub fn measure(&mut self) -> Result<Option<&Coverage>, Cause> {
        if let (None, Some(script)) = (&self.coverage, self.script()) {
            let mut coverage = self.run_with_probes(&script)?;
            let is_loaded = self.probes.head.files.iter().any(|file| coverage.is_hit(file.first_probe));
            let is_a_script = self.files.iter().any(|file| Grammar::of(file.name()) == Some(Grammar::Script));
            if self.setup.is_some() && is_a_script && !is_loaded {
                self.is_built = true;
                coverage = self.run_with_probes(&script)?;
                self.is_built = self.probes.head.files.iter().any(|file| coverage.is_hit(file.first_probe));
            }
            self.coverage = Some(coverage);
        }
        Ok(self.coverage.as_ref())
    }

    fn run_with_probes(&mut self, script: &str) -> Result<Coverage, Cause> {
        self.restore_probes()?;
        self.build()?;
        let request = TestRequest { time_limit: Some(self.workspace.time_left() / 2), ..TestRequest::default() };
        let measured = self.probes.head.measure(&Suite { script, report: None }, self.workspace, &request, None);
        self.workspace.kill_others()?;
        // It gives up on a file that no test loads, which direct calls may still reach.
        self.restore_probes()?;
        measured.map_err(|cause| match cause.reason {
            Reason::TimedOut => {
                Cause::new(Reason::TestsFailed, format!("in `behavior.test` with probes, {}", cause.message))
            }
            _ => cause,
        })
    }

    /// Plans the head's probes anew, with the same numbers, and puts them in place.
    fn restore_probes(&mut self) -> Result<(), Cause> {
        if self.probes.head.files.len() < self.probed_count {
            self.plan_probes(Side::Head)?;
        }
        // Their run-time stays for every later run, since it also passes over a linter in the suite's script.
        Probes::default().lay(self.workspace)?;
        self.shown = None;
        self.put(Side::Head)
    }

    pub fn coverage(&self) -> Option<&Coverage> {
        self.coverage.as_ref()
    }

    /// Who runs these lines of the head.
    pub fn reach(&mut self, lines: &[FileLine]) -> Result<Reach, Cause> {
        let probes = self.probes_on(Side::Head, lines);
        Ok(self.measure()?.map(|coverage| coverage.reach_of_probes(probes)).unwrap_or_default())
    }

    pub fn tests_that_reach(&mut self) -> Result<Reach, Cause> {
        let lines: Vec<_> = self.hunks.iter().flat_map(|hunk| hunk.lines.head.iter().copied()).collect();
        self.reach(&lines)
    }

    /// The checkout's files that match these .gitignore patterns, without what was installed or built.
    pub fn list(&mut self, patterns: &[&str]) -> Result<Vec<String>, Cause> {
        if self.listing.is_none() {
            let text = r#"cd "$CHECKOUT"; find . -type d \( -name node_modules -o -name site-packages -o -name target \
                -o -name '.?*' \) -prune -o -type f -print"#;
            let variables = [("CHECKOUT".to_owned(), self.checkout())].into();
            let script =
                Script { text, variables, stdout_limit: Some(LISTING_BYTES), is_quiet: true, time_limit: None };
            let found = self.workspace.run_within(script)?.stdout;
            let mut paths: Vec<_> = decode(&found).lines().map(|path| path.trim_start_matches("./").into()).collect();
            paths.sort();
            self.listing = Some(paths);
        }
        let patterns: Vec<_> = patterns.iter().map(ToString::to_string).collect();
        let patterns = Patterns::new(&patterns).unwrap_or_default();
        Ok(self.listing.iter().flatten().filter(|path| patterns.matches(path)).cloned().collect())
    }

    /// The checkout's absolute path.
    pub fn checkout(&self) -> String {
        format!("{}/{SOURCE}", self.workspace.root())
    }

    /// `None` if there is no such file, or it is too large or not in UTF-8.
    pub fn read(&mut self, path: &str) -> Result<Option<String>, Cause> {
        let bytes = self.workspace.read_source(path, MOST_BYTES)?;
        Ok(bytes.filter(|bytes| bytes.len() < MOST_BYTES).and_then(|bytes| String::from_utf8(bytes).ok()))
    }

    pub fn write(&mut self, path: &str, text: &str) -> Result<(), Cause> {
        let place = format!("{SOURCE}/{path}");
        if self.plain.head.contains_key(path) {
            self.shown = None;
        } else if !self.replaced.contains_key(path) {
            self.replaced.insert(path.to_owned(), self.workspace.read(&place, usize::MAX)?);
        }
        self.workspace.write(&place, text.as_bytes())
    }
}

/// Python's caches tell two files of one size apart only by their second.
fn tell_apart(contents: &mut BySide<FileContents>) {
    for (path, base) in contents.base.iter_mut().filter(|(path, _)| path.ends_with(".py")) {
        if let (Some(base), Some(Some(head))) = (base, contents.head.get(path))
            && base.len() == head.len()
        {
            base.push(b'\n');
        }
    }
}

fn lay(workspace: &mut Workspace, contents: &FileContents) -> Result<(), Cause> {
    for (path, bytes) in contents {
        let place = workspace.source_path(path);
        let Some(bytes) = bytes else {
            workspace.remove_file(&place)?;
            continue;
        };
        workspace.write(&place, bytes)?;
        if bytes.starts_with(b"#!/") {
            let variables = [("FILE".to_owned(), place)].into();
            workspace.run(Script { text: r#"chmod +x "$FILE""#, variables, is_quiet: true, ..Script::default() })?;
        }
    }
    Ok(())
}
