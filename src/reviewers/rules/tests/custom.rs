//! Users' rules and severities.

use super::*;
use crate::review::finding::Severity;
use crate::review::outcome::Completion;

pub fn config(yaml: &str) -> RulesConfig {
    serde_saphyr::from_str(yaml).unwrap()
}

fn places(outcome: &Outcome) -> Vec<String> {
    outcome.findings.iter().filter(|finding| finding.rule == "own").filter_map(Finding::location).collect()
}

#[test]
fn a_pattern_matches_code_in_each_language_and_not_comments() {
    let cases = [
        ("JavaScript", "a.js", "eval($X)", "eval (a);"),
        ("typescript", "a.tsx", "<Old $$$ />", "<Old a='b' />;"),
        ("ts", "a.ts", "$X as any", "a as any;"),
        ("python", "a.py", "time.sleep($$$)", "time.sleep(1)"),
        ("go", "a.go", "time.Sleep($X)", "func f() { time.Sleep(1) }"),
        ("go", "a.go", "panic($$$)", "func f() { panic(1) }"),
        ("go", "a.go", "$X.Close()", "func f() { a.Close() }"),
        ("go", "a.go", "_ = $F($$$)", "func f() { _ = a(1) }"),
        ("rust", "a.rs", "$X.unwrap()", "fn f() { a.b().unwrap(); }"),
        ("java", "A.java", "System.exit($X)", "class A { void f() { System.exit(1); } }"),
    ];
    for (language, path, pattern, code) in cases {
        let config =
            config(&format!("custom: [{{id: own, message: m, languages: [{language}], pattern: '{pattern}'}}]"));
        let comment = if language == "python" { "#" } else { "//" };
        let outcome = reviewed(&config, vec![changed(path, Text::all_added(format!("{comment} {code}\n{code}\n")))]);
        assert_eq!(places(&outcome), [format!("{path}:2")], "{pattern}: {:?}", outcome.cause);
    }
}

#[test]
fn a_line_that_only_a_wildcard_matches_is_no_finding() {
    let config = config("custom: [{id: own, message: m, languages: [js], pattern: 'run($$$).later()'}]");
    let fired =
        |line| places(&reviewed(&config, vec![changed("a.js", only_added("run(\n  a,\n)\n  .later();\n", line))]));
    assert_eq!((1..=4).flat_map(fired).collect::<Vec<_>>(), ["a.js:1", "a.js:4"]);
}

#[test]
fn a_regex_runs_on_added_lines_in_its_paths_from_the_reviewers_folder() {
    let config = config("custom: [{id: own, message: m, regex: 'TODO$', paths: ['/src']}]");
    let reviewer = Reviewer { folder: Some("web".into()), ..Reviewer::default() };
    let files = ["src/a.md", "web/a.md", "web/src/a.md"].map(|path| changed(path, only_added("TODO\r\nTODO\r\n", 2)));
    assert_eq!(places(&review(&reviewer, &config, &Change { files: files.into() })), ["web/src/a.md:2"]);
}

#[test]
fn severities_raise_rules_and_turn_them_off() {
    let config = config("severities: {debug-output: critical, prefer-let: off}");
    let outcome = reviewed(&config, vec![changed("a.js", Text::all_added("var a = console.log(1);"))]);
    let found: Vec<_> = outcome.findings.iter().map(|finding| (finding.rule.as_str(), finding.severity)).collect();
    assert_eq!(found, [("debug-output", Severity::Critical)]);
}

#[test]
fn bad_settings_are_named_and_never_pass() {
    let cases = [
        ("severities: {debug-ouput: off}", "unknown rule `debug-ouput`; did you mean `debug-output`?"),
        ("custom: [{id: a, message: m, regex: '('}]", "custom rule `a`: its `regex` is not valid"),
        ("custom: [{id: a, message: m}]", "needs a `pattern` or a `regex`"),
        ("custom: [{id: a, message: m, regex: a, pattern: a}]", "has both"),
        ("custom: [{id: a, message: m, pattern: a}]", "needs `languages`"),
        ("custom: [{id: a, message: m, pattern: a, languages: [pyton]}]", "did you mean `python`?"),
        ("custom: [{id: a, message: m, pattern: 'f(a b', languages: [js]}]", "is not one javascript"),
        ("custom: [{id: a, message: m, pattern: 'f(); g();', languages: [js]}]", "is not one javascript"),
        ("custom: [{id: a, message: m, regex: a, paths: ['[']}]", "its `paths` are not valid"),
        ("custom: [{id: a, message: m, regex: a}, {id: a, message: m, regex: b}]", "two rules have the id `a`"),
        ("custom: [{id: prefer-let, message: m, regex: a}]", "two rules have the id `prefer-let`"),
    ];
    for (yaml, expected) in cases {
        let fault = check(&config(yaml)).unwrap_err();
        assert!(fault.contains(expected), "{fault}");
        assert_eq!(reviewed(&config(yaml), vec![]).completion, Completion::Failed);
    }
}
