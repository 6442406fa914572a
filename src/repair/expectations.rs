//! What a repair did to the tests. A repairer may edit them for a `tests` reviewer, but nobody certifies their own repair.

use std::collections::BTreeSet;

use crate::render::Report;
use crate::review::ids::FindingId;
use crate::review::outcome::Cause;
use crate::review::policy::TestRule;
use crate::review::reason::Reason;
use crate::review::text::some_of;
use crate::reviewers::tests::edits_the_tests;
use crate::source::{self, Lookup, Source};

/// The files in which the repairs so far changed or pinned what the tests expect.
#[derive(Default)]
pub struct Expectations(BTreeSet<String>);

impl Expectations {
    /// `paths` are the files that one repair edited.
    pub fn note_edits(&mut self, paths: &[String], before: &Source, after: &Source) -> source::Result<()> {
        for path in paths {
            let read = |source: &Source| source.look(&Lookup::Read { path: path.clone(), at_base: false });
            let [old, new] = [read(before)?, read(after)?].map(Result::ok);
            // An ignored file is on neither side of the review.
            let is_reviewed = |source: &Source| source.manifest().files.iter().any(|file| file.path == *path);
            if (is_reviewed(before) || is_reviewed(after)) && edits_the_tests(path, old.as_deref(), new.as_deref()) {
                self.0.insert(path.clone());
            }
        }
        Ok(())
    }

    /// For expectations in files that only the reviewer knows to be the tests' data.
    pub fn note_findings(&mut self, before: &Report, after: &Report) {
        let is_known = |id: &FindingId| before.conclusion.findings.iter().any(|finding| finding.id == *id);
        let changed = after.conclusion.findings.iter().filter(|it| TestRule::ExpectationChanged.is_open_in(it));
        let new = changed.filter(|finding| !is_known(&finding.id));
        self.0.extend(new.map(|finding| finding.file.clone().unwrap_or_else(|| finding.reviewer.clone())));
    }

    pub fn for_a_person(&self) -> Option<Cause> {
        let files = some_of(&Vec::from_iter(&self.0));
        let message = format!(
            "The repair changed what the tests expect ({files}). \
             Read those edits, and keep them or run `reviewrun fix --undo`."
        );
        (!self.0.is_empty()).then(|| Cause::new(Reason::RepairChangedTests, message))
    }
}
