//! An agent that comes after `tests` or `behavior` judges their findings against the change's description.

use super::*;
use crate::support::tools;

const TEST: &str = "import fee\n\ndef test_fee():\n    assert fee.fee(10) == 1\n";

fn judging(verdict: &'static str, findings: Vec<Value>) -> ModelServer {
    ModelServer::start(move |request| match stage(request).as_str() {
        "intent" => {
            let ids = 0..request.text().matches("\"observation\":").count();
            let verdicts: Vec<_> =
                ids.map(|id| json!({"id": id, "verdict": verdict, "reason": "It says so."})).collect();
            Say::json(json!({"verdicts": verdicts, "findings": findings}))
        }
        _ => reviewer(request, &[]),
    })
}

/// The fee is doubled. `first` is the reviewer that the agent comes after.
fn project(server: &ModelServer, first: &str) -> Repo {
    let agent = format!("{{name: judge, after: [first], agent: {{role: docs, model: {}}}}}", server.model("openai"));
    let repo = Repo::new();
    repo.write(".reviewrun.yaml", format!("reviewers: [{{name: first, {first}}}, {agent}]\n"));
    repo.write("fee.py", "def fee(price):\n    return price // 10\n").write("test_fee.py", TEST).branch_off("work");
    repo.write("fee.py", "def fee(price):\n    return price // 5\n").write("test_fee.py", TEST.replace("== 1", "== 2"));
    repo.git(&["commit", "--quiet", "--all", "--message", "Double the fee"]);
    repo
}

fn review(repo: &Repo, code: i32) -> Value {
    run(reviewrun(repo.path(), "review --format json").envs(tools::variables())).expect(code, &[]).json()
}

fn questions(server: &ModelServer) -> Vec<String> {
    server.take_requests().iter().filter(|request| stage(request) == "intent").map(Request::text).collect()
}

const TESTS: &str = "tests: {run: python -m pytest}";

#[test]
fn a_changed_expectation_is_judged_again_only_when_the_description_changes() {
    let server = judging("intended", vec![]);
    let repo = project(&server, TESTS);
    let first = review(&repo, 0);
    let asked = questions(&server).remove(0);
    assert_says(&asked, "Double the fee");
    assert_says(&asked, "expectation-changed");
    assert_says(&first["reviewers"][1]["notes"], "expectation-changed at test_fee.py:3 to be intended: It says so.");
    assert_says(&first["findings"], "expectation-changed");

    review(&repo, 0);
    assert!(questions(&server).is_empty());
    repo.git(&["commit", "--quiet", "--amend", "--message", "Tidy up"]);
    review(&repo, 0);
    assert_says(questions(&server).remove(0), "Tidy up");
}

#[test]
fn what_is_unintended_becomes_the_agents_own_finding() {
    let found = claim(json!({"file": "fee.py", "line": 2, "quote": "return price // 5"}));
    let review = review(&project(&judging("unintended", vec![found]), TESTS), 1);
    assert_eq!(fields(&review["findings"], &["reviewer", "file", "blocking"])[0], "judge fee.py true");
}

#[test]
fn a_verdict_lifts_no_blocker_and_a_missing_one_leaves_the_review_unfinished() {
    let strict = "tests: {run: python -m pytest, severities: {expectation-changed: critical}}";
    let held = review(&project(&judging("intended", vec![]), strict), 4);
    assert_eq!(fields(&held["findings"], &["rule", "blocking"])[0], "expectation-changed true");

    let silent = ModelServer::start(except(vec![], "intent", Say::json(json!({"verdicts": []}))));
    let review = review(&project(&silent, TESTS), 3);
    assert_eq!(fields(&review["reviewers"], &["outcome", "reason"])[1], "Partial ModelAnswerUnusable");
}
