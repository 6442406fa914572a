//! The manual: every YAML example, given to whatever reads it, and the walk-through.

use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use serde_json::{Value, json};

use crate::harness::*;
use crate::support::model::ModelServer;
use crate::support::repo::Repo;
use crate::support::reviewer::reviewer;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn examples() -> Vec<(PathBuf, String)> {
    let pages = std::fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.chain([Path::new(ROOT).join("README.md")]).filter(|path| path.extension().unwrap() == "md");
    let of_page = |page: PathBuf| {
        let text = std::fs::read_to_string(&page).unwrap();
        let events: Vec<_> = Parser::new(&text).collect();
        let blocks = events.windows(2).filter_map(|pair| match pair {
            [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), Event::Text(code)] => {
                ["yaml", "yml"].contains(&&**language).then(|| (page.clone(), code.to_string()))
            }
            _ => None,
        });
        blocks.collect::<Vec<_>>()
    };
    pages.flat_map(of_page).collect()
}

fn check(team: &Team, yaml: &str) -> Result<(), String> {
    let example: Value = serde_saphyr::from_str(yaml).map_err(|error| error.to_string())?;
    let values: Value = serde_saphyr::from_str(include_str!("../../../charts/reviewrun/values.yaml")).unwrap();
    let has = |key: &str| !example[key].is_null();
    let repo = Repo::with_policy("include: ['services/*/.reviewrun.yaml']");
    repo.write("services/a/.reviewrun.yaml", "reviewers: [{name: a, rules: {}}]");
    let run = |file: &str, content: &str, arguments: &str| {
        let ran = repo.write(file, content).run_with(&ModelServer::start(|request| reviewer(request, &[])), arguments);
        if ran.code == 0 { Ok(()) } else { Err(ran.err) }
    };
    // A fragment is tried in the place where it belongs.
    let in_reviewer = |part: Value| {
        let whole = with(json!({"name": "a", "command": {"run": "true"}}), part);
        run("p.yaml", &json!({"reviewers": [whole]}).to_string(), "validate p.yaml")
    };
    match yaml.lines().next().and_then(|line| line.strip_prefix("# ")).filter(|name| name.ends_with(".reviewrun.yaml"))
    {
        Some(file) => run(file, yaml, "validate"),
        None if has("apiVersion") => {
            let user = format!("--as={}", example["spec"]["by"].as_str().unwrap_or("admin"));
            let namespace = example["metadata"]["namespace"].as_str().unwrap_or(&team.namespace);
            try_apply(&example, &["--dry-run=server", "-n", namespace, &user, "--as-group=system:masters"]).map(drop)
        }
        None if has("reviewers") || has("gate") => run("p.yaml", yaml, "validate p.yaml"),
        None if has("workspace") || has("artifacts") => in_reviewer(example),
        None if has("tests") => in_reviewer(json!({"command": null, "tests": example["tests"]})),
        None if has("model") => {
            in_reviewer(json!({"command": null, "agent": with(json!({"roleText": "Find bugs."}), example)}))
        }
        // lefthook skips a command for a push whose files net to nothing, and never a script.
        None if has("pre-push") => example["pre-push"]["scripts"].as_object().map(drop).ok_or("no script".to_owned()),
        None if has("run") => in_reviewer(json!({"command": example})),
        None if example[0]["bugs"].is_array() => run("set.yaml", yaml, "eval set.yaml"),
        None if example[0]["hooks"].is_array() => {
            let id = format!("id: {}\n", example[0]["hooks"][0]["id"].as_str().unwrap());
            include_str!("../../../.pre-commit-hooks.yaml").contains(&id).then_some(()).ok_or(id)
        }
        None if values.as_object().unwrap().keys().any(|key| has(key)) => {
            let file = repo.write("values.yaml", yaml).path().join("values.yaml");
            let said = helm(&["template", "charts/reviewrun", "--kube-version=1.34.0", "-f", file.to_str().unwrap()]);
            if said.code == 0 { Ok(()) } else { Err(said.stderr) }
        }
        None => Err("this test does not know what reads it".to_owned()),
    }
}

#[test]
fn every_yaml_example_is_accepted_by_its_reader() {
    let (team, examples) = (Team::new(), examples());
    assert!(examples.len() > 15);
    let refused: Vec<_> = examples.iter().filter_map(|(page, yaml)| Some((page, check(&team, yaml).err()?))).collect();
    assert!(refused.is_empty(), "{refused:#?}");
    let run = "{apiVersion: reviewrun.dev/v1alpha1, kind: ReviewRun, metadata: {name: a}, spec: {sorce: {}}}";
    for wrong in [run, "gate: {blockon: [critical]}", "workspace: {imag: a}", "storage: {type: disk}", "other: 1"] {
        assert!(check(&team, wrong).is_err(), "{wrong}");
    }
}

#[test]
fn the_walk_through_shows_what_its_commands_print() {
    // It keeps the tests that need the cluster alone from running meanwhile.
    let _team = Team::new();
    let mut script = std::process::Command::new(Path::new(ROOT).join("tests/walk-through"));
    let ran = script.arg("cluster").env("REVIEWRUN", env!("CARGO_BIN_EXE_reviewrun")).output().unwrap();
    assert!(ran.status.success(), "{}{}", String::from_utf8_lossy(&ran.stdout), String::from_utf8_lossy(&ran.stderr));
}
