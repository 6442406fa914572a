//! Values assigned to secret-like names, in code, settings files and logs.

use std::ops::Range;

use super::{Form, Secret, Standing, value};
use crate::review::search::{Search, after, before, is_among, words};

static KEYWORD: Search = Search::new(&[], r"(?i)pass|pwd|secret|token|key|credential");
/// From the end of a name to the opening quote of its value.
static TO_LITERAL: Search = Search::new(
    &["\"", "'", "`"],
    r##"(?x)^(?:
        [\\"'\]]* (?: \s*:\s*[&\w'\x20.<>\[\]|?]+? | \x20string | \[\] )? \s* (?: [:?]?= | =>? | : ) \s*
        (?: [\w.]+ (?:\([^()\n]*\)|\[[^\]\n]*\])? \s* (?:\|\||\?\?|or\x20) \s* )?  # a fallback
        (?: \( | \\\r?\n | String::from\( | \[\]byte\( | Some\( )? \s*
      | (?P<loose> ["'],\s* | \x20+ | \( )
    ) [bBrRuU@]?\#? (?P<quote> """ | ''' | \\?["'`] )"##,
);
/// From the end of a name to a value with no quotes.
static TO_BARE: Search = Search::new(&[], r#"^(?:[ \t]*[:=][ \t]*|>|\r?\n +value: +["']?| )"#);
/// What makes `NAME", "value"`, `NAME "value"` or `name("value")` an assignment.
static LOOSE_START: Search =
    Search::new(&[], r#"(?:(?i:env|environ\.get|setdefault|property|header)\(["']|#define +|ENV +|--)$"#);
static CODE: Search =
    Search::new(&[], r"^[&*!]*[A-Za-z_][A-Za-z_]*\d{0,2}(?:[(\[<]|\??\.[A-Za-z_]|::|->|$)|^[=>(\[{|]");

const SECRET_WORDS: &str = "password passwd passphrase pwd secret token apikey secretkey accesskey privatekey \
    credential credentials";
const KEY_KINDS: &str = "api secret access private auth signing encryption master license app client service \
    subscription admin jwt hmac aes aws stripe openai account";
/// Words that may follow without changing what a name holds.
const SUFFIXES: &str = "base value prod production live dev staging default str string b hex";
/// Tokens that are no credentials, and keys that are meant to be seen.
const NOT_SECRET: &str = "public publishable page next continuation cancel cancellation sync csrf xsrf eos bos pad \
    unk design hashed encrypted invalid wrong bad fake mock dummy example sample test";

/// How surely a name holds a secret.
#[derive(Clone, Copy, PartialEq)]
enum Name {
    Secret,
    Related,
}

pub fn find(text: &str) -> Vec<Secret> {
    let (mut secrets, mut done) = (Vec::new(), 0);
    for keyword in KEYWORD.ranges(text) {
        if keyword.start < done {
            continue;
        }
        let in_name = |character: char| character.is_ascii_alphanumeric() || matches!(character, '_' | '-');
        let start = done + text[done..keyword.start].trim_end_matches(in_name).len();
        done = text.len() - text[keyword.end..].trim_start_matches(in_name).len();
        let label = start + text[start..].bytes().take_while(|&byte| byte == b'-').count()..done;
        if let Some(secret) = classify(text, label.clone()).and_then(|name| assigned(text, label, name)) {
            // A literal may hold further assignments, but reading a bare value again for each would be quadratic.
            if secret.form != Form::Quoted && (secret.standing != Standing::Reference || secret.value.len() > 200) {
                done = secret.value.end;
            }
            secrets.push(secret);
        }
    }
    secrets
}

fn classify(text: &str, label: Range<usize>) -> Option<Name> {
    let name = &text[label.clone()];
    let is_variable = is_upper_case(name);
    let mut words = words(name);
    while words.last().is_some_and(|word| is_among(word, SUFFIXES)) {
        words.pop();
    }
    let (last, rest) = words.split_last()?;
    let is_secret = match last.as_str() {
        "key" if rest.is_empty() => before(text, label.start, 4) == "api.",
        "key" => rest.last().is_some_and(|kind| is_among(kind, KEY_KINDS)),
        "pass" => rest.last().is_some_and(|kind| is_among(kind, "db user admin smtp mail root auth mysql redis")),
        "pwd" => name != "PWD",
        _ => is_among(last, SECRET_WORDS) || ["password", "secret", "token"].iter().any(|end| last.ends_with(end)),
    };
    if is_secret && !rest.iter().any(|word| is_among(word, NOT_SECRET)) {
        return Some(Name::Secret);
    }
    let is_related = |word: &String| is_among(word, SECRET_WORDS) || is_among(word, "key pass");
    (is_secret || (is_variable && !rest.is_empty() && words.iter().any(is_related))).then_some(Name::Related)
}

fn assigned(text: &str, label: Range<usize>, name: Name) -> Option<Secret> {
    let (value, form) = literal(text, &label).or_else(|| bare(text, &label))?;
    let found = &text[value.clone()];
    let is_tight = &text[label.end..value.start] == "=";
    let standing = match value::standing(found) {
        // Hiding `password = user.password` or "unexpected token: comma" would spoil a quote or a log.
        _ if form == Form::Setting && is_call_or_path(found) => Standing::Reference,
        Standing::Real if name == Name::Related || repeats_name(found, &text[label.clone()]) => Standing::Doubtful,
        Standing::Real => Standing::Real,
        _ if form == Form::Setting && !is_tight && is_prose(&text[label.start..value.end], found) => {
            Standing::Reference
        }
        standing => standing,
    };
    Some(Secret { value: value.start..value.start + data_length(found), label, form, standing })
}

/// A value's first line, and those after it that could be more of a key.
///
/// A stray quote in a comment opens a literal too, and must not hide the code below it from a reviewer.
fn data_length(value: &str) -> usize {
    let is_data =
        |line: &&str| line.trim().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-.".contains(&byte));
    let mut lines = value.split_inclusive('\n');
    let first = lines.next().map_or(0, str::len);
    value[..first + lines.take_while(is_data).map(str::len).sum::<usize>()].trim_end().len()
}

fn is_call_or_path(value: &str) -> bool {
    value.len() < 60 && !value.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') && CODE.is_in(value)
}

/// As in `Sha256Password => "sha256_password"`.
fn repeats_name(value: &str, name: &str) -> bool {
    let plain = |text: &str| text.replace(['_', '-'], "").to_ascii_lowercase();
    plain(name).ends_with(&plain(value))
}

fn is_prose(assignment: &str, value: &str) -> bool {
    let is_password = assignment.to_ascii_lowercase().starts_with("password: ");
    let is_type_or_state = is_among(&value.to_ascii_lowercase(), "string str none null true false required password");
    is_type_or_state || value.len() < 4 || !(is_password || value.contains(|digit: char| digit.is_ascii_digit()))
}

fn is_upper_case(name: &str) -> bool {
    !name.bytes().any(|byte| byte.is_ascii_lowercase())
}

fn literal(text: &str, label: &Range<usize>) -> Option<(Range<usize>, Form)> {
    let found = TO_LITERAL.captures(after(text, label.end, 240)).next()?;
    let lead = before(text, label.start, 20);
    let is_setter = || ["set", "with"].iter().any(|verb| text[label.clone()].starts_with(verb));
    let is_assignment = match found.name("loose").map(|loose| loose.as_bytes()) {
        Some(b"(") => is_setter(),
        Some(_) => LOOSE_START.is_in(lead),
        // Not the first branch of `a ? "password" : "text"`.
        None => !lead.trim_end_matches(['"', '\'']).trim_end().ends_with(" ?"),
    };
    let quote = &text[label.end..][found.name("quote")?.range()];
    let start = label.end + found.get_match().end();
    let length = literal_length(&text[start..], quote)?;
    // In `"password: " + name + "!"` the quote closes a string.
    let is_between_strings = text[start..].starts_with([' ', ',', ')']) && lead_opens(text, label, start);
    let inner = &text[start..start + length];
    let value = start + (inner.len() - inner.trim_start().len())..start + inner.trim_end().len();
    (is_assignment && !is_between_strings).then(|| (value.start..value.end.max(value.start), Form::Quoted))
}

/// Whether a string is still open at the name, going by the quotes that stand before it on its line.
fn lead_opens(text: &str, label: &Range<usize>, value_start: usize) -> bool {
    let line = before(text, label.start, 200).rsplit('\n').next().unwrap_or_default();
    line.bytes().filter(|&byte| byte == text.as_bytes()[value_start - 1]).count() % 2 == 1
}

/// Up to the closing quote, or to the end of the line if the literal was cut.
fn literal_length(text: &str, quote: &str) -> Option<usize> {
    let spans_lines = quote.len() == 3 || quote == "`";
    let mut escaped = false;
    for (index, byte) in text.bytes().enumerate() {
        if (!escaped && text.as_bytes()[index..].starts_with(quote.as_bytes())) || (byte == b'\n' && !spans_lines) {
            return Some(index);
        }
        escaped = !escaped && byte == b'\\';
    }
    (!spans_lines).then_some(text.len())
}

fn bare(text: &str, label: &Range<usize>) -> Option<(Range<usize>, Form)> {
    let ahead = after(text, label.end, 80);
    let operator = &ahead[TO_BARE.ranges(ahead).next()?];
    let lead = before(text, label.start, 4);
    let fits = match operator {
        ">" => lead.ends_with('<'),
        " " => lead.ends_with(" --") || lead == "ENV ",
        // Not the key in `${TOKEN:-none}` or `arn:secret:name`.
        _ => operator != ":",
    };
    let start = label.end + operator.len();
    let is_variable = operator == "=" && is_upper_case(&text[label.clone()]);
    let stops: &[char] = if is_variable { &['"', '\'', '`'] } else { &['"', '\'', '`', ',', ';', '&', '<', ')', '}'] };
    let rest = &text[start..];
    let length =
        fits.then(|| rest.find(|end: char| end.is_whitespace() || stops.contains(&end)).unwrap_or(rest.len()))?;
    (length > 0).then_some((start..start + length, if is_variable { Form::Variable } else { Form::Setting }))
}
