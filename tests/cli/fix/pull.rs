//! `fix --pr` and `explain --pr`, against a real remote and a stand-in for the few routes that they call.

use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{Method, StatusCode, Uri};
use serde_json::{Value, json};

use super::with;
use crate::support::model::{ModelServer, Say};
use crate::support::program::{Ran, reviewrun, run};
use crate::support::repo::{Repo, git};

/// Pull request 1, on `work`. Its CI job, and so its check, fail while the pushed `app.js` says `broken`.
struct Forge {
    remote: Repo,
    clone: Repo,
    body: Arc<Mutex<Value>>,
    model: ModelServer,
}

impl Forge {
    fn new(author: &'static str) -> Self {
        let remote = Repo::new();
        remote.write("tests/app.js", "app();\n").branch_off("work").write("app.js", "broken();\n").commit();
        remote.switch("main").git(&["update-ref", "refs/pull/1/head", "work"]);
        let (clone, body) = (remote.cloned(&["--branch=work"]), Arc::new(Mutex::new(json!("My own words."))));
        let (folder, description) = (remote.path().to_owned(), body.clone());
        let answer = move |method: Method, uri: Uri, sent: String| {
            let path = uri.path().trim_start_matches("/api/v3").trim_start_matches("/repos/acme/shop");
            let side = |name| json!({"ref": name, "sha": git(&folder, &["rev-parse", name]), "repo": {"id": 1}});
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
                ["commits", head, "check-runs"] => {
                    let is_broken = git(&folder, &["show", &format!("{head}:app.js")]).contains("broken");
                    let conclusion = if is_broken { "failure" } else { "success" };
                    json!({"check_runs": [
                        {"id": 1, "name": "reviewrun", "conclusion": conclusion, "output": {"title": format!("Gate: {conclusion}")}},
                        {"id": 2, "name": "build", "conclusion": conclusion, "app": {"slug": "github-actions"}},
                    ]})
                }
                ["actions", "jobs", "2", "logs"] => json!("broken is not defined"),
                _ => return std::future::ready((StatusCode::NOT_FOUND, "{}".to_owned())),
            };
            std::future::ready((StatusCode::OK, reply.to_string()))
        };
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/acme/shop", listener.local_addr().unwrap());
        listener.set_nonblocking(true).unwrap();
        std::thread::spawn(move || {
            let serve = async {
                axum::serve(tokio::net::TcpListener::from_std(listener)?, Router::new().fallback(answer)).await
            };
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(serve)
        });
        clone.config("remote.origin.url", &url).config(&format!("url.{}.insteadOf", remote.path().display()), &url);
        let changes = json!([{"file": "app.js", "what": "It is new."}]);
        let described = json!({"title": "Add the app", "summary": "It starts.", "changes": changes, "tests": "None."});
        Self { remote, clone, body, model: ModelServer::in_turn(vec![Say::json(described)]) }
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
    forge.run(&from_the_log("")).expect(3, &["pass --push"]);
    forge.run(&from_the_log("--push")).expect(2, &["uncommitted work"]);
    forge.run("fix --undo").expect(0, &[]);
    forge.run(&from_the_log("--push")).expect(0, &["Pushed"]);
    assert_eq!(forge.remote.git(&["show", "work:app.js"]), "mended();");
    let body = forge.body.lock().unwrap().to_string();
    assert!(body.contains("My own words.") && body.contains("It starts."), "{body}");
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
