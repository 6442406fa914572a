//! What Python and JavaScript share. Their tests' calls are recorded as they run, and a case is sent to a worker as code.

mod examples;
pub mod hinted;
mod hints;
pub mod outline;
pub mod program;
pub mod recording;
pub mod worker;

use self::program::{Program, Spelling};
use self::worker::ScriptWorker;
use super::language::{Assertion, BehaviorSession, CaseResult, Expected, GeneratedTest, Trigger, ValuePart};
use super::sides::BySide;
use super::stage::Stage;
use super::value::{Case, Value};
use crate::review::change::Side;
use crate::review::outcome::Cause;

/// What tells one of the two from the other.
pub trait ScriptDialect {
    fn spelling(&self) -> &'static dyn Spelling;

    /// Starts a worker on the files that are in place.
    fn start(&mut self, stage: &mut Stage, worker: &ScriptWorker) -> Result<(), Cause>;

    /// The line that the worker reads.
    fn request(&self, program: &Program) -> String;

    fn way(&self, whole: &Value, part: &ValuePart) -> String;

    fn test(
        &self,
        stage: &mut Stage,
        claim: &Assertion,
        program: &Program,
        check: &TestEnding,
    ) -> Result<GeneratedTest, Cause>;
}

/// How a test ends, after its program's statements.
pub enum TestEnding<'a> {
    Equal { code: String, value: &'a Value },
    Returns,
    Raises(&'a str),
}

pub struct ScriptSession<D> {
    dialect: D,
    workers: BySide<Option<ScriptWorker>>,
    started: usize,
}

impl<D: ScriptDialect> ScriptSession<D> {
    pub fn new(dialect: D) -> Self {
        Self { dialect, workers: BySide::default(), started: 0 }
    }
}

impl<D: ScriptDialect> BehaviorSession for ScriptSession<D> {
    fn run(&mut self, stage: &mut Stage, side: Side, cases: &[&Case]) -> Result<Vec<CaseResult>, Cause> {
        // A module may be imported at any call, so the side's files stay in place while it runs.
        stage.put(side)?;
        let worker = match self.workers[side].take() {
            Some(worker) => worker,
            None => {
                self.started += 1;
                let worker = ScriptWorker::new(stage, side, self.started);
                self.dialect.start(stage, &worker)?;
                worker
            }
        };
        let request = |case: &&Case| self.dialect.request(&Program::of(self.dialect.spelling(), case, true));
        let (answers, is_alive) = worker.ask(stage, &cases.iter().map(request).collect::<Vec<_>>())?;
        match is_alive {
            true => self.workers[side] = Some(worker),
            false => self.restart(stage)?,
        }
        Ok(answers)
    }

    fn restart(&mut self, stage: &mut Stage) -> Result<(), Cause> {
        self.workers = BySide::default();
        stage.workspace.kill_others()
    }

    fn trigger(&self, case: &Case, _way: &str) -> Trigger {
        let Program { statements, call, .. } = Program::of(self.dialect.spelling(), case, false);
        let steps = statements.iter().chain([&call]).map(|step| step.trim_end_matches(';'));
        let separator = if statements.iter().any(|step| step.contains('\n')) { "\n" } else { "; " };
        Trigger { name: case.name().to_owned(), code: steps.collect::<Vec<_>>().join(separator) }
    }

    fn literal(&self, value: &Value) -> String {
        program::literal(self.dialect.spelling(), value)
    }

    fn way(&self, whole: &Value, part: &ValuePart) -> Option<String> {
        Some(self.dialect.way(whole, part))
    }

    fn test(&self, stage: &mut Stage, _: Side, claim: &Assertion) -> Result<GeneratedTest, Cause> {
        let is_of_an_argument = matches!(&claim.expected, Expected::Part { way, .. } if way.contains("given"));
        let mut program = Program::of(self.dialect.spelling(), claim.case, is_of_an_argument);
        let check = match &claim.expected {
            Expected::Part { way, value } if way == "result" => TestEnding::Equal { code: program.call.clone(), value },
            Expected::Part { way, value } => {
                let call = match way.contains("result") {
                    true => self.dialect.spelling().binding("result", &program.call),
                    false => self.dialect.spelling().statement(&program.call),
                };
                program.statements.push(call);
                TestEnding::Equal { code: way.clone(), value }
            }
            Expected::Returns => TestEnding::Returns,
            Expected::Raises(kind) => TestEnding::Raises(kind),
        };
        self.dialect.test(stage, claim, &program, &check)
    }
}

/// Each line, those inside a statement too, behind the indentation.
pub fn indented(statements: &[String], indentation: &str) -> String {
    let lines = statements.iter().flat_map(|statement| statement.lines());
    lines.map(|line| format!("{}\n", format!("{indentation}{line}").trim_end())).collect()
}
