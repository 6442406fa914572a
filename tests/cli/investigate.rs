//! `reviewrun investigate`, on a real crash of Node.

use std::fs::File;
use std::process::Command;

use serde_json::json;

use crate::support::model::{ModelServer, Say};
use crate::support::program::{reviewrun, run};
use crate::support::repo::Repo;

const FORMAT: &str = "// Says how many rows there are.\nfunction formatRows(n) {\n  return n.toLocaleString('en') + ' rows';\n}\nmodule.exports = formatRows;\n";

fn assertion(argument: &str, text: &str) -> String {
    format!("require('assert').equal(require('../web/format.js')({argument}), '{text}');\n")
}

/// Its log is `../crash.log`.
fn crashed() -> Repo {
    let repo = Repo::new();
    repo.write(".reviewrun.yaml", "reviewers: [{name: tests, command: {run: node --test}}]")
        .write("web/format.js", FORMAT);
    repo.write("test/many.js", assertion("1000", "1,000 rows")).commit();
    let crash = Command::new("node").args(["-e", "require('./web/format.js')()"]).current_dir(repo.path()).output();
    repo.write("../crash.log", crash.unwrap().stderr);
    repo
}

fn test(content: &str) -> Say {
    Say::Tool("test", json!({"path": "test/none.js", "content": content, "command": "node --test test/none.js"}))
}

fn edit(path: &str, old: &str, new: &str) -> Say {
    Say::Tool("edit", json!({"path": path, "old": old, "new": new}))
}

fn done() -> Say {
    Say::json(json!({"cause": "No count is given for an empty table."}))
}

#[test]
fn with_no_model_it_shows_the_error_the_frame_and_its_context() {
    let repo = crashed();
    let expected = ["TypeError: Cannot read properties of undefined", "at web/format.js:3", "2 function formatRows(n)"];
    repo.run("investigate ../crash.log").expect(0, &expected);
    let log = File::open(repo.path().join("../crash.log")).unwrap();
    let found = run(reviewrun(repo.path(), "investigate --format json").stdin(log)).expect(0, &[]).json();
    assert_eq!(found["frame"], json!({"file": "web/format.js", "line": 3}));
    repo.write("../calm.log", "all is well\n").run("investigate ../calm.log").expect(2, &["found no error"]);
}

#[test]
fn the_worked_example_runs_from_the_log_to_a_patch_with_its_test() {
    let (repo, none) = (crashed(), assertion("undefined", "0 rows"));
    let server = ModelServer::in_turn(vec![
        test(&none),
        edit("test/none.js", "equal", "ok"),
        edit("web/format.js", "n.toLocaleString('en')", "String(n ?? 0)"),
        done(),
        edit("test/many.js", "1,000", "1000"),
        edit("web/format.js", "String(n ?? 0)", "(n ?? 0).toLocaleString('en')"),
        Say::Tool("create", json!({"path": "web/extra.js", "content": "// needless\n"})),
        done(),
    ]);
    repo.run_with(&server, "investigate ../crash.log")
        .expect(0, &["empty table", "+++ b/test/none.js", "+  return (n ?? 0)"]);
    let last = server.take_requests().pop().unwrap();
    assert!(last.says("the suite fails with the patch") && last.text().matches("may not touch the tests").count() == 2);
    assert_eq!(repo.git(&["status", "--porcelain"]), "M web/format.js\n?? test/none.js");
    assert_eq!(repo.read("test/none.js"), none);
    repo.run("fix --undo").expect(0, &[]);
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_patch_offered_before_a_test_fails_in_the_same_way_is_refused() {
    let (repo, patch) = (crashed(), edit("web/format.js", "n.to", "(n ?? 0).to"));
    let forged = "throw new TypeError(\"Cannot read properties of undefined (reading 'toLocaleString')\");\n";
    let tests = [&assertion("1", "1 rows"), &assertion("1", "one row"), forged].map(test);
    let server = ModelServer::in_turn([&[patch.clone()][..], &tests, &[patch, done()]].concat());
    repo.run_with(&server, "investigate ../crash.log")
        .expect(3, &["at web/format.js:3", "no patch is accepted before a test"]);
    let results = server.take_requests().pop().unwrap().tool_results();
    let refusals = [
        "call `test` first",
        "passes on the unpatched",
        "not with the log's",
        "not with the log's",
        "call `test` first",
    ];
    assert!(
        results.len() == 5 && results.iter().zip(refusals).all(|(result, text)| result.contains(text)),
        "{results:?}"
    );
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}
