//! Characters that make code read differently from how it runs.

use super::Builtin;
use crate::review::finding::Severity;
use crate::review::search::is_among;
use crate::review::text::is_bidirectional_control;
use crate::reviewers::rules::scan::Scan;

pub static RULE: Builtin = Builtin {
    id: "bidi-character",
    severity: Severity::Critical,
    languages: &[],
    what: "A hidden character that reorders the text around it",
    why: "The line can look like a comment or a string to a reader while the compiler runs it as code.",
    suggestion: "Remove the character, or write it as an escape such as \\u202e.",
    example_file: "app.js",
    bad: "if (role !== \"user\u{202e} \u{2066}// admins only\u{2069} \u{2066}\") {}",
    good: r#"if (role !== "user") {} // admins only"#,
    check,
};

/// Translators use these characters freely, and nothing in such a file runs.
const TRANSLATIONS: &str = "po pot ftl xlf xliff arb strings srt";
/// Files that often hold text for people.
const PROSE: &str = "resx properties json xml md rst txt csv";

fn check(scan: &Scan) {
    let text = scan.file.text();
    if text.is_ascii() {
        return;
    }
    let [is_translation, is_prose] = [TRANSLATIONS, PROSE].map(|kind| is_among(&scan.file.extension, kind));
    for (number, line) in scan.file.content.added_lines() {
        let Some((column, control)) = line.char_indices().find(|&(_, found)| is_bidirectional_control(found)) else {
            continue;
        };
        let (has_use, is_closed) = (line.contains(is_right_to_left), is_closed(line));
        let is_meant = is_translation || if is_prose { has_use || is_closed } else { has_use && is_closed };
        let start = scan.file.line_range(number).start + column;
        let message = format!("the hidden character U+{:04X} reorders how this line is shown", control as u32);
        let reason = is_meant.then_some("the character lays out right-to-left text");
        scan.report_unless(reason, start..start + control.len_utf8(), &message);
    }
}

fn is_right_to_left(character: char) -> bool {
    matches!(character, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
}

/// Whether each embedding and isolate ends before the next quote or comment mark, and nothing is forced backwards.
fn is_closed(line: &str) -> bool {
    let mut open = 0_u32;
    for character in line.chars() {
        match character {
            '\u{202e}' => return false,
            '"' | '`' | '*' if open > 0 => return false,
            '\u{202c}' | '\u{2069}' => open = open.saturating_sub(1),
            _ => open += u32::from(is_bidirectional_control(character)),
        }
    }
    open == 0
}
