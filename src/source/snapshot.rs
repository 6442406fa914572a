//! Makes the tree that `git add --all && git commit` would, in the scratch directory.
//!
//! The user's index is only read. Ours holds only the edited files, so two scans are all that grows with the repository.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use super::error::Doing;
use super::git::objects::read_up_to;
use super::git::repository::GitRepository;
use super::git::scratch::Scratch;
use super::git::tree::FileMode;
use super::git::{self, Git};
use super::limits::{self, HASHED_BYTES};
use super::{Result, disk, names};
use crate::review::change::kind;

/// The settings that say what is ignored and how a file on disk maps to a blob. None names a program that we run.
const HONOURED: &str = r"^(core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|excludesfile|attributesfile)|filter\.lfs\.clean)$";

#[derive(Default)]
pub struct WorkTreeSnapshot {
    /// `None` if nothing is edited.
    pub tree: Option<String>,
    /// New files too large to copy. The tree lacks them.
    pub unstored: disk::DiskFiles,
}

/// What may differ from the head commit.
#[derive(Default)]
struct WorkTreeEdits<'a> {
    /// Paths whose entry in the head commit no longer counts.
    replaced: BTreeSet<&'a [u8]>,
    /// Their lines in the index. They stand for files that a sparse checkout lacks, and guide line-ending conversion.
    staged: BTreeMap<&'a [u8], &'a [u8]>,
    /// Those to read from disk.
    to_hash: BTreeSet<&'a [u8]>,
    /// Repositories inside this one that are not yet submodules.
    nested: Vec<&'a [u8]>,
    unstored: disk::DiskFiles,
}

struct WorkTree<'a> {
    repository: &'a GitRepository,
    scratch: &'a Scratch,
    settings: Vec<OsString>,
    uses_lfs: bool,
}

pub fn take(repository: &GitRepository, scratch: &Scratch, head: Option<&str>) -> Result<WorkTreeSnapshot> {
    let work_tree = WorkTree::open(repository, scratch)?;
    let scan = |args: &[&str]| work_tree.git().env("GIT_INDEX_FILE", repository.git_dir.join("index")).args(args).run();
    let committed = head.unwrap_or(scratch.empty_tree());
    let (listed, differing) = rayon::join(
        || scan(&["ls-files", "-z", "-v", "--stage", "--others", "--exclude-standard"]),
        // Asked about edits inside a submodule, git would run there under its settings.
        || scan(&["diff-index", "-z", "--name-status", "--ignore-submodules=dirty", committed, "--"]),
    );
    let (listed, differing) = (listed?, differing?);
    let edits = work_tree.edits(&listed, &differing)?;
    let tree = match edits.replaced.is_empty() && edits.nested.is_empty() {
        true => None,
        false => Some(work_tree.write_tree(head, edits.replaced.iter().copied(), &work_tree.hash(&edits)?)?),
    };
    Ok(WorkTreeSnapshot { tree, unstored: edits.unstored })
}

impl<'a> WorkTree<'a> {
    fn open(repository: &'a GitRepository, scratch: &'a Scratch) -> Result<Self> {
        let output = repository.git().args(["config", "-z", "--get-regexp", HONOURED]).ask()?.unwrap_or_default();
        let setting = |field: &[u8]| match git::split_once(field, b'\n') {
            Some((key, value)) => names::as_path(&[key, b"=", value].concat()).into(),
            None => names::as_path(field).into(),
        };
        let (core, lfs): (Vec<_>, Vec<_>) = git::fields(&output).partition(|field| field.starts_with(b"core."));
        let mut borrowed = vec![];
        for name in ["info/exclude", "info/attributes"] {
            borrowed.push((repository.common_dir.join(name), scratch.path().join(name)));
        }
        for file in fs::read_dir(&repository.git_dir).reading(&repository.git_dir)?.flatten() {
            if file.file_name().as_encoded_bytes().starts_with(b"sharedindex.") {
                borrowed.push((file.path(), scratch.path().join(file.file_name())));
            }
        }
        for (theirs, ours) in borrowed.into_iter().filter(|(theirs, _)| theirs.is_file()) {
            fs::copy(&theirs, ours).reading(&theirs)?;
        }
        Ok(Self { repository, scratch, settings: core.into_iter().map(setting).collect(), uses_lfs: !lfs.is_empty() })
    }

    fn git(&self) -> Command {
        let mut command = self.scratch.git();
        // The home folder is there for its list of ignored files, not for its settings.
        command.inherit(&["HOME", "XDG_CONFIG_HOME"]).env("GIT_CONFIG_GLOBAL", "/dev/null");
        command.arg("-C").arg(&self.repository.root).arg("--work-tree=.").settings(&self.settings);
        command
    }

    fn on_disk(&self, path: &[u8]) -> Option<fs::Metadata> {
        fs::symlink_metadata(self.repository.root.join(names::as_path(path))).ok()
    }

    fn edits<'b>(&self, listed: &'b [u8], differing: &'b [u8]) -> Result<WorkTreeEdits<'b>> {
        let differing: Vec<_> = git::fields(differing).collect();
        let statuses: BTreeMap<_, _> = differing.chunks_exact(2).map(|pair| (pair[1], pair[0])).collect();
        let mut edits = WorkTreeEdits { replaced: statuses.keys().copied().collect(), ..WorkTreeEdits::default() };
        let mut new = Vec::new();
        for line in git::fields(listed) {
            let (tag, line) = (line[0], &line[2..]);
            if tag == b'?' {
                match line.strip_suffix(b"/") {
                    Some(folder) => edits.nested.push(folder),
                    None => new.push(line),
                }
                continue;
            }
            let Some((stage, path)) = git::split_once(line, b'\t') else { continue };
            let status = statuses.get(path).copied();
            // Git does not look at a file marked skip-worktree (S) or assume-unchanged (lower case).
            let is_sparse = matches!(tag, b'S' | b's');
            let present = !is_sparse || self.on_disk(path).is_some();
            let unseen = (is_sparse || tag.is_ascii_lowercase()) && present;
            if status == Some(b"D") || (status.is_none() && !unseen) {
                continue;
            }
            edits.replaced.insert(path);
            edits.staged.insert(path, &stage[..stage.len() - 2]);
            match status {
                Some(b"A") if present => new.push(path),
                _ if present => drop(edits.to_hash.insert(path)),
                _ => {}
            }
        }
        limits::CHANGED_FILES.check(new.len())?;
        for path in new {
            edits.replaced.insert(path);
            match self.on_disk(path) {
                Some(found) if found.len() > HASHED_BYTES => {
                    edits.staged.remove(path);
                    edits.unstored.push((path.to_vec(), found));
                }
                _ => drop(edits.to_hash.insert(path)),
            }
        }
        Ok(edits)
    }

    /// Stores the edited files, and gives the commands of `git fast-import` that put them in a tree.
    fn hash(&self, edits: &WorkTreeEdits) -> Result<String> {
        let pointers = self.lfs_pointers(&edits.to_hash)?;
        let copied = || edits.to_hash.iter().copied().filter(|path| !pointers.contains_key(*path));
        let mut budget = limits::NEW_BYTES;
        copied().filter_map(|path| self.on_disk(path)).try_for_each(|found| budget.spend(found.len()))?;
        let staged = edits.staged.iter().flat_map(|(path, entry)| [*entry, b"\t", path, b"\0"]);
        self.git().args(["update-index", "-z", "--index-info"]).input(&staged.collect::<Vec<_>>().concat())?.run()?;
        // The threshold makes git write one pack instead of a file for each blob.
        let mut update = self.git();
        update.settings(["core.bigFileThreshold=1", "core.safecrlf=false"]);
        update.args(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]);
        update.input(&nul_ended(copied()))?.run()?;

        let mut commands = String::new();
        let listed = self.git().args(["ls-files", "-z", "--stage"]).run()?;
        for (stage, path) in git::fields(&listed).filter_map(|line| git::split_once(line, b'\t')) {
            commands.push_str(&format!("M {} {}\n", git::line(&stage[..stage.len() - 2]), names::quote(path)));
        }
        for (path, (mode, pointer)) in pointers {
            commands.push_str(&format!("M {mode} inline {}\ndata {}\n{pointer}", names::quote(&path), pointer.len()));
        }
        for folder in &edits.nested {
            // It is listed as a submodule, and nothing reads a submodule's commit.
            let unknown = "f".repeat(self.scratch.empty_tree().len());
            commands.push_str(&format!("M 160000 {unknown} {}\n", names::quote(folder)));
        }
        Ok(commands)
    }

    /// What Git LFS would commit for each of its files. We run no filter, so we work it out.
    fn lfs_pointers(&self, paths: &BTreeSet<&[u8]>) -> Result<BTreeMap<Vec<u8>, (FileMode, String)>> {
        let mut pointers = BTreeMap::new();
        if !self.uses_lfs {
            return Ok(pointers);
        }
        let mut check = self.git();
        let output =
            check.args(["check-attr", "-z", "--stdin", "filter"]).input(&nul_ended(paths.iter().copied()))?.run()?;
        let fields: Vec<_> = output.split(|&byte| byte == 0).collect();
        for name in fields.chunks_exact(3).filter(|answer| answer[2] == b"lfs").map(|answer| answer[0]) {
            let path = self.repository.root.join(names::as_path(name));
            let Some(found) = self.on_disk(name).filter(|found| found.is_file()) else { continue };
            let start = read_up_to(kind::SAMPLE_BYTES, &mut disk::open(&path)?.1)?;
            if !start.is_empty() && !kind::is_lfs_pointer(&start) {
                let pointer =
                    format!("{}\noid sha256:{}\nsize {}\n", kind::LFS_VERSION, disk::sha256(&path)?, found.len());
                pointers.insert(name.to_vec(), (FileMode::of(found.mode()), pointer));
            }
        }
        Ok(pointers)
    }

    /// Unlike `write-tree`, `fast-import` needs no index of every file.
    fn write_tree<'b>(
        &self,
        head: Option<&str>,
        removed: impl Iterator<Item = &'b [u8]>,
        added: &str,
    ) -> Result<String> {
        let mut script = "commit refs/snapshot\ncommitter reviewrun <> 0 +0000\ndata 0\n".to_owned();
        script.extend(head.map(|head| format!("from {head}\n")));
        script.extend(removed.map(|path| format!("D {}\n", names::quote(path))));
        script.push_str(added);
        script.push_str("ls \"\"\n");
        let mut import = self.scratch.git();
        import.settings(["fastimport.unpackLimit=0"]).args(["fast-import", "--quiet"]);
        let answer = git::line(&import.input(script.as_bytes())?.run()?);
        Ok(answer.split_whitespace().nth(2).unwrap_or(self.scratch.empty_tree()).to_owned())
    }
}

fn nul_ended<'a>(paths: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    paths.flat_map(|path| path.iter().copied().chain([0])).collect()
}
