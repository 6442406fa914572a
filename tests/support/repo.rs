//! Builds real git repositories in temporary folders.

use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// A repository that starts on `main`, and is removed when dropped. Every method panics on failure.
pub struct Repo {
    path: PathBuf,
    _home: TempDir,
}

impl Default for Repo {
    fn default() -> Self {
        Self::new()
    }
}

impl Repo {
    pub fn new() -> Self {
        Self::made_by(&["init", "--quiet", "--initial-branch=main"])
    }

    /// Runs a git command, such as `init` or `clone URL`, that takes the new folder as its last argument.
    pub fn made_by(command: &[&str]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().canonicalize().unwrap().join("repo");
        git(home.path(), &[command, &[path.to_str().unwrap()]].concat());
        Self { path, _home: home }
    }

    /// A clone, with this repository as its `origin`.
    pub fn cloned(&self, options: &[&str]) -> Self {
        Self::made_by(&[&["clone", "--quiet"], options, &[&format!("file://{}", self.path.display())]].concat())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The command's output, trimmed.
    pub fn git(&self, args: &[&str]) -> String {
        git(&self.path, args)
    }

    pub fn git_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> String {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_ref()).unwrap();
        file.rewind().unwrap();
        output(git_command(&self.path).args(args).stdin(file))
    }

    /// Writes a file and its folders, without staging it.
    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path.join(name)).unwrap()
    }

    pub fn link(&self, name: &str, target: &str) -> &Self {
        std::os::unix::fs::symlink(target, self.path.join(name)).unwrap();
        self
    }

    /// Stages a submodule at this commit, with an empty folder as in a clone that never fetched it.
    pub fn pin(&self, path: &str, url: &str, commit: &str) -> &Self {
        fs::create_dir_all(self.path.join(path)).unwrap();
        for (key, value) in [("path", path), ("url", url)] {
            self.git(&["config", "--file", ".gitmodules", &format!("submodule.{path}.{key}"), value]);
        }
        self.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{commit},{path}")]);
        self
    }

    pub fn remove(&self, name: &str) -> &Self {
        fs::remove_file(self.path.join(name)).unwrap();
        self
    }

    pub fn config(&self, key: &str, value: &str) -> &Self {
        self.git(&["config", key, value]);
        self
    }

    /// Commits all that is in the work tree, and gives the commit's id.
    pub fn commit(&self) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message=Update files"]);
        self.id("HEAD")
    }

    /// Commits all that is in the work tree, then switches to a new branch.
    pub fn branch_off(&self, branch: &str) -> &Self {
        self.commit();
        self.git(&["switch", "--quiet", "--create", branch]);
        self
    }

    pub fn switch(&self, branch: &str) -> &Self {
        self.git(&["switch", "--quiet", branch]);
        self
    }

    pub fn id(&self, revision: &str) -> String {
        self.git(&["rev-parse", "--verify", revision])
    }
}

/// Git with a fixed author and time, and none of the user's settings.
pub fn git_command(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    for role in ["AUTHOR", "COMMITTER"] {
        for (key, value) in [("NAME", "Test"), ("EMAIL", "test@reviewrun.example"), ("DATE", "1700000000 +0000")] {
            command.env(format!("GIT_{role}_{key}"), value);
        }
    }
    command.env("GIT_CONFIG_NOSYSTEM", "1");
    command
}

pub fn git(folder: &Path, args: &[&str]) -> String {
    output(git_command(folder).args(args))
}

fn output(command: &mut Command) -> String {
    let output = command.output().expect("git is installed");
    let arguments: Vec<_> = command.get_args().collect();
    assert!(output.status.success(), "git {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}
