//! One file, prepared once for all the findings about it: its lines at the head, and its diff.

use super::diff::{self, DiffRow};
use super::quotes::{Quote, QuoteIndex};
use crate::review::change::diff::FileDiff;
use crate::review::digest::line_digest;
use crate::review::finding::Finding;
use crate::review::mask::Masker;
use crate::review::text::head;

/// How many lines an excerpt shows on either side.
const EXCERPT_LINES: usize = 12;
const LINE_BYTES: usize = 400;
/// About what a row of a diff takes.
const ROW_BYTES: usize = 100;

pub struct ShownFile {
    pub path: String,
    lines: Vec<String>,
    masked_lines: Vec<String>,
    /// A model sees the masked text, and an agent CLI the file itself.
    head_indexes: Vec<QuoteIndex>,
    rows: Vec<DiffRow>,
    row_index: QuoteIndex,
}

/// Where a quote stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QuotePlace {
    /// A line at the head, counted from 1.
    Line(u32),
    /// A row of the diff that the head's text lacks, such as a removed line or a new mode.
    Row(usize),
}

impl ShownFile {
    /// `text` is empty where the head has no such text file, and `diff` where none is under review.
    pub fn new(path: &str, text: &str, diff: &FileDiff, masker: &Masker) -> Self {
        let masked = masker.mask(text);
        let mut head_indexes = vec![QuoteIndex::new(text.lines())];
        if masked != text {
            head_indexes.push(QuoteIndex::new(masked.lines()));
        }
        let rows = diff::rows(diff, masker);
        Self {
            path: path.to_owned(),
            lines: text.lines().map(str::to_owned).collect(),
            masked_lines: masked.lines().map(str::to_owned).collect(),
            head_indexes,
            row_index: QuoteIndex::new(rows.iter().map(DiffRow::code)),
            rows,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.rows.is_empty()
    }

    /// Models count lines badly, so the line that one `named` only chooses among like places.
    pub fn locate(&self, quote: &str, named: Option<u32>) -> Option<QuotePlace> {
        let line = self.locate_at_head(quote, named);
        // An untouched line that happens to read like a removed one is not what the finding is about.
        let is_meant = |&line: &u32| Some(line) == named || self.adds(line);
        match line.filter(is_meant) {
            Some(line) => Some(QuotePlace::Line(line)),
            None => self.locate_in_diff(quote, named).map(QuotePlace::Row).or(line.map(QuotePlace::Line)),
        }
    }

    pub fn locate_at_head(&self, quote: &str, named: Option<u32>) -> Option<u32> {
        let quote = Quote::new(quote, &['+']);
        let position = named.and_then(|line| (line as usize).checked_sub(1));
        let matches = self.head_indexes.iter().flat_map(|index| index.find(&quote, position));
        matches.map(|lines| *lines.start() as u32 + 1).min_by_key(|line| line.abs_diff(named.unwrap_or(1)))
    }

    fn locate_in_diff(&self, quote: &str, named: Option<u32>) -> Option<usize> {
        // The diff of a link or a submodule adds a line that is in no text file.
        let is_only_here = |&row: &usize| !self.rows[row].is_at_head() || self.lines.is_empty();
        let matches = self.row_index.find(&Quote::new(quote, &['+', '-']), None);
        let rows = matches.into_iter().filter_map(|mut rows| rows.find(is_only_here));
        rows.min_by_key(|&row| self.rows[row].line.abs_diff(named.unwrap_or(1)))
    }

    fn adds(&self, line: u32) -> bool {
        let rows = &self.rows[self.row_near(line)..];
        rows.iter().take_while(|row| row.line == line).any(DiffRow::is_added)
    }

    fn row_near(&self, line: u32) -> usize {
        self.rows.partition_point(|row| row.line < line)
    }

    /// Where the line of an earlier finding stands now, unless it was edited.
    pub fn follow(&self, finding: &Finding) -> Option<QuotePlace> {
        let Some(was) = finding.line else {
            let is_its_row = |row: &DiffRow| line_digest(&row.text) == finding.fingerprint;
            return self.rows.iter().position(is_its_row).map(QuotePlace::Row);
        };
        let like = (1..).zip(&self.lines).filter(|(_, line)| line_digest(line) == finding.fingerprint);
        like.map(|(number, _)| number).min_by_key(|number: &u32| number.abs_diff(was)).map(QuotePlace::Line)
    }

    /// The finding at that place, with a masked quote. One on a row has no line, and its quote keeps the row's sign.
    pub fn put(&self, finding: Finding, place: QuotePlace) -> Finding {
        match place {
            QuotePlace::Line(line) => {
                let first = (line as usize).saturating_sub(2);
                let neighborhood: Vec<_> = self.lines[first..].iter().take(3).map(String::as_str).collect();
                let quote = self.masked_lines.get(line as usize - 1).map_or("", |line| line.trim_end());
                let finding = finding.on_line(&self.path, line - first as u32, &neighborhood);
                Finding { line: Some(line), quote: Some(quote.to_owned()), ..finding }
            }
            QuotePlace::Row(row) => {
                let text = self.rows[row].text.trim_end();
                let finding = finding.in_file(&self.path);
                Finding { line: None, quote: Some(text.to_owned()), fingerprint: line_digest(text), ..finding }
            }
        }
    }

    /// The code around a place, numbered and masked.
    pub fn excerpt(&self, place: QuotePlace) -> String {
        match place {
            QuotePlace::Line(line) => {
                let first = (line as usize).saturating_sub(EXCERPT_LINES + 1);
                let lines = self.masked_lines.get(first..).unwrap_or_default().iter().take(2 * EXCERPT_LINES + 1);
                (first + 1..)
                    .zip(lines)
                    .map(|(number, line)| format!("{number} {}\n", head(line, LINE_BYTES)))
                    .collect()
            }
            QuotePlace::Row(row) => self.rows_around(row, EXCERPT_LINES),
        }
    }

    /// The diff around a place, in at most `limit` bytes.
    pub fn diff_around(&self, place: QuotePlace, limit: usize) -> String {
        let row = match place {
            QuotePlace::Line(line) => self.row_near(line),
            QuotePlace::Row(row) => row,
        };
        head(&self.rows_around(row, limit / ROW_BYTES / 2), limit)
    }

    fn rows_around(&self, row: usize, reach: usize) -> String {
        let rows = self.rows[row.saturating_sub(reach)..].iter().take(2 * reach + 1);
        rows.map(|row| head(&row.to_string(), LINE_BYTES) + "\n").collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::review::finding::Severity;

    #[test]
    fn a_quote_must_stand_in_the_file() {
        let page = ShownFile::new(
            "a.js",
            "a()\r\nif (items.length == 0)\r\n\r\n  return null;\r\na()\r\n",
            &FileDiff::default(),
            &Masker::default(),
        );
        let cases = [
            ("return null;", Some(4)),
            ("+  return null;", Some(4)),
            ("4 +  return null;", Some(4)),
            ("`return null;`", Some(4)),
            ("```js\nreturn null;\n```", Some(4)),
            ("items.length == 0", Some(2)),
            ("if (items.length == 0)\n    return null;", Some(2)),
            ("a()", Some(5)),
            ("if (items.length == 0)\n  return [];", None),
            ("null", None),
            ("+", None),
            (" \n", None),
        ];
        for (quote, expected) in cases {
            assert_eq!(page.locate(quote, Some(4)), expected.map(QuotePlace::Line), "{quote}");
        }
    }

    #[test]
    fn a_removed_line_is_told_from_one_like_it_that_stays() {
        let rows = " check(user);\n read();\n-check(user);\n wipe();\n-log(everything, 1);\n+log(everything, 2);\n";
        let mut diff = FileDiff::of_rows(1, rows);
        diff.sections[0].header = "old mode 100644\nnew mode 100755\n".to_owned();
        let page =
            ShownFile::new("a.js", "check(user);\nread();\nwipe();\nlog(everything, 2);\n", &diff, &Masker::default());
        let cases = [
            ("check(user);", 1, "a.js:1 check(user);"),
            ("check(user);", 3, "a.js -check(user);"),
            ("-check(user);", 1, "a.js -check(user);"),
            ("read();\ncheck(user);", 2, "a.js -check(user);"),
            ("log(everything", 1, "a.js:4 log(everything, 2);"),
            ("new mode 100755", 1, "a.js new mode 100755"),
        ];
        for (quote, named, expected) in cases {
            let place = page.locate(quote, Some(named)).unwrap();
            let finding = page.put(Finding::new("bug", Severity::Critical, ""), place);
            assert_eq!(page.follow(&finding), Some(place), "{quote}");
            assert_eq!(format!("{} {}", finding.location().unwrap(), finding.quote.unwrap()), expected);
        }
    }
}
