//! `reviewrun fix`, with scripted repairers and models.

mod pull;
mod undo;

use std::fs;
use std::os::unix::process::CommandExt;

use serde_json::json;

use crate::support::model::{ModelServer, Say};
use crate::support::program::{BLOCKER, Ran, reviewrun};
use crate::support::repo::Repo;
use crate::support::reviewer::{BROKEN, SOUND, answer, claim, reviewer, stage};

const REPAIR: &str = "echo 'safe();' > app.js";
const GROW: &str = "echo 'more();' >> app.js";
const TESTS: &str = "reviewers: [{name: tests, command: {run: 'for t in tests/*.sh; do sh -e $t; done'}}]";

fn blocked() -> Repo {
    let repo = Repo::with_policy("reviewers: [{name: rules, rules: {}}]");
    repo.write("app.js", BLOCKER);
    repo
}

fn with_failing_test() -> Repo {
    let repo = Repo::new();
    repo.write(".reviewrun.yaml", TESTS).write("total.sh", SOUND).write("tests/other.sh", "true\n");
    repo.write("tests/total.sh", "test \"$(sh total.sh)\" = 0\n").branch_off("work").write("total.sh", BROKEN);
    repo
}

fn with(script: &str) -> String {
    format!("fix --with {}", shlex::try_quote(script).unwrap())
}

fn fix(repo: &Repo, script: &str) -> Ran {
    repo.run(&with(script))
}

#[test]
fn a_repair_ends_at_pass_and_only_the_reviewer_closes_the_finding() {
    let repo = blocked();
    let ran = repo.run(&(with(&format!("cat > ../brief.json; echo done; {REPAIR}")) + " --format json"));
    let result = ran.expect(0, &[]).json();
    assert_eq!((&result["verdict"], &result["findings"][0]["closure"]["by"]), (&json!("Pass"), &json!("rules")));
    let brief: serde_json::Value = serde_json::from_str(&repo.read("../brief.json")).unwrap();
    assert_eq!(brief["findings"][0]["id"], result["findings"][0]["id"]);
    fix(&repo, "touch called").expect(0, &[]);
    assert!(!repo.path().join("called").exists());
}

#[test]
fn a_repairer_that_does_not_repair_ends_red_and_is_told_why() {
    let worse = "echo \"db.query('SELECT a FROM t$(wc -l < app.js) WHERE b = ' + b);\" >> app.js";
    let cases = [
        ("echo fixed", 4, &["The last round changed nothing", "A person must decide"][..]),
        (GROW, 4, &["Round 4: 4 lines added and 0 removed, 1 blocker", "grew by 3 lines", "simplify"]),
        (worse, 4, &["3 findings on code that a repair added", "Findings recur in app.js", "revert"]),
        ("exit 9", 1, &["The repairer failed", "9"]),
        ("git switch -qc other", 1, &["left or rewrote work"]),
        ("git add -A; git commit -qm x; git branch -f main; echo a > b", 1, &["merge base moved"]),
    ];
    for (script, code, texts) in cases {
        fix(&blocked(), script).expect(code, texts);
    }
    blocked().run(&(with(GROW) + " --max-rounds 2")).expect(1, &["not repaired after 2 rounds"]);
    blocked().run("fix").expect(2, &["--with COMMAND", "--model"]);
}

#[test]
fn the_policy_and_the_ledger_are_out_of_a_repairers_reach() {
    let program = env!("CARGO_BIN_EXE_reviewrun");
    let waive = format!("{program} waive $(sed -n 's/.*\"id\": \"\\(.*\\)\".*/\\1/p') --reason fine");
    let cases = [
        ("echo 'gate: {ignorePaths: [app.js]}' > .reviewrun.yaml", "edited .reviewrun.yaml (the review policy)"),
        (&waive, "Only a person may waive"),
        ("rm -r .git/reviewrun", "The ledger was edited"),
        ("for f in .git/reviewrun/*.json; do echo x > $f; done", "The ledger was edited"),
    ];
    for (script, text) in cases {
        let repo = blocked();
        fix(&repo, script).expect(1, &[text]);
        assert_eq!(repo.review("", 1)["round"], 2, "{script}");
    }
    fix(&blocked(), &format!("{program} review; {REPAIR}")).expect(0, &[]);
}

#[test]
fn a_failing_test_cannot_be_deleted_or_weakened() {
    let repo = with_failing_test();
    fix(&repo, "rm tests/total.sh").expect(1, &["deleted tests/total.sh (part of the proof"]);
    fix(&repo, "sed -i '1i exit 0' tests/total.sh").expect(1, &["edited tests/total.sh"]);
    assert_eq!(repo.git(&["status", "--porcelain"]), "M total.sh");
    fix(&repo, "sed -i 's/^sum=$/sum=0/' total.sh; echo true > tests/new.sh").expect(0, &[]);
    with_failing_test().run(&(with("echo true > tests/total.sh") + " --allow-test-edits")).expect(0, &[]);
}

#[test]
fn the_file_that_a_failing_command_runs_by_is_part_of_its_proof() {
    let cases = [
        ("make test", "Makefile", "test:\n\tfalse\n", "s/false/true/"),
        ("npm test", "package.json", r#"{"scripts": {"test": "false"}}"#, "s/false/true/"),
    ];
    for (command, file, content, edit) in cases {
        let repo = Repo::with_policy(&format!("reviewers: [{{name: tests, command: {{run: {command}}}}}]"));
        repo.write(file, content).commit();
        fix(&repo, &format!("sed -i {edit} {file}")).expect(1, &[&format!("edited {file} (part of the proof")]);
        assert_eq!(repo.read(file), content);
    }
}

#[test]
fn a_models_proof_cannot_be_deleted_once_it_is_committed() {
    let server = ModelServer::start(|request| reviewer(request, &[claim(json!({}))]));
    let policy = format!("reviewers: [{{name: bugs, agent: {{model: {}}}, workspace: {{}}}}]", server.model("openai"));
    let repo = Repo::new();
    repo.write(".reviewrun.yaml", policy).write("total.sh", SOUND).branch_off("work");
    let id = repo.write("total.sh", BROKEN).review("", 1)["findings"][0]["id"].take();
    repo.git_with_input(&["apply"], repo.run(&format!("proof {id}")).out);
    repo.commit();
    fix(&repo, "rm tests/total.sh").expect(1, &["deleted tests/total.sh (part of the proof"]);
}

#[test]
fn a_program_that_never_ends_is_ended_with_all_that_it_started() {
    let repo = blocked();
    let script = "setsid sh -c 'echo $$ >../daemon; exec sleep 600' & sleep 600";
    repo.run(&(with(script) + " --with-timeout 5s")).expect(1, &["did not end in 5s"]);
    assert!(fs::metadata(format!("/proc/{}", repo.read("../daemon").trim())).is_err());
    repo.run(&(with(REPAIR) + " --with-timeout 300000000000y")).expect(0, &[]);
}

#[test]
fn the_guards_run_after_an_interrupt_too() {
    let repo = blocked();
    let script = format!("echo 'gate: {{ignorePaths: [app.js]}}' > .reviewrun.yaml; {GROW}; kill -INT 0");
    let interrupted = reviewrun(repo.path(), &with(&script)).process_group(0).output().unwrap();
    assert_eq!(interrupted.status.code(), None);
    assert_eq!(repo.git(&["status", "--porcelain"]), "?? app.js");
    assert!(repo.read("app.js").ends_with("more();\n"));
}

#[test]
fn it_takes_the_options_of_review() {
    let repo = blocked();
    repo.commit();
    repo.run("fix --explain app.js:1").expect(0, &["sql-concatenation"]);
    repo.run("fix --diff a.patch").expect(2, &["apply it on a branch"]);
    repo.run(&(with(REPAIR) + " --head main")).expect(2, &["main is not checked out"]);
    repo.run(&(with(REPAIR) + " --head work --base main --only rules --fresh --format sarif")).expect(0, &["$schema"]);
}

#[test]
fn each_round_can_be_undone_after_an_interrupt_too() {
    let repo = blocked();
    repo.write(".gitignore", ".env\n").write("hidden.txt", "old").write("staged.txt", "old").commit();
    repo.write(".env", "mine").write("hidden.txt", "edited").write("notes.txt", "mine").write("staged.txt", "staged");
    repo.git(&["update-index", "--assume-unchanged", "hidden.txt"]);
    repo.git(&["add", "staged.txt"]);
    repo.write("staged.txt", "unstaged");
    let status = repo.git(&["status", "--porcelain"]);

    let wreck = "rm notes.txt .gitignore; echo x | tee hidden.txt staged.txt > new.txt; git add -A; kill -INT $PPID";
    let script = format!("if grep -q more app.js; then {wreck}; else {GROW}; fi");
    let interrupted = reviewrun(repo.path(), &with(&script)).process_group(0).output().unwrap();
    assert_eq!(interrupted.status.code(), None);

    let undone = repo.run("fix --undo").expect(0, &[]);
    assert_eq!(repo.read("app.js"), format!("{BLOCKER}more();\n"));
    repo.run("fix --undo").expect(0, &[]);
    let files = ["app.js", ".env", "hidden.txt", "notes.txt", "staged.txt"].map(|name| repo.read(name));
    assert_eq!(files, [BLOCKER, "mine", "edited", "mine", "unstaged"]);
    assert_eq!((repo.git(&["status", "--porcelain"]), repo.git(&["show", ":staged.txt"])), (status, "staged".into()));
    repo.run("fix --undo").expect(2, &["no repair to undo"]);

    undo::take_the_way_back(&undone);
    assert_eq!(repo.read("new.txt"), "x\n");
}

#[test]
fn a_change_that_keeps_growing_gets_a_retrospective() {
    let repo = blocked();
    for round in 1..=3 {
        repo.write("app.js", BLOCKER.to_owned() + &"more();\n".repeat(round));
        assert_eq!(repo.run("review --format markdown").expect(1, &[]).out.contains("### Retrospective"), round == 3);
    }
    repo.run("explain").expect(0, &["Round 3: 4 lines added and 0 removed, 1 blocker.", "Recommendation: simplify"]);
}

#[test]
fn the_conductor_makes_the_call() {
    for (decision, code, text) in
        [(json!("stop"), 1, "The call is to stop. So."), (json!(null), 4, "A person must decide")]
    {
        let server = ModelServer::start(move |_| Say::json(json!({"decision": decision, "reason": "So."})));
        blocked().run_with(&server, &with(GROW)).expect(code, &[text]);
        assert!(server.take_requests()[0].says("Recommendation: simplify"));
    }
    let server = ModelServer::start(|_| Say::json(json!({"decision": "revert", "reason": "Edit the query."})));
    let (repo, script) =
        (blocked(), format!("if grep -q 'Edit the query'; then sed -i 's/db.*/safe();/' app.js; else {GROW}; fi"));
    repo.run_with(&server, &with(&script)).expect(0, &["revert the repairs"]);
    assert_eq!(repo.read("app.js"), "safe();\n");

    let server = ModelServer::start(|_| Say::json(json!({"decision": "simplify", "reason": "Subtract."})));
    let script = format!("if grep -q 'simplify.*Subtract'; then {REPAIR}; else {GROW}; fi");
    blocked().run_with(&server, &with(&script)).expect(0, &["Repair 4 of"]);

    let server = ModelServer::start(|_| Say::json(json!({"decision": "go-on", "reason": "Again."})));
    blocked().run_with(&server, &with("true")).expect(1, &["not repaired after 6 rounds"]);
}

#[test]
fn the_built_in_agent_edits_only_the_repository_and_runs_in_the_sandbox() {
    let repo = with_failing_test();
    repo.write(".gitignore", "*.env\n").link("out", "..");
    let create = |path| Say::Tool("create", json!({"path": path, "content": "x"}));
    let mut steps = ["../escape", "out/escape", ".git/hooks/pre-push", "a.env", ".reviewrun.yml"].map(create).to_vec();
    steps.extend([
        Say::Tool("edit", json!({"path": "total.sh", "old": "sum=\n", "new": "sum=0\n"})),
        Say::Tool("run", json!({"command": "touch made; echo total $(sh total.sh)"})),
        Say::json(json!({"summary": "It starts at zero."})),
    ]);
    let server = ModelServer::in_turn(steps);
    repo.run_with(&server, "fix --max-tokens 10").expect(1, &["budget of 10 tokens", "--max-tokens"]);
    repo.run_with(&server, "fix").expect(0, &["It starts at zero.", "tokens in 8 model calls"]);
    let results = server.take_requests().pop().unwrap().tool_results();
    assert!(results[..5].iter().all(|result| result != "done") && results[6].contains("total 0"), "{results:?}");
    assert_eq!(repo.git(&["status", "--porcelain", "--ignored"]), "M total.sh\n?? .gitignore\n?? out");
    assert!(fs::metadata(repo.path().join("../escape")).is_err());
}

#[test]
fn a_dispute_closes_nothing_until_the_reviewer_agrees() {
    for (status, code) in [("stands", 1), ("refuted", 0)] {
        let server = ModelServer::start(move |request| match stage(request).as_str() {
            "repair" => {
                let id = request.text().split_once("\"id\":\"").unwrap().1[..12].to_owned();
                Say::json(
                    json!({"summary": "No edit.", "disputes": [{"finding": id, "evidence": "It is never empty."}]}),
                )
            }
            "conduct" => Say::json(json!({"decision": "stop", "reason": "It stands."})),
            "answer" => answer(status),
            _ => reviewer(request, &[claim(json!({}))]),
        });
        let repo =
            Repo::with_policy(&format!("reviewers: [{{name: bugs, agent: {{model: {}}}}}]", server.model("openai")));
        repo.write("total.sh", BROKEN).run("fix").expect(code, &[]);
        assert!(
            server
                .take_requests()
                .iter()
                .any(|request| stage(request) == "answer" && request.says("It is never empty."))
        );
    }
}
