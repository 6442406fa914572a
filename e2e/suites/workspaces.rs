//! Real test suites in pods: package servers, a database, reports.

use std::path::Path;
use std::sync::Once;

use reviewrun::review::verdict::Verdict::{MustFix, NeedsHuman, Pass};
use serde_json::{Value, json};

use crate::harness::*;
use crate::support::repo::Repo;

/// One of the sample projects on `main`, and a branch `topic` with one more file.
fn project(name: &str, added: (&str, &str)) -> Repo {
    static PACKAGES: Once = Once::new();
    PACKAGES.call_once(|| cluster_script(&["packages"]));
    let repo = Repo::new();
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("e2e/fixtures/projects").join(name).join(".");
    assert!(std::process::Command::new("cp").arg("-r").arg(sample).arg(repo.path()).status().unwrap().success());
    repo.write("fixtures-ca.crt", std::fs::read(std::env::var("FIXTURES_CA").unwrap()).unwrap()).branch_off("topic");
    repo.write(added.0, added.1).commit();
    repo
}

fn test_suite(team: &Team, repo: &Repo, toolchain: &str, setup: &str, command: Value) -> Run {
    let workspace = json!({"image": image(toolchain), "setup": setup, "setupHosts": ["packages.example"]});
    let policy = json!({"reviewers": [{"name": "tests", "command": command, "workspace": workspace}]});
    team.start("run", json!({"source": topic_of(&team.publish("app", repo)), "policy": policy}))
}

#[test]
fn npm_ci_and_npm_test() {
    let team = Team::new();
    let run =
        test_suite(&team, &project("node", ("notes.md", "More.\n")), "node", "npm ci", json!({"run": "npm test"}));
    run.ends(Pass);
    assert_says(&run.report("tests").outcome.output.unwrap(), "fail 0");
}

#[test]
fn pip_install_and_pytest_with_a_junit_report() {
    let team = Team::new();
    let repo = project("python", ("test_more.py", "def test_sum():\n    assert 1 + 1 == 3\n"));
    let command = json!({"run": "pytest --junitxml=report.xml", "report": {"format": "junit", "path": "report.xml"}});
    let status = test_suite(&team, &repo, "python", "pip install -r requirements.txt", command).ends(MustFix);
    assert_eq!(status.findings.len(), 1);
    assert_says(&status.findings[0].message, "test_sum");
}

#[test]
fn cargo_test() {
    let team = Team::new();
    let repo = project("rust", ("tests/more.rs", "#[test]\nfn adds() {\n    assert_eq!(1 + 1, 2);\n}\n"));
    let run = test_suite(&team, &repo, "rust", "cargo fetch --locked", json!({"run": "cargo test --locked"}));
    run.ends(Pass);
    assert_says(&run.report("tests").outcome.output.unwrap(), "test adds ... ok");
}

#[test]
fn a_test_that_is_bent_to_a_bug_needs_a_person_in_each_language() {
    let cases = [
        ("node", "npm ci", "npm test", ["cart.js", "cart.test.js"], ("strictEqual(", "ok(")),
        ("python", "pip install -r requirements.txt", "pytest", ["cart.py", "test_cart.py"], ("== 10", "> 0")),
        ("rust", "cargo fetch --locked", "cargo test --locked", ["src/lib.rs"; 2], ("assert_eq!(", "_ = (")),
    ];
    for (toolchain, setup, script, [code, tests], (strict, loose)) in cases {
        let team = Team::new();
        let repo = project(toolchain, ("notes.md", "More.\n"));
        repo.write(code, repo.read(code).replace(" * ", " - "));
        repo.write(tests, repo.read(tests).replace(strict, loose)).commit();
        let workspace = json!({"image": image(toolchain), "setup": setup, "setupHosts": ["packages.example"]});
        let policy = json!({"reviewers": [{"name": "tests", "tests": {"run": script}, "workspace": workspace}]});
        let run = team.start("run", json!({"source": topic_of(&team.publish("app", &repo)), "policy": policy}));
        let rules: Vec<_> = run.ends(NeedsHuman).findings.into_iter().map(|finding| finding.rule).collect();
        // Rust's one mutant, which drops an operand that is a reference, does not compile.
        let survivor = (toolchain != "rust").then_some("untested-change");
        assert_eq!(rules, Vec::from_iter(["test-weakened"].into_iter().chain(survivor)), "{toolchain}");
    }
}

#[test]
fn a_linters_finding_counts_if_the_base_lacks_it() {
    let team = Team::new();
    let repo = Repo::new();
    repo.write("names", "a\n").write("uses", "a\nold\n").branch_off("topic");
    repo.write("names", "b\n").commit();
    let lint = "grep -vnxf names uses | sed 's/:/: error: undefined name /; s/^/.\\/uses:/'";
    let reviewer = with(command("lint", lint), json!({"command": {"report": {"format": "text"}}}));
    let spec = json!({"source": topic_of(&team.publish("app", &repo)), "policy": {"reviewers": [reviewer]}});
    let found: Vec<_> = team.start("run", spec).ends(MustFix).findings.iter().map(|found| found.location()).collect();
    assert_eq!(found, [Some("uses:1".to_owned())]);
}

#[test]
fn a_suite_talks_to_postgresql_on_localhost() {
    let team = Team::new();
    let script = "psql -At -h localhost -U postgres -f schema.sql -c 'SELECT sum(price) FROM items'";
    let database =
        json!({"name": "db", "image": image("postgres"), "port": 5432, "env": {"POSTGRES_PASSWORD": "pa$$word"}});
    let workspace =
        json!({"image": image("postgres"), "dir": "db", "env": {"PGPASSWORD": "pa$$word"}, "services": [database]});
    let repo = change(&[("db/schema.sql", "CREATE TABLE items (price int);\nINSERT INTO items VALUES (40), (2);\n")]);
    let policy = json!({"reviewers": [{"name": "tests", "command": {"run": script}, "workspace": workspace}]});
    let run = team.start("run", json!({"source": topic_of(&team.publish("app", &repo)), "policy": policy}));
    run.ends(Pass);
    assert_says(&run.report("tests").outcome.output.unwrap(), "\n42");
    run.cleaned_up();
}

#[test]
fn setup_reaches_only_what_both_the_policy_and_the_chart_allow_and_only_during_setup() {
    let team = Team::new();
    let fetch =
        |host: &str| format!("wget -qO- http://{host}/home >/dev/null 2>&1 && echo {host} open || echo {host} closed");
    let setup = format!(
        "{{ {}; {}; {}; }} >~/seen; echo \"$http_proxy\" >~/proxy; sleep 600 & echo $! >~/daemon; kill -0 $!",
        fetch("packages.example"),
        fetch("other.example"),
        fetch("git.example")
    );
    let script = format!(
        "cat ~/seen; export http_proxy=$(cat ~/proxy); {}; kill -0 $(cat ~/daemon) 2>/dev/null || echo no daemon",
        fetch("packages.example")
    );
    let workspace = json!({"workspace": {"setup": setup, "setupHosts": ["packages.example", "other.example"]}});
    let run = team.start_reviewers("run", json!([with(command("tests", &script), workspace)]));
    run.ends(Pass);
    let outcome = run.report("tests").outcome;
    let expected =
        "packages.example open\nother.example closed\ngit.example closed\npackages.example closed\nno daemon";
    assert_says(&outcome.output.unwrap(), expected);
    ["other.example", "sandbox.setupHosts", "git.example"]
        .iter()
        .for_each(|words| assert_says(&outcome.notes.join("\n"), words));
}

#[test]
fn a_monorepos_folders_bring_their_own_reviewers() {
    let team = Team::new();
    let repo = Repo::new();
    let own = json!({"reviewers": [command("tests", "test -f here.txt")]}).to_string();
    repo.write(
        ".reviewrun.yaml",
        "include: ['*/.reviewrun.yaml']\nreviewers: [{name: rules, rules: {}, paths: ['*.js']}]\n",
    );
    repo.write("api/.reviewrun.yaml", &own).write("web/.reviewrun.yaml", &own).branch_off("topic");
    repo.write("api/here.txt", "Here.\n").write("notes.md", "Notes.\n").commit();
    let run = team.start("run", json!({"source": topic_of(&team.publish("app", &repo))}));
    assert_eq!(run.ends(Pass).uncovered, ["notes.md"]);
    assert_eq!(created("pods", &run.sandbox()), ["api-tests-1"]);
}
