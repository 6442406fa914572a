//! Takes text out of a file with its secrets hidden.
//!
//! Masking a quote by itself is not enough: what marks a secret may stand on another line, or in another file.

use std::ops::Range;

use super::file::File;
use crate::review::mask::{Masker, cover};
use crate::review::search::{after, before};

/// A longer line is quoted around its match. With the masks and ellipses, a quote stays within a finding's limit.
const LONGEST_LINE: usize = 220;
const LEAD: usize = 60;

/// The values of the secrets in a change.
pub struct KnownSecrets(Masker);

impl KnownSecrets {
    pub fn of<'a>(files: impl Iterator<Item = &'a File<'a>>) -> Self {
        let mut masker = Masker::default();
        files.for_each(|file| masker.learn_found(file.path, file.text(), file.secrets()));
        Self(masker)
    }
}

pub struct Quoter<'a> {
    file: &'a File<'a>,
    /// In order, and apart from each other.
    hidden: Vec<Range<usize>>,
}

impl<'a> Quoter<'a> {
    pub fn new(file: &'a File<'a>, known: &KnownSecrets) -> Self {
        let hidden = known.0.stretches(file.text(), file.secrets());
        Self { file, hidden }
    }

    pub fn excerpt(&self, bytes: Range<usize>) -> String {
        let from = self.hidden.partition_point(|stretch| stretch.end <= bytes.start);
        let inside = self.hidden[from..].iter().take_while(|stretch| stretch.start < bytes.end);
        let shifted =
            inside.map(|stretch| stretch.start.saturating_sub(bytes.start)..stretch.end.min(bytes.end) - bytes.start);
        cover(&self.file.text()[bytes.clone()], shifted)
    }

    /// The line, or if it is long the part of it around `offset`.
    pub fn line(&self, line: u32, offset: usize) -> String {
        let whole = self.file.line_range(line);
        let text = self.file.text()[whole.clone()].trim_end();
        let offset = text.floor_char_boundary(offset - whole.start);
        let start = if text.len() <= LONGEST_LINE { 0 } else { offset - before(text, offset, LEAD).len() };
        let end = start + after(text, start, LONGEST_LINE).len();
        let ellipsis = |is_cut: bool| if is_cut { "…" } else { "" };
        let excerpt = self.excerpt(whole.start + start..whole.start + end);
        format!("{}{excerpt}{}", ellipsis(start > 0), ellipsis(end < text.len()))
    }
}
