//! A proof about code that the base lacks must fail as a test, run the quoted line, and come with a repair.

use super::*;
use crate::support::tools;

const MEAN: &str = "def mean(items):\n    if not items:\n        return None\n    return sum(items) // len(items)\n";
const OLD_TEST: &str = "import stats\n\ndef test_whole():\n    assert stats.mean([2, 4]) == 3\n";
const SHOWS: &str = "import stats\n\ndef test_half():\n    assert stats.mean([1, 2]) == 1.5\n";

fn offer(content: &str, new: &str) -> Value {
    let repair = json!({"old": "sum(items) // len(items)", "new": new, "suite": "python -m pytest"});
    json!({"path": "test_proof.py", "content": content, "command": "python -m pytest test_proof.py", "repair": repair})
}

fn review(offer: Value, code: i32) -> Value {
    let found = claim(json!({"file": "stats.py", "line": 4, "quote": "return sum(items) // len(items)"}));
    let server = ModelServer::start(except(vec![found], "prove", Say::json(json!({"test": offer}))));
    let repo = project(&server, "openai", "role: description", WORKSPACE);
    repo.write("stats.py", MEAN).write("test_stats.py", OLD_TEST).commit();
    run(reviewrun(repo.path(), "review --format json").envs(tools::variables())).expect(code, &[]).json()
}

#[test]
fn a_proof_with_a_working_repair_blocks_and_suggests_it() {
    let review = review(offer(SHOWS, "sum(items) / len(items)"), 1);
    let finding = &review["findings"][0];
    assert_eq!(finding["replacement"], "    return sum(items) / len(items)");
    assert_says(finding["suggestion"].as_str().unwrap(), "\n+     return sum(items) / len(items)");
}

#[test]
fn a_proof_that_fails_for_another_reason_or_has_no_good_repair_makes_advice() {
    let good = "sum(items) / len(items)";
    let reads_the_source = "import stats\n\ndef test_text():\n    assert '//' not in open(stats.__file__).read()\n";
    let mut unrepaired = offer(SHOWS, good);
    unrepaired["repair"] = Value::Null;
    let cases = [
        (offer("import statz\n", good), "its command failed, but no test in its file did"),
        (offer("def test_import():\n    import statz\n", good), "the test does not pass with the repair"),
        (offer(reads_the_source, good), "the test fails without running the quoted line"),
        (offer(SHOWS, "1.5"), "the repair breaks another test"),
        (unrepaired, "the base lacks the code, and no repair was given"),
    ];
    for (offer, expected) in cases {
        assert_eq!(ruling(&review(offer, 0)), format!("Advice its proof did not reproduce: {expected}"));
    }
}

#[test]
fn a_proof_in_a_language_with_no_known_runner_counts_through_tap() {
    let content =
        "echo 1..1\nif [ \"$(sh new.sh)\" = 0 ]; then echo ok 1 - nothing; else echo not ok 1 - nothing; exit 1; fi\n";
    let repair = json!({"old": "sum=\nfor", "new": "sum=0\nfor", "suite": "for test in tests/*.sh; do sh $test; done"});
    let offer =
        json!({"test": {"path": "tests/new.sh", "content": content, "command": "sh tests/new.sh", "repair": repair}});
    let server = ModelServer::start(except(vec![claim(json!({"file": "new.sh"}))], "prove", Say::json(offer)));
    let repo = project(&server, "anthropic", "role: description", WORKSPACE);
    repo.write("total.sh", SOUND).write("new.sh", BROKEN).commit();
    assert_eq!(repo.review("", 1)["findings"][0]["replacement"], "sum=0");
}
