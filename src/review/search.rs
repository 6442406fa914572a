//! A regular expression that costs nothing until a text could match it. Each review is a fresh process.

use std::ops::Range;
use std::sync::OnceLock;

use memchr::memmem;
use regex::bytes::{Captures, Regex, RegexBuilder};

/// Its classes are ASCII. A group must start and end between characters; `ranges` sees to that itself.
pub struct Search {
    clues: &'static [&'static str],
    pattern: &'static str,
    compiled: OnceLock<Regex>,
}

impl Search {
    /// Every match holds one of the `clues`, if there are any.
    pub const fn new(clues: &'static [&'static str], pattern: &'static str) -> Self {
        Self { clues, pattern, compiled: OnceLock::new() }
    }

    fn regex_for(&self, text: &str) -> Option<&Regex> {
        let holds = |clue: &&str| memmem::find(text.as_bytes(), clue.as_bytes()).is_some();
        let compile = || RegexBuilder::new(self.pattern).unicode(false).build().expect("our patterns are valid");
        (self.clues.is_empty() || self.clues.iter().any(holds)).then(|| self.compiled.get_or_init(compile))
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.regex_for(text).is_some_and(|regex| regex.is_match(text.as_bytes()))
    }

    pub fn ranges<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let matches = self.regex_for(text).into_iter().flat_map(|regex| regex.find_iter(text.as_bytes()));
        matches.map(|found| text.floor_char_boundary(found.start())..text.ceil_char_boundary(found.end()))
    }

    pub fn captures<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Captures<'a>> + 'a {
        self.regex_for(text).into_iter().flat_map(|regex| regex.captures_iter(text.as_bytes()))
    }
}

/// At most `limit` bytes of `text` from `offset` on. Looking no further keeps a huge line from costing its square.
pub fn after(text: &str, offset: usize, limit: usize) -> &str {
    &text[offset..text.floor_char_boundary(offset + limit)]
}

/// At most `limit` bytes of `text` up to `offset`.
pub fn before(text: &str, offset: usize, limit: usize) -> &str {
    &text[text.ceil_char_boundary(offset.saturating_sub(limit))..offset]
}

/// Each whole stretch of at least `shortest` bytes that all `belong`. Only ASCII bytes may belong.
pub fn runs(text: &str, shortest: usize, belongs: impl Fn(u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut start = 0;
    std::iter::from_fn(move || {
        // Looking from the far end skips most of ordinary text.
        while let Some(stranger) = bytes.get(start..start + shortest)?.iter().rposition(|&byte| !belongs(byte)) {
            start += stranger + 1;
        }
        let length = bytes[start..].iter().take_while(|&&byte| belongs(byte)).count();
        let run = start..start + length;
        start = run.end;
        Some(run)
    })
}

/// The lower-case words of a name or phrase: `dbAPIKey2` has db, api and key.
pub fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|character: char| !character.is_ascii_alphabetic()).filter(|run| !run.is_empty()) {
        let is_lower = |index: usize| run.as_bytes().get(index).is_some_and(u8::is_ascii_lowercase);
        let starts_word = |&index: &usize| !is_lower(index) && (is_lower(index - 1) || is_lower(index + 1));
        let mut start = 0;
        for end in (1..run.len()).filter(starts_word).chain([run.len()]) {
            words.push(run[start..end].to_ascii_lowercase());
            start = end;
        }
    }
    words
}

/// Whether `word` is in a list that is written with spaces.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_split_into_words_in_every_style() {
        for name in ["dbAPIKey2", "DB_API_KEY", "db-api.key", "DbApiKey"] {
            assert_eq!(super::words(name), ["db", "api", "key"], "{name}");
        }
    }
}
