//! A change that is ready for review: its source and its policy.

use anyhow::ensure;

use super::git;
use crate::render::short_head;
use crate::review::change::scope::Patterns;
use crate::review::policy::Policy;
use crate::review::record::terms::{AddedReviewer, Terms};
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
    pub(super) terms: Terms,
    pub(super) added: Option<AddedReviewer>,
    /// The base that a review with no `--base` takes. Known only where another was chosen.
    pub(super) target_branch: Option<String>,
    /// `None` for a diff.
    pub(super) target: Option<Target>,
    pub(super) asked_base: Option<String>,
}

/// A policy that overrides the repository's, and its name.
type GivenPolicy<'a> = Option<&'a (Policy, String)>;

impl Subject {
    /// The work tree or, with `head`, that commit.
    pub fn open(target: Target, base: Option<&str>, head: Option<&str>, given: GivenPolicy) -> anyhow::Result<Self> {
        let mut subject = Self::of(open_source(&target, base, head)?, given)?;
        if base.is_some() {
            let plain = open_source(&target, None, head).ok();
            if !plain.as_ref().is_some_and(|plain| subject.is_as_against(plain, given)) {
                subject.terms.base = Some(subject.source.base_name().to_owned());
                subject.target_branch = plain.map(|plain| plain.base_name().to_owned());
            }
        }
        Ok(Self { target: Some(target), asked_base: base.map(str::to_owned), ..subject })
    }

    pub fn of(source: Source, given: GivenPolicy) -> anyhow::Result<Self> {
        let (policy, origin) = resolve(given.map(|(policy, _)| policy.clone()), &source)?;
        let chosen = match given {
            Some((_, name)) => Some(name.clone()),
            None => is_uncommitted(&policy, &origin, &source)?.then(|| "your uncommitted policy".to_owned()),
        };
        Ok(Self {
            source,
            policy,
            policy_origin: given.map_or(origin, |(_, name)| name.clone()),
            is_policy_given: given.is_some(),
            terms: Terms { base: None, policy: chosen },
            added: None,
            target_branch: None,
            target: None,
            asked_base: None,
        })
    }

    /// Whether the base that the user named is the target branch, or gives the same change and policy.
    fn is_as_against(&self, plain: &Source, given: GivenPolicy) -> bool {
        let branch = |source: &Source| {
            let name = source.base_name();
            name.strip_prefix("origin/").or_else(|| name.strip_prefix("upstream/")).unwrap_or(name).to_owned()
        };
        if branch(&self.source) == branch(plain) {
            return true;
        }
        plain.manifest().commits.merge_base == self.source.manifest().commits.merge_base
            && resolve(given.map(|(policy, _)| policy.clone()), plain).is_ok_and(|(policy, _)| policy == self.policy)
    }

    /// Adds the one reviewer of `extra` to the policy's. Its name is the options that asked for it.
    pub fn with_reviewer(mut self, extra: GivenPolicy) -> anyhow::Result<Self> {
        let Some((extra, options)) = extra else { return Ok(self) };
        let (extra, _) = resolve(Some(extra.clone()), &self.source)?;
        for mut reviewer in extra.reviewers {
            while self.policy.reviewer(&reviewer.name).is_some() {
                reviewer.name += "-added";
            }
            self.added = Some(AddedReviewer { name: reviewer.name.clone(), options: options.clone() });
            self.policy.reviewers.push(reviewer);
        }
        self.policy_origin += &format!(", and {options}");
        Ok(self)
    }

    /// The work tree as it is now, under the same policy.
    pub fn again(&self) -> anyhow::Result<Self> {
        Ok(Self {
            source: Source::work_tree(self.source.root(), self.asked_base.as_deref())?,
            policy: self.policy.clone(),
            policy_origin: self.policy_origin.clone(),
            is_policy_given: self.is_policy_given,
            terms: self.terms.clone(),
            added: self.added.clone(),
            target_branch: self.target_branch.clone(),
            target: self.target.clone(),
            asked_base: self.asked_base.clone(),
        })
    }

    /// Whether its policy stands in for one that the repository has committed, or for the default.
    pub(super) fn overrides_the_policy(&self) -> anyhow::Result<bool> {
        if self.terms.policy.is_none() || self.is_policy_given {
            return Ok(self.is_policy_given);
        }
        Ok(self.source.base_root_names()?.iter().any(|name| Policy::is_root_file(name)))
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

fn open_source(target: &Target, base: Option<&str>, head: Option<&str>) -> anyhow::Result<Source> {
    let root = &target.root;
    Ok(match (target.is_repository, head) {
        (true, Some(head)) => Source::revision(root, base, head)?,
        (true, None) => Source::work_tree(root, base)?,
        (false, head) => {
            ensure!(head.is_none(), "{} is not in a git repository, so --head names nothing", root.display());
            target.open(None)?
        }
    })
}

/// Whether an edit in the work tree has a part in the policy.
fn is_uncommitted(policy: &Policy, origin: &str, source: &Source) -> anyhow::Result<bool> {
    let patterns = Patterns::new(&policy.file_patterns())?;
    for file in source.manifest().files.iter().filter(|file| patterns.matches(&file.path)) {
        if source.uncommitted_edit(&file.path)?.is_some() {
            return Ok(true);
        }
    }
    // A policy file that git ignores is in no change.
    Ok(origin.contains("your uncommitted "))
}
