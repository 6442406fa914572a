//! CODEOWNERS, as Gitea reads it: each pattern is a regular expression, `!` negates it, and every matching line counts.

use std::collections::BTreeSet;

use regex::Regex;

pub fn owners(file: &str, paths: &[String]) -> Vec<Vec<String>> {
    let mut found = vec![BTreeSet::new(); paths.len()];
    for line in file.lines() {
        let words = words(line);
        let Some((pattern, owners)) = words.split_first() else { continue };
        let is_negated = pattern.starts_with('!');
        let Ok(regex) = Regex::new(&format!("^{}$", pattern.strip_prefix('!').unwrap_or(pattern))) else { continue };
        for (path, found) in paths.iter().zip(&mut found) {
            if regex.is_match(path) != is_negated {
                found.extend(owners.iter().map(|owner| format!("@{}", owner.trim_start_matches('@'))));
            }
        }
    }
    found.into_iter().map(Vec::from_iter).collect()
}

/// A backslash takes the next character as it is, so a regular expression's own must be doubled.
fn words(line: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::new(), String::new());
    let mut characters = line.trim().chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.extend(characters.next()),
            '#' => break,
            ' ' | '\t' => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use crate::review::pull::{ForgeKind, codeowners};

    const FILE: &str = "# A comment\n.*\\\\.js @js @acme/web # and another\ndb/.*\tdata\n!(src|db|my.dir)/.* @outside\n\
                        my\\ dir/\\#1 @spaced\n(unclosed @nobody\n";

    #[test]
    fn every_matching_line_adds_its_owners() {
        let cases = [
            ("src/a.js", "@acme/web @js"),
            ("src/ajs", ""),
            ("db/a.js", "@acme/web @data @js"),
            ("old/db/a.sql", "@outside"),
            ("my dir/#1", "@spaced"),
        ];
        let paths = cases.map(|(path, _)| path.to_owned());
        for file in [FILE.to_owned(), format!("\u{feff}{}", FILE.replace('\n', " \r\n"))] {
            let found: Vec<_> =
                codeowners::owners(ForgeKind::Gitea, &file, &paths).iter().map(|owners| owners.join(" ")).collect();
            assert_eq!(found, cases.map(|(_, owners)| owners));
        }
    }
}
