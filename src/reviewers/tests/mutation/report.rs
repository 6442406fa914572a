//! Words untested lines and surviving mutants as findings, and the counts as notes.

use std::collections::BTreeMap;

use super::plan::MutationPlan;
use super::trials::MutantResult;
use super::{Mutant, arid};
use crate::review::change::Text;
use crate::review::policy::TestRule;
use crate::review::text::count;
use crate::reviewers::probes::sites::{is_field, is_function};
use crate::reviewers::probes::{Coverage, ProbedFile};
use crate::reviewers::syntax::Node;
use crate::reviewers::tests::findings::TestFindings;

/// Of each kind.
const MOST_IN_A_FILE: usize = 7;

pub struct MutationReport<'a, 'b> {
    pub findings: &'a mut TestFindings<'b>,
    pub notes: &'a mut Vec<String>,
}

impl MutationReport<'_, '_> {
    pub fn untested_lines(&mut self, file: &ProbedFile, change: &Text, coverage: &Coverage) {
        let lines: Vec<_> = file.text.lines().collect();
        for (first, last) in self.shown(untested_stretches(file, change, coverage), &file.path, TestRule::UntestedCode)
        {
            let message = match first == last {
                true => "no test runs this added line".to_owned(),
                false => format!("no test runs the added lines {first} to {last}"),
            };
            self.findings.add(TestRule::UntestedCode, message, |finding| finding.on_line(&file.path, first, &lines));
        }
    }

    pub fn survivors(&mut self, file: &ProbedFile, plan: &MutationPlan, fates: &BTreeMap<u32, MutantResult>) {
        let lines: Vec<_> = file.text.lines().collect();
        let survivors =
            fates.iter().filter(|(_, fate)| **fate == MutantResult::Survived).map(|(number, _)| &plan.mutants[number]);
        let own: Vec<&Mutant> = survivors.filter(|mutant| mutant.path == file.path).collect();
        for mutant in self.shown(own, &file.path, TestRule::UntestedChange) {
            self.findings.add(TestRule::UntestedChange, mutant.sentence.clone(), |finding| {
                let mut finding = finding.on_line(&mutant.path, mutant.line, &lines);
                finding.proof = Some(mutant.diff());
                finding
            });
        }
    }

    fn shown<T>(&mut self, mut all: Vec<T>, path: &str, rule: TestRule) -> Vec<T> {
        if all.len() > MOST_IN_A_FILE {
            self.notes.push(format!("{path} has {} more of `{}`", all.len() - MOST_IN_A_FILE, rule.id()));
            all.truncate(MOST_IN_A_FILE);
        }
        all
    }

    pub fn counts(&mut self, plan: &MutationPlan, fates: &BTreeMap<u32, MutantResult>, coverage: &Coverage) {
        let is_run = |(path, line): &&(String, u32)| coverage.reach(path, *line).is_some_and(|reach| reach.is_run());
        let eligible = plan.eligible.iter().filter(is_run).count();
        let with = |fate: MutantResult| fates.values().filter(|other| **other == fate).count();
        let (out_of_budget, untried) = (with(MutantResult::OutOfBudget), with(MutantResult::Untried));
        if eligible == 0 {
            return;
        }
        self.notes.push(format!(
            "mutation: {}, {}, {} killed, {} survived, {} left out",
            count(eligible, "eligible line"),
            count(fates.len(), "mutant"),
            with(MutantResult::Killed),
            with(MutantResult::Survived),
            out_of_budget + untried,
        ));
        if out_of_budget > 0 {
            self.notes.push(format!("the budget left out {}; raise `tests.budget`", count(out_of_budget, "mutant")));
        }
        if untried > 0 {
            self.notes.push(format!("the tests did not reach {} a second time", count(untried, "mutant")));
        }
    }
}

/// Whether the change adds anything to a function that could run, and not only comments, imports, types or tests.
pub fn has_added_statement(file: &ProbedFile, change: &Text) -> bool {
    let mut tokens = file.nodes().filter(|node| node.children().next().is_none() && !node.is_comment());
    tokens.any(|token| {
        let line = file.line_of(token.range().start);
        let is_in_a_body = |outer: Node| is_field(outer, "body") && outer.parent().is_some_and(is_function);
        change.adds(line, line) && token.lineage().any(is_in_a_body)
    })
}

/// The first and last line of each run of added statements that no test reaches. What runs on loading is left out.
fn untested_stretches(file: &ProbedFile, change: &Text, coverage: &Coverage) -> Vec<(u32, u32)> {
    let mut stretches: Vec<(u32, u32)> = Vec::new();
    let mut is_open = false;
    let mut last_run = 0;
    for probe in &file.probes {
        let code = file.code_of(probe);
        if coverage.is_hit(probe.number) {
            last_run = probe.line;
        }
        if probe.line == last_run || !change.adds(probe.line, probe.line) {
            is_open = false;
        } else if code.lineage().any(is_function) && !arid::is_unremarkable(code) {
            match stretches.last_mut().filter(|_| is_open) {
                Some((_, last)) => *last = probe.line,
                None => stretches.push((probe.line, probe.line)),
            }
            is_open = true;
        }
    }
    stretches
}
