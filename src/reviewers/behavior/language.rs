//! What the search needs of a language. Each has a folder beside this file.

use serde::Deserialize;

use super::go::Go;
use super::javascript::JavaScript;
use super::python::Python;
use super::rust::Rust;
use super::stage::Stage;
use super::value::{Case, Value};
use crate::review::change::Side;
use crate::review::outcome::Cause;

pub static ALL: [&dyn BehaviorLanguage; 4] = [&Python, &JavaScript, &Go, &Rust];

pub trait BehaviorLanguage: Sync {
    /// Whether this is one of its source files.
    fn reads(&self, path: &str) -> bool;

    /// Finds the first inputs, and gets both sides ready to run them. The head's files are in place, with probes.
    ///
    /// The cause `NotLoaded` says that a side cannot be loaded or built.
    fn open(&self, stage: &mut Stage) -> Result<(Box<dyn BehaviorSession>, Vec<Seed>), Cause>;
}

/// One change, ready to be run on both sides.
pub trait BehaviorSession {
    /// Answers the first cases in their order, and at least one. It may stop early, as after a hang.
    fn run(&mut self, stage: &mut Stage, side: Side, cases: &[&Case]) -> Result<Vec<CaseResult>, Cause>;

    /// Forgets what earlier cases left behind, such as a module's state.
    fn restart(&mut self, _stage: &mut Stage) -> Result<(), Cause> {
        Ok(())
    }

    /// Makes the project's tests fit to run beside ours on that side, whose files are in place.
    fn mend_tests(&self, _stage: &mut Stage, _side: Side) -> Result<(), Cause> {
        Ok(())
    }

    /// What it had to leave out.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }

    /// `way` leads to the part of the result that differs, and is empty if no part does.
    fn trigger(&self, case: &Case, way: &str) -> Trigger;

    /// A value as code or, where it has no literal, as near to that as it can be shown.
    fn literal(&self, value: &Value) -> String;

    /// The way from a value to a part of it. `None` if a test cannot get that part.
    fn way(&self, whole: &Value, part: &ValuePart) -> Option<String>;

    /// A test of the claim, for the files of `side`, which are in place.
    fn test(&self, stage: &mut Stage, side: Side, claim: &Assertion) -> Result<GeneratedTest, Cause>;
}

/// A first input.
#[derive(Clone, Debug)]
pub struct Seed {
    pub case: Case,
    /// The file of tests that it comes from or that suits it, from the repository's root. It may be empty.
    pub file: String,
    pub origin: SeedOrigin,
    /// The head's probes that it hits, if they are known without running it.
    pub probes: Option<Vec<u32>>,
}

/// What vouches for the types of a seed's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SeedOrigin {
    Test,
    /// Documentation, type hints or defaults.
    Hint,
    /// Nothing. Of the guesses for one function, only that on which the base answers best is kept.
    Guess,
}

/// What one side did with one case.
#[derive(Clone, Debug, Default)]
pub struct CaseResult {
    /// An [`CallEnding`] in JSON. Most answers equal the other side's, and are never parsed.
    pub ending: String,
    pub probes: Vec<u32>,
    /// The processor time that it took.
    pub micros: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CallEnding {
    Returned(Value),
    /// `deliberate` if the code meant to refuse the input, as with `raise`.
    Raised {
        kind: String,
        message: String,
        deliberate: bool,
    },
    /// Its processor time or its memory ran out.
    Hang,
    /// The process ended.
    Died,
    /// The values do not fit their types, or something that the case needs is missing. It counts for nothing.
    #[default]
    Unfit,
}

/// As much of a case as shows its difference.
pub struct Trigger {
    /// The call that gives it.
    pub name: String,
    pub code: String,
}

/// A part of a plain value.
#[derive(Clone, Debug, PartialEq)]
pub enum ValuePart {
    Index(usize),
    Key(Value),
    Length,
    /// Of a text, in characters.
    Slice(usize, usize),
}

/// What a test should say about a case.
pub struct Assertion<'a> {
    /// The test's name, in snake case. It is unique, and the runner's name for the test must hold it.
    pub name: String,
    pub case: &'a Case,
    /// That of the seed that the case descends from.
    pub file: &'a str,
    pub expected: Expected,
    /// Whether it hangs on the other side, so that the test needs a time limit.
    pub may_hang: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expected {
    /// The part of the result that `way` leads to is this plain value.
    Part {
        way: String,
        value: Value,
    },
    Returns,
    /// An error of this kind.
    Raises(String),
}

/// What to add at the end of a file of tests, which need not exist.
#[derive(Clone, Debug, Default)]
pub struct GeneratedTest {
    /// From the repository's root.
    pub path: String,
    /// Imports and the like. When several tests are added at once, each of these is written once, before them all.
    pub preamble: Vec<String>,
    pub code: String,
    /// The script that runs it, if the project's own does not. Its exit code then tells whether the test passes.
    pub command: Option<String>,
}

impl CaseResult {
    pub fn of(ending: &str) -> Self {
        Self { ending: ending.to_owned(), ..Self::default() }
    }

    /// Reads a line of `probes`, `micros` and `ending`, with tabs between them and commas between the probes.
    pub fn parse(line: &str) -> Option<Self> {
        let (probes, rest) = line.split_once('\t')?;
        let (micros, ending) = rest.split_once('\t')?;
        let probes = probes.split(',').filter_map(|probe| probe.parse().ok()).collect();
        Some(Self { ending: ending.to_owned(), probes, micros: micros.parse().unwrap_or(u32::MAX) })
    }

    pub fn ending(&self) -> CallEnding {
        serde_json::from_str(&self.ending).unwrap_or_default()
    }

    pub fn has_returned(&self) -> bool {
        self.ending.starts_with("{\"returned\"")
    }
}
