//! `reviewrun rules`, and the rules through `reviewrun review`.

use reviewrun::reviewers::rules::BUILTIN;

use crate::support::program::fields;
use crate::support::repo::Repo;

const KEY: &str = concat!("sk-", "live-1234567890abcdef");

#[test]
fn every_rule_is_listed_explained_and_documented() {
    let (repo, manual) = (Repo::new(), include_str!("../../docs/rules.md"));
    repo.run("rules").expect(0, &BUILTIN.map(|rule| rule.id));
    for rule in BUILTIN {
        repo.run(&format!("rules {}", rule.id.to_uppercase())).expect(0, &[rule.what, rule.why, rule.good]);
        assert!(manual.contains(&format!("| `{}` | {} |", rule.id, rule.severity)), "docs/rules.md lacks {}", rule.id);
    }
    assert!(!repo.run("rules bidi-character").out.contains('\u{202e}'));
    repo.run("rules debug").expect(2, &["did you mean `debug-output`?"]);
}

#[test]
fn the_default_policy_blocks_a_key_and_joined_sql_and_never_prints_the_key() {
    let repo = Repo::new();
    repo.write("app.js", "var old = 1;\n").branch_off("work");
    let sql = r#"db.query("SELECT * FROM tickets WHERE title = '" + query + "'");"#;
    repo.write("app.js", format!("var old = 1;\nconsole.log('{KEY}');\nconst API_KEY = \"{KEY}\";\n{sql}\n"));
    assert_eq!(
        fields(&repo.review("", 1)["findings"], &["rule", "line", "blocking"]),
        ["hardcoded-secret 2 true", "hardcoded-secret 3 true", "sql-concatenation 4 true", "debug-output 2 false"]
    );
    for options in ["--format text", "--format json", "--format sarif", "--format markdown", "--explain app.js:3"] {
        let ran = repo.run(&format!("review {options}"));
        assert!(ran.out.contains("hardcoded-secret") && !ran.out.contains(&KEY[8..]), "{}", ran.out);
    }
}

#[test]
fn an_ignore_that_the_change_adds_to_a_blocker_needs_a_person() {
    let repo = Repo::with_policy("reviewers: [{name: rules, rules: {severities: {prefer-let: critical}}}]");
    repo.write("app.js", "var a; // reviewrun: ignore prefer-let old browsers\n");
    repo.run("review").expect(4, &["old browsers"]);
}

#[test]
fn a_policy_with_an_unknown_rule_is_refused() {
    let repo = Repo::with_policy("reviewers: [{name: rules, rules: {severities: {prefer-lett: off}}}]");
    repo.run("validate").expect(2, &["did you mean `prefer-let`?"]);
}

#[test]
fn code_that_a_change_uncomments_is_checked_from_commits_and_from_a_patch() {
    let code = "a();\ndb.query('DELETE FROM carts WHERE id = ' + id);\n";
    let repo = Repo::new();
    repo.write("app.js", format!("/*\n{code}*/\n{code}")).branch_off("work");
    repo.write("app.js", format!("{code}*/\n{code}")).commit();
    repo.write("app.js", code.repeat(2)).commit();
    repo.write("../series.patch", repo.git(&["format-patch", "--stdout", "main"]) + "\n");
    for options in ["", "--diff ../series.patch"] {
        assert_eq!(fields(&repo.review(options, 1)["findings"], &["rule", "line"]), ["sql-concatenation 2"]);
    }
}
