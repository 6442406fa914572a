//! Splits the text of a diff into a section for each file.
//!
//! No library does this: `diffy` passes over changed lines that it does not expect, and they would go unreviewed.

use std::iter::Peekable;

use super::header::{self, Names};
use crate::review::change::diff::{DiffHunk, DiffLine, DiffSection, Sign};
use crate::source::{Error, Result, limits};

/// What one diff does to one file.
#[derive(Default)]
pub struct PatchSection<'a> {
    pub names: Names,
    pub header: header::Extended,
    pub is_binary: bool,
    pub hunks: Vec<PatchHunk<'a>>,
    /// The section as it was written.
    pub text: &'a str,
    before_hunks: &'a str,
    pub line: usize,
}

impl PatchSection<'_> {
    /// Whether this can be the next step after `earlier`. In the output of `git log`, it is the step before.
    pub fn follows(&self, earlier: &Self) -> bool {
        let ids = earlier.header.ids.as_ref().zip(self.header.ids.as_ref());
        ids.is_none_or(|(earlier, ours)| earlier[1] == ours[0]) && self.names[0].is_some() == earlier.names[1].is_some()
    }
}

pub struct PatchHunk<'a> {
    /// How many lines of the old file come before it.
    pub skipped: usize,
    new_skipped: usize,
    pub lines: Vec<(Sign, &'a str)>,
}

impl From<&PatchSection<'_>> for DiffSection {
    fn from(section: &PatchSection) -> Self {
        let hunk = |hunk: &PatchHunk| DiffHunk {
            old_skipped: hunk.skipped as u32,
            new_skipped: hunk.new_skipped as u32,
            lines: hunk.lines.iter().map(|&(sign, text)| DiffLine::new(sign, text)).collect(),
        };
        let hunks = section.hunks.iter().map(hunk).collect();
        Self { header: section.before_hunks.to_owned(), is_binary: section.is_binary, hunks }
    }
}

#[derive(Clone)]
struct PatchReader<'a> {
    text: &'a str,
    rest: Peekable<std::str::SplitInclusive<'a, char>>,
    number: usize,
    offset: usize,
}

impl<'a> PatchReader<'a> {
    fn peek(&mut self) -> Option<&'a str> {
        self.rest.peek().map(|line| line.trim_end_matches(['\n', '\r']))
    }

    fn next(&mut self) -> Option<&'a str> {
        let line = self.peek()?;
        self.offset += self.rest.next()?.len();
        self.number += 1;
        Some(line)
    }

    fn next_after(&mut self, prefix: &str) -> Option<&'a str> {
        let rest = self.peek()?.strip_prefix(prefix)?;
        self.next().map(|_| rest)
    }

    fn are_next(&self, prefixes: &[&str]) -> bool {
        let mut ahead = self.clone();
        prefixes.iter().all(|prefix| ahead.next_after(prefix).is_some())
    }

    fn error(&self, problem: &str) -> Error {
        Error::InvalidPatch { line: self.number.max(1), problem: problem.to_owned() }
    }
}

/// Text between sections, such as a mail's, is passed over, unless it looks like part of a diff that we would miss.
pub fn sections(text: &str) -> Result<Vec<PatchSection<'_>>> {
    let mut lines = PatchReader { text, rest: text.split_inclusive('\n').peekable(), number: 0, offset: 0 };
    if text.starts_with('\x1b') {
        return Err(lines.error("it holds color codes, which --no-color leaves out"));
    } else if text.contains('\r') && !text.contains('\n') {
        return Err(lines.error("its lines end in CR alone"));
    }
    let (mut sections, mut count) = (Vec::new(), limits::CHANGED_FILES);
    let (is_plain, mut follows_section) = (!text.contains("diff --git "), false);
    while let Some(line) = lines.peek() {
        if line.starts_with("diff --git ") || lines.are_next(&["--- ", "+++ "]) {
            count.spend(1)?;
            sections.push(section(&mut lines)?);
            follows_section = true;
            continue;
        }
        lines.next();
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| line.starts_with(prefix));
        if starts(&["diff --cc ", "diff --combined ", "@@@ -"]) {
            return Err(lines.error("it is the combined diff of a merge"));
        } else if starts(&["@@ -"]) {
            return Err(lines.error("a hunk has no file header above it"));
        } else if starts(&["Content-Transfer-Encoding: quoted-printable", "Content-Transfer-Encoding: base64"]) {
            return Err(lines.error("the mail is encoded, which `git mailinfo` undoes"));
        } else if is_plain && starts(&["Only in "]) {
            return Err(lines.error("it names a file without its content, as `diff -r` does without -N"));
        } else if let Some(names) = header::of_binary_notice(line) {
            count.spend(1)?;
            sections.push(PatchSection {
                names,
                is_binary: true,
                text: line,
                before_hunks: line,
                line: lines.number,
                ..PatchSection::default()
            });
        } else if follows_section && starts(&["+", "-"]) && line.trim_end() != "--" {
            return Err(lines.error("a changed line stands outside any hunk, so a hunk's counts are wrong"));
        } else if follows_section && lines.peek().is_none() && !line.is_empty() && "diff --git ".starts_with(line) {
            return Err(lines.error("it is cut short"));
        }
        follows_section &= line.is_empty() || line.starts_with(' ');
    }
    if sections.is_empty() {
        return Err(lines.error("it holds no changed file"));
    }
    Ok(sections)
}

fn section<'a>(lines: &mut PatchReader<'a>) -> Result<PatchSection<'a>> {
    let start = lines.offset;
    let mut section = PatchSection { line: lines.number + 1, ..PatchSection::default() };
    let git_line = lines.next_after("diff --git ");
    let mut extended = header::Extended::default();
    while git_line.is_some() && lines.peek().is_some_and(|line| extended.take(line)) {
        lines.next();
    }
    let marked = match lines.next_after("--- ") {
        Some(old) => Some([old, lines.next_after("+++ ").ok_or_else(|| lines.error("the +++ line is missing"))?]),
        None => None,
    };
    section.names =
        header::names(git_line, &extended, marked).ok_or_else(|| lines.error("a file's name is unclear"))?;
    section.is_binary = lines.next_after("Binary files ").is_some();
    section.before_hunks = &lines.text[start..lines.offset];
    if lines.next_after("GIT binary patch").is_some() {
        section.is_binary = true;
        while lines.are_next(&["literal "]) || lines.are_next(&["delta "]) {
            while lines.next().is_some_and(|line| !line.is_empty()) {}
        }
    }
    while let Some(range) = marked.and_then(|_| lines.next_after("@@ -")) {
        section.hunks.push(hunk(lines, range)?);
    }
    if section.hunks.is_empty() && !section.is_binary && (marked.is_some() || !extended.is_whole_without_hunks()) {
        return Err(lines.error("a file's header has no hunk after it"));
    }
    Ok(PatchSection { header: extended, text: &lines.text[start..lines.offset], ..section })
}

fn hunk<'a>(lines: &mut PatchReader<'a>, range: &str) -> Result<PatchHunk<'a>> {
    let span = |span: &str| {
        let (start, count) = span.split_once(',').unwrap_or((span, "1"));
        Some((start.parse::<u32>().ok()? as usize, count.parse::<usize>().ok()?))
    };
    let spans = range.split_once(" @@").and_then(|(spans, _)| spans.split_once(" +"));
    let spans = spans.and_then(|(old, new)| span(old).zip(span(new)));
    let ((start, mut old), (new_start, mut new)) = spans.ok_or_else(|| lines.error("a hunk's header is malformed"))?;
    // An empty span is named by the line before it.
    let skipped = |start: usize, count| if count == 0 { start } else { start.saturating_sub(1) };
    let mut hunk = PatchHunk { skipped: skipped(start, old), new_skipped: skipped(new_start, new), lines: Vec::new() };
    while old > 0 || new > 0 {
        let line = lines.next().ok_or_else(|| lines.error("it ends inside a hunk"))?;
        // Editors strip the space from an empty line of context.
        let symbol = line.chars().next().unwrap_or(' ');
        if symbol == '\\' {
            continue;
        }
        let miscounted = || lines.error("a hunk has other lines than its header counts");
        let sign = Sign::of(symbol).ok_or_else(miscounted)?;
        if sign != Sign::Added {
            old = old.checked_sub(1).ok_or_else(miscounted)?;
        }
        if sign != Sign::Removed {
            new = new.checked_sub(1).ok_or_else(miscounted)?;
        }
        hunk.lines.push((sign, line.get(1..).unwrap_or_default()));
    }
    lines.next_after("\\");
    Ok(hunk)
}
