//! Hides known secrets by their values, wherever they turn up and whatever stands around them.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::{Deref, Range};
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::look::{self, Look};
use super::{Plausibility, SHORTEST, Secret, SecretForm, cover, diff, encoded, hidden, name, secrets, value};
use crate::review::change::diff::FileDiff;
use crate::review::search::Search;

/// A longer value is known by pieces of this length.
const LONG_PIECE: usize = 64;
/// A random value is also known by short pieces that start this far apart, since programs cut and wrap what they print.
const STEP: usize = 4;
/// How many bytes of values are known by short pieces and in other encodings too. Each costs some 200 bytes of memory.
const DETAILED_BYTES: usize = 64 << 10;
const ESCAPED_IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

static KEY_LINE: Search = Search::new(&[], r"[A-Za-z0-9+/]{8,}=*");

/// The secrets that a review knows. With none, it still hides those that a text gives away by itself.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Masker {
    values: BTreeSet<String>,
    #[serde(skip)]
    finder: OnceLock<AhoCorasick>,
}

/// JSON that holds no known secret. Only [`Masker::mask_json`] makes it, and a model's server is sent nothing else.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct MaskedJson(Value);

impl Deref for MaskedJson {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Masker {
    /// Learns the secrets of a whole file.
    pub fn learn_file(&mut self, path: &str, text: &str) {
        self.learn_found(path, text, &secrets(text));
    }

    /// As [`Self::learn_file`], for a caller that has already looked for them.
    pub fn learn_found(&mut self, path: &str, text: &str, found: &[Secret]) {
        for secret in found.iter().filter(|secret| secret.is_literal(path)) {
            let value = &text[secret.value.clone()];
            match (secret.standing, secret.form) {
                (Plausibility::Real | Plausibility::Doubtful, SecretForm::Known(super::private_key::WHAT)) => {
                    let lines = KEY_LINE.ranges(value).map(|line| &value[line]);
                    lines.filter(|line| !look::reads_as_words(line)).for_each(|line| self.add(line));
                }
                (Plausibility::Real, _) => self.learn_value(value),
                // A plain word would be hidden all over the code.
                (Plausibility::Doubtful, _) if value::is_secret_like(value, Look::Random) => self.learn_value(value),
                _ => {}
            }
        }
    }

    /// Learns a variable's value if its name or its own look marks it as a secret.
    pub fn learn_variable(&mut self, name: &str, value: &str) {
        self.learn_file(".env", &format!("{name}=\"\"\"{value}\"\"\""));
        let has_secret_name = name::classify(name, "").is_some_and(|name| name.least.is_some());
        let is_odd_word = !value.contains([' ', '/']) && !look::reads_as_words(value);
        if (has_secret_name && is_odd_word) || value::is_secret_like(value, Look::Random) {
            self.learn_value(value);
        }
    }

    pub fn learn_all(&mut self, other: Self) {
        self.values.extend(other.values);
        self.finder.take();
    }

    /// A program that reads the value prints it without the file's encoding.
    fn learn_value(&mut self, value: &str) {
        value.split_whitespace().for_each(|word| self.add(word));
        let unquoted = serde_json::from_str::<String>(&format!("\"{value}\"")).unwrap_or_default();
        let unescaped = percent_decode_str(value).decode_utf8_lossy();
        let decoded = encoded::decode(value).unwrap_or_default();
        // `user:password`, as in a header.
        let password = decoded.split_once(':').map_or("", |(_, password)| password);
        for plain in [&unquoted, &*unescaped, decoded.trim_end(), password.trim_end()] {
            if look::of(plain) >= Look::Word {
                self.add(plain);
            }
        }
        self.learn_found(".env", &decoded, &super::in_plain_text(&decoded));
    }

    fn add(&mut self, value: &str) {
        if value.len() >= SHORTEST && self.values.insert(value.to_owned()) {
            self.finder.take();
        }
    }

    /// Where known values stand in the text. They may overlap.
    fn repeats<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let build = || AhoCorasick::new(self.pieces()).expect("a change's secrets fit in memory");
        let finder = (!self.values.is_empty()).then(|| self.finder.get_or_init(build));
        let found = finder.into_iter().flat_map(move |finder| finder.find_overlapping_iter(text));
        found.map(|found| text.floor_char_boundary(found.start())..text.ceil_char_boundary(found.end()))
    }

    fn pieces(&self) -> BTreeSet<Vec<u8>> {
        let mut pieces = BTreeSet::new();
        let mut room = DETAILED_BYTES;
        for value in &self.values {
            pieces.extend(windows(value, LONG_PIECE, LONG_PIECE).map(<[u8]>::to_vec));
            let Some(left) = room.checked_sub(value.len()) else { continue };
            room = left;
            for spelling in spellings(value) {
                pieces.extend(windows(&spelling, LONG_PIECE, LONG_PIECE).map(<[u8]>::to_vec));
            }
            if look::of(value) == Look::Random {
                pieces.extend(windows(value, SHORTEST, STEP).filter(|piece| is_telling(piece)).map(<[u8]>::to_vec));
            }
        }
        pieces
    }

    /// What to hide of a text in which `found` are the secrets: in order, and apart from each other.
    pub fn stretches(&self, text: &str, found: &[Secret]) -> Vec<Range<usize>> {
        let mut own = Self::default();
        own.learn_found("", text, found);
        merged(hidden(found).chain(own.repeats(text)).chain(self.repeats(text)))
    }

    /// The text with the known values hidden, and the secrets that it gives away by itself. No line moves.
    pub fn mask(&self, text: &str) -> String {
        cover(text, self.stretches(text, &secrets(text)))
    }

    /// As [`Self::mask`], for a unified diff. Each side is read without its signs, and every line keeps its sign.
    pub fn mask_diff(&self, text: &str) -> String {
        diff::masked_text(text, |side| self.mask(side))
    }

    pub fn mask_hunks(&self, hunks: &FileDiff) -> FileDiff {
        diff::masked(hunks, |side| self.mask(side))
    }

    /// The JSON with the known values hidden in each of its strings.
    pub fn mask_json(&self, mut json: Value) -> MaskedJson {
        let mut unread = vec![&mut json];
        while let Some(value) = unread.pop() {
            match value {
                Value::String(text) => *text = self.mask_values(text),
                Value::Array(items) => unread.extend(items),
                Value::Object(fields) => unread.extend(fields.values_mut()),
                Value::Null | Value::Bool(_) | Value::Number(_) => {}
            }
        }
        MaskedJson(json)
    }

    /// The text with only the known values hidden.
    pub fn mask_values(&self, text: &str) -> String {
        cover(text, merged(self.repeats(text)))
    }
}

/// A secret must not reach a log through `{:?}`.
impl fmt::Debug for Masker {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Masker({} values)", self.values.len())
    }
}

/// Pieces of at most `length` bytes that start `step` apart, and one that ends the value.
fn windows(value: &str, length: usize, step: usize) -> impl Iterator<Item = &[u8]> {
    let all = value.as_bytes().windows(length.min(value.len()));
    all.clone().step_by(step).chain(all.last())
}

/// Whether other text is unlikely to hold this piece. A token's prefix, a host, a year or a run of zeros is common.
fn is_telling(piece: &[u8]) -> bool {
    let distinct: BTreeSet<_> = piece.iter().collect();
    let is_number = piece.iter().all(u8::is_ascii_digit);
    let is_address = piece.contains(&b'.') || piece.contains(&b':');
    distinct.len() > 3 && !is_number && !is_address && !look::reads_as_words(&String::from_utf8_lossy(piece))
}

/// The value in a URL, in JSON, and in Base64 at each of the three offsets that it can have in a longer text.
fn spellings(value: &str) -> impl Iterator<Item = String> {
    let in_url = utf8_percent_encode(value, ESCAPED_IN_URL).to_string();
    let in_json = value.replace('\\', "\\\\").replace('"', "\\\"");
    let in_base64 = (0..3).map(move |offset: usize| {
        let whole = BASE64_STANDARD_NO_PAD.encode([&[0; 2][..offset], value.as_bytes()].concat());
        // The symbols at either end also hold bits of the neighbors.
        whole[(offset * 4).div_ceil(3)..(offset + value.len()) * 4 / 3].to_owned()
    });
    [in_url, in_json].into_iter().chain(in_base64)
}

fn merged(stretches: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut stretches: Vec<_> = stretches.collect();
    stretches.sort_by_key(|stretch| stretch.start);
    stretches.dedup_by(|next, kept| {
        let overlaps = next.start <= kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    stretches
}
