//! Full logs and artifacts, on a laptop.

use serde_json::json;

use crate::support::repo::Repo;

fn project(script: &str, artifacts: &str) -> Repo {
    let command = format!("command: {{run: {}}}, workspace: {{setup: echo installing}}", json!(script));
    let repo = Repo::with_policy(&format!("reviewers: [{{name: tests, artifacts: {artifacts}, {command}}}]"));
    repo.write("app.js", "app();\n");
    repo
}

#[test]
fn the_whole_log_and_the_listed_files_are_kept_masked_and_outside_the_change() {
    let script = "mkdir -p shots/deep; printf '\\211PNG' >'shots/deep/größe 1.png'; echo other >notes.txt
                  echo password=Zq8vN2xL0pW7 | tee shots/run.txt; ln -s /etc/passwd shots/link; seq 20000; exit 1";
    let repo = project(&script.replace("Zq8v", "Zq8''v"), "[shots]");
    repo.review("", 1);
    let review = repo.review("--artifacts kept", 1);
    assert_eq!(
        review["reviewers"][0]["artifacts"],
        json!(["tests.log", "tests/shots/deep/größe 1.png", "tests/shots/run.txt"])
    );
    let log = repo.read("kept/tests.log");
    assert!(log.starts_with("$ echo installing\ninstalling\n") && log.contains("\n1\n2\n") && log.ends_with("20000\n"));
    assert!(!log.contains("Zq8vN2xL0pW7"));
    assert_eq!(repo.read("kept/tests/shots/run.txt"), "password=********\n");
    assert_eq!(std::fs::read(repo.path().join("kept/tests/shots/deep/größe 1.png")).unwrap(), b"\x89PNG");
    assert_eq!(repo.git(&["status", "--porcelain"]), "?? app.js");
    repo.run("review --artifacts kept --format markdown").expect(1, &["Logs and artifacts (3)", "`tests.log`"]);
    assert!(!repo.run("review").out.contains("Kept"));
}

#[test]
fn what_is_too_large_is_named_and_costs_no_verdict() {
    let script = "truncate -s 65M film.webm; echo first; yes $(printf %0999d 0) | head -n 18000; echo last";
    let repo = project(script, "['*.webm']");
    repo.run("review --artifacts ../kept").expect(0, &["film.webm (over 64 MiB)"]);
    let log = repo.read("../kept/tests.log");
    assert!(log.contains("\nfirst\n") && log.contains("bytes are left out here") && log.ends_with("last\n"));
    assert!(log.len() < 17 << 20);
}

#[test]
fn a_folder_with_other_files_is_never_written_to() {
    project("true", "[a]").run("review --artifacts .").expect(2, &["holds other files"]);
    let repo = Repo::with_policy("reviewers: [{name: rules, rules: {}, artifacts: [a]}]");
    repo.run("validate").expect(2, &["artifacts", "leaves files"]);
}

#[test]
fn a_link_that_the_change_committed_is_never_written_through() {
    let repo = project("echo mine >a.txt", "[a.txt]");
    repo.write("../precious", "theirs").write("../empty/.keep", "").remove("../empty/.keep");
    repo.write("out/.gitignore", "# Written by reviewrun.\n*\n").write("out/tests/other", "");
    repo.link("out/tests/a.txt", "../../../precious").link("aside", "../empty");
    repo.run("review --artifacts out").expect(0, &["leads through a link"]);
    repo.run("review --artifacts aside").expect(2, &["leads through a link"]);
    assert_eq!(repo.read("../precious"), "theirs");
}
