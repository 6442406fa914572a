//! Secrets in the commits of a push. A review sees only the head, and a push publishes every commit.

use std::collections::BTreeSet;

use anyhow::Context;
use rayon::prelude::*;

use super::Submission;
use super::remote::{NewCommit, as_pushed};
use crate::local::git;
use crate::render::short_head;
use crate::review::change::scope::Scope;
use crate::review::change::{Change, ChangedFile, ChangedPath, Content, Text};
use crate::review::finding::{Finding, State};
use crate::review::policy::{Policy, Reviewer, RuleLevel, RulesConfig};
use crate::reviewers::rules;
use crate::source::{Source, as_input, fields, names};

const RULE: &str = "hardcoded-secret";
const MESSAGE: &str = "its message";
const SHOWN: usize = 20;

/// What must not be published, oldest first.
pub struct Leaks<'a>(Vec<(&'a NewCommit, Leak)>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Leak {
    /// `text` is never shown.
    Secret {
        file: String,
        line: u32,
        text: String,
    },
    Unread {
        file: String,
    },
}

impl<'a> Leaks<'a> {
    /// `at_head` are the findings of the submission's review: a line that is waived or ignored there is no leak.
    pub fn of(submission: &'a Submission, at_head: &[Finding]) -> anyhow::Result<Self> {
        let (source, policy) = (&submission.subject.source, &submission.subject.policy);
        let scanner = Scanner { source, policy, reviewers: reviewers(policy) };
        if scanner.reviewers.is_empty() {
            return Ok(Self(vec![]));
        }
        let commits = &submission.outgoing.commits;
        let (changes, messages) = (changes(source, commits)?, messages(source, commits)?);
        let scan = |((commit, by_parent), message): ((&'a NewCommit, Vec<_>), String)| {
            let cannot = || format!("cannot search commit {} for secrets", short_head(&commit.id));
            let leaks =
                scanner.in_files(by_parent).with_context(cannot)?.into_iter().chain(scanner.in_message(message));
            anyhow::Ok(leaks.map(|leak| (commit, leak)).collect::<Vec<_>>())
        };
        let found: Vec<_> = commits.par_iter().zip(changes).zip(messages).map(scan).collect::<Result<_, _>>()?;
        let accepted = accepted_lines(source, at_head)?;
        let is_accepted = |leak: &Leak| match leak {
            // The comment that ignores it may have been added since.
            Leak::Secret { text, .. } => accepted.iter().any(|line| line.contains(text.trim())),
            Leak::Unread { .. } => false,
        };
        Ok(Self(found.into_iter().flatten().filter(|(_, leak)| !is_accepted(leak)).collect()))
    }

    /// Where they are and how to be rid of them, in lines. Empty if there are none.
    pub fn explain(&self) -> Vec<String> {
        let Some((first, _)) = self.0.first() else { return vec![] };
        let mut lines = vec!["A push publishes every commit, even if a later one removes a secret:".to_owned()];
        for (commit, leak) in self.0.iter().take(SHOWN) {
            let commit = short_head(&commit.id);
            lines.push(match leak {
                Leak::Secret { file, line, .. } => format!("  commit {commit} adds a secret in {file}:{line}"),
                Leak::Unread { file } => format!("  commit {commit} has {file}, which could not be searched"),
            });
        }
        if self.0.len() > SHOWN {
            lines.push(format!("  and {} more", self.0.len() - SHOWN));
        }
        let start = first.parents.first().map_or("--root", |parent| &parent[..12]);
        lines.push(format!(
            "Rewrite the branch: run `git rebase --interactive --rebase-merges {start}`, and mark those commits `edit`."
        ));
        lines.push(
            "In each, take the secret out, and run `git commit --all --amend` and `git rebase --continue`.".to_owned(),
        );
        lines
    }
}

struct Scanner<'a> {
    source: &'a Source,
    policy: &'a Policy,
    reviewers: Vec<(Reviewer, Scope)>,
}

impl Scanner<'_> {
    /// A merge adds only what none of its parents has.
    fn in_files(&self, by_parent: Vec<Vec<ChangedPath>>) -> anyhow::Result<BTreeSet<Leak>> {
        let paths = by_parent.iter().map(|files| files.iter().map(|file| file.path.clone()).collect());
        let differing: BTreeSet<String> = common(paths);
        let mut leaks_by_parent = Vec::new();
        for mut files in by_parent {
            files.retain(|file| !file.is_deleted() && differing.contains(&file.path));
            let mut leaks = BTreeSet::new();
            for (reviewer, scope) in &self.reviewers {
                let selected = scope.select(&files);
                let change = self.source.read(&selected)?;
                leaks.extend(self.secrets(reviewer, &change));
                leaks.extend(self.unread(&selected, &change));
            }
            leaks_by_parent.push(leaks);
        }
        Ok(common(leaks_by_parent.into_iter()))
    }

    fn in_message(&self, message: String) -> Vec<Leak> {
        let content = Content::Text(Text::all_added(message));
        let change = Change { files: vec![ChangedFile { path: MESSAGE.to_owned(), old_path: None, content }] };
        self.secrets(&self.reviewers[0].0, &change)
    }

    fn secrets(&self, reviewer: &Reviewer, change: &Change) -> Vec<Leak> {
        let Some(config) = &reviewer.rules else { return vec![] };
        let findings = rules::review(reviewer, config, change).findings;
        let blocking =
            findings.iter().filter(|found| found.ignored.is_none() && self.policy.gate.blocks(found.severity));
        let leak = |finding: &Finding| {
            let text = text_of(change, finding)?.to_owned();
            Some(Leak::Secret { file: finding.file.clone()?, line: finding.line?, text })
        };
        blocking.filter_map(leak).collect()
    }

    /// The review answers for a file that the head still has in this form.
    fn unread(&self, files: &[ChangedPath], change: &Change) -> Vec<Leak> {
        let is_unread = |file: &&ChangedPath| {
            change.file(&file.path).is_some_and(|read| matches!(read.content, Content::Unread(_)))
                && self.source.manifest().files.iter().all(|at_head| at_head.after != file.after)
        };
        files.iter().filter(is_unread).map(|file| Leak::Unread { file: file.path.clone() }).collect()
    }
}

fn common<T: Ord>(sets: impl Iterator<Item = BTreeSet<T>>) -> BTreeSet<T> {
    sets.reduce(|all, next| all.into_iter().filter(|item| next.contains(item)).collect()).unwrap_or_default()
}

/// The policy's `rules` reviewers, or else the default one, with every other rule turned off.
fn reviewers(policy: &Policy) -> Vec<(Reviewer, Scope)> {
    let mut reviewers: Vec<_> = policy.reviewers.iter().filter(|reviewer| reviewer.rules.is_some()).cloned().collect();
    if reviewers.is_empty() {
        reviewers.push(Reviewer::default());
    }
    reviewers.retain(Reviewer::is_required);
    let narrowed = |reviewer: Reviewer| {
        let mut severities = reviewer.rules.clone().unwrap_or_default().severities;
        severities.retain(|id, _| id == RULE);
        let others = rules::BUILTIN.iter().filter(|rule| rule.id != RULE);
        severities.extend(others.map(|rule| (rule.id.to_owned(), RuleLevel::Off)));
        let scope = Scope::of(&reviewer, &policy.gate);
        (Reviewer { rules: Some(RulesConfig { severities, ..RulesConfig::default() }), ..reviewer }, scope)
    };
    reviewers.into_iter().map(narrowed).collect()
}

fn accepted_lines(source: &Source, at_head: &[Finding]) -> anyhow::Result<Vec<String>> {
    let is_accepted = |finding: &&Finding| match finding.state {
        State::Open => finding.ignored.is_some(),
        State::Fixed => false,
        State::Refuted | State::Deferred | State::Waived => true,
    };
    let accepted: Vec<_> = at_head.iter().filter(|finding| finding.rule == RULE).filter(is_accepted).collect();
    let mut files = source.manifest().files.clone();
    files.retain(|file| accepted.iter().any(|finding| finding.file.as_ref() == Some(&file.path)));
    let change = source.read(&files)?;
    Ok(accepted.iter().filter_map(|finding| text_of(&change, finding)).map(str::to_owned).collect())
}

/// The finding's line or, as all private keys begin alike, the whole key.
fn text_of<'a>(change: &'a Change, finding: &Finding) -> Option<&'a str> {
    let Content::Text(text) = &change.file(finding.file.as_ref()?)?.content else { return None };
    let above = text.text.split_inclusive('\n').take(finding.line?.checked_sub(1)? as usize);
    let rest = &text.text[above.map(str::len).sum::<usize>()..];
    let line = rest.lines().next()?;
    if line.contains("-----BEGIN") && !line.contains("-----END") { rest.split("-----END").next() } else { Some(line) }
}

/// For each commit, the files in which it differs from each of its parents, or from nothing.
fn changes(source: &Source, commits: &[NewCommit]) -> anyhow::Result<Vec<Vec<Vec<ChangedPath>>>> {
    let pairs = |commit: &NewCommit| match &commit.parents[..] {
        [] => vec![format!("{}\n", commit.id)],
        parents => parents.iter().map(|parent| format!("{} {parent}\n", commit.id)).collect(),
    };
    let input: String = commits.iter().flat_map(pairs).collect();
    let arguments = ["diff-tree", "--stdin", "--always", "--root", "-r", "-z", "-M", "-l1000"];
    let output = git::bytes(as_pushed(source.root()).args(arguments).stdin(as_input(input.as_bytes())?))?;
    let mut diffs = parse_diffs(&output).context("cannot read the list of the commits' files")?.into_iter();
    Ok(commits.iter().map(|commit| diffs.by_ref().take(commit.parents.len().max(1)).collect()).collect())
}

/// Each diff is a commit's id, and then for each file `:mode mode id id status` and one or two paths.
fn parse_diffs(output: &[u8]) -> Option<Vec<Vec<ChangedPath>>> {
    let mut diffs: Vec<Vec<ChangedPath>> = Vec::new();
    let mut fields = fields(output).map(names::to_text);
    while let Some(field) = fields.next() {
        let Some(raw) = field.strip_prefix(':') else {
            diffs.push(vec![]);
            continue;
        };
        let [old_mode, mode, old_id, id, status] = raw.split(' ').collect::<Vec<_>>()[..] else { return None };
        let entry = |mode: &str, id: &str| (mode != "000000").then(|| format!("{mode}:{id}"));
        let old_path = if status.starts_with('R') { fields.next() } else { None };
        let path = fields.next()?;
        diffs.last_mut()?.push(ChangedPath { path, old_path, before: entry(old_mode, old_id), after: entry(mode, id) });
    }
    Some(diffs)
}

fn messages(source: &Source, commits: &[NewCommit]) -> anyhow::Result<Vec<String>> {
    let input: String = commits.iter().map(|commit| format!("{}\n", commit.id)).collect();
    let arguments = ["diff-tree", "--stdin", "--always", "--no-patch", "--format=%B%x00"];
    let output = git::text(as_pushed(source.root()).args(arguments).stdin(as_input(input.as_bytes())?))?;
    let mut messages = output.split('\0').map(|message| message.trim_start_matches('\n').to_owned());
    commits.iter().map(|_| messages.next().context("cannot read the commits' messages")).collect()
}
