//! A reviewer's full log and its artifacts, within their limits.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;

use super::live_log::Unread;
use crate::review::change::kind::is_text;
use crate::review::mask::Masker;
use crate::review::text::{self, plain};

pub const MOST_FILES: usize = 1000;
pub const FILE_BYTES: usize = 64 << 20;
const ALL_FILES_BYTES: usize = 128 << 20;
/// A longer log keeps this much of its start, and as much of its end.
const HALF_LOG_BYTES: usize = 8 << 20;
/// Held beyond that and dropped after masking, so that no secret is kept in part.
const MARGIN_BYTES: usize = 64 << 10;

/// By name: `REVIEWER.log`, and `REVIEWER/PATH` for each artifact.
pub type EvidenceFiles = BTreeMap<String, Vec<u8>>;

#[derive(Default)]
pub struct Evidence {
    start: Vec<u8>,
    end: VecDeque<u8>,
    logged: usize,
    files: EvidenceFiles,
    /// Why each was not taken.
    left_out: BTreeMap<String, &'static str>,
    follower: Option<Arc<Mutex<Unread>>>,
}

pub fn log_name(reviewer: &str) -> String {
    format!("{reviewer}.log")
}

/// Whether the path stays inside any folder, and fits every store as a name.
pub fn is_storable(path: &str) -> bool {
    let is_plain = |part: &str| !["", ".", "..", ".git"].contains(&part) && !part.contains(char::is_control);
    let fits = |part: &str| key_length(part) <= 240;
    path.split('/').all(|part| is_plain(part) && fits(part)) && key_length(path) <= 440
}

/// How long a path is as an object's key, where some bytes are percent-encoded.
fn key_length(path: &str) -> usize {
    let is_encoded = |byte: u8| !byte.is_ascii() || br#"\{^}%`]">[~<#|*?"#.contains(&byte);
    path.bytes().map(|byte| if is_encoded(byte) { 3 } else { 1 }).sum()
}

impl Evidence {
    /// What is logged goes to the follower too.
    pub fn followed_by(follower: Option<Arc<Mutex<Unread>>>) -> Self {
        Self { follower, ..Self::default() }
    }

    pub fn log(&mut self, bytes: &[u8]) {
        if let Some(follower) = &self.follower {
            follower.lock().push(bytes);
        }
        let held = HALF_LOG_BYTES + MARGIN_BYTES;
        let (first, rest) = bytes.split_at(bytes.len().min(held - self.start.len()));
        self.start.extend_from_slice(first);
        self.end.extend(rest);
        self.end.drain(..self.end.len().saturating_sub(held));
        self.logged += bytes.len();
    }

    /// Whether a file of this size is to be taken. It replaces an earlier one of its name.
    pub fn has_room(&mut self, path: &str, size: usize) -> bool {
        self.files.remove(path);
        let used: usize = self.files.values().map(Vec::len).sum();
        let why = match () {
            () if !is_storable(path) => "its name is too long, or not plain",
            () if size > FILE_BYTES => "over 64 MiB",
            () if used + size > ALL_FILES_BYTES => "over 128 MiB in all",
            () if self.files.len() == MOST_FILES => "over 1,000 files",
            () => return true,
        };
        if self.left_out.len() < MOST_FILES {
            self.left_out.insert(text::head(path, 200), why);
        }
        false
    }

    pub fn add(&mut self, path: String, bytes: Vec<u8>) {
        self.left_out.remove(&path);
        self.files.insert(path, bytes);
    }

    /// The files, with secrets masked in all that is text, and a note on those that were left out.
    pub fn finish(mut self, reviewer: &str, masker: &Masker) -> (EvidenceFiles, Option<String>) {
        let log = Some(self.whole_log(masker).trim_start().to_owned()).filter(|log| !log.is_empty());
        let files =
            self.files.into_iter().map(|(path, bytes)| (format!("{reviewer}/{path}"), masked(&path, bytes, masker)));
        let left_out: Vec<_> = self.left_out.iter().map(|(path, why)| format!("{path} ({why})")).collect();
        let note = (!left_out.is_empty()).then(|| format!("artifacts not kept: {}", text::some_of(&left_out)));
        (files.chain(log.map(|log| (log_name(reviewer), log.into_bytes()))).collect(), note)
    }

    fn whole_log(&mut self, masker: &Masker) -> String {
        if self.logged == self.start.len() + self.end.len() {
            return masker.mask(&plain(&[&self.start, &*self.end.make_contiguous()].concat()));
        }
        let [start, end] = [&self.start, &*self.end.make_contiguous()].map(|half| masker.mask(&plain(half)));
        let start = &start[..start.floor_char_boundary(start.len().saturating_sub(MARGIN_BYTES))];
        let end = &end[end.ceil_char_boundary(MARGIN_BYTES)..];
        format!("{start}\n[about {} bytes are left out here]\n{end}", self.logged - 2 * HALF_LOG_BYTES)
    }
}

/// Text in any encoding. What holds no secret stays as it is, byte for byte.
fn masked(path: &str, bytes: Vec<u8>, masker: &Masker) -> Vec<u8> {
    // An archive of text files can pass for text, and a mask would shift its entries.
    if !is_text(path, &bytes) || path.ends_with(".tar") {
        return bytes;
    }
    let text = text::decode(&bytes);
    let hide = |text: &str| Some(masker.mask(text)).filter(|masked| masked != text);
    // Colors can part a secret from its name.
    let uncolored = text.contains('\x1b').then(|| plain(text.as_bytes()));
    let hidden = uncolored.as_deref().and_then(hide).or_else(|| hide(&text));
    hidden.map_or(bytes, String::into_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(path: &str, bytes: Vec<u8>) -> Vec<u8> {
        super::masked(path, bytes, &Masker::default())
    }

    #[test]
    fn only_plain_relative_names_are_stored() {
        assert!(["a.png", "größe 1/#2%.webm", ".coverage"].into_iter().all(is_storable));
        for path in ["", "/etc/a", "../a", "a/../../b", "a//b", ".git/config", "a\nb", &"ö".repeat(41)] {
            assert!(!is_storable(path), "{path}");
        }
    }

    #[test]
    fn text_is_masked_in_any_encoding() {
        let wide = "\u{feff}password=Zq8vN2xL0pW7\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(masked("a", wide), b"password=********\n");
        assert!(masked("a", b"gr\xf6sse\npassword=Zq8vN2xL0pW7\n".to_vec()).ends_with(b"password=********\n"));
    }

    #[test]
    fn a_nul_or_a_color_does_not_keep_a_secret_visible() {
        let kept = |path, text: &str| String::from_utf8(masked(path, text.into())).unwrap();
        assert_eq!(kept("a.log", "up\0\npassword=Zq8vN2xL0pW7\n"), "up\0\npassword=********\n");
        assert_eq!(kept("a.log", "\x1b[36mpassword\x1b[0m=Zq8vN2xL0pW7\n"), "password=********\n");
        for (path, text) in [("a.log", "\x1b[32mok\x1b[0m\r\n"), ("a.tar", "a\0password=Zq8vN2xL0pW7\n")] {
            assert_eq!(kept(path, text), text);
        }
    }

    #[test]
    fn what_passes_a_limit_is_named_and_the_rest_is_kept() {
        let mut evidence = Evidence::default();
        assert!(!evidence.has_room("film.webm", FILE_BYTES + 1));
        for number in 0..=MOST_FILES {
            if evidence.has_room(&number.to_string(), 1) {
                evidence.add(number.to_string(), vec![0xff]);
            }
        }
        assert!(evidence.has_room("7", 1), "a file may be replaced");
        let (files, note) = evidence.finish("tests", &Masker::default());
        assert_eq!(files["tests/0"], [0xff]);
        assert_eq!(note.unwrap(), "artifacts not kept: 1000 (over 1,000 files), film.webm (over 64 MiB)");
    }
}
