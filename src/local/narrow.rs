//! A review of only some paths, which must leave the rest of the ledger true.
//!
//! To the gate, a file that has left the change is a repair. So each file that an unfixed finding rests on stays
//! in the round and is reviewed again. Only the advice on those files is kept out of sight.

use std::collections::HashSet;

use crate::review::change::scope::Scope;
use crate::review::change::{ChangedPath, Manifest};
use crate::review::conclusion::Conclusion;
use crate::review::finding::{Finding, FindingScope, State};
use crate::review::policy::Policy;
use crate::review::record::Record;
use crate::source::Target;

/// Takes out of the manifest, whose `located` is filled, the files that nothing asks for.
pub fn manifest(manifest: &mut Manifest, part: &Target, policy: &Policy, record: &Record) {
    let unfixed = || record.findings.iter().filter(|entry| entry.finding.state != State::Fixed);
    let names = unfixed().flat_map(|entry| [&entry.finding.file, &entry.origin]).flatten();
    let names: HashSet<_> = names.chain(manifest.located.values()).map(String::as_str).collect();
    let contents: HashSet<_> = unfixed().filter_map(|entry| entry.content.as_ref()).collect();

    let present = manifest.files.iter().filter(|file| !file.is_deleted());
    let present: HashSet<_> = present.map(|file| &file.path).collect();
    let untied = unfixed().filter(|entry| {
        let finding = &entry.finding;
        // A model's blocker may have moved to any file.
        let has_left = finding.file.as_ref().is_some_and(|file| !present.contains(file));
        let may_have_moved = has_left && entry.blocker && finding.judgement.is_some();
        finding.scope == FindingScope::Change || entry.content.is_none() || may_have_moved
    });
    let unlisted = record.unlisted.iter().map(|unlisted| &unlisted.reviewer);
    let need_all: HashSet<_> = untied.map(|entry| &entry.finding.reviewer).chain(unlisted).collect();
    let reviewers = policy.reviewers.iter().filter(|reviewer| need_all.contains(&reviewer.name));
    let scopes: Vec<_> = reviewers.map(|reviewer| Scope::of(reviewer, &policy.gate)).collect();

    manifest.files.retain(|file| {
        part.covers(file)
            || names.contains(file.path.as_str())
            || names.contains(file.origin())
            || file.after.as_ref().is_some_and(|content| contents.contains(content))
            || scopes.iter().any(|scope| scope.covers(file))
    });
}

/// Drops the advice on files that the user did not ask about.
pub fn conclusion(conclusion: &mut Conclusion, part: &Target) {
    let is_outside = |path: &String| !part.covers(&ChangedPath { path: path.clone(), ..ChangedPath::default() });
    let is_unasked = |finding: &mut Finding| {
        finding.state == State::Open && !finding.blocking && finding.file.as_ref().is_some_and(is_outside)
    };
    for finding in conclusion.findings.extract_if(.., is_unasked) {
        conclusion.counts.remove_one(finding.severity);
    }
}
