//! A reviewer's output while it still runs, cut into pieces that are masked as the whole log would be.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::review::mask::Masker;
use crate::review::text::plain;

/// How much of the newest output a follower can be shown at a time.
pub const SHOWN_BYTES: usize = 64 << 10;
/// More than is shown, since what came before may tell that a line is a secret.
const UNREAD_BYTES: usize = 4 * SHOWN_BYTES;
/// Of the lines before a piece. The longest private keys are shorter.
const CONTEXT_BYTES: usize = 16 << 10;

/// Whole lines of a log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LogPiece {
    /// How many bytes come before it.
    pub from: usize,
    pub text: String,
    pub is_last: bool,
}

impl LogPiece {
    pub fn end(&self) -> usize {
        self.from + self.text.len()
    }

    /// Without the lines that start before this offset.
    pub fn since(&self, offset: usize) -> Self {
        let start = line_start(&self.text, offset.saturating_sub(self.from));
        Self { from: self.from + start, text: self.text[start..].to_owned(), is_last: self.is_last }
    }

    /// Its newest lines, as many as are shown at a time.
    pub fn newest(&self) -> Self {
        self.since(self.end().saturating_sub(SHOWN_BYTES))
    }
}

/// Where the first line starts that does not start before `least`.
fn line_start(text: &str, least: usize) -> usize {
    let Some(before) = least.checked_sub(1) else { return 0 };
    let rest = text.as_bytes().get(before..).unwrap_or_default();
    memchr::memchr(b'\n', rest).map_or(text.len(), |line_end| before + line_end + 1)
}

/// The newest of what scripts have printed since it was last taken. It is not masked.
#[derive(Default)]
pub struct Unread {
    bytes: VecDeque<u8>,
    has_lost_its_start: bool,
}

impl Unread {
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
        let excess = self.bytes.len().saturating_sub(UNREAD_BYTES);
        self.bytes.drain(..excess);
        self.has_lost_its_start |= excess > 0;
    }

    /// Whole lines only, since a part of a secret may not look like one. At the end, the last line needs no break.
    pub fn take(&mut self, is_last: bool) -> String {
        if is_last && self.bytes.back().is_some_and(|&byte| byte != b'\n') {
            self.bytes.push_back(b'\n');
        }
        let Some(last_break) = self.bytes.iter().rposition(|&byte| byte == b'\n') else { return String::new() };
        let lines = plain(&self.bytes.drain(..=last_break).collect::<Vec<_>>());
        let start = if std::mem::take(&mut self.has_lost_its_start) { line_start(&lines, 1) } else { 0 };
        lines[start..].to_owned()
    }
}

/// Makes one log's pieces, in order.
pub struct LogCutter {
    masker: Masker,
    context: String,
    offset: usize,
}

impl LogCutter {
    pub fn new(masker: Masker) -> Self {
        Self { masker, context: String::new(), offset: 0 }
    }

    pub fn next(&mut self, lines: &str, is_last: bool) -> LogPiece {
        let whole = format!("{}{lines}", self.context);
        self.masker.learn_file("", &whole);
        let text = self.masker.mask(&whole).split_inclusive('\n').skip(self.context.lines().count()).collect();
        self.context = whole[line_start(&whole, whole.len().saturating_sub(CONTEXT_BYTES))..].to_owned();
        let piece = LogPiece { from: self.offset, text, is_last };
        self.offset = piece.end();
        piece.newest()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(chunks: &[&str]) -> Vec<LogPiece> {
        let (mut unread, mut cutter) = (Unread::default(), LogCutter::new(Masker::default()));
        let piece = |(number, chunk): (usize, &&str)| {
            unread.push(chunk.as_bytes());
            let is_last = number == chunks.len();
            cutter.next(&unread.take(is_last), is_last)
        };
        (1..).zip(chunks).map(piece).collect()
    }

    #[test]
    fn a_secret_is_masked_wherever_the_pieces_part_it() {
        let key_line = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtz\n";
        let filler = "ok\n".repeat(CONTEXT_BYTES);
        let cases: [(&[&str], &str); 4] = [
            (&["one\npassword=Zq8v", "N2xL0pW7\r\n", "two"], "Zq8v"),
            (&["one\n\x1b[36mpassword\x1b[0m=Zq8vN2xL0pW7\n", "two"], "Zq8v"),
            (&["one\npassword=Zq8vN2xL0pW7\n", &filler, "using Zq8vN2xL0pW7\ntwo"], "Zq8v"),
            (&["one\n-----BEGIN OPENSSH PRIVATE KEY-----\n", key_line, "two"], "b3Blbn"),
        ];
        for (chunks, secret) in cases {
            let shown: String = pieces(chunks).into_iter().map(|piece| piece.text).collect();
            assert!(shown.starts_with("one\n") && shown.ends_with("\ntwo\n") && !shown.contains(secret), "{secret}");
        }
    }

    #[test]
    fn of_a_flood_the_newest_whole_lines_are_shown_after_a_gap() {
        let flood = "größe\n".repeat(UNREAD_BYTES / 4);
        let [first, second, last] = &pieces(&["one\n", &flood, "end"])[..] else { panic!() };
        assert!(second.from > first.end() && second.text.len() <= SHOWN_BYTES && second.text.starts_with("größe\n"));
        assert_eq!((last.from, &*last.text), (second.end(), "end\n"));
        assert_eq!(last.since(usize::MAX).text, "");
    }
}
