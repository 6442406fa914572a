//! One file's diff as data. It is displayed as a unified diff.

use std::fmt;

use serde::{Deserialize, Serialize};

pub const NO_NEWLINE: &str = "\\ No newline at end of file";

/// It has several sections if the file changed its type, or if a series of patches edits it more than once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileDiff {
    pub sections: Vec<DiffSection>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DiffSection {
    /// The lines before the first hunk, such as names and modes.
    pub header: String,
    /// If so, it has no hunks.
    pub is_binary: bool,
    pub hunks: Vec<DiffHunk>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DiffHunk {
    /// How many lines of the old file come before it.
    pub old_skipped: u32,
    /// How many lines of the new file come before it.
    pub new_skipped: u32,
    pub lines: Vec<DiffLine>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DiffLine {
    pub sign: Sign,
    /// Without its line feed.
    pub text: String,
    /// Whether it is a file's last line, and has no line feed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unended: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sign {
    Added,
    Context,
    Removed,
}

impl Sign {
    pub fn symbol(self) -> char {
        match self {
            Self::Added => '+',
            Self::Context => ' ',
            Self::Removed => '-',
        }
    }

    pub fn of(symbol: char) -> Option<Self> {
        [Self::Added, Self::Context, Self::Removed].into_iter().find(|sign| sign.symbol() == symbol)
    }
}

impl FileDiff {
    pub fn hunks(&self) -> impl Iterator<Item = &DiffHunk> {
        self.sections.iter().flat_map(|section| &section.hunks)
    }

    pub fn lines(&self) -> impl Iterator<Item = &DiffLine> {
        self.hunks().flat_map(|hunk| &hunk.lines)
    }

    pub fn lines_mut(&mut self) -> impl Iterator<Item = &mut DiffLine> {
        self.sections.iter_mut().flat_map(|section| &mut section.hunks).flat_map(|hunk| &mut hunk.lines)
    }

    /// The added and the removed lines.
    pub fn edits(&self) -> impl Iterator<Item = &DiffLine> {
        self.lines().filter(|line| line.sign != Sign::Context)
    }

    /// The lines that the new file has, each with its number there.
    pub fn new_lines(&self) -> impl Iterator<Item = (u32, &DiffLine)> {
        self.hunks().flat_map(DiffHunk::numbered).filter(|(_, line)| line.sign != Sign::Removed)
    }

    pub fn is_binary(&self) -> bool {
        self.sections.iter().any(|section| section.is_binary)
    }
}

impl DiffHunk {
    /// Each line with its number in the new file. A removed line has the number of the line that follows it.
    pub fn numbered(&self) -> impl Iterator<Item = (u32, &DiffLine)> {
        let mut next = self.new_skipped.saturating_add(1);
        self.lines.iter().map(move |line| {
            let number = next;
            if line.sign != Sign::Removed {
                next = next.saturating_add(1);
            }
            (number, line)
        })
    }

    /// Its first and last line in the new file. If it has none there, both are the line before it.
    pub fn new_span(&self) -> (u32, u32) {
        let length = self.length_without(Sign::Removed);
        (first_line(self.new_skipped, length), self.new_skipped.saturating_add(length))
    }

    fn length_without(&self, sign: Sign) -> u32 {
        self.lines.iter().filter(|line| line.sign != sign).count() as u32
    }
}

fn first_line(skipped: u32, length: u32) -> u32 {
    if length == 0 { skipped } else { skipped.saturating_add(1) }
}

impl DiffLine {
    pub fn new(sign: Sign, text: &str) -> Self {
        Self { sign, text: text.to_owned(), is_unended: false }
    }
}

impl fmt::Display for FileDiff {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for section in &self.sections {
            formatter.write_str(&section.header)?;
            section.hunks.iter().try_for_each(|hunk| hunk.fmt(formatter))?;
        }
        Ok(())
    }
}

impl fmt::Display for DiffHunk {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let span = |skipped, length| format!("{},{length}", first_line(skipped, length));
        let old = span(self.old_skipped, self.length_without(Sign::Added));
        let new = span(self.new_skipped, self.length_without(Sign::Removed));
        writeln!(formatter, "@@ -{old} +{new} @@")?;
        for line in &self.lines {
            writeln!(formatter, "{}{}", line.sign.symbol(), line.text)?;
            if line.is_unended {
                writeln!(formatter, "{NO_NEWLINE}")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
impl FileDiff {
    /// One hunk that starts at line `first` on both sides. Each of its `rows` starts with its sign.
    pub fn of_rows(first: u32, rows: &str) -> Self {
        let line = |row: &str| DiffLine::new(Sign::of(row.as_bytes()[0].into()).unwrap(), &row[1..]);
        let lines = rows.split_terminator('\n').map(line).collect();
        let hunks = vec![DiffHunk { old_skipped: first - 1, new_skipped: first - 1, lines }];
        Self { sections: vec![DiffSection { hunks, ..DiffSection::default() }] }
    }
}
