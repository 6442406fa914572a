//! Takes text out of a file with its secrets hidden.
//!
//! Masking a quote by itself is not enough: what marks a secret may stand on another line, or in another file.

use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::file::File;
use crate::review::mask::{SHORTEST, Standing, cover, hidden};
use crate::review::search::{after, before};

/// A longer line is quoted around its match. With the masks and ellipses, a quote stays within a finding's limit.
const LONGEST_LINE: usize = 220;
const LEAD: usize = 60;
/// A longer secret, such as a private key, is known by pieces of this length.
const PIECE: usize = 64;

/// The values of the real secrets in a change.
pub struct KnownSecrets(Option<AhoCorasick>);

impl KnownSecrets {
    pub fn of<'a>(files: impl Iterator<Item = &'a File<'a>>) -> Self {
        let real = files.flat_map(|file| {
            let real =
                file.secrets().iter().filter(|secret| secret.standing == Standing::Real && file.is_literal(secret));
            real.flat_map(|secret| file.text()[secret.value.clone()].split_whitespace())
        });
        let pieces = real
            .filter(|word| word.is_ascii())
            .flat_map(|word| word.as_bytes().chunks(PIECE).chain(word.as_bytes().rchunks(PIECE).take(1)));
        let values: BTreeSet<_> = pieces.filter(|piece| piece.len() >= SHORTEST).collect();
        let build = || AhoCorasick::new(&values);
        Self((!values.is_empty()).then(|| build().expect("a change's secrets fit in memory")))
    }
}

pub struct Quoter<'a> {
    file: &'a File<'a>,
    /// In order, and apart from each other.
    hidden: Vec<Range<usize>>,
}

impl<'a> Quoter<'a> {
    pub fn new(file: &'a File<'a>, known: &KnownSecrets) -> Self {
        let repeats =
            known.0.iter().flat_map(|values| values.find_overlapping_iter(file.text())).map(|found| found.range());
        let mut hidden: Vec<_> = hidden(file.secrets()).chain(repeats).collect();
        hidden.sort_by_key(|stretch| stretch.start);
        hidden.dedup_by(|next, kept| {
            let overlaps = next.start <= kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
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
