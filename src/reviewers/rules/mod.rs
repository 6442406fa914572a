//! The `rules` reviewer: built-in and custom rules on a change's new lines.

mod bindings;
mod built;
mod builtin;
mod custom;
mod explain;
pub(super) mod file;
mod ignore;
pub(super) mod language;
mod origin;
mod quote;
mod scan;
mod set;
#[cfg(test)]
mod tests;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rayon::prelude::*;

pub use self::builtin::{BUILTIN, Builtin, builtin};
pub use self::explain::explain;
use self::file::File;
use self::ignore::Ignores;
use self::quote::{KnownSecrets, Quoter};
use self::scan::Hit;
use self::set::Rule;
use crate::review::change::{Change, Content, Text};
use crate::review::finding::{Finding, Ignore};
use crate::review::outcome::{Cause, Outcome, RuleTally, SkippedFile};
use crate::review::policy::{Reviewer, RulesConfig};
use crate::review::reason::Reason;
use crate::review::text::{count, some_of};

/// Files are left unread once there are this many findings.
const MOST_FINDINGS: usize = 200_000;
/// Files past this size are taken one at a time, so that their trees are not in memory together.
const LARGE_BYTES: usize = 512 << 10;

/// Whether the settings can be run. The error names the rule, the fault and the remedy.
pub fn check(config: &RulesConfig) -> Result<(), String> {
    set::rules(config, "").map(drop)
}

/// Runs the rules on every new line. The caller seals the outcome.
pub fn review(reviewer: &Reviewer, config: &RulesConfig, change: &Change) -> Outcome {
    let folder = reviewer.folder_prefix();
    let rules = match set::rules(config, &folder) {
        Ok(rules) => rules,
        Err(fault) => return Outcome::failed(Cause::new(Reason::InvalidPolicy, fault)),
    };
    let texts: Vec<_> = (change.files.iter())
        .filter_map(|file| match &file.content {
            Content::Text(text) if text.is_edited() => Some((file.path.as_str(), text)),
            _ => None,
        })
        .collect();
    let (found, turn) = (AtomicUsize::new(0), Mutex::new(()));
    let reviewed: Vec<_> = texts
        .par_iter()
        .with_max_len(8)
        .map(|(path, text)| {
            let _turn = (text.text.len() > LARGE_BYTES).then(|| turn.lock());
            Reviewed::new(path, text, &rules, &found)
        })
        .collect();
    let known = KnownSecrets::of(reviewed.iter().map(|reviewed| &reviewed.file));
    let findings: Vec<_> = reviewed.par_iter().flat_map_iter(|reviewed| reviewed.findings(&known)).collect();

    let tally = |rule: &Rule| RuleTally {
        rule: rule.id.to_owned(),
        files: reviewed.iter().filter(|reviewed| rule.exemption(&reviewed.file).is_none()).count() as u32,
        fired: findings.iter().filter(|finding| finding.rule == rule.id).count() as u32,
    };
    let tallies = rules.iter().filter(|rule| rule.severity.is_some()).map(tally).collect();
    let (unread, not_text) = left_out(change, &reviewed);
    let outcome =
        if unread.is_empty() { Outcome::complete(findings) } else { Outcome::partial(findings, cause(&unread)) };
    Outcome { rules: tallies, skipped: [unread, not_text].concat(), ..outcome }
}

/// What the rules made of one file.
struct Reviewed<'a> {
    file: File<'a>,
    hits: Vec<(&'a Rule<'a>, u32, Hit)>,
    ignores: Option<Ignores>,
    obstacle: Option<String>,
}

impl<'a> Reviewed<'a> {
    fn new(path: &'a str, text: &'a Text, rules: &'a [Rule<'a>], found: &AtomicUsize) -> Self {
        let (mut file, mut hits, mut obstacle) = (File::new(path, text), Vec::new(), None);
        for rule in rules {
            if found.load(Relaxed) > MOST_FINDINGS {
                obstacle = Some("the change has over 200,000 findings".to_owned());
            } else if rule.exemption(&file).is_none() {
                let scanned = rule.scan(&file);
                found.fetch_add(scanned.hits.len(), Relaxed);
                hits.extend(scanned.hits.into_iter().map(|(line, hit)| (rule, line, hit)));
                obstacle = obstacle.or(scanned.obstacle);
            }
        }
        let ignores = (!hits.is_empty()).then(|| Ignores::of(&file));
        let obstacle = obstacle.or(file.unparsed().map(str::to_owned));
        file.forget_tree();
        Self { file, hits, ignores, obstacle }
    }

    fn findings(&self, known: &KnownSecrets) -> Vec<Finding> {
        let Some(ignores) = &self.ignores else { return Vec::new() };
        let (file, quoter) = (&self.file, Quoter::new(&self.file, known));
        let lines: Vec<_> = file.text().lines().collect();
        let finding = |(rule, line, hit): &(&Rule, u32, Hit)| {
            let ignored = ignores.covering(rule.id, *line, hit).and_then(|request| {
                let reason = quoter.excerpt(request.reason.clone().ok()?);
                Some(Ignore { reason, added_by_change: file.is_new(request.line) })
            });
            Some(Finding {
                quote: Some(quoter.line(*line, hit.offset)),
                suggestion: rule.suggestion().map(str::to_owned),
                ignored,
                ..Finding::new(rule.id, rule.severity?, &hit.message).on_line(file.path, *line, &lines)
            })
        };
        self.hits.iter().filter_map(finding).collect()
    }
}

/// The files that should have been reviewed and were not, and those that hold no text to review.
fn left_out(change: &Change, reviewed: &[Reviewed]) -> (Vec<SkippedFile>, Vec<SkippedFile>) {
    let skipped = |file: &str, reason: &str| SkippedFile { file: file.to_owned(), reason: reason.to_owned() };
    let (mut unread, mut not_text) = (Vec::new(), Vec::new());
    for file in &change.files {
        match (&file.content, text_of(&file.content)) {
            (Content::Deleted, _) | (_, Ok(_)) => {}
            (Content::Unread(_), Err(reason)) => unread.push(skipped(&file.path, reason)),
            (_, Err(reason)) => not_text.push(skipped(&file.path, reason)),
        }
    }
    unread
        .extend(reviewed.iter().filter_map(|reviewed| Some(skipped(reviewed.file.path, reviewed.obstacle.as_ref()?))));
    (unread, not_text)
}

/// The text, or what the file is instead.
fn text_of(content: &Content) -> Result<&Text, &str> {
    match content {
        Content::Text(text) => Ok(text),
        Content::Deleted => Err("deleted"),
        Content::Binary => Err("binary"),
        Content::Link => Err("symbolic link"),
        Content::Submodule => Err("submodule"),
        Content::LfsPointer => Err("Git LFS pointer"),
        Content::Unread(reason) => Err(reason),
    }
}

fn cause(unread: &[SkippedFile]) -> Cause {
    let names: Vec<_> = unread.iter().map(|skipped| format!("{} ({})", skipped.file, skipped.reason)).collect();
    let (files, names) = (count(names.len(), "file"), some_of(&names));
    Cause::new(
        Reason::FilesUnread,
        format!("{files} could not be reviewed: {names}; list in gate.ignorePaths what needs no review"),
    )
}
