//! Tells whether what stops a topic branch lies in the commits being pushed, or in those that the remote has.
//!
//! The branch is reviewed against its base, as its pull request will be, and only that round goes into its ledger.

use super::Submission;
use super::submission::subject_of;
use crate::local::{Subject, git};
use crate::render::Report;
use crate::review::change::{Commits, Content};
use crate::review::finding::{Finding, State};
use crate::review::verdict::Verdict;
use crate::source::Source;

pub enum Blame {
    /// The remote has none of the change.
    AllIsNew,
    /// The commits being pushed stop it, though others may have findings too.
    NewCommits,
    /// With the review of the commits being pushed alone, unless that would only show waived findings again.
    PublishedCommits(Option<Box<Report>>),
}

impl Blame {
    /// `whole` is the submission's review. `review` is called only if the findings' lines do not tell.
    pub fn of(
        submission: &Submission,
        whole: &Report,
        review: impl FnOnce(&Subject) -> anyhow::Result<Report>,
    ) -> anyhow::Result<Self> {
        let Some(new) = new_part(submission)? else { return Ok(Self::AllIsNew) };
        if adds_a_blocked_line(&new.source, whole)? {
            return Ok(Self::NewCommits);
        }
        let report = review(&new)?;
        // That review has no ledger, and so no waivers.
        let is_waived = |finding: &Finding| {
            let mut same = whole.conclusion.findings.iter().filter(|other| place(other) == place(finding)).peekable();
            same.peek().is_some() && same.all(|other| !matches!(other.state, State::Open | State::Fixed))
        };
        let is_complete = !report.conclusion.reviewers.iter().any(|row| row.outcome.is_unfinished());
        Ok(match report.conclusion.verdict {
            Verdict::Pass | Verdict::NeedsHuman => Self::PublishedCommits(Some(report.into())),
            Verdict::MustFix if is_complete && blockers(&report).all(is_waived) => Self::PublishedCommits(None),
            Verdict::MustFix | Verdict::Inconclusive | Verdict::Cancelled => Self::NewCommits,
        })
    }
}

/// The change from what the remote has to the head, under the base's policy. `None` if that is the whole change.
fn new_part(submission: &Submission) -> anyhow::Result<Option<Subject>> {
    let whole = &submission.subject.source;
    let (root, commits) = (whole.root(), &whole.manifest().commits);
    let Some(published) = submission.outgoing.published(root)? else { return Ok(None) };
    if submission.is_to_base
        || git::ask(root, &["merge-base", "--is-ancestor", &published, &commits.merge_base]).is_ok()
    {
        return Ok(None);
    }
    let source =
        Source::commits(&git::common_dir(root)?, &Commits { merge_base: published.into(), ..commits.clone() })?;
    subject_of(root, source).map(Some)
}

fn adds_a_blocked_line(new: &Source, whole: &Report) -> anyhow::Result<bool> {
    let lines: Vec<_> = blockers(whole).filter_map(|finding| Some((finding.file.as_deref()?, finding.line?))).collect();
    let mut files = new.manifest().files.clone();
    files.retain(|file| lines.iter().any(|(path, _)| *path == file.path));
    let change = new.read(&files)?;
    Ok(lines.iter().any(|&(path, line)| {
        change.file(path).is_some_and(|file| matches!(&file.content, Content::Text(text) if text.adds(line, line)))
    }))
}

fn blockers(report: &Report) -> impl Iterator<Item = &Finding> {
    report.conclusion.findings.iter().filter(|finding| finding.blocking)
}

fn place(finding: &Finding) -> impl PartialEq {
    (&finding.reviewer, &finding.rule, &finding.file, finding.line)
}
