//! On a laptop, submodules and LFS files come from the user's clone, or else are fetched with the user's own git.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::{LfsPointer, Submodule, Supplier};
use crate::review::change::kind;
use crate::review::digest::digest;
use crate::review::ids::CommitId;
use crate::review::outcome::Cause;
use crate::review::reason::Reason;
use crate::review::text::inert_line;
use crate::source::error::Doing;
use crate::source::git::repository::GitRepository;
use crate::source::git::{self, Git};
use crate::source::{Error, Result, Source, disk, names};

struct Laptop {
    git_dir: PathBuf,
    /// Where the user would have it checked out.
    work_tree: PathBuf,
    /// `None` for the repository under review, whose remote is looked up only when it is needed.
    url: Option<String>,
    /// Holds a bare repository for each URL that was fetched from.
    downloads: PathBuf,
}

impl Source {
    pub fn laptop_supplier(&self) -> impl Supplier {
        let git_dir = self.git_dir().unwrap_or(&self.root).to_owned();
        Laptop { downloads: git_dir.join("reviewrun-downloads"), git_dir, work_tree: self.root.clone(), url: None }
    }
}

impl Supplier for Laptop {
    fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    fn submodule(&self, module: &Submodule, commit: &CommitId) -> Result<Box<dyn Supplier>, Cause> {
        let url = module.url_from(&self.url());
        let git_dir = match self.clones_of(module).into_iter().find(|clone| holds(clone, commit)) {
            Some(clone) => clone,
            None => self.fetch(&url, commit).map_err(|error| {
                let message = format!("{}; run `git submodule update --init --recursive`", complaint(error));
                Cause::new(Reason::RepositoryUnreachable, inert_line(&message))
            })?,
        };
        let work_tree = self.work_tree.join(&module.path);
        Ok(Box::new(Self { git_dir, work_tree, url: Some(url), downloads: self.downloads.clone() }))
    }

    fn lfs_files(&self, pointers: &[LfsPointer]) -> Result<Vec<PathBuf>, Cause> {
        let file = |pointer: &LfsPointer| match self.own_lfs_file(pointer) {
            Some(file) => Ok(file),
            None => self.download(pointer).map_err(|error| {
                let (path, why) = (&pointer.path, complaint(error));
                let message = format!("the LFS file {path} cannot be had ({why}); run `git lfs fetch`");
                Cause::new(Reason::LfsFileMissing, inert_line(&message))
            }),
        };
        pointers.iter().map(file).collect()
    }
}

impl Laptop {
    /// With no remote, git reads a relative URL from the checkout's own place.
    fn url(&self) -> String {
        self.url.clone().unwrap_or_else(|| {
            let origin = git::in_checkout(&self.work_tree).args(["config", "remote.origin.url"]).run();
            origin.map_or_else(|_| self.work_tree.display().to_string(), |url| git::line(&url))
        })
    }

    /// The git directories in which the user may have the submodule.
    fn clones_of(&self, module: &Submodule) -> Vec<PathBuf> {
        let is_folder = |root: &Path, name: &str| {
            disk::look(root, &names::to_bytes(name)).is_ok_and(|found| found.is_some_and(|found| found.is_dir()))
        };
        let mut clones = Vec::new();
        let modules = self.git_dir.join("modules");
        if is_folder(&modules, &module.name) {
            clones.push(modules.join(&module.name));
        }
        let folder = self.work_tree.join(&module.path);
        if is_folder(&self.work_tree, &module.path) && folder.join(".git").exists() {
            clones.extend(GitRepository::around(&folder).map(|repository| repository.common_dir));
        }
        clones
    }

    fn fetch(&self, url: &str, commit: &CommitId) -> Result<PathBuf> {
        let (git_dir, _turn) = self.downloads_of(url)?;
        let kept = format!("refs/kept/{commit}");
        if !holds(&git_dir, &kept) {
            let mut fetch = git::for_downloads(&git_dir);
            fetch
                .args(["fetch", "--quiet", "--no-recurse-submodules", "--", url, &format!("+{commit}:{kept}")])
                .run()?;
        }
        Ok(git_dir)
    }

    /// In the user's store or, for an edit that is not staged, in the work tree.
    fn own_lfs_file(&self, pointer: &LfsPointer) -> Option<PathBuf> {
        let stored = pointer.place_in(&self.git_dir);
        if stored.metadata().is_ok_and(|found| found.len() == pointer.size) {
            return Some(stored);
        }
        let name = names::to_bytes(&pointer.path);
        disk::look(&self.work_tree, &name).ok()?.filter(|found| found.is_file() && found.len() == pointer.size)?;
        let file = self.work_tree.join(names::as_path(&name));
        (disk::sha256(&file).ok()? == pointer.oid).then_some(file)
    }

    /// In a repository of ours, where the change's `.lfsconfig` cannot name the server.
    fn download(&self, pointer: &LfsPointer) -> Result<PathBuf> {
        let url = self.url();
        let (git_dir, _turn) = self.downloads_of(&format!("lfs {url}"))?;
        let file = pointer.place_in(&git_dir);
        if !file.exists() {
            let text = format!("{}\noid sha256:{}\nsize {}\n", kind::LFS_VERSION, pointer.oid, pointer.size);
            git::sealed(&git_dir).args(["config", "--", "remote.origin.url", &url]).run()?;
            git::for_downloads(&git_dir).args(["lfs", "smudge"]).input(text.as_bytes())?.stdout(Stdio::null()).run()?;
        }
        Ok(file)
    }

    /// A bare repository, and a lock on it that lasts as long as the file.
    fn downloads_of(&self, url: &str) -> Result<(PathBuf, File)> {
        let git_dir = self.downloads.join(digest(url, 32).as_str());
        let action = format!("write in {}", git_dir.display());
        fs::create_dir_all(&git_dir).doing(&action)?;
        let turn = File::create(git_dir.join("fetching")).doing(&action)?;
        turn.lock().doing(&action)?;
        if !git_dir.join("objects/info").exists() {
            git::sealed(&git_dir).args(["init", "--quiet", "--bare", "--template="]).run()?;
        }
        Ok((git_dir, turn))
    }
}

fn holds(git_dir: &Path, revision: &str) -> bool {
    GitRepository::at(git_dir).commits(&[revision]).is_ok_and(|found| matches!(found[..], [Some(_)]))
}

fn complaint(error: Error) -> String {
    match error {
        Error::Git(said) => crate::review::text::head(&said, 400),
        other => other.to_string(),
    }
}
