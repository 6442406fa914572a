//! Masks a diff, one side at a time: a secret that spans lines is whole only without the other side's lines.

use crate::review::change::diff::{FileDiff, Sign};

type Row<'a> = (Option<Sign>, &'a str);

pub fn masked(diff: &FileDiff, mask: impl Fn(&str) -> String) -> FileDiff {
    let rows: Vec<Row> = diff.lines().map(|line| (Some(line.sign), line.text.as_str())).collect();
    let mut masked = diff.clone();
    for (line, text) in masked.lines_mut().zip(masked_rows(&rows, &mask)) {
        line.text = text;
    }
    for section in &mut masked.sections {
        section.header = mask(&section.header);
    }
    masked
}

/// As [`masked`], for text with diffs in it, such as the output of `git log -p`.
pub fn masked_text(text: &str, mask: impl Fn(&str) -> String) -> String {
    let rows = rows_of(text);
    let lines = rows.iter().zip(masked_rows(&rows, mask)).map(|(&(sign, line), shown)| {
        // A hunk's header must keep its numbers. What follows them is a line from elsewhere, out of its context.
        match (sign, line.match_indices("@@").nth(1)) {
            (Some(sign), _) => format!("{}{shown}", sign.symbol()),
            (None, Some((end, _))) if line.starts_with("@@ -") => line[..end + 2].to_owned(),
            (None, _) => shown,
        }
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// One side of a unified diff: without signs, and without the rows that have the `other` sign.
pub fn side(text: &str, other: Sign) -> String {
    joined_without(&rows_of(text), other)
}

fn rows_of(text: &str) -> Vec<Row<'_>> {
    let signed = |row| match str::chars(row).next().and_then(Sign::of) {
        Some(sign) => (Some(sign), &row[1..]),
        None => (None, row),
    };
    text.split('\n').map(signed).collect()
}

fn joined_without(rows: &[Row], other: Sign) -> String {
    let lines: Vec<_> = rows.iter().filter(|(sign, _)| *sign != Some(other)).map(|(_, line)| *line).collect();
    lines.join("\n")
}

fn masked_rows(rows: &[Row], mask: impl Fn(&str) -> String) -> Vec<String> {
    let old = mask(&joined_without(rows, Sign::Added));
    let new = mask(&joined_without(rows, Sign::Removed));
    let (mut old, mut new) = (old.split('\n'), new.split('\n'));
    let masked = rows.iter().map(|&(sign, line)| {
        let before = if sign == Some(Sign::Added) { None } else { old.next() };
        let after = if sign == Some(Sign::Removed) { None } else { new.next() };
        // Both sides have a line of context, and either may know it for a secret.
        after.into_iter().chain(before).find(|side| *side != line).unwrap_or(line).to_owned()
    });
    masked.collect()
}
