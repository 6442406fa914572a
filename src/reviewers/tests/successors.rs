//! Finds what became of each of the base's tests: the same test, moved, renamed, or a row of the same table.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::definitions::{own_name, without_parameters};
use super::edits::TestEdits;
use super::listing::TestListing;
use super::runner::{TestId, TestResult, TestStatus};
use crate::review::change::Side;

/// Of two names, and of two texts, from 0 to 1. Tests in one file have much of their text in common.
const LIKE_NAME: f64 = 0.6;
const LIKE_TEXT: f64 = 0.8;

pub struct Successors<'a> {
    edits: &'a TestEdits,
    /// By the id of the base's test: the head's test of the same name, where it may have moved.
    same: BTreeMap<&'a TestId, &'a TestResult>,
    /// The head's tests that continue none of the base's by name, by file.
    new: BTreeMap<&'a str, Vec<&'a TestResult>>,
    /// The head's passing rows of each table, by its file and its name.
    rows: BTreeMap<(&'a str, Vec<String>), Vec<&'a TestResult>>,
}

impl<'a> Successors<'a> {
    pub fn of(base: &'a TestListing, head: &'a TestListing, edits: &'a TestEdits) -> Self {
        let mut same = BTreeMap::new();
        let mut gone = Vec::new();
        for test in base.tests.values() {
            let id = TestId { file: edits.path_at_head(&test.id.file).to_owned(), names: test.id.names.clone() };
            match head.tests.get(&id) {
                Some(successor) => _ = same.insert(&test.id, successor),
                None => gone.push(test),
            }
        }
        let continued: BTreeSet<_> = same.values().map(|test| &test.id).collect();
        let mut by_own_name = BTreeMap::<_, Vec<_>>::new();
        for test in head.tests.values().filter(|test| !continued.contains(&test.id)) {
            by_own_name.entry(own_name(&test.id)).or_default().push(test);
        }
        for test in gone {
            let Some(namesakes) = by_own_name.get_mut(own_name(&test.id)) else { continue };
            let likeness = |other: &TestResult| (other.id.names == test.id.names, other.id.file == test.id.file);
            if let Some(index) = (0..namesakes.len()).rev().max_by_key(|&index| likeness(namesakes[index])) {
                same.insert(&test.id, namesakes.remove(index));
            }
        }
        let mut new = BTreeMap::<_, Vec<_>>::new();
        for test in by_own_name.into_values().flatten() {
            new.entry(test.id.file.as_str()).or_default().push(test);
        }
        let mut rows = BTreeMap::<_, Vec<_>>::new();
        for test in head.with(TestStatus::Passed) {
            if let Some(table) = table_of(test, Side::Head, edits) {
                rows.entry((test.id.file.as_str(), table)).or_default().push(test);
            }
        }
        Self { edits, same, new, rows }
    }

    pub fn same(&self, old: &TestResult) -> Option<&'a TestResult> {
        self.same.get(&old.id).copied()
    }

    /// The new tests that pass in the file where the old one stood.
    pub fn new_beside(&self, old: &TestResult) -> impl Iterator<Item = &'a TestResult> {
        let beside = self.new.get(self.edits.path_at_head(&old.id.file)).into_iter().flatten().copied();
        beside.filter(|test| test.status == TestStatus::Passed)
    }

    /// The passing tests that may be the old one in a new form, the likeliest first.
    pub fn candidates(&self, old: &'a TestResult) -> Vec<&'a TestResult> {
        let same = self.same(old);
        if same.is_some_and(|same| same.status != TestStatus::Passed) {
            return Vec::new();
        }
        let mut candidates = Vec::from_iter(same);
        let mut rows = self.rows_of_its_table(old).to_vec();
        rows.sort_by_cached_key(|row| Reverse(name_likeness(old, row).to_bits()));
        candidates.extend(rows);
        if same.is_none() {
            candidates.extend(self.new_candidates(old));
        }
        candidates
    }

    /// The new tests that pass and are like the old one, the likest first.
    pub fn new_candidates(&self, old: &TestResult) -> Vec<&'a TestResult> {
        let new = self.new.values().flatten().filter(|new| new.status == TestStatus::Passed);
        let mut like: Vec<_> = new.filter_map(|&new| Some((self.likeness(old, new)?, new))).collect();
        like.sort_by(|a, b| b.0.total_cmp(&a.0));
        like.into_iter().map(|(_, new)| new).collect()
    }

    /// A row's name holds its values or its position, so any row may continue it.
    pub fn rows_of_its_table(&self, old: &'a TestResult) -> &[&'a TestResult] {
        let file = self.edits.path_at_head(&old.id.file);
        let rows = table_of(old, Side::Base, self.edits).and_then(|table| self.rows.get(&(file, table)));
        rows.map_or(&[], Vec::as_slice)
    }

    /// `None` unless the name is alike in the same file, or the text is alike anywhere.
    fn likeness(&self, old: &TestResult, new: &TestResult) -> Option<f64> {
        let is_beside = self.edits.path_at_head(&old.id.file) == new.id.file;
        let by_name = if is_beside { name_likeness(old, new) } else { 0.0 };
        let by_text = match (self.edits.form(Side::Base, old), self.edits.form(Side::Head, new)) {
            (Some(old), Some(new)) => strsim::sorensen_dice(old.text(), new.text()),
            _ => 0.0,
        };
        (by_name >= LIKE_NAME || by_text >= LIKE_TEXT).then_some(by_name + by_text)
    }
}

/// What the rows of a table share. `None` for a test that stands alone.
fn table_of(test: &TestResult, side: Side, edits: &TestEdits) -> Option<Vec<String>> {
    let (own, outer) = test.id.names.split_last()?;
    let written = match edits.form(side, test) {
        Some(form) => form.definition.name.as_str(),
        None => without_parameters(own),
    };
    (written != own).then(|| [outer, &[written.to_owned()]].concat())
}

fn name_likeness(old: &TestResult, new: &TestResult) -> f64 {
    let telling = |test: &TestResult| own_name(&test.id).to_lowercase().trim_start_matches("test").replace('_', " ");
    strsim::sorensen_dice(&telling(old), &telling(new))
}
