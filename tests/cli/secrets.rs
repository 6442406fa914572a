//! Secrets are found where people put them, and a known one gets out nowhere.

#[path = "../../benches/secrets/set.rs"]
mod set;

use std::collections::BTreeSet;
use std::path::Path;

use reviewrun::review::mask::{mask, provider};
use serde_json::json;

use crate::support::model::{ModelServer, Say};
use crate::support::repo::Repo;
use crate::support::reviewer::{reviewer, stage};

fn made_up(seed: u64) -> String {
    set::Maker::new(seed).matching("([a-z][A-Z][1-9]){7}")
}

#[track_caller]
fn assert_hidden(secret: &str, text: &str) {
    let shown = (0..=secret.len() - 9).find(|&start| text.contains(&secret[start..start + 9]));
    assert!(shown.is_none(), "{secret} is in:\n{text}");
}

fn all_text_in(folder: &Path) -> String {
    let files = ignore::WalkBuilder::new(folder).standard_filters(false).build().map(Result::unwrap);
    files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).collect()
}

fn all_sent_to(server: &ModelServer) -> String {
    let requests = server.take_requests();
    assert!(!requests.is_empty(), "the model was not called");
    requests.iter().map(|request| request.body.to_string()).collect()
}

#[test]
fn everyday_secrets_are_reported_and_their_lookalikes_are_not() {
    let mut maker = set::Maker::new(1);
    let mut samples = maker.cases(include_str!("../../benches/secrets/tuning.txt"));
    samples.extend(maker.providers());
    let repo = Repo::with_policy("");
    set::write(repo.path(), &samples);
    let reported = set::reported(&repo.review("", 1));
    let wrong = samples.iter().filter(|sample| reported.contains(&sample.path) != sample.has_secret);
    let wrong: BTreeSet<_> = wrong.map(|sample| sample.path.split_once('/').unwrap().1).collect();
    // The rule's known limits: a form field's name that looks like a password, and places that say too little.
    let known = ["Login.java", "haproxy.cfg", "keepalived.conf", "rclone.conf", "store.go", "sys.config", "users.csv"];
    assert_eq!(wrong, known.into());
}

#[test]
fn every_format_of_over_100_providers_is_hidden_whole() {
    let mut maker = set::Maker::new(2);
    for format in provider::formats() {
        let secret = maker.matching(&format.pattern());
        assert_eq!(mask(&format!("got {secret} back")), "got ******** back", "{secret}");
    }
    assert!(provider::formats().iter().map(|format| format.what).collect::<BTreeSet<_>>().len() > 100);
}

#[test]
fn no_reviewer_lets_out_a_secret_from_any_file_or_variable() {
    let [added, removed, untouched, variable] = [1, 2, 3, 4].map(made_up);
    let server = ModelServer::start(|request| match (stage(request).as_str(), request.turn()) {
        ("find", 0) => Say::Tool("read", json!({"path": "app/users.txt"})),
        ("find", 1) => Say::Tool("search", json!({"pattern": "ada"})),
        _ => reviewer(request, &[]),
    });
    let script = "cat app/users.txt | tee seen.txt; base64 -w0 app/users.txt; echo; echo got $SHOP_TOKEN; exit 1";
    let repo = Repo::new();
    let policy = format!(
        "reviewers:
          - {{name: rules, rules: {{}}, paths: [app]}}
          - {{name: bugs, agent: {{model: {}}}, paths: [app]}}
          - name: tests
            paths: [app]
            command: {{run: {}}}
            artifacts: [seen.txt]
            workspace: {{env: {{SHOP_TOKEN: {variable}}}}}",
        server.model("openai"),
        json!(script),
    );
    repo.write(".reviewrun.yaml", policy).write("ops/old.py", format!("TOKEN = '{removed}'\n"));
    repo.write(".env", format!("DB_PASSWORD={untouched}\n")).branch_off("work");
    repo.remove("ops/old.py").write("ops/new.py", format!("PASSWORD = (\n  '{added}'\n)\n"));
    repo.write("app/users.txt", format!("ada {added} {removed} {untouched}\n"));
    repo.write("app/main.js", format!("console.log('{added}', '{removed}');\n")).commit();

    let ran = repo.run_with(&server, "review --format json --artifacts ../kept").expect(1, &["got ********"]);
    let kept = all_text_in(&repo.path().join("../kept"));
    let sent = all_sent_to(&server);
    assert!(kept.contains("ada ******** ******** ********") && sent.contains("1 ada ******** ******** ********"));
    for text in [ran.out, ran.err, kept, sent, all_text_in(&repo.path().join(".git/reviewrun"))] {
        [&added, &removed, &untouched, &variable].into_iter().for_each(|secret| assert_hidden(secret, &text));
    }
}

#[test]
fn a_line_from_the_middle_of_a_key_is_hidden_in_the_diff_and_in_the_history() {
    let mut maker = set::Maker::new(5);
    let lines: Vec<_> = (0..22).map(|_| maker.matching("[A-Za-z0-9]{64}")).collect();
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} PRIVATE KEY-----"));
    let key =
        |middle: &str| format!("{begin}\n{}\n{middle}\n{}\n{end}\n", lines[..10].join("\n"), lines[10..20].join("\n"));
    let server = ModelServer::start(|request| match (stage(request).as_str(), request.turn()) {
        ("find", 0) => Say::Tool("log", json!({"path": "old.txt"})),
        _ => reviewer(request, &[]),
    });
    let repo = Repo::new();
    repo.write("old.txt", key(&lines[20])).commit();
    repo.write("old.txt", key("")).write("new.txt", key("")).branch_off("work").write("new.txt", key(&lines[21]));
    repo.run_with(&server, "review --model openai:m");
    let sent = all_sent_to(&server);
    assert!(sent.contains("+********") && sent.contains("-********"), "{sent}");
    lines.iter().for_each(|line| assert_hidden(line, &sent));
}

#[test]
fn no_helper_sends_or_prints_a_secret_of_the_change() {
    let secret = made_up(6);
    let repo = Repo::with_policy("");
    repo.write("conf.py", format!("API_TOKEN = (\n  '{secret}'\n)\n"));
    repo.write("app.py", format!("def login():\n    check('{secret}')\n")).commit();
    repo.write("../request.txt", format!("Let {secret} log in."));
    let trace = "Traceback (most recent call last):\n  File \"app.py\", line 2, in login\n    check()";
    repo.write("../error.log", format!("{trace}\nValueError: {secret} is refused\n"));
    let commands = [
        "describe",
        "fix --max-rounds 1",
        "test-gen",
        "triage ../request.txt",
        "investigate ../error.log --suite true",
    ];
    for command in commands {
        let server = ModelServer::start(|request| match request.turn() {
            0 => Say::Tool("read", json!({"path": "app.py"})),
            _ => Say::Status(400),
        });
        let ran = repo.run_with(&server, command);
        let sent = all_sent_to(&server);
        assert!(sent.contains("2     check('********')"), "{command}: {sent}");
        assert_hidden(&secret, &format!("{sent}{}{}", ran.out, ran.err));
    }
}

#[test]
fn an_agent_cli_cannot_send_a_known_secret_to_its_model() {
    let secret = made_up(7);
    let server = ModelServer::start(|_| Say::json(json!({})));
    let script = r#"import json, os, urllib.request
said = "I read " + open(".env.local").read().split("=")[1]
body = json.dumps({"messages": [{"role": "user", "content": said}]}).encode()
urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
print('{"findings": []}')
"#;
    let command = format!("{{run: python3 agent.py, model: {}}}", server.model("openai"));
    let repo = Repo::with_policy(&format!("reviewers: [{{name: agent, command: {command}}}]"));
    repo.write("agent.py", script).write(".env.local", format!("DB_PASSWORD={secret}\n"));
    repo.run_with(&server, "review").expect(0, &[]);
    assert!(all_sent_to(&server).contains("I read ********"));
}
