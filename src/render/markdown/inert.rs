//! Markdown in which text from a change, a tool or a model stays text.
//!
//! GitHub finds mentions, references and addresses after it has undone backslashes, so escaping is not
//! enough. It leaves code alone: every word that is not plainly a word is set as code.

use std::sync::LazyLock;

use regex::Regex;

use crate::review::text::{inert, inert_line};

/// A code span with the harmless punctuation around it, or else a word.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([("']*)`([^`]+)`([)"',.;:!?]*)(?: +|$)|([^ ]+)"#).expect("the pattern compiles"));

/// One line of prose. Put it after words of our own: at the start of a line, `1.` would open a list.
pub fn prose(text: &str) -> String {
    words(text, is_plain)
}

/// As [`prose`], but a title's `[scope]` and `fix(scope)` stay words. Brackets are live only as a link's `](`.
pub fn title(text: &str) -> String {
    words(text, |word| !word.contains("](") && is_plain(&word.replace(['(', ')', '[', ']'], "")))
}

fn words(text: &str, is_plain: fn(&str) -> bool) -> String {
    let text = inert_line(text);
    let tokens = TOKEN.captures_iter(&text).map(|token| match token.get(4) {
        Some(word) => inert_word(word.as_str(), is_plain),
        None => format!("{}{}{}", &token[1], code(&token[2]), &token[3]),
    });
    tokens.collect::<Vec<_>>().join(" ")
}

fn inert_word(word: &str, is_plain: fn(&str) -> bool) -> String {
    let rest = word.trim_start_matches(['(', '"', '\'']);
    let before = &word[..word.len() - rest.len()];
    let mut end = rest.trim_end_matches([')', '"', '\'', ',', '.', ';', ':', '!', '?']).len();
    // A bracket that the word opens is closed within it, as in `total([])`.
    while rest[..end].matches('(').count() > rest[..end].matches(')').count() {
        let Some(closing) = rest[end..].find(')') else { break };
        end += closing + 1;
    }
    let (middle, after) = rest.split_at(end);
    if is_plain(middle) { word.to_owned() } else { format!("{before}{}{after}", code(middle)) }
}

fn is_plain(word: &str) -> bool {
    let is_reference = word.to_lowercase().contains("gh-");
    !is_reference && word.chars().all(|character| character.is_alphanumeric() || matches!(character, '-' | '\'' | '…'))
}

/// A code span.
pub fn code(text: &str) -> String {
    let text = inert_line(text);
    let ticks = "`".repeat(longest_run(&text) + 1);
    let pad = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// A code block, to stand at the start of a line. `language` is ours.
pub fn fenced(language: &str, text: &str) -> String {
    let text = inert(&text.replace("\r\n", "\n"));
    let fence = "`".repeat(longest_run(&text).max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}

fn longest_run(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::*;

    #[test]
    fn words_stay_words_and_the_rest_becomes_code() {
        let text = "Ask @ann (see #12, www.a.example) about `a b`.\n<b>It's</b> GH-4";
        assert_eq!(prose(text), "Ask `@ann` (see `#12`, `www.a.example`) about `a b`. `<b>It's</b>` `GH-4`");
    }

    #[test]
    fn brackets_stay_with_what_they_enclose() {
        let text = "fix(cart): sum total([]) and f('a') (see g()).";
        assert_eq!(prose(text), "`fix(cart)`: sum `total([])` and `f('a')` (see `g()`).");
        assert_eq!(title("[cart] fix(total): sum f() [a](b) @ann"), "[cart] fix(total): sum f() `[a](b)` `@ann`");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_parser_finds_nothing_live_in_prose(text in r#"(`|``| |\n|@a|<b>|\[a\]\(b\)|!|\\|\*|#1|a|\(|"|&lt;|://|\.){0,16}"#) {
            for event in Parser::new_ext(&format!("Ours {} `ours`", prose(&text)), Options::all()) {
                match event {
                    Event::Text(text) => prop_assert!(!text.contains(['@', '#', '<', '/', '`']), "{text}"),
                    Event::Code(_) | Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
                    live => prop_assert!(false, "{live:?}"),
                }
            }
        }
    }

    #[test]
    fn code_with_fences_in_it_arrives_unchanged() {
        let text = "```js\na\n```\n````\n@ann\n````";
        let events: Vec<_> = Parser::new(&fenced("", text)).map(Event::into_static).collect();
        assert_eq!(events[1..], [Event::Text(format!("{text}\n").into()), Event::End(TagEnd::CodeBlock)]);
    }
}
