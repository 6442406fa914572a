//! The search in a language that must be compiled.
//!
//! Each test is unrolled into a [`trace`], and cut into [`scenario`]s that assert nothing. A worker holds them all, and
//! reads their plain values when it runs, so each side is compiled once. A proof is a scenario with its values filled in.

mod build;
mod choice;
mod code;
mod files;
mod pinned;
mod scenario;
mod seeds;
mod trace;
mod worker;

use std::collections::{BTreeMap, BTreeSet};

use self::build::Built;
pub use self::build::WorkerSource;
pub use self::code::{Code, Hook, HookKind, Variable, VariableSource};
pub use self::files::{
    ParsedFile, changed_paths, files_under, folder_of, join, nearest_with, quoted, read_plain, script_options,
};
pub use self::pinned::Pinned;
pub use self::scenario::{Scenario, ScenarioStep};
use self::seeds::ScenarioShape;
pub use self::trace::{HELPER_DEPTH, Trace, TraceScope, TracedName};
use self::worker::{CompiledWorker, run_request};
use super::language::{
    Assertion, BehaviorSession, CallEnding, CaseResult, Expected, GeneratedTest, Seed, SeedOrigin, Trigger, ValuePart,
};
use super::stage::Stage;
use super::value::{Case, Value};
use crate::review::change::Side;
use crate::review::languages;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;

/// A worker adds this to a step's name, for whether the test's own code got through that step.
pub const SUCCEEDS: &str = " succeeds";

pub type IsTested<'a> = &'a dyn Fn(&str) -> bool;

pub trait Toolchain: Sync {
    /// The files that may hold tests of this source file's package.
    fn tests_near(&self, stage: &mut Stage, source: &str) -> Result<Vec<String>, Cause>;

    /// The scenarios of the head's tests in these files.
    fn hosts(&self, stage: &mut Stage, tests: &BTreeSet<String>) -> Result<Vec<Host>, Cause>;

    /// Calls of a changed file's public functions, but for those that `is_tested` names.
    fn direct(&self, stage: &mut Stage, source: &str, is_tested: IsTested) -> Result<Option<Host>, Cause>;

    /// Gives a side's source files the tests that the head has inside them.
    fn put_tests(&self, _side: Side, _stage: &mut Stage) -> Result<(), Cause> {
        Ok(())
    }

    /// A value of the type that a worker named. An empty `kind` leaves the type open.
    fn literal(&self, kind: &str, value: &Value) -> String;
}

/// A file or a module of tests. It hosts a worker, which can name all that those tests can.
pub struct Host {
    pub file: String,
    pub origin: SeedOrigin,
    pub scenarios: Vec<Scenario>,
    pub dialect: Box<dyn CompiledDialect>,
}

/// How one host's code is written, built and run. `number` tells it from the other hosts.
pub trait CompiledDialect {
    /// Where its test binary is built and runs, from the repository's root.
    fn folder(&self) -> &str;

    /// Writes that binary to `$BINARY`. Hosts with the same folder and script share it.
    fn build_script(&self) -> String;

    /// What makes the binary run this host's worker.
    fn arguments(&self, number: usize) -> String;

    fn worker_path(&self, number: usize) -> String;

    /// `left_out` names the optional parts that did not compile.
    fn worker(&self, number: usize, scenarios: &[Scenario], left_out: &BTreeSet<String>) -> WorkerSource;

    /// Makes the other edits that its worker needs.
    fn attach(&self, number: usize, stage: &mut Stage) -> Result<(), Cause>;

    /// The steps on which the observation depends. `None` if it names no variable.
    fn steps_behind<'a>(&self, pinned: &'a Pinned, way: &str) -> Option<Vec<&'a ScenarioStep>>;

    fn statement(&self, pinned: &Pinned, step: &ScenarioStep) -> String;

    fn test(&self, pinned: &Pinned, claim: &Assertion) -> GeneratedTest;
}

impl Host {
    fn steps(&self) -> usize {
        self.scenarios.iter().map(|scenario| scenario.steps.len()).sum()
    }
}

pub fn open(
    stage: &mut Stage,
    toolchain: &'static dyn Toolchain,
) -> Result<(Box<dyn BehaviorSession>, Vec<Seed>), Cause> {
    let mut hosts = choice::hosts(stage, toolchain)?;
    let built = build::both_sides(stage, toolchain, &mut hosts)?;
    if !built.failures.is_empty() {
        // This also has the suite checked, in case the head does not compile either.
        let is_tested = stage.tests_that_reach()?.is_run();
        // The author cannot repair the base, and a package that no test runs may not be meant to build here.
        if let Some(failure) = built.failures.iter().find(|failure| failure.side == Side::Head && is_tested) {
            return Err(Cause::new(Reason::NotLoaded, failure.to_string()));
        }
    }
    stage.put(Side::Head)?;
    let mut session = Compiled { toolchain, hosts, built, shapes: Vec::new() };
    let mut shapes = Vec::new();
    let mut seeds = Vec::new();
    for number in 0..session.hosts.len() {
        seeds.extend(seeds::gather(stage, &session.worker(number), &mut shapes)?);
    }
    session.shapes = shapes;
    Ok((Box::new(session), seeds))
}

struct Compiled {
    toolchain: &'static dyn Toolchain,
    hosts: Vec<Host>,
    built: Built,
    shapes: Vec<ScenarioShape>,
}

impl Compiled {
    fn worker(&self, number: usize) -> CompiledWorker<'_> {
        CompiledWorker { host: &self.hosts[number], number, binary: self.built.binary_of[number] }
    }

    fn shape(&self, case: &Case) -> &ScenarioShape {
        &self.shapes[case.key().parse::<usize>().expect("a case's key is its shape's index")]
    }

    fn answer(&self, stage: &mut Stage, side: Side, cases: &[&Case]) -> Result<Vec<CaseResult>, Cause> {
        let mut by_host = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
        for (index, case) in cases.iter().enumerate() {
            let shape = self.shape(case);
            let values = shape.holes.iter().map(|hole| hole.hook).zip(case.values());
            let (indices, requests) = by_host.entry(shape.host).or_default();
            indices.push(index);
            requests.push(run_request(shape.scenario, shape.row, values));
        }
        let mut answers = vec![None; cases.len()];
        for (host, (indices, requests)) in by_host {
            for (index, answer) in indices.into_iter().zip(self.worker(host).ask(stage, side, &requests)?) {
                answers[index] = Some(answer);
            }
        }
        Ok(answers.into_iter().map_while(|answer| answer).collect())
    }

    fn pinned(&self, case: &Case) -> (&dyn CompiledDialect, Pinned<'_>) {
        let shape = self.shape(case);
        let host = &self.hosts[shape.host];
        let holes = shape.holes.iter().zip(case.values());
        let literals = holes.map(|(hole, value)| (hole.hook, self.toolchain.literal(&hole.kind, value))).collect();
        (
            &*host.dialect,
            Pinned { scenario: &host.scenarios[shape.scenario], literals, rows: &shape.rows, stops_at: None },
        )
    }
}

impl BehaviorSession for Compiled {
    fn run(&mut self, stage: &mut Stage, side: Side, cases: &[&Case]) -> Result<Vec<CaseResult>, Cause> {
        self.answer(stage, side, cases)
    }

    fn mend_tests(&self, stage: &mut Stage, side: Side) -> Result<(), Cause> {
        for errors in self.built.base_errors.iter().filter(|_| side == Side::Base) {
            // Inside a source file, the base now has its own tests again.
            let in_test_files: Vec<_> =
                errors.iter().filter(|error| languages::is_test(&error.file)).cloned().collect();
            build::prune_tests(stage, &in_test_files)?;
        }
        Ok(())
    }

    fn notes(&self) -> Vec<String> {
        self.built.failures.iter().map(ToString::to_string).collect()
    }

    fn trigger(&self, case: &Case, way: &str) -> Trigger {
        let (dialect, pinned) = self.pinned(case);
        let steps = dialect.steps_behind(&pinned, way).unwrap_or_else(|| pinned.live_steps());
        let name = steps.iter().rev().find_map(|step| step.callee.as_deref()).unwrap_or(case.name()).to_owned();
        let statements: Vec<_> = steps.into_iter().map(|step| dialect.statement(&pinned, step)).collect();
        Trigger { name, code: statements.join("; ").lines().map(str::trim).collect::<Vec<_>>().join(" ") }
    }

    fn literal(&self, value: &Value) -> String {
        self.toolchain.literal("", value)
    }

    fn way(&self, _whole: &Value, _part: &ValuePart) -> Option<String> {
        None
    }

    fn test(&self, stage: &mut Stage, _side: Side, claim: &Assertion) -> Result<GeneratedTest, Cause> {
        let (dialect, mut pinned) = self.pinned(claim.case);
        if claim.expected == Expected::Returns && !claim.may_hang {
            pinned.stops_at = self.answer(stage, Side::Base, &[claim.case])?.first().and_then(failed_step);
        }
        Ok(dialect.test(&pinned, claim))
    }
}

fn failed_step(answer: &CaseResult) -> Option<String> {
    let CallEnding::Returned(Value::Object(_, parts)) = answer.ending() else { return None };
    let (way, _) = parts.last().filter(|(_, value)| *value == Value::Bool(false))?;
    way.strip_suffix(SUCCEEDS).map(str::to_owned)
}

pub fn identifiers(code: &str) -> impl Iterator<Item = &str> {
    code.split(|character: char| !character.is_alphanumeric() && character != '_').filter(|word| !word.is_empty())
}

/// The variable that an observation is about, and the index of the step that binds it.
pub fn first_variable<'a>(scenario: &'a Scenario, way: &str) -> Option<(usize, &'a Variable)> {
    // A format comes before the variable.
    let after_format = way.rsplit('"').next().unwrap_or(way);
    identifiers(after_format).find_map(|name| scenario.variable(name))
}
