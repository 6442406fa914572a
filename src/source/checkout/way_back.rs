//! Reads the merge base's side of every changed file.

use crate::review::change::base::{Base, BaseFile, FileKind};
use crate::review::languages;
use crate::source::git::objects::read_up_to;
use crate::source::git::tree::{self, FileMode, TreeEntry};
use crate::source::{Origin, Result, Source, limits, names};

impl Source {
    /// `None` for a patch, which does not hold the base's files whole.
    pub fn base(&self) -> Result<Option<Base>> {
        if matches!(self.origin, Origin::Patch(_)) {
            return Ok(None);
        }
        let (mut base, mut objects, mut left) = (Base::default(), self.store.objects(), limits::WAY_BACK_BYTES);
        for file in &self.manifest.files {
            if file.before.is_none() || file.old_path.is_some() {
                base.added.push(file.path.clone());
            }
            let Some(entry) = file.before.as_deref().map(TreeEntry::parse).transpose()? else { continue };
            let kind = match entry.mode {
                FileMode::File => FileKind::Plain,
                FileMode::Executable => FileKind::Executable,
                FileMode::Link => FileKind::Link,
                FileMode::Folder | FileMode::Submodule => continue,
            };
            let fits = |size| size <= left.min(limits::FILE_BYTES);
            let read =
                objects.stream(&entry.id, |size, content| fits(size).then(|| read_up_to(size, content)).transpose());
            let path = file.origin().to_owned();
            match read? {
                Some(bytes) => {
                    left -= bytes.len() as u64;
                    base.files.push(BaseFile { path, kind, bytes });
                }
                None => base.too_large.push(path),
            }
        }
        base.new_projects = self.new_projects(&base.added)?;
        Ok(Some(base))
    }

    fn new_projects(&self, added: &[String]) -> Result<Vec<String>> {
        let trees = match &self.origin {
            Origin::Git { trees, .. } if !self.manifest.commits.merge_base.is_empty() => trees,
            _ => return Ok(vec![String::new()]),
        };
        let mut projects = Vec::new();
        let manifests = added.iter().filter(|path| languages::is_manifest(path));
        for (folder, _) in manifests.filter_map(|path| path.rsplit_once('/')) {
            let name = names::to_bytes(folder);
            let is_wanted = |path: &[u8]| names::is_within(path, &name) || names::is_within(&name, path);
            if tree::list(&mut self.store.objects(), &trees.merge_base, &is_wanted)?.is_empty() {
                projects.push(format!("{folder}/"));
            }
        }
        Ok(projects)
    }
}
