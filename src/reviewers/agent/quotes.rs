//! Finds a model's quote among lines, whatever its spacing, and with or without what the prompt put around it.

use std::collections::HashMap;
use std::ops::RangeInclusive;

/// A shorter piece of a line would stand almost anywhere.
const SHORTEST_FRAGMENT: usize = 8;

/// For each line of a quote, the texts that it may stand for.
pub struct Quote(Vec<Vec<String>>);

impl Quote {
    /// `signs` are those of a diff that the model may have copied with a line.
    pub fn new(text: &str, signs: &[char]) -> Self {
        let is_fence =
            |line: &str| line.trim().strip_prefix("```").is_some_and(|rest| rest.chars().all(char::is_alphanumeric));
        let lines = text.lines().filter(|line| !line.trim().is_empty() && !is_fence(line));
        Self(lines.map(|line| readings(line, signs)).collect())
    }
}

fn readings(line: &str, signs: &[char]) -> Vec<String> {
    let unwrapped = line.trim().trim_matches('`');
    let unnumbered = match unwrapped.split_once(' ') {
        Some((number, rest)) if number.trim_end_matches(':').parse::<u32>().is_ok() => rest.trim_start(),
        _ => unwrapped,
    };
    let unsigned = unnumbered.strip_prefix(signs).unwrap_or(unnumbered);
    let mut readings = [line, unwrapped, unnumbered, unsigned].map(without_spaces).to_vec();
    readings.dedup();
    readings
}

fn without_spaces(line: &str) -> String {
    line.split_whitespace().collect()
}

/// Lines, prepared once for any number of quotes.
pub struct QuoteIndex {
    /// Those that are not blank: each one's position among all, and its text without spaces.
    lines: Vec<(usize, String)>,
    /// Where in `lines` each text stands.
    by_text: HashMap<String, Vec<usize>>,
}

impl QuoteIndex {
    pub fn new<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let lines: Vec<_> = lines.map(without_spaces).enumerate().filter(|(_, text)| !text.is_empty()).collect();
        let mut by_text: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, (_, text)) in lines.iter().enumerate() {
            by_text.entry(text.clone()).or_default().push(index);
        }
        Self { lines, by_text }
    }

    /// The positions, counted from 0, of the first and last line of each match.
    ///
    /// A quote that is a whole line somewhere is taken for a piece of a line only at the position `named`.
    pub fn find(&self, quote: &Quote, named: Option<usize>) -> Vec<RangeInclusive<usize>> {
        let Some(first) = quote.0.first() else { return Vec::new() };
        let whole = first.iter().filter_map(|reading| self.by_text.get(reading)).flatten();
        let mut matches: Vec<_> = whole.filter_map(|&start| self.match_at(start, quote)).collect();
        if matches.is_empty() {
            return (0..self.lines.len()).filter_map(|start| self.match_at(start, quote)).collect();
        }
        let named = named.and_then(|named| self.lines.binary_search_by_key(&named, |line| line.0).ok());
        matches.extend(named.and_then(|start| self.match_at(start, quote)));
        matches
    }

    fn match_at(&self, start: usize, quote: &Quote) -> Option<RangeInclusive<usize>> {
        let lines = self.lines.get(start..start + quote.0.len())?;
        let holds = |line: &str, reading: &str| {
            line == reading || (reading.len() >= SHORTEST_FRAGMENT && line.contains(reading))
        };
        let mut pairs = lines.iter().zip(&quote.0);
        let is_match = pairs.all(|((_, line), readings)| readings.iter().any(|reading| holds(line, reading)));
        is_match.then_some(lines.first()?.0..=lines.last()?.0)
    }
}
