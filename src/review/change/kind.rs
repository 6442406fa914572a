//! Tells text from what is not, by a file's name and bytes alone.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::review::languages::Language;
use crate::review::text;

/// How much of a file decides whether it is text, as in git.
pub const SAMPLE_BYTES: u64 = 8000;

pub const LFS_VERSION: &str = "version https://git-lfs.github.com/spec/v1";

/// Extensions, and whole names, of files beside source code that are text whatever they hold.
const OTHER_TEXT: &str = "json jsonc yaml yml toml ini cfg conf properties env xml svg css scss md rst txt csv lock \
                          pem mk cmake proto graphql npmrc dockerfile containerfile makefile gemfile jenkinsfile";

fn is_listed(list: &str, path: &str) -> bool {
    let ending = path.rsplit(['/', '.']).next().unwrap_or_default();
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(ending))
}

/// Whether a rename makes code of lines that were never reviewed as such.
pub fn becomes_code(old_path: &str, path: &str) -> bool {
    Language::of(path).is_some_and(|new| !Language::of(old_path).is_some_and(|old| old.is_like(new)))
}

pub fn has_text_name(path: &str) -> bool {
    Language::of(path).is_some() || is_listed(OTHER_TEXT, path)
}

/// A NUL byte alone does not make a file binary: one in a comment would hide any code from review.
pub fn is_text(path: &str, bytes: &[u8]) -> bool {
    let sample = &bytes[..bytes.len().min(SAMPLE_BYTES as usize)];
    // A PDF may start with pages of plain metadata.
    if is_listed("pdf ai", path) && sample.starts_with(b"%PDF-") {
        return false;
    }
    if has_text_name(path) || sample.starts_with(b"#!") || !sample.contains(&0) {
        return true;
    }
    let sample = text::decode(sample);
    let is_odd = |c: &char| *c == char::REPLACEMENT_CHARACTER || (c.is_control() && !c.is_whitespace());
    sample.chars().filter(is_odd).count() * 5 <= sample.chars().count()
}

/// Only a whole, exact pointer counts, so that no code can hide behind its first line.
pub fn is_lfs_pointer(bytes: &[u8]) -> bool {
    static POINTER: LazyLock<Regex> = LazyLock::new(|| {
        let lines = r"(?-u)\A\r?\n(ext-\d-\w+ sha256:[0-9a-f]{64}\r?\n)*oid sha256:[0-9a-f]{64}\r?\nsize \d+\s*\z";
        Regex::new(lines).expect("a valid pattern")
    });
    bytes.strip_prefix(LFS_VERSION.as_bytes()).is_some_and(|rest| POINTER.is_match(rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_told_by_name_then_by_bytes() {
        let zeros = [0; 100];
        let cases: [(&str, &[u8], bool); 9] = [
            ("APP.JS", &zeros, true),
            ("ci/Dockerfile", &zeros, true),
            ("deploy", &[b"#!/bin/sh\n#", &zeros[..]].concat(), true),
            ("notes", b"password = hunter2\0\n", true),
            ("notes", b"\xff\xfeh\0i\0\n\0", true),
            ("notes", b"", true),
            ("data", &zeros, false),
            ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01", false),
            ("a.pdf", b"%PDF-1.7\n1 0 obj\n", false),
        ];
        for (name, bytes, expected) in cases {
            assert_eq!(is_text(name, bytes), expected, "{name} {bytes:?}");
        }
    }
}
