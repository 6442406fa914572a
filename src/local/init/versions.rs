//! Compares a runtime's version with what a project asks for.

use semver::{Version, VersionReq};

use crate::review::search::Search;

static NUMBER: Search = Search::new(&[], r"\d+(?:\.\d+){0,2}");
static COMPARISON: Search = Search::new(&[], r"(>=|<=|==|!=|~=|[<>=^~])?\s*v?(\d+(?:\.\d+){0,2})");

/// The first version in a text such as `go1.22` or `Python 3.12.1`.
pub fn first_in(text: &str) -> Option<Version> {
    let mut parts = text[NUMBER.ranges(text).next()?].split('.').map(|part| part.parse().unwrap_or(0));
    Some(Version::new(parts.next()?, parts.next().unwrap_or(0), parts.next().unwrap_or(0)))
}

/// Whether the version is in a range as npm, pip or Poetry writes one. A text with no number allows all.
pub fn allows(range: &str, version: &Version) -> bool {
    range.split('|').filter(|choice| !choice.is_empty()).any(|choice| meets_all(choice, version)) || range.is_empty()
}

fn meets_all(comparisons: &str, version: &Version) -> bool {
    COMPARISON.captures(comparisons).all(|found| {
        let number = &comparisons[found.get(2).map_or(0..0, |number| number.range())];
        let meets =
            |operator: &str| VersionReq::parse(&format!("{operator}{number}")).is_ok_and(|it| it.matches(version));
        match found.get(1).map_or("=", |operator| &comparisons[operator.range()]) {
            "!=" => !meets("="),
            "==" => meets("="),
            "~=" if number.matches('.').count() == 2 => meets("~"),
            "~=" => meets("^"),
            operator => meets(operator),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_read_as_their_ecosystems_mean_them() {
        let version = first_in("Python 3.11.7").unwrap();
        for range in ["", "*", "3.11", ">=3.9, <4", "^3.8", "~2.7 || ^3.4", ">=2.7,!=3.0.*", "~=3.9", "==3.11.*", "3.x"]
        {
            assert!(allows(range, &version), "{range}");
        }
        for range in ["3.12", ">= 3.12", ">=3.8 <3.11", "!=3.11.*", "~=3.9.1", "^18 || >=20"] {
            assert!(!allows(range, &version), "{range}");
        }
    }
}
