//! One file's diff as a model is shown it: with every new line, numbered and masked.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;

use crate::review::change::Text;
use crate::review::change::diff::{DiffHunk, DiffLine, DiffSection, FileDiff, NO_NEWLINE, Sign};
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
    /// A note has none: the file's mode, for example, or the gap between two hunks.
    sign: Option<Sign>,
}

impl DiffRow {
    fn note(line: u32, text: &str) -> Self {
        Self { line, text: text.to_owned(), sign: None }
    }

    pub fn is_added(&self) -> bool {
        self.sign == Some(Sign::Added)
    }

    pub fn is_at_head(&self) -> bool {
        matches!(self.sign, Some(Sign::Added | Sign::Context))
    }

    /// Without its sign.
    pub fn code(&self) -> &str {
        if self.sign.is_some() { &self.text[1..] } else { &self.text }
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

/// Masked, and in the order of their lines.
pub fn rows(diff: &FileDiff, masker: &Masker) -> Vec<DiffRow> {
    let mut rows = in_order(&masker.mask_hunks(diff));
    rows.sort_by_key(|row| row.line);
    rows
}

/// In the diff's own order.
pub fn in_order(diff: &FileDiff) -> Vec<DiffRow> {
    let mut rows = Vec::new();
    for section in &diff.sections {
        let notes = section.header.lines().filter(|text| !NOISE.iter().any(|start| text.starts_with(start)));
        let last_line = rows.last().map_or(0, |row: &DiffRow| row.line);
        rows.extend(notes.map(|text| DiffRow::note(last_line, text)));
        for hunk in &section.hunks {
            rows.push(DiffRow::note(hunk.new_span().0, "..."));
            for (number, line) in hunk.numbered() {
                let text = format!("{}{}", line.sign.symbol(), line.text.strip_suffix('\r').unwrap_or(&line.text));
                rows.push(DiffRow { line: number, text, sign: Some(line.sign) });
                if line.is_unended {
                    rows.push(DiffRow::note(number, NO_NEWLINE));
                }
            }
        }
    }
    rows
}

/// The diff, followed by a hunk for each stretch of new lines that it does not show as added.
pub fn with_new_lines<'a>(path: &str, text: &Text, diff: &'a FileDiff) -> Cow<'a, FileDiff> {
    let added = diff.new_lines().filter(|(_, line)| line.sign == Sign::Added);
    let shown: HashSet<u32> = added.map(|(number, _)| number).collect();
    let new = new_lines(path, text);
    let unshown: Vec<u32> =
        new.iter().flat_map(|&(first, last)| first..=last).filter(|line| !shown.contains(line)).collect();
    if unshown.is_empty() {
        return Cow::Borrowed(diff);
    }
    let lines: Vec<_> = text.text.lines().collect();
    let hunk = |stretch: &[u32]| DiffHunk {
        old_skipped: 0,
        new_skipped: stretch[0] - 1,
        lines: stretch.iter().map(|&line| DiffLine::new(Sign::Added, lines[line as usize - 1])).collect(),
    };
    let hunks = unshown.chunk_by(|line, next| line + 1 == *next).map(hunk).collect();
    let mut whole = diff.clone();
    whole.sections.push(DiffSection { header: format!("{ALSO_NEW}\n"), is_binary: false, hunks });
    Cow::Owned(whole)
}
