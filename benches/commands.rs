//! Each command that needs no cluster, on an input and on one a hundred times its size. Models are scripted.

#[path = "../tests/support/mod.rs"]
mod helpers;
mod support;

use std::process::ExitCode;

use helpers::model::{ModelServer, Say};
use helpers::program::{BLOCKER, reviewrun};
use helpers::repo::Repo;
use helpers::reviewer::{reviewer, stage};
use serde_json::json;
use support::{best_of, goals, measure, record, scratch};

const SIZES: [usize; 2] = [4, 400];
const ROUNDS: usize = 10;

/// The command's name and its arguments, in an order in which each can follow the last.
const COMMANDS: [(&str, &str); 16] = [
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
    repo
}

fn main() -> ExitCode {
    let changes = json!([{"file": "src/0.js", "what": "It is new."}]);
    let answer = json!({"title": "T", "summary": "S", "changes": changes, "tests": "None.", "decision": "build", "reasons": ["R"]});
    let model = ModelServer::start(move |request| match stage(request).as_str() {
        "describe" | "triage" => Say::json(answer.clone()),
        _ => reviewer(request, &[]),
    });
    let [small, large] = SIZES.map(project);
    let time = |repo: &Repo, name: &str, arguments: &str| {
        let mut command = reviewrun(repo.path(), arguments);
        command.envs(model.variables().into_iter().filter(|_| ["reviewAgent", "describe", "triage"].contains(&name)));
        // Any verdict will do, but no error.
        let codes = &[0, 1, 3, 4];
        best_of(3, || {
            measure(command.stderr(std::process::Stdio::null()), &scratch("bench-commands").join("output"), codes)
        })
        .seconds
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
