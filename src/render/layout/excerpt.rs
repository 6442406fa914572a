//! The few lines of a long output that tell what failed.

use std::sync::LazyLock;

use regex::Regex;

const SHOWN_LINES: usize = 10;
const GAP: &str = "…";

/// A row of a diff, a line that pytest marks, or a word with which test runners and compilers report a failure.
static TELLING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^[-+>E] |^[-+]\w|(?i:not ok|\bfail(ed|ure|ing|s)?\b|error\b|assert|panic|expect|actual|received)";
    Regex::new(pattern).expect("the pattern compiles")
});

/// A stack's frame, or a count of zero such as "0 failed".
static NOISE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s+at |node:internal|^\W*(0 fail\w*|fail 0)\W*$").expect("the pattern compiles"));

pub struct Excerpt<'a> {
    pub whole: &'a str,
    /// A line with only an ellipsis stands for those left out between two others.
    pub shown: String,
    pub hidden_lines: usize,
}

impl<'a> Excerpt<'a> {
    /// `None` if the text is blank.
    pub fn of(text: &'a str) -> Option<Self> {
        let whole = text.trim_end().trim_start_matches(['\r', '\n']);
        if whole.is_empty() {
            return None;
        }
        let lines: Vec<_> = whole.lines().collect();
        let chosen = choose(&lines);
        let mut shown = Vec::new();
        for stretch in chosen.chunk_by(|before, after| before + 1 == *after) {
            if !shown.is_empty() {
                shown.push(GAP);
            }
            shown.extend(stretch.iter().map(|&index| lines[index]));
        }
        Some(Self { whole, shown: shown.join("\n"), hidden_lines: lines.len() - chosen.len() })
    }
}

/// The indexes of the lines to show, in order.
fn choose(lines: &[&str]) -> Vec<usize> {
    let all = 0..lines.len();
    // Hiding a line or two would save nothing.
    if lines.len() <= SHOWN_LINES + 2 {
        return all.collect();
    }
    let tells = |&index: &usize| TELLING.is_match(lines[index]) && !NOISE.is_match(lines[index]);
    let mut chosen: Vec<_> = all.clone().filter(tells).take(SHOWN_LINES).collect();
    // The end often sums up, and with no telling line it is the best guess.
    let from_the_end = if chosen.is_empty() { SHOWN_LINES } else { 1 };
    chosen.extend(all.skip(lines.len() - from_the_end));
    chosen.dedup();
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_failure_is_found_amid_a_long_output() {
        let passes = "ok - another test\n".repeat(20);
        let output = format!("{passes}not ok - search\n  expected: 2\n  actual: 0\n    at assert.js:1\n{passes}done\n");
        let excerpt = Excerpt::of(&output).unwrap();
        assert_eq!(excerpt.shown, "not ok - search\n  expected: 2\n  actual: 0\n…\ndone");
        assert_eq!(excerpt.hidden_lines, 41);
    }

    #[test]
    fn without_a_telling_line_the_end_is_shown_and_a_short_text_stays_whole() {
        let numbers: String = (1..=30).map(|number| format!("{number}\r\n")).collect();
        assert_eq!(Excerpt::of(&numbers).unwrap().shown, "21\n22\n23\n24\n25\n26\n27\n28\n29\n30");
        assert_eq!(Excerpt::of("a\nerror\nb\n").unwrap().shown, "a\nerror\nb");
        assert!(Excerpt::of(" \n").is_none());
    }
}
