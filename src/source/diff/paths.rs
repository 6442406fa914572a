//! Turns two trees into the list of changed paths.

use crate::review::change::{ChangedPath, Side};
use crate::source::git::objects::ObjectReader;
use crate::source::git::scratch::Scratch;
use crate::source::git::tree::{self, TreeListing};
use crate::source::git::{self, Git};
use crate::source::{Result, names};

/// The ids of the trees that a source in git reads.
pub struct Trees {
    /// At the tip of the base.
    pub base: String,
    pub merge_base: String,
    /// At the head commit.
    pub committed: String,
    /// The head commit's tree, with a work tree's edits.
    pub head: String,
}

impl Trees {
    pub fn of(&self, side: Side) -> &str {
        match side {
            Side::Head => &self.head,
            Side::Base => &self.merge_base,
        }
    }
}

/// What differs, with renames paired. `unstored` are new files that the head's tree lacks.
pub fn changed_paths(
    objects: &mut ObjectReader,
    scratch: Option<&Scratch>,
    trees: &Trees,
    unstored: &TreeListing,
) -> Result<Vec<ChangedPath>> {
    let [mut before, mut after] = tree::compare(objects, &trees.merge_base, &trees.head)?;
    let has_own = |one: &TreeListing, other: &TreeListing| one.keys().any(|path| !other.contains_key(path));
    let mut files = Vec::new();
    if let Some(scratch) = scratch.filter(|_| has_own(&before, &after) && has_own(&after, &before)) {
        for (old, new) in renames(scratch, trees)? {
            files.push(ChangedPath {
                path: names::to_text(&new),
                old_path: Some(names::to_text(&old)),
                before: before.remove(&old).map(|entry| entry.to_string()),
                after: after.remove(&new).map(|entry| entry.to_string()),
            });
        }
    }
    after.extend(unstored.clone());
    files.extend(unpaired(before, &after));
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

/// The changed paths between two listings, with no renames.
pub fn unpaired(mut before: TreeListing, after: &TreeListing) -> Vec<ChangedPath> {
    let changed = |path: &[u8], before: Option<&tree::TreeEntry>| ChangedPath {
        path: names::to_text(path),
        old_path: None,
        before: before.map(ToString::to_string),
        after: after.get(path).map(ToString::to_string),
    };
    let mut files: Vec<_> = after.keys().map(|path| changed(path, before.remove(path).as_ref())).collect();
    files.extend(before.iter().map(|(path, entry)| changed(path, Some(entry))));
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files
}

fn renames(scratch: &Scratch, trees: &Trees) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
    // Pairing edited files with new names takes quadratic time. Past the -l limit they count as new: more is reviewed.
    let options = ["diff-tree", "-r", "-z", "-M", "-l1000", "--diff-filter=R", "--name-status"];
    let output = scratch.git().args(options).args([&trees.merge_base, &trees.head]).run()?;
    let fields: Vec<_> = git::fields(&output).collect();
    Ok(fields.chunks_exact(3).map(|rename| (rename[1].to_vec(), rename[2].to_vec())).collect())
}
