//! Which lines of which files are to be probed.

use crate::review::change::{Change, ChangedFile, Content, Side, Text};
use crate::review::languages;
use crate::review::search::Search;
use crate::reviewers::tests::Grammar;

/// Code that is not the product, and that nobody expects tests for.
static NOT_THE_PRODUCT: Search = Search::new(
    &[],
    r"(?x) (?:\A|/) (?: (?:docs?|_?examples?|demos?|bench|benches|benchmarks?|fuzz|scripts|vendor|node_modules|dist)/
                      | \.[^/]
                      | (?:setup\.py|build\.rs|[gG](?:ulp|runt)file\.\w+)\z )
         | \.(?:config\.\w+|bench\.\w+|stories\.\w+|min\.js|d\.[cm]?ts|pyi)\z",
);

#[derive(Clone, Debug, PartialEq)]
pub struct ProbeTarget {
    /// On the side that is probed.
    pub path: String,
    /// The first and last line of each stretch, counted from 1.
    pub lines: Vec<(u32, u32)>,
}

impl ProbeTarget {
    /// That side's changed lines of source code. Where only the other side has lines, their neighbors stand for them.
    pub fn changed(change: &Change, side: Side) -> Vec<Self> {
        let sources = change.files.iter().filter(|file| is_source(&file.path));
        sources.filter_map(|file| Self::of(file, side)).filter(|target| !target.lines.is_empty()).collect()
    }

    fn of(file: &ChangedFile, side: Side) -> Option<Self> {
        let path = match (side, &file.old_path) {
            (Side::Base, Some(old_path)) => old_path.clone(),
            _ => file.path.clone(),
        };
        let lines = match (&file.content, side) {
            (Content::Text(text), _) => stretches(text, side),
            (Content::Deleted, Side::Base) => vec![(1, u32::MAX)],
            _ => return None,
        };
        Some(Self { path, lines })
    }

    pub fn overlaps(&self, first: u32, last: u32) -> bool {
        self.lines.iter().any(|&(start, end)| start <= last && first <= end)
    }
}

/// Whether the file is the product's code, in a language that can be probed.
pub fn is_source(path: &str) -> bool {
    let is_other = languages::is_test(path) || languages::is_settings(path) || NOT_THE_PRODUCT.is_in(path);
    Grammar::of(path).is_some() && !is_other
}

#[derive(Default)]
struct EditedLines {
    added: u32,
    removed: u32,
}

fn stretches(text: &Text, side: Side) -> Vec<(u32, u32)> {
    // By their first lines at the head.
    let mut hunks = std::collections::BTreeMap::<u32, EditedLines>::new();
    for &(first, last) in &text.added {
        hunks.entry(first).or_default().added = last - first + 1;
    }
    for (before, lines) in &text.removed {
        hunks.entry(*before).or_default().removed = lines.lines().count() as u32;
    }
    let mut earlier = EditedLines::default();
    let mut stretches = Vec::new();
    for (at_head, hunk) in hunks {
        let (first, length) = match side {
            Side::Head => (at_head, hunk.added),
            Side::Base => ((at_head + earlier.removed).saturating_sub(earlier.added), hunk.removed),
        };
        stretches.push(if length == 0 { (first.saturating_sub(1).max(1), first) } else { (first, first + length - 1) });
        earlier.added += hunk.added;
        earlier.removed += hunk.removed;
    }
    stretches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_side_has_its_own_lines_or_their_neighbors() {
        let removed = vec![(2, "a\n".to_owned()), (9, "b\nc\n".to_owned())];
        let text = Text { text: String::new(), added: vec![(2, 4), (6, 6)], removed };
        assert_eq!(stretches(&text, Side::Head), [(2, 4), (6, 6), (8, 9)]);
        assert_eq!(stretches(&text, Side::Base), [(2, 2), (3, 4), (6, 7)]);
    }
}
