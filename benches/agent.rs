//! What later rounds cost in model calls and prompt bytes, against a scripted model.

#[path = "../tests/support/mod.rs"]
mod helpers;
mod support;

use std::process::ExitCode;

use helpers::model::ModelServer;
use helpers::repo::Repo;
use helpers::reviewer::{BROKEN, REPAIRED, SOUND, answer, claim, except};
use serde_json::json;
use support::{goals, record};

const FILES: usize = 20;
const LINES: usize = 50;

fn main() -> ExitCode {
    let server = ModelServer::start(except(vec![claim(json!({}))], "answer", answer("fixed")));
    let repo = Repo::new();
    let policy = format!("reviewers: [{{name: bugs, agent: {{model: {}}}}}]", server.model("anthropic"));
    repo.write(".reviewrun.yaml", policy).write("total.sh", SOUND).branch_off("work");
    let body =
        |file: usize| (0..LINES).map(|line| format!("echo \"step {line} of part {file}: $sum\"\n")).collect::<String>();
    (1..FILES).for_each(|file| _ = repo.write(format!("part{file}.sh"), body(file)));
    repo.write("total.sh", format!("{BROKEN}{}", body(0))).commit();
    let round = |code| {
        repo.review("", code);
        let requests = server.take_requests();
        (requests.len() as f64, requests.iter().map(|request| request.body.to_string().len() as f64).sum::<f64>())
    };
    let (first_calls, first_bytes) = round(1);

    repo.switch("main").write("elsewhere.txt", "News.\n").commit();
    repo.switch("work").git(&["rebase", "--quiet", "main"]);
    let (rebase_calls, _) = round(1);

    repo.write("total.sh", format!("{REPAIRED}{}", body(0))).commit();
    let (repair_calls, repair_bytes) = round(0);

    record(&[
        ("agent_first_round_calls", first_calls),
        ("agent_first_round_prompt_bytes", first_bytes),
        ("agent_rebase_calls", rebase_calls),
        ("agent_repair_calls", repair_calls),
        ("agent_repair_prompt_bytes", repair_bytes),
        ("agent_repair_share_of_first_round", repair_bytes / first_bytes),
    ]);
    goals(&[
        ("a rebase that changes nothing costs no model call", rebase_calls == 0.0),
        (
            "a one-file repair of 20 files costs at most a quarter of the prompt bytes",
            repair_bytes <= first_bytes / 4.0,
        ),
    ])
}
