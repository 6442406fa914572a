//! A change of new files, and toy reviewers, played through the real gate.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::review::change::{Change, ChangedFile, ChangedPath, Content, Manifest, Text};
use crate::review::conclusion::{Conclusion, Standing};
use crate::review::digest::digest;
use crate::review::finding::{Finding, Ignore, Severity};
use crate::review::outcome::{Cause, Outcome};
use crate::review::policy::{Policy, Reviewer, RulesConfig};
use crate::review::record::Record;
use crate::review::round::Round;
use crate::review::scope::Scope;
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
    /// Who started together in the last round, in order.
    pub waves: Vec<Vec<String>>,
}

/// It finds `BAD` (critical), `NIT` (info) and `BROKEN` (a failed test), unless it is named `blind`.
pub fn reviewer(name: &str) -> Reviewer {
    Reviewer { name: name.into(), rules: Some(RulesConfig::default()), ..Reviewer::default() }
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
        digest(&self.files, 40)
    }

    pub fn waive(&mut self, id: &str) -> &mut Self {
        self.waivers.push(Waiver { by: "lead".into(), finding: Some(id.into()), ..Waiver::default() });
        self
    }

    pub fn approve(&mut self) -> &mut Self {
        self.waivers.push(Waiver { by: "lead".into(), head: Some(self.head()), ..Waiver::default() });
        self
    }

    fn manifest(&self) -> Manifest {
        let changed = |(path, text): (&String, _)| ChangedPath {
            path: path.clone(),
            after: Some(digest(text, 40)),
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
            files: self.files.iter().map(changed).collect(),
            ..Manifest::default()
        };
        let change = Change { files: self.files.iter().map(file).collect() };
        Manifest { located: change.locate(&self.record.lines_to_locate(&manifest)), ..manifest }
    }

    fn review(&self, reviewer: &Reviewer) -> Outcome {
        if self.failing.contains(&reviewer.name) {
            return Outcome::failed(Cause::new("Crashed", "It crashed."));
        }
        let scope = Scope::of(reviewer, &self.policy.gate);
        let mut findings = Vec::new();
        for (path, text) in self.files.iter().filter(|(path, _)| scope.contains(path) && reviewer.name != "blind") {
            let lines: Vec<_> = text.lines().collect();
            for (number, line) in (1..).zip(&lines) {
                let found = |rule, severity| Finding::new(rule, severity, "found").on_line(path, number, &lines);
                let ignored = Some(Ignore { reason: "trust me".into(), added_by_change: true });
                findings.extend(match line.trim() {
                    "BAD" => Some(found("bad", Severity::Critical)),
                    "BAD ignore" => Some(Finding { ignored, ..found("bad", Severity::Critical) }),
                    "NIT" => Some(found("nit", Severity::Info)),
                    "BROKEN" => Some(Finding::new("test", Severity::Critical, "failed").keyed("a test")),
                    _ => None,
                });
            }
        }
        Outcome::complete(findings).sealed(&reviewer.name).capped(self.budget)
    }

    pub fn round(&mut self) -> Conclusion {
        let (manifest, mut outcomes) = (self.manifest(), BTreeMap::new());
        self.waves.clear();
        loop {
            let round = Round {
                policy: &self.policy,
                manifest: &manifest,
                record: &self.record,
                waivers: &self.waivers,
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
