//! Every temporary folder that this program makes: private, and removed however the program ends.
//!
//! A janitor process removes it when its input ends, which happens even if we are killed. Should the janitor be killed
//! too, the next run finds the folder unlocked and removes it.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Once;

const PREFIX: &str = "reviewrun-";
const PRIVATE: u32 = 0o700;
/// The sticky bit means nothing on a private folder. It marks one as ours, and is set once the folder is locked.
const MARK: u32 = 0o1000;

/// Runs the lines that it is sent, and removes the folder: again if that fails, since a dying process may still write.
const JANITOR: &str = r#"
trap '' HUP INT TERM
PATH=$PATH:/usr/bin:/bin
eval "$(cat)"
rm -rf -- "$1" || { chmod -R u+rwx -- "$1"; rm -rf -- "$1"; } || { sleep 2; rm -rf -- "$1"; }
"#;

/// A folder under `TMPDIR`. Dropping it waits until it is gone.
pub struct ScratchFolder {
    path: PathBuf,
    janitor: Child,
    _lock: File,
}

impl ScratchFolder {
    /// `purpose` is one word, for the folder's name.
    pub fn new(purpose: &str) -> io::Result<Self> {
        static SWEEP: Once = Once::new();
        SWEEP.call_once(remove_abandoned);
        let prefix = format!("{PREFIX}{purpose}-");
        let folder = tempfile::Builder::new().prefix(&prefix).permissions(Permissions::from_mode(PRIVATE)).tempdir()?;
        let path = folder.path().canonicalize()?;
        let lock = File::open(&path)?;
        // Some network file systems cannot lock a folder. Unmarked, it is left to its janitor.
        if lock.try_lock().is_ok() {
            lock.set_permissions(Permissions::from_mode(PRIVATE | MARK))?;
        }
        let janitor = start_janitor(&path)?;
        _ = folder.keep();
        Ok(Self { path, janitor, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Has the janitor run this command before it removes the folder.
    pub fn at_end(&mut self, words: &[&str]) -> io::Result<()> {
        let line = shlex::try_join(words.iter().copied()).map_err(io::Error::other)? + "\n";
        self.janitor.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(line.as_bytes())
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        // This closes the janitor's input first.
        let was_killed = !self.janitor.wait().is_ok_and(|status| status.code().is_some());
        if was_killed {
            remove(&self.path);
        }
    }
}

fn start_janitor(folder: &Path) -> io::Result<Child> {
    let mut janitor = Command::new("/bin/sh");
    // In a process group of its own, it is out of reach of what ends ours.
    janitor.args(["-c", JANITOR, "reviewrun-janitor"]).arg(folder).process_group(0);
    janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

fn remove(folder: &Path) {
    _ = start_janitor(folder).and_then(|mut janitor| janitor.wait());
}

fn remove_abandoned() {
    for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.metadata().is_ok_and(|found| is_marked(&found));
        if is_ours && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
            remove(&entry.path());
        }
    }
}

/// The group's rights do not count: Kubernetes adds them to all that is in a volume.
fn is_marked(found: &fs::Metadata) -> bool {
    let is_the_users = found.uid() == rustix::process::geteuid().as_raw();
    found.is_dir() && is_the_users && found.mode() & (MARK | 0o707) == MARK | PRIVATE
}
