//! The ways to open a source.

use std::fs;
use std::path::Path;

use super::diff::paths::{self, Trees};
use super::git::base_branch::BaseBranch;
use super::git::objects::ContentStore;
use super::git::repository::{GitRepository, NamedCommit};
use super::git::scratch::Scratch;
use super::git::tree::{self, TreeListing};
use super::git::{self, Git};
use super::snapshot::{self, WorkTreeSnapshot};
use super::{Error, Origin, Result, Source, disk};
use crate::review::change::{ChangedPath, Commits, Manifest};
use crate::review::digest::digest;
use crate::review::ids::CommitId;

impl Source {
    /// Commits that are already resolved, in a git directory, which may be bare.
    pub fn commits(git_dir: &Path, commits: &Commits) -> Result<Self> {
        // With no merge base, every file is new.
        let merge_base = Some(&commits.merge_base).filter(|id| !id.is_empty());
        let mut ids = [&commits.base, &commits.head].into_iter().chain(merge_base);
        if let Some(wrong) = ids.find(|id| !git::is_object_id(id)) {
            return Err(Error::InvalidRef(wrong.to_string()));
        }
        let repository = GitRepository::at(git_dir);
        let scratch = Scratch::over(&repository, commits.head.len())?;
        Self::in_git(repository, scratch, commits.clone(), None)
    }

    /// The checked-out branch plus staged, unstaged and new files, as `git add --all` would commit them.
    pub fn work_tree(path: &Path, base: Option<&str>) -> Result<Self> {
        let repository = GitRepository::around(path)?;
        let branch = repository.branch()?;
        let head = repository.commits(&["HEAD"])?.remove(0);
        let found = match base {
            Some(name) => repository.find(name),
            None => BaseBranch::find(&repository).and_then(|base| base.for_work_on(branch.as_deref(), &repository)),
        };
        let base = match found {
            // Before the first commit, everything is new and the base may not exist yet.
            Err(Error::NoBase) if head.is_none() => NamedCommit::default(),
            Err(Error::UnknownRef(name)) if head.is_none() && Some(&name) == branch.as_ref() => NamedCommit::default(),
            found => found?,
        };
        let mut commits = Commits { base: base.id.clone(), ..Commits::default() };
        let id_length = match &head {
            Some(id) => {
                let head = NamedCommit { name: branch.clone().unwrap_or_else(|| "HEAD".to_owned()), id: id.clone() };
                let merging = fs::read_to_string(repository.git_dir.join("MERGE_HEAD")).unwrap_or_default();
                let merging: Vec<_> = merging.lines().filter(|id| git::is_object_id(id)).map(CommitId::from).collect();
                commits.merge_base = repository.merge_base(&base, &head, &merging)?;
                commits.head = head.id;
                id.len()
            }
            None => git::line(&repository.git().args(["hash-object", "--stdin"]).run()?).len(),
        };
        let scratch = Scratch::over(&repository, id_length)?;
        let snapshot = snapshot::take(&repository, &scratch, head.as_deref())?;
        Ok(Self { base_name: base.name, branch, ..Self::in_git(repository, scratch, commits, Some(snapshot))? })
    }

    /// One local commit and none of the work tree's edits: what a push of `head` would send.
    pub fn revision(path: &Path, base: Option<&str>, head: &str) -> Result<Self> {
        let repository = GitRepository::around(path)?;
        let head = repository.find(head)?;
        let (base, is_first_push) = match base {
            Some(name) => (repository.find(name)?, false),
            None => match BaseBranch::find(&repository)? {
                BaseBranch { remote: Some(remote), .. } => (remote, false),
                BaseBranch { local, .. } => {
                    let local = local.ok_or(Error::NoBase)?;
                    let is_the_base = repository.is_ancestor(&head.id, &local.id)?;
                    (local, is_the_base)
                }
            },
        };
        let merge_base = if is_first_push { CommitId::default() } else { repository.merge_base(&base, &head, &[])? };
        Self::between(repository, base, merge_base, head)
    }

    /// One local commit, all of whose files count as new. `base` only gives the policy.
    pub fn whole_history(path: &Path, base: &str, head: &str) -> Result<Self> {
        let repository = GitRepository::around(path)?;
        let (base, head) = (repository.find(base)?, repository.find(head)?);
        Self::between(repository, base, CommitId::default(), head)
    }

    fn between(repository: GitRepository, base: NamedCommit, merge_base: CommitId, head: NamedCommit) -> Result<Self> {
        let branch = repository.branch_at(&head)?;
        let scratch = Scratch::over(&repository, head.id.len())?;
        let commits = Commits { base: base.id, merge_base, head: head.id };
        Ok(Self { base_name: base.name, branch, ..Self::in_git(repository, scratch, commits, None)? })
    }

    /// No change at all, in a plain folder from which a policy's files are to be read.
    pub fn of_no_files(root: &Path) -> Self {
        Self::outside_git(root, vec![], Origin::Folder)
    }

    /// Files of a plain folder. Every line counts as added.
    pub(super) fn of_files(root: &Path, files: disk::DiskFiles) -> Result<Self> {
        let mut store = ContentStore::default();
        let listing = disk::enter(&mut store, root, files)?;
        Ok(Self { store, ..Self::outside_git(root, paths::unpaired(TreeListing::new(), &listing), Origin::Folder) })
    }

    pub(super) fn outside_git(root: &Path, files: Vec<ChangedPath>, origin: Origin) -> Self {
        let name = digest(&files, 40);
        let manifest = Manifest { trees: name.clone(), head: name.into(), files, ..Manifest::default() };
        Self {
            manifest,
            origin,
            store: ContentStore::default(),
            root: root.into(),
            base_name: String::new(),
            branch: None,
        }
    }

    fn in_git(
        repository: GitRepository,
        scratch: Scratch,
        commits: Commits,
        edits: Option<WorkTreeSnapshot>,
    ) -> Result<Self> {
        let empty = scratch.empty_tree();
        let mut store = ContentStore { scratch: Some(scratch), ..ContentStore::default() };
        let is_work_tree = edits.is_some();
        let edits = edits.unwrap_or_default();
        let unstored = disk::enter(&mut store, &repository.root, edits.unstored)?;

        let mut objects = store.objects();
        let mut tree_of =
            |id: &str| if id.is_empty() { Ok(empty.to_owned()) } else { tree::of_commit(&mut objects, id) };
        let (base, merge_base) = (tree_of(&commits.base)?, tree_of(&commits.merge_base)?);
        let committed = tree_of(&commits.head)?;
        let trees = Trees { base, merge_base, head: edits.tree.unwrap_or_else(|| committed.clone()), committed };
        let files = paths::changed_paths(&mut objects, store.scratch.as_ref(), &trees, &unstored)?;
        drop(objects);

        let content = (&trees.head, unstored.values().map(ToString::to_string).collect::<Vec<_>>());
        let is_edited = trees.head != trees.committed || !unstored.is_empty();
        let manifest = Manifest {
            trees: digest(&(&trees.merge_base, &content), 40),
            head: if is_edited {
                format!("{}+{}", commits.head, digest(&content, 16))
            } else {
                commits.head.to_string()
            },
            already_merged: !is_edited && commits.merge_base == commits.head,
            files,
            commits,
            ..Manifest::default()
        };
        let origin = Origin::Git { common_dir: repository.common_dir, trees, unstored, is_work_tree };
        let base_name = manifest.commits.base.to_string();
        Ok(Self { manifest, origin, store, root: repository.root, base_name, branch: None })
    }
}
