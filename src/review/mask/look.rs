//! How much a value looks like a secret, going by its characters alone.

use super::SHORTEST;
use crate::review::search::{is_among, words};

/// The less a place says that it holds a secret, the more its value must look like one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Look {
    /// A word, a name or a sentence.
    Plain,
    /// Words joined as in a passphrase, or in the name of a resource: `correct-horse-battery-staple`.
    Phrase,
    /// A word with digits, or a very long one: `hunter2hunter2`.
    Word,
    /// As password rules ask of people: `Summer2024!`.
    Mixed,
    /// As a program makes them.
    Random,
}

/// For each letter from a to z, the letters that often follow it in English and in names.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxy",
    "aeilorsuy",
    "acehiklortuy",
    "abdeiorsuy",
    "abcdefgilmnpqrstvwxy",
    "aefilortu",
    "aeghilnorsu",
    "aeiortu",
    "abcdefglmnoprstvxz",
    "aeosu",
    "aeis",
    "adefilostuy",
    "abeimopsuy",
    "acdefgiknostuvy",
    "abcdfgiklmnoprstuvw",
    "aehiloprstu",
    "u",
    "acdegiklmnorstuvy",
    "acehiklmopstuwy",
    "acehilorstuy",
    "abcdegilmnprst",
    "aeio",
    "aehinos",
    "eipt",
    "eimnps",
    "aeo",
];
/// Words that make a value a name for a secret, such as "reset-password".
const LABEL_WORDS: &str = "password passwd pass secret secrets token key credential credentials creds auth";
const SYMBOLS: [char; 8] = ['!', '@', '#', '$', '%', '^', '&', '*'];
const JOINERS: [char; 5] = ['_', '-', '.', '/', ':'];

pub fn of(value: &str) -> Look {
    if value.len() < SHORTEST || !value.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Look::Plain;
    }
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    let has_lower = value.bytes().any(|byte| byte.is_ascii_lowercase());
    let has_upper = value.bytes().any(|byte| byte.is_ascii_uppercase());
    let has_symbol = value.contains(SYMBOLS) || (has_upper && has_lower && value.contains(['+', '=', '?']));
    if is_random(value) {
        Look::Random
    } else if !has_lower && !has_upper {
        if digits >= 16 { Look::Word } else { Look::Plain }
    } else if value.contains(JOINERS) && !has_symbol {
        of_joined_words(value, digits)
    } else if has_symbol || (digits > 0 && has_lower && has_upper) {
        if is_type_name(value) { Look::Phrase } else { Look::Mixed }
    } else if digits > 0 || (value.len() >= 14 && value.bytes().all(|byte| byte.is_ascii_lowercase())) {
        Look::Word
    } else {
        Look::Plain
    }
}

/// Such as "oauth2_token", "auth.v1.secret" and "DB_PASSWORD_2024", which are names.
fn of_joined_words(value: &str, digits: usize) -> Look {
    let words = words(value);
    let is_label = words.iter().any(|word| is_among(word, LABEL_WORDS));
    let is_path_or_constant = value.contains(['/', ':']) || !value.bytes().any(|byte| byte.is_ascii_lowercase());
    let is_passphrase = words.len() >= 4 && value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    let is_capitalized = value.starts_with(|first: char| first.is_ascii_uppercase());
    let pairs = LetterPairs::of(value);
    let is_jumbled = pairs.all >= 12 && pairs.usual * 100 <= pairs.all * 66 && words.len() > pairs.all / 4;
    if is_path_or_constant {
        Look::Plain
    } else if !is_label && ((digits > 2 && is_capitalized) || (is_jumbled && value != value.to_ascii_lowercase())) {
        Look::Mixed
    } else if digits > 4 && words.len() == 1 {
        Look::Word
    } else if digits > 2 || (is_passphrase && !is_label) {
        Look::Phrase
    } else {
        Look::Plain
    }
}

/// Such as "OAuth2Token" or "Base64Encoded". People put a password's digits at its end, or in place of letters.
fn is_type_name(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let has_term =
        ["oauth2", "base64", "sha256", "sha512", "utf8", "x509", "25519"].iter().any(|it| lower.contains(it));
    has_term && !value.contains(SYMBOLS)
}

fn is_random(value: &str) -> bool {
    let is_hex = |part: &str| {
        let digits = part.bytes().filter(u8::is_ascii_digit).count();
        let letters = part.bytes().filter(u8::is_ascii_hexdigit).count() - digits;
        digits + letters >= 16
            && digits > 0
            && letters > 0
            && part.bytes().all(|it| it.is_ascii_hexdigit() || it == b'-')
    };
    let pairs = LetterPairs::of(value);
    // The longer a text, the less chance can make it seem one or the other.
    let most_usual_percent = if pairs.all < 24 { 55 } else { 62 };
    let is_noise =
        pairs.all >= 9 && pairs.usual * 100 <= pairs.all * most_usual_percent && !is_joined_abbreviations(value);
    is_noise || is_hex(value) || value.split(JOINERS).any(is_hex)
}

/// Such as "k8s-s3-mtls-v2" and "AWS_S3_KMS_V2".
fn is_joined_abbreviations(value: &str) -> bool {
    let is_lower = value.bytes().all(|byte| !byte.is_ascii_uppercase());
    let is_constant = value.contains('_') && value.bytes().all(|byte| !byte.is_ascii_lowercase());
    let is_short_or_word =
        |part: &str| part.bytes().all(|byte| byte.is_ascii_alphanumeric()) && (part.len() <= 6 || reads_as_words(part));
    let lengths_differ = value.split(JOINERS).any(|part| Some(part.len()) != value.find(JOINERS));
    (is_lower || is_constant) && value.contains(JOINERS) && lengths_differ && value.split(JOINERS).all(is_short_or_word)
}

/// Whether it is surely made of words. Hardly any random text of 16 characters is.
pub fn reads_as_words(text: &str) -> bool {
    let pairs = LetterPairs::of(text);
    let letters = text.bytes().filter(u8::is_ascii_alphabetic).count();
    let is_hex = text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    !is_hex && letters * 4 >= pairs.all * 3 && pairs.usual * 100 >= pairs.all * 78
}

/// Neighboring characters, and how many of them could stand so in a word or a number.
struct LetterPairs {
    all: usize,
    usual: usize,
}

impl LetterPairs {
    fn of(text: &str) -> Self {
        let counts = |byte: u8| byte.is_ascii_alphanumeric() || SYMBOLS.contains(&char::from(byte));
        let mut pairs = Self { all: 0, usual: 0 };
        for pair in text.as_bytes().windows(2).filter(|pair| counts(pair[0]) && counts(pair[1])) {
            pairs.all += 1;
            pairs.usual += usize::from(is_usual(pair[0], pair[1]));
        }
        pairs
    }
}

fn is_usual(first: u8, second: u8) -> bool {
    if !first.is_ascii_alphabetic() {
        return first.is_ascii_digit() && second.is_ascii_digit();
    }
    let starts_a_word = first.is_ascii_lowercase() && second.is_ascii_uppercase();
    let followers = FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')];
    !starts_a_word && followers.as_bytes().contains(&second.to_ascii_lowercase())
}
