//! The ways in which code, settings files, commands and logs join a value to a name.

use std::ops::Range;

use super::SecretForm;
use super::look::{self, Look};
use super::name::is_upper_case;
use crate::review::search::{Search, after, before};

/// A value, and how it is joined to its name.
pub struct Assigned {
    pub value: Range<usize>,
    pub form: SecretForm,
    pub is_quoted: bool,
    pub least: Option<Look>,
}

struct Syntax {
    /// What must stand before the name.
    lead: Option<Search>,
    /// From the end of the name to the value or its opening quote.
    operator: Search,
    /// What a value with no quotes is. `None` if it needs them.
    bare: Option<SecretForm>,
    /// Where the syntax has other uses too, a value that looks less like a secret than this is none.
    least: Option<Look>,
}

const QUOTES: &[&str] = &["\"", "'", "`", "&quot;"];

/// The first that fits counts.
static SYNTAXES: [Syntax; 15] = [
    // A variable of a Kubernetes container, or a block in YAML.
    Syntax {
        lead: None,
        operator: Search::new(&["value: ", ": |", ": >"], r#"^(?:["']?\r?\n +value: +|: [|>][+-]?\r?\n +)"#),
        bare: Some(SecretForm::Setting),
        least: None,
    },
    // The name and the value are two fields: `key="ApiKey" value="…"`, or a variable and its default.
    Syntax {
        lead: None,
        operator: Search::new(
            &["alue", "efault"],
            r#"(?x)^ \\?["']? [\x20,:={]* \s*
               (?: "?(?i:type|description|noecho|sensitive|required)"? \x20*[:=] .*\n \s* ){0,3}
               \\?["']? (?:(?:android:)?[vV]alue|ParameterValue|[dD]efault) \\?["']? \x20*[:=]\x20*"#,
        ),
        bare: Some(SecretForm::Setting),
        least: Some(Look::Phrase),
    },
    // `<password>…`
    Syntax {
        lead: Some(Search::new(&["<"], r"<[\w.:]*$")),
        operator: Search::new(&[">"], r"^>(?:<!\[CDATA\[)?"),
        bare: Some(SecretForm::Setting),
        least: None,
    },
    // `<string name="api_key">…`, or `<key>Token</key><string>…`
    Syntax {
        lead: None,
        operator: Search::new(&[">"], r#"^(?:"(?: \w+="\w+")*>(?:\s*<value>)?|</(?:key|name)>\s*<(?:string|value)>)"#),
        bare: Some(SecretForm::Literal),
        least: Some(Look::Word),
    },
    // An assignment in code, perhaps with a type or as a fallback.
    Syntax {
        lead: None,
        operator: Search::new(
            QUOTES,
            r#"(?x)^ (?:[\\"'\]]|&quot;)* (?: \s*:\s*[&\w'\x20.<>\[\]|?]+? | \x20(?i:as\x20)?[sS]tring | \[\d*\] )?
               \s* (?: (?:[:?]|\|\|)?= | => | : | <- ) \s*
               (?: [\w.$]+ (?:\([^()\n]*\)|\[[^\]\n]*\])? \s* (?:\|\||\?\?|\?:|or\x20) \s* )?
               (?: \( | \\\r?\n | (?:String::from|\[\]byte|Some|SecretStr|Buffer\.from|aws\.String)\( )? \s*
               (?P<opening> [bBrRuU@]?\#?\\*["'`] | &quot; )"#,
        ),
        bare: None,
        least: None,
    },
    // `getenv("TOKEN", "…")` and the like.
    Syntax {
        lead: Some(Search::new(
            &["(", "--"],
            r#"(?:(?i:env|environ\.get|env\.fetch|setdefault|property|header|define)\( ?["'][\w.]*|--)$"#,
        )),
        operator: Search::new(&[","], r#"^["'],\s*(?:default=)?"#),
        bare: None,
        least: None,
    },
    // Any other call that takes a name and a value.
    Syntax {
        lead: Some(Search::new(&["(", "{"], r#"[({] ?["'][\w.]*$"#)),
        operator: Search::new(&[","], r#"^["'],\s*"#),
        bare: None,
        least: Some(Look::Mixed),
    },
    // A default in a shell or in Spring: `${TOKEN:-…}`.
    Syntax {
        lead: Some(Search::new(&["${"], r"\$\{[\w.]*$")),
        operator: Search::new(&[], r"^:[-=]?"),
        bare: Some(SecretForm::Literal),
        least: Some(Look::Word),
    },
    // An option of a command, or a part of a connection string.
    Syntax {
        lead: Some(Search::new(
            &["-", ";", "="],
            r#"(?:(?:[\s"']--?|--set\S* |--from-literal=)[\w.]*|\w=[^;=]*; ?|\b(?:host|user|dbname|port)=\S+ )$"#,
        )),
        operator: Search::new(&["="], r"^="),
        bare: Some(SecretForm::Literal),
        least: None,
    },
    Syntax {
        lead: Some(Search::new(&["-", "#define", "ENV"], r"(?:\s--|#define +|ENV +)$")),
        operator: Search::new(&[], r"^ +"),
        bare: Some(SecretForm::Literal),
        least: None,
    },
    // As Java's tools take options: `-storepass …`.
    Syntax {
        lead: Some(Search::new(&[" -"], r" -$")),
        operator: Search::new(&[], r"^ +"),
        bare: Some(SecretForm::Literal),
        least: Some(Look::Mixed),
    },
    // A setting or a variable. Not the key in `arn:secret:name`.
    Syntax {
        lead: None,
        operator: Search::new(&[":", "="], r"^(?:[ \t]*[:?]?=[ \t]*|[ \t]+:[ \t]*|:[ \t]+)"),
        bare: Some(SecretForm::Setting),
        least: None,
    },
    // As in Gradle and SQL: `storePassword "…"`.
    Syntax {
        lead: None,
        operator: Search::new(QUOTES, r#"^ +(?P<opening>["'][\w!@#$%^&*])"#),
        bare: None,
        least: Some(Look::Mixed),
    },
    // A builder or a constructor: `.apiKey("…")`.
    Syntax { lead: None, operator: Search::new(QUOTES, r"^[({]"), bare: None, least: Some(Look::Random) },
    // Whatever else parts a name from a value that can only be a secret.
    Syntax {
        lead: None,
        operator: Search::new(&[], r#"^(?::\r?\n +|"?: ?|%3[dD]|[ \t]+(?:is )?|\*\*:? )"#),
        bare: Some(SecretForm::Setting),
        least: Some(Look::Random),
    },
];

static OPENING: Search = Search::new(QUOTES, r#"^(?:[bBrRuUN@]?#?("""|'''|\\*["'`])|(&quot;))"#);
static LINE_START: Search = Search::new(&[], r"(?:^|\n)[ \t]*(?:- |export )?[\w.:/-]*$");
static CODE: Search =
    Search::new(&[], r"^[&*!]*[A-Za-z_][A-Za-z_]*\d{0,2}(?:[(\[<]|\??\.[A-Za-z_]|::|->|$)|^[a-z]\w*\(|^[=>(\[{|]");

pub fn assigned(text: &str, label: &Range<usize>) -> Option<Assigned> {
    let ahead = after(text, label.end, 300);
    let lead = before(text, label.start, 60);
    // Most names stand in a list or end an expression.
    if ahead.is_empty() || ahead.starts_with([')', ',', '.', ';']) {
        return None;
    }
    let is_setter = ["set", "with"].iter().any(|verb| text[label.clone()].starts_with(verb));
    if is_setter && ahead.starts_with('(') {
        return quoted(text, label, label.end + 1).map(|value| literal(value, None));
    }
    SYNTAXES.iter().filter(|syntax| syntax.lead.as_ref().is_none_or(|fits| fits.is_in(lead))).find_map(|syntax| {
        let operator = syntax.operator.captures(ahead).next()?;
        let start = label.end + operator.name("opening").map_or(operator.get_match().end(), |opening| opening.start());
        if OPENING.is_in(after(text, start, 12)) {
            return quoted(text, label, start).map(|value| literal(value, syntax.least));
        }
        let (value, form) = bare(text, label, start, syntax.bare?)?;
        Some(Assigned { value, form, is_quoted: false, least: syntax.least })
    })
}

fn literal(value: Range<usize>, least: Option<Look>) -> Assigned {
    Assigned { value, form: SecretForm::Literal, is_quoted: true, least }
}

/// The text of the string that opens at `opening`, if that is the name's value.
fn quoted(text: &str, label: &Range<usize>, opening: usize) -> Option<Range<usize>> {
    let found = OPENING.captures(after(text, opening, 12)).next()?;
    let quote = &text[opening..][found.iter().skip(1).flatten().next()?.range()];
    let start = opening + found.get_match().end();
    let inner = &text[start..start + literal_length(&text[start..], quote)?];
    // As in `a ? "password" : "text"`.
    let is_first_branch = before(text, label.start, 20).trim_end_matches(['"', '\'']).trim_end().ends_with(" ?");
    // In `"password: " + name + "!"` the quote closes a string.
    let is_between_strings = text[start..].starts_with([' ', ',', ')', '.']) && lead_opens(text, label, start);
    if is_first_branch || is_between_strings {
        return None;
    }
    let first = start + inner.len() - inner.trim_start().len();
    Some(first..first + inner.trim().len())
}

/// Whether a string is still open at the name, going by the quotes that stand before it on its line.
fn lead_opens(text: &str, label: &Range<usize>, value_start: usize) -> bool {
    let line = before(text, label.start, 200).rsplit('\n').next().unwrap_or_default();
    line.bytes().filter(|&byte| byte == text.as_bytes()[value_start - 1]).count() % 2 == 1
}

/// Up to the closing quote, or to the end of the line if the literal was cut.
fn literal_length(text: &str, quote: &str) -> Option<usize> {
    let spans_lines = matches!(quote, "\"\"\"" | "'''" | "`");
    let mut escaped = false;
    for (index, byte) in text.bytes().enumerate() {
        if (!escaped && text.as_bytes()[index..].starts_with(quote.as_bytes())) || (byte == b'\n' && !spans_lines) {
            return Some(index);
        }
        escaped = !escaped && byte == b'\\';
    }
    (!spans_lines).then_some(text.len())
}

fn bare(text: &str, label: &Range<usize>, start: usize, form: SecretForm) -> Option<(Range<usize>, SecretForm)> {
    let is_variable = &text[label.end..start] == "=" && is_upper_case(&text[label.clone()]);
    if is_variable && form == SecretForm::Setting {
        let value = word(&text[start..], b"");
        let form = if is_token(value) { SecretForm::Literal } else { SecretForm::Variable };
        return (!value.is_empty()).then_some((start..start + value.len(), form));
    }
    let mut value = word(&text[start..], b",;&<)}]");
    // A setting that has its line to itself may hold any punctuation.
    let line = after(text, start, 200).lines().next().unwrap_or_default();
    let whole = word(line, b"").trim_end_matches([',', ';']);
    let has_own_line = LINE_START.is_in(before(text, label.start, 200)) && !whole.contains("</");
    let is_chosen = look::of(whole) == Look::Mixed && !CODE.is_in(whole) && !whole.contains('=');
    if has_own_line && (is_chosen || is_generated(whole)) && whole.len() > value.len() {
        value = whole;
    }
    let form = match form {
        _ if is_token(value) => SecretForm::Literal,
        _ if is_call_or_path(value) => SecretForm::Setting,
        // It counts in scripts and notes too.
        SecretForm::Setting if is_like_password(value, &text[label.end..start]) => SecretForm::Variable,
        form => form,
    };
    (!value.is_empty()).then_some((start..start + value.len(), form))
}

fn is_like_password(value: &str, operator: &str) -> bool {
    let is_camel_case = value.starts_with(|first: char| first.is_ascii_lowercase())
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let ends_as_a_name = is_camel_case || value.ends_with(|end: char| end.is_ascii_alphabetic());
    look::of(value) >= Look::Mixed && (operator == "=" || !ends_as_a_name)
}

/// Up to a space, a quote, an escaped line end, or one of the `stops`.
fn word<'a>(text: &'a str, stops: &[u8]) -> &'a str {
    let ends_here = |&(index, character): &(usize, char)| match &text.as_bytes()[index..] {
        [b'"' | b'\'' | b'`', ..] | [b'\\', b'n' | b'r' | b't' | b'"', ..] | [b'%', b'2', b'6', ..] => true,
        rest => character.is_whitespace() || stops.contains(&rest[0]),
    };
    &text[..text.char_indices().find(ends_here).map_or(text.len(), |(index, _)| index)]
}

/// Whether it cannot be a name or an expression in any language.
fn is_token(value: &str) -> bool {
    let is_plain = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-.~%".contains(&byte));
    is_plain && value.len() >= 12 && is_generated(value)
}

/// Too random to be code, though it may start as code does.
fn is_generated(value: &str) -> bool {
    let is_like_code = CODE.is_in(value) && value.contains(['(', '[', '.', ':', '<']);
    let is_odd = value.len() >= 16 && value.contains(['!', '@', '#', '%', '^', '~']);
    look::of(value) == Look::Random && (!is_like_code || is_odd || value.len() >= 60)
}

pub fn is_call_or_path(value: &str) -> bool {
    let is_name = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    value.len() < 60 && !is_name && CODE.is_in(value) && !is_generated(value)
}
