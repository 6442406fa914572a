//! Inline requests to ignore a finding.

use super::*;

fn ignored(path: &str, text: Text) -> Option<Ignore> {
    reviewed(&RulesConfig::default(), vec![changed(path, text)]).findings.pop().expect("the finding is kept").ignored
}

#[test]
fn a_request_counts_in_a_comment_with_its_rule_and_a_reason() {
    let cases = [
        ("a.js", "var a; // reviewrun: ignore prefer-let old browsers", true),
        ("a.js", "  // reviewrun: ignore prefer-let old browsers\r\nvar a;", true),
        ("a.js", "var a; /* Reviewrun:ignore debug-output, prefer-let -- old browsers */", true),
        ("a.js", "// reviewrun: ignore sql-concatenation old browsers\nf(`SELECT *\nFROM t WHERE a = ${a}`);", true),
        ("a.yaml", "token: 9f86d081884c7d65 # reviewrun: ignore hardcoded-secret old browsers", true),
        ("a.xml", "<!-- reviewrun: ignore hardcoded-secret: old browsers -->\n<token>9f86d081884c7d65</token>", true),
        ("a.js", "var a; // reviewrun: ignore prefer-let", false),
        ("a.js", "var a; /* reviewrun: ignore prefer-let */ b();", false),
        ("a.js", "var a; // reviewrun: ignore debug-output old browsers", false),
        ("a.js", "var a = '// reviewrun: ignore prefer-let old browsers';", false),
        ("a.js", "`\n// reviewrun: ignore prefer-let old browsers\n`; var a;", false),
        ("a.js", "// reviewrun: ignore prefer-let old browsers\n\nvar a;", false),
        ("a.js", "b(); // reviewrun: ignore prefer-let old browsers\nvar a;", false),
        ("a.json", r##"{"token": "9f86d081884c7d65", "a": "# reviewrun: ignore hardcoded-secret b"}"##, false),
    ];
    for (path, text, counts) in cases {
        let reason = ignored(path, Text::all_added(text)).map(|ignore| ignore.reason);
        assert_eq!(reason.as_deref(), counts.then_some("old browsers"), "{text}");
    }
}

#[test]
fn a_request_is_the_changes_own_only_if_its_line_is_added() {
    let text = "// reviewrun: ignore prefer-let old browsers\nvar a;\n";
    assert!(ignored("a.js", Text::all_added(text)).unwrap().added_by_change);
    assert!(!ignored("a.js", only_added(text, 2)).unwrap().added_by_change);
}
