//! `reviewrun review`: what it takes, and what it prints.

use std::fs::{self, File};

use crate::support::program::{ADVICE, BLOCKER, fields, reviewrun, run};
use crate::support::repo::{Repo, git};

const THREE: &str = "reviewers:
  - {name: rules, rules: {}}
  - {name: tests, after: [rules], command: {run: 'echo 2 of 3 passed; test ! -e broken'}}
  - {name: docs, paths: [docs], command: {run: 'false'}}
";

#[test]
fn it_covers_commits_and_edits_and_leaves_the_work_tree_alone() {
    let repo = Repo::with_policy("");
    repo.write("committed.js", ADVICE).commit();
    repo.write("staged.js", ADVICE).git(&["add", "staged.js"]);
    repo.write("src/new.js", BLOCKER);
    let before = repo.git(&["status", "--porcelain", "--ignored"]);

    let review = run(&mut reviewrun(&repo.path().join("src"), "review --format json")).expect(1, &[]).json();
    let expected = ["src/new.js 1 true", "committed.js 1 false", "staged.js 1 false"];
    assert_eq!(fields(&review["findings"], &["file", "line", "blocking"]), expected);
    assert_eq!(repo.git(&["status", "--porcelain", "--ignored"]), before);
    assert_eq!(fields(&repo.review("--head HEAD~0", 0)["findings"], &["file", "state"])[0], "committed.js Open");
}

#[test]
fn reviewers_start_as_the_gate_allows() {
    let repo = Repo::with_policy(THREE);
    let outcomes = |options, code| fields(&repo.review(options, code)["reviewers"], &["outcome"]).join(" ");
    repo.write("a.js", BLOCKER);
    assert_eq!(outcomes("", 1), "Complete Held Skipped");
    repo.write("a.js", ADVICE).write("broken", "");
    assert_eq!(outcomes("", 1), "Complete Complete Skipped");
    repo.run("review").expect(1, &["2 of 3 passed", "--fresh runs it again"]);
    repo.remove("broken");
    repo.run("review").expect(0, &["fixed in round 4"]);
    repo.write("docs/a.md", "a");
    repo.run("review --only rules").expect(0, &["docs did not review this head"]);
    repo.run("review --only rule").expect(2, &["did you mean `rules`?"]);
}

#[test]
fn reviewers_run_side_by_side() {
    let meeting = tempfile::tempdir().unwrap();
    let waits = |me, other| {
        let script = format!("cd {}; touch {me}; until [ -e {other} ]; do sleep 0.05; done", meeting.path().display());
        format!("{{name: {me}, timeout: 60s, command: {{run: '{script}'}}}}")
    };
    let repo = Repo::with_policy(&format!("reviewers: [{}, {}]", waits("a", "b"), waits("b", "a")));
    repo.write("a", "a").run("review --no-sandbox").expect(0, &["with no sandbox"]);
}

#[test]
fn several_repositories_give_one_document_and_the_worst_verdict() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("api", BLOCKER), ("idle", ""), ("web", ADVICE)] {
        let repo = Repo::with_policy("");
        if !text.is_empty() {
            repo.write("a.js", text);
        }
        fs::rename(repo.path(), folder.path().join(name)).unwrap();
    }
    for paths in ["", "web idle api"] {
        let ran = run(&mut reviewrun(folder.path(), &format!("review --format json {paths}")));
        let review = ran.expect(1, &["idle has nothing to review"]).json();
        assert_eq!(fields(&review["findings"], &["repository", "file"]), ["api a.js", "web a.js"]);
        assert_eq!(fields(&review["repositories"], &["repository", "verdict"]), ["api MustFix", "web Pass"]);
    }
    run(&mut reviewrun(&folder.path().join("web"), "review . ../api")).expect(1, &["--> ../api/a.js:1"]);
}

#[test]
fn a_folder_a_diff_and_a_detached_head_are_reviewed_with_no_ledger() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.js"), BLOCKER).unwrap();
    fs::write(folder.path().join(".reviewrun.yaml"), "reviewers: [{name: mine, rules: {}}]").unwrap();
    run(&mut reviewrun(folder.path(), "review")).expect(1, &["a.js:1", "from mine"]);
    fs::write(folder.path().join("a.js"), ADVICE).unwrap();
    run(&mut reviewrun(folder.path(), "review")).expect(0, &[]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);

    let repo = Repo::with_policy("");
    repo.write("a.js", BLOCKER).commit();
    let diff = folder.path().join("change.diff");
    fs::write(&diff, git(repo.path(), &["diff", "main"]) + "\n").unwrap();
    repo.run(&format!("review --diff {}", diff.display())).expect(1, &["a.js:1"]);
    run(reviewrun(repo.path(), "review --diff -").stdin(File::open(diff).unwrap())).expect(1, &["a.js:1"]);
    repo.git(&["switch", "--quiet", "--detach"]);
    repo.review("", 1);
    repo.run("status").expect(2, &["detached HEAD"]);
    assert!(!repo.path().join(".git/reviewrun").exists());
}

#[test]
fn reviewing_nothing_is_never_a_pass() {
    let repo = Repo::with_policy("");
    repo.run("review").expect(3, &["Nothing differs from main"]);
    repo.write("a.js", BLOCKER).run("review .reviewrun.yaml").expect(3, &["Nothing changed in .reviewrun.yaml"]);
    assert_ne!(repo.run("review --diff -").code, 0);
    run(&mut reviewrun(tempfile::tempdir().unwrap().path(), "review")).expect(3, &["no file"]);
    repo.run("review --base nowhere").expect(2, &["nowhere"]);
    repo.run("review missing").expect(2, &["missing"]);
}

#[test]
fn one_line_is_explained() {
    let repo = Repo::with_policy("gate: {ignorePaths: [dist]}");
    repo.write("a.js", ADVICE).write("dist/a.js", ADVICE);
    repo.run("review --explain a.js:1").expect(0, &["debug-output: fired", "prefer-let: did not fire"]);
    repo.run("review --explain dist/a.js:1").expect(0, &["leave this file out"]);
    repo.run("review --explain .reviewrun.yaml:1").expect(0, &["not part of the change"]);
    repo.run("review --explain a.js").expect(2, &["FILE:LINE"]);
}

#[test]
fn color_is_for_terminals_and_a_closed_pipe_keeps_the_exit_code() {
    let repo = Repo::with_policy("");
    repo.write("a.js", BLOCKER);
    let colored = |variables: &[&str]| {
        run(reviewrun(repo.path(), "review").envs(variables.iter().map(|name| (name, "1")))).out.contains('\x1b')
    };
    assert_eq!(
        [colored(&[]), colored(&["CLICOLOR_FORCE"]), colored(&["CLICOLOR_FORCE", "NO_COLOR"])],
        [false, true, false]
    );

    for (arguments, code) in [("review", 1), ("schema", 0), ("completions bash", 0), ("rules", 0)] {
        let (_, closed) = std::io::pipe().unwrap();
        assert_eq!(run(reviewrun(repo.path(), arguments).stdout(closed)).expect(code, &[]).err, "");
    }
}

#[test]
fn a_command_trusts_the_users_certificates_and_sees_no_key() {
    let script = r#"grep -q CERTIFICATE "$PIP_CERT" && test -z "$SSL_CERT_FILE""#;
    let repo = Repo::with_policy(&format!("reviewers: [{{name: a, command: {{run: '{script}'}}}}]"));
    repo.write("../ca.pem", "BEGIN CERTIFICATE").write("../both.pem", "BEGIN CERTIFICATE, PRIVATE KEY").write("a", "a");
    let variables = [("PIP_CERT", "../ca.pem"), ("SSL_CERT_FILE", "../both.pem")];
    run(reviewrun(repo.path(), "review --sandbox bubblewrap").envs(variables)).expect(0, &["Complete"]);
}
