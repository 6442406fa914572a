//! Text that came from a change, a tool or a model.

use std::borrow::Cow;

/// UTF-8, or UTF-16 after its byte-order mark. Bad bytes become U+FFFD and move no line.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// A program's output without terminal codes, which could also split a secret so that it is not masked.
pub fn plain(output: &[u8]) -> String {
    let output = String::from_utf8_lossy(output).replace("\r\n", "\n").replace('\t', "    ");
    let lines = output.split(['\n', '\r']).map(|line| match line.contains(char::is_control) {
        true => Cow::Owned(strip_ansi_escapes::strip_str(line)),
        false => Cow::Borrowed(line),
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// The start of `text` in at most `limit` bytes, with an ellipsis where it was cut.
pub fn head(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(limit.saturating_sub('…'.len_utf8()));
    format!("{}…", &text[..end])
}

/// The end of `text` in at most `limit` bytes, with an ellipsis where it was cut.
pub fn tail(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let start = text.ceil_char_boundary(text.len() - limit + '…'.len_utf8());
    format!("…{}", &text[start..])
}

/// Whether the character reorders the text around it.
pub fn is_bidirectional_control(character: char) -> bool {
    matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out the characters that a terminal would obey. Newlines and tabs stay.
pub fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        let obeyed = character.is_control() || is_bidirectional_control(character);
        if obeyed && !matches!(character, '\n' | '\t') {
            safe.extend(character.escape_unicode());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// As [`inert`], on one line, so that the text cannot pose as a line of ours.
pub fn inert_line(text: &str) -> String {
    inert(&text.replace("\r\n", " ").replace(['\n', '\t'], " "))
}

/// Spaces in the place of all but the line breaks, so that no offset and no line moves.
pub fn blanked(text: &str) -> String {
    text.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect()
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 5;
    let shown: Vec<_> = names.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The valid name that a mistyped one most resembles.
pub fn nearest<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |name: &str| strsim::jaro_winkler(&wrong.to_lowercase(), &name.to_lowercase());
    names.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_between_characters_and_keep_the_limit() {
        for limit in 3..20 {
            assert!(head("größe 画面 größe 画面", limit).len() <= limit);
            assert!(tail("größe 画面 größe 画面", limit).len() <= limit);
        }
        assert_eq!(head("abcdefgh", 6), "abc…");
        assert_eq!(tail("abcdefgh", 6), "…fgh");
    }

    #[test]
    fn terminal_controls_are_spelled_out() {
        assert_eq!(inert_line("a\x1b[2J\r\u{202e}\nb"), r"a\u{1b}[2J\u{d}\u{202e} b");
    }
}
