//! CODEOWNERS, as GitLab reads it: each section asks for approvals of its own, and in each the last match wins.

use std::sync::LazyLock;

use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;

use super::{Requirement, split_entry};

/// As in `^[Name][2] @default-owner`.
static HEADING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(\^?)\[([^\]]+)\](?:\[([^\]]*)\])?(.*)$").expect("the pattern compiles"));

#[derive(Default)]
struct OwnersSection {
    /// In lowercase. Sections of one name are one.
    name: String,
    is_required: bool,
    approvals: usize,
    entries: Vec<(GlobMatcher, Vec<String>)>,
    excluded: Vec<GlobMatcher>,
}

pub fn requirements(file: &str, paths: &[String]) -> Vec<Vec<Requirement>> {
    let sections = sections(file);
    paths.iter().map(|path| sections.iter().filter_map(|section| section.requirement(path)).collect()).collect()
}

fn sections(file: &str) -> Vec<OwnersSection> {
    let mut sections = vec![OwnersSection { is_required: true, ..OwnersSection::default() }];
    let mut current = 0;
    let mut default_owners = Vec::new();
    for line in file.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(heading) = HEADING.captures(line) {
            let name = heading[2].to_lowercase();
            current = sections.iter().position(|section| section.name == name).unwrap_or(sections.len());
            if current == sections.len() {
                sections.push(OwnersSection { name, ..OwnersSection::default() });
            }
            let approvals = heading.get(3).and_then(|count| count.as_str().trim().parse().ok());
            let section = &mut sections[current];
            section.is_required |= heading[1].is_empty();
            section.approvals = section.approvals.max(approvals.unwrap_or(1));
            default_owners = owners(&heading[4]);
            continue;
        }
        let (pattern, rest) = split_entry(line);
        if let Some(excluded) = pattern.strip_prefix('!') {
            sections[current].excluded.extend(glob(excluded));
        } else if let Some(glob) = glob(pattern) {
            let named = if rest.is_empty() { default_owners.clone() } else { owners(rest) };
            sections[current].entries.push((glob, named));
        }
    }
    sections
}

/// Other words are passed over, and `#` starts no comment there.
fn owners(text: &str) -> Vec<String> {
    text.split_whitespace().filter(|word| word.len() > 1 && word.contains('@')).map(str::to_owned).collect()
}

/// A pattern with no slash before it matches at any depth, and only one with a slash after it is a folder.
fn glob(pattern: &str) -> Option<GlobMatcher> {
    let literal = pattern.replace('{', "\\{").replace('}', "\\}");
    let mut glob = literal.strip_prefix('/').map_or_else(|| format!("**/{literal}"), str::to_owned);
    if pattern.ends_with('/') {
        glob += "**";
    }
    Some(GlobBuilder::new(&glob).literal_separator(true).build().ok()?.compile_matcher())
}

impl OwnersSection {
    fn requirement(&self, path: &str) -> Option<Requirement> {
        if !self.is_required || self.excluded.iter().any(|glob| glob.is_match(path)) {
            return None;
        }
        let (_, owners) = self.entries.iter().rfind(|(glob, _)| glob.is_match(path))?;
        (!owners.is_empty()).then(|| Requirement { owners: owners.clone(), approvals: self.approvals.max(1) })
    }
}

#[cfg(test)]
mod tests {
    use crate::review::pull::{ForgeKind, codeowners};

    const FILE: &str = "# A comment\n* @all\n/docs/* a@b.example\nmy\\ dir/ @@maintainer\n!*.lock\n\n\
                        [Data][2] @acme/eng/data\ndb/\ndb/seed.sql @seeder word\n^[Advice]\n*.sql @adviser\n\
                        [DATA]\n/schema.sql @schema\nnobodys.sql\n";

    #[test]
    fn each_required_section_asks_for_the_owners_of_its_last_match() {
        let cases = [
            ("src/a.js", "1 @all"),
            ("docs/a.md", "1 a@b.example"),
            ("docs/nested/a.md", "1 @all"),
            ("lib/my dir/a", "1 @@maintainer"),
            ("web/yarn.lock", ""),
            ("old/db/deep/a.sql", "1 @all, 2 @acme/eng/data"),
            ("db/seed.sql", "1 @all, 2 @seeder"),
            ("db/a.lock", "2 @acme/eng/data"),
            ("schema.sql", "1 @all, 2 @schema"),
            ("nobodys.sql", "1 @all"),
        ];
        let paths = cases.map(|(path, _)| path.to_owned());
        let words = |each: &codeowners::Requirement| format!("{} {}", each.approvals, each.owners.join(" "));
        for file in [FILE.to_owned(), format!("\u{feff}{}", FILE.replace('\n', " \r\n"))] {
            let found = codeowners::requirements(ForgeKind::GitLab, &file, &paths);
            let found: Vec<_> = found.iter().map(|all| all.iter().map(words).collect::<Vec<_>>().join(", ")).collect();
            assert_eq!(found, cases.map(|(_, expected)| expected));
        }
    }
}
