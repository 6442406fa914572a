//! Markers left by an unfinished merge.

use super::Builtin;
use crate::review::finding::Severity;
use crate::review::search::{Search, is_among};
use crate::reviewers::rules::scan::Scan;

pub static RULE: Builtin = Builtin {
    id: "conflict-marker",
    severity: Severity::Critical,
    languages: &[],
    what: "A marker left by an unfinished merge",
    why: "The file holds both sides of a conflict, and most likely no longer works.",
    suggestion: "Keep the right side of the conflict and remove the markers.",
    example_file: "app.js",
    bad: "<<<<<<< HEAD\nconst limit = 10;\n=======\nconst limit = 20;\n>>>>>>> main",
    good: "const limit = 20;",
    check,
};

/// `=======` alone is also how a heading is underlined.
static MARKER: Search = Search::new(&["<<<<<<<", ">>>>>>>"], r"(?mR)^(?:<{7}|>{7})(?: [^<>\n].*)?$");

fn check(scan: &Scan) {
    let mut is_open = false;
    for marker in MARKER.ranges(scan.file.text()) {
        let opens = scan.file.text()[marker.clone()].starts_with('<');
        let is_bare = marker.len() == 7 && is_among(&scan.file.extension, "md markdown txt rst eml");
        // One finding for each conflict.
        if is_bare || (is_open && !opens) {
            is_open = false;
            continue;
        }
        is_open = opens && scan.file.first_added(&marker).is_some();
        scan.report(&[marker], "a merge conflict is left unresolved");
    }
}
