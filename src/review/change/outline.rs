//! A change's shape without its content, and what follows from it: its tier, and where a person should look.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::scope::Patterns;
use super::{ChangedPath, Manifest};
use crate::review::conclusion::Conclusion;
use crate::review::finding::State;
use crate::review::policy::{Policy, TestRule, Tier};
use crate::review::text::count;

const GUIDE_FILES: usize = 5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub files: Vec<FileOutline>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileOutline {
    pub path: String,
    pub old_path: Option<String>,
    /// First and last number of each stretch of added lines.
    pub added: Vec<(u32, u32)>,
    /// Added and removed lines. `None` for what is not text.
    pub lines: Option<u32>,
}

impl FileOutline {
    fn names(&self) -> impl Iterator<Item = &String> {
        self.old_path.iter().chain([&self.path])
    }
}

impl Outline {
    /// It knows no lines.
    pub fn of_names(manifest: &Manifest) -> Self {
        let named = |file: &ChangedPath| FileOutline {
            path: file.path.clone(),
            old_path: file.old_path.clone(),
            ..FileOutline::default()
        };
        Self { files: manifest.files.iter().map(named).collect() }
    }

    pub fn adds(&self, path: &str, line: u32) -> bool {
        let mut stretches = self.files.iter().filter(|file| file.path == path).flat_map(|file| &file.added);
        stretches.any(|&(first, last)| (first..=last).contains(&line))
    }

    /// The first tier whose limits the change keeps.
    pub fn tier<'a>(&self, policy: &'a Policy) -> Option<&'a Tier> {
        let lines: Option<u64> = self.files.iter().map(|file| file.lines.map(u64::from)).sum();
        policy.gate.tiers.iter().find(|tier| {
            let mut names = self.files.iter().flat_map(FileOutline::names);
            Patterns::or_all(&tier.paths).is_ok_and(|paths| names.all(|name| paths.matches(name)))
                && tier.max_files.is_none_or(|most| self.files.len() <= most as usize)
                && tier.max_lines.is_none_or(|most| lines.is_some_and(|lines| lines <= most.into()))
        })
    }

    /// Whether the policy lets this round merge with no person.
    pub fn merges_itself(&self, policy: &Policy, conclusion: &Conclusion) -> bool {
        let edits_a_test =
            |finding| TestRule::ExpectationChanged.is_open_in(finding) || TestRule::Dropped.is_open_in(finding);
        conclusion.is_plain_pass()
            && !conclusion.findings.iter().any(edits_a_test)
            && self.tier(policy).is_some_and(|tier| tier.auto_merge)
    }

    /// The changed paths that the policy reserves for a person.
    pub fn protected(&self, policy: &Policy) -> Vec<String> {
        let lists = [policy.file_patterns(), policy.gate.require_human.clone()].map(|list| Patterns::new(&list));
        let is_protected = |name: &&String| lists.iter().any(|list| list.as_ref().map_or(true, |p| p.matches(name)));
        self.files.iter().flat_map(FileOutline::names).filter(is_protected).cloned().collect()
    }

    /// The files that a person should read first, each with the reason.
    pub fn guide(&self, policy: &Policy, conclusion: &Conclusion) -> Vec<(String, String)> {
        let protected: HashSet<_> = self.protected(policy).into_iter().collect();
        let uncovered: HashSet<_> = conclusion.uncovered.iter().collect();
        let mut open_and_set_aside = HashMap::<_, [usize; 2]>::new();
        for finding in conclusion.findings.iter().filter(|finding| finding.state != State::Fixed) {
            let Some(file) = &finding.file else { continue };
            open_and_set_aside.entry(file.as_str()).or_default()[usize::from(finding.state != State::Open)] += 1;
        }
        let assess = |file: &FileOutline| {
            let [open, set_aside] = open_and_set_aside.get(file.path.as_str()).copied().unwrap_or_default();
            let reasons = [
                file.names().any(|name| protected.contains(name)).then(|| "the policy asks for a person".to_owned()),
                (set_aside > 0).then(|| format!("{} set aside", count(set_aside, "finding"))),
                (open > 0).then(|| count(open, "open finding")),
                uncovered.contains(&file.path).then(|| "no reviewer covers it".to_owned()),
                Some(file.lines.map_or("it is not text".to_owned(), |lines| count(lines as usize, "changed line"))),
            ];
            let weight = (reasons.each_ref().map(Option::is_some), file.lines.unwrap_or(u32::MAX));
            (weight, file.path.clone(), reasons.into_iter().flatten().collect::<Vec<_>>().join(", "))
        };
        let mut files: Vec<_> = self.files.iter().map(assess).collect();
        files.sort_by_key(|(weight, ..)| std::cmp::Reverse(*weight));
        files.into_iter().take(GUIDE_FILES).map(|(_, path, why)| (path, why)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_in_the_first_tier_whose_every_limit_it_keeps() {
        let policy = b"gate: {tiers: [{name: docs, paths: [docs], maxLines: 10}, {name: small, maxFiles: 1}]}";
        let policy = Policy::parse(policy, "p.yaml").unwrap();
        let file = |path: &str, lines| FileOutline { path: path.into(), lines, ..FileOutline::default() };
        let moved = FileOutline { old_path: Some("src/a.js".into()), ..file("docs/a.js", Some(0)) };
        let cases = [
            (vec![file("docs/a.md", Some(4)), file("docs/b.md", Some(6))], Some("docs")),
            (vec![file("docs/a.md", Some(5)), file("docs/b.md", Some(6))], None),
            (vec![file("docs/a.md", Some(1)), file("src/a.js", Some(1))], None),
            (vec![file("docs/a.png", None)], Some("small")),
            (vec![moved], Some("small")),
        ];
        for (files, expected) in cases {
            let outline = Outline { files };
            assert_eq!(outline.tier(&policy).map(|tier| tier.name.as_str()), expected, "{outline:?}");
        }
    }
}
