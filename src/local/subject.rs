//! A change that is ready for review: its source and its policy.

use anyhow::ensure;

use super::git;
use crate::render::short_head;
use crate::review::policy::Policy;
use crate::review::scope::Patterns;
use crate::review::text::{count, some_of};
use crate::reviewers::policy::resolve;
use crate::source::{Source, Target};

pub struct Subject {
    /// The whole change, even where `target` names a part of it.
    pub source: Source,
    pub policy: Policy,
    /// Where the policy came from, in words.
    pub policy_origin: String,
    pub(super) is_policy_given: bool,
    /// `None` for a diff.
    pub(super) target: Option<Target>,
    pub(super) asked_base: Option<String>,
}

/// A policy that overrides the repository's, and its name.
type Given<'a> = Option<&'a (Policy, String)>;

impl Subject {
    /// The work tree or, with `head`, that commit.
    pub fn open(target: Target, base: Option<&str>, head: Option<&str>, given: Given) -> anyhow::Result<Self> {
        let root = &target.root;
        let source = match (target.is_repository, head) {
            (true, Some(head)) => Source::revision(root, base, head)?,
            (true, None) => Source::work_tree(root, base)?,
            (false, head) => {
                ensure!(head.is_none(), "{} is not in a git repository, so --head names nothing", root.display());
                target.open(None)?
            }
        };
        Ok(Self { target: Some(target), asked_base: base.map(str::to_owned), ..Self::of(source, given)? })
    }

    pub fn of(source: Source, given: Given) -> anyhow::Result<Self> {
        let (policy, origin) = resolve(given.map(|(policy, _)| policy.clone()), &source)?;
        let policy_origin = given.map_or(origin, |(_, name)| name.clone());
        Ok(Self { source, policy, policy_origin, is_policy_given: given.is_some(), target: None, asked_base: None })
    }

    /// The work tree as it is now, under the same policy.
    pub fn again(&self) -> anyhow::Result<Self> {
        Ok(Self {
            source: Source::work_tree(self.source.root(), self.asked_base.as_deref())?,
            policy: self.policy.clone(),
            policy_origin: self.policy_origin.clone(),
            is_policy_given: self.is_policy_given,
            target: self.target.clone(),
            asked_base: self.asked_base.clone(),
        })
    }

    /// The target, if it is only a part of a repository.
    pub(super) fn part(&self) -> Option<&Target> {
        self.target.as_ref().filter(|target| target.is_repository && !target.paths.is_empty())
    }

    /// Why a review would read nothing, if that is so.
    pub fn nothing_to_review(&self) -> Option<String> {
        let manifest = self.source.manifest();
        match self.part() {
            _ if manifest.already_merged => Some(format!("Nothing differs from {}", self.source.base_name())),
            Some(part) if !manifest.files.iter().any(|file| part.covers(file)) => {
                Some(format!("Nothing changed in {}", some_of(&part.paths)))
            }
            _ => (manifest.files.is_empty() && self.source.git_dir().is_none()).then(|| "There is no file".to_owned()),
        }
    }

    /// "3 files of search (0123abc), against main".
    pub(super) fn describe(&self, files: usize) -> String {
        let (source, files) = (&self.source, count(files, "file"));
        let (head, base) = (short_head(&source.manifest().head), source.base_name());
        match (&self.target, source.git_dir(), source.branch()) {
            (None, ..) => format!("{files} of a diff"),
            (_, None, _) => format!("{files} of a folder with no git, so every line counts as added"),
            _ if base.is_empty() => format!("{files}, before the first commit"),
            (_, _, Some(branch)) => format!("{files} of {branch} ({head}), against {base}"),
            (_, _, None) => format!("{files} of {head}, against {base}"),
        }
    }

    /// The changed policy files that no commit of the change touches.
    pub(super) fn own_edits(&self) -> anyhow::Result<Vec<String>> {
        let manifest = self.source.manifest();
        let patterns = Patterns::new(&self.policy.file_patterns())?;
        let names = manifest.files.iter().flat_map(|file| file.old_path.iter().chain([&file.path]));
        let mut paths: Vec<_> = names.filter(|path| patterns.matches(path)).cloned().collect();
        let (merge_base, head) = (&manifest.commits.merge_base, &manifest.commits.head);
        if self.target.is_none() || merge_base.is_empty() && !head.is_empty() {
            // Nothing tells whose edit it is: this is a diff, or a whole history.
            paths.clear();
        } else if !paths.is_empty() && merge_base != head {
            let committed = git::ask(self.source.root(), &["diff-tree", "-r", "-z", "--name-only", merge_base, head])?;
            paths.retain(|path| committed.split('\0').all(|name| name != path));
        }
        Ok(paths)
    }
}
