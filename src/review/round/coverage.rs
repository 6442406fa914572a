//! The changed files that the policy's reviewers leave unchecked, however well they work.

use super::Round;
use super::ledger::Ledger;
use crate::review::change::ChangedPath;
use crate::review::change::scope::Patterns;
use crate::review::conclusion::{NOT_CHECKED, ReviewerRow, Standing};
use crate::review::languages::{self, Language};
use crate::review::policy::Reviewer;
use crate::review::search::is_among;
use crate::review::text::some_of;

/// The languages that `rules` parses, whole or in script blocks.
const PARSED_BY_RULES: &str = "javascript typescript python go rust java vue svelte html";
/// The extensions of the files that `behavior` can load.
const LOADED_BY_BEHAVIOR: &str = "py js mjs cjs jsx ts tsx mts cts go rs";

impl Round<'_> {
    /// If no required reviewer covers any file: those that `ignorePaths` does not name.
    pub(super) fn wholly_unreviewed(&self, ledger: &Ledger) -> Vec<String> {
        let files = &self.manifest.files;
        let covers_one = |reviewer: &Reviewer| files.iter().any(|file| ledger.scopes[&*reviewer.name].covers(file));
        if self.policy.reviewers.iter().any(|reviewer| reviewer.is_required() && covers_one(reviewer)) {
            return Vec::new();
        }
        let ignored = Patterns::new(&self.policy.gate.ignore_paths).unwrap_or_default();
        let is_ignored = |file: &ChangedPath| ignored.matches(&file.path) && ignored.matches(file.origin());
        files.iter().filter(|file| !is_ignored(file)).map(|file| file.path.clone()).collect()
    }

    /// A sentence for each reviewer that was given code in a language that it cannot read.
    pub(super) fn not_checked(&self, ledger: &Ledger, rows: &[ReviewerRow]) -> Vec<String> {
        let mut sentences = Vec::new();
        for (reviewer, row) in self.policy.reviewers.iter().zip(rows) {
            let scope = &ledger.scopes[&*reviewer.name];
            let given = self.manifest.files.iter().filter(|file| !file.is_deleted() && scope.covers(file));
            let unread: Vec<_> = given.map(|file| &file.path).filter(|path| cannot_read(reviewer, path)).collect();
            if unread.is_empty() || !matches!(row.outcome, Standing::Complete | Standing::Partial) {
                continue;
            }
            let rest = if reviewer.rules.is_some() { " Only its rules for any text ran there." } else { "" };
            let (name, files) = (&reviewer.name, some_of(&unread));
            sentences.push(format!("{NOT_CHECKED} {name}, which cannot read the language: {files}.{rest}"));
        }
        sentences
    }
}

fn cannot_read(reviewer: &Reviewer, path: &str) -> bool {
    let Some(language) = Language::of(path) else { return false };
    if reviewer.rules.is_some() {
        return !is_among(language.name, PARSED_BY_RULES);
    }
    let extension = path.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    reviewer.behavior.is_some() && !is_among(&extension, LOADED_BY_BEHAVIOR) && !languages::is_test(path)
}
