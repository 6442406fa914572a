//! CODEOWNERS, as GitHub reads it. Unlike .gitignore it has no `!`, `[a-z]` or `\#`, and `docs/*` is not deep.

use globset::{GlobBuilder, GlobMatcher};

struct OwnersLine<'a> {
    pattern: &'a str,
    owners: Vec<&'a str>,
}

pub fn owners(file: &str, paths: &[String]) -> Vec<Vec<String>> {
    let mut found = vec![None; paths.len()];
    for line in file.lines().rev().filter_map(OwnersLine::parse) {
        if found.iter().all(Option::is_some) {
            break;
        }
        let Some(globs) = line.globs() else { continue };
        for (path, found) in paths.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
            if globs.iter().any(|glob| glob.is_match(path)) {
                *found = Some(line.owners.iter().map(ToString::to_string).collect());
            }
        }
    }
    found.into_iter().map(Option::unwrap_or_default).collect()
}

impl<'a> OwnersLine<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let line = line.split('#').next()?.trim();
        let (pattern, rest) = super::split_entry(line);
        let owners: Vec<_> = rest.split_whitespace().collect();
        let is_valid = !pattern.is_empty() && !pattern.starts_with('!') && !pattern.contains(['[', ']']);
        (is_valid && owners.iter().all(|owner| owner.len() > 1 && owner.contains('@')))
            .then_some(Self { pattern, owners })
    }

    fn globs(&self) -> Option<Vec<GlobMatcher>> {
        let bare = self.pattern.trim_end_matches('/').replace('{', "\\{").replace('}', "\\}");
        let rooted = match bare.strip_prefix('/') {
            _ if bare.is_empty() => "**".to_owned(),
            Some(rest) => rest.to_owned(),
            None if bare.contains('/') => bare,
            None => format!("**/{bare}"),
        };
        let inside = (!self.pattern.ends_with("/*")).then(|| format!("{rooted}/**"));
        let itself = (!self.pattern.ends_with('/')).then_some(rooted);
        let compile =
            |glob: String| Some(GlobBuilder::new(&glob).literal_separator(true).build().ok()?.compile_matcher());
        inside.into_iter().chain(itself).map(compile).collect()
    }
}

#[cfg(test)]
mod tests {
    use crate::review::pull::{ForgeKind, codeowners};

    const FILE: &str = "* @all\n\n# A comment\n*.js @js @acme/web # and another\n/build/logs/ @logs\ndocs/* a@b.example\n\
                        apps/ @apps\n/apps/github\n!*.md @negated\n[a-z].rs @range\n\\#hash @hash\n*.go gopher\n\
                        my\\ dir/ @spaced\n**/deep @deep\n";

    #[test]
    fn the_last_valid_match_wins_alone() {
        let cases = [
            ("README.md", "@all"),
            ("src/a.js", "@js @acme/web"),
            ("src/a.JS", "@all"),
            ("build/logs/old/a.js", "@logs"),
            ("lib/build/logs/a", "@all"),
            ("docs/a.md", "a@b.example"),
            ("docs/nested/a.md", "@all"),
            ("lib/apps/a", "@apps"),
            ("apps", "@all"),
            ("apps/github/a", ""),
            ("a.rs", "@all"),
            ("#hash", "@all"),
            ("a.go", "@all"),
            ("my dir/a", "@spaced"),
            ("a/deep/b/c", "@deep"),
        ];
        let paths = cases.map(|(path, _)| path.to_owned());
        for file in [FILE.to_owned(), format!("\u{feff}{}", FILE.replace('\n', " \r\n"))] {
            let found: Vec<_> =
                codeowners::owners(ForgeKind::GitHub, &file, &paths).iter().map(|owners| owners.join(" ")).collect();
            assert_eq!(found, cases.map(|(_, owners)| owners));
        }
    }
}
