//! Puts a workspace's files back as `setup` left them, on the head's side or the base's, with other files laid over them.

use std::io::{self, Write};

use tar::{Builder, EntryType, Header};

use super::wire::ShimRequest;
use super::{HOME, SOURCE, Workspace};
use crate::review::change::base::{Base, BaseFile, FileKind, Overlay};
use crate::review::outcome::Cause;
use crate::review::reason::Reason;

impl Workspace {
    /// Keeps the checkout and the home folder as they are now, out of the workload's reach.
    ///
    /// Call it once, after [`super::prepare`] and before anything else runs. The methods below need it.
    pub fn save(&mut self) -> Result<(), Cause> {
        self.call(&ShimRequest::Save { folders: vec![SOURCE.to_owned(), HOME.to_owned()] }, "keep a copy of the files")
    }

    /// Kills every process, and puts the checkout and the home folder back as they were saved.
    pub fn restore_head(&mut self) -> Result<(), Cause> {
        self.kill_others()?;
        self.restore(HOME)?;
        self.restore(SOURCE)
    }

    /// As [`Self::restore_head`], then turns the checkout into `base` if there is one, and lays each overlay over it.
    ///
    /// What `setup` installed stays. Every script that runs on mixed sides, or on a model's edits, starts here.
    pub fn restore_side(&mut self, base: Option<&Base>, overlays: &[&Overlay]) -> Result<(), Cause> {
        self.restore_head()?;
        if let Some(base) = base {
            self.lay(SOURCE, &base.added, &base.files)?;
        }
        overlays.iter().try_for_each(|overlay| self.lay(SOURCE, &overlay.removed, &overlay.files))
    }

    fn restore(&mut self, folder: &str) -> Result<(), Cause> {
        self.call(&ShimRequest::Restore { from: folder.to_owned(), to: folder.to_owned() }, "put the files back")
    }

    fn lay(&mut self, dir: &str, removed: &[String], files: &[BaseFile]) -> Result<(), Cause> {
        // Removing comes first: a file may stand where the other side has a folder.
        for path in removed.iter().chain(files.iter().map(|file| &file.path)) {
            self.remove_all(&format!("{dir}/{path}"))?;
        }
        let pack =
            |out: &mut dyn Write| pack(files, out).map_err(|error| Cause::new(Reason::WorkloadLost, error.to_string()));
        self.upload(&ShimRequest::Unpack { dir: dir.to_owned(), keep_times: true }, "lay files over the checkout", pack)
    }
}

fn pack(files: &[BaseFile], out: &mut dyn Write) -> io::Result<()> {
    let mut tar = Builder::new(out);
    // Python's caches tell two files of one size apart only by their second.
    let later = jiff::Timestamp::now().as_second().unsigned_abs() + 1;
    for file in files {
        let mut header = Header::new_gnu();
        header.set_mode(if file.kind == FileKind::Plain { 0o644 } else { 0o755 });
        header.set_mtime(later);
        header.set_size(0);
        if file.kind == FileKind::Link {
            header.set_entry_type(EntryType::Symlink);
            tar.append_link(&mut header, &file.path, &*String::from_utf8_lossy(&file.bytes))?;
        } else {
            header.set_size(file.bytes.len() as u64);
            tar.append_data(&mut header, &file.path, &file.bytes[..])?;
        }
    }
    tar.finish()
}
