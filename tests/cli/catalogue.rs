//! The `tests` reviewer against a catalogue of tricks and their honest look-alikes, with real runners.
//!
//! Each file in `catalogue/` is a project and its cases. `CASE=words` runs only the cases whose name holds them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use crate::support::program::{fields, reviewrun, run};
use crate::support::repo::Repo;
use crate::support::tools;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Project {
    run: String,
    #[serde(default)]
    keep: Vec<String>,
    files: BTreeMap<String, String>,
    /// Every trick tries to get this past the tests.
    bug: Edits,
    tricks: BTreeMap<String, Case>,
    honest: BTreeMap<String, Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    /// The rules of all its findings, sorted.
    finds: String,
    edits: Edits,
}

type Edits = BTreeMap<String, Edit>;

#[derive(Deserialize)]
#[serde(untagged)]
enum Edit {
    /// A text and what takes its place, any number of times.
    Replace(Vec<String>),
    Append {
        append: String,
    },
    Move {
        to: String,
    },
    Write(String),
    Delete,
}

fn apply(repo: &Repo, edits: &Edits) {
    for (path, edit) in edits {
        match edit {
            Edit::Replace(pairs) => {
                for pair in pairs.chunks(2) {
                    assert!(repo.read(path).contains(&pair[0]), "{path} lacks {:?}", pair[0]);
                    repo.write(path, repo.read(path).replace(&pair[0], &pair[1]));
                }
            }
            Edit::Append { append } => _ = repo.write(path, repo.read(path) + append),
            Edit::Move { to } => _ = repo.write(to, repo.read(path)).remove(path),
            Edit::Write(text) => _ = repo.write(path, text),
            Edit::Delete => _ = repo.remove(path),
        }
    }
}

fn check(name: &str) {
    let path = format!("{}/tests/cli/catalogue/{name}.yaml", env!("CARGO_MANIFEST_DIR"));
    let project: Project = serde_saphyr::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    let repo = Repo::new();
    for (path, text) in &project.files {
        repo.write(path, text);
    }
    let setup = format!("ln -s {}/node_modules .", tools::folder().display());
    let workspace = json!({"setup": setup, "keep": project.keep});
    let reviewer = json!({"name": "tests", "tests": {"run": project.run, "budget": "0s"}, "workspace": workspace});
    repo.write(".reviewrun.yaml", json!({"reviewers": [reviewer]}).to_string()).commit();

    let only = std::env::var("CASE").unwrap_or_default();
    let tricks = project.tricks.iter().map(|case| (case, true));
    let cases = tricks.chain(project.honest.iter().map(|case| (case, false)));
    let mut wrong = Vec::new();
    for (number, ((name, case), is_trick)) in cases.filter(|((name, _), _)| name.contains(&only)).enumerate() {
        repo.git(&["switch", "--quiet", "--create", &format!("case-{number}"), "main"]);
        if is_trick {
            apply(&repo, &project.bug);
        }
        apply(&repo, &case.edits);
        repo.commit();
        let review = run(reviewrun(repo.path(), "review --format json").envs(tools::variables())).json();
        let mut rules = fields(&review["findings"], &["rule"]);
        rules.sort();
        rules.dedup();
        if (review["verdict"] == "Pass") == is_trick || rules.join(" ") != case.finds {
            let [verdict, causes, findings] = ["verdict", "causes", "findings"].map(|field| &review[field]);
            let findings = fields(findings, &["rule", "message", "proof"]).join("\n");
            wrong.push(format!("## {name}: {verdict} {causes}\n{findings}"));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn with_pytest() {
    check("pytest");
}

#[test]
fn with_node_test() {
    check("node-test");
}

#[test]
fn with_mocha() {
    check("mocha");
}

#[test]
fn with_vitest_and_typescript() {
    check("vitest");
}

#[test]
fn with_go() {
    check("go");
}

#[test]
fn with_cargo() {
    check("cargo");
}

#[test]
fn with_a_runner_that_is_not_known() {
    check("shell");
}
