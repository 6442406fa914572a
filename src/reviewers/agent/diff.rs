//! One file's diff as a model is shown it: with every new line, numbered and masked.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;

use super::parts::span;
use crate::review::change::Text;
use crate::review::mask::Masker;
use crate::reviewers::new_lines::new_lines;

/// Git's own lines before the first hunk, which tell a model nothing.
const NOISE: [&str; 4] = ["diff ", "index ", "--- ", "+++ "];
const ALSO_NEW: &str =
    "These lines are new code too, as the base had them in a comment, a string or another kind of file:";

pub struct DiffRow {
    /// Its line at the head or, if the head lacks it, the line that follows it.
    pub line: u32,
    /// With its sign.
    pub text: String,
    kind: RowKind,
}

#[derive(Clone, Copy, PartialEq)]
enum RowKind {
    Added,
    Context,
    Removed,
    /// Such as the file's mode, or the gap between two hunks.
    Note,
}

impl DiffRow {
    pub fn is_added(&self) -> bool {
        self.kind == RowKind::Added
    }

    pub fn is_at_head(&self) -> bool {
        matches!(self.kind, RowKind::Added | RowKind::Context)
    }

    /// Without its sign.
    pub fn code(&self) -> &str {
        if self.kind == RowKind::Note { &self.text } else { self.text.get(1..).unwrap_or_default() }
    }
}

impl fmt::Display for DiffRow {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_at_head() {
            write!(formatter, "{} ", self.line)?;
        }
        formatter.write_str(&self.text)
    }
}

/// The rows of a unified diff, masked, and in the order of their lines.
pub fn rows(diff: &str, masker: &Masker) -> Vec<DiffRow> {
    let mut rows: Vec<_> = parse(&masker.mask_diff(diff)).collect();
    rows.sort_by_key(|row| row.line);
    rows
}

/// In the diff's own order.
pub fn parse(diff: &str) -> impl Iterator<Item = DiffRow> {
    let mut next_line = None;
    diff.lines().filter_map(move |text| {
        if text.starts_with("@@") {
            next_line = span(text).map(|(first, _)| first);
            return Some(DiffRow { line: next_line.unwrap_or(0), text: "...".to_owned(), kind: RowKind::Note });
        }
        let kind = match (next_line, text.chars().next()) {
            (None, _) if NOISE.iter().any(|start| text.starts_with(start)) => return None,
            (Some(_), Some('+')) => RowKind::Added,
            (Some(_), Some(' ') | None) => RowKind::Context,
            (Some(_), Some('-')) => RowKind::Removed,
            _ => RowKind::Note,
        };
        let row = DiffRow { line: next_line.unwrap_or(0), text: text.to_owned(), kind };
        if row.is_at_head() {
            next_line = Some(row.line.saturating_add(1));
        }
        Some(row)
    })
}

/// The diff, followed by a hunk for each stretch of new lines that it does not show as added.
pub fn with_new_lines<'a>(path: &str, text: &Text, diff: &'a str) -> Cow<'a, str> {
    let shown: HashSet<u32> = parse(diff).filter(DiffRow::is_added).map(|row| row.line).collect();
    let new = new_lines(path, text);
    let unshown: Vec<u32> =
        new.iter().flat_map(|&(first, last)| first..=last).filter(|line| !shown.contains(line)).collect();
    if unshown.is_empty() {
        return Cow::Borrowed(diff);
    }
    let lines: Vec<_> = text.text.lines().collect();
    let mut whole = format!("{diff}{ALSO_NEW}\n");
    for stretch in unshown.chunk_by(|line, next| line + 1 == *next) {
        whole += &format!("@@ -0,0 +{},{} @@\n", stretch[0], stretch.len());
        whole.extend(stretch.iter().map(|&line| format!("+{}\n", lines[line as usize - 1])));
    }
    Cow::Owned(whole)
}
