//! Turns the paths on a command line into things to review.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use super::error::Doing;
use super::git::Git;
use super::git::repository::GitRepository;
use super::{Error, Result, Source, disk, limits, names};
use crate::review::change::ChangedPath;

/// One repository or plain folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub root: PathBuf,
    pub is_repository: bool,
    /// The files and folders asked for, from `root`. Empty for all of it.
    pub paths: Vec<String>,
}

impl Target {
    /// Opens it with only the paths asked for in its manifest. A plain folder has no use for `base`.
    pub fn open(&self, base: Option<&str>) -> Result<Source> {
        if !self.is_repository {
            return Source::of_files(&self.root, survey(&self.root, &self.paths)?.0);
        }
        let mut source = Source::work_tree(&self.root, base)?;
        source.manifest.files.retain(|file| self.covers(file));
        Ok(source)
    }

    /// Both names of a rename count.
    pub fn covers(&self, file: &ChangedPath) -> bool {
        let holds = |asked: &String, path: &str| names::is_within(path.as_bytes(), asked.as_bytes());
        self.paths.is_empty() || self.paths.iter().any(|asked| holds(asked, &file.path) || holds(asked, file.origin()))
    }
}

/// Each repository and plain folder that `paths` name or hold, once, sorted. No path means the current folder.
pub fn discover(paths: &[PathBuf]) -> Result<Vec<Target>> {
    let here = [PathBuf::from(".")];
    let mut asked = BTreeMap::<(PathBuf, bool), Vec<String>>::new();
    for path in if paths.is_empty() { &here } else { paths } {
        let path = path.canonicalize().reading(path)?;
        let folder = path.parent().filter(|_| !path.is_dir()).unwrap_or(&path);
        let mut ask = |root: &Path, is_repository, path: &Path| {
            let inside = names::to_text(names::of_path(path.strip_prefix(root).unwrap_or(Path::new(""))));
            asked.entry((root.to_owned(), is_repository)).or_default().push(inside);
        };
        if let Some(repository) = repository_of(folder, &path)? {
            ask(&repository.root, true, &path);
        } else if folder != path {
            ask(folder, false, &path);
        } else {
            let (loose, repositories) = survey(folder, &[])?;
            repositories.iter().for_each(|root| ask(root, true, root));
            if !loose.is_empty() || repositories.is_empty() {
                ask(folder, false, folder);
            }
        }
    }
    let target = |((root, is_repository), mut paths): (_, Vec<String>)| {
        paths.sort();
        paths.dedup();
        Target { root, is_repository, paths: if paths[0].is_empty() { vec![] } else { paths } }
    };
    Ok(asked.into_iter().map(target).collect())
}

/// The repository around `path`, unless it ignores `path`: then its change would hold nothing of what was asked for.
fn repository_of(folder: &Path, path: &Path) -> Result<Option<GitRepository>> {
    let is_bare = folder.join("HEAD").is_file() && folder.join("objects").is_dir();
    let expected = is_bare || is_checkout(folder);
    if !expected && !folder.ancestors().any(is_checkout) {
        return Ok(None);
    }
    let repository = match GitRepository::around(folder) {
        Err(Error::NotARepository(_)) if !expected => return Ok(None),
        found => found?,
    };
    if expected && repository.root != folder {
        return Err(Error::NotARepository(folder.into()));
    }
    let inside = path != repository.root;
    let ignored = inside && repository.git().args(["check-ignore", "--quiet"]).arg(path).ask()?.is_some();
    Ok((!ignored).then_some(repository))
}

fn is_checkout(folder: &Path) -> bool {
    folder.join(".git").exists()
}

/// The files of a plain folder that lie in no repository, and the repositories.
fn survey(root: &Path, files: &[String]) -> Result<(disk::DiskFiles, Vec<PathBuf>)> {
    if !files.is_empty() {
        // A file that was asked for by name is reviewed even if it is ignored.
        let look = |name: Vec<u8>| {
            let path = root.join(names::as_path(&name));
            let found = path.symlink_metadata().reading(&path)?;
            if found.is_file() { Ok((name, found)) } else { Err("it is not a file or a folder").reading(&path) }
        };
        return Ok((files.iter().map(|name| look(names::to_bytes(name))).collect::<Result<_>>()?, vec![]));
    }
    let (top, (sender, repositories)) = (root.to_owned(), mpsc::channel());
    let is_loose = move |name: &[u8]| {
        let path = top.join(names::as_path(name));
        !(is_checkout(&path) && !path.is_symlink() && sender.send(path).is_ok())
    };
    Ok((disk::walk(root, is_loose, limits::CHANGED_FILES)?, repositories.try_iter().collect()))
}
