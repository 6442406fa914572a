//! Adds the reviewers of a monorepo's folders to the root policy.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::check::{patterns, require};
use super::{Policy, PolicyError, Reviewer, file};
use crate::review::change::scope::Patterns;
use crate::review::digest::digest;
use crate::review::finding::Severity;

const MAX_NAME: usize = 56;

/// A policy file with no defaults filled in: what it does not say, it does not add.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct Included {
    #[serde(deserialize_with = "super::or_default")]
    reviewers: Vec<Reviewer>,
    #[serde(deserialize_with = "super::or_default")]
    gate: IncludedGate,
    #[serde(deserialize_with = "super::or_default")]
    include: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct IncludedGate {
    block_on: Option<Vec<Severity>>,
    #[serde(deserialize_with = "super::or_default")]
    ignore_paths: Vec<String>,
    #[serde(deserialize_with = "super::or_default")]
    require_human: Vec<String>,
}

impl Policy {
    /// Adds each of `files`, the files at the base that match `include`, by path. Check the result.
    ///
    /// `include` stays as written, since a change to one of those files needs a person.
    pub fn with_includes(mut self, files: BTreeMap<String, Vec<u8>>) -> Result<Self, PolicyError> {
        patterns("include", &self.include)?;
        for literal in self.include.iter().filter(|pattern| !pattern.contains(['*', '?', '[', '{', '!'])) {
            let named = Patterns::new(std::slice::from_ref(literal)).unwrap_or_default();
            require(files.keys().any(|path| named.matches(path)), "include", || {
                format!("the base has no `{literal}`; add that file first, or correct the path")
            })?;
        }
        for (path, bytes) in files.iter().filter(|(path, _)| !Self::is_root_file(path)) {
            let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
            self.add(file::read(bytes, path)?, folder).map_err(|error| error.within(path))?;
        }
        Ok(self)
    }

    fn add(&mut self, included: Included, folder: &str) -> Result<(), PolicyError> {
        let Included { reviewers, gate, include } = included;
        let root_only = || "only the root policy can set this; move it there".to_owned();
        require(include.is_empty(), "include", root_only)?;
        require(gate.ignore_paths.is_empty(), "gate.ignorePaths", root_only)?;
        require(gate.block_on.is_none_or(|block_on| block_on == self.gate.block_on), "gate.blockOn", root_only)?;
        for pattern in &gate.require_human {
            require(!pattern.starts_with('!'), "gate.requireHuman", || format!("`{pattern}` would loosen the gate"))?;
            self.gate.require_human.push(scoped(pattern, folder));
        }

        let own: Vec<_> = reviewers.iter().map(|reviewer| reviewer.name.clone()).collect();
        for mut reviewer in reviewers {
            for name in reviewer.after.iter_mut().filter(|name| own.contains(name) && **name != reviewer.name) {
                *name = prefixed(name, folder);
            }
            reviewer.name = prefixed(&reviewer.name, folder);
            if !folder.is_empty() {
                reviewer.folder = Some(reviewer.folder.map_or(folder.to_owned(), |inner| format!("{folder}/{inner}")));
            }
            self.reviewers.push(reviewer);
        }
        Ok(())
    }
}

/// The pattern that, from the root, matches what `pattern` matches from `folder`.
fn scoped(pattern: &str, folder: &str) -> String {
    let glob = Patterns::rooted(pattern);
    if folder.is_empty() { format!("/{glob}") } else { format!("/{}/{glob}", globset::escape(folder)) }
}

/// `tests` in `services/api` is `services-api-tests`. Where the folder cannot be spelled, a digest stands for it.
pub(super) fn prefixed(name: &str, folder: &str) -> String {
    if folder.is_empty() {
        return name.to_owned();
    }
    let words = folder.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let slug = words.collect::<Vec<_>>().join("-").to_lowercase();
    let room = MAX_NAME.saturating_sub(name.len() + 1);
    if folder.is_ascii() && !slug.is_empty() && slug.len() <= room {
        return format!("{slug}-{name}");
    }
    let mark = digest(folder, 6);
    let end = &slug[slug.len().saturating_sub(room.saturating_sub(mark.len() + 1))..];
    format!("{end}-{mark}-{name}").trim_start_matches('-').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(include: &str, files: &[(&str, &str)]) -> Result<Policy, String> {
        let root = Policy { include: vec![include.to_owned()], ..Policy::default() };
        let files = files.iter().map(|(path, text)| (path.to_string(), text.as_bytes().to_vec())).collect();
        let policy = root.with_includes(files).map_err(|error| error.to_string())?;
        policy.check().map(|()| policy).map_err(|error| error.to_string())
    }

    #[test]
    fn included_reviewers_are_named_and_scoped_by_their_folder() {
        let api =
            "reviewers: [{name: lint, command: {run: x}}, {name: tests, after: [lint, rules], command: {run: y}}]";
        let files =
            [(".reviewrun.yaml", "include: [x]"), ("services/API/.reviewrun.yaml", api), ("web/.reviewrun.yaml", "{}")];
        let policy = resolve("**/.reviewrun.yaml", &files).unwrap();
        let names: Vec<_> = policy.reviewers.iter().map(|reviewer| reviewer.name.as_str()).collect();
        assert_eq!(names, ["rules", "services-api-lint", "services-api-tests"]);
        assert_eq!(policy.reviewers[2].after, ["services-api-lint", "rules"]);
        assert_eq!(policy.reviewers[2].folder.as_deref(), Some("services/API"));
        assert_eq!(policy.include, ["**/.reviewrun.yaml"]);
    }

    #[test]
    fn any_folder_gives_valid_and_distinct_names() {
        let long = "a-long-folder-name/".repeat(5);
        let paths =
            ["画面/p.yaml".to_owned(), "設定/p.yaml".to_owned(), format!("a/{long}p.yaml"), format!("b/{long}p.yaml")];
        let files: Vec<_> = paths.iter().map(|path| (path.as_str(), "reviewers: [{name: r, rules: {}}]")).collect();
        assert_eq!(resolve("**/p.yaml", &files).unwrap().reviewers.len(), 5);
    }

    #[test]
    fn an_included_need_for_a_person_covers_only_its_folder() {
        let policy = resolve("**/p.yaml", &[("[id]/p.yaml", "gate: {requireHuman: ['*.sql', /auth]}")]).unwrap();
        let human = Patterns::new(&policy.gate.require_human).unwrap();
        let paths = ["[id]/db/a.sql", "[id]/auth/a.js", "[id]/lib/auth/a.js", "i/a.sql", "auth/a.js"];
        assert_eq!(paths.map(|path| human.matches(path)), [true, true, false, false, false]);
    }

    #[test]
    fn an_included_file_cannot_loosen_the_gate_or_leave_its_folder() {
        let cases = [
            ("gate: {ignorePaths: ['**']}", "a/p.yaml: gate.ignorePaths: only the root"),
            ("gate: {blockOn: []}", "gate.blockOn: only the root"),
            ("gate: {requireHuman: ['!**']}", "would loosen"),
            ("include: [b.yaml]", "include: only the root"),
            ("reviewers: [{name: r, rules: {}, folder: ..}]", "folder: `a/..`"),
        ];
        for (text, expected) in cases {
            let error = resolve("a/p.yaml", &[("a/p.yaml", text)]).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }

    #[test]
    fn only_a_literal_must_match_a_file() {
        assert!(resolve("a/p.yaml", &[]).unwrap_err().contains("the base has no `a/p.yaml`"));
        assert!(resolve("*/p.yaml", &[]).is_ok());
    }
}
