//! Tells a secret's value from a placeholder, a label or a reference to one.

use super::{MASK, SHORTEST, Standing};
use crate::review::search::{Search, is_among, words};

/// These count anywhere in a value, so they must be too long to turn up in a random one.
const PLACEHOLDER_PARTS: &str = "example placeholder changeme changeit change_me change-me replace redacted dummy \
    sample insecure notreal not-a- not_a_ xxxxx ***** ..... 00000000 aaaaaaaa";
const PLACEHOLDER_WORDS: &str = "your fake mock test testing todo here invalid wrong foo foobar xxx xxxx";
/// Words that make a value a name for a secret, such as "reset-password".
const LABEL_WORDS: &str = "password passwd pass secret token key credential credentials auth";

static REFERENCE: Search = Search::new(
    &["$", "{", "%", "<"],
    r"^\$[A-Z_][A-Z_0-9]*$|\$[{(]|^#\{|%[A-Z_]{3,}%|\{\{|\{(?:\d?|[a-zA-Z_.\[\]]{2,}\d?)\}|^%[\w(]\w*[%)]?s?$|^<.*>$",
);
/// Variables, paths, addresses, versions, dates and hashes of passwords.
static OTHER_DATA: Search = Search::new(
    &[],
    r#"(?x)
    ^(?: \$[A-Za-z_]+$ | \w+:// | arn: | \.{0,2}/[a-z_.-]+/ | ~/ | [\^~>=<v]*\d+\.\d+ | \d{4}-\d\d-\d\d
       | \$(?:2[aby]|argon2\w*|\d)\$ | (?:pbkdf2|argon2|bcrypt|scrypt|md5|sha\d+)\w*[$:-] | ENC[\[(] )
    | \.(?:json|pem|key|txt|ya?ml|html|js|ts|py|p12|jks)$"#,
);

/// How a value that stands where a secret would should be taken.
pub fn standing(value: &str) -> Standing {
    if value.trim().is_empty() || value == MASK || REFERENCE.is_in(value) {
        Standing::Reference
    } else if is_placeholder(value) {
        Standing::Placeholder
    } else if value.len() >= SHORTEST && is_secret_like(value) && !OTHER_DATA.is_in(value) {
        Standing::Real
    } else {
        Standing::Doubtful
    }
}

pub fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    // Stripe's test keys are real keys to a test account.
    let lower = lower.strip_prefix("sk_test_").or(lower.strip_prefix("rk_test_")).unwrap_or(&lower);
    let is_marked = |part: &str| is_among(part.trim_end_matches(|end: char| end.is_ascii_digit()), PLACEHOLDER_WORDS);
    PLACEHOLDER_PARTS.split_ascii_whitespace().any(|part| lower.contains(part))
        || lower.ends_with("...")
        || lower.split(|character: char| !character.is_ascii_alphanumeric()).any(is_marked)
        || ["test", "fake", "mock", "your"].iter().any(|start| lower.starts_with(start))
}

fn is_secret_like(value: &str) -> bool {
    if !value.bytes().all(|byte| byte.is_ascii_graphic()) {
        return false;
    }
    let words = words(value);
    let letters: usize = words.iter().map(String::len).sum();
    let is_random = letters >= 12 && letters < words.len() * 3;
    let has_symbol = value.contains(['!', '@', '#', '$', '%', '^', '&', '*']);
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    // Such as "oauth2_token" or "auth.v1.secret".
    let is_name = value.contains(['_', '-', '.', '/', ':']) && digits <= 2 && !is_random && !has_symbol;
    if is_name {
        let is_passphrase = words.len() >= 4 && value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        return is_passphrase && !words.iter().any(|word| is_among(word, LABEL_WORDS));
    }
    let is_one_long_word = value.len() >= 14 && value.bytes().all(|byte| byte.is_ascii_lowercase());
    (letters > 0 && (digits > 0 || has_symbol)) || digits >= 16 || is_random || is_one_long_word
}
