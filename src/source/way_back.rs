//! Reads the merge base's side of every changed file.

use super::objects::read_up_to;
use super::tree::{Entry, Mode};
use super::{Origin, Result, Source, limits};
use crate::review::base::{Base, BaseFile, FileKind};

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
            let Some(entry) = file.before.as_deref().map(Entry::parse).transpose()? else { continue };
            let kind = match entry.mode {
                Mode::File => FileKind::Plain,
                Mode::Executable => FileKind::Executable,
                Mode::Link => FileKind::Link,
                Mode::Folder | Mode::Submodule => continue,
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
        Ok(Some(base))
    }
}
