//! The Git LFS pointers of a tree.

use std::path::{Path, PathBuf};

use crate::review::change::kind;
use crate::source::git::objects::{ContentStore, read_up_to};
use crate::source::git::tree;
use crate::source::{Result, names};

/// The specification's limit.
const POINTER_BYTES: u64 = 1024;

pub struct LfsPointer {
    /// From its repository's root.
    pub path: String,
    /// The content's SHA-256, in lower-case hexadecimal.
    pub oid: String,
    pub size: u64,
}

impl LfsPointer {
    /// Where Git LFS keeps the content in a git directory.
    pub fn place_in(&self, git_dir: &Path) -> PathBuf {
        git_dir.join("lfs/objects").join(&self.oid[..2]).join(&self.oid[2..4]).join(&self.oid)
    }

    fn parse(path: String, bytes: &[u8]) -> Option<Self> {
        let text = str::from_utf8(bytes).ok().filter(|_| kind::is_lfs_pointer(bytes))?;
        let field = |start: &str| text.lines().find_map(|line| line.strip_prefix(start)).map(str::trim);
        Some(Self { path, oid: field("oid sha256:")?.to_owned(), size: field("size ")?.parse().ok()? })
    }
}

/// Those at the paths that `wanted` takes. `.gitattributes` has no say.
pub fn pointers(store: &ContentStore, tree: &str, wanted: &dyn Fn(&str) -> bool) -> Result<Vec<LfsPointer>> {
    let mut objects = store.objects();
    let mut pointers = Vec::new();
    for (name, entry) in tree::list(&mut objects, tree, &|_| true)? {
        let path = names::to_text(&name);
        if entry.mode.is_file() && wanted(&path) {
            let start = objects.stream(&entry.id, |size, content| {
                let start = read_up_to(size.min(POINTER_BYTES), content)?;
                // Leaving the rest unread would cost a new git process.
                _ = std::io::copy(content, &mut std::io::sink());
                Ok(start)
            })?;
            pointers.extend(LfsPointer::parse(path, &start));
        }
    }
    Ok(pointers)
}
