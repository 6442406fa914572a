//! Tells a secret's value from a placeholder, a reference to a secret, and other data.

use super::look::{self, Look};
use super::{MASK, Plausibility, cover, encoded};
use crate::review::search::{Search, is_among};

/// These count anywhere in a value, so they must be too long to turn up in a random one.
const PLACEHOLDER_PARTS: &str = "example placeholder changeme changeit change_me change-me changethis replace \
    redacted dummy sample insecure notreal not-a- not_a_ xxxxx ***** ..... 00000000 aaaaaaaa";
const PLACEHOLDER_WORDS: &str = "your fake mock test testing todo here invalid wrong foo foobar xxx xxxx";

/// What a shell, a template or a format string fills in. A bare value ends at a space, so its end may be missing.
static REFERENCE: Search = Search::new(
    &["$", "{", "%", "<", "((", "@", "__"],
    r"(?x)
      ^\$[A-Z_][A-Z_0-9]*$ | ^%[\w(]\w*[%)]?s?$ | ^<.*>$ | ^<%.* | ^@[\w.-]+@$ | ^__\w+__$ | ^\(\([\w./-]+(?:\)\)|$)
    | [$\#@]\{[^}]*(?:\}|$) | \$\([\w./-]*(?:\)|\s.*|$) | \{\{[^}]*(?:\}\}|$) | \{%.* | %[A-Z_]{3,}%
    | %\([a-z_]+\)\d*[sdr]
    | \{(?:\d?|[a-zA-Z_.\[\]]{2,}\d?)\}",
);
/// Random by nature, and safe to publish: hashes, ciphertext, public keys, and the addresses of secrets.
static PUBLIC_DATA: Search = Search::new(
    &[],
    r"(?x)^(?:
      \$(?:2[abxy]?|argon2\w*|apr1|scrypt|pbkdf2[\w-]*|[156PHy])\$ | (?i:pbkdf2|argon2|bcrypt|scrypt|md5|(?:scram-)?sha-?\d+)\w*[$:-]
    | \*[0-9A-F]{40}$ | md5[0-9a-f]{32}$ | \{[A-Za-z][\w-]{2,14}\} | \{[\w+/]+=*\}?$
    | ENC[\[(:] | EJ\[ | (?i:enc|encrypted|secure|kms|sealed): | \$ANSIBLE_VAULT | AQICAH | AQECAH | CiQA | U2FsdGVkX1 | gAAAAA
    | Ag[A-D][\w+/]{300} | pk_(?:live|test)_ | pk\.eyJ | phc_ | age1[a-z0-9]{58}$ | 0x[[:xdigit:]]{40}$
    | \#[[:xdigit:]]{8}$
    | [a-z][a-z0-9+-]*:\\?/\\?/ | arn: | urn: | projects/[^/]+/ | /subscriptions/ | @Microsoft\.KeyVault
    | (?:vault|ssm|aws\w*|secretsmanager|secrets?|env|file|classpath|keyring|keyvault|ref):
    )",
);
/// Variables, paths, versions, dates, e-mail addresses, selectors and patterns. A random value may start like one.
static OTHER_DATA: Search = Search::new(
    &[],
    r#"(?x)
    ^(?: [$*&:@!\#][A-Za-z_][\w.:/-]*$ | \$[\w.]+(?:\[|->) | \.{0,2}/[\w.-]+/ | ~/ | [A-Z]:\\ | [\^~>=<v]*\d+\.\d+
       | \d{4}-\d\d-\d\d | [\w.+-]+@[\w-]+\.[a-z.]+$ | [a-z]+=[\w.-]+(?:,|$) | \.[a-z][\w-]+$
       | (?:input|form|div|button|span)[\#.:] )"#,
);
static FILE: Search = Search::new(
    &[".", "/"],
    r"^[.~]{0,2}/[a-z_.-]{3,}/|\.(?:json|pem|key|crt|txt|ya?ml|html|js|ts|py|p12|pfx|jks|enc|gpg)$",
);
/// Syntax that hardly turns up by chance: of a selector, of a regular expression, of a template's function.
static EXPRESSION: Search = Search::new(
    &["[", "(", "\\"],
    r#"\[@?[a-z-]{2,}[*^$~]?=|^\[[a-z-]+\]$|\(\?[=:!i]|\[\^?[^\]]*(?:a-z|A-Z|0-9|a-f)|\\[dwsS][+*{]|^\[[a-z]\w+\(|:nth-"#,
);

/// How a value should be taken, in a place where a secret has at least this look.
pub fn standing(value: &str, least: Look) -> Plausibility {
    if value.trim().is_empty() || value == MASK || is_reference(value) {
        Plausibility::Reference
    } else if is_placeholder(value) || encoded::decode(value).is_some_and(|text| is_stand_in(text.trim())) {
        Plausibility::Placeholder
    } else if is_secret_like(value, least) {
        Plausibility::Real
    } else {
        Plausibility::Doubtful
    }
}

/// A generated key can hold `$(` or `{ab}` by chance. Then what is left without them is still a key.
fn is_reference(value: &str) -> bool {
    if !REFERENCE.is_in(value) {
        return false;
    }
    let rest = cover(value, REFERENCE.ranges(value)).replace(MASK, "");
    rest.len() < 16 || rest.contains(['(', ')']) && rest.contains(['"', '\'', '.']) || look::of(&rest) < Look::Random
}

fn is_stand_in(decoded: &str) -> bool {
    is_placeholder(decoded) || is_among(decoded, "password secret token username")
}

pub fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    // Stripe's test keys are real keys to a test account.
    let lower = lower.strip_prefix("sk_test_").or(lower.strip_prefix("rk_test_")).unwrap_or(&lower);
    let is_marked = |part: &str| is_among(part.trim_end_matches(|end: char| end.is_ascii_digit()), PLACEHOLDER_WORDS);
    PLACEHOLDER_PARTS.split_ascii_whitespace().any(|part| lower.contains(part))
        || lower.contains("...")
        || lower.split(|character: char| !character.is_ascii_alphanumeric()).any(is_marked)
        || ["test", "fake", "mock", "your"].iter().any(|start| lower.starts_with(start))
}

pub fn is_secret_like(value: &str, least: Look) -> bool {
    let look = look::of(value);
    if look < least.max(Look::Phrase) || [&PUBLIC_DATA, &EXPRESSION, &FILE].iter().any(|other| other.is_in(value)) {
        return false;
    }
    let is_alphabet = least > Look::Word && value.to_ascii_lowercase().contains("abcdefghijklmnopqrstuvwxyz");
    !is_alphabet && (look == Look::Random || !OTHER_DATA.is_in(value))
}
