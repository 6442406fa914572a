//! The reviewer as a whole, and helpers for the tests of each rule.

mod builtin;
mod custom;
mod hostile;
mod ignore;
mod leaks;

use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::review::change::ChangedFile;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn changed(path: &str, text: Text) -> ChangedFile {
    ChangedFile { path: path.to_owned(), old_path: None, content: Content::Text(text) }
}

fn reviewed(config: &RulesConfig, files: Vec<ChangedFile>) -> Outcome {
    review(&Reviewer::default(), config, &Change { files })
}

/// The lines on which one built-in rule fires.
fn lines_in(rule: &str, path: &str, text: Text) -> Vec<u32> {
    let outcome = reviewed(&RulesConfig::default(), vec![changed(path, text)]);
    assert!(outcome.is_complete(), "{:?}", outcome.cause);
    outcome.findings.iter().filter(|finding| finding.rule == rule).filter_map(|finding| finding.line).collect()
}

#[test]
fn each_rule_fires_on_its_bad_example_and_none_on_a_good_one() {
    for rule in BUILTIN {
        assert_eq!(lines_in(rule.id, rule.example_file, Text::all_added(rule.bad)), [1], "{}", rule.id);
        let good = reviewed(&RulesConfig::default(), vec![changed(rule.example_file, Text::all_added(rule.good))]);
        assert_eq!(good.findings, [], "{}", rule.id);
    }
}

fn only_added(text: &str, line: u32) -> Text {
    Text { text: text.to_owned(), added: vec![(line, line)], removed: vec![] }
}

#[test]
fn a_match_over_several_lines_counts_when_a_line_that_makes_it_is_added() {
    let sql = "const sql = `\n  SELECT *\n  FROM t\n  WHERE id = ${id}\n  LIMIT 1`;\n";
    let format = "run(\n  'DELETE FROM t WHERE id = %s'\n  % name,\n  timeout=1,\n)\n";
    let shell = "run(\n  f'ls {name}',\n  check=True,\n  shell=True,\n)\n";
    let cases: [(_, _, _, &[u32]); 6] = [
        ("sql-concatenation", "a.js", sql, &[2, 4]),
        ("sql-concatenation", "a.py", format, &[2, 3]),
        ("shell-concatenation", "a.py", shell, &[2, 4]),
        ("debug-output", "a.js", "console.log(\n  a,\n  b,\n);\n\n", &[1]),
        ("hardcoded-secret", "a.js", "a();\nconst password =\n  'q7Zr2mXv9LpT';\nb();\n\n", &[2, 3]),
        ("swallowed-error", "a.py", "try:\n  a()\nexcept:\n  pass\nb()\n", &[3, 4]),
    ];
    for (rule, path, text, making) in cases {
        let fired: Vec<_> = (1..=5).flat_map(|line| lines_in(rule, path, only_added(text, line))).collect();
        assert_eq!(fired, making, "{text}");
        assert_eq!(lines_in(rule, path, Text::all_added(text)).len(), 1, "{text}");
    }
}

#[test]
fn odd_and_broken_files_are_still_reviewed() {
    let cases: [(_, _, &[u32]); 13] = [
        ("A.JS", "console.log(1);", &[1]),
        ("a.mts", "let a = <T>b;\nconsole.log(a);", &[2]),
        ("a.tsx", "<p>console.log(1)\n{console.log(2)}</p>;", &[2]),
        ("bin/tool", "#!/usr/bin/env -S node --no-warnings\r\nconsole.log(1);", &[2]),
        ("bin/tool", "#!/usr/bin/python3.12\nbreakpoint()", &[2]),
        ("a.vue", "<p>é console.log(1)</p>\n<script setup lang=\"ts\">\nconsole.log(2);\n</script>", &[3]),
        ("a.html", "<!-- <script>console.log(1)</script> -->\n<SCRIPT>console.log(2)</SCRIPT>", &[2]),
        ("a.js", "++ b/other.js\nconsole.log(\"x\");", &[2]),
        ("a.js", "/* one\r+two */\n// d\u{fffd}j\u{fffd}\nconsole.log(1);", &[3]),
        ("a.js", "\n\n  } else {\n    console.log(1);\n    // console.log(2);\n  });\n", &[4]),
        ("a.js", "const a = `never closed;\nconsole.log(1);", &[2]),
        ("a.py", "\n\n        )\n    else:\n        breakpoint()\n", &[5]),
        ("a.md", "console.log(1);", &[]),
    ];
    for (path, text, lines) in cases {
        assert_eq!(lines_in("debug-output", path, Text::all_added(text)), lines, "{text}");
    }
}

#[test]
fn the_outcome_says_what_ran_and_what_was_left_out() {
    let other = |path: &str, content| ChangedFile { path: path.to_owned(), old_path: None, content };
    let mut files = vec![
        changed("a.js", Text::all_added("var a;\nvar b;\n")),
        changed("b.md", Text::all_added("var a;\n")),
        other("c.png", Content::Binary),
        other("d.js", Content::Deleted),
    ];
    let outcome = reviewed(&RulesConfig::default(), files.clone());
    let tally = |id| outcome.rules.iter().find(|tally| tally.rule == id).map(|tally| (tally.files, tally.fired));
    assert!(outcome.is_complete());
    assert_eq!((tally("prefer-let"), tally("hardcoded-secret")), (Some((1, 2)), Some((2, 0))));
    assert_eq!(outcome.skipped, [SkippedFile { file: "c.png".into(), reason: "binary".into() }]);

    files.push(other("e.js", Content::Unread("too large".into())));
    let outcome = reviewed(&RulesConfig::default(), files);
    assert!(!outcome.is_complete() && outcome.findings.len() == 2);
    assert!(outcome.cause.unwrap().message.contains("e.js (too large)"));
}

#[test]
fn explain_says_why_a_rule_did_or_did_not_fire() {
    let text = "console.log(0);\n// console.log(1);\nf('console.log(2)');\nlet password = 'changeme123';\n\
                console.log(3); // reviewrun: ignore debug-output it is the banner\n\
                console.log(4); // reviewrun: ignore debug-output\n";
    let file = changed("a.js", Text { text: text.to_owned(), added: vec![(2, 6)], removed: vec![] });
    let config = serde_json::from_str(r#"{"severities": {"prefer-let": "off"}}"#).unwrap();
    let cases = [
        (1, "debug-output: did not fire: it matches, but this is not an added line"),
        (2, "debug-output: did not fire: the match is in a comment"),
        (3, "debug-output: did not fire: the match is in a string"),
        (4, "debug-output: did not fire: nothing here matches"),
        (4, "hardcoded-secret: did not fire: the value is a placeholder"),
        (4, "prefer-let: did not run: the policy turns it off"),
        (5, "ignored by the comment on line 5: it is the banner"),
        (6, "the ignore on line 6 does not count, as it gives no reason"),
        (7, "there is no line 7: the file has 6 lines"),
    ];
    for (line, expected) in cases {
        let reasons = explain(&Reviewer::default(), &config, &file, line);
        assert!(reasons.iter().any(|reason| reason.ends_with(expected)), "{expected}: {reasons:#?}");
    }
}
