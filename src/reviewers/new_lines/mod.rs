//! What is new in a changed file, for rules and models alike: the lines that it adds, and those that it turns into code.

mod activity;

use std::collections::BTreeSet;

use self::activity::{activity, has_delimiter};
use super::rules::file::extension_of;
use crate::review::change::Text;

/// The first and last number of each stretch of new lines, in order.
///
/// A line that the change leaves alone is new if it was in a comment, a string or a disabled block, and no longer is.
pub fn new_lines(path: &str, content: &Text) -> Vec<(u32, u32)> {
    let added = content.added_lines().map(|(_, line)| line);
    let removed = content.removed.iter().flat_map(|(_, lines)| lines.lines());
    let keeps_lines = content.added != [(1, content.text.lines().count() as u32)];
    if !keeps_lines || !may_enable_code(path, added.chain(removed)) {
        return content.added.clone();
    }
    let mut new: BTreeSet<u32> = content.added.iter().flat_map(|&(first, last)| first..=last).collect();
    new.extend(enabled_lines(&extension_of(path), content));
    let new = Vec::from_iter(new);
    new.chunk_by(|line, next| line + 1 == *next).map(|run| (run[0], run[run.len() - 1])).collect()
}

/// Whether adding or removing these lines can turn other lines into code. Most edits cannot, and need no parsing.
pub fn may_enable_code<'a>(path: &str, mut edited: impl Iterator<Item = &'a str>) -> bool {
    let extension = extension_of(path);
    edited.any(|line| has_delimiter(&extension, line))
}

/// A line that both sides have.
struct KeptLine {
    /// At the head.
    number: u32,
    old_start: usize,
    new_start: usize,
    length: usize,
}

fn enabled_lines(extension: &str, content: &Text) -> Vec<u32> {
    let (old_text, kept) = old_side(content);
    let before = activity(extension, &old_text);
    let after = activity(extension, &content.text);
    let is_enabled = |line: &&KeptLine| {
        (0..line.length).any(|column| {
            let offset = line.new_start + column;
            after[offset] > before[line.old_start + column] && !content.text.as_bytes()[offset].is_ascii_whitespace()
        })
    };
    kept.iter().filter(is_enabled).map(|line| line.number).collect()
}

/// The text before the change, and where each kept line stands in both.
fn old_side(content: &Text) -> (String, Vec<KeptLine>) {
    let mut removed = content.removed.iter().peekable();
    let mut old_text = String::new();
    let mut kept = Vec::new();
    let mut new_start = 0;
    for (number, line) in (1..).zip(content.text.split_inclusive('\n')) {
        while let Some((_, lines)) = removed.next_if(|(before, _)| *before <= number) {
            old_text += lines;
        }
        if !content.adds(number, number) {
            kept.push(KeptLine { number, old_start: old_text.len(), new_start, length: line.len() });
            old_text += line;
            if !line.ends_with('\n') {
                old_text.push('\n');
            }
        }
        new_start += line.len();
    }
    old_text.extend(removed.map(|(_, lines)| lines.as_str()));
    (old_text, kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From a diff whose rows are separated by `|`.
    fn new_in(path: &str, rows: &str, newline: &str) -> Vec<u32> {
        let mut content = Text::default();
        for (sign, line) in rows.split('|').map(|row| row.split_at(1)) {
            let number = content.text.lines().count() as u32 + 1;
            match sign {
                "-" => content.removed.push((number, format!("{line}\n"))),
                _ => content.text += &format!("{line}{newline}"),
            }
            if sign == "+" {
                content.added.push((number, number));
            }
        }
        new_lines(path, &content).into_iter().flat_map(|(first, last)| first..=last).collect()
    }

    #[test]
    fn a_line_that_becomes_code_is_new() {
        let cases: [(&str, &str, &[u32]); 20] = [
            ("a.js", " a();|-/*| b();| | c();|-*/| d();", &[2, 4]),
            ("a.ts", " /*|+*/| b();|-*/", &[2, 3]),
            ("a.js", "-/*|+//*| b();| //*/", &[1, 2]),
            ("a.js", "-const note = `| b();|-`;", &[1]),
            ("a.js", "-if (false) {|+if (ready) {| b();| }", &[1, 2, 3]),
            ("a.py", " def f():|-    '''|     b()|-    '''", &[2]),
            ("a.py", "-x = \"\"\"|+x = f\"\"\"| plain| {b()}| \"\"\"", &[1, 3]),
            ("a.py", "-if 0:|+if a:|     b()", &[1, 2]),
            ("a.go", " package a|-/*| var b = c()|-*/", &[2]),
            ("a.rs", " fn f() {|-let _ = r#\"| b();|-\"#;| }", &[2]),
            ("a.rs", "-#[cfg(any())]| fn f() {}| fn g() {}", &[1]),
            ("A.java", " class A {|-/*| int b = c();|-*/| }", &[2]),
            ("a.html", "-<!--| <script>| b();| </script>|--->", &[1, 2, 3]),
            ("a.vue", "-<script type='text/plain'>|+<script>| b();| </script>", &[1, 2]),
            ("run", "+#!/usr/bin/env python3| b()", &[1, 2]),
            ("a.c", "-#if 0| #ifdef A| #endif| b();|-#endif| c();", &[1, 2, 3]),
            ("a.c", "-#if 0|+#if 1| b();| #else| c();| #endif", &[1, 2]),
            ("a.c", "-#if 0 // Later.|+#if 0 + A| b();| #endif", &[1, 2]),
            ("a.cs", " A(\"/*\");|-/*| B();|-*/", &[2]),
            ("a.sql", "-/*| DROP TABLE t;|-*/", &[1]),
        ];
        for (path, rows, expected) in cases {
            for newline in ["\n", "\r\n"] {
                assert_eq!(new_in(path, rows, newline), expected, "{path}: {rows}");
            }
        }
    }

    #[test]
    fn a_line_that_stays_what_it_was_is_not() {
        let cases: [(&str, &str, &[u32]); 6] = [
            ("a.js", "-/* Old. */| a();| /*| b();| */", &[]),
            ("a.js", "+/*| a();|+*/| b();", &[1, 3]),
            ("a.py", " def f():|-    '''Old.|+    '''New.|     More.|     '''|     a()", &[2]),
            ("a.c", "+/* a */| #if 0| b();| #endif| c();", &[1]),
            ("a.html", "+<script>a();</script>| <p>Text</p>", &[1]),
            ("a.md", "-/*| a|-*/", &[]),
        ];
        for (path, rows, expected) in cases {
            assert_eq!(new_in(path, rows, "\n"), expected, "{path}: {rows}");
        }
    }
}
