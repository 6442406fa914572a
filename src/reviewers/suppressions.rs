//! Comments and attributes that tell a linter or a type checker to pass over code.

use std::ops::Range;

use crate::review::change::base::Overlay;
use crate::review::change::{Change, Content};
use crate::review::search::Search;
use crate::review::text::blanked;

/// The first group is a comment's directive. An attribute has no group.
static SUPPRESSION: Search = Search::new(
    &["noqa", "NOQA", "ignore", "disable", "skip-file", "nose", "lint", "@ts-", "allow(", "expect(", "@Suppress"],
    r#"(?x)
      \#[\ \t]* ( (?:(?:ruff|flake8):[\ \t]*)? (?i:noqa)\b
                | (?:type|pyright|ty|pyrefly|mypy|ruff):[\ \t]* (?:ignore|disable)
                | pylint:[\ \t]* (?:disable|skip-file)
                | nosec\b | nosemgrep\b | shellcheck[\ \t]+disable | rubocop:disable )
    | (?://|/\*|<!--)[\ \t]* ( (?:es|ox|ts|style)lint-disable | (?:biome|deno-lint)-ignore
                | @ts-(?:ignore|nocheck|expect-error)
                | eslint[\ \t]+[\w@/-]+[\ \t]*:[\ \t]*["']?(?:off|0)\b
                | nolint\b | lint:(?:file-)?ignore | nosemgrep\b )
    | \#!?\[ (?:cfg_attr\([^\[\]]{0,200}?)? (?:allow|expect)\( [^\[\]]{0,1000} \]
    | @SuppressWarnings\( [^()]{0,1000} \)"#,
);

pub struct Suppression {
    /// Without these bytes it says nothing to any tool.
    pub bytes: Range<usize>,
    pub is_comment: bool,
}

/// They may stand in strings too.
pub fn find(text: &str) -> impl Iterator<Item = Suppression> {
    SUPPRESSION.captures(text).map(|found| match found.get(1).or(found.get(2)) {
        Some(directive) => Suppression { bytes: directive.range(), is_comment: true },
        None => Suppression { bytes: found.get_match().range(), is_comment: false },
    })
}

/// The files to which the change adds suppressions, with those blanked out. No line moves.
pub fn without_added(change: &Change) -> Overlay {
    let mut overlay = Overlay::default();
    for file in &change.files {
        let Content::Text(content) = &file.content else { continue };
        let mut text = content.text.clone();
        let (mut line, mut counted) = (1, 0);
        for Suppression { bytes, .. } in find(&content.text) {
            line += count_lines(&content.text[counted..bytes.start]);
            counted = bytes.start;
            let own = &content.text[bytes.clone()];
            if content.adds(line, line + count_lines(own)) {
                text.replace_range(bytes, &blanked(own));
            }
        }
        if text != content.text {
            overlay.write(&file.path, text);
        }
    }
    overlay
}

fn count_lines(text: &str) -> u32 {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() as u32
}
