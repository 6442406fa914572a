//! Markdown in which text from a change, a tool or a model stays text.
//!
//! GitHub finds mentions, references and addresses after it has undone backslashes, so escaping is not
//! enough. It leaves code alone: every word that is not plainly a word is set as code.

use std::sync::LazyLock;

use regex::Regex;

use crate::review::text::{inert, inert_line};

/// A word or a code span, apart from the harmless punctuation around it.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"([("']*)(?:`([^`]+)`|([^ ]+?))([)"',.;:!?]*)(?: +|$)"#).expect("the pattern compiles")
});

/// One line of prose. Put it after words of our own: at the start of a line, `1.` would open a list.
pub fn prose(text: &str) -> String {
    let text = inert_line(text);
    let tokens = TOKEN.captures_iter(&text).map(|token| {
        let middle = match (token.get(2), token.get(3)) {
            (None, Some(word)) if is_plain(word.as_str()) => word.as_str().to_owned(),
            (span, word) => code(span.or(word).map_or("", |found| found.as_str())),
        };
        format!("{}{middle}{}", &token[1], &token[4])
    });
    tokens.collect::<Vec<_>>().join(" ")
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
