//! Each command that needs no cluster, on an input and on one a hundred times its size. Models are scripted.

#[path = "../tests/support/mod.rs"]
mod helpers;
mod support;

use std::process::{Command, ExitCode, Stdio};

use helpers::model::{ModelServer, Say};
use helpers::program::{BLOCKER, reviewrun};
use helpers::repo::Repo;
use helpers::reviewer::{reviewer, stage};
use serde_json::{Map, Value, json};
use support::{best_of, goals, measure, record, scratch};

const SIZES: [usize; 2] = [4, 400];
const ROUNDS: usize = 10;
const NEW_TEST: &str = "tests/new.sh";

/// The command's name and its arguments, in an order in which each can follow the last.
const COMMANDS: [(&str, &str); 22] = [
    ("review", "review --fresh --only rules"),
    ("reviewReused", "review --only rules"),
    ("reviewSarif", "review --only rules --format sarif"),
    ("reviewMarkdown", "review --only rules --format markdown"),
    ("reviewDiff", "review --diff ../change.patch --only rules"),
    ("reviewCommand", "review --fresh --only tests"),
    ("reviewArtifacts", "review --only tests --artifacts ../kept"),
    ("status", "status"),
    ("explain", "explain"),
    ("stats", "stats"),
    ("validate", "validate"),
    ("fix", "fix --only rules --with true"),
    ("investigate", "investigate ../crash.log"),
    ("describe", "describe"),
    ("triage", "triage ../request.txt"),
    ("reviewAgent", "review --fresh --role description"),
    ("eval", "eval ../cases.yaml"),
    ("testGen", "test-gen"),
    ("hookInstall", "hook install"),
    ("hookPrePush", "hook pre-push"),
    ("waive", "waive FINDING --reason Accepted"),
    ("init", "init --no-trial"),
];

/// A change of that many files, each with a blocker and ten warnings, that has been through some rounds.
fn project(files: usize) -> Repo {
    let tests = "{name: tests, command: {run: 'cat src/*.js'}, artifacts: [src]}";
    let repo = Repo::with_policy(&format!("reviewers: [{{name: rules, rules: {{}}}}, {tests}]"));
    let code = |file: usize| (0..10).map(|line| format!("console.log({file}, {line});\n")).collect::<String>();
    (0..files).for_each(|file| _ = repo.write(format!("src/{file}.js"), format!("{BLOCKER}{}", code(file))));
    for round in 0..ROUNDS {
        repo.write("round.txt", round.to_string()).commit();
        repo.review("--only rules", 1);
    }
    let trace = "TypeError: Cannot read properties of undefined\n    at start (/srv/app/src/0.js:3:1)\n";
    repo.write("../crash.log", "GET /tickets 200 in 12 ms\n".repeat(files * 1000) + trace);
    repo.write("../change.patch", repo.git(&["diff", "main"]) + "\n").write("../request.txt", "Add a search.\n");
    let head: Map<_, _> = (0..files).map(|file| (format!("{file}.js"), code(file).into())).collect();
    repo.write("../cases.yaml", json!([{"name": "case", "base": {}, "head": head, "bugs": []}]).to_string());
    let locked = (0..files * 10).map(|number| json!({"resolved": format!("https://npm.example/{number}.tgz")}));
    repo.write("../package-lock.json", format!("{:#}", Value::from_iter(locked)));
    repo
}

/// The command, with what it needs, and without what its last run left.
fn prepare(repo: &Repo, model: &ModelServer, name: &str, arguments: &str) -> Command {
    let finding = || repo.review("--only rules", 1)["findings"][0]["id"].to_string();
    let arguments = if name == "waive" { arguments.replace("FINDING", &finding()) } else { arguments.to_owned() };
    let mut command = reviewrun(repo.path(), &arguments);
    let remove = |path: &str| _ = std::fs::remove_file(repo.path().join(path));
    remove(NEW_TEST);
    match name {
        "reviewAgent" | "describe" | "triage" | "eval" | "testGen" => _ = command.envs(model.variables()),
        "hookInstall" => remove(".git/hooks/pre-push"),
        "hookPrePush" => _ = command.env("PRE_COMMIT_LOCAL_BRANCH", "refs/heads/work"),
        "init" => {
            remove(".reviewrun.yaml");
            repo.write("package.json", r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest": "29"}}"#);
            repo.write("package-lock.json", repo.read("../package-lock.json"));
            command.env("npm_config_update_notifier", "false");
        }
        _ => {}
    }
    command.stderr(Stdio::null());
    command
}

fn main() -> ExitCode {
    let changes = json!([{"file": "src/0.js", "what": "It is new."}]);
    let answer = json!({"title": "T", "summary": "S", "changes": changes, "tests": "None.", "decision": "build", "reasons": ["R"]});
    let test = json!({"path": NEW_TEST, "content": "test -e src/0.js\n", "command": format!("sh {NEW_TEST}")});
    let model = ModelServer::start(move |request| match stage(request).as_str() {
        "describe" | "triage" => Say::json(answer.clone()),
        "test-gen" if request.turn() == 0 => Say::Tool("test", test.clone()),
        "test-gen" => Say::json(json!({"suspicions": []})),
        _ => reviewer(request, &[]),
    });
    let [small, large] = SIZES.map(project);
    let time = |repo: &Repo, name: &str, arguments: &str| {
        // Any verdict will do, but no error.
        let (output, codes) = (scratch("bench-commands").join("output"), &[0, 1, 3, 4]);
        best_of(3, || measure(&mut prepare(repo, &model, name, arguments), &output, codes)).seconds
    };
    let mut steepest: f64 = 0.0;
    for (name, arguments) in COMMANDS {
        let [on_small, on_large] = [&small, &large].map(|repo| time(repo, name, arguments));
        record(&[(&format!("{name}SmallSeconds"), on_small), (&format!("{name}LargeSeconds"), on_large)]);
        steepest = steepest.max(on_large / on_small);
    }
    record(&[("steepestCommandLargeOverSmall", steepest)]);
    goals(&[("no command grows faster than its input", steepest <= (SIZES[1] / SIZES[0]) as f64)])
}
