//! What a name says of the value that is assigned to it.

use super::look::Look;
use crate::review::search::{is_among, words};

const PASSWORD_WORDS: &str = "password passwd passphrase pwd";
const SECRET_WORDS: &str = "secret token apikey secretkey accesskey privatekey authkey credential credentials";
/// They mean a secret in some names and something else in others.
const VAGUE_WORDS: &str = "key pass auth pw psk pat creds bindpw rootpw masterauth";
const KEY_KINDS: &str = "api secret access private auth signing encryption master license app client service \
    subscription admin jwt hmac aes aws stripe openai account";
const PASS_KINDS: &str = "db user admin smtp mail root auth mysql redis";
/// A secret of these kinds is something that people make up. Any other may be the name of a Kubernetes Secret.
const CHOSEN_SECRET_KINDS: &str = "jwt session cookie app signing secret";
/// Words that may follow without changing what a name holds.
const SUFFIXES: &str = "base value prod production live dev staging default str string b hex";
/// Words after which a name holds something about a secret, and not the secret.
const ATTRIBUTES: &str = "name names id ids ref file path dir url uri endpoint arn type kind header field param label \
    prefix suffix pattern regex regexp re format selector input hash hashed digest sha checksum fingerprint thumbprint \
    salt length len size expiry expires expiration ttl timeout version policy env var error message text hint chars \
    charset alphabet characters address contract class icon algorithm alg encrypted ciphertext enc key uuid guid \
    template mask placeholder example method provider store manager source reset confirmation time date";
/// Tokens that are no credentials, keys that are meant to be seen, and functions that only take a secret.
const NOT_SECRET: &str = "public pub publishable anon site page next continuation cancel cancellation sync csrf xsrf \
    eos bos pad unk design hashed encrypted sealed invalid wrong bad fake mock dummy example sample test expected \
    expired existing pull idempotency pagination resume lock verification get parse decode verify validate check";
/// Tokens that name a request or a place in a list.
const RECEIPT_TOKENS: &str = "client request update change starting action delta skip";
/// Keys that look something up.
const LOOKUP_KEYS: &str = "cache primary foreign partition sort range hash row object storage bucket file project \
    issue routing unique dedup map index lookup query translation message item node state gpg pgp host websocket \
    socket trace request resource asset content meta metadata tree commit s recv";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Name {
    /// How a value must look to be reported. `None` if no value is.
    pub least: Option<Look>,
    /// Whether any value is hidden, however it looks.
    pub hides_all: bool,
}

/// `owner` is the text before the name, as in `api.key`.
pub fn classify(name: &str, owner: &str) -> Option<Name> {
    let mut words = words(name);
    while words.last().is_some_and(|word| is_among(word, SUFFIXES)) {
        words.pop();
    }
    let (last, rest) = words.split_last()?;
    let kind = rest.last().map_or_else(|| owner_word(owner), String::as_str);
    let is_disowned = rest.iter().any(|word| is_among(word, NOT_SECRET))
        || (last == "token" && is_among(kind, RECEIPT_TOKENS) && !is_upper_case(name))
        || owner.ends_with("checksum/");
    if let Some(least) = as_last_word(name, kind, last) {
        return Some(Name { least: (!is_disowned).then_some(least), hides_all: true });
    }
    let is_related = |word: &String| is_secret_word(word) || is_among(word, "key pass");
    let hides_all = is_upper_case(name) && !rest.is_empty() && words.iter().any(is_related);
    let least = if is_disowned { None } else { as_hint(&words, kind) };
    (hides_all || least.is_some()).then_some(Name { least, hides_all })
}

fn owner_word(owner: &str) -> &str {
    let Some(owner) = owner.strip_suffix('.') else { return "" };
    let word = owner.rsplit(|character: char| !character.is_ascii_lowercase()).next().unwrap_or_default();
    // In code, `client.key` and `app.key` are fields of any meaning.
    if is_among(word, "api secret access private signing encryption") { word } else { "" }
}

/// For a name that ends in the word for a secret.
fn as_last_word(name: &str, kind: &str, last: &str) -> Option<Look> {
    let is_chosen = is_upper_case(name) && is_among(kind, CHOSEN_SECRET_KINDS);
    match last {
        // The working folder, or a password for ODBC.
        "pwd" if name == "PWD" => None,
        "pass" => is_among(kind, PASS_KINDS).then_some(Look::Phrase),
        "key" | "secret" if is_chosen => Some(Look::Phrase),
        "key" => is_among(kind, KEY_KINDS).then_some(Look::Word),
        _ if is_among(last, PASSWORD_WORDS) || last.ends_with("password") => Some(Look::Phrase),
        _ => is_secret_word(last).then_some(Look::Word),
    }
}

/// For a name such as `DB_PASSWORD_REPLICA` or `MAILGUN_KEY`.
fn as_hint(words: &[String], kind: &str) -> Option<Look> {
    let last = words.last()?.as_str();
    let is_two_words = |index: usize| words[index] == "key" && index > 0 && is_among(&words[index - 1], KEY_KINDS);
    let named = (0..words.len() - 1).rfind(|&index| is_secret_word(&words[index]) || is_two_words(index));
    match named {
        Some(_) if last == "key" => Some(Look::Random),
        Some(index) if words[index + 1..].iter().any(|word| is_among(word, ATTRIBUTES)) => None,
        Some(index) if is_among(&words[index], PASSWORD_WORDS) => Some(Look::Mixed),
        Some(_) => Some(Look::Random),
        None if last == "key" => (!kind.is_empty() && !is_among(kind, LOOKUP_KEYS)).then_some(Look::Random),
        None if is_among(last, "pass pw pwd psk storepass keypass requirepass sshpass dbpass") => Some(Look::Mixed),
        None => (is_among(last, VAGUE_WORDS) || last.ends_with("pass")).then_some(Look::Random),
    }
}

fn is_secret_word(word: &str) -> bool {
    is_among(word, PASSWORD_WORDS)
        || is_among(word, SECRET_WORDS)
        || ["password", "secret", "token", "apikey"].iter().any(|end| word.ends_with(end))
}

pub fn is_upper_case(name: &str) -> bool {
    !name.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// Whether it names something that is kept beside secrets, such as `client-id` or `username`.
pub fn is_attribute(name: &str) -> bool {
    let is_public = |word: &String| is_among(word, ATTRIBUTES) || is_among(word, "user username host crt pub");
    words(name).last().is_some_and(|last| last != "key" && is_public(last))
}
