//! Reads which tests hit which probes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::ProbeTarget;
use crate::reviewers::tests::runner::{self, SuiteRun, TestId};
use crate::workspace::Workspace;

/// Who ran some code.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reach {
    pub tests: BTreeSet<TestId>,
    /// On loading, in a suite's hook, or in a thread or process that cannot be traced to a test.
    pub outside_tests: bool,
}

impl Reach {
    pub fn is_run(&self) -> bool {
        self.outside_tests || !self.tests.is_empty()
    }
}

pub struct Coverage {
    /// Of the altered source, so it must not judge the tests.
    pub run: SuiteRun,
    /// For each probe, the labels that it was hit under: JSON for a test in Python or JavaScript, and the test binary,
    /// a tab and a name in Go and Rust.
    labels: HashMap<u32, BTreeSet<String>>,
    tests: HashMap<String, Vec<TestId>>,
    /// For each measured file, the probes of each line.
    pub(super) lines: BTreeMap<String, Vec<BTreeSet<u32>>>,
}

impl Coverage {
    /// `hits` has a probe, a tab and a label on each line.
    pub(super) fn new(run: SuiteRun, hits: &str, workspace: &Workspace) -> Self {
        let mut labels = HashMap::<u32, BTreeSet<String>>::new();
        let mut tests = HashMap::new();
        let index = TestIndex::of(&run, workspace);
        for (probe, label) in hits.lines().filter_map(|line| line.split_once('\t')) {
            let Ok(probe) = probe.parse() else { continue };
            labels.entry(probe).or_default().insert(label.to_owned());
            if !tests.contains_key(label) {
                tests.insert(label.to_owned(), index.tests_of(label, workspace));
            }
        }
        Self { run, labels, tests, lines: BTreeMap::new() }
    }

    /// `None` if the file was not measured, or nothing there can run.
    pub fn reach(&self, path: &str, line: u32) -> Option<Reach> {
        let probes = self.lines.get(path)?.get(line as usize).filter(|probes| !probes.is_empty())?;
        Some(self.reach_of_probes(probes.iter().copied()))
    }

    /// Who runs any of their lines.
    pub fn reach_of(&self, targets: &[ProbeTarget]) -> Reach {
        let mut probes = BTreeSet::new();
        for target in targets {
            let lines = (0..).zip(self.lines.get(&target.path).into_iter().flatten());
            probes.extend(lines.filter(|(line, _)| target.overlaps(*line, *line)).flat_map(|(_, on_line)| on_line));
        }
        self.reach_of_probes(probes)
    }

    pub fn reach_of_probes(&self, probes: impl IntoIterator<Item = u32>) -> Reach {
        let mut reach = Reach::default();
        for (_, tests) in probes.into_iter().flat_map(|probe| self.hits(probe)) {
            reach.tests.extend(tests.iter().cloned());
            reach.outside_tests |= tests.is_empty();
        }
        reach
    }

    /// Each label that the probe was hit under, with the tests that it names.
    pub fn hits(&self, probe: u32) -> impl Iterator<Item = (&str, &[TestId])> {
        let labels = self.labels.get(&probe);
        // A Go package runs whole before each of its tests runs alone, which says more.
        let is_told_better = move |label: &str| {
            let is_a_test_of_it = |other: &String| other.len() > label.len() && other.starts_with(label);
            is_whole_go_package(label) && labels.is_some_and(|labels| labels.iter().any(is_a_test_of_it))
        };
        let labels = labels.into_iter().flatten().filter(move |label| !is_told_better(label));
        labels.map(|label| (label.as_str(), &self.tests[label][..]))
    }

    pub fn is_hit(&self, probe: u32) -> bool {
        self.labels.contains_key(&probe)
    }
}

fn is_whole_go_package(label: &str) -> bool {
    label.starts_with('/') && label.ends_with('\t')
}

/// A run's tests, by what a label tells of them.
#[derive(Default)]
struct TestIndex<'a> {
    by_id: HashMap<TestId, Vec<&'a TestId>>,
    by_label: HashMap<String, Vec<&'a TestId>>,
}

impl<'a> TestIndex<'a> {
    fn of(run: &'a SuiteRun, workspace: &Workspace) -> Self {
        let mut index = Self::default();
        for id in run.tests.iter().map(|test| &test.id) {
            if id.file.ends_with("_test.go") {
                let path = workspace.source_path(&id.file);
                let folder = path.rsplit_once('/').unwrap_or_default().0;
                index.by_label.entry(format!("{folder}\t{}", id.names.join("/"))).or_default().push(id);
                continue;
            }
            let names = runner::without_number(&id.names).unwrap_or_else(|| id.names.clone());
            if id.file.ends_with(".rs") {
                index.by_label.entry(names.join("::")).or_default().push(id);
                continue;
            }
            if names != id.names {
                index.by_id.entry(TestId { file: id.file.clone(), names }).or_default().push(id);
            }
            index.by_id.entry(id.clone()).or_default().push(id);
        }
        index
    }

    fn tests_of(&self, label: &str, workspace: &Workspace) -> Vec<TestId> {
        let found = match serde_json::from_str::<TestId>(label) {
            Ok(id) => self.by_id.get(&runner::portable_id(&id, workspace)),
            Err(_) => self.by_label.get(label).or_else(|| self.by_label.get(label.split_once('\t')?.1)),
        };
        found.into_iter().flatten().map(|&id| id.clone()).collect()
    }
}
