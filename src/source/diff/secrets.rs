//! Learns secrets from whole files, since a diff or an excerpt may show a value without what marks it.

use super::content::{FileBody, Loader};
use crate::review::change::diff::Sign;
use crate::review::change::{ChangedPath, Content};
use crate::review::mask::{self, Masker};
use crate::review::search::Search;
use crate::review::text::decode;
use crate::source::git::objects::read_up_to;
use crate::source::{Error, Origin, Result, Source, names};

/// A larger file that the change does not touch is data, not settings.
const OTHER_FILE_BYTES: u64 = 256 << 10;
const OTHER_FILES_BYTES: usize = 4 << 20;

static SETTINGS_NAME: Search =
    Search::new(&[], r"(?i)(?:\.(?:pem|key|tf|sh)|(?:conf|settings|secret|credential|\.env)[^/]*|(?:^|/)id_\w+)$");
static DIFFED_FILE: Search = Search::new(&["index "], r"(?m)^index (\w{40,})\.\.(\w{40,}).*\n--- (.*)\n\+\+\+ (.*)");

impl Source {
    /// The secrets on either side of these files, as far as a change's text is read.
    pub fn secrets_in(&self, files: &[ChangedPath]) -> Result<Masker> {
        let mut masker = Masker::default();
        let mut loader = Loader::new(&self.store);
        for file in files {
            if let Origin::Patch(patch) = &self.origin {
                if let Content::Text(head) = patch.content(file)? {
                    masker.learn_file(&file.path, &head.text);
                }
                for other_sign in [Sign::Added, Sign::Removed] {
                    masker.learn_file(&file.path, &mask::side(patch.text(file), other_sign));
                }
                continue;
            }
            let sides = match loader.sides(file) {
                // Files that no reviewer reads must not stop a review.
                Err(Error::TooLarge { .. }) => break,
                loaded => loaded?,
            };
            for (path, side) in [file.origin(), &file.path].into_iter().zip(sides) {
                if let Some(FileBody::Text(bytes)) = side.map(|side| side.body) {
                    masker.learn_file(path, &decode(&bytes));
                }
            }
        }
        Ok(masker)
    }

    /// Tests print these and models read them, though the change does not touch them.
    pub fn secrets_in_settings(&self) -> Result<Masker> {
        let mut masker = Masker::default();
        let Origin::Git { trees, .. } = &self.origin else { return Ok(masker) };
        let (mut paths, mut read) = self.files(Some(&trees.head), None)?;
        paths.sort_by_key(|path| path.iter().filter(|&&byte| byte == b'/').count());
        let mut room = OTHER_FILES_BYTES;
        for name in &paths {
            let path = names::to_text(name);
            if !mask::is_settings(&path) && !SETTINGS_NAME.is_in(&path) {
                continue;
            }
            let bytes = read(name, OTHER_FILE_BYTES)?.unwrap_or_default();
            masker.learn_file(&path, &decode(&bytes));
            // A file that is passed over takes time too.
            let Some(left) = room.checked_sub(bytes.len().max(1024)) else { break };
            room = left;
        }
        Ok(masker)
    }

    /// The secrets of the files that a diff from the history shows parts of. It must name their objects in full.
    pub fn secrets_behind(&self, diff: &str) -> Result<Masker> {
        let mut masker = Masker::default();
        let mut objects = self.store.objects();
        for found in DIFFED_FILE.captures(diff) {
            let (_, parts) = found.extract::<4>();
            let [old_id, new_id, old_path, new_path] = parts.map(String::from_utf8_lossy);
            for (id, path) in [(old_id, old_path), (new_id, new_path)] {
                match objects.stream(&id, |size, content| read_up_to(size.min(OTHER_FILE_BYTES), content)) {
                    // One side of a new or a deleted file.
                    Err(Error::MissingObject(_)) => {}
                    read => masker.learn_file(path.trim_end(), &decode(&read?)),
                }
            }
        }
        Ok(masker)
    }
}
