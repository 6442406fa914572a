//! `test-gen`, `describe` and `triage`, with a scripted model.

use serde_json::json;

use crate::support::model::{ModelServer, Say};
use crate::support::program::fields;
use crate::support::repo::Repo;
use crate::support::reviewer::{BROKEN, SOUND};

fn changed() -> Repo {
    let repo = Repo::new();
    repo.write("total.sh", BROKEN).branch_off("work").write("total.sh", SOUND).commit();
    repo
}

#[test]
fn only_tests_that_run_and_pass_are_kept() {
    let test = |name: &str, arguments: &str, sum: u32, runner: &str| {
        let (path, content) = (format!("tests/{name}.sh"), format!("test \"$(sh total.sh {arguments})\" = {sum}\n"));
        Say::Tool("test", json!({"command": format!("{runner} {path}"), "path": path, "content": content}))
    };
    let (repo, end) = (changed(), Say::json(json!({"suspicions": []})));
    let tests = [
        test("none", "", 0, "sh"),
        test("two", "1 2", 3, "sh"),
        test("wrong", "1", 9, "sh"),
        test("unrun", "", 0, "ls"),
        Say::Tool("test", json!({"command": "sh tests/empty.sh", "path": "tests/empty.sh", "content": "# To do.\n"})),
    ];
    let server = ModelServer::in_turn([&tests[..], std::slice::from_ref(&end)].concat());
    let kept = repo.run_with(&server, "test-gen --format json").expect(0, &[]).json();
    assert_eq!(fields(&kept["tests"], &["path", "failsOnBase"]), ["tests/none.sh true", "tests/two.sh false"]);
    assert_eq!(repo.git(&["ls-files", "--others"]), "tests/none.sh\ntests/two.sh");
    let why = ["tests/empty.sh: it asserts nothing", "tests/wrong.sh: it fails", "| (exit code 1)", "none was kept"];
    let failing = ModelServer::in_turn([&tests[2..], &[end]].concat());
    repo.run_with(&failing, "test-gen").expect(3, &why).expect(3, &["unrun.sh: the command does not run this file"]);
}

#[test]
fn a_description_names_only_changed_files_and_stays_text() {
    let description = |file: &str| {
        let flow = json!([{"from": "caller", "to": "total", "label": "numbers"}, {"from": "total", "to": "a\"]\nclick", "label": "sum"}]);
        let changes = json!([{"file": file, "what": "It starts at zero."}]);
        Say::json(
            json!({"title": "[cart] fix(total): sum f() of []", "summary": "Ask @everyone", "changes": changes, "tests": "None.", "flow": flow}),
        )
    };
    let (repo, server) = (changed(), ModelServer::in_turn(vec![description("invented.sh"), description("total.sh")]));
    let expected = [
        "# [cart] fix(total): sum f() of []\n",
        "Ask `@everyone`",
        "- `total.sh`: It starts at zero.",
        "n1[\"total\"] -->|\"sum\"| n3[\"aclick\"]",
    ];
    repo.run_with(&server, "describe").expect(0, &expected);
    assert!(server.take_requests()[1].says("does not touch invented.sh"));
    repo.run("describe").expect(2, &["--model"]);
    repo.run_with(&ModelServer::in_turn(vec![Say::Status(401)]), "describe").expect(3, &["401"]);
}

#[test]
fn a_request_is_sorted_with_reasons() {
    let server = ModelServer::in_turn(vec![
        Say::Tool("search", json!({"pattern": "echo"})),
        Say::json(json!({"decision": "build", "reasons": []})),
        Say::json(json!({"decision": "design", "reasons": ["Callers parse the output."], "design": "Add a flag."})),
    ]);
    let repo = changed();
    repo.write("../request.txt", "Sum fractions too.");
    repo.run_with(&server, "triage ../request.txt")
        .expect(0, &["one-page design", "Why: Callers parse", "Add a flag."]);
    let last = server.take_requests().pop().unwrap();
    assert!(last.says("Sum fractions too.") && last.says("total.sh:3"));
}
