//! A change of new files, and toy reviewers, played through the real gate.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::review::change::scope::Scope;
use crate::review::change::{Change, ChangedFile, ChangedPath, Commits, Content, Manifest, Text};
use crate::review::conclusion::{Conclusion, Standing};
use crate::review::digest::digest;
use crate::review::finding::failure::{COMMAND_FAILED, signature};
use crate::review::finding::{Finding, Ignore, NEW_CRASH, Severity};
use crate::review::ids::Digest;
use crate::review::outcome::{Cause, Outcome};
use crate::review::policy::{Policy, Reviewer, RuleLevel, RulesConfig};
use crate::review::reason::Reason;
use crate::review::record::Record;
use crate::review::record::terms::Terms;
use crate::review::round::Round;
use crate::review::waiver::Waiver;

#[derive(Default)]
pub struct History {
    pub policy: Policy,
    pub files: BTreeMap<String, String>,
    pub record: Record,
    pub waivers: Vec<Waiver>,
    pub failing: BTreeSet<String>,
    pub only: Vec<String>,
    pub budget: usize,
    pub now: Timestamp,
    pub already_merged: bool,
    pub terms: Terms,
    /// The file that a chosen base already holds, and that so leaves the change.
    pub in_base: Option<String>,
    /// Who started together in the last round, in order.
    pub waves: Vec<Vec<String>>,
}

/// Unless it is named `blind`, it finds lines that start with `BAD` (critical), `NIT` (info), `BROKEN` (a failed
/// test), `EXIT` (a failed command) and `DIFFERS` (a changed behavior). Each finding's message is the whole line.
pub fn reviewer(name: &str) -> Reviewer {
    Reviewer { name: name.into(), rules: Some(RulesConfig::default()), ..Reviewer::default() }
}

/// With any severities of its own, it only advises.
pub fn make_lax(reviewer: &mut Reviewer) {
    reviewer.rules.get_or_insert_default().severities.insert("bad".into(), RuleLevel::Info);
}

impl History {
    pub fn new(reviewers: Vec<Reviewer>) -> Self {
        Self { policy: Policy { reviewers, ..Policy::default() }, budget: 1 << 20, ..Self::default() }
    }

    pub fn write(&mut self, path: &str, text: &str) -> &mut Self {
        self.files.insert(path.into(), text.into());
        self
    }

    pub fn delete(&mut self, path: &str) -> &mut Self {
        self.files.remove(path);
        self
    }

    pub fn head(&self) -> String {
        digest(&self.files, 40).into()
    }

    /// As the command line does.
    pub fn waive(&mut self, id: &str) -> &mut Self {
        let typed = Waiver { by: "lead".into(), finding: Some(id.into()), ..Waiver::default() };
        self.waivers.extend(typed.aimed_at(&self.record, self.record.rounds.last().unwrap()));
        self
    }

    /// As one is written by hand, or was stored by 0.2.0.
    pub fn waive_by_id_alone(&mut self, id: &str) -> &mut Self {
        self.waivers.push(Waiver { by: "lead".into(), finding: Some(id.into()), ..Waiver::default() });
        self
    }

    /// The files of the change.
    pub fn changed(&self) -> impl Iterator<Item = (&String, &String)> {
        self.files.iter().filter(|(path, _)| self.in_base.as_ref() != Some(path))
    }

    pub fn approve(&mut self) -> &mut Self {
        self.waivers.push(Waiver { by: "lead".into(), head: Some(self.head()), ..Waiver::default() });
        self
    }

    fn manifest(&self) -> Manifest {
        let changed = |(path, text): (&String, _)| ChangedPath {
            path: path.clone(),
            after: Some(digest(text, 40).into()),
            ..ChangedPath::default()
        };
        let file = |(path, text): (&String, &String)| ChangedFile {
            path: path.clone(),
            old_path: None,
            content: Content::Text(Text::all_added(text)),
        };
        let manifest = Manifest {
            head: self.head(),
            already_merged: self.already_merged,
            commits: Commits { merge_base: digest(&self.in_base, 40).as_str().into(), ..Commits::default() },
            files: self.changed().map(changed).collect(),
            ..Manifest::default()
        };
        let change = Change { files: self.changed().map(file).collect() };
        Manifest { located: change.locate(&self.record.lines_to_locate(&manifest)), ..manifest }
    }

    fn review(&self, reviewer: &Reviewer) -> Outcome {
        if self.failing.contains(&reviewer.name) {
            return Outcome::failed(Cause::new(Reason::Crashed, "It crashed."));
        }
        let scope = Scope::of(reviewer, &self.policy.gate);
        let mut findings = Vec::new();
        for (path, text) in self.changed().filter(|(path, _)| scope.contains(path) && reviewer.name != "blind") {
            let lines: Vec<_> = text.lines().collect();
            for (number, line) in (1..).zip(&lines) {
                let line = line.trim();
                let critical = |rule| Finding::new(rule, Severity::Critical, line);
                let placed = |finding: Finding| finding.on_line(path, number, &lines);
                let ignore = Ignore { reason: "trust me".into(), added_by_change: line == "BAD ignore" };
                findings.extend(match line.split(' ').next() {
                    _ if line.starts_with("BAD ignore") => {
                        Some(Finding { ignored: Some(ignore), ..placed(critical("bad")) })
                    }
                    Some("BAD") => Some(placed(critical("bad"))),
                    Some("NIT") => Some(placed(Finding::new("nit", Severity::Info, line))),
                    Some("BROKEN") => Some(critical("test").keyed("a test")),
                    Some("EXIT") => Some(critical(COMMAND_FAILED).keyed(&signature(1, line))),
                    Some("DIFFERS") => {
                        Some(Finding { context: Digest::default(), ..placed(critical(NEW_CRASH)).keyed("f") })
                    }
                    _ => None,
                });
            }
        }
        if reviewer.rules.as_ref().is_some_and(|rules| !rules.severities.is_empty()) {
            findings.iter_mut().for_each(|finding| finding.severity = Severity::Info);
        }
        Outcome::complete(findings).sealed(&reviewer.name).capped(self.budget)
    }

    pub fn round(&mut self) -> Conclusion {
        let (manifest, mut outcomes) = (self.manifest(), BTreeMap::new());
        self.waves.clear();
        loop {
            let round = Round {
                policy: &self.policy,
                terms: &self.terms,
                added: None,
                manifest: &manifest,
                record: &self.record,
                waivers: &self.waivers,
                checks: None,
                outcomes: &outcomes,
                reused: &BTreeSet::new(),
                only: &self.only,
                own_edits: &[],
                run: "run",
                now: self.now,
            };
            let rows = round.next();
            if rows.iter().all(|row| row.outcome.is_settled()) {
                let (conclusion, record) = round.conclude();
                // Through storage, as after a restart.
                self.record =
                    serde_json::from_slice(&serde_json::to_vec(&record.fitted(self.budget)).unwrap()).unwrap();
                return conclusion;
            }
            let wave: Vec<_> =
                rows.into_iter().filter(|row| row.outcome == Standing::Running).map(|row| row.name).collect();
            assert!(!wave.is_empty(), "everyone waits and nobody runs");
            outcomes.extend(wave.iter().map(|name| (name.clone(), self.review(self.policy.reviewer(name).unwrap()))));
            self.waves.push(wave);
        }
    }
}
