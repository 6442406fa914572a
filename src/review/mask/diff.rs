//! Masks a unified diff, one side at a time.

fn signed(row: &str) -> (&str, &str) {
    row.split_at(usize::from(row.starts_with(['+', '-', ' '])))
}

/// One side of a unified diff as [`masked`] reads it: without signs, and without the rows that have the `other` sign.
pub fn side(text: &str, other: &str) -> String {
    let lines: Vec<_> = text.split('\n').map(signed).filter(|(sign, _)| *sign != other).map(|(_, line)| line).collect();
    lines.join("\n")
}

pub fn masked(text: &str, mask: impl Fn(&str) -> String) -> String {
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
