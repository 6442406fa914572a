//! A file of which a diff shows only some lines.

use std::collections::HashMap;

use super::parse::PatchSection;
use crate::review::change::diff::Sign;

#[derive(Clone, Copy)]
struct KnownLine<'a> {
    /// Counted from 0.
    index: usize,
    text: &'a str,
    is_added: bool,
}

pub struct KnownLines<'a> {
    /// In order.
    known: Vec<KnownLine<'a>>,
    /// The first file's lines that are gone, in order. Each has the index of the line that it stood before.
    gone: Vec<KnownLine<'a>>,
    are_whole: bool,
}

impl<'a> KnownLines<'a> {
    pub fn unknown() -> Self {
        Self { known: Vec::new(), gone: Vec::new(), are_whole: false }
    }

    pub fn of(text: &'a str) -> Self {
        let known = text.lines().enumerate().map(|(index, text)| KnownLine { index, text, is_added: false });
        Self { known: known.collect(), gone: Vec::new(), are_whole: true }
    }

    pub fn count(&self) -> usize {
        self.known.len() + self.gone.len()
    }

    pub fn are_whole(&self) -> bool {
        self.are_whole
    }

    /// `None` if the section does not fit the lines that are known.
    pub fn apply(self, section: &PatchSection<'a>) -> Option<Self> {
        let start = if section.names[0].is_none() { Self::of("") } else { self };
        let mut old = start.known.into_iter().peekable();
        let mut gone_earlier = start.gone.into_iter().peekable();
        let mut known = Vec::new();
        let mut gone = Vec::new();
        // The next line of the old file, and where it lands in the new one.
        let (mut from, mut to) = (0, 0);
        for hunk in &section.hunks {
            while let Some(line) = old.next_if(|line| line.index < hunk.skipped) {
                known.push(KnownLine { index: line.index - from + to, ..line });
            }
            while let Some(line) = gone_earlier.next_if(|line| line.index < hunk.skipped) {
                gone.push(Some(KnownLine { index: line.index - from + to, ..line }));
            }
            (from, to) = (hunk.skipped, to + hunk.skipped.checked_sub(from)?);
            // A line that is removed and comes back with another ending is not new. These are places in `gone`.
            let mut removed = HashMap::<&str, Vec<usize>>::new();
            for &(sign, text) in &hunk.lines {
                while let Some(line) = gone_earlier.next_if(|line| line.index <= from) {
                    gone.push(Some(KnownLine { index: to, ..line }));
                }
                let index = if sign == Sign::Added { to } else { from };
                let text = if index == 0 { text.trim_start_matches('\u{feff}') } else { text };
                let is_added = if sign == Sign::Added {
                    let returning = removed.get_mut(text).and_then(Vec::pop).and_then(|place| gone[place].take());
                    returning.is_none_or(|line| line.is_added)
                } else {
                    from += 1;
                    match old.next_if(|line| line.index + 1 == from) {
                        Some(line) if same(line.text, text) => line.is_added,
                        None if !start.are_whole => false,
                        _ => return None,
                    }
                };
                if sign == Sign::Removed {
                    removed.entry(text).or_default().push(gone.len());
                    gone.push(Some(KnownLine { index: to, text, is_added }));
                    continue;
                }
                if sign == Sign::Context && !removed.is_empty() {
                    removed = HashMap::new();
                }
                known.push(KnownLine { index: to, text, is_added });
                to += 1;
            }
        }
        known.extend(old.map(|line| KnownLine { index: line.index - from + to, ..line }));
        gone.extend(gone_earlier.map(|line| Some(KnownLine { index: line.index - from + to, ..line })));
        let gone = gone.into_iter().flatten().filter(|line| !line.is_added).collect();
        Some(Self { known, gone, are_whole: start.are_whole })
    }

    /// Whether `file` has each known line in its place.
    pub fn agree_with(&self, file: &str) -> bool {
        let lines: Vec<_> = file.lines().collect();
        let is_there = |line: &KnownLine| lines.get(line.index).is_some_and(|text| same(text, line.text));
        self.known.iter().all(is_there) && (!self.are_whole || lines.len() == self.known.len())
    }

    /// The length of [`Self::text`], which a high line number can make far larger than the diff.
    pub fn text_bytes(&self) -> usize {
        let endings = self.known.last().map_or(0, |line| line.index + 1);
        endings + self.known.iter().map(|line| line.text.len()).sum::<usize>()
    }

    /// Lines that are not known are empty.
    pub fn text(&self) -> String {
        let (mut text, mut next) = (String::new(), 0);
        for line in &self.known {
            text.extend([&"\n".repeat(line.index - next), line.text, "\n"]);
            next = line.index + 1;
        }
        text
    }

    pub fn added(&self) -> Vec<(u32, u32)> {
        let numbers: Vec<_> =
            self.known.iter().filter(|line| line.is_added).map(|line| line.index as u32 + 1).collect();
        numbers.chunk_by(|a, b| a + 1 == *b).map(|run| (run[0], run[run.len() - 1])).collect()
    }

    pub fn removed(&self) -> Vec<(u32, String)> {
        let stretch = |lines: &[KnownLine]| {
            (lines[0].index as u32 + 1, lines.iter().flat_map(|line| [line.text, "\n"]).collect())
        };
        self.gone.chunk_by(|a, b| a.index == b.index).map(stretch).collect()
    }
}

fn same(one: &str, other: &str) -> bool {
    one.trim_end_matches('\r') == other.trim_end_matches('\r')
}
