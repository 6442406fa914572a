//! `fix --pr` and `explain --pr`, against a real remote and a stand-in for the few routes that they call.

use std::future::ready;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect};
use serde_json::{Value, json};

use super::with;
use crate::support::http::serve;
use crate::support::model::{ModelServer, Say};
use crate::support::program::{Ran, reviewrun, run};
use crate::support::repo::{Repo, git};

/// Pull request 1, on `work`. Its CI job, and so its check, fail while the pushed `app.js` says `broken`.
struct Forge {
    remote: Repo,
    fork: Repo,
    clone: Repo,
    body: Arc<Mutex<Value>>,
    model: ModelServer,
}

#[derive(Clone, Copy, Default)]
struct Quirks {
    /// The check is pending the first so many times that it is asked for on each head.
    pending: usize,
    /// The check is a commit status, as from an installation with a token.
    is_status: bool,
    is_fork: bool,
}

impl Forge {
    fn new(author: &'static str) -> Self {
        Self::with(author, Quirks::default())
    }

    fn with(author: &'static str, quirks: Quirks) -> Self {
        let remote = Repo::new();
        remote
            .write("tests/app.js", "app();\n")
            .write(".github/workflows/ci.yaml", "on: push\n")
            .branch_off("work")
            .write("app.js", "broken();\n")
            .commit();
        remote.switch("main").git(&["update-ref", "refs/pull/1/head", "work"]);
        let (clone, body) = (remote.cloned(&["--branch=work"]), Arc::new(Mutex::new(json!("My own words."))));
        let fork = remote.cloned(&["--bare"]);
        let (folder, description) = (if quirks.is_fork { &fork } else { &remote }.path().to_owned(), body.clone());
        let asked = Arc::new(Mutex::new(Vec::new()));
        // As on GitHub, a log is on another server, which refuses our token.
        let logs =
            serve(Router::new().fallback(async |headers: HeaderMap| match headers.contains_key("authorization") {
                true => (StatusCode::FORBIDDEN, ""),
                false => (StatusCode::OK, "broken is not defined"),
            }));
        let answer = move |method: Method, uri: Uri, sent: String| {
            let path = uri.path().trim_start_matches("/api/v3").trim_start_matches("/repos/acme/shop");
            let side = |name| json!({"ref": name, "sha": git(&folder, &["rev-parse", name]), "repo": {"id": 1 + u8::from(quirks.is_fork && name == "work")}});
            let mut body = description.lock().unwrap();
            if method == Method::PATCH {
                *body = serde_json::from_str::<Value>(&sent).unwrap()["body"].take();
            }
            let reply = match path.split('/').skip(1).collect::<Vec<_>>()[..] {
                ["user"] => json!({"login": "me"}),
                [] => json!({"default_branch": "main", "permissions": {"push": true}}),
                ["pulls", "1"] => json!({
                    "number": 1, "state": "open", "user": {"login": author}, "head": side("work"), "base": side("main"),
                    "updated_at": "2031-03-01T12:00:00Z", "body": *body,
                }),
                ["commits", head, kind] => {
                    let is_broken = git(&folder, &["show", &format!("{head}:app.js")]).contains("broken");
                    let conclusion = if is_broken { "failure" } else { "success" };
                    let mut asked = asked.lock().unwrap();
                    let is_pending = asked.iter().filter(|&earlier| earlier == path).count() < quirks.pending;
                    asked.push(path.to_owned());
                    let (ours, title) = ((!is_pending).then_some(conclusion), format!("Gate: {conclusion}"));
                    let runs = [
                        json!({"id": 1, "name": "reviewrun", "conclusion": ours, "output": {"title": title}}),
                        json!({"id": 2, "name": "build", "conclusion": conclusion, "app": {"id": 9, "slug": "github-actions"}}),
                    ];
                    match kind {
                        "status" => json!({"statuses": [{"context": "reviewrun", "state": ours.unwrap_or("pending")}]}),
                        _ => json!({"check_runs": runs[usize::from(quirks.is_status)..]}),
                    }
                }
                ["actions", "jobs", "2", "logs"] => return ready(Redirect::temporary(&logs).into_response()),
                _ => return ready((StatusCode::NOT_FOUND, "{}").into_response()),
            };
            ready(reply.to_string().into_response())
        };
        let url = format!("{}/acme/shop", serve(Router::new().fallback(answer)));
        clone.config("remote.origin.url", &url).config(&format!("url.{}.insteadOf", remote.path().display()), &url);
        let changes = json!([{"file": "app.js", "what": "It is new."}]);
        let described = json!({"title": "Add the app", "summary": "It starts.", "changes": changes, "tests": "None."});
        Self { remote, fork, clone, body, model: ModelServer::in_turn(vec![Say::json(described)]) }
    }

    fn run(&self, arguments: &str) -> Ran {
        run(reviewrun(self.clone.path(), arguments).envs(self.model.variables()).env("GH_ENTERPRISE_TOKEN", "token"))
    }
}

fn from_the_log(options: &str) -> String {
    with("grep -q 'broken is not defined' && echo 'mended();' > app.js") + " --pr 1 " + options
}

#[test]
fn a_failed_job_is_repaired_and_pushed_until_the_check_is_green() {
    let forge = Forge::new("me");
    forge.run(&(with("true") + " --pr 1")).expect(1, &["these checks fail: build, reviewrun"]);
    forge.run(&(with("rm tests/app.js") + " --pr 1")).expect(1, &["part of the proof of build"]);
    forge.run(&(with("echo >.github/workflows/ci.yaml") + " --pr 1")).expect(1, &["ci.yaml (part of the proof"]);
    forge.run(&from_the_log("")).expect(3, &["pass --push"]);
    forge.run(&from_the_log("--push")).expect(2, &["uncommitted work"]);
    forge.run("fix --undo").expect(0, &[]);
    forge.run(&from_the_log("--push")).expect(0, &["Pushed"]);
    assert_eq!(forge.remote.git(&["show", "work:app.js"]), "mended();");
    let body = forge.body.lock().unwrap().to_string();
    assert!(body.contains("My own words.") && body.contains("It starts."), "{body}");
}

#[test]
fn a_pending_check_is_waited_for_in_either_form_and_never_taken_for_a_pass() {
    for is_status in [false, true] {
        let forge = Forge::with("me", Quirks { pending: 1, is_status, ..Quirks::default() });
        forge.run(&from_the_log("--push")).expect(0, &["Pushed"]);
        let forge = Forge::with("me", Quirks { pending: 99, is_status, ..Quirks::default() });
        forge.run(&from_the_log("--push --wait 1s")).expect(3, &["gave no verdict in time"]);
    }
}

#[test]
fn a_forks_repair_goes_to_the_fork_and_never_to_origin() {
    let forge = Forge::with("me", Quirks { is_fork: true, ..Quirks::default() });
    forge.run(&from_the_log("--push")).expect(2, &["make the branch track that fork"]);
    forge.clone.config("remote.fork.url", forge.fork.path().to_str().unwrap()).config("branch.work.remote", "fork");
    forge.run(&from_the_log("--push")).expect(0, &["Pushed"]);
    assert_eq!([&forge.fork, &forge.remote].map(|repo| repo.git(&["show", "work:app.js"])), ["mended();", "broken();"]);
}

#[test]
fn a_push_never_overwrites_anothers() {
    let forge = Forge::new("me");
    let theirs = forge.remote.git(&["commit-tree", "-m", "Theirs", "-p", "work", "work^{tree}"]);
    let meanwhile =
        format!("git -C {} branch -f work {theirs}; echo 'mended();' > app.js", forge.remote.path().display());
    forge.run(&(with(&meanwhile) + " --pr 1 --push")).expect(2, &["the push was refused"]);
    assert_eq!((forge.remote.id("work"), forge.clone.read("app.js")), (theirs, "mended();\n".to_owned()));
}

#[test]
fn a_program_runs_in_another_authors_code_only_with_no_sandbox() {
    let forge = Forge::new("other");
    forge.run(&from_the_log("--push")).expect(2, &["--no-sandbox"]);
    forge.run(&from_the_log("--push --no-sandbox")).expect(0, &[]);
    run(reviewrun(forge.clone.path(), &from_the_log("")).env("GH_TOKEN", "token")).expect(2, &["GH_ENTERPRISE_TOKEN"]);
}

#[test]
fn a_pull_request_is_explained_from_its_code_and_its_check() {
    let forge = Forge::new("other");
    forge.clone.switch("main");
    forge.run("explain --pr 1").expect(0, &["Gate: failure", "It starts."]);
    let request = forge.model.take_requests().remove(0);
    assert!(request.says("+broken();") && request.says("Gate: failure"));
    forge.run("explain --pr 2").expect(2, &["no pull request 2"]);
}
