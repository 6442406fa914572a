//! A change's files as rows, with secrets masked, and the row on which a finding stands.

use std::collections::BTreeSet;

use crate::review::change::{ChangedFile, Content, Text};
use crate::review::finding::Finding;
use crate::review::mask::{MASK, Masker};
use crate::review::policy::Policy;
use crate::review::text::head;
use crate::reviewers::secrets;
use crate::source::{Result, Source};

const READ_FILES: usize = 300;
const ROW_BYTES: usize = 500;

pub struct ChangeDiff {
    /// Sorted by path.
    pub files: Vec<FileDiff>,
    /// How many more the change has.
    pub unread: usize,
}

pub struct FileDiff {
    pub path: String,
    pub old_path: Option<String>,
    /// The whole file, with its removed lines where they stood.
    pub rows: Vec<DiffRow>,
    /// Why it has no rows.
    pub remark: Option<String>,
    /// For each line at the head, the index of its row.
    row_of_line: Vec<usize>,
}

pub struct DiffRow {
    pub kind: RowKind,
    /// The line's number at the head. A removed line has none.
    pub line: Option<u32>,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowKind {
    Unchanged,
    Added,
    Removed,
}

impl ChangeDiff {
    /// Of a large change, the `wanted` files are read first.
    pub fn of(source: &Source, policy: Option<&Policy>, wanted: &BTreeSet<&str>) -> Result<Self> {
        let mut paths = source.manifest().files.clone();
        paths.sort_by_key(|file| !wanted.contains(file.path.as_str()));
        let unread = paths.split_off(paths.len().min(READ_FILES)).len();
        let masker = secrets::for_helper(policy.unwrap_or(&Policy::default()), source)?;
        let files = source.read(&paths)?.files.into_iter().map(|file| FileDiff::of(file, &masker)).collect();
        Ok(Self { files, unread })
    }

    /// The finding's file and the index of its row.
    pub fn place(&self, finding: &Finding) -> Option<(&FileDiff, usize)> {
        let path = finding.file.as_ref()?;
        let file = &self.files[self.files.binary_search_by(|file| file.path.cmp(path)).ok()?];
        Some((file, file.row_of(finding)?))
    }
}

impl FileDiff {
    fn of(file: ChangedFile, masker: &Masker) -> Self {
        let (rows, remark) = match &file.content {
            Content::Text(text) if text.is_edited() => (rows(text, masker), None),
            Content::Text(text) => (rows(text, masker), Some("No line changed.".to_owned())),
            Content::Deleted => (Vec::new(), Some("The file is deleted.".to_owned())),
            Content::Binary => (Vec::new(), Some("A binary file.".to_owned())),
            Content::Link => (Vec::new(), Some("A link.".to_owned())),
            Content::Submodule => (Vec::new(), Some("A submodule.".to_owned())),
            Content::LfsPointer => (Vec::new(), Some("A file in LFS.".to_owned())),
            Content::Unread(why) => (Vec::new(), Some(format!("Not read: {why}."))),
        };
        let row_of_line = (0..rows.len()).filter(|&index| rows[index].line.is_some()).collect();
        Self { path: file.path, old_path: file.old_path, rows, remark, row_of_line }
    }

    /// `None` unless the finding's line reads as it quotes it: it may have been placed on another head.
    pub fn row_of(&self, finding: &Finding) -> Option<usize> {
        let index = *self.row_of_line.get((finding.line? as usize).checked_sub(1)?)?;
        let Some(quote) = &finding.quote else { return Some(index) };
        // A quote may be cut short, and its reviewer may have known other secrets.
        let [quote, text] = [quote, &self.rows[index].text].map(|text| text.trim().trim_end_matches('…'));
        let before_any_mask = |text: &str| text.split(MASK).next().unwrap_or_default().to_owned();
        let is_the_same = match quote.contains(MASK) || text.contains(MASK) {
            true => text.starts_with(&before_any_mask(quote)) || quote.starts_with(&before_any_mask(text)),
            false => text.starts_with(quote),
        };
        is_the_same.then_some(index)
    }

    pub fn count(&self, kind: RowKind) -> usize {
        self.rows.iter().filter(|row| row.kind == kind).count()
    }
}

fn rows(text: &Text, masker: &Masker) -> Vec<DiffRow> {
    let row = |kind, line, text: &str| DiffRow { kind, line, text: head(text.trim_end_matches('\r'), ROW_BYTES) };
    let removed_rows =
        |lines: &str| -> Vec<_> { masker.mask(lines).lines().map(|line| row(RowKind::Removed, None, line)).collect() };
    let mut rows = Vec::new();
    let mut removed = text.removed.iter().peekable();
    for (number, line) in (1..).zip(masker.mask(&text.text).lines()) {
        while let Some((_, lines)) = removed.next_if(|(before, _)| *before <= number) {
            rows.extend(removed_rows(lines));
        }
        let kind = if text.adds(number, number) { RowKind::Added } else { RowKind::Unchanged };
        rows.push(row(kind, Some(number), line));
    }
    rows.extend(removed.flat_map(|(_, lines)| removed_rows(lines)));
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::review::finding::Severity;

    fn file() -> FileDiff {
        let removed = vec![(2, "old\n".to_owned()), (4, "last\n".to_owned())];
        let text = Text { text: "a\r\nnew\r\nc\r\n".to_owned(), added: vec![(2, 2)], removed };
        let file = ChangedFile { path: "a.js".to_owned(), old_path: None, content: Content::Text(text) };
        FileDiff::of(file, &Masker::default())
    }

    #[test]
    fn removed_lines_stand_where_they_stood() {
        let rows: Vec<_> = file().rows.into_iter().map(|row| (row.line, row.text)).collect();
        let expected = [(Some(1), "a"), (None, "old"), (Some(2), "new"), (Some(3), "c"), (None, "last")];
        assert_eq!(rows, expected.map(|(line, text)| (line, text.to_owned())));
    }

    #[test]
    fn a_finding_of_another_head_is_not_put_on_the_wrong_line() {
        let on = |number, lines: &[&str]| Finding::new("rule", Severity::Info, "").on_line("a.js", number, lines);
        assert_eq!(file().row_of(&on(2, &["a", "new"])), Some(2));
        assert_eq!(file().row_of(&on(2, &["a", "other"])), None);
        assert_eq!(file().row_of(&on(4, &["a", "new", "c", "last"])), None);
    }
}
