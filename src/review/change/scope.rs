//! Which changed files a reviewer answers for.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::ChangedPath;
use crate::review::policy::{Gate, Reviewer};

/// Path patterns, read as in `.gitignore`: one with no inner slash matches at any depth, a folder matches
/// all that it holds, `!` takes paths back out, and the last match decides.
#[derive(Clone, Debug, Default)]
pub struct Patterns {
    globs: GlobSet,
    includes: Vec<bool>,
    matches_by_default: bool,
}

impl Patterns {
    pub fn new(patterns: &[String]) -> Result<Self, globset::Error> {
        let (mut globs, mut includes) = (GlobSetBuilder::new(), Vec::new());
        for pattern in patterns {
            let positive = pattern.strip_prefix('!').unwrap_or(pattern);
            let rooted = Self::rooted(positive);
            for glob in [format!("{rooted}/**"), rooted] {
                globs.add(GlobBuilder::new(&glob).literal_separator(true).build()?);
                includes.push(positive == pattern);
            }
        }
        Ok(Self { globs: globs.build()?, includes, matches_by_default: false })
    }

    /// The glob that a pattern stands for, from the root.
    pub(in crate::review) fn rooted(pattern: &str) -> String {
        let trimmed = pattern.trim_end_matches('/');
        match trimmed.strip_prefix("./").or_else(|| trimmed.strip_prefix('/')) {
            Some(rest) => rest.to_owned(),
            None if trimmed == "." => "**".to_owned(),
            None if trimmed.contains('/') => trimmed.to_owned(),
            None => format!("**/{trimmed}"),
        }
    }

    /// As [`Self::new`], but a list that names nothing to include starts from every path.
    pub fn or_all(patterns: &[String]) -> Result<Self, globset::Error> {
        let matches_by_default = patterns.iter().all(|pattern| pattern.starts_with('!'));
        Ok(Self { matches_by_default, ..Self::new(patterns)? })
    }

    pub fn matches(&self, path: &str) -> bool {
        let last = self.globs.matches(path).into_iter().max();
        last.map_or(self.matches_by_default, |index| self.includes[index])
    }
}

/// One reviewer's share of the repository.
#[derive(Clone, Debug)]
pub struct Scope {
    folder: String,
    paths: Patterns,
    ignored: Patterns,
}

impl Scope {
    /// Assumes a checked policy. Were a pattern broken all the same, the scope would widen, never narrow.
    pub fn of(reviewer: &Reviewer, gate: &Gate) -> Self {
        let everything = || Patterns { matches_by_default: true, ..Patterns::default() };
        let ignored = if reviewer.mandatory { &[] } else { &gate.ignore_paths[..] };
        Self {
            folder: reviewer.folder_prefix(),
            paths: Patterns::or_all(&reviewer.paths).unwrap_or_else(|_| everything()),
            ignored: Patterns::new(ignored).unwrap_or_default(),
        }
    }

    pub fn contains(&self, path: &str) -> bool {
        let inside = path.strip_prefix(&self.folder).is_some_and(|rest| self.paths.matches(rest));
        inside && !self.ignored.matches(path)
    }

    /// Both names of a rename count.
    pub fn covers(&self, file: &ChangedPath) -> bool {
        self.contains(&file.path) || file.old_path.as_deref().is_some_and(|old| self.contains(old))
    }

    /// The files to hand to the reviewer. One moved in from outside was never its to review, so all of it is new.
    pub fn select(&self, files: &[ChangedPath]) -> Vec<ChangedPath> {
        let as_seen = |file: &ChangedPath| match self.contains(file.origin()) {
            true => file.clone(),
            false => ChangedPath { old_path: None, before: None, ..file.clone() },
        };
        files.iter().filter(|file| self.covers(file)).map(as_seen).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_read_as_in_gitignore() {
        let cases: [(&[&str], &str, bool); 11] = [
            (&["src/**"], "src/a/b.js", true),
            (&["src/**"], "lib/src/b.js", false),
            (&["src/*.js"], "src/a/b.js", false),
            (&["*.js"], "src/a/b.js", true),
            (&["src"], "src/a.js", true),
            (&["./src/"], "src/a.js", true),
            (&["/a.js"], "src/a.js", false),
            (&["src"], "srcs/a.js", false),
            (&["src/**", "!*.md"], "src/a.md", false),
            (&["!*.md"], "src/a.js", true),
            (&[], "src/a.js", true),
        ];
        for (patterns, path, expected) in cases {
            let patterns: Vec<_> = patterns.iter().map(ToString::to_string).collect();
            assert_eq!(Patterns::or_all(&patterns).unwrap().matches(path), expected, "{patterns:?} {path}");
        }
    }

    #[test]
    fn a_file_moved_out_of_an_ignored_folder_is_all_new() {
        let gate = Gate { ignore_paths: vec!["dist/**".into()], ..Gate::default() };
        let moved = ChangedPath {
            path: "src/a.js".into(),
            old_path: Some("dist/a.js".into()),
            before: Some("same".into()),
            after: Some("same".into()),
        };
        let selected = Scope::of(&Reviewer::default(), &gate).select(&[moved]);
        assert_eq!((selected[0].old_path.as_ref(), selected[0].before.as_ref()), (None, None));
    }
}
