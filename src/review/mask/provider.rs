//! Secrets that their provider gives a recognizable format. The formats are in `providers.txt`.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::bytes::{Regex, RegexBuilder};

use super::look::{self, Look};
use super::{Plausibility, Secret, SecretForm, encoded, name, value};
use crate::review::search::{Search, before, runs};

const SHORTEST_TOKEN: usize = 20;
/// A shorter marker, such as `re_`, also starts names and identifiers that are no secrets.
const TELLING_MARKER: usize = 4;

static FORMATS: LazyLock<Vec<SecretFormat>> = LazyLock::new(|| parse(include_str!("providers.txt")));
static MARKERS: LazyLock<AhoCorasick> =
    LazyLock::new(|| AhoCorasick::new(FORMATS.iter().map(|format| format.marker)).expect("the markers are few"));
static JWT: Search = Search::new(&[".eyJ"], r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}");
/// `\n`, `\u0022` or `%3D`, whose last letter does not belong to what follows.
static ESCAPE: Search = Search::new(&["\\", "%"], r"(?:\\[nrt]|(?:\\u00|\\x|%)[[:xdigit:]]{2})$");

/// One shape of a provider's secrets.
pub struct SecretFormat {
    /// Such as "a GitHub token".
    pub what: &'static str,
    marker: &'static str,
    lead: &'static str,
    body: &'static str,
    compiled: OnceLock<Regex>,
}

pub fn formats() -> &'static [SecretFormat] {
    &FORMATS
}

fn parse(table: &'static str) -> Vec<SecretFormat> {
    let mut formats = Vec::new();
    let mut what = "";
    for row in table.lines().filter(|row| !row.starts_with('#')) {
        let mut columns = row.split('|').map(str::trim);
        let [name, markers, body, lead] = std::array::from_fn(|_| columns.next().unwrap_or_default());
        if !name.is_empty() {
            what = name;
        }
        let format = |marker| SecretFormat { what, marker, lead, body, compiled: OnceLock::new() };
        formats.extend(markers.split(' ').map(format));
    }
    formats
}

impl SecretFormat {
    /// A regular expression for one whole secret.
    pub fn pattern(&self) -> String {
        format!("(?-u){}{}{}", self.lead, regex::escape(self.marker), self.body)
    }

    /// Providers lengthen and shorten their tokens, so after a marker that is a word of its own any random text will do.
    fn takes_any_length(&self) -> bool {
        let is_common_word = ["key-", "API-", "secret_"].contains(&self.marker);
        self.marker.len() >= TELLING_MARKER && self.marker.ends_with(['_', '-']) && !is_common_word
    }

    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            let pattern = match self.takes_any_length() {
                true => format!(r"(?:{}|(?P<other>{}[[:alnum:]]{{20}}))[\w-]*", self.pattern(), self.marker),
                false if self.marker.len() >= TELLING_MARKER && self.marker.ends_with('.') => {
                    format!(r"{}[\w-]*", self.pattern())
                }
                false => self.pattern(),
            };
            RegexBuilder::new(&pattern).unicode(false).build().expect("the formats are valid")
        })
    }

    fn find(&self, text: &str, run: Range<usize>) -> impl Iterator<Item = Secret> {
        let is_in_blob = text[run.clone()].bytes().all(encoded::is_base64);
        self.regex().captures_iter(text[run.clone()].as_bytes()).filter_map(move |found| {
            let range = run.start + found.get_match().start()..run.start + found.get_match().end();
            let token = &text[range.clone()];
            let own_part = token.strip_prefix(self.marker).unwrap_or(token);
            let is_documented = found.name("other").is_none();
            let is_name = match is_documented {
                // Random capitals read as words too often.
                true => !name::is_upper_case(own_part) && look::reads_as_words(own_part),
                false => look::of(own_part) < Look::Random,
            };
            let is_unmistakable = is_documented && self.takes_any_length();
            let is_part_of_blob = is_in_blob && text[run.start..range.start].ends_with(['+', '/']);
            if is_name || is_part_of_blob || !(is_unmistakable || stands_alone(text, &range)) {
                return None;
            }
            let standing = if value::is_placeholder(own_part) { Plausibility::Placeholder } else { Plausibility::Real };
            Some(Secret { label: range.clone(), value: range, form: SecretForm::Known(self.what), standing })
        })
    }
}

fn stands_alone(text: &str, range: &Range<usize>) -> bool {
    let is_word = |character: char| character.is_ascii_alphanumeric();
    let lead = before(text, range.start, 6);
    let starts_a_word = !lead.ends_with(is_word) || ESCAPE.is_in(lead);
    starts_a_word && !text[range.end..].starts_with(is_word)
}

pub fn find(text: &str) -> Vec<Secret> {
    let is_in_token = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=_-.:~$".contains(&byte);
    let mut secrets = Vec::new();
    for run in runs(text, SHORTEST_TOKEN, is_in_token) {
        let token = &text[run.clone()];
        // Most long runs are names in code, and must not cost the compiling of a pattern. An AWS key may read as one.
        let has_digit = token.bytes().any(|byte| byte.is_ascii_digit());
        if !has_digit && look::reads_as_words(token) && !token.contains("IA") {
            continue;
        }
        let marked: BTreeSet<_> = MARKERS.find_overlapping_iter(token).map(|found| found.pattern()).collect();
        for index in marked {
            secrets.extend(FORMATS[index.as_usize()].find(text, run.clone()));
        }
    }
    // Most in source are expired samples. One assigned to a secret-like name is reported as that.
    let form = SecretForm::Known("a JSON Web Token");
    let signed =
        |range: Range<usize>| Secret { label: range.clone(), value: range, form, standing: Plausibility::Doubtful };
    secrets.extend(JWT.ranges(text).map(signed));
    secrets
}
