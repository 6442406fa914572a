//! Comments and attributes by which a change silences a linter or a type checker.

use super::Builtin;
use crate::review::finding::Severity;
use crate::reviewers::rules::language::RuleLanguage;
use crate::reviewers::rules::scan::Scan;
use crate::reviewers::suppressions::{self, Suppression};
use crate::reviewers::syntax::Region;

pub static RULE: Builtin = Builtin {
    id: "added-suppression",
    severity: Severity::Warning,
    languages: RuleLanguage::ALL,
    what: "A new comment or attribute that silences a linter or a type checker",
    why: "The tool no longer checks this code, so its passing says less.",
    suggestion: "Repair what the tool reports. If the tool is wrong here, say why beside the suppression.",
    example_file: "app.py",
    bad: "total = price + tax  # type: ignore",
    good: "total = price + tax",
    check,
};

fn check(scan: &Scan) {
    for Suppression { bytes, is_comment } in suppressions::find(scan.code()) {
        if scan.file.first_added(&bytes).is_none() {
            continue;
        }
        let expected = if is_comment { Region::Comment } else { Region::Code };
        let takes_effect = scan.file.node_at(bytes.start).is_some_and(|node| node.region() == expected);
        let reason = (!takes_effect).then_some("the match is only text");
        scan.report_unless(reason, bytes, "this silences a linter or a type checker");
    }
}
