//! Spends the budget on a change's edits, one module at a time, and sums up what came of it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Probe;
use super::compare::Difference;
use super::module::Module;
use super::plan::{Edit, File, Target};
use super::proof::Proof;
use super::search::{Search, Verdict};
use super::seeds::Seeds;
use super::sides::Sides;
use super::worker::unless_fatal;
use crate::review::digest::digest;
use crate::review::failure::CHANGED_BEHAVIOR;
use crate::review::finding::{Finding, NEW_CRASH, NEW_HANG, Severity};
use crate::review::mask::quotes;
use crate::review::outcome::{Cause, Outcome};
use crate::review::policy::Block;
use crate::review::text::{count, some_of};
use crate::workspace::Workspace;

const MOST_CALLERS: usize = 8;

pub struct Survey<'a> {
    probe: &'a Probe<'a>,
    end: Instant,
    edits_left: usize,
    findings: Vec<Finding>,
    /// How many functions were compared, and on how many inputs those that agree were.
    compared: (usize, usize),
    unsteady: Vec<String>,
    uncalled: Vec<String>,
    out_of_time: Vec<String>,
    /// Files that could not be compared at all, with the reason.
    unread: Vec<String>,
}

impl<'a> Survey<'a> {
    pub fn new(probe: &'a Probe, edits: usize, unread: Vec<String>) -> Self {
        let (findings, unsteady, uncalled, out_of_time) = Default::default();
        let end = Instant::now() + probe.budget;
        Self { probe, end, edits_left: edits, findings, compared: (0, 0), unsteady, uncalled, out_of_time, unread }
    }

    pub fn module(&mut self, workspace: &mut Workspace, module: &Module, seeds: &Seeds) -> Result<(), Cause> {
        let edits = self.probe.edits(module.file);
        let left_after = self.edits_left - edits.len();
        if Instant::now() >= self.end {
            self.out_of_time.push(module.file.path.to_owned());
        } else if let Err(cause) = Sides::load(workspace, module).and_then(|sides| self.edits(sides, seeds, &edits)) {
            self.unread.push(format!("{} ({cause})", module.file.path));
            unless_fatal(cause)?;
        }
        self.edits_left = left_after;
        Ok(())
    }

    fn edits(&mut self, mut sides: Sides, seeds: &Seeds, edits: &[Edit]) -> Result<(), Cause> {
        let mut verdicts = BTreeMap::new();
        for (index, edit) in edits.iter().enumerate() {
            let label = format!("{} in {}", name_of(edit), seeds.file.path);
            let mut callers = edit.callers.clone();
            callers.sort_by_key(|caller| !seeds.recorded.contains_key(&caller.unit.name));
            callers.truncate(MOST_CALLERS);
            let (mut is_reached, mut why) = (false, "no function that both sides can call leads to it".to_owned());
            let end = Instant::now() + self.time_left() / self.edits_left.max(1) as u32;
            self.edits_left -= 1;
            for (turn, target) in edit.itself.iter().chain(&callers).enumerate() {
                let name = &target.unit.name;
                if !verdicts.contains_key(name) {
                    // Each edit gets one try while there is time, and the first even if loading took it all.
                    if self.time_left().is_zero() && (index, turn) != (0, 0) || is_reached && Instant::now() >= end {
                        self.out_of_time.extend((!is_reached).then(|| label.clone()));
                        is_reached = true;
                        break;
                    }
                    let share = if edit.shows_all && turn == 0 { 1 } else { 2 };
                    let time = end.saturating_duration_since(Instant::now()) / share;
                    let verdict = Search::run(&mut sides, *target, seeds, self.probe.seed, time)?;
                    self.count(&verdict, seeds.file, edit, target);
                    verdicts.insert(name.clone(), verdict);
                }
                match &verdicts[name] {
                    Verdict::Uncalled(reason) if turn == 0 => why.clone_from(reason),
                    Verdict::Uncalled(_) => {}
                    verdict => {
                        is_reached = true;
                        let is_settled = edit.shows_all && edit.itself.is_some() && turn == 0;
                        if is_settled || matches!(verdict, Verdict::Differs(_)) {
                            break;
                        }
                    }
                }
            }
            self.uncalled.extend((!is_reached && edit.must_be_reached).then(|| format!("{label}: {why}")));
        }
        Ok(())
    }

    fn time_left(&self) -> Duration {
        self.end.saturating_duration_since(Instant::now())
    }

    fn count(&mut self, verdict: &Verdict, file: &File, edit: &Edit, target: &Target) {
        match verdict {
            Verdict::Uncalled(_) => return,
            Verdict::Differs(proof) => self.findings.push(finding(proof, file, edit, target, self.probe.block)),
            Verdict::Agrees(inputs, is_unsteady) => {
                self.compared.1 += inputs;
                self.unsteady.extend(is_unsteady.then(|| target.unit.name.clone()));
            }
        }
        self.compared.0 += 1;
    }

    /// `failure` is that of the tests.
    pub fn outcome(self, failure: Option<Cause>) -> Outcome {
        let listed = |reason, names: &[String], what: &str, remedy: &str| {
            (!names.is_empty()).then(|| Cause::new(reason, format!("{what} {}; {remedy}", some_of(names))))
        };
        let (functions, inputs) = self.compared;
        let never_ran = if functions == 0 { &self.uncalled[..] } else { &[] };
        let shortfalls = [
            failure,
            listed("NotLoaded", &self.unread, "it could not compare", "check `workspace.setup`, or narrow `paths`"),
            listed("OutOfBudget", &self.out_of_time, "its time ran out before", "raise `behavior.budget`"),
            listed("NothingCalled", never_ran, "it could call no changed function:", "add a test or type hints"),
        ];
        let mut shortfalls = shortfalls.into_iter().flatten();
        let mut outcome = match shortfalls.next() {
            None => Outcome::complete(self.findings),
            Some(cause) if functions == 0 => Outcome::failed(cause),
            Some(cause) => Outcome::partial(self.findings, cause),
        };
        outcome.notes.extend(shortfalls.map(|cause| cause.message));
        let agreeing = functions - outcome.findings.len();
        let agreed = format!("saw no difference in {} on {}", count(agreeing, "function"), count(inputs, "input"));
        outcome.notes.extend((agreeing > 0).then_some(agreed));
        let dropped = format!("left out differences in {} that did not repeat", some_of(&self.unsteady));
        outcome.notes.extend((!self.unsteady.is_empty()).then_some(dropped));
        outcome.notes.extend(self.uncalled.iter().filter(|_| functions > 0).map(|it| format!("could not call {it}")));
        outcome
    }
}

fn name_of(edit: &Edit) -> String {
    match edit.unit.name.as_str() {
        "" => "the top-level code".to_owned(),
        name if name.contains("import") && name.contains(' ') || name.contains(['{', '\n']) => "an import".to_owned(),
        name => format!("`{name}`"),
    }
}

/// Its identity is the function that differs, whichever input shows it and whichever line was edited.
fn finding(proof: &Proof, file: &File, edit: &Edit, target: &Target, block: Block) -> Finding {
    let (rule, what) = match &proof.difference {
        Difference::Crash => (NEW_CRASH, "crashes on an input that it handled before"),
        Difference::Hang => (NEW_HANG, "hangs on an input that it handled before"),
        Difference::Result(_) => (CHANGED_BEHAVIOR, "gives another result than before"),
        Difference::Refuses => (CHANGED_BEHAVIOR, "refuses an input that it took before"),
        Difference::Accepts(_) => (CHANGED_BEHAVIOR, "no longer raises the error that it did"),
        Difference::Argument(..) => (CHANGED_BEHAVIOR, "leaves an object in another state than before"),
    };
    let blocks = block == Block::All || block == Block::Crashes && rule != CHANGED_BEHAVIOR;
    let name = &target.unit.name;
    let through =
        if *name == edit.unit.name { String::new() } else { format!(", after a change to {}", name_of(edit)) };
    let severity = if blocks { Severity::Critical } else { Severity::Warning };
    let finding = Finding::new(rule, severity, format!("`{name}` {what}{through}"));
    let lines: Vec<_> = file.content.text.lines().collect();
    Finding {
        quote: edit.line.and_then(|line| quotes(&file.content.text).into_iter().nth(line as usize - 1)),
        trigger: Some(proof.trigger.clone()),
        consequence: Some(proof.consequence.clone()),
        proof: Some(proof.test.clone()),
        // Only one difference is shown, so a waiver must lapse with an edit that could add another behind it.
        context: digest(&(&edit.unit.tokens, &target.unit.tokens), 8),
        ..finding.on_line(file.path, edit.line.unwrap_or(0), &lines).keyed(name)
    }
}
