//! Varies texts, mostly by whole words, signs and lines, so that a parser still takes them.

use std::ops::Range;

use super::Mutator;

const EDGES: [&str; 44] = [
    " ", "  ", "\n", "\n", "\n\n", "\t", "\r\n", "0", "1", "-", "+", ".", "..", ",", "_", "/", "//", "\\", "'", "\"",
    "%", "%20", "&", "=", ":", ";", "#", "?", "*", "@", "$", "(", ")", "[", "]", "{", "}", "a", "x", "A", "é", "ß",
    "😀", "漢",
];
/// Words that a table of names may already hold.
const EDGE_WORDS: [&str; 6] = ["constructor", "__proto__", "toString", "null", "true", "NaN"];
const EDGE_NUMBERS: [&str; 10] = [
    "00",
    "01",
    "0x1F",
    "1.5",
    "1e3",
    "1_0",
    "4294967296",
    "9223372036854775807",
    "18446744073709551615",
    "18446744073709551616",
];
/// A text may grow to this length.
const LONGEST: usize = 400;

/// Where words, runs of spaces and single signs start, and where the text ends.
fn boundaries(text: &str) -> Vec<usize> {
    let mut found = Vec::new();
    let mut previous = None;
    for (offset, character) in text.char_indices() {
        let class = match character {
            ' ' => Some(' '),
            '0'..='9' => Some('0'),
            _ if character == '_' || character.is_alphabetic() => Some('a'),
            _ => None,
        };
        if class.is_none() || class != previous {
            found.push(offset);
        }
        previous = class;
    }
    found.push(text.len());
    found
}

impl<'a> Mutator<'a> {
    /// A few of its words and signs.
    fn stretch(&mut self, text: &str, most: usize) -> Range<usize> {
        let boundaries = boundaries(text);
        let first = self.random.usize(..(boundaries.len() - 1).max(1));
        let last = (first + self.random.usize(1..=most)).min(boundaries.len() - 1);
        boundaries[first]..boundaries[last]
    }

    /// A few of its lines, with their ends.
    fn lines(&mut self, text: &str) -> Range<usize> {
        let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|newline| newline + 1);
        let mut starts: Vec<_> = [0].into_iter().chain(ends).chain([text.len()]).collect();
        starts.dedup();
        let first = self.random.usize(..(starts.len() - 1).max(1));
        starts[first]..starts[(first + self.random.usize(1..=3)).min(starts.len() - 1)]
    }

    fn other_text(&mut self) -> &'a str {
        self.random.choice(&self.library.texts).map_or("", String::as_str)
    }

    fn edge(&mut self) -> &'static str {
        EDGES[self.random.usize(..EDGES.len())]
    }

    /// Something to put into a text.
    pub(super) fn piece(&mut self) -> String {
        let spelled = &self.literals().texts;
        match (self.random.u8(..20), self.random.choice(spelled)) {
            (0..=7, Some(text)) => text.clone(),
            (8, Some(text)) => text[self.stretch(text, 2)].to_owned(),
            (9, Some(text)) => format!("{text}{}", self.piece()),
            (10, _) if self.random.bool() => EDGE_WORDS[self.random.usize(..EDGE_WORDS.len())].to_owned(),
            (10, _) => self.random.alphanumeric().to_string(),
            (19, _) => self.random.char(' '..='~').to_string(),
            (11..=13, _) => {
                let other = self.other_text();
                other[self.stretch(other, 4)].to_owned()
            }
            _ => self.edge().to_owned(),
        }
    }

    pub(super) fn text(&mut self, text: &str) -> String {
        let (replaced, new) = self.edit(text);
        let varied = [&text[..replaced.start], &new, &text[replaced.end..]].concat();
        if varied.len() > LONGEST.max(text.len() + 40) { text[self.lines(text)].to_owned() } else { varied }
    }

    /// What to replace, and with what.
    fn edit(&mut self, text: &str) -> (Range<usize>, String) {
        let (whole, end) = (0..text.len(), text.len());
        let token = self.stretch(text, 1);
        let before = token.start..token.start;
        match self.random.u8(..33) {
            0 if self.random.u8(..4) == 0 => (whole, String::new()),
            0 | 1 => (whole, self.piece()),
            2 => (0..0, self.piece()),
            3 | 4 => (end..end, self.piece()),
            5..=8 => (before, self.piece()),
            9 | 10 => (before, format!("{} ", self.piece())),
            11..=14 => (token, self.piece()),
            15 => {
                let inside = text.floor_char_boundary(self.random.usize(..=end));
                let replaced = text.ceil_char_boundary((inside + self.random.usize(..2)).min(end));
                (inside..replaced, self.piece())
            }
            16 | 17 => (self.stretch(text, 4), String::new()),
            18 if self.random.bool() => (token.start..end, String::new()),
            18 => (0..token.start, String::new()),
            19 | 20 => {
                let repeated = self.stretch(text, 4);
                (repeated.start..repeated.start, text[repeated].repeat(self.times()))
            }
            21 | 22 => {
                let words = if self.random.u8(..3) == 0 { whole } else { self.stretch(text, 3) };
                let lower = text[words.clone()].to_lowercase();
                (words.clone(), if lower == text[words.clone()] { text[words].to_uppercase() } else { lower })
            }
            23 | 24 => self.edit_of_number(text).unwrap_or_else(|| (token, self.piece())),
            25 => {
                let spaces: Vec<_> = text.match_indices([' ', '\n']).map(|(at, _)| at..at + 1).collect();
                let other_space = ["\t", "\n", "  ", "", " ", "\r\n"][self.random.usize(..6)];
                (self.random.choice(spaces).unwrap_or(before), other_space.to_owned())
            }
            26 => {
                let other = self.other_text();
                (self.stretch(text, 3), other[self.stretch(other, 8)].to_owned())
            }
            27 => {
                let other = self.other_text();
                (token.start..end, other[self.stretch(other, 1).start..].to_owned())
            }
            28 => {
                let separator = ["", " ", "\n", "\n\n"][self.random.usize(..4)];
                (end..end, format!("{separator}{}", self.other_text()))
            }
            29 => (before, text[self.stretch(text, 6)].to_owned()),
            30 => self.nesting(text),
            _ => self.edit_of_lines(text),
        }
    }

    /// How often to repeat something. A number in the code may be a limit on length or depth.
    fn times(&mut self) -> usize {
        match self.random.usize(..9) {
            8 => (self.known_number().abs() as usize).clamp(1, LONGEST / 2) + 1,
            index => [1, 1, 1, 1, 2, 3, 8, 120][index],
        }
    }

    /// Repeats both ends of a stretch, which may open and close something.
    fn nesting(&mut self, text: &str) -> (Range<usize>, String) {
        let nested = self.stretch(text, 7);
        let inner = &text[nested.clone()];
        let cuts = boundaries(inner);
        let depth = self.random.usize(1..=2).min(cuts.len() - 1);
        let (opening, closing) = (&inner[..cuts[depth]], &inner[cuts[cuts.len() - 1 - depth]..]);
        let times = self.times();
        (nested, [&opening.repeat(times), inner, &closing.repeat(times)].concat())
    }

    fn edit_of_number(&mut self, text: &str) -> Option<(Range<usize>, String)> {
        let runs: Vec<_> = crate::review::search::runs(text, 1, |byte| byte.is_ascii_digit()).collect();
        let digits = self.random.choice(runs)?;
        let number = self.integer(text[digits.clone()].parse().unwrap_or(0));
        let written = match self.random.u8(..8) {
            0 | 1 => EDGE_NUMBERS[self.random.usize(..EDGE_NUMBERS.len())].to_owned(),
            2 => format!("{:01$X}", number.unsigned_abs(), digits.len()),
            _ => number.to_string(),
        };
        Some((digits, written))
    }

    fn edit_of_lines(&mut self, text: &str) -> (Range<usize>, String) {
        let own = self.lines(text);
        let place = self.lines(text).start;
        let with_end = |lines: &str| format!("{}\n", lines.trim_end_matches('\n'));
        match self.random.u8(..4) {
            _ if !text.contains('\n') => (self.stretch(text, 1), self.piece()),
            0 => (own, String::new()),
            1 => (0..text.len(), text[own].to_owned()),
            2 => (place..place, with_end(&text[own])),
            _ => {
                let other = self.other_text();
                (place..place, with_end(&other[self.lines(other)]))
            }
        }
    }
}
