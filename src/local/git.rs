//! Asks git about the user's own set-up. What is reviewed comes from `source`, which ignores that set-up.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, anyhow};

use crate::source::Error;
use crate::source::git::{Git, as_user, unhooked};

pub fn ask(folder: &Path, arguments: &[&str]) -> anyhow::Result<String> {
    text(as_user(folder).args(arguments))
}

pub fn ask_unhooked(root: &Path, arguments: &[&str]) -> anyhow::Result<String> {
    text(unhooked(root).args(arguments))
}

/// What git prints, without the last newline.
pub fn text(git: &mut Command) -> anyhow::Result<String> {
    Ok(String::from_utf8_lossy(&bytes(git)?).trim_end_matches('\n').to_owned())
}

/// What git prints. A failure is in git's own words, since it is about the user's own set-up.
pub fn bytes(git: &mut Command) -> anyhow::Result<Vec<u8>> {
    git.run().map_err(|error| match error {
        Error::Git(said) => anyhow!("{}", said.trim_start_matches("fatal: ")),
        Error::GitMissing(why) => anyhow!(why).context("cannot run git; install it"),
        other => other.into(),
    })
}

/// `what` is what follows `rev-parse`, such as `--git-common-dir`.
pub fn path(folder: &Path, what: &[&str]) -> anyhow::Result<PathBuf> {
    ask(folder, &[&["rev-parse"], what].concat()).map(|path| folder.join(path))
}

/// The git folder that all of a repository's work trees share.
pub fn common_dir(folder: &Path) -> anyhow::Result<PathBuf> {
    path(folder, &["--git-common-dir"]).context("only a git repository keeps a ledger")
}

/// The root of the checkout that holds `folder`, or else `folder`.
pub fn root_around(folder: &Path) -> PathBuf {
    let absolute = folder.canonicalize().unwrap_or_default();
    absolute.ancestors().find(|above| above.join(".git").exists()).unwrap_or(folder).to_owned()
}

/// The id of the commit that has this name.
pub fn commit(folder: &Path, name: &str) -> Option<String> {
    ask(folder, &["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]).ok()
}

/// The checked-out branch.
pub fn branch(folder: &Path) -> Option<String> {
    ask(folder, &["symbolic-ref", "--quiet", "HEAD"]).ok()?.strip_prefix("refs/heads/").map(str::to_owned)
}

/// "Name <address>", as a commit would have it.
pub fn user(folder: &Path) -> anyhow::Result<String> {
    let identity = ask(folder, &["var", "GIT_AUTHOR_IDENT"]).ok();
    let user = identity.as_deref().and_then(|identity| identity.split_inclusive('>').next());
    user.map(str::to_owned).context("git does not know who you are; set user.name and user.email with `git config`")
}
