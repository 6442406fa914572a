//! Recognizes secrets, and hides them in any text that leaves a reviewer.
//!
//! The `hardcoded-secret` rule shares these recognizers. The mask also hides what is too doubtful to report.

mod assignment;
mod http;
mod private_key;
mod provider;
#[cfg(test)]
pub mod tests;
mod value;

use std::ops::Range;

/// What stands in for a secret, whatever its length.
pub const MASK: &str = "********";
/// No real secret is shorter.
pub const SHORTEST: usize = 8;

/// Something that is, or stands in the place of, a secret.
#[derive(Clone, Debug)]
pub struct Secret {
    pub value: Range<usize>,
    /// What marks it as a secret, such as the name that it is assigned to.
    pub label: Range<usize>,
    pub form: Form,
    pub standing: Standing,
}

/// How a secret was recognized.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// By its own shape or place. The text says what it is, such as "a GitHub token".
    Known(&'static str),
    /// A string literal assigned to a secret-like name.
    Quoted,
    /// `NAME=value`, as in a shell.
    Variable,
    /// `name: value` or `name = value`, which is a literal only in a settings file.
    Setting,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Real,
    /// Too short or too plain to tell from a label.
    Doubtful,
    /// Says of itself that it is not real.
    Placeholder,
    /// Names where the secret comes from. It is the only kind that is left visible.
    Reference,
}

/// Every secret in the text, in order. They may overlap.
pub fn secrets(text: &str) -> Vec<Secret> {
    let recognizers = [provider::find, private_key::find, http::find, assignment::find];
    let mut secrets: Vec<_> = recognizers.iter().flat_map(|find| find(text)).collect();
    secrets.sort_by_key(|secret| secret.value.start);
    secrets
}

/// What to hide of the text in which `secrets` were found.
pub fn hidden(secrets: &[Secret]) -> impl Iterator<Item = Range<usize>> {
    secrets.iter().filter(|secret| secret.standing != Standing::Reference).map(|secret| secret.value.clone())
}

/// The text with every recognized secret hidden. No line moves.
pub fn mask(text: &str) -> String {
    cover(text, hidden(&secrets(text)))
}

/// Each line as a quote. The text is masked whole, since what marks a secret may stand on another line.
pub fn quotes(text: &str) -> Vec<String> {
    mask(text).lines().map(|line| line.trim_end().to_owned()).collect()
}

fn signed(row: &str) -> (&str, &str) {
    row.split_at(usize::from(row.starts_with(['+', '-', ' '])))
}

/// One side of a unified diff as [`diff`] reads it: without signs, and without the rows that have the `other` sign.
pub fn side(text: &str, other: &str) -> String {
    let lines: Vec<_> = text.split('\n').map(signed).filter(|(sign, _)| *sign != other).map(|(_, line)| line).collect();
    lines.join("\n")
}

/// As [`mask`], for a unified diff. Each side is read without its signs, and every line keeps its sign.
pub fn diff(text: &str) -> String {
    let (old, new) = (mask(&side(text, "+")), mask(&side(text, "-")));
    let (mut old, mut new) = (old.split('\n'), new.split('\n'));
    let masked = text.split('\n').map(signed).map(|(sign, line)| {
        let before = if sign == "+" { None } else { old.next() };
        let after = if sign == "-" { None } else { new.next() };
        // Both sides have a line of context, and either may know it for a secret.
        let shown = after.into_iter().chain(before).find(|side| *side != line).unwrap_or(line);
        // A hunk's header must keep its numbers. What follows them is a line from elsewhere, out of its context.
        match line.match_indices("@@").nth(1) {
            Some((end, _)) if sign.is_empty() && line.starts_with("@@ -") => line[..end + 2].to_owned(),
            _ => format!("{sign}{shown}"),
        }
    });
    masked.collect::<Vec<_>>().join("\n")
}

/// The text with these stretches hidden. They are sorted by their start, and may overlap.
pub fn cover(text: &str, stretches: impl IntoIterator<Item = Range<usize>>) -> String {
    let (mut covered, mut done) = (String::with_capacity(text.len()), 0);
    for stretch in stretches {
        if stretch.end <= done {
            continue;
        }
        covered.push_str(&text[done..stretch.start.max(done)]);
        for line in text[stretch.start.max(done)..stretch.end].split_inclusive('\n') {
            if !line.trim().is_empty() && !covered.ends_with(MASK) {
                covered.push_str(MASK);
            }
            covered.push_str(&line[line.trim_end_matches(['\r', '\n']).len()..]);
        }
        done = stretch.end;
    }
    covered + &text[done..]
}
