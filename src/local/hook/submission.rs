//! What one push puts up for review, and what that is compared with.

use std::path::Path;

use anyhow::ensure;

use super::remote::Outgoing;
use super::{Push, PushRemote};
use crate::local::{Subject, git};
use crate::review::conclusion::Conclusion;
use crate::review::reason::Reason;
use crate::source::{BaseBranch, Source, Target};

pub struct Submission {
    pub subject: Subject,
    /// No pull request follows such a push.
    pub is_to_base: bool,
    /// It starts a history at the remote.
    is_first: bool,
    pub(super) outgoing: Outgoing,
}

impl Submission {
    /// `None` if the push holds no commit, or only gives a name to commits that the remote has.
    pub fn of(push: &Push, remote: &PushRemote) -> anyhow::Result<Option<Self>> {
        let root = &remote.root;
        let Some(commit) = git::commit(root, &push.commit) else { return Ok(None) };
        let base = BaseBranch::around(root)?;
        let is_to_base = base.as_ref().is_some_and(|base| push.remote_branch() == Some(&base.name));
        let outgoing = remote.outgoing(&commit, !is_to_base)?;
        let shares_history = |other: &str| git::ask(root, &["merge-base", other, &commit]).is_ok();
        let (remote_base, local_base) = base.map(|base| (base.remote, base.local)).unwrap_or_default();
        let head = push.head_name(root, &commit);

        let against = match &push.replaces {
            Some(tip) if is_to_base => {
                let is_here = git::commit(root, tip).is_some();
                ensure!(is_here, "{} has commits there that this repository lacks; fetch them first", remote.name);
                let tracking = format!("{}/{}", remote.name, push.remote_branch().unwrap_or_default());
                Some(if git::commit(root, &tracking).as_ref() == Some(tip) { tracking } else { tip.clone() })
            }
            _ if outgoing.commits.is_empty() => return Ok(None),
            _ => match remote_base {
                Some(base) if !is_to_base && shares_history(&base.id) => Some(base.name),
                _ => outgoing.published(root)?,
            },
        };
        let source = match &against {
            Some(against) if shares_history(against) => Source::revision(root, Some(against), &head)?,
            // A new history in place of the base branch's is still judged by that branch's policy.
            Some(tip) => Source::whole_history(root, tip, &head)?,
            None => {
                let local_base = local_base.filter(|base| shares_history(&base.id));
                Source::whole_history(root, local_base.as_ref().map_or(&head, |base| &base.name), &head)?
            }
        };
        Ok(Some(Self { subject: subject_of(root, source)?, is_to_base, is_first: against.is_none(), outgoing }))
    }

    /// Whether a `NeedsHuman` must be settled before the push. The first policy of a history replaces none.
    pub fn needs_approval_first(&self, conclusion: &Conclusion) -> bool {
        let only_brings_its_policy =
            self.is_first && conclusion.causes.iter().all(|cause| cause.reason == Reason::PolicyChanged);
        self.is_to_base && !only_brings_its_policy
    }
}

pub(super) fn subject_of(root: &Path, source: Source) -> anyhow::Result<Subject> {
    let mut subject = Subject::of(source, None)?;
    subject.target = Some(Target { root: root.to_owned(), is_repository: true, paths: vec![] });
    Ok(subject)
}
