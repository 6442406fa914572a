//! Checkpoints of 0.2.0: commits under `refs/reviewrun/`, which `git push --mirror` publishes.
//!
//! They do not say what their repair changed, so they are kept for a person to take files from.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::Context;

use super::History;
use crate::local::git;
use crate::review::digest::digest;
use crate::source::as_input;
use crate::source::git::unhooked;

pub const REFS: &str = "refs/reviewrun/";
/// Lines of "commit ref", oldest first for each branch.
const LIST: &str = "checkpoints-of-0.2.0";

/// Moves them into a pack that git keeps though no ref names it, and deletes the refs.
pub fn retire(root: &Path) -> anyhow::Result<()> {
    let patterns = ["undo", "undone"].map(|kind| format!("{REFS}{kind}"));
    let listed = git::text(unhooked(root).args(["for-each-ref", "--format=%(objectname) %(refname)"]).args(patterns));
    // Outside a repository there are none.
    let listed = listed.unwrap_or_default();
    let checkpoints: Vec<_> = listed.lines().filter_map(|line| line.split_once(' ')).collect();
    if checkpoints.is_empty() {
        return Ok(());
    }
    let moved = keep_objects(root, &checkpoints).and_then(|()| {
        let mut list = File::options().create(true).append(true).open(History::of(root)?.create("")?.join(LIST))?;
        writeln!(list, "{listed}")?;
        list.sync_all()?;
        let deletions: String = checkpoints.iter().map(|(id, name)| format!("delete {name} {id}\n")).collect();
        git::bytes(unhooked(root).args(["update-ref", "--stdin"]).stdin(as_input(deletions.as_bytes())?))
    });
    moved.map(drop).with_context(|| format!("cannot move the checkpoints out of {REFS}, where a push can reach them"))
}

/// A checkpoint's parents are the head and a commit of the index.
fn keep_objects(root: &Path, checkpoints: &[(&str, &str)]) -> anyhow::Result<()> {
    let commits: String = checkpoints.iter().map(|(id, _)| format!("{id}\n{id}^@\n")).collect();
    let mut list = unhooked(root);
    list.args(["rev-list", "--objects", "--missing=allow-any", "--stdin", "--no-walk"]);
    let objects = git::bytes(list.stdin(as_input(commits.as_bytes())?))?;
    let packs = std::path::absolute(git::path(root, &["--git-path", "objects/pack"])?)?;
    let mut pack = unhooked(root);
    pack.args(["pack-objects", "--quiet"]).arg(packs.join("pack"));
    for name in git::text(pack.stdin(as_input(&objects)?))?.lines() {
        fs::write(packs.join(format!("pack-{name}.keep")), "checkpoints of reviewrun 0.2.0\n")?;
    }
    Ok(())
}

/// How to get at the branch's last one, as the end of a sentence.
pub(super) fn hint(root: &Path, branch: &str) -> anyhow::Result<Option<String>> {
    let list = History::of(root)?.folder.join(LIST);
    let lines = fs::read_to_string(&list).unwrap_or_default();
    let prefix = format!("{REFS}undo/{}/", digest(branch, 16));
    let last = lines.lines().filter_map(|line| line.split_once(' ')).rfind(|(_, name)| name.starts_with(&prefix));
    Ok(last.map(|(id, _)| {
        format!(
            ", but for those of reviewrun 0.2.0, which did not record what they changed. {} lists their checkpoints. \
             `git diff {id}` shows what differs from the last. To overwrite every file with that: \
             git restore --overlay --source={id} :/",
            list.display()
        )
    }))
}
